"""Keeping the environment's secrets out of text that is bound for the log and the channels."""

import os
import re
from collections.abc import Callable

_SECRET_NAME = re.compile("TOKEN|SECRET|PASSW|KEY|CREDENTIAL", re.IGNORECASE)
# A short value is as often a setting, as in KEYTIMEOUT=1, so its name must leave no doubt.
_SURE_NAME = re.compile("(TOKEN|SECRET|PASSW(OR)?D|KEY|CREDENTIALS?)$", re.IGNORECASE)


def without_secrets(text: str, mask: Callable[[str], str] = lambda variable: "***") -> str:
    names = {
        value.strip(): name
        for name, value in sorted(os.environ.items())
        if value.strip() and (_SECRET_NAME if len(value) >= 8 else _SURE_NAME).search(name)
    }
    patterns = [  # the very short only where they stand alone, or no word would be left whole
        re.escape(value) if len(value) >= 4 else rf"(?<![^\W_]){re.escape(value)}(?![^\W_])"
        for value in sorted(names, key=len, reverse=True)
    ]
    if not patterns:
        return text
    return re.sub("|".join(patterns), lambda found: mask(names[found[0]]), text, flags=re.ASCII)
