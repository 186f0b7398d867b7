"""Every note in the vault, parsed again only when its file has changed."""

import hashlib
import os
import time
from dataclasses import dataclass
from datetime import tzinfo
from pathlib import Path

from fold.gateway.apps.vault import layout
from fold.gateway.apps.vault.faults import Fault, Unreadable
from fold.gateway.apps.vault.notes import Note, parse

# A file may change again within its clock's tick, which on FAT is two seconds.
_TICK_NS = 2_000_000_000
_SKIPPED = {folder.casefold() for folder in layout.NOT_NOTES}


@dataclass(frozen=True, slots=True)
class _Entry:
    stamp: str
    note: Note


def scan(root: Path, folders: tuple[str, ...] | None, faults: list[Fault]) -> dict[str, str]:
    """Each note's path and stamp. The stamp is empty while the file is too new to go by it."""
    stamps: dict[str, str] = {}
    settled = time.time_ns() - _TICK_NS
    pending = [""] if folders is None else [f"{folder}/" for folder in folders]
    while pending:
        folder = pending.pop()
        try:
            with os.scandir(root / folder) as listing:
                entries = list(listing)
        except FileNotFoundError:
            continue
        except OSError as error:
            faults.append(Fault(folder or ".", 1, "unreadable", error.strerror or str(error)))
            continue
        for entry in entries:
            name = entry.name
            if name[0] == ".":
                continue
            if entry.is_dir(follow_symlinks=False):
                if (folder + name).casefold() not in _SKIPPED:
                    pending.append(f"{folder}{name}/")
            elif entry.is_symlink():
                if layout.within(folder + name, *layout.LAYERS):
                    faults.append(Fault(folder + name, 1, "link", "a link is not followed"))
            elif name[-3:].lower() == ".md" and entry.is_file():
                try:
                    stat = entry.stat()
                except FileNotFoundError:
                    continue
                stamp = f"{stat.st_mtime_ns}:{stat.st_ctime_ns}:{stat.st_size}"
                stamps[folder + name] = "" if settled < stat.st_mtime_ns else stamp
    return stamps


class Shelf:
    def __init__(self, root: Path, zone: tzinfo) -> None:
        self.root, self.zone = root, zone
        self._entries: dict[str, _Entry] = {}

    def notes(self, stamps: dict[str, str], kind: str | None, faults: list[Fault]) -> list[Note]:
        found = []
        for path in sorted(stamps):
            try:
                note = self.note(path, stamps[path])
            except FileNotFoundError:
                continue
            except Unreadable as bad:
                faults += bad.faults
            else:
                if kind in (None, note.type):
                    found.append(note)
        return found

    def note(self, path: str, stamp: str = "") -> Note:
        entry = self._entries.get(path)
        if entry and stamp and entry.stamp == stamp:
            return entry.note
        try:
            data = (self.root / path).read_bytes()
        except FileNotFoundError:
            raise
        except OSError as error:
            raise Unreadable(Fault(path, 1, "unreadable", error.strerror or "")) from None
        same = entry and entry.note.digest == hashlib.sha256(data).hexdigest()
        note = entry.note if entry and same else parse(path, data, self.zone)
        self._entries[path] = _Entry(stamp, note)
        return note
