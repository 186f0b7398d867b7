"""An agent's process, and JSON-RPC to it in which every way of failing becomes a `Problem`."""

import asyncio
import os
import signal
import sys
from collections.abc import Awaitable, Callable
from contextlib import suppress
from pathlib import Path
from typing import Any

from fold.gateway.apps.canvas.agents import Agent, Programs
from fold.gateway.apps.canvas.words import Json, Problem, reason

Handler = Callable[[str, Any, bool], Awaitable[Json | None]]
_AUTH_REQUIRED = -32000
_LAST_WORDS = 600  # bytes of standard error that explain a death
_GRACE = 2  # seconds


class Wire:
    def __init__(self, agent: Agent, process: asyncio.subprocess.Process, handle: Handler) -> None:
        from acp.connection import Connection

        assert process.stdin and process.stdout
        self._agent, self._process = agent, process
        self._connection = Connection(handle, process.stdin, process.stdout)
        self._errors = b""
        self._listening = asyncio.create_task(self._listen())
        self._closing: asyncio.Task[None] | None = None

    @classmethod
    async def start(cls, agent: Agent, programs: Programs, folder: Path, handle: Handler) -> "Wire":
        command = programs.command(agent)
        await asyncio.to_thread(__import__, "acp")  # a second, in which pages must be served
        try:
            process = await asyncio.create_subprocess_exec(
                *command,
                stdin=asyncio.subprocess.PIPE,
                stdout=asyncio.subprocess.PIPE,
                stderr=asyncio.subprocess.PIPE,
                cwd=folder,
                env=programs.environment(),
                start_new_session=True,
            )
        except OSError as error:
            raise Problem("agent_not_started", agent=agent.name, reason=reason(error)) from None
        return cls(agent, process, handle)

    @property
    def alive(self) -> bool:
        return self._process.returncode is None and self._closing is None

    async def request(self, method: str, params: Json, patience: float | None = None) -> Json:
        from acp import RequestError

        name = self._agent.name
        call = asyncio.create_task(self._connection.send_request(method, params))
        try:
            async with asyncio.timeout(patience):
                # A child of the agent may hold its pipe open, so its death is watched for too.
                while self._process.returncode is None and not call.done():
                    await asyncio.wait([call], timeout=0.2)
            await asyncio.wait([call], timeout=0.2)
            if call.done():
                return result if isinstance(result := call.result(), dict) else {}
        except TimeoutError:
            await self.close()
            raise Problem(
                "agent_silent", agent=name, seconds=patience, detail=self._said()
            ) from None
        except RequestError as error:
            if error.code == _AUTH_REQUIRED:
                raise Problem("agent_sign_in", agent=name, command=self._agent.sign_in) from None
            raise Problem("agent_failed", agent=name, detail=_detail(error, error.data)) from None
        except OSError:
            pass
        finally:
            call.cancel()
        await self.close()
        status = self._process.returncode
        raise Problem("agent_died", agent=name, status=status, detail=self._said())

    async def notify(self, method: str, params: Json) -> None:
        with suppress(OSError):  # the request that is waiting reports a death
            await self._connection.send_notification(method, params)

    async def close(self) -> None:
        self._closing = self._closing or asyncio.create_task(self._stop())
        await asyncio.shield(self._closing)

    async def _stop(self) -> None:
        """The end of its input lets an agent save its conversation; then its whole group goes."""
        assert self._process.stdin
        self._process.stdin.close()
        for last in (False, True):
            with suppress(TimeoutError):
                await asyncio.wait_for(self._process.wait(), _GRACE)
            with suppress(ProcessLookupError, PermissionError):
                if sys.platform == "win32":
                    self._process.kill()
                else:
                    os.killpg(self._process.pid, signal.SIGKILL if last else signal.SIGTERM)
        await asyncio.wait([self._listening], timeout=_GRACE)
        self._listening.cancel()
        with suppress(OSError):
            await self._connection.close()

    async def _listen(self) -> None:
        assert self._process.stderr
        while data := await self._process.stderr.read(65536):
            self._errors = (self._errors + data)[-_LAST_WORDS:]

    def _said(self) -> str:
        return self._errors.decode(errors="replace").strip()


def _detail(error: Exception, data: object) -> str:
    more = data.get("details") or data.get("message") if isinstance(data, dict) else data
    return (f"{error}: {more}" if more and str(more) not in str(error) else str(error))[:1000]
