"""Holding a sender's rings to its limits, and telling the person once when that happens.

A sender's day begins with its first ring, so that what waited is not let go at midnight. Its
critical rings are counted apart: noise cannot use them up, and calling all critical has an end too.
"""

from collections.abc import Iterable, Iterator, Mapping
from datetime import datetime, timedelta

from fold.gateway.plan.actions import Action, AlertAction, LimitAction, Quota, rings_in
from fold.gateway.plan.channel_state import ChannelState, Tally, digest
from fold.gateway.plan.holds import unless_quiet
from fold.gateway.plan.inputs import PlanInputs
from fold.gateway.plan.policy import Policy
from fold.gateway.plan.sender_limits import Matter, SenderLimit, Standing, as_marked, standing_as
from fold.kernel.model import Item
from fold.kernel.preferences import FOREVER
from fold.kernel.snapshot import Snapshot
from fold.kernel.values import replace

DAY = timedelta(days=1)
HOLDS = ("rings_per_day", "max_weight", "sender_rule")


def weighed(snapshot: Snapshot, policy: Policy) -> Snapshot:
    """The snapshot with each item's kind and weight as the routes are to see them."""
    items = {name: policy.senders.weighed(item) for name, item in snapshot.items.items()}
    return replace(snapshot, items=items)


def kept_under(
    snapshot: Snapshot, alerted: set[str], policy: Policy, inputs: PlanInputs
) -> Iterator[Action]:
    """A hold for each item that would have an alert, but for its sender's table."""

    def crosses(item: Item, standing: Standing) -> bool:
        seen = standing_as(item, standing)
        return any(rule.relays is None and rule.admits(seen) for rule in policy.alerts)

    for item in snapshot.walk() if policy.senders.tables else ():
        muted = inputs.preferences.sender_muted_until(item)
        if item.id in alerted or muted or snapshot.answer(item):
            continue
        marked, limit = as_marked(item), policy.senders.on(item)
        capped = crosses(item, limit.for_rings(marked, Matter.of(item)))
        if capped or crosses(item, marked):
            why, subject = "max_weight" if capped else "sender_rule", f"limited:{item.id}"
            ring = Action("ring", "crossed", subject, "alert", "", (item.id,))
            yield replace(ring, held=why, until=FOREVER)


def unless_rung_out(ring: AlertAction, tallies: Mapping[str, Tally], now: datetime) -> AlertAction:
    """The ring, held if each sender that it is for has had its rings for the day."""
    ends = [_spent_until(tallies.get(q.tally), q.most, now) for q in ring.quotas]
    if not (ends and all(ends)):
        return ring
    return replace(ring, held="rings_per_day", until=min(filter(None, ends)))


def rung_out_until(limit: SenderLimit, state: ChannelState, now: datetime) -> datetime | None:
    if not (most := limit.rings_per_day):
        return None
    return _spent_until(state.tallies.get(Quota(limit.name, most).tally), most, now)


def in_turn(actions: Iterable[Action], state: ChannelState, now: datetime) -> Iterator[Action]:
    """Several critical rings may sound in one pass. Each is weighed after those before it."""
    tallies = state.tallies
    for action in actions:
        if isinstance(action, AlertAction) and action.name == "ring":
            action = unless_rung_out(action, tallies, now)
        tallies = tallied(tallies, action, now)
        yield action


def tallied(tallies: dict[str, Tally], action: Action, now: datetime) -> dict[str, Tally]:
    """A message that sounds is one ring for each sender in it, however many alerts it holds."""
    if action.name != "ring":
        return tallies
    running = {name: tally for name, tally in tallies.items() if _is_running(tally, now)}
    for name in {quota.tally for ring in rings_in(action) for quota in ring.quotas}:
        last = running.get(name, Tally(now, 0))
        running[name] = replace(last, rings=last.rings + 1)
    return running


def plan_notices(
    actions: Iterable[Action],
    snapshot: Snapshot,
    state: ChannelState,
    policy: Policy,
    inputs: PlanInputs,
    now: datetime,
) -> Iterator[Action]:
    """One message for each day on which a sender's rings run out, and one ever for its weight."""
    notices: dict[str, LimitAction] = {}
    for action in actions:
        if notice := _notice(action, snapshot, state, policy):
            earlier = notices.get(notice.subject)
            items = (*earlier.items, *notice.items) if earlier else notice.items
            notices[notice.subject] = replace(earlier or notice, items=items)
    for notice in notices.values():
        yield unless_quiet(notice, "critical" if notice.critical else None, policy, inputs, now)


def _notice(
    held: Action, snapshot: Snapshot, state: ChannelState, policy: Policy
) -> LimitAction | None:
    if isinstance(held, AlertAction) and held.held == "rings_per_day":
        quota = held.quotas[0]
        subject, since = f"limit:{quota.tally}", state.tallies[quota.tally].since
        if state.told.get(subject) == since:
            return None
        key, critical = digest(policy.name, subject, since.timestamp()), held.weight == "critical"
        common = ("sender_limited", subject, "limit", key, held.items[:1])
        return LimitAction(
            "send", *common, sender=quota.sender, since=since, rings=quota.most, critical=critical
        )
    if held.held == "max_weight":
        item = snapshot.items[held.items[0]]
        limit = policy.senders.on(item)
        subject = f"limit:up to {limit.max_weight}:{limit.name}"
        if subject not in state.told:
            common = ("sender_limited", subject, "limit", digest(policy.name, subject), held.items)
            return LimitAction(
                "send", *common, sender=limit.name, since=item.updated_at, weight=limit.max_weight
            )
    return None


def _is_running(tally: Tally, now: datetime) -> bool:
    """One that begins much later came from a wrong clock."""
    return -timedelta(minutes=10) < now - tally.since < DAY


def _spent_until(tally: Tally | None, most: int, now: datetime) -> datetime | None:
    spent = tally and _is_running(tally, now) and tally.rings >= most
    return tally.since + DAY if tally and spent else None
