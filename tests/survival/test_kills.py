"""SIGKILL at every step of a write and of a pass, and at random times of a real `fold serve`."""

import json
import os
import shutil
import time
from collections import Counter
from functools import partial

import pytest

from fold.channels.telegram.channel import Telegram
from fold.kernel.model import WEIGHTS
from tests.support.batches import ask, new, patch, withdraw
from tests.support.homes import ALERTS, Person
from tests.support.processes import wait_for
from tests.survival.faults import ending, fork, killed_at, seeded, share, spread, steps_of
from tests.survival.scene import OnNtfy, OnTelegram, Scene, titles

BATCHES = [
    {"batch_id": "w1", "declarations": [new("a"), new("b")]},
    {"batch_id": "w2", "declarations": [patch("a", summary="again")]},
    {"batch_id": "w3", "declarations": [withdraw("b")]},
]


def logged(person):
    """By the file itself, not by the index."""
    return [json.loads(line)["batch_id"] for line in person.home.log.read_bytes().splitlines()[1:]]


def write_all(person, receipts):
    """Begins a home, and has to rebuild its cache on the way."""
    for batch in BATCHES:
        assert person.store.commit(batch, now=person.now)["accepted"]
        (receipts / batch["batch_id"]).touch()
        if batch is BATCHES[1]:
            shutil.rmtree(person.home.cache)


def test_a_killed_writer_loses_no_receipt_and_its_retry_doubles_nothing(tmp_path, figures):
    def begin(name):
        (receipts := tmp_path / f"receipts-{name}").mkdir()
        return Person(tmp_path / f"home-{name}"), receipts

    whole, receipts = begin("whole")
    write_all(whole, receipts)
    steps, kills = steps_of(partial(write_all, *begin("count"))), 0
    for trial, step in enumerate(spread(steps, share(30), seeded("writers"))):
        person, receipts = begin(trial)
        kills += killed_at(step, partial(write_all, person, receipts))
        kept = {record["batch_id"] for record in person.store.history()["records"]}
        assert kept >= set(os.listdir(receipts)), step
        for batch in BATCHES:
            receipt = person.store.commit(batch, now=person.now)
            assert bool(receipt["events_appended"]) == (batch["batch_id"] not in kept), step
        assert logged(person) == ["w1", "w2", "w3"], step
        assert person.store.state(now=person.now) == whole.store.state(now=person.now), step
        shutil.rmtree(person.path)
    assert kills == share(30)
    figures(steps=steps, kills=kills)


@pytest.mark.parametrize("provider", ["ntfy", "telegram"])
def test_a_killed_pass_loses_no_reply_and_misses_no_alert(tmp_path, ntfy, bot, provider, figures):
    device = partial(OnNtfy, ntfy) if provider == "ntfy" else partial(OnTelegram, bot)
    whole = Scene(tmp_path / "whole", device())
    whole.person.deliver()
    assert whole.check() == (0, 0)
    steps, tally = steps_of(Scene(tmp_path / "count", device()).person.deliver), Counter()
    for step in spread(steps, share(35), seeded(provider)):
        scene = Scene(tmp_path / "trial", device())
        # A long answer may take one read more or fewer, so the last step can move.
        tally["kills"] += killed_at(step, scene.person.deliver)
        scene.person.deliver()
        doubled, missing = scene.check()
        # Where a repeat would show, a brief or a confirmation that was in flight is not repeated.
        assert doubled + missing <= (provider == "telegram"), step
        if missing:
            assert "maybe_sent" in [entry.code for entry in scene.person.deliveries()], step
        tally.update(doubled=doubled, missing=missing)
        shutil.rmtree(scene.person.path)
    assert tally["kills"] >= share(35) * 0.9
    figures(steps=steps, **tally)


def test_a_ring_outlasts_any_number_of_crashes_just_before_it(person, bot):
    person.configure(OnTelegram(bot).table + ALERTS)
    person.commit(ask("leak"))

    def crash():
        Telegram.send = lambda *_, **__: os._exit(9)
        person.deliver()

    for _ in range(3):
        assert ending(fork(crash)) == 9
        person.wait(minutes=1)
    person.deliver()
    assert len(bot.rings()) == 1


def test_a_gateway_that_crashes_after_every_send_slows_down(person, bot):
    person.configure(OnTelegram(bot).table + ALERTS)
    person.commit(ask("leak"))

    def crash():
        send = Telegram.send
        Telegram.send = lambda *what, **how: (send(*what, **how), os._exit(9))
        person.deliver()

    assert [ending(fork(crash)) for _ in range(4)] == [9, 9, 0, 0]
    assert len(bot.rings()) == 2


def test_a_reply_saved_just_before_a_crash_is_still_confirmed(person, ntfy):
    device = OnNtfy(ntfy)
    person.configure(device.table + ALERTS)
    person.commit(new("visa"))
    device.say("#1 posted today")

    def crash():
        with person.gateway() as gateway:
            write = gateway.journal.write
            gateway.journal.write = lambda *what: (write(*what), os._exit(9))
            gateway.deliver()

    assert ending(fork(crash)) == 9
    assert [entry.send for entry in person.deliver()] == ["confirmation"]
    person.commit(acknowledges=["ann-1"])
    assert [entry.send for entry in person.deliver()] == ["acknowledgement"]


def test_fold_serve_killed_at_random_times(person, ntfy, figures):
    device, rng, rounds = OnNtfy(ntfy), seeded("serve"), max(2, share(3))
    person.configure(device.table + ALERTS)
    for n in range(rounds):
        with person.serving() as process:
            device.say(f"reply {n}")
            person.commit(ask(f"q{n}"), *([withdraw(f"q{n - 3}")] if n >= 3 else []))
            time.sleep(rng.uniform(0, 0.15))
            process.kill()
    due = Counter(f"q{n}" for n in range(rounds)[-3:])
    with person.serving():
        wait_for(lambda: titles(device) == due and len(person.feedback()) >= rounds)
    assert person.feedback("text") == [(f"reply {n}",) for n in range(rounds)]
    figures(kills=rounds)


def test_32_writers_at_once_some_of_them_killed(person, tmp_path, figures):
    rng, each = seeded("crowd"), max(4, share(3))
    (receipts := tmp_path / "receipts").mkdir()

    def write(name):
        for n in range(each):
            declared = (patch if n else new)(name, WEIGHTS[-1], summary=f"step {n}")
            batch = {"batch_id": f"{name}-{n}", "declarations": [declared]}
            receipt = person.store.commit(batch, name, person.now)
            assert receipt["accepted"], receipt
            (receipts / batch["batch_id"]).write_text(str(receipt["event_seq"]))

    def agent(name, step):
        if step is not None:
            assert killed_at(step, partial(write, name))
            kept = {record["batch_id"] for record in person.store.history()["records"]}
            assert kept >= {path.name for path in receipts.glob(f"{name}-*")}
        write(name)

    steps = [None if n % 4 else rng.randrange(each * 8) for n in range(32)]
    pids = [fork(partial(agent, f"w{n}", step)) for n, step in enumerate(steps)]
    assert [ending(pid) for pid in pids] == [0] * 32
    promised = {path.name: int(path.read_text()) for path in receipts.iterdir()}
    assert sorted(promised, key=promised.get) == logged(person)
    assert sorted(promised.values()) == list(range(1, 32 * each + 1))
    figures(batches=len(promised), kills=8)
