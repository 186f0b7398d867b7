"""Which alerts a snapshot calls for, and the facts about each that `alert_life` decides by."""

from collections.abc import Mapping
from datetime import datetime

from fold.gateway.plan.actions import Alert, AlertAction, Quota
from fold.gateway.plan.channel_state import ChannelState, Posted, ShownAlert, Verb, digest
from fold.gateway.plan.inputs import PlanInputs
from fold.gateway.plan.policy import AlertRule, Policy
from fold.kernel.annotations import Annotation
from fold.kernel.errors import Json
from fold.kernel.model import FACE, SEEN_FIELDS, Item, heavier
from fold.kernel.preferences import PREFERENCES_KEPT, Preferences
from fold.kernel.snapshot import Snapshot
from fold.kernel.values import replace


def alerts_in(
    snapshot: Snapshot, policy: Policy, preferences: Preferences, now: datetime
) -> list[Alert]:
    """One alert for each family, and one more for each qualifying item that asks something.

    An item that qualifies only because the person snoozed it has an alert of its own too.
    """
    qualifying = {
        item.id: item
        for item in snapshot.walk()
        if any(_takes(rule, item, preferences, now) for rule in policy.alerts)
    }
    members: dict[str, list[str]] = {}
    for item in qualifying.values():
        line = [item, *snapshot.ancestors(item)]
        head = next((i for i in line if i.asks and i.id in qualifying), line[-1])
        head = head if _crosses(item, policy) else item
        members.setdefault(head.id, []).append(item.id)
    return [
        Alert(snapshot.items[head], tuple(qualifying[name] for name in names))
        for head, names in members.items()
    ]


def snoozes_lapse(alert: Alert, policy: Policy) -> list[datetime]:
    """When each member that is there only for its snooze drops out of the alert."""
    snoozed = (item.snoozed_until for item in alert.members if not _crosses(item, policy))
    return [until + PREFERENCES_KEPT for until in snoozed if until]


def _crosses(item: Item, policy: Policy) -> bool:
    return any(rule.admits(item) for rule in policy.alerts)


def _takes(rule: AlertRule, item: Item, preferences: Preferences, now: datetime) -> bool:
    """A snooze asks for a ring, whatever the item's kind and weight. Its alert stays for a day."""
    if item.snoozed_until is None or now - item.snoozed_until >= PREFERENCES_KEPT:
        return rule.admits(item)
    then = (snooze.items.get(item.id, {}) for snooze in preferences.snoozes)
    resolved = not item.needs_you and any(was.get("kind") == "needs-you" for was in then)
    return rule.admits(item) or (rule.wakes(item) and not resolved)


class AlertCase:
    """One alert that the snapshot calls for, beside what the channel shows of it."""

    def __init__(
        self,
        alert: Alert,
        snapshot: Snapshot,  # as it was written; the alert has its items as `limiting` weighs them
        spoken: Mapping[str | None, int],  # by item: the person's last word, in any asking
        state: ChannelState,
        policy: Policy,
        inputs: PlanInputs,
        now: datetime,
    ) -> None:
        self.alert, self.policy, self.inputs, self.now = alert, policy, inputs, now
        self.seq, self.shown = snapshot.head.event_seq, state.alerts.get(alert.head.id)
        self.resolved, self.state = state.rested.get(alert.head.id), state
        self.times: list[datetime] = []
        named = {item.id: item for item in (alert.head, *alert.members)}
        self.items, self._written = tuple(named), snapshot.items
        # Answers come from the log, so one on any channel counts on all.
        notes = {note.id: note for item in named.values() for note in snapshot.notes_on(item)}
        self.answers = sorted((n for n in notes.values() if not n.act), key=lambda n: n.event_seq)
        self.last_word = max(spoken.get(name, 0) for name in named)
        head = alert.head
        self.answer, self.rewinds = snapshot.answer(head), state.rewinds
        # A question that is over is no news, whatever its owner goes on to write of it.
        self.asked = max((item.version for item in alert.members if not item.closed), default=0)
        self.changed = max(self.asked, head.parts_at if head.offers else 0)
        self.members = {item.id: (item.weight, item.choices) for item in alert.members}
        self.question = digest(sorted((item.id, _visible(item)) for item in alert.members))
        shows = (head.version, head.weight, self.question, sorted(self.members.items()))
        # A question's buttons sign its descendants too.
        self.content = digest(*shows, *filter(None, [head.asks and head.parts]))

    def answered(self) -> bool:
        return self.answer is not None and self.asked < self.answer.event_seq

    def snoozed_until(self) -> datetime | None:
        ends = [self._snooze_end(item) for item in self.alert.members]
        return min(filter(None, ends)) if all(ends) else None

    def woke_since(self, shown: ShownAlert) -> bool:
        """Whether a member's snooze has ended since the ring that is still on show."""
        ends = [end for end in map(self._snooze_end, self.alert.members) if end]
        return self.any_due([end for end in ends if end > shown.rang_at])

    def waited_since(self, shown: ShownAlert) -> bool:
        """Whether it has sat out a new wait since that ring, which makes it a new matter."""
        return (self.alert.ring_after or shown.rang_at) > shown.rang_at

    def _snooze_end(self, item: Item) -> datetime | None:
        if _crosses(item, self.policy):
            return self.inputs.preferences.snoozed_until(self._written[item.id])
        return item.snoozed_until  # no change to it would ring, so none ends its snooze

    def lifted_news(self, shown: ShownAlert) -> list[Item]:
        """News that rings by its sender's table never asks again, so its new words must do."""
        lifted = (i for i in self.alert.members if i.needs_you > self._written[i.id].needs_you)
        return [item for item in lifted if item.version > shown.rang_seq]

    def sender_muted_until(self, why: str) -> datetime | None:
        """When the first of the members that a ring is for may ring, if none may now."""
        ends = [self.inputs.preferences.sender_muted_until(i) for i in self._cause(why).members]
        return min(filter(None, ends)) if all(ends) else None

    def routed(self, wanted: str | None) -> str | None:
        """Why it rings on this channel, which may only be standing in for another."""
        members, known = self.alert.members, (self.inputs.preferences, self.now)
        rules = [r for r in self.policy.alerts if any(_takes(r, i, *known) for i in members)]
        why = wanted if any(rule.relays is None for rule in rules) else None
        for rule in rules:
            why = why or self._relayed(rule, wanted)
        return why

    def update(self, *, ring_owed: bool) -> AlertAction | None:
        if (shown := self.shown) is None:
            return None
        members = shown.members if ring_owed else self.members  # so that it stays owed
        if (self.content, members) == (shown.content, shown.members):
            return None
        key = digest(self.policy.name, shown.posted.slot, self.content, self.seq)
        updated = replace(shown, members=members, content=self.content, question=self.question)
        return replace(self._action("update", "changed", key, updated), posted=shown.posted)

    def ring(self, why: str) -> AlertAction:
        shown, now = self.shown, self.now
        # From the log alone, so that a ring repeated after a lost ledger takes the same slot.
        cause: object = self.asked if why == "crossed" else (self.seq, self.snoozed_until())
        if why == "crossed" and self.alert.head.snoozed_until:  # as after a snooze that is undone
            cause = (self.asked, self.alert.head.snoozed_until)
        if self.alert.ring_after:  # a new wait may be all that has changed
            cause = (cause, self.alert.ring_after.timestamp())
        earlier = shown and shown.posted.slot
        # With the words, since a restored log may give the same positions to another question.
        words = self.question, self.alert.head.asks and self.alert.head.parts
        key = digest(self.policy.name, self.items[0], why, cause, earlier, words, self.rewinds)
        asked_at = shown.asked_at if shown and why == "reminder" else now
        message = (Posted(key), self.members, self.content, self.question)
        rung = ShownAlert(*message, now, self.seq, asked_at, self.alert.head.asking)
        return self._action("ring", why, key, rung)

    def _cause(self, why: str) -> Alert:
        """The members that a ring is for: a new child is not as urgent as its critical parent."""
        known = self.shown.members if self.shown else {}
        if why in ("crossed", "heavier", "choices_changed"):
            news = [i for i in self.alert.members if known.get(i.id) != self.members[i.id]]
        elif why == "new_question" and self.shown:
            news = [i for i in self.alert.members if i.version > self.shown.rang_seq]
        elif why == "new_text" and self.shown:
            news = self.lifted_news(self.shown)
        else:
            news = []
        return replace(self.alert, members=tuple(news) or self.alert.members)

    def _action(self, verb: Verb, why: str, key: str, shown: ShownAlert) -> AlertAction:
        common = (why, f"{verb}:{self.items[0]}", "alert", key, self.items)
        cause = self._cause(why)
        return AlertAction(
            verb,
            *common,
            alert=self.alert,
            shown=shown,
            weight=cause.weight,
            urgency=cause.urgency,
            quotas=self._quotas(cause, why) if verb == "ring" else (),
        )

    def _quotas(self, cause: Alert, why: str) -> tuple[Quota, ...]:
        """None if the person brought the ring about, or it is also for a sender with no limit."""
        snoozed = why == "snooze_over" and any(item.snoozed_until for item in cause.members)
        owed = self.state.owed.get(self.items[0])  # one that the provider lost has been counted
        if snoozed or (owed and owed.losses) or why in ("stale_tap", "escalated"):
            return ()
        limits = [self.policy.senders.on(item) for item in cause.members]
        most = {limit.name: limit.rings_per_day for limit in limits if limit.rings_per_day}
        if any(limit.name not in most for limit in limits):
            return ()
        return tuple(Quota(name, n, cause.weight == "critical") for name, n in most.items())

    def answers_since(self, shown: ShownAlert) -> list[Annotation]:
        return [note for note in self.answers if note.event_seq > shown.rang_seq]

    def _last_pick(self, answers: list[Annotation]) -> Annotation | None:
        return next((n for n in reversed(answers) if n.decides and n.item == self.items[0]), None)

    def risen(self, shown: ShownAlert) -> str | None:
        known = [(i, *shown.members[i.id]) for i in self.alert.members if i.id in shown.members]
        if any(heavier(item.weight, weight) for item, weight, _ in known):
            return "heavier"
        if len(known) < len(self.members):
            return "crossed"
        return "choices_changed" if any(i.choices != choices for i, _, choices in known) else None

    def since_an_answer(self, answers: list[Annotation]) -> str | None:
        pick = self._last_pick(answers)
        if (
            pick
            and pick.event_seq > self.changed
            and pick.stale_reason(self.alert.head) == "changed"
        ):
            return "stale_tap"
        return "new_question" if answers and answers[0].event_seq < self.changed else None

    def reminder(self, shown: ShownAlert) -> str | None:
        """Any ring counts as the reminder for the times before it, so none needs recording."""
        moments = [
            due - rule.remind
            for item in self.alert.members
            if (due := item.due_at or self.alert.head.due_at) and self.now < due
            for rule in self.policy.alerts
            if rule.remind and rule.admits(item) and shown.rang_at < due - rule.remind
        ]
        return "reminder" if self.any_due(moments) else None

    def _relayed(self, rule: AlertRule, wanted: str | None) -> str | None:
        if rule.relays is None:
            return None
        source = self.inputs.peer(rule.relays).state
        if wanted and (late := source.overdue_at(self.items[0])) and self.any_due([late]):
            return "fallback"
        theirs = source.alerts.get(self.items[0])
        if rule.after is None or theirs is None or self.answers_since(theirs):
            return None
        if not any(map(rule.admits, self.alert.members)):  # the end of a snooze is not escalated
            return None
        moment = theirs.asked_at + rule.after
        owed = self.shown is None or self.shown.rang_at < moment
        return "escalated" if owed and self.any_due([moment]) else None

    def any_due(self, moments: list[datetime]) -> bool:
        self.times += [moment for moment in moments if moment > self.now]
        return any(moment <= self.now for moment in moments)


def _visible(item: Item) -> Json:
    """The ledger keeps digests of this, so a field that is new counts only once it is used."""
    used = (name for name in FACE if getattr(item, name))
    return item.to_json((*SEEN_FIELDS, *(name for name in used if name not in SEEN_FIELDS)))
