"""`FoldStore`: the Python door to a home. It answers with the same JSON as the command line."""

import os
import time
from collections.abc import Callable, Mapping, Sequence
from datetime import datetime

from fold.gateway.home import Home
from fold.gateway.store.index import Index
from fold.gateway.store.journal import Journal, Tidy, log_warning, position
from fold.kernel.errors import FoldError, Json, invalid
from fold.kernel.requests import (
    Request,
    annotate_request,
    commit_request,
    observe_request,
    place_request,
    signal_request,
)
from fold.kernel.snapshot import take_snapshot
from fold.kernel.views import feedback_view, observations_view, state_view

_LOOK_EVERY = 0.05  # seconds, while waiting for feedback


def new_batch_id(kind: str = "note") -> str:
    return f"{kind}-{os.urandom(8).hex()}"


class FoldStore:
    """One person's state. Any number of threads and processes may use the same path.

    A write returns its receipt or its refusal. `FoldError` is raised for a bad argument to a
    read, and when the home itself cannot be used.
    """

    def __init__(
        self,
        path: str | os.PathLike[str] | None = None,
        *,
        warn: Callable[[str], None] = log_warning,
    ) -> None:
        self._home = Home(path)
        self._journal = Journal(self._home, warn)

    def commit(
        self,
        batch: Mapping[str, object],
        actor: str = "agent",
        now: datetime | str | None = None,
    ) -> Json:
        plain = dict(batch) if isinstance(batch, Mapping) else batch
        return self._write(lambda: commit_request(plain, actor), now)

    def place(
        self,
        declarations: Mapping[str, object] | Sequence[Mapping[str, object]],
        actor: str = "agent",
        now: datetime | str | None = None,
        batch_id: str | None = None,
        acknowledges: Sequence[str] = (),
    ) -> Json:
        """Create, update or restore items, making room for them. Only `id` is required."""
        name = new_batch_id("place") if batch_id is None else batch_id
        plain = dict(declarations) if isinstance(declarations, Mapping) else declarations
        return self._write(
            lambda: place_request(name, plain, actor, acknowledges, shorten), now, _expired
        )

    def done(
        self,
        id: str,
        summary: str | None = None,
        actor: str = "agent",
        now: datetime | str | None = None,
        batch_id: str | None = None,
        **fields: object,
    ) -> Json:
        """Mark an item (by id or number) done, and drop its choices. `fields` are placed too."""
        item = self._id_of(id)
        given = fields if summary is None else {"summary": summary, **fields}
        finished = {"id": item, "relation": f"supersedes:{item}", "kind": "done", "choices": None}
        return self.place({**given, **finished}, actor, now, batch_id)

    def withdraw(
        self,
        id: str,
        reason: str | None = None,
        actor: str = "agent",
        now: datetime | str | None = None,
        batch_id: str | None = None,
    ) -> Json:
        """Take an item (by id or number) and its descendants off show."""
        declaration = {"id": self._id_of(id), "relation": "withdraw", "reason": reason}
        return self.place(declaration, actor, now, batch_id)

    def signal(
        self,
        event: str,
        actor: str = "agent",
        now: datetime | str | None = None,
        batch_id: str | None = None,
    ) -> Json:
        """Withdraw every item that expires `on:` this event."""
        name = new_batch_id("signal") if batch_id is None else batch_id
        return self._write(lambda: signal_request(name, event, actor), now)

    def observe(
        self,
        observation: Mapping[str, object],
        actor: str = "agent",
        now: datetime | str | None = None,
    ) -> Json:
        """Store what a source said, once for each id."""
        plain = dict(observation) if isinstance(observation, Mapping) else observation
        return self._write(lambda: observe_request(plain, actor), now)

    def observations(self) -> Json:
        """Those that no declaration has cited and no batch has acknowledged, oldest first."""
        return self._journal.read(lambda index: observations_view(index.now))

    def annotate(
        self,
        item: str | None,
        text: str,
        batch_id: str | None = None,
        now: datetime | str | None = None,
    ) -> Json:
        """Save the person's words on an item (by id or number) as it now reads, or on no item."""
        name = new_batch_id() if batch_id is None else batch_id
        item_id = item and self._id_of(item)
        return self._write(lambda: annotate_request(name, item_id, text), now)

    def append(
        self, text: str, batch_id: str | None = None, now: datetime | str | None = None
    ) -> Json:
        return self.annotate(None, text, batch_id, now)

    def state(self, now: datetime | str | None = None, at: int | None = None) -> Json:
        """The state view, now or as it was after event `at`."""
        moment = self._home.moment(now)
        snapshot = self._journal.read(
            lambda index: take_snapshot(index.now if at is None else position(index, at))
        )
        return state_view(snapshot, moment)

    def feedback(self, actor: str | None = None, item: str | None = None, wait: float = 0) -> Json:
        """Annotations not yet acknowledged. If there are none, wait up to `wait` seconds."""
        _check_names(actor=actor, item=item)

        def pending(index: Index) -> Json:
            only = None if item is None else index.now.find(item).id
            return feedback_view(index.now, actor=actor, item=only)

        deadline = time.monotonic() + wait
        while True:
            stamp = self._journal.stamp()
            view = self._journal.read(pending)
            if view["annotations"] or not time.monotonic() < deadline:
                return view
            while self._journal.stamp() == stamp:
                if not time.monotonic() < deadline:
                    return view
                time.sleep(_LOOK_EVERY)

    def history(self, batch: str | None = None, item: str | None = None, after: int = 0) -> Json:
        """Accepted records, oldest first: all, the one with a batch id, or an item's.

        With `after`, only those that follow that event.
        """
        _check_names(batch=batch, item=item)
        if batch is not None and item is not None:
            raise invalid("history", "takes a batch id or an item, not both.")

        def find(index: Index) -> list[Json]:
            position(index, after)  # a reader that is ahead of the log has another log in mind
            if batch is not None:
                return [record] if (record := index.recorded(batch)) else []
            if item is not None:
                return index.about(index.now.find(item).id)
            return index.after(after)

        return {"records": [r for r in self._journal.read(find) if r["event_seq"] > after]}

    def _id_of(self, name: str) -> str:
        """An item that is not found goes on by its name, for the kernel to refuse."""
        found = self._journal.read(lambda i: i.now.named(name)) if isinstance(name, str) else None
        return found.id if found else name

    def _write(
        self, build: Callable[[], Request], now: datetime | str | None, tidy: Tidy | None = None
    ) -> Json:
        try:
            request, moment = build(), self._home.moment(now)
        except FoldError as error:
            return error.refusal()
        return self._journal.write(request, moment, tidy)


def shorten(text: str, limit: int) -> str:
    """To `limit` code points, the ellipsis included."""
    if len(text) <= limit:
        return text
    from fold.renderers.cutting import shorten as cut

    # Where the first `limit` code points end does not depend on anything far beyond them.
    return cut(text[: 2 * limit], lambda start: len(start) <= limit)


def _expired(index: Index, now: datetime) -> Request | None:
    """The gateway's sweep, for a home where none has run. Few placements need it loaded."""
    from fold.gateway.expiry import expiry_batch

    return expiry_batch(index, now)


def _check_names(**names: object) -> None:
    for target, name in names.items():
        if not isinstance(name, str | None):
            raise invalid(target, "must be a string.")
