"""`ledger.sqlite` as a file: its layout and version, and recovery when it is damaged."""

import os
import sqlite3
import threading
from collections.abc import Callable
from contextlib import closing
from typing import TypeVar

from fold.gateway.files import locked
from fold.gateway.home import Home
from fold.gateway.store.log import Warn
from fold.kernel.errors import FoldError

T = TypeVar("T")

FORMAT = "fold-ledger"
VERSION = 1

_SCHEMA = f"""
BEGIN IMMEDIATE;
CREATE TABLE IF NOT EXISTS log (id TEXT);
CREATE TABLE IF NOT EXISTS memories (channel TEXT PRIMARY KEY, body TEXT);
CREATE TABLE IF NOT EXISTS inboxes (
    channel TEXT PRIMARY KEY, cursor TEXT, heard_at REAL, gap REAL, spoke_at REAL,
    spoke_after INTEGER DEFAULT 0, shut INTEGER DEFAULT 0, strangers INTEGER DEFAULT 0,
    deaf_since REAL, deaf_why TEXT);
CREATE TABLE IF NOT EXISTS asks (
    channel TEXT, id TEXT, kind TEXT, item TEXT, text TEXT, at TEXT, open INTEGER DEFAULT 1,
    UNIQUE (channel, id));
CREATE INDEX IF NOT EXISTS open_asks ON asks (channel) WHERE open;
CREATE TABLE IF NOT EXISTS reactions (
    channel TEXT, message_id TEXT, batch_id TEXT, PRIMARY KEY (channel, message_id));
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


class LedgerFile:
    """Opened anew for each transaction, so it may be deleted or restored under a live gateway."""

    def __init__(self, home: Home, warn: Warn) -> None:
        self._home, self._warn = home, warn
        self._turn = threading.Lock()  # fairer to threads than SQLite's sleep and retry

    def exists(self) -> bool:
        return self._home.ledger.exists()

    def run(self, begin: str, work: Callable[[sqlite3.Connection], T]) -> T:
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
