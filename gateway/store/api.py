"""`FoldStore`: the Python door to a home. It answers with the same JSON as the command line."""

import os
import time
from collections.abc import Callable, Mapping
from datetime import datetime

from fold.gateway.home import Home
from fold.gateway.store.index import Index
from fold.gateway.store.journal import Journal, log_warning, position
from fold.kernel.errors import FoldError, Json, invalid
from fold.kernel.requests import Request, annotate_request, commit_request
from fold.kernel.snapshot import take_snapshot
from fold.kernel.views import feedback_view, state_view

_LOOK_EVERY = 0.05  # seconds, while waiting for feedback


def new_batch_id() -> str:
    return f"note-{os.urandom(8).hex()}"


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

    def annotate(
        self,
        item: str | None,
        text: str,
        batch_id: str | None = None,
        now: datetime | str | None = None,
    ) -> Json:
        """Save the person's words on an item (by id or number) as it now reads, or on no item."""
        name = new_batch_id() if batch_id is None else batch_id
        # An item that is not found goes on by its name, so that the kernel is the one to refuse.
        found = self._journal.read(lambda i: i.now.named(item)) if isinstance(item, str) else None
        return self._write(lambda: annotate_request(name, found.id if found else item, text), now)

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

    def history(self, batch: str | None = None, item: str | None = None) -> Json:
        """Accepted records, oldest first: all, the one with a batch id, or an item's."""
        _check_names(batch=batch, item=item)
        if batch is not None and item is not None:
            raise invalid("history", "takes a batch id or an item, not both.")

        def find(index: Index) -> list[Json]:
            if batch is not None:
                return [record] if (record := index.recorded(batch)) else []
            if item is not None:
                return index.about(index.now.find(item).id)
            return index.after(0)

        return {"records": self._journal.read(find)}

    def _write(self, build: Callable[[], Request], now: datetime | str | None) -> Json:
        try:
            request, moment = build(), self._home.moment(now)
        except FoldError as error:
            return error.refusal()
        return self._journal.write(request, moment)


def _check_names(**names: object) -> None:
    for target, name in names.items():
        if not isinstance(name, str | None):
            raise invalid(target, "must be a string.")
