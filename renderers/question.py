"""A question in full, as text: all that a person must be able to read before they choose."""

from datetime import tzinfo

from fold.kernel.document import Block, Span, line
from fold.kernel.model import Item
from fold.kernel.snapshot import Snapshot
from fold.kernel.values import replace
from fold.renderers.body import body_blocks, text_lines
from fold.renderers.phrases import choices, file_name, heading, one_line
from fold.renderers.streams import ALL_EARLIER, earlier_blocks, run_length
from fold.renderers.words import Words

LABEL = 20  # code points that a button shows
FEW = 3  # choices that are named in a line, with no numbers


def has_more(item: Item) -> bool:
    """Whether there is more to read of it than a line holds."""
    return bool(item.body or item.link or item.files or item.draft or run_length(item) > 1)


def due_line(item: Item, words: Words, zone: tzinfo) -> str:
    """A message stays on show for hours, so its deadline is a clock time, not a duration."""
    return words("alert.due", clock=words.clock(item.due_at, zone)) if item.due_at else ""


def link_blocks(item: Item) -> list[Block]:
    return [Block((line(Span(item.link, address=True)),))] if item.link else []


def rest_blocks(
    snapshot: Snapshot, item: Item, words: Words, earlier: int = ALL_EARLIER
) -> list[Block]:
    """What follows an item's summary: its body, link, files, draft and `earlier` messages."""
    blocks = [*body_blocks(item), *link_blocks(item)]
    if item.files:
        names = words.listing([file_name(file, words) for file in item.files])
        blocks.append(Block((line(words("alert.files", n=len(item.files), names=names)),)))
    if item.draft:
        edited = snapshot.draft(item)
        title = words("alert.draft" if edited == item.draft else "alert.draft_edited")
        blocks.append(Block((line(title), (Span(edited or "", listing=""),)), apart=True))
    blocks += earlier_blocks(item, earlier, words)
    return [replace(block, items=(item.id,)) for block in blocks]


def descendant_blocks(snapshot: Snapshot, item: Item, words: Words, zone: tzinfo) -> list[Block]:
    """The descendants that are part of the question, each in full."""
    blocks = []
    for below in snapshot.question(item)[1:]:
        due, offered, own = due_line(below, words, zone), choices(below, words), (below.id,)
        if not has_more(below):
            blocks.append(Block((one_line(below, due, offered),), own, told=own))
            continue
        first = (heading(below, due), *text_lines(below.own_summary or ""))
        blocks += [Block(first, own, apart=True, told=own), *rest_blocks(snapshot, below, words)]
        blocks += [Block((line(offered),), own)] if offered else []
    return blocks


def by_number(item: Item) -> bool:
    """Whether choices can be picked by number: not if a label is itself a number."""
    return not any(label.strip().isdecimal() for label in item.choices)


def few_and_short(item: Item) -> bool:
    """Whether the choices would fit the buttons of any channel that has some."""
    short = all(len(label) <= LABEL for label in item.choices)
    return short and len(item.choices) <= FEW and not item.multiple


def choice_list(item: Item, words: Words) -> Block:
    """The choices, one on each line."""
    title = line(words("alert.choices_several" if item.multiple else "alert.choices"))
    marks = (f"{n}. " if by_number(item) else "• " for n in range(1, len(item.choices) + 1))
    rows = (line(mark + label) for mark, label in zip(marks, item.choices, strict=True))
    return Block((title, *rows), (item.id,), apart=True)
