"""The jobs on the queue `replies`."""

import asyncio
import logging
from collections.abc import Callable
from contextlib import suppress

from procrastinate import JobContext
from psycopg.errors import ForeignKeyViolation

from fold.gateway.runtime.logs import account_of, log
from fold.gateway.team.jobs import REPLIES
from fold.gateway.team.streams.digests import read_digests
from fold.gateway.team.streams.enrolment import FORGET_LEFT, enrol_all
from fold.gateway.team.streams.ownership import DROP_EMPTY, EVERY_JOB, TASK, Ownership, standings
from fold.gateway.team.streams.router import ReplyRouter
from fold.gateway.team.streams.stream import Pace, Stream
from fold.gateway.team.team import Team
from fold.kernel.errors import FoldError

_ENROL, _CATCH_UP = "enrol", "catch_up"
# A stream retries the kept replies of those who are on it. These have nobody to do so.
_STRANDED = """
    SELECT FROM fold.kept_replies WHERE due <= now()
        AND (SELECT stream FROM fold.listeners WHERE id = listener) IS NULL LIMIT 1
"""
_HAND_ON = 5  # seconds; past them, a sweep finds the stream without a job


def register(team: Team, pace: Pace | None = None) -> None:
    """Cancelling a stream's task hands the stream to another worker."""
    pace = pace or Pace()
    holder, router = _Holder(team, pace), ReplyRouter(team, pace.patience)

    async def hold(context: JobContext, /, stream: int) -> None:
        assert context.job.id
        await holder.hold(Ownership(team.database, stream, context.job.id))

    async def chore(work: Callable[[], None]) -> None:
        try:
            await asyncio.to_thread(work)
        except Exception as error:  # the next sweep asks again
            log(logging.ERROR, "trouble", account_of(error))

    async def enrol() -> None:
        await chore(lambda: enrol_all(team))

    async def catch_up() -> None:
        await chore(lambda: router.retry(None))

    team.jobs.app.task(name=TASK, queue=REPLIES, pass_context=True)(hold)
    team.jobs.app.task(name=_ENROL, queue=REPLIES)(enrol)
    team.jobs.app.task(name=_CATCH_UP, queue=REPLIES)(catch_up)


def ensure(team: Team) -> None:
    """Every stream has its job, none outlives its last member, and all follow the settings."""
    with suppress(ForeignKeyViolation):  # someone has just joined it
        team.database.run(DROP_EMPTY)
    *_, stranded = team.database.exchange([(EVERY_JOB, ()), (FORGET_LEFT, ()), (_STRANDED, ())])
    if stranded:
        team.jobs.defer(None, REPLIES, _CATCH_UP, _CATCH_UP, {}, priority=1)
    if (digests := read_digests(team)) and digests.stale(team):
        team.jobs.defer(None, REPLIES, _ENROL, _ENROL, {}, priority=1)


class _Holder:
    """This worker's streams. One query looks after all of them, however many they are."""

    def __init__(self, team: Team, pace: Pace) -> None:
        self._team, self._pace = team, pace
        self._held: dict[int, Stream] = {}  # by job
        self._watching: asyncio.Task[None] | None = None

    async def hold(self, own: Ownership) -> None:
        loop, ended = asyncio.get_running_loop(), asyncio.Event()

        def end() -> None:
            with suppress(RuntimeError):  # the loop has closed
                loop.call_soon_threadsafe(ended.set)

        stream = self._held[own.job] = Stream(self._team, own, self._pace, end)
        if self._watching is None or self._watching.done():
            self._watching = asyncio.create_task(self._watch())
        try:
            stream.start()
            await ended.wait()
        finally:
            del self._held[own.job]
            stream.retire()
            with suppress(FoldError, TimeoutError):
                await asyncio.wait_for(asyncio.to_thread(own.hand_on), _HAND_ON)

    async def _watch(self) -> None:
        while held := dict(self._held):
            try:
                found = await asyncio.to_thread(standings, self._team.database, held)
                for job, stream in held.items():
                    stream.look(found.get(job))
            except FoldError:  # an outage, of which the worker tells; no stream can write either
                pass
            except Exception as error:
                log(logging.ERROR, "trouble", account_of(error))
            await asyncio.sleep(self._pace.look)
