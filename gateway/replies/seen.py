"""Which version of an item a reply is taken to answer, when the reply itself does not say."""

from fold.gateway.store.index import Index
from fold.kernel.model import Item


def version_seen(index: Index, item: Item, shown: dict[str, int], channel: str | None) -> Item:
    """The item as it last rang or was briefed: on this channel, else on any, else as it is."""
    seq = shown.get(channel or "", max(shown.values(), default=-1))
    state = index.at(seq)
    return (state and state.item(item.id)) or item
