"""YAML read quickly, from libyaml's events, as Obsidian reads it: `no` and `12:30` stay text."""

import re
from collections.abc import Iterator, Sequence
from datetime import date, datetime
from typing import Any

import yaml  # type: ignore[import-untyped]

LOADER = getattr(yaml, "CBaseLoader", yaml.BaseLoader)
_DEEPEST = 30
_WORDS = {
    **dict.fromkeys(("", "~", "null", "Null", "NULL")),
    **dict.fromkeys(("true", "True", "TRUE"), True),
    **dict.fromkeys(("false", "False", "FALSE"), False),
}
_TYPED = re.compile(
    r"(?P<int>[-+]?(?:0|[1-9]\d{0,30}))"
    r"|(?P<float>[-+]?(?:(?:\d+\.\d*|\.\d+)(?:e-\d+|e\+\d\d?)?|\de[-+]\d+))"
    r"|(?P<date>\d{4}-\d\d-\d\d)|\d{4}-\d\d-\d\d[T ]\d\d:\d\d:\d\d(?:\.\d+)?(?:Z|[-+]\d\d:\d\d)",
    re.ASCII,
)

Place = tuple[str | int, ...]


class BadYaml(ValueError):
    def __init__(self, line: int, problem: str) -> None:
        super().__init__(problem)
        self.line = line


def load(text: str, lines: dict[Place, int] | None = None) -> Any:
    """The document's value. `lines` is filled with the line, from 1, of each key and item."""
    try:
        events = yaml.parse(text, LOADER)
        next(events)
        if isinstance(next(events), yaml.StreamEndEvent):
            return None
        value = _Reader(events, lines).value(next(events), ())
        for event in events:
            if isinstance(event, yaml.DocumentStartEvent):
                after = next(events)
                if getattr(after, "value", None) != "":
                    raise BadYaml(_line(event), "a second document starts here")
        return value
    except yaml.MarkedYAMLError as error:
        # An unclosed quote or bracket is noticed lines after the place to mend.
        opened = error.context_mark if "block" not in (error.context or "block") else None
        mark = opened or error.problem_mark
        at = mark.line if mark else 0
        raise BadYaml(at + 1, _cause(text.splitlines(), at) or error.problem or "") from None
    except yaml.reader.ReaderError as error:
        before = text.encode()[: error.position]
        raise BadYaml(before.count(b"\n") + 1, "it holds a control character") from None


def _cause(lines: list[str], at: int) -> str | None:
    """The slips that people make, which the parser describes in its own terms."""
    line, above = ("".join(lines[n : n + 1]) for n in (at, at - 1))
    for pattern, text, cause in (
        (r" *\t", line, "it is indented with a tab; use spaces"),
        (r"\s*[\w-]+：", line, "its colon is a full-width one"),
        (r"[^:]*:[\xa0\u3000]| *[\xa0\u3000]", line, "it has a no-break or full-width space"),
        (r"\s*[\w-]+(：|:[^ ])", above, "the line above needs a plain colon and a plain space"),
        (r"[^:]*: [^'\"\[{].*: ", line, "a value with a colon in it needs quotes"),
    ):
        if re.match(pattern, text):
            return cause
    return None


def line_of(text: str, place: Sequence[str | int]) -> int:
    """The line of the value at `place`, or of the nearest thing around it."""
    lines: dict[Place, int] = {}
    load(text, lines)
    steps = tuple(place)
    while steps and steps not in lines:
        steps = steps[:-1]
    return lines.get(steps, 1)


def scalar(text: str) -> Any:
    """What `text` means without quotes."""
    if text in _WORDS:
        return _WORDS[text]
    if not (match := _TYPED.fullmatch(text)):
        return text
    if match["int"]:
        return int(text)
    if match["float"]:
        return float(text)
    try:
        return date.fromisoformat(text) if match["date"] else datetime.fromisoformat(text)
    except ValueError:
        return text


def _line(event: Any) -> int:
    return int(event.start_mark.line) + 1


class _Reader:
    def __init__(self, events: Iterator[Any], lines: dict[Place, int] | None) -> None:
        self.events, self.lines = events, lines
        self.anchors: dict[str, Any] = {}
        self.aliases = 0

    def value(self, event: Any, place: Place) -> Any:
        kind, aliases = type(event), self.aliases
        if kind is yaml.ScalarEvent:
            found = event.value if event.style or event.tag else scalar(event.value)
        elif kind is yaml.AliasEvent:
            if event.anchor not in self.anchors:
                raise BadYaml(_line(event), f"*{event.anchor} names no plain value; quote it")
            self.aliases += 1
            return self.anchors[event.anchor]
        elif len(place) > _DEEPEST:
            raise BadYaml(_line(event), "it is nested too deeply")
        else:
            found = self.mapping(place) if kind is yaml.MappingStartEvent else self.items(place)
        # Aliases of aliases can make a few lines stand for gigabytes.
        if event.anchor and aliases == self.aliases:
            self.anchors[event.anchor] = found
        return found

    def items(self, place: Place) -> list[Any]:
        found: list[Any] = []
        while type(event := next(self.events)) is not yaml.SequenceEndEvent:
            here = (*place, len(found))
            if self.lines is not None:
                self.lines[here] = _line(event)
            found.append(self.value(event, here))
        return found

    def mapping(self, place: Place) -> dict[str, Any]:
        found: dict[str, Any] = {}
        while type(key := next(self.events)) is not yaml.MappingEndEvent:
            if type(key) is not yaml.ScalarEvent:
                raise BadYaml(_line(key), "a value that starts with a bracket needs quotes")
            if key.value in found:
                raise BadYaml(_line(key), f"{key.value} is given twice")
            here = (*place, key.value)
            if self.lines is not None:
                self.lines[here] = _line(key)
            found[key.value] = self.value(next(self.events), here)
        if isinstance(found.get("<<"), dict):
            return {**found.pop("<<"), **found}
        return found
