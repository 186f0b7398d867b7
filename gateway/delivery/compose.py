"""Turning an action into the messages that one channel can carry."""

from dataclasses import dataclass, replace
from datetime import datetime, timedelta

from fold.channels.api import Button, Message, Tone
from fold.gateway.delivery.alerts import weight_of
from fold.gateway.delivery.fitting import split, squeeze
from fold.gateway.delivery.ledger import LastReading
from fold.gateway.delivery.memory import Action, Alert, digest
from fold.gateway.delivery.outlet import Outlet
from fold.gateway.rendering import Order, Studio
from fold.gateway.replies.answers import answer_document
from fold.gateway.replies.buttons import DETAILS, SEEN, Signer
from fold.gateway.store.journal import Journal
from fold.kernel.document import Block, Document, File, line
from fold.kernel.snapshot import Snapshot
from fold.renderers.alert import alert as alert_document
from fold.renderers.api import Artifact
from fold.renderers.phrases import choices, label
from fold.renderers.words import Words


@dataclass(frozen=True, slots=True)
class Composed:
    messages: tuple[Message, ...]
    event_seq: int  # the position in the log that they show
    about: str | None = None  # the one item that a quote of them means
    reading: LastReading | None = None  # for a whole rendering: what its reader has now had
    content: str = ""  # a digest, to tell whether a rendering has changed
    tells_gap: bool = False


@dataclass(frozen=True, slots=True)
class Composer:
    outlet: Outlet
    journal: Journal
    studio: Studio
    signer: Signer
    words: Words

    def compose(
        self, action: Action, snapshot: Snapshot, now: datetime, gap: timedelta | None
    ) -> Composed:
        """With `gap`, the message also says that replies may have been missed."""
        notice = self.words("replies.gap", span=self.words.duration(gap)) if gap else ""
        seq = snapshot.head.event_seq
        if action.verb == "clear":
            return Composed((self._clear(action),), seq)
        if action.alert:
            message = self._alert(action, action.alert, now, notice)
            return Composed((message,), seq, action.alert.head.id)
        if action.feed or action.send in ("brief", "details"):
            return self._rendering(action, now, notice)
        document = answer_document(action.send, action.asks, self.journal, self.words, now)
        messages = self._messages(Artifact(document), action, notice)
        if action.send == "confirmation":  # each takes the last one's place in a tray
            slot = digest(self.outlet.policy.name, action.send)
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
        picks = {str(n): text for n, text in enumerate(offered)}
        picks = picks or {SEEN: words("alert.seen"), DETAILS: words("alert.details")}
        buttons = tuple(Button(text, self.signer.payload(head, p)) for p, text in picks.items())
        extra = [notice]
        if len(buttons) > limits.buttons:
            buttons = ()
            extra.insert(0, self._typed_choices(alert) if offered else "")
        first, *others = document.blocks
        first = replace(first, lines=(*first.lines, *(line(text) for text in extra if text)))
        part = squeeze(
            replace(document, blocks=(first, *others)),
            self.outlet.channel,
            (buttons and limits.text_with_buttons) or limits.text,
            lambda n: words("alert.more", n=n, number=head.number),
        )
        return Message(
            part.text,
            part.title,
            "alert",
            "ring" if action.verb == "ring" else "quiet",
            weight_of(alert),
            action.posted.slot if action.posted else action.key,
            action.posted.message_id if action.posted else None,
            buttons,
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
        why = action.code if action.code in ("answered", "replaced") else "cleared"
        document = Document(label(item) if item else "", (_paragraph(self.words(f"alert.{why}")),))
        part = split(document, self.outlet.channel, self.words)[0]
        slot, replaces = action.posted.slot, action.posted.message_id
        return Message(
            part.text, part.title, "alert", "quiet", None, slot, replaces, items=action.items
        )

    def _rendering(self, action: Action, now: datetime, notice: str) -> Composed:
        item = action.items[0] if action.items else None
        current = action.posted is not None
        order = Order(
            action.feed.send if action.feed else "brief",
            now,
            self.words.lang,
            action.feed.budget if action.feed else None,
            item,
            reader=None if item or current else self.outlet.name,
            can_reply=self.outlet.hears,
        )
        rendering = self.studio.render(order)
        artifact, snapshot = rendering.artifact, rendering.snapshot
        for warning in artifact.warnings:
            self.journal.warn(warning)
        messages = self._messages(artifact, action, notice)
        seq, shown = snapshot.head.event_seq, artifact.document.items
        roots = tuple(name for name in shown if name in snapshot.head.roots)
        return Composed(
            messages,
            seq,
            item and snapshot.items[item].id,
            LastReading(seq, now, roots) if order.reader else None,
            digest(artifact.document, artifact.text, artifact.files),
        )

    def _messages(self, artifact: Artifact, action: Action, notice: str) -> tuple[Message, ...]:
        channel, document = self.outlet.channel, artifact.document
        files = [file for file in artifact.files if self._carries(file)]
        left_out = [file.name for file in artifact.files if file not in files]
        notes = [self.words("alert.file_left_out", name=name) for name in left_out] + [notice]
        blocks = (*document.blocks, *(_paragraph(note) for note in notes if note))
        parts = split(replace(document, blocks=blocks), channel, self.words)
        slot = action.posted.slot if action.posted else action.key
        tone: Tone = "quiet" if action.posted else "normal"
        messages = [
            Message(part.text, part.title, action.send, "quiet", items=part.items) for part in parts
        ]
        if files:
            messages[0] = replace(messages[0], file=files[0])
            messages += [Message(f.name, "", action.send, "quiet", file=f) for f in files[1:]]
        edits = action.posted.message_id if action.posted and channel.limits.edits else None
        messages[0] = replace(messages[0], tone=tone, replaces=edits, exact=artifact.text)
        return tuple(
            replace(message, slot=f"{slot}-{n}", current=action.posted is not None)
            for n, message in enumerate(messages)
        )

    def _carries(self, file: File) -> bool:
        most = self.outlet.channel.limits.files
        return len(file.data) <= most.get(file.media_type, most.get("*", -1))


def _paragraph(text: str) -> Block:
    return Block((line(text),), apart=True)
