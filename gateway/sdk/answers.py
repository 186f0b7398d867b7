"""What the notes on a question come to. Pure functions."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from fold.kernel.annotations import Annotation
from fold.kernel.errors import Json
from fold.kernel.model import Item

_YES = (
    "yes|yeah|yep|y|okay|ok|sure|lgtm|looks good|allow it|allow|approved|approve|go ahead|do it"
    "|proceed|好的|好|是的|是|可以|行|同意|允许|批准|没问题|继续|[👍👌✅]"
)
_POLITE = "please|thanks|thank you|谢谢|吧"


class Said(NamedTuple):
    decision: str  # the last pick, or the draft where there is nothing to pick
    picked: list[str]
    words: list[str]  # all the others, in their order: any of them may be a condition
    draft: str | None

    @property
    def comments(self) -> str:
        """Their own words, whether or not those came with the pick. A mere yes is none."""
        with_pick = self.decision.removeprefix("\n".join(self.picked)) if self.picked else ""
        texts = (text.strip() for text in (with_pick, *self.words))
        return "\n".join(text for text in texts if text and not only_agrees(text))

    def to_json(self) -> Json:
        answer = "\n".join(filter(None, (self.decision, *self.words)))
        plain = bool(answer) and answer == "\n".join(self.picked)
        return {
            "answer": answer or None,
            "choice": plain,
            "picked": self.picked,
            "draft": self.draft,
        }


def only_agrees(text: str) -> bool:
    """Whether it says yes, and no more: `ok, go ahead` does, and `yes, but` does not."""
    end = r"(?![a-z])[\s,.!，。！]*+"
    return bool(
        re.fullmatch(f"(?:{_YES}){end}(?:(?:{_YES}|{_POLITE}){end})*+", text.strip().lower())
    )


def answers(item: Item, notes: list[Annotation]) -> list[Annotation]:
    """The notes that make the answer: all that are fresh, once the last reply is whole."""
    amended = {note.refers_to for note in notes}
    found = [
        note
        for note in notes
        if note.id not in amended
        and not note.only_seen
        and not (note.refers_to and note.via["how"] == "reaction")  # taken back
    ]
    if not found or (last := found[-1]).is_stale(item) or _only_edits(last):
        return []
    number, of = last.part or (1, 1)
    return [note for note in found if not note.is_stale(item)] if number == of else []


def verdicts(item: Item, notes: list[Annotation]) -> list[Annotation]:
    """The same for something to approve, where a reaction is too easily made to count."""
    return answers(item, [note for note in notes if note.via["how"] != "reaction"])


def tapped_on(channels: tuple[str, ...], notes: list[Annotation]) -> bool:
    """Whether the last note is a pick by a button on one of these. Only a signature makes a tap."""
    last = notes[-1]
    return last.choice and last.via["how"] == "tap" and last.via["channel"] in channels


def said(item: Item, notes: list[Annotation]) -> Said:
    decision, words = "", []
    picked: list[str] = []
    for note, text in _whole(notes):
        if note.decides:
            decision, picked = text, note.labels
        elif note.draft is None and (label := _label(item, text)):
            decision, picked = label, [label]
        elif text != note.draft:
            words.append(text)
    drafts = [item.draft if picked else None, *(n.draft for n in notes if n.draft is not None)]
    return Said(decision, picked, words, drafts[-1])


def _only_edits(note: Annotation) -> bool:
    return note.draft is not None and not note.decides


def _whole(notes: list[Annotation]) -> Iterator[tuple[Annotation, str]]:
    """Each reply's last note, and its text: a long one is stored in parts."""
    text = ""
    for note in notes:
        number, of = note.part or (1, 1)
        text = note.text if number == 1 else text + note.text
        if number == of:
            yield note, text


def _label(item: Item, text: str) -> str | None:
    """A label may be typed, in any case."""
    alike = (label for label in item.choices if label.casefold() == text.strip().casefold())
    return text if text in item.choices else next(alike, None)
