"""`fold doctor`'s checks of the log, the ledger, and who can read the home."""

import json
import os
import shlex
import shutil
import sqlite3
import sys
from collections.abc import Iterator
from contextlib import closing
from functools import partial
from hashlib import file_digest
from itertools import islice

from fold.gateway.base.findings import Finding
from fold.gateway.delivery.continuity import diverged
from fold.gateway.ops.variables import saved_path
from fold.gateway.runtime.metrics import token_path
from fold.gateway.store.entering import advance
from fold.gateway.store.home import Home
from fold.gateway.store.index import Index
from fold.gateway.store.journal import Journal
from fold.gateway.store.ledger import Ledger
from fold.gateway.store.ledger_file import VERSION
from fold.kernel.document import inert
from fold.kernel.errors import FoldError, Json
from fold.kernel.snapshot import Snapshot
from fold.kernel.state import apply

_LITTLE_ROOM = 100_000_000  # bytes
_AT_ONCE = 1 << 20  # bytes of the log in memory during a replay
_SEND_AGAIN = "Have agents send again what is missing."


def check_log(home: Home) -> Iterator[Finding]:
    if not home.log.exists():
        yield Finding("log", "note", "There is none yet; the first commit begins it.")
        return
    said: list[str] = []
    journal = Journal(home, said.append)
    head = journal.read(lambda index: index.now.head)
    agrees, done, records, size = True, 0, list[Json](), 0
    # With no lock, so that writers do not wait: these lines never change.
    with home.log.open("rb") as file:
        for number, line in enumerate(islice(file, 1, head.event_seq + 1), 2):
            try:
                records.append(json.loads(line))
            except ValueError:
                cure = "Mend that line, or restore a backup."
                yield Finding("log", "fail", f"{home.log} is damaged at line {number}.", cure)
                return
            if (size := size + len(line)) >= _AT_ONCE or number > head.event_seq:
                agrees = agrees and journal.read(partial(_agrees, after=done, records=records))
                records, size, done = [], 0, number - 1

    if agrees:
        yield Finding("log", "ok", f"A replay of all {head.event_seq} events matches the index.")
    else:
        cure = f"Delete {home.cache}, and the index is rebuilt from the log."
        yield Finding("log", "fail", "A replay of the log differs from the index.", cure)
    for warning in dict.fromkeys(said):
        yield Finding("log", "warn", warning, _SEND_AGAIN)
    yield from _check_item_files(home, journal.snapshot())


def _agrees(index: Index, after: int, records: list[Json]) -> bool:
    """Whether these records lead from the index's state at one event to its state at their last.

    Each stretch begins where the one before was found right, so none needs the whole in memory.
    """
    state, then = index.at(after), index.at(after + len(records))
    if state is None or then is None:
        return False
    try:
        for record in records:
            advance(state, effects := apply(state, record))
            if any(state.annotation(note.id) != note for note in effects.annotations):
                return False
    except (ValueError, LookupError, TypeError, AttributeError, FoldError):
        return False  # if the log is to blame, a rebuild names the line
    return then.head == state.head and all(then.item(n) == i for n, i in state.known.items())


def _check_item_files(home: Home, snapshot: Snapshot) -> Iterator[Finding]:
    for item in snapshot.walk():
        for file in item.files:
            if fault := _fault(home, file["sha256"]):
                text = f"The file {inert(file['name'])!r} of the item {item.id!r} is {fault}."
                cure = (
                    f"Put a copy at {home.files / file['sha256']}, or have {inert(item.owner)} "
                    "attach it again."
                )
                yield Finding("files", "fail", text, cure)


def _fault(home: Home, digest: str) -> str | None:
    try:
        with (home.files / digest).open("rb") as file:
            return None if file_digest(file, "sha256").hexdigest() == digest else "damaged"
    except FileNotFoundError:
        return "missing"


def check_ledger(home: Home, channels: list[str]) -> Iterator[Finding]:
    for path in sorted(home.path.glob("ledger-damaged-*.sqlite")):
        text = f"A damaged ledger was set aside as {path.name}."
        yield Finding("ledger", "warn", text, "Check the disk, then delete that file.")
    if not home.ledger.exists():
        yield Finding("ledger", "note", "There is none yet; the first delivery begins it.")
        return
    try:
        with closing(sqlite3.connect(home.ledger, timeout=30)) as db:
            yield from _inspect(home, db, channels)
    except sqlite3.OperationalError as error:
        cure = "Check its permissions and the free space."
        yield Finding("ledger", "fail", f"Cannot use {home.ledger}: {error}.", cure)
    except sqlite3.DatabaseError as error:
        cure = "Delete it. No batch or reply is lost; open alerts will ring once more."
        yield Finding("ledger", "fail", f"{home.ledger} is damaged: {error}.", cure)


def _inspect(home: Home, db: sqlite3.Connection, channels: list[str]) -> Iterator[Finding]:
    (version,) = db.execute("PRAGMA user_version").fetchone()
    if version > VERSION:
        text = f"It has version {version}; this release reads up to {VERSION}."
        yield Finding("ledger", "fail", text, "Upgrade fold-gateway.")
        return
    if (verdict := db.execute("PRAGMA integrity_check(1)").fetchone()[0]) != "ok":
        raise sqlite3.DatabaseError(verdict)
    yield Finding("ledger", "ok", "It is intact.")
    if version:
        yield from _check_continuity(home)
    query = (
        "SELECT error, at FROM deliveries WHERE channel = ? AND status != 'held' "
        "AND action != 'receive' ORDER BY id DESC LIMIT 1"
    )
    for name in channels if version else ():
        for error, at in db.execute(query, (name,)).fetchall():
            if error:
                text = f"The last delivery to {name} failed ({error}, at {at[:16]})."
                yield Finding("ledger", "warn", text, "`fold deliveries` says why.")


def _check_continuity(home: Home) -> Iterator[Finding]:
    said: list[str] = []
    if channels := diverged(Journal(home, said.append), Ledger(home, said.append)):
        text = (
            f"It is ahead of the log, which lacks events that {', '.join(channels)} heard of. "
            "The log was replaced by an older or another one, and what came later is lost."
        )
        cure = "Put the newer log back if you have it. Otherwise open alerts will ring once more."
        yield Finding("ledger", "fail", text, cure)
    yield from (Finding("log", "warn", warning, _SEND_AGAIN) for warning in dict.fromkeys(said))


def check_files(home: Home) -> Iterator[Finding]:
    if not home.path.is_dir():
        yield Finding("files", "note", f"There is no home at {home.path} yet.")
        return
    found = []
    private = (home.config, home.log, home.ledger, home.key, token_path(home), saved_path(home))
    paths = [path for path in (home.path, *private) if path.exists()]
    # The config is only ever read, and may belong to a tool that keeps it so.
    needs = {path: os.R_OK | (0 if path == home.config else os.W_OK) for path in paths}
    if barred := [str(path) for path in paths if not os.access(path, needs[path])]:
        cure = f"Make them yours, then run: chmod u+rw {shlex.join(barred)}"
        found.append(Finding("files", "fail", "You cannot use some of the home's files.", cure))
    if sys.platform != "win32" and (loose := [p for p in paths if p.stat().st_mode & 0o077]):
        exposed = home.path in loose and len(loose) > 1
        text = f"The mode of {', '.join(path.name for path in loose)} lets other users in."
        cure = f"Run: chmod go-rwx {shlex.join(map(str, loose))}"
        found.append(Finding("files", "fail" if exposed else "warn", text, cure))
    if (free := shutil.disk_usage(home.path).free) < _LITTLE_ROOM:
        text = f"The home's disk has {free // 1_000_000} MB free."
        found.append(Finding("files", "warn", text, "Free some: a full disk refuses commits."))
    yield from found or [Finding("files", "ok", f"{home.path} is yours alone, and has room.")]
