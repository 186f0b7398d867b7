"""JSON whose lists and objects may be too long for memory, written to a temporary file.

The whole is made before any of it is sent. So a slow reader keeps no writer waiting, and a failure
is a refusal, not half a document.
"""

import json
from collections.abc import Iterator
from contextlib import ExitStack
from itertools import islice
from tempfile import TemporaryFile
from typing import IO, TypeVar

from fold.kernel.errors import FoldError
from fold.kernel.views import Pairs

T = TypeVar("T")

_text = json.JSONEncoder(ensure_ascii=False).encode
_AT_ONCE = 1000  # entries
_PIECE = 1 << 16  # code points


def spooled(value: object) -> IO[str]:
    """A file with its JSON, in which an iterator is a list, and `Pairs` an object."""
    try:
        with ExitStack() as unless_written:
            file = unless_written.enter_context(
                TemporaryFile("w+", encoding="utf-8", errors="backslashreplace")
            )
            file.writelines(_pieces(value))
            file.write("\n")
            file.seek(0)
            unless_written.pop_all()
    except OSError as error:  # as it is, it would be laid to the index, and that be rebuilt
        problem = f"Cannot write a long answer to a temporary file: {error.strerror}."
        raise FoldError("home_unusable", f"{problem} Make room, or set TMPDIR.") from None
    return file


def drained(file: IO[str]) -> Iterator[str]:
    with file:
        while piece := file.read(_PIECE):
            yield piece


def _pieces(value: object) -> Iterator[str]:
    if isinstance(value, dict):
        yield "{"
        for place, (key, entry) in enumerate(value.items()):
            yield f"{', ' * bool(place)}{_text(key)}: "
            yield from _pieces(entry)
        yield "}"
    elif isinstance(value, Pairs):
        yield from _joined("{", (_text(dict(some)) for some in _batches(value.entries)), "}")
    elif isinstance(value, Iterator):
        yield from _joined("[", map(_text, _batches(value)), "]")
    elif isinstance(value, list):
        yield "["
        for place, entry in enumerate(value):
            yield ", " * bool(place)
            yield from _pieces(entry)
        yield "]"
    else:
        yield _text(value)


def _joined(opening: str, parts: Iterator[str], closing: str) -> Iterator[str]:
    yield opening
    for place, part in enumerate(parts):
        yield ", " * bool(place) + part[1:-1]
    yield closing


def _batches(entries: Iterator[T]) -> Iterator[list[T]]:
    while some := [*islice(entries, _AT_ONCE)]:
        yield some
