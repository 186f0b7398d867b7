"""From a query to notes: by words and by meaning, fused, then reranked."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass, replace
from functools import cache
from typing import TYPE_CHECKING, Literal

from fold.gateway.apps.vault.notes import Note
from fold.gateway.apps.vault.search.entries import restore
from fold.gateway.apps.vault.search.meaning import Meaning
from fold.gateway.apps.vault.search.tables import Tables
from fold.gateway.apps.vault.search.wishes import FILES, Wish
from fold.gateway.apps.vault.settings import SearchSettings
from fold.gateway.apps.vault.terms import match_expression, wordings

if TYPE_CHECKING:
    from fold.gateway.apps.vault.search.vectors import Near

Stage = Literal["words", "meaning", "fused", "reranked"]
STAGES: tuple[Stage, ...] = ("words", "meaning", "fused", "reranked")

_CANDIDATES = 30  # from each of the two lists
# Bytes. The reranker reads 160 tokens in all, so a longer query would crowd out the passage.
_QUESTION = 240
# These two are parts of the room above `alike`, so that they hold for a model of another scale.
_WORDS = 0.7  # what the best match by words adds to a cosine, if it has all of the query's
_PLAN = 0.42  # how much lower the cosine may be for a plan to repeat an error
_BOTH = 0.25  # what words add for a picture that also shows the thing
_ASKED, _UNASKED = 1.3, 0.6  # beside notes: a file that the query asks for, and any other picture
_MOSTLY = 0.6  # of a text's words, for a gist that has them to be on its subject
# Two texts tell of one situation if they share this many words, and this much of their words.
_ALIKE_WORDS, _ALIKE_WORDING = 2, 0.4
# A hit bears on the query if it has this much of its words, or of the cosine that means alike.
_BEARING_WORDS, _BEARING_MEANING = 0.3, 0.65


@dataclass(frozen=True, slots=True)
class Hit:
    note: Note
    passage: str
    relevant: bool  # more than merely the best that there is


@dataclass(frozen=True, slots=True)
class Match:
    note: Note
    score: float  # from 0 to 1
    by: Literal["words", "meaning"]
    alike: bool  # it tells of the same situation
    relevant: bool  # it is at least on the same subject


class Ranking:
    def __init__(
        self, tables: Tables, meaning: Meaning, settings: SearchSettings, hidden: Collection[int]
    ) -> None:
        self._tables, self._meaning, self._settings = tables, meaning, settings
        self._hidden = hidden

    def search(
        self,
        query: str,
        k: int,
        types: Collection[str] | None,
        stage: Stage,
        wish: Wish | None,
        shown: Mapping[int, float],
    ) -> list[Hit]:
        """`wish` is set if the query asks for a file; `shown` has the pictures that show it."""
        most, query = max(k, _CANDIDATES), wish.subject if wish else query
        by_words = {} if stage == "meaning" else self._matching(query, types, most)
        if wish and stage != "meaning" and types is None:  # notes must not crowd the files out
            by_words |= self._matching(query, FILES, most)
        near = {}
        if stage != "words":
            found = self._meaning.nearest(
                self._tables, query, types, most, gists=False, hidden=self._hidden, also=by_words
            )
            near = {each.note: each for each in found}
        (asked,), chosen = wordings([query]), {}
        for n in by_words:
            passages = list(self._tables.passages(n).values())
            chosen[n] = passages[asked.best_of(passages)]
        shares = dict(zip(chosen, map(asked.share_in, wordings([*chosen.values()])), strict=True))
        for n, each in near.items():
            if shares.get(n, 0) < 0.5:
                chosen[n] = self._tables.passages(n)[each.passage]

        scores, notes = (
            self._fused(by_words, shares, near),
            cache(lambda n: restore(self._tables.kept(n))),
        )
        top = max(scores.values(), default=0) or 1.0
        for n, sureness in shown.items():
            scores[n] = max(scores.get(n, 0), top * sureness) + _BOTH * scores.get(n, 0)
            chosen.setdefault(n, notes(n).title)

        def relevant(n: int) -> bool:
            by_meaning = n in shown or (n in near and self._bears(near[n].cosine))
            return by_meaning or shares.get(n, 0) >= _BEARING_WORDS

        for n in (n for n in scores if self._tables.type_of(n) in FILES):
            if wish and wish.is_for(notes(n)):
                # "Video" may be a note's subject, but "last year's video" can only be a file.
                scores[n] = scores[n] * _ASKED + top * bool(wish.span and relevant(n))
            elif notes(n).fields.get("kind") == "picture":
                scores[n] *= _UNASKED

        hits, files = [], dict[str, str]()
        for n in sorted(scores, key=lambda n: -scores[n]):
            note = notes(n)
            digest = note.fields.get("content_hash") if note.type in FILES else None
            # A file that was copied into the vault has a pointer too.
            if not (digest and digest in files and "media" in (note.type, files[digest])):
                files |= {digest: note.type} if digest else {}
                hits.append(Hit(note, chosen[n], relevant(n)))
            if len(hits) == max(k, self._settings.rerank):
                break
        rerank = stage == "reranked" and len(query.encode()) <= _QUESTION and not wish
        return (self._reranked(query, hits) if rerank else hits)[:k]

    def _fused(
        self, by_words: Mapping[int, float], shares: Mapping[int, float], near: "Mapping[int, Near]"
    ) -> dict[int, float]:
        """Each note's closeness in meaning, plus its BM25 as a part of the best BM25."""
        best = max(by_words.values(), default=0) or 1.0
        if not near:
            return {n: score / best for n, score in by_words.items()}
        scores = {n: max(0.0, each.score) for n, each in near.items()}
        nearest = max(scores.values())
        # BM25 ranks a note that shares one stray word with the query, if no other shares more.
        # Such a rank is no evidence, and would bury what was found in the other language.
        weight = _WORDS * (1 - self._settings.alike) * max(shares.values(), default=0)
        for n, score in by_words.items():
            # The words of a note with no vector must speak for its meaning too.
            meaning = scores.get(n, nearest * min(1, 2 * shares[n]) * score / best)
            scores[n] = meaning + weight * score / best
        return scores

    def similar(
        self, text: str, k: int, types: Collection[str] | None, *, plan: bool
    ) -> list[Match]:
        """A `plan` is told from a past error more readily than a question on its subject is."""
        most = max(k, _CANDIDATES)
        notes = self._matching(text, types, most)
        gists = [next(iter(self._tables.passages(n).values())) for n in notes]
        asked, *theirs = wordings([text, *gists])
        found: list[tuple[bool, bool, float, Literal["words", "meaning"], int]] = []
        for n, wording in zip(notes, theirs, strict=True):
            if score := asked.likeness(wording):
                alike = score >= _ALIKE_WORDING and asked.shared(wording) >= _ALIKE_WORDS
                found.append(
                    (alike, alike or asked.share_in(wording) >= _MOSTLY, score, "words", n)
                )
        least = self._settings.alike
        as_plan = least - _PLAN * (1 - least)
        for near in self._meaning.nearest(
            self._tables, text, types, most, gists=True, hidden=self._hidden
        ):
            cosine = min(near.cosine, 1.0)
            alike = cosine > (as_plan if plan and asked.size >= _ALIKE_WORDS else least)
            found.append((alike, cosine > as_plan, cosine, "meaning", near.note))
        matches: dict[int, Match] = {}
        for alike, relevant, score, by, n in sorted(found, reverse=True):
            if n not in matches and len(matches) < k:
                # The lower bar is for the likeliest error alone.
                sure = alike and (by == "words" or score > least or not matches)
                matches[n] = Match(restore(self._tables.kept(n)), score, by, sure, relevant)
        return list(matches.values())

    def _bears(self, cosine: float) -> bool:
        return cosine >= _BEARING_MEANING * self._settings.alike

    def _matching(self, query: str, types: Collection[str] | None, most: int) -> dict[int, float]:
        expression = match_expression(query)
        return self._tables.matching(expression, types, most, self._hidden) if expression else {}

    def _reranked(self, query: str, hits: list[Hit]) -> list[Hit]:
        """Only what the reranker takes for an answer moves up; its order of the rest is noise."""
        first = hits[: self._settings.rerank]
        logits = self._meaning.rerank(query, [hit.passage for hit in first]) if first else None
        if logits is None:
            return hits
        sure = sorted((n for n, logit in enumerate(logits) if logit > 0), key=lambda n: -logits[n])
        unmoved = (hit for n, hit in enumerate(hits) if n not in sure)
        return [*(replace(hits[n], relevant=True) for n in sure), *unmoved]
