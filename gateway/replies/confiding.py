"""Whether a message that quotes another is for a private reader; see `store.private_replies`."""

from datetime import timedelta

from fold.gateway.replies.context import ReplyContext
from fold.gateway.store.private_replies import latest_note, reader_named, readers
from fold.kernel.ownership import addressee

_FOLLOWS = timedelta(hours=1)


def confidant(context: ReplyContext, text: str) -> str | None:
    """The reader that the words name, or else the one that the quoted message was all about."""
    index, quoted = context.index, context.quoted
    if not (known := readers(index, context.now)):
        return None
    if (named := reader_named(index, context.now, text)) or addressee(index.now, text):
        return named and named.name
    if quoted and quoted.items:
        owners = {item.owner for item in map(index.now.item, quoted.items) if item}
        return owners.pop() if len(owners) == 1 and owners <= known.keys() else None
    if quoted and quoted.send not in ("confirmation", "acknowledgement"):
        return None
    # A confirmation is of the reply before it. Fold knows no message of the person's own by its
    # id, so a quote of an unknown one is taken to be of their latest.
    last = latest_note((index.at(quoted.event_seq) if quoted else None) or index.now)
    follows = last and (quoted or context.now - last.saved_at <= _FOLLOWS)
    return str(last.private["for"]) if last and last.private and follows else None
