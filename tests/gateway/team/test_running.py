"""`fold serve --database` and `fold worker`, as processes."""

import subprocess
from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, datetime, timedelta

import httpx2
import pytest

from fold import FoldStore
from tests.support.batches import ask
from tests.support.homes import ALERTS, FOLD
from tests.support.ntfy import Phone
from tests.support.processes import wait_for
from tests.support.teams import add, environment, serving, token, working

PICTURE = '[[routes]]\nto = "phone"\nsend = "overview"\non = "change"\n'


def test_two_servers_and_a_worker(team, ntfy, tmp_path):
    phone = Phone(ntfy)
    home = add(team, "ann", phone.table + ALERTS + PICTURE)
    secret = token(home)
    with (
        serving(team, tmp_path / "one") as one,
        serving(team, tmp_path / "two") as two,
        working(team, tmp_path / "worker") as worker,
        httpx2.Client(trust_env=False, timeout=60) as web,
        ThreadPoolExecutor() as pool,
    ):
        first, second = (FoldStore(url=f"{s.base}/p/ann", token=secret) for s in (one, two))
        assert first.place(ask("visa"))["accepted"] and second.state()["revision"] == "r1"
        wait_for(phone.rings)
        waiting = pool.submit(second.feedback, wait=120)
        picture = wait_for(lambda: [m for m in phone.messages() if "attachment" in m], 120)[0]
        assert phone.request("GET", picture["attachment"]["url"]).content.startswith(b"\x89PNG")
        FoldStore(home).annotate("visa", "go ahead")
        assert waiting.result(60)["annotations"][0]["text"] == "go ahead"

        # Nothing but a timer calls for this withdrawal.
        soon = datetime.now(UTC) + timedelta(seconds=2)
        FoldStore(home).place(
            {"id": "brief", "expires": soon.isoformat()}, now=soon - timedelta(hours=1)
        )
        wait_for(lambda: any(r["actor"] == "fold" for r in first.history()["records"]))

        assert web.get(f"{one.base}/health").text == "ok"
        for path in ("/", "/v1/state", "/p/bob/v1/state", "/p/ann/metrics", "/p/%00/v1/state"):
            assert web.get(one.base + path).status_code == 404, path
        team.jobs.defer(None, "nowhere", "x", "x", {})
        team.database.run("UPDATE procrastinate_events SET at = '2000-01-01'")
        assert "nowhere" in web.get(f"{one.base}/health").text
    assert [process.returncode for process in (one, two, worker)] == [0, 0, 0]
    assert "ann: " in worker.said() and "Traceback" not in worker.said() + one.said()


@pytest.mark.parametrize(
    ("command", "unset", "words"),
    [
        (["worker"], "FOLD_DATABASE", "--database"),
        (["worker", "--concurrency", "0"], "", "--concurrency"),
        (["serve"], "FOLD_TEAM_KEY", "FOLD_TEAM_KEY"),
    ],
)
def test_a_bad_start_says_what_to_do(shared_team, command, unset, words):
    env = {name: value for name, value in environment(shared_team).items() if name != unset}
    done = subprocess.run([FOLD, *command], env=env, capture_output=True, text=True, timeout=120)
    assert done.returncode == 1 and words in done.stderr and "Traceback" not in done.stderr
