"""When to ask the person to tap again. `replies/lost_taps.py` says why they may have to."""

from collections.abc import Sequence
from datetime import datetime

from fold.gateway.store.ledger_rows import PendingResponse
from fold.kernel.snapshot import Snapshot
from fold.kernel.values import replace

TAP_AGAIN = "tap_again"
MOOT = "moot"  # the kind of an asking whose item no longer waits


def due_now(
    responses: Sequence[PendingResponse], snapshot: Snapshot, now: datetime
) -> tuple[list[PendingResponse], list[datetime]]:
    """The responses less the askings whose time is yet to come; and those times."""
    due, times = [], []
    for response in responses:
        item = snapshot.items.get(response.item or "")
        if response.kind != TAP_AGAIN:
            due.append(response)
        elif not (item and item.active and snapshot.waits(item)):
            due.append(replace(response, kind=MOOT))
        elif response.at > now:
            times.append(response.at)
        else:  # however long it has waited, it is not too late
            due.append(replace(response, at=now))
    return due, times
