"""Mistakes that the person wrote in a day's note, or sent in the evening, become error notes."""

from collections.abc import Iterator
from datetime import date, datetime
from difflib import SequenceMatcher
from hashlib import sha256

from fold.gateway.apps.vault import diary
from fold.gateway.apps.vault.days.today import Today
from fold.gateway.apps.vault.text import shorten, unlinked
from fold.gateway.apps.vault.vault import MACHINE, Note, Vault, Writer

_REWORDED = 0.6  # how alike two lines are if one is an edit of the other


def take(today: Today) -> Iterator[str]:
    """Each line is taken once, so a deleted error stays deleted. Today's wait for the evening."""
    vault, taken = today.vault, today.ledger.slips
    over = today.now >= today.at(today.settings.evening)
    for note in vault.notes("daily"):
        day = note.fields["date"]
        if day > today.day or (day == today.day and not over):
            continue
        lines = [unlinked(line) for line in diary.under_headings(note.body).get("slips", [])]
        for line in lines:
            if (id := _id(day, line)) in taken:
                continue
            if earlier := _earlier_wording(today, note, line, lines):
                vault.edit(earlier, _worded(line), by=MACHINE, now=today.now)
            else:
                record(vault, day, line, today.now, MACHINE, note)
            taken.append(id)
            yield today.words("days.did.slip", path=note.path)


def record(
    vault: Vault, day: date, situation: str, at: datetime, by: Writer, source: Note | None = None
) -> str:
    """The id of a new error. It goes by the words, so what is taken twice is recorded once."""
    id = _id(day, situation)
    if vault.find(id, "error") is None:
        fields = {
            "id": id,
            **_worded(situation),
            "occurred_at": day,
            "source_ref": source and source.path,
        }
        vault.create("error", fields, source.link if source else "", by=by, now=at)
    return id


def _earlier_wording(today: Today, note: Note, line: str, lines: list[str]) -> Note | None:
    """The error made from this line before the person finished or reworded it."""
    for error in today.vault.notes("error", source_ref=note.path):
        was = error.fields.get("situation", "")
        untouched = _id(note.fields["date"], was) in today.ledger.slips
        alike = line.startswith(was) or SequenceMatcher(None, was, line).ratio() >= _REWORDED
        if untouched and alike and was not in lines:
            return error
    return None


def _worded(situation: str) -> dict[str, str]:
    return {"title": shorten(situation, 60), "situation": situation}


def _id(day: date, situation: str) -> str:
    return f"err_{day:%Y%m%d}_{sha256(repr(situation).encode()).hexdigest()[:6]}"
