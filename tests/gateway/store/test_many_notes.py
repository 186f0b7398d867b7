"""However many annotations pile up, few are in memory, and every result is that of them all."""

import json
import os
import random
import re
import tempfile
import tracemalloc
from datetime import timedelta

import psycopg
import pytest

from fold import FoldError
from fold.gateway.sdk.local import LocalBackend
from fold.gateway.store import position
from fold.gateway.store.journal import Journal
from fold.gateway.store.sweeping import sweep
from fold.gateway.team import schema
from fold.kernel import recent_notes
from fold.kernel.diff import diff
from fold.kernel.requests import annotate_request
from tests.support import growing, teams
from tests.support.agents import CONSOLE, caller, token
from tests.support.homes import ALERTS, Person
from tests.support.replying import answers, reply
from tests.support.web import online


def hold_few(monkeypatch):
    monkeypatch.setattr(recent_notes, "MOST_NOTES", 3)
    monkeypatch.setattr(recent_notes, "LATEST_ON_EACH", 1)
    monkeypatch.setattr(position, "_WINDOW", 4)


def pile_up(person, seed):
    """Questions of two agents, with replies of every kind. Yields now and then."""
    chance, journal, ids = random.Random(seed), Journal(person.home), []
    asked = {"kind": "needs-you", "choices": ["Yes", "No"]}
    owners = {"a": "ann", "b": "ann", "c": "bo"}
    for name, owner in owners.items():
        person.place(name, owner, draft="Dear Li", **asked)
    for step in range(1, 91):
        name, roll = chance.choice([*owners]), chance.random()
        if roll < 0.08:
            draft = chance.choice(["Dear Li", "Dear Wu"])
            person.place(name, owners[name], draft=draft, again=roll < 0.03, **asked)
        elif roll < 0.2 and ids:
            person.commit(acknowledges=[chance.choice(ids)], actor="ann")
        else:
            how = chance.choice(
                [{}] * 6
                + [{"choice": True, "picked": ["Yes"], "how": "tap"}, {"how": "tap"}] * 2
                + [{"draft": f"Dear {step}"}, {"refers_to": chance.choice(ids[-4:] or [None])}]
            )
            on = name if how or roll < 0.8 else None
            request = annotate_request(f"n{step}", on, "Yes", **how)
            ids.append(journal.write(request, person.now)["annotation_id"])
        if step % 6 == 0:
            yield


@pytest.mark.both_stores
@pytest.mark.parametrize(("seed", "scope"), [(1, None), (2, None), (3, "ann")])
def test_what_is_left_out_changes_no_result(person, monkeypatch, seed, scope):
    journal = Journal(person.home.serving(scope))

    def results():
        snapshot, backend = journal.snapshot(), LocalBackend(journal)
        sent = backend.state_to_send(person.now, None)
        pending = snapshot.pending()
        awaited = [note for note in pending if note.void != "over" and not note.lapses_at]
        return len(snapshot.annotations), (
            [(snapshot.answer(item), snapshot.draft(item)) for item in snapshot.walk()],
            len(pending) + (snapshot.left_out.pending if snapshot.left_out else 0),
            len(awaited) + snapshot.awaited_earlier,
            min((note.lapses_at for note in pending if note.lapses_at), default=None),
            backend.state(person.now, None),
            json.loads(json.dumps(sent) if isinstance(sent, dict) else "".join(sent)),
        )

    for _ in pile_up(person, seed):
        every, whole = results()
        with monkeypatch.context() as patch:
            hold_few(patch)
            held, abridged = results()
        assert abridged == whole
    assert held < every / 2


@pytest.mark.both_stores
def test_a_diff_names_the_same_items_and_loses_no_reply(person, monkeypatch):
    journal = Journal(person.home)

    def changed(base):
        found = [c for c in diff(*journal.compare(base)) if c.type == "annotations_changed"]
        for change in found:
            assert change.after["annotations"].keys() >= change.before["annotations"].keys()
        return [change.item for change in found]

    for name in "ab":
        person.place(name)
        for _ in range(3):
            person.annotate(name, "Yes")
    person.commit(acknowledges=["ann-1"])
    person.annotate("a", "And more")
    person.commit(acknowledges=["ann-4"])
    last = journal.snapshot().head.event_seq
    whole = [changed(base) for base in range(5, last)]
    hold_few(monkeypatch)
    assert [changed(base) for base in range(5, last)] == whole


def test_no_room_for_a_long_state_is_no_fault_of_the_index(person, monkeypatch):
    hold_few(monkeypatch)
    growing.grow(person, growing.notes(8))
    person.store.state()
    monkeypatch.setattr(tempfile, "tempdir", str(person.path / "missing"))
    with (person.home.cache / "index.sqlite").open("rb") as index:
        with pytest.raises(FoldError, match="TMPDIR"):
            person.store.backend.state_to_send(None, None)
        assert os.fstat(index.fileno()).st_nlink == 1


@pytest.mark.both_stores
def test_every_reply_that_asks_for_nothing_lapses(person, monkeypatch):
    hold_few(monkeypatch)
    journal = Journal(person.home)
    person.place("a", kind="needs-you")
    for n in range(16):
        journal.write(
            annotate_request(f"n{n}", "a", "Seen", how="tap" if n < 8 else "cli"), person.now
        )
    person.wait(days=2)
    assert sweep(journal, journal.snapshot(), person.now, None)
    statuses = person.store.state()["annotation_status"]
    assert [statuses[f"ann-{n + 1}"] for n in range(16)] == ["acknowledged"] * 8 + ["saved"] * 8


def test_the_migration_of_a_team_gives_the_same_marks(postgres, tmp_path):
    with teams.new_team(url := postgres.database()) as team:
        person = teams.TeamPerson(tmp_path / "ann", team)
        list(pile_up(person, 1))
        person.place("d")
        Journal(person.home).write(annotate_request("late", "d", "No", choice=True), person.now)
        person.annotate("a", 'A "draft": \0 and \\u0000')
    update = re.search("UPDATE[^;]*", (schema.OURS / "015_note_marks.sql").read_text())[0]
    with psycopg.connect(url) as db:
        written = db.execute("SELECT seq, marks FROM fold.annotations").fetchall()
        assert sorted(db.execute(f"{update} RETURNING seq, marks")) == sorted(written)
    assert {marks for _, marks in written} >= {0, 1, 4, 6}


def test_a_reply_that_is_left_out_is_not_said_to_be_read(person, phone, monkeypatch):
    person.configure(phone.table + ALERTS)
    hold_few(monkeypatch)
    reply(person, phone, "Buy milk")
    for n in range(5):
        person.annotate(None, f"Later {n}")
    assert answers(person, phone) == ""
    person.commit(acknowledges=["ann-1"])
    assert "Buy milk" in answers(person, phone)


def test_each_door_gives_or_counts_them_all(person):
    growing.grow(person, growing.notes(1100))
    person.configure(CONSOLE)
    now = (person.now + timedelta(hours=1)).isoformat()
    state = person.store.state(now)
    assert len(state["annotation_status"]) == 1100
    assert state["root"]["items"][0]["annotations"] == [f"ann-{n}" for n in range(2, 1101, 2)]
    assert person.json("state", "--now", now) == state
    with online(person), caller(person, token(person, "me", person=True)) as http:
        assert http.get("/v1/state", params={"now": now}).json() == state

    handoff = person.json("render", "handoff", "--now", now)
    assert len(handoff["annotations"]) == 500
    assert handoff["omitted"] == {"earlier_annotations": 600, "read": "fold feedback"}
    brief = person.run("render", "brief", "--now", now).stdout
    assert "1100" in brief.replace(",", "") and "+1095" in brief


def test_memory_does_not_grow_with_them(tmp_path):
    def peak(count):
        person = Person(tmp_path / str(count))
        growing.grow(person, growing.notes(count))
        backend = person.store.backend
        backend.state(None, None)
        tracemalloc.start()
        try:
            assert sum(map(len, backend.state_to_send(None, None))) > 20 * count
            return tracemalloc.get_traced_memory()[1]
        finally:
            tracemalloc.stop()

    assert peak(3300) < 1.2 * peak(1650)
