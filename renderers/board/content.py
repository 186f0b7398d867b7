"""A snapshot as the data that the page draws. Its shape is private to the page and its server."""

from collections.abc import Callable
from datetime import tzinfo
from functools import lru_cache
from urllib.parse import urlencode

from fold.kernel.annotations import Annotation
from fold.kernel.document import inert, inert_lines
from fold.kernel.errors import Json
from fold.kernel.model import EXPIRING_WITHIN, Item, digest_of
from fold.kernel.preferences import topic_of
from fold.kernel.reasons import reason as fold_reason
from fold.kernel.reasons import recognise
from fold.kernel.snapshot import Snapshot
from fold.renderers.cutting import ELLIPSIS, shorten_to
from fold.renderers.html.body import FileAddress
from fold.renderers.html.question import Setting, caveat, parts_read_with, question_html, standing
from fold.renderers.overview.layout import arrange
from fold.renderers.parked import parked_in, parked_questions
from fold.renderers.phrases import label, why
from fold.renderers.question import has_more
from fold.renderers.words import Words

SHAPES = (0.6, 1.2, 2.0)  # width over height: a phone, a tablet, a desktop or a wall
_LATEST_NOTES = 20
_PARKED_NAMED = 12
_LENGTHS = (600, 450, 340, 260, 200, 160, 128, 104, 84, 68, 54, 44, 36, 29, 23, 18, 14, 10, 7, 4)
_AS_THEY_ARE = ("id", "number", "parent", "kind", "weight", "share", "status", "merged_into")
_TIMES = ("updated_at", "due_at", "stale_after", "expires")


Find = Callable[[str], Item | None]  # an item by its id, even one that has left


def content(snapshot: Snapshot, words: Words, find: Find | None = None) -> Json:
    find = find or snapshot.items.get
    parents = [None, *(item for item in snapshot.walk() if item.children)]
    loose = [note for note in snapshot.pending() if note.item is None]
    return {
        "seq": snapshot.head.event_seq,
        "budget": snapshot.head.budget,
        "fades_within": EXPIRING_WITHIN.total_seconds(),
        "shapes": SHAPES,
        "items": [_item(snapshot, item, words, find) for item in snapshot.items.values()],
        "layers": [_layer(snapshot, parent) for parent in parents],
        "notes": [note_json(note) for note in loose[-_LATEST_NOTES:]],
    }


def reading(snapshot: Snapshot, item: Item, setting: Setting) -> Json:
    """The item's whole question and draft. They may be large, so only its open sheet loads them."""
    draft = inert_lines(snapshot.draft(item) or "") if item.draft else ""
    return {"html": question_html(snapshot, item, setting), "draft": draft}


def sheet_setting(words: Words, zone: tzinfo, file_address: FileAddress | None) -> Setting:
    return Setting(words, zone, 3, lambda item: f"#/{urlencode({'pin': item.id})}", file_address)


def note_json(note: Annotation, item: Item | None = None) -> Json:
    return {
        "id": note.id,
        "text": inert_lines(note.text),
        "at": note.saved_at.isoformat(),
        "status": note.status,
        "to": inert(note.to or ""),
        "caveat": caveat(note, item) if item else "",
    }


def reason_text(reason: str | None, words: Words, find: Find) -> str:
    """Where Fold's own reason names another item by its id, the person reads its title."""
    key, name = recognise(reason or "") or ("", "")
    if key in ("evicted", "squeezed", "parked") and (other := find(name)):
        reason = fold_reason(key, words("board.quoted", text=label(other)))
    return inert(why(reason or "", words))


def _item(snapshot: Snapshot, item: Item, words: Words, find: Find) -> Json:
    sources = [
        {key: inert_lines(str(source.get(key) or "")) for key in ("channel", "ref", "quote")}
        for source in item.sources
    ]
    title = inert(item.title)
    summary = "" if item.summary == item.title else inert_lines(item.summary or "")
    answer, look = snapshot.answer(item), snapshot.looks.get(item.id)
    notes = [note for note in snapshot.notes_on(item) if not note.act]  # those are history
    return item.to_json((*_AS_THEY_ARE, *_TIMES, "version", "multiple", "open")) | {
        "title": title,
        "summary": summary,
        "cuts": None
        if item.parked
        else {"title": _cuts(title, _titles_like(snapshot, item)), "summary": _cuts(summary)},
        "parked": item.parked,
        "left": item.left,
        "owner": inert(item.owner),
        "sender": inert(item.sender),
        "topic": inert(topic_of(item)),
        "listens": not item.untrusted,
        "fresh": look is None or look.at < item.updated_at,
        "finished": all(member.settled for member in snapshot.family(item)) and not item.needs_you,
        "reason": reason_text(item.reason, words, find),
        "standing": standing(snapshot, item),
        "waits": snapshot.waits(item),
        "asks": item.open and item.asks,
        "choices": [inert(choice) for choice in item.choices],
        "picked": [inert(label) for label in answer.labels] if answer else [],
        "reading": _reading_stamp(snapshot, item),
        "children": len(item.children),
        "sources": sources,
        "notes": [note_json(note, item) for note in notes[-_LATEST_NOTES:]],
    }


def _reading_stamp(snapshot: Snapshot, item: Item) -> str | None:
    """A stamp that changes whenever the item's `reading` does; None if that is empty."""
    parts = parts_read_with(snapshot, item)
    if not (has_more(item) or parts):
        return None
    notes = [[note.id for note in snapshot.notes_on(one)] for one in (item, *parts)]
    return digest_of(item.edition, [(part.id, part.version) for part in parts], notes)[:12]


@lru_cache(4096)
def _cuts(text: str, beside: tuple[str, ...] = ()) -> list[tuple[int, str]]:
    """Ever shorter forms for a small pin: how much of the text each keeps, and what follows."""
    forms = dict.fromkeys(shorten_to(text, most, beside) for most in _LENGTHS if most < len(text))
    kept = ((max(0, form.find(ELLIPSIS)), form) for form in forms)
    return [(n, form[n:]) if text.startswith(form[:n]) else (0, form) for n, form in kept]


def _titles_like(snapshot: Snapshot, item: Item) -> tuple[str, ...]:
    """The titles in the item's layer that a cut could make its own look like."""
    ids = snapshot.items[item.parent].children if item.parent else snapshot.head.roots
    others = (snapshot.items[name] for name in ids if name in snapshot.items)
    titles = (other.title for other in others if not other.parked)
    return tuple(inert(title) for title in titles if title[:4] == item.title[:4])


def _layer(snapshot: Snapshot, parent: Item | None) -> Json:
    items, waiting = snapshot.on_board(parent), parked_questions(snapshot, parent)
    return {
        "id": parent.id if parent else "",
        "pins": [item.id for item in items],
        "parked": {
            "count": len(parked_in(snapshot, parent)),
            "waiting": len(waiting),
            "named": [item.id for item in waiting[:_PARKED_NAMED]],
        },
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
