"""Listing, searching and the person's acts, by a URL."""

import shlex

import pytest

from tests.support.agents import CONSOLE, caller
from tests.support.homes import Person
from tests.support.hooks import items
from tests.support.remote import command

pytestmark = pytest.mark.both_stores

DAY = """
notify 续签租约 --actor inbox --kind needs-you --due 2d --batch-id n1
notify 续签租约 --actor inbox --kind needs-you --due 2d --batch-id n1
place a --title "100% & more" --actor ci --batch-id p1
place b --under a --body "a lease" --actor ci --batch-id p2
place c --batch-id p3
snooze 1 tomorrow 9am
snooze 1 whenever
snooze 9
mute ci
mute 2h --json
mute nobody
list
list --actor ci --json
feedback
unmute ci
dismiss 2 9
dismiss 2 --done --json
search 租约 --since 2026-10-09
search "% &" --lang zh
search lease --actor ci --json
search lease --since soon
search lease --limit 0
undo
show --all
show --rest
dismiss --finished
dismiss --undo
withdraw 1 c --batch-id w1
list
"""


def test_each_says_the_same_as_on_a_folder(themselves, tmp_path):
    twin = Person(tmp_path / "twin")
    twin.configure(CONSOLE)
    statuses = []
    for line in DAY.strip().splitlines():
        words = (*shlex.split(line), "--now", "2026-10-09T09:00")
        ours, theirs = themselves.command(*words), command(twin.env, *words)
        assert (ours.returncode, ours.stdout) == (theirs.returncode, theirs.stdout), line
        statuses.append(ours.returncode)
    assert statuses.count(1) == 6


def test_a_doubtful_snooze_is_refused_with_its_cause(served, themselves):
    served.place("a")
    assert "names no single day" in themselves.command("snooze", "a", "next", "month").stdout
    assert "holidays" in themselves.command("snooze", "a", "下班前").stdout
    assert themselves.command("snooze", "a", "下个月1号").returncode == 0


def test_an_agent_may_look_but_not_act_as_the_person(served, agent):
    served.place("lease", "inbox", title="Lease")
    assert agent.store.notify("Lease signed")["accepted"]
    before = served.log_bytes()
    for line in ("dismiss 2", "dismiss --finished", "undo", "snooze 2", "mute", "unmute inbox"):
        done = agent.command(*line.split())
        assert done.returncode == 1 and '"forbidden"' in done.stdout and "--person" in done.stderr
    assert agent.store.withdraw(["1", "2"])["error"]["code"] == "forbidden"
    assert served.log_bytes() == before
    assert agent.store.search("lease")["total"] == len(agent.store.items()["items"]) == 2


@pytest.mark.parametrize(
    ("route", "body", "status"),
    [
        ("dismiss", [], 400),
        ("dismiss", {"items": []}, 400),
        ("dismiss", {"items": [1]}, 400),
        ("dismiss", {"items": ["a"], "done": "yes"}, 400),
        ("dismiss", {"items": ["a", "x\0"]}, 409),
        ("snooze", {"until": "2h"}, 400),
        ("snooze", {"item": "a", "until": 2}, 400),
        ("snooze", {"item": "a", "until": "whenever"}, 409),
        ("mute", {"owner": ""}, 400),
        ("mute", {"owner": "no\0body"}, 409),
        ("undo", {"batch_id": 7}, 400),
        ("clear", {"all": True}, 400),
    ],
)
def test_a_bad_act_is_refused_and_changes_nothing(served, themselves, route, body, status):
    served.place("a")
    before = served.log_bytes()
    with caller(served, themselves.token) as client:
        assert client.post(f"/v1/{route}", json=body).status_code == status
    assert served.log_bytes() == before and len(items(served)) == 1


@pytest.mark.folder_only
def test_an_unusable_ledger_is_an_outage_whose_path_is_not_told(served, themselves):
    served.place("a")
    served.home.ledger.unlink(missing_ok=True)
    served.home.ledger.mkdir()
    with caller(served, themselves.token) as client:
        response = client.post("/v1/clear", json={})
    assert (response.status_code, response.json()["error"]["code"]) == (503, "ledger_unusable")
    assert str(served.path) not in response.text
