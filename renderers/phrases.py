"""The pieces that every text rendering says of an item in the same way."""

from datetime import datetime

from fold.kernel.annotations import Annotation
from fold.kernel.document import Line, Span, line
from fold.kernel.errors import Json
from fold.kernel.model import Item
from fold.kernel.reasons import REASONS, recognise
from fold.renderers.words import Words

DOT = " · "


def dotted(*parts: str) -> str:
    """Those of the parts that are not empty, on one line."""
    return DOT.join(filter(None, parts))


def label(item: Item) -> str:
    return f"#{item.number} {item.title}"


def heading(item: Item, *tags: str) -> Line:
    tail = "".join(DOT + tag for tag in tags if tag)
    return line(f"#{item.number} ", Span(item.title, strong=True), tail)


def standing(item: Item, words: Words, now: datetime, answer: Annotation | None) -> list[str]:
    """What the item asks of the person, and by when. `answer` is the snapshot's."""
    if answered(item, answer):
        return [words("common.answered")]
    return [words(f"common.{item.kind if item.active else item.status}"), *timing(item, words, now)]


def timing(item: Item, words: Words, now: datetime) -> list[str]:
    """Its deadline, and whether it is out of date or about to expire."""
    tags = []
    if item.due_at and item.active and item.kind != "done":
        tags.append(words.due(item.due_at, now))
    if item.stale_after and item.stale_after <= now:
        tags.append(words("common.stale"))
    return [*tags, expiry(item, words, now)] if item.expiring(now) else tags


def answered(item: Item, answer: Annotation | None) -> bool:
    """Whether the item has its answer and is still on show, or left because it had one."""
    if item.active:
        return answer is not None and item.needs_you
    return item.reason == REASONS["answered"]


def expiry(item: Item, words: Words, now: datetime) -> str:
    if item.expires_at is None or item.expires_at <= now:
        return words("placing.expired")
    return words("placing.expires", span=words.duration(item.expires_at - now))


def why(reason: str, words: Words) -> str:
    """An agent's reason as it was written, and one of Fold's own in the reader's language."""
    known = recognise(reason)
    return words(f"placing.reason_{known[0]}", name=known[1]) if known else reason


def one_line(item: Item, *tags: str, strong: bool = False) -> Line:
    summary = f" — {item.summary}" if item.summary else ""
    tail = summary + "".join(DOT + tag for tag in tags if tag)
    return (*heading(item), *line(tail)) if strong else line(label(item) + tail)


def choices(item: Item, words: Words) -> str:
    return words("common.choices", labels=" / ".join(item.choices)) if item.choices else ""


def file_name(file: Json, words: Words) -> str:
    return f"{file['name']} ({words.size(file['bytes'])})"


def answer_text(answer: Annotation, words: Words) -> str:
    """What the person picked; a draft that they handed back is only named."""
    return " / ".join(answer.labels) or words("common.draft_returned")
