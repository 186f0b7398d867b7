"""Real faults: a process that is killed at a chosen step, and a disk that is full or read-only.

`FOLD_KILLS` sizes the suite, and `FOLD_SEED` chooses the steps and the fuzzers' inputs.
"""

import ctypes
import os
import random
import signal
import sqlite3
import sys
import threading
import traceback
import warnings
from contextlib import contextmanager, suppress
from itertools import count

KILLS = int(os.environ.get("FOLD_KILLS", "40"))
SEED = os.environ.get("FOLD_SEED", "1")

# Whatever changes a file or speaks to a provider. Between two of these, a kill changes nothing.
_EFFECTS = frozenset(
    ("write", "fsync", "ftruncate", "truncate", "replace", "unlink", "flock", "send", "recv")
)


def share(percent):
    return max(1, KILLS * percent // 100)


def seeded(name):
    return random.Random(f"{SEED}/{name}")


def spread(steps, many, rng):
    """`many` of the steps: each as often as the whole of them fits, and the rest evenly."""
    rounds, rest = divmod(many, steps)
    some = (int((n + rng.random()) * steps / rest) for n in range(rest))
    return [*range(steps)] * rounds + [*some]


def fork(work):
    """Run `work` in a copy of this process, which has everything imported. Returns its id."""
    with warnings.catch_warnings(action="ignore"):  # the copy needs none of the servers' threads
        pid = os.fork()
    if pid:
        return pid
    status = 1
    try:
        signal.signal(signal.SIGALRM, signal.SIG_DFL)
        signal.alarm(200)
        work()
        status = 0
    except BaseException:
        os.write(2, traceback.format_exc().encode())
    finally:
        os._exit(status)


def ending(pid):
    return os.waitstatus_to_exitcode(os.waitpid(pid, 0)[1])


def _stepping(work, at_step):
    """Call `at_step` before each effect, and each statement of a connection that has written."""

    def profile(_frame, event, function):
        if event != "c_call":
            return
        owner = function.__self__
        if isinstance(owner, sqlite3.Connection):
            with suppress(sqlite3.ProgrammingError):  # it is closed
                if owner.total_changes:
                    at_step()
        elif function.__name__ in _EFFECTS and (
            owner is None or type(owner).__name__ in ("module", "socket", "BufferedRandom")
        ):
            at_step()

    threading.setprofile(profile)
    sys.setprofile(profile)
    work()
    at_step()


def killed_at(step, work):
    """Whether `work` came as far as this step, where it got SIGKILL."""
    steps = count()

    def at_step():
        if next(steps) == step:
            os.kill(os.getpid(), signal.SIGKILL)

    status = ending(fork(lambda: _stepping(work, at_step)))
    assert status in (0, -signal.SIGKILL), f"it failed by itself, before step {step}"
    return status != 0


def steps_of(work):
    """Run it whole, in a copy of this process, and count its steps."""
    reader, writer = os.pipe()
    steps = count()

    def run():
        _stepping(work, lambda: next(steps))
        os.write(writer, b"%d" % next(steps))

    try:
        assert ending(fork(run)) == 0
        return int(os.read(reader, 20))
    finally:
        os.close(reader)
        os.close(writer)


class Disk:
    """A small tmpfs, which only the process that made it can see."""

    _NEW_MOUNTS, _NEW_USER = 0x20000, 0x10000000
    _READ_ONLY, _REMOUNT, _ALL_PRIVATE = 1, 32, 0x44000

    def __init__(self, path):
        self.path, self._libc = path, ctypes.CDLL(None, use_errno=True)
        user, group = os.getuid(), os.getgid()
        if self._libc.unshare(self._NEW_MOUNTS):
            self._check(self._libc.unshare(self._NEW_MOUNTS | self._NEW_USER))
            maps = {"setgroups": "deny", "uid_map": f"0 {user} 1", "gid_map": f"0 {group} 1"}
            for name, text in maps.items():
                with open(f"/proc/self/{name}", "w") as file:
                    file.write(text)
        self._check(self._libc.mount(None, b"/", None, self._ALL_PRIVATE, None))
        path.mkdir()
        self._mount(0)

    @contextmanager
    def full(self, but=0):
        """With `but` pages of 4 KiB left."""
        room, filler = os.statvfs(self.path), self.path / "filler"
        filler.write_bytes(bytes(room.f_bavail * room.f_frsize - but * 4096))
        yield
        filler.unlink()

    @contextmanager
    def read_only(self):
        self._mount(self._REMOUNT | self._READ_ONLY)
        yield
        self._mount(self._REMOUNT)

    def _mount(self, flags):
        self._check(self._libc.mount(b"tmpfs", bytes(self.path), b"tmpfs", flags, b"size=4m"))

    @staticmethod
    def _check(result):
        problem = os.strerror(ctypes.get_errno())
        assert result == 0, f"cannot mount a tmpfs ({problem}); allow user namespaces, or be root"


def on_a_disk(path, work):
    assert ending(fork(lambda: work(Disk(path)))) == 0, "see the captured standard error"
