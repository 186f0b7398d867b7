"""Replies are posted to their sender, and checked there by the Standard Webhooks library."""

import json
import threading
from contextlib import contextmanager

import pytest
from standardwebhooks import Webhook

from fold import FoldError, FoldStore
from fold.gateway.config.load import check_config
from fold.gateway.delivery.callbacks import Callback
from fold.gateway.team import people
from tests.support import proxy
from tests.support.batches import merge
from tests.support.homes import ALERTS
from tests.support.ntfy import Phone, text
from tests.support.processes import free_port, wait_for
from tests.support.teams import Hand, add, jobs, new_team

SECRET = "whsec_" + "c2VjcmV0" * 4
PATH = "/hooks/unguessable?verify=no&rto=x"  # its query is not Fold's to read
QUESTION = {"title": "退款 $412?", "choices": ["Approve", "Refuse"], "weight": "high"}


class Workflow:
    """Answers with each of `statuses` in turn, and then with 204. None hangs up."""

    def __init__(self):
        self.statuses, self.ids, self.events, self.free = [], [], [], threading.Event()
        self.free.set()

    def __call__(self, call):
        assert (call.method, call.path) == ("POST", PATH)
        event = Webhook(SECRET).verify(call.body, call.headers)
        self.ids.append(call.headers["webhook-id"])
        self.free.wait(60)
        status = self.statuses.pop(0) if self.statuses else 204
        self.events += [event] * (status == 204)
        return status and (status, b"", {"Location": "/elsewhere"})

    def got(self):
        return [(e["type"], e["data"]["item"], e["data"]["text"]) for e in self.events]


def table(base):
    return f'[senders.n8n]\ncallback = "{base}{PATH}"\ncallback_secret = "{SECRET}"\n'


@contextmanager
def workflow_online():
    with proxy.serving(workflow := Workflow()) as workflow.base:
        try:
            yield workflow
        finally:
            workflow.free.set()


@pytest.fixture
def workflow(person, phone):
    with workflow_online() as workflow:
        person.configure(phone.table + ALERTS + table(workflow.base))
        yield workflow


def posts(person, **wait):
    person.wait(**wait)
    return [entry.status for entry in person.deliver() if entry.send == "callback"]


@pytest.mark.both_stores
def test_a_tap_reaches_the_sender_that_asked_once_and_no_other_reply_does(person, phone, workflow):
    person.place("refund", "n8n/run-7", **QUESTION)
    person.place("visa", "travel")
    person.deliver()
    phone.tap(phone.rings()[0], "Approve")
    person.annotate("visa", "Not for n8n")
    person.annotate(None, "Nor this")
    assert (posts(person), posts(person, hours=1)) == (["accepted"], [])
    assert workflow.got() == [("reply.answer", "refund", "Approve")]
    data = workflow.events[0]["data"]
    assert (data["picked"], data["seen"]["title"]) == (["Approve"], QUESTION["title"])
    assert person.feedback("text") == [("Not for n8n",), ("Nor this",)]
    listed = person.json("senders", "--json", "--now", person.now.isoformat())["senders"][0]
    assert (listed["name"], listed["sent"], listed["callback"]) == ("n8n", 1, {"failing": None})
    person.lose_ledger()
    assert posts(person) == []


@pytest.mark.both_stores
def test_words_that_a_merge_hands_to_the_sender_reach_it_with_no_restart(person, workflow):
    person.place("draft", "scout"), person.place("notes", "scout")
    person.annotate("draft", "Use last year's figures")
    with person.gateway() as gateway:
        (callback,) = gateway.callbacks.values()
        assert not callback.deliver().deliveries
        person.commit(merge("report", "draft", "notes"), actor="n8n")
        callback.deliver()
    assert workflow.got() == [("reply.stale", "report", "Use last year's figures")]


def test_each_kind_of_reply_has_its_type(person, phone, workflow):
    person.place("refund", "n8n", **QUESTION)
    person.place("disk", "n8n", weight="critical")
    person.deliver()
    disk, refund = phone.alerts()
    person.place("refund", "n8n", title="退款 $4,120?")
    phone.tap(refund, "Approve")
    phone.tap(disk, "Seen")
    person.deliver()
    person.annotate(None, "@n8n slow down")
    person.dismiss("disk")
    person.deliver()
    assert [got[:2] for got in workflow.got()] == [
        ("reply.stale", "refund"),
        ("reply.seen", "disk"),
        ("reply.text", None),
        ("reply.dismissed", "disk"),
    ]


def test_the_person_hears_that_their_words_were_read(person, phone, workflow):
    person.place("refund", "n8n", **QUESTION)
    person.deliver()
    phone.type("#1 Ask for a receipt first")
    assert ("acknowledgement", "accepted") in [(e.send, e.status) for e in person.deliver()]
    assert "Ask for a receipt" in text(phone.messages()[-1])


@pytest.mark.both_stores
def test_it_is_tried_again_across_restarts_in_order_and_with_one_id(person, workflow):
    person.place("a", "n8n")
    person.annotate("a", "first"), person.annotate("a", "second")
    workflow.statuses = [503, None]
    assert (posts(person), posts(person, seconds=4)) == (["failed"], [])
    assert (posts(person, seconds=1), posts(person, seconds=9)) == (["unknown"], [])
    said = person.run("senders").stdout + person.run("status").stdout
    assert said.count("gave no whole answer") == 2 and len(person.feedback()) == 2
    assert "unguessable" not in said + person.run("deliveries", "--json").stdout
    assert posts(person, seconds=1) == ["accepted"] * 2
    assert [words for *_, words in workflow.got()] == ["first", "second"]
    assert len({*workflow.ids[:3]}) == 1 and workflow.ids[3] != workflow.ids[0]


@pytest.mark.parametrize("status", [302, 410, 500])
def test_a_reply_that_is_not_taken_holds_up_no_other_items(person, workflow, status):
    for name in "ab":
        person.place(name, "n8n"), person.annotate(name, name)
    workflow.statuses = [status]
    assert posts(person) == ["failed", "accepted"]
    person.wait(hours=1)
    person.deliver()
    assert [item for _, item, _ in workflow.got()] == ["b", "a"]


def test_with_no_connection_one_reply_tries_for_all_and_a_new_address_is_tried_at_once(
    person, workflow
):
    person.configure(table(f"http://127.0.0.1:{free_port()}"))
    for name in "abc":
        person.place(name, "n8n"), person.annotate(name, name)
    assert [posts(person, seconds=5) for _ in range(3)] == [["failed"], ["failed"], []]
    person.configure(table(workflow.base))
    assert posts(person) == ["accepted"] * 3


def test_a_stop_between_the_post_and_the_log_doubles_nothing(person, workflow, monkeypatch):
    person.place("a", "n8n"), person.annotate("a", "once")
    with monkeypatch.context() as patch:
        patch.setattr(Callback, "_acknowledge", lambda *_: 1 / 0)
        with pytest.raises(ZeroDivisionError):
            person.deliver()
    assert posts(person) == person.feedback() == [] and len(workflow.ids) == 1


def test_the_daemon_posts_and_a_slow_workflow_delays_no_ring(person, phone, workflow):
    workflow.free.clear()
    with person.serving():
        person.store.place({"id": "refund", **QUESTION}, "n8n")
        phone.tap(wait_for(phone.rings)[0], "Refuse")
        wait_for(lambda: workflow.ids)
        person.store.place({"id": "fire", "weight": "critical"})
        wait_for(lambda: len(phone.rings()) == 2)
        assert [e.error for e in person.deliveries() if e.send == "callback"] == [None]
        workflow.free.set()
        wait_for(lambda: not person.store.feedback()["annotations"])
    assert workflow.got() == [("reply.answer", "refund", "Refuse")]
    assert "callback:n8n: accepted" in person.log.read_text()


def test_a_teams_workers_post_only_to_allowed_hosts(postgres, team_template, ntfy):
    url, phone = postgres.database(team_template), Phone(ntfy)

    def drain(team):
        while "todo" in jobs(team):
            Hand(team).work()

    with workflow_online() as workflow:
        config = phone.table + ALERTS + table(workflow.base)
        with new_team(url, allowed_hosts=(ntfy.host, workflow.base[len("http://") :])) as team:
            store = FoldStore(add(team, "ann", config))
            store.place({"id": "a"}, "n8n"), store.annotate("a", "yes")
            drain(team)
            assert workflow.got() == [("reply.text", "a", "yes")]
            assert store.feedback()["annotations"] == []
            with pytest.raises(FoldError, match="ca_file is not for a person"):
                people.admit(team, "bo", config + 'ca_file = "ours.pem"')

        with new_team(url, allowed_hosts=(ntfy.host,)) as team:  # the operator has barred it
            with pytest.raises(FoldError, match=r"senders\.n8n\.callback .* allowed hosts"):
                people.admit(team, "bo", config)
            store = FoldStore(team.home(team.person("ann")))
            store.annotate("a", "again"), store.place({"id": "fire", "weight": "critical"})
            drain(team)
            assert len(workflow.ids) == len(store.feedback()["annotations"]) == 1
            assert len(phone.rings()) == 1


@pytest.mark.parametrize(
    ("given", "said"),
    [
        ({"callback": "https://a.example/x"}, "needs a callback_secret"),
        ({"callback": "a.example/hush", "callback_secret": SECRET}, "should be an address"),
        ({"callback": "https://a.example", "callback_secret": "hush"}, "openssl rand"),
        ({"callback_secret": SECRET}, "nowhere to post"),
    ],
)
def test_a_slip_is_named_and_no_secret_is_echoed(given, said):
    with pytest.raises(FoldError, match=said) as raised:
        check_config({"senders": {"n8n": given}})
    assert "hush" not in raised.value.message and SECRET not in raised.value.message


def test_commands_that_post_nothing_need_no_secret(person):
    person.configure(table("http://127.0.0.1:9").replace(SECRET, "${N8N_UNSET}"))
    assert json.loads(person.run("senders", "--json").stdout)["senders"][0]["callback"]
    assert person.run("simulate").returncode == 0
    assert "export N8N_UNSET" in person.run("deliver").stderr


def test_a_private_readers_callback_has_the_words_which_are_then_deleted(person, workflow):
    person.commit(private_replies="(private)", actor="n8n")
    person.place("refund", "n8n", **QUESTION)
    person.annotate("refund", "Ask my doctor")
    assert posts(person) == ["accepted"] and workflow.got()[0][2] == "Ask my doctor"
    assert b"doctor" not in person.log_bytes() and list(person.home.attachments.iterdir()) == []
