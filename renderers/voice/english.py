"""English words for numbers, dates and times, and the forms that only English has."""

import re
from calendar import day_name, month_name

from num2words import num2words

from fold.renderers.voice.notation import EDGE, END, HERE, Form
from fold.renderers.voice.symbols import CURRENCIES, UNITS, pattern

_MONTHS, _WEEKDAYS = month_name[1:], day_name[:]
# In lower case, "may" and "march" are verbs.
_MONTH = rf"(?!ma[ry])((?i:{'|'.join(f'{m}|{m[:3]}' for m in _MONTHS)}|sept))"
_WEEKDAY = rf"(?:{'|'.join(_WEEKDAYS)}|Mon|Tues?|Wed|Thu(?:rs?)?|Fri|Sat|Sun){END}"
_DAY, _YEAR = r"(3[01]|[12]\d|0?[1-9])(?:st|nd|rd|th)?", r"(?:19|20)\d\d"
_SCALES = {"k": "thousand", "m": "million", "b": "billion", "t": "trillion"}
_SHORT = {
    "e.g.": "for example",
    "i.e.": "that is",
    "vs.": "versus",
    "approx.": "about",
    "w/o": "without",
    "w/": "with",
    "EOD": "end of day",
    "C#": "C sharp",
}

CODE, LINK, LONG_ID, PER = " some code ", " the link ", " a long ID ", "per"
# The neighbours that show a number to be a quantity, a tally, a code or a time of day.
COUNTED = r"(?:[a-z]{2,}[a-rtv-z]s|people|percent|feet|thousand|[a-z]+illion)\b"
DONE = r"\b(?i:pass(?:ed|ing)?|failed|merged|done|completed?|finished)\b"
CODED = rf"\b(?i:(?:pass)?code|OTP|PIN|port|call|dial|ending|ending in)(?: is|:)? {HERE}\d{{3}}"
TIMED = (
    rf"(?:\b(?i:at|by|from|between|until|till|before|due|today|tomorrow|tonight)|{_WEEKDAY},?) "
    rf"(?:[\d:]+(?: ?[-–~] ?| or | and | to ))?{HERE}(?!0:)|"
    rf"{HERE}[1-9]\d?:00 ?[-–~]|[1-9]\d?:00 ?[-–~] ?{HERE}|"
    rf"{HERE}[\d:]+ (?:today|tomorrow|tonight|UTC|GMT|[ECMP][SD]?T)\b"
)


def number(text: str) -> str:
    whole, _, fraction = text.replace(",", "").partition(".")
    said = digits(whole) if len(whole) > 15 else count(int(whole))
    return f"{said} point {digits(fraction)}" if fraction else said


def digits(text: str) -> str:
    return " ".join(count(int(digit)) for digit in text)


def count(value: int, form: str = "cardinal") -> str:
    return str(num2words(value, to=form)).replace(",", "").replace(" and ", " ")


def measure(amount: str, unit: str, low: str = "") -> str:
    start = low and f"{number(low)} to "
    return f"{start}{number(amount)} {unit.replace('(s)', '' if amount == '1' else 's')}"


def money(amount: str, unit: str, low: str, scale: str) -> str:
    if scale:
        word = scale if len(scale) > 2 else _SCALES[scale[0].lower()]
        return measure(amount, f"{word} {unit.replace('(s)', 's')}", low)
    whole, _, cents = amount.partition(".")
    if low or len(cents) != 2 or not unit.endswith(("dollar(s)", "euro(s)", "pound(s)")):
        return measure(amount, unit, low)
    large = measure(whole, unit)
    small = measure(str(int(cents)), "pence" if unit == "pound(s)" else "cent(s)")
    return large if cents == "00" else small if whole == "0" else f"{large} and {small}"


def progress(part: str, whole: str, _counted: str) -> str:
    return f" {number(part)} of {number(whole)} "


def dated(year: str | None, month: int, day: int | None) -> str:
    said = _MONTHS[month - 1] + (f" {count(day, 'ordinal')}" if day else "")
    return f"{said}{',' if day else ''} {_year(year)}" if year else said


def clock(hour: int, minute: int) -> str:
    if minute == 0 and hour % 12 == 0:
        return "noon" if hour == 12 else "midnight"
    return f"{_face(hour % 12 or 12, minute)} {'A' if hour % 24 < 12 else 'P'} M"


def time(hour: str, minute: int, second: str, half: str) -> str:
    if half:
        said = f"{_face(int(hour), minute)} {half} M"
    elif int(hour) > 12 or hour[0] == "0" or (hour, minute) == ("12", 0):
        said = clock(int(hour), minute)
    else:  # 3:30 may be morning or afternoon, and the writer did not say
        said = _face(int(hour), minute) + ("" if minute else " o'clock")
    return f"{said} and {measure(second, 'second(s)')}" if second != "0" else said


def punctuated(text: str) -> str:
    return text


def _year(text: str) -> str:
    return f"oh {number(text)}" if text[0] == "0" else count(int(text), "year")


def _face(hour: int, minute: int) -> str:
    return count(hour) + (f" {'oh ' if minute < 10 else ''}{count(minute)}" if minute else "")


def _named_date(month: str, day: str | None, last: str | None = None) -> str:
    index = next(at for at, name in enumerate(_MONTHS, 1) if name[:3] == month[:3].title())
    end = f" to {count(int(last), 'ordinal')}" if last else ""
    return f" {dated(None, index, int(day) if day else None)}{end}"


def _years(token: re.Match[str]) -> str:
    """Said so, 1984 is right as a year, a code and a count."""
    years = " to ".join(map(_year, re.findall(_YEAR, token[0])))
    return f" {years} S" if token[0].endswith("s") else f" {years}"


def _weekdays(token: re.Match[str]) -> str:
    days = re.findall(_WEEKDAY, token[0])
    return " to ".join(name for day in days for name in _WEEKDAYS if name[:3] == day[:3])


_ALONE = rf"{EDGE}(?! ?(?:{COUNTED}|{pattern(UNITS | CURRENCIES)}{END}|[–~]\d))"  # no quantity
FORMS: tuple[Form, ...] = (
    (rf"(?:{'|'.join(map(re.escape, _SHORT))}){END}", lambda m: _SHORT[m[0]]),
    (r"(Mrs?|Ms|Dr|Prof)\.(?= [A-Z])", lambda m: m[1]),  # its dot ends no sentence
    (rf"(?:[A-Z]\.)+[A-Z]{END}(?:\.(?! [A-Z]|$))?", lambda m: f" {m[0].replace('.', ' ')}"),
    (rf"{_WEEKDAY}\.? ?[-–~] ?{_WEEKDAY}|(?!Sat|Sun){_WEEKDAY}", _weekdays),
    (
        rf"{_MONTH}\.?(?: {_DAY}(?:[-–]{_DAY})?{_ALONE}|(?= {_YEAR}))",
        lambda m: _named_date(*m.groups()),
    ),
    (rf"{_DAY} {_MONTH}{_ALONE}", lambda m: _named_date(m[2], m[1])),
    (rf"{_YEAR}(?:[-–]{_YEAR})?s?{_ALONE}", _years),
    (rf"(?<![A-Za-z0-9])#(?=\d)|(?<=[a-z] )[Nn]o\. ?(?=\d+{_ALONE})", lambda _: " number "),
    (rf"(\d{{1,9}})(?:st|nd|rd|th){END}", lambda m: f" {count(int(m[1]), 'ordinal')}"),
    # Said so, 2:30 is right as a time of day and as a length of time. 1:10 may be a ratio.
    (
        rf"(?!1:\d0)(\d\d?):([0-5]\d)(?![.:]?\d){END}",
        lambda m: f" {_face(int(m[1]), int(m[2]))}{' oh oh' if m[2] == '00' else ''} ",
    ),
)
