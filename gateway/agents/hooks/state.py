"""What is known of one session between its hooks, each of which is a process of its own."""

import json
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import NamedTuple

from fold.gateway.base.files import locked, replacing

_FORMAT = 1
_KEPT = 30 * 24 * 3600  # seconds for which the files of a session outlast its last event


class Waiter(NamedTuple):
    """A prompt that the agent, or one of its subagents, is waiting on."""

    id: str
    who: str
    tool: str  # empty if the agent did not say
    call: str  # tells it from the tool's other calls
    text: str
    body: str
    since: str  # a time of day, for the person
    item: str = ""  # its own question, while the phone can answer it
    quiet: bool = False  # the person has waved it away, or has been rung for it
    at: float = 0  # when it came, in seconds since the epoch
    echo_by: float = 0  # until when a bare notice of a dialog is taken to be about this one


class State:
    def __init__(self) -> None:
        self.phase = "new"  # then ready, working, stopped, interrupted, failed or ended
        self.said = ""  # its last message, or its error
        self.tasks: dict[str, str] = {}  # what runs in the background, by id
        self.waiters: list[Waiter] = []  # in line
        self.rings_at = 0.0  # for the first that only the terminal can answer
        self.running: list[list[str]] = []  # calls past their prompts, as who, tool and call
        self.turns = 0  # how often in a row it has been kept from stopping
        self.granted: list[str] = []  # what is allowed for this run, where the agent cannot keep it
        self.untold = ""  # words that came with an approval
        self.wishes = ""  # the person's, as the agent last heard them
        self.pieces: dict[str, int] = {}  # of a long reply: how many it has heard
        # Replies whose acknowledgement has had no answer yet: its batch's id, and each one's line.
        self.taking: tuple[str, dict[str, str]] | None = None

    @property
    def idle(self) -> bool:
        return self.phase not in ("working", "ended")

    def change(self, waiter: Waiter) -> bool:
        """Returns False if it waits no longer."""
        self.waiters = [waiter if each.id == waiter.id else each for each in self.waiters]
        return waiter in self.waiters

    def drop(self, who: str) -> None:
        self.waiters = [waiter for waiter in self.waiters if waiter.who != who]
        self.running = [call for call in self.running if call[0] != who]

    def let_run(self, waiter: Waiter) -> None:
        """Its call has an end to come, which must not be taken for that of an identical one."""
        self.remove(waiter)
        if waiter.tool and waiter.call:
            self.running.append([waiter.who, waiter.tool, waiter.call])

    def remove(self, waiter: Waiter) -> None:
        self.waiters = [each for each in self.waiters if each.id != waiter.id]


class StateFile:
    """It is only a cache of what the events said. A lost one is made anew by the next turn."""

    def __init__(self, folder: Path, session: str) -> None:
        self._path, self._lock = (folder / f"session.{session}.{end}" for end in ("json", "lock"))
        self.catching_up = self._path.with_suffix(".late")  # locked while a gateway is awaited
        self._last: tuple[object, State] = (None, State())

    def read(self) -> State:
        state = State()
        with suppress(OSError, ValueError, TypeError, KeyError):
            saved = json.loads(self._path.read_bytes())
            if saved["format"] == _FORMAT:
                saved["waiters"] = [Waiter(*values) for values in saved["waiters"]]
                vars(state).update({name: saved[name] for name in vars(state) if name in saved})
        return state

    def latest(self) -> State:
        """For a loop: the file is read only when it has changed."""
        with suppress(OSError):
            found = self._path.stat()
            if (stamp := (found.st_ino, found.st_mtime_ns, found.st_size)) != self._last[0]:
                self._last = stamp, self.read()
        return self._last[1]

    @contextmanager
    def changing(self) -> Iterator[State]:
        """Hooks run side by side, and take turns here. The state is kept even if Fold fails."""
        with locked(self._lock):
            state = self.read()
            before = _encoded(state)
            try:
                yield state
            finally:
                if (after := _encoded(state)) != before:
                    # Replies may be acknowledged by now, and must get through.
                    with suppress(OSError), replacing(self._path, synced="nothing") as file:
                        file.write(after)

    def sweep(self) -> None:
        """Remove the files of sessions that are long gone."""
        for path in self._path.parent.glob("session.*.json"):
            with suppress(OSError):
                if time.time() - path.stat().st_mtime > _KEPT and path != self._path:
                    path.unlink()
                    path.with_suffix(".lock").unlink()
                    path.with_suffix(".late").unlink()


def _encoded(state: State) -> bytes:
    return json.dumps({"format": _FORMAT, **vars(state)}).encode()
