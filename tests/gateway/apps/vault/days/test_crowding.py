"""The vault's day on a board that Fold and the person tidy."""

from dataclasses import replace
from datetime import timedelta

import pytest

from fold.gateway.apps.vault.days import ledger, listening
from fold.gateway.store.journal import Journal
from fold.kernel.requests import hear_request
from tests.support.batches import ask, withdraw
from tests.support.crowds import dismiss, questions, tidy, undo
from tests.support.days import FIRST, Days, daily, point
from tests.support.vault import files, fresh_vault


@pytest.fixture
def days(person, tmp_path):
    person.configure("")
    days = Days(person, fresh_vault(tmp_path / "vault"))
    point(days.vault, "raft")
    daily(days.vault, FIRST - timedelta(days=1), "4", beautiful_moments=["Tea by the old lake"])
    return days


def parked(days):
    return [item["id"] for item in days.person.store.state(days.person.now)["root"]["parked"]]


def test_it_waits_rather_than_park_another_agents_question(days):
    days.person.commit(ask("fire", "critical"), *questions(52), overflow="fit")
    assert "Fold's board is full, so 1 must wait." in days.run("07:30")
    assert {item["owner"] for item in days.roots()} == {"agent"} and not parked(days)
    days.person.commit(withdraw("q0"))
    days.run()
    assert days.items("review") and not parked(days)


def test_a_busy_morning_leaves_the_broadcast_in_place_and_its_feedback_is_taken(days):
    days.run("06:30")
    pieces = [item["id"] for item in days.items("piece")]
    for n in range(25):
        days.person.place(f"news{n}", title=f"News {n}")
    assert pieces and [item["id"] for item in days.items("piece")] == pieces
    days.answer({"id": pieces[0]}, "useful")
    assert [note.fields["verdict"] for note in days.vault.notes("feedback")] == ["useful"]


def test_what_waits_does_not_age(days):
    days.run("07:30")
    days.at("01:30", 2)
    assert not tidy(days.person) and days.items("review")


def test_being_parked_is_not_taken_for_a_dismissal(days):
    days.run("07:30")
    days.person.commit(*(ask(f"c{n}", "critical") for n in range(6)), overflow="fit")
    assert parked(days) == ["vault"]
    days.run()
    days.person.commit(*(withdraw(f"c{n}") for n in range(6)))
    days.run()
    assert days.items("review")


@pytest.mark.parametrize("whole", [True, False])
def test_a_dismissal_closes_an_ask_and_is_not_kept_as_words_and_undo_opens_it(days, whole):
    days.run("07:30")
    (review,) = days.items("review")
    dismissal = dismiss(days.person, "vault" if whole else review["id"])
    days.run()
    assert not days.items("review")
    undo(days.person, dismissal)
    days.run()
    assert not files(days.vault, "00-Inbox") and not days.person.feedback()
    days.answer(*days.items("review"), "good")
    assert len(days.vault.notes("review")) == 1


@pytest.mark.parametrize(("sender", "muted"), [("", True), ("inbox", False)])
def test_muting_one_sender_does_not_mute_the_vault(days, sender, muted):
    days.at("07:00")
    wish = {"kind": "mute", "name": sender, "until": "2026-11-05T00:00:00+08:00"}
    request = hear_request("mute-1", "mute", channel="cli", how="cli", raw="mute")
    Journal(days.person.home).write(replace(request, standing=wish), days.person.now)
    days.run("07:30")
    assert bool(days.items("review")) != muted


@pytest.mark.parametrize("read_to", [0, 1000])
def test_a_mute_is_found_on_any_page_and_in_a_log_that_was_put_back(days, monkeypatch, read_to):
    monkeypatch.setattr(listening, "_PAGE", 2)
    days.at("07:00")
    for n in range(5):
        days.person.place("job", summary=f"Step {n}")
    assert days.person.run("mute", "2h", "--now", days.person.now.isoformat()).returncode == 0
    ledger.save(days.vault, ledger.Ledger(done={"week": "2026-10-25"}, read_to=read_to))
    days.run("07:30")
    assert not days.items("review")
