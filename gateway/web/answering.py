"""Turning a form from the reply page or the board into an annotation on what that page showed."""

import hmac
from dataclasses import dataclass, replace
from datetime import tzinfo

from fold.gateway.delivery.buttons import Signer
from fold.gateway.replies.notes import Note, answer
from fold.gateway.store.home import Home
from fold.gateway.store.index import Index
from fold.gateway.store.private_replies import as_written
from fold.kernel.annotations import Annotation
from fold.kernel.checks import MAX_ANNOTATION
from fold.kernel.document import inert_lines
from fold.kernel.errors import FoldError
from fold.kernel.model import Item
from fold.kernel.snapshot import take_pair
from fold.kernel.state import require_item, successor
from fold.renderers.changes import Difference, differences
from fold.renderers.words import Words

LARGEST_FORM = 512 << 10  # bytes; the longest words and the longest draft, escaped, fit


@dataclass(frozen=True, slots=True)
class Form:
    shown: int | None  # the position in the log that the page showed
    seal: str  # see `seal`
    choices: tuple[int, ...]  # their places, from 0
    text: str
    draft: str | None


class Refused(FoldError):
    """Nothing was saved. The code names the phrase that says why."""

    def __init__(self, code: str, words: Words) -> None:
        super().__init__(code, words(f"page.{code}", most=MAX_ANNOTATION))


def seal(signer: Signer, item: Item) -> str:
    """Proof of the question that a page showed: a restored log reuses its positions."""
    return signer.sign("form", item.question)


def shown_in(index: Index, item_id: str, form: Form) -> Item | None:
    """The item at the form's position. Only the seal says that the page showed just this."""
    state = None if form.shown is None else index.at(form.shown)
    return state.item(item_id) if state else None


def is_sealed(signer: Signer, seen: Item, form: Form) -> bool:
    return form.seal.isascii() and hmac.compare_digest(form.seal, seal(signer, seen))


def note_from(index: Index, signer: Signer, words: Words, item_id: str, form: Form) -> Note:
    """The note that a form makes on an item. Raises `Refused` if it cannot be an answer."""
    seen = shown_in(index, item_id, form)
    sealed = seen is not None and is_sealed(signer, seen, form)
    # With no seal, there is no telling which labels were picked, or which draft was edited.
    if seen is None or (not sealed and (form.choices or form.draft is not None)):
        raise Refused("out_of_date", words)
    places = sorted(set(form.choices))
    offered = all(0 <= place < len(seen.choices) for place in places)
    if not offered or (len(places) > 1 and not seen.multiple):
        raise Refused("bad_form", words)
    text, draft = form.text.strip(), _as_left(form.draft, seen)
    if draft is not None and not draft.strip():
        raise Refused("empty_draft", words)
    if not (places or text or (draft and not seen.choices)):
        raise Refused("unpicked" if seen.multiple else "empty", words)
    item = successor(index.now, require_item(index.now, item_id))
    note = answer(item, seen, [seen.choices[place] for place in places], text, draft)
    if max(len(note.text), len(draft or "")) > MAX_ANNOTATION:
        raise Refused("too_long", words)
    return replace(note, unseen=not sealed)


def latest_note(index: Index, note: Note) -> Annotation | None:
    """The last thing that the person said on the note's item."""
    said = index.now.annotations_on((note.item.id, *note.item.merged_from)) if note.item else []
    return said[-1] if said else None


def repeats(home: Home, note: Note, last: Annotation, form: Form) -> bool:
    """Whether the note is only the `last` one sent twice, and so is not to be saved.

    Yes, yes is one answer, and yes, no, yes is three. The same words count as new if the page
    already showed the earlier ones.
    """
    assert note.seen and note.item
    was = (
        as_written(home, last).text,
        tuple(last.labels),
        last.draft,
        (last.seen or {}).get("question"),
    )
    same = was == (note.text, note.picked, note.draft, note.seen.question)
    # A second tap is not late because the first one ended the question.
    asked = note.item if note.item.open else note.seen
    since = max(asked.edition, 0 if last.decides else form.shown or 0)
    return same and last.event_seq > since and (note.unseen or last.void != "unseen")


def outcome(index: Index, note: Annotation) -> str:
    """Whether a note was `saved` in time, `stale` or `late`, as of the moment it was saved."""
    then = index.at(note.event_seq)
    reason = note.stale_reason(require_item(then, note.item)) if then and note.item else None
    return "late" if reason == "over" else "stale" if reason else "saved"


def changes_since(
    index: Index, seq: int, item_id: str, words: Words, zone: tzinfo
) -> list[Difference]:
    """How the item has changed since event `seq`, following it through any merge."""
    then = index.at(seq)
    if then is None or then.item(item_id) is None:
        return []
    item = successor(index.now, require_item(index.now, item_id))
    before, after = take_pair(then, index.now, (item_id, item.id))
    return differences(before, require_item(then, item_id), after, item, words, zone)


def _as_left(draft: str | None, seen: Item) -> str | None:
    """A page shows a draft's control characters as signs. Left alone, it comes back with them."""
    if draft is None or seen.draft is None:
        return None
    return seen.draft.replace("\r\n", "\n") if draft == inert_lines(seen.draft) else draft
