"""What the ledger says of one channel, and the actions that change it. Values only.

The ledger stores `Memory` as JSON: a new field needs a default, and none may be renamed.
"""

from dataclasses import dataclass, field
from datetime import datetime, timedelta
from hashlib import sha256
from typing import Literal

from fold.gateway.delivery.ledger import Ask
from fold.gateway.delivery.policy import Feed
from fold.kernel.model import Item

Verb = Literal["ring", "update", "clear", "send"]


def digest(*parts: object) -> str:
    """A short name for some plain values, fit to be a key or a slot."""
    return sha256(repr(parts).encode()).hexdigest()[:24]


@dataclass(frozen=True, slots=True)
class Wait:
    since: datetime
    length: timedelta

    def ends(self, now: datetime) -> datetime | None:
        """None once it is over, or if the clock has gone back to before it began."""
        return self.since + self.length if self.since <= now < self.since + self.length else None


@dataclass(frozen=True, slots=True)
class Posted:
    """A message that is, or may be, on show."""

    slot: str
    message_id: str | None = None


@dataclass(frozen=True, slots=True)
class Showing:
    """An alert, as the channel last had it."""

    posted: Posted
    members: dict[str, tuple[str, tuple[str, ...]]]  # by id: weight and choices
    content: str
    rang_at: datetime
    rang_seq: int


@dataclass(frozen=True, slots=True)
class Stray:
    """An alert that is over, and may still be on show."""

    posted: Posted
    item: str
    why: str


@dataclass(frozen=True, slots=True)
class Fed:
    """How far a feed has got."""

    revisions: int = 0
    slot_at: datetime | None = None  # scheduled: the last slot dealt with
    event_seq: int = -1  # kept current: the position last rendered
    content: str = ""
    posted: Posted | None = None


@dataclass(frozen=True, slots=True)
class Retry:
    verb: Verb
    key: str
    attempts: int
    wait: Wait
    unknowns: int = 0  # attempts that may have gone through
    knock: bool = False


@dataclass(frozen=True, slots=True)
class Memory:
    alerts: dict[str, Showing] = field(default_factory=dict)  # by the id of the alert's head
    strays: dict[str, Stray] = field(default_factory=dict)  # by slot
    feeds: dict[str, Fed] = field(default_factory=dict)  # the rest by subject
    retries: dict[str, Retry] = field(default_factory=dict)
    holds: dict[str, str] = field(default_factory=dict)  # those already in the deliveries
    pause: Wait | None = None  # the provider asked for it
    debt: Wait | None = None  # silent updates sent ahead of the channel's pace
    settings: str = ""  # a keyed digest; with new settings, what failed is tried again at once


@dataclass(frozen=True, slots=True)
class Alert:
    head: Item
    members: tuple[Item, ...]  # those that cross the threshold; the head need not


@dataclass(frozen=True, slots=True)
class Action:
    verb: Verb
    code: str  # why it is wanted; see `reasons`
    subject: str  # the same from one plan to the next, for retries and holds
    send: str
    key: str
    items: tuple[str, ...] = ()
    posted: Posted | None = None  # the message to update or clear
    alert: Alert | None = None
    showing: Showing | None = None  # the alert once this is done
    feed: Feed | None = None
    fed: Fed | None = None  # the feed once this is done
    asks: tuple[Ask, ...] = ()
    knock: bool = False  # the channel's window is closed, so one line must stand for it
    held: str | None = None  # why it is not done now
    until: datetime | None = None  # when the hold ends; None: it is passed over for good

    @property
    def name(self) -> str:
        return "hold" if self.held else self.verb
