"""Mastery, retention, the graph and the queue."""

from datetime import UTC, date, timedelta

import pytest
from fsrs import Card, Rating, Scheduler

from fold import FoldError
from fold.gateway.apps.vault import layout
from fold.gateway.apps.vault.learning.points import Points
from fold.gateway.apps.vault.learning.reviews import record
from tests.support.days import FIRST, error, point
from tests.support.vault import NOW, add, command, files, fresh_vault, write

DAY = timedelta(days=1)


@pytest.fixture
def vault(tmp_path):
    return fresh_vault(tmp_path)


def needs(*names, kind="hard"):
    return [{"kp_id": name, "kind": kind} for name in names]


def review(vault, id, rating, days=0):
    record(vault, vault.find(id), rating, NOW + days * DAY)
    return vault.find(id).fields


def test_the_queue_goes_by_three_factors_with_the_mastered_first(vault):
    add(vault, "stage", "stg", goal="Learn replication")
    error(vault, "err", related_kp=["erred"])
    point(vault, "plain", late=4, interval=4)
    point(vault, "on_goal", late=4, interval=4, title="Replication")
    point(vault, "erred", late=4, interval=4)
    point(vault, "blocker", "L1", late=4, interval=4)
    point(vault, "valued", late=1, interval=10, value=0.9, deps=needs("blocker"))
    point(vault, "mastered", "L3", late=1, interval=30)
    point(vault, "later", late=-1)
    add(vault, "kp", "untested")
    queue = [(due.point.id, round(due.priority, 2)) for due in Points(vault, FIRST).queue()]
    assert queue == [
        *(("mastered", 0.01), ("on_goal", 0.7), ("blocker", 0.6)),
        *(("erred", 0.4), ("plain", 0.3), ("valued", 0.09)),
    ]


def test_twelve_a_day_counts_those_already_done(vault):
    for n in range(15):
        point(vault, f"p{n}")
    review(vault, "p0", 3)
    assert [len(Points(vault, day).queue()) for day in (FIRST, FIRST + DAY)] == [11, 12]
    with pytest.raises(FoldError, match="reviews_a_day"):
        Points(fresh_vault(vault.root, learning={"reviews_a_day": 13}), FIRST)


def test_retention_is_what_fsrs_gives(vault):
    add(vault, "kp", "p")
    scheduler = Scheduler(learning_steps=(), relearning_steps=(), enable_fuzzing=False)
    card = Card()
    for days, rating in ((0, 3), (3, 3), (20, 1), (21, 2), (25, 4)):
        card, _ = scheduler.review_card(card, Rating(rating), (NOW + days * DAY).astimezone(UTC))
        kept = review(vault, "p", rating, days)["retention"]
        assert kept["stability"] == pytest.approx(card.stability, abs=0.01)
        assert vault.today(kept["due"]) == vault.today(card.due)


def test_reviews_move_mastery_one_level_with_evidence_and_no_higher_than_l2(vault):
    add(vault, "kp", "p", assessments=["Why?"])
    ratings = (3, 3, 3, 4, 4, 1, 1)
    levels = [review(vault, "p", rating, day)["mastery"] for day, rating in enumerate(ratings)]
    assert levels == ["L1", "L1", "L2", "L2", "L2", "L1", "L1"]
    evidence = vault.find("p").fields["mastery_evidence"]
    assert [(each["kind"], each["to"]) for each in evidence] == [
        *(("self_test", "L1"), ("self_test", "L2"), ("review", "L1"))
    ]


def test_a_review_that_arrives_late_does_not_turn_the_schedule_back(vault):
    point(vault, "p")
    after = review(vault, "p", 3, days=2)
    assert review(vault, "p", 1, days=0) == after and len(vault.notes("review")) == 2


def test_evidence_raises_mastery_only_if_it_is_a_pass(vault):
    point(vault, "p", title="Raft")
    command(vault, "learn", "evidence", "raft", "practice", "Wrote one", "--score", 2)
    assert vault.find("p").fields["mastery"] == "L2"
    command(vault, "learn", "evidence", "p", "practice", "Wrote one")
    assert vault.find("p").fields["mastery"] == "L3"
    with pytest.raises(FoldError) as refused:
        command(vault, "learn", "evidence", "p", "practice", " ")
    assert refused.value.code == "no_evidence"


def test_the_backfill_path_is_hard_prerequisites_in_order_and_cheapest_first(vault):
    point(vault, "goal", deps=[*needs("slow", "quick", "known"), *needs("nice", kind="soft")])
    point(vault, "slow", "L1", minutes=60)
    point(vault, "quick", "L1", minutes=5, deps=needs("base"))
    point(vault, "known", deps=needs("nice"))
    add(vault, "kp", "base")
    add(vault, "kp", "nice")
    path = Points(vault, FIRST).backfill(vault.find("goal"))
    assert [note.id for note in path] == ["base", "quick", "slow"]


def test_failures_point_to_the_prerequisite_that_explains_them(vault):
    asked = [{"q": "Why?", "tags": ["并发竞态"]}]
    point(vault, "goal", deps=[*needs("sql"), *needs("jvm", kind="soft")], assessments=asked)
    point(vault, "sql", "L1")
    point(vault, "jvm", "L1", assessments=[{"q": "How?", "checks": ["并发竞态"]}])
    assert [(b.by.id, b.struggling) for b in Points(vault, FIRST).blocked()] == [("sql", False)]
    review(vault, "goal", 1)
    assert [(b.by.id, b.symptoms) for b in Points(vault, FIRST).blocked()] == [
        ("jvm", ("并发竞态",))
    ]


def test_check_names_each_bad_edge_and_the_rest_still_work(vault, capsys):
    for name in "abc":
        point(vault, name, "L1")
    edges = (
        "{from: a, to: b, kind: hard}",
        "{from: b, to: c, kind: Hard}",
        "{from: c, to: a, kind: hard}",
        "{from: a, to: nobody}",
        "{from: a, to: c, kind: sturdy}",
        "{from: b, to: a, kind: related}",
        "{from: c, to: b, kind: hard, source: ai_suggested}",
    )
    write(vault, layout.DEPS, "\ufeffdeps:\r\n" + "".join(f"  - {edge}\r\n" for edge in edges))
    points = Points(vault, FIRST)
    found = sorted((fault.line, fault.code) for fault in points.graph.faults)
    assert found == [(4, "cycle"), (5, "unknown_kp"), (6, "bad_field")]
    assert [note.id for note in points.backfill(vault.find("c"))] == ["a", "b"]
    assert command(vault, "check") == 1
    assert f"{layout.DEPS}:4: these depend on each other" in capsys.readouterr().out


def test_a_dependency_that_would_close_a_cycle_is_refused(vault):
    point(vault, "a")
    point(vault, "b")
    write(vault, layout.DEPS, "# mine\ndeps: []\n")
    command(vault, "learn", "needs", "b", "a")
    before = files(vault)
    assert before[layout.DEPS].startswith(b"# mine")
    for pair in ("ab", "aa"):
        with pytest.raises(FoldError) as refused:
            command(vault, "learn", "needs", *pair)
        assert refused.value.code == "cycle" and files(vault) == before


def test_the_commands_speak_chinese(tmp_path, capsys):
    vault = fresh_vault(tmp_path, "zh")
    point(vault, "p", title="锁", retention={"due": date(2026, 10, 1)})
    for argv in (["queue"], ["path", "锁"], ["review", "锁", "Good"], ["queue"]):
        assert command(vault, "learn", *argv) == 0
    said = capsys.readouterr().out
    assert "今天有 1 条复习" in said and "下次复习在" in said and "没有要复习" in said
