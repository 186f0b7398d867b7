"""Finding a file again after it, or a folder above it, has been renamed."""

import os
import sys
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

# On Windows an open file can be neither moved nor replaced, so there it is looked for instead.
_CAN_HOLD = sys.platform != "win32"


class Tracker:
    def __init__(self) -> None:
        self._seen: os.stat_result | None = None
        self._held: int | None = None  # the file, kept open so that the system can say where it is

    def watch(self, path: Path) -> None:
        """Track the file that is at that path now; with none there, the same one as before."""
        with suppress(OSError):
            held = os.open(path, os.O_RDONLY) if _CAN_HOLD else None
            seen = os.stat(path if held is None else held)
            self.close()
            self._held, self._seen = held, seen

    def moved_from(self, path: Path) -> Path | None:
        """Where the file is now, unless it has been deleted, or set aside under another ending."""
        with suppress(OSError):
            for place in _near(path) if self._held is None else [_path_of(self._held)]:
                in_use = place.suffix == ".json" and not any(map(_is_trash, place.parts))
                if in_use and self._is_at(place):
                    return place
        return None

    def close(self) -> None:
        if self._held is not None:
            os.close(self._held)
        self._held = self._seen = None

    def _is_at(self, place: Path) -> bool:
        with suppress(OSError):
            if self._seen and os.path.samestat(found := place.lstat(), self._seen):
                # The number of a file that is not held passes to another once it is deleted.
                return self._held is not None or found.st_mtime_ns == self._seen.st_mtime_ns
        return False


def _near(path: Path) -> Iterator[Path]:
    """The places that one rename, or a move by one folder, could have taken a file to."""
    left = next((folder for folder in path.parents if folder.is_dir()), path.parent)
    if left == path.parent:
        for folder, pattern in ((left, "*.json"), (left.parent, "*.json"), (left, "*/*.json")):
            yield from folder.glob(pattern)
        yield from (sibling / path.name for sibling in left.parent.iterdir())
    else:
        below = path.relative_to(left).parts[1:]
        yield from (renamed.joinpath(*below) for renamed in left.iterdir())


def _path_of(descriptor: int) -> Path:
    if sys.platform == "darwin":
        import fcntl

        found = fcntl.fcntl(descriptor, fcntl.F_GETPATH, bytes(1024))
        return Path(os.fsdecode(found.rstrip(b"\0")))
    return Path(f"/proc/self/fd/{descriptor}").readlink()


def _is_trash(name: str) -> bool:
    return name == "Trash" or name.lower().startswith((".trash", "$recycle.bin"))
