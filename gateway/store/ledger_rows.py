"""The values that the ledger keeps, and how each is read from its row."""

import json
from dataclasses import fields
from datetime import UTC, datetime, timedelta

from fold.gateway.store.ledger_file import parser
from fold.gateway.store.sql import Row
from fold.kernel.values import dataclass

TERMINAL = "(terminal)"  # the reader of `fold show`; no channel can have this name
UNNUMBERED = "annotation of "  # before a batch id, it stands for an id that the log has yet to give


@dataclass(frozen=True, slots=True)
class Delivery:
    """One line of `fold deliveries`."""

    at: datetime
    channel: str
    send: str
    action: str  # ring, update, clear, send, hold or receive
    status: str  # accepted, delivered, failed, unknown or held
    code: str  # why; see `reasons`
    items: tuple[str, ...] = ()
    event_seq: int = 0  # the position in the log that it showed
    detail: str = ""
    key: str | None = None
    message_id: str | None = None
    about: str | None = None  # the one item that a quote of this message means
    error: str | None = None  # the channel's code for a failure

    @property
    def failed(self) -> bool:
        return self.status in ("failed", "unknown")


@dataclass(frozen=True, slots=True)
class PendingResponse:
    """A message that Fold still has to send in response to one of the person's."""

    id: str  # the batch id of their message; for `acknowledged`, the annotation's id
    kind: str  # such as saved, acknowledged, details, brief or companion
    item: str | None
    text: str
    at: datetime


@dataclass(frozen=True, slots=True)
class InboxState:
    """What is known of one channel's replies."""

    cursor: str | None = None
    gap: timedelta | None = None  # a silence too long for the provider, not yet told of
    spoke_at: datetime | None = None  # the person's latest message
    shut: bool = False  # since then, the provider has said that its window is closed
    deaf_since: datetime | None = None  # reading has failed ever since
    deaf_why: str = ""


@dataclass(frozen=True, slots=True)
class LastReading:
    event_seq: int
    at: datetime
    items: tuple[str, ...]  # root items, in the order given


DELIVERY_COLUMNS = ", ".join(column.name for column in fields(Delivery))
INBOX_COLUMNS = "cursor, gap, spoke_at, shut, deaf_since, deaf_why"


@parser
def response_in(row: Row) -> PendingResponse:
    name, kind, item, text, at = row
    return PendingResponse(name, kind, item, text, datetime.fromisoformat(at))


@parser
def reading_in(row: Row) -> LastReading:
    seq, at, items = row
    return LastReading(seq, datetime.fromisoformat(at), tuple(json.loads(items)))


@parser
def delivery_in(row: Row) -> Delivery:
    stored = list(row)
    stored[0], stored[6] = datetime.fromisoformat(row[0]), tuple(json.loads(row[6]))
    return Delivery(*stored)


@parser
def inbox_state_in(row: Row) -> InboxState:
    cursor, gap, spoke_at, shut, deaf_since, why = row
    spoke, deaf = (at and datetime.fromtimestamp(at, UTC) for at in (spoke_at, deaf_since))
    return InboxState(cursor, gap and timedelta(seconds=gap), spoke, bool(shut), deaf, why or "")
