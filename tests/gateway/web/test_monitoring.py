"""The log, the health check and the metrics."""

import json
import logging
import os
import signal
import sqlite3
import threading
import time
from contextlib import closing
from datetime import timedelta

import httpx2
from prometheus_client.parser import text_string_to_metric_families

from fold.gateway.base.wake import status_path
from fold.gateway.daemon.daemon import Daemon
from fold.gateway.ops.doctor.daemon import check_daemon, gateway_status
from fold.gateway.plan.channel_state import OVERDUE
from fold.gateway.plan.policy import AlertRule, Policy
from fold.gateway.runtime import health as health
from fold.gateway.runtime import runner
from fold.gateway.runtime.logs import Lines
from fold.gateway.store.log import Log
from tests.support.batches import ask
from tests.support.homes import ALERTS, FOLD
from tests.support.processes import running, wait_for
from tests.support.proxy import serving

SECRET = "tk_0123456789abcdefghijklmnopqrs"


def get(person, path, token=None):
    headers = {"Authorization": b"Bearer " + token.encode()} if token else {}
    url = f"http://{person.listen}{path}"
    return httpx2.get(url, headers=headers, trust_env=False, verify=False, timeout=60)


def test_metrics_take_the_token_and_name_no_item(person, phone):
    def scrape():
        text = get(person, "/metrics", token).raise_for_status().text
        assert "visa" not in text and phone.topic not in text
        families = text_string_to_metric_families(text)
        return {(s.name, *s.labels.values()): s.value for f in families for s in f.samples}

    with person.serving():
        file = person.path / "metrics.token"
        token = file.read_text().strip()
        assert file.stat().st_mode & 0o777 == 0o600
        assert {get(person, "/metrics", t).status_code for t in (None, "é", token[1:])} == {401}
        person.commit(ask("visa"))
        wait_for(phone.rings)
        phone.type("#1 yes")
        wait_for(lambda: ("fold_replies_total", "phone") in scrape())
        samples = scrape()
        assert samples["fold_deliveries_total", "phone", "ring", "accepted"] == 1
        assert samples["fold_replies_total", "phone"] == samples[("fold_healthy",)] == 1
        assert samples["fold_passes_total", "phone", "finished"] >= 1
        assert abs(samples["fold_last_pass_timestamp_seconds", "phone"] - time.time()) < 120
        file.unlink()
        assert get(person, "/metrics", token).status_code == 401
        assert get(person, "/metrics", file.read_text().strip()).status_code == 200


def test_health_fails_while_passes_do(person):
    def ledger_version(number):
        with closing(sqlite3.connect(person.home.ledger, timeout=30)) as db:
            db.execute(f"PRAGMA user_version = {number}")
        person.commit(ask(f"i{number}"))

    person.configure(f'[channels.phone]\nurl = "console://"\n{ALERTS}')
    with person.serving():
        assert get(person, "/health").text == "ok"
        ledger_version(99)
        wait_for(lambda: get(person, "/health").status_code == 503)
        ledger_version(1)
        wait_for(lambda: get(person, "/health").text == "ok")
    assert "passes finish again" in person.log.read_text()


def test_health_fails_when_a_pass_never_ends_even_across_a_reload():
    signs = health.Health()
    policy = Policy(alerts=(AlertRule(),))
    signs.follow({"phone": policy})
    assert signs.verdict() == (True, "ok")
    signs.pulses["phone"].since -= health.STALLED + 1
    signs.follow({"phone": policy, "chat": policy})
    assert not signs.verdict()[0]


def test_a_ring_that_waits_behind_a_stuck_pass_is_overdue_like_any_other(person, monkeypatch):
    monkeypatch.setattr(runner, "_SLOW", 0)
    monkeypatch.setattr(health, "OVERDUE", timedelta(0))
    person.configure(f'[channels.phone]\nurl = "console://"\n{ALERTS}')
    daemon = Daemon(person.home, Lines(as_json=False))
    (thread := threading.Thread(target=daemon.run)).start()
    try:
        wait_for(lambda: gateway_status(person.home))
        with person.home.small_files.turn("send-phone"):  # as a suspended `fold send` would
            assert person.run("status").returncode == 0
            person.store.place(ask("visa"))
            wait_for(lambda: get(person, "/health").status_code == 503)
            wait_for(lambda: "A ring is overdue" in person.run("status").stdout)
        wait_for(lambda: get(person, "/health").text == "ok")
    finally:
        daemon.stop()
        thread.join()


def test_looking_behind_a_pass_that_waits_for_the_log_does_not_stop_the_gateway(
    person, monkeypatch
):
    def peeking(cache, now):
        looking.set()
        try:
            return peek(cache, now)
        finally:
            looking.clear()

    looking, peek = threading.Event(), runner.SnapshotCache.peek
    monkeypatch.setattr(runner, "_SLOW", 0)
    monkeypatch.setattr(runner.SnapshotCache, "peek", peeking)
    monkeypatch.setattr(health, "BEAT", 0)
    person.configure(f'[channels.phone]\nurl = "console://"\n{ALERTS}')
    daemon = Daemon(person.home, Lines(as_json=False))
    (thread := threading.Thread(target=daemon.run)).start()
    try:
        wait_for(lambda: daemon.health.pulses and daemon.health.pulses["phone"].passed_at)
        with Log(person.home, print, write=True):  # as a suspended `fold place` would
            os.utime(person.home.log, (1, 1))
            wait_for(looking.is_set)
            status_path(person.home).unlink()
            wait_for(status_path(person.home).exists)
    finally:
        daemon.stop()
        thread.join()


def test_a_suspended_gateway_shows_before_a_new_ring_can_be_overdue(person):
    person.configure(f'[channels.phone]\nurl = "console://"\n{ALERTS}')
    with person.serving() as daemon:
        wait_for(lambda: gateway_status(person.home))
        daemon.send_signal(signal.SIGSTOP)
        try:
            os.utime(status_path(person.home), (time.time() - OVERDUE.total_seconds() + 10,) * 2)
            assert [found.level for found in check_daemon(person.home)] == ["fail"]
        finally:
            daemon.send_signal(signal.SIGCONT)


def test_json_lines_have_fields_and_no_secret(person, tmp_path):
    def echo(call):
        return 403, json.dumps({"code": 40301, "error": call.headers["authorization"]}).encode()

    log, env = tmp_path / "serve.log", os.environ | person.env | {"TOKEN": SECRET}
    with serving(echo) as base:
        person.configure(f'[channels.phone]\nurl = "ntfy://${{TOKEN}}@{base[7:]}/alerts"\n{ALERTS}')
        person.commit(ask("visa"))
        with running(FOLD, "serve", "--log-json", log=log, env=env):
            wait_for(lambda: '"ring"' in log.read_text())
            wait_for(lambda: get(person, "/health").text.startswith("failing: a ring"))
            with person.home.config.open("a") as file:
                file.write('kinds = ["${TOKEN}"]\n')
            wait_for(lambda: "config_refused" in log.read_text())
    lines = [json.loads(line) for line in log.read_text().splitlines()]
    ring = next(line for line in lines if line.get("action") == "ring")
    fields = ("level", "event", "channel", "status", "error", "items")
    assert [*map(ring.get, fields)] == [
        *("warning", "delivery", "phone", "failed", "not_allowed", ["visa"])
    ]
    assert lines[-1]["event"] == "stopped"
    assert SECRET not in log.read_text() and "***" in ring["message"]

    done = person.run("serve", "--log-json")
    assert (done.returncode, json.loads(done.stderr)["code"]) == (1, "invalid_config")


def test_a_traceback_is_masked_and_each_line_dated():
    lines = Lines(as_json=False)
    lines.hide([SECRET])
    error = ValueError(f"{SECRET}\n\x1b[2Jforged")
    record = logging.makeLogRecord({"msg": "broke", "exc_info": (ValueError, error, None)})
    record.levelname = "ERROR"
    text = lines.format(record)
    assert "ValueError: ***" in text and "\x1b" not in text
    assert [" ERROR " in line for line in text.splitlines()] == [True] * 3
