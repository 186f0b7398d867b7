"""`hook`: what a coding agent runs at each event. Fold's failures never become theirs."""

from __future__ import annotations

import json
import sys
from contextlib import suppress
from types import SimpleNamespace
from typing import TYPE_CHECKING, cast

from fold.gateway.agents.hooks.dialects import DIALECTS
from fold.gateway.agents.hooks.handling import output_for
from fold.gateway.agents.hooks.session import Session
from fold.gateway.cli.output import warn
from fold.gateway.sdk.backend import StoreBackend
from fold.gateway.sdk.opening import open_backend
from fold.gateway.store.home import Home
from fold.gateway.store.waiting import must_wait, tickets, wait_for
from fold.kernel.checks import one_of
from fold.kernel.errors import FoldError, Json, invalid

if TYPE_CHECKING:
    from argparse import Namespace

_TIMEOUT = 4.0  # seconds for a remote gateway to answer; the agent waits 10 for a hook
_LONGEST_SILENCE = 3600  # seconds
LARGEST_EVENT = 64 << 20  # bytes; a tool's response may hold pictures
_DEFAULTS = {
    **dict.fromkeys(("answer", "hold", "watch", "listen"), False),
    "ring_after": 30,
    "wait": None,
    "token_file": None,
}
_WAKE = 2  # from a background hook; from any other, this status would block the agent


def usual_arguments(words: list[str]) -> Namespace | None:
    """What the parser makes of the words that `connect` writes for a folder; None for any others.

    An agent waits for a hook at every step, and loading the parser would be a tenth of that wait.
    """
    match words:
        case [agent, *flags, "--home", home] if agent in DIALECTS and not home.startswith("-"):
            args = SimpleNamespace(command="hook", agent=agent, home=home, approve=[], **_DEFAULTS)
        case _:
            return None
    for flag in flags:
        match flag.split("=", 1):
            case ["--answer" | "--hold"]:
                setattr(args, flag[2:], True)
            case ["--approve", channel]:
                args.approve.append(channel)
            case ["--ring-after", seconds] if seconds.isdecimal():
                args.ring_after = float(seconds)
            case _:
                return None
    return cast("Namespace", args)


def run_hook(home: Home, args: Namespace) -> int:
    try:
        return _run(home, args)
    except Exception as error:  # whatever it is, the agent's work matters more
        known = home.unusable(error) if isinstance(error, OSError) else error
        problem = known.message if isinstance(known, FoldError) else repr(known)
        with suppress(OSError):
            warn(problem)
            print(json.dumps({"systemMessage": f"Fold's hook failed: {problem}"}))
        return 0


def _run(home: Home, args: Namespace) -> int:
    agent = one_of(args.agent, "the agent", tuple(DIALECTS))
    check_times(args)
    data = b"" if sys.stdin.isatty() else sys.stdin.buffer.read(LARGEST_EVENT + 1)
    if len(data) > LARGEST_EVENT:
        raise invalid("standard input", f"is over the {LARGEST_EVENT >> 20} MiB of a hook event.")
    try:
        event = json.loads(data)
    except ValueError:
        event = None
    if not isinstance(event, dict):
        problem = f"must be a hook event in JSON; `fold connect {agent}` sets that up."
        raise invalid("standard input", problem)
    config = None if home.url else home.config
    session = Session(_backend(home, args), agent, event, round(args.ring_after), config)
    if home.url is None and must_wait(home):
        from fold.gateway.cli.late_hook import hand_on

        patient = args.listen or args.watch or args.answer or args.hold or args.approve
        if not patient and hand_on(home, args, event):
            return _print(session.greeting())
        wait_for(tickets(home))
    if args.listen or args.watch:
        from fold.gateway.agents.hooks.waiting import listen, watch

        if args.watch:
            watch(session)
            return 0
        if replies := listen(session):
            print(replies, file=sys.stderr)
        return _WAKE if replies else 0
    how = {"answers": args.answer, "holds": args.hold, "approvers": args.approve, "wait": args.wait}
    try:
        return _print(output_for(session, **how))
    except FoldError as error:
        if home.url and _timed_out(error):  # as it does while the gateway rebuilds its index
            from fold.gateway.cli.late_hook import hand_on

            hand_on(home, args, event)
        raise


def _timed_out(error: BaseException | None) -> bool:
    return error is not None and (isinstance(error, TimeoutError) or _timed_out(error.__context__))


def _print(output: Json | None) -> int:
    if output:
        print(json.dumps(output))
    return 0


def check_times(args: Namespace) -> None:
    if not 0 <= args.ring_after <= _LONGEST_SILENCE:
        raise invalid("--ring-after", f"must be from 0 to {_LONGEST_SILENCE} seconds.")
    if args.wait is not None:
        from fold.gateway.sdk.asking import check_wait

        check_wait(args.wait, "--wait")


def _backend(home: Home, args: Namespace) -> StoreBackend:
    if home.url is None:
        return open_backend(home, warn)
    from fold.gateway.sdk.client import read_timeout, read_token

    # What a listener prints there is handed to the agent as the person's reply.
    tell = (lambda _: None) if args.listen else warn
    return open_backend(home, tell, read_token(args.token_file), read_timeout(_TIMEOUT))
