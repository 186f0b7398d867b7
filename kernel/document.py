"""The neutral structure that renderers make and channels write in their own marks."""

import re
from collections.abc import Callable
from dataclasses import dataclass

# C0 and C1 controls, line and paragraph separators, and the marks that reorder later text.
_ACTIVE = re.compile("[\x00-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069]")
_BREAKS = "\t\n\v\f\r\x85\u2028\u2029"


def inert(text: str) -> str:
    """One line that can only be read: breaks become spaces, other controls become visible."""
    return _ACTIVE.sub(_visible, text)


def _visible(match: re.Match[str]) -> str:
    character = match[0]
    if character in _BREAKS:
        return " "
    return chr(0x2400 + ord(character)) if character < " " else f"<U+{ord(character):04X}>"


@dataclass(frozen=True, slots=True)
class Span:
    """A run of text. It holds no control character, whatever it was made from."""

    text: str
    strong: bool = False

    def __post_init__(self) -> None:
        object.__setattr__(self, "text", inert(self.text))


Line = tuple[Span, ...]


def line(*parts: str | Span) -> Line:
    return tuple(Span(part) if isinstance(part, str) else part for part in parts if part)


@dataclass(frozen=True, slots=True)
class Block:
    """Lines that stay together when a document is split into messages."""

    lines: tuple[Line, ...]
    items: tuple[str, ...] = ()  # the ids of the items whose number it shows
    apart: bool = False  # a paragraph of its own: a blank line before and after
    told: tuple[str, ...] = ()  # those of `items` that it gives in full, with their summaries


@dataclass(frozen=True, slots=True)
class Document:
    title: str  # may be empty
    blocks: tuple[Block, ...]

    def __post_init__(self) -> None:
        object.__setattr__(self, "title", inert(self.title))

    @property
    def items(self) -> tuple[str, ...]:
        return tuple(dict.fromkeys(item for block in self.blocks for item in block.items))

    def title_inline(self) -> "Document":
        """The same, with its title as the first line, for a medium that has no title."""
        if not self.title:
            return self
        return Document("", (Block((line(Span(self.title, strong=True)),)), *self.blocks))


@dataclass(frozen=True, slots=True)
class File:
    name: str
    media_type: str
    data: bytes


Marks = Callable[[Span], str]
"""Writes one span in a medium's own marks, with the text itself made harmless there."""


def write(document: Document, marks: Marks) -> str:
    """The document's blocks as text. The title is the caller's to place."""
    rows: list[str] = []
    previous = None
    for block in document.blocks:
        if previous and (block.apart or previous.apart):
            rows.append("")
        rows += ("".join(map(marks, spans)) for spans in block.lines)
        previous = block
    return "\n".join(rows)


def plain(span: Span) -> str:
    return span.text


def ansi(span: Span) -> str:
    return f"\x1b[1m{span.text}\x1b[22m" if span.strong else span.text


# Inline marks anywhere, and what would open a heading, a quote or a list at the start of a line.
_MARKDOWN = re.compile(
    r"[\\`*_\[\]<~|]|&(?=#?\w+;)|^[>=+-]|^#(?=#*(?:\s|$))|(?:(?<=^\d)|(?<=^\d\d))[.)](?=\s)"
)


def markdown(span: Span) -> str:
    core = span.text.strip()
    if not core:
        return span.text
    escaped = _MARKDOWN.sub(r"\\\g<0>", core)
    return span.text.replace(core, f"**{escaped}**" if span.strong else escaped, 1)
