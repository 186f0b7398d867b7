"""Turning an action into the messages that one channel can carry."""

from dataclasses import dataclass, replace
from datetime import datetime, timedelta

from fold.channels.api import Button, Message
from fold.gateway.delivery.fitting import split, squeeze
from fold.gateway.delivery.ledger import LastReading
from fold.gateway.delivery.memory import Action, Alert, Play, digest
from fold.gateway.delivery.outlet import Outlet
from fold.gateway.delivery.packing import accepted_types, pack, paragraph
from fold.gateway.rendering import Order, Studio
from fold.gateway.replies.answers import RECEIPTS, answer_document, outage_document
from fold.gateway.replies.buttons import DETAILS, SEEN, Signer
from fold.gateway.replies.links import page_link
from fold.gateway.replies.ratings import companion
from fold.gateway.store.journal import Journal
from fold.kernel.checks import MAX_CHOICE
from fold.kernel.document import Block, Document, inert, line, plain, write
from fold.kernel.errors import FoldError
from fold.kernel.model import Item
from fold.kernel.snapshot import Snapshot
from fold.renderers.alert import alert as alert_document
from fold.renderers.api import Artifact
from fold.renderers.cutting import shorten
from fold.renderers.phrases import DOT, choices, label, one_line
from fold.renderers.words import Words

SUMMARY = "cache/summary.audio"  # on the home's shelf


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


@dataclass(frozen=True, slots=True)
class Composer:
    outlet: Outlet
    journal: Journal
    studio: Studio
    signer: Signer
    words: Words
    public_url: str | None

    def compose(
        self, action: Action, snapshot: Snapshot, now: datetime, gap: timedelta | None
    ) -> Composed:
        """With `gap`, the message also says that replies may have been missed."""
        notice = self.words("replies.gap", span=self.words.duration(gap)) if gap else ""
        seq = snapshot.head.event_seq
        if action.knock:
            return self._knock(action, snapshot, now)
        if action.verb == "clear":
            return Composed((self._clear(action),), seq)
        if action.alert:
            message = self._alert(action, action.alert, now, notice)
            return Composed((message,), seq, action.alert.head.id, told=frozenset(action.items))
        if action.feed or action.send in ("brief", "details"):
            return self._rendering(action, now, notice)
        buttons: tuple[Button, ...] = ()
        if action.outage:
            document = outage_document(action.outage, self.words, self.outlet.policy.zone)
        elif action.send == "companion":
            document, buttons = companion(action.asks[-1], self.journal, self.signer, self.words)
        else:
            document = answer_document(action.send, action.asks, self.journal, self.words, now)
        channel = self.outlet.channel
        messages = pack(Artifact(document), action, channel, self.words, notice, buttons)
        if action.send in (*RECEIPTS, "companion"):  # each takes the last one's place in a tray
            slot = digest(self.outlet.policy.name, action.send == "companion")
            messages = tuple(
                replace(message, slot=f"{slot}-{n}", tone="quiet")
                for n, message in enumerate(messages)
            )
        return Composed(messages, seq)

    def _alert(self, action: Action, alert: Alert, now: datetime, notice: str) -> Message:
        words, head, limits = self.words, alert.head, self.outlet.channel.limits
        preface = words("alert.stale_tap") if action.code == "stale_tap" else ""
        if action.code == "reminder":
            dues = [i.due_at for i in (head, *alert.members) if i.due_at and i.due_at > now]
            preface = words("alert.reminder", due=words.due(min(dues), now))
        document = alert_document(head, alert.members, words, self.outlet.policy.zone, preface)

        offered = head.choices if head in alert.members else ()
        buttons = (
            self._choice_buttons(head)
            if offered
            else (
                Button(words("alert.seen"), self.signer.payload(head, SEEN)),
                Button(words("alert.details"), self.signer.payload(head, DETAILS)),
            )
        )
        link = None
        if limits.links and self.public_url:
            link = page_link(self.public_url, self.signer, self.outlet.name, head.id, now)
        room = (limits.text_with_buttons if len(buttons) <= limits.buttons else None) or limits.text
        extra = [words("alert.others", n=action.others) if action.others else "", notice]
        if len(buttons) > limits.buttons:
            buttons = ()
            extra.insert(0, self._typed_choices(alert) if offered else "")
        first, *others = document.blocks
        first = replace(first, lines=(*first.lines, *(line(text) for text in extra if text)))
        part = squeeze(
            replace(document, blocks=(first, *others)),
            self.outlet.channel,
            room and room - (limits.measure(f"\n{link}") if link else 0),
            lambda n: words("alert.more", n=n, number=head.number),
        )
        return Message(
            part.text,
            part.title,
            "alert",
            "ring" if action.name == "ring" else "quiet",
            action.weight or alert.weight,
            action.posted.slot if action.posted else action.key,
            action.posted.message_id if action.posted else None,
            buttons,
            link=link,
            items=part.items,
        )

    def _typed_choices(self, alert: Alert) -> str:
        head, words = alert.head, self.words
        if not self.outlet.hears:
            return choices(head, words)
        numbered = [
            words("alert.numbered_choice", number=head.number, n=n, label=text)
            for n, text in enumerate(head.choices, 1)
        ]
        return words("alert.numbered_choices", choices=words.listing(numbered))

    def _clear(self, action: Action) -> Message:
        """A tray only needs the slot. A chat puts this text in the alert's place."""
        assert action.posted
        item = self.journal.read(lambda index: index.now.item(action.items[0]))
        why = "cleared" if action.code == "resolved" else action.code
        document = Document(label(item) if item else "", (paragraph(self.words(f"alert.{why}")),))
        part = split(document, self.outlet.channel, self.words)[0]
        slot, replaces = action.posted.slot, action.posted.message_id
        return Message(
            part.text, part.title, "alert", "quiet", None, slot, replaces, items=action.items
        )

    def _rendering(self, action: Action, now: datetime, notice: str) -> Composed:
        item = action.items[0] if action.items and not action.play else None
        budget = action.feed.budget if action.feed else None
        current = action.posted is not None
        order = Order(
            action.feed.send if action.feed else "brief",
            now,
            self.words.lang,
            int(action.play.seconds) if action.play else budget,
            item,
            reader=None if item or current else self.outlet.name,
            can_reply=self.outlet.hears,
            accepts=accepted_types(self.outlet.channel),
            picks=action.items if action.play else None,
        )
        rendering = self.studio.render(order)
        artifact, snapshot = rendering.artifact, rendering.snapshot
        for warning in artifact.warnings:
            self.journal.warn(warning)
        self._keep_summary(artifact)
        seq, shown = snapshot.head.event_seq, artifact.document.items
        roots = tuple(name for name in shown if name in snapshot.head.roots)
        buttons: tuple[Button, ...] = ()
        menu: tuple[Button, ...] = ()
        if action.send == "details" and item:
            buttons = self._choice_buttons(snapshot.items[item])
        if action.send in ("brief", "details"):
            listed = [name for name in shown if name != item] if item else roots
            menu = self._menu([snapshot.items[name] for name in listed])
        messages = pack(artifact, action, self.outlet.channel, self.words, notice, buttons, menu)
        return Composed(
            messages,
            seq,
            shown[0] if item and shown else None,
            LastReading(seq, now, roots) if order.reader else None,
            digest(artifact.document, artifact.text, artifact.files),
            artifact.failure,
            artifact.fresh_until,
            _as_played(action.play, artifact) if action.play else None,
            frozenset(name for block in artifact.document.blocks for name in block.told),
        )

    def _keep_summary(self, artifact: Artifact) -> None:
        """For the board to play. The message goes out even if this cannot be done."""
        home = self.journal.home
        if audio := next((f for f in artifact.files if f.media_type.startswith("audio/")), None):
            try:
                home.shelf.write(SUMMARY, audio.data)
            except FoldError as error:
                self.journal.warn(f"The board cannot play this summary: {error.message}")

    def _knock(self, action: Action, snapshot: Snapshot, now: datetime) -> Composed:
        """What rang, or else the brief's headline, with the way to the whole brief."""
        if action.alert:
            item = action.alert.members[0]
            text, items = write(Document("", (Block((one_line(item),)),)), plain), [item.id]
        else:
            order = Order("brief", now, self.words.lang)
            waiting = [item for item in snapshot.walk() if item.needs_you][:1]
            parts = [self.studio.render(order).artifact.document.title, *map(label, waiting)]
            text, items = inert(DOT.join(parts)), [item.id for item in waiting]
        button = Button(self.words("alert.open_brief"), self.signer.brief_payload())
        message = Message(text, send=action.send, buttons=(button,), items=tuple(items))
        return Composed((message,), snapshot.head.event_seq, items[0] if action.alert else None)

    def _choice_buttons(self, item: Item) -> tuple[Button, ...]:
        picks = enumerate(item.choices if item.active else ())
        return tuple(Button(_label(text), self.signer.payload(item, str(n))) for n, text in picks)

    def _menu(self, items: list[Item]) -> tuple[Button, ...]:
        return tuple(
            Button(
                _label(label(item)),
                self.signer.payload(item, DETAILS),
                inert(item.summary or ""),
            )
            for item in items[: self.outlet.channel.limits.menu]
        )


def _label(text: str) -> str:
    return shorten(inert(text), lambda start: len(start) <= MAX_CHOICE)


def _as_played(play: Play, artifact: Artifact) -> Play:
    """The script may have had room for fewer items than were picked."""
    picks = tuple(pick for pick in play.picks if pick.item in artifact.document.items)
    return Play(play.at, artifact.seconds or play.seconds, picks)
