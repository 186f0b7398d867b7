"""Finishing a hook in a process of its own, since the agent kills one that waits for a rebuild.

The event reaches it through a pipe, so nothing of it is on disk before it is masked.
"""

import json
import subprocess
import sys
from argparse import Namespace
from contextlib import suppress
from functools import partial

from fold.gateway.agents.hooks.handling import output_for
from fold.gateway.agents.hooks.session import Session
from fold.gateway.base.files import locked
from fold.gateway.cli import process
from fold.gateway.sdk.backend import StoreBackend
from fold.gateway.sdk.client import read_token
from fold.gateway.sdk.items_view import ItemQuery
from fold.gateway.sdk.opening import open_backend
from fold.gateway.store.home import Home
from fold.gateway.store.waiting import take_ticket, wait_for
from fold.kernel.errors import Json

_PATIENCE = 300  # seconds, for a remote gateway
_NO_CONSOLE = getattr(subprocess, "CREATE_NO_WINDOW", 0)  # that would end with the agent's


def hand_on(home: Home, args: Namespace, event: Json) -> bool:
    """Returns as soon as the other process has taken it on; or False, if it cannot."""
    token_file = args.token_file and str(args.token_file)
    given = [str(home.path), home.url, args.agent, round(args.ring_after), token_file, event]
    with suppress(OSError):
        child = subprocess.Popen(
            [sys.executable, "-P", "-m", __name__],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.DEVNULL,
            start_new_session=True,
            creationflags=_NO_CONSOLE,
        )
        child.returncode = 0  # nobody is to wait for it
        assert child.stdin and child.stdout
        with child.stdout:
            with child.stdin:
                child.stdin.write(json.dumps(given).encode())
            return bool(child.stdout.readline())
    return False


def _main() -> None:
    path, url, agent, ring_after, token_file, event = json.load(sys.stdin.buffer)
    home = Home(path, url)
    token = read_token(token_file) if url else None
    backend = partial(open_backend, home, lambda _: None, token)
    session = Session(backend(), agent, event, ring_after, None if url else home.config)
    session.unseen = True
    with process.leaving_to_its_owner(home.path):
        if url:
            _catch_up(session, backend(_PATIENCE))
        else:
            _carry_out(home, session)


def _carry_out(home: Home, session: Session) -> None:
    _, earlier = take_ticket(home)
    print(flush=True)
    wait_for(earlier)
    output_for(session)


def _catch_up(session: Session, patient: StoreBackend) -> None:
    """The session's file has the event already. Once the gateway answers, the board is told."""
    print(flush=True)
    with locked(session.file.catching_up, wait=False) as alone:
        if not alone:
            return
        patient.read_items(ItemQuery())
    with session.changing():
        pass


if __name__ == "__main__":
    _main()
