"""The models, loaded when first needed, and the vectors that they have made."""

from collections.abc import Callable, Collection
from typing import TYPE_CHECKING, Any, TypeVar

from fold import FoldError
from fold.gateway.apps.vault.search.model_files import ModelFiles, locate
from fold.gateway.apps.vault.search.tables import Tables
from fold.gateway.apps.vault.settings import SearchSettings
from fold.gateway.apps.vault.vault import Vault

if TYPE_CHECKING:
    from fold.gateway.apps.vault.search.centring import Centred
    from fold.gateway.apps.vault.search.models import Floats, Reranker
    from fold.gateway.apps.vault.search.vectors import Near, Vectors

T = TypeVar("T")
Progress = Callable[[str, int, int], None]  # of what, how many are done, and of how many
_EDITION = 2  # of how a vector is made; those of another edition are made again
_AT_ONCE = 128  # passages between saves, so that an interrupted run loses little
_REMEMBERED = 16  # queries: a pack comes back to its own after trying its sentences


class Meaning:
    """A model that cannot be used is set aside, and `troubles` says why."""

    def __init__(self, vault: Vault) -> None:
        self._root, self._settings = vault.root, vault.config.section(SearchSettings)
        self._names = {"embedding": self._settings.embedding, "reranker": self._settings.reranker}
        self._models: dict[str, Any] = {}
        self._matrix: tuple[int | None, Vectors | None] | None = None
        self._asked: dict[str, Floats] = {}
        self.troubles: dict[str, str] = {}  # by role
        self.english_only: set[str] = set()  # the roles that have been passed over for Chinese

    def has(self, role: str) -> bool:
        return bool(self._names[role]) and role not in self.troubles

    def embed(self, tables: Tables, most: int | None, progress: Progress) -> int:
        """Give waiting passages their vectors. With none waiting, the model is not loaded."""
        files = self._try("embedding", lambda: self._files("embedding"))
        if files is None:
            return 0
        prefix, done = self._settings.passage_prefix, 0
        if tables.fact("model") != (made_by := f"{_EDITION} {files.fingerprint} {prefix}"):
            if self._model("embedding") is None:  # keep the old vectors until there can be new
                return 0
            with tables.writing():
                tables.forget_vectors()
                tables.set_fact("model", made_by)
        while waiting := tables.waiting(_AT_ONCE if most is None else min(_AT_ONCE, most - done)):
            vectors = self._vectors([prefix + text for _, text in waiting])
            if vectors is None:
                break
            with tables.writing():
                for (passage, text), vector in zip(waiting, vectors, strict=True):
                    tables.set_vector(passage, text, vector.astype("<f2").tobytes())
            done += len(waiting)
            progress("embedding", done, done + tables.count_waiting())
        return done

    def nearest(
        self,
        tables: Tables,
        query: str,
        types: Collection[str] | None,
        most: int,
        *,
        gists: bool,
        hidden: Collection[int],
        also: Collection[int] = (),
    ) -> "list[Near]":
        """See `Vectors.nearest`."""
        vector = self._query(query)
        if vector is None or not (held := self._held(tables, len(vector))):
            return []
        return held.nearest(vector, types, most, gists, also, hidden)

    def closest(self, tables: Tables, query: str, notes: list[int]) -> float:
        """The best cosine among these notes' passages; 0 with no model."""
        vector = self._query(query)
        if vector is None or not (held := self._held(tables, len(vector))):
            return 0.0
        return held.closest(vector, notes)

    def rerank(self, query: str, passages: list[str]) -> list[float] | None:
        model: Reranker | None = self._model("reranker")
        if model is None or not self._reads("reranker", model, query + "".join(passages)):
            return None
        return self._try("reranker", lambda: model(query, passages))

    def _held(self, tables: Tables, width: int) -> "Vectors | None":
        from fold.gateway.apps.vault.search.vectors import Vectors

        edition = tables.fact("edition")
        if self._matrix is None or self._matrix[0] != edition:
            rows = tables.vectors()
            self._matrix = edition, Vectors(rows, width) if rows else None
        return self._matrix[1]

    def _query(self, query: str) -> "Floats | None":
        model: Centred | None = self._model("embedding")
        if model is None or not self._reads("embedding", model, query):
            return None
        if query not in self._asked:
            if (vectors := self._vectors([self._settings.query_prefix + query])) is None:
                return None
            self._asked = dict([*self._asked.items(), (query, vectors[0])][-_REMEMBERED:])
        return self._asked[query]

    def _reads(self, role: str, model: "Centred | Reranker", text: str) -> bool:
        if not (reads := model.reads(text)):
            self.english_only.add(role)
        return reads

    def _vectors(self, texts: list[str]) -> "Floats | None":
        model: Centred | None = self._model("embedding")
        return self._try("embedding", lambda: model(texts)) if model else None

    def _model(self, role: str) -> Any:
        def load() -> object:
            from fold.gateway.apps.vault.search.centring import Centred
            from fold.gateway.apps.vault.search.models import Embedder, Reranker

            if role not in self._models:
                files = self._files(role)
                self._models[role] = (
                    Centred(Embedder(files)) if role == "embedding" else Reranker(files)
                )
            return self._models[role]

        return self._try(role, load)

    def _files(self, role: str) -> ModelFiles:
        return locate(self._names[role] or "", self._root)

    def _try(self, role: str, work: Callable[[], T]) -> T | None:
        try:
            return work() if self.has(role) else None
        except FoldError as error:
            self.troubles[role] = error.message
            return None
