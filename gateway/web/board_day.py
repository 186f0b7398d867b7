"""One day as a timeline: what came, what rang, what the person did and what left, each with why."""

from bisect import bisect_left
from collections.abc import Iterator
from datetime import datetime, time, timedelta

from fold.gateway.runtime.gateway import Gateway
from fold.gateway.store.index import Index
from fold.gateway.store.journal import position
from fold.gateway.store.ledger_rows import Delivery
from fold.gateway.web.board_data import Query, delivery_json, how_changed
from fold.kernel.annotations import Annotation
from fold.kernel.document import inert
from fold.kernel.errors import Json
from fold.kernel.model import Item
from fold.kernel.state import require_item
from fold.renderers.board.content import reason_text
from fold.renderers.words import Words

MOST_EVENTS = 1000  # of each sort; a busier day shows its latest
_LEAVING = ("withdrawn", "merged", "left", "dismissed", "marked_done")

_Event = tuple[datetime, Json]


def day(gateway: Gateway, words: Words, query: Query) -> Json:
    """The events of `query.day`, or of today, newest first."""
    zone = gateway.config.reader.zone
    today = gateway.clock().astimezone(zone).date()
    date = min(query.day or today, today)
    start, end = (datetime.combine(date + timedelta(days=n), time(), zone) for n in (0, 1))
    sent = [e for e in gateway.ledger.deliveries_since(start) if e.at < end and _tells(e)]

    def read(index: Index) -> tuple[list[_Event], bool]:
        records = index.turning_points(start, end, MOST_EVENTS)
        notes = _notes(index, start, end)
        events = [event for record in records for event in _changes(index, record, words)]
        events += (_note(index, note) for note in notes[-MOST_EVENTS:] if not note.act)
        events += (_sending(index, entry, words) for entry in sent[-MOST_EVENTS:])
        return events, max(len(records), len(notes), len(sent)) >= MOST_EVENTS

    events, cut = gateway.journal.read(read)
    events.sort(key=lambda event: event[0])
    return {
        "day": date.isoformat(),
        "name": words.clock(start, zone).removesuffix("00:00").strip(),
        "earlier": (date - timedelta(days=1)).isoformat(),
        "later": (date + timedelta(days=1)).isoformat() if date < today else None,
        "cut": cut,
        "events": [e | {"time": f"{at.astimezone(zone):%H:%M}"} for at, e in reversed(events)],
    }


def _changes(index: Index, record: Json, words: Words) -> Iterator[_Event]:
    """Arrivals, departures and changes of kind. New words alone are in the item's own history."""
    seq, act = record["event_seq"], record.get("annotation", {}).get("act")
    before, after = position(index, seq - 1), position(index, seq)
    types = {change["item"]: change["type"] for change in record["changes"]}
    for name, recorded in types.items():
        old, new = before.item(name), require_item(after, name)
        how, came = how_changed(recorded, old, new, act), new.active and not (old and old.active)
        with_parent = not new.active and new.parent and not require_item(after, new.parent).active
        if how in _LEAVING and not with_parent:
            why = "" if act else reason_text(new.reason, words, after.item)
            event = {"sort": "left", "what": words(f"board.change_{how}"), "why": why}
        elif came or (old and new.active and old.kind != new.kind):
            kind = words(f"common.{new.kind}")
            what = words(f"board.change_{how}") if came else words("board.day_became")
            event = {"sort": "came", "what": f"{what} · {kind}", "kind": new.kind}
        else:
            continue
        who = words("board.you") if act else inert(new.owner)
        yield datetime.fromisoformat(record["now"]), event | _naming([new]) | {"who": who}


def _notes(index: Index, start: datetime, end: datetime) -> list[Annotation]:
    def numbered(n: int) -> Annotation:
        note = index.now.annotation(f"ann-{n}")
        assert note
        return note

    numbers = range(1, index.now.head.annotations_saved + 1)
    first, last = (
        bisect_left(numbers, at, key=lambda n: numbered(n).saved_at) for at in (start, end)
    )
    return [*map(numbered, numbers[first:last][-MOST_EVENTS:])]


def _note(index: Index, note: Annotation) -> _Event:
    items = [require_item(index.now, note.item)] if note.item else []
    event = {"sort": "said", "why": inert(note.text[:200]), "who": inert(note.to or "")}
    return note.saved_at, event | _naming(items)


def _tells(entry: Delivery) -> bool:
    """Rings, scheduled messages, and whatever was held or failed. Not upkeep of the tray."""
    upkeep = entry.action in ("update", "clear") or entry.code in (
        "no_updates",
        "no_clears",
        "paced",
    )
    return entry.failed or not (upkeep or entry.code in ("confirmation", "acknowledged"))


def _sending(index: Index, entry: Delivery, words: Words) -> _Event:
    told = delivery_json(entry, words)
    items = [*filter(None, map(index.now.item, entry.items))] if entry.send == "alert" else []
    why = " · ".join(filter(None, (told["why"], told["detail"])))
    event = {"sort": "rang", "what": words(f"board.did_{told['did']}"), "why": why}
    return entry.at, event | _naming(items) | {"who": told["channel"], "failed": entry.failed}


def _naming(items: list[Item]) -> Json:
    named = [{"id": i.id, "number": i.number, "title": inert(i.title)} for i in items[:1]]
    return {"item": next(iter(named), None), "others": max(0, len(items) - 1)}
