"""The HTTP API, as agents and widgets use it."""

import json
import socket
import threading
from contextlib import ExitStack
from http.client import HTTPConnection

import pytest

from fold.gateway.web import waiting
from fold.gateway.web.tokens import Tokens
from fold.gateway.web.waiting import MOST_WAITING
from tests.support.agents import agent_online, caller, token
from tests.support.batches import ask, new, patch
from tests.support.edge import EdgeService
from tests.support.homes import FIXTURES
from tests.support.processes import wait_for


@pytest.fixture
def agent(person):
    with agent_online(person) as agent:
        yield agent


def batch(*declarations, batch_id="x"):
    return json.dumps({"batch_id": batch_id, "declarations": declarations})


def refusal(response):
    return response.status_code, response.json()["error"]["code"]


def poll(person, agent, stack):
    """A long poll that has been sent, and is not yet read."""
    line = HTTPConnection(person.listen, timeout=30)
    stack.callback(line.close)
    line.request("GET", "/v1/feedback?wait=300", headers=dict(agent.headers))
    return line


def test_an_agent_asks_hears_and_finishes_under_its_tokens_name(person, agent):
    asked = {"id": "fare", "title": "订机票？", "weight": "high", "choices": ["订", "不订"]}
    assert agent.post("/v1/place", json=asked).json()["batch_status"] == "committed"
    person.commit(ask("other"))
    person.annotate("other", "later")
    note = person.annotate("fare", "订")
    assert agent.get("/v1/feedback").json() == person.store.feedback("travel")
    with caller(person, token(person, "curator", all=True)) as curator:
        assert curator.get("/v1/feedback?all=true").json() == person.store.feedback()
        assert curator.get("/v1/feedback?item=2").json() == person.store.feedback(item="other")

    booking = {"id": "fare", "kind": "in-progress", "expires": "on:landed"}
    again = {"batch_id": "p2", "declarations": [booking], "acknowledges": [note]}
    statuses = [agent.post("/v1/place", json=again).json()["batch_status"] for _ in range(2)]
    assert statuses == ["committed", "already_committed"]
    assert agent.get("/v1/history?batch=p2").json()["records"][0]["actor"] == "travel"
    assert agent.get("/v1/feedback").json() == {"annotations": []}

    agent.post("/v1/done", json={"id": "1", "summary": "已订"})
    state = agent.get("/v1/state").json()
    assert state["annotation_status"] == {note: "acknowledged"}
    assert [i["kind"] for i in state["root"]["items"] if i["owner"] == "travel"] == ["done"]
    agent.post("/v1/signal", json={"event": "landed"})
    with caller(person, token(person, "agent")) as owner:
        owner.post("/v1/withdraw", json={"id": "other", "reason": "No longer asked."})
    assert agent.get("/v1/state").json()["root"]["items"] == []
    assert len(agent.get("/v1/state?at=1").json()["root"]["items"]) == 1


def test_history_goes_on_from_an_event(person, agent):
    person.commit(new("a"))
    person.commit(new("b"))
    person.commit(patch("a", "high"))

    def seqs(query):
        return [r["event_seq"] for r in agent.get(f"/v1/history?{query}").json()["records"]]

    assert [seqs(f"after={n}") for n in (0, 1, 3)] == [[1, 2, 3], [2, 3], []]
    assert (seqs("item=a&after=1"), seqs("batch=b1&after=1")) == ([3], [])
    assert refusal(agent.get("/v1/history?after=4")) == (409, "invalid_request")


def test_observations_are_listed_until_they_are_cited(person, agent):
    mail = (FIXTURES / "sources" / "visa.eml").read_bytes()
    for _ in range(2):
        person.wait(minutes=1)
        assert agent.post("/v1/observe/mail", content=mail).status_code == 200
    agent.post("/v1/observe", json={"id": "o", "source": {"channel": "sms"}, "content": "Hi"})
    first, second = agent.get("/v1/observations").json()["observations"]
    assert first["content"].startswith("请补银行流水")
    cited = {"id": "visa", "sources": [{"channel": "email", "ref": first["id"]}]}
    agent.post("/v1/place", json=[cited])
    assert agent.get("/v1/observations").json() == {"observations": [second]}


BAD_BATCHES = {
    "": 400,
    "{'batch_id': 1}": 400,
    '{"batch_id": "x", "batch_id": "y"}': 400,
    '{"batch_id": NaN}': 400,
    '{"batch_id": "x", "actor": "user"}': 400,
    "[]": 400,
    "[" * 5000: 400,
    batch(new("a", title="\ud800")): 400,
    batch(new("a", title="字" * 25)): 400,
    batch(new("a", due_at="tomorrow")): 400,
    batch(new("a", reason="x" * (1 << 20))): 413,
    batch(new("a", relation="supersedes:b")): 409,
    batch(new("a", expires="on:a\u200b")): 409,
    batch(patch("nothing")): 409,
    batch(*(new(name, "critical") for name in "abc")): 409,
    batch(new("a"), batch_id="b1"): 409,
}


def test_bad_input_gets_the_command_lines_refusal(person, agent):
    person.commit(new("there"), actor="travel")
    for text, status in BAD_BATCHES.items():
        response = agent.post("/v1/commit", content=text)
        printed = person.run("commit", "-", "--actor", "travel", stdin=text).stdout
        expected = json.loads(printed.replace("standard input", "the body"))
        assert (response.status_code, response.json()) == (status, expected), text[:80]
    for url, args, status in [
        ("state?at=9", "state --at 9", 409),
        ("feedback?item=no", "feedback --item no", 404),
        ("render/brif", "render brif", 404),
        ("render/watch?budget=9", "render watch --budget 9", 409),
    ]:
        response = agent.get(f"/v1/{url}")
        assert (response.status_code, response.json()) == (status, person.json(*args.split()))
    bad = {"id": "a", "weight": "urgent"}
    assert agent.post("/v1/place", json=bad).json() == person.store.place(bad)
    assert len(person.store.history()["records"]) == 1


def test_every_refusal_is_json(agent):
    assert refusal(agent.get("/v1/nothing")) == (404, "not_found")
    assert refusal(agent.get("/v1/commit")) == (405, "method_not_allowed")
    assert refusal(agent.post("/v1/observe/male", content="x")) == (404, "unknown_source")
    for url in ("feedback?wait=-1", "feedback?actor=user", "state?at=1&at=2", "observations?x"):
        assert refusal(agent.get(f"/v1/{url}")) == (400, "invalid_request")


def test_a_body_over_the_limit_is_refused_unread(person, agent):
    for path, size in (("commit", 9 << 20), ("observe/mail", 37 << 20)):
        line = HTTPConnection(person.listen, timeout=30)
        line.request("POST", f"/v1/{path}", headers={**agent.headers, "Content-Length": size})
        response = line.getresponse()
        assert (response.status, json.load(response)["error"]["code"]) == (413, "invalid_request")
        line.close()


def test_each_route_needs_a_token_and_a_read_only_one_only_renders(person, agent, caplog):
    paths = agent.get("/v1/openapi.json").json()["paths"]
    calls = [(m, p.replace("{name}", "watch")) for p in paths if "/w/" not in p for m in paths[p]]
    secret = token(person, "watch", read_only=True)
    with caller(person, secret) as widget, caller(person, "fold_mistyped") as stranger:
        assert {refusal(stranger.request(*call)) for call in calls} == {(401, "unauthorized")}
        allowed = [call for call in calls if widget.request(*call).status_code != 403]
    assert allowed == [("get", "/v1/render/watch")]
    assert caplog.text.count("refused a call") == 1 and "fold_mistyped" not in caplog.text


def test_a_widget_reads_by_url_until_it_is_revoked(person, agent):
    person.commit(ask("visa", title="补*材料*"))
    url = f"/w/{token(person, 'watch', read_only=True)}"
    writing = agent.headers.pop("Authorization").split()[1]
    before = person.store.history()
    lines = agent.get(f"{url}/watch")
    assert (lines.text, lines.headers["content-type"]) == (
        "#1 补*材料*",
        "text/plain; charset=utf-8",
    )
    assert agent.get(f"{url}/watch?format=json").json()["lines"] == ["#1 补*材料*"]
    printed = person.run("render", "brief", "--lang", "zh", "--now", person.now.isoformat()).stdout
    assert agent.get(f"{url}/brief?lang=zh&format=markdown").text + "\n" == printed
    assert agent.get(f"{url}/handoff?format=json").json() == agent.get(f"{url}/handoff").json()
    assert refusal(agent.get(f"{url}/watch?format=png")) == (409, "invalid_request")
    assert person.store.history() == before

    assert refusal(agent.get(f"/w/{writing}/watch")) == (403, "forbidden")
    person.run("token", "revoke", "watch")
    assert refusal(agent.get(f"{url}/watch")) == (404, "not_found")


def test_pictures_and_speech(person):
    person.commit(ask("visa"))
    with EdgeService() as edge, agent_online(person, edge.table) as agent:
        picture = agent.get("/v1/render/overview")
        assert picture.content.startswith(b"\x89PNG") and picture.headers["fold-pages"] == "1"
        assert refusal(agent.get("/v1/render/overview?page=2")) == (409, "invalid_request")
        edge.always = 403
        assert refusal(agent.get("/v1/render/voice?format=ogg")) == (503, "voice_failed")
        edge.always = None
        assert agent.get("/v1/render/voice?format=ogg").content.startswith(b"OggS")


def test_long_polls_hold_no_threads_and_leave_room_for_writes(person, agent, monkeypatch):
    def full():
        return agent.get("/v1/feedback?wait=1").status_code == 429

    seated, hang_up = threading.Semaphore(0), waiting._hang_up
    monkeypatch.setattr(waiting, "_hang_up", lambda request: seated.release() or hang_up(request))
    with ExitStack() as stack:
        lines, earlier = [], set(threading.enumerate())  # other tests leave some
        for _ in range(MOST_WAITING):
            lines.append(poll(person, agent, stack))
            assert seated.acquire(timeout=60)  # one at a time, so that the pool does not grow
        assert full()
        assert len(set(threading.enumerate()) - earlier) < MOST_WAITING // 2
        assert agent.post("/v1/place", json=ask("fare")).status_code == 200

        lines[-1].sock.shutdown(socket.SHUT_RDWR)  # a caller that hangs up frees its place
        wait_for(lambda: not full())
        person.annotate("fare", "yes")
        heard = [json.load(line.getresponse())["annotations"][0]["text"] for line in lines[:-1]]
    assert heard == ["yes"] * (MOST_WAITING - 1)


def test_a_token_revoked_during_a_long_poll_hears_nothing(person, agent):
    with ExitStack() as stack:
        line = poll(person, agent, stack)
        assert agent.get("/v1/feedback?wait=1").json() == {"annotations": []}
        Tokens(person.home).revoke("travel")
        person.store.append("private")
        assert line.getresponse().status == 401


def test_a_sub_path_may_be_passed_on(person):
    with agent_online(person, top='public_url = "https://example.org/my/fold"') as agent:
        assert agent.get("/my/fold/v1/state").json() == agent.get("/v1/state").json()


def test_damaged_tokens_admit_no_one_and_name_no_path(person, agent, caplog):
    (person.path / "tokens.json").write_text("{")
    response = agent.get("/v1/state")
    assert refusal(response) == (503, "tokens_damaged") and str(person.path) not in response.text
    assert "tokens.json is damaged" in caplog.text


def test_serve_needs_no_channel_and_answers_long_polls_as_it_stops(person):
    person.configure("")
    secret = token(person, "travel")
    with person.serving() as process, caller(person, secret) as agent, ExitStack() as stack:
        line = poll(person, agent, stack)
        assert agent.get("/v1/feedback?wait=1").status_code == 200
        process.terminate()
        assert json.load(line.getresponse()) == {"annotations": []}
    assert secret not in person.log.read_text()


def test_with_a_token_a_port_in_use_is_an_error(person):
    person.configure("")
    token(person, "travel")
    host, port = person.listen.split(":")
    with socket.create_server((host, int(port))):
        assert person.json("serve")["error"]["code"] == "cannot_listen"
