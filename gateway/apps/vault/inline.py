"""Obsidian's inline marks, read by markdown-it so that they can be left out."""

import re
from collections.abc import Iterator
from functools import cache

from markdown_it import MarkdownIt
from markdown_it.rules_inline import StateInline
from markdown_it.token import Token

from fold.gateway.apps.emphasis import wide_emphasis
from fold.gateway.apps.vault.wikilinks import WIKILINK, label_of

_HIGHLIGHT = re.compile(r"==(?=[^\s=])(?:[^=]|=(?!=))++(?<=\S)==")
_NO_MARK = re.compile(r"(?<=[0-9])\*(?=[0-9])|(?<=[一-鿿])~+")
_DEEPEST = 5  # brackets within brackets; the parser goes over each once for every level


def words_of(text: str) -> str:
    return "".join(_words(_parser().inline.parse(text, _parser(), {}, [])))


def _words(tokens: list[Token]) -> Iterator[str]:
    struck = 0
    for token in tokens:
        struck += token.nesting * (token.tag == "s")
        if struck:  # without their line, these words would read as standing
            continue
        if token.children:  # a picture's description
            yield from _words(token.children)
        else:
            yield "\n" if token.type.endswith("break") else token.content


def _obsidian(state: StateInline, silent: bool) -> bool:
    """`[[Links]]` and `==highlights==`. And `2*3*4` stresses nothing, nor does `好~~` strike."""
    place = state.src, state.pos, state.posMax
    if found := WIKILINK.match(*place):
        shown = label_of(found)
    elif found := _HIGHLIGHT.match(*place):
        shown = words_of(found[0][2:-2])
    elif found := _NO_MARK.match(*place):
        shown = found[0]
    else:
        return False
    if not silent:
        state.push("text", "", 0).content = shown
    state.pos = found.end()
    return True


@cache
def _parser() -> MarkdownIt:
    parser = MarkdownIt("commonmark", {"html": False, "maxNesting": _DEEPEST})
    parser.enable("strikethrough")
    parser.inline.ruler.before("strikethrough", "obsidian", _obsidian)
    parser.inline.ruler.at("emphasis", wide_emphasis)
    return parser
