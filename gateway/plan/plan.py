"""The plan: what one channel should show, less what it does show. A pure function."""

from collections.abc import Iterator, Sequence
from datetime import datetime, timedelta

from fold.gateway.plan.actions import URGENCIES, Action, FeedAction, ResponseAction, RingAction
from fold.gateway.plan.alert_life import plan_alerts
from fold.gateway.plan.allowance import within_allowance
from fold.gateway.plan.channel_state import ChannelState, FeedState, digest
from fold.gateway.plan.feeds import GRACE, next_slot, plan_current, plan_scheduled
from fold.gateway.plan.holds import one_ring, unless_waiting
from fold.gateway.plan.inputs import PlanInputs
from fold.gateway.plan.limiting import in_turn, plan_notices
from fold.gateway.plan.outages import plan_outages
from fold.gateway.plan.policy import Policy
from fold.gateway.plan.storms import gather
from fold.gateway.plan.taps import MOOT, TAP_AGAIN, due_now
from fold.gateway.store.ledger_rows import InboxState, PendingResponse
from fold.kernel.preferences import FOREVER
from fold.kernel.snapshot import Snapshot
from fold.kernel.values import dataclass, replace

_ORDER = ("ring", "clear", "update", "send")
MADE_AHEAD = timedelta(minutes=5)
_WINDOW_MARGIN = timedelta(minutes=10)
_WORTH_A_KNOCK = ("scheduled", "fallback", "missed", "channel_failing")  # as well as any ring
# By the kind of response: what is sent, and why. Any other kind is sent because it was asked for.
_RESPONSES = {
    "saved": ("confirmation", "confirmation"),
    "acknowledged": ("acknowledgement", "acknowledged"),
    "missed": ("brief", "missed"),
    "late": ("late", "confirmation"),
    "wish": ("notice", "confirmation"),
    "companion": ("companion", "companion"),
    TAP_AGAIN: (TAP_AGAIN, "tap_lost"),
    MOOT: (TAP_AGAIN, "tap_lost"),
}


@dataclass(frozen=True, slots=True)
class Plan:
    actions: tuple[Action, ...]
    look_again: datetime | None
    ahead: tuple[FeedAction, ...] = ()  # broadcasts that are nearly due, as they now stand
    merged: tuple[Action, ...] = ()  # updates and clears that need no message but the group's


def plan(
    snapshot: Snapshot,
    state: ChannelState,
    policy: Policy,
    now: datetime,
    inputs: PlanInputs | None = None,
) -> Plan:
    inputs = inputs or PlanInputs()
    wanted, standing, times = plan_alerts(snapshot, state, policy, inputs, now)
    ringing = {action.items[0] for action in wanted if action.verb == "ring"}
    shut = window_shut(inputs.inbox_state, policy, now)
    wanted, merged = gather(wanted, standing, state, policy, now, shut=shut)
    outages, outage_times = plan_outages(state, ringing, policy, inputs, now)
    # An outage is worth a knock once it has cost a ring. Until then it stays untold.
    outages = [outage for outage in outages if outage.items or not shut]
    responses, later = due_now(inputs.responses, snapshot, now)
    times += later
    notices = [*plan_notices(wanted, snapshot, state, policy, inputs, now)]
    wanted += [*_responses(snapshot, responses, policy, now), *outages, *notices]
    ahead: list[FeedAction] = []
    for feed in policy.feeds:
        fed = state.feeds.get(feed.subject, FeedState())
        if not feed.crons:
            wanted += plan_current(snapshot, feed, fed, policy, now)
            times += [fed.fresh_until] if fed.fresh_until else []
            continue
        wanted += plan_scheduled(snapshot, feed, state, policy, inputs, now)
        if slot := next_slot(feed, policy, now):
            times += [slot, slot - MADE_AHEAD] if feed.is_broadcast else [slot]
            if feed.is_broadcast and slot - now <= MADE_AHEAD:
                ahead += plan_scheduled(snapshot, feed, state, policy, inputs, slot)
    wanted.sort(key=_rank)
    allowed = [unless_waiting(_knocking(a) if shut else a, state, policy, now) for a in wanted]
    allowed = list(within_allowance(allowed, state.spending, policy, now))
    actions = list(in_turn(one_ring(allowed, state, policy, inputs, now), state, now))
    if shut:  # a knock makes a sound and may cost money, so nothing quiet is worth one
        actions = [
            a if a.held or (a.knock and a.name == a.verb) else replace(a, held="window_closed")
            for a in actions
        ]
    times += [*outage_times, *(action.until for action in actions if action.until)]
    look_again = min((moment for moment in times if now < moment < FOREVER), default=None)
    prepared = tuple(action for action in ahead if action.play)
    return Plan(tuple(actions), look_again, prepared, tuple(merged))


def _rank(action: Action) -> tuple[int, int]:
    urgency = URGENCIES.index(action.urgency) if isinstance(action, RingAction) else 0
    return _ORDER.index(action.verb), urgency


def window_shut(inbox_state: InboxState, policy: Policy, now: datetime) -> bool:
    """If the person was never heard, the window counts as open until the provider says not."""
    if policy.window is None:
        return False
    spoke_at = inbox_state.spoke_at
    return inbox_state.shut or bool(spoke_at and now >= spoke_at + policy.window - _WINDOW_MARGIN)


def _knocking(action: Action) -> Action:
    return replace(action, knock=action.verb == "ring" or action.code in _WORTH_A_KNOCK)


def _responses(
    snapshot: Snapshot, responses: Sequence[PendingResponse], policy: Policy, now: datetime
) -> Iterator[Action]:
    """All confirmations make one message, and a thing asked for twice is sent once."""
    pending = {note.id for note in snapshot.pending()}
    groups: dict[tuple[str, str | None], list[PendingResponse]] = {}
    for response in responses:
        if response.id not in pending:
            groups.setdefault((response.kind, _apart(response)), []).append(response)
    for (kind, apart), group in groups.items():
        send, code = _RESPONSES.get(kind, (kind, "asked"))
        late = kind != "acknowledged" and now - group[-1].at > GRACE
        yield ResponseAction(
            "send",
            code,
            f"ask:{kind}:{apart or ''}",
            send,
            digest(policy.name, [response.id for response in group]),
            tuple(dict.fromkeys(response.item for response in group if response.item)),
            responses=tuple(group),
            held=MOOT if kind == MOOT else "too_late" if late else None,
        )


def _apart(response: PendingResponse) -> str | None:
    """What tells two responses of one kind apart, so that each is a message of its own."""
    by_kind = {"details": response.item, "rest": response.text}
    return response.id if response.kind in ("search", "correction") else by_kind.get(response.kind)
