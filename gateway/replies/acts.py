"""The person's acts, for a caller that has no channel: the command line, or an HTTP route.

    acts = Acts(journal, now, words, zone)
    print(acts.dismiss(["3", "visa"]).said)

Replies reach the same decisions, in `dismissals` and `wishes`, by way of `verbs`.
"""

import re
from collections.abc import Callable, Sequence
from datetime import datetime, tzinfo
from uuid import uuid4

from fold.gateway.replies import dismissals, wishes
from fold.gateway.replies.deeds import Deed, Occasion
from fold.gateway.replies.grammar import NUMBER, whole
from fold.gateway.store.index import Index
from fold.gateway.store.journal import Journal
from fold.gateway.store.ledger import Ledger
from fold.kernel.checks import MAX_ANNOTATION
from fold.kernel.dates import UnclearError
from fold.kernel.errors import FoldError, Json, excerpt, invalid
from fold.kernel.model import Item
from fold.kernel.preferences import FOREVER, topic_of
from fold.kernel.requests import Request, hear_request
from fold.kernel.state import successor
from fold.kernel.values import dataclass, field, replace
from fold.kernel.when import calendar_time
from fold.renderers.words import Words

# An agent got there first: it merged the item, or withdrew the parent of one that is to come back.
_OVERTAKEN = ("item_merged", "inactive_parent")


@dataclass(frozen=True, slots=True)
class Acts:
    """Each method carries out one act, and returns it: `said` is the confirmation, `items` the ids.

    An item is named by its id or its number. An unknown item, sender, topic or time raises a
    `FoldError`, and nothing is written.
    """

    journal: Journal
    now: datetime
    words: Words
    zone: tzinfo
    channel: str = "cli"
    how: str = "cli"  # or "page"
    new_batch_id: Callable[[], str] = field(default=lambda: f"act:{uuid4().hex}")
    asked_at: datetime | None = None  # if before `now`; "an hour" counts from then
    may_recur: bool = False  # from a queue: an act that changes nothing must spend its id too

    def dismiss(
        self, names: Sequence[str], *, done: bool = False, seen_at: int | None = None
    ) -> Deed:
        """With `seen_at`, the event that a page showed, an item that has changed since is kept."""

        def decide(on: Occasion) -> Deed:
            items = [_item(on, name) for name in names]
            shown = None if seen_at is None else lambda _: seen_at
            return dismissals.dismiss(on, items, done=done, shown=shown, any_change=True)

        if not names:
            raise invalid("items", "must name at least one item.")
        return self._carry_out(decide, "done" if done else "dismiss", *names)

    def clear(self) -> Deed:
        ledger = Ledger(self.journal.home, self.journal.warn)
        return self._carry_out(lambda on: dismissals.clear(on, ledger), "clear")

    def undo(self, batch_id: str = "") -> Deed:
        """Undoes the act that had this batch id, or else the latest."""

        def decide(on: Occasion) -> Deed:
            return undo(on, batch_id) or Deed("undo", self.words("replies.nothing_to_undo"))

        return self._carry_out(decide, "undo")

    def restore(self, name: str) -> Deed:
        """Brings back one item that was dismissed."""
        return self._carry_out(lambda on: dismissals.restore(on, _item(on, name)), "undo", name)

    def snooze(self, name: str, time: str = "") -> Deed:
        """`time` is as a person types it, such as `2h` or `until 9am`. With none, an hour."""

        def decide(on: Occasion) -> Deed:
            if not (item := _item(on, name)).active:
                raise invalid("item", "has left the board, so it cannot be snoozed.", actual=name)
            return wishes.snooze(on, item, _end(on, time))

        return self._carry_out(decide, "snooze", name, time)

    def mute(self, name: str = "", time: str = "") -> Deed:
        """Mutes a sender, or that of an item, until unmuted. With no `name`: all, for an hour."""

        def decide(on: Occasion) -> Deed:
            until = FOREVER if name and not time else _end(on, time)
            return wishes.mute(on, _sender(on, name), until)

        return self._carry_out(decide, "mute", name, time)

    def unmute(self, name: str = "") -> Deed:
        return self._carry_out(
            lambda on: wishes.mute(on, _sender(on, name), on.now), "unmute", name
        )

    def less(self, name: str) -> Deed:
        """Less of a topic, or of an item's topic, in briefs and speech."""
        return self._carry_out(lambda on: wishes.lean(on, _topic(on, name), -1), "less", name)

    def more(self, name: str) -> Deed:
        return self._carry_out(lambda on: wishes.lean(on, _topic(on, name), 1), "more", name)

    def _carry_out(self, decide: Callable[[Occasion], Deed], *typed: str) -> Deed:
        batch_id, raw = self.new_batch_id(), " ".join(filter(None, typed))[:MAX_ANNOTATION]
        via = {"channel": self.channel, "how": self.how, "raw": raw}

        def decided(index: Index) -> Deed:
            if record := index.recorded(batch_id):
                return _as_recorded(record["request"])
            common = (index, self.now, self.words, self.zone)
            return decide(Occasion(*common, batch_id, via, self.asked_at or self.now))

        deed = self.journal.read(decided)
        if deed.requests or deed.standing or self.may_recur:
            last = hear_request(batch_id, deed.meaning, **via)
            last = replace(last, content=last.content | _outcome(deed), standing=deed.standing)
            write_all(self.journal, (*deed.requests, last), self.now)
        return deed


def undo(on: Occasion, batch_id: str = "") -> Deed | None:
    """Undoes that act, or the latest; None if there is none, or the latest is undone already."""
    how = latest = on.standing("undo")
    if batch_id:
        record = on.index.recorded(f"{batch_id}/undo") or on.index.recorded(batch_id) or {}
        how = record.get("standing")
    if not how or not (how.get("was") or how.get("dismissal")):
        return None
    was = how.get("was")
    deed = wishes.put_back(on, was) if was else dismissals.bring_back(on, how["dismissal"])
    spent = {"kind": "undo", "name": "", "until": on.now.isoformat()}
    return replace(deed, standing=spent if how == latest else None)


def write_all(journal: Journal, requests: Sequence[Request], now: datetime) -> None:
    """Writes a deed's records. One that is already in the log is skipped."""
    for request in requests:
        error = journal.write(request, now).get("error")
        if error and error["code"] not in ("batch_id_conflict", *_OVERTAKEN):
            raise FoldError(**error)


def _outcome(deed: Deed) -> Json:
    """Kept in the log, so that a retry with the same batch id gets the same answer."""
    until = deed.until and deed.until.isoformat()
    return {"said": deed.said, "items": list(deed.items), "kept": list(deed.kept), "until": until}


def _as_recorded(content: Json) -> Deed:
    ids = (tuple(content["items"]), tuple(content["kept"]))
    until = datetime.fromisoformat(content["until"]) if content["until"] else None
    return Deed(content["meaning"], content["said"], *ids, until)


def _item(on: Occasion, name: str) -> Item:
    return successor(on.index.now, on.index.now.find(name))


def _end(on: Occasion, time: str) -> datetime:
    if (until := wishes.end_of(on, whole(time) or time[:400].strip())) is None:
        problem = "must be a length or a time ahead, such as 2h, 9am, tomorrow or friday 17:30."
        try:
            calendar_time(time, on.asked_at, lambda wall: wall.replace(tzinfo=on.zone))
        except UnclearError as error:  # which names the cause, if the words are a doubtful time
            problem = problem if error.cause == "unreadable_time" else str(error)
        raise invalid("time", problem, actual=excerpt(time))
    return until


def _sender(on: Occasion, name: str) -> str:
    if not name:
        return ""
    if sender := wishes.sender_named(on, name):
        return sender
    if _names_item(on, name):
        return _item(on, name).sender
    raise _unknown("sender", name, wishes.senders(on))


def _topic(on: Occasion, name: str) -> str:
    if topic := wishes.topic_named(on, name):
        return topic
    if _names_item(on, name):
        return topic_of(_item(on, name))
    raise _unknown("topic", name, wishes.topics(on))


def _names_item(on: Occasion, name: str) -> bool:
    return bool(re.fullmatch(f"#?{NUMBER}", name) or on.index.now.item(name))


def _unknown(what: str, name: str, known: list[str]) -> FoldError:
    others = f"the known ones are {', '.join(known)}." if known else "there are none yet."
    return invalid(what, f"{excerpt(name)!r} is unknown; {others}", actual=excerpt(name))
