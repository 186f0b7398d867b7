"""Cutting an Apprise config, text or YAML, into one entry for each service.

Nothing is rewritten: an entry keeps its URL and its settings as they stand, and Apprise reads them
whenever the channel is opened. Its own reader is not used for the cutting, since it gives up on a
whole file for one bad line, and the URLs that it prints back leave settings out.
"""

import os
import re
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any
from urllib.parse import quote, unquote

Read = Callable[[Path], str]
"""A file's text. Raises OSError or ValueError."""

_URL = r"[A-Za-z][A-Za-z0-9+]*://"
_TEXT_ROW = re.compile(rf"(?:(?P<tags>[\w\s,:.-]*)=)?\s*(?P<url>{_URL}.*)")
_GROUP_ROW = re.compile(r"[\w\s,:-]+=[\w\s,-]+")
_YAML_ROW = re.compile(r"^[ \t{]*[\"']?(?:urls|version|include|asset|groups)[\"']?\s*:(?!/)", re.M)
_NAMES = ("apprise", "apprise.conf", "apprise.yml", "apprise.yaml")
_DEEPEST = 8


@dataclass(frozen=True, slots=True)
class Entry:
    place: str  # such as "apprise.conf, line 3"
    url: str = field(default="", repr=False)
    tags: tuple[str, ...] = ()
    problem: str = ""  # the rest of a sentence, where there is no URL to take
    settings: Mapping[str, Any] = field(default_factory=dict, repr=False)  # under a YAML URL
    asset: Mapping[str, Any] = field(default_factory=dict)  # the sender's name, icons and so on


def usual_files() -> list[Path]:
    """The configs that the `apprise` command would read."""
    home = Path(os.path.expanduser("~"))
    folders = [home / ".config", home / ".apprise", home / ".config" / "apprise"]
    folders += [Path("/etc"), Path("/etc/apprise")]
    folders += [
        Path(os.environ[v], "Apprise") for v in ("APPDATA", "LOCALAPPDATA") if v in os.environ
    ]
    named = re.split(r"[;,\n]", os.environ.get("APPRISE_CONFIG_PATH", ""))
    paths = [Path(os.path.expanduser(name.strip())) for name in named if name.strip()]
    paths += [home / f".{name}" for name in _NAMES]
    paths += [folder / name for folder in folders for name in _NAMES]
    return [path for path in dict.fromkeys(paths) if os.path.isfile(path)]


def split_urls(text: str) -> list[str]:
    """A list as `APPRISE_URLS` holds it."""
    return re.split(rf"(?<![\s,])[\s,]+(?={_URL})", text.strip(" \t\r\n,"))


def read_config(path: Path, read: Read, within: tuple[str, ...] = ()) -> Iterator[Entry]:
    """Every entry, in order, with those of the files that it includes."""
    if (real := os.path.realpath(path)) in within:
        return
    try:
        text = re.sub(r"\r\n?", "\n", read(path))
    except OSError as error:
        yield Entry(str(path), problem=f"cannot be read: {error.strerror}.")
        return
    except ValueError as error:
        yield Entry(str(path), problem=f"{error}.")
        return
    is_yaml = path.suffix.lower() in (".yml", ".yaml") or _YAML_ROW.search(text)
    for found in (_yaml if is_yaml else _text)(text, str(path)):
        if isinstance(found, Entry):
            yield found
            continue
        place, target, asset = found
        if re.match(_URL, target) and not target.startswith("file://"):
            yield Entry(place, problem="includes a config from a server; save it, and import that.")
        elif len(within) >= _DEEPEST:
            yield Entry(place, problem="includes too deeply; import the included file by itself.")
        else:
            name = unquote(target[7:].partition("?")[0]) if "://" in target else target
            for entry in read_config(path.parent / os.path.expanduser(name), read, (*within, real)):
                yield replace(entry, asset={**asset, **entry.asset})


_Include = tuple[str, str, dict[str, Any]]  # where it stands, what it names, the asset handed down


def _text(text: str, name: str) -> Iterator[Entry | _Include]:
    for number, row in enumerate(text.split("\n"), 1):
        place, row = f"{name}, line {number}", row.strip()
        if match := _TEXT_ROW.fullmatch(row):
            url = re.split(r"\s+#\s", match["url"])[0]  # less a remark
            yield Entry(place, _filled(url, {}), _tags(match["tags"]))
        elif match := re.fullmatch(r"include\s+(.+)", row, re.I):
            yield place, match[1], {}
        elif row and row[0] not in "#;" and not _GROUP_ROW.fullmatch(row):
            yield Entry(place, problem="is not of the form TAGS=URL, or a URL alone.")


def _yaml(text: str, name: str) -> Iterator[Entry | _Include]:
    import yaml  # type: ignore[import-untyped]
    from apprise.exception import AppriseInvalidData, AppriseTemplateError
    from apprise.utils.template import TemplateSchema
    from apprise.utils.yaml import safe_load

    try:
        top = safe_load(text)  # which remembers that the number 428 was written as 0654
    except (yaml.YAMLError, AppriseInvalidData, RecursionError, ValueError) as error:
        mark = getattr(error, "problem_mark", None)  # its own words would quote the line
        place = f"{name}, line {mark.line + 1}" if mark else name
        cure = "check the indents, and remove any tabs, no-break spaces or ``` lines."
        yield Entry(place, problem=f"is not valid YAML; {cure}")
        return
    if not isinstance(top, dict):
        yield Entry(name, problem="should have its services in a list under `urls:`.")
        return
    try:
        variables = TemplateSchema.parse(top.get("template") or {}).variables
    except AppriseTemplateError:
        yield Entry(name, problem="should list its variables by name under `template:`.")
        return
    shared = _tags(top.get("tag", top.get("tags")))
    asset = _asset(top.get("asset"))
    for number, entry in enumerate(_listed(top.get("urls")), 1):
        place = f"{name}, entry {number}"
        try:
            for url, settings in _services(entry):
                tags = _tags(settings.pop("tag", None)) + _tags(settings.pop("tags", None)) + shared
                url, kept = _filled(url, variables, in_url=True), _storable(settings, variables)
                yield Entry(place, url, tags, settings=kept, asset=asset)
        except ValueError as error:
            yield Entry(place, problem=str(error))
    for include in _listed(top.get("include")):
        for targets in include if isinstance(include, dict) else [include]:
            yield from ((name, target, asset) for target in _included(targets))


def _asset(given: Any) -> dict[str, Any]:
    """Apprise takes only text and booleans here, and an empty value for empty text."""
    pairs = given.items() if isinstance(given, dict) else ()
    taken = ((k, "" if v is None else v) for k, v in pairs if isinstance(v, str | bool | None))
    return {str(k): _storable(v, {}) for k, v in taken}


def _included(targets: Any) -> list[str]:
    from apprise.utils.parse import parse_urls

    return list(parse_urls(targets)) if isinstance(targets, str) else []  # type: ignore[no-untyped-call]


def _services(entry: Any) -> Iterator[tuple[str, dict[Any, Any]]]:
    """An entry's URL with its settings, once for each of a list of them. Raises ValueError."""
    beside = {entry: None} if isinstance(entry, str) else entry
    keys = beside if isinstance(beside, dict) else ()
    url = next((key for key in keys if isinstance(key, str) and re.match(_URL, key)), None)
    if url is None:
        raise ValueError("is not a URL.")
    for under in _listed(beside[url]) or [{}]:
        if not isinstance(under, dict):
            raise ValueError("should have `name: value` settings under its URL.")
        # Keys such as `+Header` count as one setting, which those under the URL replace whole.
        replaced = {str(key)[:1] for key in under} & {*"+-:"}
        shared = {k: v for k, v in beside.items() if k != url and str(k)[:1] not in replaced}
        yield url, shared | under


def _storable(value: Any, variables: Mapping[str, Any], depth: int = 0) -> Any:
    """As TOML can hold it, which has no null. Raises ValueError."""
    if isinstance(value, dict | list) and depth > 2:
        raise ValueError("has settings that are nested too deeply.")
    if isinstance(value, dict):
        given = ((key, inner) for key, inner in value.items() if inner is not None)
        return {str(key): _storable(inner, variables, depth + 1) for key, inner in given}
    if isinstance(value, list):
        return [_storable(inner, variables, depth + 1) for inner in value if inner is not None]
    if getattr(value, "written", str(value)) != str(value):
        return value.written
    plain = isinstance(value, int) or (isinstance(value, float) and abs(value) < 1e300)
    return value if plain else _filled(str(value), variables)


def _filled(text: str, variables: Mapping[str, Any], *, in_url: bool = False) -> str:
    """Each of the config's variables as its default, or as the one that Apprise would read.

    Any other `${NAME}` is plain text to Apprise, so Fold must not read it from the environment.
    """

    def fill(found: re.Match[str]) -> str:
        if (variable := variables.get(found[1].lower())) is None:
            return "${$}" + found[0][1:]
        if variable.default is None:
            return f"${{APPRISE_TEMPLATE_{found[1].upper()}}}"
        in_login = re.match("[^/?]*@", text[found.end() :])
        default = str(variable.default)
        return quote(default, "" if in_login else ":") if in_url else _filled(default, {})

    return re.sub(r"\$\{(\w+|\$)\}", fill, text)


def _listed(value: Any) -> list[Any]:
    return value if isinstance(value, list) else [] if value is None else [value]


def _tags(value: Any) -> tuple[str, ...]:
    """An entry's tags, without the priority that may stand before one, as in `2:phone`."""
    text = " ".join(str(v) for v in _listed(value) if not isinstance(v, list | dict))
    return tuple(re.sub(r"^\d+:", "", word) for word in text.replace(",", " ").split())
