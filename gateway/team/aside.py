"""Waiting without holding up the other passes that share a thread; see `turns`."""

from collections.abc import Callable
from typing import Any, TypeVar

from greenlet import getcurrent, greenlet

T = TypeVar("T")


class Strand(greenlet):
    """A pass that shares its thread. It runs until it waits, and then the next one does."""

    aside: Callable[[Callable[[], Any]], Any]


def aside(work: Callable[[], T]) -> T:
    """Calls work that may block: on a thread of its own, if ours is shared."""
    strand = getcurrent()
    result: T = strand.aside(work) if isinstance(strand, Strand) else work()
    return result
