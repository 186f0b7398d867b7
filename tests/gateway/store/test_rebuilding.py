"""A rebuilt index has the present first and the past later. No answer differs, and none is lost."""

import json
import os
import shutil
import signal
import sqlite3
import subprocess
import threading
from contextlib import closing, contextmanager
from datetime import timedelta
from functools import partial

import psutil
import pytest

from fold import FoldError
from fold.gateway.base.files import locked
from fold.gateway.store import index_file, seal, searching, vocabulary, waiting
from fold.gateway.store.folder import FolderStorage
from fold.gateway.store.index import UnfilledError
from fold.gateway.store.index_file import FileIndex
from fold.gateway.store.journal import Journal
from fold.gateway.store.sweeping import sweep
from fold.gateway.store.waiting import must_wait, tickets
from fold.kernel.snapshot import take_snapshot
from tests.support import growing
from tests.support.agents import CONSOLE, token
from tests.support.homes import FOLD, Person, story
from tests.support.processes import wait_for


@pytest.fixture
def week(person, monkeypatch):
    """Two days of the sample week, with replies and tidying. A rebuild leaves most in the gap."""
    for module in (vocabulary, index_file):
        monkeypatch.setattr(module, "BLOCK", 8)
    journal = Journal(person.home)
    for n, step in enumerate(story("week")[:90]):
        person.play([step])
        if n % 7 == 0:
            note = person.annotate(step["place"]["id"], "Go ahead")
            person.commit(acknowledges=[note] * (n % 2))
            sweep(journal, journal.snapshot(), person.now, timedelta(hours=6))
    monkeypatch.setattr(index_file, "TAIL", 20_000)
    monkeypatch.setattr(index_file, "_SLICE", 25)
    return person


def storage(person):
    return FolderStorage(person.home, person.warnings.append)


def gap(person):
    return storage(person).read(lambda index: index.gap())


def questions(person):
    """Every way to read the index, about early events and late ones."""
    records, asked = person.store.history()["records"], []
    names = sorted({change["item"] for r in records for change in r.get("changes", ())})
    for name in names[::4]:
        asked += [
            lambda i, name=name: i.now.item(name),
            lambda i, name=name: i.window(0, name),
            lambda i, name=name: i.last_about(name),
            lambda i, name=name: i.about_any([name], 2),
            lambda i, name=name: i.latest_changes(name, len(records), 1),
            lambda i, name=name: i.latest_changes(name, len(records), 2),
            lambda i, name=name: i.latest_changes(name, 40, 1),
        ]
    for record in records[::-6]:
        seq, at = record["event_seq"], person.home.moment(record["now"])
        asked += [
            lambda i, seq=seq: take_snapshot(i.at(seq)),
            lambda i, seq=seq: i.changed(seq, 500),
            lambda i, at=at: i.changed(at, 500),
            lambda i, at=at: sorted(i.writers(at)),
            lambda i, at=at: i.turning_points(at, person.now, 50),
            lambda i, at=at: searching.search(i, "the", since=at, most=200),
            lambda i, r=record: (i.recorded(r["batch_id"]), i.now.last_heard(r["actor"])),
        ]
    return asked


def answered(person, asked):
    """Each answer, or `UnfilledError`; the gap is left as it is."""

    def answer(index, question):
        try:
            return question(index)
        except UnfilledError:
            return UnfilledError

    return storage(person).read(lambda index: [answer(index, question) for question in asked])


def tables(person):
    with closing(sqlite3.connect(person.home.cache / "index.sqlite")) as db:
        names = [
            name for (name,) in db.execute("SELECT name FROM sqlite_master WHERE type = 'table'")
        ]
        # A version or a board may be kept whole in one, and as a difference in the other.
        kept = set(names) - {"versions", "boards"}
        return {name: sorted(db.execute(f"SELECT * FROM {name}"), key=repr) for name in kept}


def test_each_answer_is_right_or_waits_until_the_past_is_filled(week, monkeypatch):
    asked = questions(week)
    right, rows = answered(week, asked), tables(week)
    shutil.rmtree(week.home.cache)
    monkeypatch.setattr(index_file, "_TURN", 0)
    unfilled = []
    while gap(week):
        given = answered(week, asked)
        assert all(got in (wanted, UnfilledError) for got, wanted in zip(given, right, strict=True))
        unfilled.append(given.count(UnfilledError))
        for _ in range(30):
            storage(week)._read(FileIndex.fill_some)
    assert len(unfilled) > 2 and 0 < unfilled[-1] < unfilled[0] < len(asked) * 0.8
    assert (answered(week, asked), tables(week)) == (right, rows)


def test_writes_go_in_before_and_during_the_filling(week, tmp_path, monkeypatch):
    twin = Person(shutil.copytree(week.path, tmp_path / "twin"))
    shutil.rmtree(week.home.cache)
    monkeypatch.setattr(index_file, "_TURN", 0)
    for n, step in enumerate(story("week")[:40]):  # ids of long ago, and then their batches again
        write = (step["place"] | {"summary": "Again"}, step["actor"], week.now, f"again-{n % 30}")
        assert week.store.place(*write) == twin.store.place(*write)
        assert gap(week).after == n
        storage(week)._read(FileIndex.fill_some)
    assert week.store.search("the", now=week.now) == twin.store.search("the", now=week.now)
    assert gap(week) is None and "Writes go on" in week.warnings[-1]
    assert tables(week) == tables(twin)


@pytest.mark.parametrize("during", ["_skim", "_enter", "_enter_past"])
def test_a_rebuild_that_is_killed_goes_on_where_it_stopped(week, monkeypatch, during):
    rows, real, calls = tables(week), getattr(FileIndex, during), []
    shutil.rmtree(week.home.cache)
    if during == "_enter_past":
        week.store.state()

    def dying(*given):
        result = real(*given)
        calls.append(None)
        if len(calls) == 3:
            os.kill(os.getpid(), signal.SIGKILL)
        return result

    if not (child := os.fork()):
        try:
            monkeypatch.setattr(FileIndex, during, dying)
            storage(week).fill_gap()
        finally:
            os._exit(0)
    assert os.waitpid(child, 0)[1] == signal.SIGKILL
    with (week.home.cache / "index.sqlite").open("rb") as begun:
        assert storage(week).fill_gap() and tables(week) == rows
        assert os.fstat(begun.fileno()).st_nlink == 1  # it was not deleted


def test_a_disk_with_no_room_for_the_past_still_gives_the_answer(week, monkeypatch):
    right, real = week.store.search("the", now=week.now), FileIndex.fill_some

    def filling(index):
        if index.gap() and index.gap().after == 3:
            raise sqlite3.OperationalError("database or disk is full")
        return real(index)

    shutil.rmtree(week.home.cache)
    monkeypatch.setattr(index_file, "_TURN", 0)
    monkeypatch.setattr(FileIndex, "fill_some", filling)
    assert week.store.search("the", now=week.now) == right


def test_the_first_write_to_an_older_log_keeps_the_index(week):
    week.home.log.write_bytes(week.log_bytes().replace(b'"version":2', b'"version":1', 1))
    week.store.state()
    with (week.home.cache / "index.sqlite").open("rb") as begun:
        week.place("new")
        assert os.fstat(begun.fileno()).st_nlink == 1 and b'"version":2' in week.log_bytes()[:50]


@pytest.fixture
def long(person):
    """A home with no index, whose log is long enough to be waited for and to have a gap."""
    growing.grow(person, growing.long_records(20))
    shutil.rmtree(person.home.cache)
    assert person.home.log.stat().st_size > index_file.TAIL > seal.LONG
    return person


@contextmanager
def rebuilding(person):
    """As if another process were at it. Afterwards, all who waited have ended."""
    with locked(person.home.log):
        yield
    wait_for(lambda: not tickets(person.home))


def test_commands_that_are_killed_while_they_wait_are_carried_out_in_order(long):
    with rebuilding(long):
        for count, words in enumerate(
            ("place job --kind in-progress --body-file -", "done job"), 1
        ):
            with subprocess.Popen(
                [FOLD, *words.split()],
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                env=os.environ | long.env,
                start_new_session=True,
            ) as command:
                command.stdin.write(b"The plan")
                command.stdin.close()
                wait_for(lambda count=count, pid=command.pid: left_session(long, count, pid))
                os.killpg(command.pid, signal.SIGKILL)
                assert command.stdout.read() == b""  # so nothing keeps its caller waiting
    job = Journal(long.home).snapshot().items["job"]
    assert (job.kind, job.body) == ("done", "The plan")


def left_session(person, count, pid):
    children = psutil.Process(pid).children()
    return len(tickets(person.home)) == count and children and os.getsid(children[0].pid) != pid


def test_a_command_that_waits_to_the_end_has_its_receipt_and_status(long):
    done = long.run("withdraw", "nothing")
    assert (done.returncode, json.loads(done.stdout)["error"]["code"]) == (1, "unknown_item")
    assert "Rebuilding" in done.stderr and not must_wait(long.home)
    os.utime(long.home.cache / "index.sqlite")
    assert must_wait(long.home) and long.json("place", "b")["event_seq"] == 21


def hook_of(person, name, *where, **more):
    event = {"hook_event_name": name, "session_id": "s", "cwd": "/srv/shop", **more}
    where = where or ("--home", person.path)
    return person.run("hook", "claude", *where, stdin=json.dumps(event)).stdout


def test_hooks_return_at_once_and_are_carried_out_in_order(long):
    hook = partial(hook_of, long)
    with rebuilding(long):
        assert "--actor claude/claude-" in hook("SessionStart")
        assert hook("UserPromptSubmit", prompt="Fix it") == ""
        assert hook("Stop", last_assistant_message="It is fixed.") == ""
    (item,) = (row for row in long.store.items()["items"] if row["id"] != "a")
    assert item["summary"].startswith("It is fixed.")

    long.store.annotate(item["id"], "Now ship it")
    shutil.rmtree(long.home.cache)
    with rebuilding(long):  # a hook that nobody hears must leave the reply for the next
        assert hook("UserPromptSubmit", prompt="Go on") == ""
    assert "Now ship it" in hook("PostToolUse", tool_name="Read")


def test_a_remote_hook_that_the_gateway_keeps_waiting_is_shown_afterwards(person):
    person.configure(CONSOLE)
    person.place("a")
    with person.serving():
        hook = partial(hook_of, person)
        where = ("--url", f"http://{person.listen}")
        person.env |= {"FOLD_TOKEN": token(person, "laptop"), "FOLD_TIMEOUT": "60"}
        hook("UserPromptSubmit", *where, prompt="Fix it")
        person.env["FOLD_TIMEOUT"] = "0.3"
        with rebuilding(person):
            assert "no answer" in hook("Stop", *where, last_assistant_message="It is fixed.")
        wait_for(lambda: "It is fixed." in json.dumps(person.store.items()))


def test_a_program_does_not_overtake_a_command_that_waits(person, monkeypatch):
    person.place("job")
    held, real = waiting.take_ticket(person.home)[0], waiting.lock

    def lock(descriptor, *, wait=True):
        if wait:  # only now does the command that came first have its turn
            Journal(person.home).write(growing.place({"id": "job", "summary": "Half"}), person.now)
            os.close(held)
        return real(descriptor, wait=wait)

    monkeypatch.setattr(waiting, "lock", lock)
    assert person.store.done("job", "Finished", now=person.now)["event_seq"] == 3


def test_a_ticket_is_not_cleared_away_before_it_is_locked(person, monkeypatch):
    real, looker = waiting.lock, threading.Thread(target=tickets, args=[person.home])

    def lock(descriptor, *, wait=True):
        if looker.ident is None:
            looker.start()
            looker.join(0.2)  # it can end only by clearing the ticket away
        return real(descriptor, wait=wait)

    monkeypatch.setattr(waiting, "lock", lock)
    held, _ = waiting.take_ticket(person.home)
    looker.join()
    assert len(tickets(person.home)) == 1
    os.close(held)
    assert tickets(person.home) == []


def test_a_command_that_cannot_stand_in_line_waits_by_itself(long):
    long.home.folder(long.home.run)
    long.home.waiting.touch()
    assert long.json("place", "b")["event_seq"] == 21
    shutil.rmtree(long.home.cache)
    assert "--actor" in hook_of(long, "SessionStart") and not must_wait(long.home)


def test_a_hook_gets_its_replies_where_no_index_can_be_kept(long):
    hook_of(long, "UserPromptSubmit", prompt="Fix it")
    wait_for(lambda: not tickets(long.home))
    (item,) = (row for row in long.store.items()["items"] if row["id"] != "a")
    shutil.rmtree(long.home.cache)
    (long.home.cache / "index.sqlite").mkdir(parents=True)
    long.store.annotate(item["id"], "Now ship it")
    assert "Now ship it" in hook_of(long, "PostToolUse", tool_name="Read")


def test_a_rebuild_that_fills_the_disk_gives_the_room_back(long, monkeypatch):
    real = FileIndex._enter

    def enter(index, *given):
        if index._seal:
            raise sqlite3.OperationalError("database or disk is full")
        real(index, *given)

    monkeypatch.setattr(FileIndex, "_enter", enter)
    assert long.store.state()["last_event_seq"] == 20
    assert [path.name for path in long.home.cache.iterdir()] == ["index.seal"]
    assert not must_wait(long.home)
    monkeypatch.undo()
    assert gap(long) and not must_wait(long.home)


def test_a_log_of_a_newer_release_is_told_to_a_hook(long):
    long.home.log.write_bytes(long.log_bytes().replace(b'"version":2', b'"version":9', 1))
    assert "Upgrade" in hook_of(long, "UserPromptSubmit", prompt="Fix it")


def test_damage_is_told_to_a_hook_and_not_waited_for(long):
    long.home.log.write_bytes(long.log_bytes().replace(b"\n{", b"\n?", 1))
    with pytest.raises(FoldError, match="line 2"):
        long.store.state()
    assert not must_wait(long.home)


def test_a_gateway_fills_in_the_past(long):
    long.configure(CONSOLE)
    assert gap(long)
    with long.serving():
        wait_for(lambda: gap(long) is None)
