"""Which notes are private. They are never published, spoken aloud or given to a model."""

import re
from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Iterator
from contextlib import AbstractContextManager, nullcontext
from dataclasses import replace
from datetime import UTC, date
from urllib.parse import unquote

from fold.gateway.apps.vault import layout, once_private
from fold.gateway.apps.vault.faults import Unreadable
from fold.gateway.apps.vault.links import links_of
from fold.gateway.apps.vault.names import endings, link_name
from fold.gateway.apps.vault.notes import PRIVATE, Note, salvage
from fold.gateway.apps.vault.once_private import Entry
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
_WORD = re.compile(PRIVATE, re.IGNORECASE)
_FRONT = re.compile(r"^\ufeff?---[ \t]*\n.*?\n(?:---|\.\.\.)[ \t]*$", re.MULTILINE | re.DOTALL)
_ENDING = re.compile(r"\.[a-z]\w{1,9}$")
_LOST = "\0"  # a source that went before Fold saw whether it was private
FILE = "file:"  # and what a link calls it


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
        or (note.type == "raw" and _holds_marked_file(note.text))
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


def hiding_titles(private: Collection[str]) -> Callable[[str], str]:
    """For what others may read or hear: a link to a private note keeps only words of its own."""
    names = {end for path in private for end in endings(link_name(path))}

    def shown(link: re.Match[str]) -> str:
        return "…" if link_name(link[1]) in names and "|" not in link[0] else link[0]

    return lambda text: _LINK.sub(shown, without_links(text, private))


def private_names(vault: Vault) -> frozenset[str]:
    """Each private note's path, id and name: any of them may be how another note cites it."""
    with vault.steady():
        paths = private_paths(vault)
        notes = [note for note in vault.notes() if note.path in paths] if paths else []
    return paths.union(*((note.id, note.name) for note in notes))


def private_paths(vault: Vault) -> frozenset[str]:
    """The marked notes, the other notes of a marked day, and all that was made from any of them.

    That includes those that have since gone, and the files that any of them shows: see `FILE`.
    """
    with vault.steady():
        notes = vault.notes()
        skipped = vault.stamps().keys() - {note.path for note in notes}
    known = {name for note in notes for name in (note.path, note.id, note.name)}
    origins = {note.path: set(_origins(note, known, vault)) for note in notes}
    new, before = list(filter(marked, notes)), once_private.load(vault)
    unread = dict(_marked_among(vault, skipped))
    # Deleting, moving or excluding a note lifts nothing. Only taking its mark off does.
    entries = once_private.followed(before, notes, {note.path for note in new}, skipped)
    kept = {each for each in entries if each.gone or each.path in skipped}
    earlier = defaultdict[str, frozenset[str]](frozenset)
    for each in entries - kept:
        earlier[each.path] |= each.names
    found, cited = set(unread), {_LOST}.union(*unread.values(), *(each.names for each in kept))
    while True:
        for note in new:
            names = earlier[note.path].union(_names(note))
            found.add(note.path)
            cited |= names
            if not layout.within(note.path, "10-Compile"):  # that is made again from its sources
                kept.add(Entry(note.path, note.digest, names))
        new = [n for n in notes if n.path not in found and cited & origins[n.path]]
        if not new:
            break
    if kept != before and not vault.hidden:
        once_private.save(vault, kept)
    absent = {each.path for each in kept} - origins.keys()
    return frozenset(found).union(absent, (name for name in cited if name.startswith(FILE)))


def says_private(text: str) -> bool:
    """Whether the words have the tag."""
    return "#" in text and bool(_INLINE.search(text))


def _names(note: Note) -> Iterator[str]:
    """All by which another note may turn out to be made from this one."""
    yield from (note.path, note.id, note.name)
    yield from (FILE + name for name in links_of(note) if _ENDING.search(name))
    if note.type == "daily":
        yield from (_day(note.fields["date"]), *note.fields["errors_today"])
    elif note.type == "raw":
        yield from (
            str(note.fields[n]) for n in note.fields.keys() & {"binary_ref", "content_hash"}
        )


def _day(day: date | None) -> str:
    return f"day:{day}"


def _holds_marked_file(body: str) -> bool:
    """A captured Markdown file keeps its own properties, as part of the text."""
    front = _FRONT.search(body) if "---" in body else None
    return bool(front and _WORD.search(front[0]) and marked(_as_own(front[0].encode())))


def _as_own(data: bytes, path: str = "note.md") -> Note:
    """Whatever can be read of it, wherever it lies."""
    return replace(salvage(path.rpartition("/")[2], data, UTC), path=path)


def _tagged_in(value: object) -> bool:
    if isinstance(value, str):
        return says_private(value)
    inner = value.values() if isinstance(value, dict) else value if isinstance(value, list) else ()
    return any(map(_tagged_in, inner))


def _marked_among(vault: Vault, skipped: Iterable[str]) -> Iterator[tuple[str, set[str]]]:
    """The private notes that a fault keeps from being read, and those of which nothing can be."""
    for path in skipped:
        try:
            note = _as_own((vault.root / path).read_bytes(), path)
        except (OSError, Unreadable):
            yield path, {path}
            continue
        if marked(note):
            day = day_in(note.name) if layout.type_at(path) == "daily" else None
            yield path, {*_names(note), *[_day(day)] * bool(day)}


def _origins(note: Note, known: set[str], vault: Vault) -> Iterator[str]:
    if note.type == "daily":
        yield _day(note.fields["date"])
    elif note.type != "note" or "id" in note.fields:  # as one of Fold's that was moved out has
        yield note.id
        for name in note.fields.keys() & _SOURCES:
            yield from map(str, as_list(note.fields[name]))
        for name in note.fields.keys() & _QUOTED:
            entries = (each for each in as_list(note.fields[name]) if isinstance(each, dict))
            yield from (str(each.get(_QUOTED[name])) for each in entries)
        if note.type == "error" or note.path.startswith("00-Inbox/daily/"):
            yield _day(note.day(vault.config.zone))
        if note.type in ("raw", "pointer"):
            yield from _captured_from(note, vault)
        source = str(note.fields.get("source_ref", ""))
        by_fold = source.endswith(".md") or "compiled_by" in note.fields
        if source and by_fold and source not in known:
            # Fold linked to the source too, and Obsidian mends a link when a note is renamed.
            link = _LINK.search(note.body)
            name = (link[1] if link else source).rpartition("/")[2].removesuffix(".md")
            yield name if name in known else _LOST


def _captured_from(note: Note, vault: Vault) -> Iterator[str]:
    """Its content, the day whose review it came with, and the note or file that it copies."""
    yield str(note.fields.get("content_hash"))
    yield from [_day(note.fields["of_day"])] if "of_day" in note.fields else ()
    address = str(note.fields.get("uri") or note.fields.get("source_uri"))
    if address.startswith(("vault:", "file:")):
        inside = address.removeprefix("vault:").removeprefix(f"{vault.root.as_uri()}/")
        if not inside.startswith("file:"):
            yield (path := unquote(inside))
            yield from (FILE + link_name(end) for end in endings(path))
