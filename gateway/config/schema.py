"""Every key of `fold.toml`, and the forms that its value may take. See also `tables.py`."""

import re
from datetime import time, timedelta
from functools import lru_cache
from typing import Annotated, Any, Literal, Self

from pydantic import AfterValidator, BeforeValidator, ConfigDict, Field, model_validator

from fold.gateway.base.crons import cron_fault
from fold.gateway.base.settings import Duration, Options
from fold.gateway.config.forms import Count, among, listed
from fold.gateway.config.renderers import speaks
from fold.gateway.config.sender_schema import SenderTable
from fold.kernel import when
from fold.kernel.model import KINDS, URGENT_WEIGHTS, WEIGHTS
from fold.kernel.tidying import TIDY_AFTER

_read_clock = lru_cache(2048)(when.time_of_day)  # a team's people write the same few


def _time_of_day(value: object) -> time:
    if isinstance(value, time):
        return value
    if (clock := _read_clock(str(value))) is None:
        raise ValueError(f'has {value!r}; write a time of day, such as "08:00" or "10:30pm".')
    return clock


def _cron(value: object) -> str:
    if isinstance(value, str) and len(value.split()) == 5 and not _read_clock(value):
        if problem := cron_fault(value):
            raise ValueError(f"has a bad cron expression, {value!r}: {problem}.")
        return " ".join(value.split())
    clock = _time_of_day(value)
    return f"{clock.minute} {clock.hour} * * *"


def _length_or_never(value: object) -> timedelta | None:
    never = isinstance(value, str) and value.strip().lower() == "never"
    if not (length := when.length(value)) and not never:
        raise ValueError('should be a length of time, such as "12h" or "3d", or else "never".')
    return length


def _pattern(value: str) -> str:
    if not value.strip().removeprefix("!") or re.search("[,，]", value):
        raise ValueError(
            f'has {value!r}; write one name or pattern in each, as in ["ci", "bank-*"].'
        )
    return value.strip()


def _web_address(value: str) -> str:
    value = re.sub("(?i)^https?:", lambda scheme: scheme[0].lower(), value)
    if not re.fullmatch(r"https?://[^\s/?#@]+(/[^\s?#]*)?", value):
        raise ValueError('should be an address with no login, such as "https://example.org/path".')
    return value.rstrip("/")


def _listen_address(value: str) -> str:
    host, _, port = value.rpartition(":")
    if not host or not port.isdecimal() or int(port) > 65535:
        raise ValueError('should be a host and a port, such as "127.0.0.1:8788".')
    return value


TimeOfDay = Annotated[time, BeforeValidator(_time_of_day)]
WebAddress = Annotated[str, AfterValidator(_web_address)]
ListenAddress = Annotated[str, AfterValidator(_listen_address)]
Weights = Annotated[tuple[Annotated[str, among(WEIGHTS)], ...], BeforeValidator(listed)]
Kinds = Annotated[tuple[Annotated[str, among(KINDS)], ...], BeforeValidator(listed)]
Patterns = Annotated[tuple[Annotated[str, AfterValidator(_pattern)], ...], BeforeValidator(listed)]
Crons = Annotated[tuple[Annotated[str, BeforeValidator(_cron)], ...], BeforeValidator(listed)]


_ALERT_KEYS = ("kinds", "weights", "remind", "window", "daily_cap", "escalate_to", "escalate_after")


class ChannelTable(Options):
    """`[channels.NAME]`. The channel itself reads any other key."""

    model_config = ConfigDict(extra="allow")

    url: str = Field(description="Where to send. The scheme picks the channel.")
    api_base: WebAddress | None = Field(default=None, description="Another host, or a sub-path.")
    updates: bool = Field(default=True, description="`false` sends no silent updates.")
    fallback: str | None = Field(
        default=None,
        description="The channel that takes its alerts and briefs while it keeps failing.",
    )
    daily_limit: Count | None = Field(
        default=None,
        gt=0,
        description="The most messages in a UTC day; else what the channel declares.",
    )

    @property
    def options(self) -> dict[str, Any]:
        return self.model_extra or {}


class RouteTable(Options):
    """`[[routes]]`."""

    to: str = Field(description="The channel's name.")
    send: str = Field(description="`alert`, or a renderer's name.")
    actors: Patterns = Field(
        default=(),
        description="Only these senders' items. `*` is a wildcard; `!ci` leaves one out.",
    )
    topics: Patterns = Field(default=(), description="Only items on these topics, likewise.")
    kinds: Kinds = Field(default=("needs-you",), description="Alerts: the kinds that ring.")
    weights: Weights = Field(default=URGENT_WEIGHTS, description="Alerts: the weights that ring.")
    remind: Duration | None = Field(
        default=None, description="Alerts: ring this long before `due_at`."
    )
    window: Duration | None = Field(
        default=None, description="Alerts: for this long after a ring, others arrive silently."
    )
    daily_cap: Count | None = Field(
        default=None,
        gt=0,
        description="Alerts: past this many rings a day, only critical ones sound.",
    )
    escalate_to: str | None = Field(
        default=None, description="Alerts: ring this channel too, if there is no answer."
    )
    escalate_after: Duration = Field(
        default=timedelta(minutes=15), description="Alerts: how long to wait for that answer; 15m."
    )
    companion: str | Literal[False] | None = Field(
        default=None, description="Voice: the channel that asks whether it was useful, or `false`."
    )
    at: Crons = Field(default=(), description="Renderers: times of day, or cron expressions.")
    on: Literal["change"] | None = Field(
        default=None, description="Renderers: `change` keeps it current."
    )
    budget: Count | None = Field(
        default=None, gt=0, description="Renderers: lines, seconds or tokens."
    )

    @model_validator(mode="after")
    def _keys_fit_the_route(self) -> Self:
        alert = self.send == "alert"
        foreign = {"at", "on", "budget"} if alert else set(_ALERT_KEYS)
        foreign |= {"companion"} if alert or not speaks(self.send) else set()
        if stray := sorted(foreign & self.model_fields_set):
            raise ValueError(f"sends {self.send!r}, which takes no {stray[0]!r}; remove that key.")
        if not alert and bool(self.at) == bool(self.on):
            raise ValueError('needs one of at = ["08:00"] and on = "change".')
        if "escalate_after" in self.model_fields_set and self.escalate_to is None:
            raise ValueError('has an escalate_after but no channel; add escalate_to = "NAME".')
        for key in sorted({"actors", "topics"} & self.model_fields_set):
            if not getattr(self, key):
                raise ValueError(f"has an empty {key}; remove that key to take every item.")
        if not (self.kinds and self.weights):
            raise ValueError("has an empty kinds or weights, so it would never ring.")
        return self


class QuietTable(Options):
    """`[quiet]`."""

    start: TimeOfDay = Field(alias="from", description="Rings wait from this time of day.")
    until: TimeOfDay = Field(description="What still matters rings at this time.")
    but: Weights = Field(
        default=(), alias="except", description="The weights that ring all the same."
    )

    @model_validator(mode="after")
    def _has_length(self) -> Self:
        if self.start == self.until:
            raise ValueError("begins and ends at the same time; change one, or remove the table.")
        return self


class TidyTable(Options):
    """`[tidy]`."""

    after: Annotated[timedelta | None, BeforeValidator(_length_or_never)] = Field(
        default=TIDY_AFTER,
        description="What is done or FYI leaves this long after its last change; 1d, or `never`.",
    )


class ConfigFile(Options):
    """The top level. A table named after a renderer or an app holds that one's options."""

    version: Literal[1] = Field(default=1, description="The format of this file.")
    lang: str | None = Field(default=None, description="`en` or `zh`; else from the locale.")
    timezone: str | None = Field(default=None, description="An IANA name; else the system's.")
    listen: ListenAddress = Field(
        default="127.0.0.1:8788", description="Where `fold serve` takes HTTP requests."
    )
    smtp_listen: ListenAddress | None = Field(
        default=None, description="Where `fold serve` takes mail from senders; nowhere by default."
    )
    public_url: WebAddress | None = Field(
        default=None, description="Where a phone or a provider reaches `listen`."
    )
    channels: dict[str, ChannelTable] = Field(default={}, description="One table for each channel.")
    routes: tuple[RouteTable, ...] = Field(
        default=(), description="What goes to which channel, and when."
    )
    sources: dict[str, dict[str, Any]] = Field(
        default={}, description="One table for each source adapter that takes settings."
    )
    senders: dict[str, SenderTable] = Field(
        default={}, description="One table for each sender that has limits of its own."
    )
    quiet: QuietTable | None = Field(default=None, description="Quiet hours; none by default.")
    tidy: TidyTable = Field(default=TidyTable(), description="When old items leave the board.")
