"""Noticing whether another program has changed the index or the log.

Checking either file's content would make every command as slow as the history is long. So a seal
file holds each one's size and time of change as the last command left them, then the index's
layout and how much of the log it has. A command that writes the index first marks the seal as
open. If it is killed, SQLite undoes what it had begun, and the index is kept.
"""

import os
from contextlib import suppress
from pathlib import Path

from fold.gateway.base.paths import HomePaths

LAYOUT = 12  # an index of any other layout is rebuilt
LONG = 2 << 20  # bytes of the log, which take about half a second to enter
_OPEN = b"open"
_NO_INDEX = b"unkept"  # the last rebuild failed, as for want of room
_WIDTH = 128  # bytes; it is written in place, since ext4 flushes a file that is emptied and filled


class Seal:
    """Used under the log's lock, but for `is_behind`."""

    def __init__(self, home: HomePaths) -> None:
        self.index, self._path = home.cache / "index.sqlite", home.cache / "index.seal"
        self._log, self._fields = home.log, list[bytes]()
        self.read()

    def read(self) -> None:
        try:
            self._fields = self._path.read_bytes().split()
        except FileNotFoundError:
            self._fields = []

    def index_changed(self) -> bool:
        if self._fields[:1] == [_OPEN]:
            return not self.index.exists()
        return self._fields[:1] != [_mark(self.index)]

    def log_changed(self) -> bool:
        return self._fields[1:2] != [_mark(self._log)]

    def is_intact(self) -> bool:
        return self._fields[:2] == [_mark(self.index), _mark(self._log)]

    def open(self, entered: int) -> None:
        self._write(_OPEN, entered)

    def close(self, entered: int) -> None:
        self._write(_mark(self.index), entered)

    def discard(self) -> None:
        """The index too."""
        for path in (self._path, self.index.with_name(f"{self.index.name}-journal"), self.index):
            path.unlink(missing_ok=True)
        self._fields = []

    def give_up(self) -> None:
        """Free the room of a rebuild that failed, and let nobody wait for it."""
        with suppress(OSError):
            self.discard()
        self._write(_NO_INDEX, 0)

    def is_behind(self) -> bool:
        """Whether the next use of the log must wait for a long stretch of it to be entered."""
        if (size := self._log.stat().st_size) < LONG or self._fields[:1] == [_NO_INDEX]:
            return False
        while not (trusted := self._is_trusted()):
            before = self._fields
            self.read()
            if self._fields == before:  # so no writer came between the two looks
                break
        return not trusted or size - int(self._fields[3]) >= LONG

    def _is_trusted(self) -> bool:
        ours = len(self._fields) == 4 and self._fields[2] == b"%d" % LAYOUT
        sound = not self.index_changed() and (self._fields[0] == _OPEN or not self.log_changed())
        return ours and sound and self._fields[3].isdigit()

    def _write(self, index: bytes, entered: int) -> None:
        fields = [index, _mark(self._log), b"%d" % LAYOUT, b"%d" % entered]
        if fields != self._fields:
            self._fields = fields
            with suppress(OSError), open(self._path, "r+b", opener=_creating) as file:
                file.write(b" ".join(fields).ljust(_WIDTH))
                file.truncate()


def _creating(path: str, flags: int) -> int:
    return os.open(path, flags | os.O_CREAT, 0o600)


def _mark(path: Path) -> bytes:
    try:
        status = path.stat()
    except OSError:
        return b"none"
    return b"%d:%d" % (status.st_size, status.st_mtime_ns)
