"""Sending several prepared statements in one round trip, which is also one transaction.

They go straight to libpq's pipeline, and not through psycopg's `Connection.pipeline()`, whose
cursors cost more in Python than such small statements cost in PostgreSQL. With psycopg 3.3's
pipeline, a commit (11 statements) took 2.0 ms of this process's CPU time where this takes 1.3, and
a commit with its pass (31 statements) took 5.7 ms where this takes 3.4.
"""

import re
import select
from collections.abc import Callable, Sequence
from typing import Any

import psycopg
from psycopg import errors, pq
from psycopg.pq.abc import PGconn, PGresult

from fold.gateway.store.sql import Row
from fold.gateway.team.aside import aside

Statement = tuple[str, Sequence[Any]]

PATIENCE = 60.0  # seconds of silence, after which the connection is given up
_ESCAPED = re.compile("\x01(.)", re.S)
_PLAIN = {"0": "\0", "1": "\x01"}


class Connection(psycopg.Connection[Row]):
    names: dict[str, bytes]  # of the statements that are prepared on it

    def run(self, statement: str, *values: object) -> list[Row]:
        """One statement, with `$1` for its first value."""
        return run_pipeline(self, [(statement, values)])[0]


def is_dead(connection: psycopg.BaseConnection[Any]) -> bool:
    """An idle connection has nothing to read, unless the server has said goodbye."""
    return connection.closed or _ready(connection.pgconn, select.POLLIN, 0)


def run_pipeline(connection: Connection, statements: Sequence[Statement]) -> list[list[Row]]:
    """Each statement's rows. Unless a transaction is open, all of them commit or none does."""
    try:
        results = aside(lambda: _exchange(connection, statements))
    except BaseException:
        connection.close()  # it is somewhere in the middle
        raise
    for result in results:
        if result.status == pq.ExecStatus.FATAL_ERROR:
            raise errors.error_from_result(result)
    return [_rows(result) for result in results]


def _exchange(connection: Connection, statements: Sequence[Statement]) -> list[PGresult]:
    pgconn, names = connection.pgconn, connection.names
    pgconn.enter_pipeline_mode()
    sent: list[str | None] = []  # the text of a preparation; None for an execution
    for text, values in statements:
        if text not in names:
            names[text] = b"fold_%d" % len(names)
            pgconn.send_prepare(names[text], text.encode())
            sent.append(text)
        formats = [int(type(value) is bytes) for value in values]
        pgconn.send_query_prepared(names[text], [_encode(value) for value in values], formats)
        sent.append(None)
    pgconn.pipeline_sync()
    while pgconn.flush():
        _wait(pgconn, select.POLLIN | select.POLLOUT)

    results: list[PGresult] = []
    while (result := _next(pgconn)).status != pq.ExecStatus.PIPELINE_SYNC:
        results.append(result)
    pgconn.exit_pipeline_mode()
    kept = results[len(sent) :]  # a failure of the commit itself
    for prepared, result in reversed([*zip(sent, results, strict=False)]):
        if prepared and result.status != pq.ExecStatus.COMMAND_OK:
            del names[prepared]  # with all that came after it, so its number is free again
        if not prepared or result.status == pq.ExecStatus.FATAL_ERROR:
            kept.insert(0, result)
    return kept


def _next(pgconn: PGconn) -> PGresult:
    for _ in range(2):  # a None stands between one statement's result and the next
        while pgconn.is_busy():
            _wait(pgconn, select.POLLIN)
        if (result := pgconn.get_result()) is not None:
            return result
    raise psycopg.OperationalError("the connection was lost")


def _wait(pgconn: PGconn, events: int) -> None:
    if not _ready(pgconn, events, PATIENCE):
        raise psycopg.OperationalError(f"no answer in {PATIENCE:.0f} seconds")
    pgconn.consume_input()


def _ready(pgconn: PGconn, events: int, seconds: float) -> bool:
    poller = select.poll()
    poller.register(pgconn.socket, events)
    return bool(poller.poll(seconds * 1000))


def _encode(value: object) -> bytes | None:
    """PostgreSQL's text holds neither NUL nor half a surrogate pair, and a provider's may."""
    if isinstance(value, str):
        escaped = value.replace("\x01", "\x011").replace("\0", "\x010")
        return escaped.encode(errors="backslashreplace")
    return value if value is None or isinstance(value, bytes) else str(value).encode()


def _text(data: bytes) -> str:
    text = data.decode()
    return _ESCAPED.sub(lambda m: _PLAIN.get(m[1], m[0]), text) if "\x01" in text else text


_DECODERS: dict[int, Callable[[bytes], object]] = {  # by the type's oid
    16: b"t".__eq__,
    17: lambda data: bytes.fromhex(data[2:].decode()),
    **dict.fromkeys((20, 21, 23), int),
    **dict.fromkeys((700, 701, 1700), float),
}


def _rows(result: PGresult) -> list[Row]:
    if not (count := result.ntuples):
        return []
    columns = [(n, _DECODERS.get(result.ftype(n), _text)) for n in range(result.nfields)]
    value = result.get_value
    return [
        tuple([None if (data := value(row, n)) is None else read(data) for n, read in columns])
        for row in range(count)
    ]
