"""Bringing the index's tables up to date with the files."""

import time
from dataclasses import dataclass

from fold import FoldError, __version__
from fold.gateway.apps.vault.inbox.kinds import kind_of
from fold.gateway.apps.vault.notes import Note, salvage
from fold.gateway.apps.vault.search.entries import entry, restore
from fold.gateway.apps.vault.search.meaning import Progress
from fold.gateway.apps.vault.search.media import Media
from fold.gateway.apps.vault.search.tables import Tables
from fold.gateway.apps.vault.search.walk import UNSURE, Stamps, is_fresh, walk
from fold.gateway.apps.vault.settings import SearchSettings
from fold.gateway.apps.vault.vault import Vault
from fold.gateway.base.text import storable

_EDITION = 7  # of what is taken from a note


@dataclass(frozen=True, slots=True)
class Refreshed:
    read: int  # notes that were new or changed
    removed: int
    unreadable: dict[str, str]  # why, by folder
    embedded: int = 0  # passages; the index adds these afterwards


def update(vault: Vault, tables: Tables) -> Refreshed:
    unreadable: dict[str, str] = {}

    def failed(folder: str, error: OSError) -> None:
        unreadable[folder] = f"{storable(folder)}: {error.strerror}"

    found = dict(walk(vault.root, vault.habits, failed))
    embedded = vault.config.section(SearchSettings).embed
    # What a note yields depends on these as well as on its file.
    days = ascii((vault.habits.daily_folder, vault.habits.daily_format))
    manner = f"{__version__} {_EDITION} {vault.config.zone} {sorted(embedded)} {days}"
    known, anew = tables.stamps(), tables.fact("manner") != manner
    if found == known and not anew:
        return Refreshed(0, 0, unreadable)

    with tables.writing() as overtaken:
        if overtaken:
            found, known = dict(walk(vault.root, vault.habits, failed)), tables.stamps()
        folders = [f for f in {**known, **found} if anew or known.get(f) != found.get(f)]
        vectors: dict[str, bytes] = {}
        media, read, removed = Media(vault), 0, 0
        for folder in folders:
            for name in known.get(folder, {}).keys() - found.get(folder, {}).keys():
                removed += tables.remove(storable(folder + name), vectors)
        for folder in folders:
            was: Stamps = {} if anew else known.get(folder, {})
            stamps = found.get(folder, {})
            for name in sorted(name for name, stamp in stamps.items() if was.get(name) != stamp):
                path = folder + name
                if is_fresh(vault.root / path):
                    stamps[name] = UNSURE
                try:
                    if storable(path) != path:
                        raise FoldError("bad_path", f"{storable(path)}: its name is not UTF-8")
                    note = media.note(path) if kind_of(name) else vault.read(path)
                except OSError:  # a picture that has just gone
                    removed += tables.remove(path, vectors)
                    stamps[name] = UNSURE
                    continue
                except FoldError as error:
                    gone = tables.remove(storable(path), vectors)
                    tables.set_fault(storable(path), storable(error.message))
                    if rest := _salvaged(vault, path):
                        tables.put(entry(rest, embedded, vault.config.zone), vectors)
                    removed += gone and not rest
                    stamps[name] = UNSURE  # it may be the disk's fault, and pass
                    continue
                if anew or note.digest != tables.digest(path):
                    tables.remove(path, vectors)
                    tables.put(entry(note, embedded, vault.config.zone), vectors)
                    read += 1
            tables.set_stamps(folder, stamps)
        tables.set_fact("manner", manner)
    return Refreshed(read, removed, unreadable)


def read_media(vault: Vault, tables: Tables, until: float, progress: Progress) -> dict[str, str]:
    """Read the files that wait, till the monotonic clock says `until`. Gives why some still do."""
    media, embedded = Media(vault), vault.config.section(SearchSettings).embed
    waiting = [note for note in map(restore, tables.of_type("media")) if note.fields["unread"]]
    waiting.sort(key=lambda note: note.fields["kind"] == "recording")  # the slowest come last
    unread = {}
    for done, was in enumerate(waiting, 1):
        if time.monotonic() > until:
            break
        try:
            why, note = media.read(was.path), media.note(was.path)
        except OSError as error:
            why, note = error.strerror, was
        if why:
            unread[was.path] = why
        if note.digest != was.digest:
            with tables.writing():
                if tables.remove(note.path, vectors := dict[str, bytes]()):
                    tables.put(entry(note, embedded, vault.config.zone), vectors)
        progress("reading", done, len(waiting))
    return unread


def _salvaged(vault: Vault, path: str) -> Note | None:
    try:
        readable = storable(path) == path and not kind_of(path)
        return (
            salvage(path, (vault.root / path).read_bytes(), vault.config.zone) if readable else None
        )
    except (OSError, FoldError):
        return None
