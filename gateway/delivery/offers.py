"""What a response offers, where a message may have been meant otherwise than it was taken.

A reply that named no item can be moved to an open question. Words that were taken for a command
can be sent on to the agents.
"""

import zlib
from collections.abc import Sequence

from fold.channels.api import Button, Limits
from fold.gateway.delivery.buttons import MOVE, Signer, offer_name
from fold.gateway.delivery.choices import Controls, item_picker
from fold.gateway.store.index import Index
from fold.gateway.store.journal import Journal
from fold.gateway.store.ledger_rows import PendingResponse
from fold.kernel.annotations import Annotation
from fold.kernel.document import Block, line
from fold.kernel.snapshot import Snapshot
from fold.kernel.state import annotation_in
from fold.kernel.values import replace
from fold.renderers.phrases import label
from fold.renderers.words import Words

_NAMED = 5  # questions, where there is nothing to tap


def offer_for(
    send: str,
    responses: Sequence[PendingResponse],
    snapshot: Snapshot,
    journal: Journal,
    limits: Limits,
    signer: Signer,
    words: Words,
) -> Controls:
    """The offer that goes with this kind of response, if any does."""
    if send == "confirmation":
        return _offer_questions(responses, snapshot, journal, limits, signer, words)
    if send not in ("search", "correction"):
        return Controls()
    way, name = "tap" if limits.buttons else "typed", words("replies.pass_on")
    blocks = (Block((line(words(f"replies.pass_on_{way}", label=name)),), apart=True),)
    button = Button(name, signer.offer_payload(offer_name(responses[-1].id)))
    return Controls(blocks, (button,) if limits.buttons else ())


def _offer_questions(
    responses: Sequence[PendingResponse],
    snapshot: Snapshot,
    journal: Journal,
    limits: Limits,
    signer: Signer,
    words: Words,
) -> Controls:
    """Buttons that move the last reply which is on no item to one of the waiting items."""
    waiting = [item for item in snapshot.walk() if snapshot.waits(item)]
    loose = [response.id for response in responses if response.item is None]
    record = journal.read(lambda index: index.recorded(loose[-1])) if loose and waiting else None
    note = annotation_in(record) if record and "annotation" in record else None
    if note is None or note.item or note.to or note.part or note.refers_to:
        return Controls()
    waiting.sort(key=lambda item: not item.asks)
    picker = item_picker(waiting, _pick(note), limits, signer, words("alert.choose"))
    rows = picker.menu or picker.buttons
    offered = waiting[: len(rows) or _NAMED]
    way = "replies.move_tap" if rows else "replies.move_typed"
    lines = [words(way, number=offered[0].number), *map(label, offered)]
    if len(waiting) > len(offered):
        lines.append(words("replies.move_more", n=len(waiting) - len(offered)))
    return replace(picker, blocks=(Block(tuple(map(line, lines)), apart=True),))


def note_to_move(pick: str, index: Index) -> Annotation | None:
    seq = int(pick.removeprefix(MOVE).partition(".")[0])
    notes = (annotation_in(record) for record in index.after(seq - 1, 1) if "annotation" in record)
    return next((note for note in notes if _pick(note) == pick), None)


def _pick(note: Annotation) -> str:
    return f"{MOVE}{note.event_seq}.{zlib.crc32(note.text.encode()) & 0xFFFF:04x}"
