"""A ledger that an earlier release wrote opens whole. Never regenerate its fixture: add one."""

import shutil
import sqlite3
from contextlib import closing

from fold.channels.api import Inbox, Incoming
from tests.support.batches import reask
from tests.support.homes import FIXTURES

V1 = FIXTURES / "formats" / "v1-ledger"


def test_v1_knows_what_is_on_show_what_was_seen_and_what_is_owed(person):
    person.configure('[channels.phone]\nurl = "console://"\n')
    shutil.copy(V1 / "events.jsonl", person.home.log)
    with closing(sqlite3.connect(person.home.ledger)) as ledger:
        ledger.executescript((V1 / "ledger.sql").read_text(encoding="utf-8"))
    person.wait(minutes=10)
    actions = [entry.action for entry in person.deliveries()]
    assert actions == ["ring", "update", "send", "clear", "update", "send"]
    assert person.deliver() == []

    with person.gateway() as gateway:
        assert gateway.ledger.hearing("phone").cursor == "cursor-1"
        gateway.lane("phone").intake.take(Inbox((Incoming("test:2", "1 accept"),)))
    assert person.feedback("item", "stale") == [("news", False), ("boiler", True)]
    person.commit(reask("visa"), batch_id="back", acknowledges=["ann-1"])
    assert {entry.code for entry in person.deliver()} == {
        "flapping",
        "acknowledged",
        "confirmation",
    }
    assert person.warnings == []
