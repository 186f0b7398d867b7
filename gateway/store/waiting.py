"""Whether a command must wait: for a rebuild of the index, or for commands that waited for one."""

import os
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

from fold.gateway.base.files import lock
from fold.gateway.base.paths import HomePaths
from fold.gateway.store.seal import Seal


def must_wait(home: HomePaths) -> bool:
    try:
        if Seal(home).is_behind():  # and waiting can end that
            return os.access(home.cache, os.W_OK) or not home.cache.exists()
        return bool(tickets(home))
    except OSError:  # there is no log yet, or using it will say what is wrong
        return False


def tickets(home: HomePaths) -> list[Path]:
    """Each is a file that a waiting command keeps locked until it ends."""
    try:
        names = sorted(os.listdir(home.waiting))
    except FileNotFoundError:
        return []
    return [path for name in names if not _is_over(path := home.waiting / name, wait=False)]


def wait_for(earlier: Iterable[Path]) -> None:
    for ticket in earlier:
        _is_over(ticket, wait=True)


def _is_over(ticket: Path, *, wait: bool) -> bool:
    with suppress(FileNotFoundError), ticket.open("rb") as file:
        if not lock(file.fileno(), wait=wait):
            return False
        ticket.unlink()
    return True
