"""`file://PATH`: messages in a file, for a script, a widget or another agent to read."""

import json
import os
import re
from collections.abc import Iterator
from pathlib import Path
from urllib.parse import unquote

from fold.channels.api import Checked, Failed, Limits, Message, Sent, Settings
from fold.channels.options import Options, parse_options
from fold.kernel.document import Span, markdown, plain


class FileChannel:
    """A `.jsonl` file gains a line for each message. Any other file gains its text, except
    that a rendering with an exact form, or one kept current, replaces the whole file."""

    limits = Limits(title=200, edits=True, files={"*": 1 << 30})
    secrets = ()

    def __init__(self, settings: Settings) -> None:
        parse_options(settings, Options)
        # `file:///C:/x` names a drive, not a folder under the root.
        place = re.sub(r"^/(?=[A-Za-z]:)", "", unquote(settings.url.partition("://")[2]))
        self._path = Path(place.removeprefix("localhost")).expanduser()
        if not self._path.is_absolute() or place.endswith("/") or self._path.is_dir():
            problem = (
                "must name a file by its whole path, as in file:///tmp/fold.txt or file://~/x."
            )
            raise settings.error("url", problem)
        self.marks = markdown if self._path.suffix == ".md" else plain

    def send(self, message: Message, *, key: str) -> Sent | Failed:
        return self._write(message, key, "send")

    def clear(self, message: Message, *, key: str) -> Sent | Failed:
        return self._write(message, key, "clear")

    def check(self) -> Iterator[Checked | Failed]:
        folder = next(parent for parent in self._path.parents if os.path.exists(parent))
        needed = (folder, *[self._path] * os.path.exists(self._path))
        if folder.is_dir() and all(os.access(path, os.W_OK) for path in needed):
            yield Checked(f"{self._path} can be written.")
        else:
            cure = f"Check that {folder} is a folder, and that you may write in it."
            yield Failed("unwritable", f"{self._path} cannot be written. {cure}")

    def close(self) -> None:
        pass

    def _write(self, message: Message, key: str, action: str) -> Sent | Failed:
        title = self.marks(Span(message.title, strong=True))
        text = message.exact or f"{title}\n{message.text}".strip("\n")
        # A file that only repeats the exact form is written once, under this path's name.
        side = None if message.file and message.file.data == f"{text}\n".encode() else message.file
        try:
            self._path.parent.mkdir(parents=True, exist_ok=True)
            if side:
                _replace(self._path.with_name(Path(side.name).name), side.data)
            if self._path.suffix == ".jsonl":
                self._append(json.dumps(message.to_json(action, key), ensure_ascii=False) + "\n")
            elif side and side.name == self._path.name:
                pass  # the file itself is what this path was meant for
            elif message.exact or message.current:
                _replace(self._path, f"{text}\n".encode())
            else:
                self._append(f"{text}\n\n")
        except OSError as error:
            return Failed("unwritable", f"Cannot write {self._path}: {error.strerror}.")
        return Sent()

    def _append(self, text: str) -> None:
        with open(self._path, "a", encoding="utf-8", opener=_private) as file:
            file.write(text)


def _private(path: str, flags: int) -> int:
    return os.open(path, flags, 0o600)


def _replace(path: Path, data: bytes) -> None:
    """A reader finds the old content or the new, never half."""
    draft = path.with_name(f".{path.name}.{os.getpid()}")
    with open(draft, "wb", opener=_private) as file:
        file.write(data)
    draft.replace(path)
