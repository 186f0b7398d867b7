"""A home's small files, by name: keys, tokens, attachments. A team keeps them in its database."""

import json
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, ExitStack, contextmanager
from datetime import UTC, datetime
from pathlib import Path
from typing import TypeVar

from fold.gateway.base.files import content, locked, replace_file
from fold.gateway.base.paths import HomePaths
from fold.kernel.errors import FoldError, Json

T = TypeVar("T")


class SmallFiles:
    """A name is a path within the home. Broken surroundings are a `FoldError`."""

    def __init__(self, home: HomePaths) -> None:
        self._home = home

    def read(self, name: str) -> bytes | None:
        with self._home.using():
            return content(self._home.path / name)

    def write(self, name: str, data: bytes) -> None:
        path = self._home.path / name
        with self._home.using():
            self._home.folder(path.parent)
            replace_file(path, data)

    def read_json(self, name: str, newest: int, parse: Callable[[Json], T], cure: str) -> T | None:
        """A file of tokens or keys, in any format up to `newest`; None if there is no file."""
        if (data := self.read(name)) is None:
            return None
        where = self.where(name)
        try:
            if (stored := json.loads(data))["format"] > newest:
                message = f"{where} has format {stored['format']}; upgrade Fold to read it."
                raise FoldError("format_too_new", message, target=where)
            return parse(stored)
        except (ValueError, KeyError, TypeError, AttributeError):
            message = f"{where} is damaged; {cure}."
            raise FoldError("tokens_damaged", message, target=where) from None

    def write_json(self, name: str, version: int, **fields: object) -> None:
        self.write(name, f"{json.dumps({'format': version, **fields}, indent=2)}\n".encode())

    def remove(self, name: str) -> None:
        with self._home.using():
            (self._home.path / name).unlink(missing_ok=True)

    def written(self, name: str) -> datetime | None:
        with self._home.using():
            try:
                return datetime.fromtimestamp((self._home.path / name).stat().st_mtime, UTC)
            except FileNotFoundError:
                return None

    def path(self, name: str) -> Path:
        """Where this machine can read it, if it exists."""
        return self._home.path / name

    def where(self, name: str) -> str:
        """For a message."""
        return str(self._home.path / name)

    @contextmanager
    def editing(self, lock: str) -> Iterator["SmallFiles"]:
        """These files under a lock, so that one can be read and written back safely."""
        with self.turn(lock):
            yield self

    def turn(self, name: str) -> AbstractContextManager[object]:
        """Take one of the home's locks, against threads and processes."""
        held = ExitStack()
        with self._home.using():
            held.enter_context(locked(self._home.folder(self._home.run) / f"{name}.lock"))
        return held
