"""How an attempt and its outcome each change a channel's state. Pure functions."""

from collections.abc import Mapping
from datetime import datetime, timedelta
from typing import TypeVar

from fold.channels.api import QUOTA_USED_UP, WINDOW_CLOSED, Failed, Sent
from fold.gateway.plan import allowance
from fold.gateway.plan.actions import (
    Action,
    AlertAction,
    FeedAction,
    GroupAction,
    LimitAction,
    OutageAction,
    RingAction,
)
from fold.gateway.plan.channel_state import (
    ChannelState,
    Owed,
    PendingClear,
    Posted,
    Retry,
    Ring,
    ShownGroup,
    Trouble,
    Wait,
    digest,
)
from fold.gateway.plan.limiting import tallied
from fold.gateway.plan.policy import Policy
from fold.kernel.values import replace

V = TypeVar("V")

FIRST_RETRY = timedelta(seconds=5)
SLOWEST_RETRY = timedelta(minutes=5)
SLOWEST_REPEAT = timedelta(minutes=30)
# A refusal, such as a revoked token, is still tried now and then: the provider's side may mend.
HOPELESS_RETRY = timedelta(hours=1)


def reconfigured(state: ChannelState, settings: str) -> ChannelState:
    """Ends every back-off and forgets any refusal, since the new settings may have cured them."""
    days = tuple(replace(day, refused_at=None) for day in state.spending.days)
    state = replace(state, settings=settings, spending=replace(state.spending, days=days))
    return mended(state)


def mended(state: ChannelState) -> ChannelState:
    """The channel may well work again, so all that was waiting for it goes now."""
    return replace(_without_back_off(state, timedelta.max), pause=None, trouble=None)


def begun(state: ChannelState, action: Action, now: datetime) -> ChannelState:
    """What must be on disk before the attempt: a crash in it is then an unknown outcome."""
    last = state.retries.get(action.subject)
    attempts = last.attempts + 1 if last else 1
    unknowns = (last.unknowns if last and last.key == action.key else 0) + 1
    retry = Retry(
        action.verb, action.key, attempts, Wait(now, timedelta(0)), unknowns, action.knock
    )
    state = replace(state, retries={**state.retries, action.subject: retry})
    if action.verb == "ring" and last and last.unknowns and last.key != action.key:
        # The group has other alerts now, and its last message may be on show.
        stray = PendingClear(Posted(last.key), "", "replaced")
        return replace(state, strays={**state.strays, last.key: stray})
    if action.verb == "update" and isinstance(action, AlertAction):  # its text is now unsure
        head = action.alert.head.id
        unsure = replace(state.alerts[head], content="")
        return replace(state, alerts={**state.alerts, head: unsure})
    if action.verb == "update" and isinstance(action, GroupAction) and state.group:
        return replace(state, group=replace(state.group, content=""))
    return state


def interrupted(state: ChannelState, action: Action, policy: Policy) -> ChannelState:
    """What the next process should find, if this one dies in the attempt that has begun.

    From a ring's second crash on it backs off, for a gateway that keeps dying would keep ringing.
    """
    retry = state.retries.get(action.subject)
    if retry is None or retry.verb != "ring" or retry.unknowns < 2 or policy.repeat_safe:
        return state
    retry = replace(retry, wait=Wait(retry.wait.since, _back_off(retry.attempts)))
    return replace(state, retries={**state.retries, action.subject: retry})


def failed(
    state: ChannelState, action: Action, failure: Failed, policy: Policy, now: datetime
) -> ChannelState:
    """If each attempt may be showing once more, they slow down further; not so critical ones."""
    critical = isinstance(action, RingAction) and action.weight == "critical"
    doubling = failure.unknown and not action.posted and not (policy.repeat_safe or critical)
    slowest = SLOWEST_REPEAT if doubling else SLOWEST_RETRY
    return _waiting(state, action.subject, state.retries[action.subject], failure, now, slowest)


def answered(
    state: ChannelState, action: Action, outcome: Sent | Failed, now: datetime
) -> ChannelState:
    """Counts one of the action's messages against the allowance, unless it surely did not go."""
    spending, lane = state.spending, allowance.lane_of(action)
    if isinstance(outcome, Sent):
        spending = allowance.spent(allowance.taken(spending, now), now, lane, outcome.count)
    elif outcome.code == QUOTA_USED_UP:
        spending = allowance.refused(spending, now)
    elif outcome.unknown:  # in no lane, so that its own retry is not spaced from it
        spending = allowance.spent(spending, now)
    return replace(state, spending=spending)


def troubled(state: ChannelState, action: Action, failure: Failed, now: datetime) -> ChannelState:
    """Records a failure of the channel itself, as against one in making the message."""
    # A report of another's outage does not count, or two channels could take turns for ever.
    return state if isinstance(action, OutageAction) else _troubled(state, failure, now)


def lost(
    state: ChannelState, key: str, sent_at: datetime, failure: Failed, now: datetime
) -> ChannelState:
    """The provider now says that the message with this key failed, so it is owed again."""
    alerts = {h: shown for h, shown in state.alerts.items() if shown.posted.slot == key}
    owed = {h: replace(s.owed, losses=s.owed.losses + 1) for h, s in alerts.items() if s.owed}
    losses = max((each.losses for each in owed.values()), default=0)
    subjects = {"ring:" if alerts[head].grouped else f"ring:{head}" for head in owed}
    state = replace(
        state,
        alerts={head: shown for head, shown in state.alerts.items() if head not in owed},
        owed=state.owed | owed,
        # One that is over never rang, so its return is no flap.
        rested={h: r for h, r in state.rested.items() if r.showing.posted.slot != key},
        group=state.group if state.group and state.group.posted.slot != key else None,
    )
    for subject in subjects:
        retry = Retry("ring", digest(key, "again"), losses, Wait(now, timedelta(0)), unknowns=1)
        state = _waiting(state, subject, retry, failure, now)
    for subject, fed in state.feeds.items():
        if fed.sent_at == sent_at and fed.slot_at and not owed and failure.code != WINDOW_CLOSED:
            losses, slot = fed.losses + 1, fed.slot_at - timedelta(seconds=1)
            again = replace(fed, content="", slot_at=slot, sent_at=None, losses=losses)
            retry = Retry("send", fed.key, losses, Wait(now, timedelta(0)), unknowns=1)
            state = replace(state, feeds={**state.feeds, subject: again})
            state = _waiting(state, subject, retry, failure, now)
    return _troubled(state, failure, now, least=losses)


def notice_lost(
    state: ChannelState, key: str, sent_at: datetime, failure: Failed, now: datetime
) -> ChannelState:
    """As `lost`, for the notice of another channel's outage. The person has not been told."""
    for name in (name for name, told in state.told.items() if told == sent_at):
        subject = f"outage:{name.rpartition('/')[0]}"
        losses = state.notices_lost.get(subject, 0) + 1
        counts = {**state.notices_lost, subject: losses}
        state = replace(state, told=_without(state.told, name), notices_lost=counts)
        retry = Retry("send", digest(key, "again"), losses, Wait(now, timedelta(0)), unknowns=1)
        state = _waiting(state, subject, retry, failure, now)
    return state


def done(
    state: ChannelState, action: Action, sent: Sent | None, policy: Policy, now: datetime
) -> ChannelState:
    """The action was carried out or, with no `sent`, passed over for good."""
    retry = state.retries.get(action.subject)
    if isinstance(action, OutageAction) and not (retry and retry.attempts > 1):
        state = replace(state, notices_lost=_without(state.notices_lost, action.subject))
    state = replace(
        state,
        retries=_without(state.retries, action.subject),
        holds=_without(state.holds, action.subject),
    )
    if sent and state.trouble:  # it works again, so what was waiting goes now, and together
        state = replace(_without_back_off(state, SLOWEST_REPEAT), trouble=None)
    # One that may have been played counts as played.
    if isinstance(action, FeedAction) and action.play and (sent or action.held == "maybe_sent"):
        state = replace(state, plays=(*state.plays, action.play))
    if isinstance(action, OutageAction):
        told = max(action.since, now)
        return replace(state, told={**state.told, f"{action.channel}/{action.way}": told})
    if isinstance(action, LimitAction):
        return replace(state, told={**state.told, action.subject: action.since})
    before = action.posted or Posted(action.key)
    posted = replace(before, message_id=(sent and sent.message_id) or before.message_id)
    if action.verb == "clear":
        return replace(state, strays=_without(state.strays, posted.slot))
    if sent and action.verb == "update":
        owed = (state.debt and state.debt.ends(now)) or now
        state = replace(state, debt=Wait(now, owed - now + policy.update_every))
    if isinstance(action, AlertAction | GroupAction):
        if sent and action.name == "ring":
            rings = (*state.rings, Ring(now, action.weight))
            state = replace(state, rings=rings, tallies=tallied(state.tallies, action, now))
        return _shown(state, action, posted, policy, now)
    if isinstance(action, FeedAction) and action.fed:
        fed = replace(action.fed, posted=action.fed.posted and posted)
        if sent and not action.posted:
            losses = fed.losses * (fed.key == action.key)
            fed = replace(fed, key=action.key, sent_at=now, losses=losses)
        return replace(state, feeds={**state.feeds, action.subject: fed})
    return state


def _shown(
    state: ChannelState,
    action: AlertAction | GroupAction,
    posted: Posted,
    policy: Policy,
    now: datetime,
) -> ChannelState:
    """The message is on show. Those that it takes the place of are to be cleared."""
    alerts, owed, rested = dict(state.alerts), dict(state.owed), dict(state.rested)
    earlier: dict[str, Posted] = {}
    if grouped := isinstance(action, GroupAction):
        earlier |= {"": state.group.posted} if state.group else {}
        spending = allowance.saved(state.spending, max(len(action.rings) - 1, 0), now)
        state = replace(state, group=ShownGroup(posted, action.content), spending=spending)
    for each in action.rings if isinstance(action, GroupAction) else (action,):
        head, shown = each.alert.head.id, replace(each.shown, posted=posted, grouped=grouped)
        earlier |= {head: old.posted} if (old := alerts.get(head)) and not old.grouped else {}
        if each.verb == "ring" and each.reason != "flapping":
            shown = replace(shown, owed=owed.pop(head, Owed(now, each.weight)))
            rested.pop(head, None)
        alerts[head] = shown
    strays = _without(state.strays, posted.slot)
    for head, old_post in earlier.items():
        if old_post.slot != posted.slot and policy.clears:
            strays[old_post.slot] = PendingClear(old_post, head, "replaced")
    return replace(state, alerts=alerts, strays=strays, owed=owed, rested=rested)


def _waiting(
    state: ChannelState,
    subject: str,
    retry: Retry,
    failure: Failed,
    now: datetime,
    slowest: timedelta = SLOWEST_RETRY,
) -> ChannelState:
    """`retry` counts the attempt that has failed as one whose outcome is unknown."""
    length = _back_off(retry.attempts, slowest)
    if failure.retry_after is None:
        length = HOPELESS_RETRY
    elif failure.retry_after:
        length = max(length, failure.retry_after)
        state = replace(state, pause=Wait(now, failure.retry_after))
    unknowns = retry.unknowns - (not failure.unknown)
    retry = replace(retry, wait=Wait(now, length), unknowns=unknowns, detail=failure.detail)
    return replace(state, retries={**state.retries, subject: retry})


def _troubled(state: ChannelState, failure: Failed, now: datetime, least: int = 1) -> ChannelState:
    if failure.code == WINDOW_CLOSED:
        return state
    last, wait = state.trouble, failure.retry_after
    since, count = (last.since, last.count + 1) if last else (now, 1)
    hopeless = wait is None or wait > SLOWEST_RETRY
    ends = now + wait if wait else None
    return replace(state, trouble=Trouble(since, max(count, least), failure.detail, hopeless, ends))


def _back_off(attempts: int, slowest: timedelta = SLOWEST_RETRY) -> timedelta:
    return min(FIRST_RETRY * (1 << min(attempts - 1, 10)), slowest)


def _without_back_off(state: ChannelState, longest: timedelta) -> ChannelState:
    """End every back-off up to this length."""
    retries = {
        subject: replace(retry, wait=Wait(retry.wait.since, timedelta(0)))
        for subject, retry in state.retries.items()
        if retry.wait.length <= longest
    }
    return replace(state, retries={**state.retries, **retries})


def _without(mapping: Mapping[str, V], key: str) -> dict[str, V]:
    return {name: value for name, value in mapping.items() if name != key}
