"""The notes and files that a note links to, shows or cites."""

import posixpath
import re
from collections.abc import Iterator
from typing import Any
from urllib.parse import unquote

from fold.gateway.apps.vault.names import link_name
from fold.gateway.apps.vault.notes import Note

_REFERENCES = {
    *("source_raw", "source_ref", "binary_ref", "lesson_ref", "members", "sources", "wiki_target"),
    *("related_principles", "related_kp", "derived_from", "errors_today", "errors", "kp", "kp_id"),
}
_NOT_PROSE = _REFERENCES | {
    *("type", "id", "title", "status", "kind", "layer", "scope", "origin", "storage", "category"),
    *("compiled_by", "generated_by", "content_hash", "index_status", "cssclasses", "source_app"),
    *("mastery", "mastery_before", "mastery_after", "from", "to", "ref", "draft"),
    *("permalink", "excalidraw-plugin"),
}
_CODE = re.compile(r"^(```|~~~).*?^\1|`[^`\n]+`", re.S | re.M)
_WIKILINK = re.compile(r"\[\[([^][|#^\n]++)[^][\n]*\]\]")
_FILE = r"((?:[^():#<>\"\n]|\([^()\n]{0,40}\)){1,400}?\.[A-Za-z]\w{1,9})"
_LINK = re.compile(  # in Markdown, as a reference's definition, or in HTML
    rf"\]\( *<?{_FILE}(?:[)#>?]| +[\"'()])"
    rf"|^ {{0,3}}\[[^]\n]+\]: *<?{_FILE}(?:[#>?]| *$| +[\"'(])"
    rf"|\b(?:src|href|data|poster)=[\"']?{_FILE}[\"'#?>\s]",
    re.M,
)


def links_of(note: Note) -> set[str]:
    return {link_name(name) for name in _links(note)}


def prose(value: Any) -> Iterator[str]:
    """The text in a field, without its ids, states and hashes."""
    if isinstance(value, str):
        yield value
    elif isinstance(value, list):
        for each in value:
            yield from prose(each)
    elif isinstance(value, dict):
        for name, each in value.items():
            if name not in _NOT_PROSE:
                yield from prose(each)


def _links(note: Note) -> Iterator[str]:
    yield from _references(note.fields)
    text = _CODE.sub("", note.body) + "\n".join(prose(note.fields))
    yield from _WIKILINK.findall(text)
    for target in (unquote("".join(found)) for found in _LINK.findall(text)):
        beside = posixpath.join(posixpath.dirname(note.path), target)
        yield posixpath.normpath(beside) if target[0] == "." else target.lstrip("/")


def _references(value: Any) -> Iterator[str]:
    if isinstance(value, list):
        for each in value:
            yield from _references(each)
    elif isinstance(value, dict):
        for name, each in value.items():
            yield from prose(each) if name in _REFERENCES else _references(each)
