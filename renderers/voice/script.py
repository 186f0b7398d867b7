"""What to say: which items, in which words, at each length from the fullest down."""

import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from datetime import datetime, timedelta

from fold.kernel.model import WEIGHTS, Item
from fold.renderers.api import RenderRequest
from fold.renderers.phrases import why
from fold.renderers.voice import speech
from fold.renderers.voice.notation import CLOCK
from fold.renderers.words import Words, section

MOST_ITEMS = 3
_NAMED = 2  # of the parts that need the person; more are counted
_BARE, _HEADLINE, _SUMMARY, _FULL = range(4)


@dataclass(frozen=True, slots=True)
class Passage:
    sentences: tuple[str, ...]
    item: str | None = None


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
        self._words, self._tongue = Words(request.lang), speech.tongue(request.lang)
        self._focus = self._snapshot.items[request.item] if request.item else None

    def drafts(self) -> Iterator[Script]:
        """Ever shorter. Later items give way first, so the first is always the fullest."""
        items = self._chosen()
        if not items:
            yield (Passage((self._nothing(),)),)
            return
        levels = [_FULL, *[_SUMMARY] * (len(items) - 1)]
        yield self._script(items, levels)
        for at in reversed(range(1, len(items))):
            levels[at] = _HEADLINE
            yield self._script(items, levels)
        while len(levels) > 1:
            levels.pop()
            yield self._script(items, levels)
        for level in (_SUMMARY, _HEADLINE, _BARE):
            yield self._script(items, [level])
        yield self._script(items, [_BARE])[:1]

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
        return [member for member in family if member.needs_you]

    def _script(self, items: list[Item], levels: list[int]) -> Script:
        items = items[: len(levels)]
        ordinals = section(self._request.lang, "voice")["ordinals"]
        counted = len(items) > 1 and not self._focus
        passages = [
            self._passage(item, level, ordinal if counted else "")
            for item, level, ordinal in zip(items, levels, ordinals, strict=False)
        ]
        if closing := self._closing(items):
            passages.append(Passage((closing,)))
        return tuple(passages)

    def _passage(self, item: Item, level: int, ordinal: str) -> Passage:
        reason = why(item.reason or "", Words(self._request.lang))
        summary = self._sentences((item.summary or "") if item.active else reason)
        title = self._title(item)
        if level < _SUMMARY or [part[:-1] for part in summary] == [title[:-1]]:
            summary = []
        extra = self._extra(item, level)
        if extra or level < _FULL:
            summary = speech.squeezed(summary, 1, keep_questions=not extra)
        standing = self._standing(item, told=bool(summary)) if level > _BARE else []
        if self._focus and item is not self._focus:
            standing.insert(0, self._phrase("within"))
        opening = self._phrase("comma").join(filter(None, (ordinal, *standing)))
        lead = self._phrase("lead", opening=opening, title=title) if opening else title
        said = (lead, *speech.squeezed(summary, 2), *filter(None, [extra]))
        return Passage(tuple(part[0].upper() + part[1:] for part in said), item.id)

    def _standing(self, item: Item, *, told: bool) -> list[str]:
        """What the item asks of the person, and by when. A missed time is stated, not counted."""
        if not item.active:
            return [self._phrase(item.status)]
        kind = "part" if self._waiting(item) and not item.needs_you else item.kind
        due = item.due_at if kind != "done" else None
        if due is None or (due > self._now and told and self._says_when(item, due)):
            parts = [self._phrase(kind)]
        elif due <= self._now:
            parts = [self._phrase(kind), self._phrase("was_due", when=self._when(due))]
        elif item.needs_you:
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
        times = re.findall(CLOCK, text) + re.findall(r"(?<!\d)(\d\d?) ?点()(?! ?[\d半])", text)
        if (due.hour, due.minute) not in [(int(hour), int(minute or 0)) for hour, minute in times]:
            return False
        written = item.updated_at.astimezone(self._now.tzinfo)
        dated = re.search(rf"(?<!\d){due.month} ?月 ?{due.day} ?[日号]", text)
        return bool(dated) or due.date() == written.date() == self._now.date()

    def _extra(self, item: Item, level: int) -> str:
        inside = [member for member in self._waiting(item) if member is not item]
        if self._focus:
            inside = []  # they follow as passages of their own
        # A question further down must not hide behind a parent that is merely in progress.
        if inside and not item.needs_you and level >= _SUMMARY:
            return self._inside(inside, item)
        if level < _FULL or not (item.active and item.needs_you):
            return ""
        notes = self._snapshot.notes_on(item)
        if any(not note.bound_to and not note.is_stale(item) for note in notes):
            return self._phrase("replied")
        if labels := [name for label in item.choices if (name := self._name(label))]:
            return self._phrase("choices", labels=self._phrase("or").join(labels))
        return self._inside(inside, item) if inside else ""

    def _inside(self, parts: list[Item], parent: Item) -> str:
        if len(parts) > _NAMED:
            names = self._phrase("parts", count=self._tongue.count(len(parts)))
        else:
            names = self._phrase("and").join(self._title(part)[:-1] for part in parts)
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
        things = self._phrase(
            "more_parts" if self._focus else "more_items",
            n=len(rest),
            count=self._tongue.count(len(rest)),
        )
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
        return self._phrase("when", day=self._tongue.day(day, self._now.date()), time=time)

    def _title(self, item: Item) -> str:
        """One sentence. A title of nothing but emoji leaves the item's number."""
        parts = self._sentences(item.title) or self._sentences(f"#{item.number}")
        return speech.squeezed(parts, 1)[0]

    def _name(self, text: str) -> str:
        return "".join(speech.squeezed(self._sentences(text), 1))[:-1]

    def _sentences(self, text: str) -> list[str]:
        return speech.sentences(text, self._request.lang, self._now, self._say)

    def _phrase(self, key: str, **values: object) -> str:
        return self._words(f"voice.{key}", **values)
