"""What a running gateway knows of itself. It outlasts a reload, and any thread may use it."""

import json
import os
import threading
import time
from collections import defaultdict
from collections.abc import Mapping
from contextlib import suppress
from datetime import UTC, datetime

from fold.gateway.base.files import replace_file
from fold.gateway.base.wake import BEAT, status_path
from fold.gateway.plan.channel_state import OVERDUE, ChannelState
from fold.gateway.plan.policy import Policy
from fold.gateway.plan.readiness import known_concerns
from fold.gateway.store.home import Home
from fold.kernel.errors import Json
from fold.kernel.values import dataclass, field
from fold.kernel.version import __version__

STALLED = 600.0  # seconds with no finished pass; a long recording can take a few minutes

Labels = tuple[tuple[str, str], ...]


@dataclass(slots=True)
class Pulse:
    """Whether one channel's passes finish, and its replies are read."""

    policy: Policy
    since: float  # of the last finished pass, on a clock that stands still while a laptop sleeps
    passed_at: float = 0.0  # the same, as Unix time
    fault: str | None = None  # why the last pass did not finish
    deaf: str | None = None  # why replies are not being read
    state: ChannelState = field(default_factory=ChannelState)  # after the last finished pass
    kept_waiting: datetime | None = None  # since when a ring waits behind the pass under way

    @property
    def trouble(self) -> str | None:
        if (since := self.kept_waiting) and datetime.now(UTC) - since >= OVERDUE:
            return self.fault or "A ring is overdue, behind a pass that does not end."
        stalled = time.monotonic() - self.since > STALLED
        return self.fault or (
            f"No pass has finished in {STALLED:.0f} seconds." if stalled else None
        )


class Health:
    def __init__(self) -> None:
        self.started = time.time()
        self.refused: str | None = None  # why the saved config is not the one in force
        self.address: str | None = None  # where HTTP is answered
        self.pulses: dict[str, Pulse] = {}
        self._counts: dict[tuple[str, Labels], float] = defaultdict(float)
        self._lock = threading.Lock()

    def follow(self, policies: Mapping[str, Policy]) -> None:
        """A channel that stays keeps its pulse, so that a reload hides no stall."""
        pulses = {n: self.pulses.get(n) or Pulse(p, time.monotonic()) for n, p in policies.items()}
        for name, pulse in pulses.items():
            pulse.policy = policies[name]
        self.pulses = pulses

    def count(self, name: str, by: float = 1, **labels: str) -> None:
        with self._lock:
            self._counts[name, tuple(labels.items())] += by

    def counts(self) -> dict[tuple[str, Labels], float]:
        with self._lock:
            return dict(self._counts)

    def verdict(self) -> tuple[bool, str]:
        """Whether a ring would get through, and words that anyone may read."""
        pulses = self.pulses.values()
        if any(pulse.trouble for pulse in pulses):
            return False, "failing: passes are not finishing; run `fold doctor`"
        channels = {name: (pulse.policy, pulse.state) for name, pulse in self.pulses.items()}
        if concern := next(iter(known_concerns(channels, datetime.now(UTC))), None):
            word = "failing" if concern.grave else "degraded"
            return not concern.grave, f"{word}: {concern.what}; run `fold status`"
        if self.refused:
            return True, "degraded: the saved config was refused; run `fold doctor`"
        if any(pulse.deaf for pulse in pulses):
            return True, "degraded: replies are not being read; run `fold doctor`"
        return True, "ok"

    def to_json(self) -> Json:
        channels = {name: {"trouble": p.trouble, "deaf": p.deaf} for name, p in self.pulses.items()}
        return {
            "version": 1,
            "release": __version__,
            "pid": os.getpid(),
            "address": self.address,
            "refused": self.refused,
            "channels": channels,
        }


class StatusFile:
    """The gateway's health for `fold doctor`, which needs it even when the port is another's."""

    def __init__(self, home: Home, health: Health) -> None:
        self._path, self._health = status_path(home), health
        self._written: Json = {}
        self._at = 0.0

    def keep(self) -> None:
        status = self._health.to_json()
        if status != self._written or abs(time.time() - self._at) > BEAT:
            self._at = time.time()
            with suppress(OSError):  # the doctor then finds it stale, and says so
                if status == self._written and self._path.exists():
                    os.utime(self._path)
                else:
                    replace_file(self._path, json.dumps(status).encode())
                    self._written = status

    def close(self) -> None:
        with suppress(OSError):
            self._path.unlink()
