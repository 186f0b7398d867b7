"""The person's replies: each has its effect once, and is acknowledged only after that.

A run may die at any point, so every effect can be repeated without harm. Words that mean nothing
to the item they were sent to are kept in the inbox.
"""

import unicodedata
from collections.abc import Iterator
from dataclasses import dataclass
from datetime import date, datetime, timedelta
from typing import Any

from fold import FoldStore
from fold.gateway.apps.vault.days import evening, feedback, ledger, messages, offers
from fold.gateway.apps.vault.days.addressing import ACTOR, NAMED
from fold.gateway.apps.vault.days.board import ROOT
from fold.gateway.apps.vault.days.evening_text import has_scores, is_diary
from fold.gateway.apps.vault.days.ledger import Ask
from fold.gateway.apps.vault.days.today import Today
from fold.gateway.apps.vault.errors import causes
from fold.gateway.apps.vault.learning import reviews
from fold.gateway.apps.vault.text import shorten
from fold.gateway.apps.vault.vault import PERSON, Note
from fold.gateway.apps.vault.words import Words
from fold.gateway.base.phrases import LANGUAGES

_LATE = timedelta(hours=18)  # scores that come the next morning are still that evening's


@dataclass(frozen=True, slots=True)
class Reply:
    annotation: dict[str, Any]
    ask: Ask | None
    meaning: str | None  # None for free text

    @property
    def text(self) -> str:
        return str(self.annotation["text"])

    @property
    def words(self) -> "Reply | None":
        """What was written beside a choice, as a reply of its own."""
        rest = self.text.removeprefix("\n".join(self.annotation["picked"])).strip()
        beside = self.meaning and self.annotation["picked"] and rest and not messages.lost(rest)
        return Reply(self.annotation | {"text": rest}, self.ask, None) if beside else None

    @property
    def at(self) -> datetime:
        return datetime.fromisoformat(self.annotation["saved_at"])

    @property
    def speaks(self) -> bool:
        """Not a tap on "Seen", nor word of a dismissal, whose effect `board.show` sees to."""
        note = self.annotation
        wordless = note["via"]["how"] == "tap" or messages.lost(self.text)
        return not note["act"] and bool(note["picked"] or not wordless)

    @property
    def decides(self) -> bool:
        return self.meaning not in (None, *feedback.DELTAS) and not self.annotation["stale"]


def pending(today: Today, store: FoldStore) -> tuple[list[Reply], list[dict[str, Any]]]:
    """The unread replies to the vault's items, and then the other unread notes.

    `vault: go` needs no item, nor do the evening's scores.
    """
    asks, replies, loose = {ask.item: ask for ask in today.ledger.asks}, [], []
    evenings = (ask for ask in reversed(today.ledger.asks) if ask.kind == "evening")
    tonight = next((ask for ask in evenings if today.now - ask.at < _LATE), None)
    for note in store.feedback(actor=ACTOR, now=today.now)["annotations"]:
        ask, said = asks.get(note["item"]), messages.addressed(note)
        text = note["text"] if said is None else said
        if tonight and _answers(tonight, note, said):
            replies.append(Reply(note | {"text": text}, tonight, None))
        elif said and not note["part"] and (has_scores(said, asked=False) or _diary(note, said)):
            replies.append(Reply(note | {"text": said}, _unasked_evening(today, note), None))
        elif note["item"]:
            replies.append(Reply(note, ask, _meaning(note, ask)))
        elif said and _meaning(note | {"item": ROOT, "text": said}, None):
            replies.append(Reply(note, None, "go"))
        else:
            loose.append(note)
    return replies, loose


def _diary(note: dict[str, Any], text: str) -> bool:
    """What follows `@vault` may be an article, with any word at the start of a later line."""
    return is_diary(text.partition("\n")[0] if NAMED.match(note["raw"]) else text, asked=True)


def _unasked_evening(today: Today, note: dict[str, Any]) -> Ask:
    """For what the person says of a day before they are asked. It is not put in the ledger."""
    at = datetime.fromisoformat(note["saved_at"])
    day = str(today.vault.today(at))
    return Ask(
        item="",
        kind="evening",
        subject=day,
        title=today.words("days.evening.title"),
        summary="",
        at=at,
        until=at,
    )


def _answers(tonight: Ask, note: dict[str, Any], said: str | None) -> bool:
    """The evening's request rings under the name of the root item, so replies may go there."""
    on_root = note["item"] == ROOT and not _meaning(note, None)
    text = note["text"] if on_root else said
    if not text or (saved := datetime.fromisoformat(note["saved_at"])) < tonight.at:
        return False
    in_time = saved < tonight.until
    if note["id"] in tonight.heard or (in_time and on_root and not NAMED.match(note["raw"])):
        return True
    words = in_time and _diary(note, text)
    return not note["part"] and (words or has_scores(text, asked=in_time and not tonight.closed))


def take(today: Today, store: FoldStore, reply: Reply, later: list[Reply]) -> Iterator[str]:
    ask, name = reply.ask, reply.annotation["id"]
    if reply.speaks and (ask is None or name not in ask.heard):
        changed = any(
            each.annotation["refers_to"] == name or (each.decides and each.ask is ask)
            for each in later
        )
        if words := reply.words:
            _act(today, words)
        elif reply.meaning and reply.annotation["attachments"]:  # a choice was its caption
            _keep(today, reply)
        outcome = "replaced" if ask and reply.decides and changed else _act(today, reply)
        if ask:
            ask.heard.append(name)
        ledger.save(today.vault, today.ledger)
        yield today.words(
            f"days.reply.{outcome}", title=_title(reply), text=shorten(reply.text, 60)
        )
    messages.acknowledge(today, store, [reply.annotation])


def _meaning(annotation: dict[str, Any], ask: Ask | None) -> str | None:
    said = _plain(next(iter(annotation["picked"]), annotation["text"]))
    typed: tuple[str, ...] = ()
    if ask is None:
        typed = ("go",) if annotation["item"] == ROOT else ()
    elif ask.kind == "review":
        typed = reviews.GRADES
    elif ask.kind in ("question", "piece", "report"):
        typed = (*ask.choices.values(), *feedback.DELTAS)
    meanings = {
        _plain(Words(lang)(f"days.choice.{meaning}")): meaning
        for lang in LANGUAGES
        for meaning in typed
    }
    if ask:
        numbered = typed if ask.kind == "review" else ask.choices.values()
        meanings |= {str(n): meaning for n, meaning in enumerate(numbered, 1)}
        meanings |= {_plain(label): meaning for label, meaning in ask.choices.items()}
    return meanings.get(said)


def _plain(text: str) -> str:
    return " ".join(unicodedata.normalize("NFKC", text).casefold().split()).rstrip(".。!")


def _act(today: Today, reply: Reply) -> str:
    """Returns how it went, as a key of the catalogue."""
    vault, ask, meaning = today.vault, reply.ask, reply.meaning
    if meaning == "go":
        return _bring(today, "review", "confirmation", "question", "report")
    if ask is None or (meaning is None and ask.kind not in ("evening", "question")):
        return _keep(today, reply)
    if ask.kind == "evening":
        if reply.annotation["attachments"]:
            _keep(today, reply)
        scored, wrong = evening.answer(vault, date.fromisoformat(ask.subject), reply.text, reply.at)
        ask.closed |= scored
        if wrong:
            evening.correct(today, ask, wrong)
        return "corrected" if wrong else "taken"
    if meaning is None:
        return _explain(today, reply, ask)
    if reply.annotation["stale"]:
        return "stale"
    if meaning in feedback.DELTAS:
        target = "broadcast" if ask.kind == "piece" else ask.kind
        about = ask.subject if ask.kind == "report" else ask.item
        feedback.record(vault, _id("fb", ask), target, about, ask.topic, meaning, reply.at)
        if ask.kind == "report" and (report := _note(today, ask)):
            feedback.tally(vault, report, reply.at)
        ask.closed = True
        return "taken"
    if ask.answer is not None:  # a change of mind, after the first answer has had its effect
        return "repeated" if ask.answer == meaning else _keep(today, reply)
    if ask.kind == "confirmation":
        outcome = offers.settle(vault, ask.topic, ask.subject, meaning, reply.at) and "taken"
    else:
        outcome = _choose(today, reply, ask, meaning)
    ask.answer, ask.closed = meaning if outcome else None, True
    return outcome or "stale"


def _choose(today: Today, reply: Reply, ask: Ask, meaning: str) -> str:
    vault, at = today.vault, reply.at
    if meaning == "start":
        return _bring(today, "review")
    if meaning in ("later", "let_go", "different"):
        return "taken"
    if (note := _note(today, ask)) is None:
        return _keep(today, reply)
    if ask.kind == "review":
        reviews.record(vault, note, reviews.GRADES.index(meaning) + 1, at, id=_id("rev", ask))
    elif meaning == "share":
        offers.share(today, note, at)
    elif meaning == "backfill":
        retention = note.fields.get("retention", {}) | {"due": vault.today(at)}
        vault.edit(note, {"backfill": True, "retention": retention}, by=PERSON, now=at)
    elif meaning == "avoided":
        causes.count_blocked(vault, note, at)
    elif meaning in causes.CATEGORIES:
        if causes.cause(note).get("status") == "confirmed":
            return "stale"
        causes.propose(vault, note, at, category=meaning)
    else:  # a note to keep, or how a stage is going; the stage itself is the person's to edit
        said = today.words(f"days.choice.{meaning}")
        evening.answer(vault, vault.today(at), f"- {said} · {note.link}", at)
    return "taken"


def _explain(today: Today, reply: Reply, ask: Ask) -> str:
    """Free text answers a question. For an unexplained error, it is the root cause to confirm."""
    ask.closed = True
    note = _note(today, ask) if ask.topic == "reflection" else None
    why = causes.cause(note) if note else {}
    unexplained = why.get("text", reply.text) == reply.text and why.get("status") != "confirmed"
    if note and unexplained and not reply.annotation["attachments"]:
        causes.propose(today.vault, note, reply.at, text=reply.text)
        return "taken"
    return _keep(today, reply)


def _bring(today: Today, *kinds: str) -> str:
    for ask in today.open():
        ask.rings |= ask.kind in kinds
    return "brought"


def _keep(today: Today, reply: Reply) -> str:
    hidden = reply.ask if reply.ask and reply.ask.private else None
    title = hidden.title if hidden else _title(reply)
    about = today.words("days.in_reply", number=reply.annotation["number"], title=title)
    about += " #private" if hidden else ""
    remark = about * (reply.annotation["item"] not in (None, ROOT))
    day = reply.ask.subject if reply.ask and reply.ask.kind == "evening" else None
    messages.keep(today, reply.annotation, reply.text, remark, day)
    return "kept"


def _note(today: Today, ask: Ask) -> Note | None:
    """The note that was asked about. One that cannot be read raises, and the reply waits."""
    if ask.path and (today.vault.root / ask.path).exists():
        return today.vault.read(ask.path)
    return None if ask.kind != "review" else today.vault.find(ask.subject, "kp")


def _title(reply: Reply) -> str:
    if reply.ask and reply.ask.kind == "evening":
        return reply.ask.title
    return str((reply.annotation["seen"] or {}).get("title", ""))


def _id(prefix: str, ask: Ask) -> str:
    _, day, _, digest = ask.item.split("-")
    return f"{prefix}_{day}_{digest}"
