"""Alerts as observations, and as items where the person's rule says so."""

import json
import tomllib

import pytest

from fold.gateway import sources
from fold.gateway.config.rules import check_sources
from fold.kernel.errors import FoldError
from fold.kernel.fitting import MOST_HELD
from tests.support.agents import agent_online, caller, token
from tests.support.alertmanager import alertmanager
from tests.support.batches import ask
from tests.support.homes import START
from tests.support.processes import wait_for

RULES = """
[[sources.alertmanager.rules]]
match = { severity = ["critical", "page"], team = "db" }
weight = "high"

[[sources.alertmanager.rules]]
match = { severity = "warning" }
weight = "low"
kind = "fyi"
title = "{job}: {alertname}{nothing}"
summary = "Now {value}"
"""
DISK = {"alertname": "DiskFull", "instance": "db1", "severity": "critical", "team": "db"}
ITEM = "alert-00000000000000aa"


def alert(status="firing", began="08:00", labels=DISK, fingerprint=ITEM[6:], **annotations):
    return {
        "status": status,
        "labels": labels,
        "annotations": annotations,
        "startsAt": f"2026-10-09T{began}:00.123456789Z",
        "endsAt": "0001-01-01T00:00:00Z" if status == "firing" else "2026-10-09T09:00:00Z",
        "fingerprint": fingerprint,
    }


def board(person, *fields):
    items = person.store.state()["root"]["items"]
    return sorted(tuple(item[name] for name in fields or ("title",)) for item in items)


def unhandled(person):
    return person.store.observations()["observations"]


@pytest.fixture
def hook(person):
    with agent_online(person, RULES, "monitor") as monitor:

        def post(*alerts, status=200):
            response = monitor.post("/v1/observe/alertmanager", json={"alerts": alerts})
            assert response.status_code == status, response.text
            return response.json()

        yield post


def test_a_real_alertmanager_places_repeats_and_resolves(person, tmp_path):
    person.configure(RULES)  # and no channel
    secret, second = token(person, "monitor"), DISK | {"instance": "数据库2"}
    url = f"http://{person.listen}/v1/observe/alertmanager"
    with person.serving(), alertmanager(tmp_path / "alertmanager", url, secret) as monitor:
        monitor.report(DISK, summary="97% used")
        monitor.report(second, description="磁盘将满")
        monitor.report({"alertname": "Other", "severity": "critical"})
        wait_for(lambda: len(board(person)) == 2 and len(unhandled(person)) == 1)
        assert board(person, "title", "summary", "weight", "kind", "owner") == [
            ("DiskFull db1", "97% used", "high", "needs-you", "monitor"),
            ("DiskFull 数据库2", "磁盘将满", "high", "needs-you", "monitor"),
        ]
        assert unhandled(person)[0]["content"].startswith("Other is firing.")

        before, calls = person.store.history(), monitor.webhooks()
        wait_for(lambda: monitor.webhooks() >= calls + 4)
        assert person.store.history() == before

        monitor.report(DISK, resolved=True, summary="97% used")  # its group is still firing
        wait_for(lambda: board(person) == [("DiskFull 数据库2",)])
        monitor.began.clear()
        monitor.report(DISK, summary="97% used")
        wait_for(lambda: len(board(person)) == 2)
        assert len(unhandled(person)) == 1
        assert monitor.webhooks("requests_failed_total") == 0
    assert secret not in person.log.read_text()


def test_an_alert_is_the_same_observation_in_any_group_and_its_severity_is_no_weight():
    def read(**call):
        return sources.read("alertmanager", json.dumps(call).encode(), START)

    (alone,) = read(alerts=[alert(summary="97%")])
    over = alert("resolved", fingerprint=None)
    same, resolved, rest = read(alerts=[alert(summary="97%"), over], truncatedAlerts=5)
    assert same == alone and "weight" not in alone
    assert alone["content"] == (
        "DiskFull is firing.\nsummary: 97%\ninstance=db1, severity=critical, team=db"
    )
    assert "severity is 'critical'" in alone["interpretation"]["meaning"]
    assert (alone["subject_ref"], alone["occurred_at"][:19]) == (ITEM, "2026-10-09T08:00:00")
    assert resolved["occurred_at"] == "2026-10-09T09:00:00+00:00"
    assert rest["content"].startswith("5 more alerts")


def test_with_no_rule_nothing_is_placed(person):
    with agent_online(person) as agent:
        for status in ("firing", "resolved"):
            agent.post("/v1/observe/alertmanager", json={"alerts": [alert(status)]})
    assert (board(person), len(unhandled(person))) == ([], 2)


def test_the_wording_follows_the_alert_even_back_to_an_earlier_value(person, hook):
    labels = {"alertname": "Slow", "job": "api", "severity": "warning"}
    for value in ("2s", "3s", "2s"):
        hook(alert(labels=labels, value=value))
        shown = board(person, "title", "summary", "weight", "kind")
        assert shown == [("api: Slow", f"Now {value}", "low", "fyi")]
    assert unhandled(person) == []


def test_an_alert_is_whole_with_its_description_and_its_link(person, hook):
    host = "postgres-primary-0.payments.svc.cluster.local:9187"
    summary = "The disk of the primary is 97% full, and at this rate has 40 minutes left."
    said = alert(labels=DISK | {"instance": host}, summary=summary, description="WAL: 2\nTemp: 1")
    hook(said | {"generatorURL": "http://prometheus-0:9090/graph?g0.expr=up"})
    hook(said | {"generatorURL": "http://prometheus-1:9090/graph?g0.expr=up"})
    assert board(person, "title", "summary", "body", "link") == [
        (
            f"DiskFull {host}",
            summary,
            "WAL: 2\nTemp: 1",
            "http://prometheus-0:9090/graph?g0.expr=up",
        )
    ]


@pytest.mark.parametrize("url", ["/graph?g0.expr=up", "http://p/" + "x" * 3000], ids=range(2))
def test_nothing_that_a_monitor_writes_loses_its_alert(person, hook, url):
    hook(alert(summary="word " * 30_000, description="more " * 30_000) | {"generatorURL": url})
    assert board(person, "title", "link") == [("DiskFull db1", None)]


def test_a_second_monitor_whose_token_reaches_all_may_report_the_same_alert(person, hook):
    hook(alert(summary="97%"))
    with caller(person, token(person, "standby", all=True)) as standby:
        again = {"alerts": [alert(began="10:00", summary="99%")]}
        assert standby.post("/v1/observe/alertmanager", json=again).json()["accepted"]
    assert board(person, "summary") == [("99%",)]


def test_a_repeat_undoes_no_agents_work_but_a_new_firing_does(person, hook):
    hook(alert(summary="97%"))
    taken = {"id": ITEM, "relation": f"supersedes:{ITEM}", "kind": "in-progress"}
    person.store.place(taken | {"summary": "Cleaning up"}, "fixer")
    hook(alert(summary="98%"))
    assert board(person, "kind", "summary") == [("in-progress", "Cleaning up")]
    person.store.withdraw(ITEM, actor="fixer")
    hook(alert(summary="99%"))
    assert board(person) == []
    hook(alert(began="10:00", summary="99%"))
    assert board(person, "kind", "summary") == [("needs-you", "99%")]


def test_an_alert_is_known_however_much_an_agent_has_written_since(person, hook, monkeypatch):
    monkeypatch.setattr("fold.gateway.sources.intake._LOOK_BACK", 2)
    hook(alert(summary="97%"))
    taken = {"id": ITEM, "relation": f"supersedes:{ITEM}", "kind": "in-progress"}
    for n in range(9):
        person.store.place(taken | {"summary": f"Step {n}"}, "fixer")
    hook(alert(summary="98%"))
    assert board(person, "kind", "summary") == [("in-progress", "Step 8")]


def test_a_late_end_of_an_earlier_firing_withdraws_nothing(person, hook):
    hook(alert(), alert(began="10:00"))
    hook(alert("resolved"))
    assert len(board(person)) == 1
    hook(alert("resolved", began="10:00"))
    assert board(person) == []
    assert not any(r["events_appended"] for r in hook(alert("resolved", began="10:00"))["receipts"])


def test_a_replica_that_lags_does_not_bring_a_resolved_alert_back(person, hook):
    for status in ("firing", "resolved", "firing", "resolved", "firing"):
        hook(alert(status))
        person.wait(seconds=30)
    assert board(person) == []
    hook(alert(began="10:00"))
    assert len(board(person)) == 1


def test_a_firing_that_goes_on_long_after_it_was_resolved_is_real(person, hook):
    hook(alert())
    hook(alert("resolved"))  # as when Prometheus could not reach Alertmanager for a while
    person.wait(minutes=10)
    hook(alert())
    assert len(board(person)) == 1


def test_the_alerts_of_a_webhook_are_placed_together_and_a_refused_one_stops_no_other(person, hook):
    many = [alert(fingerprint=f"{n:016x}", labels=DISK | {"instance": f"db{n}"}) for n in range(9)]
    assert [receipt["type"] for receipt in hook(*many[:4])["receipts"]][3:] == [
        "observation",
        "commit",
    ]
    person.place(f"alert-{6:016x}", "other", title="Another's")
    hook(*many, status=403)
    assert len(board(person)) == 9 and ("DiskFull db6",) not in board(person)


def test_an_alert_that_the_last_release_placed_is_resolved(person, hook):
    placed = {"id": ITEM, "title": "DiskFull db1", "weight": "high", "kind": "needs-you"}
    person.store.place(placed, "monitor", person.now, f"{ITEM}/1791532800123/1")
    hook(alert("resolved", began="07:00"))
    assert len(board(person)) == 1
    hook(alert("resolved"))
    assert board(person) == []


def test_an_alert_with_no_room_is_kept_and_placed_by_the_next_repeat(person, hook, caplog):
    person.commit(*(ask(f"q{n}", "trace") for n in range(MOST_HELD)), overflow="fit")
    assert hook(alert(), status=409)["error"]["code"] == "budget_exceeded"
    assert len(unhandled(person)) == 1 and "http: alertmanager:" in caplog.text
    person.store.withdraw("q0")
    hook(alert())
    assert ("DiskFull db1",) in board(person) and unhandled(person) == []


@pytest.mark.parametrize(
    ("bad", "target"),
    [
        (alert("open"), "alerts[1].status"),
        (alert(labels={}), "alerts[1].labels"),
        (alert(summary=5), "alerts[1].annotations.summary"),
        (alert(began="noon"), "alerts[1].startsAt"),
        ("text", "alerts[1]"),
    ],
)
def test_a_bad_alert_is_named_and_nothing_is_stored(person, hook, bad, target):
    assert hook(alert(), bad, status=400)["error"]["target"] == target
    assert person.store.history()["records"] == []


@pytest.mark.parametrize(
    ("rule", "said"),
    [
        ('wieght = "high"', "rules[0].wieght is not a setting; did you mean 'weight'?"),
        ('kind = "fyi"', "rules[0].weight is required."),
        ('weight = "P1"', "rules[0].weight must be one of critical, high,"),
        ('weight = "low"\nkind = "page"', "rules[0].kind must be one of needs-you,"),
        ('weight = "low"\ntitle = "{{ $labels.x }}"', "rules[0].title has a stray brace;"),
        ('weight = "low"\nmatch = { code = 500 }', "rules[0].match.code should be text"),
        ("[sources.alertmanager.rules]", "head each rule with [[sources.alertmanager.rules]]"),
        ("[sources.alertmanager]\nrule = []", "did you mean 'rules'?"),
        ("[sources.alertmanger]", "Did you mean 'alertmanager'?"),
        ("[sources.mail]\nx = 1", "sources.mail takes no settings"),
    ],
)
def test_a_bad_table_names_the_place_and_the_cure(rule, said):
    text = rule if rule.startswith("[") else f"[[sources.alertmanager.rules]]\n{rule}"
    with pytest.raises(FoldError) as caught:
        check_sources(tomllib.loads(text)["sources"])
    assert caught.value.code == "invalid_config" and said in caught.value.message


def test_a_bad_rule_stops_the_gateway_as_it_starts(person):
    person.configure(RULES.replace('"low"', '"lowest"'))
    done = person.run("serve")
    assert done.returncode == 1 and "sources.alertmanager.rules[1].weight" in done.stderr
