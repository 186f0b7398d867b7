"""Every vector, in memory. At a vault's size one product beats an approximate index."""

from collections.abc import Collection
from typing import NamedTuple

import numpy as np

from fold.gateway.apps.vault.search.models import Floats
from fold.gateway.apps.vault.search.tables import Damaged


class Near(NamedTuple):
    note: int
    passage: int
    cosine: float  # of that passage
    score: float  # of the note as a whole


class Vectors:
    def __init__(self, rows: list[tuple[int, int, str, bytes]], width: int) -> None:
        passages, notes, types, vectors = zip(*rows, strict=True)
        if any(not isinstance(each, bytes) or len(each) != 2 * width for each in vectors):
            raise Damaged("a vector has the wrong length")
        halves = np.frombuffer(b"".join(vectors), "<f2").reshape(-1, width)
        self._vectors = halves.astype(np.float32)
        self._passages, self._notes, self._types = map(np.array, (passages, notes, types))
        self._first = np.diff(self._notes, prepend=-1) != 0

    def nearest(
        self,
        vector: Floats,
        types: Collection[str] | None,
        most: int,
        gists: bool,
        also: Collection[int],
        hidden: Collection[int],
    ) -> list[Near]:
        """The `most` nearest notes, and those in `also`. With `gists`, by their first passages.

        Otherwise a note's opening, with its headings, counts as much as its nearest passage, so
        that a long note does not win by one stray passage.
        """
        cosines, starts = self._cosines(vector), np.flatnonzero(self._first)
        best = cosines[starts] if gists else np.maximum.reduceat(cosines, starts)
        scores, notes = (best + cosines[starts]) / 2, self._notes[starts]
        order = np.argsort(-scores, kind="stable")
        order = order[~np.isin(notes[order], list(hidden))]
        if types is not None:
            order = order[np.isin(self._types[starts[order]], list(types))]
        found, ends = [], [*starts[1:], len(cosines)]
        for at in order[(np.arange(len(order)) < most) | np.isin(notes[order], list(also))]:
            row = starts[at] + (0 if gists else cosines[starts[at] : ends[at]].argmax())
            found.append(
                Near(int(notes[at]), int(self._passages[row]), float(best[at]), float(scores[at]))
            )
        return found

    def closest(self, vector: Floats, notes: list[int]) -> float:
        return float(self._cosines(vector)[np.isin(self._notes, notes)].max(initial=0))

    def _cosines(self, vector: Floats) -> Floats:
        cosines: Floats = np.einsum("ij,j->i", self._vectors, vector)  # `@` wakes BLAS's threads
        return cosines
