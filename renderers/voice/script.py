"""What to say: which items, in which words, at each length from the fullest down."""

import math
import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from datetime import datetime, timedelta

from fold.kernel.annotations import Annotation
from fold.kernel.checks import MAX_SUMMARY
from fold.kernel.model import WEIGHTS, Item
from fold.kernel.run_on import pieces
from fold.renderers.api import RenderRequest
from fold.renderers.cutting import ELLIPSIS
from fold.renderers.phrases import answer_text, answered, why
from fold.renderers.question import has_more
from fold.renderers.voice import reading, speech
from fold.renderers.voice.notation import has_han, only_for_reading
from fold.renderers.words import Words, section

MOST_ITEMS = 3
_NAMED = 2  # of the parts that need the person; more are counted
_NUMBER, _BARE, _HEADLINE, _SUMMARY, _FULL = range(5)
# Seconds for a summary, or for a list of names or choices: a long one must not crowd out an item.
_AMPLE, _BRISK, _LEAST = 30, 15, 8


@dataclass(frozen=True, slots=True)
class Passage:
    sentences: tuple[str, ...]
    item: str | None = None
    whole: bool = False  # there is nothing more to read of the item


Script = tuple[Passage, ...]


def paced(script: Script) -> list[tuple[str, float]]:
    """Each sentence, with the seconds of silence before it."""
    return [
        (sentence, speech.SENTENCE_PAUSE if within else speech.ITEM_PAUSE if at else 0)
        for at, passage in enumerate(script)
        for within, sentence in enumerate(passage.sentences)
    ]


def estimate(script: Script, speed: float) -> float:
    return sum(pause + speech.estimate(sentence) / speed for sentence, pause in paced(script))


class Writer:
    def __init__(self, request: RenderRequest, say: Mapping[str, str]) -> None:
        self._request, self._snapshot, self._say = request, request.snapshot, say
        self._now = request.now.astimezone(request.zone)
        self._words, self._tongue = Words(request.lang), reading.TONGUES[request.lang]
        self._focus = self._snapshot.items[request.item] if request.item else None
        self._spoken: dict[str, list[str]] = {}  # every draft says the same texts

    def drafts(self) -> Iterator[Script]:
        """Scripts, ever shorter. Later items give way first, so the first is always the fullest."""
        items = self._chosen()
        if not items:
            yield (Passage((self._nothing(),)),)
            return
        levels = [_FULL, *[_SUMMARY] * (len(items) - 1)]
        for seconds in (math.inf, _AMPLE, _BRISK):
            yield self._script(items, levels, seconds)
        for at in reversed(range(1, len(items))):
            levels[at] = _HEADLINE
            yield self._script(items, levels)
        while len(levels) > 1:
            levels.pop()
            yield self._script(items, levels)
        yield self._script(items, [_SUMMARY])
        for level in (_SUMMARY, _HEADLINE, _BARE):
            yield self._script(items, [level], _LEAST)
        yield self._script(items, [_BARE])[:1]
        numbered = self._script(items, [_NUMBER])
        yield from (numbered, numbered[:1])

    def _chosen(self) -> list[Item]:
        roots, picks = self._snapshot.layer(), self._request.picks
        if self._focus:
            return [self._focus, *sorted(self._pool(), key=self._importance)][:MOST_ITEMS]
        if picks is not None:
            active = {item.id: item for item in roots}
            return [active[pick] for pick in dict.fromkeys(picks) if pick in active][:MOST_ITEMS]
        ranked = sorted(roots, key=self._importance)
        worth = [i for i in ranked if self._waiting(i) or i.weight not in ("low", "trace")]
        return worth[:MOST_ITEMS] or ranked[:1]

    def _pool(self) -> list[Item]:
        if self._focus and not self._focus.active:
            return []
        return self._snapshot.layer(self._focus)

    def _importance(self, item: Item) -> tuple[bool, int, bool]:
        """Ties keep their rank. Only a critical item comes before one that needs the person."""
        waiting = self._waiting(item)
        weight = min(WEIGHTS.index(member.weight) for member in (item, *waiting))
        return not waiting and item.weight != "critical", weight, not waiting

    def _waiting(self, item: Item) -> list[Item]:
        family = self._snapshot.family(item) if item.active else []
        return [member for member in family if self._snapshot.waits(member)]

    def _script(self, items: list[Item], levels: list[int], seconds: float = _BRISK) -> Script:
        items, news = items[: len(levels)], self._request.news
        levels = [  # what the listener has heard before is only named
            level if news is None or item.id in news else min(level, _HEADLINE)
            for item, level in zip(items, levels, strict=True)
        ]
        ordinals = section(self._request.lang, "voice")["ordinals"]
        counted = len(items) > 1 and not self._focus
        passages = [
            self._passage(item, level, ordinal if counted else "", seconds)
            for item, level, ordinal in zip(items, levels, ordinals, strict=False)
        ]
        if closing := self._closing(items):
            passages.append(Passage((closing,)))
        return tuple(passages)

    def _passage(self, item: Item, level: int, ordinal: str, seconds: float) -> Passage:
        written = _face(item)[1]
        if not item.active:
            written = "" if answered(item, None) else why(item.reason or "", self._words)
        title = self._title(item) if level > _NUMBER else self._number(item)
        full = self._sentences(written)
        if [part[:-1] for part in full] == [title[:-1]]:
            full = []
        summary = speech.opening(full, seconds) if level >= _SUMMARY else []
        more = item.active and (summary != full or self._unspoken(item))
        extra = self._extra(item, level, seconds, more=more)
        told = summary == full and bool(summary)
        if extra or level < _FULL:
            summary = speech.squeezed(summary, 1, keep_questions=not extra)
        standing = self._standing(item, told=told) if level != _BARE else []
        if self._focus and item is not self._focus:
            standing.insert(0, self._phrase("within"))
        opening = self._phrase("comma").join(filter(None, (ordinal, *standing)))
        lead = self._phrase("lead", opening=opening, title=title) if opening else title
        said = (lead, *speech.squeezed(summary, 2), *filter(None, [extra]))
        whole = bool(extra) and not more and extra == self._choices(item)
        return Passage(tuple(part[0].upper() + part[1:] for part in said), item.id, whole)

    def _unspoken(self, item: Item) -> bool:
        """Whether some of the item is never spoken, however much time there is."""
        texts = (*_face(item), *item.choices)
        return has_more(item) or any(only_for_reading(t) or speech.is_cut(t) for t in texts)

    def _standing(self, item: Item, *, told: bool) -> list[str]:
        """What the item asks of the person, and by when. A missed time is stated, not counted."""
        waits = self._snapshot.waits(item)
        if not self._waiting(item) and answered(item, self._snapshot.answer(item)):
            return [self._phrase("answered")]
        if not item.active:
            return [self._phrase(item.status)]
        kind = "part" if self._waiting(item) and not waits else item.kind
        due = item.due_at if kind != "done" else None
        if due is None or (due > self._now and told and self._says_when(item, due)):
            parts = [self._phrase(kind)]
        elif due <= self._now:
            parts = [self._phrase(kind), self._phrase("was_due", when=self._when(due))]
        elif waits:
            parts = [self._phrase("needs-you_by", when=self._when(due))]
        else:
            parts = [self._phrase(kind), self._phrase("due", when=self._when(due))]
        if item.stale_after and item.stale_after <= self._now:
            parts.append(self._phrase("stale"))
        if item.expiring(self._now):
            parts.append(self._phrase("expiring"))
        return list(filter(None, parts))

    def _says_when(self, item: Item, due: datetime) -> bool:
        """Whether the item's own words give its deadline. Yesterday's "today" does not."""
        due, text = due.astimezone(self._now.tzinfo), f"{item.title} {item.summary}"
        times = re.findall(r"(?<![\d.:])(\d\d?):(\d\d)(?!\d)", text)
        times += re.findall(r"(?<!\d)(\d\d?) ?点()(?! ?[\d半])", text)
        if (due.hour, due.minute) not in [(int(hour), int(minute or 0)) for hour, minute in times]:
            return False
        written = item.updated_at.astimezone(self._now.tzinfo)
        dated = re.search(rf"(?<!\d){due.month} ?月 ?{due.day} ?[日号]", text)
        return bool(dated) or due.date() == written.date() == self._now.date()

    def _extra(self, item: Item, level: int, seconds: float, *, more: bool) -> str:
        """The one sentence after the summary. `more` says that some of the item is unsaid."""
        if level < _SUMMARY:
            return ""
        snapshot = self._snapshot
        # With a focus, its parts follow as passages of their own.
        inside = [] if self._focus else [m for m in self._waiting(item) if m is not item]
        # A question further down must not hide behind a parent that is merely in progress.
        if inside and not snapshot.waits(item):
            return self._inside(inside, item, seconds)
        if item.active and (answer := snapshot.answer(item)):
            return self._answer(answer, seconds)
        if level == _FULL and item.active and item.needs_you:
            if any(not n.bound_to and not n.is_stale(item) for n in snapshot.notes_on(item)):
                return self._phrase("replied")
            if inside:
                return self._inside(inside, item, seconds)
            if item.choices:
                # A choice is offered only with the whole question.
                offer = "" if more or snapshot.question(item)[1:] else self._choices(item)
                fitting = offer and speech.estimate(offer) <= seconds
                return offer if fitting else self._phrase("read_first")
        return self._phrase("more") if more else ""

    def _choices(self, item: Item) -> str:
        """All of them, or none if one has no words."""
        labels = [self._name(label) for label in item.choices]
        key = "choices_several" if item.multiple else "choices"
        return self._phrase(key, labels=self._phrase("or").join(labels)) if all(labels) else ""

    def _answer(self, answer: Annotation, seconds: float) -> str:
        names = [self._name(text) for text in answer.labels or [answer_text(answer, self._words)]]
        said = self._phrase("answer", labels=self._phrase("and").join(names))
        return said if all(names) and speech.estimate(said) <= seconds else ""

    def _inside(self, parts: list[Item], parent: Item, seconds: float) -> str:
        names = self._phrase("and").join(self._title(part)[:-1] for part in parts[:_NAMED])
        if len(parts) > _NAMED or speech.estimate(names) > seconds:
            names = self._phrase("parts", n=len(parts), count=self._tongue.count(len(parts)))
        due = min((p.due_at for p in parts if p.due_at and p.due_at > self._now), default=None)
        if due and due != parent.due_at:
            return self._phrase("inside_by", names=names, when=self._when(due), n=len(parts))
        return self._phrase("inside", names=names)

    def _closing(self, spoken: list[Item]) -> str:
        rest = [item for item in self._pool() if item not in spoken]
        if not rest:
            return ""
        waiting = sum(bool(self._waiting(item)) for item in rest)
        key = "rest_calm" if not waiting else "rest_all" if waiting == len(rest) else "rest_some"
        noun = "more_parts" if self._focus else "more_items"
        things = self._phrase(noun, n=len(rest), count=self._tongue.count(len(rest)))
        n = waiting if key == "rest_some" else len(rest)
        return self._phrase(key, n=n, things=things, waiting=self._tongue.count(waiting))

    def _nothing(self) -> str:
        return self._closing([]) if any(map(self._waiting, self._pool())) else self._phrase("calm")

    def _when(self, moment: datetime) -> str:
        """By the clock, not by the time left, so that the words hold all day."""
        local = moment.astimezone(self._now.tzinfo)
        day, hour = local.date(), local.hour
        if (hour, local.minute) == (0, 0):  # people count midnight to the evening before
            day, hour = day - timedelta(days=1), 24
        ahead, time = (day - self._now.date()).days, self._tongue.clock(hour, local.minute)
        names = section(self._request.lang, "voice")
        if -1 <= ahead <= 1:
            return self._phrase("when_near", day=names["near_days"][ahead + 1], time=time)
        if 1 < ahead < 7:
            return self._phrase("when", day=names["weekdays"][day.weekday()], time=time)
        year = None if day.year == self._now.year else str(day.year)
        return self._phrase("when", day=self._tongue.dated(year, day.month, day.day), time=time)

    def _title(self, item: Item) -> str:
        """One sentence. A title that has none, being emoji or cut short, leaves the number."""
        parts = self._sentences(_face(item)[0])
        return speech.squeezed(parts, 1)[0] if parts else self._number(item)

    def _number(self, item: Item) -> str:
        return self._sentences(f"#{item.number}")[0]

    def _name(self, text: str) -> str:
        return "".join(speech.squeezed(self._sentences(text), 1))[:-1]

    def _sentences(self, text: str) -> list[str]:
        if text not in self._spoken:
            self._spoken[text] = speech.sentences(text, self._request.lang, self._now, self._say)
        return self._spoken[text]

    def _phrase(self, key: str, **values: object) -> str:
        return self._words(f"voice.{key}", **values)


def _face(item: Item) -> tuple[str, str]:
    """The title and the summary, each with what runs on from it into the body."""
    title, summary, _ = pieces(item)
    return _rejoined(item.title, title), _rejoined(item.summary or "", summary)


def _rejoined(start: str, rest: str) -> str:
    if not rest.startswith(ELLIPSIS) or len(rest) > MAX_SUMMARY:  # no script is that long
        return start
    gap = "" if has_han(start[-2:] + rest[:2]) else " "
    return start[:-1] + gap + rest[1:].rstrip()
