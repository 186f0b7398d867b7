"""The questions that the notes give cause for, each with its points."""

from collections.abc import Iterator
from dataclasses import dataclass
from datetime import time
from itertools import pairwise

from fold.gateway.apps.vault.days.today import DAY, Today, milestones, scores
from fold.gateway.apps.vault.errors.causes import cause, day_of, instructive, name_of
from fold.gateway.apps.vault.errors.patterns import recurring
from fold.gateway.apps.vault.learning.points import Points
from fold.gateway.apps.vault.rules import confirmed
from fold.gateway.apps.vault.schemas import GRID
from fold.gateway.apps.vault.search.index import Index
from fold.gateway.apps.vault.text import clause, unlinked
from fold.gateway.apps.vault.vault import Note

BLOCKING, RECURRENCE, MILESTONE, OVERDUE, UNFILED, REFLECTION = 40, 35, 25, 20, 15, 10
_NEAR = 7  # days to a milestone
_RUN = 3  # days in a row that make a trend
_WORTH_FILING = 70  # a verdict's score
_BUSY = 2  # times the usual number of captures
_MOST_PLANS = 30


@dataclass(frozen=True, slots=True)
class Candidate:
    kind: str  # capture, reflection, learning, stage, calibration or recurrence
    subject: str
    path: str
    points: int
    title: str
    summary: str
    meanings: tuple[str, ...]  # of its choices, before "Not useful"
    detail: str = ""
    drawn_from: tuple[str, ...] = ()  # the other notes that it tells of


def candidates(today: Today) -> list[Candidate]:
    sources = (_repeats, _learning, _stages, _unfiled, _unexplained, _too_smooth, _falling)
    return [candidate for source in sources for candidate in source(today)]


@dataclass(frozen=True, slots=True)
class Repeat:
    error: Note
    plan: str
    source: str  # the path of the note that has the plan


def repeats(today: Today) -> list[Repeat]:
    """The confirmed errors that the person's latest plans and notes are like."""
    errors = {e.path for e in today.vault.notes("error") if confirmed(e) and instructive(e)}
    dailies = today.dailies()
    days = [dailies[day] for day in (today.day, today.day - DAY) if day in dailies]
    plans = [(unlinked(plan), note) for note in days for plan in note.fields["tomorrow_actions"]]
    # What was saved from elsewhere says nothing of what the person is about to do.
    own = (n for n in today.captured(today.now - DAY) if n.fields["origin"] in ("manual", "voice"))
    plans += ((note.text[:500], note) for note in own if not note.fields.get("source_uri"))
    if not (errors and plans):
        return []
    with Index(today.vault) as index:
        matches = [
            (match.score, Repeat(match.note, plan, note.path))
            for plan, note in plans[:_MOST_PLANS]
            for match in index.similar(plan, 3, ["error"], plan=note.type == "daily")
            if match.alike and match.note.path in errors
        ]
    best: dict[str, Repeat] = {}
    for _, repeat in sorted(matches, key=lambda each: -each[0]):
        best.setdefault(repeat.error.path, repeat)
    return list(best.values())


def situation(error: Note) -> str:
    return clause(error.fields.get("situation") or name_of(error))


def lesson(error: Note) -> str:
    fields = error.fields
    return str(fields.get("blocking_action") or fields.get("actual_result") or name_of(error))


def _repeats(today: Today) -> Iterator[Candidate]:
    words = today.words
    for repeat in repeats(today):
        day = day_of(today.vault, error := repeat.error)
        when = day and words.day(day, today.day)
        title = words("days.ask.repeat", date=when) if when else words("days.ask.again")
        keys = ("situation", "judgment_then", "actual_result", "blocking_action")
        story = " → ".join(error.fields[key] for key in keys if key in error.fields)
        told = {"plan": clause(repeat.plan), "situation": situation(error), "lesson": lesson(error)}
        said = title, words("days.ask.repeat_more", **told), ("avoided", "different"), story
        yield Candidate("recurrence", error.id, error.path, RECURRENCE, *said, (repeat.source,))


def _learning(today: Today) -> Iterator[Candidate]:
    points, words = Points(today.vault, today.day), today.words
    queue = points.queue()
    due = {each.point.id for each in queue}
    for blocked in points.blocked():
        point = blocked.point
        if blocked.struggling or point.id in due:
            first = next(iter(points.backfill(blocked.by)), blocked.by)
            summary = words("days.ask.blocked_on", point=point.title, first=first.title)
            said = words("days.ask.blocked"), summary, ("backfill", "later")
            chain = (*points.backfill(blocked.by), blocked.by, point)
            more = " → ".join(n.title for n in chain), tuple(n.path for n in chain)
            yield Candidate("learning", point.id, first.path, BLOCKING, *said, *more)
    if late := next((each.point for each in queue if each.overdue_days), None):
        summary = words("days.ask.due_first", title=late.title)
        said = words("days.ask.due"), summary, ("start", "later")
        yield Candidate("learning", f"due-{today.day}", "", OVERDUE, *said, "", (late.path,))


def _stages(today: Today) -> Iterator[Candidate]:
    for stage in today.stages():
        for day, event, source in milestones(stage):
            if 0 < (left := (day - today.day).days) <= _NEAR:
                title = today.words("days.ask.milestone", n=left)
                summary = today.words("days.ask.progress", event=event)
                said = title, summary, ("on_track", "slipping"), "", (source,)
                yield Candidate("stage", f"{stage.id}@{day}", stage.path, MILESTONE, *said)


def _unfiled(today: Today) -> Iterator[Candidate]:
    vault, fresh = today.vault, {note.id: note for note in today.captured(today.now - DAY)}
    filed = {source for wiki in vault.notes("wiki") for source in wiki.fields["sources"]}
    for verdict in sorted(vault.notes("verdict"), key=lambda v: -v.fields.get("score", 0)):
        fields, raw = verdict.fields, fresh.get(verdict.fields.get("source_raw", ""))
        worth = fields["verdict"] == "worth_read" or fields.get("score", 0) >= _WORTH_FILING
        if raw and worth and fields["verdict"] != "skip" and raw.id not in filed:
            said = today.words("days.ask.unfiled"), raw.title, ("keep", "let_go")
            more = fields.get("reason", ""), (verdict.path,)
            yield Candidate("capture", raw.id, raw.path, UNFILED, *said, *more)


def _unexplained(today: Today) -> Iterator[Candidate]:
    days = (today.day - DAY, today.day - 2 * DAY)  # the second, for a question that had to wait
    errors = today.vault.notes("error")
    bare = [e for e in errors if not cause(e) and day_of(today.vault, e) in days]
    again = {error.path for group in recurring(today.vault) for error in group} if bare else set()
    for error in bare:
        points = REFLECTION + RECURRENCE * (error.path in again)
        said = today.words("days.ask.unexplained"), name_of(error), ("avoidable", "luck")
        yield Candidate("reflection", error.id, error.path, points, *said)


def _too_smooth(today: Today) -> Iterator[Candidate]:
    """Three days with no error, and at least twice the captures of the month before."""
    start = today.at(time(), today.day - _RUN * DAY)
    lately = len(today.captured(start))
    usual = (len(today.captured(start - 30 * DAY)) - lately) / 30
    days = (day_of(today.vault, error) for error in today.vault.notes("error"))
    if lately >= _BUSY * _RUN * max(1, usual) and not any(d and d >= start.date() for d in days):
        said = today.words("days.ask.smooth"), today.words("days.ask.smooth_more"), ("useful",)
        yield Candidate("reflection", "smooth", "", REFLECTION, *said)


def _falling(today: Today) -> Iterator[Candidate]:
    """Three days in a row, each lower than the one before it."""
    dailies = today.dailies()
    days = [scores(dailies.get(today.day - n * DAY)) for n in range(_RUN + 1, 0, -1)]
    for area in GRID:
        if all(area in day for day in days) and all(a[area] > b[area] for a, b in pairwise(days)):
            summary = today.words("days.ask.falling_more", area=today.words(f"reports.area.{area}"))
            said = today.words("days.ask.falling"), summary, ("useful",)
            yield Candidate("calibration", area, "", REFLECTION, *said)
