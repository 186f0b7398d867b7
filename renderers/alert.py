"""One alert: an item, and those of its descendants that need the person too."""

from collections.abc import Sequence
from datetime import tzinfo

from fold.kernel.document import Block, Document, line
from fold.kernel.model import Item
from fold.renderers.phrases import DOT, label, one_line
from fold.renderers.words import Words


def alert(
    head: Item, members: Sequence[Item], words: Words, zone: tzinfo, preface: str = ""
) -> Document:
    """A notification stays on show for hours, so its deadlines are clock times, not durations."""

    def due(item: Item) -> str:
        return words("alert.due", clock=words.clock(item.due_at, zone)) if item.due_at else ""

    about = DOT.join(filter(None, (due(head), words("alert.from", who=head.owner))))
    own = tuple(line(text) for text in (preface, head.summary, about) if text)
    below = [Block((one_line(item, due(item)),), (item.id,)) for item in members if item != head]
    return Document(label(head), (Block(own, (head.id,)), *below))
