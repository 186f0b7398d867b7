"""Which of the person's messages on no item are meant for the vault.

The gateway loads this into its own process, so it needs nothing from the extra `[vault]`.
"""

import re
from datetime import timedelta

from fold.gateway.apps.vault.days.evening_text import has_scores, is_diary
from fold.gateway.base.apps import Loose

ACTOR = "vault"
# Fold takes `@vault` off by itself only if words follow, and once it has heard from the vault.
NAMED = re.compile(
    rf"(?:[@＠]{ACTOR}(?:[\s,:，：]+|$|(?=[^ -~]))|{ACTOR} *[:：]\s*)", re.IGNORECASE
)
# A voice note has no caption, nor has any picture of an album but the first.
TO_FOLLOW = timedelta(minutes=5)


def claims(message: Loose) -> bool:
    if (named := NAMED.match(message.text)) or message.quoting:
        return bool(named)
    follows = message.since_lead is not None and message.since_lead <= TO_FOLLOW
    if message.files and follows and (message.announced or not message.text):
        return True
    asked = any("-evening-" in item for item in message.waiting)
    talking = asked or message.lately
    return has_scores(message.text, asked=asked) or is_diary(message.text, asked=talking)
