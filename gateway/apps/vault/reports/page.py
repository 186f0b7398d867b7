"""A report's fields as one HTML file."""

from collections.abc import Callable, Mapping
from datetime import date
from functools import cache
from pathlib import Path
from typing import Any

from jinja2 import Environment, StrictUndefined, Template
from markupsafe import Markup

from fold.gateway.apps.vault.reports import charts
from fold.gateway.apps.vault.reports.periods import Period
from fold.gateway.apps.vault.reports.shared import title
from fold.gateway.apps.vault.schemas import GRID
from fold.gateway.apps.vault.text import unmarked
from fold.gateway.apps.vault.words import Words


def page(
    words: Words, period: Period, fields: Mapping[str, Any], hide: Callable[[str], str] = str
) -> str:
    """`hide` takes out of each text what this page's readers may not see."""

    def say(key: str, **values: object) -> str:
        return words(f"reports.{key}", **values)

    def day(when: date) -> str:
        return words.day(when, when if when in period else period.first)

    def tick(when: date) -> str:
        weekday: str = words.entry("reports.weekdays")[when.weekday()]
        return weekday if period.kind == "week" else day(when)

    return _template().render(
        lang=words.lang,
        title=title(period.name, words),
        style=Markup(_read("page.css")),
        period=period,
        areas=[say(f"area.{area}") for area in GRID],
        levels=words.entry("reports.levels"),
        ticks=list(map(tick, period.days)),
        shown=_each_text(dict(fields), hide),
        charts=charts,
        say=say,
        day=day,
        tick=tick,
    )


def _each_text(value: Any, change: Callable[[str], str]) -> Any:
    if type(value) is dict:
        return {name: _each_text(each, change) for name, each in value.items()}
    if type(value) in (list, tuple):
        return type(value)(_each_text(each, change) for each in value)
    return change(value) if type(value) is str else value


@cache
def _template() -> Template:
    jinja = Environment(
        autoescape=True,
        finalize=_as_shown,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    return jinja.from_string(_read("page.html"))


def _as_shown(value: object) -> object:
    return unmarked(value) if type(value) is str else value


def _read(name: str) -> str:
    return Path(__file__).with_name(name).read_text(encoding="utf-8")
