"""Replies and runs: nothing is lost, doubled or guessed at, and one fault stops nothing else."""

import json
import re
import shutil
from concurrent.futures import ThreadPoolExecutor

import pytest

from fold import FoldError, FoldStore
from fold.gateway.apps.vault import disk
from fold.gateway.apps.vault.days import ledger, questions
from fold.gateway.apps.vault.days.run import run
from fold.gateway.apps.vault.vault import Vault
from fold.gateway.store.journal import Journal
from fold.kernel.requests import annotate_request
from tests.support.batches import reask
from tests.support.days import FIRST, Days, error, point
from tests.support.homes import FIXTURES
from tests.support.vault import ModelServer, add, command, files, fresh_vault, write


@pytest.fixture
def days(person, tmp_path):
    person.configure("")
    return Days(person, fresh_vault(tmp_path / "vault"))


@pytest.fixture
def review(days):
    point(days.vault, "raft", "L4")
    days.run("07:30")
    return days.items("review")[0]


@pytest.fixture
def cause(days):
    error(days.vault, "err", "proposed")
    days.run("07:30")
    return days.items("confirmation")[0]


def status(days):
    return days.fields("err")["root_cause"]["status"]


def inbox(days):
    return [note.text for note in days.vault.notes("raw")]


def ratings(days):
    return [note.fields["rating"] for note in days.vault.notes("review")]


@pytest.mark.parametrize(("text", "rating"), [("Hard", 2), ("EASY.", 4), ("４", 4), ("忘了", 1)])
def test_a_grade_is_understood_however_it_is_typed(days, review, text, rating):
    days.answer(review, text)
    assert ratings(days) == [rating] and days.roots() == [] and days.person.feedback() == []


def test_other_words_are_kept_and_grade_nothing(days, review):
    days.answer(review, "good question, no idea")
    assert ratings(days) == [] and days.items("review")
    assert inbox(days) == ["good question, no idea\n\n(In reply to #1.1, raft)"]


def test_the_last_of_two_answers_counts_and_a_later_change_of_mind_is_kept(days, review):
    days.person.annotate(review["id"], "Again")
    days.answer(review, "Good")
    days.answer(review, "Good")
    assert (ratings(days), inbox(days)) == ([3], [])
    days.answer(review, "Hard")
    assert ratings(days) == [3] and len(inbox(days)) == 1


def test_a_reply_on_no_item_is_left_for_the_other_agents(days, review):
    days.person.annotate(None, "Good")
    days.run()
    assert days.person.feedback("text") == [("Good",)] and ratings(days) == []


def test_a_reply_long_after_its_item_is_gone_reaches_the_inbox(days, review):
    days.run("05:00", 20)
    days.answer(review, "I remember now")
    assert inbox(days)[0].startswith("I remember now")


def test_words_sent_with_a_choice_are_kept_and_the_choice_counts(days, review):
    sent = annotate_request("tap", review["id"], "Good\nBut ask more", choice=True, picked=["Good"])
    assert Journal(days.person.home).write(sent, days.person.now)["accepted"]
    days.run()
    assert ratings(days) == [3] and inbox(days)[0].startswith("But ask more")


def test_a_confirmation_is_shown_whole(days):
    text = "I took the client's silence on the call for a yes, and did not ask again in writing"
    error(days.vault, "err", root_cause={"category": "avoidable", "text": text})
    days.run("07:30")
    (cause,) = days.items("confirmation")
    assert cause["summary"] == f"Avoidable: {text}"
    assert cause["body"].startswith("Shipping a reduced fallback plan without asking the client")


def test_a_reply_waits_for_a_note_that_is_broken(days, review):
    path = days.vault.find("raft").path
    good = (days.vault.root / path).read_bytes()
    write(days.vault, path, "---\nmastery: [\n---\n")
    days.person.annotate(review["id"], "Good")
    assert path in days.attempt().failures["replies"] and days.person.feedback()
    write(days.vault, path, good)
    days.run()
    assert ratings(days) == [3]


@pytest.mark.parametrize("run_between", [False, True])
def test_a_tap_on_a_cause_that_has_since_changed_confirms_nothing(days, cause, run_between):
    error(days.vault, "err", root_cause={"category": "avoidable", "text": "I was careless"})
    if run_between:
        days.run()
    assert "was not applied" in days.answer(cause, "Confirm")[0] and status(days) == "proposed"
    (again,) = days.items("confirmation")
    assert again["summary"] == "Avoidable: I was careless"
    days.answer(again, "Confirm")
    assert status(days) == "confirmed"


def test_a_tap_that_fold_calls_stale_confirms_nothing(person, phone, tmp_path):
    days = Days(person, fresh_vault(tmp_path / "vault", day={"ring": "confirmations"}))
    error(days.vault, "err", "proposed")
    days.run("07:30")
    (cause,) = days.items("confirmation")
    person.commit(reask(cause["id"], summary="Order lunch?"), actor="other")
    person.deliver()
    days.run()  # puts its own words back
    phone.tap(phone.rings()[0], "Confirm")
    person.deliver()
    days.run()
    assert status(days) == "proposed" and person.feedback() == []
    person.deliver()
    phone.tap(phone.alerts()[0], "Confirm")
    person.deliver()
    days.run()
    assert status(days) == "confirmed"


def test_three_confirmations_a_day_and_the_unanswered_take_turns(days):
    for n in range(5):
        error(days.vault, f"e{n}", "proposed", title=f"e{n}")
    offered = []
    for day in range(1, 5):
        days.run("07:30", day)
        offered.append("".join(title[-1] for title in days.titles("confirmation")))
    assert offered == ["012", "34", "", "012"]


def test_what_was_compiled_is_confirmed_through_fold_too(days):
    add(days.vault, "wiki", "page", "Text", status="draft")
    days.run("07:30")
    (item,) = days.items("confirmation")
    days.answer(item, item["choices"][0])
    assert days.fields("page")["status"] == "published"


class Killed(BaseException):
    pass


def test_a_run_killed_at_any_write_is_finished_by_the_next(days, review, tmp_path, monkeypatch):
    error(days.vault, "err", "proposed")
    days.run("21:30")
    for tag, text in (("review", "Again"), ("confirmation", "Confirm"), ("evening", "Calm day")):
        days.person.annotate(days.items(tag)[0]["id"], text)
    days.person.annotate(None, "@vault A thought")
    left = [0]

    def fatal(write):
        def counted(*args, **more):
            left[0] -= 1
            if left[0] == 0:
                raise Killed
            return write(*args, **more)

        return counted

    monkeypatch.setattr(disk, "replace", fatal(disk.replace))
    monkeypatch.setattr(FoldStore, "_write", fatal(FoldStore._write))
    ends = []
    while left[0] <= 0:
        copy, left[0] = tmp_path / f"copy{len(ends)}", len(ends) + 1
        vault = Vault(shutil.copytree(days.vault.root, copy / "vault"))
        store = FoldStore(shutil.copytree(days.person.path, copy / "home"))
        try:
            run(vault, store, days.person.now)
        except Killed:
            assert not run(vault, store, days.person.now).failures
        assert store.feedback()["annotations"] == []
        kept = {p: data for p, data in files(vault).items() if not p.startswith("90-System")}
        ends.append(kept)
    assert len(ends) > 12 and all(end == ends[-1] for end in ends)
    assert vault.find("raft").fields["mastery"] == "L3" and len(vault.notes("raw")) == 1


def test_runs_that_meet_do_everything_once(days, review):
    days.person.annotate(review["id"], "Again")
    add(days.vault, "stage", "stg", end=FIRST.replace(day=5))
    root, home, now = days.vault.root, days.person.path, days.person.now
    with ThreadPoolExecutor(3) as pool:
        outcomes = list(pool.map(lambda _: run(Vault(root), FoldStore(home), now), range(3)))
    assert sorted(len(each.lines) for each in outcomes) == [0, 0, 2]
    assert ratings(days) == [1] and len(days.items("q")) == 1


def test_a_second_run_changes_nothing(days, review):
    days.run()
    before = files(days.vault), days.person.store.history()
    assert days.run("07:45") == [] and (files(days.vault), days.person.store.history()) == before


def test_after_downtime_there_is_the_present_and_no_backlog(days):
    for n in range(20):
        point(days.vault, f"p{n}")
    days.run("07:30")
    said = days.run("15:00", 25)
    assert len(days.items("20261125-review")) == 12 and len(days.items("20261125-q")) == 1
    assert len(days.items()) == 13 and sum("weekly" in line for line in said) == 1


def test_a_run_on_a_clock_far_ahead_leaves_nothing_behind(days):
    point(days.vault, "raft")
    days.run("07:30", 7)
    days.run("07:30", 1)
    assert [item["id"][:14] for item in days.items()] == ["vault-20261101"]


def test_a_failing_step_stops_no_other_and_is_told_of(days, monkeypatch, capsys):
    point(days.vault, "raft")
    days.at("07:30")
    with monkeypatch.context() as broken:
        broken.setattr(questions, "candidates", lambda _: 1 / 0)
        for argv in ("run", "run", "status"):
            assert command(days.vault, argv, now=days.person.now, home=days.person.path) == 1
            assert "Choosing a question failed: ZeroDivisionError" in capsys.readouterr().err
    assert days.items("review") and [item["weight"] for item in days.items("fault")] == ["normal"]
    days.run()
    assert days.items("fault") == []


def test_with_fold_out_of_reach_the_notes_are_still_kept_up(days, tmp_path):
    point(days.vault, "raft")
    error(days.vault, "err", related_kp=["raft"])
    (tmp_path / "file").touch()
    days.at("07:30")
    assert "fold" in run(days.vault, FoldStore(tmp_path / "file"), days.person.now).failures
    assert days.fields("raft")["mastery"] == "L1"
    days.run()
    assert days.titles("review") == ["raft"]


def test_what_the_person_withdraws_stays_away(days, review):
    days.person.store.withdraw("vault", now=days.person.now)
    days.run()
    assert days.roots() == []


def test_small_things_are_silent_until_asked_for(days, review, cause):
    assert {item["weight"] for item in days.items()} == {"normal"}
    days.answer({"id": "vault"}, "go")
    assert {item["weight"] for item in days.items()} == {"high"}


def test_buttons_come_three_at_a_time_so_that_no_storm_takes_them(days):
    for n in range(5):
        point(days.vault, f"kp_{n}")
    days.run("07:30")
    days.answer({"id": "vault"}, "go")
    for left in (3, 3, 3, 2, 1):
        ringing = [item for item in days.items() if item["weight"] == "high"]
        assert len(ringing) == left
        days.answer(ringing[0], "Good")


def test_the_evening_adds_to_the_persons_own_note(person, tmp_path):
    said = {"insights": [{"text": "Walks help", "confidence": 0.6}], "quotes": []}
    with ModelServer(lambda *_: said) as server:
        days = Days(person, fresh_vault(tmp_path / "vault", model=server.settings))
        mine = "---\n# mine\ngrid:\n  health: {note: ran}\n---\nMy words.\n"
        path = write(days.vault, "50-Output/daily/2026-11-01.md", mine)
        error(days.vault, "err", occurred_at=FIRST)
        days.run("21:30")
        days.answer(days.items("evening")[0], "３，4,5 3 4 2 4 3 4\n美好：桂花开了\nSlept badly")
        days.run("22:00")
    note = days.vault.read(path)
    assert note.fields["grid"]["health"] == {"score": 3, "note": "ran"}
    assert (note.fields["errors_today"], note.fields["beautiful_moments"]) == (
        ["err"],
        ["桂花开了"],
    )
    assert re.search("(?s)# mine.*My words.*The day, drafted.*Slept badly", path.read_text())
    assert not note.fields["insights"][0]["confirmed"]
    days.vault = fresh_vault(days.vault.root)
    days.answer(days.items("confirmation")[0], "That is right")
    days.run("06:30", 2)
    assert "Walks help" in [item["summary"] for item in days.items("piece")]


def test_the_evening_takes_a_mistake_once_and_asks_about_it_next_day(days):
    days.run("21:30")
    (asked,) = days.items("evening")
    days.at("00:30", 2)
    for _ in range(2):
        days.answer(asked, "失误：没看日历就答应了\nMood: 4\n精力：２\nenergy: 9")
    (mistake,), (note,) = days.vault.notes("error"), days.vault.notes("daily")
    assert (mistake.fields["occurred_at"], note.fields["errors_today"]) == (FIRST, [mistake.id])
    assert (note.fields["mood"], note.fields["energy"], note.body.strip()) == (4, 2, "energy: 9")
    days.run("12:30")
    assert [item["summary"] for item in days.items("q")] == ["没看日历就答应了"]


def test_a_damaged_ledger_is_set_aside_and_the_cap_holds(days):
    add(days.vault, "stage", "stg", end=FIRST.replace(day=5))
    days.run("07:30")
    write(days.vault, ledger.PATH, '{"asks": [')
    assert list(days.attempt().failures) == ["ledger"] and days.items("q") == []
    assert (days.vault.root / f"{ledger.PATH}.damaged").read_text() == '{"asks": ['


def test_the_first_format_opens_whole_and_a_newer_is_refused(days):
    frozen = (FIXTURES / "formats/vault-days-v1/days.json").read_text(encoding="utf-8")
    path = write(days.vault, ledger.PATH, frozen)
    opened = ledger.load(days.vault)
    ledger.save(days.vault, opened)
    assert len(opened.asks) > 5
    assert json.loads(path.read_bytes()) == json.loads(frozen) | {"version": 2}
    write(days.vault, ledger.PATH, frozen.replace('"version": 1', '"version": 3'))
    before = files(days.vault)
    with pytest.raises(FoldError, match="fold-vault-days version 3"):
        days.run()
    assert files(days.vault) == before
