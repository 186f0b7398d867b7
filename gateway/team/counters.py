"""A process counts in memory, and adds what is new to the team's sums now and then."""

import json
import threading
from contextlib import suppress

from fold.gateway.config.channels import plugin_for
from fold.gateway.delivery.channel import ConfiguredChannel
from fold.gateway.runtime.health import Health, Labels
from fold.gateway.team.database import Database
from fold.kernel.errors import FoldError

_ADD = """
    INSERT INTO fold.counters VALUES ($1, $2, $3)
    ON CONFLICT (name, labels) DO UPDATE SET value = fold.counters.value + excluded.value
"""


def kind_of(configured: ConfiguredChannel) -> str:
    """What a channel is counted under, since its name is the person's own word."""
    return plugin_for(configured.settings.url)


class Counters:
    def __init__(self, database: Database) -> None:
        self._database, self._health = database, Health()
        self.count, self._saving = self._health.count, threading.Lock()
        self._saved: dict[tuple[str, Labels], float] = {}

    def count_replies(self, configured: ConfiguredChannel, taken: int) -> None:
        """Saved at once, since a server has no sweep; failing that, with the next."""
        if taken:
            self.count("replies_total", taken, channel=kind_of(configured))
            with suppress(FoldError):
                self.save()

    def save(self) -> None:
        with self._saving:
            counts = self._health.counts()
            news = [  # in one order, so that two processes cannot wait for each other
                (_ADD, (name, json.dumps(labels), more))
                for (name, labels), value in sorted(counts.items())
                if (more := value - self._saved.get((name, labels), 0))
            ]
            if news:
                self._database.exchange(news)
            self._saved = counts
