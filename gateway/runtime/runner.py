"""The daemon's two threads for a channel: one makes passes, and the other reads replies.

A runner lasts as long as its config. After a reload it is retired, and a new one follows it.
"""

import logging
import math
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import suppress
from datetime import datetime
from functools import partial

from fold.channels.api import Failed, Inbox, Receives
from fold.channels.sharing import EventBatch
from fold.gateway.delivery.snapshots import SnapshotCache
from fold.gateway.plan.actions import rings_in
from fold.gateway.plan.channel_state import ChannelState, recall
from fold.gateway.plan.inputs import PlanInputs
from fold.gateway.plan.plan import plan
from fold.gateway.runtime.gateway import Gateway
from fold.gateway.runtime.health import Health
from fold.gateway.runtime.logs import account_of, log, log_delivery
from fold.gateway.runtime.reading import DROPS, NOT_SAVED, ReplyLoop, SoloStream
from fold.kernel.errors import FoldError

# Seconds. Timers stand still while a laptop sleeps, so none is trusted for long.
_LONGEST_NAP = 30.0
_SHORTEST_NAP = 0.05
_LEAST_APART = 0.02  # the starts of two passes, so that a stream of writes shares them
_SLOW = 2.0  # from then on, someone else looks whether a ring waits behind the pass
AFTER_TROUBLE = 5.0


def nap_until(moment: datetime | None, now: datetime) -> float:
    seconds = (moment - now).total_seconds() if moment else _LONGEST_NAP
    return min(max(seconds, _SHORTEST_NAP), _LONGEST_NAP)


class Runner(ReplyLoop):
    def __init__(
        self, gateway: Gateway, name: str, health: Health, wake: Callable[[str | None], None]
    ) -> None:
        """`wake` asks for a pass on every channel but the one it names."""
        super().__init__()
        self.name, self.due = name, threading.Event()
        self._gateway, self._pipeline, self._wake = gateway, gateway.pipelines[name], wake
        self._health, self._pulse = health, health.pulses[name]
        self._caught_up, self._opened_at = threading.Event(), math.inf
        self._passing, self._taking = threading.Lock(), threading.Lock()
        self._threads: list[threading.Thread] = []
        self._before: Runner | None = None
        self._busy_since = self._looked_at = time.monotonic()  # the first: infinity between passes
        self._onlooker = SnapshotCache(gateway.journal, None)  # the passes' own may be locked

    def start(self, after: "Runner | None") -> None:
        """`after` ran this channel under the last config, and finishes what it began first."""
        self._before = after
        self._spawn(self._work)

    def retire(self) -> None:
        """Begin no further pass, and take no further reply."""
        super().retire()
        SoloStream(self._pipeline.configured, self._store).hang_up()
        self.due.set()

    def settle(self, deadline: float | None = None) -> bool:
        """Once retired: wait for the pass, and the saving of a reply, that are under way."""
        before = self._before
        if before and not before.settle(deadline):
            return False
        for lock in (self._passing, self._taking):
            if not lock.acquire(timeout=max(0, deadline - time.monotonic()) if deadline else -1):
                return False
            lock.release()
        return True

    def look_behind(self) -> None:
        """From another thread. Only a pass notes what is owed, so a stuck one would hide it."""
        if time.monotonic() - max(self._busy_since, self._looked_at) < _SLOW:
            return
        self._looked_at = time.monotonic()
        gateway, pulse, now = self._gateway, self._pulse, self._gateway.clock()
        with suppress(Exception):  # the pass will meet the same, and say so
            state = recall(gateway.ledger.channel_states().get(self.name)) or ChannelState()
            snapshot, preferences = self._onlooker.peek(now)
            planned = plan(snapshot, state, pulse.policy, now, PlanInputs(preferences=preferences))
            waits = any(rings_in(action) for action in planned.actions if not action.held)
            stuck = waits and self._busy_since < self._looked_at
            pulse.kept_waiting = (pulse.kept_waiting or now) if stuck else None

    def join(self) -> None:
        """A stream that is blocked in a read ends at the provider's next word, or its timeout."""
        for thread in self._threads:
            thread.join()

    def _spawn(self, work: Callable[[], None]) -> None:
        thread = threading.Thread(target=work, name=self.name, daemon=True)
        thread.start()
        self._threads.append(thread)

    def _work(self) -> None:
        if self._before:
            self._before.settle()
            self._before = None
        self._pulse.deaf = None
        if isinstance(self._pipeline.configured.channel, Receives) and not self._retired.is_set():
            self._spawn(self._listen)
            self._caught_up.wait()  # what was answered while we were away must not ring first
        while True:
            self.due.clear()
            began = self._busy_since = time.monotonic()
            with self._passing:
                if self._retired.is_set():
                    return
                nap = self._pass()
            self._busy_since, self._pulse.kept_waiting = math.inf, None
            self._retired.wait(began + _LEAST_APART - time.monotonic())
            self.due.wait(nap)

    def _pass(self) -> float:
        """Returns the seconds until the next one."""
        count, began = partial(self._health.count, channel=self.name), time.monotonic()
        try:
            report = self._pipeline.logged_pass()
        except Exception as error:
            fault = self._pipeline.configured.mask(account_of(error).splitlines()[-1])
            if fault != self._pulse.fault:  # a full disk must not be filled further by saying so
                self._trouble(error)
            self._pulse.fault = fault
            count("passes_total", outcome="failed")
            return AFTER_TROUBLE
        finally:
            count("pass_seconds_total", time.monotonic() - began)
        if self._pulse.fault:
            log(logging.INFO, "recovered", f"{self.name}: passes finish again", channel=self.name)
        self._pulse.since, self._pulse.passed_at = time.monotonic(), time.time()
        self._pulse.fault, self._pulse.state = None, self._pipeline.sender.state
        count("passes_total", outcome="finished")
        for entry in report.deliveries:
            count("deliveries_total", action=entry.action, outcome=entry.status)
        if report.deliveries:  # another channel may have to escalate, stand in or report
            self._wake(self.name)
        for job in report.ahead:
            threading.Thread(target=self._ahead, args=(job,), name="ahead", daemon=True).start()
        return nap_until(report.look_again, self._gateway.clock())

    def _ahead(self, job: Callable[[], None]) -> None:
        try:
            job()
        except Exception as error:
            self._trouble(error)

    def _listen(self) -> None:
        try:
            self.read()
        finally:
            self._caught_up.set()

    def _connect(self) -> Iterator[EventBatch | Failed]:
        self._forget_troubles()
        cursor = self._gateway.ledger.inbox_state(self.name).cursor
        return SoloStream(self._pipeline.configured, self._store).follow(None, cursor)

    def _store(self, inbox: Inbox) -> None:
        with self._taking:
            self._check()
            self._pipeline.intake.take(inbox)
        if inbox.messages:
            self._health.count("replies_total", len(inbox.messages), channel=self.name)
        if inbox.messages or inbox.statuses:
            self._wake(None)

    def _take(self, batch: EventBatch, *, first: bool) -> None:
        """The cursor is in the ledger already: it was stored with its inbox."""
        if first:
            if self._reported & DROPS:
                again = f"{self.name}: reading replies again"
                log(logging.INFO, "recovered", again, channel=self.name)
            self._reported -= DROPS
            self._pulse.deaf, self._opened_at = None, time.monotonic()
            self._caught_up.set()

    def _failed(self, failure: Failed, *, first: bool) -> Failed:
        self._forget_troubles()
        if first or failure.code not in DROPS:  # a drop counts if the next catch-up fails too
            self._pulse.deaf = failure.detail
            try:
                if self._is_news(failure.code):
                    log_delivery(self._pipeline.intake.record(failure))
            except FoldError as error:
                self._trouble(error)
        self._caught_up.set()
        return failure

    def _forget_troubles(self) -> None:
        """After a connection that lasted, the same trouble is news again."""
        if time.monotonic() - self._opened_at > self._slowest:
            self._reported.clear()
        self._opened_at = math.inf

    def _crashed(self, error: Exception) -> Failed:
        self._trouble(error)
        return self._failed(NOT_SAVED, first=True)

    def _trouble(self, error: Exception) -> None:
        text = "\n".join(map(self._pipeline.configured.mask, account_of(error).splitlines()))
        log(logging.ERROR, "trouble", f"{self.name}: {text}", channel=self.name)
