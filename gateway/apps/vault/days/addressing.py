"""Which of the person's messages are the vault's alone.

The gateway loads this into its own process, so it needs nothing from the extra `[vault]`.
"""

import re
from datetime import datetime, timedelta

from fold import FoldError, FoldStore
from fold.gateway.apps.vault.days.evening_text import has_scores, is_diary
from fold.gateway.apps.vault.words import Words
from fold.gateway.base.apps import Loose

ACTOR = "vault"
# Fold takes `@vault` off by itself only if words follow, and once it has heard from the vault.
NAMED = re.compile(
    rf"(?:[@＠]{ACTOR}(?:[\s,:，：]+|$|(?=[^ -~]))|{ACTOR} *[:：]\s*)", re.IGNORECASE
)
# A voice note has no caption, nor has any picture of an album but the first.
TO_FOLLOW = timedelta(minutes=5)


def ask_for_privacy(store: FoldStore, words: Words, now: datetime | None = None) -> None:
    """Have Fold keep what the person writes to the vault out of the log, which agents can read."""
    said = words("days.sent_privately")
    batch = {"batch_id": f"{ACTOR}-private-{words.lang}", "private_replies": said}
    error = store.commit(batch, ACTOR, now).get("error")
    if error and "original_receipt" not in error:  # else it has asked before, in other words
        raise FoldError(error["code"], error["message"])


def claims(message: Loose) -> bool:
    if (named := NAMED.match(message.text)) or message.quoting:
        return bool(named)
    follows = message.since_lead is not None and message.since_lead <= TO_FOLLOW
    if message.files and follows and (message.announced or not message.text):
        return True
    asked = any("-evening-" in item for item in message.waiting)
    talking = asked or message.lately
    return has_scores(message.text, asked=asked) or is_diary(message.text, asked=talking)
