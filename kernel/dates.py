"""Reading a calendar date, in the forms that people, spreadsheets and programs write."""

import re
from contextlib import suppress
from datetime import date, timedelta

WEEKDAYS = "monday tuesday wednesday thursday friday saturday sunday"
MONTHS = "january february march april may june july august september october november december"
_JUST_PASSED = timedelta(days=30)  # so that a missed deadline with no year is not next year's
_DAY, _NAME = r"(?P<day>\d\d?)(?:st|nd|rd|th)?", r"(?P<month>[a-z]+)\.?"
_YEAR = r"(?:[ /-](?P<year>\d{4}|\d\d))?"
_CERTAIN = (
    rf"{_DAY}[ /-]?{_NAME}{_YEAR}",
    rf"{_NAME}[ /-]?{_DAY}{_YEAR}",
    rf"(?P<year>\d{{4}})[ /-]{_NAME}[ /-]{_DAY}",
    r"(?P<year>\d{4})(?P<mark>[./-])(?P<month>\d\d?)(?P=mark)(?P<day>\d\d?)",
    r"(?P<year>20\d\d)(?P<month>\d\d)(?P<day>\d\d)",
    r"(?:(?P<year>\d{4}|\d\d)y )?(?P<month>\d\d?)/(?P<day>\d\d?)/",  # from 2027年1月5日
)


class UnclearError(ValueError):
    """A time that cannot be taken. Its text is the rest of a sentence that says why."""

    def __init__(self, cause: str, problem: str) -> None:
        super().__init__(problem)
        self.cause = cause


def dates(words: str, today: date) -> list[date]:
    """The days that lower-case words could mean, soonest first. Raises `UnclearError`."""
    first, _, rest = words.partition(" ")
    others, _, last = words.rpartition(" ")
    for name, remainder in ((first, rest), (last, others)):
        if (weekday := place_of(name, WEEKDAYS)) and (days := _dates(remainder, today)):
            if days[0].isoweekday() != weekday:
                actual = WEEKDAYS.split()[days[0].weekday()].title()
                problem = f"names a weekday that does not fit: {days[0]} is a {actual}."
                raise UnclearError("wrong_weekday", problem)
            return days
    return _dates(words, today)


def place_of(word: str, names: str) -> int:
    """Which of the names, from 1, the word is or abbreviates; 0 if none."""
    fits = (n for n, name in enumerate(names.split(), 1) if name.startswith(word))
    return next(fits, 0) if len(word) >= 3 else 0


def _dates(words: str, today: date) -> list[date]:
    if found := re.fullmatch(r"(\d\d?)(?:st|nd|rd|th)", words):
        coming = (today + timedelta(days=n) for n in range(62))
        return [day for day in coming if day.day == int(found[1])]
    readings = _readings(words, today)
    days, since = set(), today - _JUST_PASSED
    for year, month, day in readings:
        with suppress(ValueError):
            passed = (month, day) < (since.month, since.day)
            days.add(date(since.year + passed if year is None else year, month, day))
    if len(days) > 1:
        options = " or ".join(map(str, sorted(days)))
        problem = (
            f"is ambiguous: by the order of day and month, it is {options}. Write one of those."
        )
        raise UnclearError("ambiguous_date", problem)
    if readings and not days:
        raise UnclearError("no_such_date", "names a day that the calendar does not have.")
    return list(days)


def _readings(words: str, today: date) -> list[tuple[int | None, int, int]]:
    """Each year, month and day that the words could stand for, whether or not it exists."""
    for form in _CERTAIN:
        if found := re.fullmatch(form, words):
            name = found["month"]
            if month := int(name) if name.isdecimal() else place_of(name, MONTHS):
                return [(_year(found["year"]), month, int(found["day"]))]
    found = re.fullmatch(r"(\d\d?)([./-])(\d\d?)(?:\2(\d{4}|\d\d))?", words)
    if not found or (found[2] == "." and not found[4]):  # 1.5 is a number
        return []
    first, second, year = int(found[1]), int(found[3]), _year(found[4])
    readings = [(year, first, second), (year, second, first)]
    if len(found[4] or "") == 2 and 2000 + first >= today.year:
        readings.append((2000 + first, second, int(found[4])))
    return readings


def _year(digits: str | None) -> int | None:
    """Two digits are read as POSIX reads them."""
    if digits is None:
        return None
    year = int(digits)
    return year if len(digits) > 2 else year + (2000 if year < 69 else 1900)
