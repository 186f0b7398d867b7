"""The only way in which a person's TOML becomes a config on machines that are not theirs.

Only what is listed here, or in a plugin's traits, is allowed, so a key or a plugin added later is
refused until it has been looked at. Hosts are checked at each request, by the channels' clients.
"""

import re
from collections.abc import Collection, Iterator, Mapping
from contextlib import ExitStack
from dataclasses import replace
from datetime import UTC, datetime

from fold.channels import api
from fold.channels.options import COMMON_KEYS, split_url
from fold.channels.reach import Reach
from fold.gateway.base import plugins
from fold.gateway.base.config_file import VARIABLE, bad_config, parse_source
from fold.gateway.config.channels import channel_traits
from fold.gateway.config.load import Config, Share, check_config
from fold.gateway.config.policies import Abilities, policies
from fold.gateway.config.renderers import every_renderer, speaks
from fold.gateway.config.sources import every_source
from fold.gateway.config.tables import PLAN_KEYS
from fold.gateway.delivery.callbacks import endpoints
from fold.gateway.delivery.channel import open_channel
from fold.gateway.team.checked import remembered
from fold.gateway.team.settings import Settings
from fold.kernel.errors import FoldError, Json, suggestion
from fold.kernel.model import Head
from fold.kernel.snapshot import Snapshot
from fold.renderers.api import RenderRequest, TeamUse

LONGEST_CONFIG = 64_000  # code points
SHARED = "shared://"

_MOST = {"channels": 16, "routes": 64, "senders": 64}
_DEEPEST = 8
_TOP = ("version", "lang", "timezone", "channels", "routes", "quiet", "tidy", "sources", "senders")
_ANY_SENDER = ("max_weight", "rings_per_day", "ring", "rules", "root_items", "files_mb")
_OF_A_CALLBACK = ("callback", "callback_secret")  # but no `ca_file`, on the operator's disk
_ANY_CHANNEL = ("url", *PLAN_KEYS)


def person_config(text: str, settings: Settings, public_url: str | None) -> Config:
    """`public_url` is the person's own, under which their routes are."""
    if len(text) > LONGEST_CONFIG:
        raise _refused("the file", f"is longer than {LONGEST_CONFIG:,} characters.")
    source = parse_source(text)
    for place, value in _strings(source, "", 0):
        if VARIABLE.search(value):
            raise _refused(place, "reads the operator's environment; write the value itself.")
    renderers = {name: traits.team for name, traits in every_renderer().items() if traits.team}
    _only(source, "", (*_TOP, *renderers))
    _only(source.get("sources", {}), "sources", [n for n, t in every_source().items() if t.alerts])
    for key, most in _MOST.items():
        if isinstance(source.get(key), dict | list) and len(source[key]) > most:
            raise _refused(key, f"has more than {most} entries.")
    if isinstance(senders := source.get("senders"), dict):
        for name, table in senders.items():
            _only(table, f"senders.{name}", (*_ANY_SENDER, *_OF_A_CALLBACK))
    safe: Json = {"lang": settings.lang, "timezone": settings.timezone, **source}
    safe |= {"listen": settings.listen, "public_url": public_url}
    for name, use in renderers.items():
        safe[name] = _renderer(name, source.get(name, {}), use, settings)
    shares: dict[str, Share] = {}
    if isinstance(tables := source.get("channels"), dict):
        safe["channels"] = {
            name: _channel(name, table, settings, shares) for name, table in tables.items()
        }
    config = check_config(safe)
    for index, route in enumerate(config.routes):
        place, name = f"routes[{index}].send", route.send
        if name == "alert":
            continue
        if name not in renderers:
            raise _refused(place, "is not a renderer that a team can use.")
        if renderers[name].until_set_up is not None and name not in settings.renderers:
            what = "speech" if speaks(name) else repr(name)
            raise _refused(
                place, f"is {what}, which the operator has yet to set up, under [{name}]."
            )
    return replace(config, reach=Reach.of(settings.allowed_hosts), shares=shares, keeper=remembered)


def try_out(config: Config) -> None:
    """Raises now what a worker would raise later. Nothing is sent."""
    with ExitStack() as opened:
        able = {}
        for name in config.file.channels:
            configured = open_channel(config, name)
            opened.callback(configured.channel.close)
            able[name] = Abilities.of(configured.channel)
            use = None if name in config.shares else channel_traits(configured.settings.url).team
            if use and use.probe and (failure := use.probe(configured.settings)):
                raise configured.settings.error("url", f"cannot be used: {failure.detail}")
        policies(config, able, "")
    for endpoint in endpoints(config):
        endpoint.check()
    empty = Snapshot(Head(), {}, (), {}, {}, {}, ())
    for name, traits in every_renderer().items():
        if traits.team and traits.team.keys:  # a renderer reads its table only when it renders
            request = RenderRequest(empty, datetime.now(UTC), options=config.reader.options(name))
            plugins.load(plugins.RENDERERS, name)(request)


def _renderer(name: str, own: Json, use: TeamUse, settings: Settings) -> Json:
    """A renderer's table: the operator's, and over it the little that a person may set."""
    table = _merged(settings.renderers.get(name, use.until_set_up or {}), own, name, use.keys)
    if use.vet:
        use.vet(own)
    return table


def _merged(given: Mapping[str, Json], own: Json, place: str, keys: Collection[str]) -> Json:
    _only(own, place, dict.fromkeys(key.partition(".")[0] for key in keys))
    table = {**given, **own}
    for name in own:
        if inner := [key.partition(".")[2] for key in keys if key.startswith(f"{name}.")]:
            table[name] = _merged(given.get(name, {}), own[name], f"{place}.{name}", inner)
    return table


def _channel(name: str, table: object, settings: Settings, shares: dict[str, Share]) -> object:
    place = f"channels.{name}"
    if not isinstance(table, dict) or not isinstance(table.get("url"), str):
        return table  # the usual check says what is wrong with it
    url = table["url"].strip()
    if not url.lower().startswith(SHARED):
        _check_own(name, url, table)
        return table
    which, _, target = url[len(SHARED) :].partition("/")
    if (shared := settings.shared.get(which)) is None:
        known = list(settings.shared)
        none = "names a shared channel, and the operator has set up none."
        problem = plugins.unknown("shared channel", which, known) if known else none
        raise bad_config(f"{place}.url", problem)
    _only(table, place, (*_ANY_CHANNEL, *shared.use.keys))
    try:
        share = Share(which, shared.use.address(target, shared.topic_prefix))
    except ValueError as error:
        raise bad_config(f"{place}.url", str(error)) from None
    if share in shares.values():
        raise bad_config(f"{place}.url", "is another channel's too; remove one of them.")
    shares[name] = share
    return shared.table_for(target) | {key: v for key, v in table.items() if key != "url"}


def _check_own(name: str, url: str, table: Json) -> None:
    place = f"channels.{name}"
    if not re.match(r"[A-Za-z0-9]+://", url):
        raise _refused(f"{place}.url", "should look like ntfys://HOST/TOPIC or shared://NAME/ID.")
    if (use := channel_traits(url).team) is None:
        raise _refused(f"{place}.url", "is of a kind that a team does not send to.")
    channel = api.Settings(name, url, options={k: table[k] for k in table if k not in COMMON_KEYS})
    if use.objection and (problem := use.objection(channel)):
        raise _refused(f"{place}.url", problem)
    if {"cto", "rto"} & set(split_url(channel).query):
        raise _refused(f"{place}.url", "sets a timeout, for which others would wait; remove it.")
    _only(table, place, (*COMMON_KEYS, *use.keys))


def _only(table: object, place: str, allowed: Collection[str]) -> None:
    if not isinstance(table, dict):
        raise bad_config(place, f"should be a table, written under [{place}].")
    for key in table:
        if key not in allowed:
            problem = f"is not for a person to set; {suggestion(key, allowed)}"
            raise _refused(f"{place}.{key}".lstrip("."), problem)


def _strings(value: object, place: str, depth: int) -> Iterator[tuple[str, str]]:
    if depth > _DEEPEST:
        raise _refused(place[:80], "is nested too deeply.")
    if isinstance(value, dict):
        for key, inner in value.items():
            yield from _strings(inner, f"{place}.{key}".lstrip("."), depth + 1)
    elif isinstance(value, list):
        for number, inner in enumerate(value):
            yield from _strings(inner, f"{place}[{number}]", depth + 1)
    elif isinstance(value, str):
        yield place, value


def _refused(place: str, problem: str) -> FoldError:
    return FoldError("config_not_allowed", f"fold.toml: {place} {problem}", target=place)
