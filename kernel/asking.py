"""When a question is the same one still, when it is asked anew, and when it is over."""

from datetime import datetime, timedelta

from fold.kernel.annotations import Annotation, answer_among, replies_among
from fold.kernel.declarations import Declaration
from fold.kernel.model import FACE, Item
from fold.kernel.recent_notes import notes_on
from fold.kernel.run_on import patched
from fold.kernel.state import State
from fold.kernel.values import replace

POLLING = timedelta(hours=1)  # an answered question that is placed again within this is no new one


def closed_by(state: State, acknowledged: list[str]) -> list[str]:
    """The questions whose standing answers these are. An acknowledged answer ends its question."""
    notes: list[Annotation] = [*filter(None, map(state.annotation, acknowledged))]
    return [
        item.id
        for note in notes
        if note.decides and (item := state.item(note.item or "")) and item.open
        if answer_among(notes_on(state, [item.id]).notes, item) == note
    ]


def begins_anew(before: Item, after: Item, declaration: Declaration, *, closed: bool) -> bool:
    """Whether no answer so far can be one to `after`, even should it come to read the same."""
    if before.owner != after.owner:
        return True
    if declaration.undoes or not (after.asks and after.active and after.kind != "done"):
        return False
    if not (before.asks and before.active and before.kind != "done"):
        return True
    return closed and declaration.poses and not (before.needs_you and reads_the_same(before, after))


def repeated(state: State, before: Item, placed: Declaration, now: datetime) -> Declaration:
    """A placement of a question on show, with the meaning that it has if it only repeats it."""
    values = placed.values
    if placed.verb != "supersedes" or placed.again or not (before.open or before.closed):
        return placed
    same = placed
    if before.due_at and before.active and "due_in" in values:
        # Log format 1 did not keep the length, but moved the deadline at every placement.
        length = before.due_in or (before.due_at - before.updated_at).total_seconds()
        if length == values["due_in"]:
            same = replace(placed, values=values | {"due_at": before.due_at})
    if not reads_the_same(before, patched(before, same)):
        return placed
    paused = now - (state.last_offered(before.id) or before.updated_at) >= POLLING
    if placed.poses and paused:
        replies = replies_among(notes_on(state, [before.id]).notes, before)
        if any(note.bound_to for note in replies):
            return replace(placed, again=True)
    return same


def too_late(item: Item, *, was_open: bool, decides: bool) -> bool:
    """Whether a reply that arrives now has nobody waiting for it."""
    ended = item.kind == "done" or item.left in ("withdrawn", "expired", "dismissed")
    return (was_open and ended) or (decides and (not item.asks or bool(item.closed)))


def reads_the_same(one: Item, other: Item) -> bool:
    rest = (name for name in FACE if name != "summary")
    same = one.own_summary == other.own_summary
    return same and all(getattr(one, name) == getattr(other, name) for name in rest)
