"""`fold serve --database` and `fold worker`, as processes."""

import asyncio
import json
import logging
import subprocess
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from datetime import UTC, datetime, timedelta

import httpx2
import psycopg
import pytest
from procrastinate.exceptions import ConnectorException
from starlette.testclient import TestClient

from fold import FoldStore
from fold.gateway.team.overdue import is_overdue
from fold.gateway.team.server import TeamServer
from fold.gateway.team.worker import Worker
from fold.gateway.web.tokens import Tokens
from tests.support.batches import ask
from tests.support.homes import ALERTS, FOLD
from tests.support.ntfy import NtfyServer, Phone
from tests.support.processes import wait_for
from tests.support.streams import sharing
from tests.support.teams import Hand, add, environment, jobs, serving, token, working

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
        picture = wait_for(lambda: [m for m in phone.messages() if "attachment" in m], 120)[0]
        assert phone.request("GET", picture["attachment"]["url"]).content.startswith(b"\x89PNG")
        waiting = pool.submit(second.feedback, wait=120)
        assert first.feedback()["annotations"] == []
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
        unheeded = "SELECT id FROM procrastinate_jobs WHERE queue_name = 'nowhere'"
        team.database.run(
            f"UPDATE procrastinate_events SET at = '2000-01-01' WHERE job_id IN ({unheeded})"
        )
        assert "nowhere" in web.get(f"{one.base}/health").text
        # A worker that is stopped waits for the picture that it is making.
        busy = "SELECT FROM procrastinate_jobs WHERE task_name IN ('pass', 'render')"
        wait_for(lambda: not team.database.run(busy), 180)
    assert [process.returncode for process in (one, two, worker)] == [0, 0, 0]
    assert "ann: " in worker.said() and "Traceback" not in worker.said() + one.said()


def test_an_outage_is_said_once_whoever_meets_it(team, caplog):
    worker = Worker(team, ["passes"], 1, 30)

    def passed_on(error):
        record = {"name": "procrastinate.worker", "exc_info": (type(error), error, None)}
        return worker.is_news(logging.makeLogRecord(record))

    (wrapped := ConnectorException()).__cause__ = lost = psycopg.OperationalError("refused")
    assert [passed_on(error) for error in (wrapped, lost, KeyError())] == [False, False, True]
    assert caplog.messages == ["Cannot take jobs, for now: refused"]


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


def test_health_is_degraded_while_someones_ring_is_overdue(team, tmp_path):
    rules = {"auth_file": str(tmp_path / "auth.db"), "auth_default_access": "read-only"}
    with (
        NtfyServer(tmp_path / "ntfy", **rules).online() as ntfy,
        sharing(team, ntfy.host) as team,
        closing(TeamServer(team)) as server,
    ):
        web, hand = TestClient(server.app), Hand(team)
        store = FoldStore(add(team, "ann", Phone(ntfy).table + ALERTS))
        bob = add(team, "bob")

        def health(**item):
            store.place(item)
            while jobs(team):
                hand.work()
            return web.get("/health").text

        assert health(**ask("visa")) == "degraded: a ring is overdue; run `fold people list`"
        assert web.get("/health").status_code == 200
        assert is_overdue(team.database, team.person("ann").id)
        assert not is_overdue(team.database, bob.person.id)
        assert health(id="visa", kind="done") == "ok"


@pytest.mark.parametrize("early", [0, 10], ids=["all of it", "the rest"])
def test_a_token_that_is_revoked_while_a_body_arrives_writes_nothing(team, early):
    home, body = add(team, "ann"), json.dumps({"batch_id": "b", "declarations": [ask("visa")]})
    headers = {"Authorization": f"Bearer {token(home)}", "Content-Length": str(len(body))}

    async def pieces():
        if early:
            yield body[:early].encode()
        await asyncio.to_thread(Tokens(home).revoke, "agent")
        yield body[early:].encode()

    async def call(app):
        async with httpx2.AsyncClient(transport=httpx2.ASGITransport(app)) as web:
            return await web.post("http://team/p/ann/v1/commit", content=pieces(), headers=headers)

    with closing(TeamServer(team)) as server, ThreadPoolExecutor() as pool:
        assert pool.submit(asyncio.run, call(server.app)).result().status_code == 401
    assert FoldStore(home).state()["revision"] == "r0"


def test_a_slow_look_up_brings_no_revoked_token_back(team):
    home = add(team, "ann")
    token(home)
    asked_at, before = time.perf_counter(), team.person("ann")
    Tokens(home).revoke("agent")
    with closing(TeamServer(team)) as server:
        now = server._site_of("ann").home.person
        assert server._site_for(before, asked_at).home.person is now
