"""`worker`, and `serve` for a team."""

import asyncio
import gc
import logging
import os
import signal
import socket
import sys
import threading
from argparse import Namespace
from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager, suppress
from typing import TYPE_CHECKING

from fold.gateway.base.extras import needing
from fold.gateway.runtime.logs import Lines, log
from fold.gateway.store.home import Home
from fold.gateway.team.settings import read_settings
from fold.kernel.errors import FoldError, invalid

if TYPE_CHECKING:
    from fold.gateway.team.team import Team

_MOST_CONNECTIONS = 4096
_CLOSING = 5.0  # seconds for a stopped worker's browser and connections


@contextmanager
def open_team(args: Namespace, frozen_after: float = 30.0) -> Iterator["Team"]:
    with needing("team"):
        from fold.gateway.team.team import Team

    logging.getLogger("psycopg.pool").setLevel(logging.ERROR)  # it repeats what Fold says once
    with Team(read_settings(args), frozen_after=frozen_after) as team:
        yield team


def run_worker(_: Home, args: Namespace) -> int:
    if not 1 <= args.concurrency <= 1000:
        raise invalid("--concurrency", "must be from 1 to 1000.", actual=args.concurrency)
    if not 1 <= args.takeover <= 3600:
        raise invalid("--takeover", "must be from 1 to 3600 seconds.")
    _prepare(args)
    # An alert's pass waits this long for the interpreter at each step, while briefs are being made.
    sys.setswitchinterval(0.001)
    with open_team(args, max(args.takeover, 5)) as team:
        from fold.gateway.team.jobs import QUEUES
        from fold.gateway.team.worker import Worker

        async def work() -> None:
            worker = Worker(team, args.queue or QUEUES, args.concurrency, args.takeover)
            if logging.lastResort:
                logging.lastResort.addFilter(worker.is_news)
            await worker.run()
            closing_down = threading.Thread(target=team.close, daemon=True)
            closing_down.start()
            closing_down.join(_CLOSING)
            os._exit(0)  # Python would wait, without limit, for any task or thread that is stuck

        asyncio.run(work())
    return 0


def serve_team(args: Namespace) -> int:
    _prepare(args)
    with open_team(args) as team:
        from fold.gateway.team.server import TeamServer
        from fold.gateway.web.listener import bind, open_for_mail, why_unbound
        from fold.gateway.web.server import run
        from fold.gateway.web.smtp import serving_mail

        address = team.settings.listen
        try:
            port = bind(address)
        except (OSError, UnicodeError) as error:
            message = f"Cannot listen on {address}: {why_unbound(error)}. Give another --listen."
            raise FoldError("cannot_listen", message, target="listen", actual=address) from None
        address = f"{address.rpartition(':')[0]}:{port.getsockname()[1]}"
        running, stopped = socket.socketpair()
        for number in (signal.SIGINT, signal.SIGTERM):
            signal.signal(number, lambda *_: running.close())
        with closing(TeamServer(team)) as server, stopped, ExitStack() as mail:
            if mail_port := open_for_mail(team.settings.smtp_listen):
                mail.enter_context(serving_mail(mail.enter_context(mail_port), server.admit))
            log(logging.INFO, "serving", f"Serving the team on {address}", address=address)
            run(server.app, port, stopped, min(_MOST_CONNECTIONS, _descriptors() // 2))
        log(logging.INFO, "stopped", "Stopped")
    return 0


def _prepare(args: Namespace) -> None:
    """Set this process up to serve a team for a long time."""
    Lines(as_json=args.log_json).install()
    _descriptors()
    # Thousands of people pass through the caches, and each would set off a collection.
    gc.set_threshold(50_000, 5, 5)


def _descriptors() -> int:
    """Take as many as the system allows: each caller and each stream needs one."""
    if sys.platform == "win32":
        message = "A team does not run on Windows; use the container, or WSL."
        raise FoldError("unsupported_platform", message, actual=sys.platform)
    import resource

    soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
    with suppress(ValueError, OSError):
        wanted = 4 * _MOST_CONNECTIONS
        wanted = max(soft, wanted if hard == resource.RLIM_INFINITY else min(wanted, hard))
        resource.setrlimit(resource.RLIMIT_NOFILE, (wanted, hard))
    return resource.getrlimit(resource.RLIMIT_NOFILE)[0]
