"""What `fold deliveries` adds to a reason, for one action."""

from datetime import tzinfo

from fold.gateway.plan.actions import Action, FeedAction, GroupAction, ResponseAction, RingAction
from fold.gateway.plan.reasons import REASONS
from fold.kernel.preferences import FOREVER


def hold_detail(action: Action, zone: tzinfo) -> str:
    if action.until is None or action.held in ("max_weight", "sender_rule"):
        return ""
    if action.until >= FOREVER:
        return f"The {action.verb} waits until its sender is unmuted."
    return f"The {action.verb} waits until {action.until.astimezone(zone):%Y-%m-%d %H:%M:%S}."


def sent_detail(action: Action) -> str:
    if action.knock:
        return "Only one line went, as a template."
    if isinstance(action, FeedAction) and action.play:
        chosen = "; ".join(f"{pick.item} ({pick.why})" for pick in action.play.picks)
        return f"{action.play.seconds:.0f} s. Chosen: {chosen}."
    if isinstance(action, RingAction) and action.silent:
        return f"It would have rung: {REASONS[action.code]}."
    if isinstance(action, ResponseAction) and action.send in ("confirmation", "acknowledgement"):
        # The replies on no item that it tells of, by which a quote of it is understood.
        return " ".join(response.id for response in action.responses if response.item is None)
    grouped = isinstance(action, GroupAction) and len(action.rings)
    return f"{grouped} alerts went as one message." if grouped else ""
