"""What a search looks in: the words of an item as each change left it.

A change's row has its short fields. Each long one is a passage, which is kept once and named by
every change that leaves it standing.
"""

import json
import unicodedata
import zlib
from collections.abc import Collection, Iterator
from typing import Any

from fold.gateway.store.sql import Sql
from fold.kernel.model import Item

_ALWAYS_SHORT = ("id", "title", "topic")
_SHORT = {"summary": 200, "body": 40, "link": 40, "draft": 40, "choices": 40}  # code points
_AT_ONCE = 1 << 20  # code points of passages in one statement


def searchable(text: str) -> str:
    """The text in one width and case."""
    return unicodedata.normalize("NFKC", text).lower().replace("\0", " ")


def words_of(item: Item) -> str:
    return _words(" ".join(_field(item, name) for name in (*_ALWAYS_SHORT, *_SHORT)))


def enter_change(db: Sql, item: Item, seq: int, at: float) -> None:
    """An item that has left has no words."""
    short, names = [_field(item, name) for name in _ALWAYS_SHORT if item.active], []
    for name, most in _SHORT.items() if item.active else ():
        if len(text := _field(item, name)) <= most:
            short.append(text)
            continue
        names.append(f"{zlib.crc32(text.encode(errors='replace')):x}:{len(text)}")
        passage = (f"{item.id}:{names[-1]}", _words(text))
        db.execute("INSERT INTO passages VALUES (?, ?) ON CONFLICT DO NOTHING", passage)
    db.execute(
        "INSERT INTO changes (seq, id, at, owner, words, passages) VALUES (?, ?, ?, ?, ?, ?)",
        (seq, item.id, at, item.owner, _words(" ".join(short)), " ".join(names)),
    )


def passages_of(item_id: str, listed: str) -> list[str]:
    """The ids of the passages that a row of `changes` lists."""
    return [f"{item_id}:{name}" for name in listed.split()]


def length_of(passage: str) -> int:
    return int(passage.rpartition(":")[2])


def read_passages(db: Sql, columns: str, ids: Collection[str], *values: object) -> Iterator[Any]:
    """Each one's id and these columns, a few at a time, since a folder's writers wait meanwhile."""
    query = f"SELECT id, {columns} FROM passages WHERE id IN (SELECT value FROM json_each(?))"
    some, length = list[str](), 0
    for count, passage in enumerate(ids, 1):
        some.append(passage)
        if (length := length + length_of(passage)) >= _AT_ONCE or count == len(ids):
            yield from db.execute(query, (*values, json.dumps(some))).fetchall()
            some, length = [], 0


def _field(item: Item, name: str) -> str:
    value = getattr(item, name) or ""
    return value if isinstance(value, str) else " ".join(value)


def _words(text: str) -> str:
    return " ".join(searchable(text).split())
