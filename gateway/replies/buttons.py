"""Signed button payloads. A tap can only say what a button really offered, on which version."""

import hmac
import os
import re
from base64 import urlsafe_b64encode
from dataclasses import dataclass, field

from fold.gateway.home import Home
from fold.gateway.store.index import Index
from fold.kernel.model import Item

# What a button does; "0" to "2" pick a choice.
SEEN = "s"
DETAILS = "d"

_PAYLOAD = re.compile(r"f1:([1-9]\d{0,11}):([012sd]):([\w-]{22})", re.ASCII)
_KEY_BYTES = 32


@dataclass(frozen=True, slots=True)
class Signer:
    key: bytes = field(repr=False)
    log_id: str

    def sign(self, *parts: object) -> str:
        signature = hmac.digest(self.key, repr((self.log_id, *parts)).encode(), "sha256")
        return urlsafe_b64encode(signature[:16]).decode().rstrip("=")

    def payload(self, item: Item, pick: str) -> str:
        """It leaves the id out, to fit Telegram's 64 bytes: the version's record has it."""
        return f"f1:{item.version}:{pick}:{self.sign('button', item.id, item.version, pick)}"

    def brief_payload(self) -> str:
        """For the button of a knock."""
        return f"f1:brief:{self.sign('brief')}"

    def verify(self, payload: str, index: Index) -> tuple[Item, str] | None:
        """The item as the button showed it, and the pick; None if we never signed that."""
        match = _PAYLOAD.fullmatch(payload.strip())
        state = index.at(int(match[1])) if match else None
        if match is None or state is None:
            return None
        version, pick = state.head.event_seq, match[2]
        for change in index.after(version - 1, 1)[0].get("changes", ()):
            if hmac.compare_digest(match[3], self.sign("button", change["item"], version, pick)):
                item = state.item(change["item"])
                # A log restored from a backup may since have given this position other content.
                offered = item and (not pick.isdecimal() or int(pick) < len(item.choices))
                return (item, pick) if item and offered else None
        return None


def home_key(home: Home) -> bytes:
    """The home's signing key, made on first use. A new one only voids the buttons on show."""
    with home.shelf.editing("key") as shelf:
        key = shelf.read(home.key.name) or b""
        if len(key) < _KEY_BYTES:
            shelf.write(home.key.name, key := new_key())
        return key


def new_key() -> bytes:
    return os.urandom(_KEY_BYTES).hex().encode()
