"""All that the morning's broadcast could say."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, replace
from statistics import mean

from fold.gateway.apps.vault.days.candidates import lesson, repeats, situation
from fold.gateway.apps.vault.days.today import DAY, Today, milestones, scores
from fold.gateway.apps.vault.errors.causes import day_of
from fold.gateway.apps.vault.learning.points import Points
from fold.gateway.apps.vault.privacy import hiding_titles, marked, private_names
from fold.gateway.apps.vault.text import clause, shorten
from fold.gateway.apps.vault.vault import Note
from fold.gateway.apps.vault.words import Words
from fold.gateway.base.phrases import LANGUAGES

LONGEST = 200  # code points of a piece
_AHEAD = 14  # days to a milestone worth a mention
_LOW_DAY, _LOW_AREA = 2.5, 1  # the grid's mean, and any one cell


@dataclass(frozen=True, slots=True)
class Piece:
    kind: str
    source: str  # a note's path
    title: str
    text: str
    drawn_from: str = ""  # another note that it tells of


def material(today: Today) -> list[Piece]:
    """Others may be in the room, so nothing comes from a private note."""
    private = private_names(today.vault)
    pieces = (p for p in _pieces(today) if private.isdisjoint((p.source, p.drawn_from)))
    hide = hiding_titles(private)
    return [replace(piece, text=hide(piece.text)) for piece in pieces]


def _pieces(today: Today) -> Iterator[Piece]:
    vault, words, dailies = today.vault, today.words, today.dailies()

    def piece(kind: str, note: Note, text: str, other: str = "", **values: object) -> Piece:
        return Piece(kind, note.path, words(f"days.piece.{kind}", **values), text, other)

    if last := dailies.get(today.day - DAY):
        fields = last.fields
        insights = [each["text"] for each in fields["insights"] if each["confirmed"]]
        yield from (piece("insight", last, text) for text in insights + fields["lessons_learned"])
        yield from (piece("todo", last, text) for text in fields["tomorrow_actions"][:1])
        if not _tagged_bad(last):
            yield from (piece("moment", last, text) for text in fields["beautiful_moments"])
    for day, note in dailies.items():
        years = today.day.year - day.year
        if years > 0 and f"{day:%m%d}" == f"{today.day:%m%d}" and not bad_day(today, note):
            for text in note.fields["beautiful_moments"] or note.fields["lessons_learned"]:
                yield piece("memory", note, text, n=years)
    for stage in today.stages():
        for day, event, source in milestones(stage):
            if 0 <= (day - today.day).days <= _AHEAD:
                text = words("days.piece.milestone", event=event, date=words.day(day, today.day))
                yield piece("stage", stage, text, source)
    for repeat in repeats(today):
        error, plan = repeat.error, shorten(clause(repeat.plan), 100)
        whole = words("days.piece.last_time", situation=situation(error), lesson=lesson(error))
        # Only two short sentences are said, and the lesson matters more.
        short = len(whole) <= LONGEST and len(re.findall(r"[.!?;] |[。！？；].", whole)) == 1
        yield piece("warning", error, whole if short else lesson(error), repeat.source, plan=plan)
    # One point and no count, so that a backlog never makes the morning heavier.
    for due in Points(vault, today.day).queue()[:1]:
        yield piece("review", due.point, due.point.title)
    for quote in vault.notes("quote", status="admitted"):
        if not _tagged_bad(quote):
            yield piece("quote", quote, quote.fields.get("text") or quote.body)


def bad_day(today: Today, daily: Note) -> bool:
    """Whether a day should not be recalled. In doubt it is bad: leaving it out costs nothing."""
    fields, grid = daily.fields, list(scores(daily).values())
    mood = fields.get("mood")
    notes = (cell.get("note", "") for cell in fields["grid"].values())
    written = (daily.body, *notes, *fields["beautiful_moments"], *fields["lessons_learned"])
    return bool(
        marked(daily)
        or _tagged_bad(daily)
        or fields["errors_today"]
        or fields["slips"]
        or any(day_of(today.vault, e) == fields["date"] for e in today.vault.notes("error"))
        or (grid and (mean(grid) < _LOW_DAY or min(grid) <= _LOW_AREA))
        or (isinstance(mood, int | float) and mood < _LOW_DAY)
        or says("sorrow", "\n".join((*written, mood if isinstance(mood, str) else "")))
    )


def says(what: str, text: str) -> bool:
    """Whether the text has a phrase from that list, in any language: notes mix them."""
    phrases = (phrase for lang in LANGUAGES for phrase in Words(lang).entry(f"days.never.{what}"))
    return bool(re.search("|".join(phrases), text.replace("’", "'"), re.IGNORECASE))


def _tagged_bad(note: Note) -> bool:
    return any(says("tags", tag) for tag in note.fields["tags"])
