"""Turning an action into the messages that one channel can carry."""

from datetime import datetime, timedelta
from functools import partial

from fold.channels.api import Button, Message, Topic
from fold.gateway.config.renderers import renderer_traits
from fold.gateway.delivery.buttons import DETAILS, Signer
from fold.gateway.delivery.channel import ConfiguredChannel
from fold.gateway.delivery.choices import Controls, button_label
from fold.gateway.delivery.companion import companion
from fold.gateway.delivery.fitting import squeeze
from fold.gateway.delivery.groups import group_message, group_title
from fold.gateway.delivery.notices import (
    RECEIPTS,
    limit_document,
    notice_document,
    outage_document,
    outage_line,
)
from fold.gateway.delivery.offers import offer_for
from fold.gateway.delivery.packing import Packer, accepted_types, paragraph
from fold.gateway.delivery.questions import QuestionComposer, Told
from fold.gateway.plan.actions import (
    Action,
    AlertAction,
    FeedAction,
    GroupAction,
    LimitAction,
    OutageAction,
    ResponseAction,
)
from fold.gateway.plan.channel_state import Play, digest
from fold.gateway.plan.policy import Feed
from fold.gateway.rendering.bookmarks import Bookmarks
from fold.gateway.rendering.job import RenderJob
from fold.gateway.rendering.runner import RenderRunner
from fold.gateway.store.journal import Journal
from fold.gateway.store.ledger_rows import LastReading
from fold.kernel.document import Block, Document, inert, plain, write
from fold.kernel.errors import FoldError
from fold.kernel.model import Item
from fold.kernel.senders import Senders
from fold.kernel.snapshot import Snapshot
from fold.kernel.values import dataclass, field, replace
from fold.renderers.api import Artifact
from fold.renderers.phrases import DOT, answer_text, label, one_line
from fold.renderers.words import Words

SUMMARY = "cache/summary.audio"  # among the home's small files
# The responses that are renderings, and have a menu of items.
_ASKED_FOR = ("brief", "brief_all", "rest", "details")
NEWS_MESSAGES, _REST_MESSAGES = 3, 6
_LEAST_ROOM = 200  # bytes; a smaller brief would only count


@dataclass(frozen=True, slots=True)
class Composed:
    messages: tuple[Message, ...]
    event_seq: int  # the position in the log that they show
    about: str | None = None  # the one item that a quote of them means
    reading: LastReading | None = None  # for a whole rendering: what its reader has now had
    content: str = ""  # a digest, to tell whether a rendering has changed
    failure: FoldError | None = None  # of its files; the text goes out all the same
    fresh_until: datetime | None = None
    play: Play | None = None  # a broadcast, as it turned out
    told: frozenset[str] = frozenset()  # the items given in full: a reply now means this version
    tells_gap: bool = False
    whole: frozenset[str] = frozenset()  # those of which nothing was left out: a pick now counts
    instead: dict[int, Message] = field(default_factory=dict)  # see `Packed`
    bookmarks: Bookmarks = ()
    idle: bool = False  # it has no news


@dataclass(frozen=True, slots=True)
class Composer:
    configured: ConfiguredChannel
    journal: Journal
    renders: RenderRunner
    signer: Signer
    words: Words
    public_url: str | None

    def compose(
        self, action: Action, snapshot: Snapshot, now: datetime, gap: timedelta | None
    ) -> Composed:
        """With `gap`, the message also says that replies may have been missed."""
        composed = self._composed(action, snapshot, now, gap)
        if self.configured.channel.limits.opens_board:
            due = self.journal.read(lambda index: index.preferences(now)).due(snapshot, now)
            counted = partial(replace, position=composed.event_seq, waiting=len(due))
            composed = replace(composed, messages=tuple(map(counted, composed.messages)))
        sole = isinstance(action, ResponseAction) and len(action.items) == 1
        item = snapshot.items.get(composed.about or (action.items[0] if sole else ""))
        if item is None:
            return composed
        on_topic = partial(replace, topic=Topic(item.id, inert(label(item))))
        instead = {place: on_topic(message) for place, message in composed.instead.items()}
        return replace(composed, messages=tuple(map(on_topic, composed.messages)), instead=instead)

    def _composed(
        self, action: Action, snapshot: Snapshot, now: datetime, gap: timedelta | None
    ) -> Composed:
        notice = self.words("replies.gap", span=self.words.duration(gap)) if gap else ""
        seq = snapshot.head.event_seq
        if action.knock:
            return self._knock(action, snapshot, now)
        if action.verb == "clear":
            return Composed((self._clear(action, snapshot),), seq)
        if isinstance(action, GroupAction):
            return Composed((group_message(action, self._questions(snapshot, now), notice),), seq)
        if isinstance(action, AlertAction):
            head = action.alert.head.id
            told = self._questions(snapshot, now).alert(action, notice)
            packed = self._packer.with_stand_ins(told.messages, told.attachments)
            return Composed(
                packed.messages,
                seq,
                head,
                told=frozenset(action.items),
                whole=frozenset([head] * told.whole),
                instead=packed.instead,
            )
        if isinstance(action, FeedAction) or action.send in _ASKED_FOR:
            return self._rendering(action, now, notice)
        return Composed(self._notice(action, snapshot, now, notice), seq)

    @property
    def _packer(self) -> Packer:
        return Packer(self.configured.channel, self.words)

    def _questions(self, snapshot: Snapshot, now: datetime) -> QuestionComposer:
        return QuestionComposer(
            self.configured, self.journal, self.signer, self.words, self.public_url, snapshot, now
        )

    def _notice(
        self, action: Action, snapshot: Snapshot, now: datetime, notice: str
    ) -> tuple[Message, ...]:
        """One of the gateway's own short messages."""
        journal, words, limits = self.journal, self.words, self.configured.channel.limits
        controls = Controls()
        responses = action.responses if isinstance(action, ResponseAction) else ()
        if isinstance(action, OutageAction):
            document = outage_document(action, snapshot, words, self.configured.policy.zone)
        elif isinstance(action, LimitAction):
            document = limit_document(action, snapshot, words, self.configured.policy.zone)
        elif action.send == "companion":
            document, buttons = companion(responses[-1], journal, self.signer, words)
            controls = Controls(buttons=buttons * (len(buttons) <= limits.buttons))
        else:
            document = notice_document(action.send, responses, journal, words, now)
            offered = (responses, snapshot, journal, limits, self.signer, words)
            controls = offer_for(action.send, *offered)
        messages = self._packer.pack(_with_notice(document, notice), controls=controls)
        messages = self._packer.addressed(messages, action)
        if action.send not in (*RECEIPTS, "companion"):
            return tuple(messages)
        # Each takes the place in a tray of the last one of its sort.
        sort = "offer" if controls.blocks else action.send == "companion"
        slot = digest(self.configured.policy.name, sort)
        return tuple(replace(m, slot=f"{slot}-{n}", tone="quiet") for n, m in enumerate(messages))

    def _clear(self, action: Action, snapshot: Snapshot) -> Message:
        """The message that removes an alert. A chat shows its text in the alert's place."""
        assert action.posted
        item = self.journal.read(lambda index: next(map(index.now.item, action.items), None))
        why = "cleared" if action.code == "resolved" else action.code
        said = self.words(f"alert.{why}" if action.items else f"alert.group_{why}")
        if why == "answered" and item and (answer := snapshot.answer(item)):
            said = self.words("alert.answered_with", answer=answer_text(answer, self.words))
        document = Document(label(item) if item else "", (paragraph(said),))
        part = squeeze(document, self.configured.channel, self.configured.channel.limits.text, str)
        slot, replaces = action.posted.slot, action.posted.message_id
        return Message(
            part.text, part.title, "alert", "quiet", None, slot, replaces, items=action.items
        )

    def _rendering(self, action: Action, now: datetime, notice: str) -> Composed:
        """News is rendered into less and less room, until it takes few enough messages."""
        job = self._job(action, now)
        most = _REST_MESSAGES if job.rest else NEWS_MESSAGES
        size = self.configured.channel.limits.text
        if not (size and job.reader and renderer_traits(job.name).news):
            return self._rendered(action, job, notice)
        room = most * size
        while True:
            composed = self._rendered(action, replace(job, room=room), notice)
            taken = sum(len(message.text.encode()) for message in composed.messages)
            room = int(min(room, taken) * 0.9)
            if len(composed.messages) <= most or room < _LEAST_ROOM:
                return composed

    def _job(self, action: Action, now: datetime) -> RenderJob:
        feeds = (f for f in self.configured.policy.feeds if f.send == "brief" and not f.relays)
        usual = Feed("brief", senders=next(feeds, Feed("brief")).senders)
        scheduled = action if isinstance(action, FeedAction) else None
        feed, play = (scheduled.feed, scheduled.play) if scheduled else (usual, None)
        if action.code == "by_hand" and feed.send == usual.send:
            feed = replace(feed, senders=usual.senders)
        item = action.items[0] if action.items and not play else None
        whole = item or action.posted or action.send == "brief_all"
        asked = action.responses[-1].text if isinstance(action, ResponseAction) else ""
        return RenderJob(
            feed.send,
            now,
            self.words.lang,
            int(play.seconds) if play else feed.budget,
            item,
            reader=None if whole else self.configured.name,
            can_reply=self.configured.hears,
            opens_board=self.configured.channel.limits.opens_board,
            accepts=accepted_types(self.configured.channel),
            picks=action.items if play else None,
            offers_choices=True,
            senders=Senders() if item or action.send == "rest" else feed.senders,
            relays=feed.relays,
            rest=asked if action.send == "rest" else None,
            heard=tuple(pick.item for pick in play.picks if pick.again) if play else (),
        )

    def _rendered(self, action: Action, job: RenderJob, notice: str) -> Composed:
        play, item, now = action.play if isinstance(action, FeedAction) else None, job.item, job.now
        rendering = self.renders.render(job)
        artifact, snapshot = rendering.artifact, rendering.snapshot
        for warning in artifact.warnings:
            self.journal.warn(warning)
        self._keep_summary(artifact)
        seq, shown = snapshot.head.event_seq, artifact.document.items
        roots = tuple(name for name in shown if name in snapshot.head.roots)
        document, controls = _with_notice(artifact.document, notice), Controls()
        if action.send in _ASKED_FOR:
            listed = [name for name in shown if name != item] if item else roots
            controls = self._menu([snapshot.items[name] for name in listed])
        whole = {name for block in document.blocks for name in block.whole}
        if item and shown and renderer_traits(job.name).regular:
            told = self._questions(snapshot, now).whole(
                snapshot.items[shown[0]], document, controls
            )
            whole = whole | {shown[0]} if told.whole else set()
        else:
            told = Told(self._packer.pack(document, artifact.files, controls=controls), whole=False)
        messages = self._packer.addressed(told.messages, action, artifact.text)
        packed = self._packer.with_stand_ins(messages, told.attachments)
        return Composed(
            packed.messages,
            seq,
            shown[0] if item and shown else None,
            LastReading(seq, now, roots) if job.reader else None,
            digest(artifact.document, artifact.text, artifact.files),
            artifact.failure,
            artifact.fresh_until,
            play.turned_out(artifact.document.items, artifact.seconds) if play else None,
            frozenset(name for block in artifact.document.blocks for name in block.told),
            whole=frozenset(whole),
            instead=packed.instead,
            bookmarks=rendering.bookmarks,
            idle=artifact.idle,
        )

    def _keep_summary(self, artifact: Artifact) -> None:
        """Saves a rendering's audio for the board to play. A failure does not stop the message."""
        home = self.journal.home
        if audio := next((f for f in artifact.files if f.media_type.startswith("audio/")), None):
            try:
                home.small_files.write(SUMMARY, audio.data)
            except FoldError as error:
                self.journal.warn(f"The board cannot play this summary: {error.message}")

    def _knock(self, action: Action, snapshot: Snapshot, now: datetime) -> Composed:
        """The one line that a closed window allows, with a button that asks for the brief."""
        about, idle = None, False
        if isinstance(action, AlertAction):
            item = action.alert.members[0]
            about = item.id
            text, items = write(Document("", (Block((one_line(item),)),)), plain), [item.id]
        elif isinstance(action, GroupAction):
            parts = [group_title(action, self.words), label(action.alerts[0].members[0])]
            text, items = inert(DOT.join(parts)), list(action.items)
        elif isinstance(action, OutageAction):
            text, items = inert(outage_line(action, snapshot, self.words)), list(action.items)
        else:
            job = self._job(action, now)
            news = renderer_traits(job.name).news
            brief = self.renders.render(job if news else RenderJob("brief", now, job.lang))
            waiting = list(filter(brief.snapshot.waits, brief.snapshot.walk()))[:1]
            parts, idle = [brief.artifact.document.title, *map(label, waiting)], brief.artifact.idle
            text, items = inert(DOT.join(parts)), [item.id for item in waiting]
        button = Button(self.words("alert.open_brief"), self.signer.brief_payload())
        message = Message(text, send=action.send, buttons=(button,), items=tuple(items))
        return Composed((message,), snapshot.head.event_seq, about, idle=idle)

    def _menu(self, items: list[Item]) -> Controls:
        rows = tuple(
            Button(
                button_label(label(item)),
                self.signer.payload(item, DETAILS),
                inert(item.summary or item.title),
            )
            for item in items[: self.configured.channel.limits.menu]
        )
        return Controls(menu=rows, menu_label=self.words("alert.menu_label") if rows else "")


def _with_notice(document: Document, notice: str) -> Document:
    return replace(document, blocks=(*document.blocks, paragraph(notice))) if notice else document
