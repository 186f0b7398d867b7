"""Sentences of the person's own that may be worth keeping.

A sentence must be in its source word for word. Its strength, up to 100, is the model's impression
plus the `WEIGHTS` that apply. The text decides `repeated` and `duplicate`, and the model the rest.
"""

import re
import unicodedata
from functools import cached_property
from typing import Annotated

from pydantic import BaseModel, Field

from fold.gateway.apps.vault.compile.build import Build, archive, derived_id, short_hash
from fold.gateway.apps.vault.compile.digests import Sentence, Topic, first
from fold.gateway.apps.vault.privacy import without_links
from fold.gateway.apps.vault.terms import wordings
from fold.gateway.apps.vault.text import inert
from fold.gateway.apps.vault.vault import MACHINE, Note

POOL = "10-Compile/quotes"
WEIGHTS = {
    "value_judgment": 30,
    "concrete": 25,
    "emotional": 20,
    "repeated": 15,
    "small_talk": -20,
    "duplicate": -15,
}
_SAME_MEANING = 0.6
_OWN_WORDS = ("manual", "voice", "chat_export")


class Found(BaseModel):
    text: Sentence
    context: Sentence
    emotion: Topic
    value_judgment: bool
    concrete: bool
    emotional: bool
    small_talk: bool
    strong_principle: bool
    impression: int = Field(ge=0, le=30)


class Finds(BaseModel):
    quotes: Annotated[list[Found], Field(max_length=3), first(3)]


EXTRACT = """Pick up to three sentences that the writer of this diary or transcript may want to \
keep. There may be none.
text: the sentence, copied exactly, in its own language.
context: what was being talked about. emotion: one word.
value_judgment: it states a clear value or principle.
concrete: it holds a figure or fact that can be used again.
emotional: it was said at a moment of strong feeling.
small_talk: it is a greeting or a mere report of how things stand.
strong_principle: it is a firm rule to live or work by.
impression: how striking it is, from 0 to 30."""


def quotes(build: Build) -> None:
    made, pool = build.made("extract"), _Pool(build)
    for source, text in pool.sources:
        identity, stamp = derived_id("extract", source), build.fingerprint(text, EXTRACT, Finds)
        if build.current(made.get(identity), stamp):
            continue
        with build.attempt(source):
            answers = [build.ask(EXTRACT, {"text": part}, Finds) for part in build.pieces(text)]
            found = {each.text: each for answer in answers for each in answer.quotes}
            said = [each for each in found.values() if _letters(each.text) in _letters(text)]
            weighed = [pool.weigh(each, source, stamp) for each in said if _letters(each.text)]
            fields = {"id": identity, "source_ref": source.id, "found": weighed}
            build.tally.counts["invented"] += len(found) - len(said)
            build.put("extract", fields, source.link, stamp, made.get(identity))


def _letters(text: str) -> str:
    return re.sub(r"[\W_]+", "", unicodedata.normalize("NFKC", text).casefold())


class _Pool:
    def __init__(self, build: Build) -> None:
        self.build = build
        self.known = build.made("quote")
        raws = [(n, build.text(n)) for n in build.raws if n.fields["origin"] in _OWN_WORDS]
        dailies = reversed(build.vault.notes("daily"))
        days = [(note, without_links(_diary(note), build.private)) for note in dailies]
        self.sources = [
            (n, text) for n, text in (*days, *raws) if text and n.path not in build.private
        ]

    @cached_property
    def _written(self) -> dict[str, str]:
        """All that the person wrote themselves."""
        kinds = ("spec", "stage", "note")
        theirs = [(note, note.body) for kind in kinds for note in self.build.vault.notes(kind)]
        return {note.path: _letters(text) for note, text in (*self.sources, *theirs)}

    def weigh(self, found: Found, source: Note, stamp: dict[str, str]) -> dict[str, object]:
        """Score a sentence, and offer or keep it if it is strong enough."""
        letters, settings = _letters(found.text), self.build.settings
        texts = {n.id: n.fields.get("text", n.body) for n in self.known.values()}
        same = next((self.known[i] for i, text in texts.items() if _letters(text) == letters), None)
        others = [text for identity, text in texts.items() if not same or identity != same.id]
        ours, *theirs = wordings([found.text, *others])
        seen = {
            **found.model_dump(),
            "repeated": any(letters in t for at, t in self._written.items() if at != source.path),
            "duplicate": any(ours.likeness(other) >= _SAME_MEANING for other in theirs),
        }
        signals = [name for name in WEIGHTS if seen[name]]
        score = max(0, min(100, found.impression + sum(WEIGHTS[signal] for signal in signals)))
        record = {"text": inert(found.text), "strength": score, "signals": signals}
        stronger = same is None or (
            same.fields["status"] == "candidate"
            and not same.fields["confirmed"]
            and "my_reading" not in same.fields
            and score > same.fields.get("strength", 0)
        )
        if score < settings.quote_candidate or not stronger:
            return record
        admitted = score >= settings.quote_admitted and found.strong_principle
        identity = same.id if same else f"q_{self.build.now:%Y%m%d}_{short_hash(letters)}"
        fields = {
            "id": identity,
            **record,
            "source_ref": source.id,
            "context": inert(found.context),
            "emotion": inert(found.emotion),
            "status": "admitted" if admitted else "candidate",
            "confirmed": False,
            "compiled_by": {**stamp, "compiled_at": self.build.now},
        }
        vault, body = self.build.vault, inert(f"> {found.text}\n\n{source.link}")
        if same:
            archive(vault, same)
        path = None if admitted else same.path if same else f"{POOL}/{identity}.md"
        note = self.known[identity] = vault.create(
            "quote", fields, body, by=MACHINE, now=self.build.now, path=path, replace=bool(same)
        )
        if same and same.path != note.path:
            vault.remove(same.path, by=MACHINE)
        self.build.tally.counts[str(fields["status"])] += 1
        return record


def _diary(note: Note) -> str:
    fields = note.fields
    said = [*fields["lessons_learned"], fields.get("mainline_calibration", "")]
    body = re.sub(r"(?m)^#+ .*", "", note.body)
    return "\n".join([*said, *fields["beautiful_moments"], body]).strip()
