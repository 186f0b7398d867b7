"""What `fold list` and `fold search` answer: a flat list, with one short row for each item."""

import re
from contextlib import suppress
from datetime import date, datetime, time, timedelta, tzinfo

from fold.gateway.store.index import Index
from fold.gateway.store.searching import matching_line, search, search_words
from fold.kernel.annotations import answer_among
from fold.kernel.errors import FoldError, Json, excerpt, invalid
from fold.kernel.model import Item
from fold.kernel.ownership import covers
from fold.kernel.snapshot import take_snapshot
from fold.kernel.times import Localize, parse_time
from fold.renderers.cutting import shorten_to

_STORED = ("id", "number", "parent", "title", "summary", "kind", "weight", "owner", "topic")
_EXCERPT, _LEAD_IN = 120, 40  # code points: in all, and before the word


def board_rows(index: Index, now: datetime, zone: tzinfo | None, actor: str | None) -> Json:
    """The active items in rank order, each before its children. Times are in `zone`."""
    snapshot, wishes = take_snapshot(index.now), index.preferences(now)
    rows = []
    for item in snapshot.walk():
        if actor is None or covers(actor, item.owner):
            marks = {
                "parked": item.parked,
                "snoozed_until": _local(wishes.asleep_until(item, now), zone),
                "muted": wishes.sender_muted_until(item) is not None,
            }
            rows.append(_row(item, zone, answered=snapshot.answer(item) is not None) | marks)
    return {"now": _local(now, zone), "items": rows}


def found_rows(
    index: Index,
    now: datetime,
    zone: tzinfo | None,
    text: str,
    *,
    since: datetime | None,
    actor: str | None,
    limit: int,
) -> Json:
    """The items that a search finds, newest first."""
    found, total = search(index, text, since=since, actor=actor, most=limit)
    words, rows = search_words(text), []
    notes = index.now.annotations_on([item.id for item, _, _ in found])
    for item, earlier, at in found:
        own = [note for note in notes if note.item == item.id and note.is_about(item)]
        fate = {
            "status": "rewritten" if earlier else item.status,
            "left": None if earlier else item.left,
            "changed_at": _local(at, zone),
            "excerpt": _excerpt(item, words),
        }
        rows.append(_row(item, zone, answered=answer_among(own, item) is not None) | fate)
    return {"now": _local(now, zone), "items": rows, "total": total}


def parse_since(since: object, now: datetime, zone: tzinfo | None, localize: Localize) -> datetime:
    """A length before `now`, the start of a date, a time, or the latest time of day like it."""
    from fold.kernel import when
    from fold.kernel.dates import UnclearError

    text = since.strip() if isinstance(since, str) else str(since)
    with suppress(ValueError, OverflowError, FoldError):
        if (length := when.length(text)) is not None:
            return now - length
        if clock := re.fullmatch(r"([0-9]{1,2}):([0-9]{2})", text):
            today, at = now.astimezone(zone).date(), time(int(clock[1]), int(clock[2]))
            days = (today, today - timedelta(days=1))
            return max(t for day in days if (t := localize(datetime.combine(day, at))) <= now)
        if re.fullmatch(r"[0-9]{4}-[0-9]{2}-[0-9]{2}", text):
            return localize(datetime.combine(date.fromisoformat(text), time()))
        return parse_time(text, "since", localize)
    problem = "must be a length such as 3d or 2w, a date such as 2026-10-12, or a time."
    try:
        if (start := when.calendar_time(text, now, localize, timedelta())) <= now:
            return start
    except UnclearError as error:
        problem = problem if error.cause == "unreadable_time" else str(error)
    raise invalid("since", problem, actual=excerpt(text))


def _row(item: Item, zone: tzinfo | None, *, answered: bool) -> Json:
    return item.to_json(_STORED) | {
        "waits": item.open and not answered,
        "answered": answered,
        "untrusted": item.untrusted,
        "due_at": _local(item.due_at, zone),
        "changed_at": _local(item.last_heard, zone),
    }


def _local(moment: datetime | None, zone: tzinfo | None) -> str | None:
    return moment.astimezone(zone).isoformat() if moment else None


def _excerpt(item: Item, words: list[str]) -> str | None:
    if (found := matching_line(item, words)) is None:
        return None
    line, place = found
    if len(line) > _EXCERPT and place > _LEAD_IN:
        start = place - _LEAD_IN
        line = "…" + line[max(start, line.find(" ", start, place) + 1) :]
    return shorten_to(line[: 2 * _EXCERPT].strip(), _EXCERPT)
