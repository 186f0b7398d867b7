"""`state`, `feedback` and `history`."""

from argparse import Namespace
from functools import partial

from fold.gateway.cli.output import print_json, print_list, print_pieces, warn
from fold.gateway.sdk.local import LocalBackend
from fold.gateway.sdk.store import FoldStore
from fold.gateway.store.home import Home
from fold.kernel.errors import Json, invalid


def run_state(home: Home, args: Namespace) -> int:
    if args.overview is not None:
        from fold.gateway.cli.overview import state_with_overview

        return state_with_overview(home, args)
    for flag, value in (("--view", args.view), ("--diff-from", args.diff_from)):
        if value is not None:
            raise invalid(flag, "selects what is drawn; add --overview DIR.")
    backend = FoldStore(home, warn=warn).backend
    if not isinstance(backend, LocalBackend):
        return print_json(backend.state(args.now, args.at))
    state = backend.state_to_send(args.now, args.at)
    return print_json(state) if isinstance(state, dict) else print_pieces(state)


def run_feedback(home: Home, args: Namespace) -> int:
    store = FoldStore(home, warn=warn)

    def read(after: int, limit: int | None) -> Json:
        wait = args.wait if after == args.after else 0  # only for the first page
        return store.feedback(args.actor, args.item, wait, args.now, after, limit)

    return print_list("annotations", read, args.after, args.limit)


def run_history(home: Home, args: Namespace) -> int:
    read = partial(FoldStore(home, warn=warn).history, args.batch, args.item)
    return print_list("records", read, args.after, args.limit)
