from datetime import datetime, timedelta

import pytest

from fold.channels.api import Inbox, Incoming
from fold.gateway.ops.prune import prune, prune_daily
from fold.gateway.store.ledger import Ledger
from fold.gateway.store.ledger_rows import Delivery, PendingResponse
from tests.support.batches import ask, withdraw
from tests.support.homes import ALERTS
from tests.support.processes import wait_for

pytestmark = pytest.mark.both_stores


def busy(person, days, **fields):
    """One brief a day."""
    ledger = Ledger(person.home, pytest.fail)
    for _ in range(days):
        person.wait(days=1)
        entry = Delivery(person.now, "phone", "brief", "send", "accepted", "scheduled", **fields)
        ledger.write(lambda entries, entry=entry: entries.note(entry))


def hear(person, incoming):
    with person.gateway() as gateway:
        gateway.pipelines["phone"].intake.take(Inbox((incoming,)))


def column(person, query):
    return person.home.ledger_storage(pytest.fail).read(
        lambda db: [v for (v,) in db.execute(query)]
    )


def test_what_is_over_goes_and_an_open_alert_can_still_be_quoted(person, phone):
    person.commit(ask("open"))
    person.deliver()
    person.commit(ask("over"))
    person.deliver()
    ids = {entry.about: entry.message_id for entry in person.deliveries()}
    for name, message_id in ids.items():
        hear(person, Incoming(f"t:{name}", "👍", "reaction", quotes=message_id))
    person.deliver()
    person.commit(withdraw("over"), acknowledges=["ann-2"])
    person.deliver()
    waiting = PendingResponse("waiting", "help", None, "", person.now)
    Ledger(person.home, pytest.fail).write(lambda entries: entries.enqueue("away", waiting))
    person.wait(days=100)
    person.deliver()
    busy(person, 10)
    hear(person, Incoming("t:late", "👍", "reaction", quotes="long-gone"))
    log, showing = person.log_bytes(), len(phone.rings())

    pruned = prune(person.home, person.now, pytest.fail)
    assert pruned["deliveries"] >= 2 and pruned["asks"] >= 2 and pruned["reactions"] == 1
    assert person.log_bytes() == log
    kept = {entry.message_id for entry in person.deliveries()}
    assert ids["open"] in kept and ids["over"] not in kept
    assert {"waiting", "ann-1"} <= {*column(person, "SELECT id FROM asks")}
    assert {*column(person, "SELECT message_id FROM reactions")} == {ids["open"], "long-gone"}
    hear(person, Incoming("t:quote", "go ahead", quotes=ids["open"]))
    assert person.feedback("item", "text")[-1] == ("open", "go ahead")
    person.deliver()
    assert len(phone.rings()) == showing


def test_a_retry_keeps_the_parts_that_went_through(person):
    ledger = Ledger(person.home, pytest.fail)
    ledger.write(lambda entries: entries.save_state("phone", '{"retries": {"x": {"key": "k1"}}}'))
    for key in ("k1", "k1-2", "k2"):
        busy(person, 1, key=key)
    person.wait(days=100)
    busy(person, 9)
    prune(person.home, person.now, pytest.fail)
    assert [entry.key for entry in person.deliveries() if entry.key] == ["k1", "k1-2"]


def test_a_clock_that_jumps_ahead_cannot_take_the_last_eight_days(person):
    busy(person, 20)
    prune(person.home, person.now, pytest.fail)
    assert len(person.deliveries()) == 20
    prune(person.home, person.now + timedelta(days=3650), pytest.fail)
    assert person.now - person.deliveries()[0].at == timedelta(days=8)


@pytest.mark.folder_only
def test_only_spare_files_go_and_at_most_daily(person):
    person.commit(ask("visa"))
    spare = ["ledger-damaged-abc.sqlite", "cache/voice/a.flac", "cache/overview/overview-1.png"]
    kept = ["attachments/a.png", "torn-line-3-abc.txt", "cache/voice/a.told", "channels/p/a.mp3"]
    for name in spare + kept:
        (person.path / name).parent.mkdir(parents=True, exist_ok=True)
        (person.path / name).touch()
    now = datetime.now().astimezone()
    assert prune_daily(person.home, now + timedelta(days=29.5), pytest.fail) == {"files": 0}
    assert prune_daily(person.home, now + timedelta(days=30.2), pytest.fail) == {}
    assert prune_daily(person.home, now + timedelta(days=31), pytest.fail) == {"files": 3}
    assert [name for name in spare + kept if (person.path / name).exists()] == kept
    assert (person.home.cache / "index.sqlite").exists()


@pytest.mark.parametrize("command", ["deliver", "serve"])
@pytest.mark.folder_only
def test_the_commands_prune(person, command):
    person.configure(f'[channels.phone]\nurl = "console://"\n{ALERTS}')
    person.now = datetime.now().astimezone() - timedelta(days=200)
    busy(person, 12)
    if command == "serve":
        with person.serving():
            wait_for(lambda: "Pruned 3 deliveries" in person.log.read_text())
    else:
        assert person.run("deliver").returncode == 0
    assert len(person.deliveries()) == 9
