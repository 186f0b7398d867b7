"""One position in the log as a value: all that a renderer or a delivery plan may read."""

from collections.abc import Iterable, Iterator, Mapping, Set
from datetime import UTC, datetime
from typing import NamedTuple

from fold.kernel.annotations import Annotation, answer_among, draft_among
from fold.kernel.model import Head, Item, Look
from fold.kernel.recent_notes import AWAITED, PENDING, acknowledged_between, notes_on, pending_notes
from fold.kernel.state import State, family, require_item
from fold.kernel.values import dataclass

_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)
RECENT_VIEWS = 400  # enough to read habits from


class LeftOut(NamedTuple):
    """Of the earlier annotations that a snapshot does not hold."""

    pending: int = 0
    awaited: int = 0  # those of them that ask something of an agent


@dataclass(frozen=True, slots=True)
class Snapshot:
    head: Head
    # The active items, and the inactive ones that were asked for or hold a pending annotation.
    items: Mapping[str, Item]
    # Those pending, and those on any of `items`, oldest first. See `left_out`.
    annotations: tuple[Annotation, ...]
    # By item id; a merged item's annotations are its successor's too. Those to an earlier owner
    # of the id are left out, as are the answers to an earlier asking.
    notes: Mapping[str, tuple[Annotation, ...]]
    # For each owner of work in progress: the time of its latest record.
    heard: Mapping[str, datetime]
    looks: Mapping[str, Look]  # by item id
    views: tuple[datetime, ...]  # the times of the latest view records, oldest first
    left_out: LeftOut | None = None  # if there are too many annotations; see `recent_notes`

    def layer(self, parent: Item | None = None) -> list[Item]:
        """The active items under `parent`, or of the root layer, in rank order. Parked are last."""
        ids = parent.children if parent else self.head.roots
        return sorted((self.items[item_id] for item_id in ids), key=_rank_key)

    def on_board(self, parent: Item | None = None) -> list[Item]:
        """The same, less those that are parked."""
        return [item for item in self.layer(parent) if not item.parked]

    def walk(self, parent: Item | None = None) -> Iterator[Item]:
        """Every active item below `parent`, each before its children, in rank order."""
        for item in self.layer(parent):
            yield item
            yield from self.walk(item)

    def family(self, item: Item) -> list[Item]:
        return [item, *self.walk(item)]

    def ancestors(self, item: Item) -> Iterator[Item]:
        """From the parent up to the root item."""
        while item.parent:
            item = self.items[item.parent]
            yield item

    def notes_on(self, item: Item) -> tuple[Annotation, ...]:
        return self.notes.get(item.id, ())

    def answer(self, item: Item) -> Annotation | None:
        """The pick or the draft that stands as the answer to the item as it now reads."""
        return answer_among(self.notes_on(item), item)

    def waits(self, item: Item) -> bool:
        """Whether it needs the person, and they have not answered it."""
        return item.needs_you and self.answer(item) is None

    def draft(self, item: Item) -> str | None:
        """The item's draft, as the person last left it."""
        return draft_among(self.notes_on(item), item)

    def question(self, item: Item) -> list[Item]:
        """The item and the descendants that are read with it, which is all but work in progress."""
        return [item, *(below for below in self.walk(item) if below.kind != "in-progress")]

    def pending(self) -> list[Annotation]:
        return [note for note in self.annotations if not note.bound_to]

    @property
    def awaited_earlier(self) -> int:
        """How many replies wait for an agent, besides those in `pending`."""
        return self.left_out.awaited if self.left_out else 0

    def holder(self, annotation: Annotation) -> Item | None:
        """The item that an annotation is on now, after any merges."""
        item = self.items[annotation.item] if annotation.item else None
        while item and item.merged_into:
            item = self.items[item.merged_into]
        return item


def take_snapshot(state: State, also: Iterable[str] = (), held: Set[str] = frozenset()) -> Snapshot:
    """The visible tree, with the items named in `also` if they exist, whatever their status.

    The annotations named in `held` are not left out.
    """
    tops = (require_item(state, root) for root in state.head.roots)
    items = {item.id: item for top in tops for item in family(state, top)}
    pending, all_pending = pending_notes(state)
    wanted: list[str | None] = [*also, *(note.item for note in pending)]
    while wanted:
        item_id = wanted.pop()
        if item_id and item_id not in items and (item := state.item(item_id)):
            items[item_id] = item
            wanted += [item.parent, item.merged_into]

    heirs: dict[str, list[str]] = {}
    for item in items.values():
        for item_id in (item.id, *item.merged_from):
            heirs.setdefault(item_id, []).append(item.id)
    notes: dict[str, list[Annotation]] = {}
    found = {note.id: note for note in pending}
    written, all_written = notes_on(state, heirs)
    if not all_written:
        named = map(state.annotation, held - {note.id for note in written})
        more = (note for note in named if note and note.item in heirs)
        written = sorted((*written, *more), key=lambda note: note.event_seq)
    for note in written:
        found[note.id] = note
        for heir in heirs[note.item or ""]:
            if note.is_about(items[heir]):
                notes.setdefault(heir, []).append(note)
    # `holder` follows an inherited annotation from the item that it was written on.
    for written_on in {note.item for note in found.values() if note.item}:
        while written_on not in items:
            items[written_on] = require_item(state, written_on)
            written_on = items[written_on].merged_into or written_on

    ordered = tuple(sorted(found.values(), key=lambda note: note.event_seq))
    busy = {item.owner for item in items.values() if item.active and item.kind == "in-progress"}
    heard = {owner: at for owner in sorted(busy) if (at := state.last_heard(owner))}
    views = tuple(state.views(RECENT_VIEWS))
    looks = {name: look for name in (items if views else ()) if (look := state.look(name))}
    on_items = {name: tuple(on) for name, on in notes.items()}
    left_out = None if all_pending and all_written else _left_out(state, ordered)
    return Snapshot(state.head, items, ordered, on_items, heard, looks, views, left_out)


def _left_out(state: State, held: Iterable[Annotation]) -> LeftOut:
    pending = [note for note in held if not note.bound_to]
    awaited = sum(not note.marks & AWAITED.without for note in pending)
    return LeftOut(state.count_notes(PENDING) - len(pending), state.count_notes(AWAITED) - awaited)


def take_pair(base: State, current: State, also: Iterable[str] = ()) -> tuple[Snapshot, Snapshot]:
    """Two snapshots for a diff: each knows what became of the other's items."""
    ids = [*take_snapshot(base).items, *take_snapshot(current, also).items]
    pair = take_snapshot(base, ids), take_snapshot(current, ids)
    if not any(side.left_out for side in pair):
        return pair
    # What only one of them left out would pass for a change, and what both did could hide one.
    held = {note.id for side in pair for notes in side.notes.values() for note in notes}
    held.update(acknowledged_between(base, current, pair[1].items))
    return take_snapshot(base, ids, held), take_snapshot(current, ids, held)


def _rank_key(item: Item) -> tuple[object, ...]:
    return -item.share, not item.needs_you, _EPOCH - item.updated_at, item.id
