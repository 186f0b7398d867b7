"""One channel's pass: plan, compose, send and record, under a lock that no other pass shares."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from datetime import datetime
from functools import partial

from pydantic import TypeAdapter, ValidationError

from fold.channels.api import WINDOW_CLOSED, Failed, Message, Sent
from fold.gateway.delivery import settle
from fold.gateway.delivery.compose import Composed, Composer
from fold.gateway.delivery.ledger import Delivery, Entries, Ledger
from fold.gateway.delivery.memory import Action, Memory, digest
from fold.gateway.delivery.plan import plan, window_shut
from fold.gateway.delivery.policy import Feed
from fold.gateway.files import locked
from fold.kernel.errors import FoldError
from fold.kernel.snapshot import Snapshot

Clock = Callable[[], datetime]

_MEMORY = TypeAdapter(Memory)
_MOST_ROUNDS = 8  # a pass ends even while the log keeps growing


@dataclass(frozen=True, slots=True)
class Report:
    deliveries: tuple[Delivery, ...] = ()  # made or first held in this pass
    waiting: tuple[Delivery, ...] = ()  # held by an earlier pass, and still held
    look_again: datetime | None = None
    event_seq: int = 0
    ahead: tuple[Callable[[], None], ...] = ()  # slow work that a daemon may do before its time

    @property
    def failed(self) -> bool:
        return any(entry.failed for entry in self.deliveries)


class Courier:
    def __init__(self, composer: Composer, ledger: Ledger, clock: Clock) -> None:
        self._composer, self._ledger, self._clock = composer, ledger, clock
        self._outlet, self._journal = composer.outlet, composer.journal
        settings = self._outlet.settings
        self._settings = composer.signer.sign(settings.url, settings.api_base, settings.options)
        # These three belong to whoever holds the lock.
        self._memory = self._saved = Memory()
        self._made: list[Delivery] = []

    def deliver(self) -> Report:
        """Plan and act until the channel shows the present, or all that is left must wait."""
        name, policy = self._outlet.name, self._outlet.policy
        tried: set[tuple[str, str, bool]] = set()
        with self._turn():
            for _ in range(_MOST_ROUNDS):
                # Asks first: the snapshot then holds every annotation that they speak of.
                asks, hearing = self._ledger.asks(name), self._ledger.hearing(name)
                now, snapshot = self._clock(), self._journal.snapshot()
                planned = plan(snapshot, self._memory, policy, now, asks, hearing)
                strays = self._memory.strays
                self._memory = settle.tidied(self._memory, planned, policy)
                busy, waiting = self._memory.strays != strays, []
                for action in planned.actions:
                    if action.held:
                        waiting += self._hold(action, snapshot, now)
                    elif (attempt := (action.subject, action.key, action.knock)) not in tried:
                        tried.add(attempt)
                        busy, pause = True, self._memory.pause
                        self._attempt(action, snapshot)
                        if self._memory.pause != pause:
                            break
                if not busy:
                    break
            unfinished = busy or any(not action.held for action in planned.actions)
            waiting = [entry for entry in waiting if entry not in self._made]
            again = now if unfinished else planned.look_again
            return Report(tuple(self._made), tuple(waiting), again, snapshot.head.event_seq)

    def send(self, name: str, *, budget: int | None = None, item: str | None = None) -> Report:
        """Send a rendering, or the test message, once and now. A bad request is raised."""
        with self._turn():
            now, snapshot = self._clock(), self._journal.snapshot()
            count = self._ledger.count()
            key = digest(self._outlet.policy.name, name, now.isoformat(), count)
            feed = None if name == "test" else Feed(name, budget=budget)
            action = Action("send", "by_hand", "", name, key, (item,) if item else (), feed=feed)
            hearing = self._ledger.hearing(self._outlet.name)
            if not window_shut(hearing, self._outlet.policy, now):
                self._post(action, self._compose(action, snapshot, now), now, tracked=False)
            if not self._made or self._made[-1].error == WINDOW_CLOSED:
                action, self._made = replace(action, knock=True), []
                self._post(action, self._compose(action, snapshot, now), now, tracked=False)
            return Report(tuple(self._made), event_seq=snapshot.head.event_seq)

    @contextmanager
    def _turn(self) -> Iterator[None]:
        home, name = self._journal.home, self._outlet.name
        with locked(home.folder(home.run) / f"send-{name}.lock"):
            try:
                self._saved = _MEMORY.validate_json(self._ledger.memory(name) or "{}")
            except ValidationError:
                self._journal.warn(f"The ledger's entry for {name} is damaged; starting it afresh.")
                self._saved = Memory()
            self._memory, self._made = self._saved, []
            if self._memory.settings != self._settings:
                self._memory = settle.reconfigured(self._memory, self._settings)
            yield
            if self._memory != self._saved:
                self._ledger.write(self._remember)

    def _remember(self, entries: Entries) -> None:
        entries.remember(self._outlet.name, _MEMORY.dump_json(self._memory).decode())
        self._saved = self._memory

    def _entry(self, action: Action, event_seq: int, now: datetime, status: str) -> Delivery:
        name, code = self._outlet.name, action.held or action.code
        return Delivery(now, name, action.send, action.name, status, code, action.items, event_seq)

    def _hold(self, action: Action, snapshot: Snapshot, now: datetime) -> list[Delivery]:
        """Record a hold when it begins. Returns it if it has yet to end."""
        entry = self._entry(action, snapshot.head.event_seq, now, "held")
        if action.until is None:
            self._memory = settle.done(self._memory, action, None, self._outlet.policy, now)
            self._record(replace(entry, detail=f"No {action.verb}."), action)
            return []
        until = action.until.astimezone(self._outlet.policy.zone)
        entry = replace(entry, detail=f"The {action.verb} waits until {until:%Y-%m-%d %H:%M:%S}.")
        if self._memory.holds.get(action.subject) != entry.code:
            holds = {**self._memory.holds, action.subject: entry.code}
            self._memory = replace(self._memory, holds=holds)
            self._record(entry)
        return [entry]

    def _record(self, entry: Delivery, closing: Action | None = None) -> None:
        def write(entries: Entries) -> None:
            entries.note(entry)
            entries.close_asks(entry.channel, closing.asks if closing else ())
            self._remember(entries)

        self._ledger.write(write)
        self._made.append(entry)

    def _compose(self, action: Action, snapshot: Snapshot, now: datetime) -> Composed:
        # A silent update would be overwritten before anyone read of the gap.
        gap = self._ledger.hearing(self._outlet.name).gap
        gap = None if action.posted or action.knock else gap
        return replace(self._composer.compose(action, snapshot, now, gap), tells_gap=bool(gap))

    def _attempt(self, action: Action, snapshot: Snapshot) -> None:
        now = self._clock()
        try:
            composed = self._compose(action, snapshot, now)
        except Exception as error:
            failure = replace(self._outlet.crashed(error), unknown=False)
            if isinstance(error, FoldError):
                failure = Failed(error.code, error.message)
            self._memory = settle.begun(self._memory, action, now)
            self._memory = settle.failed(self._memory, action, failure, now)
            entry = self._entry(action, snapshot.head.event_seq, now, "failed")
            self._record(replace(entry, detail=failure.detail, error=failure.code))
            return
        if action.fed and action.posted:
            unchanged = composed.content == action.fed.content
            action = replace(action, fed=replace(action.fed, content=composed.content))
            if unchanged:
                self._memory = settle.done(self._memory, action, None, self._outlet.policy, now)
                return
        self._memory = settle.begun(self._memory, action, now)
        self._post(action, composed, now, tracked=True)

    def _post(self, action: Action, composed: Composed, now: datetime, *, tracked: bool) -> None:
        """Send each part. The ledger says "unknown" before each attempt, and the outcome after."""
        first: Sent | None = None
        policy, retry = self._outlet.policy, self._memory.retries.get(action.subject)
        for number, message in enumerate(composed.messages, 1):
            last = number == len(composed.messages)
            key = action.key if number == 1 else f"{action.key}-{number}"
            key = key if last else digest(key, message.title, message.text)
            # A retry skips what went through: earlier parts that still read the same, and an
            # attempt with no answer that the provider has since reported.
            if retry and retry.attempts > 1 and (earlier := self._ledger.accepted(key)):
                first = first or Sent(earlier.message_id)
                if last:
                    self._memory = settle.done(self._memory, action, first, policy, now)
                    self._ledger.write(partial(self._finish, action=action, composed=composed))
                continue
            entry = replace(
                self._entry(action, composed.event_seq, now, "unknown"),
                items=message.items or action.items,
                key=key,
                about=composed.about,
                detail="The gateway stopped before it had an answer.",
            )
            row = self._open(entry)
            outcome = self._call(action, message, key)
            if isinstance(outcome, Failed):
                if tracked:
                    self._memory = settle.failed(self._memory, action, outcome, self._clock())
                status = "unknown" if outcome.unknown else "failed"
                entry = replace(entry, status=status, detail=outcome.detail, error=outcome.code)
                self._close(row, entry, message, action, None)
                return
            first = first or outcome
            if last and tracked:
                self._memory = settle.done(self._memory, action, first, policy, now)
            detail = "Only one line went, as a template." if action.knock else ""
            entry = replace(entry, status="accepted", detail=detail, message_id=outcome.message_id)
            self._close(row, entry, message, action, composed if last else None)
        if lost := composed.failure:
            entry = self._entry(action, composed.event_seq, now, "failed")
            detail = f"Only the text went. {self._outlet.mask(lost.message)}"
            self._record(replace(entry, detail=detail, error=lost.code))

    def _call(self, action: Action, message: Message, key: str) -> Sent | Failed:
        if action.knock:
            return self._outlet.knock(message, key, self._composer.words.lang)
        return (self._outlet.clear if action.verb == "clear" else self._outlet.send)(message, key)

    def _open(self, entry: Delivery) -> int:
        def write(entries: Entries) -> int:
            self._remember(entries)
            return entries.note(entry)

        return self._ledger.write(write)

    def _close(
        self, row: int, entry: Delivery, message: Message, action: Action, whole: Composed | None
    ) -> None:
        def write(entries: Entries) -> None:
            entries.conclude(row, entry)
            if entry.error == WINDOW_CLOSED:
                entries.shut(entry.channel, row)
            if entry.status != "failed" and action.verb != "clear":
                noticed = entry.status == "accepted" and action.verb != "update"
                entries.show(entry.channel, message.items, entry.event_seq, noticed=noticed)
            if whole:
                self._finish(entries, action, whole)
            else:
                self._remember(entries)

        self._ledger.write(write)
        self._made.append(entry)

    def _finish(self, entries: Entries, action: Action, composed: Composed) -> None:
        self._remember(entries)
        entries.close_asks(self._outlet.name, action.asks)
        if composed.tells_gap:
            entries.close_gap(self._outlet.name)
        if composed.reading:
            entries.read(self._outlet.name, action.send, composed.reading)
