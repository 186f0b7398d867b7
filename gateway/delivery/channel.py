"""A configured channel, with its policy, and guards around the plugin's calls."""

from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from pathlib import Path
from urllib.parse import quote

from fold.channels.api import (
    Channel,
    Clears,
    Devices,
    Failed,
    Inbox,
    Knocks,
    Message,
    Receives,
    Sent,
    Settings,
)
from fold.channels.reach import Hosted
from fold.gateway.base import plugins
from fold.gateway.config.channels import ANY_OTHER, plugin_for
from fold.gateway.config.load import Config
from fold.gateway.config.policies import hears
from fold.gateway.plan.policy import Policy
from fold.kernel.document import inert
from fold.kernel.errors import FoldError
from fold.kernel.values import dataclass, field, replace

_SHORTEST_SECRET = 6  # blanking anything shorter would blank ordinary words


@dataclass(frozen=True, slots=True, repr=False)
class ConfiguredChannel:
    name: str
    channel: Channel
    settings: Settings
    secrets: tuple[str, ...]
    policy: Policy = field(default_factory=Policy)  # set once all channels are known
    lost: str = ""  # what it cannot do, and why, if its own plugin had to hand it on

    @property
    def hears(self) -> bool:
        return hears(self.channel)

    def send(self, message: Message, key: str) -> Sent | Failed:
        return self.guarded(lambda: self.channel.send(message, key=key))

    def clear(self, message: Message, key: str) -> Sent | Failed:
        channel = self.channel
        assert isinstance(channel, Clears)  # the plan clears nothing on any other
        return self.guarded(lambda: channel.clear(message, key=key))

    def knock(self, message: Message, key: str, lang: str) -> Sent | Failed:
        channel, payload = self.channel, message.buttons[0].payload
        assert isinstance(channel, Knocks)  # no other has a window
        return self.guarded(lambda: channel.knock(message.text, payload, lang=lang, key=key))

    def receive(self, cursor: str | None, *, wait: bool) -> Iterator[Inbox | Failed]:
        if not isinstance(self.channel, Receives):
            return
        try:
            for result in self.channel.receive(cursor, wait=wait):
                yield self.masked(result) if isinstance(result, Failed) else result
        except Exception as error:
            yield self.crashed(error)

    def mask(self, text: str) -> str:
        for secret in self.secrets:
            text = text.replace(secret, "***")
        return inert(text)

    def masked(self, failure: Failed) -> Failed:
        return replace(failure, detail=self.mask(failure.detail))

    def crashed(self, error: Exception) -> Failed:
        """A bug in one plugin is one failed delivery, not the end of the pass."""
        detail = f"A plugin raised {type(error).__name__}: {error}"
        return self.masked(Failed("plugin_error", detail, unknown=True))

    def guarded(self, call: Callable[[], Sent | Failed]) -> Sent | Failed:
        try:
            outcome = call()
        except Exception as error:
            return self.crashed(error)
        return self.masked(outcome) if isinstance(outcome, Failed) else outcome


def open_channel(
    config: Config,
    name: str,
    folder: Path | None = None,
    sign: Callable[[str], str] | None = None,
    devices: Devices | None = None,
) -> ConfiguredChannel:
    table = config.file.channels[name]
    given = (
        name,
        table.url.strip(),
        table.api_base,
        table.options,
        folder,
        sign,
        devices,
        config.keeper,
    )
    reach = None if name in config.shares else config.reach
    settings = Settings(*given) if config.reach is None else Hosted(*given, reach=reach)
    return open_with(settings, config.secrets)


def open_with(settings: Settings, known_secrets: Iterable[str] = ()) -> ConfiguredChannel:
    if "://" not in settings.url:
        raise settings.error("url", "should look like ntfys://HOST/TOPIC or console://.")
    channel, lost = _opened(settings)
    plain = {s for s in (*known_secrets, *channel.secrets) if len(s) >= _SHORTEST_SECRET}
    secrets = sorted(plain | {quote(s, safe="") for s in plain}, key=len, reverse=True)
    return ConfiguredChannel(settings.name, channel, settings, tuple(secrets), lost=lost)


def what_is_lost(problem: str) -> str:
    return (
        "It goes through Apprise, with no replies or buttons, and no alert is updated or cleared. "
        f"That is because the URL {problem}"
    )


def _opened(settings: Settings) -> tuple[Channel, str]:
    try:
        return plugins.load(plugins.CHANNELS, plugin_for(settings.url))(settings), ""
    except FoldError as error:
        # A team has judged the URL by the rules of its own plugin, so no other may send to it.
        if "beyond" in error.details and not isinstance(settings, Hosted):
            with suppress(FoldError):
                channel = plugins.load(plugins.CHANNELS, ANY_OTHER)(settings)
                return channel, what_is_lost(error.details["beyond"])
        raise
