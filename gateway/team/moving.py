"""Importing a person from a folder, or exporting to one: all or nothing, and never overwriting."""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory

import psycopg

from fold.gateway.base.config_file import bad_config, parse_source
from fold.gateway.base.files import decode, sync, sync_folder
from fold.gateway.base.wake import gateway_running
from fold.gateway.config.template import settings_lines
from fold.gateway.store.blobs import copy_files
from fold.gateway.store.home import Home
from fold.gateway.store.journal import Journal
from fold.gateway.store.ledger_entries import Entries
from fold.gateway.store.log import Log, Warn
from fold.gateway.store.sql import Row, Sql
from fold.gateway.team import people
from fold.gateway.team.home import TeamSmallFiles
from fold.gateway.team.person import CONFIG, KEY, TOKENS, Person
from fold.gateway.team.sandbox import SHARED
from fold.gateway.team.session import Session
from fold.gateway.team.team import Team
from fold.gateway.team.wire import Connection, run_pipeline
from fold.gateway.web import board_keys
from fold.gateway.web.tokens import Tokens
from fold.kernel.errors import FoldError

# Each table's columns, and the order that has a meaning. Row ids are each store's own.
LEDGER = {
    "log": ("id", "id"),
    "memories": ("channel, body", "channel"),
    "inboxes": (
        "channel, cursor, heard_at, gap, spoke_at, spoke_after, shut, strangers, deaf_since, "
        "deaf_why",
        "channel",
    ),
    "asks": ("channel, id, kind, item, text, at, open", "rowid"),
    "reactions": ("channel, message_id, batch_id", "channel, message_id"),
    "deliveries": (
        "at, channel, send, action, status, code, items, event_seq, detail, key, message_id, "
        "about, error",
        "id",
    ),
    "shown": ("item, channel, event_seq", "item, channel"),
    "wholes": ("item, channel, event_seq", "item, channel"),
    "readings": ("reader, send, event_seq, at, items", "rowid"),
}
_FILES = (KEY, TOKENS, board_keys.FILE)
_ATTACHMENT = re.compile(r"attachments/[^./\\:\0][^/\\:\0]*")
_AT_ONCE = 500  # rows in one round trip
_SHORTEST_KEY = 32  # bytes; a folder too replaces a shorter one

_WAITING = (
    "SELECT count(*) FROM fold.kept_replies JOIN fold.listeners l ON l.id = listener "
    "WHERE person = $1 AND parcel IS NOT NULL"
)
# An idle person's own row is as old as their last reply, which a folder would take for a gap.
_HEARD = """
    UPDATE fold.inboxes i SET heard_at = greatest(i.heard_at, extract(epoch FROM s.heard_at))
    FROM fold.listeners l JOIN fold.streams s ON s.id = l.stream
    WHERE i.person = $1 AND l.person = $1 AND l.channel = i.channel AND l.fresh IS NULL
"""

Tables = dict[str, list[Row]]


def import_person(team: Team, name: str, source: Home, text: str | None, warn: Warn) -> Person:
    """`text` is a config to take in place of the folder's."""
    if not source.log.is_file() or not (log_id := Journal(source, warn).read(lambda i: i.log_id)):
        message = f"{source.path} has no log, so there is no one to import; name a home."
        raise FoldError("nothing_to_import", message, target=str(source.path))
    if gateway_running(source):
        message = f"`fold serve` is running on {source.path}; stop it, or both would deliver."
        raise FoldError("gateway_running", message, target=str(source.path))
    with _advising(own=text is None):
        text = _folder_config(source, warn) if text is None else text
        config = people.admit(team, name, text)
    if "timezone" not in parse_source(text):
        warn(f"The config names no time zone, so it is now the team's: {team.settings.timezone}.")
    names = _kept_files(source)
    Tokens(source).grants()  # a newer or damaged file is refused now, and not at the first call
    # The ledger first: it is then no newer than the log, so no cursor is past a reply.
    ledger = source.ledger_storage(warn)
    tables = ledger.read(read_tables) if ledger.exists() else {}
    with Log(source, warn, write=False) as log, team.database.transaction() as db:
        _refuse_twin(db, name, log_id)
        lines = (_whole(log.read(start, end - start)) for start, end, _ in log.records(0, 1))
        person = team.create(db, name, next(lines), lines)
        _load_ledger(Session(team.database, person.id, db), tables, log_id, source)
        small_files = TeamSmallFiles(team.home(person), db)
        for file in names:
            data = source.small_files.read(file)
            if data is not None and (file != KEY or len(data) >= _SHORTEST_KEY):
                small_files.write(file, data)
        copy_files(source.blobs, team.home(person).blobs_within(db), warn)
        return people.install(team, db, team.person(person.id, db), text, config)


def export_person(team: Team, name: str, target: Home, warn: Warn, *, remove: bool = False) -> int:
    """Returns the number of events. With `remove`, no commit can fall between copy and removal."""
    person, path = team.person(name), target.path.resolve()
    if path.exists() and (not path.is_dir() or any(path.iterdir())):
        message = f"{target.path} is not empty, and nothing was written; name a new folder."
        raise FoldError("home_not_empty", message, target=str(target.path))
    path.parent.mkdir(parents=True, exist_ok=True)
    with (
        TemporaryDirectory(prefix=".fold-export-", dir=path.parent) as scratch,
        team.database.transaction() as db,
    ):
        db.execute("SET LOCAL idle_in_transaction_session_timeout = '10min'")  # a slow disk
        people.hold(db, person)
        if waiting := db.run(_WAITING, person.id)[0][0]:
            message = f"{waiting} of {name}'s replies have yet to reach their log"
            if remove:
                cure = "`fold people list` and the workers' logs say why. Nothing was changed."
                raise FoldError("replies_waiting", f"{message}; {cure}", target=name)
            warn(f"{message}, and are not in this copy.")
        home, draft = team.home(team.person(person.id, db)), Home(Path(scratch, "home"))
        draft.folder()
        draft.log.touch(mode=0o600)
        with draft.log.open("wb") as log:
            log.writelines(home.storage.lines(db))
            log.flush()
            sync(log.fileno())
        db.run(_HEARD, person.id)
        tables = read_tables(Session(team.database, person.id, db))
        draft.ledger_storage(warn).write(lambda ledger: _write_tables(ledger, tables))
        small_files = TeamSmallFiles(home, db)
        for file in small_files.names():
            if file in _FILES or _ATTACHMENT.fullmatch(file):
                draft.small_files.write(file, small_files.read(file) or b"")
        copy_files(home.blobs_within(db), draft.blobs, warn)
        draft.small_files.write(CONFIG, _leaving_config(team, home.opened(CONFIG).decode(), warn))
        journal = Journal(draft, warn)
        events = journal.read(lambda index: index.now.head.event_seq)
        if any("format" in last for last in journal.read(lambda index: index.after(events - 1))):
            journal.begin()  # which gives an old header the version that its last record has
        draft.path.rename(path)  # which fails, if anything has been put there since
        sync_folder(path.parent)
        if remove:
            people.erase(db, person)
    return events


def read_tables(db: Sql) -> Tables:
    """`spoke_after` is a delivery's id, and travels as its place among the deliveries."""
    place = "(SELECT count(*) FROM deliveries WHERE id <= spoke_after)"
    return {
        table: db.execute(
            f"SELECT {columns.replace('spoke_after', place)} FROM {table} ORDER BY {order}"
        ).fetchall()
        for table, (columns, order) in LEDGER.items()
    }


def _write_tables(db: Sql, tables: Tables) -> None:
    for table, rows in tables.items():
        columns = LEDGER[table][0]
        insert = f"INSERT INTO {table} ({columns}) VALUES ({re.sub(r'[a-z_]+', '?', columns)})"
        for count, row in enumerate(rows, 1):
            written = db.execute(insert, row)
            if count % _AT_ONCE == 0 or count == len(rows):
                written.fetchall()
    placed = "SELECT channel, spoke_after FROM inboxes WHERE spoke_after > 0"
    for channel, place in db.execute(placed).fetchall():
        nth = "SELECT id FROM deliveries ORDER BY id LIMIT 1 OFFSET ?"
        update = f"UPDATE inboxes SET spoke_after = ({nth}) WHERE channel = ?"
        db.execute(update, (place - 1, channel)).fetchall()


def _load_ledger(db: Session, tables: Tables, log_id: str, source: Home) -> None:
    db.execute("DELETE FROM log")
    try:
        _write_tables(db, tables)
    except (psycopg.DataError, psycopg.IntegrityError) as error:
        message = (
            f"{source.ledger} is damaged ({error.diag.message_primary}), and nothing was imported. "
            "Without that file no batch or reply is lost, but open alerts ring once more."
        )
        raise FoldError("ledger_unusable", message, target=str(source.ledger)) from None
    Entries(db).follow(log_id)
    db.flush()


def _refuse_twin(db: Connection, name: str, log_id: str) -> None:
    """Two people with one log and one key would take each other's tokens, links and buttons."""
    lock = "SELECT pg_advisory_xact_lock(hashtextextended('log ' || $1, 0))"
    find = "SELECT name FROM fold.people WHERE log_id = $1"
    for (twin,) in run_pipeline(db, [(lock, (log_id,)), (find, (log_id,))])[1]:
        message = f"This home is in the team already, as {twin!r}; nothing was imported."
        raise FoldError("person_exists", message, target=name)


def _kept_files(source: Home) -> list[str]:
    """The folder may be someone else's work, and a link in it may lead to this machine's files."""
    names = [f"attachments/{path.name}" for path in sorted(source.attachments.glob("[!.]*"))]
    carried = [f"files/{blob.sha256}" for blob in source.blobs.listed() if blob.named]
    tops = (source.log, source.ledger, source.attachments, source.files)
    for name in (*_FILES, *(path.name for path in tops), *names, *carried):
        path = source.path / name
        odd = (
            not _is_attachment(name, path)
            if name in names
            else name in carried and not path.is_file()
        )
        if path.is_symlink() or odd:
            message = f"{path} is a link, or no file of Fold's. Put a copy there, or remove it."
            raise FoldError("invalid_request", message, target=str(path))
    return [*_FILES, *names]


def _is_attachment(name: str, path: Path) -> bool:
    return bool(_ATTACHMENT.fullmatch(name)) and path.is_file()


def _folder_config(source: Home, warn: Warn) -> str:
    """As it is, but for the two keys that are now the server's."""
    try:
        text = decode(source.small_files.read(CONFIG) or b"")
    except ValueError as error:
        raise bad_config("the file", f"{error}.") from None
    for key in ("listen", "public_url"):
        if key in parse_source(text):
            text = re.sub(rf"(?m)^(?=[ \t]*{key}[ \t]*=)", "# ", text, count=1)
            warn(f"`{key}` is the operator's to set, and is now a comment.")
    return text


def _leaving_config(team: Team, text: str, warn: Warn) -> bytes:
    """A folder's defaults are its machine's, so the team's are written out."""
    source, settings = parse_source(text), team.settings
    for name, table in source.get("channels", {}).items():
        if table["url"].strip().lower().startswith(SHARED):
            warn(f"Channel {name} is the operator's; give it a URL of its own in {CONFIG}.")
    usual = {"lang": settings.lang, "timezone": settings.timezone}
    return (settings_lines({k: v for k, v in usual.items() if k not in source}) + text).encode()


@contextmanager
def _advising(*, own: bool) -> Iterator[None]:
    try:
        yield
    except FoldError as error:
        if own and error.code in ("config_not_allowed", "invalid_config"):
            message = f"{error.message} To import with another config, give --config FILE."
            raise FoldError(error.code, message, **error.details) from None
        raise


def _whole(line: bytes) -> bytes:
    return line if line.endswith(b"\n") else line + b"\n"
