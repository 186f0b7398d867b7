"""SQL tables built from the log, for looking up an item, annotation or record as of any event."""

import json
from abc import ABC, abstractmethod
from datetime import datetime
from typing import Any

from fold.gateway.base.text import storable
from fold.gateway.store import vocabulary
from fold.gateway.store.deltas import compact
from fold.gateway.store.position import Position, decoded, item_row
from fold.gateway.store.search_text import enter_change
from fold.gateway.store.sql import Sql, day_before
from fold.gateway.store.windows import Window, window_end
from fold.kernel.errors import Json
from fold.kernel.model import Head
from fold.kernel.preferences import PREFERENCES_KEPT, Preferences
from fold.kernel.requests import mentioned
from fold.kernel.state import Effects, apply, looks_after

__all__ = ["Index", "Position", "head_text"]

_NEVER = 1 << 62  # the bound_seq of a pending annotation, and the handled_seq of an observation
_NOTE_COLUMNS = "seq, id, item, record, bound_seq, marks"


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

    def at(self, seq: int) -> Position | None:
        """The state after event `seq`; None if there is no such event."""
        if not 0 <= seq <= self.now.head.event_seq:
            return None
        query = "SELECT head FROM records WHERE seq = ?"
        return self._position(self._db.execute(query, (seq,)).fetchone()[0])

    def recorded(self, batch_id: str) -> Json | None:
        return next(iter(self._records("batch_id = ?", storable(batch_id))), None)

    def after(self, seq: int, limit: int = -1) -> list[Json]:
        """The records after event `seq`, in order."""
        return self._records("seq > ? ORDER BY seq LIMIT ?", seq, _NEVER if limit < 0 else limit)

    def window(
        self, after: int, item_id: str | None = None, most: int | None = None
    ) -> Window[Json]:
        """The next records after an event: any, or those about one item."""
        table, condition, values = "records", "seq > ? AND seq <= ?", list[object]()
        if item_id is not None:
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
        query = "SELECT seq FROM mentions WHERE id = ? ORDER BY seq DESC LIMIT 1"
        row = self._db.execute(query, (storable(item_id),)).fetchone()
        return int(row[0]) if row else 0

    def about_any(self, item_ids: list[str]) -> list[Json]:
        mentions = "SELECT seq FROM mentions WHERE id IN (SELECT value FROM json_each(?))"
        return self._records(f"seq IN ({mentions}) ORDER BY seq", json.dumps(item_ids))

    def latest_changes(self, item_id: str, upto: int, limit: int) -> list[Json]:
        """The last records up to event `upto` that changed or resized an item, newest first."""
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
        column, start = ("seq", after) if isinstance(after, int) else ("at", after.timestamp())
        # `+seq` keeps SQLite on the index of that column.
        query = f"SELECT id FROM changes WHERE {column} > ? AND +seq <= ? GROUP BY id"
        values = (start, self.now.head.event_seq, most)
        rows = self._db.execute(f"{query} ORDER BY max(seq) DESC LIMIT ?", values)
        return [name for (name,) in rows]

    def writers(self, since: datetime) -> list[tuple[str, int, datetime]]:
        """Each actor that has written since then: how often, and when it last did."""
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
        first, end = 1, self.now.head.event_seq + 1
        if since:
            query = "SELECT min(+seq) FROM changes WHERE at >= ?"
            first = self._db.execute(query, (since.timestamp(),)).fetchone()[0] or end
        return self._db, range(first, end)

    def _apply(self, state: Position, record: Json, db: Sql) -> Effects:
        """Enter a record in every table but `records`, and move `state` past it."""
        effects, run = apply(state, record), db.execute
        seq, about = effects.head.event_seq, mentioned(record)
        moment = datetime.fromisoformat(record["now"])
        at = moment.isoformat()
        vocabulary.close_block(self._db, db, seq, self._record_size)
        run("INSERT INTO activity VALUES (?, ?, ?)", (record["actor"], seq, at))
        if record["type"] == "view":
            run("INSERT INTO views VALUES (?, ?)", (seq, at))
            for name, look in looks_after(state, record).items():
                run("INSERT INTO looks VALUES (?, ?, ?, ?)", (name, seq, at, look.times))
        if preference := record.get("standing"):
            until = datetime.fromisoformat(preference["until"]).timestamp()
            saved = (preference["kind"], preference["name"], until, json.dumps(preference))
            run("DELETE FROM standing WHERE kind = ? AND name = ?", saved[:2])
            run("INSERT INTO standing VALUES (?, ?, ?, ?)", saved)
        changed = {change["item"] for change in record.get("changes", ())}
        for item in effects.items:
            if item.id in changed:
                enter_change(db, item, seq, moment.timestamp())
            version = item_row(state.item(item.id), item, seq)
            run("INSERT INTO versions VALUES (?, ?, ?)", (item.id, seq, version))
            run("INSERT INTO numbers VALUES (?, ?) ON CONFLICT DO NOTHING", (item.number, item.id))
            state.known[item.id] = item
        for note in effects.annotations:
            if note.bound_to:
                query = "UPDATE annotations SET bound_seq = ?, bound_to = ? WHERE id = ?"
                run(query, (seq, note.bound_to, note.id))
                about |= {note.item} if note.item else set()
            else:
                row = (seq, note.id, note.item, compact(record), _NEVER, note.marks)
                run(f"INSERT INTO annotations ({_NOTE_COLUMNS}) VALUES (?, ?, ?, ?, ?, ?)", row)
        for name in effects.read:
            reading = (name, record["actor"], seq, moment.timestamp())
            run("INSERT INTO readers VALUES (?, ?, ?, ?)", reading)
        for name in effects.offered:
            run("INSERT INTO offers VALUES (?, ?, ?)", (name, seq, at))
        for seen in effects.observations:
            if seen.handled:
                run("UPDATE observations SET handled_seq = ? WHERE id = ?", (seq, seen.id))
            else:
                kept = (seq, seen.id, *seen.origin, compact(seen.body), _NEVER)
                run("INSERT INTO observations VALUES (?, ?, ?, ?, ?, ?)", kept)
        db.executemany("INSERT INTO mentions VALUES (?, ?)", ((i, seq) for i in about))
        state.head = effects.head
        if len(state.known) > 10_000:  # a rebuild's memory stays flat
            state.known.clear()
        return effects

    def _position(self, saved: str) -> Position:
        return Position(self._db, self._head(saved))

    def _head(self, saved: str) -> Head:
        def head(values: list[Any]) -> Head:
            seq, revisions, annotations, roots_created, *lists = values
            return Head(
                self._budget, seq, revisions, annotations, roots_created, *map(tuple, lists)
            )

        return decoded(saved, head)


def head_text(head: Head) -> str:
    counts = [head.event_seq, head.revisions, head.annotations_saved, head.roots_created]
    return json.dumps([*counts, head.roots, *[head.watched] * bool(head.watched)])
