"""Adding channels to the config, and telling the person what is left to do for each."""

from dataclasses import replace

import segno

from fold.channels.api import Guide, Guides, Phone, SetsUp
from fold.channels.signup import worded
from fold.gateway.base.config_file import parse_source
from fold.gateway.base.swapping import edit_text
from fold.gateway.cli.importing import NewChannel
from fold.gateway.cli.output import warn
from fold.gateway.cli.terminal import Terminal
from fold.gateway.config.load import Config, check_config
from fold.gateway.config.reader import preferences
from fold.gateway.config.template import first_config, with_channel
from fold.gateway.runtime.gateway import ChannelPipeline, Gateway
from fold.gateway.store.home import Home
from fold.gateway.store.journal import Journal
from fold.kernel.errors import Json

Added = dict[str, tuple[bool, str]]
"""By each channel's name: whether it is new, and a note on it."""


def add_channels(
    home: Home, channels: list[NewChannel], terminal: Terminal, budget: int | None = None
) -> Added:
    """Nothing is written unless the whole config is good."""
    added: Added = {}

    def add(text: str | None) -> str:
        if text is None:
            text = first_config(preferences({"lang": terminal.words.lang}))
        added.clear()
        for wanted in channels:
            text, name, new = with_channel(text, wanted.name, wanted.url, wanted.guide)
            added.setdefault(name, (new, wanted.note))
        only(parse_source(text), list(added))
        Journal(home, warn).begin(budget)
        return text

    wrote = edit_text(home.config.resolve(), add, secret=True)
    terminal.tell("wrote" if wrote else "kept", path=home.config)
    return added


def only(source: Json, names: list[str]) -> Config:
    """The config, checked, with just these channels: the others' secrets need not be set."""
    config = check_config(source, secrets_of=names)
    channels = {name: config.file.channels[name] for name in names}
    return replace(config, file=replace(config.file, channels=channels))


def gateway_for(home: Home, source: Json, names: list[str]) -> Gateway:
    return Gateway(home, lambda: home.moment(None), warn, only(source, names))


def needing_phone(channels: list[NewChannel], source: Json) -> list[NewChannel]:
    """The new channels whose table depends on the person's phone."""
    known = {table.get("url") for table in source.get("channels", {}).values()}
    return [wanted for wanted in channels if wanted.guide.asks_phone and wanted.url not in known]


def for_phone(channels: list[NewChannel], source: Json, phone: Phone) -> list[NewChannel]:
    asking = needing_phone(channels, source)
    return [
        replace(c, guide=replace(c.guide, options={"phone": phone, **c.guide.options}))
        if c in asking
        else c
        for c in channels
    ]


def introduce(pipeline: ChannelPipeline, note: str, terminal: Terminal, *, code: bool) -> Guide:
    """Do what the channel can do at its provider, and say what is left. `code`: with a QR code."""
    name, channel = pipeline.configured.name, pipeline.configured.channel
    guide = channel.guide() if isinstance(channel, Guides) else Guide(name)
    terminal.tell("channel", name=name)
    for step in filter(None, (*guide.steps, pipeline.configured.lost, note)):
        terminal.say(f"  - {worded(step, terminal.words)}")
    for done in channel.set_up() if isinstance(channel, SetsUp) else ():
        terminal.say("  - " + pipeline.configured.mask(f"{done.text} {done.cure}".strip()))
    if guide.link and code:
        terminal.tell("scan", what=worded(guide.scan, terminal.words), link=guide.link)
        segno.make(guide.link, micro=False).terminal(compact=True)
    return guide
