"""`ask`: a person in a script's loop. Standard output holds the answer, or nothing."""

import signal
import sys
from argparse import Namespace

from fold.gateway.agents.ask import ask
from fold.gateway.cli.output import print_json, warn
from fold.gateway.home import Home
from fold.gateway.store.api import FoldStore
from fold.gateway.wake import gateway_running
from fold.kernel.document import inert
from fold.kernel.errors import FoldError
from fold.kernel.model import URGENT_WEIGHTS

_STATUS = {"answered": 0, "timeout": 3, "withdrawn": 4}


def run_ask(home: Home, args: Namespace) -> int:
    if home.url is None and not gateway_running(home):
        warn("no gateway is running, so nothing rings yet. Start `fold serve`.")
    elif args.weight not in URGENT_WEIGHTS:
        warn("unless a route says otherwise, only a high or critical question rings.")
    try:
        result = ask(
            FoldStore(home, warn=warn),
            args.question,
            choices=args.choices,
            summary=args.summary,
            weight=args.weight,
            actor=args.actor,
            timeout=args.timeout,
        )
    except FoldError as error:  # `$(fold ask …)` must never take a refusal for the answer
        if args.json:
            print_json(error.refusal())
        warn(error.message)
        return 1
    except KeyboardInterrupt:  # a shell stops its script only if the command died of this
        signal.signal(signal.SIGINT, signal.SIG_DFL)
        signal.raise_signal(signal.SIGINT)
        raise
    if args.json:
        print_json(result)
    elif (answer := result["answer"]) is not None:
        print("\n".join(map(inert, answer.splitlines())) if sys.stdout.isatty() else answer)
    elif result["status"] == "timeout":
        warn(f"no answer within {args.timeout:g} seconds; the question is withdrawn.")
    else:
        warn("the question was withdrawn before it was answered.")
    return _STATUS[result["status"]]
