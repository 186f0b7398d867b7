"""SQL tables built from the log, for looking up an item, annotation or record as of any event."""

import json
from abc import ABC, abstractmethod
from datetime import datetime
from typing import Any, NamedTuple

from fold.gateway.base.text import storable
from fold.gateway.store import vocabulary
from fold.gateway.store.entering import NEVER, advance, enter_past, enter_present
from fold.gateway.store.position import Position, decoded
from fold.gateway.store.sql import Sql, day_before
from fold.gateway.store.windows import Window, window_end
from fold.kernel.errors import Json
from fold.kernel.model import Head
from fold.kernel.preferences import PREFERENCES_KEPT, Preferences
from fold.kernel.state import Effects, apply

__all__ = ["Index", "Position", "head_text"]


class Gap(NamedTuple):
    """The events of which a rebuilt index has only what they left standing; see `entering`."""

    after: int
    last: int
    latest: float  # the latest time that any of them has


class UnfilledError(Exception):
    """The answer lies in the gap. A folder fills that, and asks again."""


class Index(ABC):
    """A log and its tables, in step. Lives no longer than one reading or writing."""

    now: Position
    _record_size: str  # in SQL, from a row of `records`

    def __init__(self, db: Sql, log_id: str, budget: int) -> None:
        self._db, self.log_id, self._budget = db, log_id, budget

    @abstractmethod
    def append(self, record: Json) -> None:
        """Add the record that follows `now`. It is on disk when this returns."""

    @abstractmethod
    def _records(self, condition: str, *values: object) -> list[Json]:
        """Those whose rows in `records` meet the condition."""

    def gap(self) -> Gap | None:
        return None

    def at(self, seq: int) -> Position | None:
        """The state after event `seq`; None if there is no such event."""
        if not 0 <= seq <= self.now.head.event_seq:
            return None
        if (gap := self.gap()) and gap.after < seq < gap.last:
            raise UnfilledError
        query = "SELECT head FROM records WHERE seq = ?"
        return self._position(self._db.execute(query, (seq,)).fetchone()[0])

    def recorded(self, batch_id: str) -> Json | None:
        return next(iter(self._records("batch_id = ?", storable(batch_id))), None)

    def after(self, seq: int, limit: int = -1) -> list[Json]:
        """The records after event `seq`, in order."""
        return self._records("seq > ? ORDER BY seq LIMIT ?", seq, NEVER if limit < 0 else limit)

    def window(
        self, after: int, item_id: str | None = None, most: int | None = None
    ) -> Window[Json]:
        """The next records after an event: any, or those about one item."""
        table, condition, values = "records", "seq > ? AND seq <= ?", list[object]()
        if item_id is not None:
            if (gap := self.gap()) and after < gap.last:
                self._need_past_of(item_id, "mentions")
            table, condition, values = "mentions", f"id = ? AND {condition}", [storable(item_id)]
        seqs, last = f"SELECT seq FROM {table} WHERE {condition}", self.now.head.event_seq
        ordered = f"{seqs} ORDER BY seq"
        end = window_end(
            self._db, "records", self._record_size, ordered, (*values, after, last), most
        )
        found = self._records(f"seq IN ({seqs}) ORDER BY seq", *values, after, end or last)
        return Window(found, end)

    def last_about(self, item_id: str) -> int:
        """The last event of an item's history."""
        self._need_past_of(item_id, "mentions", 1)
        query = "SELECT seq FROM mentions WHERE id = ? ORDER BY seq DESC LIMIT 1"
        row = self._db.execute(query, (storable(item_id),)).fetchone()
        return int(row[0]) if row else 0

    def about_any(self, item_ids: list[str], most: int) -> dict[str, list[Json]]:
        """The latest `most` records of each item's history, oldest first."""
        for name in item_ids:
            self._need_past_of(name, "mentions", most)
        its = "FROM mentions WHERE id = value ORDER BY seq DESC LIMIT 1 OFFSET ?2"
        rows = self._db.execute(
            f"SELECT id, seq FROM (SELECT value, (SELECT seq {its}) AS before FROM json_each(?1)) "
            "named CROSS JOIN mentions WHERE id = value AND seq > coalesce(before, 0) ORDER BY seq",
            (json.dumps(item_ids), most),
        ).fetchall()
        seqs = json.dumps(sorted({seq for _, seq in rows}))
        listed = self._records("seq IN (SELECT CAST(value AS bigint) FROM json_each(?))", seqs)
        records, found = {r["event_seq"]: r for r in listed}, dict[str, list[Json]]()
        for name, seq in rows:
            found.setdefault(name, []).extend([records[seq]] if seq in records else [])
        return found

    def latest_changes(self, item_id: str, upto: int, limit: int) -> list[Json]:
        """The last records up to event `upto` that changed or resized an item, newest first."""
        if upto < self.now.head.event_seq:
            self._need_past_of(item_id, "versions")
        else:  # of its versions in a gap, the last is there
            self._need_past_of(item_id, "versions", limit - 1)
        seqs = "SELECT seq FROM versions WHERE id = ? AND seq <= ? ORDER BY seq DESC LIMIT ?"
        return self._records(f"seq IN ({seqs}) ORDER BY seq DESC", storable(item_id), upto, limit)

    def standing(self, since: datetime) -> list[Json]:
        """The person's standing preferences that had not yet ended at `since`."""
        rows = self._db.execute("SELECT body FROM standing WHERE until > ?", (since.timestamp(),))
        return [decoded(body, dict) for (body,) in rows]

    def preferences(self, now: datetime) -> Preferences:
        return Preferences.of(self.standing(now - PREFERENCES_KEPT), now)

    def changed(self, after: int | datetime, most: int) -> list[str]:
        """The items that changed after this event or time: the latest `most`, newest first."""
        self._need_after(after)
        column, start = ("seq", after) if isinstance(after, int) else ("at", after.timestamp())
        # `+seq` keeps SQLite on the index of that column.
        query = f"SELECT id FROM changes WHERE {column} > ? AND +seq <= ? GROUP BY id"
        values = (start, self.now.head.event_seq, most)
        rows = self._db.execute(f"{query} ORDER BY max(seq) DESC LIMIT ?", values)
        return [name for (name,) in rows]

    def writers(self, since: datetime) -> list[tuple[str, int, datetime]]:
        """Each actor that has written since then: how often, and when it last did."""
        self._need_after(since)
        rows = self._db.execute(
            "SELECT who, n, (SELECT at FROM activity WHERE actor = who AND seq = top) FROM ("
            # With a bare `actor`, the whole table would be walked in that order.
            "SELECT actor || '' AS who, count(*) AS n, max(seq) AS top "
            "FROM activity WHERE at >= ? AND julianday(at) >= julianday(?) AND "
            "(SELECT batch_id FROM records WHERE records.seq = activity.seq) NOT LIKE ? "
            "GROUP BY 1) counted",
            # Fold acknowledged callbacks in their senders' names.
            (day_before(since), since.isoformat(), "callback-%"),
        )
        return [(actor, writes, datetime.fromisoformat(at)) for actor, writes, at in rows]

    def turning_points(self, start: datetime, end: datetime, most: int) -> list[Json]:
        """The latest `most` records of that time in which an item may have come, turned or left.

        Those are each departure, and each item's first and last change; then others, if there is
        room. So one job that reports every second hides nothing.
        """
        self._need_after(start)
        span = "FROM changes WHERE at >= ?1 AND at < ?2"
        marked = (
            f"SELECT seq, 0 AS rank {span} AND words = '' "
            f"UNION ALL SELECT min(seq), 0 {span} GROUP BY id "
            f"UNION ALL SELECT max(seq), 0 {span} GROUP BY id UNION ALL SELECT seq, 1 {span}"
        )
        seqs = (
            f"SELECT seq FROM ({marked}) marked GROUP BY seq ORDER BY min(rank), seq DESC LIMIT ?3"
        )
        return self._records(
            f"seq IN ({seqs}) ORDER BY seq", start.timestamp(), end.timestamp(), most
        )

    def changes_since(self, since: datetime | None) -> tuple[Sql, range]:
        """For a search: the tables, and the events from the first change at that time or later."""
        self._need_after(since or 0)
        first, end = 1, self.now.head.event_seq + 1
        if since:
            query = "SELECT min(+seq) FROM changes WHERE at >= ?"
            first = self._db.execute(query, (since.timestamp(),)).fetchone()[0] or end
        return self._db, range(first, end)

    def _apply(self, state: Position, record: Json, db: Sql) -> Effects:
        """Enter a record in every table but `records`, and move `state` past it."""
        effects = apply(state, record)
        enter_present(db, state, record, effects)
        self._enter_past(state, record, effects, db)
        return effects

    def _enter_past(self, state: Position, record: Json, effects: Effects, db: Sql) -> None:
        self._close_block(effects.head.event_seq, db)
        enter_past(db, state, record, effects)
        advance(state, effects)
        if len(state.known) > 10_000:  # a rebuild's memory stays flat
            state.known.clear()

    def _close_block(self, seq: int, db: Sql) -> None:
        vocabulary.close_block(self._db, db, seq, self._record_size)

    def _need_after(self, start: int | datetime) -> None:
        """Raises unless the past is entered after this event, or from this time on."""
        if (gap := self.gap()) and (
            start.timestamp() <= gap.latest if isinstance(start, datetime) else start < gap.last
        ):
            raise UnfilledError

    def _need_past_of(self, item_id: str, table: str, most: int = NEVER) -> None:
        """Raises unless an item's latest `most` rows in this table are entered."""
        if (gap := self.gap()) is None:
            return
        values = (storable(item_id), gap.last)
        older = self._db.execute("SELECT 1 FROM versions WHERE id = ? AND seq <= ? LIMIT 1", values)
        since = self._db.execute(f"SELECT count(*) FROM {table} WHERE id = ? AND seq > ?", values)
        if older.fetchone() and since.fetchone()[0] < most:
            raise UnfilledError

    def _position(self, saved: str) -> Position:
        return Position(self._db, self._head(saved))

    def _head(self, saved: str) -> Head:
        def head(values: list[Any]) -> Head:
            seq, revisions, annotations, roots_created, *lists = values
            return Head(
                self._budget, seq, revisions, annotations, roots_created, *map(tuple, lists)
            )

        return decoded(saved, head)


def head_text(head: Head, *, lists: bool = True) -> str:
    counts = f"{head.event_seq}, {head.revisions}, {head.annotations_saved}, {head.roots_created}"
    named = json.dumps([head.roots, *[head.watched] * bool(head.watched)]) if lists else "[[]]"
    return f"[{counts}, {named[1:]}"
