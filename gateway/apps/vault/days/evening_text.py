"""Reading an answer to the evening: its nine scores, and the lines that name a field of the day."""

import re
import unicodedata

from fold.gateway.apps.vault.words import Words
from fold.gateway.base.phrases import LANGUAGES

_BETWEEN = r"[ \t　,、/;，；]+"
# Scores with words after them: single digits, or nine that are run together.
_LEADING = re.compile(
    rf"(\d(?:\.\d)?(?:{_BETWEEN}\d(?:\.\d)?){{7,9}}|(?:\d{{3}} ?){{2}}\d{{3}})(?![A-Za-z\d])"
    r"[\s,，;；.。]*"
)
_AFTER_WORDS = re.compile(rf"(?<![\d.])[0-5](?:{_BETWEEN}[0-5]){{8}}[\s.。]*$")
_PAIR = re.compile(r"(\w+ ?[:：] ?\d)[\s,，;；、]+(\w+ ?[:：] ?\d)")  # as `mood: 4, energy: 3`
_AREAS = 9


def prefixed(line: str) -> tuple[str | None, str]:
    """The day's field that a line begins by naming, in any language, and the rest of it."""
    head, *rest = re.split("[:：]", line, maxsplit=1)
    tables = (Words(lang).entry("days.evening.prefix") for lang in LANGUAGES)
    fields = (name for table in tables for name in table if head.strip().casefold() in table[name])
    return next(fields, None), "".join(rest).strip()


def is_diary(text: str, *, asked: bool) -> bool:
    """Whether it begins as a line of the day does or, if that is `asked` for, has such a line.

    Out of the blue, `mistake:` or `tomorrow:` may be for another agent; `error:` always may.
    """
    for number, line in enumerate(lines_of(text)[: None if asked else 1]):
        field, said = prefixed(line)
        if field and said and field not in ("tomorrow_actions", "errors_today"):
            return True
        if field and said and asked and not (number or re.match("(?i)error|错误", line)):
            return True
    return False


def has_scores(text: str, *, asked: bool) -> bool:
    """Beyond doubt, for a message that may as well be a date, an amount or a code.

    Unless the scores are being `asked` for, that takes all nine, set apart.
    """
    first, *later = lines_of(text) or [""]
    if any(is_grid(line) and _apart(line) for line in later):
        return True
    numbers, apart = numbers_in(first), _apart(first)
    if is_grid(first):
        return asked or apart
    return asked and apart and abs(len(numbers) - _AREAS) <= 1 and sum(n > 5 for n in numbers) <= 1


def _apart(line: str) -> bool:
    return len(re.split(_BETWEEN, line)) >= _AREAS - 1


def lines_of(text: str) -> list[str]:
    """Those that are not blank. Words beside the scores count as a line of their own."""
    lines = [line for line in map(str.strip, text.splitlines()) if line]
    if lines and not numbers_in(first := lines[0]):
        if (head := _LEADING.match(first)) and are_scores(head[1]):
            lines[:1] = head[1], first[head.end() :]
        elif (tail := _AFTER_WORDS.search(first)) and not re.search(
            r"\d\W*$", first[: tail.start()]
        ):
            lines[:1] = first[: tail.start()].strip(), tail[0]
    pairs = ((line, _PAIR.fullmatch(line)) for line in lines)
    return [part for line, pair in pairs for part in (pair.groups() if pair else [line])]


def is_grid(line: str) -> bool:
    return len(numbers := numbers_in(line)) == _AREAS and max(numbers) <= 5


def are_scores(line: str) -> bool:
    """Whether a line in answer to the evening was meant as the grid, though it may be wrong."""
    numbers = numbers_in(line)
    off_by = 3 if len(re.split(_BETWEEN, line)) >= 6 else 1
    return abs(len(numbers) - _AREAS) <= off_by and sum(n > 9 for n in numbers) <= 1


def numbers_in(line: str) -> list[float]:
    """Empty unless numbers are all that the line has. Scores may be run together, as `345 342`."""
    parts = re.split(r"[\s,、/;]+", unicodedata.normalize("NFKC", line).strip(" .。,"))
    if not all(re.fullmatch(r"\d+(\.\d)?", part, re.ASCII) for part in parts):
        return []
    if len(parts) < 6:
        return list(map(int, joined)) if re.fullmatch("[0-5]+", joined := "".join(parts)) else []
    return [float(part) if "." in part else int(part[:3]) for part in parts]
