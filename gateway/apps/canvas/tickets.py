"""What a browser is started with in place of the key, since any account can read its arguments.

A ticket admits once, and soon. It is a file, so that a second `fold canvas` can issue one too.
"""

import secrets
import time
from contextlib import suppress
from hashlib import sha256
from pathlib import Path

from fold.gateway.apps.canvas.words import Problem, reason

LIFE = 300  # seconds


def issue(folder: Path) -> str:
    for old in folder.glob("ticket-*"):
        with suppress(OSError):  # it has just been used
            if _expired(old):
                old.unlink()
    path = _file(folder, ticket := secrets.token_urlsafe(32))
    try:
        path.touch(0o600)
    except OSError as error:
        raise Problem("unwritable", path=path, reason=reason(error)) from None
    return ticket


def redeem(folder: Path, ticket: str) -> bool:
    path = _file(folder, ticket)
    try:
        expired = _expired(path)
        path.unlink()
    except OSError:
        return False
    return not expired


def _file(folder: Path, ticket: str) -> Path:
    return folder / f"ticket-{sha256(ticket.encode(errors='replace')).hexdigest()}"


def _expired(path: Path) -> bool:
    return time.time() - path.stat().st_mtime > LIFE
