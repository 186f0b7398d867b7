"""`ledger.sqlite`: what each channel was sent and shows, and how far its replies are read.

Losing it loses no batch and doubles no reply. Alerts that still matter would ring once more.
"""

import json
import os
import sqlite3
import threading
from collections.abc import Callable, Iterable
from contextlib import closing
from dataclasses import astuple, dataclass, fields, replace
from datetime import datetime, timedelta
from typing import Any, TypeVar

from fold.gateway.files import locked
from fold.gateway.home import Home
from fold.gateway.store.log import Warn
from fold.kernel.errors import FoldError

T = TypeVar("T")

FORMAT = "fold-ledger"
VERSION = 1
TERMINAL = "(terminal)"  # the reader of `fold show`; no channel can have this name

_SCHEMA = f"""
BEGIN IMMEDIATE;
CREATE TABLE IF NOT EXISTS log (id TEXT);
CREATE TABLE IF NOT EXISTS memories (channel TEXT PRIMARY KEY, body TEXT);
CREATE TABLE IF NOT EXISTS inboxes (channel TEXT PRIMARY KEY, cursor TEXT, heard_at TEXT, gap REAL);
CREATE TABLE IF NOT EXISTS asks (
    channel TEXT, id TEXT, kind TEXT, item TEXT, text TEXT, at TEXT, open INTEGER DEFAULT 1,
    UNIQUE (channel, id));
CREATE INDEX IF NOT EXISTS open_asks ON asks (channel) WHERE open;
CREATE TABLE IF NOT EXISTS deliveries (
    id INTEGER PRIMARY KEY, at TEXT, channel TEXT, send TEXT, action TEXT, status TEXT, code TEXT,
    items TEXT, event_seq INTEGER, detail TEXT, key TEXT, message_id TEXT, about TEXT, error TEXT);
CREATE INDEX IF NOT EXISTS by_message ON deliveries (channel, message_id);
CREATE INDEX IF NOT EXISTS by_key ON deliveries (key);
CREATE TABLE IF NOT EXISTS shown (
    item TEXT, channel TEXT, event_seq INTEGER, PRIMARY KEY (item, channel)) WITHOUT ROWID;
CREATE TABLE IF NOT EXISTS readings (
    reader TEXT, send TEXT, event_seq INTEGER, at TEXT, items TEXT, UNIQUE (reader, send));
PRAGMA user_version = {VERSION};
COMMIT;
"""


@dataclass(frozen=True, slots=True)
class Delivery:
    """One line of `fold deliveries`."""

    at: datetime
    channel: str
    send: str
    action: str  # ring, update, clear, send, hold or receive
    status: str  # accepted, delivered, failed, unknown or held
    code: str  # why; see `reasons`
    items: tuple[str, ...] = ()
    event_seq: int = 0  # the position in the log that it showed
    detail: str = ""
    key: str | None = None
    message_id: str | None = None
    about: str | None = None  # the one item that a quote of this message means
    error: str | None = None  # the channel's code for a failure


@dataclass(frozen=True, slots=True)
class Ask:
    """An answer that the person is owed."""

    id: str  # the batch id of their message
    kind: str  # saved, details, brief, history, help, unknown or bad_button
    item: str | None
    text: str
    at: datetime


@dataclass(frozen=True, slots=True)
class LastReading:
    event_seq: int
    at: datetime
    items: tuple[str, ...]  # root items, in the order given


_COLUMNS = ", ".join(field.name for field in fields(Delivery))


class Entries:
    """The writes of one transaction."""

    def __init__(self, db: sqlite3.Connection) -> None:
        self._db = db

    def remember(self, channel: str, memory: str) -> None:
        self._db.execute("REPLACE INTO memories VALUES (?, ?)", (channel, memory))

    def note(self, delivery: Delivery, row: int | None = None) -> int:
        """Add a delivery, or overwrite the one at `row`. Returns its row."""
        stored: list[Any] = list(astuple(delivery))
        stored[0], stored[6] = delivery.at.isoformat(), json.dumps(delivery.items)
        query = f"REPLACE INTO deliveries (id, {_COLUMNS}) VALUES (?{', ?' * len(stored)})"
        return self._db.execute(query, (row, *stored)).lastrowid or 0

    def show(self, channel: str, items: Iterable[str], event_seq: int, *, noticed: bool) -> None:
        """`noticed`: it rang or was briefed, so a reply is now taken to mean this version."""
        verb = "REPLACE" if noticed else "INSERT OR IGNORE"
        rows = ((item, channel, event_seq) for item in items)
        self._db.executemany(f"{verb} INTO shown VALUES (?, ?, ?)", rows)

    def read(self, reader: str, send: str, reading: LastReading) -> None:
        row = (reader, send, reading.event_seq, reading.at.isoformat(), json.dumps(reading.items))
        self._db.execute("REPLACE INTO readings VALUES (?, ?, ?, ?, ?)", row)

    def owe(self, channel: str, ask: Ask) -> None:
        row = (channel, ask.id, ask.kind, ask.item, ask.text, ask.at.isoformat())
        self._db.execute("INSERT OR IGNORE INTO asks VALUES (?, ?, ?, ?, ?, ?, 1)", row)

    def close_asks(self, channel: str, asks: Iterable[Ask]) -> None:
        query = "UPDATE asks SET open = 0, text = '' WHERE channel = ? AND id = ?"
        self._db.executemany(query, ((channel, ask.id) for ask in asks))

    def hear(
        self, channel: str, cursor: str | None, now: datetime, keeps: timedelta | None
    ) -> None:
        """Replies are read up to `cursor`. A silence longer than `keeps` is noted as a gap."""
        query = "SELECT cursor, heard_at, gap FROM inboxes WHERE channel = ?"
        before, heard_at, gap = self._db.execute(query, (channel,)).fetchone() or (None, None, None)
        if heard_at and keeps and (silence := now - datetime.fromisoformat(heard_at)) > keeps:
            gap = silence.total_seconds()
        row = (channel, cursor or before, now.isoformat(), gap)
        self._db.execute("REPLACE INTO inboxes VALUES (?, ?, ?, ?)", row)

    def close_gap(self, channel: str) -> None:
        self._db.execute("UPDATE inboxes SET gap = NULL WHERE channel = ?", (channel,))

    def follow(self, log_id: str) -> None:
        """Item ids and positions mean nothing in another log, so a new log starts afresh."""
        followed = self._db.execute("SELECT id FROM log").fetchone()
        if followed == (log_id,):
            return
        if followed:
            for table in ("log", "memories", "asks", "shown", "readings"):
                self._db.execute(f"DELETE FROM {table}")
            self._db.execute("UPDATE deliveries SET message_id = NULL, key = NULL")
        self._db.execute("INSERT INTO log VALUES (?)", (log_id,))


class Ledger:
    def __init__(self, home: Home, warn: Warn) -> None:
        self._home, self._warn = home, warn
        self._turn = threading.Lock()  # fairer to threads than SQLite's sleep and retry

    def write(self, work: Callable[[Entries], T]) -> T:
        """One transaction, on disk when this returns."""
        return self._run("BEGIN IMMEDIATE", lambda db: work(Entries(db)))

    def memory(self, channel: str) -> str | None:
        rows = self._rows("SELECT body FROM memories WHERE channel = ?", channel)
        return rows[0][0] if rows else None

    def cursor(self, channel: str) -> str | None:
        rows = self._rows("SELECT cursor FROM inboxes WHERE channel = ?", channel)
        return rows[0][0] if rows else None

    def gap(self, channel: str) -> timedelta | None:
        rows = self._rows("SELECT gap FROM inboxes WHERE channel = ? AND gap", channel)
        return timedelta(seconds=rows[0][0]) if rows else None

    def asks(self, channel: str) -> list[Ask]:
        query = (
            "SELECT id, kind, item, text, at FROM asks WHERE channel = ? AND open ORDER BY rowid"
        )
        return [
            Ask(name, kind, item, text, datetime.fromisoformat(at))
            for name, kind, item, text, at in self._rows(query, channel)
        ]

    def shown(self, item: str) -> dict[str, int]:
        """For each channel that showed an item, the position in the log that it showed."""
        return dict(self._rows("SELECT channel, event_seq FROM shown WHERE item = ?", item))

    def reading(self, reader: str, send: str) -> LastReading | None:
        return self._reading("reader = ? AND send = ?", reader, send)

    def last_listing(self, channel: str) -> LastReading | None:
        """What "the first" counts in: this channel's last brief, or the last script played."""
        return self._reading("(reader = ? AND send = 'brief') OR send = 'voice'", channel)

    def message(self, channel: str, message_id: str) -> Delivery | None:
        """The delivery that first bore a provider's message id."""
        found = self._deliveries("channel = ? AND message_id = ? ORDER BY id", channel, message_id)
        return found[0] if found else None

    def accepted(self, key: str) -> Delivery | None:
        found = self._deliveries("key = ? AND status IN ('accepted', 'delivered')", key)
        return found[0] if found else None

    def count(self) -> int:
        """A number that grows with every delivery."""
        return sum(last or 0 for (last,) in self._rows("SELECT max(id) FROM deliveries"))

    def deliveries(self, item: str | None = None) -> list[Delivery]:
        if item is None:
            return self._deliveries("1 ORDER BY id")
        return self._deliveries("? IN (SELECT value FROM json_each(items)) ORDER BY id", item)

    def _reading(self, condition: str, *values: str) -> LastReading | None:
        query = f"SELECT event_seq, at, items FROM readings WHERE {condition} ORDER BY rowid DESC"
        for seq, at, items in self._rows(query, *values):
            return LastReading(seq, datetime.fromisoformat(at), tuple(json.loads(items)))
        return None

    def _deliveries(self, condition: str, *values: str) -> list[Delivery]:
        rows = self._rows(f"SELECT {_COLUMNS} FROM deliveries WHERE {condition}", *values)
        return [
            replace(Delivery(*row), at=datetime.fromisoformat(row[0]), items=(*json.loads(row[6]),))
            for row in rows
        ]

    def _rows(self, query: str, *values: object) -> list[Any]:
        if not self._home.ledger.exists():
            return []
        return self._run("BEGIN", lambda db: db.execute(query, values).fetchall())

    def _run(self, begin: str, work: Callable[[sqlite3.Connection], T]) -> T:
        path = self._home.ledger
        try:
            with self._turn:
                self._home.folder()
                if not path.exists():
                    path.touch(mode=0o600)
                inode = path.stat().st_ino
                try:
                    return self._transact(begin, work)
                except sqlite3.DatabaseError as error:
                    code = getattr(error, "sqlite_errorcode", 0) & 0xFF
                    if code not in (sqlite3.SQLITE_CORRUPT, sqlite3.SQLITE_NOTADB):
                        raise
                    self._set_aside(inode, error)
                    return self._transact(begin, work)
        except OSError as error:
            raise self._home.unusable(error) from None
        except sqlite3.OperationalError as error:
            message = f"Cannot use {path}: {error}. Check its permissions and the free space."
            raise FoldError("ledger_unusable", message, target=str(path)) from None

    def _transact(self, begin: str, work: Callable[[sqlite3.Connection], T]) -> T:
        with closing(sqlite3.connect(self._home.ledger, timeout=30, isolation_level=None)) as db:
            version = db.execute("PRAGMA user_version").fetchone()[0]
            if version > VERSION:
                raise FoldError(
                    "format_too_new",
                    f"{self._home.ledger} has format {FORMAT} version {version}; this release "
                    f"reads up to version {VERSION}. Upgrade fold-gateway.",
                    format=FORMAT,
                    version=version,
                )
            if version < VERSION:
                db.executescript(_SCHEMA)
            db.execute(begin)
            result = work(db)
            db.execute("COMMIT")
            return result

    def _set_aside(self, inode: int, error: Exception) -> None:
        path = self._home.ledger
        with locked(self._home.folder(self._home.run) / "ledger.lock"):
            if path.stat().st_ino == inode:  # else another process has replaced it already
                kept = path.with_name(f"ledger-damaged-{os.urandom(3).hex()}.sqlite")
                path.replace(kept)
                path.touch(mode=0o600)
                self._warn(
                    f"The ledger is damaged ({error}), and is now {kept.name}. "
                    "No batch or reply is lost; open alerts will ring once more."
                )
