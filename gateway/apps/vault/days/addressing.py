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
_TO_FOLLOW = timedelta(minutes=5)  # a voice note has no caption, so it may follow a bare `@vault`


def claims(message: Loose) -> bool:
    text, after = message.text, message.after
    follows = after and NAMED.fullmatch(after[0]) and after[1] <= _TO_FOLLOW
    if NAMED.match(text) or (message.files and follows):
        return True
    evening = any("-evening-" in item for item in message.waiting)
    # Six digits alone may be a code that another agent is waiting for.
    return evening and are_scores(text.partition("\n")[0]) and not re.fullmatch(r"\d{6}", text)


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
