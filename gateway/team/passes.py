"""A person's pass: every channel is brought up to date, and their timer is set.

One that a record asks for is a job of its own. People whose timers are due share a job.
"""

import logging
import threading
import time
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor, as_completed, wait
from contextvars import copy_context
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from functools import partial

from fold.channels.api import Failed, Sent
from fold.gateway.delivery.channel import ConfiguredChannel
from fold.gateway.delivery.sender import Report
from fold.gateway.plan.readiness import first_overdue
from fold.gateway.rendering.runner import RenderRunner
from fold.gateway.runtime.gateway import ChannelPipeline
from fold.gateway.runtime.logs import account_of, log, log_delivery
from fold.gateway.team import overdue
from fold.gateway.team.aside import aside
from fold.gateway.team.busy import BusyChannels
from fold.gateway.team.counters import kind_of
from fold.gateway.team.database import UNAVAILABLE
from fold.gateway.team.gateway import PersonGateway, Recent
from fold.gateway.team.home import TakenOverError
from fold.gateway.team.jobs import second_of
from fold.gateway.team.proofs.unproved import unproved_pass
from fold.gateway.team.render_jobs import QueueingRunner
from fold.gateway.team.team import RECENT, Team
from fold.gateway.team.turns import Turns
from fold.gateway.team.wire import Statement
from fold.kernel.errors import FoldError
from fold.kernel.values import declared

MOST_WAITING = 1000  # passes that wait for a provider: of those alone, and of those that share
TOGETHER = 32  # people in one job

_AFTER_TROUBLE = timedelta(minutes=1)
_PATIENCE = 0.5  # seconds for which a channel may hold up other channels, and other people
_PAUSE = 0.0002  # seconds
_END = "SELECT fold.end_pass($1, $2, $3, $4)"
# The end of the job is synced, and so is all that came before it.
_UNSYNCED: Statement = ("SELECT set_config('synchronous_commit', 'off', true)", ())


class _SteppedAsideError(Exception):
    """The job has given up its lock, so a later pass goes on from here and sets the timer."""


@dataclass(frozen=True, slots=True)
class _Pace:
    """A shared job frees its own seat, and its passes are not slow while they wait their turn."""

    on_slow: Callable[[], None] | None
    may_be_slow: Callable[[], bool] = lambda: True


class _ChannelAside(ConfiguredChannel):
    __slots__ = ()

    def guarded(self, call: Callable[[], Sent | Failed]) -> Sent | Failed:
        return aside(partial(super().guarded, call))


class _PassGateway(PersonGateway):
    def _pipeline(self, configured: ConfiguredChannel) -> ChannelPipeline:
        parts = (getattr(configured, name) for name in declared(ConfiguredChannel))
        return super()._pipeline(_ChannelAside(*parts))

    def _renders(self) -> RenderRunner:
        resources = self.home.team.resources
        return QueueingRunner(self.journal, self.ledger, self.config.reader, resources)


class Passes:
    def __init__(self, team: Team) -> None:
        self._team = team
        self._idle = Recent(lambda person: _PassGateway(team.home(person)), RECENT)
        self._threads = ThreadPoolExecutor(2 * MOST_WAITING, "pass")  # and one for each job
        self._sharing, self._room = 0, threading.Condition()
        self._alone: dict[int, float] = {}  # by job: when each pass that has its own began

    def run(self, job: int, person: int, on_slow: Callable[[], None] = lambda: None) -> None:
        """Raises only if the database is away, or the person is gone.

        `on_slow` is called when the pass is only waiting for a provider.
        """
        self._alone[job] = time.monotonic()
        try:
            ending = self._make(job, person, _Pace(on_slow))
        finally:
            self._alone.pop(job, None)
        if ending:
            self._team.database.exchange([_UNSYNCED, *ending])

    def run_due(self, job: int, on_slow: Callable[[], None] = lambda: None) -> list[int]:
        """Passes for some of the people whose timers are due. Returns who they were."""
        database = self._team.database
        with self._room:  # before the claims, behind which those people's alerts would wait
            self._room.wait_for(lambda: self._sharing + TOGETHER <= MOST_WAITING)
            self._sharing += TOGETHER
        claims = []
        try:
            claims = database.run("SELECT * FROM fold.claim_the_due($1, $2)", job, TOGETHER)
        finally:
            self._make_room(TOGETHER - len(claims))
        turns = Turns(database, self._threads, _PATIENCE, on_slow)
        pace = _Pace(None, lambda: turns.slow)
        try:
            turns.run(
                [partial(self._run_claim, claim, who, pace) for claim, who in claims],
                self._make_way,
            )
        finally:
            database.run("SELECT fold.hand_back($1)", job)
        return [person for _, person in claims]

    def _run_claim(self, claim: int, person: int, pace: _Pace) -> None:
        try:
            ending = self._make(claim, person, pace)
            self._team.database.exchange([*ending, ("SELECT fold.end_claim($1)", (claim,))])
        except FoldError as error:
            if error.code != "unknown_person":
                raise
        finally:
            self._make_room(1)

    def _make_way(self) -> None:
        """Lets an alert's pass have the interpreter, unless it is only waiting for a provider."""
        if self._alone and time.monotonic() - max([0, *self._alone.values()]) < _PATIENCE:
            time.sleep(_PAUSE)

    def _make_room(self, passes: int) -> None:
        with self._room:
            self._sharing -= passes
            self._room.notify_all()

    def _make(self, job: int, person: int, pace: _Pace) -> list[Statement]:
        """Returns the statements that end the pass."""
        who, gateway, began = self._team.person(person), None, time.monotonic()
        count, outcome = self._team.counters.count, "finished"
        try:
            gateway = self._idle.take(who)
            gateway.home.job = job
            gateway.home.storage.begin_pass()
            made = _Pass(gateway, BusyChannels(self._team.database, person, job), pace, count)
            due = made.deliver()
            # Everyone's briefs at once would push out those who are busy, and then each other.
            self._idle.put(who, gateway, if_room=pace.on_slow is None)
        except _SteppedAsideError:
            return []
        except TakenOverError:
            outcome = "failed"
            message = f"{who.name}: another worker has taken this pass over"
            log(logging.WARNING, "taken_over", message, person=who.name)
            return []
        except Exception as error:
            outcome = "failed"
            if isinstance(error, FoldError) and error.code in (UNAVAILABLE, "unknown_person"):
                raise
            why = gateway.mask(account_of(error)) if gateway else account_of(error)
            log(logging.ERROR, "trouble", f"{who.name}: {why}", person=who.name)
            return [(_END, (person, job, None, second_of(datetime.now(UTC) + _AFTER_TROUBLE)))]
        finally:
            count("passes_total", outcome=outcome)
            count("pass_seconds_total", time.monotonic() - began)
        return [*made.notes, (_END, (person, job, made.seen, second_of(due)))]


class _Pass:
    """One person's. Each channel and callback has a thread, and none waits long for another."""

    def __init__(
        self, gateway: PersonGateway, busy: BusyChannels, pace: _Pace, count: Callable[..., None]
    ) -> None:
        self._gateway, self._busy, self._pace, self._count = gateway, busy, pace, count
        self._names = [*gateway.pipelines, *gateway.callbacks]
        self.seen = 0  # the last event before it began
        self.notes: list[Statement] = []  # to write as it ends

    def deliver(self) -> datetime | None:
        """Returns when to look again."""
        gateway, (taken, self.seen) = self._gateway, self._busy.read()
        if taken is None:  # the job is being run again, after an outage
            self._busy.release()
            raise _SteppedAsideError
        due = self._serve([name for name in self._names if name not in taken])
        if not taken:  # else the pass after the slow one's will know
            pipelines = gateway.pipelines.items()
            states = {name: (p.configured.policy, p.sender.state) for name, p in pipelines}
            self.notes.append(overdue.kept(gateway.home.person.id, first_overdue(states)))
        return due

    def _serve(self, free: list[str]) -> datetime | None:
        gateway = self._gateway
        if not free:  # the board is tidied all the same
            now = gateway.clock()
            return gateway.snapshots.next_sweep(gateway.snapshots.see(now)[0], now)
        reports = self._round(free)
        # What one channel sent or failed to send may call for something on another.
        if len(free) > 1 and any(report.deliveries for report in reports):
            reports = self._round(free)
            if any(report.deliveries for report in reports):
                return gateway.clock()
        return min(filter(None, (report.look_again for report in reports)), default=None)

    def _round(self, names: list[str]) -> list[Report]:
        if len(self._names) == 1 and not self._pace.on_slow:  # nothing needs to watch it
            return [self._on_channel(*names)]
        return aside(partial(self._watched_round, names))

    def _watched_round(self, names: list[str]) -> list[Report]:
        home, stepped_aside = self._gateway.home, False
        home.ledger_written = False
        with ThreadPoolExecutor(len(names)) as pool:
            running = {pool.submit(copy_context().run, self._on_channel, n): n for n in names}
            # Each send is recorded first. A pass that is slow for another reason, such as a busy
            # machine, would only make things worse by asking for more passes.
            while left := wait(running, _PATIENCE).not_done:
                if home.ledger_written and self._pace.may_be_slow():
                    break
            if left:
                if self._pace.on_slow:
                    self._pace.on_slow()
                if stepped_aside := len(self._names) > 1:
                    self._step_aside({future: running[future] for future in left})
            reports = [future.result() for future in running]
        if stepped_aside:
            raise _SteppedAsideError
        return reports

    def _step_aside(self, slow: dict[Future[Report], str]) -> None:
        self._busy.step_aside(slow.values())
        for future in as_completed(list(slow)):
            del slow[future]
            self._busy.release(slow.values())

    def _on_channel(self, name: str) -> Report:
        who = self._gateway.home.person
        if callback := self._gateway.callbacks.get(name):
            report = aside(callback.deliver)
            for entry in report.deliveries:
                log_delivery(entry, who.name)
            return self._counted(report, "callback")
        pipeline = self._gateway.pipelines[name]
        report = unproved_pass(pipeline) if name in who.unproved else pipeline.logged_pass(who.name)
        for queue_render in report.ahead:
            queue_render()
        return self._counted(report, kind_of(pipeline.configured))

    def _counted(self, report: Report, kind: str) -> Report:
        for entry in report.deliveries:
            self._count("deliveries_total", channel=kind, action=entry.action, outcome=entry.status)
        return report
