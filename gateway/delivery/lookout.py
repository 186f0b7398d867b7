"""The present state as every lane of a gateway sees it, read once for each change of the log."""

import threading
from datetime import datetime

from fold.gateway.delivery.situation import WISHES_KEPT, Wishes
from fold.gateway.store.journal import Journal
from fold.kernel.errors import Json
from fold.kernel.snapshot import Snapshot, take_snapshot


class Lookout:
    def __init__(self, journal: Journal) -> None:
        self._journal, self._lock = journal, threading.Lock()
        self._stamp: object = None
        self._seen: tuple[Snapshot, list[Json]] | None = None

    def see(self, now: datetime) -> tuple[Snapshot, Wishes]:
        with self._lock:
            stamp = (self._journal.stamp(), now.date())
            if self._seen is None or stamp != self._stamp or stamp[0] is None:
                self._seen = self._journal.read(
                    lambda index: (take_snapshot(index.now), index.standing(now - WISHES_KEPT))
                )
                self._stamp = stamp
            snapshot, standing = self._seen
        return snapshot, Wishes.of(standing, now)
