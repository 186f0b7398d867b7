"""The two entry points, and the one place where an error becomes output and an exit status.

The table of commands loads the kernel, so it is imported only once a call is known to be ours.
"""

import os
import re
import sys
from contextlib import suppress
from functools import partial
from importlib import import_module
from typing import TYPE_CHECKING

from fold.gateway.cli import output, process
from fold.gateway.store.home import Home
from fold.kernel.errors import FoldError

if TYPE_CHECKING:
    from argparse import Namespace

_LASTING = ("serve", "worker", "demo")
_TIDY = frozenset({"hook", "place", "feedback"})  # they run no plugin, and close what they open


def fold() -> None:
    """`fold`, which shadows the POSIX tool and so stands aside for calls of that tool's shape."""
    process.collect_rarely()
    if not sys.argv[1:] or not _is_command(sys.argv[1]):
        from fold.gateway.cli.posix import hand_over

        hand_over(sys.argv[1:])
    gateway()


def gateway() -> None:
    process.collect_rarely()
    process.fill_closed_streams()
    leave = process.leave_at_once if _TIDY.intersection(sys.argv[1:2]) else process.leave
    leave(main(sys.argv[1:]))


def _is_command(word: str) -> bool:
    if not word.isalpha() or word == "hook":
        return word == "hook"
    from fold.gateway.cli.commands import COMMANDS

    if word in COMMANDS:
        return True
    from fold.gateway.cli.apps import is_app_command

    return is_app_command(word)


def _check_remote(args: "Namespace") -> None:
    """Never act on a folder for someone who means a gateway."""
    from fold.gateway.cli.arguments import for_team
    from fold.gateway.cli.commands import COMMANDS, REMOTE
    from fold.gateway.cli.people_commands import PEOPLE_COMMANDS

    name = args.command
    homeless = name in (*PEOPLE_COMMANDS, "worker", "demo", "completion") or (
        name in ("serve", "status", "doctor") and for_team(args)
    )
    # An app reads FOLD_URL through the SDK.
    if name in REMOTE or ("url" not in args and (homeless or name not in COMMANDS)):
        return
    # Not the URL itself, which may hold a pasted token.
    message = (
        f"`fold {name}` does not work against the gateway that FOLD_URL or --url names. "
        "Run it where the home is, or give --home DIR."
    )
    raise FoldError("local_only", message)


def _outlast_a_wait(home: Home) -> None:
    """For a command that writes and ends. By its first use of the log, it has read its input."""
    from fold.gateway.store.waiting import must_wait

    if must_wait(home):
        from fold.gateway.cli.outlasting import outlast_caller

        outlast_caller(home)


def main(argv: list[str]) -> int:
    output.use_utf8()
    if argv[:1] == ["hook"]:
        from fold.gateway.cli.hook import run_hook, usual_arguments

        if usual := usual_arguments(argv[1:]):
            with process.leaving_to_its_owner((home := Home(usual.home)).path):
                return run_hook(home, usual)
    from fold.gateway.cli.commands import COMMANDS
    from fold.gateway.cli.parser import build_parser, first_word

    parser = build_parser(only=first_word(argv))
    if not argv:
        parser.error("give a command. `fold init` sets Fold up, and `fold --help` lists the others")
    args, rest = parser.parse_known_args(argv)
    if rest and "words" in args and not any(re.match("-.", word) for word in rest):
        args.words += rest  # argparse stops collecting them at the first flag
    elif rest:
        parser.error(f"unrecognized arguments: {' '.join(rest)}; see `fold {args.command} --help`")
    if "home" in args and "url" in args:
        parser.error("give --home or --url, not both")
    url = None if "home" in args else getattr(args, "url", os.environ.get("FOLD_URL") or None)
    command, home = COMMANDS.get(args.command), Home(getattr(args, "home", None), url)
    if command and (command.module in ("placing", "writing") or args.command == "observe"):
        home.before_first_use, home.stands_in_line = partial(_outlast_a_wait, home), True
    if command is None or args.command in _LASTING:  # an app's command may be a server too
        process.collect_as_usual()
    try:
        try:
            if url is not None:
                _check_remote(args)
            module = import_module(f"fold.gateway.cli.{command.module if command else 'apps'}")
            run = getattr(module, f"run_{args.command if command else 'app'}")
            with process.leaving_to_its_owner(home.path):
                status: int = run(home, args)
        except BrokenPipeError:
            raise
        except (FoldError, OSError) as error:
            if isinstance(error, OSError):
                sys.stdout.flush()  # if that is what failed, the home is not to blame
            known = error if isinstance(error, FoldError) else home.unusable(error)
            as_json = bool(command and command.prints_json)
            # Scripts often discard what a report prints.
            in_words = not (command and as_json) or command.module == "placing"
            wants_json = as_json or getattr(args, "json", False)
            status = output.refuse(known, as_json=wants_json, in_words=in_words)
        sys.stdout.flush()
    except BrokenPipeError:  # the reader left, as `head` does
        process.drop_output()
        return 1
    except OSError as error:  # what it did stands, but the result is lost
        process.drop_output()
        with suppress(OSError):
            output.warn(f"Cannot write to standard output: {error.strerror}.")
        return 1
    except KeyboardInterrupt:
        return 130
    return status
