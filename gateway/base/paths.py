"""Where one person's files are: the folder that is their home, and what is in it."""

import os
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path

from fold.kernel.errors import FoldError

# For a user with no home folder, as in a container. Any use of it fails.
_NOWHERE = Path(os.devnull, "fold")


class HomePaths:
    def __init__(self, path: str | os.PathLike[str] | None = None, url: str | None = None) -> None:
        """With `url`, the state is at that gateway, and the folder holds only this side's marks."""
        self.url = url
        chosen = path or os.environ.get("FOLD_HOME") or _data_folder() / "fold"
        path = os.path.expanduser(chosen)
        self.path = _NOWHERE if path.startswith("~") else Path(path).absolute()
        self.log = self.path / "events.jsonl"
        self.config = self.path / "fold.toml"
        self.ledger = self.path / "ledger.sqlite"
        self.key = self.path / "signing.key"
        self.attachments = self.path / "attachments"
        self.files = self.path / "files"  # those that items carry
        self.cache = self.path / "cache"  # all of it may be deleted at any time
        self.run = self.path / "run"  # locks, and the ways to reach a running gateway
        self.waiting = self.run / "waiting"  # the commands that wait for the index, in order
        self.before_first_use: Callable[[], None] | None = None  # of the log
        self.stands_in_line = False  # this command takes a place among them, if there are any

    def folder(self, path: Path | None = None) -> Path:
        """The home, or a folder in it, created if need be and readable by its owner alone."""
        self.path.mkdir(mode=0o700, parents=True, exist_ok=True)
        if path:
            path.mkdir(mode=0o700, exist_ok=True)
        return path or self.path

    @contextmanager
    def using(self) -> Iterator[None]:
        try:
            yield
        except OSError as error:
            raise self.unusable(error) from None

    def unusable(self, error: OSError) -> FoldError:
        if self.path == _NOWHERE:
            message = "This user has no home folder; set FOLD_HOME, or give --home DIR."
            return FoldError("home_unusable", message, target="~")
        return FoldError(
            "home_unusable",
            f"Cannot use {error.filename or self.path}: {error.strerror or error}. "
            "Check its permissions and the free space, or choose another home with --home.",
            target=str(error.filename or self.path),
        )


def _data_folder() -> Path:
    # platformdirs gives the same three answers, and would add a fifth to every `fold commit`.
    if sys.platform == "win32":
        return Path(os.environ.get("LOCALAPPDATA") or "~/AppData/Local")
    if sys.platform == "darwin":
        return Path("~/Library/Application Support")
    return Path(os.environ.get("XDG_DATA_HOME") or "~/.local/share")
