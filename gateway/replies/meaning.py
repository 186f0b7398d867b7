"""What a message from the person means, given the state and what they were shown.

When in doubt it is an annotation on no item, which keeps the whole text and guesses nothing.
"""

from dataclasses import replace
from datetime import datetime
from hmac import compare_digest

from fold.channels.api import Filled, Incoming
from fold.gateway.delivery.buttons import DETAILS, DISMISS, EDIT, MOVE, SEEN, SEVERAL, SNOOZE
from fold.gateway.delivery.choices import numbered_on
from fold.gateway.delivery.offers import note_to_move
from fold.gateway.delivery.shown import CLOCKS_DIFFER, version_seen
from fold.gateway.replies import dismissals, grammar, passing_on, picking, wishes
from fold.gateway.replies.commands import read_command
from fold.gateway.replies.confiding import confidant
from fold.gateway.replies.context import ReplyContext
from fold.gateway.replies.notes import Heard, Note, answer
from fold.gateway.replies.ratings import read_rating
from fold.gateway.store.private_readers import readers
from fold.gateway.store.private_replies import as_written
from fold.kernel.annotations import Annotation, draft_among
from fold.kernel.checks import MAX_ANNOTATION
from fold.kernel.errors import Json
from fold.kernel.model import Item
from fold.kernel.snapshot import take_snapshot
from fold.kernel.state import family, require_item
from fold.renderers.phrases import label
from fold.renderers.question import FEW


class Interpreter(ReplyContext):
    def meaning(self, incoming: Incoming, amended: str | None) -> Note | Heard:
        """`amended` is the batch id of the message that this one edits or takes back."""
        if incoming.unreadable:
            return Heard("unreadable")
        if incoming.how == "tap":
            return self._tap(incoming.text, incoming.filled)
        quoted = self.ledger.message(self.channel, incoming.quotes) if incoming.quotes else None
        return replace(self, sent_at=incoming.sent_at, quoted=quoted)._typed(incoming, amended)

    def _typed(self, incoming: Incoming, amended: str | None) -> Note | Heard:
        text = incoming.text.strip()
        if amended:
            return self._amendment(text, amended)
        if incoming.how == "reaction":
            return self._on_quoted(text) or Note(text)
        # A label wins over a command of the same words. A quote of some other message may be
        # about a question that this log does not have.
        offering = self._with_label(text) if self.quoted or not incoming.quotes else []
        if len(offering) == 1:
            return self._note(text, offering[0])
        reader = confidant(self, incoming) if incoming.quotes else None
        if not (offering or incoming.files):
            if passing_on.asks_to_pass_on(text):
                return self._pass_on(passing_on.latest_offer(self), tapped=False)
            request = read_command(self, text)
            # A search or a correction would log words that may be the answer to a private reader.
            if request and not (reader and passing_on.has_offer(request)):
                return request
        # Words cross to a private reader, or away from one, only as the person has said.
        item = self._quoted_item()
        private = item and item.owner in readers(self.index, self.now)
        strays = item and (reader or private) and reader != item.owner
        on_quoted = None if strays else self._on_quoted(text)
        return self._addressed(text) or on_quoted or Note(text, to=reader)

    def _tap(self, payload: str, filled: Filled) -> Note | Heard:
        if compare_digest(payload.encode(), self.signer.brief_payload().encode()):
            return Heard("brief")
        if rating := read_rating(payload, self.signer, self.index, self.words, self.now):
            verdict, preference = rating
            return Note(verdict, preference=preference) if preference else Heard("repeat")
        if offer := passing_on.tapped_offer(self, payload.strip()):
            return self._pass_on(offer, tapped=True)
        verified = self.signer.verify(payload, self.index, self._rung)
        if verified is None:
            return Heard("bad_button")
        seen, pick = verified
        item = self.current(seen)
        if pick == DETAILS:
            return Heard("details", item.id)
        if pick == SNOOZE or pick.startswith(DISMISS):
            return self._act(item, pick)
        if pick.startswith(MOVE):
            return self._move(note_to_move(pick, self.index), item, seen)
        if pick == SEEN:
            note = Note(filled.words or self.words("alert.seen"), item, seen)
        elif pick == EDIT:
            if not filled.draft.strip():
                return Heard("notice", item.id, said=self.words("replies.empty_draft"))
            note = answer(item, seen, draft=filled.draft[:MAX_ANNOTATION])
        else:
            places = filled.picks if pick == SEVERAL else [int(pick)] if pick.isdecimal() else []
            picked = [choice for place, choice in enumerate(seen.choices) if place in places]
            if pick == SEVERAL and not picked:
                return self._bad_pick(item)
            note = answer(item, seen, picked, filled.words, self._draft(seen))
            note = replace(note, text=note.text[:MAX_ANNOTATION])
        return Heard("repeat") if self._repeats(note, item, seen) else note

    def _bad_pick(self, item: Item) -> Heard:
        key = "replies.pick_several" if item.multiple else "replies.pick_one"
        said = self.words(key, label=label(item), number=item.number, n=len(item.choices))
        return Heard("bad_pick", item.id, said=said)

    def _act(self, item: Item, pick: str) -> Heard:
        on = self.occasion
        if pick == SNOOZE and item.active:
            return Heard.of(wishes.snooze(on, item, self.now + wishes.USUAL_LENGTH), item.id)
        seq = int(pick[1:] or 0)
        deed = dismissals.dismiss(on, [item], shown=lambda _: seq, any_change=True)
        # A second tap must not take the place of the first one's confirmation.
        return Heard("repeat") if item.dismissed and not deed.items else Heard.of(deed)

    def _pass_on(self, offer: Json | None, *, tapped: bool) -> Note | Heard:
        """The words of an offer, as the note that they would have been with no command in them."""
        if offer is None or offer.get("sent"):
            said = self.words("replies.nothing_to_pass_on")
            return Heard("repeat") if tapped else Heard("notice", said=said)
        quoted = self.ledger.message(self.channel, offer["quotes"]) if offer["quotes"] else None
        then = replace(self, sent_at=datetime.fromisoformat(offer["written_at"]), quoted=quoted)
        note = then._on_quoted(text := offer["text"].strip()) or Note(text)
        return note if isinstance(note, Heard) else replace(note, offer=offer)

    def _rung(self, item: str) -> int:
        return self.ledger.shown(item).get(self.channel, -1)

    def _repeats(self, note: Note, item: Item, seen: Item) -> bool:
        # Anything new in its family has rung anew, with the same buttons.
        asked = max((i.version for i in family(self.index.now, item) if i is not item), default=0)
        said = self.index.now.annotations_on((item.id, *item.merged_from))
        since = [
            (old.via["how"], as_written(self.home, old).text, old.draft)
            for old in said
            if (old.via["how"] == "tap" or old.choice or old.draft)
            and old.event_seq > (asked if not note.decides else 0)
            and old.seen
            and (old.seen["item"], old.seen["version"]) == (seen.id, seen.version)
            and old.seen.get("question", seen.question) == seen.question
        ]
        return since[-1:] == [("tap", note.text, note.draft)]

    def _move(self, loose: Annotation | None, item: Item, offered: Item) -> Note | Heard:
        if loose is None:
            return Heard("bad_button")
        if any(old.refers_to == loose.id for old in self.index.now.annotations_on([item.id])):
            return Heard("repeat")
        note = self._note(loose.text, item, offered)
        return note if isinstance(note, Heard) else replace(note, refers_to=loose.id, moved=loose)

    def _amendment(self, text: str, amended: str) -> Note:
        record = self.index.recorded(amended) or {}
        first = self.index.now.annotation(record.get("annotation", {}).get("id", ""))
        if not text and first:
            text = self.words("replies.taken_back", text=first.text[:200])
        elif isinstance(note := self._addressed(text), Note):
            return replace(note, refers_to=first.id if first else None)
        text = text or self.words("replies.taken_back_unknown")
        if first is None or first.seen is None:
            return Note(text, refers_to=first.id if first else None)
        state = self.index.at(first.seen_at) or self.index.now
        seen = require_item(state, first.seen["item"])
        return Note(
            text, self.current(seen), seen, refers_to=first.id, unseen=first.void == "unseen"
        )

    def _with_label(self, text: str) -> list[Item]:
        """The quoted item, or else the open questions, that have the text as a choice."""
        if item := self._quoted_item():
            return [item] if picking.labelled(text, item) else []
        snapshot = take_snapshot(self.index.now)
        asking = (item for item in snapshot.walk() if item.open and not snapshot.answer(item))
        return [item for item in asking if picking.labelled(text, item)]

    def _addressed(self, text: str) -> Note | Heard | None:
        said = grammar.numbered(text)
        if said and (item := self.numbered(said)):
            return self._note(said.text, item)
        for name, rest in grammar.named(text):
            if item := self._named(name):
                return self._note(rest, item)
        return None

    def _named(self, name: str) -> Item | None:
        state = self.index.now
        item = state.item(name)
        if item and (self.current(item).active or self.channel in self.ledger.shown(item.id)):
            return item
        roots = (require_item(state, root) for root in state.head.roots)
        active = (item for root in roots for item in family(state, root))
        titled = [item for item in active if grammar.fold_text(item.title) == name]
        return titled[0] if len(titled) == 1 else None

    def _quoted_item(self) -> Item | None:
        if (quoted := self.quoted) is None or quoted.action == "clear":
            return None
        only = quoted.about or (quoted.items[0] if len(quoted.items) == 1 else None)
        return self.index.now.item(only) if only else None

    def _on_quoted(self, text: str) -> Note | Heard | None:
        item = self._quoted_item()
        return self._note(text, item) if item else None

    def _note(self, text: str, item: Item, offered: Item | None = None) -> Note | Heard:
        """`offered` is the item as it stood when a button named it, which may be older still."""
        shown, now = self._shown(item), self.current(item)
        versions = (self._silently_updated(shown) if shown else None, offered)
        elsewhere = version_seen(self.index, item, self.ledger.shown(item.id), self.channel)
        seen = min(filter(None, versions), key=lambda i: i.edition, default=elsewhere)
        numbered = bool(seen.choices) and numbered_on(seen, min(self.buttons, FEW))
        picked = picking.picks(text, seen, numbered=numbered)
        edited = picking.edited_draft(text, seen)
        accepts = picking.plain_words(text) == picking.plain_words(self.words("alert.accept_draft"))
        if picked == []:
            return self._bad_pick(now)
        if picked or (accepts and seen.draft and not seen.choices):
            note = answer(now, seen, picked or (), draft=self._draft(seen))
        else:
            note = answer(now, seen, draft=edited) if edited else Note(text, now, seen)
        if shown is None:
            return replace(note, unseen=note.decides or not self._known_otherwise(item))
        partial = note.decides or (seen.open and bool(seen.body or seen.files or seen.draft))
        return replace(note, unseen=partial and not self._given_whole(seen))

    def _shown(self, item: Item) -> Item | None:
        """The item as this channel had shown it when the person wrote; None if it had not.

        Another channel is no evidence: it may be a file, or a device that they never looked at.
        """
        return self._at(self.shown_at(item), item)

    def _silently_updated(self, shown: Item) -> Item:
        """Words that changed and then changed back may have been answered in between."""
        now = self.current(shown)
        if now.edition == shown.edition or now.question != shown.question:
            return shown
        updates = (entry for entry in self.deliveries(shown) if entry.action == "update")
        between = (self._at(e.event_seq, shown) for e in updates if e.event_seq > shown.edition)
        return next((item for item in between if item and item.question != now.question), shown)

    def _given_whole(self, seen: Item) -> bool:
        whole = self._at(self.ledger.given_whole(seen.id, self.channel), seen)
        return whole is not None and whole.question == seen.question

    def _at(self, seq: int, item: Item) -> Item | None:
        state = self.index.at(seq)
        return state.item(item.id) if state else None

    def _known_otherwise(self, item: Item) -> bool:
        """For an item that this channel had not shown: it asks nothing, or was on a screen."""
        look, written = self.index.now.look(item.id), self.sent_at or self.now
        if written + CLOCKS_DIFFER < item.created_at:
            return False
        return not item.open or bool(look and item.updated_at <= look.at)

    def _draft(self, seen: Item) -> str | None:
        return seen.draft and draft_among(self.index.now.annotations_on([seen.id]), seen)
