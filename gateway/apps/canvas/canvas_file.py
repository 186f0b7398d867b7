"""An open canvas's file: written by one holder, and followed when it or its folder is moved."""

import errno
import os
from contextlib import suppress
from pathlib import Path

from filelock import FileLock, Timeout

from fold.gateway.apps.canvas.changes import Change
from fold.gateway.apps.canvas.outside import merge
from fold.gateway.apps.canvas.storage import encode, fresh_name, parse, read_bytes, writing
from fold.gateway.apps.canvas.tracker import Tracker
from fold.gateway.apps.canvas.words import Problem, well_formed
from fold.gateway.base.files import sync_folder
from fold.gateway.base.swapping import replace_unchanged


class CanvasFile:
    """Its lock lies beside it, so it holds between homes too."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self._tracker = Tracker()
        self._refused: bytes | None = None  # what another program wrote, and could not be taken in
        read_bytes(path)  # locking would create the folder of a canvas that has gone
        with writing(path):
            try:
                self._lock = _take_lock(path)
            except Timeout:
                raise Problem("in_use", path=path) from None
        try:
            self._written = read_bytes(path)
            self.canvas = parse(path, self._written)
            self._tracker.watch(path)
        except BaseException:
            self.close()
            raise

    def follow(self) -> bool:
        """Go on at the file's new path, if it has been renamed or moved. Says whether it has."""
        self._tracker.watch(self.path)  # another program may have put a new file there
        found = None if os.path.lexists(self.path) else self._tracker.moved_from(self.path)
        if not found:
            return False
        self._lock.release()  # if the folder moved, then the lock is already at the new path
        try:
            lock = _take_lock(found)
        except OSError:  # another server was quicker, and the next save takes a new name
            self._written = b""
            lock = self._lock
        else:
            with suppress(OSError):
                os.unlink(self._lock.lock_file)
        self._go(found, lock)
        return True

    def take_in(self) -> Change | None:
        """Take in what another program has written, if it can be. Gives what takes that back."""
        with suppress(Problem):  # it may be in the middle of writing
            if (data := read_bytes(self.path)) == self._written:
                self._refused = None
            elif data != self._refused:
                self._refused = data
                base, theirs = (parse(self.path, each) for each in (self._written, data))
                if back := merge(self.canvas, base, theirs):
                    self._written, self._refused = data, None
                    return back
        return None

    @property
    def overwritten(self) -> bool:
        """Whether the file holds what could not be taken in, so that no file holds this canvas."""
        return self._refused is not None

    def save(self) -> bool:
        """False, with nothing written, if the file has gone or holds what was not taken in."""
        return self._write(self._written)

    def write_again(self) -> bool:
        """Write a file that has gone. False if it is there, or has only been moved."""
        gone = not os.path.lexists(self.path) and not self._tracker.moved_from(self.path)
        return gone and self._write(None)

    def save_in(self, folder: Path) -> None:
        """Go on as a new file in that folder, or raise `OSError` and stay."""
        path = fresh_name(folder)
        lock, before = _take_lock(path), (self.path, self._lock)
        self._go(path, lock)
        try:
            if not self._write(None):
                raise FileExistsError(errno.EEXIST, os.strerror(errno.EEXIST))
        except OSError:
            lock.release()
            self._go(*before)
            raise
        before[1].release()

    def close(self) -> None:
        self._lock.release()
        self._tracker.close()

    def _go(self, path: Path, lock: FileLock) -> None:
        for session in self.canvas.sessions.values():
            if session.file == well_formed(str(self.path)):
                session.file = well_formed(str(path))
        self.path, self._lock = path, lock

    def _write(self, expected: bytes | None) -> bool:
        data, tracker = encode(self.canvas), Tracker()
        try:
            # Tracked from before it has its name, since it may be renamed the moment after.
            if not replace_unchanged(self.path, data, expected, drafted=tracker.watch):
                return False
            self._written, self._tracker, tracker = data, tracker, self._tracker
            self._refused = None
        finally:
            tracker.close()
        with suppress(OSError):  # some network disks cannot sync a folder
            sync_folder(self.path.parent)
        return True


def _take_lock(path: Path) -> FileLock:
    lock = FileLock(path.with_name(f".{path.name}.lock"), thread_local=False)
    lock.acquire(timeout=0)
    return lock
