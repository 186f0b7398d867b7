"""All that a plan knows, beside the snapshot and its own channel's state. Values only."""

from collections.abc import Mapping

from fold.gateway.plan.channel_state import ChannelState
from fold.gateway.store.ledger_rows import InboxState, PendingResponse
from fold.kernel.preferences import Preferences
from fold.kernel.values import dataclass, field


@dataclass(frozen=True, slots=True)
class Peer:
    """What a plan knows of another channel, to stand in for it or report its failure."""

    state: ChannelState = field(default_factory=ChannelState)
    inbox_state: InboxState = field(default_factory=InboxState)


@dataclass(frozen=True, slots=True)
class PlanInputs:
    responses: tuple[PendingResponse, ...] = ()
    inbox_state: InboxState = field(default_factory=InboxState)
    preferences: Preferences = field(default_factory=Preferences)
    peers: Mapping[str, Peer] = field(default_factory=dict)
    rang: str | None = None  # the weight of the ring that this pass has already made

    def peer(self, name: str) -> Peer:
        return self.peers.get(name) or Peer()
