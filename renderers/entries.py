"""What any brief is made of: an entry for one item, and lines on what is neglected."""

from collections.abc import Sequence
from datetime import datetime

from fold.kernel.annotations import Annotation
from fold.kernel.document import Block, Span, line
from fold.kernel.model import URGENT_WEIGHTS, Item
from fold.kernel.values import replace
from fold.renderers import neglect
from fold.renderers.api import RenderRequest
from fold.renderers.cutting import shorten_to
from fold.renderers.phrases import DOT, answer_text, choices, dotted, heading, label, one_line
from fold.renderers.question import choice_list, few_and_short
from fold.renderers.streams import latest_text
from fold.renderers.words import Words

NAMED = 5  # things on one line; the rest are counted
_QUOTED = 30  # code points of a reply


class Entries:
    def __init__(self, request: RenderRequest, beside: Sequence[Item]) -> None:
        """`beside` holds the items that may get an entry, so that each can be told apart."""
        self.request, self.snapshot, self.words = request, request.snapshot, Words(request.lang)
        self._titled: dict[str, list[Item]] = {}
        for item in beside:
            self._titled.setdefault(item.title, []).append(item)

    def waiting(self, root: Item) -> list[Item]:
        return [item for item in self.snapshot.family(root) if self.snapshot.waits(item)]

    def entry(
        self,
        item: Item,
        tags: Sequence[str],
        credit: str,
        most: int,
        *,
        inside: Sequence[Item] = (),
        tight: bool = False,
        earlier: Sequence[str] = (),
    ) -> Block:
        """With `most` code points of its summary, and the names of the questions `inside` it.

        The texts of `earlier` messages are listed under it.
        """
        words, snapshot = self.words, self.snapshot
        urgent, answer = item.weight in URGENT_WEIGHTS, snapshot.answer(item)
        # Titles are whole, so only items of one title need their summaries to tell them apart.
        twins = [i.summary or "" for i in self._titled[item.title][: NAMED * 4] if i is not item]
        summary = shorten_to(item.own_summary or latest_text(item), most, twins)
        text_left = bool(item.body) or summary != (item.own_summary or "")
        whole = not (text_left or item.files or item.draft or snapshot.question(item)[1:])
        # A choice is offered only with the whole question, and a list of them needs its lines.
        asks = bool(item.choices) and item.open and answer is None
        inline = few_and_short(item)
        withheld = asks and not (whole and (inline or not tight))
        offered = asks and not withheld

        notes = [
            words("common.answer", text=answer_text(answer, words)) if answer else "",
            words("brief.children", n=len(item.children)) if item.children else "",
            self.needing(inside),
            choices(item, words) if offered and inline else "",
            self._more(item, text=text_left, choices=withheld),
            credit,
        ]
        link = line(Span(item.link, address=True)) if item.link else ()
        apart = urgent and not tight
        if apart:
            rows = [heading(item, *tags), line(summary), link, line(dotted(*notes))]
        else:
            said = one_line(replace(item, summary=summary), *tags, *notes, strong=urgent)
            rows = [said + (link and line(DOT, *link))]
        rows += (line(f"  • {text}") for text in earlier)
        rows += choice_list(item, words).lines if offered and not inline else ()
        own, shown = (item.id,), (item.id, *(child.id for child in inside))
        return Block(tuple(filter(None, rows)), shown, apart, own, own * (whole and not withheld))

    def needing(self, items: Sequence[Item]) -> str:
        names = self.words.listing([label(item) for item in items])
        return self.words("brief.needing", names=names) if items else ""

    def neglected(self, since: datetime | None = None) -> list[Block]:
        """Silent agents and unread replies; with `since`, only those that were not so then."""
        words, now, snapshot = self.words, self.request.now, self.snapshot
        patience, blocks = neglect.read_patience(self.request.options), []
        known = neglect.silent_agents(snapshot, since, patience) if since else {}
        for owner, items in neglect.silent_agents(snapshot, now, patience).items():
            if known.get(owner) != items:
                span = words.duration(now - snapshot.heard.get(owner, items[0].updated_at))
                names = self.some([label(item) for item in items])
                text = words("brief.silent", who=owner, span=span, names=names)
                blocks.append(Block((line(text),), tuple(item.id for item in items[:NAMED])))
        old = len(neglect.unread_replies(snapshot, since, patience)) if since else 0
        if unread := neglect.unread_replies(snapshot, now, patience)[old:]:
            count = len(unread) + (0 if old else snapshot.awaited_earlier)
            names = self.some([self._reply(note) for note in unread[:NAMED]], count)
            blocks.append(Block((line(words("brief.unread", n=count, names=names)),)))
        return blocks

    def some(self, names: list[str], count: int = 0) -> str:
        """The first few, of `count` if that is more than are given."""
        rest = max(count, len(names)) - len(names[:NAMED])
        return self.words.listing(names[:NAMED] + [f"+{rest}"] * bool(rest))

    def _more(self, item: Item, *, text: bool, choices: bool) -> str:
        """What the entry leaves out, and where to read it."""
        counts = {
            "text": int(text),
            "files": len(item.files),
            "draft": int(bool(item.draft)),
            "choices": len(item.choices) * choices,
        }
        words, key = self.words, f"more_{self.request.way}"
        what = words.listing([words(f"brief.more_{k}", n=n) for k, n in counts.items() if n])
        return what and words(f"brief.{key}", number=item.number, what=what)

    def _reply(self, note: Annotation) -> str:
        holder, ago = self.snapshot.holder(note), self.words.ago(note.saved_at, self.request.now)
        said = self.words("brief.reply", text=shorten_to(note.text, _QUOTED), ago=ago)
        return f"#{holder.number} {said}" if holder else said
