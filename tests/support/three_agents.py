"""A shell script, an MCP client and a LangChain agent ask one person, through a real ntfy."""

import asyncio
import time
from concurrent.futures import ThreadPoolExecutor

from fold import langchain_tools
from tests.support.models import call, langchain_agent, over_http, told
from tests.support.ntfy import text
from tests.support.processes import wait_for

ASKED = {
    "deploy": ("Ship v2.8 tonight?", ["Ship", "Wait"]),
    "travel": ("Book the 480 fare?", ["Book", "Wait"]),
    "house": ("锅炉周五修，行吗？", ["行", "改天"]),
}
REPORT = {"weight": "critical", "kind": "in-progress"}
TIMEOUT = 120


def shell(person, question, choices):
    person.json("place", "deploy", "--weight=critical", "--kind=in-progress", "--actor=deploy")
    flags = [f"--choice={label}" for label in choices]
    done = person.run("ask", question, *flags, "--actor=deploy", "--timeout", TIMEOUT)
    assert done.returncode == 0, done
    return done.stdout.strip(), time.monotonic()


async def connector(person, secret, question, choices):
    async with over_http(person, secret, in_url=True) as client:
        await call(client, "fold_place", declarations=[{"id": "travel", **REPORT}])
        answer = await call(client, "fold_ask", question=question, choices=choices, timeout=TIMEOUT)
        return answer["answer"], time.monotonic()


def framework(person, question, choices):
    agent = langchain_agent(
        langchain_tools(person.store, "house"),
        ("fold_place", {"declarations": [{"id": "house", **REPORT}]}),
        ("fold_ask", {"question": question, "choices": choices, "timeout": TIMEOUT}),
    )
    return told(agent.invoke({"messages": [("user", "Go")]}))[-1]["answer"], time.monotonic()


def day(person, phone, secret):
    """By agent, in the order of the taps: its answer, and the seconds that it took to come."""
    agents = {
        "deploy": lambda: shell(person, *ASKED["deploy"]),
        "travel": lambda: asyncio.run(connector(person, secret, *ASKED["travel"])),
        "house": lambda: framework(person, *ASKED["house"]),
    }
    waiting, answers = {}, {}

    def alert(name):
        return next((shown for shown in phone.alerts() if ASKED[name][0] in text(shown)), None)

    with ThreadPoolExecutor(3) as pool:
        for name, agent in agents.items():
            waiting[name] = pool.submit(agent)
            wait_for(lambda name=name: alert(name) or waiting[name].done())

        # They ask for 108 between them, and the person has 64.
        board = person.store.state()["root"]
        assert sorted(item["owner"] for item in board["items"]) == sorted([*ASKED, *ASKED])
        assert board["used"] == board["budget"] == 64

        for name, label in (("travel", "Wait"), ("house", "行"), ("deploy", "Ship")):
            assert not any(agent.done() for agent in waiting.values())
            shown, tapped = alert(name), time.monotonic()
            phone.tap(shown, label)
            answer, heard = waiting.pop(name).result(TIMEOUT)
            answers[name] = answer, heard - tapped

    wait_for(lambda: not phone.alerts())
    return answers
