"""The operator's channels: one account that many people use, each at an address of their own."""

import re
import secrets
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any, Literal

from fold.channels.api import Settings
from fold.channels.options import COMMON_KEYS, split_url
from fold.kernel.errors import Json

Kind = Literal["matrix", "ntfy", "telegram", "whatsapp"]

KINDS: Mapping[str, Kind] = {
    "matrix": "matrix",
    "matrixs": "matrix",
    "ntfy": "ntfy",
    "ntfys": "ntfy",
    "tgram": "telegram",
    "whatsapp": "whatsapp",
}
_TOPIC = re.compile(r"[-_A-Za-z0-9]{16,}")
_LONGEST_TOPIC = 64 - len("-replies")


@dataclass(frozen=True, slots=True)
class SharedChannel:
    """One `[shared.NAME]` table. Its URL is the usual one, less the chat, topic or number."""

    name: str
    kind: Kind
    table: Mapping[str, Any] = field(repr=False)
    topic_prefix: str = "fold-"

    @property
    def placeholder(self) -> str:
        """A target of the right form, for opening the account with nobody in mind."""
        forms = {"matrix": "@nobody:localhost", "telegram": "1", "whatsapp": "10000000"}
        return forms.get(self.kind, self.topic_prefix + "0" * 16)

    @property
    def account(self) -> tuple[str | None, ...]:
        """The bot, the number or the server."""
        settings = self.channel_settings(self.placeholder)
        where = split_url(settings).authority.lower()
        return self.kind, settings.api_base, where

    def new_topic(self) -> str:
        return self.topic_prefix + secrets.token_hex(12)

    def table_for(self, target: str) -> Json:
        account, mark, query = self.table["url"].strip().partition("?")
        return {**self.table, "url": f"{account.rstrip('/')}/{target}{mark}{query}"}

    def channel_settings(self, target: str) -> Settings:
        table = self.table_for(target)
        options = {key: value for key, value in table.items() if key not in COMMON_KEYS}
        return Settings(self.name, table["url"], table.get("api_base"), options)

    def address(self, target: str) -> str:
        """The one spelling of a person's target. Raises ValueError with the rest of a sentence."""
        if self.kind == "telegram":
            if not re.fullmatch(r"[1-9][0-9]{0,18}", target):
                raise ValueError("should end in the numeric id of your own chat with the bot.")
            return target
        if self.kind == "matrix":  # never a room, since replies are told apart by their sender
            if not re.fullmatch(r"@[a-z0-9._=+-]+:[a-z0-9.-]+(:[0-9]{1,5})?", target):
                raise ValueError("should end in your whole user id, such as @alice:example.org.")
            return target
        if self.kind == "whatsapp":
            from fold.channels.whatsapp.address import comparable

            if not re.fullmatch(
                r"\+?[1-9][0-9]{6,14}|[A-Z]{2}\.(ENT\.)?[A-Za-z0-9]{1,128}", target
            ):
                raise ValueError("should end in your number with its country code, in digits.")
            return comparable(target)
        # Everyone's buttons carry the same token, so only its name keeps others out of a topic.
        own = target.startswith(self.topic_prefix) and target.removeprefix(self.topic_prefix)
        if not _TOPIC.fullmatch(own or "") or len(target) > _LONGEST_TOPIC:
            raise ValueError(
                f"should end in a topic that nobody can guess: {self.topic_prefix} and 16 or more "
                f"letters or digits, {_LONGEST_TOPIC} in all at most, such as {self.new_topic()}."
            )
        if target.endswith("-replies"):
            raise ValueError("names a topic that ends in -replies, which are kept for replies.")
        return target
