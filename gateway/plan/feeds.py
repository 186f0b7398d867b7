"""When a rendering is due: at a time of day, or because the state changed."""

from collections.abc import Iterator
from datetime import UTC, datetime, timedelta, tzinfo
from functools import lru_cache
from itertools import islice, takewhile

from cronsim import CronSim

from fold.gateway.plan import broadcast
from fold.gateway.plan.actions import (
    FeedAction,
)
from fold.gateway.plan.channel_state import ChannelState, FeedState, Play, Posted, digest
from fold.gateway.plan.inputs import PlanInputs
from fold.gateway.plan.policy import Feed, Policy
from fold.kernel.snapshot import Snapshot
from fold.kernel.values import replace
from fold.renderers.neglect import silent_agents, unread_replies

GRACE = timedelta(hours=2)  # later than this, a slot or an answer is no longer the present


def next_slot(feed: Feed, policy: Policy, now: datetime) -> datetime | None:
    firsts = (next(_slots(cron, policy, now), None) for cron in feed.crons)
    return min(filter(None, firsts), default=None)


def plan_scheduled(
    snapshot: Snapshot,
    feed: Feed,
    state: ChannelState,
    policy: Policy,
    inputs: PlanInputs,
    now: datetime,
) -> list[FeedAction]:
    """At most one action, however many slots were missed."""
    theirs = replace(feed, relays=None).subject
    if feed.relays and not inputs.peer(feed.relays).state.stuck(theirs):
        return []
    fed = state.feeds.get(feed.subject, FeedState())
    # A slot recorded far ahead came from a wrong clock, and must not silence the feed till then.
    last = fed.slot_at if fed.slot_at and fed.slot_at - now < timedelta(days=1) else None
    horizon = now - GRACE
    if due := _between(feed, policy, max(last or horizon, horizon), now):
        snapshot = feed.senders.narrow(snapshot)
        slot, news = max(due), _news(snapshot, policy, now)
        same = news == fed.content and not feed.is_news
        idle = same and not any(map(snapshot.waits, snapshot.walk()))
        held, done = "nothing_new" if idle else None, replace(fed, content=news, slot_at=slot)
    elif last and _between(feed, policy, last, horizon, most=1):
        slot, held, done = horizon, "too_late", replace(fed, slot_at=horizon)
    else:
        return []
    key = digest(policy.name, feed.subject, slot.isoformat())
    why = "fallback" if feed.relays else "scheduled"
    action = FeedAction("send", why, feed.subject, feed.send, key, feed=feed, fed=done, held=held)
    if held:
        return [action]
    # A time that the person chose outranks their quiet hours, but not a mute asked for since.
    if until := inputs.preferences.muted_until:
        return [replace(action, held="muted", until=until)]
    if feed.is_broadcast:
        return [_broadcast(action, feed, done, snapshot, state, policy, inputs, now)]
    return [action]


def plan_current(
    snapshot: Snapshot, feed: Feed, fed: FeedState, policy: Policy, now: datetime
) -> list[FeedAction]:
    """An update if the rendering may have changed. The sender drops it if it has not."""
    seq, aged = snapshot.head.event_seq, fed.fresh_until and fed.fresh_until <= now
    if seq == fed.event_seq and not aged:
        return []
    posted = fed.posted or Posted(digest(policy.name, feed.subject))
    return [
        FeedAction(
            "update" if fed.posted else "send",
            "kept_current",
            feed.subject,
            feed.send,
            digest(policy.name, feed.subject, seq, aged and fed.fresh_until),
            posted=posted,
            feed=feed,
            fed=replace(fed, event_seq=seq, posted=posted, fresh_until=None),
        )
    ]


def _broadcast(
    action: FeedAction,
    feed: Feed,
    fed: FeedState,
    snapshot: Snapshot,
    state: ChannelState,
    policy: Policy,
    inputs: PlanInputs,
    now: datetime,
) -> FeedAction:
    every = replace(feed, crons=tuple(c for f in policy.feeds if f.is_broadcast for c in f.crons))
    # A late play and a punctual one can put one more in a week than the schedule has.
    start = (fed.slot_at or now) - timedelta(seconds=1)
    slots = len(set(_between(every, policy, start, start + broadcast.WEEK + GRACE)))
    seconds = broadcast.allowance(state.plays, slots, feed.budget, now)
    picks = broadcast.choose(snapshot, state.plays, inputs.preferences, policy.zone, now)
    if seconds < broadcast.LEAST_SECONDS:
        return replace(action, held="weekly_cap")
    if not picks:
        return replace(action, held="nothing_to_say")
    items = tuple(pick.item for pick in picks)
    return replace(action, items=items, play=Play(now, seconds, picks))


def _news(snapshot: Snapshot, policy: Policy, now: datetime) -> str:
    """A digest that changes when there is something to tell; empty for an empty state."""
    facts = (
        sorted((item.id, item.updated_at.timestamp()) for item in snapshot.walk()),
        sorted(silent_agents(snapshot, now, policy.patience)),
        [note.id for note in unread_replies(snapshot, now, policy.patience)],
    )
    return digest(facts) if any(facts) else ""


def _slots(cron: str, policy: Policy, after: datetime) -> Iterator[datetime]:
    slot: datetime | None = after.astimezone(UTC).replace(microsecond=0)
    while slot := _slot_after(cron, policy.zone, slot):
        yield slot


@lru_cache(1024)  # at 08:00, thousands of a team's people ask the same
def _slot_after(cron: str, zone: tzinfo, after: datetime) -> datetime | None:
    # Begun inside the hour that the clocks repeat, it would give that hour's slots again.
    slots = (s.astimezone(UTC) for s in CronSim(cron, after.astimezone(zone).replace(fold=0)))
    return next((slot for slot in slots if slot > after), None)


def _between(
    feed: Feed, policy: Policy, after: datetime, until: datetime, most: int = 200
) -> list[datetime]:
    runs = (takewhile(lambda slot: slot <= until, _slots(c, policy, after)) for c in feed.crons)
    return [slot for run in runs for slot in islice(run, most)]
