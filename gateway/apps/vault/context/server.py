"""The vault's MCP server. It keeps the index and the models warm between calls."""

import asyncio
import inspect
import json
import logging
import threading
from collections.abc import Callable
from datetime import datetime
from typing import Any

from mcp import types
from mcp.server.lowlevel import Server
from pydantic import ValidationError

from fold import FoldError, __version__
from fold.gateway.apps.vault.context.tools import INSTRUCTIONS, TOOLS
from fold.gateway.apps.vault.schemas import explain
from fold.gateway.apps.vault.search.warm import WarmIndex
from fold.gateway.apps.vault.vault import Vault
from fold.gateway.base.mcp_stdio import serve_stdio
from fold.gateway.base.text import storable


def vault_server(vault: Vault, clock: Callable[[], datetime]) -> Server[Any]:
    warm, turn = WarmIndex(vault), threading.Lock()

    def call(name: str, arguments: dict[str, Any]) -> list[str]:
        if name not in TOOLS:
            raise FoldError("unknown_tool", f"The tools are {', '.join(TOOLS)}.")
        try:
            tool = TOOLS[name].model_validate(arguments)
        except ValidationError as error:
            problem = "; ".join(map(explain, error.errors())).replace("setting", "argument")
            raise FoldError("invalid_request", f"{problem}.") from None
        with turn:
            return tool.answer(warm.latest(), clock())

    async def list_tools(*_: object) -> types.ListToolsResult:
        tools = [
            types.Tool(
                name=name,
                description=" ".join((inspect.getdoc(tool) or "").split()),
                input_schema={**tool.model_json_schema(), "description": "The arguments."},
                annotations=types.ToolAnnotations(
                    read_only_hint=not tool.writes, destructive_hint=False, open_world_hint=False
                ),
            )
            for name, tool in TOOLS.items()
        ]
        return types.ListToolsResult(tools=tools)

    async def call_tool(_: object, wanted: types.CallToolRequestParams) -> types.CallToolResult:
        try:
            texts = await asyncio.to_thread(call, wanted.name, wanted.arguments or {})
            failed = False
        except FoldError as error:
            texts, failed = [json.dumps(error.refusal(), ensure_ascii=False)], True
        blocks: list[types.ContentBlock] = [types.TextContent(text=storable(t)) for t in texts]
        return types.CallToolResult(content=blocks, is_error=failed)

    return Server(
        "fold-vault",
        version=__version__,
        instructions=INSTRUCTIONS,
        on_list_tools=list_tools,
        on_call_tool=call_tool,
    )


def serve(vault: Vault, clock: Callable[[], datetime]) -> None:
    logging.getLogger("mcp").setLevel(logging.WARNING)
    asyncio.run(serve_stdio(vault_server(vault, clock)))
