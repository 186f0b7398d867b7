"""Seeing a write through when it must wait for the index to be rebuilt.

Its caller may give up meanwhile and kill the command, as an agent does with a slow hook. So the
command forks, and the child does the work out of the caller's reach. Each child holds a ticket, a
locked file, and waits for those before it, so that the writes keep their order.
"""

import os
import signal
import sys
import time
from contextlib import suppress
from tempfile import TemporaryFile

from fold.gateway.base.files import lock
from fold.gateway.base.paths import HomePaths
from fold.gateway.store.waiting import tickets, wait_for


def outlast_caller(home: HomePaths) -> None:
    """Returns in the child. The parent waits for it, prints what it printed, and exits."""
    if sys.platform == "win32":
        return
    outputs = {n: TemporaryFile() for n in (1, 2) if not os.isatty(n)}  # noqa: SIM115
    if child := _fork(home, {number: file.fileno() for number, file in outputs.items()}):
        try:
            status = os.waitstatus_to_exitcode(os.waitpid(child, 0)[1])
        except KeyboardInterrupt:  # a person means to stop it
            os.kill(child, signal.SIGKILL)
            raise
        for number, file in outputs.items():
            file.seek(0)
            with suppress(OSError), open(number, "wb", closefd=False) as stream:
                stream.write(file.read())
        os._exit(status if status >= 0 else 1)


def go_on_unseen(home: HomePaths) -> bool:
    """Returns False in the parent, at once; and True in the child, whose output is dropped."""
    nowhere = os.open(os.devnull, os.O_RDWR)
    return not _fork(home, dict.fromkeys((0, 1, 2), nowhere))


def _fork(home: HomePaths, streams: dict[int, int]) -> int:
    """The child's id. The child gets these standard streams, and returns when its turn comes."""
    if sys.platform == "win32":
        raise NotImplementedError
    home.folder(home.run)
    ticket = home.folder(home.waiting) / f"{time.time_ns():020}-{os.getpid()}"
    lock(held := os.open(ticket, os.O_RDWR | os.O_CREAT, 0o600))
    earlier = [other for other in tickets(home) if other < ticket]
    sys.stdout.flush()
    sys.stderr.flush()
    if child := os.fork():
        os.close(held)
        return child
    os.setsid()
    for number, descriptor in streams.items():
        os.dup2(descriptor, number)
    wait_for(earlier)
    return 0
