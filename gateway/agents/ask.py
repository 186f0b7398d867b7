"""Asking the person one question, and waiting for the answer to that question alone."""

import os
import signal
import threading
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress

from fold.gateway.store.api import FoldStore, new_batch_id, shorten
from fold.gateway.store.glance import Glance, Wanted
from fold.gateway.store.keeper import Keeper
from fold.kernel import checks
from fold.kernel.errors import FoldError, Json, excerpt, invalid
from fold.kernel.model import FACE, Annotation, Item
from fold.kernel.requests import Request, place_request
from fold.renderers.words import Words

ASK_PREFIX = "ask-"
MAX_WAIT = 30 * 24 * 3600  # seconds
_FORM = 0.3  # seconds; the reply page saves its text first, and then its choice
_GRACE = 60  # seconds by which the question of a killed asker outlives its timeout
_RESTART = 30  # seconds for which closing a question waits for a remote gateway to come back
_SIGNALS = [getattr(signal, name) for name in ("SIGTERM", "SIGHUP") if hasattr(signal, name)]


def ask(
    store: FoldStore,
    question: str,
    *,
    choices: Sequence[str] = (),
    summary: str | None = None,
    weight: str = "high",
    actor: str = "agent",
    timeout: float = 600.0,
    cancelled: Callable[[], bool] = lambda: False,
) -> Json:
    """Block until the person answers, and take the question off show however this ends.

    `status` is answered, timeout, cancelled or withdrawn. `answer` is the person's text or None,
    `choice` says whether that is one of `choices`, and `item` is the question's id.
    """
    check_wait(timeout, "timeout")
    if isinstance(choices, str) or not isinstance(choices, Sequence):
        raise invalid("choices", "must be an array of labels.", actual=excerpt(choices))
    keeper = store._keeper  # closing must read and write as one step, which the store hides
    fields = _layout(question, summary, Words(keeper.language()))
    fields |= {"weight": weight, "choices": list(choices) or None}
    deadline = time.monotonic() + timeout
    with signals_deferred() as signalled:
        while True:
            left = max(0.0, deadline - time.monotonic())
            asked = Question(keeper, ASK_PREFIX, actor, _answers)
            status = asked.put(fields, left, lambda: signalled() or cancelled())
            item, notes = asked.item, asked.notes
            if status != "answered" or not notes[-1].is_stale(item):
                break
            # Words about an older text. Only a stale tap rings again by itself.
            fields |= item.to_json(FACE) | {"choices": list(item.choices) or None}
    joint = "\n" if notes and notes[0].choice else ""
    text = joint.join(note.text for note in notes) if status == "answered" else None
    typed = [c for c in item.choices if text and c.casefold() == text.strip().casefold()]
    answer = text if text in item.choices or not typed else typed[0]
    return {"status": status, "answer": answer, "choice": answer in item.choices, "item": item.id}


def _answers(item: Item, notes: list[Annotation]) -> list[Annotation]:
    """The person's last word, in all its parts."""
    amended = {note.refers_to for note in notes}
    said = [
        note
        for note in notes
        if note.id not in amended
        and not only_seen(note)
        and not (note.refers_to and note.via["how"] == "reaction")  # taken back
    ]
    if not said or (said[-1].choice and said[-1].is_stale(item)):
        return []
    *_, before, last = None, *said
    if (
        before
        and last.choice
        and not before.choice
        and before.via["how"] == last.via["how"] == "page"
    ):
        return [last, before]  # a choice sent with words is a choice on a condition
    number, of = said[-1].part or (1, 1)
    return said[-of:] if number == of else []


def only_seen(note: Annotation) -> bool:
    return note.via["how"] == "tap" and not note.choice


class Question:
    """An item that is never used twice, so no reply to an earlier question can reach it."""

    item: Item  # as it read at the end

    def __init__(
        self,
        keeper: Keeper,
        prefix: str,
        actor: str,
        pick: Callable[[Item, list[Annotation]], list[Annotation]],
    ) -> None:
        self.id = prefix + os.urandom(6).hex()
        self.notes: list[Annotation] = []  # those that `pick` took for the answer
        self._keeper, self._actor, self._pick = keeper, actor, pick
        self._wanted = Wanted((self.id,), notes=True)

    def put(self, fields: Json, timeout: float, cancelled: Callable[[], bool]) -> str:
        """Place it, wait, and withdraw it. Returns how it ended."""
        own = {
            "id": self.id,
            "kind": "needs-you",
            "expires": f"in:{int(timeout + _GRACE) // 60 + 1}m",
        }
        request = placement([fields | own], self._actor)
        listening = False
        try:
            accepted(self._keeper.write(request))
            listening = self._wait(time.monotonic() + timeout, cancelled)
        except BaseException:
            with suppress(FoldError):  # the first failure is the one to tell; the item expires
                self._close(listening=False)
            raise
        self._close(listening=listening)
        if not listening:
            return "cancelled"
        return "answered" if self.notes else "timeout" if _open(self.item) else "withdrawn"

    def _wait(self, deadline: float, cancelled: Callable[[], bool]) -> bool:
        def settled() -> bool:
            self._look(self._keeper.glance(self._wanted))
            return bool(self.notes) or not _open(self.item)

        if not self._keeper.watch(settled, deadline, cancelled):
            return False
        if self.notes and self.notes[-1].via["how"] == "page":
            time.sleep(_FORM)
        return True

    def _look(self, glance: Glance) -> list[Annotation]:
        if self.id not in glance.items:
            message = f"The question {self.id!r} is gone from the log, which must be another one."
            raise FoldError("unknown_item", message, target=self.id)
        # Acknowledged ones too: another reader under the same actor may have got there first.
        self.item, notes = glance.items[self.id], glance.written_on(self.id)
        self.notes = self._pick(self.item, notes) if _open(self.item) else []
        return notes

    def _close(self, *, listening: bool) -> None:
        def closing(glance: Glance) -> Request | None:
            return self._closing(glance, listening) if glance.items else None

        accepted(self._keeper.place_if(self._wanted, closing, _RESTART if listening else 0))

    def _closing(self, glance: Glance, listening: bool) -> Request | None:
        """One step, so a reply at the last moment is either the answer or stays pending."""
        notes = self._look(glance)
        taken = self.notes if listening else []
        dealt = [
            note.id
            for note in notes
            if not note.bound_to
            and (note in taken or only_seen(note) or (note.choice and note.is_stale(self.item)))
        ]
        reason = "It was answered." if taken else "The asker stopped waiting."
        gone = [{"id": self.id, "relation": "withdraw", "reason": reason}] * _open(self.item)
        return placement(gone, self._actor, dealt) if gone or dealt else None


def _open(item: Item) -> bool:
    return item.active and item.needs_you


def _layout(question: str, summary: str | None, words: Words) -> Json:
    """The title runs on into the summary. What neither holds is marked, and kept in a source."""
    text = " ".join(checks.text(question, "question", checks.MAX_ANNOTATION).split())
    more = "" if summary is None else checks.text(summary, "summary", blank=True)
    title, rest = text, ""
    if len(text) > checks.MAX_TITLE:
        start = shorten(text, checks.MAX_TITLE)[:-1]
        if text[len(start)] != " " and start.rfind(" ") > len(start) // 2:
            start = start.rpartition(" ")[0]
        title, rest = f"{start}…", f"…{text[len(start) :].lstrip()}"
    below = " ".join(f"{rest} {more}".split())
    if len(below) <= checks.MAX_SUMMARY:
        return {"title": title, "summary": below or None}
    mark = words("hooks.cut")
    whole = {"channel": "ask", "ref": "question", "quote": f"{question}\n{more}".strip()}
    below = shorten(below, checks.MAX_SUMMARY - len(mark)) + mark
    return {"title": title, "summary": below, "sources": [whole]}


def placement(declarations: list[Json], actor: str, acknowledges: Sequence[str] = ()) -> Request:
    return place_request(new_batch_id("place"), declarations, actor, acknowledges, shorten)


def accepted(receipt: Json | None) -> None:
    if receipt and not receipt["accepted"]:
        raise FoldError(**receipt["error"])


def check_wait(seconds: object, target: str) -> None:
    if isinstance(seconds, bool) or not isinstance(seconds, int | float):
        raise invalid(target, "must be a number of seconds.", actual=excerpt(seconds))
    if not 0 < seconds <= MAX_WAIT:
        raise invalid(target, f"must be over 0 and at most {MAX_WAIT} seconds (30 days).")


@contextmanager
def signals_deferred() -> Iterator[Callable[[], bool]]:
    """A signal that would kill the process outright does so after the block, which can ask."""
    caught: list[int] = []
    main = threading.current_thread() is threading.main_thread()
    ours = [number for number in _SIGNALS if main and signal.getsignal(number) == signal.SIG_DFL]
    for number in ours:
        signal.signal(number, lambda number, _: caught.append(number))
    try:
        yield lambda: bool(caught)
    finally:
        for number in ours:
            signal.signal(number, signal.SIG_DFL)
        if caught:
            signal.raise_signal(caught[0])
