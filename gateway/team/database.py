"""A process's connections to the team's PostgreSQL."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager, suppress
from contextvars import ContextVar
from typing import Any

import psycopg
from psycopg_pool import ConnectionPool

from fold.gateway.store.sql import Row
from fold.gateway.team.aside import aside
from fold.gateway.team.wire import Connection, Statement, is_dead, run_pipeline
from fold.kernel.errors import FoldError

UNAVAILABLE = "database_unavailable"
CONNECTING: dict[str, Any] = {
    "connect_timeout": 10,
    "client_encoding": "UTF8",
    "keepalives_idle": 30,
    "fallback_application_name": "fold",
}
# Every statement of ours has an index. A plan that was made while a table was nearly empty would
# go on scanning it when 08:00 has filled it.
PLANNING = (
    "SET search_path = fold_mine, public; SET jit = off; SET enable_seqscan = off; "
    "SET enable_bitmapscan = off; SET plan_cache_mode = force_generic_plan; "
)
_WAIT = 10.0  # seconds, for a free connection
_RETRY_FOR = 3.0  # seconds; the pool's pauses double, so it starts over rather than go on

Exchange = Callable[[Sequence[Statement]], list[list[Row]] | None]


class Database:
    def __init__(self, url: str, *, size: int = 12, frozen_after: float = 30.0) -> None:
        """A transaction that is silent for `frozen_after` seconds is ended, and its locks freed."""
        self.url, self.frozen_after = url, frozen_after
        # Whoever holds a lock needs a second connection, which those who wait must not use up.
        self._work, self._locks = self._pool(size), self._pool(size)
        # Set for a pass that shares a job; see `turns`. It may leave statements to be sent alone.
        self.shared_exchange = ContextVar[Exchange | None]("shared_exchange", default=None)

    def close(self) -> None:
        self._work.close(1)
        self._locks.close(1)

    def connect(self) -> Connection:
        """One of the caller's own. If there is none to be had, this says why, as no pool can."""
        with translated():
            connection = Connection.connect(self.url, **CONNECTING)
            self._configure(connection)
            return connection

    def connection(self) -> AbstractContextManager[Connection]:
        """On which each statement commits by itself."""
        return self._borrowed(self._work)

    @contextmanager
    def transaction(self) -> Iterator[Connection]:
        with self.connection() as connection, connection.transaction():
            yield connection

    def run(self, statement: str, *values: object) -> list[Row]:
        """As `Connection.run`, on any free connection."""
        return self.exchange([(statement, values)])[0]

    def exchange(self, statements: Sequence[Statement]) -> list[list[Row]]:
        """Each statement's rows, once all have committed. It may be with other people's."""
        if (shared := self.shared_exchange.get()) and (answers := shared(statements)) is not None:
            return answers
        with self.connection() as connection:
            return run_pipeline(connection, statements)

    @contextmanager
    def lock(self, name: str) -> Iterator[Connection]:
        """A transaction that holds an advisory lock, which a frozen holder therefore loses."""
        with self._borrowed(self._locks) as connection:
            take = "SELECT pg_advisory_xact_lock(hashtextextended($1, 0))"
            run_pipeline(connection, [("BEGIN", ()), (take, (name,))])
            yield connection

    @contextmanager
    def _borrowed(self, pool: ConnectionPool[Connection]) -> Iterator[Connection]:
        """Whatever is not committed by the end is rolled back."""
        with translated():
            pool.open()
            while is_dead(connection := aside(pool.getconn)):
                connection.close()
                pool.putconn(connection)
            try:
                yield connection
            finally:
                if connection.pgconn.transaction_status:
                    with suppress(psycopg.Error):
                        connection.run("ROLLBACK")
                pool.putconn(connection)

    def _pool(self, size: int) -> ConnectionPool[Connection]:
        return ConnectionPool(
            self.url,
            connection_class=Connection,
            kwargs=CONNECTING,
            configure=self._configure,
            min_size=0,
            max_size=size,
            open=False,
            timeout=_WAIT,
            reconnect_timeout=_RETRY_FOR,
            num_workers=1,
        )

    def _configure(self, connection: Connection) -> None:
        connection.names, connection.autocommit, connection.prepare_threshold = {}, True, None
        idle = f"SET idle_in_transaction_session_timeout = {int(self.frozen_after * 1000)}"
        connection.execute(f"{PLANNING} SET bytea_output = hex; {idle}")


@contextmanager
def translated() -> Iterator[None]:
    """An outage becomes a `FoldError`. Any other error of the database's is a bug, and stays."""
    try:
        yield
    except (
        psycopg.OperationalError,
        psycopg.errors.IdleInTransactionSessionTimeout,
        psycopg.errors.ReadOnlySqlTransaction,
    ) as error:
        why = " ".join(str(error).splitlines()[:1]).rstrip(".")
        message = f"The database cannot be used: {why}. Try again, with the same batch id."
        raise FoldError(UNAVAILABLE, message) from None
