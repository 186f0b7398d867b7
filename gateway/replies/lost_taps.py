"""Asking the person to tap again, where the provider may have dropped a tap that Fold was away for.

Nothing tells whether there was one. So that a laptop which keeps sleeping does not nag, each
further asking about the same alert waits longer. None is left out: the last lapse is always told.
"""

from datetime import datetime, timedelta

from fold.gateway.plan.taps import TAP_AGAIN
from fold.gateway.store.journal import Journal
from fold.gateway.store.ledger import Ledger
from fold.gateway.store.ledger_rows import Delivery, PendingResponse
from fold.kernel.model import Item
from fold.kernel.snapshot import take_snapshot
from fold.renderers.phrases import label

_PAUSES = [timedelta(minutes=n) for n in (10, 60, 240, 720)]  # after the first asking, and so on


def ask_again(
    journal: Journal, ledger: Ledger, channel: str, kept: timedelta, now: datetime
) -> None:
    """After a lapse of over `kept`: ask about each alert whose buttons were on show during it."""
    snapshot = journal.read(lambda index: take_snapshot(index.now))
    waiting = [
        item
        for item in snapshot.walk()
        if snapshot.waits(item) and (item.offers or not snapshot.notes_on(item))
    ]
    sent: dict[str, list[Delivery]] = {item.id: [] for item in waiting}
    for entry in ledger.deliveries() if waiting else ():
        if entry.channel == channel and entry.status not in ("held", "failed"):
            for name in sent.keys() & entry.items:
                sent[name].append(entry)
    askings = [_asking(item, sent[item.id], now - kept, now) for item in waiting]
    if owed := [asking for asking in askings if asking]:
        ledger.write(lambda entries: entries.enqueue(channel, *owed))


def _asking(
    item: Item, sent: list[Delivery], lost_until: datetime, now: datetime
) -> PendingResponse | None:
    shown: list[datetime] = []
    asked: list[datetime] = []
    for entry in sent:
        if entry.action == "clear" and entry.code != "replaced":
            shown = []
        elif entry.send == TAP_AGAIN:
            asked.append(entry.at)
        elif entry.status == "unknown" or entry.action == "update":
            continue  # a ring that may not have arrived is sent again in any case
        elif entry.send in ("alert", "details") and entry.action != "clear":
            shown, asked = [*shown, entry.at], []
    if not shown or shown[0] >= lost_until:
        return None
    due = max(now, asked[-1] + _PAUSES[min(len(asked), len(_PAUSES)) - 1]) if asked else now
    # Lapses before one asking has gone out share its id, and so make one message.
    name = f"{TAP_AGAIN}:{item.id}:{shown[-1].timestamp()}:{len(asked)}"
    return PendingResponse(name, TAP_AGAIN, item.id, label(item), due)
