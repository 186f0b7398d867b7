"""Which notes were private when Fold last saw them, each with the names that others cite it by.

A note that is deleted or moved can no longer say so itself, and what was made from it remains.
"""

import json
from collections.abc import Collection, Iterable
from contextlib import suppress
from dataclasses import dataclass, replace

from fold import FoldError
from fold.gateway.apps.vault import disk
from fold.gateway.apps.vault.vault import MACHINE, Note, Vault

PATH = "90-System/private.json"
FORMAT, VERSION = "fold-vault-private", 1


@dataclass(frozen=True, slots=True)
class Entry:
    path: str
    digest: str
    names: frozenset[str]
    gone: bool = False  # and a later note at its path is another note


def followed(
    entries: set[Entry], notes: list[Note], marked: Collection[str], unread: Collection[str]
) -> set[Entry]:
    """Each entry at the path that its note has now, or else as gone.

    `marked` has the paths of the notes that say that they are private, and `unread` those
    of the notes that are there but could not be read.
    """
    there = {note.path for note in notes}.union(unread)
    seen = {entry.path for entry in entries if not entry.gone}
    fresh = [note for note in notes if note.path in marked and note.path not in seen]
    by_digest = {note.digest: note.path for note in fresh}
    by_name = {f"{note.name}.md": note.path for note in fresh}

    def now(entry: Entry) -> Entry:
        if moved := by_digest.get(entry.digest):
            return replace(entry, path=moved, gone=False)
        if entry.gone or entry.path in there:
            return entry
        moved = by_name.get(entry.path.rpartition("/")[2])  # and edited too
        return replace(entry, path=moved) if moved else replace(entry, gone=True)

    return set(map(now, entries))


def load(vault: Vault) -> set[Entry]:
    """Raises `FoldError` if it cannot be read, so that nothing is given out meanwhile."""
    if (data := disk.content(vault.root / PATH)) is None:
        return set()
    try:
        stored = json.loads(data)
        if (version := stored["version"]) > VERSION:
            problem = vault.words("days.newer", path=PATH, format=FORMAT, version=version)
            raise FoldError("newer_format", problem, format=version)
        return {Entry(**each | {"names": frozenset(each["names"])}) for each in stored["notes"]}
    except (ValueError, LookupError, TypeError):
        problem = vault.words("days.private.damaged", path=PATH)
        raise FoldError("bad_note", problem, path=PATH) from None


def save(vault: Vault, entries: Iterable[Entry]) -> None:
    listed = [
        {"path": each.path, "gone": each.gone, "digest": each.digest, "names": sorted(each.names)}
        for each in sorted(entries, key=lambda each: (each.path, each.digest))
    ]
    stored = {"format": FORMAT, "version": VERSION, "notes": listed}
    with suppress(FoldError):  # a reader may have no right to write; the next run has
        vault.write_file(PATH, json.dumps(stored, indent=1, ensure_ascii=False) + "\n", by=MACHINE)
