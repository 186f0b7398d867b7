"""A snapshot as the data that the page draws. Its shape is private to the page and its server."""

from functools import lru_cache

from fold.kernel.document import inert
from fold.kernel.errors import Json
from fold.kernel.model import EXPIRING_WITHIN, Annotation, Item
from fold.kernel.reasons import recognise
from fold.kernel.snapshot import Snapshot
from fold.renderers.overview.layout import arrange
from fold.renderers.words import Words, section

SHAPES = (0.6, 1.2, 2.0)  # width over height: a phone, a tablet, a desktop or a wall
_LATEST_NOTES = 20
_AS_THEY_ARE = ("id", "number", "parent", "kind", "weight", "share", "status", "merged_into")
_TIMES = ("updated_at", "due_at", "stale_after", "expires")


def content(snapshot: Snapshot, words: Words) -> Json:
    parents = [None, *(item for item in snapshot.walk() if item.children)]
    loose = [note for note in snapshot.pending() if note.item is None]
    return {
        "seq": snapshot.head.event_seq,
        "budget": snapshot.head.budget,
        "fades_within": EXPIRING_WITHIN.total_seconds(),
        "shapes": SHAPES,
        "items": [_item(snapshot, item, words) for item in snapshot.items.values()],
        "layers": [_layer(snapshot, parent) for parent in parents],
        "notes": [note_json(note) for note in loose[-_LATEST_NOTES:]],
    }


def note_json(note: Annotation, item: Item | None = None) -> Json:
    return {
        "id": note.id,
        "text": _lines(note.text),
        "at": note.saved_at.isoformat(),
        "status": note.status,
        "choice": note.choice,
        "stale": bool(item and note.is_stale(item)),
    }


def reason_text(reason: str | None, words: Words) -> str:
    """An agent's reason as it was written; one of Fold's own in the reader's language."""
    known = recognise(reason or "")
    if known and f"reason_{known[0]}" in section(words.lang, "board"):
        return inert(words(f"board.reason_{known[0]}", name=known[1]))
    return inert(reason or "")


def _item(snapshot: Snapshot, item: Item, words: Words) -> Json:
    sources = [
        {key: _lines(str(source.get(key) or "")) for key in ("channel", "ref", "quote")}
        for source in item.sources
    ]
    return item.to_json((*_AS_THEY_ARE, *_TIMES, "version")) | {
        "title": inert(item.title),
        "summary": inert(item.summary or ""),
        "owner": inert(item.owner),
        "reason": reason_text(item.reason, words),
        "choices": [inert(choice) for choice in item.choices],
        "children": len(item.children),
        "sources": sources,
        "notes": [note_json(note, item) for note in snapshot.notes_on(item)[-_LATEST_NOTES:]],
    }


def _layer(snapshot: Snapshot, parent: Item | None) -> Json:
    items = snapshot.layer(parent)
    return {
        "id": parent.id if parent else "",
        "pins": [item.id for item in items],
        "layouts": _layouts(tuple(item.share for item in items), snapshot.head.budget),
    }


@lru_cache(1024)
def _layouts(shares: tuple[int, ...], budget: int) -> list[list[list[float]]]:
    """For each shape: the pins' rectangles in rank order, then those of the free space."""
    places = {str(place): share for place, share in enumerate(shares)}
    layouts = (arrange(places, budget, shape) for shape in SHAPES)
    return [
        [[round(side, 7) for side in rect] for rect in (*map(tiles.__getitem__, places), *free)]
        for tiles, free in layouts
    ]


def _lines(text: str) -> str:
    return "\n".join(map(inert, text.splitlines()))
