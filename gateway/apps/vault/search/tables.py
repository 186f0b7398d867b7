"""The index's SQLite file. It is a cache: all of it can be made again from the notes."""

import json
import marshal
import sqlite3
import zlib
from collections.abc import Collection, Iterator
from contextlib import contextmanager
from datetime import date
from pathlib import Path
from typing import Any

from fold.gateway.apps.vault.search.entries import UNSHOWN, Entry
from fold.gateway.apps.vault.search.walk import Stamps
from fold.gateway.apps.vault.terms import TOKENIZER, characters, indexed

# The version is in the name, so that no release opens or removes another's file.
FILE_NAME = "search-v1.sqlite"

_SCHEMA = f"""
BEGIN IMMEDIATE;
CREATE TABLE IF NOT EXISTS facts(name TEXT PRIMARY KEY, value) WITHOUT ROWID;
CREATE TABLE IF NOT EXISTS folders(path BLOB PRIMARY KEY, checksum INTEGER, stamps BLOB);
CREATE TABLE IF NOT EXISTS notes(
    n INTEGER PRIMARY KEY, path TEXT UNIQUE, type TEXT, day TEXT, digest TEXT, kept TEXT);
CREATE INDEX IF NOT EXISTS notes_by_day ON notes(day) WHERE day NOT NULL;
CREATE INDEX IF NOT EXISTS notes_by_type ON notes(type, path);
CREATE TABLE IF NOT EXISTS faults(path TEXT PRIMARY KEY, why TEXT) WITHOUT ROWID;
CREATE VIRTUAL TABLE IF NOT EXISTS words USING fts5(
    title, text, characters, tokenize='{TOKENIZER}');
CREATE TABLE IF NOT EXISTS passages(
    id INTEGER PRIMARY KEY, n INTEGER, wanted INTEGER, text TEXT, vector BLOB);
CREATE INDEX IF NOT EXISTS passages_by_note ON passages(n);
CREATE INDEX IF NOT EXISTS passages_waiting ON passages(wanted) WHERE wanted AND vector IS NULL;
CREATE TABLE IF NOT EXISTS names(n INTEGER, name TEXT, PRIMARY KEY(n, name)) WITHOUT ROWID;
CREATE INDEX IF NOT EXISTS names_by_name ON names(name);
CREATE TABLE IF NOT EXISTS links(n INTEGER, name TEXT, PRIMARY KEY(n, name)) WITHOUT ROWID;
CREATE INDEX IF NOT EXISTS links_by_name ON links(name);
PRAGMA user_version = 1;
COMMIT;
"""
_OF_TYPES = "(:types IS NULL OR type IN (SELECT value FROM json_each(:types)))"


class Damaged(sqlite3.DatabaseError):
    """SQLite is content with the file, but what it holds makes no sense."""


class Tables:
    def __init__(self, path: Path) -> None:
        self._db = sqlite3.connect(path, timeout=120, isolation_level=None, check_same_thread=False)
        self._seen = None
        try:
            # What a power cut damages is rebuilt, which is cheaper than syncing every write.
            self._db.execute("PRAGMA synchronous = OFF")
            if not self._one("PRAGMA user_version"):
                self._db.executescript(_SCHEMA)
        except BaseException:
            self._db.close()
            raise

    def close(self) -> None:
        self._db.close()

    @contextmanager
    def writing(self) -> Iterator[bool]:
        """Yields whether another process has written since `stamps` was read."""
        self._db.execute("BEGIN IMMEDIATE")
        with self._db:
            yield self._one("PRAGMA data_version") != self._seen

    def _changed(self) -> None:
        """The fact `edition` changes whenever the vectors may have."""
        self._db.execute("REPLACE INTO facts VALUES ('edition', random())")

    @contextmanager
    def reading(self) -> Iterator[None]:
        """No other process changes the index meanwhile."""
        self._db.execute("BEGIN")
        with self._db:
            yield

    def fact(self, name: str) -> Any:
        return self._one("SELECT value FROM facts WHERE name = ?", name)

    def set_fact(self, name: str, value: str) -> None:
        self._db.execute("REPLACE INTO facts VALUES (?, ?)", (name, value))

    def stamps(self) -> dict[str, Stamps]:
        """One value a folder: reading a row for each note would cost as much as the walk."""
        found, self._seen = {}, self._one("PRAGMA data_version")
        for path, checksum, stamps in self._db.execute("SELECT * FROM folders"):
            if not isinstance(stamps, bytes) or zlib.crc32(stamps) != checksum:
                raise Damaged("a folder's checksum is wrong")
            found[path.decode("utf-8", "surrogatepass")] = marshal.loads(stamps)
        return found

    def set_stamps(self, folder: str, stamps: Stamps) -> None:
        path, packed = folder.encode("utf-8", "surrogatepass"), marshal.dumps(stamps, 2)
        if stamps:
            row = (path, zlib.crc32(packed), packed)
            self._db.execute("REPLACE INTO folders VALUES (?, ?, ?)", row)
        else:
            self._db.execute("DELETE FROM folders WHERE path = ?", (path,))

    def digest(self, path: str) -> str | None:
        digest: str | None = self._one("SELECT digest FROM notes WHERE path = ?", path)
        return digest

    def put(self, entry: Entry, vectors: dict[str, bytes]) -> None:
        """`vectors` are those at hand, by passage."""
        row = (entry.path, entry.type, entry.day, entry.digest, entry.kept)
        n = self._db.execute("INSERT INTO notes VALUES (NULL, ?, ?, ?, ?, ?)", row).lastrowid
        self._db.execute(
            "INSERT INTO words(rowid, title, text, characters) VALUES (?, ?, ?, ?)",
            (n, indexed(entry.title), indexed(entry.text), characters(entry.title + entry.text)),
        )
        self._db.executemany(
            "INSERT INTO passages VALUES (NULL, ?, ?, ?, ?)",
            (
                (n, entry.wanted, text, vectors.get(text) if entry.wanted else None)
                for text in entry.passages
            ),
        )
        self._db.executemany("INSERT INTO names VALUES (?, ?)", ((n, x) for x in entry.names))
        self._db.executemany("INSERT INTO links VALUES (?, ?)", ((n, x) for x in entry.links))

    def remove(self, path: str, vectors: dict[str, bytes]) -> bool:
        """Adds its vectors to `vectors`: an edit or a move leaves most passages as they were."""
        self._db.execute("DELETE FROM faults WHERE path = ?", (path,))
        n = self._one("SELECT n FROM notes WHERE path = ?", path)
        if n is None:
            return False
        have = "SELECT text, vector FROM passages WHERE n = ? AND vector NOT NULL"
        vectors.update(self._db.execute(have, (n,)).fetchall())
        for table in ("notes", "passages", "names", "links"):
            self._db.execute(f"DELETE FROM {table} WHERE n = ?", (n,))
        self._db.execute("DELETE FROM words WHERE rowid = ?", (n,))
        self._changed()
        return True

    def set_fault(self, path: str, why: str) -> None:
        self._db.execute("REPLACE INTO faults VALUES (?, ?)", (path, why))

    def faults(self) -> dict[str, str]:
        return dict(self._db.execute("SELECT * FROM faults"))

    def waiting(self, most: int) -> list[tuple[int, str]]:
        """Passages that want a vector, the most wanted first."""
        query = """
            SELECT id, text FROM passages WHERE wanted AND vector IS NULL
            ORDER BY wanted DESC LIMIT ?"""
        return self._db.execute(query, (most,)).fetchall()

    def count_waiting(self) -> int:
        return int(self._one("SELECT count(*) FROM passages WHERE wanted AND vector IS NULL"))

    def set_vector(self, passage: int, text: str, vector: bytes) -> None:
        query = "UPDATE passages SET vector = ? WHERE id = ? AND text = ?"  # ids are reused
        self._db.execute(query, (vector, passage, text))
        self._changed()

    def has_vector(self, n: int) -> bool:
        return bool(self._one("SELECT 1 FROM passages WHERE n = ? AND vector NOT NULL", n))

    def forget_vectors(self) -> None:
        self._db.execute("UPDATE passages SET vector = NULL WHERE vector NOT NULL")
        self._changed()

    def vectors(self) -> list[tuple[int, int, str, bytes]]:
        """Each with its passage, its note and the note's type. A note's are together, in order."""
        query = """
            SELECT id, n, type, vector FROM passages CROSS JOIN notes USING(n)
            WHERE vector NOT NULL ORDER BY id"""
        return self._db.execute(query).fetchall()

    def matching(
        self, expression: str, types: Collection[str] | None, most: int, hidden: Collection[int]
    ) -> dict[int, float]:
        """Each note's BM25, best first. A title counts thrice, and a lone character for little."""
        query = f"""
            SELECT n, -bm25(words, 3, 1, 0.15) AS score
            FROM words CROSS JOIN notes ON n = words.rowid
            WHERE words MATCH :expression AND {_OF_TYPES}
                AND +n NOT IN (SELECT value FROM json_each(:hidden))
            ORDER BY score DESC, path LIMIT :most"""
        listed = None if types is None else json.dumps(list(types))
        given = {"expression": expression, "types": listed, "most": most}
        return dict(self._db.execute(query, given | {"hidden": json.dumps(list(hidden))}))

    def passages(self, n: int) -> dict[int, str]:
        rows = self._db.execute("SELECT id, text FROM passages WHERE n = ? ORDER BY id", (n,))
        return {id: text.partition(UNSHOWN)[0] for id, text in rows}

    def kept(self, n: int) -> str:
        kept = self._one("SELECT kept FROM notes WHERE n = ?", n)
        if kept is None:
            raise Damaged("a note is missing")
        return str(kept)

    def at(self, paths: Collection[str]) -> dict[int, str]:
        """The type of each of these notes that is there."""
        query = "SELECT n, type FROM notes WHERE path IN (SELECT value FROM json_each(?))"
        return dict(self._db.execute(query, (json.dumps(list(paths)),)))

    def media_in(self, notes: Collection[int]) -> set[int]:
        """The files that these notes may be showing or linking to."""
        query = """
            SELECT notes.n FROM links JOIN names USING(name) JOIN notes ON notes.n = names.n
            WHERE links.n IN (SELECT value FROM json_each(?)) AND +type = 'media'"""
        return {n for (n,) in self._db.execute(query, (json.dumps(list(notes)),))}

    def media_named(self, names: Collection[str]) -> set[int]:
        query = """
            SELECT n FROM names JOIN notes USING(n)
            WHERE name IN (SELECT value FROM json_each(?)) AND +type = 'media'"""
        return {n for (n,) in self._db.execute(query, (json.dumps(list(names)),))}

    def type_of(self, n: int) -> str:
        return str(self._one("SELECT type FROM notes WHERE n = ?", n))

    def of_type(self, type: str) -> list[str]:
        query = "SELECT kept FROM notes WHERE type = ? ORDER BY path"
        return [kept for (kept,) in self._db.execute(query, (type,))]

    def of_day(self, day: date) -> list[str]:
        query = "SELECT kept FROM notes WHERE day = ? ORDER BY path"
        return [kept for (kept,) in self._db.execute(query, (day.isoformat(),))]

    def count(self) -> int:
        return int(self._one("SELECT count(*) FROM notes WHERE type != 'media'"))

    def named(self, name: str) -> int | None:
        """Of several notes with one name, the nearest to the vault's root."""
        query = "SELECT n FROM names JOIN notes USING(n) WHERE name = ? ORDER BY length(path), path"
        n: int | None = self._one(query, name)
        return n

    def links_from(self, n: int) -> list[str]:
        return [name for (name,) in self._db.execute("SELECT name FROM links WHERE n = ?", (n,))]

    def links_to(self, n: int) -> list[int]:
        query = "SELECT links.n, name FROM names JOIN links USING(name) WHERE names.n = ?"
        rows = self._db.execute(query, (n,)).fetchall()
        meant = {name for name in {name for _, name in rows} if self.named(name) == n}
        return sorted({source for source, name in rows if name in meant})

    def _one(self, query: str, *values: object) -> Any:
        row = self._db.execute(query, values).fetchone()
        return row and row[0]
