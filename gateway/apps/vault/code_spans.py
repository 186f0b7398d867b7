"""Where the code is in a piece of Markdown.

What is found here is left unescaped, and Obsidian's parser is not quite CommonMark's. So code
counts only where the two should agree: a backtick inside `$…$`, say, opens nothing in Obsidian.
"""

import re
from functools import cache
from itertools import accumulate, pairwise
from typing import NamedTuple

from markdown_it import MarkdownIt
from markdown_it.rules_inline import StateInline, backtick
from markdown_it.token import Token

_LINE_END = re.compile(r"(?<=\n)|(?<=\r)(?!\n)")
_PLAIN_ADDRESS = re.compile(r"\]\((?:[^][\s()\"'`]|\([^][\s()\"'`]*+\))*+\)")
_PLAIN_BRACKETS = re.compile(r"\[\[[^][`]*+\]\]|\[[^][`]*+\]")
# If the first of a pair is in the prose, it may reach into code that holds the second.
_AROUND_BLOCKS = {"$$": "$$", "%%": "%%"}
_AROUND_SPANS = {"$": "$", "%%": "%%", "|": "|", "[": "]"}


class Code(NamedTuple):
    start: int
    inside: int  # where its contents begin, after the backticks or the fence's first line
    stop: int


def code_in(text: str) -> list[Code]:
    """Its code spans and blocks, in order."""
    lines, tokens = _LINE_END.split(text), list[Token]()
    starts = [0, *accumulate(map(len, lines))]
    parser = _parser()
    parser.block.parse(re.sub(r"\r\n?", "\n", text), parser, {}, tokens)
    found: list[Code] = []
    footnotes, before = "[^" in text, ""
    for token in tokens:
        first, last = token.map or (0, 0)
        start, stop = starts[first], starts[last]
        if token.type == "fence":
            if not _plainly_fenced(token, lines[first:last]):
                break  # after it, what opens a fence may as well close one
            found.append(Code(start, starts[first + 1], stop))
        elif token.type == "code_block":
            # After a list or a footnote, indented lines may be more of that.
            if not token.level and before in ("paragraph_close", "heading_close") and not footnotes:
                found.append(Code(start, start, stop))
        elif token.type == "inline":
            if any(re.match(r"[\s>*+.)\d-]*+(?:~~~|```++[^`]*+$)", n) for n in lines[first:last]):
                break  # a fence, to a parser that counts indents in another way
            found += (Code(*(start + at for at in span)) for span in _spans(text[start:stop]))
        before = token.type
    return [] if _reached(_AROUND_BLOCKS, *_parted(text, found)) else found


def _plainly_fenced(token: Token, lines: list[str]) -> bool:
    """Whether it has one possible end, and no line that leaves the list or quote that it is in."""
    indent, inside = lines[0].index(token.markup), lines[1:]
    if "|" in token.info or any(line[:indent].strip(" \t>\r\n") for line in inside):
        return False
    bare = (line.strip(" \t>\r\n") for line in inside)
    ends = [n for n, line in enumerate(bare) if token.markup in line and len(set(line)) == 1]
    closed = len(token.content.removesuffix("\n").split("\n")) * bool(token.content) < len(inside)
    return ends == [len(inside) - 1] if closed else not ends and not token.level


def _spans(paragraph: str) -> list[Code]:
    """Its code spans; or none, if its backticks could be paired in another way."""
    if "`" not in paragraph:
        return []
    found: list[Code] = []
    _parser().inline.parse(paragraph, _parser(), {"found": found}, [])
    prose, code = _parted(paragraph, found)
    in_address = any("://" in word or "www." in word for word in re.findall(r"(?<!\S)\S*\0", prose))
    prose = _PLAIN_ADDRESS.sub("]", prose.replace("\0", "`"))
    doubtful = (
        prose.count("`") != len(found)
        or in_address
        or "](" in prose
        or re.search("[\r\n]", code)
        or _reached(_AROUND_SPANS, _PLAIN_BRACKETS.sub("", prose), code.replace("\\|", ""))
    )
    return [] if doubtful else found


def _parted(text: str, found: list[Code]) -> tuple[str, str]:
    """The prose, with a NUL in place of each piece of code, and the code."""
    edges = [0, *(at for code in found for at in (code.start, code.stop)), len(text)]
    parts = [text[start:stop] for start, stop in pairwise(edges)]
    return "\0".join(parts[::2]), "".join(parts[1::2])


def _reached(pairs: dict[str, str], prose: str, code: str) -> bool:
    return any(opening in prose and closing in code for opening, closing in pairs.items())


def _noted_backtick(state: StateInline, silent: bool) -> bool:
    """The library's rule. Its tokens do not say where they were, so that is noted here."""
    start, count = state.pos, len(state.tokens)
    matched = backtick(state, silent)
    if len(state.tokens) > count:
        state.env["found"].append(Code(start, start + len(state.tokens[-1].markup), state.pos))
    return matched


@cache
def _parser() -> MarkdownIt:
    parser = MarkdownIt("commonmark", {"html": False})
    parser.disable(["reference", "link", "image", "autolink", "emphasis", "entity", "newline"])
    parser.inline.ruler.at("backticks", _noted_backtick)
    return parser
