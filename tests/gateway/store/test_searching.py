"""Finding items by their words, in SQLite and in PostgreSQL alike."""

import random
from datetime import datetime, timedelta
from functools import partial

import pytest

from fold import FoldError
from fold.gateway.store import searching, vocabulary
from fold.gateway.store.journal import Journal
from fold.gateway.store.searching import search
from fold.gateway.store.sweeping import sweep
from fold.kernel.memory import MemoryState

pytestmark = pytest.mark.both_stores


def found(person, text, most=20, **how):
    results, total = Journal(person.home).read(lambda index: search(index, text, most=most, **how))
    assert len(results) == (most if total is None else min(most, total))
    return [(each.item.id, each.item.title) if each.earlier else each.item.id for each in results]


def test_every_word_must_be_there_in_any_field_case_or_width(person):
    person.place("a", title="Sign the Lease", summary="By ＦＲＩＤＡＹ", topic="housing")
    person.place(
        "b", title="续签租约，周五截止", body="房东：**押金**不退", link="https://x.org/rent"
    )
    person.place("c", title="Ask", choices=["Renew now"], draft="Dear Ünal, the lease…")
    assert found(person, "LEASE") == ["c", "a"]
    for text in ("friday lease", "ｌｅａｓｅ　Housing", "ign"):
        assert found(person, text) == ["a"]
    for text in ("租约", "押金 周五", "租约,周五", "x.org/rent"):
        assert found(person, text) == ["b"]
    assert found(person, "renew ünal") == ["c"]
    assert found(person, "lease 租约") == found(person, "租金") == []


def test_a_word_of_its_own_is_not_drowned_by_longer_ones_that_end_in_it(person):
    person.place("flat", title="Leases to sign")
    for number in range(3):
        person.place(f"r{number}", title=f"Please release {number}")
    assert found(person, "lease", most=2) == ["flat", "r2"]


@pytest.mark.parametrize("word", ["100%", "a_b", "wow!", "c:\\d", "it's", "?", "$1", "％"])
def test_marks_that_sql_knows_are_only_text(person, word):
    person.place("x", title="1000 axb wow c:d its")
    person.place("y", title="100% a_b wow! c:\\d it's ? $1")
    assert found(person, word) == ["y"]


def test_a_history_is_read_from_its_end_for_each_item(person):
    for name in "abacab":
        person.place(name, summary=str(person.now))
    found = Journal(person.home).read(lambda index: index.about_any(["a", "b", "c", "none"], 2))
    seqs = {name: [record["event_seq"] for record in records] for name, records in found.items()}
    assert seqs == {"a": [3, 5], "b": [2, 6], "c": [4]}


def test_nul_is_a_space(person):
    person.place("x", title="left\0right", body="up\0down")
    assert found(person, "right\0down") == ["x"] and found(person, "leftright") == []


@pytest.mark.parametrize(
    "text", ["", " \u3000", "\0", "\ud800", "x" * 201, "a b c d e f g h i j k"]
)
def test_what_is_no_search_is_refused(person, text):
    with pytest.raises(FoldError) as raised:
        found(person, text)
    assert (raised.value.code, raised.value.details["target"]) == ("invalid_request", "words")


def test_a_reused_id_is_found_as_it_was_and_never_by_words_of_two_matters(person):
    for title in ("Lease renewal", "Lease signed", "Passport renewal"):
        person.place("todo", title=title)
    assert found(person, "renewal") == ["todo"]
    assert found(person, "lease") == [("todo", "Lease signed")]
    assert found(person, "lease renewal") == [("todo", "Lease renewal")]
    assert found(person, "lease passport") == []


def test_a_body_counts_with_each_title_that_it_had(person):
    person.place("r", title="Draft", body="Revenue fell")
    person.place("r", title="Final")
    assert found(person, "final revenue") == ["r"]
    person.place("r", title="Minutes", body="Nothing happened")
    assert found(person, "final revenue") == [("r", "Final")]
    assert found(person, "minutes revenue") == []


def test_an_actor_has_what_it_and_its_sessions_wrote(person):
    person.place("one", "ci/night", title="Build one")
    person.place("two", "city", title="Build two")
    person.store.withdraw("one", now=person.now)
    person.place("one", "bank", title="Build anew")
    assert found(person, "build", actor="ci") == [("one", "Build one")]
    assert found(person, "build", actor="bank") == ["one"]


def test_leaving_makes_an_item_no_newer(person):
    person.place("old", title="Parcel sent")
    person.wait(hours=23)
    since = person.now
    person.place("new", title="Parcel here")
    person.wait(hours=2)
    journal = Journal(person.home)
    assert sweep(journal, journal.snapshot(), person.now, timedelta(days=1))
    assert found(person, "parcel") == ["new", "old"]
    assert found(person, "parcel", most=1) == found(person, "parcel", since=since) == ["new"]


@pytest.fixture
def short_blocks(monkeypatch):
    monkeypatch.setattr(vocabulary, "BLOCK", 4)
    monkeypatch.setattr(vocabulary, "_OFTEN", 2)
    monkeypatch.setattr(searching, "RECENT", 3)


def scanned(records, text, since, actor):
    """Every match, in order, from each version of each item in turn."""
    state, last, words = MemoryState(), {}, text.split()

    def tokens(item):
        texts = (item.id, item.title, item.topic, item.summary, item.body, item.draft, item.link)
        return " ".join((*filter(None, texts), *item.choices)).lower().split()

    def matches(item):
        held = all(any(word in token for token in tokens(item)) for word in words)
        return held and actor in (None, item.owner)

    for record in records:
        state.advance(record)
        at = datetime.fromisoformat(record["now"])
        for item in (state.item(change["item"]) for change in record.get("changes", ())):
            if item.active and matches(item) and at >= (since or at):
                spelt = (word for word in words if word.isascii() and word[0].isalpha())
                inside = not all(any(t.startswith(word) for t in tokens(item)) for word in spelt)
                last[item.id] = (inside, -record["event_seq"], item.id, item, at)
    return [
        (state.item(name), False, at) if matches(state.item(name)) else (then, True, at)
        for _, _, name, then, at in sorted(last.values())
    ]


@pytest.mark.parametrize("seed", range(3))
def test_a_search_gives_what_a_scan_of_every_version_would(person, short_blocks, seed):
    chance = random.Random(seed)
    words = ["lease", "release", "租约", "续签租约", "visa", "100%", "roof", "tax", "syntax"]

    def change(name):
        field = chance.choice(["title", "title", "summary", "body", "draft", "weight"])
        filler = "" if field == "title" else "and so on " * chance.choice([0, 6, 30, 30])
        gap = "\n" if field in ("body", "draft") else " "
        text = filler + gap.join(chance.sample(words, 2)).title()
        return {"id": name, field: "high" if field == "weight" else text}

    since = person.now + timedelta(minutes=30)
    for _ in range(70):
        person.wait(minutes=1)
        names = {f"i{int(chance.expovariate(0.15)) % 16}" for _ in range(chance.choice([1, 1, 2]))}
        if chance.random() < 0.15:
            person.store.withdraw(min(names), now=person.now)
        else:
            person.store.place([*map(change, sorted(names))], chance.choice("aab"), person.now)
    records, journal, counts = person.store.history()["records"], Journal(person.home), []
    for n in range(30):
        text = " ".join(chance.sample(words, 1 + n % 3))
        how = {"since": chance.choice([None, None, since]), "actor": chance.choice([None, "a"])}
        every = scanned(records, text, **how)
        for most in (1, 3, 20):
            results, total = journal.read(partial(search, text=text, most=most, **how))
            assert results == every[:most], (text, how, most)
            assert total == len(every) or (total is None and len(every) > most)
            counts.append(total)
    assert None in counts and sum(map(bool, counts)) > 30


def test_a_match_that_was_just_written_is_not_left_out_for_its_old_body(person, short_blocks):
    person.place("live", title="Deployment", body="How to undo it")
    for n in range(12):
        person.place(f"old{n}", title=f"Undo deployment {n}")
    person.place("live", summary="Half way")
    assert found(person, "deployment undo", most=1) == ["live"]
    assert found(person, "deployment undo", most=3) == ["live", "old11", "old10"]


@pytest.fixture
def read(monkeypatch):
    """The events whose changes are read."""
    events, real = [], searching._Finder.read
    monkeypatch.setattr(searching._Finder, "read", lambda *a: events.extend(a[1]) or real(*a))
    return events


def test_a_search_reads_only_as_much_of_the_log_as_it_needs(person, read, short_blocks):
    person.place("old", title="Passport 续签")
    for n in range(30):
        person.place(f"p{n % 12}", title=f"Parcel {n}")
    assert found(person, "续签") == ["old"] and sorted(read) == [1, 2, 3, 28, 29, 30, 31]
    read.clear()
    answer = person.store.search("parcel", limit=2, now=person.now)
    assert [row["id"] for row in answer["items"]] == ["p5", "p4"] and len(read) == 3
    assert answer["total"] is None and person.store.search("parcel")["total"] == 12


def test_a_job_that_reports_often_is_found_without_its_past(person, read, short_blocks):
    person.place("disk", title="Copied the disk")
    for n in range(22):
        person.place("backup", summary=f"Copied {n} files")
    assert found(person, "copied") == ["backup", "disk"]
    assert sorted(read) == [1, 2, 3, 20, 21, 22, 23]
