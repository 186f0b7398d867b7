"""Fitting a document to a channel: measured in its own marks and unit, split between items."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace

from fold.channels.api import Channel
from fold.kernel.document import Block, Document, Line, Span, line, write
from fold.renderers.cutting import longest_start, shorten
from fold.renderers.words import Words

Fits = Callable[[tuple[Block, ...]], bool]


@dataclass(frozen=True, slots=True)
class Part:
    title: str
    text: str
    items: tuple[str, ...]


def split(document: Document, channel: Channel, words: Words) -> list[Part]:
    """The whole document, in as few messages as hold it. Each says which part it is."""
    room = channel.limits.text
    if _fits(whole := _part(document, channel), channel, room):
        return [whole]
    more = Block((line(words("alert.continued")),))

    def titled(number: int, of: int) -> str:
        key = "alert.part" if document.title else "alert.part_untitled"
        return words(key, title=document.title, n=number, of=of)

    def fits(blocks: tuple[Block, ...]) -> bool:
        return _fits(_part(Document(titled(999, 999), (*blocks, more)), channel), channel, room)

    groups: list[tuple[Block, ...]] = []
    for piece in (piece for block in document.blocks for piece in _pieces(block, fits)):
        if groups and fits((*groups[-1], piece)):
            groups[-1] += (piece,)
        else:
            groups.append((piece,))
    of = len(groups)
    return [
        _part(Document(titled(number, of), blocks if number == of else (*blocks, more)), channel)
        for number, blocks in enumerate(groups, 1)
    ]


def squeeze(
    document: Document, channel: Channel, room: int | None, rest: Callable[[int], str]
) -> Part:
    """One message. Blocks give way from the end, and `rest` says how many did."""
    blocks = document.blocks
    for count in range(len(blocks), 0, -1):
        note = (Block((line(rest(len(blocks) - count)),)),) if count < len(blocks) else ()
        part = _part(replace(document, blocks=(*blocks[:count], *note)), channel)
        if _fits(part, channel, room):
            return part

    # A channel as small as an SMS: even the first block is too much.
    def cut(text: str) -> Part:
        return _part(Document(document.title, (Block((line(text),), document.items[:1]),)), channel)

    first = " ".join(span.text for block in blocks[:1] for spans in block.lines for span in spans)
    return cut(shorten(first, lambda text: _fits(cut(text), channel, room)))


def _part(document: Document, channel: Channel) -> Part:
    limits = channel.limits
    if limits.measure(document.title) > limits.title or not document.blocks:
        document = document.title_inline()
    return Part(document.title, write(document, channel.marks), document.items)


def _fits(part: Part, channel: Channel, room: int | None) -> bool:
    return room is None or channel.limits.measure(part.text) <= room


def _pieces(block: Block, fits: Fits) -> Iterator[Block]:
    """The block whole if a message can hold it; else line by line, and then less than that."""
    if fits((block,)):
        yield block
        return
    for spans in block.lines:
        for piece in _line_pieces(spans, lambda piece: fits((Block((piece,)),))):
            yield Block((piece,), block.items)


def _line_pieces(spans: Line, fits: Callable[[Line], bool]) -> Iterator[Line]:
    if fits(spans):
        yield spans
        return
    rest = "".join(span.text for span in spans)
    while rest:
        # No channel takes more than this, and the search stays quick on a very long quote.
        start = longest_start(rest[:100_000], lambda text: fits((Span(text),))) or rest[:1]
        space = start.rfind(" ") + 1
        start = start[:space] if len(start) < len(rest) and space > len(start) * 0.8 else start
        yield (Span(start),)
        rest = rest[len(start) :]
