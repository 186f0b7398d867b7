"""The daemon: a pass on each channel whenever the log grows, a reply comes or its time arrives."""

import logging
import threading
import time
from collections.abc import Callable
from contextlib import ExitStack

from fold.channels.api import Failed, Receives
from fold.gateway.assembly import Gateway, Lane
from fold.gateway.delivery.report import delivery_line
from fold.gateway.overview.warm import lend_camera
from fold.gateway.server.watch import LogWatch, sole_gateway
from fold.kernel.errors import FoldError
from fold.renderers.overview.prints import Settings, read_settings

logger = logging.getLogger("fold")

# Seconds. Timers stand still while a laptop sleeps, so none is trusted for long.
_LONGEST_NAP = 30.0
_SHORTEST_NAP = 0.05
_AFTER_TROUBLE = 5.0
_SLOWEST_RECONNECT = 60.0
_SHUTDOWN = 15.0
_DROPS = frozenset({"no_answer", "unreachable", "server_error"})


class Daemon:
    def __init__(self, gateway: Gateway) -> None:
        self.gateway = gateway
        self._stopping = threading.Event()
        self._due = {name: threading.Event() for name in gateway.lanes}
        self._watch: LogWatch | None = None

    def run(self) -> None:
        """Serve until `stop`. Sends under way are finished first."""
        gateway = self.gateway
        with ExitStack() as stack:
            stack.enter_context(sole_gateway(gateway.home))
            self._watch = watch = stack.enter_context(LogWatch(gateway.journal))
            stack.enter_context(
                lend_camera(gateway.home, gateway.studio.resources, self._overview, logger.warning)
            )
            workers = [_start(self._work, lane) for lane in gateway.lanes.values()]
            logger.info("Serving %s on: %s", gateway.home.path, ", ".join(gateway.lanes))
            try:
                while not self._stopping.is_set():
                    if watch.grew():
                        self.wake()
            finally:
                self._stopping.set()
                self.wake()
                deadline = time.monotonic() + _SHUTDOWN
                for worker in workers:
                    worker.join(max(0, deadline - time.monotonic()))
        logger.info("Stopped")

    def wake(self, but: str | None = None) -> None:
        for name, due in self._due.items():
            if name != but:
                due.set()

    def stop(self) -> None:
        """Safe in a signal handler."""
        self._stopping.set()
        if self._watch:
            self._watch.interrupt()

    def _overview(self) -> Settings:
        return read_settings(self.gateway.config.reader.options("overview"))

    def _work(self, lane: Lane) -> None:
        due = self._due[lane.outlet.name]
        if isinstance(lane.outlet.channel, Receives):
            # What was answered while we were away must not ring first.
            failure = self._collect(lane, wait=False)
            _start(lambda lane: self._listen(lane, failure), lane)
        while not self._stopping.is_set():
            due.clear()
            due.wait(self._pass(lane))

    def _pass(self, lane: Lane) -> float:
        """Returns the seconds until the next one."""
        try:
            report = lane.courier.deliver()
        except Exception as error:
            self._trouble(lane, error)
            return _AFTER_TROUBLE
        for entry in report.deliveries:
            logger.log(
                logging.WARNING if entry.failed else logging.INFO, "%s", delivery_line(entry)
            )
        if report.deliveries:  # another channel may have to escalate, stand in or report
            self.wake(but=lane.outlet.name)
        for job in report.ahead:
            threading.Thread(target=job, name="ahead", daemon=True).start()
        if report.look_again is None:
            return _LONGEST_NAP
        seconds = (report.look_again - self.gateway.clock()).total_seconds()
        return min(max(seconds, _SHORTEST_NAP), _LONGEST_NAP)

    def _listen(self, lane: Lane, failure: Failed | None) -> None:
        """Hold one stream open. After a drop, catch up first: that keeps replies in order."""
        pause, reported = 1.0, set[str]()
        while not self._stopping.is_set():
            routine = False
            if failure is None:
                if reported & _DROPS:
                    logger.info("%s: reading replies again", lane.outlet.name)
                reported, began = reported - _DROPS, time.monotonic()
                failure = self._collect(lane, wait=True)
                routine = failure is None or failure.code in _DROPS  # unless the catch-up fails too
                if time.monotonic() - began > _SLOWEST_RECONNECT:
                    pause, reported = 1.0, set()
            if failure and not routine and failure.code not in reported:
                reported.add(failure.code)
                self._report(lane, failure)
            asked = failure.retry_after.total_seconds() if failure and failure.retry_after else 0
            if self._stopping.wait(max(pause, asked)):
                return
            pause = min(pause * 2, _SLOWEST_RECONNECT)
            failure = self._collect(lane, wait=False)

    def _collect(self, lane: Lane, *, wait: bool) -> Failed | None:
        try:
            return lane.intake.collect(wait=wait, heard=self.wake)
        except Exception as error:
            self._trouble(lane, error)
            return Failed("not_saved", "A reply could not be saved; it will be read again.")

    def _report(self, lane: Lane, failure: Failed) -> None:
        try:
            logger.warning("%s", delivery_line(lane.intake.record(failure)))
        except FoldError as error:
            self._trouble(lane, error)

    @staticmethod
    def _trouble(lane: Lane, error: Exception) -> None:
        from traceback import format_exception

        lines = [error.message] if isinstance(error, FoldError) else format_exception(error)
        for text in "".join(lines).splitlines():
            logger.error("%s: %s", lane.outlet.name, lane.outlet.mask(text))


def _start(work: Callable[[Lane], None], lane: Lane) -> threading.Thread:
    thread = threading.Thread(target=work, args=(lane,), name=lane.outlet.name, daemon=True)
    thread.start()
    return thread
