"""`hassio://`: a speaker if the settings name one, and otherwise what it is to Apprise."""

from collections.abc import Iterator

from fold.channels.api import Channel, Checked, Failed, Guide, Message, Sent, Settings
from fold.channels.homeassistant.address import names_speaker
from fold.channels.homeassistant.speaker import Speaker
from fold.channels.options import split_url

_NO_SPEAKER = (
    "With no entity, this sends Home Assistant notifications, as Apprise does. "
    'For a speaker, set entity = "media_player.NAME" on the channel.'
)


class HomeAssistant:
    def __init__(self, settings: Settings) -> None:
        url = split_url(settings)
        self._channel: Channel
        if names_speaker(settings, url):
            self._channel = Speaker(settings, url)
        else:
            from fold.channels.apprise.channel import AppriseChannel  # slow to load

            self._channel = AppriseChannel(settings)
        self.limits, self.secrets = self._channel.limits, self._channel.secrets
        self.marks = self._channel.marks

    def send(self, message: Message, *, key: str) -> Sent | Failed:
        return self._channel.send(message, key=key)

    def guide(self) -> Guide:
        if isinstance(self._channel, Speaker):
            return self._channel.guide()
        return Guide("home", (_NO_SPEAKER,))

    def check(self) -> Iterator[Checked | Failed]:
        if isinstance(self._channel, Speaker):
            yield from self._channel.check()

    def close(self) -> None:
        self._channel.close()
