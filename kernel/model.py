"""An item with its JSON form, and the few small values that a state keeps beside its items."""

import json
from datetime import datetime, timedelta
from operator import attrgetter
from typing import Annotated, Any, NamedTuple

from fold.kernel import checks
from fold.kernel.errors import Json
from fold.kernel.fields import Field
from fold.kernel.reasons import recognise
from fold.kernel.values import dataclass, declared

DEFAULT_BUDGET = 64
WEIGHTS = ("critical", "high", "normal", "low", "trace")  # heaviest first
KINDS = ("needs-you", "in-progress", "done", "fyi")
URGENT_WEIGHTS = ("critical", "high")
EVICT_POLICIES = ("yield", "hold")
EXPIRING_WITHIN = timedelta(hours=12)
# What an annotation repeats of its question; it has a digest of the rest.
SEEN_FIELDS = ("title", "summary", "choices", "due_at")

_SIXTY_FOURTHS = {"critical": 24, "high": 12, "normal": 6, "low": 3, "trace": 0}
_TIMES = frozenset(
    {"due_at", "stale_after", "ring_after", "created_at", "updated_at"}
    | {"heard_at", "snoozed_until", "reported_at"}
)
_LISTS = frozenset({"choices", "files", "sources", "children", "merged_from", "run_on"})


def share_of(weight: str, budget: int) -> int:
    return max(1, budget * _SIXTY_FOURTHS[weight] // 64)


def heavier(weight: str, than: str) -> bool:
    return WEIGHTS.index(weight) < WEIGHTS.index(than)


@dataclass(frozen=True, slots=True, kw_only=True)
class Item:
    id: str
    number: str
    owner: str
    parent: str | None

    title: Annotated[
        str,
        Field("line", "The matter in one line.", "--title", checks.MAX_TITLE, 24, read=True),
    ]
    summary: Annotated[
        str | None,
        Field("text", "What to know at a glance.", "--summary", checks.MAX_SUMMARY, 60, read=True),
    ] = None
    body: Annotated[
        str | None,
        Field(
            "document",
            "The evidence, in Markdown: a plan, a diff, a command, a report.",
            "--body",
            checks.MAX_BODY,
            read=True,
        ),
    ] = None
    link: Annotated[
        str | None,
        Field("link", "An http or https address to open.", "--link", checks.MAX_LINK, read=True),
    ] = None
    # Each has a name, a media_type, its size in bytes and the sha256 under which it is kept.
    files: Annotated[
        tuple[Json, ...], Field("files", "Files, which are copied in.", "--attach", read=True)
    ] = ()
    choices: Annotated[
        tuple[str, ...],
        Field("labels", "Answers to pick from.", "--choice", checks.MAX_CHOICE, read=True),
    ] = ()
    multiple: Annotated[
        bool, Field("switch", "Several choices may be picked.", "--multiple", read=True)
    ] = False
    draft: Annotated[
        str | None,
        Field(
            "document", "Text for the person to edit.", "--draft", checks.MAX_ANNOTATION, read=True
        ),
    ] = None
    due_at: Annotated[
        datetime | None, Field("time", "The deadline for acting.", "--due", read=True)
    ] = None
    weight: Annotated[
        str, Field("word", "How much it matters to the person.", "--weight", allowed=WEIGHTS)
    ]
    kind: Annotated[str, Field("word", "What the person has to do.", "--kind", allowed=KINDS)]
    share_override: Annotated[
        int | None,
        Field("count", "In place of the weight's own share. Needs a reason.", key="share"),
    ] = None
    stale_after: Annotated[
        datetime | None, Field("time", "When the information is out of date.", "--stale-after")
    ] = None
    ring_after: Annotated[
        datetime | None, Field("time", "It shows at once, and rings only then.", "--ring-after")
    ] = None
    expires: Annotated[
        datetime | str | None,
        Field("expiry", "When it is withdrawn: a time, a length or on:EVENT.", "--expires"),
    ] = None
    expect: Annotated[
        str | None,
        Field(
            "period",
            "When the next report is due: a length such as 24h, or a cron expression. "
            "An hour later it rings.",
            "--expect",
        ),
    ] = None
    evict_policy: Annotated[  # None yields
        str | None,
        Field(
            "word",
            "With `hold`, it neither ages nor leaves to make room.",
            "--evict-policy",
            allowed=EVICT_POLICIES,
        ),
    ] = None
    topic: Annotated[  # else the owner
        str | None, Field("line", "What routes and 'more' or 'less' know it by.", "--topic", 64)
    ] = None
    sources: Annotated[tuple[Json, ...], Field("sources", "Where it came from.", "--source")] = ()
    reason: Annotated[
        str | None,
        Field("reason", "Why a weight drops, a share is set or an item is withdrawn.", "--reason"),
    ] = None

    share: int  # the one in force; 0 while it is parked
    created_at: datetime
    updated_at: datetime
    status: str = "active"
    squeezed_from: int | None = None  # its own share, while the planner holds it to less
    children: tuple[str, ...] = ()  # the active ones, in the order that they joined
    children_created: int = 0
    merged_into: str | None = None
    merged_from: tuple[str, ...] = ()  # through any number of merges
    run_on: tuple[int, ...] = ()  # how much of the body continues the title, and then the summary
    due_in: int | None = None  # seconds, if the deadline was given as a length
    asking: int = 0  # how many times the question has been asked anew
    dismissed: bool = False  # the person took it off the board, and it stays away unless it changes

    # The rest is derived when the log is read; see `state.apply`.
    # The event that last made this item a new matter for the person: it appeared or came back,
    # its face or kind changed, its weight rose, or it was asked again.
    version: int = 0
    parts: str | None = None  # a checksum of the descendants that are read with it
    parts_at: int = 0  # the event that last changed that
    closed: str | None = None  # the question, once its answer is acknowledged and till asked anew
    first_owner: str | None = None  # once it has changed hands
    owned_since: int = 0  # the event at which it last did
    curated: bool = False  # `commit` wrote it last, so its owner tidies it
    heard_at: datetime | None = None  # see `last_heard`
    snoozed_until: datetime | None = None
    stream: Json | None = None  # if messages from outside were folded into it; see `streams`
    reported_at: datetime | None = None  # the last report, while another is expected
    missed: Json | None = None  # what it said before Fold found that overdue; see `expecting`

    @property
    def untrusted(self) -> bool:
        """Whether its text came from outside, where anyone may have written it."""
        return self.stream is not None

    @property
    def watched(self) -> bool:
        """Whether Fold waits for its next report. It may have left the board."""
        return bool(self.expect and self.reported_at and not (self.missed or self.merged_into))

    @property
    def delayed_until(self) -> datetime | None:
        """The time that its sender gave for telling the person."""
        delay = self.stream and self.stream["delay"]
        return datetime.fromisoformat(delay) if delay else None

    @property
    def active(self) -> bool:
        return self.status == "active"

    @property
    def parked(self) -> bool:
        """Off the board for want of room, but not withdrawn: it rings, and takes answers."""
        return self.active and not self.share

    @property
    def settled(self) -> bool:
        """Whether nobody is working on it or waiting for an answer to it."""
        return not self.open and self.kind != "in-progress"

    def held(self, now: datetime) -> bool:
        """Whether its owner or the person has asked that it stay. A snooze holds it a day more."""
        snoozed = self.snoozed_until is not None and now - self.snoozed_until < timedelta(days=1)
        return snoozed or self.evict_policy == "hold" or (self.delayed_until or now) > now

    @property
    def last_heard(self) -> datetime:
        """When it or a descendant last had news from anyone but Fold."""
        return self.heard_at or self.updated_at

    @property
    def sender(self) -> str:
        """Its owner, less the session in `NAME/session`."""
        return self.owner.partition("/")[0] or self.owner

    @property
    def needs_you(self) -> bool:
        return self.kind == "needs-you"

    @property
    def asks(self) -> bool:
        """Whether it has something to pick or to edit."""
        return bool(self.choices or self.draft)

    @property
    def open(self) -> bool:
        """Whether its owner is waiting for an answer."""
        waiting = self.kind != "done" and (self.needs_you or self.asks)
        return self.active and waiting and not self.closed

    @property
    def offers(self) -> bool:
        """Whether its choices or its draft are still to be put to the person."""
        return self.asks and self.active and not self.closed

    @property
    def left(self) -> str | None:
        """How it left, if it did: `withdrawn` by an agent, or `dismissed` by the person.

        By Fold: `expired`, `evicted` for room, `aged`, or `silent` for abandoned work.
        """
        if self.status != "withdrawn":
            return None
        key, _ = recognise(self.reason or "") or ("", "")
        if key in ("expired", "evicted", "aged", "silent"):
            return key
        return "expired" if key == "signalled" else "dismissed" if self.dismissed else "withdrawn"

    @property
    def edition(self) -> int:
        """An event since which the question has not changed."""
        return max(self.version, self.parts_at)

    @property
    def question(self) -> str:
        """A digest of all that the person can read of it and its descendants, and of the asking."""
        return digest_of(self.wording, self.parts, self.asking)

    @property
    def wording(self) -> str:
        """A digest of its own face."""
        face = self.to_json(FACE) | {"due_at": self.due_at and self.due_at.timestamp()}
        face["summary"] = self.own_summary
        # Log format 1 kept the whole of a long text as a source.
        face["whole"] = [s.get("quote") for s in self.sources if s["channel"] == "place"]
        # Empty fields are left out, so that a field added later changes no digest.
        return digest_of(self.id, {name: value for name, value in face.items() if value})

    @property
    def own_summary(self) -> str | None:
        """A parent that was given no summary has its title for one, which says nothing more."""
        return None if self.summary == self.title else self.summary

    def as_seen(self) -> Json:
        """What an annotation keeps of the item that it answers."""
        marks = {name: getattr(self, name) for name in ("owner", "open", "asking", "edition")}
        face = {"item": self.id, "version": self.version, **self.to_json(SEEN_FIELDS)}
        draft = {"draft": digest_of(self.draft, self.asking)} if self.draft else {}
        outside = {"untrusted": True} if self.untrusted else {}
        return face | marks | draft | outside | {"question": self.question}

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

    @property
    def serial(self) -> int:
        """Its place in the order that its layer's items were created."""
        return int(self.number.rpartition(".")[2])

    def to_json(self, fields: tuple[str, ...] | None = None) -> Json:
        if fields is None:
            values = dict(zip(ITEM_FIELDS, _every_field(self), strict=True))
        else:
            values = {name: getattr(self, name) for name in fields}
        for name in _ENCODED.intersection(values):
            if values[name] is not None:
                values[name] = _encode(values[name])
        return values


ITEM_FIELDS = tuple(declared(Item))
_every_field = attrgetter(*ITEM_FIELDS)
_ENCODED = {*_TIMES, *_LISTS, "expires"}  # the fields that JSON holds in another form
# By the item's attribute.
DECLARED: dict[str, Field] = {
    name: hint.__metadata__[0]
    for name, hint in Item.__annotations__.items()
    if hasattr(hint, "__metadata__")
}
# What a person reads of an item. A reply to other values of these is stale.
FACE = tuple(name for name, field in DECLARED.items() if field.read)
# A difference in any of these is a business change; `reason` and derived values are none.
BUSINESS = (*(name for name in DECLARED if name != "reason"), "children", "status")


def digest_of(*values: object) -> str:
    from hashlib import sha256  # most placements need none, and it is slow to load

    return sha256(json.dumps(values, sort_keys=True).encode()).hexdigest()[:32]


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
    watched: tuple[str, ...] = ()  # see `Item.watched`

    @property
    def revision(self) -> str:
        return f"r{self.revisions}"
