"""Seeing a write through when it must wait for the index to be rebuilt.

Its caller may give up meanwhile and kill the command. So the command forks, and the child does the
work out of the caller's reach. It waits for the tickets before its own, so writes keep their order.
"""

import os
import signal
import sys
from contextlib import suppress
from tempfile import TemporaryFile

from fold.gateway.base.paths import HomePaths
from fold.gateway.store.waiting import take_ticket, tickets, wait_for


def outlast_caller(home: HomePaths) -> None:
    """Returns in the child. The parent waits for it, prints what it printed, and exits.

    Where there can be no child, this process waits for its turn.
    """
    if sys.platform == "win32":
        wait_for(tickets(home))
        return
    try:
        held, earlier = take_ticket(home)
    except OSError:
        wait_for(tickets(home))
        return
    sys.stdout.flush()
    sys.stderr.flush()
    try:
        outputs = {n: TemporaryFile(dir=home.run) for n in (1, 2) if not os.isatty(n)}  # noqa: SIM115
        child = os.fork()
    except OSError:
        wait_for(earlier)
        return
    if not child:
        os.setsid()
        for number, file in outputs.items():
            os.dup2(file.fileno(), number)
        wait_for(earlier)
        return
    os.close(held)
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
