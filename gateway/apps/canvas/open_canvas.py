"""An open canvas: its file, the pages that show it, and its questions, answered one at a time."""

import asyncio
import time
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from fold.gateway.apps.canvas import storage
from fold.gateway.apps.canvas.agents import AGENTS, Programs
from fold.gateway.apps.canvas.canvas_file import CanvasFile
from fold.gateway.apps.canvas.canvas_list import CanvasList
from fold.gateway.apps.canvas.changes import Change
from fold.gateway.apps.canvas.conversation import Conversation
from fold.gateway.apps.canvas.document import AgentId, Card
from fold.gateway.apps.canvas.folder import Folder, picture_type
from fold.gateway.apps.canvas.history import Action, History
from fold.gateway.apps.canvas.markup import Markup
from fold.gateway.apps.canvas.turn import Turn, fail, finish
from fold.gateway.apps.canvas.words import Json, Problem, Words, first_line, reason

_STREAM_EVERY = 0.08  # seconds
_STREAM_SHARE = 0.1  # of the server's time, which a very long answer may take to draw
_SAVE_WITHIN = 1  # seconds, for positions and for an answer that is still coming
_WRITER_PAUSES = (0, 0, 0.02, 0.1)  # seconds before each try, for a program that is halfway through


@dataclass(eq=False, slots=True)
class Page:
    send: Callable[[Json], None]
    active: bool = True


@dataclass(frozen=True, slots=True)
class Surroundings:
    folder: Path  # the canvas's part of the home
    words: Words
    programs: Programs
    canvas_list: CanvasList
    report: Callable[[Problem], None]
    alerts: bool  # whether an unseen answer is passed to Fold

    @property
    def rescued(self) -> Path:
        return self.folder / "rescued"


class OpenCanvas:
    def __init__(self, id: str, path: Path, around: Surroundings) -> None:
        self.id, self._around, self._words = id, around, around.words
        self.file = CanvasFile(path)
        self.canvas = self.file.canvas
        self.folder = Folder(path.parent)
        self.markup = Markup(self.folder, self.id)
        self.history = History(around.folder / "history" / id, around.report)
        self.pages: set[Page] = set()
        self.used_at = time.monotonic()
        self.unsaved = False
        self._failure: OSError | None = None
        self._saving: asyncio.TimerHandle | None = None
        self._streaming: asyncio.TimerHandle | None = None
        self._conversations: dict[AgentId, Conversation] = {}
        self._turn: Turn | None = None
        self._task: asyncio.Task[None] | None = None
        self._closed = False
        self._stamped = True
        self._pause = _STREAM_EVERY
        self._rescue: Path | None = None
        self._html: dict[str, tuple[str, str]] = {}
        for card in self.canvas.cards:
            if card.status == "running":  # the agent may have it already, so it is not sent twice
                self._interrupt(card)
                card.seconds = None
                self._save_soon()
        self._next()

    @property
    def attended(self) -> bool:
        return any(page.active for page in self.pages)

    @property
    def needed(self) -> bool:
        busy = self._task or any(each.starting for each in self._conversations.values())
        return bool(self.pages or busy or self.unsaved or "due" in self.canvas.alerts.values())

    # What pages see.

    def snapshot(self) -> Json:
        return {
            "id": self.id,
            **self._meta(),
            **self.canvas.model_dump(include={"viewport", "links"}),
            "history": self.history.next(self.canvas),
            "cards": [self._view(card) for card in self.canvas.cards],
        }

    def _meta(self) -> Json:
        failure = self._failure and self._words.explain(self._not_saved(self._failure))["message"]
        where = {"folder": str(self.folder.root), "file": str(self.file.path), "unsaved": failure}
        return self.canvas.model_dump(include={"name", "agent", "models", "layer"}) | where

    def _view(self, card: Card) -> Json:
        activity = self._words("activity.queued") if card.status == "queued" else None
        if self._turn and self._turn.card is card and card.status == "running":
            activity = self._turn.activity
        shown = {"title": card.title, "html": self._rendered(card), "activity": activity}
        return card.model_dump(exclude={"session"}) | shown

    def _rendered(self, card: Card) -> str:
        if card.path is not None:
            pictured = card.kind == "file" and picture_type(card.path)
            return self.markup.picture(card.path) if pictured else ""
        source = card.written
        if card.id not in self._html or self._html[card.id][0] != source:
            self._html[card.id] = source, self.markup.html(source)
        return self._html[card.id][1]

    def _tell(self, event: str, **body: Any) -> None:
        for page in self.pages:
            page.send({"event": event, "canvas": self.id, **body})

    def changed(self, *cards: Card, links: bool = False, meta: bool = False) -> None:
        """Save, and then show: what a page has been told is on disk, or a notice says why not."""
        self.save()
        self._patch(*cards, links=links, meta=meta)

    def show(self, back: Change) -> None:
        """Show the change that `back` would undo."""
        if "name" in back.settings:
            self.relist()
        removed = [card.id for card in back.add if not self.canvas.find(card.id)]
        cards = self.canvas.present([*back.remove, *back.fields])
        self._patch(*cards, links=True, meta=bool(back.settings), removed=removed)

    def _patch(self, *cards: Card, links: bool = False, meta: bool = False, **more: Any) -> None:
        present = {card.id for card in self.canvas.cards}
        cards = tuple(card for card in cards if card.id in present)
        if cards:
            more["cards"] = [self._view(card) for card in cards]
        if links:
            more["links"] = [link.model_dump() for link in self.canvas.links]
        if meta:
            more["meta"] = self._meta()
        self._tell("patch", history=self.history.next(self.canvas), **more)

    def arranged(self, moved: Sequence[Json] = ()) -> None:
        self._save_soon()
        if moved:
            self._patch(moved=moved)

    # The file.

    def save(self) -> None:
        failure = None
        try:
            self._write()
        except OSError as error:
            failure = error
        finally:
            if self._saving:
                self._saving.cancel()
            self._saving = None
        if failure:
            self._failed(failure)
        else:
            self._saved()

    def _write(self) -> None:
        """If the file holds what cannot be taken in, go on under a new name beside it."""
        for pause in _WRITER_PAUSES:
            time.sleep(0 if self._failure else pause)
            self.follow()
            if self.file.save():
                return
        path = self.file.path
        if self.file.write_again():
            self._around.report(Problem("written_again", path=path))
        else:
            self.file.save_in(path.parent)
            self._moved()
            self._around.report(Problem("changed_outside", path=path, copy=self.file.path))

    def save_in(self, folder: Path) -> None:
        with storage.writing(folder):
            self.file.save_in(folder)
        self._moved()
        self._saved()

    def follow(self) -> None:
        """Keep up with a file that has been moved, or changed by another program."""
        if self.file.follow():
            self._moved()
            self._save_soon()
        if (back := self.file.take_in()) and back != Change():
            self.history.record("outside", back)
            self.show(back)
            self._around.report(Problem("taken_in", path=self.file.path))
        if self.file.overwritten:
            self._save_soon()

    def restamp(self) -> None:
        """Let the list know the file as it is now, in case it is renamed after a crash."""
        if not self._stamped and not self.unsaved:
            self._stamped = True
            self._around.canvas_list.restamp(self.id)

    def relist(self) -> None:
        self._around.canvas_list.remember(self.file.path, self.canvas.name, self.id)

    def _moved(self) -> None:
        self.relist()
        if self.folder.root != self.file.path.parent:
            self.folder = Folder(self.file.path.parent)
            self.markup = Markup(self.folder, self.id)
        self._tell("patch", meta=self._meta())

    def _saved(self) -> None:
        self.unsaved = self._stamped = False
        if self._failure:
            self._failure = None
            self._tell("patch", meta=self._meta())
        if self._rescue:
            with suppress(OSError):
                self._rescue.unlink()
            self._rescue = None

    def _failed(self, error: OSError) -> None:
        """Keep a copy in the home, in case the canvas is closed before its file can be written."""
        first, self._failure = not self._failure, error
        with suppress(OSError):
            path = self._rescue or storage.fresh_name(self._around.rescued)
            path.parent.mkdir(exist_ok=True)
            storage.write_whole(path, storage.encode(self.canvas), 0o600)
            self._rescue = path
        if first:
            self._tell("patch", meta=self._meta())
            if not self.pages:
                self._around.report(self._not_saved(error))
        self._save_soon()

    def _not_saved(self, error: OSError) -> Problem:
        return Problem("not_saved", path=self.file.path, reason=reason(error))

    def _save_soon(self) -> None:
        self.unsaved = True
        if not self._saving and not self._closed:
            self._saving = asyncio.get_running_loop().call_later(_SAVE_WITHIN, self.save)

    def record_new(self, action: Action, *cards: Card) -> None:
        back = Change(remove=[card.id for card in cards])
        self.history.record(action, back, [card.number for card in cards], cards[0].title)

    # Questions.

    def conversation(self, agent: AgentId) -> Conversation:
        if agent not in self._conversations:
            programs = self._around.programs
            self._conversations[agent] = Conversation(AGENTS[agent], programs, self.file)
        return self._conversations[agent]

    def ask(self, text: str, sources: Sequence[str], reply: str | None = None, **more: Any) -> Card:
        """`reply` names the message that this came in, and is saved in one write with its card."""
        if not text.strip():
            raise Problem("empty")
        card = self.canvas.add("question", sources, text=text, **{"purpose": "ask", **more})
        if reply:
            card.via, self.canvas.replies[reply] = "fold", card.id
        self.record_new("ask", card)
        self.queue(card)
        return card

    def cancel(self, card: Card) -> None:
        if card.unfinished:
            finish(card)
            card.status = "cancelled"
            its_turn = self._turn and self._turn.card is card
            if its_turn and self._task and not self._task.cancelling():
                self._task.cancel()
            self.changed(card)

    def queue(self, card: Card) -> None:
        card.status, card.asked_at, card.agent = "queued", time.time(), self.canvas.agent
        card.model = self.canvas.models.get(card.agent)
        self.changed(card)
        self._next()

    def _next(self) -> None:
        waiting = [card for card in self.canvas.cards if card.status == "queued"]
        if self._task or self._closed or not waiting:
            return
        card = min(waiting, key=lambda card: card.asked_at or 0)
        self._turn = Turn(card, self.file, self._words, lambda: self.changed(card), self._streamed)
        conversation = self.conversation(card.agent or self.canvas.agent)
        self._task = asyncio.create_task(self._answer(self._turn, conversation))
        self._task.add_done_callback(self._ended)

    async def _answer(self, turn: Turn, conversation: Conversation) -> None:
        card = turn.card
        await turn.run(conversation)
        self._alert(card)
        if card.status == "done" and card.purpose == "ask" and not self.canvas.name:
            self.canvas.name = first_line(card.text, 40)
            self.relist()
        if turn.blocks:
            self.record_new("add", *turn.blocks)
        self.changed(card, *turn.blocks, meta=True)

    def _ended(self, task: asyncio.Task[None]) -> None:
        self._turn = self._task = None
        self.used_at = time.monotonic()
        if not task.cancelled() and task.exception():
            self._around.report(Problem("internal", detail=repr(task.exception())))
        self._next()

    def _streamed(self) -> None:
        self._save_soon()
        if not self._streaming:
            self._streaming = asyncio.get_running_loop().call_later(self._pause, self._stream)

    def _stream(self) -> None:
        self._streaming = None
        if self.pages and (turn := self._turn) and turn.card.status == "running":
            began = time.thread_time()
            html = self._rendered(turn.card)
            self._pause = max(_STREAM_EVERY, (time.thread_time() - began) / _STREAM_SHARE)
            self._tell("stream", card=turn.card.id, html=html, activity=turn.activity)

    def _alert(self, card: Card) -> None:
        if self._around.alerts and not self.attended:
            self.canvas.alerts[card.id] = "due"

    def _interrupt(self, card: Card) -> None:
        fail(card, Problem("interrupted"), self._words)
        if card.via:  # someone is waiting at a phone
            self._alert(card)

    async def close(self) -> None:
        """Questions that are still queued are asked when the canvas is next opened."""
        self._closed = True
        if self._task and self._turn:
            task, card = self._task, self._turn.card
            if card.status == "running":
                self._interrupt(card)
                self.save()
            task.cancel()
            await asyncio.wait([task])
        await asyncio.gather(*(each.close() for each in self._conversations.values()))
        self.follow()
        if self.unsaved:
            self.save()
        if self._rescue:
            self._around.report(Problem("rescued", path=self._rescue))
        elif self._failure:
            self._around.report(Problem("lost", path=self.file.path, reason=reason(self._failure)))
        self._around.canvas_list.restamp(self.id)
        self.file.close()
