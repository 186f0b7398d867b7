"""An agent's synthesis, read back into map blocks that cite their cards by number.

Models keep loosely to the form that they are asked for. Headings of any level, or bold lines, begin
blocks. Sources may be a line, the end of a sentence, a list, or a section of their own.
"""

import re
from collections.abc import Iterable

from markdown_it import MarkdownIt

from fold.gateway.apps.canvas.document import Canvas, Card
from fold.gateway.apps.canvas.numbers import order
from fold.gateway.apps.canvas.words import Problem, Words

_WORD = r"(?:sources?(?: cards?)?|references?|(?:来源|出处|依据)(?:卡片)?)"
_SOURCES = re.compile(
    rf"(?:^[ \t>#*_+-]*|(?<=[.。!！?？]) *[*_]*| *[*_]*[(（][*_]*){_WORD}[*_ ]*(?:[:：](.*)|$)",
    re.I | re.M,
)
_NUMBER = re.compile(r"[\[\]&.0-9]*[0-9][\[\]&.0-9]*")
# What joins the ends of a range, up to the second. But `Card 1 - 4 risks` describes one card.
_TO = (
    r"(?:[-‐‑–—−－~～〜]++(?=[\[#\d])|[*_` ]*+(?:[-‐‑–—−－~～〜…至到]++|to\b|through\b)[*_`# ]*+"
    r"(?:(?:cards?\b|卡片?)[*_`# ]*+|(?=[\[\]&.0-9]++[*_` ]*+(?:$|[^\w\s]|and\b|[和与]))))"
)
_NAMED = re.compile(rf"({_NUMBER.pattern})(?:{_TO}({_NUMBER.pattern}))?", re.I)
_ITEM = re.compile(r"\s*(?:[-*+•]|\d+[.)](?=\s+\W*(?:\d|cards?\b|卡)))\s+", re.I)
# The numbers that an item begins with. What follows describes the card, and may hold any number.
_NAMING = re.compile(
    rf"(?:(?<=[\d\]]){_TO}|[\d\s\[\]&.,;#*_`，、；和与]|cards?\b|and\b|卡片?)*", re.I
)
_ASIDE = re.compile(r'[(（][^()（）]*[)）]|"[^"]*"|“[^”]*”|「[^」]*」')
_BOLD = re.compile(r"(?:\d+[.)] +)?\*\*([^*]+)\*\*[:：]?\s*")
_RULE = re.compile(r"\n\s*\n(?:[-*_] *){3,}\Z")

_Range = tuple[str, str]  # the first and last numbers; for one card, the last is empty


def add_blocks(canvas: Canvas, question: Card, words: Words) -> list[Card]:
    known = {card.number: card.id for card in canvas.present(question.sources)}
    blocks, unknown = [], []
    for text, ranges in _blocks(question.answer):
        named = [number for ends in ranges for number in _covered(*ends, known)]
        unknown += [number for number in named if number not in known]
        cites = list(dict.fromkeys(known[number] for number in named if number in known))
        blocks.append(block := canvas.add("block", text=text, cites=cites))
        if not cites:
            question.warnings.append(words("warning.no_sources", title=block.title))
    if not blocks:
        raise Problem("no_blocks")
    if unknown:
        numbers = ", ".join(dict.fromkeys(unknown))
        question.warnings.append(words("warning.unknown_numbers", numbers=numbers))
    return blocks


def _covered(first: str, last: str, known: Iterable[str]) -> list[str]:
    """Both ends, and the known numbers between. `1–3` is 1, 2 and 3, without their children."""
    if not last:
        return [first]
    low, high = sorted((order(first), order(last)))
    between = [number for number in sorted(known, key=order) if low < order(number) < high]
    if (stem := first.rpartition(".")[0]) == last.rpartition(".")[0]:
        between = [number for number in between if number.rpartition(".")[0] == stem]
    return [first, *between, last]


def _blocks(answer: str) -> list[tuple[str, list[_Range]]]:
    """Each block's text and sources, cut at whichever level of heading finds the most sources."""
    lines, tokens = re.split(r"\r\n?|\n", answer), MarkdownIt().parse(answer)
    levels: dict[int, int] = {}  # by line; a bold line is below every heading
    for token in tokens:
        if token.map and not _SOURCES.match(line := lines[token.map[0]]):
            if token.type == "heading_open" and token.markup.startswith("#"):
                levels[token.map[0]] = len(token.markup)
            elif token.type == "paragraph_open" and _BOLD.fullmatch(line):
                levels[token.map[0]] = 7
    if not levels:  # the whole answer may be inside a code fence
        return [b for token in tokens if token.type == "fence" for b in _blocks(token.content)]

    def cut(level: int) -> list[tuple[str, list[_Range]]]:
        starts = [line for line, found in levels.items() if found <= level]
        parts = (lines[a:b] for a, b in zip(starts, [*starts[1:], None], strict=True))
        read = (_read(part) for part in parts)
        # A heading above the blocks' own is kept only if it has sources.
        return [b for a, b in zip(starts, read, strict=True) if levels[a] == level or b[1]]

    cuts = [cut(level) for level in sorted(set(levels.values()))]
    return max(cuts, key=lambda cut: sum(bool(named) for _, named in cut) or len(cut) > 1)


def _read(lines: list[str]) -> tuple[str, list[_Range]]:
    title = f"## {bold[1]}" if (bold := _BOLD.fullmatch(lines[0])) else lines[0]
    text = "\n".join(lines[1:])
    named: list[_Range] = []
    for found in reversed(list(_SOURCES.finditer(text))):
        rest = text[found.end() :].split("\n")[1:]
        named = _NAMED.findall(_ASIDE.sub(" ", found[1] or ""))
        while not named and rest and not rest[0].strip():
            rest.pop(0)
        if not named:
            named, rest = _listed(rest)
        if named:
            text = "\n".join([text[: found.start()], *rest])
            break
    ranges = [(_bare(first), _bare(last)) for first, last in named]
    return _RULE.sub("", f"{title}\n{text}".strip()).strip(), ranges


def _listed(lines: list[str]) -> tuple[list[_Range], list[str]]:
    """The numbers in the list that these lines begin with, and the lines after it."""
    named: list[_Range] = []
    for count, line in enumerate(lines):
        item = _ITEM.match(line)
        naming = _NAMING.match(line, item.end() if item else 0)
        found = _NAMED.findall(naming[0]) if naming and (item or not count) else []
        if line.strip() and not found:
            return named, ["", *lines[count:]]
        named += found
    return named, []


def _bare(found: str) -> str:
    """A card's number, without a full stop or the brackets of a citation or a list around it."""
    number = found.strip(".").rstrip("].")
    while number.startswith("[") and number.count("[") > number.count("]"):
        number = number[1:]
    return number
