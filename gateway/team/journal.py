"""A person's log in PostgreSQL.

A writer takes no lock. It decides on the last position, and inserts the next record, its index and
any job together; if another writer had that number first, it decides again.
"""

import json
import random
import threading
import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from datetime import datetime
from functools import partial
from itertools import count
from typing import Any, Self, TypeVar

from psycopg import errors

from fold.gateway.base.text import storable
from fold.gateway.delivery.next_pass import NextPass
from fold.gateway.store.deltas import chain
from fold.gateway.store.index import Index, Position, head_text
from fold.gateway.store.log import line_of
from fold.gateway.store.position import item_in
from fold.gateway.store.sql import Row, Rows, Sql
from fold.gateway.team.aside import aside
from fold.gateway.team.database import Database
from fold.gateway.team.jobs import second_of
from fold.gateway.team.person import Person
from fold.gateway.team.session import Result, Session, removed, transaction
from fold.gateway.team.wire import Connection, Statement
from fold.kernel.errors import Json
from fold.kernel.model import Head, Item
from fold.kernel.recent_notes import pending_notes
from fold.kernel.snapshot import RECENT_VIEWS
from fold.kernel.state import Effects

T = TypeVar("T")

GREW = "fold_grew"  # the channel on which a commit names its person
_ANNOUNCE = f"pg_notify('{GREW}', ?1::text)"
_MOST_KEPT = 500  # answers, or items, that one position remembers
_END = "SELECT seq, head, batch_id FROM records ORDER BY seq DESC LIMIT 1"
_ADD = "INSERT INTO records VALUES (?, ?, ?, ?)"
_ITEMS = (
    "SELECT value, (SELECT string_agg(body, ',' ORDER BY seq) "
    f"{chain('versions', 'id = value AND seq <= ?2')}) FROM json_each(?1)"
)


class _OvertakenError(Exception):
    pass


class _Rehearsal:
    """Notes what it is asked, and finds nothing."""

    lastrowid = None

    def __init__(self) -> None:
        self.asked: list[Statement] = []

    def execute(self, sql: str, parameters: Sequence[Any] = (), /) -> Self:
        self.asked.append((sql, parameters))
        return self

    def __iter__(self) -> Iterator[Row]:
        return iter(())

    def fetchone(self) -> None:
        return None

    def fetchall(self) -> list[Row]:
        return []

    def executemany(self, sql: str, parameters: Iterable[Sequence[Any]], /) -> None:
        raise TypeError("a position is only read")


class _Remembering:
    """What is asked of one position has the same answer for ever. Threads may share it."""

    def __init__(self, fresh: Callable[[], Session]) -> None:
        self._fresh = fresh
        self._answers: dict[tuple[object, ...], Result] = {}

    def execute(self, sql: str, parameters: Sequence[Any] = (), /) -> Result:
        if (answer := self._answers.get((sql, *parameters))) is None:
            (answer,) = self.together([(sql, parameters)])
        return answer

    def together(self, statements: Sequence[Statement]) -> list[Result]:
        """In one round trip."""
        session = self._fresh()
        answers = [session.execute(*statement) for statement in statements]
        session.flush()
        for (sql, parameters), answer in zip(statements, answers, strict=True):
            short = len(answer.fetchall()) <= _MOST_KEPT  # no window of a long list
            if len(self._answers) < _MOST_KEPT and sql != _ITEMS and short:
                self._answers[sql, *parameters] = answer
        return answers

    def executemany(self, sql: str, parameters: Iterable[Sequence[Any]], /) -> None:
        raise TypeError("a position is only read")


class _Position(Position):
    def item(self, item_id: str) -> Item | None:
        """A miss fetches the next layer whole, since that is what will be asked for next."""
        known = self.known
        if item_id not in known:
            below = (child for item in [*known.values()] if item for child in item.children)
            # JSON in PostgreSQL cannot hold NUL, and no item's id does.
            own = storable(item_id).replace("\0", "?")
            tops = (*self.head.roots, *self.head.watched)
            ids = [own, *(name for name in (*tops, *below) if name not in known)]
            items = _ITEMS, (json.dumps(ids), self.head.event_seq)
            rows: Iterable[Row]
            if isinstance(self._db, _Remembering) and not known:
                rows = self._db.together([items, *self._rest_of_a_snapshot()])[0]
            else:
                rows = self._db.execute(*items)
            known.update({name: item_in(body) for name, body in rows if body})
        return known.setdefault(item_id, None)

    def _rest_of_a_snapshot(self) -> list[Statement]:
        """A guess, which saves round trips if it is right and changes no answer."""
        position = Position(rehearsal := _Rehearsal(), self.head)
        pending_notes(position)
        position.annotations_on(self.head.roots)
        position.views(RECENT_VIEWS)
        return rehearsal.asked


class _Index(Index):
    _record_size = "length(line)"
    _end: Rows | None = None

    def __init__(self, storage: "TeamStorage", db: Session, last: Row | None = None) -> None:
        """At the record `last`, which may be only a guess; by default, at the end of the log."""
        super().__init__(db, storage.person.log_id, storage.person.budget)
        self._storage = storage
        self._last = last = last or storage.note_end(db.execute(_END))
        # With the batch id, in case the database was taken back to an earlier time.
        mark, now = storage.last
        if now is None or mark != last or len(now.known) > _MOST_KEPT:
            now = self._position(last[1])
            storage.last = last, now
        self.now = now

    def doubt(self) -> None:
        """Ask where the log ends, with whatever is read next."""
        self._end = self._db.execute(_END)

    def check(self) -> None:
        end, self._end = self._end, None
        if end and self._storage.note_end(end) != self._last:
            raise _OvertakenError

    def append(self, record: Json) -> None:
        self.check()
        storage, state = self._storage, self._position(head_text(self.now.head))
        state.known.update(self.now.known)
        try:
            with transaction(storage.database, storage.person.id) as db:
                # First, so that of two writers the later waits here, holding nothing.
                row = [state.head.event_seq + 1, record["batch_id"], "", line_of(record)]
                db.execute(_ADD, row)
                effects = self._apply(state, record, db)
                row[2] = head_text(state.head)
                db.execute(*self._call_for_a_pass(record, effects, state))
        except errors.UniqueViolation as error:
            if error.diag.table_name != "records":
                raise
            raise _OvertakenError from None
        storage.last = (last := (row[0], row[2], record["batch_id"])), state
        storage.reached(last)

    def _call_for_a_pass(self, record: Json, effects: Effects, state: Position) -> Statement:
        person, next_pass = self._storage.person, self._storage.next_pass
        now = datetime.fromisoformat(record["now"])
        due = next_pass.after(record, effects, self.now, state) if next_pass else now
        if due and due <= now:
            return f"SELECT fold.wake(?1), {_ANNOUNCE}", (person.id,)
        values = (person.id, person.version, second_of(due))
        return f"SELECT fold.wake_by(?1, ?2, ?3), {_ANNOUNCE}", values

    def load(self, lines: Iterable[bytes], db: Session) -> None:
        """The tables are read as they are written, so each record is flushed by itself."""
        state = _Position(db, self.now.head)
        for line in lines:
            record = json.loads(line)
            self._apply(state, record, db)
            db.execute(
                _ADD, (state.head.event_seq, record["batch_id"], head_text(state.head), line)
            )
            db.flush()

    def _records(self, condition: str, *values: object) -> list[Json]:
        query = f"SELECT seq, line FROM records WHERE {condition}"
        last = self.now.head.event_seq
        return [json.loads(line) for seq, line in self._db.execute(query, values) if seq <= last]

    def _position(self, saved: str) -> Position:
        return _Position(_Remembering(self._storage.session), self._head(saved))


class _Following(Session):
    """For a pass. Each round trip also finds where the log ends, after all else that it reads."""

    def __init__(self, storage: "TeamStorage") -> None:
        super().__init__(storage.database, storage.person.id)
        self._storage = storage

    def flush(self) -> None:
        end = self.execute(_END)
        super().flush()
        self._storage.note_end(end)


class TeamStorage:
    def __init__(self, database: Database, person: Person) -> None:
        self.database, self.person = database, person
        self.last: tuple[Row | None, Position | None] = None, None
        self.watched: Callable[[], object] | None = None  # a server's stamp, which costs no query
        self.next_pass: NextPass | None = None  # without it, every record asks for a pass
        self._writing, self._noting = threading.RLock(), threading.Lock()
        self._in_a_pass = False
        self._end: Row | None = None  # the last record that this pass knows of

    def begin_pass(self) -> None:
        """From now on the log is read as it stood when the ledger or a file was last read.

        So it holds all that those speak of, and a record that comes later has another pass.
        """
        self._in_a_pass, self._end = True, None

    def note_end(self, asked: Rows) -> Row:
        if (last := asked.fetchone()) is None:
            raise removed()
        self.reached(last)
        return tuple(last)

    def reached(self, last: Row) -> None:
        with self._noting:
            if self._in_a_pass and (self._end is None or self._end[0] < last[0]):
                self._end = last

    def side_session(self) -> Session:
        """For the person's tables other than the log's."""
        return _Following(self) if self._in_a_pass else self.session()

    def session(self) -> Session:
        return Session(self.database, self.person.id)

    def read(self, query: Callable[[Index], T]) -> T:
        return query(_Index(self, self.session(), self._end))

    def write(self, budget: int, work: Callable[[Index], T]) -> T:
        with self._writing:  # only so that our own threads waste no decision on each other
            for attempt in count():
                try:
                    return self._decide(work, None if attempt else self.last[0])
                except _OvertakenError:
                    aside(partial(time.sleep, random.random() * min(attempt, 20) / 500))
        raise AssertionError

    def _decide(self, work: Callable[[Index], T], guess: Row | None) -> T:
        """The log most often ends where this process left it, which saves a round trip."""
        index = _Index(self, self.session(), guess)
        if guess:
            index.doubt()
        try:
            return work(index)
        finally:
            index.check()  # a refusal too counts only if it was of the present

    def write_each(self, budget: int, works: Sequence[Callable[[Index], T]]) -> list[T]:
        return [self.write(budget, work) for work in works]

    def stamp(self) -> object:
        if self.watched:
            return self.watched()
        if self._end:
            return (self._end[0],)
        return self.session().execute("SELECT max(seq) FROM records").fetchone()

    def begun(self) -> bool:
        return True

    def begin(self, within: Connection, header: bytes, lines: Iterable[bytes] = ()) -> None:
        """Write a new person's log, as the lines of an `events.jsonl` that is known to be sound."""
        db = Session(self.database, self.person.id, within)
        db.execute(_ADD, (0, None, head_text(Head(self.person.budget)), header))
        _Index(self, db).load(lines, db)

    def lines(self, within: Connection | None = None) -> Iterator[bytes]:
        """What `events.jsonl` would hold, header first."""
        db: Sql = Session(self.database, self.person.id, within)
        query, seq = "SELECT line FROM records WHERE seq >= ? ORDER BY seq LIMIT 1000", 0
        while rows := db.execute(query, (seq,)).fetchall():
            yield from (line for (line,) in rows)
            seq += len(rows)
