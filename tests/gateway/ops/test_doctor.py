"""`fold doctor`. Only two tests wait for a real browser."""

import json
import os
import signal
import sqlite3
from contextlib import closing

import pytest

from fold.gateway.base.findings import Finding
from fold.gateway.cli.doctor import examine
from fold.gateway.ops import variables
from fold.gateway.ops.doctor import media
from fold.gateway.store.seal import _mark
from tests.support.batches import ask, withdraw
from tests.support.edge import EdgeService
from tests.support.homes import ALERTS
from tests.support.processes import wait_for
from tests.support.proxy import Proxy, serving

CONSOLE = '[channels.phone]\nurl = "console://"\n'
SECRET = "tk_0123456789abcdefghijklmnopqrs"


@pytest.fixture(autouse=True)
def _no_browser(monkeypatch, tmp_path):
    monkeypatch.setattr(media, "check_browser", lambda _: [Finding("browser", "ok", "")])


def said(person, check, level):
    found = list(examine(person.home))
    assert all(finding.cure for finding in found if finding.level in ("warn", "fail"))
    return [f"{f.text} {f.cure}" for f in found if (f.check, f.level) == (check, level)]


def test_an_active_item_s_missing_or_damaged_file_is_named(person, tmp_path):
    for name in ("gone", "spoilt", "left"):
        (tmp_path / name).write_text(name)
        person.place(name, files=[tmp_path / name])
    person.store.withdraw("left")
    assert said(person, "files", "fail") == []
    for path in filter(os.path.isfile, person.home.files.iterdir()):
        path.write_text("SPOILT") if path.read_text() == "spoilt" else path.unlink()
    found = sorted(text.partition(".")[0] for text in said(person, "files", "fail"))
    assert found == [
        "The file 'gone' of the item 'gone' is missing",
        "The file 'spoilt' of the item 'spoilt' is damaged",
    ]


def test_a_healthy_home_passes_and_nothing_is_sent(person, phone):
    with EdgeService() as edge:
        person.configure(edge.table + phone.table + ALERTS)
        person.home.config.chmod(0o600)
        person.commit(ask("visa", "normal"))
        with person.serving():
            done = person.run("doctor")
    assert done.returncode == 0, done.stdout
    for check in ("config", "channel phone", "browser", "fonts", "log", "ledger", "daemon", "port"):
        assert f"ok    {check}: " in done.stdout
    assert "ntfy names no sender" in done.stdout and phone.topic not in done.stdout
    assert phone.events() == edge.texts == person.feedback() == []


def test_one_failure_hides_no_other(person, tmp_path):
    person.configure(
        f'[overview]\nbrowser = "{tmp_path}/none"\n[voice]\nengine = "locl"\n[brief]\nx = 1\n'
        '[channels.phone]\nurl = "ntfy://127.0.0.1:1/alerts"\n[channels.bad]\nurl = "nonsense"\n'
        '[[routes]]\nto = "phone"\nsend = "overview"\nat = "08:00"\n'
    )
    person.home.log.write_text("not\na log\n")
    person.home.ledger.write_bytes(b"garbage" * 1000)
    person.path.chmod(0o755)
    person.home.config.chmod(0o644)
    done = person.run("doctor", "--json")
    result = json.loads(done.stdout)
    failures = [finding for finding in result["findings"] if finding["level"] == "fail"]
    assert (done.returncode, result["ok"], result["version"]) == (1, False, 1)
    assert [finding["check"] for finding in failures] == [
        *("config", "brief", "channel phone", "browser", "voice", "log", "ledger", "files")
    ]
    assert all(finding["cure"] for finding in failures) and "itself broke" not in done.stdout


def test_with_no_home_it_names_init_and_creates_nothing(person):
    assert "fold init" in said(person, "config", "fail")[0]
    assert not person.path.exists()


def test_every_fault_of_the_config_is_named_once(person):
    person.configure(
        '[channels.phone]\nurl = "console://"\nupdates = "maybe"\ncolour = 1\n'
        '[channels.chat]\nurl = "tgram://${NOT_SET}/1"\n'
        '[[routes]]\nto = "chat"\nsend = "alert"\n'
        '[[routes]]\nto = "phone"\nsend = "alert"\nremind = "soon"\nweights = ["huge"]\n'
        '[[routes]]\nto = "fone"\nsend = "alert"\n[quiet]\nfrom = "25:00"\nuntil = "07:00"\n',
        lang="fr",
        top="lisen = 1",
    )
    assert [text.split()[1] for text in said(person, "config", "fail")] == [
        *("lang", "lisen", "channels.phone.updates", "channels.phone.colour", "channels.chat.url"),
        *("routes[1].weights[0]", "routes[1].remind", "routes[2].to", "quiet.from"),
    ]


def test_parts_that_name_each_other_are_judged_together(person):
    person.configure(f'{CONSOLE}fallback = "spare"\n{CONSOLE.replace("phone", "spare")}')
    assert said(person, "config", "fail") == []


@pytest.mark.parametrize("at_once", [1, 1 << 20])
def test_a_replay_finds_what_the_seal_cannot(person, monkeypatch, at_once):
    monkeypatch.setattr("fold.gateway.ops.doctor.storage._AT_ONCE", at_once)
    person.configure(CONSOLE)
    person.commit(ask("visa"))
    person.commit(withdraw("visa"))
    person.commit(ask("fare"))
    index, seal = person.home.cache / "index.sqlite", person.home.cache / "index.seal"
    assert "all 3 events" in said(person, "log", "ok")[0]
    with closing(sqlite3.connect(index)) as db, db:
        db.execute("UPDATE versions SET body = replace(body, 'no longer', 'still')")
    seal.write_bytes(b" ".join(map(_mark, (index, person.home.log))))
    assert "differs from the index" in said(person, "log", "fail")[0]

    log, before = person.home.log, person.home.log.stat()
    log.write_bytes(log.read_bytes().replace(b"\n{", b"\n?", 1))
    os.utime(log, ns=(before.st_atime_ns, before.st_mtime_ns))
    assert "damaged at line 2" in said(person, "log", "fail")[0]


def test_it_knows_a_refused_config_and_a_suspended_gateway(person):
    person.configure(CONSOLE)
    assert "No gateway is running" in said(person, "daemon", "warn")[0]
    status = person.home.run / "status.json"
    with person.serving() as daemon:
        person.home.config.write_text("[channels")
        wait_for(lambda: "TOML" in status.read_text())
        assert "runs on the previous one" in said(person, "daemon", "fail")[0]
        daemon.send_signal(signal.SIGSTOP)
        try:
            os.utime(status, (0, 0))
            assert "no sign of life" in said(person, "daemon", "fail")[0]
        finally:
            daemon.send_signal(signal.SIGCONT)


def test_the_port_and_the_public_url_are_tried(person):
    proxy = Proxy("", "/fold")
    with serving(proxy) as base:
        person.configure(CONSOLE, top=f'public_url = "{base}/fold"')
        proxy.target, good = f"http://{person.listen}", person.home.config.read_text()
        with person.serving():
            assert "reaches a gateway" in said(person, "public_url", "ok")[0]
            proxy.prefix = "/other"
            assert "HTTP 404" in said(person, "public_url", "fail")[0]
        person.home.config.write_text(good.replace(person.listen, base[7:]))
        assert "the port is in use" in said(person, "port", "fail")[0]


def test_it_uses_the_services_variables_and_prints_none(person, monkeypatch):
    def echo(call):
        return 400, json.dumps({"code": 40000, "error": call.headers["authorization"]}).encode()

    monkeypatch.setenv("TOKEN", "")
    monkeypatch.setenv("ZONE", "UTC")
    with serving(echo) as base:
        url = f"ntfy://${{TOKEN}}@{base[7:]}/alerts?tags=${{ZONE}}"
        person.configure(f'[channels.phone]\nurl = "{url}"\n')
        variables.save(variables.saved_path(person.home), {"TOKEN": SECRET})
        (text,) = said(person, "channel phone", "fail")
        assert "***" in text and SECRET not in text
        assert "lacks ZONE" in said(person, "service", "fail")[0]


def test_a_missing_model_and_an_unasked_provider_are_said(person, tmp_path):
    person.configure(
        f'[voice]\nengine = "local"\n[voice.local]\nmodels = "{tmp_path}"\n'
        '[channels.hook]\nurl = "json://127.0.0.1:1/"\n'
    )
    assert "lacks onnx/model.onnx" in said(person, "voice", "warn")[0]
    assert "`fold send test --to hook`" in said(person, "channel hook", "note")[0]
