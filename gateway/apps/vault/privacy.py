"""Which notes are private. They are never published, spoken aloud or given to a model."""

import re
from collections.abc import Collection, Iterable, Iterator
from contextlib import AbstractContextManager, nullcontext, suppress
from datetime import tzinfo

from fold.gateway.apps.vault import layout
from fold.gateway.apps.vault.faults import Unreadable
from fold.gateway.apps.vault.notes import PRIVATE, Note, salvage
from fold.gateway.apps.vault.settings import ContextSettings
from fold.gateway.apps.vault.times import day_in
from fold.gateway.apps.vault.vault import Vault
from fold.gateway.apps.vault.yamlread import as_list

_TAG = re.compile(rf"#?(?:{PRIVATE})(?:/.*)?", re.IGNORECASE)
_INLINE = re.compile(rf"(?<![A-Za-z0-9/&])#(?:{PRIVATE})(?![\w-])", re.IGNORECASE)
# The fields in which a note names those that it was made from.
_SOURCES = (
    *("source_ref", "source_raw", "errors", "derived_from", "kp"),
    *("binary_ref", "sources", "members", "split_from", "target", "other"),
)
_QUOTED = {"candidates": "path", "pieces": "source"}  # lists whose entries each name a note
_LINK = re.compile(r"\[\[([^]|#]+)[^]\n]*(?:\]\])?")
_LOST = object()  # a source that is excluded or deleted, and may have been private


def marked(note: Note) -> bool:
    """Whether the note itself says so: by a tag, in its properties or its text, or a property."""
    fields = {name.casefold(): value for name, value in note.fields.items()}
    given = (each for name in ("tags", "tag") for each in as_list(fields.get(name)))
    tags = (tag for each in given for tag in re.split(r"[\s,，、]+", str(each)))
    return bool(
        str(fields.get("private")).casefold() in ("true", "yes")
        or any(map(_TAG.fullmatch, tags))
        or _tagged_in(note.body)
        or _tagged_in(note.fields)  # as a line that was sent from the phone is
    )


def for_a_model(vault: Vault) -> AbstractContextManager[None]:
    """Inside, the vault and its index have no private notes, unless the person allows them."""
    if vault.config.section(ContextSettings).private:
        return nullcontext()
    with vault.quietly():  # the index tells of the notes that have faults
        return vault.hiding(private_paths(vault))


def without_links(text: str, private: Collection[str]) -> str:
    """Fold's own links show a note's title, which may say as much as the note does."""
    return _LINK.sub(lambda link: "" if f"{link[1]}.md" in private else link[0], text)


def private_names(vault: Vault) -> frozenset[str]:
    """Each private note's path, id and name: any of them may be how another note cites it."""
    with vault.steady():
        paths = private_paths(vault)
        notes = [note for note in vault.notes() if note.path in paths] if paths else []
    return paths.union(*((note.id, note.name) for note in notes))


def private_paths(vault: Vault) -> frozenset[str]:
    """The marked notes, the other notes of a marked day, and all that was made from any of them."""
    with vault.steady():
        notes = vault.notes()
        skipped = vault.stamps().keys() - {note.path for note in notes}
    known = {name for note in notes for name in (note.path, note.id, note.name)}
    origins = {note.path: set(_origins(note, known, vault.config.zone)) for note in notes}
    names = {_LOST, *_marked_among(vault, skipped)}
    found = skipped & names
    new = list(filter(marked, notes))
    while True:
        for note in new:
            found.add(note.path)
            names |= {note.path, note.id, note.name}
            if note.type == "daily":
                names |= {note.fields["date"], *note.fields["errors_today"]}
            elif note.type == "raw" and "binary_ref" in note.fields:
                names.add(note.fields["binary_ref"])
        new = [n for n in notes if n.path not in found and names & origins[n.path]]
        if not new:
            return frozenset(found)


def _tagged_in(value: object) -> bool:
    if isinstance(value, str):
        return "#" in value and bool(_INLINE.search(value))
    inner = value.values() if isinstance(value, dict) else value if isinstance(value, list) else ()
    return any(map(_tagged_in, inner))


def _marked_among(vault: Vault, skipped: Iterable[str]) -> Iterator[object]:
    """The names of the private notes that a fault in their properties keeps from being read."""
    for path in skipped:
        with suppress(OSError, Unreadable):
            if marked(note := salvage(path, (vault.root / path).read_bytes(), vault.config.zone)):
                yield from (note.path, note.id, note.name)
                if layout.type_at(path) == "daily" and (day := day_in(note.name)):
                    yield day


def _origins(note: Note, known: set[str], zone: tzinfo) -> Iterator[object]:
    if note.type == "daily":
        yield note.fields["date"]
    elif note.type != "note":
        yield note.id
        for name in note.fields.keys() & _SOURCES:
            yield from map(str, as_list(note.fields[name]))
        for name in note.fields.keys() & _QUOTED:
            entries = (each for each in as_list(note.fields[name]) if isinstance(each, dict))
            yield from (str(each.get(_QUOTED[name])) for each in entries)
        if note.type == "error" or note.path.startswith("00-Inbox/daily/"):
            yield note.day(zone)
        source = str(note.fields.get("source_ref", ""))
        by_fold = source.endswith(".md") or "compiled_by" in note.fields
        if source and by_fold and source not in known:
            # Fold linked to the source too, and Obsidian mends a link when a note is renamed.
            link = _LINK.search(note.body)
            name = (link[1] if link else source).rpartition("/")[2].removesuffix(".md")
            yield name if name in known else _LOST
