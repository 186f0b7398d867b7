"""`fold worker`: one Procrastinate worker for each queue, kept going through any outage."""

import asyncio
import logging
import math
import signal
from collections.abc import Callable, Collection
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from functools import partial
from typing import Any

from procrastinate import JobContext
from procrastinate.worker import Worker as Taker
from psycopg import OperationalError

from fold.gateway.ops.prune import prune
from fold.gateway.runtime.logs import account_of, log, logger
from fold.gateway.team import render_jobs, streams
from fold.gateway.team.database import UNAVAILABLE
from fold.gateway.team.jobs import MEDIA, PASSES, REPLIES, TIMERS
from fold.gateway.team.passes import MOST_WAITING, Passes
from fold.gateway.team.sweeping import sweep
from fold.gateway.team.team import Team
from fold.kernel.errors import FoldError

_SHUTDOWN = 15.0  # seconds
_POLL = 0.5  # seconds; how late a timer may ring
_MEDIA_AT_ONCE = 2
_SHARED_AT_ONCE = 2  # jobs of people who are due together; one works while the other syncs
_MOST_STREAMS = 1000


class Worker:
    def __init__(self, team: Team, queues: Collection[str], passes: int, takeover: float) -> None:
        self._team, self._queues, self._takeover = team, sorted(set(queues)), takeover
        self._at_once = {MEDIA: _MEDIA_AT_ONCE}
        for queue, seats in ((PASSES, passes), (TIMERS, _SHARED_AT_ONCE)):
            team.jobs.seats[queue].most, self._at_once[queue] = seats, seats + MOST_WAITING
        self._threads = ThreadPoolExecutor(sum(self._at_once.values()) + 1, "job")
        self._at_once[REPLIES] = _MOST_STREAMS
        self._stopping = asyncio.Event()
        self._takers: dict[str, Taker] = {}  # by queue
        self._fault: str | None = None
        self._passes = Passes(team)
        self._task("pass", self._pass)
        self._task("timers", self._timers)
        self._task("render", lambda _, **order: render_jobs.render(team, **order))
        self._task("prune", lambda _, person: self._prune(person))
        streams.register(team)

    async def run(self) -> None:
        """Until SIGINT or SIGTERM, and for a bounded time after. Threads may be left running."""
        self._loop = asyncio.get_running_loop()
        for number in (signal.SIGINT, signal.SIGTERM):
            self._loop.add_signal_handler(number, self._stopping.set)
        working = asyncio.create_task(self._work_all())
        told = asyncio.create_task(self._stopping.wait())
        await asyncio.wait([working, told], return_when=asyncio.FIRST_COMPLETED)
        # Not by cancelling: a task that is waiting for a pooled connection can miss that.
        for taker in self._takers.values():
            taker.stop()  # type: ignore[no-untyped-call]
        await asyncio.wait([working], timeout=_SHUTDOWN)
        if working.done():
            working.result()
        else:
            log(logging.WARNING, "abandoned", "Not waiting longer; another worker takes it over.")
        log(logging.INFO, "stopped", "Stopped")

    def is_news(self, record: logging.LogRecord) -> bool:
        """A filter for libraries' records: each of Procrastinate's tasks reports an outage."""
        error = record.exc_info[1] if record.exc_info else None
        if error and any(isinstance(e, OperationalError) for e in (error, error.__cause__)):
            self._cut_off(error)
            return False
        return True

    def _task(self, name: str, work: Callable[..., object]) -> None:
        async def task(context: JobContext, /, **arguments: Any) -> None:
            """A job that ends is deleted, so it outlasts an outage rather than fail."""
            while True:
                try:
                    return await self._in_thread(partial(work, context.job.id, **arguments))
                except FoldError as error:
                    if error.code == "unknown_person":
                        return None
                    self._trouble(error)
                    if error.code != UNAVAILABLE:
                        return None
                await asyncio.sleep(1)

        self._team.jobs.app.task(name=name, pass_context=True)(task)

    async def _in_thread(self, work: Callable[[], object]) -> None:
        await asyncio.get_running_loop().run_in_executor(self._threads, work)

    async def _work_all(self) -> None:
        await self._team.jobs.app.open_async()
        sweeping = asyncio.create_task(self._sweep())
        log(logging.INFO, "working", f"Working on: {', '.join(self._queues)}", queues=self._queues)
        queues = [*self._queues, *[TIMERS] * (PASSES in self._queues)]
        await asyncio.gather(*map(self._work, queues))
        sweeping.cancel()
        with suppress(FoldError):
            await self._in_thread(self._team.counters.save)
        await self._team.jobs.app.close_async()

    async def _work(self, queue: str) -> None:
        """Procrastinate's worker ends when it loses the database, or was taken for dead."""
        while not self._stopping.is_set():
            try:
                taker = self._takers[queue] = Taker(
                    self._team.jobs.app,
                    queues=[queue],
                    concurrency=self._at_once[queue],
                    fetch_job_polling_interval=_POLL if queue == TIMERS else 4 * _POLL,
                    update_heartbeat_interval=self._takeover / 4,
                    stalled_worker_timeout=10 * self._takeover,
                    # A stream never ends by itself. The others' threads cannot be interrupted.
                    shutdown_graceful_timeout=0 if queue == REPLIES else math.inf,
                    delete_jobs="always",
                    install_signal_handlers=False,
                )
                await taker.run()  # type: ignore[no-untyped-call]
            except Exception as error:
                self._cut_off(error)
            with suppress(TimeoutError):
                await asyncio.wait_for(self._stopping.wait(), 1)

    async def _sweep(self) -> None:
        def once() -> None:
            sweep(self._team, self._takeover)
            streams.ensure(self._team)
            self._team.counters.save()

        while True:
            try:
                await self._in_thread(once)
                if self._fault:
                    log(logging.INFO, "recovered", "The database answers again")
                self._fault = None
            except Exception as error:
                self._trouble(error)
            await asyncio.sleep(self._takeover / 3)

    def _pass(self, job: int, person: int) -> None:
        self._passes.run(job, person, partial(self._free_seat, PASSES, job))

    def _timers(self, job: int, claims: object = None) -> None:
        """It has `claims` only if it was taken over, and they were then taken over too."""
        self._passes.run_due(job, partial(self._free_seat, TIMERS, job))

    def _free_seat(self, queue: str, job: int) -> None:
        self._loop.call_soon_threadsafe(self._team.jobs.seats[queue].free, job)

    def _prune(self, person: int) -> None:
        home = self._team.home(self._team.person(person))
        prune(home, home.moment(None), logger.warning)

    def _cut_off(self, error: BaseException) -> None:
        cause = " ".join(str(error.__cause__ or error).splitlines()[:1])
        self._trouble(FoldError(UNAVAILABLE, f"Cannot take jobs, for now: {cause}"))

    def _trouble(self, error: Exception) -> None:
        """An outage is said once, however many jobs meet it."""
        code = error.code if isinstance(error, FoldError) else None
        if not (code == UNAVAILABLE and self._fault):
            log(logging.ERROR, "trouble", account_of(error), code=code)
        self._fault = self._fault or (code if code == UNAVAILABLE else None)
