"""Ways for a log to grow in which each record is small beside the state that it changes."""

import json
import random
from datetime import timedelta

from fold.gateway.sdk.store import placement
from fold.gateway.store.folder import FolderStorage
from fold.gateway.store.journal import Journal
from fold.gateway.store.log import line_of
from fold.kernel.memory import MemoryState
from fold.kernel.requests import annotate_request, decide, observe_request


def prose(length, seed=0):
    return "".join(random.Random(seed).choices("续签租约需要确认 lease due ", k=length)).strip()


def place(*declarations):
    return placement(json.loads(json.dumps(declarations)), "agent")


def large_source(times):
    yield place({"id": "a", "sources": [{"channel": "mail", "ref": "m", "quote": prose(50_000)}]})
    for n in range(times):
        yield place({"id": "a", "summary": f"step {n}"})


def large_fields_in_turn(times):
    yield place({"id": "a", "body": prose(90_000), "summary": prose(990)})
    yield place({"id": "a", "draft": prose(1500)})
    for n in range(times):
        yield place({"id": "a", "title": f"step {n}"})


def crowded_board(times):
    for n in range(times):
        yield place({"id": f"a-question-with-a-long-name-{n}", "kind": "needs-you"})


def large_family(times):
    yield place({"id": "a", "body": prose(20_000)})
    for n in range(times):
        child = {"id": f"a-detail-{n % 60}", "summary": f"step {n}", "kind": "needs-you"}
        yield place(child | ({"relation": "detail-of:a"} if n < 60 else {}))


def notes(times):
    yield place({"id": "a", "kind": "needs-you"})
    for n in range(times):
        yield annotate_request(f"n{n}", "a" if n % 2 else None, prose(200, n))


def observations(times):
    for n in range(times):
        seen = {"id": f"o{n}", "source": {"channel": "mail"}, "content": prose(1000, n)}
        yield observe_request(seen, "agent")


def long_records(times):
    text = prose(49_000)
    for n in range(times):
        yield place({"id": "a", "body": f"{n} {text}"})


WAYS = (large_source, large_fields_in_turn, crowded_board, large_family, notes, observations)


def grow(person, requests):
    """Write a new folder's log directly. Returns the state that it ends with."""
    Journal(person.home).begin()
    state = MemoryState()
    with person.home.log.open("ab") as log:
        for request in requests:
            person.now += timedelta(seconds=1)
            record = decide(state, request, person.now, person.home.localize)
            state.advance(record)
            log.write(line_of(record))
    return state


def index_size(person):
    assert FolderStorage(person.home, person.warnings.append).fill_gap()
    return (person.home.cache / "index.sqlite").stat().st_size
