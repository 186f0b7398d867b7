"""What a person does to an open canvas. Each act is a step of its history, and can be undone."""

from collections.abc import Sequence
from typing import Any, Literal

from fold.gateway.apps.canvas.changes import Change, apply
from fold.gateway.apps.canvas.document import Card, Kind, Length, Position, Strict
from fold.gateway.apps.canvas.history import Action, Step
from fold.gateway.apps.canvas.open_canvas import OpenCanvas
from fold.gateway.apps.canvas.words import Json, Problem

_WORTH_A_STEP = 30  # bytes removed or typed over at once, even within a spell of typing
_ANSWER = ("error", "sent", "session", "shown", "seconds", "answer", "steps", "warnings")
_ASKING = ("status", "asked_at", "agent", "model")


class Move(Strict):
    """A place, a size or both. A page that has only measured a card does not say where it is.

    `why` settles it when two pages disagree. A `guess` counts only for a card that has no place
    yet, and a `push` by a growing card only moves one further down. Only `hand` can be undone.
    """

    id: str
    x: Position | None = None
    y: Position | None = None
    width: Length | None = None
    height: Length | None = None
    why: Literal["hand", "put", "guess", "push"] = "put"

    def holds_for(self, card: Card) -> bool:
        if self.x is None or self.y is None:
            return False
        if self.why == "push":
            return self.x == card.x and self.y > card.y
        return not (self.why == "guess" and card.placed)


class Edits:
    def __init__(self, opened: OpenCanvas) -> None:
        self._opened, self._canvas, self._history = opened, opened.canvas, opened.history

    def add(self, kind: Kind, **fields: Any) -> Card:
        card = self._canvas.add(kind, **fields)
        self._opened.record_new("add", card)
        self._opened.changed(card)
        return card

    def edit(self, id: str, text: str | None, base: str | None, gesture: str | None) -> Json:
        """`base` is the text that the editor last saw saved.

        If the card has been changed or deleted since, the text is kept as a new note instead.
        """
        card = self._canvas.find(id)
        if text is not None and base is not None:
            edits = self._history.edits_of(id)
            ours = edits and gesture and edits[-1].gesture == gesture and not edits[-1].undone
            if not card or card.unfinished or not (ours or card.written in (base, text)):
                if card and any(text in step.change.fields[id].values() for step in edits):
                    return {"card": id}  # a window sent this as it closed, and it was saved then
                return {"card": self.add("note", text=text).id}
        card = self._canvas.card(id)
        values = card.rewritten(text)
        if card.model_dump(include=set(values)) == values:
            return {"card": id}
        joins = _removed(card.written, text or "") < _WORTH_A_STEP
        back = apply(self._canvas, Change(fields={id: values}))
        step = self._history.record("edit", back, [card.number], card.title, gesture, joins=joins)
        self._opened.changed(card)
        return {"card": id, "step": step.id}

    def move(self, moves: Sequence[Move], action: Action, gesture: str | None) -> list[Json]:
        wanted, back = {move.id: move for move in moves}, Change()
        cards = self._canvas.present(wanted)
        for card in cards:
            move = wanted[card.id]
            card.width, card.height = move.width or card.width, move.height or card.height
            if move.x is not None and move.y is not None and move.holds_for(card):
                if move.why == "hand" and (card.x, card.y) != (move.x, move.y):
                    back.fields[card.id] = {"x": card.x, "y": card.y}
                    back.heights |= {card.id: card.height} if card.height else {}
                card.x, card.y, card.placed = move.x, move.y, True
        if back.fields:
            numbers = (card.number for card in cards if card.id in back.fields)
            self._history.record(action, back, numbers, gesture=gesture)
        moved = [card.model_dump(include={*Move.model_fields, "placed"}) for card in cards]
        self._opened.arranged(moved)
        return moved

    def delete(self, ids: Sequence[str]) -> Step:
        if not (cards := self._canvas.present(ids)):
            raise Problem("unknown_card")
        return self._do("delete", Change(remove=list(ids)), cards, cards[0].title)

    def link(self, source: str, target: str) -> str:
        if link := self._canvas.between(source, target):
            return link.id
        link = self._canvas.link(source, target)
        ends = self._canvas.present([source, target])
        self._history.record("link", Change(unlink=[link.id]), [card.number for card in ends])
        self._opened.changed(links=True)
        return link.id

    def unlink(self, id: str) -> Step:
        if (link := next((link for link in self._canvas.links if link.id == id), None)) is None:
            raise Problem("unknown_link")
        ends = self._canvas.present([link.source, link.target])
        return self._do("unlink", Change(unlink=[id]), ends)

    def retry(self, card: Card) -> None:
        if card.status not in ("failed", "cancelled"):
            raise Problem("not_retryable")
        blank = Card(id=card.id, number=card.number, kind=card.kind)
        values = blank.model_dump(include=set(_ANSWER)) | card.model_dump(include=set(_ASKING))
        back = apply(self._canvas, Change(fields={card.id: values}))
        self._history.record("retry", back, [card.number], card.title)
        self._opened.queue(card)

    def configure(self, action: Action, title: str, **settings: Any) -> None:
        if self._canvas.model_dump(include=set(settings)) != settings:
            self._do(action, Change(settings=settings), title=title)

    def flip(self, id: int, *, undo: bool) -> Json:
        """Undo a step, or do it again. Gives what a page needs in order to show the result."""
        step = self._history.step(id)
        if step.undone == undo:
            raise Problem("already_undone" if undo else "already_done")
        if step not in self._history.possible(self._canvas):
            raise Problem("step_blocked")
        change = step.change
        back = self._apply(change)
        if back.remove:  # the canvas must hold these cards before the history lets go of them
            self._opened.save()
        self._history.flip(step, back)
        self._history.pass_on(change.link, self._canvas)
        self._opened.save()
        self._opened.show(back)
        return {
            "step": step.view(),
            "restored": back.remove,
            "changed": list(change.fields),
            "heights": change.heights,
        }

    def _do(
        self, action: Action, change: Change, cards: Sequence[Card] = (), title: str = ""
    ) -> Step:
        back = self._apply(change)
        step = self._history.record(action, back, [card.number for card in cards], title)
        self._opened.save()
        self._opened.show(back)
        return step

    def _apply(self, change: Change) -> Change:
        answers = (id for id, values in change.fields.items() if "answer" in values)
        for card in self._canvas.present([*change.remove, *answers]):
            self._opened.cancel(card)
        return apply(self._canvas, change)


def _removed(old: str, new: str) -> int:
    """The size of the stretch that is gone. Bytes weigh Chinese and English about fairly."""
    start = _shared(old, new)
    end = _shared(old[start:][::-1], new[start:][::-1])
    return len(old[start : len(old) - end].encode())


def _shared(one: str, other: str) -> int:
    """How many characters both begin with."""
    differing = (n for n, (a, b) in enumerate(zip(one, other, strict=False)) if a != b)
    return next(differing, min(len(one), len(other)))
