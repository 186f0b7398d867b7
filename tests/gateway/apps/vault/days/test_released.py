"""A vault and its home as 0.1.0 left them one evening. Never regenerate them: add another."""

import json
import shutil

from fold.gateway.apps.vault.days import ledger
from fold.gateway.apps.vault.vault import Vault
from tests.support.days import Days
from tests.support.homes import FIXTURES
from tests.support.vault import command, files

FROZEN = FIXTURES / "formats" / "vault-0.1.0"
LOG = "90-System/logs/2026-11-01.log"


def test_the_day_goes_on_where_the_release_left_it(person, tmp_path):
    shutil.copytree(FROZEN / "home", person.path)
    vault = Vault(shutil.copytree(FROZEN / "vault", tmp_path / "vault"))
    days, before = Days(person, vault, reports=True), files(vault)
    assert command(vault, "check") == 0 and len(vault.notes()) == 17

    # Nothing is offered, drafted or reported a second time.
    assert all("no model is set" in line for line in days.run("21:35"))
    after = files(vault)
    del before[LOG], after[LOG]
    then, now = (json.loads(each.pop(ledger.PATH)) for each in (before, after))
    assert after == before
    assert now == then | {"version": 2, "read_to": now["read_to"]}

    assert sorted(days.titles("review")) == ["Cache invalidation", "Raft elections"]
    (raft,) = [item for item in days.items("review") if item["title"] == "Raft elections"]
    assert days.answer(raft, "good") == ["Raft elections: good"]
    days.answer(days.items("evening")[0], "3 4 5 3 4 2 4 3 4")
    assert days.fields("daily_20261101")["grid"]["social"]["score"] == 5
