"""Two homes with the same last week. One has nothing else, and the other has ten years before it.

A week is the sample week, a Chinese one, a job that reports every four hours, some mail, and a
person who answers. The years are built once, and kept in `.tools/bench`.
"""

import json
import shutil
import sqlite3
from collections.abc import Callable, Iterable, Iterator
from contextlib import closing
from dataclasses import replace
from datetime import datetime, timedelta
from functools import partial
from pathlib import Path

import psycopg

from benchmarks.harness import size
from fold.gateway.sdk.backend import placement
from fold.gateway.store.deltas import version_in
from fold.gateway.store.folder import FolderStorage
from fold.gateway.store.home import Home
from fold.gateway.store.index import Index
from fold.gateway.store.journal import Journal
from fold.gateway.store.ledger import Ledger
from fold.gateway.store.ledger_rows import Delivery
from fold.gateway.store.log import line_of
from fold.kernel.memory import MemoryState
from fold.kernel.recent_notes import PENDING
from fold.kernel.requests import Request, annotate_request, decide, observe_request
from fold.kernel.snapshot import take_snapshot
from fold.kernel.state import FOLD, State
from fold.kernel.tidying import TIDY_AFTER, tidying
from tests.support import weeks
from tests.support.homes import ROOT, Person, story
from tests.support.teams import TeamPerson

WEEKS = size(520, 4)
KEPT = ROOT / ".tools" / "bench" / f"{WEEKS}-weeks"
WEEK = timedelta(weeks=1)
_LEDGER_WEEKS = 12  # before the last; pruning keeps 90 days

Step = Callable[[State, datetime], Request | None]


def past() -> Home:
    """The years, with their index. They end with an empty board, over a week before today."""
    if not KEPT.exists():
        shutil.rmtree(draft := KEPT.with_suffix(".draft"), ignore_errors=True)
        _write_years(Home(draft))
        draft.rename(KEPT)
    FolderStorage(home := Home(KEPT), print).fill_gap()
    return home


def live_last_week(person: Person, end: datetime) -> None:
    """With a pass after every third step."""

    def build(step: Step, index: Index) -> Request | None:
        return step(index.now, person.now)

    with person.gateway() as gateway:
        for n, (offset, step) in enumerate(_week(WEEKS)):
            person.now = end - WEEK + offset
            receipt = gateway.journal.write_if(partial(build, step), person.now)
            assert receipt is None or receipt["accepted"], receipt
            if n % 3 == 0:
                gateway.deliver()
    person.now = end


def fill_ledger(person: Person, one_week: list[Delivery]) -> None:
    """As if each earlier week that pruning leaves had sent the same."""

    def earlier(entry: Delivery, back: int) -> Delivery:
        items = tuple(name.replace(f"-w{WEEKS}", f"-w{WEEKS - back}") for name in entry.items)
        blank = {"key": None, "message_id": None, "about": None, "event_seq": 0}
        return replace(entry, at=entry.at - back * WEEK, items=items, **blank)

    rows = [earlier(entry, back) for back in range(_LEDGER_WEEKS, 0, -1) for entry in one_week]
    Ledger(person.home, print).write(lambda entries: [*map(entries.note, rows)])


def copy_past(path: Path) -> None:
    shutil.copytree(past().path, path)  # with their times of change, so the index still holds


def load_past(person: TeamPerson) -> None:
    """Copies the index's rows in bulk. `fold import` would apply each record, and take minutes."""
    home, who = past(), person.home.person.id
    with (
        closing(sqlite3.connect(home.cache / "index.sqlite")) as index,
        psycopg.connect(person.team.settings.database) as db,
    ):
        db.execute("SET session_replication_role = replica")  # skips the foreign keys

        def copy(table: str, columns: Iterable[str], rows: Iterable[Iterable[object]]) -> None:
            with db.cursor().copy(
                f"COPY fold.{table} ({', '.join(columns)}, person) FROM STDIN"
            ) as to:
                for row in rows:
                    to.write_row((*row, who))

        copy("records", ("seq", "batch_id", "head", "line"), _records(home, index))
        theirs = "SELECT tablename FROM pg_tables WHERE schemaname = 'fold'"
        ours = {name for (name,) in index.execute("SELECT name FROM sqlite_master")}
        for table in ours & {name for (name,) in db.execute(theirs)} - {"records"}:
            rows = index.execute(f"SELECT * FROM {table}")
            copy(table, (column[0] for column in rows.description), rows)


def _records(home: Home, index: sqlite3.Connection) -> Iterator[tuple[object, ...]]:
    """A team keeps each record's line, and the board's items in each head."""
    boards, board = dict(index.execute("SELECT seq, body FROM boards")), {}
    with home.log.open("rb") as log:
        rows = index.execute("SELECT seq, batch_id, head FROM records ORDER BY seq")
        for (seq, batch_id, head), line in zip(rows, log, strict=True):
            if seq in boards:
                step = json.loads(boards[seq])
                board = step if isinstance(step, dict) else version_in([board, step], {})
            if seq:
                yield seq, batch_id, json.dumps([*json.loads(head)[:4], board["roots"]]), line


class _Forgetful(MemoryState):
    """Drops what no later week refers to, since `MemoryState` looks through all that it holds."""

    def forget(self) -> None:
        self._annotations = {name: n for name, n in self._annotations.items() if not n.bound_to}
        self._observations.clear()


def _write_years(home: Home) -> None:
    home.path.parent.mkdir(parents=True, exist_ok=True)
    Journal(home).begin()
    state, start = _Forgetful(), datetime.now().astimezone() - (WEEKS + 2) * WEEK
    last_days = [(timedelta(days=7), step) for step in (*[_answer] * 8, _tidy_up)]
    last_days.append((timedelta(days=11), _tidy))
    with home.log.open("ab") as log:
        for number in range(WEEKS):
            for offset, step in _week(number) + last_days * (number == WEEKS - 1):
                now = start + number * WEEK + offset
                if request := step(state, now):
                    state.advance(record := decide(state, request, now, home.localize))
                    log.write(line_of(record))
            state.forget()


def _week(number: int) -> list[tuple[timedelta, Step]]:
    """Each step, with its time from the week's start."""
    steps = [*_story(story("week"), number), *_story(weeks.week("zh", seed=number)[::4], number)]
    for hours in range(0, 7 * 24, 4):
        job = {"id": "backup", "title": "Backup of /srv", "summary": f"Copied {hours * 7} files."}
        steps.append((timedelta(hours=hours, minutes=4), partial(_place, job, "cron")))
        steps.append((timedelta(hours=hours, minutes=8), _tidy))
    for day in range(7):
        noon = timedelta(days=day, hours=12)
        mail = [partial(_mail, f"mail-{day}-{n}-w{number}") for n in range(2)]
        steps += [(noon, step) for step in (*mail, *[_answer] * 4)]
        steps.append((noon + timedelta(hours=1), _tidy_up))
    return sorted(steps, key=lambda step: step[0])


def _story(steps: list[dict], number: int) -> Iterator[tuple[timedelta, Step]]:
    monday = datetime.fromisoformat(steps[0]["now"]).replace(hour=0, minute=0, second=0)
    for step in steps:
        placed = step["place"] | {"id": f"{step['place']['id']}-w{number}"}
        yield datetime.fromisoformat(step["now"]) - monday, partial(_place, placed, step["actor"])


def _place(item: dict, actor: str, state: State, now: datetime) -> Request:
    return placement(item, actor)


def _tidy(state: State, now: datetime) -> Request | None:
    content = tidying(take_snapshot(state), now, TIDY_AFTER)
    return content and Request("commit", f"expiry-{state.head.event_seq + 1}", FOLD, content)


def _mail(name: str, state: State, now: datetime) -> Request:
    text = "The landlord asks whether you will renew the lease, and wants to know by Friday. " * 6
    return observe_request({"id": name, "source": {"channel": "mail"}, "content": text}, "inbox")


def _answer(state: State, now: datetime) -> Request | None:
    snapshot = take_snapshot(state)
    waiting = (item for item in snapshot.layer() if item.needs_you and not snapshot.notes_on(item))
    item = next(waiting, None)
    return item and annotate_request(f"note-{state.head.event_seq}", item.id, "Yes, go ahead.")


def _tidy_up(state: State, now: datetime) -> Request:
    """An agent acknowledges the mail and the answers, and closes the questions."""
    notes = [*state.notes(PENDING)]
    done = [{"id": n.item, "relation": f"supersedes:{n.item}", "kind": "done"} for n in notes]
    return placement(done, "agent", [each.id for each in (*notes, *state.unhandled())])
