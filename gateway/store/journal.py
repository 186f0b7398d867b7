"""Reading and writing one home's log, wherever it is kept."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from datetime import datetime
from functools import partial
from typing import Any, TypeVar

from fold.gateway.store.home import Home
from fold.gateway.store.index import Index, Position
from fold.gateway.store.log import Warn
from fold.kernel.checks import MAX_INTEGER
from fold.kernel.errors import FoldError, Json, invalid
from fold.kernel.memory import MemoryState
from fold.kernel.model import DEFAULT_BUDGET
from fold.kernel.requests import Request, decide, receipt, repeat
from fold.kernel.snapshot import Snapshot, take_pair, take_snapshot
from fold.kernel.state import State

T = TypeVar("T")
Build = Callable[[Index], Request | None]
Tidy = Callable[[Index, datetime], Request | None]


def log_warning(message: str) -> None:
    import logging  # too slow to import for every commit

    logging.getLogger("fold").warning(message)


class Journal:
    def __init__(self, home: Home, warn: Warn = log_warning) -> None:
        self.home, self.warn, self._storage = home, warn, home.log_storage(warn)

    def read(self, query: Callable[[Index], T]) -> T:
        """Run `query` on one position of the log. It may be run twice."""
        return self._storage.read(lambda index: query(self._readable(index)))

    def write(self, request: Request, now: datetime, tidy: Tidy | None = None) -> Json:
        """The receipt, once the record is on disk, or the refusal.

        If the request finds too little room, whatever `tidy` makes is written before it.
        """
        if not self._storage.begun():  # a refused first write creates nothing
            outcome = self._decide(MemoryState(), request, now)
            if isinstance(outcome, FoldError) and not self._storage.begun():
                return outcome.refusal()

        def work(index: Index) -> Json | None:
            if index.recorded(request.batch_id):
                return self._append(index, request, now)
            outcome = self._decide(index.now, request, now)
            if tidy and _crowded(outcome) and (first := tidy(index, now)):
                self._append(index, first, now)
                return None  # the index may have missed that record, so it is opened afresh
            return self._keep(index, outcome)

        return self._storage.write(DEFAULT_BUDGET, work) or self.write(request, now)

    def write_if(self, build: Build, now: datetime) -> Json | None:
        """Write the request that `build` makes under the lock, if it makes one."""
        return self._storage.write(DEFAULT_BUDGET, self._work(build, now))

    def write_each(self, builds: Sequence[Build], now: datetime) -> list[Json | None]:
        """As `write_if` for each in turn, at little more than the cost of one."""
        return self._storage.write_each(DEFAULT_BUDGET, [self._work(b, now) for b in builds])

    def write_all(self, requests: Sequence[Request], now: datetime) -> list[Json]:
        """The same, for requests that are made already."""
        works = [partial(self._append, request=request, now=now) for request in requests]
        return self._storage.write_each(DEFAULT_BUDGET, works) if works else []

    def begin(self, budget: int | None = None) -> str:
        """Create the log if there is none, and return its id. A log keeps its budget for life."""
        if budget is not None and not 1 <= budget <= MAX_INTEGER:
            raise invalid("budget", "must be a positive integer.", actual=budget)

        def check(index: Index) -> str:
            if budget not in (None, has := index.now.head.budget):
                message = f"This home has a budget of {has}; another budget needs another home."
                raise FoldError("invalid_request", message, target="budget", actual=budget)
            return index.log_id

        return self._storage.write(budget or DEFAULT_BUDGET, check)

    def snapshot(self, also: Iterable[str] = ()) -> Snapshot:
        ids = list(also)
        return self.read(lambda index: take_snapshot(index.now, ids))

    def compare(self, base_seq: int, also: Iterable[str] = ()) -> tuple[Snapshot, Snapshot]:
        """The snapshots at `base_seq` and now, from one reading of the log."""
        ids = list(also)
        return self.read(
            lambda index: take_pair(position(index, base_seq, "invalid_diff_base"), index.now, ids)
        )

    def stamp(self) -> object:
        """A cheap value that changes whenever the log does; None if there is no telling."""
        return self._storage.stamp()

    def _work(self, build: Build, now: datetime) -> Callable[[Index], Json | None]:
        def work(index: Index) -> Json | None:
            request = build(self._readable(index))
            return self._append(index, request, now) if request else None

        return work

    def _readable(self, index: Index) -> Index:
        if self.home.scope is None:
            return index
        from fold.gateway.store.scoped import ScopedIndex

        return ScopedIndex(index, self.home.scope)

    def _append(self, index: Index, request: Request, now: datetime) -> Json:
        if earlier := index.recorded(request.batch_id):
            if request.command == "annotate" and "private" in earlier.get("annotation", ()):
                from fold.gateway.store.private_replies import as_sent

                earlier = as_sent(self.home, earlier, request.content["text"])
            # A repeated observation is compared only in part, so the rest must still be sound.
            judged = request.command == "observe" and self._decide(index.now, request, now)
            return judged.refusal() if isinstance(judged, FoldError) else repeat(request, earlier)
        return self._keep(index, self._decide(index.now, request, now))

    def _keep(self, index: Index, record: Json | FoldError) -> Json:
        if isinstance(record, FoldError):
            return record.refusal()
        if files := list(declared_files(record["request"].get("declarations"))):
            self.home.blobs.claim(file["sha256"] for file in files)
            if pruned := self.home.blobs.lacking(files):  # just now: a team's writers hold no lock
                return pruned.refusal()
        if record["type"] == "annotation":
            from fold.gateway.store.private_replies import withhold

            record = withhold(index, self.home, record)
        index.append(record)
        return receipt(record)

    def _decide(self, state: State, request: Request, now: datetime) -> Json | FoldError:
        try:
            record = decide(state, request, now, self.home.localize)
        except FoldError as error:
            return error
        # Last, since a backend that hears of missing files takes the rest to be sound.
        files = list(declared_files(request.content.get("declarations")))
        return (self.home.blobs.lacking(files) if files else None) or record


def declared_files(layer: Any) -> Iterator[Json]:
    """The entries that a sound request's declarations name."""
    for declaration in layer or ():
        yield from declaration.get("files") or ()
        yield from declared_files(declaration.get("children"))


def _crowded(outcome: Json | FoldError) -> bool:
    if isinstance(outcome, FoldError):
        return outcome.code == "budget_exceeded"
    return any(entry["action"] != "released" for entry in outcome.get("fitted", ()))


def position(index: Index, seq: object, code: str = "invalid_request") -> Position:
    found = index.at(check_event(index, seq, code))
    assert found
    return found


def check_event(index: Index, seq: object, code: str = "invalid_request") -> int:
    last = index.now.head.event_seq
    if type(seq) is not int or not 0 <= seq <= last:
        message = f"There is no event {seq}; give an event_seq from 0 (empty) to {last}."
        raise FoldError(code, message, actual=seq, last_event_seq=last)
    return seq
