"""Days that are named by a stretch of the calendar: `end of next month`, `2 weeks from friday`.

The words come in the plain form that `when` gives them, with no "of" or "the".
"""

import re
from calendar import monthrange
from datetime import date, timedelta

from fold.kernel.dates import MONTHS, UnclearError, place_of

_MONTHS_IN = {"month": 1, "quarter": 3, "year": 12}
_PLACE = r"end|start|early|mid|late|\d\d?(?:st|nd|rd|th)"
SHIFT = re.compile(r"([1-9]\d{0,2}) ?(d|days?|w|wks?|weeks?|mos?|months?|y|yrs?|years?)")


def shifted(day: date, shift: re.Match[str]) -> date:
    """That much later. A month after 31 January is the last day of February."""
    count, unit = int(shift[1]), shift[2][0]
    if unit in "dw":
        return day + timedelta(days=count * (7 if unit == "w" else 1))
    first = _month(day.year, day.month + count * (12 if unit == "y" else 1))
    return first.replace(day=min(day.day, _last(first).day))


def day_in_period(words: str, today: date) -> date | None:
    """None if the words name no period. Raises `UnclearError` if they name no one day of it."""
    found = re.fullmatch(rf"(?:({_PLACE})[ -])?(.+?)(?: ({_PLACE}))?", words)
    if not found or (found[1] and found[3]) or not (period := _period(found[2], today)):
        return None
    place, (first, last) = found[1] or found[3] or "", period
    if place not in ("", "end") and found[2] in ("week", *_MONTHS_IN) and today > first:
        day = day_in_period(f"{place} this-{found[2]}", today)  # the 1st of the month is to come
        return day if day and day >= today else day_in_period(f"{place} next {found[2]}", today)
    is_week = (last - first).days == 6
    if place == "end" or (not place and words.startswith("this-")):
        friday = first + timedelta(days=4)  # a week's work ends then
        return friday if is_week and today <= friday else last
    if place == "start" or (not place and is_week and first > today):
        return first
    if place[:1].isdigit():
        if (last - first).days not in range(27, 31):
            return None
        if not 1 <= int(place[:-2]) <= last.day:
            raise UnclearError("no_such_date", "names a day that the calendar does not have.")
        return first.replace(day=int(place[:-2]))
    problem = f"names no single day: it could be any from {first} to {last}. Write the day."
    raise UnclearError("ambiguous_period", problem)


def _period(words: str, today: date) -> tuple[date, date] | None:
    """Its first day and its last."""
    if found := re.fullmatch(r"(?:this-|((?:next )*))(week|month|quarter|year)", words):
        ahead = (found[1] or "").count("next")
        if found[2] == "week":
            monday = today + timedelta(days=7 * ahead - today.weekday())
            return monday, monday + timedelta(days=6)
        months = _MONTHS_IN[found[2]]
        start = today.month - (today.month - 1) % months + ahead * months
        return _month(today.year, start), _last(_month(today.year, start + months - 1))
    if found := re.fullmatch(r"(20\d\d)y?", words):
        return date(int(found[1]), 1, 1), date(int(found[1]), 12, 31)
    found = re.fullmatch(r"(?:(\d{4})(?:y |-))?(\d\d?/|(?<=-)\d\d|[a-z]+)(?: (\d{4}))?", words)
    name = found[2].rstrip("/") if found else ""
    month = int(name) if name.isdecimal() else place_of(name, MONTHS)
    if not found or not 1 <= month <= 12:
        return None
    first = date(int(found[1] or found[3] or today.year + (month < today.month)), month, 1)
    return first, _last(first)


def _month(year: int, month: int) -> date:
    """The first of a month, which may be counted on past December."""
    return date(year + (month - 1) // 12, (month - 1) % 12 + 1, 1)


def _last(day: date) -> date:
    return day.replace(day=monthrange(day.year, day.month)[1])
