"""Changes proposed to the spec, the stages and the wiki's pages. They need no model.

A sentence on a published page that opens as a rule ("always", "绝不") is proposed for the spec. A
recent lesson that shares terms with a stage's goal is proposed for its timeline. Like pages are
proposed for merging, a long one for splitting, and an old one with no links to it for the archive.
A proposal that the person turns down returns only if its text changes. None is drawn from a private
note, since what it is added to is not private.
"""

import re
from collections.abc import Iterator
from datetime import timedelta
from functools import cache
from typing import Any

from fold.gateway.apps.vault import diary
from fold.gateway.apps.vault.compile.build import Build, short_hash
from fold.gateway.apps.vault.text import inert
from fold.gateway.apps.vault.vault import Note

_RULE = re.compile(
    r"(?i)(always|never|I (always|never|must))\b|我?(永远|绝不|决不|从不|务必|一定要|必须)"
)
_MOST = 5  # new proposals from one step, at one time
_LATELY = timedelta(days=31)
_FORGOTTEN = timedelta(days=365)
_SAME_TOPIC = 0.6
_LONG = 8000  # characters


def to_spec(build: Build) -> None:
    """A sentence on a published page that is worded as a rule may be one of the person's."""
    specs = build.vault.notes("spec")
    core = next((note for note in specs if note.fields["layer"] == "core"), None)
    if core is None:
        return
    known = "\n".join(
        text for n in specs for text in (n.body, *(p["text"] for p in n.fields["principles"]))
    ).casefold()
    offers = _Offers(build)
    for page in build.open_notes("wiki", status="published"):
        for piece in re.split(r"\n|(?<=[。！])|(?<=[.!]) ", page.plain):
            text = piece.replace("**", "").strip("-*> \t")
            if _RULE.match(text) and 6 <= len(text) <= 200 and text.casefold() not in known:
                entry = {"text": text, "evidence": [page.id]}
                offers.make("spec", core, page, [text], entry=entry)


def to_stages(build: Build) -> None:
    """A recent day's lesson or calibration that shares two terms with a stage's title and goal."""
    today, stages = build.vault.today(build.now), build.vault.notes("stage")
    lately = (n for n in build.open_notes("daily") if today - _LATELY <= n.fields["date"] <= today)
    said = [
        (day, text)
        for day in diary.days(lately).values()
        for text in (*day.fields["lessons_learned"], day.fields.get("mainline_calibration"))
        if text
    ]
    if not said or not stages:
        return
    from fold.gateway.apps.vault.compile.wording_cache import terms_of

    aims = terms_of([f"{stage.title}\n{stage.fields.get('goal', '')}" for stage in stages])
    offers = _Offers(build)
    for (day, text), terms in zip(said, terms_of([text for _, text in said]), strict=True):
        on = day.fields["date"]
        for stage, aim in zip(stages, aims, strict=True):
            told = any(text in entry.values() for entry in stage.fields["timeline"])
            if stage.spans(on) and not told and len(terms & aim) >= 2:
                entry = {"date": on, "event": text, "source_ref": day.id}
                offers.make("stage", stage, day, [text], entry=entry)


def tidy_pages(build: Build) -> None:
    """Merge two pages on one topic, split a long one, or archive one that nothing leads to."""
    if not (pages := build.open_notes("wiki", status="published")):
        return
    from fold.gateway.apps.vault.compile.likeness import Likeness

    pages.sort(key=lambda page: -len(page.body))
    likeness, offers = Likeness(build.vault, [page.plain for page in pages]), _Offers(build)
    wanted, merging = cache(lambda: set(_led_to(build))), set[int]()
    for at, page in enumerate(pages):
        if at in merging:
            continue
        scores = likeness.to_all(at)
        near = int(scores.argmax())
        dates = [page.fields.get(name) for name in ("created", "updated")]
        old = build.now - max(filter(None, dates), default=build.now) >= _FORGOTTEN
        if near > at and near not in merging and scores[near] >= _SAME_TOPIC:
            merging.add(near)
            other = pages[near]
            offers.make("merge", page, other, [basis(page, other)], other=other.path)
        elif len(page.body) > _LONG and (cut := middle_heading(page.body)):
            offers.make("split", page, page, [basis(page)], heading=cut[1])
        elif old and _name(page.path) not in wanted():
            offers.make("archive", page, page, [basis(page)])


def basis(*pages: Note) -> str:
    """A hash of the pages' text. A proposal about whole pages lapses when that changes."""
    return short_hash(*(page.body for page in pages))


def middle_heading(body: str) -> tuple[int, str] | None:
    """The place and words of the `##` heading nearest the middle, if one is near it."""
    marks = re.finditer(r"(?ms)^(```|~~~).*?^\1|^## +([^\n]+)", body)
    found = [(m.start(), m[2].strip()) for m in marks if m[2] and 0.2 < m.start() / len(body) < 0.8]
    return min(found, key=lambda each: abs(each[0] - len(body) / 2), default=None)


def _name(path: str) -> str:
    return path.rpartition("/")[2].strip().casefold().removesuffix(".md")


def _led_to(build: Build) -> Iterator[str]:
    for note in build.vault.notes():
        if note.type == "cluster" and note.fields.get("novelty_ratio"):
            yield _name(note.fields.get("wiki_target", ""))
        elif note.type not in ("proposal", "links"):
            yield from map(_name, re.findall(r"\[\[([^]|#]+)", note.body))


class _Offers:
    """Writes each proposal only once, so one that was turned down does not come back."""

    def __init__(self, build: Build) -> None:
        self.build, self.made = build, set(build.made("proposal"))

    def make(self, action: str, target: Note, source: Note, key: list[str], **more: Any) -> None:
        build, identity = self.build, f"pro_{short_hash(action, target.path, *key)}"
        if identity in self.made:
            build.tally.counts["kept"] += 1
        elif build.tally.counts["made"] < _MOST:
            self.made.add(identity)
            if "entry" not in more:
                more["basis"] = key[0]
            text = more.get("heading", key[0])
            said = {"target": target.link, "source": source.link, "text": text}
            body = inert(build.vault.words(f"compile.proposal.{action}", **said))
            about = {"id": identity, "title": target.title, "action": action, "target": target.path}
            fields = {**about, "status": "proposed", "sources": [source.id], **more}
            with build.attempt(source):
                build.put("proposal", fields, body, build.fingerprint(key), None)
