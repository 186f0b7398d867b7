"""Holding the port. The server itself is loaded by the first caller, so an unused one is free."""

import errno
import logging
import os
import select
import socket
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from fold.channels.api import Hooks
from fold.gateway.assembly import Gateway
from fold.kernel.errors import FoldError

logger = logging.getLogger("fold")

_SHUTDOWN = 10.0  # seconds


@contextmanager
def listening(gateway: Gateway, wake: Callable[[], None]) -> Iterator[None]:
    """Answer HTTP on the config's `listen` meanwhile. `wake` asks for a pass."""
    address, users = gateway.config.file.listen, _users(gateway)
    try:
        port = _bind(address)
    except (OSError, UnicodeError) as error:
        taken = getattr(error, "errno", None) == errno.EADDRINUSE
        why = "the port is in use" if taken else getattr(error, "strerror", None) or error
        if users:
            message = (
                f"Cannot listen on {address} for {' and '.join(users)}: {why}. Set `listen` in "
                f"{gateway.home.config} to a free port on an address of this machine."
            )
            raise FoldError("cannot_listen", message, target="listen", actual=address) from None
        logger.info("Not listening on %s (%s); nothing here needs it", address, why)
        port = None
    if port is None:
        yield
        return
    # Closing one end of the pair tells the thread to stop, wherever it is waiting.
    running, stopped = socket.socketpair()
    thread = threading.Thread(
        target=_serve, args=(port, stopped, gateway, wake), name="http", daemon=True
    )
    logger.info("Listening on %s:%d", address.rpartition(":")[0], port.getsockname()[1])
    with port, stopped:
        thread.start()
        try:
            yield
        finally:
            running.close()
            thread.join(_SHUTDOWN)


def _users(gateway: Gateway) -> list[str]:
    lanes = gateway.lanes.items()
    hooks = [f"/hooks/{name}" for name, lane in lanes if isinstance(lane.outlet.channel, Hooks)]
    return hooks + ["the reply page"] * bool(gateway.config.file.public_url)


def _bind(address: str) -> socket.socket:
    host, _, number = address.rpartition(":")
    found = socket.getaddrinfo(host.strip("[]"), int(number), type=socket.SOCK_STREAM)
    family, kind, protocol, _, place = min(found, key=lambda entry: entry[0] != socket.AF_INET)
    port = socket.socket(family, kind, protocol)
    try:
        if os.name == "posix":  # on Windows, this would let two gateways share the port
            port.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
        port.bind(place)
        port.listen()
    except OSError:
        port.close()
        raise
    return port


def _serve(
    port: socket.socket, stopped: socket.socket, gateway: Gateway, wake: Callable[[], None]
) -> None:
    if stopped in select.select([port, stopped], [], [])[0]:
        return
    try:
        from fold.gateway.server.web.app import application
        from fold.gateway.server.web.server import run

        run(application(gateway, wake), port, stopped)
    except Exception:
        logger.exception("The HTTP server has stopped; restart `fold serve`")
        port.close()  # a caller is better refused than left waiting
