"""An alert's life on one channel. `reasons` gives the words for each code.

    State      How it got there                        What follows
    absent     nothing crosses the threshold           a hold, if its sender's table is why
    waiting    its `ring_after` is still to come       cleared; due then, and never as a flap
    due        `_why_ring` gives a reason              it rings, unless something below holds it
    shown      it rang                                 silent updates; due again for a new reason
    snoozed    the person put it off                   cleared; due when the snooze ends
    answered   a fresh pick or draft stands            cleared; due if it is asked anew
    dismissed  the person took it off the board        cleared; due if it comes back
    resolved   it no longer crosses the threshold      cleared, and remembered in case it flaps

A ring that is due meets these in turn. The last takes its sound, and the others hold it.

    sender_muted              `_standing`             until the mute ends, even if it is critical
    flapping                  `_unless_flapping`      until it has lasted; it may show meanwhile
    rings_per_day             `limiting`              until its sender's day is over
    muted, quiet_hours        `holds.unless_quiet`    until they end
    storm                     `storms.gather`         until others can go with it
    rate_limited              `holds.unless_waiting`  until the provider's pause ends
    backing_off               `holds.unless_waiting`  until its next attempt
    allowance                 `allowance`             until the day's messages have room for it
    together, ring_window, daily_cap            `holds.one_ring`
"""

from collections.abc import Iterator
from datetime import datetime, timedelta

from fold.gateway.plan.actions import Action, Alert, AlertAction
from fold.gateway.plan.alerts import AlertCase, alerts_in, snoozes_lapse
from fold.gateway.plan.channel_state import ChannelState, Posted, digest
from fold.gateway.plan.holds import unless_quiet
from fold.gateway.plan.inputs import PlanInputs
from fold.gateway.plan.limiting import kept_under, unless_rung_out, weighed
from fold.gateway.plan.policy import Policy
from fold.kernel.snapshot import Snapshot
from fold.kernel.values import replace

FLAP_MEMORY = timedelta(minutes=30)  # gone for longer than this, an alert that returns is new
FLAP_WAIT = timedelta(minutes=10)
MOST_APART = 3  # alerts that may come at once, each in a message of its own


def plan_alerts(
    snapshot: Snapshot, state: ChannelState, policy: Policy, inputs: PlanInputs, now: datetime
) -> tuple[list[Action], dict[str, Alert], list[datetime]]:
    """The wanted actions, the alerts that stand, and the times at which more will fall due."""
    actions: list[Action] = []
    standing: dict[str, Alert] = {}
    times: list[datetime] = []
    over = {head: _why_over(snapshot, head) for head in state.alerts}
    spoken = {note.item: note.event_seq for note in snapshot.annotations}
    alerts = alerts_in(weighed(snapshot, policy), policy, inputs.preferences, now)
    alerted = {item.id for alert in alerts for item in alert.members}
    actions += kept_under(snapshot, alerted, policy, inputs)
    for alert in alerts:
        waits = {i.id: i.ring_after for i in alert.members if i.ring_after and i.ring_after > now}
        times += (*waits.values(), *snoozes_lapse(alert, policy))
        if ready := tuple(item for item in alert.members if item.id not in waits):
            alert = replace(alert, members=ready)
        case = AlertCase(alert, snapshot, spoken, state, policy, inputs, now)
        if case.answered():
            over |= {alert.head.id: "answered"} if case.shown else {}
        elif not ready:
            if case.routed("crossed") == "crossed":
                actions.append(
                    replace(case.ring("crossed"), held="waiting", until=min(waits.values()))
                )
        elif (until := case.snoozed_until()) and until > now:
            over |= {alert.head.id: "snoozed"} if case.shown else {}
            actions.append(replace(case.ring("snooze_over"), held="snoozed", until=until))
        else:
            over.pop(alert.head.id, None)
            standing[alert.head.id] = alert
            actions += _standing(case)
            times += case.times

    actions += (clear(state.alerts[head].posted, head, why, policy) for head, why in over.items())
    actions += (clear(s.posted, s.item, s.why, policy) for s in state.strays.values())
    return actions, standing, times


def _why_over(snapshot: Snapshot, head: str) -> str:
    item = snapshot.items.get(head)
    return "dismissed" if item and item.dismissed else "resolved"


def _why_ring(case: AlertCase) -> str | None:
    """The first of the reasons to ring that is true of this alert."""
    shown = case.shown
    if shown is None:
        return (
            ("snooze_over" if case.snoozed_until() else None)
            or case.since_an_answer(case.answers)  # stale_tap, new_question
            or ("new_question" if 0 < case.last_word < case.changed else "crossed")
        )
    answers = case.answers_since(shown)
    return (
        case.risen(shown)  # heavier, crossed, choices_changed
        or case.since_an_answer(answers)
        or ("asked_again" if case.alert.head.asking > shown.asking else None)
        or ("crossed" if case.waited_since(shown) else None)
        or ("new_text" if case.lifted_news(shown) else None)
        or ("snooze_over" if case.woke_since(shown) else None)
        or (None if answers else case.reminder(shown) or _lasted(case))
    )


def _lasted(case: AlertCase) -> str | None:
    """An alert that came back without a sound rings if it stays."""
    return "returned" if case.resolved and case.any_due([_rings_again_at(case)]) else None


def _rings_again_at(case: AlertCase) -> datetime:
    assert case.resolved
    critical = case.alert.weight == "critical"
    start = case.resolved.showing.rang_at if critical else case.resolved.back
    return min(start or case.now, case.now) + FLAP_WAIT


def _standing(case: AlertCase) -> Iterator[Action]:
    """Ring if that is due. While it is not, or must wait, keep what is shown up to date."""
    wanted = _why_ring(case)
    if why := case.routed(wanted):  # the same, or fallback, escalated
        ring = case.ring(why)
        if why == wanted:  # one that is relayed has met this on its own channel
            ring = _unless_flapping(case, ring)
        if until := case.sender_muted_until(why):
            ring = replace(ring, held="sender_muted", until=until)
        elif _was_seen(case, ring):
            ring = replace(ring, held="maybe_sent")
        elif not (ring.silent or ring.held):
            ring = unless_rung_out(ring, case.state.tallies, case.now)
            if not ring.held:
                ring = unless_quiet(ring, ring.weight, case.policy, case.inputs, case.now)
        yield ring
        if not ring.until:
            return
    if update := case.update(ring_owed=bool(wanted)):
        yield update if case.policy.updates else replace(update, held="no_updates")


def _was_seen(case: AlertCase, ring: AlertAction) -> bool:
    """Whether the person has replied to a ring whose provider never said that it had gone."""
    retry = case.state.retries.get(ring.subject)
    unsure = retry is not None and retry.unknowns > 0 and ring.code == "crossed"
    return unsure and case.last_word > case.changed


def _unless_flapping(case: AlertCase, ring: AlertAction) -> AlertAction:
    """An alert that returns soon, unchanged and unanswered, rings only if it stays."""
    resolved, head = case.resolved, case.alert.head
    if resolved is None or case.shown:
        return ring
    before, until = resolved.showing, _rings_again_at(case)
    if (
        (resolved.back or case.now) - resolved.since > FLAP_MEMORY
        or case.any_due([until])
        or before.question != case.question
        or case.risen(before)
        or case.waited_since(before)
        or case.last_word > before.rang_seq
        or head.asking > before.asking + head.asks  # a question's return counts as one asking
    ):
        return ring
    if before.grouped or len(case.state.rested) > MOST_APART:
        return replace(ring, held="flapping", until=until)
    again = replace(before, members=case.members, content=case.content, asking=head.asking)
    if case.policy.clears:
        shown = replace(again, posted=Posted(ring.key), owed=None)
        return replace(ring, shown=shown, silent="flapping")
    # Where nothing is cleared, the first message is still there.
    return replace(ring, shown=again, posted=before.posted, held="flapping")


def clear(posted: Posted, item: str, why: str, policy: Policy) -> Action:
    key, items = digest(policy.name, posted.slot, "clear"), (item,) if item else ()
    action = Action("clear", why, f"clear:{posted.slot}", "alert", key, items, posted)
    return action if policy.clears else replace(action, held="no_clears")
