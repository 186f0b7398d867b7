"""A deadline for a whole request.

A client's timeouts are for one read each, so an answer that drips never meets them. Nothing can
interrupt it among the headers either; hence a thread, which can be left behind.
"""

import os
import sys
import threading
from collections.abc import Callable
from concurrent.futures import Future, wait
from contextvars import copy_context
from functools import partial
from queue import SimpleQueue
from typing import Any, Protocol, TypeVar

SLOWEST_LINE = 4096  # bytes a second
_MOST_IDLE = 16  # threads

_Inbox = SimpleQueue[tuple[Callable[[], Any], Future[Any]]]
# A new thread doubles the cost of a request, so they are kept. A `ThreadPoolExecutor` would not
# do: the process could not exit while one of its threads was left behind.
_idle: list[_Inbox] = []
if sys.platform != "win32":
    os.register_at_fork(after_in_child=_idle.clear)  # a child has none of the threads


class _Closes(Protocol):
    def close(self) -> None: ...


Result = TypeVar("Result")
Answer = TypeVar("Answer", bound=_Closes)


def allowed(connect: float, read: float, sent: int = 0) -> float:
    """The seconds in which an answer must begin, given the timeouts and the bytes to send."""
    return connect + sent / SLOWEST_LINE + 2 * read


def in_background(call: Callable[[], Result]) -> Future[Result]:
    """Starts the call at once, in a thread that has nothing else to do."""
    try:
        inbox = _idle.pop()
    except IndexError:
        inbox = SimpleQueue()
        threading.Thread(target=_serve, args=(inbox,), name="request", daemon=True).start()
    outcome: Future[Result] = Future()
    inbox.put((partial(copy_context().run, call), outcome))
    return outcome


def _serve(inbox: _Inbox) -> None:
    while _run(inbox, *inbox.get()):
        pass


def _run(inbox: _Inbox, call: Callable[[], Result], outcome: Future[Result]) -> bool:
    """Whether the thread is kept for another call."""
    try:
        settle = partial(outcome.set_result, call())
    except BaseException as error:
        settle = partial(outcome.set_exception, error)
    if kept := len(_idle) < _MOST_IDLE:
        _idle.append(inbox)  # first, so that the caller's next request finds this thread
    settle()
    return kept


def within(seconds: float, call: Callable[[], Answer], late: Exception) -> Answer:
    """Raises `late` once the time is up. An answer that comes after that is closed."""
    outcome = in_background(call)
    if not wait([outcome], seconds).done:
        outcome.add_done_callback(lambda done: done.exception() or done.result().close())
        raise late
    return outcome.result()
