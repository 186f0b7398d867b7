"""Faults that a schema cannot see: in the config, and between one note and another."""

import re
from collections.abc import Iterator
from datetime import date
from difflib import get_close_matches
from functools import cache

from fold.gateway.apps.vault import notes, rules
from fold.gateway.apps.vault.faults import Fault, Unreadable
from fold.gateway.apps.vault.learning.points import Points
from fold.gateway.apps.vault.schemas import GRID, SCHEMAS
from fold.gateway.apps.vault.settings import SECTIONS
from fold.gateway.apps.vault.vault import Note, Vault

_REFERENCES = {
    "raw": {"binary_ref": "pointer"},
    "error": {"related_kp": "kp"},
    "principle": {"derived_from": "error"},
    "review": {"kp": "kp"},
    "daily": {"errors_today": "error"},
}
_PROSE = (
    *("title", "text", "goal", "state_now", "situation", "trigger", "judgment_then", "cost"),
    *("actual_result", "blocking_action", "verification", "my_reading", "mainline_calibration"),
)

Found = Iterator[tuple[tuple[str | int, ...], str, str]]


def graph_faults(vault: Vault) -> list[Fault]:
    """Those of the dependencies between knowledge points."""
    return Points(vault, date.min).graph.faults


def faults(vault: Vault) -> Iterator[Fault]:
    yield from _config(vault)
    typed = []
    for note in vault.notes():
        if vault.habits.is_own(note.path):
            data = (vault.root / note.path).read_bytes()
            yield from notes.passed_over(note.path, data, vault.config.zone, vault.habits)
        elif note.type != "note":
            typed.append(note)
    named = {(note.type, note.name): note for note in typed}
    named |= {(note.type, note.id): note for note in reversed(typed)}
    # A note that is there but cannot be read has its own fault.
    broken = {fault.path.rpartition("/")[2][:-3] for fault in vault.faults}
    for note in typed:
        for place, code, problem in (*_alone(note), *_related(note, named, broken)):
            source = notes.split(note.path, (vault.root / note.path).read_bytes())
            yield Fault(note.path, source.line(*place), code, problem)
        if note.type != "raw" and "compiled_by" not in note.fields:
            yield from _cut_off(vault, note)


def _cut_off(vault: Vault, note: Note) -> Iterator[Fault]:
    """To YAML, `Merged PR #12 unread` is `Merged PR` and a comment."""
    source = notes.split(note.path, (vault.root / note.path).read_bytes())
    for name, kept, start in re.findall(r"(?m)^(\w+): +([^#\r\n]+?) +(#[^\s#]+)", source.front):
        if note.fields.get(name) == kept and name in _PROSE:
            problem = f"the words from {start} on are not read; put the whole value in quotes"
            yield Fault(note.path, source.line(name), "cut_off", problem)


def _config(vault: Vault) -> Iterator[Fault]:
    known = ("format", "lang", "timezone", *(section.key for section in SECTIONS))
    for key in vault.config.values.keys() - known:
        hint = f"; did you mean {near}?" if (near := _nearest(key, known)) else ""
        yield vault.config.fault((key,), f"{key} is not a known setting{hint}")
    for section in SECTIONS:
        try:
            vault.config.section(section)
        except Unreadable as bad:
            yield from bad.faults


@cache
def _nearest(name: str, known: tuple[str, ...]) -> str | None:
    return next(iter(get_close_matches(name.lower(), known, 1, 0.86)), None)


def _alone(note: Note) -> Found:
    fields, known = note.fields, tuple(SCHEMAS[note.type].model_fields)
    for name in fields.keys() - {"type", *known} if note.type != "raw" else ():
        if (near := _nearest(name, known)) and (not fields.get(near) or name.lower() == near):
            yield (name,), "misspelt", f"{name} is not read; did you mean {near}?"
    if note.type == "kp" and fields["mastery"] != "L0" and not fields["mastery_evidence"]:
        yield ("mastery",), "no_evidence", f"mastery is {fields['mastery']}, with no evidence"
    if note.type == "daily":
        for area in fields["grid"].keys() - GRID:
            yield ("grid", area), "bad_field", f"{area} is not one of: {', '.join(GRID)}"
    if note.type == "stage" and fields.get("end", date.max) < fields.get("start", date.min):
        yield ("end",), "bad_field", "the stage ends before it starts"


def _related(note: Note, named: dict[tuple[str, str], Note], broken: set[str]) -> Found:
    fields = note.fields
    if (first := named[note.type, note.id]) is not note and (note.type != "raw" or "id" in fields):
        yield ("id",), "duplicate_id", f"{note.id} is also the id of {first.path}"
    for name, kind in _REFERENCES.get(note.type, {}).items():
        value = fields.get(name, [])
        for at, target in enumerate(value if isinstance(value, list) else [value]):
            if (kind, target) not in named and target not in broken:
                yield (name, at), "unknown_id", f"{name} names {target}, which is no {kind} note"
    if note.type == "principle" and fields["status"] in ("proposed", "active"):
        errors = {e.path: e for i in fields["derived_from"] if (e := named.get(("error", i)))}
        if (count := sum(map(rules.confirmed, errors.values()))) < 2:
            problem = f"a principle needs two confirmed errors, and this has {count}"
            yield ("derived_from",), "unfounded", problem
