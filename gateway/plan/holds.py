"""Why an action that is wanted must wait, or a ring must arrive without a sound."""

from datetime import datetime
from typing import TypeVar

from fold.gateway.plan.actions import Action, GroupAction, RingAction, rings_in
from fold.gateway.plan.channel_state import ChannelState
from fold.gateway.plan.inputs import PlanInputs
from fold.gateway.plan.policy import Policy
from fold.kernel.model import WEIGHTS, heavier
from fold.kernel.values import replace

A = TypeVar("A", bound=Action)

UPDATE_BURST = 4  # silent updates that may go out ahead of the channel's pace
# The person's own doing brought these about, so a recent ring is no reason to swallow them.
_EXPECTED = ("stale_tap", "snooze_over")


def unless_quiet(
    action: A, weight: str | None, policy: Policy, inputs: PlanInputs, now: datetime
) -> A:
    """The action, held if it would sound during a mute or in quiet hours."""
    if (until := inputs.preferences.muted_until) and weight != "critical":
        return replace(action, held="muted", until=until)
    quiet = policy.quiet
    if quiet and weight not in quiet.but and (until := quiet.ends(now, policy.zone)):
        return replace(action, held="quiet_hours", until=until)
    return action


def unless_waiting(action: Action, state: ChannelState, policy: Policy, now: datetime) -> Action:
    """The action, held if the channel's recent past says that it must wait."""
    if action.held:
        return action
    retry = state.retries.get(action.subject)
    # A ring stays the same ring while its text moves on; any other new key is a new message.
    # It, or word that one could not go, had better come twice than never.
    needed = action.verb == "ring" or action.send == "outage"
    same = retry is not None and (needed or action.key == retry.key)
    if isinstance(action, GroupAction):  # it has a key for each set of alerts, and one back-off
        same = all(r.items[0] in state.owed for r in action.rings if r.urgency == "critical")
    elif retry and same and not action.posted:
        action = replace(action, key=retry.key)
        if retry.unknowns and not (needed or policy.repeat_safe):
            return replace(action, held="maybe_sent")
    if state.pause and (until := state.pause.ends(now)):
        return replace(action, held="rate_limited", until=until)
    # When the window has opened or closed since, the next attempt is of another kind.
    waits = retry and retry.knock == action.knock and (same or action.verb == "update")
    if retry and waits and (until := retry.wait.ends(now)):
        return replace(action, held="backing_off", until=until)
    if action.verb == "update" and state.debt and (paid := state.debt.ends(now)):
        until = paid - (UPDATE_BURST - 1) * policy.update_every
        if until > now:
            return replace(action, held="paced", until=until)
    return action


def one_ring(
    actions: list[Action], state: ChannelState, policy: Policy, inputs: PlanInputs, now: datetime
) -> list[Action]:
    """Of the rings that are due, the heaviest sounds, if it may, and so does each critical one."""
    rings = [a for a in actions if isinstance(a, RingAction) and a.name == "ring"]
    rings.sort(key=lambda ring: (WEIGHTS.index(ring.weight), ring.code != "heavier"))
    excuses = [_why_silent(ring, state, policy, inputs, now) for ring in rings]
    may = [ring for ring, why in zip(rings, excuses, strict=True) if why is None]
    loud = [ring for ring in may if ring is may[0] or ring.weight == "critical"]
    silent = [
        replace(ring, silent=why or "together")
        for ring, why in zip(rings, excuses, strict=True)
        if not any(ring is each for each in loud)
    ]
    others = [action for action in actions if not any(action is ring for ring in rings)]
    with_it = sum(len(rings_in(ring)) for ring in silent)
    return [*(replace(ring, others=with_it) for ring in loud[:1]), *loud[1:], *silent, *others]


def _why_silent(
    ring: RingAction, state: ChannelState, policy: Policy, inputs: PlanInputs, now: datetime
) -> str | None:
    """Why this ring must not sound. One heavier than the last is never swallowed by it."""
    weight = ring.weight
    if inputs.rang and weight != "critical" and not heavier(weight, inputs.rang):
        return "together"
    if ring.code == "heavier":
        return None
    past = [earlier for earlier in state.rings if earlier.at <= now]
    if policy.ring_window and ring.code not in _EXPECTED:
        recent = (earlier for earlier in past if now - earlier.at < policy.ring_window)
        if any(not heavier(weight, earlier.weight) for earlier in recent):
            return "ring_window"
    if policy.daily_cap and weight != "critical":
        today = now.astimezone(policy.zone).date()
        if sum(r.at.astimezone(policy.zone).date() == today for r in past) >= policy.daily_cap:
            return "daily_cap"
    return None
