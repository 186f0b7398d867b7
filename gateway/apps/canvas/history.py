"""A canvas's undo history, kept in the home as one small file for each step.

It is not in the canvas file, because agents read that, and it holds what was deleted.
"""

import time
from collections.abc import Callable, Iterable
from contextlib import suppress
from pathlib import Path
from typing import Literal

from pydantic import ValidationError

from fold.gateway.apps.canvas import storage
from fold.gateway.apps.canvas.changes import Change
from fold.gateway.apps.canvas.document import Canvas, Link, Strict
from fold.gateway.apps.canvas.words import Json, Problem, reason

_FORMAT = 1
KEPT, MOVES_KEPT = 1000, 100  # counted apart, so that arranging pushes out no deleted card
Action = Literal[
    "add",
    "ask",
    "retry",
    "edit",
    "delete",
    "link",
    "unlink",
    "move",
    "tidy",
    "rename",
    "agent",
    "outside",
]


class Step(Strict):
    fold_canvas_step: int
    id: int
    turn: int  # when it was last done or undone, on the same count as `id`
    at: float
    action: Action
    numbers: list[str]
    title: str = ""
    gesture: str | None = None  # one drag, or one spell of typing, is one step
    undone: bool = False
    change: Change  # undoes the step; or, once it is undone, does it again

    def view(self) -> Json:
        brief = self.model_dump(include={"id", "at", "action", "title", "undone"})
        return brief | {"numbers": self.numbers[:3], "count": len(self.numbers)}


class History:
    """A history that cannot be read or written is reported, and goes on in memory."""

    def __init__(self, folder: Path, report: Callable[[Problem], None]) -> None:
        self._folder, self._report, self._failing = folder, report, False
        self.steps: list[Step] = []
        files = {int(file.stem): file for file in folder.glob("*.json") if file.stem.isdecimal()}
        for id in sorted(files):
            try:
                self.steps.append(_read(files[id]))
            except Problem as problem:
                report(problem)
        self._clock = max([0, *files, *(step.turn for step in self.steps)])

    def step(self, id: int) -> Step:
        if (step := next((step for step in self.steps if step.id == id), None)) is None:
            raise Problem("unknown_step")
        return step

    def record(
        self,
        action: Action,
        back: Change,
        numbers: Iterable[str] = (),
        title: str = "",
        gesture: str | None = None,
        *,
        joins: bool = True,
    ) -> Step:
        """Note what was just done; `back` undoes it. A gesture that goes on joins its step."""
        step = self.steps[-1] if self.steps else None
        if joins and step and gesture and step.gesture == gesture and step.turn == step.id:
            step.change.fields = back.fields | step.change.fields
            step.change.heights = back.heights | step.change.heights
            step.numbers, step.title = list(dict.fromkeys([*step.numbers, *numbers])), title
        else:
            self._clock += 1
            step = Step(
                fold_canvas_step=_FORMAT,
                id=self._clock,
                turn=self._clock,
                at=time.time(),
                action=action,
                numbers=list(numbers),
                title=title,
                gesture=gesture,
                change=back,
            )
            self.steps.append(step)
            self._trim()
        self._write(step)
        return step

    def flip(self, step: Step, back: Change) -> None:
        """Note that a step was undone, or done again."""
        self._clock += 1
        step.change, step.undone, step.turn = back, not step.undone, self._clock
        self._write(step)

    def pass_on(self, links: Iterable[Link], canvas: Canvas) -> None:
        """A link to a card that is still deleted comes back when that card does."""
        for link in links:
            missing = {end for end in (link.source, link.target) if not canvas.find(end)}
            for step in self.steps:
                if any(card.id in missing for card in step.change.add):
                    step.change.link.append(link)
                    self._write(step)
                    break

    def possible(self, canvas: Canvas) -> list[Step]:
        present = {card.id for card in canvas.cards}
        return [step for step in self.steps if step.change.has_effect(canvas, present)]

    def next(self, canvas: Canvas) -> Json:
        """What Undo and Redo would act on. A new step ends redoing, though not from the list."""
        steps = sorted(self.possible(canvas), key=lambda step: -step.turn)
        undo = (step for step in steps if not step.undone)
        redo = (step for step in steps if step.undone and step.turn > self.steps[-1].id)
        return {
            "undo": next(map(Step.view, undo), None),
            "redo": next(map(Step.view, redo), None),
        }

    def edits_of(self, card: str) -> list[Step]:
        """The steps that wrote a card's text. Oldest first, by when each last changed it."""
        edits = (s for s in self.steps if {"text", "shown"} & set(s.change.fields.get(card, ())))
        return sorted(edits, key=lambda step: step.turn)

    def _trim(self) -> None:
        moves = [step for step in self.steps if step.action in ("move", "tidy")]
        others = [step for step in self.steps if step.action not in ("move", "tidy")]
        for old in (*moves[:-MOVES_KEPT], *others[:-KEPT]):
            self.steps.remove(old)
            with suppress(OSError):
                (self._folder / f"{old.id}.json").unlink()

    def _write(self, step: Step) -> None:
        data = step.model_dump_json(exclude_defaults=True).encode()
        try:
            self._folder.mkdir(parents=True, exist_ok=True)
            storage.write_whole(self._folder / f"{step.id}.json", data, 0o600)
            self._failing = False
        except OSError as error:
            if not self._failing:
                self._report(Problem("history_unsaved", path=self._folder, reason=reason(error)))
            self._failing = True


def _read(file: Path) -> Step:
    found = storage.versioned(file, storage.read_bytes(file), "fold_canvas_step", _FORMAT)
    try:
        return Step.model_validate(found)
    except ValidationError as error:
        raise Problem("damaged", path=file, detail=storage.first_error(error)) from None
