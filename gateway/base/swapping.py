"""Replacing a file that an editor, a sync tool or git may write at any moment.

Those take no lock, so looking at the file first is not enough. What a write displaces is kept until
it has been read, and goes back if it is not what was expected. When two versions have a claim to
the name, one is left beside it as `conflict-… NAME`.
"""

import ctypes
import errno
import json
import os
import sys
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Literal

from fold.gateway.base.files import content, decode, replacing

# A sandbox refuses a call that it does not know with EPERM.
_UNSUPPORTED = (errno.EINVAL, errno.ENOSYS, errno.ENOTSUP, errno.EOPNOTSUPP, errno.EPERM)
_WRITER_PATIENCE = 0.25  # seconds


def replace_unchanged(
    path: Path,
    data: bytes,
    expected: bytes | None,
    drafted: Callable[[Path], None] | None = None,
    *,
    mode: int = 0o666,
    keep_mode: bool = True,
) -> bool:
    """Write `data` if the file still holds `expected`, or is absent if that is None.

    Says whether it did. `drafted` is given the new file before that takes the old one's place.
    """
    done = False

    def put(draft: Path) -> None:
        nonlocal done
        if drafted:
            drafted(draft)
        if content(path) == expected:
            with suppress(FileExistsError, FileNotFoundError):  # it came or went just now
                done = _put(draft, path, data, expected)

    with replacing(path, mode=mode, keep_mode=keep_mode, synced="content", put=put) as file:
        file.write(data)
    return done


def edit_text(path: Path, change: Callable[[str | None], str], *, secret: bool = False) -> bool:
    """Edit a person's file, which keeps its encoding and line endings. Says whether it changed.

    `change` is given its text, or None if there is no file; and again if it is saved meanwhile.
    The file keeps its permissions too, unless the edit may add a `secret`.
    """
    while True:
        saved = decode((old := content(path)) or b"")
        before = None if old is None else saved.replace("\r\n", "\n").replace("\r", "\n")
        if (after := change(before)) == before:
            return False
        after = after.replace("\n", "\r\n" if "\r\n" in saved else "\n")
        data = after.encode(json.detect_encoding(old or b""))
        if replace_unchanged(path, data, old, mode=0o600, keep_mode=not secret):
            return True


def remove_unchanged(path: Path, expected: bytes | None) -> bool:
    """Remove the file if it still holds `expected`. Says whether it did."""
    aside = path.rename(_beside(path))
    if _discard(aside, expected):
        return True
    with suppress(FileExistsError):
        _move(aside, path)
    return False


def _put(draft: Path, path: Path, data: bytes, expected: bytes | None) -> bool:
    if expected is None:
        _move(draft, path)
        return True
    displaced = _swap(draft, path)
    try:
        if displaced == draft:  # not on a network disk, which always claims to have a writer
            _await_writers(displaced)
        if _discard(displaced, expected):
            return True
        # The very file goes back, since its writer may have it open and more to write.
        displaced = _swap(displaced, path)
        _discard(displaced, data)
        return False
    finally:
        if displaced == draft and os.path.lexists(draft):
            draft.rename(_beside(path))


def _discard(file: Path, known: bytes | None) -> bool:
    """Delete a file that has lost its name, unless it holds anything new."""
    if same := content(file) in (known, None):
        with suppress(OSError):
            file.unlink()
    return same


def _swap(new: Path, path: Path) -> Path:
    """Put `new` at `path`, and give the place of what was there."""
    if _rename(new, path, "exchange"):
        return new
    # In two steps, then. A crash between them leaves the old file where its owner will see it.
    aside = path.rename(_beside(path))
    try:
        _move(new, path)
    except BaseException:
        with suppress(OSError):
            _move(aside, path)
        raise
    return aside


def _move(file: Path, path: Path) -> None:
    """Rename, or raise `FileExistsError` if the name is taken."""
    if _rename(file, path, "exclusive"):
        return
    try:
        os.link(file, path)
    except OSError:
        # A disk with no hard links either leaves nothing better than looking first.
        if os.path.lexists(path):
            raise FileExistsError(errno.EEXIST, os.strerror(errno.EEXIST), str(path)) from None
        file.rename(path)
    else:
        file.unlink()


def _beside(path: Path) -> Path:
    return path.with_name(f"conflict-{os.urandom(4).hex()} {path.name[-56:]}")


def _rename(one: Path, other: Path, how: Literal["exchange", "exclusive"]) -> bool:
    """Rename in one step, in a way that `os` does not offer. False if the system or disk cannot."""
    if sys.platform == "win32":
        if how == "exclusive":
            os.rename(one, other)
        return how == "exclusive"
    if sys.platform == "darwin":
        name, here, flag = "renameatx_np", -2, {"exchange": 2, "exclusive": 4}[how]
    else:
        name, here, flag = "renameat2", -100, {"exchange": 2, "exclusive": 1}[how]
    if not (call := getattr(ctypes.CDLL(None, use_errno=True), name, None)):
        return False
    if call(here, os.fsencode(one), here, os.fsencode(other), flag) == 0:
        return True
    if (code := ctypes.get_errno()) in _UNSUPPORTED:
        return False
    raise OSError(code, os.strerror(code), str(other))


def _await_writers(file: Path) -> None:
    """Let a program finish that has opened the file and not yet written. Only Linux can tell."""
    if sys.platform == "linux":
        import fcntl
        import signal
        import time

        deadline = time.monotonic() + _WRITER_PATIENCE
        with suppress(OSError), file.open("rb") as held:
            fcntl.fcntl(held, fcntl.F_SETSIG, signal.SIGURG)  # the usual signal would end us
            while time.monotonic() < deadline:
                with suppress(BlockingIOError):  # a lease is refused while there is a writer
                    fcntl.fcntl(held, fcntl.F_SETLEASE, fcntl.F_RDLCK)
                    return
                time.sleep(0.002)
