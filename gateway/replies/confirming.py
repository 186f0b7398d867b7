"""What the person is told of a reply that they have just sent."""

from datetime import datetime, tzinfo

from fold.gateway.delivery.shown import changes_since
from fold.gateway.replies.notes import Note
from fold.gateway.store.index import Index
from fold.gateway.store.ledger_rows import UNNUMBERED, PendingResponse
from fold.kernel.asking import too_late
from fold.kernel.document import inert
from fold.kernel.ownership import addressee
from fold.renderers.cutting import shorten_to
from fold.renderers.phrases import label
from fold.renderers.words import Words

_ECHO = 120  # code points of a reply that its confirmation repeats: enough for any one choice


def echo(text: str) -> str:
    return shorten_to(inert(text), _ECHO)


def confirmations(
    index: Index, batch_id: str, note: Note, words: Words, now: datetime, zone: tzinfo
) -> list[PendingResponse]:
    """One quiet note for now and, if the reply counts, another for when an agent has read it."""
    if note.preference:
        return [PendingResponse(batch_id, "wish", None, note.preference.said, now)]
    item, seen = note.item, note.seen or note.item
    if item is None or seen is None:
        who, text = addressee(index.now, note.text) or (note.to, note.text)
        said = words("replies.saved_to" if who else "replies.saved_loose", who=who, text=echo(text))
        return _both(batch_id, None, said, said, now)

    text = note.text.replace("\n", words("common.comma")) if note.choice else note.text
    about = {"label": inert(label(item)), "text": echo(text)}
    said = words("replies.saved_on", **about)
    late = too_late(item, was_open=seen.open, decides=note.decides)
    changed = seen.question != item.question
    if late and note.decides:
        return [PendingResponse(batch_id, "late", item.id, words("replies.late", **about), now)]
    if late:
        return _both(batch_id, item.id, said + words("replies.saved_over"), said, now)
    if not (changed or note.unseen):
        editing = note.draft is not None and not note.decides
        kept = words("replies.saved_draft", **about) if editing else said
        return _both(batch_id, item.id, kept, said, now)

    if note.decides or not changed:
        lines = [words("replies.stale" if changed else "replies.unseen", **about)]
    else:
        lines = [said + words("replies.saved_stale")]
    if changed:
        lines += map(inert, changes_since(index, seen.id, seen.edition, item.id, words, zone))
    lines += [words("replies.again", number=item.number)] * item.open
    responses = _both(batch_id, item.id, "\n".join(lines), said, now)
    return responses[:1] if note.decides else responses


def after_a_tap(responses: list[PendingResponse], *, cleared: bool) -> list[PendingResponse]:
    """A tap gets one message at most. If it counted, and its alert goes away, that says enough."""
    counted = any(response.kind == "acknowledged" for response in responses)
    return [] if counted and cleared else responses[:1]


def _both(
    batch_id: str, item: str | None, saved: str, read: str, now: datetime
) -> list[PendingResponse]:
    return [
        PendingResponse(batch_id, "saved", item, saved, now),
        PendingResponse(UNNUMBERED + batch_id, "acknowledged", item, read, now),
    ]
