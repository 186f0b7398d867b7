"""The person's days. Each is put together from their own daily note and the one that Fold keeps."""

import re
from collections.abc import Iterable
from dataclasses import replace
from datetime import date
from functools import cache
from typing import Any

from fold.gateway.apps.vault import layout
from fold.gateway.apps.vault.notes import Note
from fold.gateway.apps.vault.words import Words
from fold.gateway.apps.vault.yamlread import as_list
from fold.gateway.base.phrases import LANGUAGES

_LISTS = (
    "tags",
    "errors_today",
    "lessons_learned",
    "insights",
    "tomorrow_actions",
    "beautiful_moments",
    "slips",
)
_UNWRITTEN = re.compile(r"^(```|~~~).*?^\1|<!--.*?-->|%%.*?%%", re.M | re.S)
_HEADING = re.compile(r"(#{1,6}) +(.*)")
_BULLET = re.compile(r"(?:[-*+]|\d+[.)])(?: +|$)(?:\[(.)\] *)?")
# An embed, a template's placeholder, a rule, a callout's title, tags, or a struck line.
_NO_ENTRY = re.compile(r"!\[.*|.*(?:{{|<%).*|[\W_]*|\[!.*|(?:#\S+ *)+|~~[^~]*~~")


def days(notes: Iterable[Note]) -> dict[date, Note]:
    """One note for each day, in order. It is for reading: no file has just these fields.

    What stands under a known heading joins the list of that meaning, and `slips` has the mistakes.
    """
    found: dict[date, Note] = {}
    # Fold's own note comes last, as it holds what the person sent in the evening.
    for note in sorted(notes, key=lambda note: (note.fields["date"], is_kept(note))):
        written = under_headings(note.body)
        fields = _joined(note.fields, {name: written.get(name, []) for name in _LISTS})
        if earlier := found.get(day := fields["date"]):
            body = f"{earlier.body}\n{note.body}"
            found[day] = replace(earlier, fields=_joined(earlier.fields, fields), body=body)
        else:
            found[day] = replace(note, fields=fields)
    return found


def is_kept(daily: Note) -> bool:
    """Whether Fold may add to this daily note. Any other stays byte for byte."""
    return layout.is_layered(daily.path) and not layout.within(daily.path, "00-Inbox")


def under_headings(body: str) -> dict[str, list[str]]:
    """The entries under each heading that the catalogue knows: a list's items, or else lines."""
    found: dict[str, list[str]] = {}
    field, depth, continues = None, 0, False
    body = re.sub("[\xa0\u3000]", " ", body)
    for line in _UNWRITTEN.sub("", body).split("\n") if "# " in body else ():
        if heading := _HEADING.fullmatch(line):
            known, continues = _meanings().get(_letters(heading[2])), False
            if known or len(heading[1]) <= depth:
                field, depth = known, len(heading[1])
        elif field:
            text = line.lstrip("> \t").rstrip()
            bullet = _BULLET.match(text)
            text = re.sub(r" \^[\w-]+$", "", text[bullet.end() :] if bullet else text)
            done = field == "tomorrow_actions" and bullet and bullet[1] in ("x", "X", "-")
            if done or _NO_ENTRY.fullmatch(text) or _meanings().get(_letters(text)) == "nothing":
                continues = False
            elif continues and line[0] in " \t":  # the rest of an item, or a detail of it
                found[field][-1] += f" {text}"
            else:
                found.setdefault(field, []).append(text)
                continues = True
    return found


def _joined(first: dict[str, Any], second: dict[str, Any]) -> dict[str, Any]:
    fields = first | second
    for name in _LISTS:
        had = as_list(first.get(name, []))
        fields[name] = [*had, *(each for each in second[name] if each not in had)]
    cells = second.get("grid", {})
    fields["grid"] = first["grid"] | {a: first["grid"].get(a, {}) | cells[a] for a in cells}
    return fields


def _letters(text: str) -> str:
    return re.sub(r"[\W\d_]+", "", text.replace("&", "and").casefold())


@cache
def _meanings() -> dict[str, str]:
    """Of every language, since notes mix them."""
    tables = (Words(lang).entry("days.headings") for lang in LANGUAGES)
    return {_letters(name): field for table in tables for field in table for name in table[field]}
