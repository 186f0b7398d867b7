"""The evening review: a draft of the day, the grid from one reply, and insights to confirm."""

import re
from collections.abc import Iterator
from datetime import date, datetime, time, timedelta
from hashlib import sha256
from typing import Any

from pydantic import BaseModel, Field

from fold.gateway.apps.vault import diary, layout
from fold.gateway.apps.vault.confirmations import Confirmation
from fold.gateway.apps.vault.days import slips
from fold.gateway.apps.vault.days.evening_text import (
    are_scores,
    is_grid,
    lines_of,
    numbers_in,
    prefixed,
)
from fold.gateway.apps.vault.days.ledger import Ask
from fold.gateway.apps.vault.days.today import DAY, Today, scores
from fold.gateway.apps.vault.errors.causes import day_of, name_of
from fold.gateway.apps.vault.model import Model
from fold.gateway.apps.vault.privacy import private_paths, without_links
from fold.gateway.apps.vault.schemas import GRID
from fold.gateway.apps.vault.vault import MACHINE, PERSON, Note, Vault, Writer

MOST_INSIGHTS = 2
_THINK_AFTER = timedelta(minutes=30)  # so that the draft can use what the person has answered
_LISTED = 20
_FEELINGS = ("mood", "energy")
_TO_CORRECT = timedelta(hours=2)
_TASK = (
    "These are one person's records of their day. Write up to two insights that the records "
    "support, each one kind sentence of under 60 characters. Never blame. If there is none, "
    "give an empty list."
)


class _Insight(BaseModel):
    text: str = Field(min_length=1, max_length=200)
    confidence: float = Field(ge=0, le=1)


class _Insights(BaseModel):
    insights: list[_Insight] = Field(max_length=MOST_INSIGHTS)


def draft(today: Today) -> Iterator[str]:
    """Only adds to the daily note. An evening that was missed is not made up for."""
    if today.now < today.at(today.settings.evening):
        return
    vault, words = today.vault, today.words
    note = _daily(vault, today.day)
    if not (note and "draft" in note.fields) and any((records := _records(today)).values()):
        note = note or daily(vault, today.day, today.now, MACHINE)
        known = note.fields["errors_today"]
        changes = {
            "errors_today": known + [e.id for e in records["errors"] if e.id not in known],
            "draft": {name: len(notes) for name, notes in records.items()},
        }
        lines = [f"\n## {words('days.evening.heading')}\n"]
        for name, notes in records.items():
            if notes:
                links = ", ".join(each.link for each in notes[:_LISTED])
                lines.append(f"- {words(f'days.evening.{name}', n=len(notes))} {links}")
        vault.edit(note, changes, by=MACHINE, now=today.now, append="\n".join(lines))
        yield words("days.did.drafted", path=note.path)
    scored = scores(today.dailies().get(today.day))
    asked = any(ask.subject == str(today.day) for ask in today.asked("evening"))
    if not (today.muted or asked or len(scored) >= len(GRID)):
        _ask(today, subject=str(today.day))


def correct(today: Today, ask: Ask, sent: str) -> None:
    """Ask again, as the scores that were sent are not nine from 0 to 5."""
    numbers = numbers_in(sent)
    key = "miscounted" if len(numbers) != len(GRID) else "out_of_range"
    summary = today.words(f"days.evening.{key}", n=len(numbers))
    ask.closed = True
    _ask(today, summary, subject=ask.subject, until=max(ask.until, today.now + _TO_CORRECT))


def _ask(today: Today, problem: str = "", **more: Any) -> None:
    words = today.words
    areas = words("days.comma").join(words(f"reports.area.{area}") for area in GRID)
    # All in the summary, which the alert has. An answer to an unread body would be called stale.
    summary = f"{problem} {words('days.evening.summary', areas=areas)}".strip()
    rings = "evening" in today.settings.ring
    today.ask("evening", words("days.evening.title"), summary, rings=rings, **more)


def think(today: Today) -> Iterator[str]:
    """The model's insights, which count for nothing until they are confirmed."""
    vault = today.vault
    if today.now < today.at(today.settings.evening) + _THINK_AFTER or today.is_done("insights"):
        return
    whole, model = today.dailies().get(today.day), Model.of(vault)
    if whole and model and whole.path not in (private := private_paths(vault)):
        told = ("grid", "lessons_learned", "beautiful_moments", "tomorrow_actions")
        material = {key: whole.fields[key] for key in told} | {
            name: [name_of(each) for each in notes[:_LISTED] if each.path not in private]
            for name, notes in _records(today).items()
        }
        material["notes"] = without_links(whole.body, private)[:3000]
        answer = model.ask(_TASK, material, _Insights)
        note = daily(vault, today.day, today.now, MACHINE)
        had = note.fields["insights"]
        if answer.insights and not any("drafted_by" in insight for insight in had):
            marks = {"confirmed": False, "drafted_by": model.name}
            new = [insight.model_dump() | marks for insight in answer.insights]
            vault.edit(note, {"insights": had + new}, by=MACHINE, now=today.now)
            yield today.words("days.did.insights", n=len(new))
    today.mark_done("insights")


def answer(vault: Vault, day: date, text: str, at: datetime) -> tuple[bool, str]:
    """Put a reply in that day's note, a line at a time.

    Returns whether it held the grid, and any line of scores that could not be used.
    """
    note, lines, rest = daily(vault, day, at, PERSON), lines_of(text), []
    grids = [line for line in lines if is_grid(line)]
    wrong = "" if grids else next(filter(are_scores, lines), "")
    fields: dict[str, Any] = {}
    for line in lines:
        key, said = prefixed(line)
        if grids and line == grids[-1]:
            grid, given = note.fields["grid"], zip(GRID, numbers_in(line), strict=True)
            fields["grid"] = grid | {a: grid.get(a, {}) | {"score": n} for a, n in given}
        elif key in _FEELINGS and re.fullmatch("[0-5０-５]", said):
            fields[key] = int(said)
        elif key == "body":
            rest.append(said)
        elif key and key not in _FEELINGS and said:
            entry = slips.record(vault, day, said, at, PERSON) if key == "errors_today" else said
            fields[key] = list(dict.fromkeys([*fields.get(key, note.fields[key]), entry]))
        elif line != wrong:
            rest.append(line)
    more = "\n" + "\n".join(rest) + "\n"
    vault.edit(
        note, fields, by=PERSON, now=at, append=more if rest and more not in note.body else ""
    )
    return bool(grids), wrong


def daily(vault: Vault, day: date, now: datetime, by: Writer) -> Note:
    """That day's review, which is begun if there is none."""
    path = f"{layout.HOMES['daily'][1].format(month=f'{day:%Y-%m}')}/{day}.md"
    return _daily(vault, day) or vault.create("daily", {"date": day}, by=by, now=now, path=path)


def waiting(vault: Vault, day: date) -> list[Confirmation]:
    """The unconfirmed insights of that day and the one before."""
    return [asked for asked, note, _ in _unconfirmed(vault) if note.fields["date"] >= day - DAY]


def settle(vault: Vault, id: str, choice: str, now: datetime) -> bool:
    for asked, note, insight in _unconfirmed(vault):
        if asked.id == id and choice in asked.choices:
            kept = [insight | {"confirmed": True}] if choice == asked.choices[0] else []
            rest = [
                n for each in note.fields["insights"] for n in (kept if each is insight else [each])
            ]
            vault.edit(note, {"insights": rest}, by=PERSON, now=now)
            return True
    return False


def _unconfirmed(vault: Vault) -> Iterator[tuple[Confirmation, Note, dict[str, Any]]]:
    title = vault.words("days.evening.insight")
    choices = (vault.words("days.choice.true"), vault.words("days.choice.untrue"))
    for note in _reviews(vault):
        for insight in note.fields["insights"]:
            if not insight["confirmed"]:
                text = insight["text"]
                id = f"insight-{sha256(repr((note.path, text)).encode()).hexdigest()[:12]}"
                face = title, text, text, choices
                yield Confirmation(id, "insight", note.path, *face), note, insight


def _reviews(vault: Vault) -> list[Note]:
    return [note for note in vault.notes("daily") if diary.is_kept(note)]


def _daily(vault: Vault, day: date) -> Note | None:
    return next((note for note in _reviews(vault) if note.fields["date"] == day), None)


def _records(today: Today) -> dict[str, list[Note]]:
    vault = today.vault
    points = {note.id: note for note in vault.notes("kp")}
    reviews = [r.fields for r in vault.notes("review") if vault.today(r.fields["at"]) == today.day]
    reviewed = [(points[r["kp"]], r["rating"]) for r in reviews if r["kp"] in points]
    return {
        "errors": [error for error in vault.notes("error") if day_of(vault, error) == today.day],
        "recalled": [point for point, rating in reviewed if rating > 1],
        "to_revisit": [point for point, rating in reviewed if rating == 1],
        "captured": today.captured(today.at(time())),
    }
