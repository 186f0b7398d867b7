"""A team's /metrics, `fold status` and `fold doctor`."""

import json
from contextlib import closing
from dataclasses import replace

import pytest
from starlette.testclient import TestClient

from fold import FoldError, FoldStore
from fold.gateway.delivery.links import page_link
from fold.gateway.team.server import TeamServer
from fold.gateway.team.team import Team
from tests.support.batches import ask
from tests.support.homes import ALERTS
from tests.support.ntfy import NtfyServer, Phone
from tests.support.operators import Operator
from tests.support.processes import free_port, wait_for
from tests.support.streams import on_ntfy, reading
from tests.support.teams import Hand, add, jobs, prove, working

TOKEN = "m" * 20


@pytest.fixture
def operator(team, tmp_path, monkeypatch, capsys):
    operator = Operator(team.settings.database, tmp_path, monkeypatch, capsys)
    monkeypatch.setenv("FOLD_ALLOWED_HOSTS", ",".join(team.settings.allowed_hosts))
    monkeypatch.setattr("fold.gateway.ops.doctor.media.check_browser", lambda _: ())  # has its own
    return operator


@pytest.fixture
def web(team):
    with (
        Team(replace(team.settings, metrics_token=TOKEN)) as watched,
        closing(TeamServer(watched)) as server,
    ):
        client = TestClient(server.app, headers={"Authorization": f"Bearer {TOKEN}"})
        client.team = watched
        yield client


def samples(web):
    rows = (row.rpartition(" ") for row in web.get("/metrics").text.splitlines() if row[0] != "#")
    return {name.removeprefix("fold_"): float(value) for name, _, value in rows}


def findings(operator, *command):
    done = operator.run(*command, "--json")
    told = json.loads(done.stdout)
    assert told["ok"] == (done.returncode == 0)
    return [(f["check"], f["level"], f["text"]) for f in told["findings"]]


def unwell(found):
    return {check: text for check, level, text in found if level == "fail"}


def test_metrics_sum_the_workers_and_say_nothing_of_anyone(team, ntfy, web, operator, tmp_path):
    phone = Phone(ntfy)
    config = (phone.table + ALERTS).replace("phone", "private-channel")
    store = FoldStore(add(team, "private-name", config))
    store.place(ask("private-item"))
    assert samples(web)['jobs_waiting{queue="passes"}'] == 1
    assert "no worker takes them" in unwell(findings(operator, "status"))["queue passes"]
    assert "workers" in unwell(findings(operator, "people", "status", "private-name"))
    with working(team, tmp_path / "log", "--queue", "passes"):
        wait_for(lambda: phone.rings() and not jobs(team))
        now = samples(web)
        assert (now['workers{queue="passes"}'], now['workers{queue="media"}']) == (1, 0)
        assert operator.says("status").startswith("The team's rings are going out.")
    store.place(ask("private-too"))
    Hand(team).work()
    team.counters.save(), team.counters.save()
    now = samples(web)
    assert now['deliveries_total{channel="ntfy",action="ring",outcome="accepted"}'] == 2
    assert now['passes_total{outcome="finished"}'] == 2
    assert (now["people"], now["healthy"], now['workers{queue="passes"}']) == (1, 1, 0)
    text = web.get("/metrics").text
    assert "private" not in text and phone.url.rpartition("/")[2] not in text


def test_metrics_count_replies_from_streams_and_pages(team, ntfy, web):
    ann = on_ntfy(team, ntfy, "ann")
    ann.store.place(ask("visa"))
    with reading(team):
        ann.phone.type("typed")
        wait_for(lambda: samples(web).get('replies_total{channel="ntfy"}') == 1)
    gateway = team.gateway(team.person("ann"))
    link = page_link("/p/ann", gateway.signer, "phone", "visa", gateway.clock())
    web.post(link, data={"shown": "1", "text": "from the page"})
    assert ann.said() == ["typed", "from the page"]
    assert samples(web)['replies_total{channel="ntfy"}'] == 2


def test_metrics_need_the_operators_token_and_outlast_the_database(team, web, monkeypatch):
    for sent in ("", "Bearer ", f"Bearer {TOKEN}x", f"Bearer {team.settings.key}"):
        assert web.get("/metrics", headers={"Authorization": sent}).status_code == 401
    with closing(TeamServer(team)) as with_no_token:
        assert TestClient(with_no_token.app).get("/metrics").status_code == 401

    def away(_):
        raise FoldError("database_unavailable", "It is away.")

    monkeypatch.setattr(web.team.database, "exchange", away)
    assert samples(web)["healthy"] == 0 and "people" not in samples(web)


def test_status_names_those_whose_ring_is_overdue(team, web, operator):
    Hand(team)
    for name in ("ann", "bob", "cy", "dee", "eve"):
        add(team, name)
    team.database.run("INSERT INTO fold.overdue SELECT id, now() FROM fold.people WHERE id > 1")
    overdue = {"rings": "A ring is overdue for bob, cy, dee and 1 more."}
    assert unwell(findings(operator, "status")) == overdue
    assert (samples(web)["people_overdue"], samples(web)["healthy"]) == (4, 0)


def test_the_doctor_finds_who_cannot_be_served_and_why(team, ntfy, operator, monkeypatch):
    Hand(team), add(team, "ann", Phone(ntfy).table)
    assert unwell(findings(operator, "doctor")) == {}
    add(team, "bob", '[channels.phone]\nurl = "ntfy://127.0.0.1:9/topic"\n')
    add(team, "cy", 'listen = "0.0.0.0:1"')
    found = [text for check, _, text in findings(operator, "doctor") if check == "configs"]
    assert [text.partition(".")[0] for text in found] == ["Cannot serve bob", "Cannot serve cy"]
    monkeypatch.setenv("FOLD_TEAM_KEY", "x" * 32)
    assert "another key" in unwell(findings(operator, "doctor"))["configs"]


def test_the_doctor_tries_a_shared_channel_and_keeps_its_secret(team, operator, tmp_path):
    rules = {"auth_file": str(tmp_path / "auth.db"), "auth_default_access": "deny-all"}
    Hand(team)
    with NtfyServer(tmp_path / "ntfy", **rules).online() as closed:
        secret = "tk_" + "s" * 29
        operator.settings(f'[shared.phone]\nurl = "ntfy://{secret}@{closed.host}"\n')
        assert ("shared phone", "note") in [found[:2] for found in findings(operator, "doctor")]
        operator.says("people", "add", "ann", "shared://phone")
        with operator.team() as shared:
            prove(shared, "ann")
        done = operator.run("doctor")
    assert done.returncode == 1 and "FAIL  shared phone: As ann: " in done.stdout
    assert secret not in done.stdout + done.stderr


@pytest.mark.parametrize("command", ["status", "doctor"])
def test_a_team_that_cannot_be_opened_is_a_finding(operator, monkeypatch, command):
    away = f"postgresql://fold:hunter2@127.0.0.1:{free_port()}/fold"
    (text,) = unwell(findings(operator, command, "--database", away)).values()
    assert "cannot be used" in text and "hunter2" not in text
    monkeypatch.setenv("FOLD_METRICS_TOKEN", "short")
    assert "16 or more" in unwell(findings(operator, command))["settings"]
