"""Whether a message is for a private reader, and how it is then confirmed."""

from collections.abc import Collection
from datetime import datetime

from fold.channels.api import Incoming
from fold.gateway.replies.context import ReplyContext
from fold.gateway.replies.notes import Note, batch_id_for
from fold.gateway.store.index import Index
from fold.gateway.store.private_readers import reader_named, reader_of_loose, readers
from fold.gateway.store.private_replies import has_words, shown
from fold.kernel.ownership import addressee
from fold.kernel.values import replace


def confidant(context: ReplyContext, incoming: Incoming) -> str | None:
    """The reader that the words name, or else the one that the quoted message was about."""
    index, quoted, text = context.index, context.quoted, incoming.text.strip()
    if not (known := readers(index, context.now)):
        return None
    if (named := reader_named(index, context.now, text)) or addressee(index.now, text):
        return named.name if named else None
    if quoted is None:  # it may be the person's own
        scheme = incoming.id.partition(":")[0]
        return _reader_of(index, known, batch_id_for(f"{scheme}:{incoming.quotes}"))
    confirmed = (_reader_of(index, known, name) for name in quoted.detail.split())
    if reader := next(filter(None, confirmed), None):
        return reader
    owners = {item.owner for item in map(index.now.item, quoted.items) if item}
    return owners.pop() if len(owners) == 1 and owners <= known.keys() else None


def discreet(
    index: Index, note: Note, text: str, how: str, files: bool, now: datetime
) -> tuple[Note, Note]:
    """The note to save, and the one to confirm, which repeats nothing that is private."""
    if item := note.seen or note.item:
        reader = readers(index, now).get(item.owner)
    elif note.to:
        reader = readers(index, now)[note.to]
    else:
        reader = reader_of_loose(index, now, note.text, files=files, refers_to=note.refers_to)
        note = replace(note, to=reader and reader.name)
    if reader and (files or has_words(text, note.picked, how, reader)):
        text = shown(note.picked, reader)
    return note, replace(note, text=text)


def _reader_of(index: Index, known: Collection[str], name: str) -> str | None:
    """Of a reply, by its batch id or its own."""
    record = index.recorded(name) or {}
    note = index.now.annotation(record.get("annotation", {}).get("id", name))
    reader = note and (note.private["for"] if note.private else note.to)
    return str(reader) if reader in known else None
