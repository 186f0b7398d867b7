"""Letting a folder's writers in during a long read.

A position in the log never changes, so a reader loses nothing when records are added meanwhile.
"""

import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import Any

from fold.gateway.store.sql import Row, Sql

TURN = 0.015  # seconds of a reader's processor time, after which it lets go of the lock
_ROWS_AT_ONCE = 32  # between looks at the clock


class DisplacedError(Exception):
    """The log or its index was replaced while a reader had let go of them."""


class GivingWay:
    """A database that calls `let_writers_in` now and then, always between statements."""

    def __init__(self, db: Sql) -> None:
        self._db, self._since = db, time.thread_time()
        self.let_writers_in: Callable[[], None] | None = None  # until the index is open

    def execute(self, sql: str, parameters: Sequence[Any] = (), /) -> "_Fetched":
        self._pause()
        return _Fetched(self._db.execute(sql, parameters).fetchall(), self._pause)

    def executemany(self, sql: str, parameters: Iterable[Sequence[Any]], /) -> object:
        return self._db.executemany(sql, parameters)

    def _pause(self) -> None:
        if self.let_writers_in and time.thread_time() - self._since >= TURN:
            self.let_writers_in()
            self._since = time.thread_time()


class _Fetched:
    """Most of a read's time goes on making values of its rows, so that pauses too."""

    lastrowid = None

    def __init__(self, rows: list[Row], pause: Callable[[], None]) -> None:
        self._rows, self._pause = rows, pause

    def __iter__(self) -> Iterator[Row]:
        for count, row in enumerate(self._rows, 1):
            if count % _ROWS_AT_ONCE == 0:
                self._pause()
            yield row

    def fetchone(self) -> Row | None:
        return self._rows[0] if self._rows else None

    def fetchall(self) -> list[Row]:
        return self._rows
