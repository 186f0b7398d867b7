"""One channel's pass: plan, compose, send and record, under a lock that no other pass shares."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from datetime import datetime
from functools import partial

from fold.channels.api import FILE_REFUSED, WINDOW_CLOSED, Failed, Message, Sent
from fold.gateway.delivery import continuity, tidings
from fold.gateway.delivery.companion import companion_response
from fold.gateway.delivery.compose import Composed, Composer
from fold.gateway.delivery.reconcile import run_pass, summed_up
from fold.gateway.delivery.snapshots import SnapshotCache
from fold.gateway.plan import transitions
from fold.gateway.plan.actions import Action, FeedAction, ResponseAction
from fold.gateway.plan.channel_state import ChannelState, FeedState, digest, recall, stored
from fold.gateway.plan.details import hold_detail, sent_detail
from fold.gateway.plan.inputs import Peer, PlanInputs
from fold.gateway.plan.plan import window_shut
from fold.gateway.plan.policy import Feed
from fold.gateway.rendering.runner import PostponedError
from fold.gateway.store.ledger import Ledger, Survey
from fold.gateway.store.ledger_entries import Entries
from fold.gateway.store.ledger_rows import Delivery, InboxState, PendingResponse
from fold.gateway.store.sql import Rows
from fold.kernel.annotations import LAPSES_AFTER
from fold.kernel.errors import FoldError
from fold.kernel.snapshot import Snapshot
from fold.kernel.values import dataclass, replace

Clock = Callable[[], datetime]


@dataclass(frozen=True, slots=True)
class Report:
    deliveries: tuple[Delivery, ...] = ()  # made or first held in this pass
    waiting: tuple[Delivery, ...] = ()  # held by an earlier pass, and still held
    look_again: datetime | None = None
    ahead: tuple[Callable[[], None], ...] = ()  # slow work that a daemon may do before its time

    @property
    def failed(self) -> bool:
        return any(entry.failed for entry in self.deliveries)


class Sender:
    def __init__(
        self, composer: Composer, ledger: Ledger, snapshots: SnapshotCache, clock: Clock
    ) -> None:
        self._composer, self._ledger = composer, ledger
        self._snapshots, self._clock = snapshots, clock
        self._configured, self._journal = composer.configured, composer.journal
        self._name, self._policy = self._configured.name, self._configured.policy
        settings, daily = self._configured.settings, self._policy.daily
        signed = (settings.url, settings.api_base, settings.options, daily)
        self._settings = composer.signer.sign(*signed)
        # The rest belongs to whoever holds the lock.
        self.state = self._saved = ChannelState()
        self._made: list[Delivery] = []
        self._inbox_state = InboxState()
        self._surveyed: Survey | None = None  # for a turn's first look
        self._prepared: set[tuple[str, int]] = set()

    def deliver(self) -> Report:
        with self._turn():
            end = run_pass(self._policy, self)
            seq = end.snapshot.head.event_seq
            waits = summed_up(action for action in end.plan.actions if action.until)
            held = (self._hold_entry(action, seq, end.now) for action in waits)
            waiting = tuple(entry for entry in held if not self._just_said(entry))
            jobs = {(action.key, seq): action for action in end.plan.ahead}
            fresh = [action for name, action in jobs.items() if name not in self._prepared]
            self._prepared = set(jobs)
            ahead = tuple(partial(self._prepare, action, end.snapshot) for action in fresh)
            tidy_at = self._snapshots.next_sweep(end.snapshot, end.now)
            times = filter(None, (end.plan.look_again, tidy_at))
            return Report(tuple(self._made), waiting, min(times, default=None), ahead)

    def skip_earlier_slots(self) -> None:
        """A channel that has just been added did not miss the brief of an hour ago."""
        with self._turn():
            start = FeedState(slot_at=self._clock())
            fresh = {feed.subject: start for feed in self._policy.feeds if feed.crons}
            self.state = replace(self.state, feeds={**fresh, **self.state.feeds})

    def send(self, name: str, *, budget: int | None = None, item: str | None = None) -> Report:
        """Send a rendering, or the test message, once and now. A bad request is raised."""
        with self._turn():
            snapshot, inputs, now = self.look()
            count = self._ledger.count()
            key = digest(self._policy.name, name, now.isoformat(), count)
            common = ("by_hand", "", name, key, (item,) if item else ())
            action = Action("send", *common)
            if name != "test":
                action = FeedAction("send", *common, feed=Feed(name, budget=budget))
            if not window_shut(inputs.inbox_state, self._policy, now):
                self._post(action, self._compose(action, snapshot, now), now, tracked=False)
            if not self._made or self._made[-1].error == WINDOW_CLOSED:
                action, self._made = replace(action, knock=True), []
                self._post(action, self._compose(action, snapshot, now), now, tracked=False)
            if self._made and not any(entry.failed for entry in self._made):
                self.state = transitions.mended(self.state)
            return Report(tuple(self._made))

    def look(self) -> tuple[Snapshot, PlanInputs, datetime]:
        # The ledger first: the snapshot then holds every annotation that its responses speak of.
        name, policy = self._name, self._policy
        survey, self._surveyed = self._surveyed or self._ledger.survey(name), None
        now = self._clock()
        snapshot, preferences = self._snapshots.see(now)
        peers = {
            other: Peer(
                recall(survey.channel_states.get(other)) or ChannelState(),
                survey.inbox_states.get(other, InboxState()),
            )
            for other in policy.watches
        }
        self._inbox_state = survey.inbox_states.get(name, InboxState())
        if news := [r for r in survey.responses if r.kind in tidings.KINDS]:
            self.state = tidings.applied(self.state, news, now)
            self._ledger.write(partial(self._save, taken=news))
        owed = [r for r in survey.responses if r.kind not in tidings.KINDS]
        if snapshot.left_out and owed:  # the plan cannot tell that these are still to be read
            unread = self._journal.read(lambda index: index.now.pending_among([r.id for r in owed]))
            owed = [response for response in owed if response.id not in unread]
        responses = tuple(self._unless_lapsed(r, snapshot, now) for r in owed)
        return snapshot, PlanInputs(responses, self._inbox_state, preferences, peers), now

    def _unless_lapsed(
        self, response: PendingResponse, snapshot: Snapshot, now: datetime
    ) -> PendingResponse:
        """No agent has read a reply that lapsed. Under any other kind, it is dropped as late."""
        old = response.kind == "acknowledged" and now - response.at >= LAPSES_AFTER
        if not old or any(note.id == response.id for note in snapshot.pending()):
            return response
        note = self._journal.read(lambda index: index.now.annotation(response.id))
        return replace(response, kind="lapsed") if note and note.lapses_at else response

    def held(self, action: Action, snapshot: Snapshot, now: datetime) -> None:
        self._reach(snapshot.head.event_seq)
        entry = self._hold_entry(action, snapshot.head.event_seq, now)
        self._record(entry, None if action.until else action)

    def attempt(self, action: Action, snapshot: Snapshot) -> None:
        now = self._clock()
        try:
            composed = self._compose(action, snapshot, now)
        except PostponedError:
            raise
        except Exception as error:
            failure = replace(self._configured.crashed(error), unknown=False)
            if isinstance(error, FoldError):
                failure = Failed(error.code, error.message)
            self.state = transitions.begun(self.state, action, now)
            self.state = transitions.failed(self.state, action, failure, self._policy, now)
            entry = self._entry(action, snapshot.head.event_seq, now, "failed")
            self._record(replace(entry, detail=failure.detail, error=failure.code))
            return
        if isinstance(action, FeedAction) and composed.idle:
            action = replace(action, held="nothing_new")
            self.state = transitions.done(self.state, action, None, self._policy, now)
            self.held(action, snapshot, now)
            return
        if isinstance(action, FeedAction):
            action, unchanged = action.rendered(composed.content, composed.fresh_until)
            if unchanged:
                self.state = transitions.done(self.state, action, None, self._policy, now)
                return
            action = replace(action, play=composed.play)
        self.state = transitions.begun(self.state, action, now)
        self._post(action, composed, now, tracked=True)

    @contextmanager
    def _turn(self) -> Iterator[None]:
        home, name = self._journal.home, self._name
        with home.small_files.turn(f"send-{name}"):
            self._surveyed = self._ledger.survey(name)
            recalled = recall(self._surveyed.channel_states.get(name))
            if recalled is None:
                self._journal.warn(f"The ledger's entry for {name} is damaged; starting it afresh.")
            recalled = recalled or ChannelState()
            kept = continuity.rewind(self._journal, self._ledger, name, recalled, self._clock())
            self._surveyed = self._surveyed if kept is recalled else None
            self.state = self._saved = kept
            self._made = []
            if self.state.settings != self._settings:
                self.state = transitions.reconfigured(self.state, self._settings)
            yield
            if self.state != self._saved:
                self._ledger.write(self._save)

    def _reach(self, seq: int) -> None:
        """Note the record that the ledger is about to speak of; see `continuity`."""
        if self.state.position is None or self.state.position[0] < seq:
            mark = self._journal.read(lambda index: continuity.record_mark(index, seq))
            self.state = replace(self.state, position=(seq, mark))

    def _save(
        self,
        entries: Entries,
        state: ChannelState | None = None,
        taken: Sequence[PendingResponse] = (),
    ) -> None:
        if taken:
            entries.close_responses(self._name, taken)
        self._saved = state or self.state
        entries.save_state(self._name, stored(self._saved))

    def _entry(self, action: Action, event_seq: int, now: datetime, status: str) -> Delivery:
        name, code = self._name, action.reason
        return Delivery(now, name, action.send, action.name, status, code, action.items, event_seq)

    def _hold_entry(self, action: Action, event_seq: int, now: datetime) -> Delivery:
        entry = self._entry(action, event_seq, now, "held")
        return replace(entry, detail=hold_detail(action, self._policy.zone))

    def _just_said(self, entry: Delivery) -> bool:
        return any(
            (e.code, e.items, e.send) == (entry.code, entry.items, entry.send) for e in self._made
        )

    def _prepare(self, action: FeedAction, snapshot: Snapshot) -> None:
        """Speak a broadcast into the cache, so that it starts on time."""
        assert action.play
        with suppress(Exception):  # at its time it is made again, and any failure is recorded
            self._composer.compose(action, snapshot, action.play.at, None)

    def _record(self, entry: Delivery, closing: Action | None = None) -> None:
        def write(entries: Entries) -> None:
            entries.note(entry)
            if isinstance(closing, ResponseAction):
                entries.close_responses(entry.channel, closing.responses)
            self._save(entries)

        self._ledger.write(write)
        self._made.append(entry)

    def _compose(self, action: Action, snapshot: Snapshot, now: datetime) -> Composed:
        # A silent update would be overwritten before anyone read of the gap.
        gap = None if action.posted or action.knock else self._inbox_state.gap
        return replace(self._composer.compose(action, snapshot, now, gap), tells_gap=bool(gap))

    def _post(self, action: Action, composed: Composed, now: datetime, *, tracked: bool) -> None:
        """Send each part. The ledger says "unknown" before each attempt, and the outcome after."""
        self._reach(composed.event_seq)
        first: Sent | None = None
        policy, retry = self._policy, self.state.retries.get(action.subject)
        for number, message in enumerate(composed.messages, 1):
            last = number == len(composed.messages)
            key = action.key if number == 1 else f"{action.key}-{number}"
            key = key if last else digest(key, message.title, message.text)
            # A retry skips what went through: earlier parts that still read the same, and an
            # attempt with no answer that the provider has since reported.
            if retry and retry.attempts > 1 and (earlier := self._ledger.accepted(key)):
                first = first or Sent(earlier.message_id)
                if last:
                    self.state = transitions.done(self.state, action, first, policy, now)
                    self._ledger.write(partial(self._finish, action=action, composed=composed))
                continue
            entry = replace(
                self._entry(action, composed.event_seq, now, "unknown"),
                items=message.items or action.items,
                key=key,
                about=composed.about,
                detail="The gateway stopped before it had an answer.",
            )
            row = self._open(entry, action)
            again = retry is not None and retry.unknowns > 1
            outcome = self._call(action, replace(message, again=again), key)
            refused = isinstance(outcome, Failed) and outcome.code == FILE_REFUSED
            if refused and (instead := composed.instead.get(number - 1)):
                assert isinstance(outcome, Failed)
                self._journal.warn(f"{self._name} refused a file. {outcome.detail}")
                outcome = self._call(action, instead, digest(key, "instead"))
            if isinstance(outcome, Failed):
                if tracked:
                    then = self._clock()
                    self.state = transitions.troubled(self.state, action, outcome, then)
                    self.state = transitions.failed(self.state, action, outcome, policy, then)
                status = "unknown" if outcome.unknown else "failed"
                entry = replace(entry, status=status, detail=outcome.detail, error=outcome.code)
                self._close(row, entry, message, action)
                return
            first = first or outcome
            if last and tracked:
                self.state = transitions.done(self.state, action, first, policy, now)
            detail, told = sent_detail(action), composed.told.intersection(message.items)
            entry = replace(entry, status="accepted", detail=detail, message_id=outcome.message_id)
            self._close(row, entry, message, action, told, composed if last else None)
        if lost := composed.failure:
            entry = self._entry(action, composed.event_seq, now, "failed")
            detail = f"Only the text went. {self._configured.mask(lost.message)}"
            self._record(replace(entry, detail=detail, error=lost.code))

    def _call(self, action: Action, message: Message, key: str) -> Sent | Failed:
        call = self._configured.clear if action.verb == "clear" else self._configured.send
        if action.knock:
            call = partial(self._configured.knock, lang=self._composer.words.lang)
        outcome = call(message, key)
        self.state = transitions.answered(self.state, action, outcome, self._clock())
        return outcome

    def _open(self, entry: Delivery, action: Action) -> int:
        def write(entries: Entries) -> Rows:
            self._save(entries, transitions.interrupted(self.state, action, self._policy))
            return entries.note(entry)

        return self._ledger.write(write).lastrowid or 0

    def _close(
        self,
        row: int,
        entry: Delivery,
        message: Message,
        action: Action,
        told: Iterable[str] = (),
        whole: Composed | None = None,
    ) -> None:
        def write(entries: Entries) -> None:
            entries.conclude(row, entry)
            if entry.error == WINDOW_CLOSED:
                entries.shut(entry.channel, row)
            if entry.status != "failed" and action.verb != "clear":
                entries.show(entry.channel, message.items, entry.event_seq, noticed=False)
            if entry.status == "accepted" and action.verb != "update":
                entries.show(entry.channel, told, entry.event_seq, noticed=True)
            if whole:
                self._finish(entries, action, whole)
            else:
                self._save(entries)

        self._ledger.write(write)
        self._made.append(entry)

    def _finish(self, entries: Entries, action: Action, composed: Composed) -> None:
        self._save(entries)
        if isinstance(action, ResponseAction):
            entries.close_responses(self._name, action.responses)
        if action.verb != "update":
            entries.give_whole(self._name, composed.whole, composed.event_seq)
        played = isinstance(action, FeedAction) and action.play and action.play.picks
        if isinstance(action, FeedAction) and action.feed.companion and played:
            entries.enqueue(action.feed.companion, companion_response(action, composed.event_seq))
        if composed.tells_gap:
            self._inbox_state = replace(self._inbox_state, gap=None)
            entries.close_gap(self._name)
        if composed.reading:
            entries.read(self._name, action.send, composed.reading)
        for name, bookmark in composed.bookmarks:
            entries.read(self._name, name, bookmark)
