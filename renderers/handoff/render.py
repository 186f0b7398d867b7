"""The handoff renderer: as much of the content as the budget holds, and a note for a person."""

import json
from bisect import bisect_left

from fold.kernel.document import Block, Document, File, line
from fold.kernel.errors import Json, invalid
from fold.kernel.escaping import inert_json
from fold.renderers.api import Artifact, RenderRequest, check_options
from fold.renderers.handoff.content import Content
from fold.renderers.handoff.cuts import Cut
from fold.renderers.handoff.tokens import estimate, fits
from fold.renderers.words import Words


def render(request: RenderRequest) -> Artifact:
    """The budget is in tokens, and covers the exact text with its final line break."""
    check_options(request, "handoff", ())
    content = Content(request)
    cuts = [] if request.budget is None else _cuts_to_fit(content, request.budget)
    text = _compact(content.without(cuts))
    files: tuple[File, ...] = ()
    if request.accepts:  # a channel that carries files; anywhere else the text is the result
        plain = "text/plain" in request.accepts and "application/json" not in request.accepts
        media_type = "text/plain" if plain else "application/json"
        files = (File("handoff.json", media_type, f"{text}\n".encode()),)
    return Artifact(_note(request, content, cuts, _cost(text)), text, files)


def _cuts_to_fit(content: Content, budget: int) -> list[Cut]:
    def cost(made: list[Cut]) -> int:
        return _cost(_compact(content.without(made)))

    def within(made: list[Cut]) -> bool:
        return fits(f"{_compact(content.without(made))}\n", budget)

    def enough(order: list[Cut]) -> list[Cut]:
        counts = range(len(order))
        return order[: bisect_left(counts, True, 1, key=lambda n: within(order[:n]))]

    if within([]):
        return []
    cuts = content.cuts()
    # Saying what is left out has its own price, so a small state may be cheapest whole.
    if not within(cuts):
        least = min(cost([]), cost(cuts))
        raise invalid(
            "budget",
            f"is too small: a handoff that only says what it leaves out takes {least} tokens. "
            "Give at least that.",
            minimum=least,
            actual=budget,
        )
    # A body that has to go in any case goes first, which may leave room for much else.
    return enough(sorted(enough(cuts), key=lambda cut: not content.is_document(cut)))


def _compact(value: Json) -> str:
    # Escaping Chinese as ASCII would triple its tokens.
    return inert_json(json.dumps(value, ensure_ascii=False, separators=(",", ":")))


def _cost(text: str) -> int:
    return estimate(f"{text}\n")


def _note(request: RenderRequest, content: Content, cuts: list[Cut], tokens: int) -> Document:
    words, head = Words(request.lang), request.snapshot.head
    dropped = {cut.item for cut in cuts if cut.part == "items"}
    shown = [item for item in content.items if item.id not in dropped]
    needing = sum(item.active and request.snapshot.waits(item) for item in content.items)
    replies = [note for note in content.notes if not note.only_seen]
    earlier = 0 if request.item else request.snapshot.awaited_earlier
    counts = [
        words("handoff.items", n=len(shown)),
        words("handoff.needing", n=needing),
        words("handoff.pending", n=len(replies) + earlier),
    ]
    rows = [words.listing(counts), words("handoff.size", tokens=tokens)]
    if cuts:
        left_out = len(content.items) - len(shown)
        rows.append(words("handoff.left_out" if left_out else "handoff.shortened", n=left_out))
    said = sum(not note.only_seen for note in content.notes_left(cuts))
    if unsaid := len(replies) + earlier - said:
        rows.append(words("handoff.replies_left_out", n=unsaid))
    rows.append(words("handoff.use" if request.accepts else "handoff.fetch"))
    title = words("handoff.title", revision=head.revision, seq=head.event_seq)
    return Document(title, (Block(tuple(map(line, rows))),))
