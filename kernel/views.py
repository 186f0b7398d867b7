"""The JSON that agents read: the state view, with times as durations, and feedback."""

from collections.abc import Iterable
from datetime import datetime

from fold.kernel.annotations import Annotation
from fold.kernel.errors import Json
from fold.kernel.looks import user_view
from fold.kernel.model import DECLARED, Item
from fold.kernel.ownership import NOTES_LINGER, covers, recipient, unread_by
from fold.kernel.preferences import Preferences
from fold.kernel.snapshot import Snapshot
from fold.kernel.state import State, require_item, successor
from fold.kernel.streams import messages_since
from fold.kernel.times import span, until

_STORED = (
    *("id", "number", *DECLARED, "status", "owner", "share", "squeezed_from"),
    *("created_at", "updated_at"),
)


def state_view(snapshot: Snapshot, now: datetime, preferences: Preferences | None = None) -> Json:
    on_show = {note.id for item in snapshot.walk() for note in snapshot.notes_on(item)}
    listed = [note for note in snapshot.annotations if note.id in on_show or not note.bound_to]
    return {
        "revision": snapshot.head.revision,
        "last_event_seq": snapshot.head.event_seq,
        "now": now.isoformat(),
        "user": user_view(snapshot.views, now) | (preferences or Preferences()).view(),
        "root": _layer(snapshot, None, now),
        "annotation_status": {note.id: note.status for note in listed},
        "annotation_bound_to": {note.id: note.bound_to for note in listed if note.bound_to},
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
        among = (*state.pending(), *lingering)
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


def _layer(snapshot: Snapshot, parent: Item | None, now: datetime) -> Json:
    ranked = snapshot.layer(parent)
    views = [
        {
            **item_view(snapshot, item, now),
            "rank": rank,
            "children": _layer(snapshot, item, now) if item.children else None,
        }
        for rank, item in enumerate(ranked, 1)
    ]
    return {
        "budget": snapshot.head.budget,
        "used": sum(item.share for item in ranked),
        "items": [view for view in views if view["share"]],
        "parked": [view for view in views if not view["share"]],
    }
