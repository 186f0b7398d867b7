"""Every canvas that one server has open, and what is told to all of its pages."""

import asyncio
import logging
import os
import time
from pathlib import Path

from fold.gateway.apps.canvas import storage
from fold.gateway.apps.canvas.agents import Programs
from fold.gateway.apps.canvas.canvas_list import CanvasList, Entry, entry_view
from fold.gateway.apps.canvas.document import AgentId, Canvas
from fold.gateway.apps.canvas.folder import existing_folder, visible
from fold.gateway.apps.canvas.open_canvas import OpenCanvas, Page, Surroundings
from fold.gateway.apps.canvas.words import Json, Problem, Words

_log = logging.getLogger("fold.canvas")


class CanvasRegistry:
    def __init__(self, folder: Path, words: Words, programs: Programs, *, alerts: bool) -> None:
        self.folder, self.words, self.programs = folder, words, programs
        self.canvas_list = CanvasList(folder, self.report)
        self.pages: set[Page] = set()
        self.open_canvases: dict[str, OpenCanvas] = {}
        self.unseen: list[dict[str, str]] = []  # notices that came while no page was there
        self._around = Surroundings(folder, words, programs, self.canvas_list, self.report, alerts)
        self._found: dict[str, Path] = {}
        self._closing: dict[str, asyncio.Task[None]] = {}

    def report(self, problem: Problem) -> None:
        notice = self.words.explain(problem)
        if notice in self.unseen:
            return
        _log.warning("%s", notice["message"])
        if not self.pages:
            self.unseen = [*self.unseen[-19:], notice]
        for page in self.pages:
            page.send({"event": "notice", **notice})

    def default_agent(self) -> AgentId:
        usable = (agent["id"] for agent in self.programs.survey(self.words) if agent["available"])
        return self.canvas_list.default_agent() or next(usable, "claude")

    def create(self, folder: str | Path, name: str = "") -> str:
        canvas = Canvas(name=name, agent=self.default_agent(), cards=[])
        path = storage.create(existing_folder(folder), canvas)
        return self.canvas_list.remember(path, name)

    def canvas_for(self, place: Path) -> str:
        """That canvas file; or that folder's latest canvas, or a new one."""
        if place.name.endswith(storage.SUFFIX) and place.is_file():
            path = place.resolve()
        elif found := storage.canvases_in(existing_folder(place)):
            recent = (Path(entry.file) for entry in self.canvas_list.entries())
            path = next((path for path in recent if path in found), found[0])
        else:
            return self.create(place)
        return self.canvas_list.remember(path, storage.parse(path, storage.read_bytes(path)).name)

    def browse(self, place: str | Path) -> Json:
        folder = existing_folder(place)
        names = [name for name, is_folder in visible(folder) if is_folder]
        canvases = []
        self.follow()
        for path in storage.canvases_in(folder):
            self._found[id := self.canvas_list.id_for(path)] = path
            try:
                name = storage.parse(path, storage.read_bytes(path)).name
            except Problem:
                name = path.name  # opening it will say what is wrong
            entry = Entry(file=str(path), name=name, opened_at=path.stat().st_mtime, id=id)
            canvases.append(entry_view(entry))
        return {
            "path": str(folder),
            "parent": None if folder.parent == folder else str(folder.parent),
            "folders": [{"name": name, "path": str(folder / name)} for name in names],
            "canvases": canvases,
        }

    async def open(self, id: str) -> OpenCanvas:
        if closing := self._closing.get(id):
            await asyncio.wait([closing])
        opened = self.open_canvases.get(id)
        if not opened:
            entry = self.canvas_list.find(id)
            paths = [Path(entry.file)] if entry else []
            paths += [self._found[id]] if id in self._found else []
            if not paths:
                raise Problem("unknown_canvas")
            path = next(filter(os.path.lexists, paths), None) or self._renamed(id, paths[0])
            opened = self.open_canvases[id] = OpenCanvas(id, path, self._around)
        opened.used_at = time.monotonic()
        return opened

    def _renamed(self, id: str, path: Path) -> Path:
        """Where in its folder a canvas went while it was closed; failing that, its old path."""
        beside = storage.canvases_in(path.parent)
        return next((other for other in beside if self.canvas_list.id_for(other) == id), path)

    def follow(self) -> None:
        for opened in self.open_canvases.values():
            opened.follow()
            opened.restamp()

    def list_rescued(self) -> None:
        """Put on the list the work that the last run could not save in its own folder."""
        for path in storage.canvases_in(self._around.rescued):
            try:
                if not self.canvas_list.find(self.canvas_list.id_for(path)):
                    self.canvas_for(path)
                    self.report(Problem("rescued", path=path))
            except Problem as problem:
                self.report(problem)

    async def release_idle(self, linger: float) -> None:
        """Give up the lock and the agents of a canvas that nobody has used for that long."""
        for opened in list(self.open_canvases.values()):
            if not opened.needed and time.monotonic() - opened.used_at >= linger:
                await self._release(opened)

    async def close(self) -> None:
        await asyncio.gather(
            *self._closing.values(), *map(self._release, list(self.open_canvases.values()))
        )

    async def _release(self, opened: OpenCanvas) -> None:
        del self.open_canvases[opened.id]
        self._closing[opened.id] = closing = asyncio.create_task(opened.close())
        closing.add_done_callback(lambda _: self._closing.pop(opened.id, None))
        await asyncio.shield(closing)
