"""Locking, syncing and replacing files, and decoding the ones that people write."""

import errno
import json
import os
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import BinaryIO, Literal

BINARY = getattr(os, "O_BINARY", 0)
PIECE = 1 << 18  # bytes of a large file that are in memory at a time

if sys.platform == "win32":
    import msvcrt
    import time

    def lock(descriptor: int, *, wait: bool = True) -> bool:
        # Windows locks bar reading, so take a byte that no file reaches.
        os.lseek(descriptor, 1 << 40, os.SEEK_SET)
        while True:
            try:
                msvcrt.locking(descriptor, msvcrt.LK_NBLCK, 1)
            except OSError:
                if not wait:
                    return False
                time.sleep(0.005)
            else:
                return True

    def unlock(descriptor: int) -> None:
        os.lseek(descriptor, 1 << 40, os.SEEK_SET)
        msvcrt.locking(descriptor, msvcrt.LK_UNLCK, 1)

else:
    import fcntl

    def lock(descriptor: int, *, wait: bool = True) -> bool:
        """Take the file's lock, against threads too, until it is closed or its holder dies."""
        try:
            fcntl.flock(descriptor, fcntl.LOCK_EX | (0 if wait else fcntl.LOCK_NB))
        except BlockingIOError:
            return False
        return True

    def unlock(descriptor: int) -> None:
        fcntl.flock(descriptor, fcntl.LOCK_UN)


@contextmanager
def locked(path: Path, *, wait: bool = True) -> Iterator[bool]:
    """Hold a lock file. Yields False if it is taken and `wait` is off."""
    descriptor = os.open(path, os.O_RDWR | os.O_CREAT, 0o600)
    try:
        yield lock(descriptor, wait=wait)
    finally:
        os.close(descriptor)


def sync(descriptor: int) -> None:
    os.fsync(descriptor)
    if sys.platform == "darwin":  # there, fsync stops at the drive's own cache
        try:
            fcntl.fcntl(descriptor, fcntl.F_FULLFSYNC)
        except OSError as error:  # a network or FAT volume can do no more than it has done
            if error.errno not in (errno.ENOTSUP, errno.EINVAL, errno.ENOTTY):
                raise


def sync_folder(path: Path) -> None:
    """Make a new file's name as durable as its content."""
    if sys.platform != "win32":
        descriptor = os.open(path, os.O_RDONLY)
        try:
            os.fsync(descriptor)
        finally:
            os.close(descriptor)


@contextmanager
def replacing(
    path: Path,
    *,
    mode: int = 0o600,
    keep_mode: bool = False,
    synced: Literal["nothing", "content", "all"] = "all",
    put: Callable[[Path], object] | None = None,
) -> Iterator[BinaryIO]:
    """A draft to write to, which then takes the place of `path`: whole, or not at all.

    With `keep_mode`, an old file's permissions outrank `mode`. After a power cut, a file with
    only its `content` synced may be the old one again, and one with `nothing` may be empty.
    `put` is given the finished draft, and takes over the last step of putting it in place.
    """
    draft = path.with_name(f".{path.name[:40]}.{os.urandom(4).hex()}.tmp")
    try:
        with open(draft, "xb", opener=lambda name, flags: os.open(name, flags, mode)) as file:
            if keep_mode:
                with suppress(OSError):  # there is no old file, or the disk has no permissions
                    draft.chmod(path.stat().st_mode)
            yield file
            file.flush()
            if synced != "nothing":
                (sync if synced == "all" else os.fsync)(file.fileno())
        if put:
            put(draft)
        else:
            draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)
    if synced == "all":
        sync_folder(path.parent)


def replace_file(path: Path, data: bytes, *, mode: int = 0o600) -> None:
    """Leave either the old file or the whole new one, whatever happens."""
    with replacing(path, mode=mode) as file:
        file.write(data)


def content(path: Path) -> bytes | None:
    """None if there is no such file."""
    try:
        return path.read_bytes()
    except FileNotFoundError:
        return None


def decode(data: bytes) -> str:
    """Text as any editor saves it: UTF-8, UTF-16 or UTF-32, marked or not. Raises ValueError."""
    encoding = json.detect_encoding(data)
    try:
        return data.decode(encoding).lstrip("\ufeff")
    except UnicodeDecodeError as error:
        line, name = error.object.count(b"\n", 0, error.start) + 1, encoding.removesuffix("-sig")
        cure = "save it as UTF-8, not as ANSI, GBK or Windows-1252"
        raise ValueError(f"is not {name.upper()} at line {line}; {cure}") from None
