"""What the reply intake learns that a channel's sender must know: a loss, or a message spent.

Only the sender writes the channel's state, so these wait for it among the pending responses.
"""

from collections.abc import Iterable
from datetime import datetime

from fold.channels.api import Failed
from fold.gateway.plan import allowance, transitions
from fold.gateway.plan.channel_state import ChannelState, read_stored, stored
from fold.gateway.store.ledger_rows import Delivery, PendingResponse
from fold.kernel.values import dataclass, replace

KINDS = ("lost", "written", "mended")


@dataclass(frozen=True, slots=True)
class _Loss:
    key: str
    sent_at: datetime
    failure: Failed
    send: str = ""


def lost(delivery: Delivery, failure: Failed | None, now: datetime) -> PendingResponse:
    """The provider took this message, and now says that it failed."""
    failure = failure or Failed("undelivered", "The provider says that it was not delivered.")
    text = stored(_Loss(delivery.key or "", delivery.at, failure, delivery.send))
    return PendingResponse(f"lost:{delivery.key}:{delivery.message_id}", "lost", None, text, now)


def written(name: str, now: datetime) -> PendingResponse:
    """A message that counts against the allowance, and that no pass sent: a reply, or a code."""
    return PendingResponse(f"written:{name}", "written", None, "", now)


def mended(name: str, now: datetime) -> PendingResponse:
    """The channel has a new way to the person, so what it owes need wait no longer."""
    return PendingResponse(f"mended:{name}", "mended", None, "", now)


def applied(state: ChannelState, tidings: Iterable[PendingResponse], now: datetime) -> ChannelState:
    for each in tidings:
        if each.kind == "written":
            state = replace(state, spending=allowance.spent(state.spending, each.at))
        elif each.kind == "mended":
            state = transitions.reconfigured(state, state.settings)
        else:
            loss = read_stored(each.text, _Loss)
            take = transitions.notice_lost if loss.send == "outage" else transitions.lost
            state = take(state, loss.key, loss.sent_at, loss.failure, now)
    return state
