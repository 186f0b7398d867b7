"""The settings under which a reply was heard, since only they can read it.

Another bot or host would not know its files, and would give its id to a message of its own.
"""

import json
from collections.abc import Iterator
from contextlib import closing, contextmanager
from dataclasses import replace

from fold.channels.reach import Hosted
from fold.gateway.config.load import Config
from fold.gateway.delivery.channel import open_with
from fold.gateway.plan.policy import Policy
from fold.gateway.runtime.gateway import ChannelPipeline
from fold.gateway.team.gateway import PersonGateway


def settings_of(config: Config, name: str) -> bytes:
    """They hold the login, so they are stored only sealed."""
    table = config.file.channels[name]
    parts = (table.url.strip(), table.api_base, table.options, name in config.shares)
    return json.dumps(parts, sort_keys=True, default=str).encode()


@contextmanager
def pipeline_under(
    gateway: PersonGateway, name: str, settings: bytes | None
) -> Iterator[ChannelPipeline]:
    """It takes replies whatever has since become of the channel, or of its address's proof."""
    config, present = gateway.config, gateway.pipelines.get(name)
    if settings is None or (present and settings == settings_of(config, name)):
        yield gateway.hearing(gateway.pipelines[name].configured)
        return
    url, api_base, options, shared = json.loads(settings)
    folder, reach = gateway.home.path / "earlier" / name, None if shared else config.reach
    earlier = open_with(Hosted(name, url, api_base, options, folder, gateway.sign, reach=reach))
    policy = present.configured.policy if present else Policy(zone=config.reader.zone)
    with closing(earlier.channel):
        yield gateway.hearing(replace(earlier, policy=policy))
