"""The four rules that give a context pack its warnings."""

import re
from collections import Counter
from collections.abc import Iterator
from datetime import timedelta

from fold.gateway.apps.vault.context.pack import Caution
from fold.gateway.apps.vault.context.question import Question
from fold.gateway.apps.vault.learning.points import minutes
from fold.gateway.apps.vault.links import prose
from fold.gateway.apps.vault.rules import confirmed
from fold.gateway.apps.vault.schemas import GRID
from fold.gateway.apps.vault.settings import ContextSettings
from fold.gateway.apps.vault.terms import wordings
from fold.gateway.apps.vault.text import clause
from fold.gateway.apps.vault.vault import Note

_EACH = 2  # warnings of one rule; more would not be read
_ON_GOAL = 0.4  # the cosine at which a record has to do with a goal
# A daily note names the goal in these whether or not the day was spent on it.
_NOT_ACTIVITY = ("mainline_calibration", "tomorrow_actions", "insights")


def cautions(question: Question) -> list[Caution]:
    rules = (_error_recurrence, _missing_prerequisite, _review_due, _stage_drift)
    return [each for rule in rules for each in list(rule(question))[:_EACH]]


def _error_recurrence(question: Question) -> Iterator[Caution]:
    words = question.vault.words
    alike = [match for match in question.errors if match.alike]
    for match in sorted(alike, key=lambda match: not confirmed(match.note)):
        error, fields = match.note, match.note.fields
        day = question.day_of(error)
        told = {
            "when": words("context.on", date=day) if day else words("context.once"),
            "situation": clause(fields.get("situation") or error.title),
        }
        parts = [words(f"context.error.{'confirmed' if confirmed(error) else 'proposed'}", **told)]
        for name in ("judgment_then", "actual_result", "blocking_action"):
            if confirmed(error) and name in fields:
                parts.append(words(f"context.error.{name}", text=clause(fields[name])))
        text = words("context.space").join(parts)
        yield Caution("error_recurrence", error.id, round(match.score, 2), text, match.by)


def _missing_prerequisite(question: Question) -> Iterator[Caution]:
    named = set()
    for point, sureness in question.touched:
        for weak in question.points.missing(point):
            if weak.id not in named:
                named.add(weak.id)
                text = question.vault.words(
                    "context.prerequisite",
                    point=point.title,
                    weak=weak.title,
                    level=question.level(weak),
                    minutes=max(1, round(minutes(weak))),
                )
                yield Caution("missing_prerequisite", weak.id, round(sureness, 2), text)


def _review_due(question: Question) -> Iterator[Caution]:
    """It counts the day's queue, never the backlog behind it."""
    least = question.vault.config.section(ContextSettings).review_value
    worthy = [due for due in question.due if round(due.value, 6) >= least]
    if worthy:
        named = max(worthy, key=lambda due: due.failed_last)
        key = f"context.review.{'failed' if named.failed_last else 'due'}"
        text = question.vault.words(key, n=len(question.due), point=named.point.title)
        yield Caution("review_due", named.point.id, 1.0, text)


def _stage_drift(question: Question) -> Iterator[Caution]:
    """Warns after some days in a row away from a stage's goal. A day with no record is not one."""
    index, length = question.index, question.vault.config.section(ContextSettings).drift_days
    if not question.stages:
        return
    days = [question.today - timedelta(days=n) for n in range(length + 1)]
    by_day = [[note for note in index.records(day) if _activity(note)] for day in days]
    start = 0 if by_day[0] else 1  # today may have only begun
    if not all(by_day[start : start + length]):
        return
    records = [note for notes in by_day[start : start + length] for note in notes]
    since = days[start + length - 1]
    reviewed = [question.points.named.get(note.fields["kp"]) for note in records if _reviews(note)]
    touched = records + [point for point in reviewed if point]
    (done,) = wordings(["\n".join(map(_activity, touched))])
    paths = {note.path for note in touched}
    for stage in question.stages:
        goal = stage.fields.get("goal")
        if not goal or stage.fields.get("start", since) > since or stage.fields["scope"] == "life":
            continue
        aim = " ".join([stage.title, goal, *stage.fields["tags"]])
        links = index.links(stage)
        marks = (mark.get("date") for mark in stage.fields["timeline"])
        if (
            wordings([aim])[0].found_in(done) >= 1
            or any(note.path in paths for note in links.incoming + links.outgoing)
            or any(day and since <= day <= question.today for day in marks)
            or index.closest(goal, touched) >= _ON_GOAL
        ):
            continue
        topic = _topic(question, records)
        key = f"context.drift.{'topic' if topic else 'plain'}"
        text = question.vault.words(key, n=length, goal=clause(goal), topic=topic)
        yield Caution("stage_drift", stage.id, 1.0, text)


def _reviews(note: Note) -> bool:
    return note.type == "review"


def _activity(note: Note) -> str:
    """What a record says was done. An unfilled template says nothing."""
    fields = {name: value for name, value in note.fields.items() if name not in _NOT_ACTIVITY}
    body = re.sub(r"(?m)^#+ .*|^[-*] *(\[ \])? *$|<!--.*?-->|%%.*?%%", "", note.body[:4000])
    title = "" if note.type == "daily" else note.title
    return "\n".join([title, *(text[:4000] for text in prose(fields)), body]).strip()


def _topic(question: Question, records: list[Note]) -> str | None:
    """The tag, or the area of the grid, that most of the records' topics are."""
    topics = Counter(tag for note in records for tag in note.fields["tags"] if not _reviews(note))
    for note in records:
        grid = note.fields["grid"] if note.type == "daily" else {}
        areas = [area for area, cell in grid.items() if cell.get("note")]
        for area in ["learning"] if _reviews(note) else areas:
            topics[question.vault.words(f"reports.area.{area}") if area in GRID else area] += 1
    return next((name for name, n in topics.most_common(1) if 2 * n > topics.total() > 1), None)
