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
_LEADING = re.compile(r"[\d \t,、/;.，；。]+(?![A-Za-z\d])")
_AREAS = 9


def claims(message: Loose) -> bool:
    if (named := NAMED.match(message.text)) or message.quoting:
        return bool(named)
    follows = message.since_last is not None and message.since_last <= TO_FOLLOW
    if message.files and follows and (message.announced or not message.text):
        return True
    first = next(iter(lines_of(message.text)), "")
    if any("-evening-" in item for item in message.waiting):
        # Six digits alone may be a code that another agent is waiting for.
        return are_scores(first) and not re.fullmatch(r"\d{6}", message.text)
    return is_grid(first) and not first.isdigit()  # as when they are corrected


def lines_of(text: str) -> list[str]:
    """Those that are not blank. Words that follow the scores count as a line of their own."""
    lines = [line for line in map(str.strip, text.splitlines()) if line]
    head = _LEADING.match(lines[0]) if lines else None
    if head and abs(len(numbers_in(head[0])) - _AREAS) <= 1:
        lines[:1] = filter(None, (head[0].strip(), lines[0][head.end() :].strip()))
    return lines


def is_grid(line: str) -> bool:
    return len(numbers := numbers_in(line)) == _AREAS and max(numbers) <= 5


def are_scores(line: str) -> bool:
    """Whether a line was meant as the grid, even if it has a score too few or too many."""
    return 6 <= len(numbers_in(line)) <= 12


def numbers_in(line: str) -> list[float]:
    """Empty unless numbers are all that the line has. Scores may be run together, as `345 342`."""
    parts = re.split(r"[\s,、/;]+", unicodedata.normalize("NFKC", line).strip(" .。,"))
    if not all(re.fullmatch(r"\d+(\.\d)?", part, re.ASCII) for part in parts):
        return []
    if len(parts) < 6:
        return list(map(int, joined)) if re.fullmatch("[0-5]+", joined := "".join(parts)) else []
    return [float(part) if "." in part else int(part[:3]) for part in parts]
