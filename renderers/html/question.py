"""What a person reads before they answer, and what has changed in it, as HTML."""

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from datetime import tzinfo
from functools import cache
from pathlib import Path

from jinja2 import Environment, StrictUndefined, Template
from markupsafe import Markup, escape

from fold.kernel.annotations import Annotation
from fold.kernel.document import inert, inert_lines
from fold.kernel.model import Item
from fold.kernel.snapshot import Snapshot
from fold.renderers import phrases
from fold.renderers.changes import Difference
from fold.renderers.cutting import shared_start
from fold.renderers.html.body import FileAddress, body_html, text_html
from fold.renderers.words import Words

_WORDS = re.compile(r"[!-~\xa1-\u2e7f]+|.", re.S)  # in Chinese, each character
_AT_A_GLANCE = 60  # code points in which a change needs no pointing out


@dataclass(frozen=True, slots=True)
class Setting:
    """The page that a question is shown on."""

    words: Words
    zone: tzinfo
    level: int  # of the headings under the item's title
    item_address: Callable[[Item], str]
    file_address: FileAddress | None


def question_html(snapshot: Snapshot, item: Item, setting: Setting) -> Markup:
    """All that comes between the item's summary and its choices."""

    def body(of: Item, level: int) -> Markup:
        return body_html(of, setting.words, setting.file_address, level)

    parts = parts_read_with(snapshot, item)
    values = {"snapshot": snapshot, "item": item, "parts": parts, "body": body}
    return Markup(_template("question.html").render(values, setting=setting, words=setting.words))


def parts_read_with(snapshot: Snapshot, item: Item) -> list[Item]:
    """The descendants that an answer to the item also stands on, if it waits for one."""
    parts = snapshot.question(item)[1:] if item.open else []
    return sorted(parts, key=lambda part: [int(step) for step in part.number.split(".")])


def changes_html(differences: Sequence[Difference], words: Words) -> Markup:
    rows = [(found.what, *_pointed_out(found.was, found.now)) for found in differences]
    return Markup(_template("changes.html").render(rows=rows, words=words))


def standing(snapshot: Snapshot, item: Item) -> str:
    """The name, in the catalogue and in the style sheets, of how the item stands."""
    if phrases.answered(item, snapshot.answer(item)):
        return "answered"
    return item.kind if item.active else item.status


def caveat(note: Annotation, item: Item) -> str:
    """`late`, `stale` or nothing. A reply that came in time stays good once its item is over."""
    if note.void == "over":
        return "late"
    return "stale" if note.stale_reason(item) in ("changed", "unseen") else ""


def environment() -> Environment:
    """For a template that shows an agent's or the person's words."""
    jinja = Environment(
        autoescape=True, undefined=StrictUndefined, trim_blocks=True, lstrip_blocks=True
    )
    jinja.filters |= {"line": inert, "lines": inert_lines, "linked": text_html}
    jinja.globals |= {"standing": standing, "caveat": caveat, "label": phrases.label}
    return jinja


def style() -> str:
    return _read("style.css")


def _pointed_out(was: str, now: str) -> list[Markup]:
    """Both texts; in long ones, the stretch that differs is marked."""
    sides = [inert_lines(was), inert_lines(now)]
    if min(map(len, sides)) <= _AT_A_GLANCE:
        return [escape(side) for side in sides]
    split = [_WORDS.findall(side) for side in sides]
    start = shared_start(*split)
    end = shared_start(*(side[start:][::-1] for side in split))
    cuts = (
        (side[:start], side[start : len(side) - end], side[len(side) - end :]) for side in split
    )
    return [Markup("{}<mark>{}</mark>{}").format(*map("".join, cut)) for cut in cuts]


@cache
def _template(name: str) -> Template:
    return environment().from_string(_read(name))


def _read(name: str) -> str:
    return Path(__file__).with_name(name).read_text(encoding="utf-8")
