"""What the board reads from the log and the ledger, and the notes that it writes."""

from collections.abc import Iterable, Iterator
from dataclasses import replace
from datetime import date, datetime
from itertools import groupby, islice
from typing import Annotated
from urllib.parse import urlencode

from pydantic import BaseModel, Field

from fold.gateway.delivery.compose import SUMMARY
from fold.gateway.plan.reasons import REASONS
from fold.gateway.runtime.gateway import Gateway
from fold.gateway.sdk.listing import found_rows
from fold.gateway.store.index import Index, Position
from fold.gateway.store.journal import position
from fold.gateway.store.ledger_rows import Delivery
from fold.gateway.web import answering
from fold.gateway.web.answering import Form
from fold.gateway.web.downloads import Download, file_of
from fold.kernel.document import inert
from fold.kernel.errors import FoldError, Json, invalid
from fold.kernel.model import Item
from fold.kernel.ownership import covers
from fold.kernel.preferences import Preferences
from fold.kernel.requests import Request, annotate_request, hear_request
from fold.kernel.snapshot import Snapshot, take_snapshot
from fold.kernel.state import FOLD, require_item
from fold.renderers.board.content import content, note_json, reading, reason_text, sheet_setting
from fold.renderers.board.page import question_style
from fold.renderers.changes import Difference
from fold.renderers.html.question import changes_html
from fold.renderers.words import Words, section

CHANNEL = "board"
_LATEST = 20  # of an item's changes, of its deliveries, and of the notes on no item
_LOOK_BACK = 200  # records that are read to find those changes, as most may be resizes
_LONGEST_SKIP = 500  # records that change nothing, in one step of the time machine
_MOST_FOUND = 50
_BY_PERSON = {"dismissed": "dismissed", "done": "marked_done", "restored": "brought_back"}

Count = Annotated[int, Field(ge=0, lt=1 << 53)]
Id = Annotated[
    str, Field(pattern=r"^[A-Za-z0-9-]{1,48}$")
]  # made by the page, so a repeat is known


class Query(BaseModel):
    """The parameters of the board's reads. Each read uses a few of them."""

    at: Count | None = None
    after: Count | None = None
    pin: str = ""
    layer: str = ""
    words: str = ""
    day: Annotated[date, Field(gt=date(1970, 1, 9))] | None = None
    start: Count = Field(0, alias="from")
    toward: int = 1
    since: Count | None = None
    digest: str = ""
    name: str = ""

    def position(self, index: Index) -> Position:
        return index.now if self.at is None else position(index, self.at)


def state(gateway: Gateway, words: Words, query: Query) -> Json:
    """The board now, or after the record `at`; with `pin` and `layer` even if they have left."""
    now = gateway.clock()

    def read(index: Index) -> Json:
        there = query.position(index)
        seq = there.head.event_seq
        snapshot = take_snapshot(there, filter(None, (query.pin, query.layer)))
        found = content(snapshot, words, there.item)
        for entry in found["items"]:
            entry["seal"] = answering.seal(gateway.signer, snapshot.items[entry["id"]])
        if query.at is None:
            _add_wishes(found, snapshot, index.preferences(now), now)
        # An acknowledged note on no item leaves the snapshot, and the person is to see it turn.
        last = there.head.annotations_saved
        recent = (there.annotation(f"ann-{n}") for n in range(max(1, last - _LATEST), last + 1))
        loose = {note.id: note_json(note) for note in recent if note and note.item is None}
        found["notes"] = [*(n for n in found["notes"] if n["id"] not in loose), *loose.values()]
        if query.at:
            found["step"] = _step(gateway, index, index.after(seq - 1, 1)[0], words)
        return found | {"log": index.log_id}

    written = gateway.home.small_files.written(SUMMARY)
    spoken = written.isoformat() if written else None
    # The time is read last, so that nothing which the page shows is newer than its clock.
    return gateway.journal.read(read) | {"now": gateway.clock().isoformat(), "summary": spoken}


def _add_wishes(found: Json, snapshot: Snapshot, wishes: Preferences, now: datetime) -> None:
    for entry in found["items"]:
        item = snapshot.items[entry["id"]]
        if item.active and (until := wishes.asleep_until(item, now)):
            entry["asleep"] = until.isoformat()
        if wishes.sender_muted_until(item):
            entry["muted"] = True


def search(gateway: Gateway, words: Words, query: Query) -> Json:
    zone, now = gateway.config.reader.zone, gateway.clock()
    found = gateway.journal.read(
        lambda i: found_rows(i, now, zone, query.words, since=None, actor=None, limit=_MOST_FOUND)
    )
    for row in found["items"]:
        row |= {name: inert(row[name] or "") for name in ("title", "summary", "excerpt", "owner")}
    return found


def sheet(gateway: Gateway, words: Words, query: Query) -> Json:
    """An item's question as HTML, and how it has changed `since` the person read it."""
    zone, pin, since = gateway.config.reader.zone, query.pin, query.since

    def read(index: Index) -> tuple[Snapshot, Item, list[Difference] | None]:
        there = query.position(index)
        changes = None if since is None else answering.changes_since(index, since, pin, words, zone)
        return take_snapshot(there, [pin]), require_item(there, pin), changes

    snapshot, item, changes = gateway.journal.read(read)
    return reading(snapshot, item, sheet_setting(words, zone, _file_address)) | {
        "seal": answering.seal(gateway.signer, item),
        "style": question_style(),
        "changes": "" if changes is None else changes_html(changes, words),
    }


def download(gateway: Gateway, query: Query) -> Download:
    item = gateway.journal.read(lambda index: query.position(index).item(query.pin))
    if item is None or (entry := file_of(item, query.digest, query.name)) is None:
        raise FoldError("not_found", "The item has no such file.")
    return Download(gateway.home, entry)


def _file_address(item: Item, file: Json) -> str:
    named = {"pin": item.id, "at": item.version, "digest": file["sha256"][:16]}
    return f"file?{urlencode(named | {'name': file['name']})}"


def next_step(gateway: Gateway, _words: Words, query: Query) -> Json:
    """The nearest record on that side of `start` that shows on the board; None for the present."""

    def read(index: Index) -> int | None:
        last, seq = index.now.head.event_seq, query.start
        for _ in range(_LONGEST_SKIP):
            seq = min(seq, last + 1) + (1 if query.toward > 0 else -1)
            if not 0 < seq <= last or not _quiet(index, index.after(seq - 1, 1)[0]):
                break
        return None if seq > last else max(0, seq)

    return {"seq": gateway.journal.read(read)}


def trail(gateway: Gateway, words: Words, query: Query) -> Json:
    """An item's latest changes, and what was sent or held about it, newest first."""
    pin, at = query.pin, query.at

    def read(index: Index) -> tuple[Item | None, int, list[Json]]:
        there = query.position(index)
        seq = there.head.event_seq
        records = _telling(_changes_before(index, pin, seq), pin)
        steps = [_step(gateway, index, record, words, pin) for record in islice(records, _LATEST)]
        return there.item(pin), seq, steps

    item, seq, history = gateway.journal.read(read)
    entries = [e for e in gateway.ledger.deliveries(pin) if at is None or e.event_seq <= seq]
    alerts = [route.rule for route in gateway.config.routes if route.send == "alert"]
    silent = item and item.active and not any(rule.admits(item) for rule in alerts)
    return {
        "item": pin,
        "history": history,
        "deliveries": [delivery_json(entry, words) for entry in entries[: -_LATEST - 1 : -1]],
        "silent": words("board.silent") if silent else "",
    }


def save(
    gateway: Gateway, words: Words, note_id: str, item_id: str | None, form: Form, to: str = ""
) -> Json:
    """Saves the form once for its id, and says what came of it. Raises the refusal.

    A note on no item is for every agent, or only for `to`.
    """
    batch_id = f"{CHANNEL}:{note_id}"

    def request(index: Index) -> Request | None:
        if index.recorded(batch_id):
            return None
        if item_id is None:
            if to and not _has_written(index, to):
                raise invalid("to", "names no agent that has written here.")
            return annotate_request(batch_id, None, form.text, channel=CHANNEL, how="page", to=to)
        note = answering.note_from(index, gateway.signer, words, item_id, form)
        last = answering.latest_note(index, note)
        if last and answering.repeats(gateway.home, note, last, form):
            # Its id is spent, or sent again after a later answer it would overrule that.
            heard = hear_request(batch_id, "repeat", channel=CHANNEL, how="page", raw=last.text)
            return replace(heard, content=heard.content | {"repeats": last.id})
        return note.request(batch_id, CHANNEL, "page")

    def outcome(index: Index) -> str:
        record = index.recorded(batch_id)
        assert record
        note = index.now.annotation(record["request"].get("repeats") or record["annotation"]["id"])
        assert note
        return answering.outcome(index, note)

    receipt = gateway.journal.write_if(request, gateway.clock())
    if receipt and not receipt["accepted"]:
        return receipt
    return {"accepted": True, "outcome": gateway.journal.read(outcome)}


def _has_written(index: Index, sender: str) -> bool:
    sessions = (item.owner for item in take_snapshot(index.now).items.values())
    return bool(index.now.last_heard(sender)) or any(covers(sender, owner) for owner in sessions)


def _changes_before(index: Index, pin: str, seq: int) -> Iterator[Json]:
    """Newest first, and read only as they are needed."""
    for _ in range(_LOOK_BACK // _LATEST):
        yield from (records := index.latest_changes(pin, seq, _LATEST))
        if len(records) < _LATEST:
            return
        seq = records[-1]["event_seq"] - 1


def _telling(records: Iterable[Json], pin: str) -> Iterator[Json]:
    """Those that changed the item, newest first, with only the latest of each run of resizes."""

    def how(record: Json) -> str:
        if any(change["item"] == pin for change in record.get("changes", ())):
            return "changed"
        shares = (fitted["share"] for fitted in record["fitted"] if fitted["item"] == pin)
        return "resized" if any(shares) else "parked"

    for kind, run in groupby((record for record in records if pin in _reasons(record)), how):
        yield from islice(run, None if kind == "changed" else 1)


def _quiet(index: Index, record: Json) -> bool:
    shows = any(record.get(name) for name in ("changes", "fitted", "annotation"))
    return not (shows or _acknowledged(index, record))


def _acknowledged(index: Index, record: Json) -> int:
    """How many of the person's notes an agent read. Word of a dismissal is not one of those."""
    if record["actor"] == FOLD:  # they only lapsed
        return 0
    notes = map(index.now.annotation, record.get("acknowledged", ()))
    return sum(note is not None and not note.act for note in notes)


def _reasons(record: Json) -> dict[str, str | None]:
    """The items that a record changed or resized, each with the reason that it gave."""
    reasons = {
        change["item"]: change["after"].get("reason") for change in record.get("changes", ())
    }
    # A newcomer is squeezed to make room for itself, which tells the person nothing.
    added = {change["item"] for change in record.get("changes", ()) if change["type"] == "added"}
    for fitted in record.get("fitted", ()):
        if (name := fitted["item"]) not in added:
            reasons[name] = fitted.get("reason") or reasons.get(name)
    return reasons


def _step(gateway: Gateway, index: Index, record: Json, words: Words, only: str = "") -> Json:
    seq = record["event_seq"]
    before, after = position(index, seq - 1), position(index, seq)
    types = {change["item"]: change["type"] for change in record.get("changes", ())}
    act = record.get("annotation", {}).get("act")
    changes = []
    for name, reason in _reasons(record).items():
        if only in ("", name):
            old, new = before.item(name), require_item(after, name)
            how = how_changed(types.get(name, "resized"), old, new, act)
            why = "" if how in _BY_PERSON.values() else reason_text(reason, words, after.item)
            changes.append(_change(old, new, words) | {"type": how, "why": why})
    # What came and went is the news, and the root layer's first.
    changes.sort(key=lambda change: (change["type"] == "resized", change["number"].count(".")))
    return {
        "seq": seq,
        "at": record["now"],
        "clock": words.clock(datetime.fromisoformat(record["now"]), gateway.config.reader.zone),
        "actor": inert(record["actor"]),
        "changes": changes,
        "text": inert(record["request"]["text"]) if "annotation" in record and not act else "",
        "acknowledged": _acknowledged(index, record),
        "quiet": _quiet(index, record),
    }


def how_changed(recorded: str, old: Item | None, new: Item, act: str | None) -> str:
    """The catalogue's name for a change, which says more than the type that the log records."""
    if act and (new.dismissed or recorded == "restored"):
        return _BY_PERSON[act]
    if recorded == "withdrawn" and new.left not in ("withdrawn", "dismissed"):
        return "left"
    if recorded == "resized" and old and old.parked != new.parked:
        return "parked" if new.parked else "unparked"
    return recorded


def _change(old: Item | None, new: Item, words: Words) -> Json:
    moves = []
    if old and new.active and old.kind != new.kind:
        moves.append(f"{words(f'common.{old.kind}')} → {words(f'common.{new.kind}')}")
    if old and new.active and old.share != new.share and not (old.parked or new.parked):
        moves.append(words("board.move_share", old=old.share, new=new.share))
    summary = "" if old and old.summary == new.summary else inert(new.summary or "")
    named = {"item": new.id, "number": new.number, "title": inert(new.title)}
    return named | {"moves": moves, "summary": summary}


def why_text(code: str, words: Words) -> str:
    """Why something was sent or held."""
    return str(section(words.lang, "board").get(f"why_{code}") or REASONS.get(code, code))


def delivery_json(entry: Delivery, words: Words) -> Json:
    return {
        "at": entry.at.isoformat(),
        "channel": entry.channel if entry.send == "alert" else f"{entry.channel} ({entry.send})",
        "did": entry.status if entry.failed or entry.status == "held" else entry.action,
        "why": why_text(entry.code, words),
        "detail": inert(entry.detail) if entry.failed else "",
    }
