"""The config file as plain data. This half needs no pydantic, so quick commands can use it."""

import os
import re
import tomllib
from datetime import tzinfo
from typing import Any
from zoneinfo import ZoneInfo, available_timezones

from fold.gateway.base.files import decode
from fold.gateway.base.paths import HomePaths
from fold.kernel.checks import respelled, with_known_keys
from fold.kernel.errors import FoldError, Json, nearest

VARIABLE = re.compile(r"\$\{([A-Za-z_]\w*)\}")
_DOLLAR = "${$}"  # with which a text can hold `${NAME}` itself
_NAMED_TABLES = ("channels", "senders", "shared")  # each holds tables that the person has named
_CHANNEL_KEYS = ("to", "escalate_to", "companion", "fallback")  # each holds a channel's name


def bad_config(place: str, problem: str) -> FoldError:
    return FoldError("invalid_config", f"fold.toml: {place} {problem}", target=place)


def read_source(home: HomePaths) -> Json:
    """The file's tables, with variables not yet filled in; empty if there is no file."""
    try:
        return parse_source(decode(home.config.read_bytes()))
    except FileNotFoundError:
        return {}
    except OSError as error:
        raise home.unusable(error) from None
    except ValueError as error:
        raise bad_config("the file", f"{error}.") from None


def parse_source(text: str) -> Json:
    try:
        return _as_typed(tomllib.loads(text.replace("\r\n", "\n").replace("\r", "\n")))
    except (tomllib.TOMLDecodeError, RecursionError) as error:
        cure = "Put text in straight quotes; a backslash needs 'single' ones."
        if "```" in text or re.search("[\xa0\u3000]", text):
            cure = "It looks pasted: remove any ``` lines, and retype no-break or wide spaces."
        raise bad_config("the file", f"is not valid TOML: {error}. {cure}") from None


def _as_typed(written: Json) -> Json:
    """The tables in their clean form, whatever their letter case and stray spaces.

    The names that the person chose are kept. So are the keys further in, which may be names too.
    """
    source: Json = _tidied(written)
    for key, value in source.items():
        if key in _NAMED_TABLES and isinstance(value, dict):
            source[key] = {name: _tidied(table) for name, table in value.items()}
        else:
            source[key] = list(map(_tidied, value)) if isinstance(value, list) else _tidied(value)
    channels, routes = source.get("channels"), source.get("routes")
    channels = channels if isinstance(channels, dict) else {}
    for table in (*channels.values(), *(routes if isinstance(routes, list) else ())):
        for key, value in table.items() if isinstance(table, dict) else ():
            if respelled(key, _CHANNEL_KEYS) in _CHANNEL_KEYS:
                table[key] = respelled(value, channels)
            elif key == "send" and isinstance(value, str) and "$" not in value:
                table[key] = value.lower()
    return source


def _tidied(table: Any) -> Any:
    if not isinstance(table, dict):
        return table
    known = with_known_keys(table, [key.strip().lower() for key in table])
    return {key: value.strip() if isinstance(value, str) else value for key, value in known.items()}


def expand(value: object, place: str, secrets: set[str]) -> object:
    """Fill each `${NAME}` from the environment, and add what was filled in to `secrets`."""
    if isinstance(value, dict):
        return {key: expand(v, f"{place}.{key}".lstrip("."), secrets) for key, v in value.items()}
    if isinstance(value, list):
        return [expand(entry, f"{place}[{n}]", secrets) for n, entry in enumerate(value)]
    if not isinstance(value, str):
        return value

    def fill(match: re.Match[str]) -> str:
        found = os.environ.get(match[1], "").strip()
        if not found:
            raise bad_config(place, f"reads ${{{match[1]}}}, which is not set; export {match[1]}.")
        secrets.add(found)
        return found

    return "$".join(VARIABLE.sub(fill, part) for part in value.split(_DOLLAR))


def read_setting(home: HomePaths, name: str) -> object:
    return expand(read_source(home).get(name), name, set())


def zone_named(name: object) -> tzinfo:
    try:
        return ZoneInfo(str(name))
    except (KeyError, ValueError, OSError):
        known = {zone.lower(): zone for zone in available_timezones()}
        if (spelt := respelled(name, known)) in known:
            return ZoneInfo(known[spelt])
        guess = known.get(nearest(str(name), known) or "", "Asia/Shanghai")
        problem = f"names no time zone: {name!r}. Use an IANA name, such as {guess!r}."
        raise bad_config("timezone", problem) from None


def locale_language() -> str:
    for variable in ("LC_ALL", "LC_MESSAGES", "LANG"):
        if value := os.environ.get(variable):
            return "zh" if value.lower().startswith("zh") else "en"
    import locale

    return "zh" if (locale.getlocale()[0] or "").lower().startswith(("zh", "chinese")) else "en"
