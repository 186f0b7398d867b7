"""A cache over the log in SQLite: any item, annotation or record, at any position, by look-up."""

import json
import sqlite3
import zlib
from collections.abc import Callable, Collection
from dataclasses import replace
from datetime import datetime
from typing import Any, TypeVar

from fold.gateway.store.log import Log
from fold.kernel.errors import FoldError, Json
from fold.kernel.model import Annotation, Head, Item, Look, Observation, item_values
from fold.kernel.requests import mentioned
from fold.kernel.state import annotation_in, apply, looks_after, require_item

T = TypeVar("T")

_LAYOUT = 4  # an index of any other layout is rebuilt
_SCHEMA = (
    """CREATE TABLE records (
        seq INTEGER PRIMARY KEY, batch_id TEXT UNIQUE, start INTEGER, stop INTEGER, crc INTEGER,
        head TEXT)""",
    "CREATE TABLE versions (id TEXT, seq INTEGER, body TEXT, PRIMARY KEY (id, seq))",
    "CREATE TABLE numbers (number TEXT PRIMARY KEY, id TEXT) WITHOUT ROWID",
    "CREATE TABLE mentions (id TEXT, seq INTEGER, PRIMARY KEY (id, seq)) WITHOUT ROWID",
    """CREATE TABLE annotations (
        seq INTEGER PRIMARY KEY, id TEXT UNIQUE, item TEXT, record TEXT, bound_seq INTEGER,
        bound_to TEXT)""",
    "CREATE INDEX annotations_by_item ON annotations (item)",
    "CREATE INDEX annotations_by_binding ON annotations (bound_seq)",
    """CREATE TABLE activity (
        actor TEXT, seq INTEGER, at TEXT, PRIMARY KEY (actor, seq)) WITHOUT ROWID""",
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
_NEVER = 1 << 62  # the bound_seq of a pending annotation, and the handled_seq of an observation


class StaleIndexError(sqlite3.DatabaseError):
    """The index is not this log's."""


class Position:
    """The kernel's `State` at one event, read from the index."""

    def __init__(self, db: sqlite3.Connection, head: Head) -> None:
        self._db = db
        self.head = head
        self.known: dict[str, Item | None] = {}

    def item(self, item_id: str) -> Item | None:
        if item_id not in self.known:
            row = self._db.execute(
                "SELECT body FROM versions WHERE id = ? AND seq <= ? ORDER BY seq DESC LIMIT 1",
                (_searchable(item_id), self.head.event_seq),
            ).fetchone()
            self.known[item_id] = _decode(row[0], _item) if row else None
        return self.known[item_id]

    def numbered(self, number: str) -> Item | None:
        query = "SELECT id FROM numbers WHERE number = ?"
        row = self._db.execute(query, (_searchable(number),)).fetchone()
        return self.item(row[0]) if row else None

    def named(self, name: str) -> Item | None:
        """The item with this id, or else this number, as in `3` or `#3.2`."""
        return self.item(name) or self.numbered(name.removeprefix("#"))

    def find(self, name: str) -> Item:
        return self.named(name) or require_item(self, name)

    def annotation(self, annotation_id: str) -> Annotation | None:
        return next(iter(self._annotations("id = ?", annotation_id)), None)

    def annotations_on(self, item_ids: Collection[str]) -> list[Annotation]:
        listed = json.dumps(list(item_ids))
        return self._annotations("item IN (SELECT value FROM json_each(?))", listed)

    def pending(self) -> list[Annotation]:
        return self._annotations("bound_seq > ?", self.head.event_seq)

    def last_heard(self, actor: str) -> datetime | None:
        query = "SELECT at FROM activity WHERE actor = ? AND seq <= ? ORDER BY seq DESC LIMIT 1"
        row = self._db.execute(query, (actor, self.head.event_seq)).fetchone()
        return datetime.fromisoformat(row[0]) if row else None

    def observation(self, observation_id: str) -> Observation | None:
        return next(iter(self._observations("id = ?", observation_id)), None)

    def unhandled(self, origin: tuple[str, str] | None = None) -> list[Observation]:
        condition = "channel = ? AND ref = ? AND " if origin else ""
        values = (*(origin or ()), self.head.event_seq)
        return self._observations(f"{condition}handled_seq > ?", *values)

    def _observations(self, condition: str, *values: object) -> list[Observation]:
        last = self.head.event_seq
        rows = self._db.execute(
            "SELECT id, seq, body, handled_seq FROM observations "
            f"WHERE {condition} AND +seq <= ? ORDER BY +seq",
            (*values, last),
        )
        return [
            Observation(name, seq, _decode(body, dict), handled <= last)
            for name, seq, body, handled in rows
        ]

    def look(self, item_id: str) -> Look | None:
        query = "SELECT at, times FROM looks WHERE id = ? AND seq <= ? ORDER BY seq DESC LIMIT 1"
        row = self._db.execute(query, (item_id, self.head.event_seq)).fetchone()
        return Look(datetime.fromisoformat(row[0]), row[1]) if row else None

    def views(self, most: int) -> list[datetime]:
        query = "SELECT at FROM views WHERE seq <= ? ORDER BY seq DESC LIMIT ?"
        rows = self._db.execute(query, (self.head.event_seq, most)).fetchall()
        return [datetime.fromisoformat(at) for (at,) in reversed(rows)]

    def _annotations(self, condition: str, value: object) -> list[Annotation]:
        seq = self.head.event_seq
        # `+seq` keeps SQLite from walking the whole table in order to spare itself a sort.
        rows = self._db.execute(
            "SELECT record, bound_seq, bound_to FROM annotations "
            f"WHERE {condition} AND +seq <= ? ORDER BY +seq",
            (value, seq),
        )
        return [
            replace(_decode(record, annotation_in), bound_to=bound if bound_seq <= seq else None)
            for record, bound_seq, bound in rows
        ]


class Index:
    """The log and its index, in step. Lives no longer than the log's lock."""

    def __init__(
        self,
        db: sqlite3.Connection,
        log: Log | None,
        header: Json,
        start: int,
        *,
        verify: bool = False,
    ) -> None:
        """`verify` checks every indexed line against the log, not only the first and the last."""
        self._db, self._log = db, log
        self.log_id: str = header["id"]
        self._budget: int = header["budget"]
        db.execute("PRAGMA synchronous = NORMAL")
        db.execute("BEGIN")
        layout = db.execute("PRAGMA user_version").fetchone()[0]
        if layout == 0:
            for statement in _SCHEMA:
                db.execute(statement)
            self._note(Head(self._budget), None, 0, start)
        elif layout != _LAYOUT:
            raise StaleIndexError
        elif verify and log:
            self._verify(log)
        self.now = self._catch_up(fresh=layout == 0)
        db.execute("COMMIT")

    def at(self, seq: int) -> Position | None:
        """The state after event `seq`; None if there is no such event."""
        if not 0 <= seq <= self.now.head.event_seq:
            return None
        query = "SELECT head FROM records WHERE seq = ?"
        return self._position(self._db.execute(query, (seq,)).fetchone()[0])

    def recorded(self, batch_id: str) -> Json | None:
        return next(iter(self._records("batch_id = ?", _searchable(batch_id))), None)

    def after(self, seq: int, limit: int = -1) -> list[Json]:
        """The records after event `seq`, in order."""
        return self._records("seq > ? ORDER BY seq LIMIT ?", seq, limit)

    def about(self, item_id: str) -> list[Json]:
        condition = "seq IN (SELECT seq FROM mentions WHERE id = ?) ORDER BY seq"
        return self._records(condition, _searchable(item_id))

    def latest_changes(self, item_id: str, upto: int, limit: int) -> list[Json]:
        """The last records up to event `upto` that changed or resized an item, newest first."""
        seqs = "SELECT seq FROM versions WHERE id = ? AND seq <= ? ORDER BY seq DESC LIMIT ?"
        return self._records(
            f"seq IN ({seqs}) ORDER BY seq DESC", _searchable(item_id), upto, limit
        )

    def standing(self, since: datetime) -> list[Json]:
        """The person's standing wishes that had not yet ended at `since`."""
        rows = self._db.execute("SELECT body FROM standing WHERE until > ?", (since.timestamp(),))
        return [_decode(body, dict) for (body,) in rows]

    def add(self, record: Json, start: int, stop: int) -> None:
        self._db.execute("BEGIN")
        self._apply(self.now, record, start, stop)
        self._db.execute("COMMIT")

    def _verify(self, log: Log) -> None:
        lines = log.lines(0)
        crcs = self._db.execute("SELECT crc FROM records ORDER BY seq").fetchall()
        for (crc,) in crcs:
            line = next(lines, b"")
            if not line:
                log.warn(
                    f"The log no longer reaches event {len(crcs) - 1}, which it once held. Unless "
                    "it was restored from a backup on purpose, records have been lost."
                )
            if zlib.crc32(line) != crc:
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
            try:
                self._apply(state, record, start, stop)
            except (
                *(KeyError, TypeError, ValueError, AttributeError, OverflowError),
                *(FoldError, sqlite3.IntegrityError, sqlite3.ProgrammingError),
            ) as error:
                if not fresh:  # only a reading from the first line may blame the log
                    raise StaleIndexError from None
                problem = f"it lacks {error}" if isinstance(error, KeyError) else str(error)
                raise self._log.damaged(state.head.event_seq + 2, problem) from None
        self._log.settle()
        return state

    def _apply(self, state: Position, record: Json, start: int, stop: int) -> None:
        effects, run = apply(state, record), self._db.execute
        seq, about = effects.head.event_seq, mentioned(record)
        self._note(effects.head, record["batch_id"], start, stop)
        at = datetime.fromisoformat(record["now"]).isoformat()
        run("INSERT INTO activity VALUES (?, ?, ?)", (record["actor"], seq, at))
        if record["type"] == "view":
            run("INSERT INTO views VALUES (?, ?)", (seq, at))
            for name, look in looks_after(state, record).items():
                run("INSERT INTO looks VALUES (?, ?, ?, ?)", (name, seq, at, look.times))
        if wish := record.get("standing"):
            until = datetime.fromisoformat(wish["until"]).timestamp()
            saved = (wish["kind"], wish["name"], until, json.dumps(wish))
            run("REPLACE INTO standing VALUES (?, ?, ?, ?)", saved)
        for item in effects.items:
            run("INSERT INTO versions VALUES (?, ?, ?)", (item.id, seq, json.dumps(item.to_json())))
            run("INSERT OR IGNORE INTO numbers VALUES (?, ?)", (item.number, item.id))
            state.known[item.id] = item
        for note in effects.annotations:
            if note.bound_to:
                query = "UPDATE annotations SET bound_seq = ?, bound_to = ? WHERE id = ?"
                run(query, (seq, note.bound_to, note.id))
                about |= {note.item} if note.item else set()
            else:
                row = (seq, note.id, note.item, json.dumps(record), _NEVER)
                run("INSERT INTO annotations VALUES (?, ?, ?, ?, ?, NULL)", row)
        for seen in effects.observations:
            if seen.handled:
                run("UPDATE observations SET handled_seq = ? WHERE id = ?", (seq, seen.id))
            else:
                kept = (seq, seen.id, *seen.origin, json.dumps(seen.body), _NEVER)
                run("INSERT INTO observations VALUES (?, ?, ?, ?, ?, ?)", kept)
        self._db.executemany("INSERT INTO mentions VALUES (?, ?)", ((i, seq) for i in about))
        state.head = effects.head
        if len(state.known) > 10_000:  # a rebuild's memory stays flat
            state.known.clear()

    def _note(self, head: Head, batch_id: str | None, start: int, stop: int) -> None:
        counts = [head.event_seq, head.revisions, head.annotations_saved, head.roots_created]
        row = (batch_id, start, stop, self._crc(start, stop), json.dumps([*counts, head.roots]))
        self._db.execute("INSERT INTO records VALUES (?, ?, ?, ?, ?, ?)", (head.event_seq, *row))

    def _position(self, saved: str) -> Position:
        def head(values: list[Any]) -> Head:
            seq, revisions, annotations, roots_created, roots = values
            return Head(self._budget, seq, revisions, annotations, roots_created, tuple(roots))

        return Position(self._db, _decode(saved, head))

    def _records(self, condition: str, *values: object) -> list[Json]:
        found = []
        query = f"SELECT start, stop, crc FROM records WHERE {condition}"
        for start, stop, crc in self._db.execute(query, values).fetchall():
            line = self._bytes(start, stop)
            if zlib.crc32(line) != crc:
                raise StaleIndexError  # the rebuild accepts an edit, or names the damaged line
            found.append(json.loads(line))
        return found

    def _bytes(self, start: int, stop: int) -> bytes:
        return self._log.read(start, stop - start) if self._log else b""

    def _crc(self, start: int, stop: int) -> int:
        return zlib.crc32(self._bytes(start, stop))


def _decode(saved: str, make: Callable[[Any], T]) -> T:
    try:
        return make(json.loads(saved))
    except (KeyError, TypeError, ValueError):
        raise StaleIndexError from None


def _item(fields: Json) -> Item:
    return Item(**item_values(fields))


def _searchable(text: str) -> str:
    """SQLite refuses the lone surrogates that a command line can hold."""
    return text.encode("utf-8", "replace").decode()
