"""Bringing a database up to this release: Procrastinate's migrations, then those of ours."""

from pathlib import Path

import psycopg
from procrastinate.schema import SchemaManager

from fold.gateway.team.database import Database, translated
from fold.gateway.team.wire import Connection
from fold.kernel.errors import FoldError

FORMAT = "fold-team"
OURS = Path(__file__).with_name("migrations")
_THEIRS = "procrastinate/"


def migrate(database: Database) -> None:
    """In one transaction. Any number of processes may start at once."""
    with translated(), database.connect() as connection:
        if not _pending(connection):
            return
        try:
            with connection.transaction():
                connection.execute("SELECT pg_advisory_xact_lock(hashtext('fold migrations'))")
                connection.execute("SET LOCAL search_path = public; RESET enable_seqscan")
                _apply(connection, _pending(connection))
        except psycopg.ProgrammingError as error:
            message = (
                f"The database cannot be set up, and is unchanged: {error.diag.message_primary}. "
                "Give Fold an empty database, and a role that owns it."
            )
            raise FoldError("database_unsuitable", message) from None


def _pending(connection: Connection) -> dict[str, Path]:
    known = {path.name: path for path in sorted(OURS.glob("*.sql"))}
    applied: set[str] = set()
    exists = "SELECT FROM pg_tables WHERE schemaname = 'fold' AND tablename = 'migrations'"
    if connection.execute(exists).rowcount:
        applied = {name for (name,) in connection.execute("SELECT name FROM fold.migrations")}
    if newer := sorted(n for n in applied if n not in known and not n.startswith(_THEIRS)):
        message = (
            f"The database has the {FORMAT} migration {newer[-1]}, which this release does not "
            "know. Upgrade fold-gateway."
        )
        raise FoldError("format_too_new", message, format=FORMAT)
    theirs = sorted(Path(SchemaManager.get_migrations_path()).glob("*.sql"))
    every = {_THEIRS + path.name: path for path in theirs} | known
    return {name: path for name, path in every.items() if name not in applied}


def _apply(connection: Connection, pending: dict[str, Path]) -> None:
    if fresh := min(OURS.glob("*.sql")).name in pending:
        connection.execute(SchemaManager.get_schema().encode())  # as after all its migrations
        connection.execute(
            "CREATE SCHEMA fold; "
            "CREATE TABLE fold.migrations (name text PRIMARY KEY, at timestamptz DEFAULT now())"
        )
    for name, path in pending.items():
        if not (fresh and name.startswith(_THEIRS)):
            connection.execute(path.read_bytes())
        connection.execute("INSERT INTO fold.migrations VALUES (%s)", (name,))
