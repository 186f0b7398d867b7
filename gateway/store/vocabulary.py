"""The distinct words of each block of events, so that a search can pass over most of a long log.

A search word has no space in it. So a block's changes hold it only if one of these words does.
A job that reports often has its own row, so that finding it once spares reading its whole past.
"""

from collections import Counter, defaultdict
from collections.abc import Collection, Iterator

from fold.gateway.store.search_text import length_of, passages_of, read_passages
from fold.gateway.store.sql import Sql, containing

BLOCK = 1024  # events; block `n` begins at event `n * BLOCK`
_MOST_TEXT = 2 << 20  # code points; a block with more has no row, since a write waits for this
_OFTEN = 16  # writes in one block, from which an item has its own row
_REST = ""  # the id of the row for all other items
_FIRST_BLOCKS = 4  # most searches end within these
_WITHIN = "WHERE seq >= ? AND seq < ?"


def close_block(written: Sql, db: Sql, seq: int, record_size: str) -> None:
    """If event `seq` begins a block, enter the words of the one before, which `written` has."""
    if seq % BLOCK:
        return
    span = (seq - BLOCK, seq)
    logged = written.execute(f"SELECT sum({record_size}) FROM records {_WITHIN}", span)
    (size,) = written.execute(f"SELECT sum(length(words)) FROM changes {_WITHIN}", span).fetchone()
    if (room := _MOST_TEXT - int(size or 0)) < 0:
        return
    rows = written.execute(f"SELECT id, words, passages FROM changes {_WITHIN}", span).fetchall()
    owners = {passage: name for name, _, listed in rows for passage in passages_of(name, listed)}
    # Passages may be much older than the block, and must not make the index outgrow the log.
    if sum(map(length_of, owners)) > min(room, int(logged.fetchone()[0] or 0) // 2):
        return
    texts = [(name, words) for name, words, _ in rows]
    writes, distinct = Counter(name for name, _ in texts), {_REST: set[str]()}
    texts += ((owners[each], words) for each, words in read_passages(written, "words", owners))
    for name, words in texts:
        distinct.setdefault(name if writes[name] >= _OFTEN else _REST, set()).update(words.split())
    lists = ((seq // BLOCK - 1, name, " ".join(sorted(each))) for name, each in distinct.items())
    db.executemany("INSERT INTO vocabularies (block, id, words) VALUES (?, ?, ?)", lists)


def may_hold(db: Sql, words: list[str], events: range, known: Collection[str]) -> Iterator[range]:
    """The stretches of these events in which a change may hold all the words, newest first.

    The changes of `known` items need not be found. That collection may grow meanwhile.
    """
    every = " AND ".join(["words LIKE ? ESCAPE '!'"] * len(words))
    query = f"SELECT block, id, CASE WHEN {every} THEN 1 ELSE 0 END FROM vocabularies"
    patterns = [containing(word) for word in sorted(words, key=len, reverse=True)]
    blocks = range((events.stop - 1) // BLOCK, events.start // BLOCK - 1, -1) if events else ()
    for some in filter(None, (blocks[:_FIRST_BLOCKS], blocks[_FIRST_BLOCKS:])):
        holders = defaultdict[int, list[str]](list)
        values = (*patterns, some[-1], some[0])
        for block, name, holds in db.execute(f"{query} WHERE block BETWEEN ? AND ?", values):
            holders[block] += [name] * holds
        for block in some:
            if block not in holders or any(name not in known for name in holders[block]):
                yield range(max(events.start, block * BLOCK), min(events.stop, (block + 1) * BLOCK))
