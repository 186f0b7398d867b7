"""Written text as it is said.

The text is read once, from left to right, a token at a time. A token is written out only if it has
one of a few forms, and its reading is certain. Any other is said as it is written, in digits and
letters and with its signs named, which may be plain but is never wrong.
"""

import re
from contextlib import suppress
from datetime import date, datetime
from decimal import Decimal
from math import gcd

from fold.renderers.voice import chinese, english, notation, symbols
from fold.renderers.voice.notation import EDGE, END, GAP, HAN, HERE, Form, around
from fold.renderers.voice.symbols import CURRENCIES, SIGNS, UNITS

TONGUES = {"en": english, "zh": chinese}  # the two modules define the same names

_NUMBER = r"(?:[1-9]\d{0,2}(?:,\d{3})+|\d+)(?:\.\d+)?"
# As other countries group it: 1,20,000 or 1 200 or 1.200.000 or 1.200,50.
_FOREIGN = r"[1-9]\d{0,2}(?:(?:,\d\d)+,\d{3}|(?:[\t']\d{3})+|(?:\.\d{3}){2,}|(?:[\t.]\d{3})*,\d\d)"
_SUM = rf"(?:(?P<low>{_NUMBER})(?P<dash>[-–~]))?(?:(?P<foreign>{_FOREIGN})|(?P<high>{_NUMBER}))"
_SCALE = (
    r" ?(?:(?i:(?:[kmbt]n?|mm)(?!-[a-z])|[a-z]+illion|thousand|hundred|lakh|crore)|[百千万亿]+)"
)
_CURRENCY = symbols.pattern(CURRENCIES)
_UNIT = rf"{symbols.pattern(UNITS | CURRENCIES)}(?![A-Za-z\d²³旦]|'[a-z])"
_DATE = r"\d{4}[-/]\d\d?[-/]\d\d?|\d\d?[-/]\d\d?[-/]\d{4}|\d\d?/\d\d?/\d\d"
_CLOCK = r"([01]?\d|2[0-4])(?:[:.]([0-5]\d)(?::([0-5]\d(?:\.\d+)?))?)?"
_HALF = r" ?([AaPp])(?:\.[Mm](?:\.(?! [A-Z][a-z]|$))?|[Mm])"
_ZONE = r"(?:Z|[+-]\d\d:?\d\d)"
_WHEN = rf"(?:\d\d?(?::\d\d|{_HALF}| ?[月日号])|{_DATE}|(?:周|星期)[一二三四五六日])"
# A number with a leading zero, or in a row of groups, is a code whatever follows it.
_GROUPED = rf"{HERE}(?:0|\d+\t\d{{3}})|\d\t{HERE}\d{{3}}|\({HERE}\d+\)[ -]?\d{{3}}"
_GRADE = rf"\b(?:AB|[A-DO]){HERE}-(?![\w-])"  # or a blood group
_LENGTHS = {"d": "days", "h": "h", "m": "min", "s": "sec"}


def spoken(text: str, lang: str, now: datetime) -> str:
    say = TONGUES[lang]
    text = notation.unmarked(notation.without_code(text, say.CODE), say.LINK, say.LONG_ID)
    text = _Reader(lang, now).read(notation.gapped(symbols.pictures(text, lang)))
    return str(say.punctuated(notation.with_pauses(notation.letters(text))))


class _Reader:
    def __init__(self, lang: str, now: datetime) -> None:
        self._lang, self._now, self._say = lang, now, TONGUES[lang]
        counted = rf"(?=(?P<counted> ?(?:{self._say.COUNTED}))?)"
        money = rf"(?<![A-Za-z])(?P<unit>{_CURRENCY}) ?{_SUM}(?P<scale>{_SCALE})?{EDGE}"
        # The first form that matches, and does not decline, reads the token.
        forms: tuple[Form, ...] = (
            (rf"\d{{4}}-\d\d-\d\d(?:T[\d:.]+\d{_ZONE}?|\t[\d:.]{{8,}}{_ZONE}){EDGE}", self._moment),
            (rf"(?:{_DATE}){EDGE}(?! ?{_UNIT})", self._date),
            (rf"((?:19|20)\d\d)[-/](0[1-9]|1[0-2]){EDGE}(?! ?{_UNIT})", self._month),
            (rf"{_CLOCK}(?:{_HALF})?(?![.:]?\d){END}", self._time),
            *self._say.FORMS,
            (rf"(?:{_NUMBER}[dhms] ?)*{_NUMBER}[dhms]{EDGE}", self._length),
            (rf"(\d+)( ?/ ?)(\d+){EDGE}{counted}", self._progress),
            (rf"{money}(?![百千万亿]| ?[{HAN}]{{1,2}}[元币])(?: ?元)?{counted}", self._amount),
            (rf"{_SUM}(?: ?(?P<unit>{_UNIT})|(?P<tail>[A-Za-z]*){EDGE}){counted}", self._amount),
            (rf" ?/ ?({_UNIT}|hour|day|week|month|year|[秒天周月年人次个斤]|小时){END}", self._per),
            (r" [-–~] |[-–~](?!-*>)", self._dash),
            (r"[A-Za-z0-9]+(?:(?:[-./:_@]+|(?<=\d)[,'](?=\d))[A-Za-z0-9]+)*", self._as_written),
            (rf"{symbols.pattern(SIGNS)}|.", lambda m: symbols.name(m, lang)),
        )
        self._forms = [(re.compile(pattern), say) for pattern, say in forms]

    def read(self, text: str) -> str:
        said, at = "", 0
        while at < len(text):
            for pattern, say in self._forms:
                if (token := pattern.match(text, at)) and (words := say(token)):
                    said, at = said + words, token.end()
                    break
        return said

    def _moment(self, token: re.Match[str]) -> str | None:
        """One that names its zone is said on the listener's clock."""
        try:
            moment = datetime.fromisoformat(token[0])
            local = moment.astimezone(self._now.tzinfo) if moment.tzinfo else moment
        except (ValueError, OverflowError):
            return None
        return self.read(local.replace(tzinfo=None).isoformat(GAP))

    def _date(self, token: re.Match[str]) -> str | None:
        """If it can be read as just one day. The year is said as it is written."""
        a, b, c = re.findall(r"\d+", token[0])
        short, found = len(a) < 4 and len(c) < 4, set()
        for year, month, day in ((a, b, c), (c, a, b), (c, b, a)):
            if short or 1500 <= int(year) < 2200:
                with suppress(ValueError):
                    date(int(year) + 2000 * short, int(month), int(day))
                    found.add((year, int(month), int(day)))
        series = short and gcd(int(a), int(b), int(c)) > 3  # such as 5/15/30
        return f" {self._say.dated(*found.pop())} " if len(found) == 1 and not series else None

    def _month(self, token: re.Match[str]) -> str | None:
        years = "-" in token[0] and int(token[1]) % 100 < int(token[2])  # 2008-12
        return None if years else f" {self._say.dated(token[1], int(token[2]), None)} "

    def _time(self, token: re.Match[str]) -> str | None:
        """Alone, 2:30 may be a length of time, a score or a verse."""
        hour, minute, second, half = token.groups("")
        timed = ":" in token[0] and around(token, rf"{self._say.TIMED}|(?:{_DATE}),?\s{HERE}")
        if not (half or timed):
            return None
        if around(token, rf"{HERE}[\d:]+ ?[-–~] ?[\d:]+{_HALF}"):  # 09:00-11:00 pm
            hour = str(int(hour))
        second = f"{Decimal(second or 0).normalize():f}"
        return f" {self._say.time(hour, int(minute or 0), second, half.upper())} "

    def _length(self, token: re.Match[str]) -> str | None:
        """Alone, 3m may be metres or millions, and 70s a decade. In 1h30m or 2.5s they cannot."""
        parts = re.findall(r"([\d.,]+)([dhms])", token[0])
        units = "".join(unit for _, unit in parts)
        if units not in "dhms" or (len(units) < 2 and not (units == "s" and "." in token[0])):
            return None
        return "".join(f" {self._say.measure(n, self._unit(_LENGTHS[u]))} " for n, u in parts)

    def _progress(self, token: re.Match[str]) -> str | None:
        """2/3 may be a date or a fraction. Neither is written as 2 / 3, or as 48/50 tests."""
        part, slash, whole, counted = token.groups("")
        done = self._say.DONE
        counts = counted or around(token, rf"{done} ?{HERE}|{HERE}[\d /]+{done}")
        if not counts or float(part) > float(whole) or (slash == "/" and float(whole) <= 31):
            return None
        return str(self._say.progress(part, whole, counted.strip()))

    def _unit(self, symbol: str) -> str:
        return (UNITS | CURRENCIES)[symbol][self._lang] if symbol else ""

    def _amount(self, token: re.Match[str]) -> str | None:
        """A number or a range, with its currency or its unit."""
        found = {"scale": "", "tail": ""} | token.groupdict("")
        low, high, unit, counted = found["low"], found["high"], found["unit"], found["counted"]
        tail = _letters(found["tail"])
        if foreign := found["foreign"]:
            # 1 200 users may be two numbers.
            if not re.search("'|\t000", foreign) and (counted or not unit):
                return None
            whole, *cents = re.split(r",(?=\d\d$)", foreign)
            high = ".".join([re.sub(r"\D", "", whole), *cents])
        if found["dash"] == "-" and not ((unit or counted or tail) and _rises(low, high)):
            return None
        # A number that counts nothing may be a telephone's, a postcode or an order's.
        code = _GROUPED if counted else rf"{_GROUPED}|{HERE}\d{{4,}}[1-9]|{self._say.CODED}"
        if high.isdigit() and not (low or unit or foreign) and around(token, code):
            return f" {self._say.digits(high)} {tail}".rstrip()
        if unit in CURRENCIES:
            return f" {self._say.money(high, self._unit(unit), low, found['scale'].strip())} "
        return f" {self._say.measure(high, self._unit(unit), low)} {tail}".rstrip()

    def _per(self, token: re.Match[str]) -> str | None:
        unit = UNITS[token[1]][self._lang].replace("(s)", "") if token[1] in UNITS else token[1]
        rate = around(token, rf"\d ?[^\d\s]{{0,4}}{HERE}")
        return f" {self._say.PER} {unit.removeprefix('个')} " if rate and "{}" not in unit else None

    def _dash(self, token: re.Match[str]) -> str:
        """It is "to" only between two times, or two amounts of one thing. A hyphen's must rise."""
        dash, signed = token[0].strip(), rf"{_CURRENCY}?(?:\d|百分之)"
        side = rf"(?<![\d.,])({_CURRENCY}|第|)({_NUMBER})( ?[^\d\s]{{1,4}}|)"
        alike = around(token, rf"{side}{HERE} ?. ?\1(-?{_NUMBER})\3")
        ranged = alike and (dash != "-" or ((alike[1] or alike[3]) and _rises(alike[2], alike[4])))
        free = rf"(?<![A-Za-z0-9%)°{HAN}-]){HERE}.{signed}"
        if ranged or around(token, rf"{_WHEN}{HERE} ?. ?{_WHEN}"):
            sign = "→"
        elif dash == "~":
            sign = "≈" if around(token, free) else "~"
        elif not alike and around(token, rf"{free}|{HERE}.[\d.~-]+ ?(?:°|度|摄氏度)|{_GRADE}"):
            sign = "−"
        elif around(token, rf"{HERE} ?. ?-?{signed}"):
            sign = "–"
        elif around(token, rf"\d{HERE}(?!-[a-z])|[{HAN}]{HERE}-"):
            sign = "-"
        else:
            return " " if around(token, f"{HERE}-[A-Za-z]") else ", "
        return f" {SIGNS[sign][self._lang]} "

    def _as_written(self, token: re.Match[str]) -> str:
        """A word, or a mixture such as p95, db1.lan:5432 or 4321-8765."""
        if not re.search(r"[\d./:@]", token[0]):
            return token[0]
        pieces = re.findall(r"\d+|[A-Za-z]+(?:-[A-Za-z]{2,})*|\S", token[0])
        return f" {' '.join(map(self._piece, pieces))}"

    def _piece(self, text: str) -> str:
        if text.isdigit():
            short = re.fullmatch(r"[1-9]\d?0{0,2}", text)
            return str(self._say.number(text) if short else self._say.digits(text))
        return SIGNS[text][self._lang] if text in SIGNS else _letters(text)


def _rises(low: str, high: str) -> bool:
    """Whether two numbers make a range, as 3-1, 08-09 and 555-1234 do not."""
    coded = re.search(r" [0-]\d|^ \d{3} \d{3}[1-9]$", f" {low} {high}")
    return not coded and float(low.replace(",", "")) < float(high.replace(",", ""))


def _letters(text: str) -> str:
    """Spelled, if it is too short to be a word or has no vowel."""
    spelled = r"(?!at|by|in|of|on|or|to|up)[a-z]{1,2}|[b-df-hj-np-tv-xz]{3,4}"
    return " ".join(text.upper()) if re.fullmatch(spelled, text) else text
