"""Asking the person one question, and waiting for the answer to that question alone."""

import os
import signal
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from functools import partial

from fold.gateway.sdk.answers import answers, said
from fold.gateway.sdk.backend import ASK_PREFIX, StoreBackend, accepted, placement
from fold.gateway.sdk.items_view import ItemQuery, ItemsView
from fold.kernel import checks
from fold.kernel.annotations import Annotation
from fold.kernel.declarations import ITEM_KEYS
from fold.kernel.errors import FoldError, Json, excerpt, invalid
from fold.kernel.model import Item
from fold.kernel.reasons import reason
from fold.kernel.requests import Request

MAX_WAIT = 30 * 24 * 3600  # seconds
# What a question may have besides its title. Its deadline is its timeout.
QUESTION_FIELDS = tuple(
    key for key, (_, field) in ITEM_KEYS.items() if field.read and key not in ("title", "due_at")
)
_GRACE = 60  # seconds by which the question of a killed asker outlives its timeout
RESTART = 30  # seconds for which closing a question waits for a remote gateway to come back
_SIGNALS = [getattr(signal, name) for name in ("SIGTERM", "SIGHUP") if hasattr(signal, name)]


def ask(
    backend: StoreBackend,
    question: str,
    fields: Json,
    weight: str,
    actor: str,
    timeout: float,
    cancelled: Callable[[], bool],
    placed: Callable[[Json], None],
) -> Json:
    """What `FoldStore.ask` does."""
    check_wait(timeout, "timeout")
    checks.fields(fields, "the question", QUESTION_FIELDS)
    title = checks.text(question, "question", checks.MAX_BODY)
    if isinstance(files := fields.get("files"), list | tuple):
        fields["files"] = [os.fspath(f) if isinstance(f, os.PathLike) else f for f in files]
    asked = Question(backend, ASK_PREFIX, actor, answers, placed)
    with signals_deferred() as signalled:
        face = {"title": title, "weight": weight, **fields}
        status = asked.put(face, timeout, lambda: signalled() or cancelled())
    answer = said(asked.item, asked.notes if status == "answered" else []).to_json()
    return {"status": status, **answer, "act": asked.act, "item": asked.id}


class Question:
    """An item that is never used twice, so no reply to an earlier question can reach it."""

    item: Item  # as it read at the end

    def __init__(
        self,
        backend: StoreBackend,
        prefix: str,
        actor: str,
        pick: Callable[[Item, list[Annotation]], list[Annotation]],
        placed: Callable[[Json], None] = lambda receipt: None,
    ) -> None:
        self.id = prefix + os.urandom(6).hex()
        self.notes: list[Annotation] = []  # those that `pick` took for the answer
        self.act: str | None = None  # how the person dismissed it, if they did
        self._backend, self._actor, self._pick, self._placed = backend, actor, pick, placed
        self._query = ItemQuery((self.id,), notes=True)

    def put(self, fields: Json, timeout: float, cancelled: Callable[[], bool]) -> str:
        """Place it, wait, and withdraw it. Returns how it ended."""
        own = {"id": self.id, "kind": "needs-you", "expires": outliving(timeout)}
        request = placement([fields | own], self._actor)
        listening = False
        try:
            self._placed(accepted(self._backend.write(request)))
            deadline = time.monotonic() + timeout
            listening = self._backend.watch(self._settled, deadline, cancelled, self.id)
        except BaseException:
            with suppress(FoldError):  # the first failure is the one to tell; the item expires
                self._close(listening=False)
            raise
        self._close(listening=listening)
        if not listening:
            return "cancelled"
        return "answered" if self.notes else "timeout" if self._waiting else "withdrawn"

    @property
    def _waiting(self) -> bool:
        """Once a dismissal has been seen, an `undo` comes too late."""
        return _open(self.item) and self.act is None

    def _settled(self) -> bool:
        self._look(self._backend.read_items(self._query))
        return bool(self.notes) or not self._waiting

    def _look(self, view: ItemsView) -> list[Annotation]:
        if self.id not in view.items:
            message = f"The question {self.id!r} is gone from the log, which must be another one."
            raise FoldError("unknown_item", message, target=self.id)
        # Acknowledged ones too: another reader under the same actor may have got there first.
        self.item, notes = view.items[self.id], view.written_on(self.id)
        if self.item.dismissed:
            self.act = next((note.act for note in reversed(notes) if note.act), "dismissed")
        self.notes = self._pick(self.item, notes) if self._waiting else []
        return notes

    def _close(self, *, listening: bool) -> None:
        closing = partial(self._closing, listening=listening)
        accepted(self._backend.place_if(self._query, closing, RESTART if listening else 0) or {})

    def _closing(self, view: ItemsView, listening: bool) -> Request | None:
        """Withdraw and acknowledge at once, so a late reply is the answer or stays pending."""
        if not view.items:
            return None
        notes = self._look(view)
        taken = self.notes if listening else []
        dealt = [
            note.id
            for note in notes
            if not (note.bound_to or note.private)  # only feedback has a private one's words
            and (note in taken or note.only_seen or (_open(self.item) and note.is_stale(self.item)))
        ]
        why = reason("answered" if taken else "abandoned")
        # One that is only dismissed could be brought back, with nobody waiting for its answer.
        lingers = _open(self.item) or self.item.dismissed
        gone = [{"id": self.id, "relation": "withdraw", "reason": why}] * lingers
        return placement(gone, self._actor, dealt) if gone or dealt else None


def _open(item: Item) -> bool:
    return item.active and item.needs_you


def outliving(timeout: float) -> str:
    """The `expires` of a question that is waited on for so long."""
    hours, minutes = divmod(int(timeout + _GRACE) // 60 + 1, 60)  # each may have four digits
    return f"in:{hours}h{minutes}m"


def check_wait(seconds: object, target: str) -> None:
    if isinstance(seconds, bool) or not isinstance(seconds, int | float):
        raise invalid(target, "must be a number of seconds.", actual=excerpt(seconds))
    if not 0 < seconds <= MAX_WAIT:
        raise invalid(target, f"must be over 0 and at most {MAX_WAIT} seconds (30 days).")


@contextmanager
def signals_deferred() -> Iterator[Callable[[], bool]]:
    """Put off SIGTERM and SIGHUP until the block ends. Yields a test of whether one has come."""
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
