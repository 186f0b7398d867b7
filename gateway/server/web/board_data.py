"""What the board reads from the log and the ledger, and the notes that it writes."""

from datetime import datetime

from fold.gateway.assembly import Gateway
from fold.gateway.delivery.compose import SUMMARY
from fold.gateway.delivery.ledger import Delivery
from fold.gateway.delivery.reasons import REASONS
from fold.gateway.store.index import Index
from fold.gateway.store.journal import position
from fold.kernel.document import inert
from fold.kernel.errors import Json, invalid
from fold.kernel.model import Item
from fold.kernel.requests import Request, annotate_request
from fold.kernel.snapshot import take_snapshot
from fold.kernel.state import require_item, successor
from fold.renderers.board.content import content, note_json, reason_text
from fold.renderers.words import Words, section

CHANNEL = "board"
_LATEST = 20  # of an item's changes, of its deliveries, and of the notes on no item
_LONGEST_SKIP = 500  # records that change nothing, in one step of the time machine


def state(gateway: Gateway, words: Words, at: int | None, pin: str | None) -> Json:
    """The board now, or after the record `at`; with `pin` in it even if that is off the board."""

    def read(index: Index) -> Json:
        there = index.now if at is None else position(index, at)
        seq = there.head.event_seq
        found = content(take_snapshot(there, [pin] if pin else []), words)
        # An acknowledged note on no item leaves the snapshot, and the person is to see it turn.
        last = there.head.annotations_saved
        recent = (there.annotation(f"ann-{n}") for n in range(max(1, last - _LATEST), last + 1))
        loose = {note.id: note_json(note) for note in recent if note and note.item is None}
        found["notes"] = [*(n for n in found["notes"] if n["id"] not in loose), *loose.values()]
        if at:
            found["step"] = _step(gateway, index, index.after(seq - 1, 1)[0], words)
        return found | {"log": index.log_id}

    written = gateway.home.shelf.written(SUMMARY)
    spoken = written.isoformat() if written else None
    return gateway.journal.read(read) | {"now": gateway.clock().isoformat(), "summary": spoken}


def next_step(index: Index, start: int, toward: int) -> int | None:
    """The nearest record on that side of `start` that shows on the board; None for the present."""
    last, seq = index.now.head.event_seq, start
    for _ in range(_LONGEST_SKIP):
        seq = min(seq, last + 1) + toward
        if not 0 < seq <= last or not _quiet(index.after(seq - 1, 1)[0]):
            break
    return None if seq > last else max(0, seq)


def trail(gateway: Gateway, words: Words, pin: str, at: int | None) -> Json:
    """An item's latest changes, and what was sent or held about it, newest first."""

    def read(index: Index) -> tuple[Item | None, int, list[Json]]:
        there = index.now if at is None else position(index, at)
        seq = there.head.event_seq
        records = index.latest_changes(pin, seq, _LATEST)
        steps = [_step(gateway, index, record, words, pin) for record in records]
        return there.item(pin), seq, steps

    item, seq, history = gateway.journal.read(read)
    entries = [e for e in gateway.ledger.deliveries(pin) if at is None or e.event_seq <= seq]
    alerts = [route.rule for route in gateway.config.routes if route.send == "alert"]
    silent = item and item.active and not any(rule.admits(item) for rule in alerts)
    return {
        "item": pin,
        "history": history,
        "deliveries": [_delivery(entry, words) for entry in entries[: -_LATEST - 1 : -1]],
        "silent": words("board.silent") if silent else "",
    }


def note_request(
    index: Index, note_id: str, item_id: str | None, shown: int, text: str, choice: int | None
) -> Request | None:
    """The answer to what the page showed at `shown`; None if the log has it already."""
    batch_id = f"{CHANNEL}:{note_id}"
    if index.recorded(batch_id):
        return None
    seen = None if item_id is None else require_item(position(index, shown), item_id)
    if choice is not None:
        if seen is None or choice >= len(seen.choices):
            raise invalid("choice", "is not one that the page showed; reload it.", actual=choice)
        text = seen.choices[choice]
    target = seen and successor(index.now, require_item(index.now, seen.id)).id
    return annotate_request(
        batch_id, target, text, channel=CHANNEL, how="page", seen=seen, choice=choice is not None
    )


def _quiet(record: Json) -> bool:
    return not any(record.get(name) for name in ("changes", "fitted", "annotation", "acknowledged"))


def _reasons(record: Json) -> dict[str, str | None]:
    """The items that a record changed or resized, each with the reason that it gave."""
    reasons = {
        change["item"]: change["after"].get("reason") for change in record.get("changes", ())
    }
    for fitted in record.get("fitted", ()):
        reasons[fitted["item"]] = fitted.get("reason") or reasons.get(fitted["item"])
    return reasons


def _step(gateway: Gateway, index: Index, record: Json, words: Words, only: str = "") -> Json:
    seq = record["event_seq"]
    before, after = position(index, seq - 1), position(index, seq)
    types = {change["item"]: change["type"] for change in record.get("changes", ())}
    changes = [
        _change(before.item(name), require_item(after, name), words)
        | {"type": types.get(name, "resized"), "why": reason_text(reason, words)}
        for name, reason in _reasons(record).items()
        if only in ("", name)
    ]
    changes.sort(key=lambda change: change["number"].count("."))  # the root layer's news first
    return {
        "seq": seq,
        "at": record["now"],
        "clock": words.clock(datetime.fromisoformat(record["now"]), gateway.config.reader.zone),
        "actor": inert(record["actor"]),
        "changes": changes,
        "text": inert(record["request"]["text"]) if "annotation" in record else "",
        "acknowledged": len(record.get("acknowledged", ())),
        "quiet": _quiet(record),
    }


def _change(old: Item | None, new: Item, words: Words) -> Json:
    moves = []
    if old and new.active and old.kind != new.kind:
        moves.append(f"{words(f'common.{old.kind}')} → {words(f'common.{new.kind}')}")
    if old and new.active and old.share != new.share:
        moves.append(words("board.move_share", old=old.share, new=new.share))
    summary = "" if old and old.summary == new.summary else inert(new.summary or "")
    named = {"item": new.id, "number": new.number, "title": inert(new.title)}
    return named | {"moves": moves, "summary": summary}


def _delivery(entry: Delivery, words: Words) -> Json:
    translated = section(words.lang, "board").get(f"why_{entry.code}")
    return {
        "at": entry.at.isoformat(),
        "channel": entry.channel if entry.send == "alert" else f"{entry.channel} ({entry.send})",
        "did": entry.status if entry.failed or entry.status == "held" else entry.action,
        "why": translated or REASONS.get(entry.code, entry.code),
        "detail": inert(entry.detail) if entry.failed else "",
    }
