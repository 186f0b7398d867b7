"""Standard output carries the result and nothing else; everything else goes to standard error."""

import io
import json
import sys
from collections.abc import Callable, Iterable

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


def print_list(
    name: str, read: Callable[[int, int | None], Json], after: int, limit: int | None
) -> int:
    """One page if there is a `limit`; else all of the list, with one page in memory at a time."""
    from fold.gateway.sdk.paging import LONGEST_PAGE, NEXT, streamed, unpaged

    if limit is not None:
        return print_json(read(after, limit))
    first = read(after, LONGEST_PAGE)
    if first[NEXT] is None:
        return print_json(unpaged(first))
    return print_pieces(streamed(name, first, lambda after: read(after, LONGEST_PAGE)))


def print_pieces(pieces: Iterable[str]) -> int:
    """JSON that is too long to hold."""
    for piece in pieces:
        sys.stdout.write(inert_json(piece))
    return 0


def warn(message: str) -> None:
    from fold.kernel.document import inert

    print(f"fold: {inert(message)}", file=sys.stderr)


def refuse(error: FoldError, *, as_json: bool, in_words: bool) -> int:
    """A program always finds the refusal on standard output; a person gets a plain sentence."""
    if as_json or not sys.stdout.isatty():
        print_json(error.refusal())
    if in_words:
        warn(error.message)
    return 1
