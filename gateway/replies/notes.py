"""What a message from the person turns out to be: a note for the agents, or one for Fold."""

from collections.abc import Sequence
from hashlib import sha256
from typing import Any

from fold.gateway.replies.deeds import Deed
from fold.kernel.annotations import Annotation
from fold.kernel.errors import Json
from fold.kernel.model import Item
from fold.kernel.requests import Request, annotate_request
from fold.kernel.values import dataclass, replace


def batch_id_for(message_id: str) -> str:
    if len(message_id) > 100 or not message_id.isascii():
        message_id = sha256(message_id.encode(errors="replace")).hexdigest()
    return f"reply:{message_id}"


@dataclass(frozen=True, slots=True)
class Preference:
    """A rating of a broadcast."""

    standing: Json  # as the log keeps it; `kernel.preferences` reads it back
    said: str  # its confirmation


@dataclass(frozen=True, slots=True)
class Note:
    """An annotation to save."""

    text: str
    item: Item | None = None  # as it is now, after any merges
    seen: Item | None = None  # as the person saw it
    choice: bool = False
    refers_to: str | None = None
    preference: Preference | None = None  # a rating, which is the gateway's own to acknowledge
    picked: tuple[str, ...] = ()
    draft: str | None = None
    unseen: bool = False  # the person cannot have read the question when they sent this
    moved: Annotation | None = None  # the note on no item that this one takes the place of
    offer: Json | None = None  # the offer that it takes up; see `passing_on`
    to: str | None = None  # the private reader that a note on no item is for

    def request(self, batch_id: str, channel: str, how: str, **more: Any) -> Request:
        """`more` holds other fields of `Annotation`."""
        request = annotate_request(
            batch_id,
            self.item and self.item.id,
            self.text,
            channel=channel,
            how=how,
            seen=self.seen,
            choice=self.choice,
            picked=list(self.picked),
            draft=self.draft,
            void=self.unseen and "unseen",
            refers_to=self.refers_to,
            to=self.to,
            **more,
        )
        taken_up = self.offer and self.offer | {"sent": True}
        return replace(request, standing=self.preference.standing if self.preference else taken_up)

    @property
    def decides(self) -> bool:
        return self.choice or (self.draft is not None and not (self.seen and self.seen.choices))


def answer(
    item: Item, seen: Item, picked: Sequence[str] = (), words: str = "", draft: str | None = None
) -> Note:
    """All that was sent together, as one annotation. Its text never drops a condition."""
    text = "\n".join(filter(None, (*picked, words))) or draft or ""
    return Note(text, item, seen, bool(picked), picked=tuple(picked), draft=draft)


@dataclass(frozen=True, slots=True)
class Heard:
    """A message that is for Fold itself, such as a command, or a tap that counts for nothing."""

    meaning: str  # names the response: "notice" sends `said`; "repeat" and "empty" get none
    item: str | None = None
    said: str = ""  # the response's text, where that is not the message itself
    standing: Json | None = None  # for the message's own record
    deed: Deed | None = None  # an act to carry out, which `said` confirms

    @classmethod
    def of(cls, deed: Deed, item: str | None = None) -> "Heard":
        return cls(deed.meaning, item, deed.said, deed.standing, deed)
