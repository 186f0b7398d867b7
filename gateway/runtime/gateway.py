"""A home's gateway, put together: for each channel, a sender and a reply intake."""

from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from typing import TYPE_CHECKING, Self

from fold.channels.api import Failed, Inbox
from fold.gateway.base import plugins
from fold.gateway.base.config_file import read_source
from fold.gateway.base.wake import gateway_running
from fold.gateway.config.load import Config, check_config
from fold.gateway.config.policies import Abilities, policies, policy_name
from fold.gateway.delivery.buttons import Signer, home_key
from fold.gateway.delivery.channel import ConfiguredChannel, open_channel
from fold.gateway.delivery.compose import Composer
from fold.gateway.delivery.devices import HomeDevices
from fold.gateway.delivery.overdue import Lateness
from fold.gateway.delivery.sender import Clock, Report, Sender
from fold.gateway.delivery.snapshots import SnapshotCache
from fold.gateway.rendering.runner import RenderRunner
from fold.gateway.replies.intake import Intake
from fold.gateway.runtime.logs import log_delivery
from fold.gateway.runtime.reading import SoloStream
from fold.gateway.store.home import Home
from fold.gateway.store.journal import Journal
from fold.gateway.store.ledger import Ledger
from fold.gateway.store.log import Warn
from fold.kernel.errors import FoldError
from fold.kernel.values import dataclass, replace
from fold.renderers.words import Words

if TYPE_CHECKING:
    from fold.gateway.delivery.callbacks import Callback


@dataclass(frozen=True, slots=True)
class ChannelPipeline:
    """One channel, both ways. Pipelines share no thread, so a slow one delays no other."""

    configured: ConfiguredChannel
    sender: Sender
    intake: Intake

    def logged_pass(self, person: str | None = None) -> Report:
        """A pass by a daemon or a worker, whose deliveries go to its log."""
        report = self.sender.deliver()
        for entry in report.deliveries:
            log_delivery(entry, person)
        return report

    def collect(self) -> Failed | None:
        """Store the replies that are waiting at the provider."""
        cursor = self.intake.ledger.inbox_state(self.configured.name).cursor
        return SoloStream(self.configured, self.intake.take).catch_up(cursor)

    def skip_backlog(self) -> Failed | None:
        """Move the cursor past what was said before this home existed."""
        stream = SoloStream(self.configured, lambda old: self.intake.take(Inbox(cursor=old.cursor)))
        return stream.catch_up(None)


Pass = Callable[[ChannelPipeline], Report]


class Gateway:
    def __init__(
        self,
        home: Home,
        clock: Clock,
        warn: Warn,
        config: Config | None = None,
        *,
        need_channel: bool = True,
    ) -> None:
        """Checks the whole config before it writes anything."""
        self.home, self.clock = home, clock
        self.config = config = config or check_config(read_source(home))
        calls_back = any(table.callback for table in config.file.senders.values())
        if need_channel and not (config.file.channels or calls_back):
            message = f"{home.config} names no channel; run `fold init` to set one up."
            raise FoldError("no_channel", message, target=str(home.config))

        def sign(text: str) -> str:
            """Nothing that a channel signs can pass for a button or a link."""
            return signer.sign("channel", text)  # not by `self`: a channel must not keep that alive

        self.sign = sign
        folder, self.devices = home.path / "channels", HomeDevices(home, warn)
        opened = {
            n: open_channel(config, n, folder / n, sign, self.devices) for n in config.file.channels
        }
        able = {name: Abilities.of(configured.channel) for name, configured in opened.items()}
        policy = policies(config, able, "")  # the last of the checks
        self.journal, self.ledger = Journal(home, warn), Ledger(home, warn)
        self.signer = signer = self._signer()
        self.renders = self._renders()
        self.words = Words(config.reader.lang)
        self.lateness = Lateness(self.words, config.reader.zone)
        self.snapshots = SnapshotCache(self.journal, config.file.tidy.after, self.lateness)
        policy = {n: replace(p, name=policy_name(signer.log_id, n)) for n, p in policy.items()}
        self.pipelines = {
            n: self._pipeline(replace(c, policy=policy[n])) for n, c in opened.items()
        }
        self.callbacks = self._callbacks() if calls_back else {}

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.renders.close()
        for pipeline in self.pipelines.values():
            pipeline.configured.channel.close()

    def pipeline(self, name: str) -> ChannelPipeline:
        if name not in self.pipelines:
            problem = plugins.unknown("channel", name, list(self.pipelines))
            raise FoldError("unknown_channel", f"--to {problem}", target=name)
        return self.pipelines[name]

    def deliver(self) -> list[Report]:
        """Read the waiting replies, and make a pass on every channel and every callback."""
        # A running gateway reads the replies itself, and some providers allow only one reader.
        listen = not gateway_running(self.home)

        def read_first(pipeline: ChannelPipeline) -> Report:
            failure = pipeline.collect() if listen else None
            unheard = (pipeline.intake.record(failure),) if failure else ()
            report = pipeline.sender.deliver()
            return replace(report, deliveries=unheard + report.deliveries)

        reports, again = self.run_passes(read_first, lambda pipeline: pipeline.sender.deliver())
        with ThreadPoolExecutor(len(self.callbacks) or 1) as pool:
            posted = list(pool.map(lambda callback: callback.deliver(), self.callbacks.values()))
        if any(report.deliveries for report in posted):  # the person is told what was read
            again += [*posted, *(pipeline.sender.deliver() for pipeline in self.pipelines.values())]
        return reports + [replace(report, waiting=()) for report in again]

    def run_passes(self, first: Pass, second: Pass) -> tuple[list[Report], list[Report]]:
        """A pass on every channel at once; and a second round, if the first calls for one."""
        pipelines = self.pipelines.values()
        with ThreadPoolExecutor(len(pipelines) or 1) as pool:
            reports = list(pool.map(first, pipelines))
            # What one channel heard, sent or failed to send may call for something on another.
            again = len(pipelines) > 1 and any(report.deliveries for report in reports)
            return reports, list(pool.map(second, pipelines)) if again else []

    def _callbacks(self) -> "dict[str, Callback]":
        from fold.gateway.delivery.callbacks import Callback, endpoints  # it loads an HTTP client

        parts = (self.journal, self.ledger, self.snapshots, self.signer, self.clock)
        return {c.name: c for c in (Callback(each, *parts) for each in endpoints(self.config))}

    def _signer(self) -> Signer:
        log_id = self.journal.read(lambda index: index.log_id) or self.journal.begin()
        self.ledger.write(lambda entries: entries.follow(log_id))
        return Signer(home_key(self.home), log_id)

    def _renders(self) -> RenderRunner:
        return RenderRunner(self.journal, self.ledger, self.config.reader)

    def _pipeline(self, configured: ConfiguredChannel) -> ChannelPipeline:
        url, signer, words = self.config.file.public_url, self.signer, self.words
        composer = Composer(configured, self.journal, self.renders, signer, words, url)
        sender = Sender(composer, self.ledger, self.snapshots, self.clock)
        intake = Intake(configured, self.journal, self.ledger, signer, words, self.clock)
        return ChannelPipeline(configured, sender, intake)
