"""An item's body, parsed once for every medium, and written as a document's blocks."""

from collections.abc import Iterator
from functools import lru_cache
from typing import TYPE_CHECKING

from fold.kernel.document import Block, Line, Span, line
from fold.kernel.model import Item
from fold.kernel.run_on import pieces
from fold.kernel.values import replace

if TYPE_CHECKING:
    from markdown_it.token import Token
    from markdown_it.tree import SyntaxTreeNode


def parts_of(item: Item) -> tuple[list[str], str]:
    """The paragraphs of plain text that run on from the title and summary, and the Markdown."""
    *rests, markdown = pieces(item)
    return [rest.rstrip() for rest in rests if rest], markdown


def text_lines(text: str) -> tuple[Line, ...]:
    return tuple(line(row) for row in text.strip().splitlines())


def body_blocks(item: Item) -> list[Block]:
    """One block for each paragraph, list or listing, with nothing left out."""
    rests, markdown = parts_of(item)
    blocks = [Block(text_lines(rest), apart=True) for rest in rests]
    return [*blocks, *markdown_blocks(markdown)] if markdown.strip() else blocks


@lru_cache(8)  # an alert is tried in several forms, on each channel
def markdown_blocks(markdown: str) -> tuple[Block, ...]:
    # Loaded on first use, since most items have no body.
    from markdown_it.tree import SyntaxTreeNode

    from fold.renderers.markdown import tokens_of

    found = (tuple(_lines(node)) for node in SyntaxTreeNode(tokens_of(markdown)).children)
    return tuple(Block(lines, apart=True) for lines in found if lines)


def _lines(node: "SyntaxTreeNode") -> Iterator[Line]:
    match node.type:
        case "fence" | "code_block":
            yield (Span(node.content.rstrip("\n"), listing=node.info.strip()),)
        case "heading":
            yield from (_strong(spans) for spans in _inline(node))
        case "paragraph":
            yield from _inline(node)
        case "hr":
            yield line("———")
        case "table":
            yield from _table(node)
        case "blockquote":
            yield from (_after("│ ", spans) for child in node.children for spans in _lines(child))
        case "list_item":
            mark = f"{node.info}{node.markup} " if node.info else "• "
            rows = [spans for child in node.children for spans in _lines(child)]
            if not rows or _is_listing(rows[0]):
                rows.insert(0, ())
            yield from (_after("   " if n else mark, spans) for n, spans in enumerate(rows))
        case _:
            yield from (spans for child in node.children for spans in _lines(child))


def _is_listing(spans: Line) -> bool:
    return any(span.listing is not None for span in spans)


def _after(mark: str, spans: Line) -> Line:
    return spans if _is_listing(spans) else (Span(mark), *spans)


def _strong(spans: Line) -> Line:
    return tuple(replace(span, strong=not (span.code or span.address)) for span in spans)


def _table(node: "SyntaxTreeNode") -> Iterator[Line]:
    """A line for each row, with every cell named: a phone is too narrow for columns."""
    heads, *rows = (
        [[span for spans in _inline(cell) for span in spans] for cell in row.children]
        for part in node.children
        for row in part.children
    )
    for row in rows or [[[] for _ in heads]]:
        spans: list[Span] = []
        for head, cell in zip(heads, row, strict=True):
            colon = line(": " * bool(head and cell))
            spans += [Span(" · " if spans else "• "), *head, *colon, *cell]
        yield tuple(spans)


def _inline(node: "SyntaxTreeNode") -> list[Line]:
    rows: list[list[Span]] = [[]]
    strong, opened = 0, list[tuple["Token", int]]()
    for inline in node.children:
        for token in (inline.token and inline.token.children) or ():
            row = rows[-1]
            match token.type:
                case "softbreak" | "hardbreak":
                    rows.append([])
                case "strong_open" | "strong_close":
                    strong += token.nesting
                case "link_open":
                    opened.append((token, len(row)))
                case "link_close":
                    link, start = opened.pop()
                    if "".join(span.text for span in row[start:]) == link.attrs["href"]:
                        row[start:] = _target(link, "href")
                    else:  # where it leads is shown, whatever its text claims
                        row += line(" (", *_target(link, "href"), ")")
                case "image":
                    row += line(f"[{token.content}] (", *_target(token, "src"), ")")
                case "code_inline":
                    row.append(Span(token.content, code=True))
                case "em_open" | "em_close" | "s_open" | "s_close":
                    # Kept: they may be a glob's stars, and struck words must not read as standing.
                    row.append(Span(token.markup, strong=strong > 0))
                case _ if token.content:
                    row.append(Span(token.content, strong=strong > 0))
    return [tuple(row) for row in rows]


def _target(token: "Token", attribute: str) -> Line:
    address, title = str(token.attrs[attribute]), token.attrs.get("title")
    web = address.lower().startswith(("http://", "https://"))
    return line(Span(address, address=web), f" “{title}”" if title else "")
