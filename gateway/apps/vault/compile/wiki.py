"""Drafts of new wiki pages, and additions proposed for published ones."""

from typing import Annotated, Any

from pydantic import BaseModel, Field

from fold.gateway.apps.vault import layout
from fold.gateway.apps.vault.compile.build import Build, derived_id, sha256, short_hash
from fold.gateway.apps.vault.compile.digests import Paragraph, Sentence, first
from fold.gateway.apps.vault.text import inert, shorten
from fold.gateway.apps.vault.vault import Note

_MOST_SOURCES = 20  # for one draft or addition; the rest come in the next


class Point(BaseModel):
    text: Sentence
    source: int = Field(ge=1)


class Page(BaseModel):
    overview: Paragraph
    points: Annotated[list[Point], Field(min_length=1, max_length=8), first(8)]


DRAFT = """Draft a wiki page on the theme from these numbered notes. Use only what they say.
overview: one paragraph on what they add up to.
points: up to eight things to remember, each with the number of the note that it comes from."""


def drafts(build: Build) -> None:
    pages, writer = {page.path: page for page in build.vault.notes("wiki")}, _Writer(build)
    for cluster, members in writer.ripe(build.settings.wiki_members):
        old = pages.get(target := cluster.fields["wiki_target"])
        if old and (old.fields["status"] != "draft" or _touched(old)):
            continue
        if old and not set(old.fields["sources"]) & set(cluster.fields["members"]):
            continue  # it is another cluster's draft
        members = members[:_MOST_SOURCES]
        material = writer.material(cluster, members)
        if not build.current(old, stamp := build.fingerprint(material, DRAFT, Page)):
            with build.attempt(cluster):
                body = inert(f"# {cluster.title}\n\n{writer.page(material, members)}")
                fields = {
                    "id": old.id if old else f"wiki_{cluster.id.partition('_')[2]}",
                    "title": cluster.title,
                    "status": "draft",
                    "sources": [member.id for member in members],
                }
                build.put("wiki", fields, body, {**stamp, "body_hash": sha256(body)}, old, target)


def additions(build: Build) -> None:
    pages, writer = {page.path: page for page in build.vault.notes("wiki")}, _Writer(build)
    proposals = [note for note in build.vault.notes("proposal") if "action" not in note.fields]
    served = set()
    for cluster, members in writer.ripe(1):
        page = pages.get(cluster.fields["wiki_target"])
        if page is None or page.fields["status"] != "published" or page.path in served:
            continue
        earlier = [note for note in proposals if note.fields.get("target") == page.path]
        old = next((note for note in earlier if note.fields["status"] == "proposed"), None)
        settled = {
            i for note in (page, *earlier) if note is not old for i in note.fields["sources"]
        }
        members = [member for member in members if member.id not in settled][:_MOST_SOURCES]
        if not members or (old and _touched(old)):
            continue
        served.add(page.path)
        material = writer.material(cluster, members)
        if not build.current(old, stamp := build.fingerprint(material, DRAFT, Page)):
            with build.attempt(cluster):
                heading = build.vault.words("compile.added", day=build.vault.today(build.now))
                body = inert(f"## {heading}\n\n{writer.page(material, members)}")
                sources = [member.id for member in members]
                fields = {
                    "id": old.id if old else f"pro_{short_hash(page.path, *sources)}",
                    "title": page.title,
                    "target": page.path,
                    "status": "proposed",
                    "sources": sources,
                }
                build.put("proposal", fields, body, {**stamp, "body_hash": sha256(body)}, old)


def _touched(note: Note) -> bool:
    """Once the person has worked on a draft, it is theirs."""
    return bool(note.fields.get("compiled_by", {}).get("body_hash") != sha256(note.body))


class _Writer:
    def __init__(self, build: Build) -> None:
        self.build, self.summaries = build, build.made("summary")

    def ripe(self, fewest: int) -> list[tuple[Note, list[Note]]]:
        raws, found = {raw.id: raw for raw in self.build.open_raws}, []
        for cluster in self.build.vault.notes("cluster"):
            members = [raws[name] for name in cluster.fields["members"] if name in raws]
            novel = cluster.fields.get("novelty_ratio", 1) >= self.build.settings.wiki_novelty
            placed = layout.within(cluster.fields.get("wiki_target", ""), "20-Vault/wiki")
            private = cluster.path in self.build.private  # until it is next made
            if novel and placed and not private and len(members) >= fewest:
                found.append((cluster, members))
        return found

    def material(self, cluster: Note, members: list[Note]) -> dict[str, Any]:
        assert self.build.model
        room, notes = self.build.model.settings.max_input // len(members), []
        for number, member in enumerate(members, 1):
            text = self.build.text(member)
            summary = self.summaries.get(derived_id("summary", member))
            if summary and len(text) > room:
                text = str(summary.fields.get("summary", text))
            notes.append({"number": number, "text": shorten(text, room)})
        return {"theme": cluster.title, "notes": notes}

    def page(self, material: dict[str, Any], members: list[Note]) -> str:
        page = self.build.ask(DRAFT, material, Page)
        points = {
            f"- {point.text} {members[point.source - 1].link}": None
            for point in page.points
            if point.source <= len(members)
        }
        self.build.tally.counts["invented"] += sum(p.source > len(members) for p in page.points)
        links = " · ".join(member.link for member in members)
        sources = f"{self.build.vault.words('compile.sources')} {links}"
        return "\n\n".join(filter(None, [page.overview, "\n".join(points), sources])) + "\n"
