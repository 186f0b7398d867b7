"""Which version of an item a reply is taken to answer, when the reply itself does not say."""

from datetime import datetime, timedelta

from fold.gateway.delivery.ledger import Delivery
from fold.gateway.store.index import Index
from fold.kernel.model import Item

CLOCKS_DIFFER = timedelta(seconds=3)  # ours and a provider's, which counts whole seconds


def version_seen(index: Index, item: Item, shown: dict[str, int], channel: str | None) -> Item:
    """The item as it last rang or was briefed: on this channel, else on any, else as it is."""
    seq = shown.get(channel or "", max(shown.values(), default=-1))
    state = index.at(seq)
    return (state and state.item(item.id)) or item


def shown_before(deliveries: list[Delivery], channel: str, sent_at: datetime) -> dict[str, int]:
    """If the item rang or was briefed after a reply was written, what had been shown until then."""
    told = [
        entry
        for entry in deliveries
        if entry.channel == channel
        and entry.status in ("accepted", "delivered")
        and (entry.action == "ring" or entry.send in ("brief", "details"))
    ]
    earlier = [entry for entry in told if entry.at <= sent_at + CLOCKS_DIFFER]
    return {channel: earlier[-1].event_seq} if 0 < len(earlier) < len(told) else {}
