"""`events.jsonl`: a header line, then one line for each accepted request. Only ever appended."""

import errno
import json
import os
import re
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Self

from fold.gateway.base.files import BINARY, lock, replace_file, sync, sync_folder, unlock
from fold.gateway.base.paths import HomePaths
from fold.gateway.base.wake import nudge
from fold.kernel.errors import FoldError, Json

FORMAT = "fold-events"
VERSION = 2  # 2 has whole items, which a reader of 1 would take for damage
_READ = range(1, VERSION + 1)
_CHUNK = 1 << 14
GIVE_WAY = 0.002  # seconds; the lock has no queue, so a waiting writer needs time to wake
_compact = json.JSONEncoder(ensure_ascii=False, separators=(",", ":")).encode

Warn = Callable[[str], None]


class Log:
    """The open log, locked against every other process and thread."""

    def __init__(self, home: HomePaths, warn: Warn, *, write: bool) -> None:
        self._home, self.warn, self._together = home, warn, False
        while True:
            descriptor, self.writable = _open(home.log, write)
            self._file = open(descriptor, "rb", buffering=0)  # noqa: SIM115
            try:
                if self._lock():
                    return
            except BaseException:
                self._file.close()
                raise
            self._file.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._file.close()

    def give_way(self) -> bool:
        """Lets whoever waits for the lock go first. Returns whether this is still the log."""
        unlock(self._file.fileno())
        time.sleep(GIVE_WAY)
        return self._lock()

    def _lock(self) -> bool:
        """While we wait for the lock, a backup may take this file's name."""
        lock(self._file.fileno())
        return os.path.samestat(os.fstat(self._file.fileno()), self._home.log.stat())

    @property
    def size(self) -> int:
        return os.fstat(self._file.fileno()).st_size

    def read(self, offset: int, length: int) -> bytes:
        self._file.seek(offset)
        return self._file.read(length)

    def header(self) -> tuple[Json, int] | None:
        """The header and the offset after it; None for a log that has none yet."""
        for _, end, header in self.records(0, 1):
            if header.get("format") != FORMAT or type(header.get("version")) is not int:
                raise self.damaged(1, f"it is not the header of a {FORMAT} log")
            if header["version"] > VERSION:
                raise too_new(self._home.log, FORMAT, header["version"], VERSION)
            budget = header.get("budget")
            if type(budget) is not int or budget < 1 or not isinstance(header.get("id"), str):
                raise self.damaged(1, "the header lacks its budget or its id")
            return header, end
        return None

    def begin(self, budget: int) -> None:
        self.append(new_header(budget))
        sync_folder(self._home.path)
        with suppress(PermissionError):  # a parent that we may enter but not list
            sync_folder(self._home.path.parent)

    def upgrade(self, end: int) -> None:
        """Give the header, which ends at `end`, this release's version. One digit changes."""
        found = re.search(rb'"version"\s*:\s*(\d)', self.read(0, end))
        if found:
            os.lseek(self._file.fileno(), found.start(1), os.SEEK_SET)
            os.write(self._file.fileno(), b"%d" % VERSION)
            sync(self._file.fileno())

    def records(self, offset: int, number: int) -> Iterator[tuple[int, int, Json]]:
        """Each line from `offset` (line `number`) on, with its start and end. Mends a torn end."""
        for line in self.lines(offset):
            end = offset + len(line)
            try:
                record = json.loads(line)
                if not isinstance(record, dict):
                    raise TypeError
            except (ValueError, TypeError, RecursionError):
                if end < self.size or (number == 1 and not _is_torn_header(line)):
                    raise self.damaged(number, "it is not a JSON record") from None
                self._set_aside(offset, number, line)
                return
            ours = number > 1 or _is_known(record)
            if not line.endswith(b"\n") and self.writable and ours:
                self._write(b"\n")
                self.settle()
                yield offset, end + 1, record
                return
            yield offset, end, record
            offset, number = end, number + 1

    def lines(self, offset: int) -> Iterator[bytes]:
        """Keeps its own place, because its caller reads the same file between lines."""
        pieces: list[bytes] = []
        while chunk := self.read(offset, _CHUNK):
            offset += len(chunk)
            *whole, rest = chunk.split(b"\n")
            for piece in whole:
                yield b"".join((*pieces, piece, b"\n"))
                pieces.clear()
            pieces.append(rest)
        if any(pieces):
            yield b"".join(pieces)

    def append(self, record: Json) -> tuple[int, int]:
        """The record's start and end. It is on disk on return, unless this is `together`."""
        start, line = self.size, line_of(record)
        with self.together():
            self._write(line)
        return start, start + len(line)

    @contextmanager
    def together(self) -> Iterator[None]:
        """What is appended meanwhile is synced once, at the end; or else all is taken back."""
        if self._together:
            yield
            return
        start, self._together = self.size, True
        try:
            yield
            if self.size > start:
                sync(self._file.fileno())
                nudge(self._home)
        except Exception as error:
            with suppress(OSError):
                os.ftruncate(self._file.fileno(), start)
            if not isinstance(error, OSError):
                raise
            raise FoldError(
                "write_failed",
                f"Cannot write {self._home.log}: {error.strerror}. Mend that, then send the same "
                "request again, with the same batch id.",
            ) from None
        finally:
            self._together = False

    def settle(self) -> None:
        """Sync what a writer appended and then died before syncing."""
        if self.writable:
            sync(self._file.fileno())

    def damaged(self, number: int, problem: str) -> FoldError:
        return FoldError(
            "log_damaged",
            f"{self._home.log} is damaged at line {number}: {problem}. Nothing was changed; "
            "mend that line or restore the file from a backup.",
            line=number,
        )

    def _write(self, data: bytes) -> None:
        descriptor = self._file.fileno()
        os.lseek(descriptor, 0, os.SEEK_END)
        while data:
            data = data[os.write(descriptor, data) :]

    def _set_aside(self, offset: int, number: int, line: bytes) -> None:
        what = f"The last line of {self._home.log} (line {number}) is torn"
        if not self.writable:
            self.warn(f"{what}, and was passed over.")
            return
        kept = self._home.path / f"torn-line-{number}-{os.urandom(3).hex()}.txt"
        replace_file(kept, line)
        os.ftruncate(self._file.fileno(), offset)
        sync(self._file.fileno())
        self.warn(f"{what}: a write was cut short. Recovered; its bytes are in {kept.name}.")


def is_ours(path: Path) -> bool:
    """Whether the file begins as a log that this release reads."""
    with path.open("rb") as file, suppress(ValueError, AttributeError):
        return _is_known(json.loads(file.readline(_CHUNK)))
    return False


def _is_known(header: Json) -> bool:
    return header.get("format") == FORMAT and header.get("version") in _READ


def new_header(budget: int) -> Json:
    return {"format": FORMAT, "version": VERSION, "budget": budget, "id": os.urandom(8).hex()}


def line_of(record: Json) -> bytes:
    text = _compact(record)
    # A provider can hand over half a surrogate pair; its backslash form is valid JSON.
    return text.encode(errors="backslashreplace") + b"\n"


def too_new(path: Path, format: str, version: int, newest: int) -> FoldError:
    """The refusal of a file that a later release wrote."""
    message = (
        f"{path} has format {format} version {version}; this release reads up to version "
        f"{newest}. Upgrade fold-gateway."
    )
    return FoldError("format_too_new", message, format=format, version=version)


def _open(path: Path, write: bool) -> tuple[int, bool]:
    """The descriptor, and whether it can write. A reader settles for less."""
    try:
        return os.open(path, os.O_RDWR | BINARY | (os.O_CREAT if write else 0), 0o600), True
    except OSError as error:
        if write or error.errno not in (errno.EACCES, errno.EPERM, errno.EROFS):
            raise
        return os.open(path, os.O_RDONLY | BINARY), False


def _is_torn_header(line: bytes) -> bool:
    """Anything else alone in the file is not ours to cut."""
    openings = (f'{{"format":"{FORMAT}","version":{version},'.encode() for version in _READ)
    written = line.rstrip(b"\0\r\n")  # a power cut can leave zeros
    return any(written.startswith(start) or start.startswith(written) for start in openings)
