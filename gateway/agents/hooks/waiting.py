"""The hooks that wait: for an answer from the phone, for one at the terminal, or for a reply."""

import os
import time
from collections.abc import Callable
from typing import NamedTuple, TypeVar

from fold.gateway.agents.hooks import desk, life
from fold.gateway.agents.hooks.dialects import MAIN, specific
from fold.gateway.agents.hooks.prompts import Prompt, plan_prompt, prompt_of
from fold.gateway.agents.hooks.session import Session
from fold.gateway.agents.hooks.state import State, Waiter
from fold.gateway.base.files import content, replace_file
from fold.gateway.base.masking import fit_to_show
from fold.kernel.errors import Json

LONG_WAIT = 8 * 3600  # seconds, for a hook that keeps nobody waiting
HOLDING_WAIT = 120  # and for one that keeps a dialog off the terminal
_LOOK_EVERY = 0.25  # seconds
_WAITER_WITHIN = 15  # seconds by which the hook beside a watcher has told of its prompt
_SIDE_BY_SIDE = 15  # seconds within which the prompts of one step all come
_TURN_ENDS_WITHIN = 1  # seconds after a no at the terminal

T = TypeVar("T")


class Answering(NamedTuple):
    """What the person has let the phone do."""

    answers: bool = False  # answer questions and plans, where the terminal stays usable
    holds: bool = False  # and where it does not
    approvers: tuple[str, ...] = ()  # the channels that may allow a tool call
    wait: float | None = None  # seconds


def prompted(session: Session, how: Answering) -> Json | None:
    """What to print for an event that opens a dialog."""
    return _Prompting(session, prompt_of(session.event, session.words), how).run()


def planned(session: Session, plan: str, how: Answering) -> Json | None:
    """The same for a turn that has ended with a plan."""
    return _Prompting(session, plan_prompt(plan, session.words), how).run()


class _Prompting:
    def __init__(self, session: Session, prompt: Prompt, how: Answering) -> None:
        self._session, self._prompt, self._how = session, prompt, how
        event, since = session.event, session.words.time_of_day()
        texts = fit_to_show(prompt.text), fit_to_show(prompt.body)
        self._waiter = Waiter(
            os.urandom(4).hex(), event.who, prompt.tool, prompt.call, *texts, since, at=time.time()
        )
        if event.kind != "Notification":
            self._waiter = self._waiter._replace(echo_by=time.time() + life.ECHO_WITHIN)
        self._beside = session.dialect.asks_beside_hook(event)

    def run(self) -> Json | None:
        session, how = self._session, self._how
        offered = how.holds or how.approvers or (how.answers and self._beside)
        early = session.event.kind == "PreToolUse" and session.dialect.asks_twice
        if early:  # the phone must not ring until it is known whether it can answer
            session.ring_after = max(session.ring_after, _WAITER_WITHIN)
        elif offered and self._prompt.sort != "notice":
            return self._by_phone()
        self._leave_to_terminal()
        return None

    def _leave_to_terminal(self) -> None:
        session = self._session
        with session.changing() as state:
            known = session.dialect.may_echo(session.event) and life.take_echo(state, time.time())
            if session.takes_events(state) and not known:
                self._join(state)

    def _join(self, state: State) -> None:
        after = max(self._session.ring_after, _SIDE_BY_SIDE)
        life.outlive(state, self._waiter, after, self._session.dialect)
        life.wait(state, self._waiter)

    def _by_phone(self) -> Json | None:
        from fold.gateway.agents.hooks.phone import Outcome, Phone
        from fold.gateway.sdk.asking import signals_deferred

        session, prompt, parent = self._session, self._prompt, os.getppid()
        if prompt.sort == "permission" and self._is_granted():
            with session.file.changing() as state:
                state.let_run(self._waiter)
            return specific(session.event, decision={"behavior": "allow"})
        phone, able = Phone(session, self._how.approvers), False
        try:
            able = phone.can_take(prompt)
        finally:
            if not able:
                self._leave_to_terminal()
        if not able:
            return None

        def over() -> bool:
            waiting = any(w.id == self._waiter.id for w in session.file.latest().waiters)
            return not waiting or signalled() or os.getppid() != parent

        outcome = Outcome()
        with signals_deferred() as signalled:
            try:
                outcome = phone.put(prompt, *self._times(), self._showing, over)
            finally:
                session.holding = outcome.output is not None
                with session.changing() as state:
                    echo_by = time.time() + life.ECHO_WITHIN  # its dialog may open only now
                    left = self._waiter._replace(item="", quiet=phone.dismissed, echo_by=echo_by)
                    first = state.change(left)
                    # The agent ends its hook when the person says no at the terminal.
                    if session.holding or signalled() or os.getppid() != parent:
                        state.remove(self._waiter)
                    if first and outcome.allows:
                        state.let_run(self._waiter)
                    if first and session.holding:
                        state.granted += outcome.granted
                        state.untold += outcome.untold
        return outcome.output if first else None

    def _times(self) -> tuple[float, int]:
        """How long the hook waits, and how much of that passes before the phone rings."""
        at_the_desk = self._beside and desk.status_file(self._session.event)
        wait = self._how.wait or (LONG_WAIT if at_the_desk else HOLDING_WAIT)
        return wait, min(self._session.ring_after, int(wait / 2)) if self._beside else 0

    def _showing(self, item: str) -> None:
        first, self._waiter = not self._waiter.item, self._waiter._replace(item=item)
        with self._session.changing() as state:
            if first and self._session.takes_events(state):
                self._join(state)
            state.change(self._waiter)

    def _is_granted(self) -> bool:
        from fold.gateway.agents.hooks.grants import grant_for

        session = self._session
        marks = grant_for(session.event, session.dialect, session.words).marks
        return bool(self._how.approvers and marks) and {*marks} <= {*session.file.read().granted}


def watch(session: Session) -> None:
    """In the background: end a prompt as soon as the terminal has answered it."""
    event, parent, started = session.event, os.getppid(), time.monotonic()
    prompt = prompt_of(event, session.words)

    def until(found: Callable[[], T], seconds: float = LONG_WAIT) -> T:
        while not (result := found()) and os.getppid() == parent:
            if time.monotonic() - started > seconds:
                break
            time.sleep(_LOOK_EVERY)
        return result

    def alike() -> list[Waiter]:
        key = event.who, prompt.tool, prompt.call
        return [w for w in session.file.latest().waiters if (w.who, w.tool, w.call) == key]

    def current() -> Waiter | None:
        return next((w for w in alike() if w.id == waiter.id), None)

    if not (found := until(alike, _WAITER_WITHIN)):
        return
    waiter = found[-1]
    if not session.dialect.asks_beside_hook(event):  # no dialog shows while the phone has it
        until(lambda: not ((now := current()) and now.item))
    if not (look := desk.look_for(event)):
        return
    if not until(lambda: not current() or look() != "open"):
        return
    with session.changing() as state:
        if any(w.id == waiter.id for w in state.waiters):
            state.let_run(waiter)
    time.sleep(_TURN_ENDS_WITHIN)
    with session.changing() as state:
        if (state.phase, event.who, look()) == ("working", MAIN, "interrupted"):
            state.phase = "interrupted"


def listen(session: Session) -> str:
    """Wait for replies to an agent that has stopped, until a later listener takes over."""
    mark, token = session.backend.scratch(make=True) / f"listener.{session.name}", os.urandom(8)
    replace_file(mark, token)
    parent, replies = os.getppid(), ""

    def heard() -> bool:
        nonlocal replies
        with session.file.changing() as state:
            if state.idle and state.phase != "new":
                replies = session.take(state, idle=True)
        return bool(replies)

    def relieved() -> bool:
        ended = session.file.latest().phase == "ended"
        return ended or content(mark) != token or os.getppid() != parent

    session.backend.watch(heard, time.monotonic() + LONG_WAIT, relieved)
    if content(mark) == token:
        mark.unlink(missing_ok=True)
    if replies:
        with session.changing():
            pass  # it is at work again
    return replies
