"""The list of canvases across folders, kept in the home. Losing it loses no canvas."""

import hashlib
import json
import os
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path

from filelock import FileLock
from pydantic import Field, ValidationError

from fold.gateway.apps.canvas import storage
from fold.gateway.apps.canvas.document import AgentId, Strict, new_id
from fold.gateway.apps.canvas.words import Json, Problem, reason

_FORMAT = 2


class Entry(Strict):
    file: str
    name: str = ""
    opened_at: float = 0
    listed: bool = True  # one taken off the list is remembered, for replies that are on their way
    # A canvas keeps its id when its file moves. Format 1 has none: there, it is the path's.
    id: str = Field(default_factory=lambda entry: id_of(entry["file"]), pattern=r"^[0-9a-f]{12}$")
    stamp: str | None = None  # tells the file, as it was last saved, under another name


class Listing(Strict):
    fold_canvases: int = _FORMAT
    default_agent: AgentId | None = None
    canvases: list[Entry] = Field(default_factory=list)


def id_of(file: Path | str) -> str:
    """A canvas's id comes from its first path, so that a copied file is another canvas."""
    return hashlib.sha256(os.fsencode(file)).hexdigest()[:12]


def _stamp(file: Path) -> str | None:
    try:
        found = file.stat()
    except OSError:
        return None
    return f"{found.st_size} {found.st_mtime_ns}"


def entry_view(entry: Entry) -> Json:
    return {
        "id": entry.id,
        "name": entry.name,
        "folder": os.path.dirname(entry.file),
        "file": entry.file,
        "opened_at": entry.opened_at,
        "missing": not os.path.isfile(entry.file),
    }


def _id_for(file: Path, entries: list[Entry]) -> str:
    """The id of the canvas at that path, or of the one that was moved there, or a free one."""
    stamp = _stamp(file)
    here = (e for e in entries if e.file == str(file))
    moved = (e for e in entries if stamp and e.stamp == stamp and not os.path.lexists(e.file))
    if entry := next(here, None) or next(moved, None):
        return entry.id
    id, taken = id_of(file), {entry.id for entry in entries}
    while id in taken:
        id = id_of(id)
    return id


class CanvasList:
    """A list that cannot be read or written is reported, and goes on in memory."""

    def __init__(self, folder: Path, report: Callable[[Problem], None]) -> None:
        self._path = folder / "canvases.json"
        self._report = report
        self._listing = Listing()
        self._in_memory = False

    def entries(self) -> list[Entry]:
        listed = (entry for entry in self._read().canvases if entry.listed)
        return sorted(listed, key=lambda entry: -entry.opened_at)

    def find(self, id: str) -> Entry | None:
        return next((entry for entry in self._read().canvases if entry.id == id), None)

    def id_for(self, file: Path) -> str:
        return _id_for(file, self._read().canvases)

    def default_agent(self) -> AgentId | None:
        return self._read().default_agent

    def set_default_agent(self, agent: AgentId) -> None:
        with self._changing() as listing:
            listing.default_agent = agent

    def remember(self, file: Path, name: str, id: str | None = None) -> str:
        """Put a canvas first on the list, and give its id. With `id`, that canvas is now here."""
        with self._changing() as listing:
            id = id or _id_for(file, listing.canvases)
            others = [e for e in listing.canvases if e.file != str(file) and e.id != id]
            entry = Entry(file=str(file), name=name, opened_at=time.time(), id=id)
            entry.stamp = _stamp(file)
            listing.canvases = [entry, *others]
        return id

    def restamp(self, id: str) -> None:
        with self._changing() as listing:
            for entry in listing.canvases:
                if entry.id == id:
                    entry.stamp = _stamp(Path(entry.file))

    def set_listed(self, id: str, listed: bool) -> None:
        with self._changing() as listing:
            for entry in listing.canvases:
                if entry.id == id:
                    entry.listed = listed

    def _read(self) -> Listing:
        try:
            if not self._in_memory:
                self._load()
        except Problem as problem:
            self._report(problem)
            self._in_memory = True
        return self._listing

    def _load(self) -> None:
        if not os.path.exists(self._path):
            return
        data = storage.read_bytes(self._path)
        try:
            found = storage.versioned(self._path, data, "fold_canvases", _FORMAT)
            self._listing = Listing.model_validate(found | {"fold_canvases": _FORMAT})
        except (Problem, ValidationError) as error:
            if isinstance(error, Problem) and error.code == "newer":
                raise
            aside = self._path.with_name(f"canvases-damaged-{new_id()}.json")
            with storage.writing(aside):
                self._path.rename(aside)
            self._report(Problem("list_damaged", path=aside))

    @contextmanager
    def _changing(self) -> Iterator[Listing]:
        lock = FileLock(self._path.with_suffix(".lock"), timeout=5)
        failure: OSError | Problem | None = None
        try:
            try:
                lock.acquire()
                self._load()
            except (OSError, Problem) as error:
                failure = error
            yield self._listing
            try:
                if not failure:
                    data = json.dumps(self._listing.model_dump(), indent=1).encode()
                    storage.write_whole(self._path, data, 0o600)
            except OSError as error:
                failure = error
        finally:
            lock.release()
        self._in_memory = failure is not None
        if isinstance(failure, OSError):
            failure = Problem("unwritable", path=self._path, reason=reason(failure))
        if failure:
            self._report(failure)
