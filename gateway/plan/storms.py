"""Many alerts at once: they wait for each other a little, and arrive as one message.

That message is the channel's group. It lists every alert that rang in a group and still stands,
and is updated or cleared in their stead.
"""

from collections.abc import Iterator, Mapping
from datetime import datetime, timedelta
from functools import cache, partial

from fold.gateway.plan import allowance
from fold.gateway.plan.actions import URGENCIES, Action, Alert, AlertAction, GroupAction
from fold.gateway.plan.alert_life import MOST_APART, clear
from fold.gateway.plan.channel_state import ChannelState, digest
from fold.gateway.plan.policy import Policy
from fold.kernel.model import WEIGHTS
from fold.kernel.values import replace

# Once so many standing alerts have rung within a span, their like ring only once in that span.
# The long one is of one sender's alerts, and delays no other sender's.
_STORM, _LONG_STORM = (5, timedelta(minutes=1)), (20, timedelta(minutes=10))
_PUNCTUAL = ("snooze_over", "reminder")  # these were promised for a time
_WAITS = ("storm", "allowance")  # an alert that waits for one of these goes with any group


def gather(
    actions: list[Action],
    standing: Mapping[str, Alert],
    state: ChannelState,
    policy: Policy,
    now: datetime,
    *,
    shut: bool,
) -> tuple[list[Action], list[Action]]:
    """The actions that need a message; and the updates and clears that the group's takes in.

    `shut`: the channel's window is closed, so one line must stand for all that is due.
    """
    calm_at = cache(partial(_calm_at, standing, state, now))
    rings: list[AlertAction] = []
    others: list[Action] = []
    merged: list[Action] = []
    for action in actions:
        shown = state.alerts.get(action.items[0]) if action.items else None
        if isinstance(action, AlertAction) and action.name == "ring":
            calm = calm_at(action.urgency, None)
            if action.urgency == "ring" and action.code not in _PUNCTUAL:
                calm = max(calm, calm_at(action.urgency, action.alert.head.sender))
            rings.append(_unless_waiting(action, calm, state, policy, now))
        elif action.verb != "ring" and shown and shown.grouped and shown.posted == action.posted:
            merged.append(action)
        else:
            others.append(action)

    joining = _joining(rings, 1 if shut else MOST_APART, state, policy, now)
    heads = {ring.items[0] for ring in joining}
    alone = [ring for ring in rings if ring.items[0] not in heads]
    contents = {head: shown.content for head, shown in state.alerts.items() if shown.grouped}
    for action in (*merged, *joining):
        if isinstance(action, AlertAction):
            contents[action.items[0]] = action.shown.content
        else:
            del contents[action.items[0]]
    group = _group(joining, contents, standing, state, policy, now)
    return [*alone, *group, *others], merged


def _calm_at(
    standing: Mapping[str, Alert],
    state: ChannelState,
    now: datetime,
    urgency: str,
    sender: str | None,
) -> datetime:
    """When a storm of this urgency next lets one ring: anyone's, or this sender's long one."""
    times = [
        shown.rang_at
        for head, shown in state.alerts.items()
        if head in standing and standing[head].urgency == urgency and shown.rang_at <= now
        if sender in (None, standing[head].head.sender)
    ]
    last, (many, span) = max(times, default=now), _STORM if sender is None else _LONG_STORM
    return last + span * (sum(last - at < span for at in times) >= many)


def _unless_waiting(
    ring: AlertAction, calm_at: datetime, state: ChannelState, policy: Policy, now: datetime
) -> AlertAction:
    if calm_at > now and not ring.expected and not ring.alert.ring_after:  # that has had its wait
        return replace(ring, held="storm", until=calm_at)
    return allowance.unless_spent(ring, state.spending, policy, now)


def _joining(
    rings: list[AlertAction], most_apart: int, state: ChannelState, policy: Policy, now: datetime
) -> list[AlertAction]:
    """The rings that go as one, most urgent first. When messages are short, two are enough."""
    rings = [ring for ring in rings if not ring.expected]
    due = [ring for ring in rings if not ring.held]
    if len(due) <= most_apart:
        due = [ring for ring in due if not ring.alert.asks]
        lanes = {ring.urgency for ring in due}
        tight = (allowance.is_tight(n, len(due), state.spending, policy, now) for n in lanes)
        if len(due) < 2 or not any(tight):
            return []
    waiting = (ring for ring in rings if ring.held in _WAITS and not ring.alert.asks)
    joining = [*due, *(replace(ring, held=None, until=None) for ring in waiting)]
    return sorted(joining, key=lambda ring: (URGENCIES.index(ring.urgency), ring.code != "heavier"))


def _group(
    joining: list[AlertAction],
    contents: dict[str, str],
    standing: Mapping[str, Alert],
    state: ChannelState,
    policy: Policy,
    now: datetime,
) -> Iterator[Action]:
    shown, content = state.group, digest(sorted(contents.items()))
    if not joining and (shown is None or shown.content == content):
        return
    if shown and not contents:
        yield clear(shown.posted, "", "resolved", policy)
        return
    rang = {head: shown.rang_at for head, shown in state.alerts.items()}
    rang |= {ring.items[0]: now for ring in joining}

    def place(alert: Alert) -> tuple[object, ...]:
        age, number = now - rang[alert.head.id], alert.head.number
        return age, WEIGHTS.index(alert.weight), not alert.asks, len(number), number

    alerts = sorted((standing[head] for head in contents), key=place)
    if joining:
        first, items = joining[0], tuple(name for ring in joining for name in ring.items)
        key = digest(policy.name, [ring.key for ring in joining])
        yield GroupAction(
            "ring",
            *(first.code, "ring:", "alert", key, items),
            alerts=tuple(alerts),
            content=content,
            rings=tuple(joining),
            weight=min((ring.weight for ring in joining), key=WEIGHTS.index),
            urgency=first.urgency,
        )
    elif shown:
        key, items = digest(shown.posted.slot, content), tuple(a.head.id for a in alerts)
        yield GroupAction(
            "update",
            *("changed", "update:", "alert", key, items),
            posted=shown.posted,
            held=None if policy.updates else "no_updates",
            alerts=tuple(alerts),
            content=content,
            weight=min((alert.weight for alert in alerts), key=WEIGHTS.index),
        )
