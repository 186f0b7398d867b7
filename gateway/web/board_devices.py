"""Turning notifications on for one browser, and taking the taps on their buttons."""

from collections.abc import Iterator
from contextlib import closing, contextmanager
from typing import Annotated

from pydantic import BaseModel, Field
from starlette.exceptions import HTTPException

from fold.channels.api import (
    Device,
    Failed,
    Greets,
    Guide,
    Guides,
    Inbox,
    Incoming,
    Message,
    Settings,
)
from fold.gateway.base import plugins
from fold.gateway.base.config_file import parse_source
from fold.gateway.base.swapping import edit_text
from fold.gateway.config.channels import channel_traits, plugin_for
from fold.gateway.config.template import first_config, with_channel
from fold.gateway.delivery import tidings
from fold.gateway.runtime.gateway import ChannelPipeline, Gateway
from fold.gateway.web.board_data import Id
from fold.kernel.document import inert
from fold.kernel.errors import FoldError, Json, invalid
from fold.renderers.words import Words

_Key = Annotated[str, Field(pattern=r"^[A-Za-z0-9_=-]{1,128}$")]


class Subscription(BaseModel):
    id: Id
    name: Annotated[str, Field(min_length=1, max_length=60)]
    board: Annotated[str, Field(pattern=r"^https?://[!-~]+/$", max_length=300)]
    endpoint: Annotated[str, Field(max_length=2000)]
    public_key: _Key
    auth: _Key


class Tap(BaseModel):
    id: Id
    payload: Annotated[str, Field(max_length=64)]


def standing(gateway: Gateway, words: Words, device_id: str) -> Json:
    """What a browser needs in order to subscribe, and whether this one is."""
    mine = next((device for device in gateway.devices.listed() if device.id == device_id), None)
    known = {"endpoint": mine and mine.endpoint, "gone": bool(mine and mine.gone)}
    if not _pipelines(gateway) and gateway.config.reach is not None:
        return known | {"key": None}
    with _greeter(gateway, words) as channel:
        return known | {"key": channel.public_key()}


def turn_on(gateway: Gateway, words: Words, device_id: str, origin: str, new: Subscription) -> Json:
    """Keeps the subscription once a first push to it has gone through."""
    if not new.board.startswith(f"{origin}/"):
        raise invalid("board", "must be the address of the page that asks.")
    device = Device(device_id, inert(new.name), new.board, new.endpoint, new.public_key, new.auth)
    hello = Message(words("board.push_hello"), words("board.push_on"), "test", slot="hello")
    with _greeter(gateway, words) as channel:
        if isinstance(outcome := channel.greet(device, hello, key=new.id), Failed):
            raise FoldError(
                "invalid_request", words("board.push_refused", why=inert(outcome.detail))
            )
        if not _pipelines(gateway):
            _add_to_config(gateway, words, channel)
    gateway.devices.add(device)
    for pipeline in _pipelines(gateway):
        _retry_now(gateway, pipeline.configured.name, new.id)
    return {"accepted": True}


def take_tap(gateway: Gateway, tap: Tap) -> Json:
    """As a tap on any channel: it counts once for its id, and only for the words that it signed."""
    if not (pipelines := _pipelines(gateway)):
        raise HTTPException(503, "No channel takes taps just now.")  # the device sends it again
    pipelines[0].intake.take(Inbox((Incoming(f"board:{tap.id}", tap.payload, "tap"),)))
    return {"accepted": True}


def _pipelines(gateway: Gateway) -> list[ChannelPipeline]:
    return [p for p in gateway.pipelines.values() if isinstance(p.configured.channel, Greets)]


def _retry_now(gateway: Gateway, name: str, cause: str) -> None:
    mended = tidings.mended(cause, gateway.clock())
    gateway.ledger.write(lambda entries: entries.enqueue(name, mended))


def _usual_url() -> str:
    urls = (f"{scheme}://" for scheme in plugins.names(plugins.CHANNELS))
    return next(url for url in urls if channel_traits(url).greets)


@contextmanager
def _greeter(gateway: Gateway, words: Words) -> Iterator[Greets]:
    """The config's channel; or, where the config is the person's own, the one that it is to get."""
    for pipeline in _pipelines(gateway):
        assert isinstance(pipeline.configured.channel, Greets)
        yield pipeline.configured.channel
        return
    if gateway.config.reach is not None:
        raise FoldError("invalid_request", words("board.push_ask_operator"))
    make = plugins.load(plugins.CHANNELS, plugin_for(url := _usual_url()))
    with closing(
        make(Settings("push", url, sign=gateway.sign, devices=gateway.devices))
    ) as channel:
        yield channel


def _add_to_config(gateway: Gateway, words: Words, channel: Greets) -> None:
    """As `fold init` would. A running gateway then reloads, as it does after any save."""
    home, url = gateway.home, _usual_url()
    guide = channel.guide() if isinstance(channel, Guides) else Guide("push")

    def add(saved: str | None) -> str:
        old = first_config(gateway.config.reader) if saved is None else saved
        text, _, added = with_channel(old, guide.name, url, guide)
        parse_source(text)
        return text if added else old

    try:
        with home.small_files.turn("config"):
            edit_text(home.config.resolve(), add)
    except (OSError, FoldError):
        raise FoldError("invalid_request", words("board.push_add_channel", url=url)) from None
