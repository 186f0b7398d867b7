"""Standard output carries the result and nothing else; everything else goes to standard error."""

import io
import json
import sys

from fold.kernel.errors import FoldError, Json
from fold.kernel.escaping import inert_json


def use_utf8() -> None:
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(encoding="utf-8", errors="backslashreplace")


def print_json(result: Json) -> int:
    """Returns the exit status that goes with the result."""
    text = json.dumps(result, ensure_ascii=False, indent=2 if sys.stdout.isatty() else None)
    print(inert_json(text))
    return int(result.get("accepted") is False)


def warn(message: str) -> None:
    from fold.kernel.document import inert

    print(f"fold: {inert(message)}", file=sys.stderr)


def refuse(error: FoldError, *, json_only: bool) -> int:
    """A program always finds the refusal on standard output; a person gets a plain sentence."""
    if json_only or not sys.stdout.isatty():
        print_json(error.refusal())
    if not json_only:
        warn(error.message)
    return 1
