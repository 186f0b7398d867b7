"""Reading and writing one home's log, safely beside any number of other processes."""

import sqlite3
from collections.abc import Callable, Iterable
from contextlib import closing, suppress
from datetime import datetime
from typing import TypeVar

from fold.gateway.home import Home
from fold.gateway.store.cache import indexed
from fold.gateway.store.index import Index, Position
from fold.gateway.store.log import Log, Warn
from fold.gateway.wake import nudge
from fold.kernel.checks import MAX_INTEGER
from fold.kernel.errors import FoldError, Json, invalid
from fold.kernel.memory import MemoryState
from fold.kernel.model import DEFAULT_BUDGET
from fold.kernel.requests import Request, decide, receipt, repeat
from fold.kernel.snapshot import Snapshot, take_pair, take_snapshot
from fold.kernel.state import State

T = TypeVar("T")
Tidy = Callable[[Index, datetime], Request | None]


def log_warning(message: str) -> None:
    import logging  # too slow to import for every commit

    logging.getLogger("fold").warning(message)


class Journal:
    def __init__(self, home: Home, warn: Warn = log_warning) -> None:
        self.home, self.warn = home, warn

    def read(self, query: Callable[[Index], T]) -> T:
        """Run `query` under the lock. It may be run twice, if the index turns out to be bad."""
        try:
            if self._begun():
                with Log(self.home, self.warn, write=False) as log:
                    if header := log.header():
                        return indexed(self.home, log, *header, query)
        except OSError as error:
            raise self.home.unusable(error) from None
        with closing(sqlite3.connect(":memory:", isolation_level=None)) as db:
            return query(Index(db, None, {"id": "", "budget": DEFAULT_BUDGET}, 0))

    def write(self, request: Request, now: datetime, tidy: Tidy | None = None) -> Json:
        """The receipt, once the record is on disk, or the refusal.

        If the request finds too little room, whatever `tidy` makes is written before it.
        """
        if not self._begun():  # a refused first write creates nothing
            outcome = self._decide(MemoryState(), request, now)
            if isinstance(outcome, FoldError) and not self._begun():
                return outcome.refusal()

        def work(log: Log, index: Index) -> Json | None:
            if index.recorded(request.batch_id):
                return self._append(log, index, request, now)
            outcome = self._decide(index.now, request, now)
            if tidy and _crowded(outcome) and (first := tidy(index, now)):
                self._append(log, index, first, now)
                return None  # the index may have missed that record, so it is opened afresh
            return self._keep(log, index, outcome)

        return self._writing(DEFAULT_BUDGET, work) or self.write(request, now)

    def write_if(self, build: Callable[[Index], Request | None], now: datetime) -> Json | None:
        """Write the request that `build` makes under the lock, if it makes one."""

        def work(log: Log, index: Index) -> Json | None:
            request = build(index)
            return self._append(log, index, request, now) if request else None

        return self._writing(DEFAULT_BUDGET, work)

    def begin(self, budget: int | None = None) -> str:
        """Create the log if there is none, and return its id. A log keeps its budget for life."""
        if budget is not None and not 1 <= budget <= MAX_INTEGER:
            raise invalid("budget", "must be a positive integer.", actual=budget)

        def check(_: Log, index: Index) -> str:
            if budget not in (None, has := index.now.head.budget):
                message = f"This home has a budget of {has}; another budget needs another home."
                raise FoldError("invalid_request", message, target="budget", actual=budget)
            return index.log_id

        return self._writing(budget or DEFAULT_BUDGET, check)

    def snapshot(self, also: Iterable[str] = ()) -> Snapshot:
        ids = list(also)
        return self.read(lambda index: take_snapshot(index.now, ids))

    def compare(self, base_seq: int, also: Iterable[str] = ()) -> tuple[Snapshot, Snapshot]:
        """The snapshots at `base_seq` and now, from one reading of the log."""
        ids = list(also)
        return self.read(
            lambda index: take_pair(position(index, base_seq, "invalid_diff_base"), index.now, ids)
        )

    def stamp(self) -> tuple[int, int, int] | None:
        """A value that changes whenever the log does, for the price of one `stat`."""
        try:
            status = self.home.log.stat()
        except OSError:  # the next read or write says what is wrong
            return None
        return status.st_ino, status.st_size, status.st_mtime_ns

    def _begun(self) -> bool:
        """A home that cannot be looked into is not an empty one."""
        try:
            self.home.log.stat()
        except FileNotFoundError:
            return False
        except OSError as error:
            raise self.home.unusable(error) from None
        return True

    def _append(self, log: Log, index: Index, request: Request, now: datetime) -> Json:
        if earlier := index.recorded(request.batch_id):
            # A repeated observation is compared only in part, so the rest must still be sound.
            judged = request.command == "observe" and self._decide(index.now, request, now)
            return judged.refusal() if isinstance(judged, FoldError) else repeat(request, earlier)
        return self._keep(log, index, self._decide(index.now, request, now))

    def _keep(self, log: Log, index: Index, record: Json | FoldError) -> Json:
        if isinstance(record, FoldError):
            return record.refusal()
        start, stop = log.append(record)
        nudge(self.home)
        # The record is safe. An index that misses it catches up, or is rebuilt, when read.
        with suppress(sqlite3.Error):
            index.add(record, start, stop)
        return receipt(record)

    def _decide(self, state: State, request: Request, now: datetime) -> Json | FoldError:
        try:
            return decide(state, request, now, self.home.localize)
        except FoldError as error:
            return error

    def _writing(self, budget: int, work: Callable[[Log, Index], T]) -> T:
        try:
            self.home.folder()
            with Log(self.home, self.warn, write=True) as log:
                while (header := log.header()) is None:
                    log.begin(budget)
                return indexed(self.home, log, *header, lambda index: work(log, index))
        except OSError as error:
            raise self.home.unusable(error) from None


def _crowded(outcome: Json | FoldError) -> bool:
    if isinstance(outcome, FoldError):
        return outcome.code == "budget_exceeded"
    return any(entry["action"] in ("squeezed", "evicted") for entry in outcome.get("fitted", ()))


def position(index: Index, seq: object, code: str = "invalid_request") -> Position:
    found = index.at(seq) if type(seq) is int else None
    if found is None:
        last = index.now.head.event_seq
        message = f"There is no event {seq}; give an event_seq from 0 (empty) to {last}."
        raise FoldError(code, message, actual=seq, last_event_seq=last)
    return found
