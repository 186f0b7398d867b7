"""What a report shows, field by field.

Each field is made by one method, and holds only what its name says. A public page is built from
the listed fields alone, so the rest never reach its template. Nor does any private note.
"""

import math
from collections import Counter
from collections.abc import Iterable
from contextlib import suppress
from datetime import date, timedelta
from functools import cached_property
from statistics import fmean
from typing import Any, get_args

from fold.gateway.apps.vault import diary
from fold.gateway.apps.vault.errors.causes import name_of
from fold.gateway.apps.vault.errors.patterns import recurring
from fold.gateway.apps.vault.learning.mastery import KINDS, PASS
from fold.gateway.apps.vault.privacy import private_paths
from fold.gateway.apps.vault.reports.periods import Period
from fold.gateway.apps.vault.rules import confirmed
from fold.gateway.apps.vault.schemas import GRID, Category
from fold.gateway.apps.vault.text import shorten
from fold.gateway.apps.vault.times import read_day
from fold.gateway.apps.vault.vault import Note, Vault
from fold.gateway.apps.vault.yamlread import as_list

Json = dict[str, Any]
LEVELS = ("L0", "L1", "L2", "L3", "L4")
CAUSES = (*get_args(Category), "waiting")
_SOON = timedelta(days=3)


class Figures:
    def __init__(self, vault: Vault, period: Period, today: date, *, public: bool = False) -> None:
        self._vault, self._period, self._public = vault, period, public
        self._until = min(today, period.last)
        self._hidden = private_paths(vault) if public else frozenset()

    def radar(self) -> Json:
        days = {
            day: [_score(cells.get(a)) for a in GRID] for day, cells in self._grids(self._period)
        }
        before = [] if self._public else [cells for _, cells in self._grids(self._period.previous)]
        return {
            "average": [_mean(scores[n] for scores in days.values()) for n in range(len(GRID))],
            "before": [_mean(_score(cells.get(area)) for cells in before) for area in GRID],
            "days": {day: scores for day, scores in days.items() if _mean(scores) is not None},
        }

    def trends(self) -> Json:
        dailies = {note.fields["date"]: note.fields for note in self._dailies(self._period)}
        found = [dailies.get(day, {}) for day in self._period.days]
        return {
            "grid": [_mean(map(_score, each.get("grid", {}).values())) for each in found],
            "mood": [_score(each.get("mood")) for each in found],
            "energy": [_score(each.get("energy")) for each in found],
        }

    def moments(self) -> list[Json]:
        return [
            {"day": note.fields["date"], "text": text}
            for note in self._dailies(self._period)
            for text in note.fields["beautiful_moments"]
        ]

    def insights(self) -> list[Json]:
        """A model's draft is not the person's insight until they confirm it."""
        found = []
        for fields in (note.fields for note in self._dailies(self._period)):
            agreed = [each["text"] for each in fields["insights"] if each["confirmed"]]
            found += [
                {"day": fields["date"], "text": t} for t in fields["lessons_learned"] + agreed
            ]
        return found

    def errors(self) -> Json:
        everything, new = self._errors(), self._new_errors()
        repeats = {note.id for _, members in self._patterns() for note in members[1:]}
        severities = Counter(note.fields.get("severity") for note in new)
        causes = Counter(
            note.fields["root_cause"].get("category") if confirmed(note) else "waiting"
            for note in new
        )
        blocked = [day for note in everything for day in _days(note.fields.get("blocked"))]
        return {
            "new": len(new),
            "repeated": sum(note.id in repeats for note in new),
            "blocked": sum(day in self._period for day in blocked),
            "severity": [severities[level] for level in range(1, 6)],
            "causes": {cause: causes[cause] for cause in CAUSES if causes[cause]},
        }

    def patterns(self) -> Json:
        seen = [each for each in self._patterns() if self._day(each[1][-1]) in self._period]
        top = sorted(seen, key=lambda pattern: -len(pattern[1]))[:5]
        return {
            "top": [(title, len(members)) for title, members in top],
            "errors": [
                {"day": self._day(note), "text": note.fields.get("situation") or note.title}
                for note in self._new_errors()
            ],
        }

    def mastery(self) -> list[int]:
        levels = Counter(self._levels([self._until])[0])
        return [levels[level] for level in range(len(LEVELS))]

    def progress(self) -> list[float | None]:
        """The mean level of mastery at the end of each day."""
        days = self._period.days
        means = (_mean(levels) for levels in self._levels(days))
        return [mean if day <= self._until else None for day, mean in zip(days, means, strict=True)]

    def reviews(self) -> Json:
        done = Counter(
            (self._day(note), note.fields.get("correct", note.fields["rating"] > 1))
            for note in self._notes("review")
        )
        passed, failed = ([done[day, how] for day in self._period.days] for how in (True, False))
        return {"passed": passed, "failed": failed}

    def forgetting(self) -> list[Json]:
        found = []
        for note in self._notes("kp"):
            due, level = self._due(note), self._level(note, self._until)
            if due and level is not None and due <= self._until + _SOON:
                late = (self._until - due).days
                found.append({"text": note.title, "level": LEVELS[level], "late": late})
        return sorted(found, key=lambda each: -each["late"])

    def stages(self) -> list[Json]:
        found = []
        for note in self._notes("stage"):
            start, end = note.fields.get("start"), note.fields.get("end")
            if (start and start > self._period.last) or (end and end < self._period.first):
                continue
            marks = sorted(
                (mark["date"], mark.get("event") or mark.get("decision") or "")
                for mark in note.fields["timeline"]
                if "date" in mark and not self._hides(mark.get("source_ref"))
            )
            behind = [mark for mark in marks if mark[0] <= self._until]
            shown = behind[-4:] + marks[len(behind) :][:3]
            length = (end - start).days + 1 if start and end and end >= start else None
            gone = max(0, (self._until - start).days + 1) if start else 0
            found.append(
                {
                    "title": note.title,
                    "goal": note.fields.get("goal"),
                    "days": (min(gone, length), length) if length else None,
                    "marks": (len(behind), len(marks)) if marks else None,
                    "timeline": [{"day": d, "text": t, "ahead": d > self._until} for d, t in shown],
                }
            )
        return found

    def quotes(self) -> list[Json]:
        """The period's own, then the strongest of the rest.

        One admitted without the person is shown in the week that it came, for their veto.
        """
        new, old = [], []
        for note in self._notes("quote", status="admitted"):
            fields, day = note.fields, self._day(note)
            text, theirs = fields.get("text") or note.body.strip(), fields["confirmed"]
            if not text or (self._public and not theirs):
                continue
            quote = {"text": shorten(text, 600), "strength": fields.get("strength", 0)}
            if not self._public:
                quote |= {"reading": fields.get("my_reading"), "veto": not theirs and note.path}
            if day in self._period:
                new.append(quote)
            elif theirs and (day is None or day < self._period.first):
                old.append(quote)
        return new + sorted(old, key=lambda quote: -quote["strength"])[: max(0, 5 - len(new))]

    def _notes(self, type: str, **where: object) -> list[Note]:
        return [note for note in self._vault.notes(type, **where) if note.path not in self._hidden]

    def _hides(self, name: object) -> bool:
        source = self._vault.find(str(name)) if name and self._hidden else None
        return bool(source and source.path in self._hidden)

    def _dailies(self, period: Period) -> list[Note]:
        found = (note for note in self._notes("daily") if note.fields["date"] in period)
        return list(diary.days(found).values())

    def _grids(self, period: Period) -> list[tuple[date, Json]]:
        return [(note.fields["date"], note.fields["grid"]) for note in self._dailies(period)]

    def _errors(self) -> list[Note]:
        """Oldest first, up to the period's end."""
        dated = ((self._day(note) or date.min, note) for note in self._notes("error"))
        return [note for day, note in sorted(dated, key=lambda x: x[0]) if day <= self._period.last]

    def _new_errors(self) -> list[Note]:
        return [note for note in self._errors() if self._day(note) in self._period]

    def _patterns(self) -> list[tuple[str, list[Note]]]:
        """Each with its errors up to the period's end. One that no run has noted yet counts too."""
        errors, noted = self._errors(), self._notes("pattern")
        groups = [(n.title, set(map(str, as_list(n.fields.get("errors", []))))) for n in noted]
        for group in recurring(self._vault, errors):
            ids = {error.id for error in group}
            if known := next((named for _, named in groups if named & ids), None):
                known |= ids
            else:
                groups.append((name_of(group[0]), ids))
        found = ((title, [e for e in errors if e.id in ids]) for title, ids in groups)
        return [(title, members) for title, members in found if len(members) > 1]

    def _levels(self, days: list[date]) -> list[list[int]]:
        points = self._notes("kp")
        levels = ((self._level(point, day) for point in points) for day in days)
        return [[level for level in each if level is not None] for each in levels]

    def _level(self, point: Note, day: date) -> int | None:
        """Its level at the end of that day, or None if it had not been begun."""
        evidence = [each for each in point.fields["mastery_evidence"] if "at" in each]
        changes = [(each["at"], each["from"]) for each in evidence if each.get("from") in LEVELS]
        changes += (
            (self._vault.today(review["at"]), review["mastery_before"])
            for review in self._reviews.get(point.id, [])
            if "mastery_before" in review
        )
        if day < min([self._day(point) or date.min, *(when for when, _ in changes)]):
            return None
        later = sorted((each for each in changes if each[0] > day), key=lambda each: each[0])
        until, level = later[0] if later else (date.max, point.fields["mastery"])
        # Evidence written by hand does not say what it changed. A pass is worth one level, and a
        # point whose evidence all came later had not been tested.
        unsaid = [e for e in evidence if "from" not in e and day < e["at"] < until]
        if unsaid and all(e.get("at", day) > day for e in point.fields["mastery_evidence"]):
            return 0
        passes = sum(e["kind"] in KINDS and e.get("score", PASS) >= PASS for e in unsaid)
        return max(LEVELS.index(level) - passes, min(LEVELS.index(level), 1))

    def _due(self, point: Note) -> date | None:
        """When it was due, as things stood at the period's end."""
        today, reviews = self._vault.today, self._reviews.get(point.id, [])
        later = next((review for review in reviews if today(review["at"]) > self._until), None)
        due = later.get("due_before") if later else point.fields.get("retention", {}).get("due")
        return today(due) if due else None

    @cached_property
    def _reviews(self) -> dict[str, list[Json]]:
        """The fields of each point's reviews, oldest first."""
        found: dict[str, list[Json]] = {}
        for note in sorted(self._notes("review"), key=lambda note: note.fields["at"]):
            found.setdefault(note.fields["kp"], []).append(note.fields)
        return found

    def _day(self, note: Note) -> date | None:
        return note.day(self._vault.config.zone)


def _score(cell: object) -> float | None:
    value = cell.get("score") if isinstance(cell, dict) else cell
    return float(value) if isinstance(value, int | float) and 0 <= value <= 5 else None


def _mean(values: Iterable[float | None]) -> float | None:
    known = [value for value in values if value is not None]
    return math.floor(fmean(known) * 100 + 0.5) / 100 if known else None


def _days(written: object) -> list[date]:
    days = []
    for each in written if isinstance(written, list) else [written]:
        with suppress(ValueError):
            days.append(read_day(each))
    return days
