"""Which version of an item a reply is taken to answer, when the reply itself does not say."""

from datetime import datetime, timedelta, tzinfo

from fold.gateway.config.renderers import renderers_with
from fold.gateway.plan.reasons import SILENT
from fold.gateway.store.index import Index
from fold.gateway.store.ledger_rows import Delivery
from fold.kernel.model import Item
from fold.kernel.snapshot import take_snapshot
from fold.kernel.state import require_item, successor
from fold.renderers.changes import difference_lines, differences
from fold.renderers.words import Words

CLOCKS_DIFFER = timedelta(seconds=3)  # ours and a provider's, which counts whole seconds


def version_seen(index: Index, item: Item, shown: dict[str, int], channel: str | None) -> Item:
    """The item as it last rang or was briefed: on this channel, else on any, else as it is."""
    state = index.at(shown.get(channel or "", max(shown.values(), default=-1)))
    return (state and state.item(item.id)) or item


def shown_before(deliveries: list[Delivery], sent_at: datetime, last: int) -> int:
    """The position that a channel had shown when a reply was written; -1 if none.

    That is `last`, unless the item rang or was briefed again after then.
    """
    readings = ("details", *renderers_with("regular"))
    told = [
        entry
        for entry in deliveries
        if entry.status in ("accepted", "delivered")
        and (entry.action == "ring" or entry.send in readings or entry.code in SILENT)
    ]
    earlier = [entry.event_seq for entry in told if entry.at <= sent_at + CLOCKS_DIFFER]
    return last if len(earlier) == len(told) else [-1, *earlier][-1]


def changes_since(
    index: Index, seen: str, at: int, item: str, words: Words, zone: tzinfo
) -> list[str]:
    """How the item `seen`, as it was after event `at`, differs from `item` now, for a message."""
    before, after = (
        take_snapshot(index.at(at) or index.now, [seen]),
        take_snapshot(index.now, [item]),
    )
    now = successor(index.now, require_item(index.now, item))
    found = differences(before, before.items[seen], after, now, words, zone)
    return difference_lines(found, words) or [words("changes.asked_again")]
