"""A folder's index: a cache over `events.jsonl` in SQLite, which catches up when it is opened."""

import json
import sqlite3
import time
import zlib
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from datetime import datetime
from typing import Any, TypeVar

from fold.gateway.store.deltas import chain, row_for, version_in
from fold.gateway.store.entering import ADD_ACTIVITY, ADD_VERSION, advance, enter_present
from fold.gateway.store.index import Gap, Index, head_text
from fold.gateway.store.log import Log
from fold.gateway.store.position import Position, StaleIndexError, decoded, item_row
from fold.gateway.store.seal import LAYOUT, LONG, Seal
from fold.gateway.store.sql import Sql
from fold.gateway.store.vocabulary import BLOCK
from fold.kernel.errors import FoldError, Json
from fold.kernel.model import Head
from fold.kernel.state import apply, require_item
from fold.kernel.values import replace

T = TypeVar("T")

TAIL = 4 << 20  # bytes; so much of a log's end is entered whole at once, since passes read it
_SLICE = 10_000  # events, after which a rebuild commits what it has
_TURN = 0.04  # seconds of processor time, after which filling the gap lets go of the lock
# What a record that is not sound may raise.
_UNSOUND = (
    *(KeyError, TypeError, ValueError, AttributeError, OverflowError),
    *(FoldError, sqlite3.IntegrityError, sqlite3.ProgrammingError),
)
_SCHEMA = (
    """CREATE TABLE records (
        seq INTEGER PRIMARY KEY, batch_id TEXT UNIQUE, start INTEGER, stop INTEGER, crc INTEGER,
        head TEXT)""",
    "CREATE TABLE boards (seq INTEGER PRIMARY KEY, body TEXT)",  # a head's lists, as they change
    "CREATE TABLE versions (id TEXT, seq INTEGER, body TEXT, PRIMARY KEY (id, seq))",
    """CREATE TABLE changes (
        seq INTEGER, id TEXT, at REAL, owner TEXT, words TEXT, passages TEXT,
        PRIMARY KEY (seq, id))""",
    "CREATE TABLE passages (id TEXT PRIMARY KEY, words TEXT)",
    "CREATE INDEX changes_by_time ON changes (at)",
    "CREATE TABLE vocabularies (block INTEGER, id TEXT, words TEXT, PRIMARY KEY (block, id))",
    "CREATE TABLE numbers (number TEXT PRIMARY KEY, id TEXT) WITHOUT ROWID",
    "CREATE TABLE mentions (id TEXT, seq INTEGER, PRIMARY KEY (id, seq)) WITHOUT ROWID",
    """CREATE TABLE annotations (
        seq INTEGER PRIMARY KEY, id TEXT UNIQUE, item TEXT, record TEXT, bound_seq INTEGER,
        bound_to TEXT, marks INTEGER)""",
    "CREATE INDEX annotations_by_item ON annotations (item)",
    "CREATE INDEX annotations_by_binding ON annotations (bound_seq, marks)",
    "CREATE TABLE readers (id TEXT, actor TEXT, seq INTEGER, at REAL, PRIMARY KEY (id, seq))",
    "CREATE INDEX readers_by_time ON readers (at)",
    "CREATE TABLE offers (id TEXT, seq INTEGER, at TEXT, PRIMARY KEY (id, seq)) WITHOUT ROWID",
    """CREATE TABLE activity (
        actor TEXT, seq INTEGER, at TEXT, PRIMARY KEY (actor, seq)) WITHOUT ROWID""",
    "CREATE INDEX activity_by_time ON activity (at)",
    "CREATE TABLE standing (kind TEXT, name TEXT, until REAL, body TEXT, UNIQUE (kind, name))",
    "CREATE INDEX standing_by_end ON standing (until)",
    """CREATE TABLE observations (
        seq INTEGER PRIMARY KEY, id TEXT UNIQUE, channel TEXT, ref TEXT, body TEXT,
        handled_seq INTEGER)""",
    "CREATE INDEX observations_by_ref ON observations (ref, handled_seq)",
    "CREATE INDEX observations_by_handling ON observations (handled_seq)",
    "CREATE TABLE views (seq INTEGER PRIMARY KEY, at TEXT)",
    """CREATE TABLE looks (
        id TEXT, seq INTEGER, at TEXT, times INTEGER, PRIMARY KEY (id, seq)) WITHOUT ROWID""",
    "CREATE TABLE gap (after INTEGER, last INTEGER, latest REAL)",  # one row, or none
    f"PRAGMA user_version = {LAYOUT}",
)
_BOARD = f"SELECT body {chain('boards', 'seq <= ?1')} ORDER BY seq"


class FileIndex(Index):
    """Lives no longer than the log's lock."""

    _record_size = "stop - start"

    def __init__(
        self,
        db: Sql,
        log: Log | None,
        header: Json,
        start: int,
        seal: Seal | None = None,
    ) -> None:
        """With no `seal` it is in memory, and has no gap."""
        super().__init__(db, header["id"], header["budget"])
        self._log, self._seal, self._in_each = log, seal, False
        self.entered = 0  # bytes of the log
        self._line = 1  # the one that is being entered
        db.execute("PRAGMA synchronous = NORMAL")
        db.execute("BEGIN")
        layout = db.execute("PRAGMA user_version").fetchone()[0]
        if layout == 0:
            self._unseal()
            for statement in _SCHEMA:
                db.execute(statement)
            self._note(Head(self._budget), None, 0, start)
            self._note_board(None, Head(self._budget))
        elif layout != LAYOUT:
            raise StaleIndexError
        elif log and seal and seal.log_changed():
            self._verify(log)
        self.now = self._catch_up(fresh=layout == 0)
        db.execute("COMMIT")

    def append(self, record: Json) -> None:
        assert self._log
        if not self._in_each:
            self._unseal()
        start, stop = self._log.append(record)
        if self._in_each:
            self._enter(self.now, record, start, stop)
            return
        # The record is safe. An index that misses it catches up, or is rebuilt, when read.
        with suppress(sqlite3.Error):
            self._db.execute("BEGIN")
            self._enter(self.now, record, start, stop)
            self._db.execute("COMMIT")

    def each(self, works: Sequence[Callable[[Index], T]]) -> list[T]:
        """Run them in turn, and sync once for all that they append. If one raises, none counts."""
        assert self._log
        self._in_each = True
        self._unseal()
        self._db.execute("BEGIN")
        with self._log.together():
            results = [work(self) for work in works]
        with suppress(sqlite3.Error):
            self._db.execute("COMMIT")
        return results

    def gap(self) -> Gap | None:
        row = self._db.execute("SELECT * FROM gap").fetchone()
        return Gap(*row) if row else None

    def fill_some(self) -> int | None:
        """Enter the past of the gap's first few events. Returns the last, if a gap is left."""
        if (gap := self.gap()) is None:
            return None
        state, began = self.at(gap.after), time.thread_time()
        assert state and self._log
        self._unseal()
        self._db.execute("BEGIN")
        while (before := state.head).event_seq < gap.last:
            (record,) = self._records("seq = ?", before.event_seq + 1)
            try:
                self._enter_past(state, record, apply(state, record), self._db)
            except _UNSOUND as error:
                raise self._log.damaged(before.event_seq + 2, _problem(error)) from None
            self._note_board(before, state.head)
            if time.thread_time() - began >= _TURN:
                break
        reached = state.head.event_seq
        self._db.execute("UPDATE gap SET after = ?", (reached,))
        if reached == gap.last:
            self._db.execute("DELETE FROM gap")
            if (beyond := reached - reached % BLOCK + BLOCK) <= self.now.head.event_seq:
                self._close_block(beyond, self._db)
        self._db.execute("COMMIT")
        return reached if reached < gap.last else None

    def _close_block(self, seq: int, db: Sql) -> None:
        """The block in which a gap ends is left until that is filled."""
        gap = None if seq % BLOCK else self.gap()
        if not (gap and seq - BLOCK <= gap.last < seq):
            super()._close_block(seq, db)

    def _unseal(self) -> None:
        if self._seal:
            self._seal.open(self.entered)

    def _verify(self, log: Log) -> None:
        """Every indexed line, and not only the first and the last."""
        lines, edited = log.lines(0), False
        (last,) = self._db.execute("SELECT max(seq) FROM records").fetchone()
        query = "SELECT seq, batch_id, crc FROM records WHERE seq >= ? ORDER BY seq LIMIT ?"
        pages = (self._db.execute(query, (n, _SLICE)) for n in range(0, (last or 0) + 1, _SLICE))
        for seq, batch_id, crc in (row for page in pages for row in page):
            line = next(lines, b"")
            if _checksum(line, header=not seq) == crc:
                continue
            edited = True
            if seq and not (line and _batch_id(line) in (batch_id, None)):
                what = (
                    f"The log has been replaced: from event {seq} on, it holds other records."
                    if line
                    else f"The log no longer reaches event {last}, which it once held."
                )
                loss = "Unless it was restored from a backup on purpose, records have been lost."
                log.warn(f"{what} {loss}")
                break
        if edited:
            raise StaleIndexError

    def _catch_up(self, *, fresh: bool) -> Position:
        rows = self._db.execute(
            "SELECT start, stop, crc, head FROM records "
            "WHERE seq IN (0, (SELECT max(seq) FROM records)) ORDER BY seq"
        ).fetchall()
        if not rows or any(self._crc(start, stop) != crc for start, stop, crc, _ in rows):
            raise StaleIndexError
        _, self.entered, _, head = rows[-1]
        state, log = self._position(head), self._log
        if log is None or self.entered == log.size:
            return state
        self._unseal()
        if log.size - self.entered >= LONG and self._seal:
            log.warn("Rebuilding the log's index. Nothing is lost, but this waits for it.")
        records = log.records(self.entered, state.head.event_seq + 2)
        try:
            while self._may_skim(state, end := log.size - TAIL) and self._skim(state, records, end):
                self._commit_so_far()
            for count, (start, stop, record) in enumerate(records, 1):
                self._enter(state, record, start, stop)
                if count % _SLICE == 0:
                    self._commit_so_far()
        except _UNSOUND as error:
            if isinstance(error, FoldError) and error.code == "log_damaged":
                raise
            if not fresh:  # only a reading from the first line may blame the log
                raise StaleIndexError from None
            raise log.damaged(self._line, _problem(error)) from None
        log.settle()
        return state

    def _may_skim(self, state: Position, end: int) -> bool:
        """There is one gap at most, so it cannot take in events that were entered whole."""
        if self._seal is None or self.entered >= end:
            return False
        return (gap := self.gap()) is None or gap.last == state.head.event_seq

    def _skim(self, state: Position, records: Iterator[tuple[int, int, Json]], end: int) -> bool:
        """Enter what the next events leave standing, and add them to the gap, if any come."""
        after, _, latest = self.gap() or (state.head.event_seq, 0, 0.0)
        changed, heard = dict[str, int](), dict[str, tuple[int, datetime]]()
        limit, end = state.head.event_seq + _SLICE, min(end, self.entered + 4 * TAIL)
        for start, stop, record in records:
            self._line = state.head.event_seq + 2
            effects = apply(state, record)
            enter_present(self._db, state, record, effects)
            advance(state, effects)
            self._note(state.head, record["batch_id"], start, stop)
            seq, moment = state.head.event_seq, datetime.fromisoformat(record["now"])
            changed.update((item.id, seq) for item in effects.items)
            heard[record["actor"]], latest = (seq, moment), max(latest, moment.timestamp())
            if stop >= end or seq == limit:
                break
        if not heard:
            return False
        items = ((require_item(state, name), seq) for name, seq in changed.items())
        self._db.executemany(ADD_VERSION, ((i.id, seq, item_row(None, i, seq)) for i, seq in items))
        self._db.executemany(
            ADD_ACTIVITY, ((who, n, at.isoformat()) for who, (n, at) in heard.items())
        )
        self._note_board(None, state.head)
        self._db.execute("DELETE FROM gap")
        self._db.execute("INSERT INTO gap VALUES (?, ?, ?)", (after, state.head.event_seq, latest))
        state.known.clear()
        return True

    def _commit_so_far(self) -> None:
        self._db.execute("COMMIT")
        self._db.execute("BEGIN")

    def _enter(self, state: Position, record: Json, start: int, stop: int) -> None:
        before, self._line = state.head, state.head.event_seq + 2
        self._apply(state, record, self._db)
        self._note(state.head, record["batch_id"], start, stop)
        self._note_board(before, state.head)

    def _note(self, head: Head, batch_id: str | None, start: int, stop: int) -> None:
        counts = head_text(head, lists=False)
        row = (head.event_seq, batch_id, start, stop, self._crc(start, stop), counts)
        self._db.execute("INSERT INTO records VALUES (?, ?, ?, ?, ?, ?)", row)
        self.entered = stop

    def _note_board(self, before: Head | None, head: Head) -> None:
        old, new = _board(before) if before else None, _board(head)
        if old != new:
            row = (head.event_seq, row_for(old, new, head.event_seq))
            self._db.execute("INSERT INTO boards VALUES (?, ?) ON CONFLICT DO NOTHING", row)

    def _head(self, saved: str) -> Head:
        head = super()._head(saved)

        def with_lists(steps: list[Any]) -> Head:
            board = version_in(steps, {})
            return replace(head, roots=tuple(board["roots"]), watched=tuple(board["watched"]))

        rows = self._db.execute(_BOARD, (head.event_seq,))
        return decoded(f"[{','.join(body for (body,) in rows)}]", with_lists)

    def _records(self, condition: str, *values: object) -> list[Json]:
        found = []
        query = f"SELECT seq, start, stop, crc FROM records WHERE {condition}"
        for seq, start, stop, crc in self._db.execute(query, values):
            if seq > self.now.head.event_seq:  # written while this reader gave way
                continue
            line = self._bytes(start, stop)
            if _checksum(line, header=not seq) != crc:
                raise StaleIndexError  # the rebuild accepts an edit, or names the damaged line
            found.append(json.loads(line))
        return found

    def _bytes(self, start: int, stop: int) -> bytes:
        return self._log.read(start, stop - start) if self._log else b""

    def _crc(self, start: int, stop: int) -> int:
        return _checksum(self._bytes(start, stop), header=not start)


def _checksum(line: bytes, *, header: bool) -> int:
    """The first write after an upgrade changes the header's version, which changes no row."""
    before, mark, after = line.partition(b'"version":') if header else (line, b"", b"")
    return zlib.crc32(before + mark + after[1:])


def _problem(error: Exception) -> str:
    return f"it lacks {error}" if isinstance(error, KeyError) else str(error)


def _board(head: Head) -> Json:
    return {"roots": list(head.roots), "watched": list(head.watched)}


def _batch_id(line: bytes) -> object:
    """None for a damaged line, which the rebuild will name."""
    try:
        return json.loads(line)["batch_id"]
    except (ValueError, TypeError, KeyError, RecursionError):
        return None
