"""The values that a state is made of, and their JSON forms."""

from dataclasses import dataclass
from datetime import datetime, timedelta
from typing import Any, NamedTuple

from fold.kernel.errors import Json

DEFAULT_BUDGET = 64
WEIGHTS = ("critical", "high", "normal", "low", "trace")  # heaviest first
KINDS = ("needs-you", "in-progress", "done", "fyi")
URGENT_WEIGHTS = ("critical", "high")
EVICT_POLICIES = ("yield", "hold")
EXPIRING_WITHIN = timedelta(hours=12)

# What a person reads of an item. A reply to other values of these is stale.
FACE = ("title", "summary", "choices", "due_at")
# A difference in any of these is a business change; `reason` and derived values are none.
BUSINESS = (
    *FACE,
    "weight",
    "kind",
    "share_override",
    "stale_after",
    "expires",
    "evict_policy",
    "topic",
    "sources",
    "children",
    "status",
)

_SIXTY_FOURTHS = {"critical": 24, "high": 12, "normal": 6, "low": 3, "trace": 0}
_TIMES = frozenset({"due_at", "stale_after", "created_at", "updated_at"})
_LISTS = frozenset({"choices", "sources", "children", "merged_from"})


def share_of(weight: str, budget: int) -> int:
    return max(1, budget * _SIXTY_FOURTHS[weight] // 64)


def heavier(weight: str, than: str) -> bool:
    return WEIGHTS.index(weight) < WEIGHTS.index(than)


@dataclass(frozen=True, slots=True)
class Item:
    id: str
    number: str
    owner: str
    parent: str | None
    title: str
    weight: str
    kind: str
    share: int  # the one in force
    created_at: datetime
    updated_at: datetime
    status: str = "active"
    summary: str | None = None
    share_override: int | None = None
    squeezed_from: int | None = None  # its own share, while the planner holds it to less
    reason: str | None = None
    due_at: datetime | None = None
    stale_after: datetime | None = None
    expires: datetime | str | None = None  # a time, or `on:EVENT`
    evict_policy: str | None = None  # `hold`; None yields
    choices: tuple[str, ...] = ()
    topic: str | None = None  # what "useful or not" is counted under; else the owner
    sources: tuple[Json, ...] = ()
    children: tuple[str, ...] = ()  # the active ones, in the order that they joined
    children_created: int = 0
    merged_into: str | None = None
    merged_from: tuple[str, ...] = ()  # through any number of merges
    # The event that last made this item a new matter for the person: it appeared or came back,
    # its face or kind changed, or its weight rose.
    version: int = 0

    @property
    def active(self) -> bool:
        return self.status == "active"

    @property
    def needs_you(self) -> bool:
        return self.kind == "needs-you"

    @property
    def own_share(self) -> int:
        return self.squeezed_from or self.share

    @property
    def expires_at(self) -> datetime | None:
        return self.expires if isinstance(self.expires, datetime) else None

    def expired(self, now: datetime) -> bool:
        return self.expires_at is not None and self.expires_at <= now

    def expiring(self, now: datetime) -> bool:
        """About to expire, or expired and not yet withdrawn."""
        return self.active and self.expired(now + EXPIRING_WITHIN)

    @property
    def depth(self) -> int:
        """1 for a root item."""
        return self.number.count(".") + 1

    def to_json(self, fields: tuple[str, ...] | None = None) -> Json:
        names = ITEM_FIELDS if fields is None else fields
        return {name: _encode(getattr(self, name)) for name in names}


ITEM_FIELDS = tuple(Item.__dataclass_fields__)


def _encode(value: Any) -> Any:
    if isinstance(value, datetime):
        return value.isoformat()
    return list(value) if isinstance(value, tuple) else value


def item_values(fields: Json) -> dict[str, Any]:
    """Some of an item's JSON fields, as the values that `Item` holds."""
    values = dict(fields)
    for name in _TIMES.intersection(values):
        values[name] = values[name] and datetime.fromisoformat(values[name])
    if (expires := values.get("expires")) and not expires.startswith("on:"):
        values["expires"] = datetime.fromisoformat(expires)
    for name in _LISTS.intersection(values):
        values[name] = tuple(values[name])
    return values


@dataclass(frozen=True, slots=True)
class Annotation:
    id: str
    event_seq: int
    saved_at: datetime
    item: str | None  # as it was written; a later merge does not change it
    text: str
    raw: str
    via: Json  # channel, how
    seen: Json | None = None  # item, version and the face that the person saw
    choice: bool = False  # the text is one of the choices that the person saw, and was picked
    refers_to: str | None = None  # the annotation that this one edits or takes back
    part: list[int] | None = None  # [n, of] for a reply stored in parts
    attachments: list[Json] | None = None
    bound_to: str | None = None  # the revision that first acknowledged it

    @property
    def status(self) -> str:
        return "acknowledged" if self.bound_to else "saved"

    def is_stale(self, item: Item) -> bool:
        """Whether `item` now reads differently from what the person was answering."""
        if self.seen is None:
            return False
        saw = item_values({name: self.seen[name] for name in FACE})
        return any(saw[name] != getattr(item, name) for name in FACE)


class Observation(NamedTuple):
    id: str
    event_seq: int
    body: Json  # in the contract's shape
    handled: bool = False

    @property
    def origin(self) -> tuple[str, str | None]:
        return self.body["source"]["channel"], self.body["source"]["ref"]


class Look(NamedTuple):
    """The person's latest look at an item, and how many there have been."""

    at: datetime
    times: int


@dataclass(frozen=True, slots=True)
class Head:
    """A position in the log, with what belongs to no one item."""

    budget: int = DEFAULT_BUDGET
    event_seq: int = 0
    revisions: int = 0
    annotations_saved: int = 0
    roots_created: int = 0
    roots: tuple[str, ...] = ()  # the active ones

    @property
    def revision(self) -> str:
        return f"r{self.revisions}"
