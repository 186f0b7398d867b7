"""Agents in real frameworks and clients, with a script in place of a model."""

import json
import os
import threading
from contextlib import asynccontextmanager, contextmanager

import httpx2
import mcp
from mcp.client.streamable_http import streamable_http_client

from tests.support.homes import FOLD
from tests.support.processes import wait_for

os.environ |= {
    "LANGSMITH_TRACING": "false",
    "LANGSMITH_TRACING_V2": "false",
    "LANGCHAIN_TRACING_V2": "false",
    "OPENAI_AGENTS_DISABLE_TRACING": "1",
}


def langchain_agent(tools, *calls):
    from langchain.agents import create_agent
    from langchain_core.language_models import GenericFakeChatModel
    from langchain_core.messages import AIMessage

    from fold import FOLD_SYSTEM_PROMPT

    class Scripted(GenericFakeChatModel):
        def bind_tools(self, tools, **_):
            return self

    turns = [
        AIMessage("", tool_calls=[{"name": name, "args": arguments, "id": str(n)}])
        for n, (name, arguments) in enumerate(calls)
    ]
    model = Scripted(messages=iter([*turns, AIMessage("done")]))
    return create_agent(model, tools, system_prompt=FOLD_SYSTEM_PROMPT)


def told(state):
    """What a LangChain agent's model got back from its tools."""
    return [json.loads(message.content) for message in state["messages"] if message.type == "tool"]


def over_stdio(person, actor, **how):
    command = mcp.StdioServerParameters(
        command=FOLD, args=["mcp", "--actor", actor], env=os.environ | person.env
    )
    return mcp.Client(command, **how)


@asynccontextmanager
async def over_http(person, secret, *, in_url=False, **how):
    url = f"http://{person.listen}/mcp" + (f"/{secret}" if in_url else "")
    headers = {} if in_url else {"Authorization": f"Bearer {secret}"}
    async with (
        httpx2.AsyncClient(headers=headers, trust_env=False, verify=False, timeout=60) as http,
        mcp.Client(streamable_http_client(url, http_client=http), **how) as client,
    ):
        yield client


async def call(client, name, **arguments):
    result = await client.call_tool(name, arguments)
    answer = json.loads(result.content[0].text)
    assert result.is_error == (answer.get("accepted") is False)
    return answer


def questions(person):
    return [item for item in person.store.state()["root"]["items"] if item["kind"] == "needs-you"]


@contextmanager
def answering(person, text):
    """The person answers the next question."""

    def answer():
        (item,) = wait_for(lambda: questions(person))
        assert person.store.annotate(item["id"], text)["accepted"]

    thread = threading.Thread(target=answer, daemon=True)
    thread.start()
    yield
    thread.join()
