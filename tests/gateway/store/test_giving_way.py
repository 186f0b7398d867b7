"""A long read lets writers in, and still answers for one position in the log."""

import shutil
from concurrent.futures import ThreadPoolExecutor
from functools import partial

import pytest

from fold.gateway.store import giving_way, ledger, log
from fold.gateway.store.ledger import Ledger
from fold.gateway.store.ledger_file import LedgerFile
from fold.gateway.store.ledger_rows import Delivery
from tests.support import growing

READS = {
    "state": lambda person: person.store.state(person.now),
    "list": lambda person: person.store.items(now=person.now),
    "search": lambda person: person.store.search("a", now=person.now),
    "history": lambda person: person.store.history(limit=500),
    "feedback": lambda person: person.store.feedback(now=person.now, limit=500),
}


@pytest.fixture
def meanwhile(person, monkeypatch):
    """Has a work done, from another thread, when the next read has let go for the second time."""
    growing.grow(person, growing.notes(80))
    person.store.state()

    def arrange(work):
        pauses = []

        class Time:
            @staticmethod
            def sleep(_):
                pauses.append(None)
                if len(pauses) == 2:
                    pool.submit(work).result(30)

        monkeypatch.setattr(log, "time", Time)
        monkeypatch.setattr(giving_way, "TURN", 0)
        return pauses

    with ThreadPoolExecutor(1) as pool:
        yield arrange


@pytest.mark.parametrize("read", READS.values(), ids=READS)
def test_a_write_goes_in_during_a_read_which_does_not_see_it(person, meanwhile, read):
    before, index = read(person), (person.home.cache / "index.sqlite").open("rb")

    def write():
        change = [{"id": "a", "title": "Another"}, {"id": "b"}]
        assert person.store.place(change, now=person.now, acknowledges=["ann-1"])["accepted"]

    meanwhile(write)
    assert read(person) == before
    assert [row["id"] for row in person.store.items()["items"]] == ["a", "b"]
    with index:  # it was not taken for tampered with, and rebuilt
        assert index.read() == (person.home.cache / "index.sqlite").read_bytes()


@pytest.mark.parametrize("harm", ["cache deleted", "index damaged", "log put back"])
def test_a_read_starts_again_if_its_files_are_changed_meanwhile(person, meanwhile, harm):
    shorter = b"".join(person.log_bytes().splitlines(keepends=True)[:42])
    draft = person.path / "restored"
    draft.write_bytes(shorter)
    meanwhile(
        {
            "cache deleted": partial(shutil.rmtree, person.home.cache),
            "index damaged": partial((person.home.cache / "index.sqlite").write_bytes, b"x" * 999),
            "log put back": partial(draft.replace, person.home.log),
        }[harm]
    )
    state = person.store.state(person.now)
    assert len(state["annotation_status"]) == (40 if harm == "log put back" else 80)


def test_a_send_is_recorded_between_the_pages_of_the_ledger(person, monkeypatch):
    book, read = Ledger(person.home, print), LedgerFile.read

    def note(item):
        entry = Delivery(person.now, "phone", "alert", "ring", "accepted", "crossed", (item,))
        book.write(lambda entries: entries.note(entry))

    def then_send(file, query):
        monkeypatch.setattr(LedgerFile, "read", read)
        found = read(file, query)
        note("meanwhile")
        return found

    for item in ("a_b", "axb", "a_b", "租约", "a_b"):
        note(item)
    monkeypatch.setattr(ledger, "MOST_ROWS", 2)
    monkeypatch.setattr(LedgerFile, "read", then_send)
    assert [entry.items[0] for entry in book.deliveries()][3:] == ["租约", "a_b", "meanwhile"]
    assert [len(book.deliveries(item)) for item in ("a_b", "租约", "a")] == [3, 1, 0]


def test_deliveries_shows_the_latest_and_says_so(person):
    entries = [
        Delivery(person.now, "phone", "alert", "ring", "accepted", "crossed", (f"i{n}",))
        for n in range(101)
    ]
    Ledger(person.home, print).write(lambda book: [*map(book.note, entries)])
    lines = person.run("deliveries").stdout.splitlines()
    assert (
        len(lines) == 101 and "--all" in lines[0] and "(i1)" in lines[1] and "(i100)" in lines[-1]
    )
    assert "(i0)" in person.run("deliveries", "--all").stdout
    assert len(person.json("deliveries", "--json")["deliveries"]) == 101
