"""One session of a coding agent: its item is kept true, and replies go back to it."""

import os
import time
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import datetime, timedelta
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING

from fold.gateway.agents.hooks import life
from fold.gateway.agents.hooks.dialects import DIALECTS, MAIN, Event
from fold.gateway.agents.hooks.replies import Replies
from fold.gateway.agents.hooks.state import State, StateFile, Waiter
from fold.gateway.base.masking import fit_to_show
from fold.gateway.sdk.backend import StoreBackend, accepted, placement, shorten
from fold.gateway.sdk.items_view import ItemQuery
from fold.kernel.checks import MAX_BODY, MAX_SUMMARY, MAX_TITLE
from fold.kernel.errors import FoldError, Json, invalid
from fold.kernel.model import Item

if TYPE_CHECKING:
    from fold.gateway.agents.hooks.wording import KeptWords

_STEPS = ("SessionStart", "UserPromptSubmit", "PostToolUse", "PostToolUseFailure")
_ENDS = ("Stop", "StopFailure", "SubagentStop", "Interrupt", "Said", "SessionEnd")
_RENEW_AT = timedelta(hours=23)  # left of an item's day; each renewal costs the hook time


class Session:
    """One running agent. Its name is its item's id, and the end of its actor's."""

    def __init__(
        self,
        backend: StoreBackend,
        agent: str,
        sent: Json,
        ring_after: int,
        config: Path | None = None,
    ) -> None:
        self._config = config
        self.backend, self._agent, self.ring_after = backend, agent, ring_after
        self.dialect = DIALECTS[agent]
        self.event: Event = self.dialect.read(sent)
        if not (key := self.event.text("session_id")):
            raise invalid("the hook's input", "has no session_id.")
        self.name = f"{agent}-{zlib.crc32(key.encode()):08x}"
        self.holding = False  # an answer, which a failure to show the item must not lose
        self.unseen = False  # the agent has gone on without this hook, so it can be told nothing

    @cached_property
    def words(self) -> "KeptWords":
        from fold.gateway.agents.hooks.wording import KeptWords  # many events need none

        return KeptWords(self.backend, self._config)

    @cached_property
    def file(self) -> StateFile:
        return StateFile(self.backend.scratch(make=True), self.name)

    @cached_property
    def actor(self) -> str:
        """AGENT/SESSION, which makes it one owner with the MCP server, whose actor is AGENT."""
        item = self._item
        if item and item.owner == self.backend.actor(self.name):
            return item.owner  # the session has been told this name, and its items bear it
        return f"{self.backend.actor(self._agent)}/{self.name}"

    @cached_property
    def _item(self) -> Item | None:
        return self.backend.read_items(ItemQuery((self.name,))).items.get(self.name)

    def handle(self) -> Json | None:
        """What to print for an event that asks the person nothing."""
        event, dialect = self.event, self.dialect
        if event.kind not in (*_STEPS, *_ENDS):
            return None
        with self.changing() as state:
            if not self.takes_events(state):
                return None
            life.advance(state, event, self._unanswered(state))
            if event.kind == "Stop":
                # This cannot loop: each reply is handed over once.
                told = self.take(state, idle=True) if state.turns < dialect.most_turns() else ""
                return dialect.going_on(event, told) if told else None
            if event.kind not in _STEPS:
                return None
            if event.kind == "PostToolUse" and event.tool.endswith("fold_place"):
                self._replies(state).claim(event.given)
            told = self.take(state) if dialect.hears_at(event) else ""
            if event.kind == "SessionStart":
                self.file.sweep()
                told = f"{self._hello()}\n{told}".strip()
            return dialect.context(event, told)

    def greeting(self) -> Json | None:
        """What to print for this event when the log cannot be read yet."""
        if self.event.kind not in _STEPS:
            return None
        self._item = None
        starts = self.event.kind == "SessionStart"
        return self.dialect.context(self.event, self._hello() if starts else "")

    def _unanswered(self, state: State) -> list[Waiter]:
        ran = self.event.kind in _STEPS[2:]
        if not (prompts := life.prompts_for(state, self.event) if ran else []):
            return []
        from fold.gateway.agents.hooks.desk import unanswered

        return unanswered(self.event, self.dialect, prompts, alone=prompts == state.waiters)

    def takes_events(self, state: State) -> bool:
        """A hook that was slow must not bring back a session that has ended."""
        unknown = state.phase == "new" and not self.dialect.announces_subagents
        begins = self.event.kind in _STEPS[:2] and self.event.who == MAIN
        return begins or not (unknown or state.phase == "ended")

    def take(self, state: State, *, idle: bool = False) -> str:
        """New replies. They are read before the item changes, which would make them stale."""
        if self.unseen:
            return ""
        view = self.backend.read_items(ItemQuery((self.name,), pending=True, askers=self._agent))
        self._item = view.items.get(self.name)  # which saves a read of its own
        told = self._replies(state).take(view, idle=idle)
        self.holding = self.holding or bool(told)
        if told and idle:
            life.work(state)
        return told

    @contextmanager
    def changing(self) -> Iterator[State]:
        """The state, to change. Afterwards the board says what the state does."""
        with self.file.changing() as state:
            vars(self).pop("_item", None)
            asked = {waiter.id: waiter.item for waiter in state.waiters if waiter.item}
            before = [*state.waiters]
            yield state
            life.line_up(state, before, time.time(), self.ring_after)
            for waiter in state.waiters:
                asked.pop(waiter.id, None)
            try:
                self._show(state, tuple(asked.values()))
            except FoldError:
                if not self.holding:
                    raise

    def project(self) -> str:
        if self._item and self._item.active:
            return self._item.title
        here = Path(self.event.text("cwd") or ".").absolute()
        root = next((p for p in (here, *here.parents) if os.path.exists(p / ".git")), here)
        name = (here if root == Path.home() else root).name.strip() or self.name
        return shorten(name, MAX_TITLE)

    def _replies(self, state: State) -> Replies:
        shared = self.backend.actor(self._agent)
        return Replies(self.backend, state, self.dialect.size, self.name, self.actor, shared)

    def _phrase(self, key: str, **values: object) -> str:
        return self.words(key, **values)

    def _hello(self) -> str:
        from shlex import quote

        return (
            f"Fold shows this session to the user as the item `{self.name}`, and keeps it current. "
            f"Give `--actor {quote(self.actor)}` to any `fold` command, so that replies "
            "find this session."
        )

    def _show(self, state: State, moot: tuple[str, ...]) -> None:
        """`moot` are the questions of prompts that are over. Their hooks may have been killed."""
        left = [*self.backend.read_items(ItemQuery(moot)).items.values()] if moot else []
        changes = [_withdrawal(item, "The prompt is over.") for item in left if _present(item)]
        item = self._item if self._item and _present(self._item) else None
        if state.phase == "ended":
            changes += [_withdrawal(item, "The session ended.")] if item else []
        elif state.phase != "new" and (
            fields := self._fields(life.face(state, self._phrase), item)
        ):
            changes.append(fields)
        if changes:
            accepted(self.backend.write(placement(changes, self.actor)))

    def _fields(self, face: life.Face, item: Item | None) -> Json | None:
        """None if the item already says so."""
        summary, body = self._texts(face)
        sources = ({"channel": "hook", "ref": face.waiter},) if face.waiter else ()
        fields = {"summary": summary, "body": body, "kind": face.kind, "weight": face.weight}
        same = item and item.sources == sources and item.to_json(tuple(fields)) == fields
        now = datetime.now().astimezone()
        if item and same and not item.expiring(now):
            return None
        timing: Json = {"ring_after": None}
        if face.waiter:  # each prompt has its whole wait, from when it is the first in line
            anew = not item or item.sources != sources
            timing = {"ring_after": f"in:{self.ring_after}s", "again": True} if anew else {}
        title = item.title if item else self.project()
        own = {"id": self.name, "title": title, "sources": list(sources)}
        # A killed agent sends no SessionEnd, so the item expires.
        if not (item and item.active and item.expires_at and item.expires_at > now + _RENEW_AT):
            own["expires"] = "in:1d"
        return own | fields | timing

    def _texts(self, face: life.Face) -> tuple[str, str | None]:
        summary = shorten(" ".join(fit_to_show(face.text).split()), MAX_SUMMARY - len(face.tail))
        body = fit_to_show(
            face.body or face.text
        )  # before any cut, which could leave half of a secret
        if len(body) > MAX_BODY:
            mark = f"{self.words('hooks.cut', n=len(body))}\n\n"
            body = mark + shorten(body, MAX_BODY - len(mark))
        return summary + face.tail, None if " ".join(body.split()) == summary else body


def _present(item: Item) -> bool:
    """A dismissed one counts: placing it unchanged would do nothing, and it could come back."""
    return item.active or item.dismissed


def _withdrawal(item: Item, why: str) -> Json:
    return {"id": item.id, "relation": "withdraw", "reason": why}
