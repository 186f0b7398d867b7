"""The only way in which a person's TOML becomes a config on machines that are not theirs.

Everything here is a list of what is allowed, so a key, scheme or plugin added later is refused
until it has been looked at. Hosts are checked again at each request.
"""

import re
from collections.abc import Collection, Iterator
from dataclasses import replace

from fold.channels.reach import Reach
from fold.gateway import plugins
from fold.gateway.config.load import Config, Share, check_config
from fold.gateway.config.source import VARIABLE, bad_config, parse_source
from fold.gateway.team.settings import Settings
from fold.kernel.errors import FoldError, Json, nearest
from fold.renderers import neglect

LONGEST_CONFIG = 64_000  # code points
MOST = {"channels": 16, "routes": 64}
SHARED = "shared://"

_TOP = ("version", "lang", "timezone", "channels", "routes", "quiet", "sources")
_RENDERERS: dict[str, tuple[str, ...]] = {
    "board": (),
    "brief": neglect.SETTINGS,
    "handoff": (),
    "overview": (),
    "voice": ("speed", "say"),
    "watch": ("width",),
}
_ANY_CHANNEL = ("url", "updates", "fallback")
_OWN_KEYS = {
    "ntfy": ("reply_topic", "button_token", "button_base"),
    "tgram": ("person", "replies"),
    "matrix": ("person",),
    "whatsapp": (
        *("app_secret", "verify_token", "template", "template_lang", "user_id", "api_version"),
    ),
    "bark": (),
}


def person_config(text: str, settings: Settings, public_url: str | None) -> Config:
    """`public_url` is the person's own, under which their routes are."""
    if len(text) > LONGEST_CONFIG:
        raise _refused("the file", f"is longer than {LONGEST_CONFIG:,} characters.")
    source = parse_source(text)
    for place, value in _strings(source, ""):
        if VARIABLE.search(value):
            raise _refused(place, "reads the operator's environment; write the value itself.")
    _only(source, "", (*_TOP, *_RENDERERS))
    for key, most in MOST.items():
        if isinstance(source.get(key), dict | list) and len(source[key]) > most:
            raise _refused(key, f"has more than {most} entries.")
    safe: Json = {"lang": settings.lang, "timezone": settings.timezone, **source}
    safe |= {"listen": settings.listen, "public_url": public_url}
    for name, keys in _RENDERERS.items():
        _only(source.get(name, {}), name, keys)
        safe[name] = {**settings.renderers.get(name, {}), **source.get(name, {})}
    shares: dict[str, Share] = {}
    if isinstance(tables := source.get("channels"), dict):
        safe["channels"] = {
            name: _channel(name, table, settings, shares) for name, table in tables.items()
        }
    config = check_config(safe)
    for index, route in enumerate(config.routes):
        if route.send not in ("alert", *_RENDERERS):
            raise _refused(f"routes[{index}].send", "is not one of Fold's own renderers.")
    return replace(config, reach=Reach.of(settings.allowed_hosts), shares=shares)


def _channel(name: str, table: object, settings: Settings, shares: dict[str, Share]) -> object:
    place = f"channels.{name}"
    if not isinstance(table, dict) or not isinstance(table.get("url"), str):
        return table  # the usual check says what is wrong with it
    url = table["url"].strip()
    if not url.lower().startswith(SHARED):
        scheme = url.partition("://")[0].lower()
        keys = _OWN_KEYS.get(scheme, _OWN_KEYS.get(scheme.removesuffix("s")))
        if keys is None:
            raise _refused(f"{place}.url", "is of a kind that a team does not send to.")
        _only(table, place, (*_ANY_CHANNEL, "api_base", *keys))
        return table
    which, _, target = url[len(SHARED) :].partition("/")
    if (shared := settings.shared.get(which)) is None:
        known = list(settings.shared)
        problem = plugins.unknown("shared channel", which, known) if known else "is not shared."
        raise bad_config(f"{place}.url", problem)
    _only(table, place, (*_ANY_CHANNEL, *(["template_lang"] if shared.kind == "whatsapp" else [])))
    try:
        share = Share(which, shared.address(target))
    except ValueError as error:
        raise bad_config(f"{place}.url", str(error)) from None
    if share in shares.values():
        raise bad_config(f"{place}.url", "is another channel's too; remove one of them.")
    shares[name] = share
    return shared.table_for(target) | {key: v for key, v in table.items() if key != "url"}


def _only(table: object, place: str, allowed: Collection[str]) -> None:
    if not isinstance(table, dict):
        raise bad_config(place, f"should be a table, written under [{place}].")
    for key in table:
        if key not in allowed:
            cure = f"did you mean {nearest(key, allowed)!r}?" if allowed else "remove it."
            raise _refused(f"{place}.{key}".lstrip("."), f"is not for a person to set; {cure}")


def _strings(value: object, place: str) -> Iterator[tuple[str, str]]:
    if len(re.findall(r"[.\[]", place)) > 16:
        raise _refused(place[:80], "is nested too deeply.")
    if isinstance(value, dict):
        for key, inner in value.items():
            yield from _strings(inner, f"{place}.{key}".lstrip("."))
    elif isinstance(value, list):
        for number, inner in enumerate(value):
            yield from _strings(inner, f"{place}[{number}]")
    elif isinstance(value, str):
        yield place, value


def _refused(place: str, problem: str) -> FoldError:
    return FoldError("config_not_allowed", f"fold.toml: {place} {problem}", target=place)
