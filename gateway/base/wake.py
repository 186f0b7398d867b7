"""Telling a running gateway that the log grew, at almost no cost to the writer.

The gateway holds a lock and reads a named pipe. The pipe only saves time: the gateway also
looks at the log by itself, which is all it does where there are no named pipes.
"""

import os
from contextlib import suppress
from pathlib import Path

from fold.gateway.base.files import locked
from fold.gateway.base.paths import HomePaths

# Seconds between touches of the status file. Three that are missed must show before any ring that
# came meanwhile is overdue.
BEAT = 30.0


def pipe_path(home: HomePaths) -> Path:
    return home.run / "wake.pipe"


def lock_path(home: HomePaths) -> Path:
    return home.run / "serve.lock"


def stand_in_path(home: HomePaths) -> Path:
    """Locked by a `fold board` that serves alone, until it has let the port go to a gateway."""
    return home.run / "stand-in.lock"


def status_path(home: HomePaths) -> Path:
    return home.run / "status.json"


def passed_path(home: HomePaths) -> Path:
    """Touched by each `fold deliver`, which may stand in for a gateway."""
    return home.run / "passed"


def nudge(home: HomePaths) -> None:
    with suppress(OSError):  # no pipe, no reader, or a pipe already full of nudges
        descriptor = os.open(pipe_path(home), os.O_WRONLY | getattr(os, "O_NONBLOCK", 0))
        try:
            os.write(descriptor, b".")
        finally:
            os.close(descriptor)


def gateway_running(home: HomePaths) -> bool:
    if not lock_path(home).exists():
        return False
    with locked(lock_path(home), wait=False) as free:
        return not free
