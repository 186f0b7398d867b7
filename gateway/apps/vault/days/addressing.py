"""Which of the person's messages on no item are meant for the vault.

The gateway loads this into its own process, so it needs nothing from the extra `[vault]`.
"""

import re
import unicodedata
from datetime import timedelta

from fold.gateway.base.apps import Loose

ACTOR = "vault"
# Fold takes `@vault` off by itself only if words follow, and once it has heard from the vault.
NAMED = re.compile(
    rf"(?:[@＠]{ACTOR}(?:[\s,:，：]+|$|(?=[^ -~]))|{ACTOR} *[:：]\s*)", re.IGNORECASE
)
# A voice note has no caption, nor has any picture of an album but the first.
TO_FOLLOW = timedelta(minutes=5)
_BETWEEN = r"[ \t　,、/;，；]+"
# Scores with words after them: single digits, or nine that are run together.
_LEADING = re.compile(
    rf"(\d(?:\.\d)?(?:{_BETWEEN}\d(?:\.\d)?){{7,9}}|(?:\d{{3}} ?){{2}}\d{{3}})(?![A-Za-z\d])"
    r"[\s,，;；.。]*"
)
_AREAS = 9


def claims(message: Loose) -> bool:
    if (named := NAMED.match(message.text)) or message.quoting:
        return bool(named)
    follows = message.since_lead is not None and message.since_lead <= TO_FOLLOW
    if message.files and follows and (message.announced or not message.text):
        return True
    return begins_with_scores(message.text, asked=any("-evening-" in i for i in message.waiting))


def begins_with_scores(text: str, *, asked: bool) -> bool:
    """Beyond doubt, for a message that may as well be a date, an amount or a code.

    Unless the scores are being `asked` for, that takes all nine, set apart.
    """
    first = next(iter(lines_of(text)), "")
    numbers, apart = numbers_in(first), len(re.split(_BETWEEN, first)) >= _AREAS - 1
    if is_grid(first):
        return asked or apart
    return asked and apart and abs(len(numbers) - _AREAS) <= 1 and sum(n > 5 for n in numbers) <= 1


def lines_of(text: str) -> list[str]:
    """Those that are not blank. Words that follow the scores count as a line of their own."""
    lines = [line for line in map(str.strip, text.splitlines()) if line]
    head = _LEADING.match(lines[0]) if lines and not numbers_in(lines[0]) else None
    if head and are_scores(head[1]):
        lines[:1] = head[1], lines[0][head.end() :]
    return lines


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
