"""What an agent can do over HTTP. The routes and the OpenAPI document both come from this table."""

from fold.gateway.sdk.schemas import DONE_FIELDS
from fold.gateway.sdk.store import new_batch_id, placement
from fold.gateway.web.calls import Call, Operation, meant, require_person
from fold.gateway.web.operations_board import FOR_THE_BOARD
from fold.gateway.web.operations_remote import FOR_REMOTES, WANTED, wanted
from fold.gateway.web.queries import ITEM, NOW, PAGE, WAIT, flag, whole, words
from fold.kernel import checks
from fold.kernel.errors import Json
from fold.kernel.requests import placements

_WRITE = {
    "actor": words("Default: the token's name. An agent's token may also give NAME/SESSION."),
    "now": NOW,
}


def _commit(call: Call) -> Json:
    return call.store.commit(call.body, call.actor, call.now)  # type: ignore[arg-type]


def _place(call: Call) -> Json:
    given, since = placements(call.body), call.query.get("unchanged_since")
    if since is None:
        return call.store.place(**given, actor=call.actor, now=call.now)
    request = placement(**given, actor=call.actor)
    return call.backend.place_unless_changed(request, wanted(call.query), since, call.now)


def _done(call: Call) -> Json:
    return call.store.done(**_about_item(call, *DONE_FIELDS), actor=call.actor, now=call.now)


def _withdraw(call: Call) -> Json:
    return call.store.withdraw(**_about_item(call, "reason"), actor=call.actor, now=call.now)


def _about_item(call: Call, *fields: str) -> Json:
    given = checks.fields(call.body, "the body", ("id", *fields, "batch_id"))
    checks.text(given.get("id"), "id")
    for field in ("summary", "reason"):
        if given.get(field) is not None:
            checks.text(given[field], field, blank=True)
    return given


def _signal(call: Call) -> Json:
    given: Json = {"event": None} | checks.fields(call.body, "the body", ("event", "batch_id"))
    return call.store.signal(**given, actor=call.actor, now=call.now)


def _observe(call: Call) -> Json:
    return call.store.observe(call.body, call.actor, call.now)  # type: ignore[arg-type]


def _annotate(call: Call) -> Json:
    require_person(call.grant)
    given = checks.fields(call.body, "the body", ("item", "text", "batch_id"))
    name = new_batch_id("note", given.get("batch_id"))
    text, as_shown = given.get("text", ""), call.query.get("as_shown", False)
    return call.backend.annotate(name, given.get("item"), text, call.now, as_shown=as_shown)


def _feedback(call: Call) -> Json:
    anyones = call.query.get("all") or ("item" in call.query and "owner" not in call.query)
    owner = None if anyones else meant(call.grant, call.query.get("owner"))
    page = {name: call.query[name] for name in PAGE if name in call.query}
    return call.store.feedback(owner, call.query.get("item"), now=call.now, **page)


OPERATIONS = {
    "commit": Operation("Commit a batch of declarations.", _commit, body=("Batch",), query=_WRITE),
    "place": Operation(
        "Create or update items, making room for them.",
        _place,
        body=("Placement", "PlacementList", "Placements"),
        query={
            **_WRITE,
            "unchanged_since": whole(
                "Refuse with `changed` unless /v1/items, given the other parameters here, still "
                "answers as it did after this event."
            ),
            **WANTED,
        },
    ),
    "done": Operation("Mark an item done.", _done, body=("Done",), query=_WRITE),
    "withdraw": Operation("Take an item off show.", _withdraw, body=("Withdrawal",), query=_WRITE),
    "signal": Operation(
        "Withdraw the items that expire on an event.", _signal, body=("Signal",), query=_WRITE
    ),
    "observe": Operation(
        "Store what a source said.", _observe, body=("Observation",), query=_WRITE
    ),
    "annotate": Operation(
        "Save the person's words, on an item or on none. It takes a person's token.",
        _annotate,
        body=("Note",),
        query={"now": NOW, "as_shown": flag("On the item as it last rang or was briefed.")},
    ),
    "state": Operation(
        "The state, with times as durations.",
        lambda call: call.backend.state_to_send(call.now, call.query.get("at")),
        "State",
        query={"at": whole("As it was after this event; 0 is empty."), "now": NOW},
    ),
    "feedback": Operation(
        "The person's unacknowledged words on your items or on no item, oldest first.",
        _feedback,
        "Feedback",
        query={
            "wait": WAIT,
            "item": ITEM,
            "owner": words("Those on this actor's items, in place of yours."),
            "all": flag("Those on every item that this token may read."),
            **PAGE,
            "now": NOW,
        },
        ready=lambda _, result: result["annotations"],
        streams="annotations",
    ),
    "observations": Operation(
        "The observations not yet handled.",
        lambda call: call.store.observations(**call.query),
        "Observations",
        query=PAGE,
        streams="observations",
    ),
    "history": Operation(
        "The accepted records. After a lost answer, look here for your batch.",
        lambda call: call.store.history(**call.query),
        "History",
        query={
            "batch": words("Only this batch id."),
            "item": ITEM,
            **PAGE,
        },
        streams="records",
    ),
    **FOR_THE_BOARD,
    **FOR_REMOTES,
}
