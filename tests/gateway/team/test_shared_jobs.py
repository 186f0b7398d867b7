"""People who are due together share a job, round trips and syncs, and none of its faults."""

import asyncio
import threading
from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, datetime, timedelta

import pytest

from fold import FoldError, FoldStore
from fold.channels.ntfy.channel import Ntfy
from fold.gateway.base import plugins
from fold.gateway.delivery.channel import ConfiguredChannel
from fold.gateway.store.journal import Journal
from fold.gateway.store.ledger import Ledger
from fold.gateway.team import passes, people, turns
from fold.gateway.team.aside import aside
from fold.gateway.team.sweeping import sweep
from tests.support.batches import ask
from tests.support.homes import ALERTS
from tests.support.ntfy import Phone
from tests.support.processes import wait_for
from tests.support.teams import Hand, add, jobs, working

LONG_AGO = datetime(2020, 1, 1, 8, tzinfo=UTC)


class Due:
    """Someone whose daily brief is due now."""

    def __init__(self, team, ntfy, name, more=""):
        self.phone, at = Phone(ntfy), datetime.now(UTC) - timedelta(minutes=1)
        route = f'[[routes]]\nto = "phone"\nsend = "brief"\nat = ["{at:%H:%M}"]\n'
        self.home = add(team, name, self.phone.table + ALERTS + route + more)
        self.id, self.store = self.home.person.id, FoldStore(self.home)
        self.store.place({"id": f"news-of-{name}"})
        team.database.run("DELETE FROM procrastinate_jobs WHERE task_name = 'pass'")
        team.jobs.set_timer(self.id, LONG_AGO)

    def briefs(self):
        return [d.status for d in Ledger(self.home, print).deliveries() if d.send == "brief"]

    def has_own_brief(self):
        texts = [message["message"] for message in self.phone.messages()]
        own = f"news-of-{self.home.person.name}"
        return [(text.count("news-of-"), own in text) for text in texts] == [(1, True)]


@pytest.fixture
def hand(team):
    return Hand(team)


@pytest.fixture
def four(team, ntfy):
    return [Due(team, ntfy, name) for name in ("ann", "bob", "cy", "dee")]


@pytest.fixture
def hang(monkeypatch):
    """`hang(phone)` makes its sends wait until `hang.freed`; `hang.reached` counts them."""
    send, topics = Ntfy.send, []

    def slow_send(self, message, key):
        if self.address.topic in topics:
            hang.reached.append(key)
            assert hang.freed.wait(120)
        return send(self, message, key=key)

    def hang(phone):
        topics.append(phone.topic)

    hang.reached, hang.freed = [], threading.Event()
    monkeypatch.setattr(Ntfy, "send", slow_send)
    yield hang
    hang.freed.set()


def test_they_share_a_job_and_its_transactions(team, hand, four, monkeypatch):
    monkeypatch.setattr(turns, "_TURN", 60)  # so that a busy machine cuts no turn short
    assert jobs(team, "timers") == ["todo"]
    assert sorted(hand.work("timers")) == [each.id for each in four]
    assert all(each.has_own_brief() and each.briefs() == ["accepted"] for each in four)
    assert len(team.database.run("SELECT DISTINCT xmin::text FROM fold.deliveries")) == 1
    assert jobs(team) == [] and hand.fetch("timers") is None
    assert team.database.run("SELECT count(*) FROM fold.timers WHERE due > now()") == [(4,)]


def test_more_than_fit_call_for_another_job_and_an_alert_overtakes_them(
    team, hand, four, monkeypatch
):
    monkeypatch.setattr(passes, "TOGETHER", 2)
    first = hand.work("timers")
    late, last = (each for each in four if each.id not in first)
    late.store.place(ask("leak"))
    assert hand.work() == late.id and len(late.phone.rings()) == 1
    assert hand.work("timers") == [last.id] and hand.fetch("timers") is None
    assert [each.briefs() for each in four] == [["accepted"]] * 4


def test_someone_whose_pass_is_running_gets_no_second_beside_it(team, hand, four):
    team.jobs.wake(None, four[0].id)
    assert hand.fetch()
    assert sorted(hand.work("timers")) == [each.id for each in four[1:]]
    assert jobs(team) == ["doing", "todo"] and four[0].briefs() == []


def test_each_attempt_is_committed_before_its_send(team, hand, four, monkeypatch):
    send, found = ConfiguredChannel.send, []

    def checked(self, message, key):
        with team.database.connect() as own:
            found.extend(own.run("SELECT status FROM fold.deliveries WHERE key = $1", key))
        return send(self, message, key)

    monkeypatch.setattr(ConfiguredChannel, "send", checked)
    hand.work("timers")
    assert found == [("unknown",)] * 4


def test_a_channel_that_hangs_holds_up_no_one_else_nor_its_persons_other(team, hand, ntfy, hang):
    other = Phone(ntfy)
    more = f'[channels.pager]\nurl = "{other.url}"\n[[routes]]\nto = "pager"\nsend = "alert"\n'
    ann, bob, cy = Due(team, ntfy, "ann", more), Due(team, ntfy, "bob"), Due(team, ntfy, "cy")
    hang(ann.phone), hang(bob.phone)
    (job, _), slow = hand.fetch("timers"), threading.Event()
    with ThreadPoolExecutor() as pool:
        try:
            shared = pool.submit(hand.passes.run_due, job, slow.set)
            wait_for(lambda: cy.briefs() == ["accepted"] and slow.is_set())
            for each in (ann, cy):
                each.store.place(ask("fire"))
            while not (other.rings() and cy.phone.rings()):
                single, arguments = wait_for(hand.fetch)
                hand.passes.run(single, **arguments)
                team.database.run("DELETE FROM procrastinate_jobs WHERE id = $1", single)
            assert len(hang.reached) == 2 and ann.briefs() == bob.briefs() == ["unknown"]
        finally:
            hang.freed.set()
        shared.result()
    while jobs(team):
        hand.work()
    assert ann.briefs() == bob.briefs() == ["accepted"] and len(ann.phone.rings()) == 1


def test_a_renderer_that_hangs_holds_up_no_one_else(team, hand, ntfy, monkeypatch):
    ann = Due(team, ntfy, "ann", '[[routes]]\nto = "phone"\nsend = "handoff"\non = "change"\n')
    bob, load = Due(team, ntfy, "bob"), plugins.load
    handoff, slow, freed = (plugins.RENDERERS, "handoff"), threading.Event(), threading.Event()

    def hanging(request):
        assert freed.wait(120)
        return load(*handoff)(request)

    monkeypatch.setattr(plugins, "load", lambda *it: hanging if it == handoff else load(*it))
    job, _ = hand.fetch("timers")
    with ThreadPoolExecutor() as pool:
        try:
            shared = pool.submit(hand.passes.run_due, job, slow.set)
            wait_for(lambda: bob.briefs() == ["accepted"] and slow.is_set())
        finally:
            freed.set()
        shared.result()
    sent = {(entry.send, entry.status) for entry in Ledger(ann.home, print).deliveries()}
    assert sent == {("brief", "accepted"), ("handoff", "accepted")}


def test_a_plugin_that_raises_no_ordinary_error_cuts_no_other_pass_short(hand, four, monkeypatch):
    ann, *others = four
    send = Ntfy.send

    def cancelled(self, message, key):
        if self.address.topic == ann.phone.topic:
            raise asyncio.CancelledError
        return send(self, message, key=key)

    monkeypatch.setattr(Ntfy, "send", cancelled)
    with pytest.raises(asyncio.CancelledError):
        hand.work("timers")
    assert all(each.has_own_brief() and each.briefs() == ["accepted"] for each in others)


def test_a_ledger_that_is_locked_holds_up_no_one_else(team, hand, four):
    with ThreadPoolExecutor() as pool:
        with team.database.transaction() as db:
            db.run("SELECT pg_advisory_xact_lock($1::bigint)", four[1].id)
            shared = pool.submit(hand.work, "timers")
            wait_for(lambda: [e.briefs() for e in four].count(["accepted"]) == 3)
            assert four[1].phone.messages() == []
        shared.result()
    assert all(each.has_own_brief() and each.briefs() == ["accepted"] for each in four)


def test_one_that_waits_for_another_stops_no_one(team, hand, four, monkeypatch):
    """Each in turn holds a connection across a shared read, while the rest wait."""
    team.database._work.resize(0, 2)
    few, survey = threading.Semaphore(1), Ledger.survey

    def in_a_transaction(ledger, channel):
        aside(few.acquire)
        try:
            with team.database.connection() as own:
                assert own.run("SELECT 1") == [(1,)]
                return survey(ledger, channel)
        finally:
            few.release()

    monkeypatch.setattr(Ledger, "survey", in_a_transaction)
    hand.work("timers")
    assert all(each.has_own_brief() and each.briefs() == ["accepted"] for each in four)


def _roots(due):
    return Journal(due.home, print).read(lambda index: index.now.head.roots)


def test_boards_are_tidied_among_the_briefs(team, hand, four):
    for each in four:
        each.store.place({"id": "old", "kind": "done"}, now=datetime.now(UTC) - timedelta(days=2))
    team.database.run("DELETE FROM procrastinate_jobs WHERE task_name = 'pass'")
    hand.work("timers")
    for each in four:
        assert each.has_own_brief() and _roots(each) == (f"news-of-{each.home.person.name}",)


def test_the_briefs_do_not_push_out_the_gateways_of_those_who_are_busy(
    team, ntfy, four, monkeypatch
):
    monkeypatch.setattr(passes, "RECENT", 1)
    hand, busy, built, build = Hand(team), FoldStore(add(team, "eve")), [], passes._PassGateway
    monkeypatch.setattr(passes, "_PassGateway", lambda h: built.append(h.person.name) or build(h))
    for name in ("before", "after"):
        busy.place(ask(name))
        hand.work()
        if name == "before":
            hand.work("timers")
    assert built == ["eve", "ann", "bob", "cy", "dee"]


def test_one_who_is_removed_or_cannot_be_served_costs_the_others_nothing(
    team, hand, four, monkeypatch, caplog
):
    ann, bob, *others = four
    bob.home.small_files.write("fold.toml", b"nonsense")
    send = ConfiguredChannel.send

    def removing(self, message, key):
        if self.settings.url == ann.phone.url:
            threading.Thread(target=people.remove, args=(team, "ann")).start()
            with team.database.connect() as own:
                wait_for(lambda: not own.run("SELECT FROM fold.people WHERE name = 'ann'"))
        return send(self, message, key)

    monkeypatch.setattr(ConfiguredChannel, "send", removing)
    hand.work("timers")
    assert all(each.has_own_brief() and each.briefs() == ["accepted"] for each in others)
    assert "bob: " in caplog.text and "doing" not in jobs(team)


def test_a_silent_workers_claims_are_taken_over_and_it_records_no_more(team, hand, four, hang):
    for each in four:
        hang(each.phone)
    job, _ = hand.fetch("timers")
    with ThreadPoolExecutor() as pool:
        try:
            frozen = pool.submit(hand.passes.run_due, job)
            wait_for(lambda: len(hang.reached) == 4)
            wait_for(
                lambda: team.database.run("SELECT WHERE now()-pg_postmaster_start_time()>'1s'")
            )
            hand.last_heard("2000-01-01")
            sweep(team, 1)
        finally:
            hang.freed.set()
        frozen.result()
    assert jobs(team) == ["todo"] * 4 and [each.briefs() for each in four] == [["unknown"]] * 4
    successor = Hand(team)
    while jobs(team):
        successor.work()
    assert all(each.briefs() == ["unknown", "accepted"] for each in four)
    assert all(len(each.phone.tray()) == 1 for each in four)


def test_an_outage_leaves_no_claim_behind_and_loses_no_brief(team, hand, four, monkeypatch):
    run_pipeline = turns.run_pipeline

    def cut(db, statements):
        answers = run_pipeline(db, statements)
        if any(text.startswith("INSERT INTO deliveries") for text, _ in statements):
            db.run("SELECT pg_terminate_backend(pg_backend_pid())")
        return answers

    monkeypatch.setattr(turns, "run_pipeline", cut)
    with pytest.raises(FoldError, match="cannot be used"):
        hand.work("timers")
    assert jobs(team) == ["todo"] * 4 and not any(each.phone.messages() for each in four)
    while jobs(team):
        hand.work()
    assert all(each.has_own_brief() for each in four)


def test_a_worker_that_is_killed_among_the_briefs_loses_none(team, ntfy, tmp_path):
    everyone = [Due(team, ntfy, f"p{number}x") for number in range(40)]
    flags = ("--queue", "passes", "--takeover", "2")
    count = "SELECT count(DISTINCT person) FROM fold.deliveries WHERE status = $1"
    with working(team, tmp_path / "first", *flags) as first:
        wait_for(lambda: team.database.run("SELECT FROM fold.deliveries LIMIT 1"))
        first.kill()
    with working(team, tmp_path / "second", *flags) as second:
        wait_for(lambda: team.database.run(count, "accepted") == [(40,)] and not jobs(team), 120)
    for each in everyone:
        assert len(each.phone.tray()) == 1 and each.briefs().count("accepted") == 1
        assert len(each.phone.messages()) <= len(each.briefs())
    assert "Traceback" not in second.said()
