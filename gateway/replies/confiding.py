"""Whether a message is for a private reader, and how it is then confirmed."""

from collections.abc import Collection
from datetime import datetime

from fold.channels.api import Incoming
from fold.gateway.replies.context import ReplyContext
from fold.gateway.replies.notes import Note, batch_id_for
from fold.gateway.store.index import Index
from fold.gateway.store.private_readers import claimed_by_name, reader_of, readers
from fold.gateway.store.private_replies import has_words, shown
from fold.kernel.ownership import addressee
from fold.kernel.values import replace


def confidant(context: ReplyContext, incoming: Incoming) -> str | None:
    """The reader that the words name, or else the one that the quoted message was about."""
    index, quoted, text = context.index, context.quoted, incoming.text.strip()
    if not (known := readers(index, context.now)):
        return None
    if named := addressee(index.now, text):
        return named[0] if named[0] in known else None
    if reader := claimed_by_name(known, text):
        return reader
    if quoted is None:  # it may be the person's own
        scheme = incoming.id.partition(":")[0]
        return _went_to(index, known, batch_id_for(f"{scheme}:{incoming.quotes}"))
    confirmed = (_went_to(index, known, name) for name in quoted.detail.split())
    if reader := next(filter(None, confirmed), None):
        return reader
    owners = {item.owner for item in map(index.now.item, quoted.items) if item}
    return owners.pop() if len(owners) == 1 and owners <= known.keys() else None


def discreet(
    index: Index, note: Note, text: str, how: str, files: bool, now: datetime
) -> tuple[Note, Note]:
    """The note to save, and the one to confirm, which repeats nothing that is private."""
    item = note.seen or note.item
    owner = item.owner if item else note.to
    reader = reader_of(index, now, owner, note.text, files=files, refers_to=note.refers_to)
    if not owner:
        note = replace(note, to=reader and reader.name)
    if reader and (files or has_words(text, note.picked, how, reader)):
        text = shown(note.picked, reader)
    return note, replace(note, text=text)


def _went_to(index: Index, known: Collection[str], name: str) -> str | None:
    """The private reader of an earlier reply, given its batch id or its own."""
    record = index.recorded(name) or {}
    note = index.now.annotation(record.get("annotation", {}).get("id", name))
    reader = note and (note.private["for"] if note.private else note.to)
    return str(reader) if reader in known else None
