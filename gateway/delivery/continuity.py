"""Noticing that the log is no longer the one that the ledger followed.

A log that is put back to an earlier state gives the same positions to other records. What a
channel was shown at those positions then proves nothing, so its alerts ring afresh.
"""

from datetime import datetime

from fold.gateway.plan.channel_state import ChannelState, PendingClear, digest, recall, stored
from fold.gateway.store.index import Index
from fold.gateway.store.journal import Journal
from fold.gateway.store.ledger import Ledger
from fold.gateway.store.ledger_entries import Entries
from fold.gateway.store.ledger_rows import Delivery
from fold.kernel.values import replace


def record_mark(index: Index, seq: int) -> str | None:
    """What tells the record at this position from any other; None if there is none."""
    found = index.after(seq - 1, 1) if seq > 0 else []
    return digest(*(found[0][name] for name in ("batch_id", "now", "request"))) if found else None


def follows(state: ChannelState, index: Index) -> bool:
    if state.position is None:  # a ledger of version 1 knows only how far it got
        return all(shown.rang_seq <= index.now.head.event_seq for shown in state.alerts.values())
    seq, mark = state.position
    return record_mark(index, seq) == mark


def diverged(journal: Journal, ledger: Ledger) -> list[str]:
    """The channels that were last sent something which this log does not hold."""
    channel_states = {name: recall(saved) for name, saved in ledger.channel_states().items()}
    return journal.read(
        lambda index: [name for name, m in channel_states.items() if m and not follows(m, index)]
    )


def rewind(
    journal: Journal, ledger: Ledger, channel: str, state: ChannelState, now: datetime
) -> ChannelState:
    """Starts the channel's state afresh if the log was replaced. The caller holds its lock."""
    if not (state.position or state.alerts) or journal.read(lambda index: follows(state, index)):
        return state
    gone = {
        shown.posted.slot: PendingClear(shown.posted, head, "resolved")
        for head, shown in state.alerts.items()
        if not shown.grouped
    }
    fresh = replace(
        state,
        alerts={},
        rested={},
        owed={},
        retries={},
        holds={},
        strays=state.strays | gone,
        feeds={subject: replace(fed, event_seq=-1) for subject, fed in state.feeds.items()},
        position=None,
        rewinds=state.rewinds + 1,
    )
    detail = "Replies since then are lost, and open alerts ring again."

    def write(entries: Entries) -> None:
        entries.forget_positions(channel)
        entries.save_state(channel, stored(fresh))
        entries.note(Delivery(now, channel, "log", "hold", "held", "log_replaced", detail=detail))

    ledger.write(write)
    journal.warn(f"The log lacks events that {channel} was told of; it was replaced. {detail}")
    return fresh


def rewind_all(journal: Journal, ledger: Ledger, now: datetime) -> None:
    for channel in diverged(journal, ledger):
        with journal.home.small_files.turn(f"send-{channel}"):
            rewind(
                journal,
                ledger,
                channel,
                recall(ledger.channel_states().get(channel)) or ChannelState(),
                now,
            )
