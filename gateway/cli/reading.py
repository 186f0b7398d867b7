"""`state`, `feedback` and `history`."""

from argparse import Namespace

from fold.gateway.cli.output import print_json, warn
from fold.gateway.home import Home
from fold.gateway.store.api import FoldStore


def run_state(home: Home, args: Namespace) -> int:
    return print_json(FoldStore(home.path, warn=warn).state(args.now, args.at))


def run_feedback(home: Home, args: Namespace) -> int:
    return print_json(FoldStore(home.path, warn=warn).feedback(args.actor, args.item, args.wait))


def run_history(home: Home, args: Namespace) -> int:
    return print_json(FoldStore(home.path, warn=warn).history(args.batch, args.item))
