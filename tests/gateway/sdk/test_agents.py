"""Waiting for the person from elsewhere: questions, feedback, MCP, hooks and `connect`."""

import asyncio
import json
import os
import subprocess
import threading
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

from fold import FoldError, FoldStore, ask
from fold.gateway.store.journal import Journal
from fold.kernel.requests import annotate_request
from tests.support import models
from tests.support.agents import CONSOLE
from tests.support.homes import FOLD
from tests.support.hooks import event, items, replies
from tests.support.processes import wait_for
from tests.support.proxy import serving
from tests.support.remote import Relay, answering, elsewhere


def hook(agent, name, *flags, **more):
    done = agent.command("hook", "claude", *flags, stdin=json.dumps(event(name, **more)))
    assert done.returncode == 0
    return json.loads(done.stdout or "{}")


def test_a_waiting_question_outlasts_a_killed_gateway(person, phone):
    agent = elsewhere(person)
    agent.env["FOLD_TIMEOUT"] = "900"  # the kill may cost the placement its answer
    asking = [FOLD, "ask", "Ship?", "--choice", "Ship", "--choice", "Wait", "--timeout", "200"]
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "env": os.environ | agent.env}
    with person.serving() as first, subprocess.Popen(asking, **pipes) as asker:
        try:
            [ring] = wait_for(phone.rings)
            wait_for(
                lambda: person.deliveries()[-1:] and person.deliveries()[-1].status != "unknown"
            )
            first.kill()
            first.wait()
            phone.tap(ring, "Wait")
            with person.serving():
                out, _ = asker.communicate(timeout=120)
        finally:
            asker.kill()
    assert (asker.returncode, out, items(person), person.feedback()) == (0, b"Wait\n", [], [])


def test_a_wait_goes_on_through_an_outage_and_says_so(person):
    person.configure(CONSOLE)
    relay = Relay(person.listen)
    with answering(person), serving(relay) as url, ThreadPoolExecutor() as pool:
        agent = elsewhere(person, url=url)
        relay.before = lambda call: "/changes" in call.path and (503, b"restarting")
        waiting = pool.submit(agent.store.feedback, wait=120)
        wait_for(lambda: agent.warnings)
        # Silence at the deadline would pass for "the person said nothing".
        with pytest.raises(FoldError, match="not available"):
            FoldStore(url=url, token=agent.token, warn=lambda _: None).feedback(wait=0.01)
        relay.before = lambda call: None
        wait_for(lambda: any("after=" in call.path for call in relay.calls))
        person.store.append("hello")
        assert waiting.result(60)["annotations"][0]["text"] == "hello"
    assert len(agent.warnings) == 1 and "Still waiting" in agent.warnings[0]


def test_a_timeout_and_a_cancel_take_the_question_down(served, agent):
    done = agent.command("ask", "Ship?", "--timeout", "0.1")
    assert (done.returncode, done.stdout, items(served)) == (3, "", [])
    over = threading.Event()
    with ThreadPoolExecutor() as pool:
        asking = pool.submit(ask, agent.store, "Ship?", cancelled=over.is_set)
        wait_for(lambda: items(served))
        over.set()
        assert (asking.result(60)["status"], items(served)) == ("cancelled", [])


def test_a_reply_between_the_last_look_and_the_closing_is_the_answer(served):
    relay, late = Relay(served.listen), ["yes"]

    def reply_first(call):
        if "unchanged_since" in call.path and late:
            served.store.annotate("1", late.pop())

    relay.before = reply_first
    relay.lose = lambda call: b"ann-1" in call.body and relay.calls[-2].body != call.body
    with serving(relay) as url:
        result = ask(elsewhere(served, url=url).store, "Ship?", timeout=0.01)
    assert (result["answer"], served.feedback(), items(served)) == ("yes", [], [])


def test_mcp_on_standard_input_serves_a_gateway(served, agent):
    async def play():
        async with models.over_stdio(agent, "agent") as client:
            with models.answering(served, "Book"):
                return await models.call(client, "fold_ask", question="Book?", choices=["Book"])

    assert asyncio.run(play())["answer"] == "Book"


def test_each_session_gets_its_own_replies_and_their_files(served, agent):
    hello = hook(agent, "SessionStart")["hookSpecificOutput"]["additionalContext"]
    hook(agent, "UserPromptSubmit", session="s2")
    first = served.store.history()["records"][0]["actor"]
    assert first.startswith("laptop/claude/claude-") and f"--actor {first}`" in hello
    placed = {"declarations": [{"id": "plan"}]}
    agent.store.place(placed["declarations"], "laptop/claude")
    hook(agent, "PostToolUse", session="s2", tool_name="mcp__fold__fold_place", tool_input=placed)

    served.home.small_files.write("attachments/x.jpg", b"\xff\xd8")
    file = {"path": "attachments/x.jpg", "name": "x.jpg", "media_type": "image/jpeg", "bytes": 2}
    Journal(served.home).write(annotate_request("n", "plan", "so", attachments=[file]), served.now)
    served.annotate("1", "also the docs")
    assert [reply["text"] for reply in replies(hook(agent, "Stop"))] == ["also the docs"]
    assert hook(agent, "Stop") == {}
    [reply] = replies(hook(agent, "PostToolUse", session="s2"))
    [copy] = map(Path, reply["files"])
    assert copy.is_relative_to(agent.path) and copy.read_bytes() == b"\xff\xd8"
    hook(agent, "PermissionRequest")
    assert items(served)[0]["summary"].startswith("Allow Bash? npm test · 08:3")  # their clock


@pytest.mark.parametrize("lost", ["answer", "request"])
def test_a_reply_comes_once_though_its_acknowledgement_was_cut_off(served, lost):
    def acknowledges(call):
        return b"ann-1" in call.body

    relay = Relay(served.listen)
    with serving(relay) as url:
        agent = elsewhere(served, url=url)
        hook(agent, "UserPromptSubmit")
        served.annotate("1", "not on production")
        if lost == "answer":
            relay.lose = acknowledges
        else:
            relay.before = lambda call: acknowledges(call) and (503, b"restarting")
        agent.env["FOLD_TIMEOUT"] = "10"  # it tries again for a tenth of that
        assert "failed" in hook(agent, "PostToolUse")["systemMessage"]
        assert len(served.feedback()) == (lost == "request")
        relay.before = relay.lose = lambda call: None
        told = [replies(hook(agent, "PostToolUse")) for _ in range(2)]
    assert [[reply["text"] for reply in step] for step in told] == [["not on production"], []]
    assert served.feedback() == []


def test_a_listener_outlasts_an_outage_and_wakes_the_agent_with_the_reply_alone(served):
    relay, away = Relay(served.listen), [(503, b"restarting")]
    relay.before = lambda call: "after=" in call.path and away and away.pop()
    with serving(relay) as url, ThreadPoolExecutor() as pool:
        agent = elsewhere(served, url=url)
        hook(agent, "Stop")
        stop = json.dumps(event("Stop"))
        listening = pool.submit(agent.run, "hook", "claude", "--listen", stdin=stop)
        wait_for(lambda: not away)
        served.annotate("1", "carry on")
        done = listening.result()
    assert done.returncode == 2 and done.stderr.startswith("The user replied")
    assert [reply["text"] for reply in replies({"reason": done.stderr})] == ["carry on"]
    assert (served.feedback(), items(served)[0]["kind"]) == ([], "in-progress")


def test_a_reply_that_was_taken_reaches_the_agent_though_the_gateway_then_fails(served):
    relay = Relay(served.listen)
    with serving(relay) as url:
        agent = elsewhere(served, url=url)
        hook(agent, "Stop")
        served.annotate("1", "carry on")
        relay.before = lambda call: b"Working" in call.body and (404, b"")
        assert replies(hook(agent, "UserPromptSubmit"))[0]["text"] == "carry on"
        assert list(hook(agent, "UserPromptSubmit")) == ["systemMessage"]


def test_connect_keeps_the_token_out_of_settings_and_commands(served, agent, themselves, tmp_path):
    user = tmp_path / "user"
    for machine in (agent, themselves):
        machine.env |= dict.fromkeys(("HOME", "CLAUDE_CONFIG_DIR"), str(user))
    assert "answer its own questions" in themselves.command("connect", "claude").stderr
    assert "cannot approve" in agent.command("connect", "claude", "--approve", "phone").stderr
    assert not user.exists()

    done = agent.run("connect", "claude", "--wake")
    holding = [
        path for path in user.rglob("*") if path.is_file() and agent.token in path.read_text()
    ]
    assert [(path.name, path.stat().st_mode & 0o777) for path in holding] == [("fold-token", 0o600)]
    assert agent.token not in done.stdout + done.stderr
    assert "laptop/claude" in (user / ".claude.json").read_text()
    [group] = json.loads((user / "settings.json").read_text())["hooks"]["Stop"]
    report, listen = (handler["command"] for handler in group["hooks"])
    said = event("Stop", last_assistant_message=f"It is {agent.token}")
    env = os.environ | {"FOLD_TIMEOUT": "60"}
    how = {"shell": True, "input": json.dumps(said), "env": env, "text": True, "timeout": 120}
    subprocess.run(report, **how)
    assert items(served)[0]["summary"] == "It is ***"
    served.annotate("1", "carry on")
    woken = subprocess.run(listen, capture_output=True, **how)
    assert woken.returncode == 2 and "carry on" in woken.stderr

    del agent.env["FOLD_TOKEN"]
    assert agent.command("connect", "claude", "--undo").returncode == 0
    assert not [path for path in user.rglob("*") if path.is_file()]
