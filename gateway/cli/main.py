"""The two entry points, and the one place where an error becomes output and an exit status."""

import os
import sys
from importlib import import_module

from fold.gateway.cli import output
from fold.gateway.cli.commands import COMMANDS
from fold.gateway.cli.parser import build_parser
from fold.gateway.home import Home
from fold.kernel.errors import FoldError


def fold() -> None:
    """`fold`, which shadows the POSIX tool and so stands aside for calls of that tool's shape."""
    if not sys.argv[1:] or sys.argv[1] not in COMMANDS:
        from fold.gateway.cli.posix import hand_over

        hand_over(sys.argv[1:])
    gateway()


def gateway() -> None:
    sys.exit(main(sys.argv[1:]))


def main(argv: list[str]) -> int:
    output.use_utf8()
    args = build_parser(only=argv[0] if argv else None).parse_args(argv)
    command, home = COMMANDS[args.command], Home(getattr(args, "home", None))
    try:
        try:
            module = import_module(f"fold.gateway.cli.{command.module}")
            status: int = getattr(module, f"run_{args.command}")(home, args)
        except BrokenPipeError:
            raise
        except (FoldError, OSError) as error:
            known = error if isinstance(error, FoldError) else home.unusable(error)
            status = output.refuse(known, json_only=command.prints_json)
        sys.stdout.flush()
    except BrokenPipeError:  # the reader left, as `head` does
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 1
    except KeyboardInterrupt:
        return 130
    return status
