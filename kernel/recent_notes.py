"""The annotations that are held in memory, however many have piled up.

Up to `MOST_NOTES`, that is all of them. Past it, the latest are kept, with any earlier one that an
answer, a draft or Fold's tidying rests on. So each of those comes out as it would from the whole.
"""

from collections.abc import Collection, Iterator
from itertools import islice, takewhile
from typing import NamedTuple

from fold.kernel.annotations import LAPSES, OVER, SETTLES, Annotation, NoteQuery
from fold.kernel.state import State, require_item, successor

MOST_NOTES = 500  # of those pending, and of those on the items that are asked for
LATEST_ON_EACH = 20  # past that
PENDING = NoteQuery(pending=True)
AWAITED = NoteQuery(pending=True, without=LAPSES | OVER)


class Recent(NamedTuple):
    notes: list[Annotation]  # oldest first
    whole: bool


def pending_notes(state: State) -> Recent:
    latest = _latest(state, PENDING, MOST_NOTES + 1)
    if len(latest) <= MOST_NOTES:
        return Recent(latest, whole=True)
    lapsing = islice(state.notes(NoteQuery(pending=True, marked=LAPSES)), MOST_NOTES)
    return Recent(_in_order([*latest[1:], *lapsing]), whole=False)


def notes_on(state: State, item_ids: Collection[str]) -> Recent:
    """Those written on these very items."""
    latest = _latest(state, NoteQuery(on=tuple(item_ids)), MOST_NOTES + 1)
    if len(latest) <= MOST_NOTES:
        return Recent(latest, whole=True)
    kept = []
    for name in item_ids:
        own = _latest(state, NoteQuery(on=(name,)), LATEST_ON_EACH)
        kept += [*own, *_settling(state, name)] if len(own) == LATEST_ON_EACH else own
    return Recent(_in_order(kept), whole=False)


def acknowledged_between(base: State, current: State, item_ids: Collection[str]) -> list[str]:
    """The first of those on these items that are pending in `base`, and no longer in `current`."""
    pending, read = (NoteQuery(tuple(item_ids), pending) for pending in (True, False))
    if base.count_notes(read) == current.count_notes(read):
        return []
    still = {note.id for note in current.notes(pending)}
    return [*islice((n.id for n in base.notes(pending) if n.id not in still), MOST_NOTES)]


def _settling(state: State, item_id: str) -> Iterator[Annotation]:
    """The last pick, whatever takes it back, and the last edit of the draft."""
    item = successor(state, require_item(state, item_id))

    def newest_first(since: int = 0) -> Iterator[Annotation]:
        found = state.notes(NoteQuery(on=(item_id,), marked=SETTLES), newest_first=True)
        return takewhile(lambda note: note.event_seq >= since, found)

    for pick in (note for note in newest_first(0 if item.closed else item.version) if note.picks):
        yield pick
        yield from islice((n for n in newest_first(pick.event_seq) if n.refers_to == pick.id), 1)
        if pick.is_about(item):
            break
    if mark := item.as_seen().get("draft"):
        yield from islice((n for n in newest_first() if n.edits(mark) and n.is_about(item)), 1)


def _latest(state: State, query: NoteQuery, most: int) -> list[Annotation]:
    return [*islice(state.notes(query, newest_first=True), most)][::-1]


def _in_order(notes: list[Annotation]) -> list[Annotation]:
    return sorted({note.id: note for note in notes}.values(), key=lambda note: note.event_seq)
