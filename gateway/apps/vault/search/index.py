"""The vault's index: made from the notes, kept up with them, and made again if it is damaged."""

import math
import sqlite3
import time
from collections.abc import Callable, Collection, Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from datetime import date, datetime
from pathlib import Path
from typing import Self, TypeVar

from fold import FoldError
from fold.gateway.apps.vault.names import link_name
from fold.gateway.apps.vault.search.entries import restore
from fold.gateway.apps.vault.search.hidden import Hidden
from fold.gateway.apps.vault.search.meaning import Meaning, Progress
from fold.gateway.apps.vault.search.pictures import Pictures
from fold.gateway.apps.vault.search.ranking import Hit, Match, Ranking, Stage
from fold.gateway.apps.vault.search.tables import FILE_NAME, Tables
from fold.gateway.apps.vault.search.updating import Refreshed, read_media, update
from fold.gateway.apps.vault.search.wishes import FILES, wish_in
from fold.gateway.apps.vault.settings import SearchSettings
from fold.gateway.apps.vault.vault import Note, Vault
from fold.gateway.base.text import storable

T = TypeVar("T")
QUICK = 64  # passages embedded on the way to an answer; the rest wait for a full refresh
# Rebuilding would not help with these, and might throw a good index away.
_SURROUNDINGS = ("BUSY", "LOCKED", "FULL", "IOERR", "READONLY", "CANTOPEN", "PERM", "NOMEM")


@dataclass(frozen=True, slots=True)
class Links:
    outgoing: list[Note]
    incoming: list[Note]
    unresolved: list[str]


class Index:
    """It refreshes itself on first use; after that, call `refresh`. For one thread at a time.

    It gives nothing that its vault is hiding.
    """

    def __init__(self, vault: Vault) -> None:
        self.vault, self._settings = vault, vault.config.section(SearchSettings)
        self._meaning, self._pictures = Meaning(vault), Pictures(vault)
        self._unread: dict[str, str] = {}  # why a picture, PDF or recording was not read, by path
        self._tables: Tables | None = None
        self._file: int | None = None
        self._fresh = self._healed = False
        self._unreadable: dict[str, str] = {}
        self._restored: dict[str, dict[str, Note]] = {}  # by type, then by stored form
        self._hiding: tuple[frozenset[str], Hidden] | None = None

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        if self._tables:
            self._tables.close()
        self._tables, self._fresh = None, False

    @property
    def semantic(self) -> bool:
        """Whether notes are found by meaning too."""
        return self._meaning.has("embedding")

    @property
    def lacks_its_model(self) -> bool:
        """A model for embedding or for pictures is set, but cannot be used."""
        return not {"embedding", "pictures"}.isdisjoint(self._meaning.troubles)

    def refresh(
        self,
        most: int | None = None,
        progress: Progress = lambda *_: None,
        seconds: float = math.inf,
    ) -> Refreshed:
        """Read what has changed, and embed at `most` so many passages.

        With no `most`, it also reads pictures, PDFs and recordings, for about so many `seconds`.
        """
        if self._file != _identity(self._path()):  # another process has rebuilt it
            self.close()
        return self._healing(lambda tables: self._refresh(tables, most, progress, seconds))

    def discard(self) -> None:
        self.close()
        for ending in ("-journal", ""):
            self.vault.cache(FILE_NAME + ending).unlink(missing_ok=True)

    def search(
        self,
        query: str,
        k: int = 10,
        types: Collection[str] | None = None,
        stage: Stage = "reranked",
        today: date | None = None,
    ) -> list[Hit]:
        """The best notes first. The query is text; nothing in it is an operator."""
        if not (query := storable(query)).strip():
            return []
        wish, shown = None, []
        if types is None or not set(FILES).isdisjoint(types):
            wish = wish_in(query, today or datetime.now(self.vault.config.zone).date())
            if stage != "words" and (not wish or wish.kind == "picture"):
                shown = self._showing(wish.subject if wish else query, types)

        def work(tables: Tables) -> list[Hit]:
            named = ((tables.named(link_name(note.path)), sure) for note, sure in shown)
            pictures = {n: sure for n, sure in named if n is not None}
            return self._ranking(tables).search(query, k, types, stage, wish, pictures)

        return self._read(work)

    def similar(
        self, text: str, k: int = 5, types: Collection[str] | None = None, *, plan: bool = False
    ) -> list[Match]:
        """Notes whose gist is like the text: an error's situation, a quote's text, a title."""
        if not (text := storable(text)).strip():
            return []
        return self._read(lambda tables: self._ranking(tables).similar(text, k, types, plan=plan))

    def closest(self, text: str, notes: Collection[Note]) -> float:
        """The best cosine between the text and these notes; 0 with no model."""

        def work(tables: Tables) -> float:
            numbers = (tables.named(link_name(note.path)) for note in notes)
            found = [n for n in numbers if n is not None]
            return self._meaning.closest(tables, storable(text), found)

        return self._read(work)

    def notes(self, type: str) -> list[Note]:
        """As `Vault.notes`, with no file parsed."""

        def work(tables: Tables) -> list[Note]:
            held = self._restored.get(type, {})
            self._restored[type] = {k: held.get(k) or restore(k) for k in tables.of_type(type)}
            return self._shown(tables, self._restored[type].values())

        return self._read(work)

    def records(self, day: date) -> list[Note]:
        """What the person wrote, captured, reviewed or got wrong that day."""
        return self._read(lambda tables: self._shown(tables, map(restore, tables.of_day(day))))

    def find(self, name: str) -> Note | None:
        """By path, id, title or alias."""

        def work(tables: Tables) -> Note | None:
            n = tables.named(link_name(name))
            if n is None or n in self._hidden(tables).numbers:
                return None
            return restore(tables.kept(n))

        return self._read(work)

    def links(self, note: Note) -> Links:
        """Wikilinks, Markdown links, and ids in front matter."""

        def work(tables: Tables) -> Links:
            n = tables.named(link_name(note.path))
            if n is None:
                return Links([], [], [])
            targets = {name: tables.named(name) for name in tables.links_from(n)}
            outgoing, incoming = (
                [restore(tables.kept(m)) for m in dict.fromkeys(found) if m is not None and m != n]
                for found in (list(targets.values()), tables.links_to(n))
            )
            unresolved = [name for name, m in targets.items() if m is None]
            return Links(self._shown(tables, outgoing), self._shown(tables, incoming), unresolved)

        return self._read(work)

    def count(self) -> int:
        return self._read(Tables.count)

    def notices(self) -> list[str]:
        """Why results may be poorer than they could be, in the person's language."""
        words, meaning = self.vault.words, self._meaning
        faults, waiting = self._read(lambda tables: (tables.faults(), tables.count_waiting()))
        hidden = self._read(self._hidden).paths
        faults, unread = (
            {path: why for path, why in each.items() if path not in hidden}
            for each in (faults, self._unread)
        )
        said = [words("search.healed")] if self._healed else []
        if not self._settings.embedding:
            said.append(words("search.no_model"))
        elif waiting and self.semantic:
            said.append(words("search.waiting", n=waiting))
        said += [words(f"search.without.{role}", why=why) for role, why in meaning.troubles.items()]
        said += [words(f"search.english_only.{role}") for role in sorted(meaning.english_only)]
        if unread:
            first = " ".join(next(iter(unread.items())))
            said.append(words("search.unread", n=len(unread), first=first))
        if skipped := [*faults.values(), *self._unreadable.values()]:
            said.append(words("search.skipped", n=len(skipped), first=skipped[0].split("\n")[0]))
        self._healed = False
        meaning.english_only.clear()
        return said

    def _ranking(self, tables: Tables) -> Ranking:
        return Ranking(tables, self._meaning, self._settings, self._hidden(tables).numbers)

    def _hidden(self, tables: Tables) -> Hidden:
        if self._hiding is None or self._hiding[0] is not self.vault.hidden:
            self._hiding = self.vault.hidden, Hidden(tables, self.vault.hidden)
        return self._hiding[1]

    def _shown(self, tables: Tables, notes: Iterable[Note]) -> list[Note]:
        hidden = self._hidden(tables).paths
        return [note for note in notes if note.path not in hidden]

    def _refresh(
        self, tables: Tables, most: int | None, progress: Progress, seconds: float = math.inf
    ) -> Refreshed:
        done = update(self.vault, tables)
        self._unreadable, self._hiding = done.unreadable, None
        if most is None:
            until = time.monotonic() + seconds
            self._unread = read_media(self.vault, tables, until, progress)
            self._look_at_pictures(tables, until, progress)
        embedded = self._meaning.embed(tables, most, progress)
        self._fresh = True
        return replace(done, embedded=embedded)

    def _look_at_pictures(self, tables: Tables, until: float, progress: Progress) -> None:
        if self._settings.pictures:
            with self._trying_pictures():
                files = [restore(kept) for type in FILES for kept in tables.of_type(type)]
                for done, note in enumerate(waiting := self._pictures.waiting(files), 1):
                    if time.monotonic() > until:
                        break
                    self._pictures.look_at(note)
                    progress("looking", done, len(waiting))

    def _showing(self, query: str, types: Collection[str] | None) -> list[tuple[Note, float]]:
        if self._settings.pictures:
            files = [
                note for type in FILES if type in (types or FILES) for note in self.notes(type)
            ]
            with self._trying_pictures():
                if self._pictures.reads(query):
                    return self._pictures.showing(query, files)
                self._meaning.english_only.add("pictures")
        return []

    @contextmanager
    def _trying_pictures(self) -> Iterator[None]:
        try:
            yield
        except FoldError as error:
            self._meaning.troubles["pictures"] = error.message

    def _read(self, work: Callable[[Tables], T]) -> T:
        def fresh(tables: Tables) -> T:
            if not self._fresh:
                self._refresh(tables, QUICK, lambda *_: None)
            with tables.reading():
                return work(tables)

        return self._healing(fresh)

    def _healing(self, work: Callable[[Tables], T], again: bool = True) -> T:
        try:
            if self._tables is None:
                self._tables = Tables(self._path())
                self._file = _identity(self._path())
            return work(self._tables)
        # Garbage in a row surfaces wherever the row is used.
        except (sqlite3.DatabaseError, ValueError, LookupError, TypeError) as error:
            name = getattr(error, "sqlite_errorname", "").removeprefix("SQLITE_")
            if again and not name.startswith(_SURROUNDINGS):
                self.discard()
                self._healed = True
                return self._healing(work, again=False)
            if not isinstance(error, sqlite3.Error):
                raise
            problem = f"The index {self._path()} cannot be used: {error}. No note was changed."
            raise FoldError("index_unusable", problem, path=str(self._path())) from None

    def _path(self) -> Path:
        return self.vault.cache(FILE_NAME)


def _identity(path: Path) -> int | None:
    try:
        return path.stat().st_ino
    except OSError:
        return None
