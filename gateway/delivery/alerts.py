"""Which alerts a snapshot calls for, and whether each should ring, update or clear."""

from collections.abc import Iterator
from dataclasses import replace
from datetime import datetime

from fold.gateway.delivery.memory import Action, Alert, Memory, Posted, Showing, digest
from fold.gateway.delivery.policy import Policy
from fold.kernel.model import FACE, WEIGHTS, Annotation, Item, heavier
from fold.kernel.snapshot import Snapshot


def alerts_in(snapshot: Snapshot, policy: Policy) -> list[Alert]:
    """One alert for each family, and one more for each qualifying item with choices."""
    qualifying = {i.id: i for i in snapshot.walk() if any(r.admits(i) for r in policy.alerts)}
    members: dict[str, list[Item]] = {}
    for item in qualifying.values():
        line = [item, *snapshot.ancestors(item)]
        head = next((i for i in line if i.choices and i.id in qualifying), line[-1])
        members.setdefault(head.id, []).append(item)
    return [Alert(snapshot.items[head], tuple(items)) for head, items in members.items()]


def weight_of(alert: Alert) -> str:
    return min((item.weight for item in alert.members), key=WEIGHTS.index)


def plan_alerts(
    snapshot: Snapshot, memory: Memory, policy: Policy, now: datetime
) -> tuple[list[Action], list[datetime]]:
    """The wanted actions, and the times at which reminders will fall due."""
    actions: list[Action] = []
    reminders: list[datetime] = []
    over = dict.fromkeys(memory.alerts, "resolved")
    for alert in alerts_in(snapshot, policy):
        showing = memory.alerts.get(alert.head.id)
        answers = _answers(snapshot, alert)
        if _settled(alert, answers):
            over |= {alert.head.id: "answered"} if showing else {}
            continue
        over.pop(alert.head.id, None)
        if showing is None:
            why: str | None = _after_answers(alert, answers) or "crossed"
        else:
            answers = [note for note in answers if note.event_seq > showing.rang_seq]
            why = _escalated(alert, showing) or _after_answers(alert, answers)
            due = [] if answers else list(_reminders(alert, showing, policy, now))
            reminders += [moment for moment in due if moment > now]
            why = why or ("reminder" if any(moment <= now for moment in due) else None)
        actions += _ring_or_update(snapshot, alert, showing, why, policy, now)

    for head, why in over.items():
        actions.append(_clear(memory.alerts[head].posted, head, why, policy))
    actions += (_clear(s.posted, s.item, s.why, policy) for s in memory.strays.values())
    return actions, reminders


def _answers(snapshot: Snapshot, alert: Alert) -> list[Annotation]:
    """They come from the log, so an answer on one channel counts on all."""
    notes = {n.id: n for item in (alert.head, *alert.members) for n in snapshot.notes_on(item)}
    return sorted(notes.values(), key=lambda note: note.event_seq)


def _last_pick(alert: Alert, answers: list[Annotation]) -> Annotation | None:
    picks = (n for n in reversed(answers) if n.choice and n.item == alert.head.id)
    return next(picks, None)


def _settled(alert: Alert, answers: list[Annotation]) -> bool:
    pick = _last_pick(alert, answers)
    return (
        pick is not None
        and not pick.is_stale(alert.head)
        and all(item.version < pick.event_seq for item in alert.members)
    )


def _escalated(alert: Alert, showing: Showing) -> str | None:
    for item in alert.members:
        if item.id not in showing.members:
            return "crossed"
        weight, choices = showing.members[item.id]
        if heavier(item.weight, weight):
            return "heavier"
        if item.choices != choices:
            return "choices_changed"
    return None


def _after_answers(alert: Alert, answers: list[Annotation]) -> str | None:
    asked = max(item.version for item in alert.members)
    pick = _last_pick(alert, answers)
    if pick and pick.event_seq > asked and pick.is_stale(alert.head):
        return "stale_tap"
    return "new_question" if answers and answers[0].event_seq < asked else None


def _reminders(alert: Alert, showing: Showing, policy: Policy, now: datetime) -> Iterator[datetime]:
    """Any ring counts as the reminder for the times before it, so none needs recording."""
    for item in alert.members:
        due = item.due_at or alert.head.due_at
        for rule in policy.alerts:
            if due and rule.remind and rule.admits(item) and showing.rang_at < due - rule.remind:
                yield from [due - rule.remind] if now < due else []


def _ring_or_update(
    snapshot: Snapshot,
    alert: Alert,
    showing: Showing | None,
    why: str | None,
    policy: Policy,
    now: datetime,
) -> Iterator[Action]:
    head, seq = alert.head, snapshot.head.event_seq
    items = tuple(dict.fromkeys(item.id for item in (head, *alert.members)))
    members = {item.id: (item.weight, item.choices) for item in alert.members}
    faces = {i.id: (i.to_json(FACE), i.weight) for i in (head, *alert.members)}
    content = digest(head.version, sorted(faces.items()))
    if why:
        # From the log alone, so that a ring repeated after a lost ledger takes the same slot.
        cause = max(item.version for item in alert.members) if why == "crossed" else seq
        key = digest(policy.name, head.id, why, cause, showing and showing.posted.slot)
        rung = Showing(Posted(key), members, content, now, seq)
        ring = Action("ring", why, f"ring:{head.id}", "alert", key, items, None, alert, rung)
        quiet = policy.quiet
        ends = quiet.ends(now, policy.zone) if quiet and weight_of(alert) not in quiet.but else None
        yield replace(ring, held="quiet_hours", until=ends) if ends else ring
        if not ends or showing is None:
            return
        members = showing.members  # the ring is still owed
    if showing and (content, members) != (showing.content, showing.members):
        key = digest(policy.name, showing.posted.slot, content, seq)
        updated = replace(showing, members=members, content=content)
        subject, posted = f"update:{head.id}", showing.posted
        update = Action("update", "changed", subject, "alert", key, items, posted, alert, updated)
        yield update if policy.updates else replace(update, held="no_updates")


def _clear(posted: Posted, item: str, why: str, policy: Policy) -> Action:
    key = digest(policy.name, posted.slot, "clear")
    action = Action("clear", why, f"clear:{posted.slot}", "alert", key, (item,), posted)
    return action if policy.clears else replace(action, held="no_clears")
