"""What the person said, and which of it stands as the answer to an item."""

from collections.abc import Sequence
from datetime import datetime, timedelta
from typing import NamedTuple

from fold.kernel.errors import Json
from fold.kernel.model import FACE, SEEN_FIELDS, Item, item_values
from fold.kernel.values import dataclass

LAPSES_AFTER = timedelta(days=1)  # for a reply that asks for nothing, such as "Seen"
LAPSES, OVER, SETTLES = 1, 2, 4  # the bits of `Annotation.marks`, which a team's database keeps


@dataclass(frozen=True, slots=True)
class Annotation:
    id: str
    event_seq: int
    saved_at: datetime
    item: str | None  # as it was written; a later merge does not change it
    text: str
    raw: str
    via: Json  # channel, how
    seen: Json | None = None  # the item as the person saw it; see `Item.as_seen`
    choice: bool = False  # the text begins with the choices that the person picked, one a line
    picked: list[str] | None = None
    draft: str | None = None  # the item's draft, as the person left it
    refers_to: str | None = None  # the annotation that this one edits, moves or takes back
    part: list[int] | None = None  # [n, of] for a reply stored in parts
    attachments: list[Json] | None = None
    to: str | None = None  # the one agent that a note on no item is for
    private: Json | None = None  # its words and `files` are in this `file`, `for` one actor alone
    act: str | None = None  # what the person did to the item: `dismissed`, `done` or `restored`
    void: str | None = None  # why it was stale when it was saved: `over` or `unseen`
    bound_to: str | None = None  # the revision that first acknowledged it

    @property
    def status(self) -> str:
        return "acknowledged" if self.bound_to else "saved"

    @property
    def labels(self) -> list[str]:
        """The choices that were picked. A record of log format 1 has its one as the text."""
        return self.picked or ([self.text] if self.choice else [])

    @property
    def decides(self) -> bool:
        """A pick, or a draft handed back where there is nothing to pick. Mere words do not."""
        return self.choice or (self.draft is not None and not (self.seen or {}).get("choices"))

    @property
    def picks(self) -> bool:
        """Whether it decides, and came in time."""
        return self.decides and self.void != "over"

    def edits(self, draft: str | None) -> bool:
        """Whether it is an edit of the draft that has this digest; see `Item.as_seen`."""
        return bool(self.draft) and (self.seen or {}).get("draft") == draft

    @property
    def marks(self) -> int:
        """What a store can find it by: it lapses, came too late, or may settle an answer."""
        settles = self.choice or self.draft is not None or self.refers_to is not None
        return LAPSES * bool(self.lapses_at) + OVER * (self.void == "over") + SETTLES * settles

    @property
    def only_seen(self) -> bool:
        """Whether it asks for nothing: a tap on "Seen", or word of a dismissal."""
        return bool(self.act) or (self.via["how"] == "tap" and not self.decides)

    @property
    def lapses_at(self) -> datetime | None:
        """When Fold acknowledges it, if no agent has."""
        return self.saved_at + LAPSES_AFTER if self.only_seen and self.draft is None else None

    def lapsed(self, now: datetime) -> bool:
        return self.lapses_at is not None and self.lapses_at <= now

    def is_stale(self, item: Item) -> bool:
        return self.stale_reason(item) is not None

    def stale_reason(self, item: Item) -> str | None:
        """Why this is no answer to `item` as it now stands: `over`, `unseen` or `changed`."""
        seen = self.seen
        if seen is None or self.act:
            return None
        ended = item.kind == "done" or item.left == "withdrawn"
        if self.void == "over" or (ended and seen.get("open", seen["choices"])):
            return "over"
        if "question" in seen:
            return self.void if seen["question"] == item.question else "changed"
        # A record of log format 1, when an item had no more to read than this.
        saw = item_values({name: seen[name] for name in SEEN_FIELDS})
        same = all((getattr(item, name) or None) == (saw.get(name) or None) for name in FACE)
        return None if same and not item.asking and item.parts_at < self.event_seq else "changed"

    @property
    def seen_at(self) -> int:
        """An event after which the item read as the person saw it."""
        seen = self.seen or {}
        return int(seen.get("edition") or seen.get("version", 0))

    def is_about(self, item: Item) -> bool:
        """False for words to an earlier owner of the id, and for an earlier asking's answer."""
        seen = self.seen or {}
        earlier = seen.get("item") == item.id and seen.get("asking", 0) < item.asking
        return seen.get("version", 0) >= item.owned_since and not (earlier and self.decides)


class NoteQuery(NamedTuple):
    on: tuple[str, ...] | None = None  # written on one of these very items
    pending: bool | None = None
    marked: int = 0  # with all of these marks
    without: int = 0  # and with none of these


def answer_among(notes: Sequence[Annotation], item: Item) -> Annotation | None:
    """The answer that stands, from the notes on an item, oldest first."""
    picks = [note for note in notes if note.picks]
    if not picks or item.closed:
        return picks[-1] if picks else None
    last = picks[-1]
    if last.event_seq < item.version or last.is_stale(item):
        return None
    return None if any(note.refers_to == last.id for note in notes) else last


def replies_among(notes: Sequence[Annotation], item: Item) -> list[Annotation]:
    """The answer that stands and any words after it; with no such answer, the fresh words."""
    answer = answer_among(notes, item)
    since = answer.event_seq if answer else item.version
    later = (note for note in notes if note.event_seq > since and not note.decides)
    words = [note for note in later if not note.only_seen and not note.is_stale(item)]
    return [answer, *words] if answer else words


def draft_among(notes: Sequence[Annotation], item: Item) -> str | None:
    """An edit lasts as long as the draft that it was made to, in one asking."""
    mark = item.as_seen().get("draft")
    edits = [note.draft for note in notes if note.edits(mark)]
    return edits[-1] if edits else item.draft
