"""Whether a command must wait: for a rebuild of the index, or for commands that waited for one.

Each waiting command holds a ticket, an empty file that it keeps locked until it ends.
"""

import os
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

from fold.gateway.base.files import lock, locked
from fold.gateway.base.paths import HomePaths
from fold.gateway.store.log import is_ours
from fold.gateway.store.seal import Seal


def must_wait(home: HomePaths) -> bool:
    try:
        return _is_mendable(home) if Seal(home).is_behind() else bool(tickets(home))
    except OSError:  # there is no log yet, or using it will say what is wrong
        return False


def _is_mendable(home: HomePaths) -> bool:
    """Whether waiting can bring the index up to date."""
    folder = home.cache if home.cache.exists() else home.path
    return os.access(folder, os.W_OK) and os.access(home.log, os.W_OK) and is_ours(home.log)


def take_ticket(home: HomePaths) -> tuple[int, list[Path]]:
    """Its descriptor, and the tickets before it."""
    home.folder(home.run)
    with locked(home.folder(home.waiting).with_suffix(".lock")):
        earlier = _held(home)
        number = max(map(int, _names(home)), default=0) + 1
        lock(held := os.open(home.waiting / f"{number:012}", os.O_RDWR | os.O_CREAT, 0o600))
    return held, earlier


def tickets(home: HomePaths) -> list[Path]:
    """Those that are held, in order."""
    with suppress(OSError):  # then nobody could take one
        if _names(home):
            with locked(home.waiting.with_suffix(".lock")):
                return _held(home)
    return []


def wait_for(earlier: Iterable[Path]) -> None:
    for ticket in earlier:
        _is_over(ticket, wait=True)


def _names(home: HomePaths) -> list[str]:
    return sorted(filter(str.isdecimal, os.listdir(home.waiting)))


def _held(home: HomePaths) -> list[Path]:
    """Clears the others away. Under the line's own lock, since a new one is not yet held."""
    held = []
    for ticket in map(home.waiting.joinpath, _names(home)):
        if _is_over(ticket, wait=False):
            with suppress(OSError):  # Windows refuses while another has it open
                ticket.unlink()
        else:
            held.append(ticket)
    return held


def _is_over(ticket: Path, *, wait: bool) -> bool:
    with suppress(FileNotFoundError), ticket.open("rb") as file:
        return lock(file.fileno(), wait=wait)
    return True
