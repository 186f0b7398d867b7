"""Editing another program's settings, so that all but Fold's own entries stay as they were."""

import json
import re
import tomllib
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from fold.gateway.base.files import content, decode
from fold.gateway.base.swapping import remove_unchanged, replace_unchanged
from fold.kernel.errors import FoldError, Json

Change = Callable[[Json], list[str]]
"""Alters the settings in place, and says how. It raises ValueError for ones that it cannot use."""

# A table of ours, up to its last line that is neither blank nor a comment on the next table.
_BODY = r"[^\n]*(?:\n|\Z)(?:(?:[ \t]*(?:#[^\n]*)?\r?\n)*[ \t]*[^\s#\[][^\n]*(?:\n|\Z))*"
_SERVER = re.compile(rf"^\[mcp_servers\.fold\]{_BODY}", re.MULTILINE)
_WITH_SUBTABLES = re.compile(rf"(?:^\r?\n)?^\[mcp_servers\.fold[\].]{_BODY}", re.MULTILINE)


@dataclass(frozen=True, slots=True)
class Edit:
    path: Path
    before: bytes | None  # None: there is no such file
    after: bytes | None
    said: tuple[str, ...] = ()  # only our own entries: the rest of a file may hold secrets
    within: Path | None = None  # a folder of ours, which goes once it is empty

    def apply(self) -> None:
        try:
            done = self._remove() if self.after is None else self._write(self.after)
        except OSError as error:
            raise unusable(self.path, f"cannot be written: {error.strerror}") from None
        if not done:
            raise unusable(self.path, "changed just now; run this again")

    def _write(self, data: bytes) -> bool:
        real = self.path.resolve()  # a link into someone's dotfiles stays a link
        real.parent.mkdir(parents=True, exist_ok=True)
        return replace_unchanged(real, data, self.before, mode=0o600)

    def _remove(self) -> bool:
        if not (self.path.exists() and remove_unchanged(self.path, self.before)):
            return False
        for folder in self.path.parents:
            if self.within and folder.is_relative_to(self.within):
                with suppress(OSError):
                    folder.rmdir()
        return True


def unusable(path: Path, problem: str) -> FoldError:
    return FoldError("settings_unusable", f"{path} {problem}.", target=str(path))


def read(path: Path) -> bytes | None:
    try:
        return content(path)
    except OSError as error:
        raise unusable(path, f"cannot be read: {error.strerror}") from None


def table(settings: Json, key: str) -> Json:
    found = settings.setdefault(key, {})
    if not isinstance(found, dict):
        raise ValueError(f"has a {key} that is not an object; correct it")
    return found


def edit_json(path: Path, change: Change) -> Edit:
    def rewrite(text: str) -> tuple[str, list[str]]:
        settings = json.loads((text.strip() and text) or "{}")
        if not isinstance(settings, dict):
            raise ValueError("does not hold a JSON object; correct it")
        said, indent = change(settings), re.search(r"\n([ \t]+)\S", text)
        new = json.dumps(settings, ensure_ascii=False, indent=indent[1] if indent else 2)
        new += "\n" * (text.endswith("\n") or not text)
        return new.replace("\n", _line_end(text)) if settings else "", said

    return _edit(path, rewrite, "{}\n")


def edit_toml(path: Path, change: Change) -> Edit:
    """Only `[mcp_servers.fold]` is rewritten, as text, so comments and layout stay."""

    def rewrite(text: str) -> tuple[str, list[str]]:
        settings = tomllib.loads(text)
        if not (said := change(settings)):
            return text, said
        server = settings.get("mcp_servers", {}).get("fold")
        new = _with_server(text, server) if server else _WITH_SUBTABLES.sub("", text)
        with suppress(tomllib.TOMLDecodeError):
            if {"mcp_servers": {}} | tomllib.loads(new) == {"mcp_servers": {}} | settings:
                return new, said
        raise ValueError("cannot be edited safely; give each server a [mcp_servers.NAME] table")

    return _edit(path, rewrite, "")


def _with_server(text: str, server: Json) -> str:
    end, found = _line_end(text), _SERVER.search(text)
    block = found[0].rstrip("\r\n") + end if found else f"[mcp_servers.fold]{end}"
    for key in ("command", "args", "tool_timeout_sec"):
        line = f"{key} = {json.dumps(server[key], ensure_ascii=False)}{end}"
        old = re.search(rf"^{key} *= *(\[[^\]]*\])?.*\n", block, re.MULTILINE)
        block = block.replace(old[0], line, 1) if old else block + line
    if found:
        return text[: found.start()] + block + text[found.end() :]
    return text + end * (bool(text) + (text[-1:] not in ("", "\n"))) + block


def _line_end(text: str) -> str:
    return "\r\n" if "\r\n" in text else "\n"


def _edit(path: Path, rewrite: Callable[[str], tuple[str, list[str]]], empty: str) -> Edit:
    before = read(path)
    try:
        text, said = rewrite(decode(before or b""))
    except (json.JSONDecodeError, tomllib.TOMLDecodeError) as error:
        raise unusable(
            path, f"cannot be parsed: {error}. Correct it; nothing was changed"
        ) from None
    except (ValueError, TypeError) as error:
        raise unusable(path, f"{error}. Nothing was changed") from None
    if not said:
        return Edit(path, before, before)
    after = (text or empty).encode(errors="backslashreplace")
    return Edit(path, before, after if text or path.is_symlink() else None, tuple(said))
