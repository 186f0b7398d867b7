"""A log kept in a folder, safely beside any number of other processes."""

import sqlite3
import time
from collections.abc import Callable, Sequence
from contextlib import closing, suppress
from typing import TypeVar

from fold.gateway.base.paths import HomePaths
from fold.gateway.store.cache import indexed
from fold.gateway.store.giving_way import DisplacedError
from fold.gateway.store.index import Index, UnfilledError
from fold.gateway.store.index_file import FileIndex
from fold.gateway.store.log import GIVE_WAY, VERSION, Log, Warn
from fold.kernel.model import DEFAULT_BUDGET

T = TypeVar("T")


class FolderStorage:
    def __init__(self, home: HomePaths, warn: Warn) -> None:
        self._home, self._warn = home, warn

    def read(self, query: Callable[[Index], T]) -> T:
        """Run `query` under the lock, which a long one lets go of now and then.

        It is run again if the index turns out to be bad, or is replaced meanwhile.
        """

        def read(on_disk: bool) -> T:
            try:
                return self._read(query, give_way=True, on_disk=on_disk)
            except DisplacedError:
                return self._read(query, on_disk=on_disk)

        return self._filling(read)

    def fill_gap(self, stopped: Callable[[], bool] = lambda: False) -> bool:
        """Enter the past that a rebuild left out, a little at a time, with writers in between.

        Returns False if the index had to be begun again, as when the disk has no room for it.
        """
        before = 0
        while not stopped() and (reached := self._read(FileIndex.fill_some)):
            if reached <= before:
                return False
            before = reached
            time.sleep(GIVE_WAY)
        return True

    def _filling(self, use: Callable[[bool], T]) -> T:
        """`use` is told whether to go by the saved index. One in memory has no gap."""
        for _ in range(2):
            try:
                return use(True)
            except UnfilledError:
                self._warn("This waits while the log's past is indexed. Writes go on meanwhile.")
                self.fill_gap()
        with suppress(UnfilledError):
            return use(True)
        return use(False)

    def _prepare(self) -> None:
        prepare, self._home.before_first_use = self._home.before_first_use, None
        if prepare:
            prepare()

    def _read(
        self, query: Callable[[FileIndex], T], *, give_way: bool = False, on_disk: bool = True
    ) -> T:
        self._prepare()
        try:
            if self.begun():
                with Log(self._home, self._warn, write=False) as log:
                    if header := log.header():
                        return indexed(
                            self._home, log, *header, query, give_way=give_way, on_disk=on_disk
                        )
        except OSError as error:
            raise self._home.unusable(error) from None
        with closing(sqlite3.connect(":memory:", isolation_level=None)) as db:
            return query(FileIndex(db, None, {"id": "", "budget": DEFAULT_BUDGET}, 0))

    def write(self, budget: int, work: Callable[[FileIndex], T]) -> T:
        return self._filling(lambda on_disk: self._write(budget, work, on_disk=on_disk))

    def _write(self, budget: int, work: Callable[[FileIndex], T], *, on_disk: bool) -> T:
        self._prepare()
        try:
            self._home.folder()
            with Log(self._home, self._warn, write=True) as log:
                while (header := log.header()) is None:
                    log.begin(budget)
                if header[0]["version"] < VERSION:
                    log.upgrade(header[1])
                return indexed(self._home, log, *header, work, on_disk=on_disk)
        except OSError as error:
            raise self._home.unusable(error) from None

    def write_each(self, budget: int, works: Sequence[Callable[[Index], T]]) -> list[T]:
        return self.write(budget, lambda index: index.each(works))

    def stamp(self) -> tuple[int, int, int] | None:
        try:
            status = self._home.log.stat()
        except OSError:  # the next read or write says what is wrong
            return None
        return status.st_ino, status.st_size, status.st_mtime_ns

    def begun(self) -> bool:
        """A home that cannot be looked into is not an empty one."""
        try:
            self._home.log.stat()
        except FileNotFoundError:
            return False
        except OSError as error:
            raise self._home.unusable(error) from None
        return True
