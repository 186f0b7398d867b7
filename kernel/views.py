"""The JSON that agents read: the state view, with times as durations, and feedback."""

from collections.abc import Iterable, Iterator
from datetime import datetime
from functools import cached_property
from itertools import chain
from typing import NamedTuple

from fold.kernel.annotations import Annotation, NoteQuery
from fold.kernel.errors import Json
from fold.kernel.looks import user_view
from fold.kernel.model import DECLARED, Item
from fold.kernel.ownership import NOTES_LINGER, covers, recipient, unread_by
from fold.kernel.preferences import Preferences
from fold.kernel.recent_notes import PENDING
from fold.kernel.snapshot import Snapshot
from fold.kernel.state import State, require_item, successor
from fold.kernel.streams import messages_since
from fold.kernel.times import span, until

_STORED = (
    *("id", "number", *DECLARED, "status", "owner", "share", "squeezed_from"),
    *("created_at", "updated_at"),
)


class Pairs(NamedTuple):
    """A JSON object whose entries are read as it is written."""

    entries: Iterator[tuple[str, object]]


class _Listing:
    """Every annotation that a state view names, read from the log if the snapshot lacks some."""

    def __init__(self, snapshot: Snapshot, state: State, *, lazy: bool) -> None:
        self._snapshot, self._state, self._lazy = snapshot, state, lazy

    def ids_on(self, item: Item) -> Iterable[str]:
        ids = (note.id for note in self._on(item, None))
        return ids if self._lazy else list(ids)

    def statuses(self) -> Pairs | Json:
        if self._snapshot.left_out:
            notes: Iterable[Annotation] = chain(self._acknowledged(), self._state.notes(PENDING))
        else:
            either = (*self._acknowledged(), *self._snapshot.pending())
            notes = sorted(either, key=lambda note: note.event_seq)
        return self._object((note.id, note.status) for note in notes)

    def bindings(self) -> Pairs | Json:
        return self._object((note.id, note.bound_to) for note in self._acknowledged())

    def _object(self, entries: Iterator[tuple[str, object]]) -> Pairs | Json:
        return Pairs(entries) if self._lazy else dict(entries)

    def _acknowledged(self) -> Iterator[Annotation]:
        return (n for item in self._snapshot.walk() for n in self._on(item, False) if n.bound_to)

    def _on(self, item: Item, pending: bool | None) -> Iterable[Annotation]:
        if not self._snapshot.left_out:
            return self._snapshot.notes_on(item)
        if item.id not in self._written_on and not item.merged_from:
            return ()
        query = NoteQuery((item.id, *item.merged_from), pending)
        return (note for note in self._state.notes(query) if note.is_about(item))

    @cached_property
    def _written_on(self) -> set[str | None]:
        return {note.item for note in self._snapshot.annotations}


def state_view(
    state: State,
    snapshot: Snapshot,
    now: datetime,
    preferences: Preferences | None = None,
    *,
    lazy: bool = False,
) -> Json:
    """`snapshot` is of `state`. If `lazy`, what lists annotations is an iterator, or `Pairs`."""
    listing = _Listing(snapshot, state, lazy=lazy)
    return {
        "revision": snapshot.head.revision,
        "last_event_seq": snapshot.head.event_seq,
        "now": now.isoformat(),
        "user": user_view(snapshot.views, now) | (preferences or Preferences()).view(),
        "root": _layer(snapshot, None, now, listing),
        "annotation_status": listing.statuses(),
        "annotation_bound_to": listing.bindings(),
    }


def item_view(snapshot: Snapshot, item: Item, now: datetime) -> Json:
    """One item as the state view has it, less its rank and its children."""
    look = snapshot.looks.get(item.id)
    return {
        **item.to_json(_STORED),
        "evict_policy": item.evict_policy or "yield",
        "annotations": [note.id for note in snapshot.notes_on(item)],
        "untrusted": item.untrusted,
        "messages": messages_since(item, None) or None,
        "answered": snapshot.answer(item) is not None,
        "age": span(now - item.created_at),
        "since_update": span(now - item.updated_at),
        "until_due": until(item.due_at, now, past="overdue by"),
        "until_stale": until(item.stale_after, now, past="stale for"),
        "until_expires": until(item.expires_at, now, past="expired for"),
        "expiring": item.expiring(now),
        # Null says "no evidence", not "never": most ways of reading leave none.
        "last_seen_at": look.at.isoformat() if look else None,
        "since_seen": span(now - look.at) if look else None,
        "looks": look.times if look else None,
    }


def feedback_view(
    state: State,
    now: datetime,
    *,
    actor: str | None = None,
    item: str | None = None,
    scope: str | None = None,
    among: Iterable[Annotation] | None = None,
) -> Json:
    """Pending annotations, oldest first.

    With `actor`, the answers to what it asked, and the notes on no item that it has yet to
    acknowledge. With `scope`, nothing that is for an actor outside it. `among` is the part of
    the pending and lately read ones to look at, if not all.
    """
    only = successor(state, require_item(state, item)) if item is not None else None
    reader, found = actor or scope, []
    if among is None:
        lingering = state.read_since(now - NOTES_LINGER) if reader and not only else []
        among = (*state.notes(PENDING), *lingering)
    for note in sorted(among, key=lambda note: note.event_seq):
        if note.lapsed(now):
            continue
        if note.item is None:
            if not only and (reader is None or unread_by(state, note, reader, now)):
                found.append(annotation_view(note, None, None))
            continue
        written_on = require_item(state, note.item)
        holder = successor(state, written_on)
        owner = recipient(note, written_on, holder)
        mine = actor in (None, owner) and (scope is None or covers(scope, owner))
        if mine and (only is None or holder.id == only.id):
            found.append(annotation_view(note, holder, owner))
    return {"annotations": found}


def annotation_view(note: Annotation, holder: Item | None, owner: str | None) -> Json:
    """`owner` is the actor that the note is for; see `ownership.recipient`."""
    stale = note.stale_reason(holder) if holder else None
    return {
        "id": note.id,
        "item": holder and holder.id,
        "text": note.text,
        "raw": note.raw,
        "via": note.via,
        "stale": stale is not None,
        "stale_reason": stale,
        "act": note.act,
        "choice": note.choice,
        "picked": note.labels,
        "draft": note.draft,
        "seen": note.seen,
        "number": holder and holder.number,
        "owner": owner or note.to,
        "item_status": holder and holder.status,
        "written_on": note.item,
        "refers_to": note.refers_to,
        "part": note.part,
        "attachments": note.attachments or [],
        "status": note.status,
        "saved_at": note.saved_at.isoformat(),
        "event_seq": note.event_seq,
    }


def _layer(snapshot: Snapshot, parent: Item | None, now: datetime, listing: _Listing) -> Json:
    ranked = snapshot.layer(parent)
    views = [
        {
            **item_view(snapshot, item, now),
            "annotations": listing.ids_on(item),
            "rank": rank,
            "children": _layer(snapshot, item, now, listing) if item.children else None,
        }
        for rank, item in enumerate(ranked, 1)
    ]
    return {
        "budget": snapshot.head.budget,
        "used": sum(item.share for item in ranked),
        "items": [view for view in views if view["share"]],
        "parked": [view for view in views if not view["share"]],
    }
