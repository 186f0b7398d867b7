"""Summaries and verdicts: the model's reading of one raw note."""

import re
from typing import Annotated

from pydantic import BaseModel, BeforeValidator, Field

from fold.gateway.apps.vault import layout
from fold.gateway.apps.vault.compile.build import Build, about_raw, derived_id
from fold.gateway.apps.vault.schemas import Grade, Word
from fold.gateway.apps.vault.text import inert, shorten
from fold.gateway.apps.vault.vault import MACHINE, Note


def phrase(longest: int) -> BeforeValidator:
    """Shortens a text. An endpoint may let its model return more than the schema allows."""
    return BeforeValidator(lambda text: shorten(text, longest) if isinstance(text, str) else text)


def first(most: int) -> BeforeValidator:
    return BeforeValidator(lambda items: items[:most] if isinstance(items, list) else items)


Topic = Annotated[str, Field(min_length=1, max_length=40), phrase(40)]
Sentence = Annotated[str, Field(min_length=1, max_length=240), phrase(240)]
Paragraph = Annotated[str, Field(min_length=1, max_length=600), phrase(600)]


class Digest(BaseModel):
    summary: Paragraph
    topics: Annotated[list[Topic], Field(max_length=4), first(4)]


class Judgement(BaseModel):
    reason: Sentence
    salvage: Annotated[list[Sentence], Field(min_length=1, max_length=3), first(3)]
    verdict: Word[Grade]
    score: int = Field(ge=0, le=100)


SUMMARISE = """Summarise a note from someone's inbox.
summary: what the text says, in two or three sentences. Add nothing that it does not say.
topics: up to four short, general names of its subjects."""

JUDGE = """Someone saved this text. Judge how much of their time it deserves. If the material \
has `reader`, those are their current goals.
reason: one sentence on why.
salvage: one to three points from the text that are worth keeping, even if the rest is not.
verdict: worth_read (read it all), skim (parts are good), digest_only (the salvaged points are \
enough) or skip (advertising, noise or nothing new).
score: its value, from 0 to 100."""


def summaries(build: Build) -> None:
    made = build.made("summary")
    for raw in build.open_raws:
        identity, text = derived_id("summary", raw), build.text(raw)
        stamp = build.fingerprint([raw.title, text], SUMMARISE, Digest)
        if build.current(made.get(identity), stamp):
            continue
        with build.attempt(raw):
            # Shown a title, a small model gives it back as the summary. A bare link has no more.
            titled = {"title": raw.title} if len(re.sub(r"https?://\S+", "", text)) < 40 else {}
            digest = build.ask(SUMMARISE, {**titled, "text": _fitted(build, raw)}, Digest)
            summary = inert(digest.summary)
            pointer = build.pointers.get(raw.fields.get("binary_ref", ""))
            if pointer and not layout.within(pointer.path, "00-Inbox"):
                about = {"semantic_summary": summary, "media_tags": list(map(inert, digest.topics))}
                blank = {key: value for key, value in about.items() if not pointer.fields.get(key)}
                build.vault.edit(pointer.path, blank, by=MACHINE)
            topics = list(dict.fromkeys(map(inert, digest.topics)))
            fields = {**about_raw(raw, identity), "summary": summary, "topics": topics}
            build.put("summary", fields, f"{summary}\n\n{raw.link}", stamp, made.get(identity))


def verdicts(build: Build) -> None:
    made, words, today = build.made("verdict"), build.vault.words, build.vault.today(build.now)
    reviewed = {note.fields.get("source_raw") for note in made.values() if note.fields["reviewed"]}
    stages = [stage.fields for stage in build.open_notes("stage") if stage.spans(today)]
    goals = [shorten(stage["goal"], 200) for stage in stages if "goal" in stage]
    for raw in build.open_raws:
        if raw.id in reviewed or layout.within(raw.path, "00-Inbox/daily"):
            continue
        identity = derived_id("verdict", raw)
        stamp = build.fingerprint([raw.title, build.text(raw)], JUDGE, Judgement)
        if build.current(made.get(identity), stamp):
            continue
        with build.attempt(raw):
            material = {"title": raw.title, "text": _fitted(build, raw)}
            said = build.ask(JUDGE, material, Judgement, aside=goals[:3])
            reason, salvage = inert(said.reason), list(dict.fromkeys(map(inert, said.salvage)))
            fields = {
                **about_raw(raw, identity),
                "verdict": said.verdict,
                "reason": reason,
                "score": said.score,
                "salvage": salvage,
                "reviewed": False,
            }
            points = "\n".join(f"- {point}" for point in salvage)
            body = f"{reason}\n\n## {words('compile.salvage')}\n\n{points}\n\n{raw.link}"
            build.put("verdict", fields, inert(body), stamp, made.get(identity))


def _fitted(build: Build, raw: Note) -> str:
    """Its text or, if the model cannot take so much, the summaries of its parts."""
    text = build.text(raw)
    while len(pieces := build.pieces(text)) > 1:
        room = max(map(len, pieces)) // 3
        digests = (build.ask(SUMMARISE, {"text": p}, Digest) for p in pieces)
        text = "\n\n".join(shorten(digest.summary, room) for digest in digests)
    return text
