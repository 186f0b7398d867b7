"""What an agent can do over HTTP. The routes and the OpenAPI document both come from this table."""

from collections.abc import Callable
from dataclasses import dataclass, field
from datetime import datetime

from fold.gateway.server.web.queries import ITEM, whole
from fold.gateway.server.web.waiting import LONGEST_WAIT
from fold.gateway.store.api import FoldStore
from fold.kernel import checks
from fold.kernel.errors import Json
from fold.kernel.requests import placements


@dataclass(frozen=True, slots=True)
class Call:
    store: FoldStore
    actor: str
    now: datetime
    query: Json
    body: object  # anything that JSON can hold; the store refuses what is not its shape


@dataclass(frozen=True, slots=True)
class Operation:
    summary: str
    run: Callable[[Call], Json]
    result: str = "Receipt"
    body: tuple[str, ...] = ()  # the schemas that it may have; with none, the method is GET
    query: Json = field(default_factory=dict)


def _commit(call: Call) -> Json:
    return call.store.commit(call.body, call.actor, call.now)  # type: ignore[arg-type]


def _place(call: Call) -> Json:
    return call.store.place(**placements(call.body), actor=call.actor, now=call.now)


def _done(call: Call) -> Json:
    return call.store.done(**_about_item(call, "summary"), actor=call.actor, now=call.now)


def _withdraw(call: Call) -> Json:
    return call.store.withdraw(**_about_item(call, "reason"), actor=call.actor, now=call.now)


def _about_item(call: Call, words: str) -> Json:
    given = checks.fields(call.body, "the body", ("id", words, "batch_id"))
    checks.text(given.get("id"), "id")
    if given.get(words) is not None:
        checks.text(given[words], words, blank=True)
    return given


def _signal(call: Call) -> Json:
    given: Json = {"event": None} | checks.fields(call.body, "the body", ("event", "batch_id"))
    return call.store.signal(**given, actor=call.actor, now=call.now)


def _observe(call: Call) -> Json:
    return call.store.observe(call.body, call.actor, call.now)  # type: ignore[arg-type]


def _feedback(call: Call) -> Json:
    anyones = call.query.get("all") or "item" in call.query
    return call.store.feedback(None if anyones else call.actor, call.query.get("item"))


OPERATIONS = {
    "commit": Operation("Commit a batch of declarations.", _commit, body=("Batch",)),
    "place": Operation(
        "Create or update items, making room for them.",
        _place,
        body=("Placement", "PlacementList", "Placements"),
    ),
    "done": Operation("Mark an item done.", _done, body=("Done",)),
    "withdraw": Operation("Take an item off show.", _withdraw, body=("Withdrawal",)),
    "signal": Operation("Withdraw the items that expire on an event.", _signal, body=("Signal",)),
    "observe": Operation("Store what a source said.", _observe, body=("Observation",)),
    "state": Operation(
        "The state, with times as durations.",
        lambda call: call.store.state(call.now, call.query.get("at")),
        "State",
        query={"at": whole("As it was after this event; 0 is empty.")},
    ),
    "feedback": Operation(
        "The person's unacknowledged words on your items or on no item, oldest first.",
        _feedback,
        "Feedback",
        query={
            "wait": whole("If there are none, wait this many seconds.", 0, LONGEST_WAIT),
            "item": ITEM,
            "all": {"type": "boolean", "description": "Those on other actors' items too."},
        },
    ),
    "observations": Operation(
        "The observations not yet handled.", lambda call: call.store.observations(), "Observations"
    ),
    "history": Operation(
        "The accepted records. After a lost answer, look here for your batch.",
        lambda call: call.store.history(**call.query),
        "History",
        query={
            "batch": {"type": "string", "description": "Only this batch id."},
            "item": ITEM,
            "after": whole("Only the records after this event."),
        },
    ),
}
