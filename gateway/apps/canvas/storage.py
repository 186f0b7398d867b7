"""The canvas file: found in its folder, read whole or refused, and replaced whole."""

import json
import secrets
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from pydantic import ValidationError

from fold.gateway.apps.canvas.document import FORMAT, Canvas
from fold.gateway.apps.canvas.words import Json, Problem, reason
from fold.gateway.base.files import replacing, sync_folder

SUFFIX = ".canvas.json"


def write_whole(path: Path, data: bytes, mode: int = 0o666) -> None:
    """Leave the old file or the new one, whatever happens. An old one keeps its permissions."""
    with replacing(path, mode=mode, keep_mode=True, synced="content") as file:
        file.write(data)
    with suppress(OSError):  # some network disks cannot sync a folder
        sync_folder(path.parent)


@contextmanager
def writing(path: Path) -> Iterator[None]:
    """An `OSError` inside becomes the problem that `path` cannot be written."""
    try:
        yield
    except OSError as error:
        raise Problem("unwritable", path=path, reason=reason(error)) from None


def read_bytes(path: Path) -> bytes:
    try:
        return path.read_bytes()
    except OSError as error:
        raise Problem("unreadable", path=path, reason=reason(error)) from None


def versioned(path: Path, data: bytes, key: str, known: int) -> Json:
    """The JSON object in a file, if `key` gives a format that this release reads."""
    try:
        found = json.loads(data)
    except (ValueError, RecursionError) as error:
        raise Problem("damaged", path=path, detail=error) from None
    version = found.get(key) if isinstance(found, dict) else None
    if type(version) is not int or version < 1:
        raise Problem("damaged", path=path, detail=f"{key}: {version!r}")
    if version > known:
        raise Problem("newer", path=path, found=version, known=known)
    return dict(found)


def first_error(error: ValidationError) -> str:
    first = error.errors()[0]
    return ": ".join(filter(None, (".".join(map(str, first["loc"])), first["msg"])))


def parse(path: Path, data: bytes) -> Canvas:
    found = versioned(path, data, "fold_canvas", FORMAT)
    try:
        canvas = Canvas.model_validate(found)
        encode(canvas)  # half a character reads as JSON, and could never be saved
    except ValidationError as error:
        raise Problem("damaged", path=path, detail=first_error(error)) from None
    except ValueError as error:
        raise Problem("damaged", path=path, detail=error) from None
    return canvas


def canvases_in(folder: Path) -> list[Path]:
    """Newest first. A link is left out: the folder of a canvas is where its file really is."""
    found = (p for p in folder.glob(f"*{SUFFIX}") if p.is_file() and not p.is_symlink())
    return sorted(found, key=lambda path: path.stat().st_mtime, reverse=True)


def create(folder: Path, canvas: Canvas) -> Path:
    with writing(path := fresh_name(folder)):
        write_whole(path, encode(canvas))
    return path


def fresh_name(folder: Path) -> Path:
    return folder / f"fold-{secrets.token_hex(4)}{SUFFIX}"


def encode(canvas: Canvas) -> bytes:
    # Agents read this file, so what is unset stays out of their way.
    body = canvas.model_dump_json(indent=1, exclude_defaults=True, exclude={"fold_canvas"})
    return f'{{\n "fold_canvas": {FORMAT},{body[1:]}\n'.encode()
