"""The daemon: a pass on each channel whenever the log grows, a reply comes or its time arrives.

Each config gets a gateway and runners of its own. The lock, the port and the health outlast them.
"""

import logging
import threading
import time
from collections.abc import Iterator, Mapping
from contextlib import ExitStack, closing, suppress
from datetime import datetime
from functools import partial

from fold.gateway.base import plugins
from fold.gateway.base.config_file import read_source
from fold.gateway.base.findings import Finding
from fold.gateway.config.load import check_config, load_app
from fold.gateway.daemon.app_jobs import Helper, JobSchedule
from fold.gateway.daemon.watch import ConfigWatch, LogWatch, sole_gateway
from fold.gateway.ops.lent_status import lend_findings
from fold.gateway.ops.prune import prune_daily
from fold.gateway.ops.variables import secret_values
from fold.gateway.rendering.warm_browser import lend_camera
from fold.gateway.runtime.callback_runner import CallbackRunner
from fold.gateway.runtime.gateway import Gateway
from fold.gateway.runtime.health import Health, StatusFile
from fold.gateway.runtime.logs import Lines, account_of, log, logger
from fold.gateway.runtime.metrics import metrics_token
from fold.gateway.runtime.runner import Runner
from fold.gateway.store.folder import FolderStorage
from fold.gateway.store.home import Home
from fold.gateway.web.listener import Listener
from fold.kernel.errors import FoldError, Json

_SHUTDOWN = 15.0  # seconds
_BETWEEN_WAKES = 0.05  # seconds; in a flood of writes, passes must not take all of the time
_PRUNE_FIRST, _PRUNE_AGAIN = 5.0, 3600.0  # seconds until asking whether a day has gone by
_FILL_AGAIN, _LOOK_AGAIN = 60.0, 1.0  # seconds

AnyRunner = Runner | CallbackRunner


class Daemon:
    def __init__(self, home: Home, lines: Lines) -> None:
        """Raises if the config is bad: there is no earlier one to fall back on."""
        self._home, self._lines, self.health = home, lines, Health()
        self._stopping = threading.Event()
        self._runners: dict[str, AnyRunner] = {}
        self._jobs: dict[tuple[str, type], JobSchedule] = {}
        self._retired: list[AnyRunner] = []  # those whose gateway is not yet closed
        self._watch: LogWatch | None = None
        self._fault: str | None = None
        self._lent = ExitStack()  # the sockets on which it works for commands
        self._listener = Listener(self.wake, self.health)
        self._config = ConfigWatch(home)  # before the reading, so that no save falls in between
        self.gateway = self._assemble(read_source(home))

    def run(self) -> None:
        """Serve until `stop`. Sends under way are finished first."""
        with ExitStack() as stack:
            stack.callback(lambda: self.gateway.__exit__())
            stack.enter_context(sole_gateway(self._home))
            self._watch = watch = stack.enter_context(closing(LogWatch(self.gateway.journal)))
            status = stack.enter_context(closing(StatusFile(self._home, self.health)))
            stack.callback(self._finish)
            metrics_token(self._home)
            self._start_apps(self.gateway)
            self._listener.serve(self.gateway)
            self._begin()
            status.keep()
            self._announce("serving", f"Serving {self._home.path} on")
            threading.Thread(target=self._fill_index, name="index", daemon=True).start()
            threading.Thread(target=self._look_behind, name="onlooker", daemon=True).start()
            threading.Thread(target=self._prune, name="prune", daemon=True).start()
            while not self._stopping.is_set():
                if not self._runners:
                    self._tidy()
                if watch.grew():
                    self.wake()
                    self._stopping.wait(_BETWEEN_WAKES)
                if self._config.saved():
                    self._reload()
                status.keep()
        log(logging.INFO, "stopped", "Stopped")

    def wake(self, but: str | None = None) -> None:
        for schedule in list(self._jobs.values()):
            schedule.wake()
        for name, runner in self._runners.items():
            if name != but:
                runner.due.set()

    def stop(self) -> None:
        """Safe in a signal handler."""
        self._stopping.set()
        if self._watch:
            self._watch.interrupt()

    def _tidy(self) -> None:
        """With no channel there is no pass to tidy the board."""
        try:
            self.gateway.snapshots.see(self._home.moment(None))
            self._fault = None
        except FoldError as error:
            if error.code != self._fault:
                logger.warning(f"Cannot tidy the board. {error.message}")
            self._fault = error.code

    def _assemble(self, source: Json) -> Gateway:
        self._lines.hide(secret_values(source))
        clock, config = partial(self._home.moment, None), check_config(source)
        gateway = Gateway(self._home, clock, logger.warning, config, need_channel=False)
        for pipeline in gateway.pipelines.values():
            self._lines.hide(pipeline.configured.secrets)
        for callback in gateway.callbacks.values():
            self._lines.hide(callback.endpoint.secrets)
        return gateway

    def _begin(self) -> None:
        """Give the present gateway its runners, each to follow the last of its name."""
        gateway = self.gateway
        last = {r.name: r for r in list(self._retired) if isinstance(r, Runner)}
        tables = gateway.config.reader.options
        self._lent.close()
        self._lent.enter_context(
            lend_camera(self._home, gateway.renders.resources, tables, logger.warning)
        )
        source = gateway.config.reader.source
        self._lent.enter_context(lend_findings(self._home, source, partial(_findings, gateway)))
        self.health.follow({n: p.configured.policy for n, p in gateway.pipelines.items()})
        channels = {n: Runner(gateway, n, self.health, self.wake) for n in gateway.pipelines}
        callbacks = {name: CallbackRunner(gateway, name) for name in gateway.callbacks}
        self._runners = {**channels, **callbacks}
        for name, runner in channels.items():
            runner.start(last.get(name))
        for callback in callbacks.values():
            callback.start()
        self._schedule_jobs(gateway)

    def _schedule_jobs(self, gateway: Gateway) -> None:
        config = gateway.config
        for name in config.apps:
            app = load_app(name)
            for kind, job in ((JobSchedule, app.job), (Helper, app.helper)):
                if job and (name, kind) not in self._jobs:
                    self._jobs[name, kind] = kind(name, job, gateway.journal)
        for (name, _), schedule in self._jobs.items():
            context = config.app_context(name, self._home.path)
            schedule.follow(context if name in config.apps else None)

    def _start_apps(self, gateway: Gateway) -> None:
        for name in gateway.config.apps:
            try:
                load_app(name).start(gateway.config.app_context(name, self._home.path))
            except Exception as error:  # rings must not wait on an app
                log(logging.WARNING, f"{name}_trouble", f"{name}: {account_of(error)}")

    def _retire(self) -> list[AnyRunner]:
        runners = list(self._runners.values())
        self._retired += runners
        for runner in runners:
            runner.retire()
        return runners

    def _reload(self) -> None:
        old, new = self.gateway, None
        try:
            source = read_source(self._home)
            if source != old.config.reader.source:
                new = self._assemble(source)
                _check_tables(source, old.config.reader.source)
                self._start_apps(new)
                self._listener.serve(new)
        except Exception as error:  # a plugin's bug must not end a gateway that works
            if new:
                new.__exit__()
            self._refuse(error)
            return
        if new:
            self.gateway, runners = new, self._retire()
            self._begin()
            threading.Thread(target=self._dispose, args=(old, runners), daemon=True).start()
        if new or self.health.refused:
            self.health.refused = None
            self.health.count("reloads_total", outcome="applied")
            self._announce("reloaded", "Reloaded the config; now on")

    def _refuse(self, error: Exception) -> None:
        # A plugin's own words may quote a URL, whose secrets are not yet known.
        why = f"A plugin raised {type(error).__name__}. Upgrade it, or report this."
        why = self._lines.mask(error.message) if isinstance(error, FoldError) else why
        if "${" in why:
            why += " Then restart `fold serve`, or run `fold service install` again."
        self.health.refused = why
        self.health.count("reloads_total", outcome="refused")
        message = f"The saved config is refused, and the previous one stays in force. {why}"
        log(logging.ERROR, "config_refused", message, code=getattr(error, "code", None))

    def _dispose(self, gateway: Gateway, runners: list[AnyRunner]) -> None:
        for runner in runners:
            runner.settle()
        gateway.renders.close()
        # Not sooner: a TLS read goes on with a closed descriptor, which may by then be another's.
        for runner in runners:
            runner.join()
            self._retired.remove(runner)
        gateway.__exit__()

    def _finish(self) -> None:
        self._stopping.set()
        self._retire()
        deadline = time.monotonic() + _SHUTDOWN
        for schedule in self._jobs.values():
            schedule.close()
        self._listener.close()
        self._lent.close()
        if late := sorted({r.name for r in list(self._retired) if not r.settle(deadline)}):
            message = f"Not waiting longer for {', '.join(late)}; the next start takes it up."
            log(logging.WARNING, "abandoned", message, channels=late)

    def _fill_index(self) -> None:
        """A rebuild may have left the past for later. A fault is told by whatever next needs it."""
        storage = FolderStorage(self._home, logger.warning)
        while True:
            with suppress(FoldError):
                if not storage.fill_gap(self._stopping.is_set):
                    return
            if self._stopping.wait(_FILL_AGAIN):
                return

    def _look_behind(self) -> None:
        """Not in the main loop: what holds up a pass, such as a locked log, may hold this up."""
        while not self._stopping.wait(_LOOK_AGAIN):
            for runner in self._runners.values():
                if isinstance(runner, Runner):
                    runner.look_behind()

    def _prune(self) -> None:
        pause = _PRUNE_FIRST
        while not self._stopping.wait(pause):
            pause = _PRUNE_AGAIN
            pruned = prune_daily(self._home, self._home.moment(None), logger.warning)
            if any(pruned.values()):
                said = ", ".join(f"{count} {what}" for what, count in pruned.items() if count)
                log(logging.INFO, "pruned", f"Pruned {said}", **pruned)

    def _announce(self, event: str, words: str) -> None:
        names = list(self.gateway.pipelines)
        message = f"{words}: {', '.join(names) or 'no channel; nothing rings'}"
        log(logging.INFO, event, message, channels=names)


def _findings(gateway: Gateway, now: datetime) -> Iterator[Finding]:
    from fold.gateway.ops.status import Status

    opened = [pipeline.configured for pipeline in gateway.pipelines.values()]
    return Status(gateway.config, opened, gateway.journal, gateway.ledger, now).findings()


def _check_tables(source: Json, before: Mapping[str, object]) -> None:
    """Check each renderer's table that changed, or a slip would show only in the next brief."""
    for name in plugins.names(plugins.RENDERERS):
        if name in source and source[name] != before.get(name):
            from fold.gateway.ops.doctor.media import check_table

            check_table(source, name)
