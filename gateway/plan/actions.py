"""What a plan asks a channel to do. Values only."""

from datetime import datetime

from fold.gateway.plan.channel_state import FeedState, Play, Posted, ShownAlert, Verb
from fold.gateway.plan.policy import Feed
from fold.gateway.store.ledger_rows import PendingResponse
from fold.kernel.model import WEIGHTS, Item
from fold.kernel.values import dataclass, replace

URGENCIES = ("critical", "question", "ring")  # of rings, by who goes first when they must wait


@dataclass(frozen=True, slots=True)
class Action:
    """What every kind has. By itself, it clears an alert or sends the test message."""

    verb: Verb
    code: str  # why it is wanted; see `reasons`
    subject: str  # the same from one plan to the next, for retries and holds
    send: str  # "alert", a renderer's name, or the kind of response
    key: str
    items: tuple[str, ...] = ()
    posted: Posted | None = None  # the message to update or clear
    knock: bool = False  # the channel's window is closed, so one line must stand for it
    held: str | None = None  # why it is not done now
    until: datetime | None = None  # when the hold ends; None: it is passed over for good

    @property
    def name(self) -> str:
        return "hold" if self.held else self.verb

    @property
    def reason(self) -> str:
        return self.held or self.code


@dataclass(frozen=True, slots=True)
class Alert:
    head: Item
    members: tuple[Item, ...]  # those that cross the threshold; the head need not

    @property
    def weight(self) -> str:
        return min((item.weight for item in self.members), key=WEIGHTS.index)

    @property
    def asks(self) -> bool:
        return self.head.asks and self.head in self.members

    @property
    def ring_after(self) -> datetime | None:
        """The end of the latest wait that a member was given."""
        return max(filter(None, (item.ring_after for item in self.members)), default=None)

    @property
    def urgency(self) -> str:
        return "critical" if self.weight == "critical" else "question" if self.asks else "ring"


@dataclass(frozen=True, slots=True, kw_only=True)
class RingAction(Action):
    """What the ring or update of one alert and that of a group have in common."""

    weight: str  # that of the heaviest item that caused it
    urgency: str = "ring"
    silent: str | None = None  # why a ring arrives without a sound
    others: int = 0  # alerts that arrive silently with this ring

    @property
    def name(self) -> str:
        return "hold" if self.held else "update" if self.silent else self.verb

    @property
    def reason(self) -> str:
        return self.held or self.silent or self.code

    @property
    def expected(self) -> bool:
        """The person's own tap asked for it, so it waits for no other and joins no group."""
        return self.code == "stale_tap"


@dataclass(frozen=True, slots=True)
class Quota:
    """A sender's rings for a day."""

    sender: str
    most: int
    critical: bool = False

    @property
    def tally(self) -> str:
        return f"{'critical' if self.critical else 'rings'}:{self.sender}"


@dataclass(frozen=True, slots=True, kw_only=True)
class AlertAction(RingAction):
    """Ring an alert, or update it."""

    alert: Alert
    shown: ShownAlert  # what the channel shows once this is done
    quotas: tuple[Quota, ...] = ()  # those that its ring counts against


@dataclass(frozen=True, slots=True, kw_only=True)
class GroupAction(RingAction):
    """Ring many alerts in one message, or update that message."""

    alerts: tuple[Alert, ...]  # all that it lists, newest first
    content: str  # a digest of those
    rings: tuple[AlertAction, ...] = ()  # those of them that ring now


def rings_in(action: Action) -> tuple[AlertAction, ...]:
    if isinstance(action, GroupAction):
        return action.rings
    return (action,) if isinstance(action, AlertAction) and action.verb == "ring" else ()


@dataclass(frozen=True, slots=True, kw_only=True)
class FeedAction(Action):
    """Send a rendering, or bring one up to date."""

    feed: Feed
    fed: FeedState | None = None  # the feed once this is done; None for one that is sent by hand
    play: Play | None = None  # what a broadcast is to say

    def rendered(self, content: str, fresh_until: datetime | None) -> tuple["FeedAction", bool]:
        """Adds the rendering's digest, and says whether the channel already shows the same."""
        if not (self.fed and self.posted):
            return self, False
        fed = replace(self.fed, content=content, fresh_until=fresh_until)
        return replace(self, fed=fed), content == self.fed.content


@dataclass(frozen=True, slots=True, kw_only=True)
class ResponseAction(Action):
    """Respond to the person's messages of one kind."""

    responses: tuple[PendingResponse, ...]


@dataclass(frozen=True, slots=True, kw_only=True)
class OutageAction(Action):
    """Tell the person that another channel is failing. Its items are those that could not ring."""

    channel: str
    way: str  # send or receive
    since: datetime
    detail: str


@dataclass(frozen=True, slots=True, kw_only=True)
class LimitAction(Action):
    """Tell the person that a sender's limit holds these items back."""

    sender: str
    since: datetime
    rings: int = 0  # the day's that it has had; or else
    weight: str = ""  # the most that its items count as
    critical: bool = False
