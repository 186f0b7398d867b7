"""The kernel's `State` at any event, by look-up in the index's tables."""

import json
import sqlite3
from collections.abc import Callable, Collection, Iterator, Sequence
from datetime import UTC, datetime
from typing import Any, TypeVar

from fold.gateway.base.text import storable
from fold.gateway.store.deltas import chain, row_for, version_in
from fold.gateway.store.sql import Row, Sql
from fold.gateway.store.windows import Window, window_end
from fold.kernel.annotations import Annotation, NoteQuery
from fold.kernel.declarations import typed_id
from fold.kernel.errors import Json
from fold.kernel.model import Head, Item, Look, Observation, item_values
from fold.kernel.recent_notes import MOST_NOTES, notes_on
from fold.kernel.state import annotation_in, require_item
from fold.kernel.values import declared, replace

T = TypeVar("T")

_VERSION = f"SELECT body {chain('versions', 'id = ?1 AND seq <= ?2')} ORDER BY seq"
# A whole version leaves these out. A team keeps its rows, so a new default needs a migration.
_DEFAULTS: Json = {
    name: [] if spec["default"] == () else spec["default"]
    for name, spec in declared(Item).items()
    if "default" in spec
}
_NOTES = "SELECT seq, record, bound_seq, bound_to FROM annotations"
_WINDOW = MOST_NOTES + 1  # one reading then tells whether there are too many to hold
_READ_SINCE = "SELECT id FROM readers WHERE at > ?"


class StaleIndexError(sqlite3.DatabaseError):
    """The index is not this log's."""


class Position:
    """The kernel's `State` at one event, read from the index."""

    def __init__(self, db: Sql, head: Head) -> None:
        self._db = db
        self.head = head
        self.known: dict[str, Item | None] = {}

    def item(self, item_id: str) -> Item | None:
        if item_id not in self.known:
            rows = self._db.execute(_VERSION, (storable(item_id), self.head.event_seq)).fetchall()
            self.known[item_id] = item_in(",".join(body for (body,) in rows)) if rows else None
        return self.known[item_id]

    def numbered(self, number: str) -> Item | None:
        query = "SELECT id FROM numbers WHERE number = ?"
        row = self._db.execute(query, (storable(number),)).fetchone()
        return self.item(row[0]) if row else None

    def named(self, name: str) -> Item | None:
        """The item with this id, or else this number, as in `3` or `#3.2`."""
        name = typed_id(name)
        return self.item(name) or self.numbered(name.removeprefix("#"))

    def find(self, name: str) -> Item:
        return self.named(name) or require_item(self, name)

    def annotation(self, annotation_id: str) -> Annotation | None:
        return next(iter(self._annotations("id = ?", annotation_id)), None)

    def notes(self, query: NoteQuery, *, newest_first: bool = False) -> Iterator[Annotation]:
        """The first window is found by an index, and any others by walking on from it."""
        condition, values = self._condition(query)
        beyond, order = ("<", "DESC") if newest_first else (">", "ASC")
        first = f"SELECT seq FROM annotations WHERE {condition} ORDER BY +seq {order} LIMIT ?"
        which = f"seq IN ({first}) ORDER BY seq {order}"
        rows = self._note_rows(which, *values, _WINDOW)
        which = f"{condition} AND seq {beyond} ? ORDER BY seq {order} LIMIT ?"
        while True:
            yield from map(self._note_in, rows)
            if len(rows) < _WINDOW:
                return
            rows = self._note_rows(which, *values, rows[-1][0], _WINDOW)

    def count_notes(self, query: NoteQuery) -> int:
        condition, values = self._condition(query)
        counting = f"SELECT count(*) FROM annotations WHERE {condition}"
        return int(self._db.execute(counting, values).fetchone()[0])

    def annotations_on(self, item_ids: Collection[str]) -> list[Annotation]:
        return notes_on(self, item_ids).notes

    def pending_among(self, annotation_ids: Collection[str]) -> set[str]:
        query = "SELECT id FROM annotations WHERE id IN (SELECT value FROM json_each(?))"
        values = (json.dumps(list(annotation_ids)), self.head.event_seq)
        return {name for (name,) in self._db.execute(f"{query} AND +bound_seq > ?", values)}

    def readers(self, annotation_id: str) -> dict[str, datetime]:
        query = "SELECT actor, at FROM readers WHERE id = ? AND seq <= ? ORDER BY seq"
        rows = self._db.execute(query, (annotation_id, self.head.event_seq))
        return {actor: datetime.fromtimestamp(at, UTC) for actor, at in rows}

    def read_since(self, moment: datetime) -> list[Annotation]:
        read = self._annotations(f"id IN ({_READ_SINCE})", _minute(moment))
        return [note for note in read if note.bound_to]

    def notes_after(self, after: int, read_since: datetime | None) -> Window[Annotation]:
        """A window of those that are pending or, if a time is given, were `read_since`."""
        condition, values = "bound_seq > ?", list[object]([self.head.event_seq])
        if read_since:
            # With OR, PostgreSQL would read every annotation.
            condition = f"id IN (SELECT id FROM annotations WHERE {condition} UNION {_READ_SINCE})"
            values.append(_minute(read_since))
        return self._window("annotations", "record", self._annotations, condition, values, after)

    def last_offered(self, item_id: str) -> datetime | None:
        query = "SELECT at FROM offers WHERE id = ? AND seq <= ? ORDER BY seq DESC LIMIT 1"
        row = self._db.execute(query, (item_id, self.head.event_seq)).fetchone()
        return datetime.fromisoformat(row[0]) if row else None

    def last_heard(self, actor: str) -> datetime | None:
        query = "SELECT at FROM activity WHERE actor = ? AND seq <= ? ORDER BY seq DESC LIMIT 1"
        row = self._db.execute(query, (actor, self.head.event_seq)).fetchone()
        return datetime.fromisoformat(row[0]) if row else None

    def observation(self, observation_id: str) -> Observation | None:
        return next(iter(self._observations("id = ?", observation_id)), None)

    def unhandled(self, origin: tuple[str, str] | None = None) -> list[Observation]:
        condition = "channel = ? AND ref = ? AND " if origin else ""
        values = (*(origin or ()), self.head.event_seq)
        return self._observations(f"{condition}handled_seq > ?", *values)

    def unhandled_after(self, after: int) -> Window[Observation]:
        condition, values = "handled_seq > ?", [self.head.event_seq]
        return self._window("observations", "body", self._observations, condition, values, after)

    def _window(
        self,
        table: str,
        column: str,
        read: Callable[..., list[T]],
        condition: str,
        values: Sequence[object],
        after: int,
    ) -> Window[T]:
        condition, last = f"{condition} AND +seq > ? AND +seq <= ?", self.head.event_seq
        seqs = f"SELECT seq FROM {table} WHERE {condition} ORDER BY +seq"
        end = window_end(self._db, table, f"length({column})", seqs, (*values, after, last))
        return Window(read(condition, *values, after, end or last), end)

    def _observations(self, condition: str, *values: object) -> list[Observation]:
        last = self.head.event_seq
        rows = self._db.execute(
            "SELECT id, seq, body, handled_seq FROM observations "
            f"WHERE {condition} AND +seq <= ? ORDER BY +seq",
            (*values, last),
        )
        return [
            Observation(name, seq, decoded(body, dict), handled <= last)
            for name, seq, body, handled in rows
        ]

    def look(self, item_id: str) -> Look | None:
        query = "SELECT at, times FROM looks WHERE id = ? AND seq <= ? ORDER BY seq DESC LIMIT 1"
        row = self._db.execute(query, (item_id, self.head.event_seq)).fetchone()
        return Look(datetime.fromisoformat(row[0]), row[1]) if row else None

    def views(self, most: int) -> list[datetime]:
        query = "SELECT at FROM views WHERE seq <= ? ORDER BY seq DESC LIMIT ?"
        rows = self._db.execute(query, (self.head.event_seq, most)).fetchall()
        return [datetime.fromisoformat(at) for (at,) in reversed(rows)]

    def _annotations(self, condition: str, *values: object) -> list[Annotation]:
        # `+seq` keeps SQLite from walking the whole table in order to spare itself a sort.
        which = f"{condition} AND +seq <= ? ORDER BY +seq"
        rows = self._db.execute(f"{_NOTES} WHERE {which}", (*values, self.head.event_seq))
        return [*map(self._note_in, rows)]

    def _note_rows(self, which: str, *values: object) -> list[Row]:
        return self._db.execute(f"{_NOTES} WHERE {which}", values).fetchall()

    def _note_in(self, row: Row) -> Annotation:
        _, record, bound_seq, bound_to = row
        note = decoded(record, annotation_in)
        return replace(note, bound_to=bound_to) if bound_seq <= self.head.event_seq else note

    def _condition(self, query: NoteQuery) -> tuple[str, list[object]]:
        last = self.head.event_seq
        tests: dict[str, object] = {"+seq <= ?": last}
        if query.on is not None and len(query.on) == 1:  # its index then has them in order
            tests["item = ?"] = query.on[0]
        elif query.on is not None:
            tests["item IN (SELECT value FROM json_each(?))"] = json.dumps(query.on)
        if query.pending is not None:
            column = "bound_seq" if query.on is None else "+bound_seq"
            tests[f"{column} {'>' if query.pending else '<='} ?"] = last
        if marks := query.marked | query.without:
            tests[f"marks & {marks} = ?"] = query.marked
        return " AND ".join(tests), [*tests.values()]


def _minute(moment: datetime) -> float:
    """To the minute, so that a team's position, which remembers each question, asks few."""
    return moment.timestamp() // 60 * 60


def decoded(saved: str, make: Callable[[Any], T]) -> T:
    try:
        return make(json.loads(saved))
    except (LookupError, TypeError, ValueError):
        raise StaleIndexError from None


def item_in(rows: str) -> Item:
    """The item that these rows of `versions`, with commas between, end with."""
    return decoded(f"[{rows}]", lambda steps: Item(**item_values(version_in(steps, _DEFAULTS))))


def item_row(before: Item | None, item: Item, seq: int) -> str:
    """Its row in `versions`."""
    values = item.to_json()
    unusual = {name: v for name, v in values.items() if _DEFAULTS.get(name, ...) != v}
    return row_for(before.to_json() if before else None, values, seq, unusual)
