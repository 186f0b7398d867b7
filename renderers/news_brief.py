"""One reader's brief: what needs them, what is new since their last one, and a count of the rest.

Each matter has a `Length`. When not all fit, `_steps` says which grow first.
"""

from bisect import bisect_left
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping
from enum import IntEnum
from itertools import chain, zip_longest

from fold.kernel.checks import MAX_SUMMARY
from fold.kernel.document import Block, Document, Span, line, plain, write
from fold.kernel.errors import invalid
from fold.kernel.model import WEIGHTS, Item
from fold.kernel.news import last_said, missed
from fold.kernel.reasons import REASONS
from fold.kernel.streams import messages_since
from fold.kernel.values import replace
from fold.renderers.api import Artifact, RenderRequest
from fold.renderers.entries import Entries
from fold.renderers.phrases import dotted, label, timing
from fold.renderers.question import has_more
from fold.renderers.streams import ALL_EARLIER, earlier_texts, run_length

# In bytes of UTF-8, which count English and Chinese about alike: 600 are some 100 words.
_BRISK = 1200  # a brief this short also tells of work in progress
_LONGEST = 5000  # past this, or the channel's room, it becomes a digest
_DIGEST = 2600
_REST = 12_000
_SHORT_SUMMARY = 200  # code points
_FEW_EARLIER = 2  # messages under a short entry
_OLD_QUESTIONS = 10  # named ahead of the news, in a digest
_SENDERS = 8  # on the line that counts what is left out

# In the order of the brief. Those in `_BY_SENDER` have a heading for each sender.
_SECTIONS = ("asked", "waiting", "missed", "important", "done", "fyi", "working", "minor", "gone")
_BY_SENDER = ("done", "fyi")


class Length(IntEnum):
    COUNTED = 0
    TITLE = 1
    SHORT = 2
    WHOLE = 3


Step = tuple[Item, Length]


def news_brief(request: RenderRequest) -> Artifact:
    brief = _NewsBrief(request)
    steps, extras = brief.steps()
    most = min(request.room or _REST, _REST if request.rest else _LONGEST)

    def fits(document: Document, room: int) -> bool:
        text = write(document.title_inline(), plain)
        return len(text.encode()) <= room and text.count("\n") < (request.budget or len(text))

    for taken, room in (([*steps, *extras], min(most, _BRISK)), (steps, most)):
        if fits(document := brief.document(taken), room):
            return Artifact(document, idle=brief.idle)
    room = most if request.rest else min(most, _DIGEST)
    too_many = bisect_left(
        range(1, len(steps) + 1), True, key=lambda n: not fits(brief.document(steps[:n]), room)
    )
    # The rest must move on, even if its first item alone is too long.
    document = brief.document(steps[: max(too_many, request.rest)])
    if request.budget and not request.rest and not fits(document, _REST):
        lines = write(document.title_inline(), plain).count("\n") + 1
        raise invalid("budget", f"is too small: this brief needs {lines} lines.", minimum=lines)
    return Artifact(document, idle=brief.idle)


class _NewsBrief:
    def __init__(self, request: RenderRequest) -> None:
        self.request, self.snapshot = request, request.snapshot
        self.news = set(request.news or ())
        waiting = [] if request.rest else filter(self.snapshot.waits, self.snapshot.walk())
        news = (self.snapshot.items[name] for name in self.news)
        matters = {item.id: item for item in (*waiting, *news)}
        self.snoozed = [item for item in matters.values() if self._snoozed(item)]
        awake = (item for item in matters.values() if not self._snoozed(item))
        self.matters = sorted(awake, key=self._order)
        self.sections: dict[str, list[Item]] = {name: [] for name in _SECTIONS}
        for item in self.matters:
            self.sections[self._section(item)].append(item)
        self.entries = Entries(request, self.matters)
        self.words = self.entries.words
        since = request.last.at if request.last else None
        self.neglected = [] if request.rest else self.entries.neglected(since)
        self.idle = not (self.matters or self.neglected)
        self._blocks: dict[tuple[str, Length], Block] = {}

    def steps(self) -> tuple[list[Step], list[Step]]:
        """How the brief grows from nothing, the most useful first; and extras for a short one."""
        if self.request.rest:
            return [(item, Length.WHOLE) for item in chain(*self.sections.values())], []
        of = self.sections
        pressing = [*of["asked"], *of["missed"], *of["important"]]
        reports = _in_turns([*of["done"], *of["fyi"]])
        lesser = [item for item in of["minor"] if not self._unwanted(item)]
        told = [item for item in pressing if self._fresh(item)]
        first = sorted([*pressing, *of["waiting"][:_OLD_QUESTIONS]], key=self._weight)
        steps = [
            *_grown(first, Length.TITLE),
            *_grown(reports[:_SENDERS], Length.TITLE),
            *_grown(told, Length.SHORT),
            *_grown([*of["waiting"][_OLD_QUESTIONS:], *reports[_SENDERS:]], Length.TITLE),
            *_grown(reports, Length.SHORT),
            *_grown([*of["gone"], *_in_turns(lesser)], Length.TITLE),
            *_grown([*told, *reports], Length.WHOLE),
        ]
        return steps, list(_grown(of["working"], Length.SHORT))

    def document(self, steps: list[Step]) -> Document:
        lengths = {item.id: length for item, length in steps}
        blocks: list[Block] = []
        for first, *others in (
            group for name in _SECTIONS for group in self._groups(name, lengths)
        ):
            gap = blocks and not (first.apart or blocks[-1].apart or self.request.budget)
            blocks += (replace(first, lines=((), *first.lines)) if gap else first, *others)
        counted = {*lengths, *(item.id for item in self._under_way(lengths))}
        unnamed = [item for item in self.matters if item.id not in counted]
        told = {name for block in blocks for name in block.told}
        closing = [
            *(self.neglected if steps or not self.matters else ()),
            *self._left_out(unnamed),
            self._footer(
                lengths, any(i.id in self.news and i.id not in told for i in self.matters)
            ),
        ]
        if self.request.budget is None:  # a line budget has none to spare for spacing
            rows = tuple(row for block in closing for row in block.lines)
            closing = [Block(rows, tuple(n for block in closing for n in block.items), apart=True)]
        return Document(self._title(), (*blocks, *closing))

    def _snoozed(self, item: Item) -> bool:
        until = self.request.preferences.snoozed_until(item)
        return item.active and until is not None and until > self.request.now

    def _fresh(self, item: Item) -> bool:
        """Whether its words are new to the reader, and not only its leaving."""
        last = self.request.last
        return last is None or last_said(item) > last.snapshot.head.event_seq

    def _weight(self, item: Item) -> int:
        """From 0 for critical. "More" and "less" move it, but not a question or a critical item."""
        weight = WEIGHTS.index(item.weight)
        if item.needs_you or not weight:
            return weight
        return min(max(1, weight - self.request.preferences.lean(item)), len(WEIGHTS) - 1)

    def _unwanted(self, item: Item) -> bool:
        lightest = self._weight(item) == len(WEIGHTS) - 1
        return lightest and self.request.preferences.lean(item) < 0

    def _order(self, item: Item) -> tuple[object, ...]:
        due = item.due_at.timestamp() if item.due_at and item.open else float("inf")
        return self._weight(item), due, [int(part) for part in item.number.split(".")]

    def _section(self, item: Item) -> str:
        if item.active and self.snapshot.waits(item):
            return "asked" if item.id in self.news else "waiting"
        if missed(item):
            return "missed"
        if item.left in ("withdrawn", "silent") or (item.left and item.kind == "in-progress"):
            return "gone"
        if (weight := WEIGHTS[self._weight(item)]) in ("low", "trace"):
            return "minor"
        if item.kind == "in-progress":
            return "important" if weight == "critical" else "working"
        return "important" if weight != "normal" else "done" if item.kind == "done" else "fyi"

    def _groups(self, section: str, lengths: Mapping[str, Length]) -> Iterator[list[Block]]:
        """Each under a heading, which stays in one message with its first entry."""
        groups: dict[str, list[Block]] = {}
        for item in self.sections[section]:
            if length := lengths.get(item.id):
                who = item.sender if section in _BY_SENDER else ""
                groups.setdefault(who, []).append(self._block(item, section, length))
        for who, (first, *others) in groups.items():
            text = self.words(f"brief.heading_{section}", who=who)
            titled = section == "asked" and not self.request.rest  # the title is its heading
            heading = () if titled else (line(Span(text, strong=True)),)
            yield [replace(first, lines=(*heading, *first.lines)), *others]

    def _block(self, item: Item, section: str, length: Length) -> Block:
        if (item.id, length) not in self._blocks:
            self._blocks[item.id, length] = self._entry(item, section, length)
        return self._blocks[item.id, length]

    def _entry(self, item: Item, section: str, length: Length) -> Block:
        words, own, last = self.words, (item.id,), self.request.last
        messages = messages_since(item, last.snapshot.items.get(item.id) if last else None)
        if self.request.rest:  # the brief that left it out is the last one by now
            messages = max(messages, run_length(item))
        recovered = item.reason == REASONS["recovered"]
        left = "inlets.recovered" if recovered else f"brief.left_{item.left}"
        tags = [
            words("inlets.messages", n=messages) if messages > 1 else "",
            words("common.done") if item.kind == "done" and section == "important" else "",
            words(left) if section == "gone" else "",
            *timing(item, words, self.request.now),
            self._within(item),
        ]
        if length == Length.TITLE:
            said_all = not (item.own_summary or has_more(item) or item.choices)
            return Block((line(dotted(label(item), *tags)),), own, told=own * said_all)
        credit = "" if section in _BY_SENDER else words("alert.from", who=item.sender)
        most = _SHORT_SUMMARY if length == Length.SHORT else MAX_SUMMARY
        tight = self.request.budget is not None
        listed = _FEW_EARLIER if length == Length.SHORT else ALL_EARLIER
        earlier = earlier_texts(item, messages, listed, words)
        block = self.entries.entry(item, tags, credit, most, tight=tight, earlier=earlier)
        # Unless it is told, the rest of the brief has it, with the messages that are left out here.
        return (
            replace(block, told=(), whole=()) if listed < min(messages - 1, ALL_EARLIER) else block
        )

    def _within(self, item: Item) -> str:
        if (parent := self.snapshot.items.get(item.parent or "")) is None:
            return ""
        name = f"#{parent.number}" if parent.id in self.news else label(parent)
        return self.words("brief.within", name=name)

    def _left_out(self, unnamed: list[Item]) -> list[Block]:
        words = self.words
        asking = sum(item.active and self.snapshot.waits(item) for item in unnamed)
        senders = Counter(i.sender for i in unnamed if not (i.active and self.snapshot.waits(i)))
        parts = [words("brief.left_out_asking", n=asking)] * bool(asking)
        busiest = senders.most_common(_SENDERS)
        parts += (words("brief.left_out_from", n=n, who=who) for who, n in busiest)
        if others := sum(n for _, n in senders.most_common()[_SENDERS:]):
            parts.append(words("brief.left_out_others", n=others))
        return [Block((line(words("brief.left_out", what=words.listing(parts))),))] * bool(parts)

    def _under_way(self, lengths: Mapping[str, Length]) -> list[Item]:
        """Work in progress is the least of the news. Unless the brief is short, it is counted."""
        return [item for item in self.sections["working"] if item.id not in lengths]

    def _footer(self, lengths: Mapping[str, Length], more: bool) -> Block:
        words, snapshot, last = self.words, self.snapshot, self.request.last
        way = self.request.way
        if self.request.rest:
            key = f"rest_{way}" if more else "rest_end" if self.matters else "rest_none"
            return Block((line(words(f"brief.{key}")),))
        if not snapshot.head.event_seq:
            return Block((line(words("brief.no_reports")),))
        spoken = {item.id for item in (*self.matters, *self.snoozed)}
        earlier = last.snapshot.head.roots if last else ()
        counts = {
            "working": len(self._under_way(lengths)),
            "snoozed": len(self.snoozed),
            "others": sum(name not in spoken for name in snapshot.head.roots),
            "left": sum(name not in spoken and not snapshot.items[name].active for name in earlier),
        }
        what = words.listing([words(f"brief.count_{k}", n=n) for k, n in counts.items() if n])
        sentences = [
            words("brief.nothing_new") * (not self.news),
            what and words("brief.counts", what=what),
            words(f"brief.news_{way}_more" if more else f"brief.news_{way}"),
        ]
        return Block((line(words("brief.space").join(filter(None, sentences))),))

    def _title(self) -> str:
        if self.request.rest:
            return self.words("brief.rest_title")
        asking = (*self.sections["asked"], *self.sections["waiting"])
        roots = {[item, *self.snapshot.ancestors(item)][-1].id for item in asking}
        key = "brief.title" if roots else "common.nothing_needs_you"
        return self.words(key, n=len(roots))


def _grown(items: Iterable[Item], length: Length) -> Iterator[Step]:
    return ((item, length) for item in items)


def _in_turns(items: list[Item]) -> list[Item]:
    """One from each sender in turn, latest first, so that a busy one crowds out no other."""
    by_sender: dict[str, list[Item]] = {}
    for item in sorted(items, key=lambda item: -item.version):
        by_sender.setdefault(item.sender, []).append(item)
    return [item for turn in zip_longest(*by_sender.values()) for item in turn if item]
