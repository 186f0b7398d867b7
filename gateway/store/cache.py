"""Opening the index's file. One that has been tampered with is deleted, and built anew."""

import os
import sqlite3
from collections.abc import Callable
from contextlib import closing, suppress
from typing import TypeVar

from fold.gateway.base.paths import HomePaths
from fold.gateway.store.giving_way import DisplacedError, GivingWay
from fold.gateway.store.index_file import FileIndex
from fold.gateway.store.log import Log
from fold.gateway.store.seal import Seal
from fold.kernel.errors import FoldError, Json

T = TypeVar("T")


def indexed(
    home: HomePaths,
    log: Log,
    header: Json,
    start: int,
    query: Callable[[FileIndex], T],
    *,
    give_way: bool = False,
    on_disk: bool = True,
) -> T:
    """Run `query` on the saved index; failing that on a new one; failing that in memory.

    With `give_way`, a long query lets writers in, and may end in a `DisplacedError`.
    """

    def on_file(*, reuse: bool) -> T:
        home.folder(home.cache)
        if (seal := Seal(home)).index_changed() or not reuse:
            seal.discard()
        with closing(sqlite3.connect(seal.index, isolation_level=None)) as connection:
            yielding = GivingWay(connection)
            try:
                index = FileIndex(yielding if give_way else connection, log, header, start, seal)
            except FoldError:
                seal.open(log.size)  # waiting would not mend it, so no command goes on unseen
                raise
            saved = _Saved(index, seal, log)
            yielding.let_writers_in = saved.let_writers_in
            try:
                return query(index)
            finally:
                connection.close()
                saved.seal()  # also when the query refuses

    if log.writable and on_disk:
        with suppress(sqlite3.DatabaseError, OSError):
            return on_file(reuse=True)
        try:
            return on_file(reuse=False)
        except (sqlite3.DatabaseError, OSError) as error:
            with suppress(OSError):
                if (seal := Seal(home)).is_behind():
                    seal.give_up()
            log.warn(f"Cannot keep an index in {home.cache} ({error}); reading the whole log.")
    with closing(sqlite3.connect(":memory:", isolation_level=None)) as db:
        return query(FileIndex(db, log, header, start))


class _Saved:
    """An open index and its seal."""

    def __init__(self, index: FileIndex, seal: Seal, log: Log) -> None:
        self._index, self._seal, self._log = index, seal, log
        self._ours = True  # no other command has sealed it since

    def seal(self) -> None:
        if self._ours:
            self._seal.close(self._index.entered)

    def let_writers_in(self) -> None:
        """Afterwards both files must be the same ones, as a writer of Fold's leaves them."""
        self.seal()
        self._ours = False
        with suppress(OSError):
            before = self._seal.index.stat()
            if self._log.give_way() and os.path.samestat(before, self._seal.index.stat()):
                self._seal.read()
                if self._seal.is_intact():
                    return
        raise DisplacedError
