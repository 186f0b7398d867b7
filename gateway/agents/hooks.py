"""What a coding agent's hook events mean: one item for its session, and replies on the way back."""

import json
import os
import re
import shlex
import time
import zlib
from collections.abc import Sequence
from datetime import datetime
from functools import cached_property
from pathlib import Path

from fold.gateway.agents.ask import ASK_PREFIX, accepted, only_seen, placement
from fold.gateway.agents.hooks_permission import PERMIT_PREFIX, Approval, Permission, masked
from fold.gateway.files import replace_file
from fold.gateway.store.api import shorten
from fold.gateway.store.glance import Glance, Wanted
from fold.gateway.store.keeper import Keeper
from fold.kernel.checks import MAX_SUMMARY, MAX_TITLE
from fold.kernel.errors import FoldError, Json, invalid
from fold.kernel.model import Annotation, Item
from fold.kernel.requests import Request
from fold.renderers.words import Words

QUESTION_TOOL = "AskUserQuestion"
LISTEN_SECONDS = 8 * 3600
_PLACE_TOOL = "mcp__fold__fold_place"
_ROOM = 9000  # UTF-16 units; Claude Code passes on 10,000 characters
_WHOLE = 2000  # code points of a long text that the item's details keep
_AWAITED = f"({ASK_PREFIX}|{PERMIT_PREFIX})[0-9a-f]{{12}}"
_PENDING = Wanted(pending=True)
_DIALOGS = ("permission_prompt", "elicitation_dialog")
_DENIED = "The user denied this through Fold."
_HEADING = (
    "The user replied through Fold. Each line below is one reply, as JSON; they are already "
    "acknowledged. `answering` is what the user was looking at."
)


class Session:
    """One running agent. Its name is its item's id and, as far as a token lets it be, its actor."""

    def __init__(self, keeper: Keeper, agent: str, event: Json) -> None:
        self._keeper, self._event = keeper, event
        if not (key := self._text("session_id")):
            raise invalid("the hook's input", "has no session_id.")
        self.name = f"{agent}-{zlib.crc32(key.encode()):08x}"
        self._run = keeper.scratch()
        self._kind, self._tool = self._text("hook_event_name"), self._text("tool_name")

    @cached_property
    def _words(self) -> Words:
        return Words(self._keeper.language())

    @property
    def _actor(self) -> str:
        return self._keeper.actor(self.name)

    def handle(self, approval: Approval) -> Json | None:
        """What to print for the agent, if anything."""
        match self._kind:
            case "SessionStart":
                return self._start()
            case "UserPromptSubmit":
                self._drop_requests("main")
                replies = self._replies()  # first, or our own change would make them stale
                self._work(holding=replies)
                return self._context(replies)
            case "PostToolUse" | "PostToolUseFailure":
                return self._step()
            case "PreToolUse" | "PermissionRequest" if self._tool == QUESTION_TOOL:
                if not self._waits_for_this(self._item()):
                    self._need(_first_question(self._event) or self._words("hooks.asks"))
            case "PermissionRequest":
                return self._permission(approval)
            case "Notification" if self._text("notification_type") in _DIALOGS:
                if not (_waits_for(self._item()) or self._requests()):
                    self._need(self._text("message") or self._words("hooks.asks"))
            case "Stop":
                return self._stop()
            case "StopFailure":
                self._show("fyi", self._words("hooks.failed", error=self._text("error") or "?"))
            case "SessionEnd":
                self._end()
        return None

    def listen(self, seconds: float = LISTEN_SECONDS) -> str:
        """Wait for replies to an agent that has stopped, until a later listener takes over."""
        mark, token = self._folder() / f"listener.{self.name}", os.urandom(8)
        replace_file(mark, token)
        parent, replies = os.getppid(), ""

        def heard() -> bool:
            nonlocal replies
            item = self._item()
            if item and item.kind != "in-progress" and not _waits_for(item):
                replies = self._replies()
            return bool(replies)

        def relieved() -> bool:
            return _read(mark) != token or os.getppid() != parent

        self._keeper.watch(heard, time.monotonic() + seconds, relieved)
        if replies:
            self._work(holding=replies)
        return replies

    def _start(self) -> Json | None:
        if self._text("source") != "compact" or not self._item():  # that comes in mid-task
            self._show("fyi", self._words("hooks.ready"), "low")
        hello = (
            f"Fold shows this session to the user as the item `{self.name}`, and keeps it current. "
            f"Give `--actor {shlex.quote(self._actor)}` to any `fold` command, so that replies "
            "find this session."
        )
        return self._context(f"{hello}\n{self._replies()}".strip())

    def _step(self) -> Json | None:
        item, inner = self._item(), self._text("agent_id")
        if self._requests():
            (self._run / self._request_mark()).unlink(missing_ok=True)
        if self._tool == _PLACE_TOOL and self._kind == "PostToolUse":
            self._claim()
        replies = "" if inner else self._replies()  # a subagent would keep them
        if _waits_for(item):
            if self._waits_for_this(item) or _waits_for(item) == self._waiter(""):
                self._work(holding=replies)
        elif not inner and (not item or item.kind != "in-progress" or item.expiring(_now())):
            self._work(holding=replies)
        return self._context(replies)

    def _stop(self) -> Json | None:
        self._drop_requests("main")
        # This cannot loop, even while `stop_hook_active`: each reply is handed over once.
        if replies := self._replies():
            self._work(holding=replies)
            return {"decision": "block", "reason": replies}
        message = self._text("last_assistant_message")
        lines = [text for line in message.splitlines() if (text := line.strip(" \t#*>-"))]
        if lines and lines[-1].endswith(("?", "？")):  # often only an offer, so it does not ring
            last = re.split(r"(?<=[.!])\s+|(?<=[。！])", lines[-1])[-1]
            self._show("needs-you", last, whole=message)
        else:
            self._show("done", lines[0] if lines else self._words("hooks.finished"), whole=message)
        return None

    def _permission(self, approval: Approval) -> Json | None:
        request = Permission(self._tool or "?", self._event.get("tool_input"), self._words)
        if request.can_go_to(self._keeper, approval.channels):
            self._show("in-progress", self._words("hooks.deciding"))
            mark = self._folder() / self._request_mark()
            mark.touch()
            try:
                behavior = request.put(
                    self._keeper, self._actor, self._project(), approval, lambda: not mark.exists()
                )
                if not mark.exists():  # the terminal was quicker
                    return None
            finally:
                mark.unlink(missing_ok=True)
            if behavior:
                self._work(holding=behavior)
                why = {"message": _DENIED} if behavior == "deny" else {}
                return self._specific(decision={"behavior": behavior, **why})
        self._need(self._words("hooks.permission", tool=request.tool, what=request.gist))
        return None

    def _request_mark(self) -> str:
        """The name of a file that exists while this call's request waits on the phone."""
        call = json.dumps([self._tool, self._event.get("tool_input")], sort_keys=True)
        who = "inner" if self._text("agent_id") else "main"
        return f"request.{self.name}.{who}.{zlib.crc32(call.encode()):08x}"

    def _requests(self, whose: str = "") -> list[Path]:
        names = os.listdir(self._run) if self._run.is_dir() else []
        return [self._run / n for n in names if n.startswith(f"request.{self.name}.{whose}")]

    def _drop_requests(self, whose: str = "") -> None:
        for mark in self._requests(whose):
            mark.unlink(missing_ok=True)

    def _end(self) -> None:
        self._drop_requests()
        (self._run / f"listener.{self.name}").unlink(missing_ok=True)
        if self._item():
            gone = {"id": self.name, "relation": "withdraw", "reason": "The session ended."}
            accepted(self._keeper.write(placement([gone], self._actor)))

    def _work(self, holding: str = "") -> None:
        """`holding` is acknowledged already, so no failure here may keep it from the agent."""
        try:
            self._show("in-progress", self._words("hooks.working"))
        except FoldError:
            if not holding:
                raise

    def _need(self, text: str) -> None:
        # With its time, the same request made again is a new one, and rings again.
        tail = f" · {self._keeper.moment(None):%H:%M:%S}"
        self._show("needs-you", text, "high", tail=tail, waiter=self._waiter(self._tool))

    def _show(
        self,
        kind: str,
        text: str,
        weight: str = "normal",
        *,
        whole: str = "",
        tail: str = "",
        waiter: str = "",
    ) -> None:
        whole = masked(whole or text)
        summary = shorten(" ".join(masked(text).split()), MAX_SUMMARY - len(tail))
        sources = [{"channel": "hook", "ref": waiter}] if waiter else []
        if whole != summary:
            sources.append({"channel": "agent", "ref": "said", "quote": shorten(whole, _WHOLE)})
        item = self._item()
        fields = {
            "id": self.name,
            "title": item.title if item else shorten(self._project(), MAX_TITLE),
            "summary": summary + tail,
            "kind": kind,
            "weight": weight,
            "sources": sources or None,
            "expires": "in:1d",  # a killed agent sends no SessionEnd
        }
        accepted(self._keeper.write(placement([fields], self._actor)))

    def _replies(self) -> str:
        """Read and acknowledged as one step, since hooks of one session run side by side."""
        lines: list[str] = []

        def take(glance: Glance) -> Request | None:
            lines.clear()
            taken, room = [], _ROOM
            for note, item in self._mine(glance):
                if not only_seen(note):
                    line = _line(note, item, self._files(note))
                    if (room := room - len(line.encode("utf-16-le")) // 2 - 1) < 0 and lines:
                        break  # the rest come at the next step
                    lines.append(line)
                taken.append(note.id)
            return placement([], self._actor, taken) if taken else None

        if self._mine(self._keeper.glance(_PENDING)):
            accepted(self._keeper.place_if(_PENDING, take))
        return "\n".join([_HEADING, *lines]) if lines else ""

    def _files(self, note: Annotation) -> Sequence[Path | str]:
        try:
            return self._keeper.files_of(note)
        except FoldError as error:  # the words must not wait on a file for ever
            return [f"(not fetched: {error.message})"]

    def _mine(self, glance: Glance) -> list[tuple[Annotation, Item]]:
        def ours(item: Item) -> bool:
            claimed = _read(self._run / item.id).decode(errors="replace")
            return claimed == self.name if claimed else item.owner == self._actor

        return [
            (note, item)
            for note, item in glance.pending()
            if ours(item)
            and not (item.active and re.fullmatch(_AWAITED, item.id))  # its asker is waiting
        ]

    def _claim(self) -> None:
        """Every session's MCP server writes as one actor; only this event tells them apart."""
        given, shared = (
            self._event.get("tool_input"),
            self._keeper.actor(self.name.partition("-")[0]),
        )
        names = re.findall(r'"id": "([a-z0-9-]{1,64})"', json.dumps(given))
        for item in self._keeper.glance(Wanted(tuple(names))).items.values():
            if item.id in names and item.owner == shared:
                replace_file(self._folder() / item.id, self.name.encode())

    def _folder(self) -> Path:
        return self._keeper.scratch(make=True)

    def _item(self) -> Item | None:
        item = self._keeper.glance(Wanted((self.name,))).items.get(self.name)
        return item if item and item.active else None

    def _waiter(self, tool: str) -> str:
        return f"{self._text('agent_id') or 'main'}/{tool}"

    def _waits_for_this(self, item: Item | None) -> bool:
        return _waits_for(item) == self._waiter(self._tool)

    def _project(self) -> str:
        here = Path(self._text("cwd") or ".").absolute()
        root = next((p for p in (here, *here.parents) if os.path.exists(p / ".git")), here)
        return (here if root == Path.home() else root).name.strip() or self.name

    def _context(self, text: str) -> Json | None:
        return self._specific(additionalContext=text) if text else None

    def _specific(self, **fields: object) -> Json:
        return {"hookSpecificOutput": {"hookEventName": self._kind, **fields}}

    def _text(self, name: str) -> str:
        value = self._event.get(name)
        return value.encode(errors="replace").decode().strip() if isinstance(value, str) else ""


def _waits_for(item: Item | None) -> str | None:
    """Which agent and tool an open dialog belongs to. Others may finish while it is open."""
    sources = item.sources if item and item.needs_you else ()
    return next((source["ref"] for source in sources if source["channel"] == "hook"), None)


def _first_question(event: Json) -> str:
    match event.get("tool_input"):
        case {"questions": [{"question": str(text)}, *_]}:
            return text.strip()
    return ""


def _line(note: Annotation, item: Item, files: Sequence[Path | str]) -> str:
    seen = note.seen or item.to_json(("title", "summary"))
    reply: Json = {"item": item.id, "answering": [seen["title"], seen["summary"]]}
    if item.id.startswith(PERMIT_PREFIX):
        reply["note"] = "That permission request is over. This reply grants nothing."
    elif note.is_stale(item):
        reply["stale"] = True
    if files:
        reply["files"] = list(map(str, files))
    reply |= {name: value for name in ("part", "refers_to") if (value := getattr(note, name))}
    text = note.text
    while True:
        line = json.dumps({"id": note.id, "text": text, **reply}, ensure_ascii=False)
        if len(line.encode("utf-16-le")) // 2 < _ROOM or not text:
            return line
        text = text[: len(text) * 9 // 10]
        reply["cut"] = f"`fold history --item {item.id}` has the whole text."


def _read(path: Path) -> bytes:
    try:
        return path.read_bytes()
    except FileNotFoundError:
        return b""


def _now() -> datetime:
    return datetime.now().astimezone()
