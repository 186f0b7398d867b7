"""Running many people's passes in one job, so that they share round trips and syncs.

Each pass is written as if it were alone, but all are greenlets on the job's thread: waking a thread
for each of their steps would cost nearly as much as the steps. One runs until it needs the
database, and then the next does. When all have asked, their statements go in one transaction, and
only once that is on disk does any of them go on. So each pass's own writes and sends keep their
order.

The job's thread waits for nothing but news from the others. Whatever may block, such as a send, is
done `aside`. Those threads take turns too, which leaves the interpreter free for an alert's pass.
One that keeps its turn, as while it waits for a provider, is left to run beside the next.
"""

import threading
import time
from collections import deque
from collections.abc import Callable, Sequence
from concurrent.futures import Executor
from contextvars import copy_context
from dataclasses import dataclass
from functools import partial
from itertools import islice
from queue import Empty, SimpleQueue
from typing import Any, TypeVar

import psycopg
from greenlet import getcurrent

from fold.gateway.store.sql import Row
from fold.gateway.team.aside import Strand
from fold.gateway.team.database import Database
from fold.gateway.team.wire import Statement, run_pipeline

T = TypeVar("T")
Step = Callable[[], object]

_TURN, _HEAD_START = 0.004, 0.001  # seconds; the second is about what it takes to begin a request
# If one person's rows are locked, the others' statements go without theirs.
_IMPATIENT: Statement = ("SELECT set_config('lock_timeout', '200ms', true)", ())


@dataclass(eq=False, slots=True)
class _Request:
    statements: Sequence[Statement]
    go_on: Step
    outcome: list[list[Row]] | Exception | None = None  # None: it is to be sent by itself


class Turns:
    def __init__(
        self, database: Database, threads: Executor, patience: float, on_slow: Callable[[], None]
    ) -> None:
        """`on_slow` is called once there was nothing to do but wait for `patience` seconds."""
        self._database, self._threads = database, threads
        self._patience, self._on_slow, self.slow = patience, on_slow, False
        self._news = SimpleQueue[Step]()  # what other threads would have the job's thread do
        self._ending = threading.Lock()
        # The rest belongs to the job's thread.
        self._ready = deque[Step]()
        self._asked: list[_Request] = []
        self._sending = False
        self._left = 0  # works that have not ended
        self._errors: list[BaseException] = []

    def run(self, works: Sequence[Callable[[], None]], before_each_step: Step) -> None:
        """Returns when all have ended, and then raises what the first of them raised."""
        self._left = len(works)
        self._ready.extend(Strand(partial(self._work, work)).switch for work in works)
        while self._left or self._asked or self._sending or self._ready or not self._news.empty():
            if self._ready:
                before_each_step()
                self._ready.popleft()()
            elif self._sending:
                self._hear(None)
            elif not self._asked:
                self._wait()
            elif len(self._asked) >= self._left or not self._hear(_TURN):
                requests, self._asked, self._sending = self._asked, [], True
                self._threads.submit(self._send, requests)
        if self._errors:
            raise self._errors[0]

    def _hear(self, seconds: float | None) -> bool:
        """Acts on the next news. Returns false if none came in time."""
        try:
            step = self._news.get(timeout=seconds)
        except Empty:
            return False
        step()
        return True

    def _wait(self) -> None:
        began = time.monotonic()
        self._hear(None if self.slow else self._patience)
        self._patience -= time.monotonic() - began
        if self._patience <= 0 and not self.slow:
            self.slow = True
            self._on_slow()

    def _work(self, work: Callable[[], None]) -> None:
        strand = getcurrent()
        assert isinstance(strand, Strand)
        strand.aside = self._aside
        self._database.shared_exchange.set(self._exchange)
        try:
            work()
        except BaseException as error:  # such as a plugin's, which would strand the other passes
            self._errors.append(error)
        finally:
            with self._ending:
                self._left -= 1

    def _aside(self, work: Callable[[], T]) -> T:
        strand, context = getcurrent(), copy_context()

        def begin() -> None:
            future = self._threads.submit(context.run, work)
            resume = partial(self._ready.appendleft, partial(strand.switch, future))
            future.add_done_callback(lambda _: self._news.put(resume))
            self._hear(_HEAD_START)

        self._ready.appendleft(begin)
        result: T = _give_way().result()
        return result

    def _exchange(self, statements: Sequence[Statement]) -> list[list[Row]] | None:
        if isinstance(strand := getcurrent(), Strand):
            self._asked.append(request := _Request(statements, strand.switch))
            _give_way()
        else:
            request = self._ask_from_a_thread(statements)
        if isinstance(request.outcome, Exception):
            raise request.outcome
        return request.outcome

    def _ask_from_a_thread(self, statements: Sequence[Statement]) -> _Request:
        (answered := threading.Lock()).acquire()

        def go_on() -> None:
            answered.release()
            self._hear(_TURN)

        request = _Request(statements, go_on)
        with self._ending:
            if not self._left:  # a request's thread has outlived every pass
                return request
            self._news.put(lambda: self._asked.append(request))
        answered.acquire()
        return request

    def _send(self, requests: list[_Request]) -> None:
        """If the server refuses any, none has happened. If it is lost, no one knows."""
        statements = [_IMPATIENT, *(each for request in requests for each in request.statements)]
        try:
            with self._database.connection() as db:
                try:
                    answers = iter(run_pipeline(db, statements)[1:])
                except psycopg.Error:
                    if db.closed:
                        raise
                    return
            for request in requests:
                request.outcome = [*islice(answers, len(request.statements))]
        except Exception as error:
            for request in requests:
                request.outcome = error
        finally:
            self._news.put(partial(self._answered, requests))

    def _answered(self, requests: list[_Request]) -> None:
        self._sending = False
        self._ready.extend(request.go_on for request in requests)


def _give_way() -> Any:
    """Until the job's thread comes back to this pass, with what it was waiting for."""
    job = getcurrent().parent
    assert job is not None
    return job.switch()
