"""Whether a message that quotes another is for a private reader; see `store.private_replies`."""

from fold.channels.api import Incoming
from fold.gateway.replies.context import ReplyContext
from fold.gateway.replies.notes import batch_id_for
from fold.gateway.store.index import Index
from fold.gateway.store.private_replies import reader_named, readers
from fold.kernel.ownership import addressee


def confidant(context: ReplyContext, incoming: Incoming) -> str | None:
    """The reader that the words name, or else the one that the quoted message was about."""
    index, quoted, text = context.index, context.quoted, incoming.text.strip()
    if not (known := readers(index, context.now)):
        return None
    if (named := reader_named(index, context.now, text)) or addressee(index.now, text):
        return named.name if named else None
    if quoted is None:  # it may be the person's own
        scheme = incoming.id.partition(":")[0]
        return _reader_of(index, batch_id_for(f"{scheme}:{incoming.quotes}"))
    confirmed = (_reader_of(index, name) for name in quoted.detail.split())
    if reader := next(filter(None, confirmed), None):
        return reader
    owners = {item.owner for item in map(index.now.item, quoted.items) if item}
    return owners.pop() if len(owners) == 1 and owners <= known.keys() else None


def _reader_of(index: Index, name: str) -> str | None:
    """Of a reply, by its batch id or its own."""
    record = index.recorded(name) or {}
    note = index.now.annotation(record.get("annotation", {}).get("id", name))
    return str(note.private["for"]) if note and note.private else None
