"""Write requests, the record that each becomes, and its receipt."""

import json
from collections.abc import Callable
from datetime import datetime

from fold.kernel import asking, checks, fitting, ownership
from fold.kernel.annotations import replies_among
from fold.kernel.declarations import Declaration, as_typed, event_name, parse_declarations
from fold.kernel.errors import FoldError, Json, excerpt, invalid
from fold.kernel.model import Item
from fold.kernel.recent_notes import notes_on
from fold.kernel.snapshot import take_snapshot
from fold.kernel.state import FOLD, State, declared_in, refuse_merged, require_item
from fold.kernel.times import Localize
from fold.kernel.transaction import Draft, draft_of, judge
from fold.kernel.values import dataclass, field

RECORD_FORMAT = 2  # a log that was begun in format 1 holds records of both; those have no number
BATCH_FIELDS = ("batch_id", "declarations", "acknowledges", "overflow")
PRIVATE_REPLIES = "private_replies"  # a commit's field, and the kind of its standing entry
COMMIT_FIELDS = (*BATCH_FIELDS, PRIVATE_REPLIES)
OVERFLOWS = ("refuse", "fit")
HOWS = ("tap", "typed", "reaction", "page", "cli")
# Every other record type is a commit, unless the record names its command.
_COMMANDS = {"annotation": "annotate", "heard": "hear", "observation": "observe", "view": "view"}
_BY_PERSON = ("dismiss", "undo")  # each is a commit with an annotation; see `dismissing`
_WHEN_ANY = ("fitted", "handled", "ran_on", "answers", "dismissed")  # in a receipt


@dataclass(frozen=True, slots=True)
class Request:
    command: str  # commit, place, signal, dismiss, undo, annotate, hear, observe or view
    batch_id: str
    actor: str
    content: Json  # what a retry must repeat
    origin: Json = field(default_factory=dict)  # kept with an annotation, or the observation
    standing: Json | None = None  # a wish of the person's, such as a mute; see `preferences`
    shorten: Callable[[str, int], str] | None = None  # a placement's way to cut text
    scope: str | None = None  # it may touch only the items and replies of this name, and of NAME/*


def commit_request(batch: object, actor: object) -> Request:
    if isinstance(batch, list):
        problem = 'is a bare array; wrap it: {"batch_id": "…", "declarations": […]}.'
        raise invalid("batch", problem)
    raw = checks.fields(checks.plain_json(batch), "batch", COMMIT_FIELDS)
    if "batch_id" not in raw:
        raise invalid("batch_id", "is required: any text that is new for each new operation.")
    content: Json = {name: checks.array(raw.get(name, []), name) for name in BATCH_FIELDS[1:3]}
    if checks.one_of(raw.get("overflow", "refuse"), "overflow", OVERFLOWS) == "fit":
        content["overflow"] = "fit"
    batch_id, name, standing = _batch_id(raw["batch_id"]), _actor(actor), None
    if PRIVATE_REPLIES in raw:
        from fold.kernel.preferences import FOREVER

        text = checks.text(raw[PRIVATE_REPLIES], PRIVATE_REPLIES, checks.MAX_NAME)
        content[PRIVATE_REPLIES], until = text, FOREVER.isoformat()
        standing = {"kind": PRIVATE_REPLIES, "name": name, "until": until, "text": text}
    return Request("commit", batch_id, name, content, standing=standing)


def place_request(
    batch_id: object,
    declarations: object,
    actor: object,
    acknowledges: object,
    shorten: Callable[[str, int], str],
) -> Request:
    """Loose declarations, or just one. A retry repeats their clean form, whatever they became."""
    listed = [declarations] if isinstance(declarations, dict) else declarations
    batch = {"batch_id": batch_id, "declarations": listed, "acknowledges": acknowledges}
    plain = commit_request(batch | {"overflow": "fit"}, actor)
    content = plain.content | {"declarations": as_typed(plain.content["declarations"])}
    return Request("place", plain.batch_id, plain.actor, content, shorten=shorten)


def message_request(
    batch_id: str,
    declarations: list[Json],
    sender: str,
    received: Json,
    shorten: Callable[[str, int], str],
) -> Request:
    """The placement for a message from outside. `streams` describes `received`."""
    content: Json = {"declarations": declarations, "overflow": "fit"}
    content |= {"received": received, "untrusted": True}
    return Request("place", batch_id, sender, content, shorten=shorten, scope=sender)


def missed_request(
    batch_id: str, declarations: list[Json], shorten: Callable[[str, int], str]
) -> Request:
    """Fold's own placement for the items whose reports are overdue; see `expecting`."""
    content: Json = {"declarations": declarations, "overflow": "fit", "missed": True}
    return Request("place", batch_id, FOLD, content, shorten=shorten)


def placements(document: object) -> Json:
    """The parts of a placement's file or body: one declaration, a list, or a whole batch."""
    named = checks.with_known_keys(document, BATCH_FIELDS)
    if not isinstance(named, dict) or "declarations" not in named:
        return {"declarations": document}
    batch = dict(checks.fields(named, "batch", BATCH_FIELDS))
    checks.array(batch["declarations"], "declarations")
    if (overflow := batch.pop("overflow", "fit")) != "fit":
        problem = "can only be 'fit' here: a placement always makes room. Leave it out, or commit."
        raise invalid("overflow", problem, actual=excerpt(overflow))
    return batch


def signal_request(batch_id: object, event: object, actor: object) -> Request:
    content = {"event": event_name(event, "event"), "overflow": "fit"}
    return Request("signal", _batch_id(batch_id), _actor(actor), content)


def observe_request(observation: object, actor: object) -> Request:
    """A retry need repeat only the id and the content: a mail read twice is observed twice."""
    from fold.kernel.observations import FIELDS, observation_id

    raw = checks.fields(checks.plain_json(observation), "observation", FIELDS)
    name = observation_id(raw.get("id"))
    return Request("observe", f"observation:{name}", _actor(actor), {"id": name}, raw)


def annotate_request(
    batch_id: object,
    item: object,
    text: object,
    *,
    channel: str = "cli",
    how: str = "cli",
    raw: str | None = None,
    seen: Item | None = None,
    **more: object,
) -> Request:
    """`seen` is the item as the person saw it; `more` holds other fields of `Annotation`."""
    content = {
        "item": None if item is None else checks.text(item, "item"),
        "text": checks.text(text, "text", checks.MAX_ANNOTATION),
    }
    origin = {
        "raw": content["text"] if raw is None else raw,
        "via": {"channel": channel, "how": checks.one_of(how, "how", HOWS)},
        "seen": seen and seen.as_seen(),
        **{name: value for name, value in more.items() if value},
    }
    return Request("annotate", _batch_id(batch_id), "user", content, origin)


def hear_request(batch_id: str, meaning: str, *, channel: str, how: str, raw: str) -> Request:
    """A message from the person that is no annotation, logged so that it is acted on once."""
    content = {"meaning": meaning, "raw": raw, "via": {"channel": channel, "how": how}}
    return Request("hear", _batch_id(batch_id), "user", content)


def view_request(batch_id: object, items: list[str]) -> Request:
    """The person looked, at these items or at a state with none."""
    return Request("view", _batch_id(batch_id), "user", {"items": list(dict.fromkeys(items))})


def decide(state: State, request: Request, now: datetime, localize: Localize) -> Json:
    """The record to append for a request whose batch id is unused. Raises the refusal."""
    body: Json = {}
    if request.command in ("commit", "place", "signal"):
        kind, body = _commit(state, request, now, localize)
    elif request.command in _BY_PERSON:
        kind, body = _commit(state, request, now, localize)
        body |= {"annotation": _annotation(state, request)} if body["changes"] else {}
    elif request.command == "observe":
        from fold.kernel.observations import parse_observation

        observation = parse_observation(request.origin, now, localize)
        kind, body = "observation", {"observation": observation}
    elif request.command == "annotate":
        kind, body = "annotation", {"annotation": _annotation(state, request)}
    elif request.command == "view":
        kind = "view"
        for item_id in request.content["items"]:
            require_item(state, item_id)
    else:
        kind = "heard"
    named = request.command in ("place", "signal", *_BY_PERSON)
    return {
        "event_seq": state.head.event_seq + 1,
        "batch_id": request.batch_id,
        "type": kind,
        "actor": request.actor,
        "now": now.isoformat(),
        "revision": f"r{state.head.revisions + (kind in ('commit', 'acknowledge'))}",
        **({"command": request.command} if named else {}),
        "request": request.content,
        **body,
        **({"standing": request.standing} if request.standing else {}),
        "format": RECORD_FORMAT,
    }


def receipt(record: Json) -> Json:
    result = {"accepted": True, "batch_status": "committed"}
    result |= {name: record[name] for name in ("batch_id", "type", "event_seq", "revision", "now")}
    result["events_appended"] = 1
    if "annotation" in record:
        result |= {"annotation_id": record["annotation"]["id"], "item": record["request"]["item"]}
    if "changes" in record:
        shown = ("item", "number", "type", "fields", "share")
        result["changes"] = [{name: change[name] for name in shown} for change in record["changes"]]
        result |= {name: record[name] for name in ("acknowledged", "used", "budget")}
        result |= {name: record[name] for name in _WHEN_ANY if name in record}
    if "observation" in record:
        result["observation_id"] = record["observation"]["id"]
    return result


def repeat(request: Request, record: Json) -> Json:
    """The answer to a request whose batch id `record` already holds."""
    command = record.get("command") or _COMMANDS.get(record["type"], "commit")
    first = {"command": command, "actor": record["actor"], **record["request"]}
    again = {"command": request.command, "actor": request.actor, **request.content}
    if command == request.command == "observe":
        first = {"content": record["observation"]["content"]}
        again = {"content": request.origin.get("content")}
    differing = [
        name for name in {**first, **again} if _exact(first.get(name)) != _exact(again.get(name))
    ]
    if not differing:
        return receipt(record) | {"batch_status": "already_committed", "events_appended": 0}
    original = receipt(record)
    original.pop("answers", None)  # they may be another's
    return FoldError(
        "batch_id_conflict",
        f"Batch {request.batch_id!r} is already committed, with other {' and '.join(differing)}. "
        "That result stands (see original_receipt); only a different operation takes a new id.",
        target=request.batch_id,
        differing_fields=differing,
        original_receipt=original,
    ).refusal()


def mentioned(record: Json) -> set[str]:
    """The ids of the items that a record declares, changes, squeezes or annotates."""
    request = record["request"]
    found = {change["item"] for change in (*record.get("changes", ()), *record.get("fitted", ()))}
    found |= {declaration["id"] for declaration in declared_in(record)}
    return found | ({request["item"]} if request.get("item") else set())


def _batch_id(value: object) -> str:
    return checks.text(value, "batch_id", checks.MAX_NAME)


def _actor(value: object) -> str:
    return checks.text(value, "actor", checks.MAX_NAME)


def _exact(value: object) -> str:
    """Python holds true == 1 == 1.0; JSON text does not."""
    return json.dumps(value, sort_keys=True)


def _commit(state: State, request: Request, now: datetime, localize: Localize) -> tuple[str, Json]:
    declarations = _declarations(state, request, now, localize)
    ownership.check_writes(state, declarations, request.actor, request.scope)
    fit = "overflow" in request.content
    acknowledged, handled = _acknowledged(state, request, now)
    closed = asking.closed_by(state, acknowledged)
    draft = draft_of(state, declarations, request.actor, now, closed)
    if added := fitting.plan(draft, fit=fit, trim=request.command == "place"):
        draft = draft_of(state, [*declarations, *added], request.actor, now, closed)
    changes, used = judge(draft)
    if any(declaration.values.get("expect") for declaration in declarations):
        from fold.kernel.reporting import check_watched

        check_watched(state, draft.written)
    if any(declaration.values.get("sources") for declaration in declarations):
        from fold.kernel.observations import cited

        handled += cited(state, declarations)
    kind = "commit" if changes else "acknowledge" if acknowledged or handled else "checked"
    body: Json = {"changes": changes, "acknowledged": acknowledged}
    if fit or added:
        body["fitted"] = fitting.account(draft, added)
    if handled:
        body["handled"] = list(dict.fromkeys(handled))
    if closed:
        body["closed"] = closed
    if ran_on := [{"item": d.id, "field": name} for d in declarations for name in d.rests]:
        body["ran_on"] = ran_on
    if request.command == "place" and (answers := _answers(draft, declarations)):
        body["answers"] = answers
    if away := [d.id for d in declarations if d.values.get("dismissed")]:
        body["dismissed"] = away
    return kind, {**body, "used": used, "budget": state.head.budget}


def _answers(draft: Draft, declarations: list[Declaration]) -> list[Json]:
    """For a loop that places one question until it has an answer."""
    posed = [declaration.id for declaration in declarations if declaration.poses]
    if not (notes := notes_on(draft.state, posed).notes if posed else []):
        return []
    from fold.kernel.views import annotation_view

    return [
        annotation_view(note, item, item.owner)
        for item in map(draft.finished().__getitem__, posed)
        if ownership.one_owner(draft.actor, item.owner)
        and (before := draft.state.item(item.id))
        and before.asking == item.asking
        for note in replies_among([n for n in notes if n.item == item.id], item)
    ]


def _declarations(
    state: State, request: Request, now: datetime, localize: Localize
) -> list[Declaration]:
    # Imported here, because a plain commit pays for every module that it loads.
    if request.shorten:
        from fold.kernel.loose import resolve

        entries, cut = request.content["declarations"], request.shorten
        restores = "received" in request.content  # whoever folded the message has decided that
        return resolve(state, entries, request.actor, now, localize, cut, restores=restores)
    if request.command == "dismiss":
        from fold.kernel.staying_away import dismissal

        return [dismissal(request.content["item"], request.content["text"])]
    if request.command == "undo":
        from fold.kernel.loose import resolve
        from fold.kernel.staying_away import returning

        away = returning(state, request.content, now)
        return resolve(state, away, request.actor, now, localize, lambda t, _: t, by_person=True)
    if request.command == "signal":
        from fold.kernel.expiry import signal_declarations

        ending = signal_declarations(take_snapshot(state), request.content["event"], request.scope)
        return parse_declarations(ending, localize, now)
    parsed = parse_declarations(request.content["declarations"], localize, now)
    return [_if_report(state, declaration, request.actor, now) for declaration in parsed]


def _if_report(state: State, declared: Declaration, actor: str, now: datetime) -> Declaration:
    if not ((before := state.item(declared.id)) and before.missed):
        return declared
    from fold.kernel.expecting import is_report
    from fold.kernel.reporting import restoring

    counts = is_report("commit", actor, before, sets_period="expect" in declared.values)
    return restoring(before, declared, now) if counts else declared


def _acknowledged(state: State, request: Request, now: datetime) -> tuple[list[str], list[str]]:
    """What is acknowledged for the first time: by anyone, or for a note on no item, by this one."""
    annotations: dict[str, None] = {}
    observations = []
    for index, entry in enumerate(request.content.get("acknowledges", [])):
        name = checks.text(entry, f"acknowledges[{index}]")
        if annotation := state.annotation(name):
            ownership.check_acknowledges(state, annotation, request.scope)
            if annotation.private and request.actor not in (annotation.private["for"], FOLD):
                continue  # this one cannot have read it
            if not annotation.bound_to or (
                annotation.item is None
                and ownership.unread_by(state, annotation, request.actor, now)
            ):
                annotations[name] = None
        elif observation := state.observation(name):
            observations += [] if observation.handled else [name]
        else:
            message = (
                f"No annotation or observation has the id {excerpt(entry)!r}; "
                "feedback and observations list the pending."
            )
            raise FoldError("unknown_annotation", message, target=excerpt(entry))
    return list(annotations), observations


def _annotation(state: State, request: Request) -> Json:
    annotation = {"id": f"ann-{state.head.annotations_saved + 1}", **request.origin}
    if request.content["item"] is None:
        addressed = ownership.addressee(state, request.content["text"])
        return annotation | ({"to": addressed[0], "text": addressed[1]} if addressed else {})
    item = require_item(state, request.content["item"])
    refuse_merged(state, item)
    seen = annotation["seen"] = annotation["seen"] or item.as_seen()
    decides = annotation.get("choice") or "draft" in annotation
    late = asking.too_late(item, was_open=seen["open"], decides=bool(decides))
    if late and "act" not in annotation:
        annotation["void"] = "over"
    return annotation
