"""A folder's index: a cache over `events.jsonl` in SQLite, which catches up when it is opened."""

import json
import sqlite3
import zlib
from collections.abc import Callable, Sequence
from contextlib import suppress
from typing import Any, TypeVar

from fold.gateway.store.deltas import chain, row_for, version_in
from fold.gateway.store.index import Index, head_text
from fold.gateway.store.log import Log
from fold.gateway.store.position import Position, StaleIndexError, decoded
from fold.gateway.store.sql import Sql
from fold.kernel.errors import FoldError, Json
from fold.kernel.model import Head
from fold.kernel.values import replace

T = TypeVar("T")

_LAYOUT = 11  # an index of any other layout is rebuilt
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
    f"PRAGMA user_version = {_LAYOUT}",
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
        *,
        verify: bool = False,
    ) -> None:
        """`verify` checks every indexed line against the log, not only the first and the last."""
        super().__init__(db, header["id"], header["budget"])
        self._log, self._in_each = log, False
        db.execute("PRAGMA synchronous = NORMAL")
        db.execute("BEGIN")
        layout = db.execute("PRAGMA user_version").fetchone()[0]
        if layout == 0:
            for statement in _SCHEMA:
                db.execute(statement)
            self._note(None, Head(self._budget), None, 0, start)
        elif layout != _LAYOUT:
            raise StaleIndexError
        elif verify and log:
            self._verify(log)
        self.now = self._catch_up(fresh=layout == 0)
        db.execute("COMMIT")

    def append(self, record: Json) -> None:
        assert self._log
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
        self._db.execute("BEGIN")
        with self._log.together():
            results = [work(self) for work in works]
        with suppress(sqlite3.Error):
            self._db.execute("COMMIT")
        return results

    def _verify(self, log: Log) -> None:
        lines = log.lines(0)
        rows = self._db.execute("SELECT seq, batch_id, crc FROM records ORDER BY seq").fetchall()
        edited = False
        for seq, batch_id, crc in rows:
            line = next(lines, b"")
            if zlib.crc32(line) == crc:
                continue
            edited = True
            if seq and not (line and _batch_id(line) in (batch_id, None)):
                what = (
                    f"The log has been replaced: from event {seq} on, it holds other records."
                    if line
                    else f"The log no longer reaches event {len(rows) - 1}, which it once held."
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
        _, offset, _, head = rows[-1]
        state = self._position(head)
        if self._log is None or offset == self._log.size:
            return state
        for start, stop, record in self._log.records(offset, state.head.event_seq + 2):
            number = state.head.event_seq + 2
            try:
                self._enter(state, record, start, stop)
            except (
                *(KeyError, TypeError, ValueError, AttributeError, OverflowError),
                *(FoldError, sqlite3.IntegrityError, sqlite3.ProgrammingError),
            ) as error:
                if not fresh:  # only a reading from the first line may blame the log
                    raise StaleIndexError from None
                problem = f"it lacks {error}" if isinstance(error, KeyError) else str(error)
                raise self._log.damaged(number, problem) from None
        self._log.settle()
        return state

    def _enter(self, state: Position, record: Json, start: int, stop: int) -> None:
        before = state.head
        self._apply(state, record, self._db)
        self._note(before, state.head, record["batch_id"], start, stop)

    def _note(
        self, before: Head | None, head: Head, batch_id: str | None, start: int, stop: int
    ) -> None:
        seq, counts = head.event_seq, head_text(replace(head, roots=(), watched=()))
        row = (seq, batch_id, start, stop, self._crc(start, stop), counts)
        self._db.execute("INSERT INTO records VALUES (?, ?, ?, ?, ?, ?)", row)
        old, new = _board(before) if before else None, _board(head)
        if old != new:
            self._db.execute("INSERT INTO boards VALUES (?, ?)", (seq, row_for(old, new, seq)))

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
            if zlib.crc32(line) != crc:
                raise StaleIndexError  # the rebuild accepts an edit, or names the damaged line
            found.append(json.loads(line))
        return found

    def _bytes(self, start: int, stop: int) -> bytes:
        return self._log.read(start, stop - start) if self._log else b""

    def _crc(self, start: int, stop: int) -> int:
        return zlib.crc32(self._bytes(start, stop))


def _board(head: Head) -> Json:
    return {"roots": list(head.roots), "watched": list(head.watched)}


def _batch_id(line: bytes) -> object:
    """None for a damaged line, which the rebuild will name."""
    try:
        return json.loads(line)["batch_id"]
    except (ValueError, TypeError, KeyError, RecursionError):
        return None
