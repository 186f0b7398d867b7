"""The operations that the command line, the SDK and the hooks need when they are elsewhere."""

from base64 import b64encode
from contextlib import nullcontext

from fold.gateway.base.jsontext import parse_json
from fold.gateway.rendering.codec import artifact_json
from fold.gateway.sdk.items_view import ItemQuery
from fold.gateway.sdk.renderings import LocalRenderBackend, RenderOptions
from fold.gateway.store.index import Index
from fold.gateway.store.private_replies import revealed
from fold.gateway.web.calls import Call, Operation
from fold.gateway.web.queries import ITEM, LANG, NOW, WAIT, flag, whole, words
from fold.kernel import checks
from fold.kernel.annotations import Annotation
from fold.kernel.errors import FoldError, Json, excerpt, invalid
from fold.kernel.ownership import check_acknowledges, covers
from fold.renderers.overview.view import View, invalid_view, parse_view

WANTED = {
    "names": words("Ids or numbers, with commas between."),
    "notes": flag("With the annotations on those items; past 500, the latest and the answers."),
    "pending": flag("With each unacknowledged annotation that this token may read, and that item."),
}
# The renderer or the log judges a number, so that its refusal is the command line's.
_ANY = -checks.MAX_INTEGER
_BRIEF = {
    "now": NOW,
    "lang": LANG,
    "budget": whole("In the renderer's unit: lines, seconds or tokens.", _ANY),
    "item": ITEM,
}
_OPTIONS = _BRIEF | {"diff_from": whole("Mark what changed since this event.", _ANY)}


def wanted(query: Json) -> ItemQuery:
    names = tuple(filter(None, query.get("names", "").split(",")))
    return ItemQuery(names, query.get("notes", False), query.get("pending", False))


def _me(call: Call) -> Json:
    reader = call.gateway.config.reader
    now = call.now if "now" in call.query else call.now.astimezone(reader.zone)
    who = {"actor": call.grant.name, "person": call.grant.person}
    return who | {"lang": reader.lang, "now": now.isoformat()}


def _changes(call: Call) -> Json:
    name, scope = call.query.get("item"), call.grant.scope

    def last(index: Index) -> int:
        item = index.now.named(name) if name else None
        if item and (scope is None or covers(scope, item.owner)):
            return index.last_about(item.id)
        return index.now.head.event_seq

    return {"event_seq": call.gateway.journal.read(last)}


def _approver(call: Call) -> Json:
    try:
        call.backend.check_approver(call.query.get("channel", ""))
    except FoldError as error:
        if error.code != "invalid_config":
            raise
        return {"unfit": error.refusal()["error"]}
    return {"unfit": None}


def _attachment(call: Call) -> Json:
    name, number = call.query.get("annotation", ""), call.query.get("number", 1)

    def find(index: Index) -> Annotation | None:
        if note := index.now.annotation(name):
            check_acknowledges(index.now, note, call.grant.scope)  # whoever may, may also read it
        return note and revealed(call.gateway.home, note, call.grant.name)

    note = call.gateway.journal.read(find)
    files = ((note and note.attachments) or [])[number - 1 : number]
    if not files or (data := call.gateway.home.small_files.read(files[0]["path"])) is None:
        message = f"No annotation {excerpt(name)!r} has a file {number}; feedback lists them."
        raise FoldError("unknown_attachment", message, target=excerpt(name))
    return {**files[0], "data": b64encode(data).decode()}


def _render_backend(call: Call) -> LocalRenderBackend:
    return LocalRenderBackend(call.access.journal, lambda: nullcontext(call.access.renders))


def _options(call: Call) -> RenderOptions:
    given: Json = {name: call.query.get(name) for name in _OPTIONS}
    return RenderOptions(**given)._replace(now=call.now)


def _artifact(call: Call) -> Json:
    accepts = tuple(filter(None, call.query.get("accept", "").split(",")))
    name = call.query.get("renderer", "brief")
    return artifact_json(_render_backend(call).artifact(name, _options(call), accepts))


def _show(call: Call) -> Json:
    checks.fields(call.body, "the body", ())
    whole, rest = call.query.get("all", False), call.query.get("rest", False)
    if sum((whole, rest, "item" in call.query)) > 1:
        raise invalid("all" if whole else "rest", "cannot be given with `item`, `all` or `rest`.")
    options = _options(call)._replace(whole=whole, rest=rest)
    return artifact_json(_render_backend(call).brief(options, by_person=call.grant.person))


def _overview(call: Call) -> Json:
    view: View | FoldError | None = None
    if "view" in call.query:
        try:
            view = parse_view(parse_json(call.query["view"].encode(), "view"))
        except FoldError as error:
            view = invalid_view(error)
    return _render_backend(call).overview(_options(call), call.query.get("at"), view).to_json()


FOR_REMOTES = {
    "me": Operation(
        "This token's actor, and the person's language and time.", _me, "Me", query={"now": NOW}
    ),
    "changes": Operation(
        "The last event.",
        _changes,
        "Position",
        query={
            "after": whole("The last event that you know of."),
            "item": words("Count only the events of this item, if it is yours."),
            "wait": WAIT,
        },
        ready=lambda query, result: result["event_seq"] != query.get("after"),
    ),
    "items": Operation(
        "Items as they are stored, whatever their status, and annotations on them.",
        lambda call: call.backend.read_items(wanted(call.query)).to_json(),
        "Glance",
        query=WANTED,
    ),
    "attachment": Operation(
        "A file that came with a reply.",
        _attachment,
        "InlineFile",
        query={"annotation": words("Its id."), "number": whole("Which of its files.", 1)},
    ),
    "approver": Operation(
        "Why a tap on this channel cannot answer a permission request, or null if it can.",
        _approver,
        "Approver",
        query={"channel": words("Its name in the config.")},
    ),
    "artifact": Operation(
        "All that a renderer made: its document, its text and its files.",
        _artifact,
        "Artifact",
        query={
            "renderer": words("Its name; default: brief."),
            "accept": words("The media types that are of use, with commas between."),
            **_OPTIONS,
        },
        renders=True,
    ),
    "show": Operation(
        "The brief for a terminal. With a person's token, it counts as read.",
        _show,
        "Artifact",
        body=("Nothing",),
        query={
            **_BRIEF,
            "all": flag("The whole board, not only what is new."),
            "rest": flag("What the last brief had no room for."),
        },
        renders=True,
    ),
    "overview": Operation(
        "The state, its diff and its pictures, from one reading.",
        _overview,
        "Overview",
        query={
            **_OPTIONS,
            "at": whole("As it was after this event.", _ANY),
            "view": words("A view.json, as text."),
        },
        renders=True,
    ),
}
