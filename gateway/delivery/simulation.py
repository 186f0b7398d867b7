"""Passes over a recorded stretch of time, on channels that send nothing and never fail."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field, replace
from datetime import date, datetime, timedelta

from fold.channels.api import Sent
from fold.gateway.delivery.overdue import Lateness, watched_in
from fold.gateway.delivery.reconcile import run_pass
from fold.gateway.plan import transitions
from fold.gateway.plan.actions import Action, FeedAction
from fold.gateway.plan.channel_state import ChannelState, FeedState, Play
from fold.gateway.plan.details import hold_detail, sent_detail
from fold.gateway.plan.inputs import Peer, PlanInputs
from fold.gateway.plan.policy import Feed, Policy
from fold.gateway.plan.spent import Day
from fold.gateway.store.ledger_rows import Delivery
from fold.kernel.errors import Json
from fold.kernel.memory import MemoryState
from fold.kernel.news import news_in
from fold.kernel.preferences import Preferences
from fold.kernel.requests import Request, decide
from fold.kernel.snapshot import Snapshot, take_snapshot
from fold.kernel.state import FOLD
from fold.kernel.tidying import next_tidying, tidying
from fold.renderers.api import Reading, RenderRequest


@dataclass(frozen=True, slots=True)
class Preview:
    """What a rendering would hold."""

    items: tuple[str, ...]
    content: str
    fresh_until: datetime | None = None
    idle: bool = False
    text: str | None = None  # None if it was not really made
    messages: int = 1
    seconds: float | None = None  # of speech


@dataclass(slots=True)
class Outcome:
    timeline: list[Delivery] = field(default_factory=list)
    texts: dict[int, str] = field(default_factory=dict)  # of renderings, by place in the timeline
    most_roots: int = 0
    days: dict[tuple[str, date], Day] = field(default_factory=dict)  # by channel and UTC day


# Given a channel's name. The request lacks the person's settings, which are the previewer's to add.
Previewer = Callable[[str, Feed, RenderRequest], Preview]
Step = tuple[datetime, Callable[[MemoryState], Json | None]]
"""A time, and what gives the record written then; None if nothing is."""


@dataclass(slots=True)
class _World:
    state: MemoryState
    preview: Previewer
    snapshot: Snapshot
    now: datetime
    tidies: bool
    tidy_after: timedelta | None
    lateness: Lateness
    standing: dict[tuple[str, str], Json] = field(default_factory=dict)
    channels: dict[str, "_SimulatedChannel"] = field(default_factory=dict)
    changed: list[str] = field(default_factory=list)  # the item of every change so far
    outcome: Outcome = field(default_factory=Outcome)

    @property
    def preferences(self) -> Preferences:
        return Preferences.of(self.standing.values(), self.now)

    def write(self, record: Json) -> None:
        self.state.advance(record)
        self.snapshot = take_snapshot(self.state)
        self.changed += (change["item"] for change in record.get("changes", ()))
        self.outcome.most_roots = max(self.outcome.most_roots, len(self.snapshot.on_board()))
        if standing := record.get("standing"):
            self.standing[standing["kind"], standing["name"]] = standing

    def run(self) -> datetime | None:
        """A pass on every channel, until none has more to do. Returns when to look again."""
        while self.tidies and (content := tidying(self.snapshot, self.now, self.tidy_after)):
            request = Request("commit", "tidy", FOLD, content)
            self.write(decide(self.state, request, self.now, lambda at: at))
        if self.tidies and (late := self.lateness.request(self.state, self.now, "overdue")):
            self.write(decide(self.state, late, self.now, lambda at: at))
        while True:
            before = len(self.outcome.timeline)
            times = [
                run_pass(channel.policy, channel).plan.look_again
                for channel in self.channels.values()
            ]
            for name, channel in self.channels.items():
                self.outcome.days |= {(name, day.date): day for day in channel.state.spending.days}
            if len(self.outcome.timeline) == before or len(self.channels) == 1:
                times += [next_tidying(self.snapshot, self.now, self.tidy_after)] * self.tidies
                times += [self.lateness.next_after(watched_in(self.state), self.now)] * self.tidies
                return min(filter(None, times), default=None)


@dataclass(slots=True)
class _SimulatedChannel:
    """Takes the place of a `Sender`, and records what would have been sent."""

    name: str
    policy: Policy
    world: _World
    state: ChannelState = field(default_factory=ChannelState)
    # By feed: its last rendering, and how many changes there had been by then.
    told: dict[str, tuple[Reading, int]] = field(default_factory=dict)

    def look(self) -> tuple[Snapshot, PlanInputs, datetime]:
        world = self.world
        peers = {name: Peer(world.channels[name].state) for name in self.policy.watches}
        return world.snapshot, PlanInputs(preferences=world.preferences, peers=peers), world.now

    def attempt(self, action: Action, snapshot: Snapshot) -> None:
        now, sent = self.world.now, Sent()
        if isinstance(action, FeedAction) and not action.play:
            request = self._request(action.feed)
            preview = self.world.preview(self.name, action.feed, request)
            action, sent = replace(action, items=preview.items), Sent(count=preview.messages)
            action, unchanged = action.rendered(preview.content, preview.fresh_until)
            if unchanged or preview.idle:
                self.state = transitions.done(self.state, action, None, self.policy, now)
                if preview.idle:
                    self.held(replace(action, held="nothing_new"), snapshot, now)
                return
            self.told[action.subject] = Reading(snapshot, now), len(self.world.changed)
            if preview.text is not None:
                self.world.outcome.texts[len(self.world.outcome.timeline)] = preview.text
        elif isinstance(action, FeedAction) and action.play:
            action = replace(action, play=self._spoken(action.feed, action.play))
        self.state = transitions.answered(self.state, action, sent, now)
        self.state = transitions.done(self.state, action, sent, self.policy, now)
        self._note(action, "accepted", sent_detail(action))

    def held(self, action: Action, snapshot: Snapshot, now: datetime) -> None:
        self._note(action, "held", hold_detail(action, self.policy.zone))

    def _spoken(self, feed: Feed, play: Play) -> Play:
        """A broadcast as it would turn out. Its script is written, and no sound is made."""
        request = replace(
            self._request(feed),
            budget=int(play.seconds),
            picks=tuple(pick.item for pick in play.picks),
            news=tuple(pick.item for pick in play.picks if not pick.again),
        )
        preview = self.world.preview(self.name, feed, request)
        if preview.text is not None:
            self.world.outcome.texts[len(self.world.outcome.timeline)] = preview.text
        return play.turned_out(preview.items, preview.seconds)

    def _request(self, feed: Feed) -> RenderRequest:
        world, news = self.world, None
        snapshot, (last, changes) = world.snapshot, self.told.get(feed.subject, (None, 0))
        if feed.is_news and feed.crons:
            earlier = last.snapshot.items if last else ()
            snapshot = take_snapshot(world.state, (*world.changed[changes:], *earlier))
            last = last and Reading(feed.senders.narrow(snapshot, last.snapshot), last.at)
            base = last.snapshot if last else None
            news = news_in(feed.senders.narrow(snapshot), base, world.now)
        return RenderRequest(
            feed.senders.narrow(snapshot),
            world.now,
            budget=feed.budget,
            last=None if news is None else last,
            preferences=world.preferences,
            news=news,
        )

    def _note(self, action: Action, status: str, detail: str) -> None:
        world = self.world
        what = (action.send, action.name, status, action.reason, action.items)
        world.outcome.timeline.append(
            Delivery(world.now, self.name, *what, world.state.head.event_seq, detail)
        )


def simulate(
    steps: Iterable[Step],
    budget: int,
    policies: Mapping[str, Policy],
    preview: Previewer,
    *,
    tidies: bool,
    tidy_after: timedelta | None,
    lateness: Lateness,
) -> Outcome:
    """From the first step to the last, with a pass after each and whenever a plan asks for one.

    `tidies`: the passes withdraw what has expired or grown old, and mark what is overdue. A log
    already holds all that.
    """
    world, again = None, None
    for at, write in steps:
        if world is None:
            state = MemoryState(budget)
            world = _World(state, preview, take_snapshot(state), at, tidies, tidy_after, lateness)
            world.channels = {
                name: _SimulatedChannel(name, policy, world) for name, policy in policies.items()
            }
            _skip_earlier_slots(world)
        while again and again < at:
            world.now = max(again, world.now + timedelta(microseconds=1))
            again = world.run()
        world.now = max(at, world.now)  # writers' clocks need not agree
        if record := write(world.state):
            world.write(record)
        again = world.run()
    return world.outcome if world else Outcome()


def _skip_earlier_slots(world: _World) -> None:
    """The story begins at its first step: a slot before that was not missed."""
    for channel in world.channels.values():
        start = FeedState(slot_at=world.now - timedelta(microseconds=1))
        channel.state = ChannelState(feeds={feed.subject: start for feed in channel.policy.feeds})
