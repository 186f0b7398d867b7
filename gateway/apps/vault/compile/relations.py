"""Link candidates and clusters. They need no model, but use its summaries where there are any."""

import json
import re
from collections import Counter
from collections.abc import Sequence
from itertools import takewhile
from typing import TYPE_CHECKING

from fold.gateway.apps.vault import layout
from fold.gateway.apps.vault.compile.build import (
    PIPELINE,
    Build,
    about_raw,
    archive,
    derived_id,
    short_hash,
)
from fold.gateway.apps.vault.memo import Row
from fold.gateway.apps.vault.text import inert, shorten
from fold.gateway.apps.vault.vault import MACHINE, Note

if TYPE_CHECKING:
    from fold.gateway.apps.vault.compile.likeness import Likeness

_MOST_LINKS = 5
_LINKABLE = ("wiki", "kp", "error", "principle", "stage", "note")
_SAID_IN = ("situation", "trigger", "judgment_then", "actual_result", "text", "goal")


def links(build: Build) -> None:
    made, about, least = build.made("links"), _about_raws(build), build.settings.link_likeness
    stamps = {raw.path: build.fingerprint([about[raw.path], least]) for raw in build.raws}
    due = [
        (at, raw)
        for at, raw in enumerate(build.raws)
        if not build.current(made.get(derived_id("links", raw)), stamps[raw.path])
    ]
    if not due:
        return
    from fold.gateway.apps.vault.compile.likeness import Likeness

    linkable = (note for kind in _LINKABLE for note in build.vault.notes(kind))
    others = sorted(filter(_stands, linkable), key=lambda note: note.path)
    notes = [*build.raws, *others]
    likeness = Likeness(build.vault, [*about.values(), *map(_about, others)])
    for at, raw in due:
        scores = likeness.to_all(at)
        best = [(notes[n], float(scores[n])) for n in (-scores).argsort(stable=True)[:_MOST_LINKS]]
        best = [(note, round(score, 2)) for note, score in best if score >= least]
        identity = derived_id("links", raw)
        candidates = [{"id": n.id, "path": n.path, "score": score} for n, score in best]
        fields = {**about_raw(raw, identity), "candidates": candidates}
        body = "\n".join([f"{raw.link}\n", *(f"- {note.link} ({score})" for note, score in best)])
        with build.attempt(raw):
            build.put("links", fields, body, stamps[raw.path], made.get(identity))


def clusters(build: Build) -> None:
    """It is skipped if nothing has changed, and else redoes only the clusters that have."""
    memo = build.vault.memo("clusters")
    if build.mode != "again" and (count := memo.get("count", _state(build))):
        build.tally.counts["kept"] += int(count)
        return
    _cluster(build)
    if not build.tally.problems:
        count = str(build.tally.counts["kept"] + build.tally.counts["made"])
        memo.put("count", count, _state(build))


def _state(build: Build) -> str:
    kinds = ("pointer", "summary", "verdict", "wiki", "cluster")
    notes = [*build.open_raws, *(note for kind in kinds for note in build.vault.notes(kind))]
    seen = [note.path + note.digest for note in notes]
    return str(build.fingerprint([seen, build.settings.cluster_likeness])["cache_key"])


def _cluster(build: Build) -> None:
    from fold.gateway.apps.vault.compile.likeness import Likeness

    vault, about, least = build.vault, _about_raws(build), build.settings.cluster_likeness
    skipped = {note.fields.get("source_raw") for note in vault.notes("verdict", verdict="skip")}
    raws = [
        raw
        for raw in reversed(build.open_raws)  # a cluster's theme goes to the model and the wiki
        if raw.id not in skipped and not layout.within(raw.path, "00-Inbox/daily")
    ]
    stale, pages = build.made("cluster"), vault.notes("wiki")
    pages = [page for page in pages if "merged_into" not in page.fields]
    topics = {
        note.fields.get("source_raw"): note.fields["topics"] for note in vault.notes("summary")
    }
    likeness = Likeness(vault, [*(about[raw.path] for raw in raws), *map(_about, pages)])
    taken = {path.casefold() for path in vault.stamps()}
    memo, wiki = vault.memo("groups"), [page.path + page.digest for page in pages]
    settled, seen = memo.stamps(), list[Row]()
    # Oldest first, so that a group keeps its first note, and with it its id.
    for group in _groups(build, likeness, len(raws)):
        members = [raws[at] for at in group]
        identity = derived_id("cluster", members[0])
        old = stale.pop(identity, None)
        basis = short_hash(*wiki, *(raws[at].id + likeness.keys[at] for at in group))
        if old and build.mode != "again" and settled.get(identity) == (basis, old.digest):
            taken.add(old.fields.get("wiki_target", "").casefold())
            build.tally.counts["kept"] += 1
            continue
        closeness = likeness.to_group(group[:50])
        theme = _theme(members, topics, raws[max(group, key=lambda at: closeness[at])])
        page = _page_for(members, pages, closeness[len(raws) :].tolist(), least)
        told = pages[page] if page is not None and _stands(pages[page]) else None
        novelty = [
            1.0
            if told is None or page is None
            else (raws[at].id not in told.fields["sources"])
            * (1 - likeness.covered(at, len(raws) + page))
            for at in group
        ]
        fields = {
            "id": identity,
            "theme": theme,
            "members": [member.id for member in members],
            "wiki_target": _free_path(theme, identity, taken) if page is None else pages[page].path,
            "novelty_ratio": round(sum(novelty) / len(novelty), 2),
        }
        with build.attempt(members[0]):
            if not (old and build.current(old, build.fingerprint(fields))):
                body = "\n".join(f"- {member.link}" for member in members)
                old = build.put("cluster", fields, body, build.fingerprint(fields), old)
            seen.append((identity, basis, old.digest, ""))
    memo.update(seen)
    for old in stale.values():
        if "compiled_by" in old.fields:  # one that the person put together stays
            with build.attempt(old):
                archive(vault, old)
                vault.remove(old.path, by=MACHINE)


def _groups(build: Build, likeness: "Likeness", count: int) -> list[list[int]]:
    """Earlier notes keep their groups, until the inbox has grown by a tenth since."""
    memo, least = build.vault.memo("labels"), build.settings.cluster_likeness
    made_at, keys, labels = json.loads(memo.get("labels", f"{PIPELINE} {least}") or "[0, [], []]")
    if build.mode == "again" or count > 1.1 * made_at:
        made_at, keys = count, []
    pairs = zip(keys, likeness.keys[:count], strict=False)
    same = sum(1 for _ in takewhile(lambda pair: pair[0] == pair[1], pairs))
    labels = likeness.labels(count, least, labels[:same])
    memo.put("labels", json.dumps([made_at, likeness.keys[:count], labels]), f"{PIPELINE} {least}")
    groups: dict[int, list[int]] = {}
    for at, label in enumerate(labels):
        groups.setdefault(label, []).append(at)
    return [group for group in groups.values() if len(group) > 1]


def _theme(members: list[Note], topics: dict[str | None, list[str]], central: Note) -> str:
    named = [topic for member in members for topic in topics.get(member.id, [])]
    counts = Counter(topic.casefold() for topic in named)
    usual = max(named, key=lambda topic: counts[topic.casefold()], default="")
    return usual if counts[usual.casefold()] > 1 else inert(shorten(central.title, 60))


def _page_for(
    members: list[Note], pages: list[Note], closeness: Sequence[float], least: float
) -> int | None:
    """The page made from most of these notes, or else the one that is most like them."""
    ids = {member.id for member in members}
    fits = [
        (len(ids.intersection(page.fields["sources"])), float(closeness[at]), at)
        for at, page in enumerate(pages)
    ]
    shared, close, at = max(fits, default=(0, 0.0, 0))
    return at if shared or close >= least else None


def _free_path(theme: str, identity: str, taken: set[str]) -> str:
    name = "-".join(re.findall(r"\w+", theme.lower()))[:60] or identity
    path = f"20-Vault/wiki/{name}.md"
    if path.casefold() in taken:
        path = f"20-Vault/wiki/{name}-{identity[4:]}.md"
    taken.add(path.casefold())
    return path


def _stands(note: Note) -> bool:
    return note.fields.get("status") not in ("draft", "proposed", "rejected", "archived")


def _about(note: Note) -> str:
    said = [str(note.fields.get(name, "")) for name in _SAID_IN] if note.type != "note" else []
    title = "" if note.title == note.id and re.search(r"\d{4}", note.id) else note.title
    return "\n".join([title, *said, note.plain])


def _about_raws(build: Build) -> dict[str, str]:
    """A summary is in the person's language, so it relates notes that are not in the same one."""
    summaries = build.made("summary")
    about = {}
    for raw in build.raws:
        found = summaries.get(derived_id("summary", raw))
        said = [*found.fields["topics"], str(found.fields.get("summary", ""))] if found else []
        text = "\n".join([*said, raw.title, build.text(raw)])
        about[raw.path] = re.sub(r"https?://\S+", "", text)
    return about
