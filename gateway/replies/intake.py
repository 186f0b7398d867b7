"""Taking replies in: each reaches the log exactly once, and only then does the cursor move."""

import re
from collections.abc import Callable
from contextlib import AbstractContextManager
from datetime import datetime
from functools import partial
from hashlib import sha256

from fold.channels.api import WINDOW_CLOSED, Failed, Filled, Inbox, Incoming, Receives, Status
from fold.gateway.base.text import storable
from fold.gateway.delivery import tidings
from fold.gateway.delivery.buttons import Signer
from fold.gateway.delivery.channel import ConfiguredChannel
from fold.gateway.delivery.continuity import rewind_all
from fold.gateway.delivery.notices import RECEIPTS
from fold.gateway.delivery.report import delivery_line
from fold.gateway.replies.acts import write_all
from fold.gateway.replies.confiding import discreet
from fold.gateway.replies.confirming import after_a_tap, confirmations, echo
from fold.gateway.replies.lost_taps import ask_again
from fold.gateway.replies.meaning import Interpreter
from fold.gateway.replies.notes import Heard, Note, batch_id_for
from fold.gateway.store.index import Index
from fold.gateway.store.journal import Journal
from fold.gateway.store.ledger import Ledger
from fold.gateway.store.ledger_entries import Entries
from fold.gateway.store.ledger_rows import Delivery, PendingResponse
from fold.kernel.checks import MAX_ANNOTATION
from fold.kernel.document import File
from fold.kernel.errors import FoldError, Json
from fold.kernel.ownership import addressee
from fold.kernel.requests import Request, commit_request, hear_request
from fold.kernel.state import FOLD, require_item, successor
from fold.kernel.values import dataclass, replace
from fold.renderers.cutting import longest_start
from fold.renderers.words import Words


@dataclass(frozen=True, slots=True)
class Intake:
    configured: ConfiguredChannel
    journal: Journal
    ledger: Ledger
    signer: Signer
    words: Words
    clock: Callable[[], datetime]

    def take(self, inbox: Inbox) -> None:
        """Stores every message and status in the inbox. One that is already stored is skipped."""
        name, limits, now = self.configured.name, self.configured.channel.limits, self.clock()
        if inbox.messages:  # what the ledger says was shown must be of this log
            rewind_all(self.journal, self.ledger, now)
        with self._turn():
            for incoming in inbox.messages:
                if limits.window and incoming.sent_at and incoming.how != "page":
                    # Before the reply, whose answer would otherwise find the window closed.
                    self.ledger.write(partial(Entries.spoke, channel=name, at=incoming.sent_at))
                self._accept(incoming)
            if (kept := limits.keeps_taps) and self.ledger.unheard_for(name, now) > kept:
                ask_again(self.journal, self.ledger, name, kept, now)
            counted = inbox.messages if self.configured.policy.daily else ()
            written = [tidings.written(batch_id_for(each.id), now) for each in counted]

            def hear(entries: Entries) -> None:
                entries.hear(name, inbox, now, limits.keeps_replies)
                entries.enqueue(name, *written)

            self.ledger.write(hear)
            for status in inbox.statuses:
                self._learn(status)

    def save(self, incoming: Incoming, note: Note) -> None:
        """Store a reply whose meaning is already known, once for its id."""
        batch_id = batch_id_for(incoming.id)

        def unsaved(index: Index) -> Note | None:
            if index.recorded(batch_id):
                return None
            item = note.item and successor(index.now, require_item(index.now, note.item.id))
            return replace(note, item=item)

        with self._turn():
            while current := self.journal.read(unsaved):
                if self._annotate(incoming, batch_id, current):
                    break
            self._follow_up(batch_id)

    def record(self, failure: Failed) -> Delivery:
        entry = Delivery(
            self.clock(), self.configured.name, "replies", "receive", "failed", "listening"
        )
        entry = replace(entry, detail=self.configured.mask(failure.detail), error=failure.code)

        def write(entries: Entries) -> None:
            entries.note(entry)
            if isinstance(
                self.configured.channel, Receives
            ):  # a webhook's next good call may be far off
                entries.mark_read_failure(entry.channel, entry.at, entry.detail)

        self.ledger.write(write)
        return entry

    def _turn(self) -> AbstractContextManager[object]:
        return self.journal.home.small_files.turn("replies")

    def _learn(self, status: Status) -> None:
        name, now = self.configured.name, self.clock()
        status = replace(status, failure=status.failure and self.configured.masked(status.failure))
        spoke_at = self.ledger.inbox_state(name).spoke_at

        def write(entries: Entries) -> Delivery | None:
            news = entries.learn(name, status)
            if not (news and news.failed):
                return None
            entries.unread(news)
            entries.enqueue(name, tidings.lost(news, status.failure, now))
            if news.error == WINDOW_CLOSED and news.send not in (*RECEIPTS, "alert", "outage"):
                # One fallback for each closing of the window, however many messages it lost.
                entries.enqueue(
                    name, PendingResponse(f"missed:{spoke_at}", "missed", None, "", now)
                )
            return news

        if news := self.ledger.write(write):
            self.journal.warn(delivery_line(news))

    def _accept(self, incoming: Incoming) -> None:
        draft, words = storable(incoming.filled.draft), storable(incoming.filled.words)
        filled = Filled(draft, incoming.filled.picks, words)
        incoming = replace(incoming, text=storable(incoming.text), filled=filled)
        batch_id = batch_id_for(incoming.id)
        amended = incoming.amends and batch_id_for(incoming.amends)
        if incoming.how == "reaction" and incoming.quotes and not amended:
            name, target = self.configured.name, incoming.quotes
            if not incoming.text:  # if the ledger has lost the reaction, this refers to nothing
                amended = self.ledger.reaction(name, target) or batch_id
            else:
                self.ledger.write(lambda entries: entries.react(name, target, batch_id))

        def interpret(index: Index) -> Note | Heard | None:
            if index.recorded(batch_id):
                return None
            configured = self.configured
            return Interpreter(
                index,
                self.journal.home,
                self.ledger,
                self.signer,
                self.words,
                configured.name,
                configured.channel.limits.buttons,
                self.clock(),
                configured.policy.zone,
                configured.channel.limits.text,
                batch_id,
                incoming.how,
                incoming.text[:MAX_ANNOTATION],
            ).meaning(incoming, amended)

        # An agent may merge the item between the reading and the writing; then read again.
        while meaning := self.journal.read(interpret):
            if isinstance(meaning, Note) and not (meaning.text or incoming.files):
                meaning = Heard("empty")
            if isinstance(meaning, Heard):
                if words and meaning.meaning != "repeat":  # the tap has no use for them
                    beside = replace(incoming, id=f"{incoming.id}:words", filled=Filled())
                    self._accept(replace(beside, text=words, how="typed"))
                self._hear(incoming, batch_id, meaning)
                return
            if self._annotate(incoming, batch_id, meaning):
                break
        self._follow_up(batch_id, tapped=incoming.how == "tap")

    def _follow_up(self, batch_id: str, *, tapped: bool = False) -> None:
        """Releases a reply's confirmations. Runs for a repeat too, in case of a crash before."""
        record = self.journal.read(lambda index: index.recorded(batch_id)) or {}
        if "annotation" not in record:
            return
        name = record["annotation"]["id"]
        self.ledger.write(lambda entries: entries.release(self.configured.name, batch_id, name))
        moved = record["annotation"].get("refers_to") if tapped else None
        if moved:  # the agents need not read it twice
            told = PendingResponse(moved, "acknowledged", None, "", self.clock())
            self.ledger.write(lambda entries: entries.close_responses(self.configured.name, [told]))
            self._write(
                commit_request({"batch_id": f"moved:{name}", "acknowledges": [moved]}, FOLD)
            )
        elif tapped and record.get("standing", {}).get("kind") == "rating":  # no agent needs that
            self._write(commit_request({"batch_id": f"rated:{name}", "acknowledges": [name]}, FOLD))

    def _hear(self, incoming: Incoming, batch_id: str, heard: Heard) -> None:
        # Owed first, logged second: a crash in between sees the message again, and owes it once.
        kind, said = "wish" if heard.deed else heard.meaning, heard.said or echo(incoming.text)
        # In a tray, the alert's going says that its button worked, and nothing can be typed there.
        evident = self.configured.channel.limits.opens_board and heard.deed and heard.deed.items
        if kind not in ("repeat", "empty") and not evident:
            response = PendingResponse(batch_id, kind, heard.item, said, self.clock())
            self.ledger.write(lambda entries: entries.enqueue(self.configured.name, response))
        name, raw = self.configured.name, incoming.text[:MAX_ANNOTATION]
        request = hear_request(batch_id, heard.meaning, channel=name, how=incoming.how, raw=raw)
        write_all(self.journal, heard.deed.requests if heard.deed else (), self.clock())
        self._write(replace(request, standing=heard.standing))

    def _annotate(self, incoming: Incoming, batch_id: str, note: Note) -> bool:
        attachments = [self._save(batch_id, n, file) for n, file in enumerate(incoming.files, 1)]
        text = note.text or " ".join(f"[{entry['name']}]" for entry in attachments)
        parts = [text] if note.choice or note.draft else self._parts(note, text)
        raw, how = text if incoming.how == "tap" else incoming.text, incoming.how
        if moved := note.moved:
            raw, how, attachments = moved.raw, moved.via["how"], moved.attachments or []
        elif note.offer:
            raw, how = note.offer["text"], "typed"
        elif incoming.filled.words and not note.decides:  # words beside "Seen" must not lapse
            how = "typed"
        now, zone, files = self.clock(), self.configured.policy.zone, bool(attachments)
        note, said = self.journal.read(lambda index: discreet(index, note, text, how, files, now))
        prefix = raw[: max(raw.find(parts[0]), 0)]
        responses = self.journal.read(
            lambda index: confirmations(index, batch_id, said, self.words, now, zone)
        )
        if incoming.how == "tap" and not moved:
            responses = after_a_tap(responses, cleared=self._will_clear(note))
        if not self.configured.channel.limits.read_notes:
            responses = [response for response in responses if response.kind != "acknowledged"]
        self.ledger.write(lambda entries: entries.draft(self.configured.name, *responses))
        for number, part in enumerate(parts, 1):
            request = replace(note, text=part).request(
                # The last part takes the message's own id, which thus says that all are in.
                batch_id if number == len(parts) else f"{batch_id}/{number}",
                self.configured.name,
                how,
                raw=raw if len(parts) == 1 else (prefix if number == 1 else "") + part,
                part=len(parts) > 1 and [number, len(parts)],
                attachments=attachments if number == 1 else None,
            )
            if self._write(request) is None:
                return False
        return True

    def _parts(self, note: Note, text: str) -> list[str]:
        """Each part of a long message to one agent names that agent, or all would read it."""
        to = None if note.item else self.journal.read(lambda index: addressee(index.now, text))
        address = text.removesuffix(to[1]) if to else ""
        pieces = _pieces(text[len(address) :], MAX_ANNOTATION - len(address))
        return [address + piece for piece in pieces]

    def _will_clear(self, note: Note) -> bool:
        """Whether the tapped message is an alert that this channel takes away once answered."""
        name, item = self.configured.name, note.item
        if item is None or not (note.decides and self.configured.policy.clears):
            return False
        last = self.ledger.last_about(name, item.id)
        return last is not None and last.send == "alert" and not last.failed

    def _write(self, request: Request) -> Json | None:
        """None if the item was merged away meanwhile. A conflict means that it is already in."""
        receipt = self.journal.write(request, self.clock())
        error = receipt.get("error")
        if error is None:
            return receipt
        if error["code"] not in ("batch_id_conflict", "item_merged"):
            raise FoldError(error["code"], f"A reply could not be saved: {error['message']}")
        original: Json | None = error.get("original_receipt")
        return original

    def _save(self, batch_id: str, number: int, file: File) -> Json:
        """Saves a received file beside the log, under a name that the sender cannot choose."""
        home = self.journal.home
        suffix = re.search(r"\.[A-Za-z0-9]{1,8}$", file.name)
        name = f"{sha256(batch_id.encode()).hexdigest()[:16]}-{number}{suffix[0] if suffix else ''}"
        path = f"{home.attachments.name}/{name}"
        home.small_files.write(path, file.data)
        shown = storable(file.name)[:200] or name
        return {"path": path, "name": shown, "media_type": file.media_type, "bytes": len(file.data)}


def _pieces(text: str, most: int) -> list[str]:
    """Pieces that each fit an annotation, cut between graphemes. A blank piece says nothing."""
    parts = []
    while len(text) > most:
        window = text[: most + 1]
        start = longest_start(window, lambda part: len(part) <= most) or window[:-1]
        parts.append(start)
        text = text[len(start) :]
    return [part for part in (*parts, text) if part.strip()]
