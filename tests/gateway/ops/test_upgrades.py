"""Backups and team databases as each release wrote them, with the answers that it then gave.

Never regenerate these fixtures: add one.
"""

import hashlib
import json
import shutil
from datetime import datetime, timedelta
from zoneinfo import ZoneInfo

import psycopg
import pytest

from fold import FoldStore
from fold.channels.api import Inbox, Incoming
from fold.gateway.ops import archive
from fold.gateway.ops.doctor.storage import check_ledger, check_log
from fold.gateway.store.home import Home
from fold.gateway.store.journal import Journal
from fold.gateway.store.ledger_rows import LastReading
from fold.gateway.store.log import VERSION
from fold.gateway.store.searching import search
from fold.gateway.team import moving, schema
from fold.gateway.team.proofs import codes
from fold.gateway.web.tokens import Tokens
from fold.kernel.snapshot import take_snapshot
from tests.kernel.test_conformance import matches
from tests.support import teams
from tests.support.agents import CONSOLE
from tests.support.homes import FIXTURES
from tests.support.ntfy import text

FORMATS = FIXTURES / "formats"
ZONE = ZoneInfo("Asia/Shanghai")


def carries_on(person, frozen):
    then = json.loads((frozen / "answers.json").read_bytes())
    person.now = datetime.fromisoformat(then["now"])
    state = person.store.state(person.now)
    assert matches(state, then["state"])
    assert matches(person.store.feedback(now=person.now), then["feedback"])
    assert len(person.deliveries()) == then["deliveries"]
    (photo,) = (file for (files,) in person.feedback("attachments") for file in files)
    assert person.home.small_files.read(photo["path"]) == b"\x89PNG"
    for entry in (entry for item in state["root"]["items"] for entry in item["files"]):
        with person.store.open_file(entry) as file:
            assert file.read() == b"month,total\nMay,480\n"

    scope = Tokens(person.home).find(then["token"]).scope
    assert FoldStore(person.home.serving(scope)).done("boiler")["error"]["code"] == "forbidden"
    assert "ring" not in [entry.action for entry in person.deliver()]

    person.place("fare", "travel", summary="It is 960 now.")
    taps = [Incoming(f"test:{n}", then["buttons"][n], "tap") for n in ("Accept", "Book")]
    with person.gateway() as gateway:
        gateway.pipeline("phone").intake.take(Inbox(tuple(taps)))
    assert person.feedback("text", "stale")[-2:] == [("Accept", False), ("Book", True)]
    assert person.warnings == []


@pytest.mark.parametrize("version", range(1, archive.VERSION + 1))
def test_a_backup_opens_whole_and_its_buttons_work(person, version):
    frozen = FORMATS / f"backup-v{version}"
    archive.restore(person.home, frozen / "home.tar.gz", pytest.fail)
    findings = (*check_log(person.home), *check_ledger(person.home, ["phone"]))
    assert {finding.level for finding in findings} == {"ok"}
    carries_on(person, frozen)


def derived(index):
    """For each item: whether it is curated, and how many a search for its title finds."""
    return [
        (item.curated, search(index, item.title, most=9)[1])
        for item in take_snapshot(index.now).walk()
    ]


def test_what_the_release_placed_ages_and_the_first_brief_says_what_left(person, phone):
    """The release's own briefs marked how far each reader had got, but told nothing once."""
    person.configure(phone.table)
    shutil.copy(FORMATS / "v1-placed" / "events.jsonl", person.home.log)
    before = Journal(person.home).snapshot()
    placed = [item for item in before.walk() if item.id != "backup"]  # which is held
    person.now = max(item.updated_at for item in before.walk())
    with person.gateway() as gateway:
        reading = LastReading(before.head.event_seq, person.now, ())
        gateway.ledger.write(lambda entries: entries.read("phone", "brief", reading))
    person.now = (person.now + timedelta(days=30)).astimezone(ZONE).replace(hour=8, minute=0)
    person.deliver()
    after, brief = Journal(person.home).snapshot(), "".join(map(text, phone.messages()))
    assert placed and all(i.id not in after.items and i.title in brief for i in placed)


def thawed(name, postgres, tmp_path, monkeypatch):
    """The URL of a database with the migrations and the rows that it had then."""
    frozen, url = FORMATS / name, postgres.database()
    for line in (frozen / "migrations.sha256").read_text().splitlines():
        digest, file = line.split()
        assert hashlib.sha256((schema.OURS / file).read_bytes()).hexdigest() == digest, file
        shutil.copy(schema.OURS / file, tmp_path)
    with monkeypatch.context() as then:
        then.setattr(schema, "OURS", tmp_path)
        teams.new_team(url).close()
    with psycopg.connect(url) as db:
        db.execute("SET session_replication_role = replica")  # its tables come in any order
        db.execute((frozen / "rows.sql").read_bytes())
    return url


@pytest.mark.parametrize("name", ["team-v1-questions", "team-v2", "team-v13"])
def test_a_team_s_database_is_migrated_whole(name, person, postgres, tmp_path, monkeypatch):
    frozen, url = FORMATS / name, thawed(name, postgres, tmp_path, monkeypatch)
    with teams.new_team(url) as team:
        person.configure(CONSOLE)
        person.home = teams._TrustedHome(team, team.person("ann"), person.path)
        person.store = FoldStore(person.home, warn=person.warnings.append)
        carries_on(person, frozen)
        moving.export_person(team, "ann", back := Home(tmp_path / "back"), pytest.fail)
        assert FoldStore(back).feedback() == person.store.feedback()
        # What the migration worked out in SQL is what a folder works out from the log.
        migrated, replayed = (Journal(home).read(derived) for home in (person.home, back))
        assert migrated == replayed and all(found for _, found in migrated)
    assert json.loads(back.log.read_bytes().partition(b"\n")[0])["version"] == VERSION


def test_an_address_that_was_not_proved_can_still_be(postgres, tmp_path, monkeypatch):
    url = thawed("team-v13", postgres, tmp_path, monkeypatch)
    with teams.new_team(url, allowed_hosts=("127.0.0.1:9",)) as team:
        home = team.home(team.person("bo"))
        (lease,) = FoldStore(home).state("2026-10-09T09:00:00+08:00")["root"]["items"]
        assert lease["body"] == "It runs for **12 months**."
        assert [waiting.channel for waiting in codes.waiting(home)] == ["phone"]
        teams.prove(team, "bo")
        assert codes.waiting(home) == []
