"""The ledger: what each channel was sent and shows, and how far its replies are read.

Losing it loses no batch and doubles no reply. Alerts that still matter would ring once more.
"""

import json
from collections.abc import Callable, Sequence
from datetime import datetime, timedelta
from typing import Any, TypeVar

from fold.gateway.store.home import Home
from fold.gateway.store.ledger_entries import Entries
from fold.gateway.store.ledger_rows import (
    DELIVERY_COLUMNS,
    INBOX_COLUMNS,
    Delivery,
    InboxState,
    LastReading,
    PendingResponse,
    delivery_in,
    inbox_state_in,
    reading_in,
    response_in,
)
from fold.gateway.store.log import Warn
from fold.gateway.store.sql import Row, Sql, containing, day_before
from fold.gateway.store.windows import MOST_ROWS
from fold.kernel.values import dataclass, field

T = TypeVar("T")


@dataclass(frozen=True, slots=True)
class Survey:
    """What one channel's plan needs of the ledger, from one reading."""

    responses: tuple[PendingResponse, ...] = ()
    inbox_states: dict[str, InboxState] = field(default_factory=dict)  # by channel
    channel_states: dict[str, str] = field(default_factory=dict)  # as JSON


class Ledger:
    def __init__(self, home: Home, warn: Warn) -> None:
        self._storage = home.ledger_storage(warn)

    def write(self, work: Callable[[Entries], T]) -> T:
        """One transaction, on disk when this returns."""
        return self._storage.write(lambda db: work(Entries(db)))

    def inbox_state(self, channel: str) -> InboxState:
        query = f"SELECT {INBOX_COLUMNS} FROM inboxes WHERE channel = ?"
        return next(iter(self._rows(query, channel, parse=inbox_state_in)), InboxState())

    def unheard_for(self, channel: str, now: datetime) -> timedelta:
        """The time since the channel's replies were last read; none if they never were."""
        query = "SELECT heard_at FROM inboxes WHERE channel = ? AND heard_at IS NOT NULL"
        return timedelta(seconds=sum(now.timestamp() - at for (at,) in self._rows(query, channel)))

    def survey(self, channel: str) -> Survey:
        def read(db: Sql) -> Survey:
            query = "SELECT id, kind, item, text, at FROM asks WHERE channel = ? AND open"
            pending = db.execute(f"{query} ORDER BY rowid", (channel,))
            inboxes = db.execute(f"SELECT channel, {INBOX_COLUMNS} FROM inboxes")
            states = db.execute("SELECT channel, body FROM memories")
            return Survey(
                tuple(map(response_in, pending)),
                {row[0]: inbox_state_in(row[1:]) for row in inboxes},
                dict(states),
            )

        return self._storage.read(read)

    def strangers(self) -> dict[str, int]:
        return dict(self._rows("SELECT channel, strangers FROM inboxes WHERE strangers > 0"))

    def reaction(self, channel: str, message_id: str) -> str | None:
        """The batch id of the person's last reaction to a message."""
        query = "SELECT batch_id FROM reactions WHERE channel = ? AND message_id = ?"
        return next((batch_id for (batch_id,) in self._rows(query, channel, message_id)), None)

    def shown(self, item: str) -> dict[str, int]:
        """For each channel that showed an item, the position in the log that it showed."""
        return dict(self._rows("SELECT channel, event_seq FROM shown WHERE item = ?", item))

    def given_whole(self, item: str, channel: str) -> int:
        """The position at which a channel last gave the item with nothing left out; -1 if never."""
        query = "SELECT event_seq FROM wholes WHERE item = ? AND channel = ?"
        return next((seq for (seq,) in self._rows(query, item, channel)), -1)

    def channel_states(self) -> dict[str, str]:
        return dict(self._rows("SELECT channel, body FROM memories"))

    def reading(self, reader: str, send: str) -> LastReading | None:
        return self._reading("reader = ? AND send = ?", reader, send)

    def latest_reading(self, send: str) -> LastReading | None:
        """The newest of any reader's."""
        return self._reading("send = ?", send)

    def last_listing(
        self, channel: str, now: datetime, spoken: Sequence[str], regular: Sequence[str]
    ) -> LastReading | None:
        """What "the first" counts in: today's speech if any played, else this channel's brief.

        `spoken` and `regular` name the renderers that make those.
        """
        script = self._reading(_sent_by(spoken), *spoken)
        if script and now - script.at < timedelta(days=1):
            return script
        return self._reading(f"reader = ? AND {_sent_by(regular)}", channel, *regular) or script

    def message(self, channel: str, message_id: str) -> Delivery | None:
        """The delivery that first bore a provider's message id."""
        found = self._deliveries("channel = ? AND message_id = ? ORDER BY id", channel, message_id)
        return found[0] if found else None

    def last_about(self, channel: str, item: str) -> Delivery | None:
        """The last message that a channel was sent about this item alone."""
        which = "channel = ? AND about = ? AND status <> 'failed' ORDER BY id DESC LIMIT 1"
        return next(iter(self._deliveries(which, channel, item)), None)

    def accepted(self, key: str) -> Delivery | None:
        found = self._deliveries("key = ? AND status IN ('accepted', 'delivered')", key)
        return found[0] if found else None

    def sending(self, channel: str) -> bool:
        """Whether an attempt on this channel has begun and not yet ended."""
        last = self._deliveries(
            "channel = ? AND action != 'receive' ORDER BY id DESC LIMIT 1", channel
        )
        return any(entry.status == "unknown" and entry.error is None for entry in last)

    def count(self) -> int:
        """A number that grows with every delivery."""
        return sum(last or 0 for (last,) in self._rows("SELECT max(id) FROM deliveries"))

    def deliveries(self, item: str | None = None) -> list[Delivery]:
        if item is None:
            return self._all_deliveries("TRUE")
        # The first test spares most rows the second.
        which = "items LIKE ? ESCAPE '!' AND ? IN (SELECT value FROM json_each(items))"
        return self._all_deliveries(which, containing(json.dumps(item)), item)

    def latest_deliveries(self, most: int) -> list[Delivery]:
        """Oldest first."""
        return self._deliveries("TRUE ORDER BY id DESC LIMIT ?", most)[::-1]

    def deliveries_since(self, moment: datetime) -> list[Delivery]:
        which = "at >= ? AND julianday(at) >= julianday(?)"
        return self._all_deliveries(which, day_before(moment), moment.isoformat())

    def _all_deliveries(self, condition: str, *values: str) -> list[Delivery]:
        """A page at a time, since no send can be recorded during a reading."""
        query = f"SELECT id, {DELIVERY_COLUMNS} FROM deliveries WHERE {condition} AND id > ?"
        query += " ORDER BY id LIMIT ?"
        found, last = list[Delivery](), 0
        while True:
            page = self._rows(query, *values, last, MOST_ROWS, parse=_numbered)
            found += (entry for _, entry in page)
            if len(page) < MOST_ROWS:
                return found
            last = page[-1][0]

    def _reading(self, condition: str, *values: str) -> LastReading | None:
        query = f"SELECT event_seq, at, items FROM readings WHERE {condition} ORDER BY rowid DESC"
        return next(iter(self._rows(query, *values, parse=reading_in)), None)

    def _deliveries(self, condition: str, *values: object) -> list[Delivery]:
        query = f"SELECT {DELIVERY_COLUMNS} FROM deliveries WHERE {condition}"
        return self._rows(query, *values, parse=delivery_in)

    def _rows(self, query: str, *values: object, parse: Callable[[Row], Any] = tuple) -> list[Any]:
        if not self._storage.exists():
            return []
        return self._storage.read(lambda db: [*map(parse, db.execute(query, values))])


def _sent_by(renderers: Sequence[str]) -> str:
    return f"send IN ({', '.join('?' * len(renderers))})" if renderers else "FALSE"


def _numbered(row: Row) -> tuple[int, Delivery]:
    return row[0], delivery_in(row[1:])
