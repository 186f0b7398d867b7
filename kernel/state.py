"""How the kernel reads a state, and what a record does to one.

The kernel looks things up one at a time, so that its work does not grow with history.
"""

from collections.abc import Iterator
from datetime import datetime, timedelta
from typing import Protocol

from fold.kernel.annotations import Annotation, NoteQuery
from fold.kernel.declarations import poses
from fold.kernel.errors import FoldError, Json, excerpt
from fold.kernel.model import FACE, Head, Item, Look, Observation, heavier, item_values
from fold.kernel.values import dataclass, replace

RECORD_TYPES = ("commit", "acknowledge", "checked", "annotation", "heard", "observation", "view")
FOLD = "fold"  # the actor of what the gateway writes for itself
_HEARTBEAT = timedelta(hours=1)  # how finely a placement that changes nothing is timed
_ENVELOPE = ("batch_id", "type", "actor", "now", "revision", "request")


class State(Protocol):
    """Everything accepted up to one position in the log."""

    @property
    def head(self) -> Head: ...

    def item(self, item_id: str) -> Item | None:
        """The item, whatever its status."""

    def annotation(self, annotation_id: str) -> Annotation | None: ...

    def notes(self, query: NoteQuery, *, newest_first: bool = False) -> Iterator[Annotation]:
        """Read as they are taken, since there may be any number. See `recent_notes`."""

    def count_notes(self, query: NoteQuery) -> int: ...

    def readers(self, annotation_id: str) -> dict[str, datetime]:
        """The agents that acknowledged a note on no item, and when, earliest first."""

    def read_since(self, moment: datetime) -> list[Annotation]:
        """The notes on no item that an agent has acknowledged since then, oldest first."""

    def last_offered(self, item_id: str) -> datetime | None:
        """When it was last declared as needing the person, even if that changed nothing."""

    def last_heard(self, actor: str) -> datetime | None:
        """The time of the actor's latest record, even one that changed nothing."""

    def look(self, item_id: str) -> Look | None: ...

    def views(self, most: int) -> list[datetime]:
        """The times of the latest view records, oldest first."""

    def observation(self, observation_id: str) -> Observation | None: ...

    def unhandled(self, origin: tuple[str, str] | None = None) -> list[Observation]:
        """Observations not yet handled, oldest first: all, or those with this channel and ref."""


def require_item(state: State, item_id: str) -> Item:
    item = state.item(item_id)
    if item is None:
        message = f"No item has the id {excerpt(item_id)!r}; the state lists those in use."
        raise FoldError("unknown_item", message, target=excerpt(item_id))
    return item


def successor(state: State, item: Item) -> Item:
    """The item itself, or the one that its merges led to."""
    while item.merged_into:
        item = require_item(state, item.merged_into)
    return item


def refuse_merged(state: State, item: Item) -> None:
    if item.merged_into:
        heir = successor(state, item).id
        message = f"{item.id!r} was merged into {heir!r}; write to that item."
        raise FoldError("item_merged", message, target=item.id, merged_into=heir)


def family(state: State, item: Item) -> Iterator[Item]:
    """The item and its active descendants, parents first."""
    yield item
    for child in item.children:
        yield from family(state, require_item(state, child))


@dataclass(frozen=True, slots=True)
class Effects:
    """What a store must save to move past one record."""

    head: Head
    items: tuple[Item, ...]
    annotations: tuple[Annotation, ...]
    observations: tuple[Observation, ...] = ()
    read: tuple[str, ...] = ()  # the notes on no item that the record's actor has now read
    offered: tuple[str, ...] = ()  # the items that it declares as needing the person


def apply(state: State, record: Json) -> Effects:
    """Replay a record. No rule is judged again, so an old log reads the same under new rules."""
    head, seq = state.head, record["event_seq"]
    if seq != head.event_seq + 1:
        raise ValueError(f"event_seq is {seq}, where {head.event_seq + 1} should follow")
    if missing := [name for name in _ENVELOPE if name not in record]:
        raise ValueError(f"it lacks {missing[0]!r}")
    if record["type"] not in RECORD_TYPES:
        raise ValueError(f"the record type {record['type']!r} is unknown")

    items = tuple(_changed(state, change, record) for change in record.get("changes", ()))
    items += tuple(_resized(state, record.get("fitted", ()), {item.id for item in items}))
    items = with_parts(state, items, seq)
    items = _with_closed(state, items, record.get("closed", ()))
    items = _with_signs_of_life(state, items, record)
    items = _with_message(state, items, record)
    items = _with_reports(state, items, record)
    roots, roots_created = dict.fromkeys(head.roots), head.roots_created
    unwatched = {item.id for item in items if not item.watched}
    watched = dict.fromkeys((*head.watched, *(item.id for item in items)))
    for item in items:
        if item.parent is None:
            roots_created = max(roots_created, int(item.number))
            if item.active:
                roots[item.id] = None
            else:
                roots.pop(item.id, None)

    annotations, read = [], []
    for annotation_id in record.get("acknowledged", ()):
        saved = state.annotation(annotation_id)
        if saved is None:
            raise ValueError(f"it acknowledges {annotation_id}, which was never saved")
        if not saved.bound_to:
            annotations.append(replace(saved, bound_to=record["revision"]))
        if saved.item is None and record["actor"] != FOLD:
            read.append(saved.id)
    if "annotation" in record:
        annotations.append(annotation_in(record))

    saved_count = head.annotations_saved + ("annotation" in record)
    revisions = int(record["revision"].removeprefix("r"))
    awaited = tuple(name for name in watched if name not in unwatched)
    moved = Head(head.budget, seq, revisions, saved_count, roots_created, tuple(roots), awaited)
    offered = (d["id"] for d in declared_in(record) if poses(d))
    observed = tuple(_observed(state, record))
    return Effects(moved, items, tuple(annotations), observed, tuple(read), tuple(offered))


def declared_in(record: Json) -> Iterator[Json]:
    """Every declaration of a record's request, as it was given."""
    layers = [record["request"].get("declarations", ())]
    while layers:
        for declaration in layers.pop():
            yield declaration
            layers.append(declaration.get("children") or ())


def looks_after(state: State, record: Json) -> dict[str, Look]:
    """What a view record makes of the looks at each of its items."""
    at, before = datetime.fromisoformat(record["now"]), state.look
    names = record["request"]["items"]
    return {name: Look(at, (old.times if (old := before(name)) else 0) + 1) for name in names}


def annotation_in(record: Json) -> Annotation:
    said = {name: record["request"][name] for name in ("item", "text")}
    return Annotation(
        event_seq=record["event_seq"],
        saved_at=datetime.fromisoformat(record["now"]),
        **(said | record["annotation"]),
    )


def _observed(state: State, record: Json) -> Iterator[Observation]:
    if body := record.get("observation"):
        yield Observation(body["id"], record["event_seq"], body)
    for observation_id in record.get("handled", ()):
        saved = state.observation(observation_id)
        if saved is None:
            raise ValueError(f"it handles {observation_id}, which was never observed")
        yield saved._replace(handled=True)


def _resized(state: State, fitted: list[Json], changed: set[str]) -> Iterator[Item]:
    """The items whose share alone moved. That is no change: no time or version moves with it."""
    for entry in fitted:
        if entry["item"] not in changed:
            item = require_item(state, entry["item"])
            yield replace(item, share=entry["share"], squeezed_from=entry["squeezed_from"])


def _changed(state: State, change: Json, record: Json) -> Item:
    values, seq = item_values(change["after"]), record["event_seq"]
    if change["before"] is None:
        return Item(id=change["item"], version=seq, **values)
    before = require_item(state, change["item"])
    echoed = before.summary is None and values.get("summary") == before.title
    news = set(values) - {"summary"} if echoed else set(values)
    as_it_was = before.left in ("aged", "evicted") or record.get("command") == "undo"
    new_matter = (
        (change["type"] == "restored" and not as_it_was)
        or not news.isdisjoint((*FACE, "kind", "asking"))
        or heavier(values.get("weight", before.weight), before.weight)
    )
    if "owner" in values:
        values |= {"first_owner": before.first_owner or before.owner, "owned_since": seq}
        values |= {} if before.active else {"stream": None}  # the new owner inherits no text
    return replace(before, version=seq if new_matter else before.version, **values)


def _with_closed(state: State, items: tuple[Item, ...], closed: list[str]) -> tuple[Item, ...]:
    """A question stays over until it is asked anew, or has nothing left to answer."""
    found = {item.id: item for item in items}
    for name in closed:
        before = require_item(state, name)
        found[name] = replace(found.get(name, before), closed=before.question)
    for item in found.values():
        if item.closed and (not item.asks or item.asking != require_item(state, item.id).asking):
            found[item.id] = replace(item, closed=None)
    return tuple(found.values())


def _with_signs_of_life(state: State, items: tuple[Item, ...], record: Json) -> tuple[Item, ...]:
    """The same items and their ancestors, with what `tidying` needs to know of this record."""
    if record["actor"] == FOLD:
        return items
    found, now = {item.id: item for item in items}, datetime.fromisoformat(record["now"])

    def current(name: str) -> Item:
        return found.get(name) or require_item(state, name)

    heard = {change["item"] for change in record.get("changes", ())}
    command = record.get("command", "commit")
    for name in {d["id"] for d in declared_in(record)}:
        item = current(name)
        if name in heard and command in ("commit", "place"):
            found[name] = replace(item, curated=command == "commit")
        # Saying the same again keeps work alive, and the answered question of a polling loop.
        elif item.active and (item.kind == "in-progress" or item.closed):
            heard |= {name} if now - item.last_heard >= _HEARTBEAT else set()
    if (wish := record.get("standing")) and wish["kind"] == "snooze":
        until = datetime.fromisoformat(wish["until"])
        found[wish["name"]] = replace(current(wish["name"]), snoozed_until=until)
    stamped: set[str] = set()
    for above in (*sorted(heard), *record.get("closed", ())):
        while above and above not in stamped:
            stamped.add(above)
            found[above] = replace(current(above), heard_at=now)
            above = found[above].parent
    return tuple(found.values())


def _with_message(state: State, items: tuple[Item, ...], record: Json) -> tuple[Item, ...]:
    if "received" not in record["request"]:
        return items
    from fold.kernel.streams import with_message  # most placements have none

    found, name = {item.id: item for item in items}, record["request"]["received"]["item"]
    item = found.get(name) or require_item(state, name)
    return tuple((found | {name: with_message(state.item(name), item, record)}).values())


def _with_reports(state: State, items: tuple[Item, ...], record: Json) -> tuple[Item, ...]:
    """A report counts even if it changes nothing."""
    found, request = {item.id: item for item in items}, record["request"]
    said = {d["id"]: d for d in declared_in(record) if d.get("relation") != "withdraw"}
    said |= {request["received"]["item"]: {}} if "received" in request else {}
    for name, declared in said.items():
        item = found.get(name) or require_item(state, name)
        if not (item.expect or item.reported_at):
            continue
        from fold.kernel import expecting  # most items expect nothing

        command, actor = record.get("command", "commit"), record["actor"]
        if request.get("missed"):
            found[name] = expecting.marked_missed(require_item(state, name), item)
        elif expecting.is_report(command, actor, item, sets_period="expect" in declared):
            found[name] = expecting.reported(item, datetime.fromisoformat(record["now"]))
    return tuple(found.values())


def with_parts(state: State, items: tuple[Item, ...], seq: int) -> tuple[Item, ...]:
    """The same items, and their ancestors where what is read with those has changed.

    `parts` is a sum, so that a change to one child is entered without reading the others.
    """
    found, moved = {item.id: item for item in items}, dict[str, int]()
    for item in items:
        step = _part(item) - _part(state.item(item.id)) if item.parent else 0
        above = item.parent
        while step and above:
            moved[above] = moved.get(above, 0) + step
            above = (found.get(above) or require_item(state, above)).parent
    for name, step in moved.items():
        parent = found.get(name) or require_item(state, name)
        total = (int(parent.parts or "0", 16) + step) % (1 << 128)
        found[name] = replace(parent, parts=f"{total:x}" if total else None, parts_at=seq)
    return tuple(found.values())


def _part(item: Item | None) -> int:
    """One that Fold tidied away still counts, so that its leaving makes no answer stale."""
    if item is None or item.kind == "in-progress" or item.merged_into or item.left == "withdrawn":
        return 0
    return int(item.wording, 16)
