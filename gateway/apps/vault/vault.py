"""A vault: its notes, and the one place that writes them."""

import hashlib
import re
import sys
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from datetime import date, datetime
from functools import cached_property
from pathlib import Path, PurePath
from typing import Any, Final

from fold import FoldError
from fold.gateway.apps.vault import disk, layout, rules, yamlread, yamlwrite
from fold.gateway.apps.vault.config import Config
from fold.gateway.apps.vault.faults import Fault, Unreadable, translated
from fold.gateway.apps.vault.habits import Habits, read_habits
from fold.gateway.apps.vault.memo import Memo
from fold.gateway.apps.vault.note_cache import NoteCache, scan
from fold.gateway.apps.vault.notes import Note, parse, split
from fold.gateway.apps.vault.rules import Writer
from fold.gateway.apps.vault.settings import NoteSettings
from fold.gateway.apps.vault.text import decode, unix_lines
from fold.gateway.apps.vault.words import Words
from fold.gateway.base.text import storable

__all__ = ["MACHINE", "PERSON", "Note", "Vault", "Writer"]

MACHINE: Final = "machine"
PERSON: Final = "person"  # their own command, reply or tap


class Vault:
    """Writes raise `FoldError`: `never` (with `details["rule"]`), `edit_conflict`, `note_exists`,
    `bad_note`, `bad_path` or `vault_unwritable`. The file is then as it was.
    """

    def __init__(self, root: str | Path, *, quiet: bool = False) -> None:
        """Unless it is `quiet`, each note that is skipped is named on standard error."""
        self.root = Path(root).expanduser().resolve()
        self.config = Config(self.root)
        self.words = Words(self.config.lang)
        self.faults: set[Fault] = set()  # of the notes skipped so far; each is reported once
        self.hidden = frozenset[str]()  # paths; see `hiding`
        self._quiet = quiet
        self._steady: dict[str, str] | None = None

    @cached_property
    def habits(self) -> Habits:
        return read_habits(self.root, self.config.section(NoteSettings).exclude)

    @cached_property
    def _note_cache(self) -> NoteCache:
        return NoteCache(self.root, self.config.zone, self.habits, self.memo("notes"))

    def today(self, now: datetime) -> date:
        return now.astimezone(self.config.zone).date()

    def cache(self, name: str) -> Path:
        """A path for something that can be rebuilt, in a folder that exists and git ignores."""
        folder = self.root / layout.CACHE
        if not (folder / ".gitignore").exists():
            with self._writing(layout.CACHE):
                folder.mkdir(exist_ok=True)
                (folder / ".gitignore").write_text("*\n")
        return folder / name

    def memo(self, name: str) -> Memo:
        return Memo(lambda: self.cache(f"{name}.memo"))

    @contextmanager
    def locked(self, name: str, *, wait: bool = True) -> Iterator[None]:
        """One holder of `name` at a time, across processes. Not re-entrant.

        Raises `FoldError` if it is held and the caller will not `wait`.
        """
        from filelock import FileLock

        with self._writing(layout.CACHE):
            held = FileLock(self.cache(f"{name}.lock")).acquire(blocking=wait)
        with held:
            yield

    def stamps(self) -> dict[str, str]:
        """Every note's path, unread, with a stamp that changes when its file does.

        An empty stamp means that the file is too new to tell: compare `Note.digest`.
        """
        if self._steady is not None:
            return self._steady
        faults: list[Fault] = []
        found = scan(self.root, self.habits, faults)
        self._skip(faults)
        return found

    @contextmanager
    def steady(self) -> Iterator[None]:
        """List the folders once for all the reads inside. This vault's own writes are seen."""
        outer, self._steady = self._steady, self.stamps()
        try:
            yield
        finally:
            self._steady = outer

    @contextmanager
    def hiding(self, paths: frozenset[str]) -> Iterator[None]:
        """Inside, neither `notes` nor this vault's index gives these notes."""
        outer, self.hidden = self.hidden, self.hidden | paths
        try:
            yield
        finally:
            self.hidden = outer

    @contextmanager
    def quietly(self) -> Iterator[None]:
        """Inside, notes are skipped without a word."""
        outer, self._quiet = self._quiet, True
        try:
            yield
        finally:
            self._quiet = outer

    def notes(self, type: str | None = None, **where: object) -> list[Note]:
        """Those whose fields are as in `where`, by path. Bad notes are skipped and reported."""
        faults: list[Fault] = []
        found = self._note_cache.notes(self.stamps(), type, faults)
        self._skip(faults)
        found = [note for note in found if note.path not in self.hidden]
        for name, value in where.items():
            found = [note for note in found if note.fields.get(name) == value]
        return found

    def find(self, id: str, type: str | None = None) -> Note | None:
        """The note with this id, or else this file name."""
        notes = self.notes(type)
        named = (note for note in notes if note.name == id)
        return next((note for note in notes if note.id == id), None) or next(named, None)

    def read(self, path: str | PurePath) -> Note:
        """The note as it is on disk now. Raises `FoldError`: `unknown_note` or `bad_note`."""
        path = disk.relative(self.root, path)
        try:
            return self._note_cache.note(path)
        except FileNotFoundError:
            raise FoldError("unknown_note", f"There is no note {path}.", path=path) from None

    def create(
        self,
        type: str,
        fields: Mapping[str, Any],
        body: str = "",
        *,
        by: Writer,
        now: datetime,
        path: str | None = None,
        replace: bool = False,
    ) -> Note:
        """A new note, in its type's folder under its id, which is made up if `fields` has none.

        With `replace`, it takes the place of one that is there, as far as the rules allow.
        """
        now = now.astimezone(self.config.zone)
        prefix, folder = layout.HOMES.get(type, (type, ""))
        day = fields.get("date") if isinstance(fields.get("date"), date) else now
        folder = folder.format(month=f"{day:%Y-%m}")
        identity = fields.get("id") or (f"daily_{day:%Y%m%d}" if type == "daily" else None)
        seed = repr((fields, body, now))
        with self.locked("write"):
            while not identity:
                seed = hashlib.sha256(seed.encode()).hexdigest()
                identity = f"{prefix}_{now:%Y%m%d}_{seed[:4]}"
                if (self.root / folder / f"{identity}.md").exists():
                    identity = None
            name = re.sub(r'[\\/:*?"<>|\0-\x1f]', "_", identity)
            path = disk.relative(self.root, path or f"{folder}/{name}.md")
            front = {"type": type, "id": identity, "created": now}
            front |= {key: value for key, value in fields.items() if value is not None}
            data = f"---\n{yamlwrite.dump(front)}---\n{_ended(body)}".encode()
            old = self._content(path)
            if old is not None and not replace:
                raise FoldError("note_exists", f"{path} already exists.", path=path)
            self._commit(path, old, data, by)
        return self.read(path)

    def edit(
        self,
        note: Note | str,
        changes: Mapping[str, Any] | None = None,
        *,
        by: Writer,
        now: datetime | None = None,
        body: str | None = None,
        append: str = "",
    ) -> Note:
        """Give top-level fields new values (`None` removes one), and replace or add to the body.

        Comments, order, charset and line ends stay. So does whatever was changed elsewhere since
        `note` was read; if that is something this edit changes, it is an `edit_conflict`.
        `now` goes in `updated`.
        """
        changes = yamlwrite.plain(changes or {})
        path = disk.relative(self.root, note if isinstance(note, str) else note.path)
        with self.locked("write"):
            if (old := self._content(path)) is None:
                raise FoldError("unknown_note", f"There is no note {path}.", path=path)
            current = parse(path, old, self.config.zone, self.habits)
            seen = note if isinstance(note, Note) else current
            for key, value in changes.items():
                if current.fields.get(key) not in (seen.fields.get(key), value):
                    raise _conflict(path, key)
            if body is not None and current.body not in (seen.body, _ended(body)):
                raise _conflict(path, "its text")
            after = {**current.fields, **changes}
            if body is not None and _ended(body) == current.body:
                body = None
            same = all(current.fields.get(key) == value for key, value in changes.items())
            if same and body is None and not append:
                return current
            if now and current.type != "raw":
                after["updated"] = yamlwrite.plain(now.astimezone(self.config.zone))
            if current.type == "spec" and "version" not in changes:
                after["version"] += 1
            self._commit(path, old, _edited(current, old, after, body, append), by)
        return self.read(path)

    def edit_data(self, path: str, changes: Mapping[str, Any], *, by: Writer) -> None:
        """As `edit`, for a YAML file such as the dependency graph. It is made if it is missing."""
        path = disk.relative(self.root, path)
        with self.locked("write"):
            old = self._content(path)
            try:
                saved = decode(old or b"")
                before = yamlread.load(saved.text) or {}
                text = yamlwrite.change(saved.text, before, {**before, **yamlwrite.plain(changes)})
            except (ValueError, TypeError) as error:
                fault = Fault(path, getattr(error, "line", 1), "bad_yaml", str(error))
                raise Unreadable(fault) from None
            self._commit(path, old, saved.encode(text), by)

    def write_file(self, path: str | PurePath, data: str | bytes, *, by: Writer) -> Path:
        """Write or replace a whole file: a report, a packet, a log. The same rules hold."""
        path = disk.relative(self.root, path)
        new = storable(data).encode() if isinstance(data, str) else data
        with self.locked("write"):
            self._commit(path, self._content(path), new, by)
        return self.root / path

    def remove(self, path: str | PurePath, *, by: Writer) -> None:
        path = disk.relative(self.root, path)
        with self.locked("write"):
            self._commit(path, self._content(path), None, by)

    def _commit(self, path: str, old: bytes | None, new: bytes | None, by: Writer) -> None:
        if old == new:
            return
        rules.check_place(path, old, new, by)
        is_note = path.lower().endswith(".md") and not layout.within(path, *layout.NOT_NOTES)
        if is_note:
            before = self._replaced(path, old, by)
            after = None if new is None else parse(path, new, self.config.zone, self.habits)
            rules.check_note(before, after, by, lambda: self.notes("error"))
        with self._writing(path):
            if old is not None and is_note and layout.type_at(path) == "spec":
                self._snapshot(path, old)
            if not disk.replace(self.root / path, new, old):
                raise _conflict(path, "it")
        if is_note and self._steady is not None:
            self._steady[path] = ""

    def snapshot_spec(self) -> None:
        """The spec is edited in Obsidian, so each version is kept when it is first seen."""
        for note in self.notes("spec"):
            if layout.type_at(note.path) == "spec":
                self._snapshot(note.path, (self.root / note.path).read_bytes())

    def _snapshot(self, path: str, data: bytes) -> None:
        """Keep this version of a spec note in its history, unless it is the newest there."""
        name = PurePath(path).stem
        kept = self.snapshots(name)
        if not kept or self._content(kept[max(kept)]) != data:
            place = f"{layout.SPEC_HISTORY}/{name}.{max(kept, default=0) + 1:04}.md"
            self._commit(disk.relative(self.root, place), None, data, MACHINE)

    def snapshots(self, name: str) -> dict[int, str]:
        """The path of each kept version of a spec note, by number."""
        names = (path.name for path in (self.root / layout.SPEC_HISTORY).glob("*.md"))
        found = (re.fullmatch(rf"{re.escape(name)}\.(\d+)\.md", each) for each in sorted(names))
        return {int(match[1]): f"{layout.SPEC_HISTORY}/{match[0]}" for match in found if match}

    def _replaced(self, path: str, old: bytes | None, by: Writer) -> Note | None:
        try:
            return None if old is None else parse(path, old, self.config.zone, self.habits)
        except Unreadable:
            if by != PERSON:  # it may be their half-made edit
                raise
            return None

    def _content(self, path: str) -> bytes | None:
        with self._writing(path):
            return disk.content(self.root / path)

    @contextmanager
    def _writing(self, path: str) -> Iterator[None]:
        try:
            yield
        except OSError as error:
            problem = f"{self.root / path} cannot be written: {error.strerror or error}."
            raise FoldError("vault_unwritable", problem, path=path) from None

    def _skip(self, faults: list[Fault]) -> None:
        for fault in faults:
            if not self._quiet and fault not in self.faults:
                shown = translated(fault, self.config.lang)
                print(self.words("faults.skipped", fault=shown), file=sys.stderr)
            self.faults.add(fault)


def _ended(body: str) -> str:
    return unix_lines(storable(body if not body or body.endswith("\n") else body + "\n"))


def _conflict(path: str, what: str) -> FoldError:
    problem = f"{path} was left alone, because {what} was changed meanwhile. Try again."
    return FoldError("edit_conflict", problem, path=path)


def _edited(note: Note, old: bytes, after: dict[str, Any], body: str | None, more: str) -> bytes:
    source = split(note.path, old)
    ending = match[0] if (match := re.search(r"\r\n|\r|\n", source.saved.text)) else "\n"
    try:
        front = yamlwrite.change(source.front, note.fields, after)
    except ValueError as error:
        raise Unreadable(Fault(note.path, 1, "bad_yaml", str(error))) from None
    if not source.front:
        front = front.replace("\n", ending)
    text = source.body if body is None else _ended(body).replace("\n", ending)
    if more and text and text[-1] not in "\r\n":
        text += ending
    text += _ended(more).replace("\n", ending)
    fence = f"---{ending}" if front else ""
    closing = source.closing or fence
    if text and closing and closing[-1] not in "\r\n":
        closing += ending
    return source.saved.encode((source.opening or fence) + front + closing + text)
