"""Finding items by their words, past ones and past versions too."""

from bisect import bisect_left
from collections.abc import Iterable
from datetime import UTC, datetime
from itertools import chain
from typing import NamedTuple

from fold.gateway.store import vocabulary
from fold.gateway.store.index import Index
from fold.gateway.store.search_text import passages_of, read_passages, searchable, words_of
from fold.gateway.store.sql import Sql, containing
from fold.kernel import checks
from fold.kernel.errors import invalid
from fold.kernel.model import Item
from fold.kernel.ownership import covers
from fold.kernel.state import require_item

MOST_WORDS = 10
RECENT = 500  # events that every search reads first


class Found(NamedTuple):
    item: Item  # as it is now, if that matches; else as it was when it last did
    earlier: bool  # it has since been given other words, or another owner
    at: datetime  # of the last change that left it with the words


class _Match(NamedTuple):
    """These sort in the order of the results."""

    inside: bool  # it has a spelt word only within longer ones
    back: int  # the event, negated
    item: str
    at: float


def search(
    index: Index, text: str, *, since: datetime | None = None, actor: str | None = None, most: int
) -> tuple[list[Found], int | None]:
    """The first `most` of the items that a change left with every word, and the count of all.

    They are in order of the last such change, newest first. With `since`, it must be that recent.
    Case and width do not matter. A word may be part of a longer one, which is what makes Chinese
    searchable. But items with "lease" come before those that only have "release".

    The log is read from its end. If that finds enough before its start, the count is None.
    """
    words, (db, events) = search_words(text), index.changes_since(since)
    finder = _Finder(db, words, since, actor)
    recent, earlier = events[-RECENT:], events[:-RECENT]
    total, latest = None, finder.latest
    for some in chain([recent], vocabulary.may_hold(db, words, earlier, latest)):
        finder.read(some)
        if some.start > events.start and finder.outright > most:
            break
    else:
        total = len(latest)

    def found(match: _Match) -> Found:
        item, at = require_item(index.now, match.item), datetime.fromtimestamp(match.at, UTC)
        own = words_of(item)
        if finder.is_theirs(item.owner) and all(word in own for word in words):
            return Found(item, False, at)
        return Found(require_item(index.at(-match.back) or index.now, item.id), True, at)

    return [*map(found, sorted(latest.values())[:most])], total


class _Finder:
    """One search. What a text holds is a number, with two bits for each word.

    The lower is set if the word is there, and the higher if it follows a space.
    """

    def __init__(self, db: Sql, words: list[str], since: datetime | None, actor: str | None):
        self._db, self._since, self._actor = db, since.timestamp() if since else 0.0, actor
        self._every = sum(1 << 2 * n for n in range(len(words)))
        self._spelt = sum(2 << 2 * n for n, w in enumerate(words) if w.isascii() and w[0].isalpha())
        self._held = " + ".join(
            f"CASE WHEN words NOT LIKE ? ESCAPE '!' THEN 0 WHEN (' ' || words) LIKE ? ESCAPE '!' "
            f"THEN {3 << 2 * n} ELSE {1 << 2 * n} END"
            for n in range(len(words))
        )
        self._patterns = [containing(gap + word) for word in words for gap in ("", " ")]
        self._passages: dict[str, int] = {}  # what each holds
        self.latest: dict[str, _Match] = {}  # by item
        self.outright = 0  # how many of those are not `inside`

    def read(self, events: range) -> None:
        """Take in the changes of these events, which come before all that were read so far."""
        rows = self._db.execute(
            f"SELECT id, owner, passages, held, seq, at FROM (SELECT *, {self._held} AS held "
            "FROM changes WHERE seq >= ? AND seq < ? AND +at >= ?) every_change "
            f"WHERE held & {self._every} = {self._every} OR passages <> '' ORDER BY seq DESC",
            (*self._patterns, events.start, events.stop, self._since),
        )
        new = [row for row in rows if row[0] not in self.latest and self.is_theirs(row[1])]
        named = {passage for row in new for passage in passages_of(row[0], row[2])}
        unread = named - self._passages.keys()
        self._passages.update(read_passages(self._db, self._held, unread, *self._patterns))
        for name, _, listed, held, seq, at in new:
            for passage in passages_of(name, listed):
                held |= self._passages[passage]
            if held & self._every == self._every and name not in self.latest:
                self.latest[name] = _Match(held & self._spelt != self._spelt, -seq, name, at)
                self.outright += not self.latest[name].inside

    def is_theirs(self, owner: str) -> bool:
        return self._actor is None or covers(self._actor, owner)


def search_words(text: str) -> list[str]:
    words = list(dict.fromkeys(searchable(checks.text(text, "words", checks.MAX_TITLE)).split()))
    if not 0 < len(words) <= MOST_WORDS:
        raise invalid("words", f"must be from 1 to {MOST_WORDS} in number.", limit=MOST_WORDS)
    return words


def matching_line(item: Item, words: Iterable[str]) -> tuple[str, int] | None:
    """A line of the item with a word that its title lacks, and where in the line that word is."""
    lacking = [word for word in words if word not in searchable(item.title)]
    texts = (item.summary, item.body, *item.choices, item.draft, item.link, item.topic)
    for line in (line for text in texts if text and lacking for line in text.splitlines()):
        plain = searchable(line)
        if places := [plain.find(word) for word in lacking if word in plain]:
            return line, _place_in(line, min(places))
    return None


def _place_in(line: str, place: int) -> int:
    """Making a line searchable may change its length."""
    return bisect_left(range(len(line)), place, key=lambda n: len(searchable(line[:n])))
