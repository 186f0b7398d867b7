"""`send`, `deliver` and `serve`."""

import logging
import signal
import sys
from argparse import Namespace
from collections.abc import Iterable
from contextlib import nullcontext

from fold.gateway.assembly import Gateway
from fold.gateway.cli.output import warn
from fold.gateway.delivery.courier import Report
from fold.gateway.delivery.report import delivery_line
from fold.gateway.home import Home
from fold.gateway.wake import gateway_running


def run_send(home: Home, args: Namespace) -> int:
    with _gateway(home, args.now) as gateway:
        courier = gateway.lane(args.to).courier
        return tell([courier.send(args.name, budget=args.budget, item=args.item)])


def run_deliver(home: Home, args: Namespace) -> int:
    with _gateway(home, args.now) as gateway:
        return tell(gateway.deliver())


def run_serve(home: Home, args: Namespace) -> int:
    from fold.gateway.server.daemon import Daemon
    from fold.gateway.server.web.listener import listening

    # Only our own logger: the HTTP client's would print URLs, and some hold a token.
    handler, logger = logging.StreamHandler(), logging.getLogger("fold")
    handler.setFormatter(logging.Formatter("%(asctime)s %(levelname)s %(message)s"))
    logger.addHandler(handler)
    logger.setLevel(logging.INFO)
    with Gateway(home, lambda: home.moment(None), logger.warning) as gateway:
        daemon = Daemon(gateway)
        for number in (signal.SIGINT, signal.SIGTERM):
            signal.signal(number, lambda *_: daemon.stop())
        # A second gateway for this home is told that it is one, not that the port is in use.
        with nullcontext() if gateway_running(home) else listening(gateway, daemon.wake):
            daemon.run()
    return 0


def tell(reports: Iterable[Report]) -> int:
    """Print what the passes did, with failures on standard error. Returns the exit status."""
    status = 0
    for report in reports:
        for entry in (*report.deliveries, *report.waiting):
            print(delivery_line(entry), file=sys.stderr if entry.failed else sys.stdout)
        status |= report.failed
    return status


def _gateway(home: Home, now: str | None) -> Gateway:
    fixed = None if now is None else home.moment(now)
    return Gateway(home, lambda: fixed or home.moment(None), warn)
