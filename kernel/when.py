"""Reading a time as a person types it: `2h`, `half an hour`, `friday 9am`, `明天早上九点`.

Chinese and English words are first rewritten to one plain form, which is then read as a length,
or as a day and a time of day. Words that are left over make the whole text unreadable.
"""

import re
import unicodedata
from collections.abc import Iterator
from datetime import UTC, date, datetime, time, timedelta, timezone, tzinfo

from fold.kernel.dates import WEEKDAYS, UnclearError, dates, place_of
from fold.kernel.periods import SHIFT, day_in_period, shifted
from fold.kernel.times import Localize, parse_span

LONGEST = timedelta(days=30)
END_OF_DAY = timedelta(hours=23, minutes=59)
_LONGEST_TEXT = 100
_PERIODS = {"w": "week", "m": "month", "q": "quarter", "y": "year"}
_WORKING = r"\b(?:business|work(?:ing)?|work ?days?|cob|eob)\b|工作日|[上下]班"
_DAY_TURNS = timedelta(hours=4)  # until 04:00, "tomorrow" is the morning that is coming
_USUAL_HOURS = {"dawn": 6, "morning": 9, "noon": 12, "afternoon": 14, "evening": 18, "night": 20}
_PART_ENDS = {"dawn": 7, "morning": 12, "noon": 14, "afternoon": 18, "evening": 23, "night": 24}
_ONES = (
    "one two three four five six seven eight nine ten eleven twelve thirteen fourteen fifteen "
    "sixteen seventeen eighteen nineteen"
)
_TENS = "twenty thirty forty fifty sixty seventy eighty ninety"
_DIGITS = "零一二三四五六七八九"
_SIMPLIFIED = str.maketrans("後點鐘時個週禮兩號頭這過遲〇两俩", "后点钟时个周礼二号头这过迟零二二")

# In order: a pattern, and its plain form.
_REWRITES = (
    (r"^p(\d+[dw])?(?:t((?:\d+[hms])+))?$", r"\1\2"),  # a length in ISO 8601
    (r"^(?:(?:due|by|before|no later than) )+|^截[止至]到?|^最[晚迟]|^过(?=[\d半])", ""),
    (r"(?<=\d)t(?=\d)|[()]|(?<=[a-z]{3})\.(?= |$)|[。.!?]$", " "),
    (r"[之以]?前 ?$", " 前"),
    (r"^(?:直?到|至)|(?<![饭午])[之以]?后 ?$|[之以]?内 ?$|再(?:说|說|提醒我?) ?$|,", " "),
    (r"(?<=[天周月年])[之以]?后的?(?!天)", " "),
    (r"(\d+) ?天半", r"\1.5d"),
    (r"半年|\bhalf a year", "6mo"),
    ("(?<![个\\d])半个?月", "15d"),
    (r"(\d+) ?个半(?:小时|钟头)", r"\1.5h"),
    (r"半个?(?:小时|钟头)|(?<!and )(?<!and a )\b(?:a )?half(?: an?)?[ -]hour", "30m"),
    (r"(\d+) ?[点时] ?半", r" \1:30 "),
    (r"(\d+) ?[点时] ?([13])刻", lambda m: f" {m[1]}:{15 * int(m[2])} "),
    (r"(\d+) ?[点时] ?(\d+)分?", lambda m: f" {m[1]}:{int(m[2]):02} "),
    (r"(\d+) ?[点时][钟整]?", r" \1:00 "),
    (r"([13])刻钟?", lambda m: f"{15 * int(m[1])}m"),
    (r"(\d+) ?年", r" \1y "),
    (r"^\+ ?(?=\d)", ""),
    (r"\b(?:eod|end of (?:the )?day|end of(?= to(?:day|morrow)))\b", " 23:59 "),
    (r"\beo([wmqy])\b", lambda m: "end " + _PERIODS[m[1]]),
    (r"(\d+) ?月 ?(\d+) ?[日号]?", r" \1/\2/ "),
    (r"(\d+)[日号]", r" \1th "),
    (r"(\d+) ?月份?", r" \1/ "),
    ("今年年?", " this year "),
    ("明年年?", " next year "),
    ("今晚", " today night "),
    ("明晚", " tomorrow night "),
    ("今早", " today morning "),
    ("明早", " tomorrow morning "),
    ("昨[天日]", " yesterday "),
    ("今[天日]", " today "),
    ("明[天日儿]", " tomorrow "),
    ("大后天", " third-day "),
    (r"后天|\bday after tomorrow", " overmorrow "),
    ("下个?(?=下?个?(?:周|星期|礼拜|月|季))", " next "),
    ("[这本]个?(?=(?:周|星期|礼拜)[1-7日天])", " this-week "),
    ("[这本]个?(?=周|星期|礼拜|月|季)", " this "),
    (r"周末|\bweekend", " saturday "),
    ("(?:周|星期|礼拜)[日天]", " sunday "),
    ("(?:周|星期|礼拜)([1-7])", lambda m: f" {WEEKDAYS.split()[int(m[1]) - 1]} "),
    ("个?(?:周|星期|礼拜)", " week "),
    ("个?月份?", " month "),
    ("季度?", " quarter "),
    ("(?:年 ?)(?=[底末初中])|年$", " year "),
    ("[底末]", " end "),
    ("初|中(?!午)", " mid "),
    ("凌晨", " dawn "),
    ("早[上晨]?|上午", " morning "),
    (r"中午|\bmidday|\blunch(?:time)?", " noon "),
    ("下午", " afternoon "),
    ("傍晚", " evening "),
    (r"晚上?|夜[里裡]", " night "),
    (r"午夜|\bmidnight", " night 12:00 "),
    ("个?(?:小时|钟头)", "h"),
    ("分钟?", "m"),
    ("秒钟?", "s"),
    (r"半天|\bhalf a day", "12h"),
    ("天", "d"),
    (r"\btonight", "today night"),
    (r"\b(?:tmrw?|tomorow)\b", "tomorrow"),
    (r"\b(?:an? )?fortnight", "2w"),
    (r"\bweek after next", "next next week"),
    (r"\bthis +(?=(?:week|month|quarter|year)\b)", "this-"),
    (r"(\w+day) (this-week)", r"\2 \1"),
    (r"\bbeginning\b", "start"),
    (r"\bmiddle\b", "mid"),
    (r"\b(?:(first)|last)(?: day)?(?= of)", lambda m: "1st" if m[1] else "end"),
    (r"\bthis (?=morning|afternoon|evening)", "today "),
    (r"\b(?:a )?quarter(?: of an)? hour", "15m"),
    (r"\b(?:a )?couple(?: of)?\b", "2"),
    (r"\b(an?|\d+) (hour|day)s? and a half", r"\1 and a half \2"),
    (r"\ban? (?!half\b)", "1 "),
    (r"(\d+) and a half", r"\1.5"),
    (r"\bhalf past (\d+)", r"\1:30"),
    (r"\b(?:1 )?quarter past (\d+)", r"\1:15"),
    (r"\b(?:1 )?quarter to ([1-9]\d?)", lambda m: f"{int(m[1]) - 1 or 12}:45"),
    (r"(\d+) ?o['’]?clock", r"\1:00"),
    (r"(?<![a-z])([ap])\.m\.?|(?<=\d)([ap])\b", r"\1\2m"),
    (r"\b(?:until|till?|to|at) (\d{1,2})(?=$| (?:on|in|this|next|to\w+|\w+day)\b)", r"\1:00"),
    (
        r"\b(?:until|till?|to|at|for|in|on|the|this(?!-)|of|and|please|within|from now)\b",
        " ",
    ),
    (r"\b(?:coming|later)\b", " "),
    (r"\s+", " "),
    (r"(?<!\d[a-z])(?<!\dmo)(?<!\d week)(?<!\d month) 前 ?$", ""),  # 周五前, not 3天前
)
_CLOCK = re.compile(
    r"(?<![\w/.:-])(?:(?P<hour>\d\d?)(?:[:.](?P<minute>\d\d)(?::(?P<second>\d\d))?)?"
    r"(?: ?(?P<half>[ap])m|(?(minute)|(?!)))(?!\S))"
    r"|(?<=day |row |ing |ght |oon )(?P<bare>\d\d?)$"
)
_AFTER_CLOCK = r"(?:(?<=:\d\d)|(?<=[\d ][ap]m))"
_OFFSET = rf"{_AFTER_CLOCK} ?(?:(?:utc|gmt)?([+-]\d\d?):?(\d\d)?|utc|gmt|z)(?!\S)"


def moment(text: str, now: datetime, zone: tzinfo) -> datetime | None:
    """The time after `now` that the text means, at most `LONGEST` ahead; None if it is unclear."""
    plain, now = _plain(text), now.astimezone(UTC)
    local = now.astimezone(zone)
    if span := _length(plain):
        span = min(span, LONGEST)
        # Whole days keep the time of day when the clocks change.
        return now + span if span % timedelta(days=1) else (local + span).astimezone(UTC)
    try:
        walls = sorted(_wall_times(plain, local.replace(tzinfo=None)))
    except (ValueError, OverflowError):  # such as 25:00, or 30 February
        return None
    # A time that the clocks skip is read as an hour later; one that they repeat has two readings.
    readings = (wall.replace(tzinfo=zone, fold=n).astimezone(UTC) for wall in walls for n in (0, 1))
    found = next((reading for reading in readings if reading > now), None)
    return found and min(found, now + LONGEST)


def calendar_time(
    text: str, now: datetime, localize: Localize, day_alone: timedelta = END_OF_DAY
) -> datetime:
    """The time that the text names, however far off, and even if it has passed.

    A day with no time of day is read at `day_alone` after its midnight. Raises `UnclearError`.
    """
    if found := re.fullmatch("@?([0-9]{10})", text.strip()):
        return datetime.fromtimestamp(int(found[1]), UTC)
    plain = _plain(text)
    try:
        if offset := re.search(_OFFSET, plain):
            hours, minutes = offset[1] or "+0", int(offset[2] or 0)
            zone = timezone(timedelta(hours=int(hours), minutes=int(f"{hours[0]}{minutes}")))
            plain, localize = plain.replace(offset[0], ""), lambda wall: wall.replace(tzinfo=zone)
        local = now
        for _ in range(2):  # the system's zone is known only by its offset at a given time
            local = now.astimezone(localize(local.replace(tzinfo=None)).tzinfo)
        walls = sorted(_wall_times(plain, local.replace(tzinfo=None), day_alone))
        readings = [datetime.fromisoformat(localize(wall).isoformat()) for wall in walls]
    except UnclearError:
        raise
    except (ValueError, OverflowError):
        readings = []
    if readings:
        return next((reading for reading in readings if reading > now), readings[-1])
    if re.search(rf"{_AFTER_CLOCK} [a-z]{{1,3}}t\b", plain):
        problem = "names its zone by letters, which several zones share. Write an offset: -05:00."
        raise UnclearError("ambiguous_zone", problem)
    if re.search(_WORKING, plain):
        problem = "depends on working hours and holidays, which Fold does not know. Write the time."
        raise UnclearError("working_time", problem)
    examples = "2027-01-15, tomorrow 9am or 周五下午, or a length such as 90m or 1w"
    raise UnclearError("unreadable_time", f"must be a date or a time, such as {examples}.")


def length(value: object) -> timedelta | None:
    """A length of time in figures or in words; None for anything else."""
    return parse_span(value) or (_length(_plain(value)) if isinstance(value, str) else None)


def time_of_day(text: str) -> time | None:
    """One with no day, such as `22:30`, `10pm` or `晚上十点`. A bare `7:00` is in the morning."""
    clock, part, words = _parts(_plain(text))
    if words or not (clock or part == "noon"):
        return None
    if clock is None:
        return time(12)
    hours = _hours(clock["hour"] or clock["bare"], clock["half"], part, awake_at_night=True)
    minute = int(clock["minute"] or 0)
    exists = hours and minute < 60 and not int(clock["second"] or 0)
    return time(hours[0] % 24, minute) if exists else None


def _plain(text: str) -> str:
    if len(text) > _LONGEST_TEXT:
        return ""
    plain = " ".join(unicodedata.normalize("NFKC", text).casefold().split()).translate(_SIMPLIFIED)
    plain = re.sub(f"[{_DIGITS}]+(?=年)", lambda m: "".join(map(_value, m[0])), plain)
    plain = re.sub("(周|星期|礼拜)([一二三四五六])", lambda m: f"{m[1]}{_value(m[2])} ", plain)
    plain = re.sub(f"[{_DIGITS}]?十[{_DIGITS}]?|零?[{_DIGITS}]", lambda m: _value(m[0]), plain)
    for value, word in enumerate(_ONES.split(), 1):
        plain = re.sub(rf"\b{word}\b", str(value), plain)
    for value, word in enumerate(_TENS.split(), 2):
        plain = re.sub(rf"\b{word}[ -]([1-9])\b", rf"{value}\1", plain)
        plain = re.sub(rf"\b{word}\b", f"{value}0", plain)
    for pattern, form in _REWRITES:
        plain = re.sub(pattern, form, plain)
    return " ".join(plain.split())


def _value(numeral: str) -> str:
    """A Chinese numeral below 100, in digits."""
    tens, ten, ones = numeral.rpartition("十")
    return str(_DIGITS.index(tens or "一") * 10 * bool(ten) + _DIGITS.index(ones[-1:] or "零"))


def _length(plain: str) -> timedelta | None:
    with_minutes = re.sub(r"(?<=[0-9]h) ?([0-9]{2})$", r"\1m", plain)  # 1h30
    return parse_span(with_minutes)


def _parts(plain: str) -> tuple[re.Match[str] | None, str | None, str]:
    """The time on the clock, the part of the day, and the words that are left for the day."""
    words = _CLOCK.sub(" ", plain, count=1).split()
    part = next((word for word in words if word in _USUAL_HOURS), None)
    if part:
        words.remove(part)
    return _CLOCK.search(plain), part, " ".join(words)


def _wall_times(
    plain: str, now: datetime, day_alone: timedelta | None = None
) -> Iterator[datetime]:
    """Each time on the person's clock that the words could mean. `now` is on that clock too.

    With `day_alone`, days are the calendar's: a script that runs at 02:00 has not stayed up late.
    """
    clock, part, words = _parts(plain)
    if not (clock or part or words):
        return
    turns = _DAY_TURNS if day_alone is None else timedelta()
    for day in _days(words, now, turns, timed=bool(clock or part) or day_alone is not None):
        midnight = datetime.combine(day, time())
        if not (clock or part) and SHIFT.fullmatch(words):  # as 1w does, it keeps the time of day
            yield datetime.combine(day, now.time())
            continue
        if clock is None:
            usual = timedelta(hours=_USUAL_HOURS[part or "morning"])
            yield midnight + (usual if part or day_alone is None else day_alone)
            if part and day_alone is not None:  # at 15:00, this afternoon is not yet over
                yield midnight + min(timedelta(hours=_PART_ENDS[part]), END_OF_DAY)
            continue
        past = time(0, int(clock["minute"] or 0), int(clock["second"] or 0))
        awake_at_night = not words and day == now.date() and now - midnight < _DAY_TURNS
        hours = _hours(clock["hour"] or clock["bare"], clock["half"], part, awake_at_night)
        # Beside a date in figures, as a spreadsheet writes it, the clock has 24 hours.
        if re.search(r"\d[./-]\d|\d{4}", words) and not (clock["half"] or part):
            hours = hours and [int(clock["hour"] or clock["bare"])]
        for hour in hours:
            yield midnight + timedelta(hours=hour, minutes=past.minute, seconds=past.second)


def _hours(written: str, half: str | None, part: str | None, awake_at_night: bool) -> list[int]:
    """The hours after midnight that a written hour could be. `half` is the a or p of am or pm."""
    hour = int(written)
    if hour > 24 or (half == "a" and hour > 12):
        return []
    if hour > 12:
        return [hour]
    if part in ("evening", "night") and half != "p" and (hour == 12 or hour < 5):
        return [hour % 12 + 24]
    if half or part:
        late = half == "p" if half else part not in ("dawn", "morning")
        if not half and part in ("morning", "noon") and hour > 10:
            return [hour]
        return [hour % 12 + 12 * late]
    if written.startswith("0") or hour == 12:
        return [hour]
    return [hour, hour + 12] if hour > 5 or awake_at_night else [hour + 12]


def _days(words: str, now: datetime, turns: timedelta, *, timed: bool) -> list[date]:
    """The days that the words could mean. `timed`: a time of day came with them."""
    today, waking_day = now.date(), (now - turns).date()
    monday = waking_day - timedelta(days=waking_day.weekday())
    ahead = {"yesterday": -1, "tomorrow": 1, "overmorrow": 2, "third-day": 3}
    if not words:
        return [waking_day, today, today + timedelta(days=1)]
    if words == "today":
        return [waking_day, today] if timed else []
    length, _, start = words.partition(" from ")
    if shift := SHIFT.fullmatch(length):
        starts = _days(start, now, turns, timed=True) if start else [today]
        return [shifted(day, shift) for day in starts if day >= waking_day][:1]
    if words in ahead:
        return [waking_day + timedelta(days=ahead[words])]
    if words.startswith("this-week ") and (weekday := place_of(words[10:], WEEKDAYS)):
        return [monday + timedelta(days=weekday - 1)]
    named = re.fullmatch(r"((?:next )*)(?:week )?([a-z]+)( next week)?", words)
    if named and (weekday := place_of(named[2], WEEKDAYS)):
        day = monday + timedelta(days=weekday - 1)
        this_week = not (named[1] or named[3]) and (timed or day != waking_day)
        weeks = range(2) if this_week else [named[1].count("next") or 1]
        return [day + timedelta(weeks=n) for n in weeks]
    if found := re.fullmatch(r"(this-|next )year (\d.*/.*)|(.*\d.*) (this-|next )year", words):
        year = today.year + ("next " in found.groups())
        words = f"{year}y {found[2]}" if found[2] else f"{found[3]} {year}"
    if days := dates(words, today):
        return days
    within = day_in_period(words, waking_day if "week" in words else today)
    return [within] if within else []
