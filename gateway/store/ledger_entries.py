"""Writing to the ledger."""

import json
from collections.abc import Iterable
from datetime import datetime, timedelta
from operator import attrgetter
from typing import TYPE_CHECKING, Any

from fold.gateway.store.ledger_rows import (
    DELIVERY_COLUMNS,
    UNNUMBERED,
    Delivery,
    LastReading,
    PendingResponse,
    delivery_in,
)
from fold.gateway.store.sql import Rows, Sql
from fold.kernel.values import replace

if TYPE_CHECKING:  # slow to load, and `fold show` needs no channel
    from fold.channels.api import Inbox, Status

_VALUES = attrgetter(*DELIVERY_COLUMNS.split(", "))
_ONCE = "ON CONFLICT DO NOTHING"


class Entries:
    """The writes of one transaction."""

    def __init__(self, db: Sql) -> None:
        self._db = db

    def save_state(self, channel: str, state: str) -> None:
        query = "INSERT INTO memories VALUES (?1, ?2) ON CONFLICT (channel) DO UPDATE SET body = ?2"
        self._db.execute(query, (channel, state))

    def note(self, delivery: Delivery) -> Rows:
        """Add a delivery. Its `lastrowid` is free to read once the transaction is over."""
        stored: list[Any] = list(_VALUES(delivery))
        stored[0], stored[6] = delivery.at.isoformat(), json.dumps(delivery.items)
        query = (
            f"INSERT INTO deliveries ({DELIVERY_COLUMNS}) VALUES ({', '.join('?' * len(stored))})"
        )
        return self._db.execute(query, stored)

    def conclude(self, row: int, delivery: Delivery) -> None:
        """Records how an attempt ended, unless a status from the provider came first."""
        self._db.execute(
            "UPDATE deliveries SET status = ?, detail = ?, error = ?, message_id = ? "
            "WHERE id = ? AND status = 'unknown'",
            (delivery.status, delivery.detail, delivery.error, delivery.message_id, row),
        )

    def learn(self, channel: str, status: "Status") -> Delivery | None:
        """Apply a provider's late word, and return the delivery if that was news.

        Any order gives the same end: `delivered` outranks `failed`, which outranks the rest.
        """
        rows = self._db.execute(
            f"SELECT id, {DELIVERY_COLUMNS} FROM deliveries WHERE channel = ?1 AND message_id = ?2 "
            f"UNION SELECT id, {DELIVERY_COLUMNS} FROM deliveries "
            "WHERE key = ?3 AND channel = ?1 AND status = 'unknown' ORDER BY id",
            (channel, status.message_id, status.key),
        ).fetchall()
        named = [row for row in rows if delivery_in(row[1:]).message_id] or rows[-1:]
        if not named or (known := delivery_in(named[0][1:])).status in ("delivered", status.state):
            return None
        failure = status.failure if status.state == "failed" else None
        detail, error = (failure.detail, failure.code) if failure else ("", None)
        self._db.execute(
            "UPDATE deliveries SET status = ?, detail = ?, error = ?, message_id = ? WHERE id = ?",
            (status.state, detail, error, status.message_id, named[0][0]),
        )
        from fold.channels.api import WINDOW_CLOSED

        if error == WINDOW_CLOSED:
            self.shut(channel, named[0][0])
        return replace(known, status=status.state, detail=detail, error=error)

    def show(self, channel: str, items: Iterable[str], event_seq: int, *, noticed: bool) -> None:
        """`noticed`: it rang or was briefed, so a reply is now taken to mean this version."""
        self._mark("shown", channel, items, event_seq, again=noticed)

    def give_whole(self, channel: str, items: Iterable[str], event_seq: int) -> None:
        """Records that these items were sent whole, so a typed pick of this version counts."""
        self._mark("wholes", channel, items, event_seq, again=True)

    def read(self, reader: str, send: str, reading: LastReading) -> None:
        row = (reader, send, reading.event_seq, reading.at.isoformat(), json.dumps(reading.items))
        # A new row, since the newest reading is found by its rowid.
        self._db.execute("DELETE FROM readings WHERE reader = ? AND send = ?", row[:2])
        self._db.execute(f"INSERT INTO readings VALUES (?, ?, ?, ?, ?) {_ONCE}", row)

    def unread(self, lost: Delivery) -> None:
        """A rendering never arrived, so its reader has been told only as far as the one before."""
        of = (lost.channel, lost.send, lost.at.isoformat())
        alike = "FROM deliveries WHERE channel = ?1 AND send = ?2"
        before = self._db.execute(
            f"SELECT event_seq, at {alike} AND status IN ('accepted', 'delivered') AND at <> ?3 "
            f"AND id < (SELECT min(id) {alike} AND at = ?3) "
            f"AND at NOT IN (SELECT at {alike} AND status = 'failed') ORDER BY id DESC LIMIT 1",
            of,
        ).fetchone()
        its = "reader = ?1 AND (send = ?2 OR send LIKE ?2 || '/%') AND at = ?3"
        if before is None:
            self._db.execute(f"DELETE FROM readings WHERE {its}", of)
        else:
            query = f"UPDATE readings SET event_seq = ?4, at = ?5 WHERE {its}"
            self._db.execute(query, (*of, *before))

    def enqueue(self, channel: str, *responses: PendingResponse) -> None:
        rows = ((channel, a.id, a.kind, a.item, a.text, a.at.isoformat()) for a in responses)
        self._db.executemany(f"INSERT INTO asks VALUES (?, ?, ?, ?, ?, ?, TRUE) {_ONCE}", rows)

    def draft(self, channel: str, *responses: PendingResponse) -> None:
        """Prepares the responses to a reply that the log lacks yet. `release` makes them due."""
        rows = [(channel, a.id, a.kind, a.item, a.text, a.at.isoformat()) for a in responses]
        self._db.executemany("DELETE FROM asks WHERE channel = ? AND id = ?", (r[:2] for r in rows))
        self._db.executemany(f"INSERT INTO asks VALUES (?, ?, ?, ?, ?, ?, FALSE) {_ONCE}", rows)

    def release(self, channel: str, batch_id: str, annotation_id: str) -> None:
        """Makes drafted responses due. One that was sent has no text, so a repeat does nothing."""
        drafted = "FROM asks WHERE channel = ?2 AND id = ?3 AND NOT open AND text != ''"
        renamed = (annotation_id, channel, UNNUMBERED + batch_id)
        self._db.execute(
            f"DELETE FROM asks WHERE id = ?1 AND channel = ?2 AND EXISTS (SELECT 1 {drafted})",
            renamed,
        )
        self._db.executemany(
            "UPDATE asks SET open = TRUE, id = ?1 "
            f"WHERE channel = ?2 AND id IN (SELECT id {drafted})",
            ((batch_id, channel, batch_id), renamed),
        )

    def close_responses(self, channel: str, responses: Iterable[PendingResponse]) -> None:
        query = "UPDATE asks SET open = FALSE, text = '' WHERE channel = ? AND id = ?"
        self._db.executemany(query, ((channel, response.id) for response in responses))

    def hear(self, channel: str, inbox: "Inbox", now: datetime, keeps: timedelta | None) -> None:
        """Records that the log has this inbox. A silence of over `keeps` before it is a gap."""
        self._open_inbox(channel)
        self._db.execute(
            "UPDATE inboxes SET cursor = coalesce(?2, cursor), strangers = strangers + ?3, "
            "gap = CASE WHEN ?4 - heard_at > ?5 THEN ?4 - heard_at ELSE gap END, heard_at = ?4, "
            "deaf_since = NULL "
            "WHERE channel = ?1",
            (
                channel,
                inbox.cursor,
                inbox.strangers,
                now.timestamp(),
                keeps and keeps.total_seconds(),
            ),
        )

    def listened(self, channel: str, now: datetime) -> None:
        """Someone has listened until now, so the next inbox follows no gap."""
        query = "UPDATE inboxes SET heard_at = ? WHERE channel = ?"
        self._db.execute(query, (now.timestamp(), channel))

    def mark_read_failure(self, channel: str, now: datetime, why: str) -> None:
        self._open_inbox(channel)
        query = "UPDATE inboxes SET deaf_since = coalesce(deaf_since, ?), deaf_why = ?"
        self._db.execute(f"{query} WHERE channel = ?", (now.timestamp(), why, channel))

    def spoke(self, channel: str, at: datetime) -> None:
        self._open_inbox(channel)
        self._db.execute(
            "UPDATE inboxes SET spoke_at = ?2, shut = 0, "
            "spoke_after = (SELECT coalesce(max(id), 0) FROM deliveries) "
            "WHERE channel = ?1 AND coalesce(spoke_at, 0) < ?2",
            (channel, at.timestamp()),
        )

    def shut(self, channel: str, row: int) -> None:
        """Marks the window closed at the delivery `row`, unless the person has written since."""
        self._open_inbox(channel)
        query = "UPDATE inboxes SET shut = 1 WHERE channel = ? AND spoke_after < ?"
        self._db.execute(query, (channel, row))

    def react(self, channel: str, message_id: str, batch_id: str) -> None:
        self._db.execute(
            "INSERT INTO reactions VALUES (?1, ?2, ?3) "
            "ON CONFLICT (channel, message_id) DO UPDATE SET batch_id = ?3",
            (channel, message_id, batch_id),
        )

    def close_gap(self, channel: str) -> None:
        self._db.execute("UPDATE inboxes SET gap = NULL WHERE channel = ?", (channel,))

    def follow(self, log_id: str) -> None:
        """Item ids and positions mean nothing in another log, so a new log starts afresh."""
        followed = self._db.execute("SELECT id FROM log").fetchone()
        if followed == (log_id,):
            return
        if followed:
            for table in ("log", "memories", "asks", "reactions", "shown", "wholes", "readings"):
                self._db.execute(f"DELETE FROM {table}")
            self._db.execute("UPDATE deliveries SET message_id = NULL, key = NULL")
        self._db.execute("INSERT INTO log VALUES (?)", (log_id,))

    def forget_positions(self, channel: str) -> None:
        """The log was put back: what this channel was shown is no longer what is at its places."""
        for table in ("asks", "reactions", "shown", "wholes"):
            self._db.execute(f"DELETE FROM {table} WHERE channel = ?", (channel,))
        self._db.execute("DELETE FROM readings WHERE reader = ?", (channel,))
        query = "UPDATE deliveries SET key = NULL, event_seq = 0 WHERE channel = ?"
        self._db.execute(query, (channel,))

    def _mark(
        self, table: str, channel: str, items: Iterable[str], event_seq: int, *, again: bool
    ) -> None:
        if names := sorted(set(items)):
            rows = "SELECT value, ?2, ?3 FROM json_each(?1) WHERE TRUE"
            otherwise = "UPDATE SET event_seq = ?3" if again else "NOTHING"
            query = f"INSERT INTO {table} {rows} ON CONFLICT (item, channel) DO {otherwise}"
            self._db.execute(query, (json.dumps(names), channel, event_seq))

    def _open_inbox(self, channel: str) -> None:
        self._db.execute(f"INSERT INTO inboxes (channel) VALUES (?) {_ONCE}", (channel,))
