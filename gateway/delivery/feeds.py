"""When a rendering is due: at a time of day, or because the state changed."""

from collections.abc import Iterator
from dataclasses import replace
from datetime import UTC, datetime, timedelta
from itertools import takewhile

from cronsim import CronSim

from fold.gateway.delivery.memory import Action, Fed, Posted, digest
from fold.gateway.delivery.policy import Feed, Policy
from fold.kernel.snapshot import Snapshot

GRACE = timedelta(hours=2)  # later than this, a slot or an answer is no longer the present


def plan_scheduled(
    snapshot: Snapshot, feed: Feed, fed: Fed, policy: Policy, now: datetime
) -> tuple[list[Action], list[datetime]]:
    """At most one action, however many slots were missed, and the next slots."""

    def slots(cron: str, after: datetime) -> Iterator[datetime]:
        # Begun inside the hour that the clocks repeat, it would give that hour's slots again.
        start = after.astimezone(policy.zone).replace(fold=0)
        return (slot for slot in (s.astimezone(UTC) for s in CronSim(cron, start)) if slot > after)

    def passed(after: datetime, until: datetime, most: int) -> list[datetime]:
        runs = (takewhile(lambda slot: slot <= until, slots(cron, after)) for cron in feed.crons)
        return [slot for run in runs for _, slot in zip(range(most), run, strict=False)]

    coming = [slot for cron in feed.crons if (slot := next(slots(cron, now), None))]
    # A slot recorded far ahead came from a wrong clock, and must not silence the feed till then.
    last = fed.slot_at if fed.slot_at and fed.slot_at - now < timedelta(days=1) else None
    horizon = now - GRACE
    if due := passed(max(last or horizon, horizon), now, most=200):
        slot, revisions = max(due), snapshot.head.revisions
        idle = revisions == fed.revisions and not any(item.needs_you for item in snapshot.walk())
        held, done = "nothing_new" if idle else None, Fed(revisions, slot)
    elif last and passed(last, horizon, most=1):
        slot, held, done = horizon, "too_late", replace(fed, slot_at=horizon)
    else:
        return [], coming
    key = digest(policy.name, feed.subject, slot.isoformat())
    action = Action("send", "scheduled", feed.subject, feed.send, key, feed=feed, fed=done)
    return [replace(action, held=held)], coming


def plan_current(snapshot: Snapshot, feed: Feed, fed: Fed, policy: Policy) -> list[Action]:
    """Whether the rendering then differs is found out by rendering it."""
    seq = snapshot.head.event_seq
    if seq == fed.event_seq:
        return []
    posted = fed.posted or Posted(digest(policy.name, feed.subject))
    done = replace(fed, event_seq=seq, posted=posted)
    key = digest(policy.name, feed.subject, seq)
    return [
        Action(
            "update" if fed.posted else "send",
            "kept_current",
            feed.subject,
            feed.send,
            key,
            posted=posted,
            feed=feed,
            fed=done,
        )
    ]
