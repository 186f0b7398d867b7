"""What a plan says of a channel's state before anything is sent. Pure functions."""

from datetime import datetime, timedelta

from fold.gateway.plan import allowance
from fold.gateway.plan.actions import Action, AlertAction, GroupAction, rings_in
from fold.gateway.plan.alert_life import FLAP_MEMORY
from fold.gateway.plan.broadcast import WEEK
from fold.gateway.plan.channel_state import (
    ChannelState,
    Owed,
    PendingClear,
    Posted,
    ResolvedAlert,
    ShownAlert,
    Spending,
)
from fold.gateway.plan.plan import Plan
from fold.gateway.plan.policy import Policy
from fold.kernel.values import replace

_RINGS_KEPT = timedelta(hours=25)  # a day, on the longest one
_WRONG_CLOCK = timedelta(minutes=10)
_LONGEST_PACE = timedelta(minutes=30)  # a ring that the allowance holds for longer is owed
_SAVING = ("storm", "allowance", "paced", "flapping")  # holds that may make a message needless


def tidied(state: ChannelState, plan: Plan, policy: Policy, now: datetime) -> ChannelState:
    """Note what is over and what is owed. Forget what is no longer wanted, or too old to count."""
    state = _ended(state, plan, now)
    wanted = {action.subject for action in plan.actions}
    strays = dict(state.strays)
    for subject, retry in state.retries.items():
        if subject not in wanted and retry.verb == "ring" and retry.unknowns:
            # It may have arrived, and must not outstay its cause.
            head = subject.removeprefix("ring:")
            strays[retry.key] = PendingClear(Posted(retry.key), head, "resolved")
    feeds = {feed.subject for feed in policy.feeds}
    # A pause that is over, with nothing left to try, says nothing of the channel any more.
    ends = state.trouble and state.trouble.ends
    over = ends and ends <= now and wanted.isdisjoint((*state.retries, *state.holds))
    return replace(
        state,
        trouble=None if over else state.trouble,
        alerts={head: _no_later(showing, now) for head, showing in state.alerts.items()},
        strays=strays,
        rested=_rested(state, plan, now),
        owed=_owed(state, plan, now),
        spending=allowance.kept(_savings(state.spending, plan, now), policy.daily, now),
        rings=tuple(ring for ring in state.rings if abs(now - ring.at) <= _RINGS_KEPT),
        plays=tuple(play for play in state.plays if abs(now - play.at) <= WEEK),
        feeds={subject: fed for subject, fed in state.feeds.items() if subject in feeds},
        retries={subject: r for subject, r in state.retries.items() if subject in wanted},
        holds={subject: why for subject, why in state.holds.items() if subject in wanted},
    )


def _ended(state: ChannelState, plan: Plan, now: datetime) -> ChannelState:
    """An alert is over at once, however long its clear must wait. If it returns, it is due."""
    alerts, strays, rested = dict(state.alerts), dict(state.strays), dict(state.rested)
    alerts |= {a.items[0]: a.shown for a in plan.merged if isinstance(a, AlertAction)}
    group = state.group
    for action in (*plan.merged, *plan.actions):
        if action.verb != "clear" or action.posted is None:
            continue
        head = next(iter(action.items), "")
        shown = alerts.get(head) if head else group
        if shown is None or shown.posted != action.posted:
            continue
        if isinstance(shown, ShownAlert):
            del alerts[head]
            rested.pop(head, None)
            rested |= {head: ResolvedAlert(shown, now)} if action.code == "resolved" else {}
            if shown.grouped:
                continue
        else:
            group = None
        strays[shown.posted.slot] = PendingClear(shown.posted, head, action.code)
    return replace(state, alerts=alerts, strays=strays, rested=rested, group=group)


def _rested(state: ChannelState, plan: Plan, now: datetime) -> dict[str, ResolvedAlert]:
    """One that is back is remembered until it rings. If it goes first, its time starts anew."""
    back = {ring.items[0] for action in plan.actions for ring in rings_in(action)}
    rested = {}
    for head, resolved in state.rested.items():
        if head in back or head in state.alerts:
            rested[head] = replace(resolved, back=min(resolved.back or now, now))
        elif resolved.back:
            rested[head] = replace(resolved, since=now, back=None)
        elif abs(now - resolved.since) <= FLAP_MEMORY:
            rested[head] = resolved
    return rested


def _owed(state: ChannelState, plan: Plan, now: datetime) -> dict[str, Owed]:
    owed = {}
    for action in plan.actions:
        for ring in rings_in(action):
            known = state.owed.get(head := ring.items[0])
            if ring.silent != "flapping" and _is_owed(action, known is not None, now):
                since, losses = (min(known.since, now), known.losses) if known else (now, 0)
                owed[head] = Owed(since, ring.weight, losses)
    return owed


def _is_owed(ring: Action, already: bool, now: datetime) -> bool:
    if ring.held in ("storm", "allowance"):
        return already or (ring.until or now) - now > _LONGEST_PACE
    return ring.held in (None, "backing_off", "rate_limited")


def _savings(spending: Spending, plan: Plan, now: datetime) -> Spending:
    """A message is saved if the group takes it in, or it is overtaken or dropped while it waits."""
    wanted = {each.subject: each for a in plan.actions for each in (a, *rings_in(a))}
    count = len(plan.merged) + sum(
        subject not in wanted or _shows(wanted[subject]) != shows
        for subject, shows in spending.waiting.items()
    )
    waiting = {a.subject: _shows(a) for a in plan.actions if a.until and a.held in _SAVING}
    return allowance.saved(replace(spending, waiting=waiting), count, now)


def _shows(action: Action) -> str:
    if isinstance(action, AlertAction):
        return action.shown.content
    return action.content if isinstance(action, GroupAction) else ""


def _no_later(showing: ShownAlert, now: datetime) -> ShownAlert:
    """A ring dated far ahead came from a wrong clock, and must not put off what follows it."""
    if showing.rang_at - now < _WRONG_CLOCK:
        return showing
    return replace(showing, rang_at=now, asked_at=min(showing.asked_at, now))
