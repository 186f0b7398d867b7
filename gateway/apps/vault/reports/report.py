"""Writing a report: its page, its note and, if it is public, the page that may be published."""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from datetime import date, datetime
from hashlib import sha256
from typing import Any, get_args

from fold import FoldError
from fold.gateway.apps.vault import layout
from fold.gateway.apps.vault.privacy import hiding_titles, private_paths
from fold.gateway.apps.vault.reports.figures import Figures
from fold.gateway.apps.vault.reports.page import page
from fold.gateway.apps.vault.reports.periods import Period
from fold.gateway.apps.vault.reports.portrait import portrait
from fold.gateway.apps.vault.reports.shared import title
from fold.gateway.apps.vault.settings import PublicField, ReportSettings, Visibility
from fold.gateway.apps.vault.times import day_in
from fold.gateway.apps.vault.vault import MACHINE, Note, Vault

PIPELINE = "report-v1"
_FIELDS: list[str] = [name for name in get_args(PublicField) if name != "portrait"]


@dataclass(frozen=True, slots=True)
class Report:
    note: Note
    html: str  # paths in the vault
    public_html: str | None
    address: str | None  # under the gateway's own, unless the report is private
    notices: list[str]


def write_report(
    vault: Vault, period: str, day: date, now: datetime, visibility: Visibility | None = None
) -> Report:
    """The report of the "week" or "month" around `day`. Written again, it keeps its visibility."""
    span, settings = Period.around(period, day), vault.config.section(ReportSettings)
    path, html, public = (f"{span.folder}/{n}" for n in ("report.md", "index.html", "public.html"))
    old = vault.read(path) if (vault.root / path).exists() else None
    level = visibility or (old.fields["visibility"] if old else settings.visibility)
    if level != "public" or not settings.public:  # first, so that no later fault leaves it behind
        vault.remove(public, by=MACHINE)
    if level == "public" and not settings.public:
        problem = (
            f"A public report shows only what `reports.public` lists in {layout.CONFIG}, and that "
            f"is empty. Choose from: {', '.join(get_args(PublicField))}."
        )
        raise FoldError("nothing_public", problem)

    seen: dict[str, Any] = {}
    with vault.steady():
        figures, key = Figures(vault, span, vault.today(now)), _public_key(vault)
        fields = {name: getattr(figures, name)() for name in _FIELDS}
        open_figures = Figures(vault, span, vault.today(now), public=True)
        if span.kind == "month":  # it may be published, so the model is told nothing private
            seen, remark = portrait(vault, open_figures, old and old.fields.get("portrait"))
            fields["portrait"] = {"text": seen.get("text"), "remark": remark}
        vault.write_file(html, page(vault.words, span, fields), by=MACHINE)
        if level == "public":
            listed: dict[str, Any] = {
                name: getattr(open_figures, name)() for name in _FIELDS if name in settings.public
            }
            if "portrait" in settings.public and seen.get("text"):
                listed["portrait"] = fields["portrait"]
            hide = hiding_titles(private_paths(vault))
            vault.write_file(public, page(vault.words, span, listed, hide), by=MACHINE)

    made_by = {"model": seen["model"]} if "model" in seen else {}
    front = {
        "period": span.kind,
        "range": f"{span.first}/{span.last}",
        "visibility": level,
        "data_sources": ["daily", "error", "kp", "stage", "quote", *(["spec"] if made_by else [])],
        "html": html,
        "generated_by": {**made_by, "pipeline_version": PIPELINE},
    }
    if level == "public":
        front["public_key"] = key
    if made_by:
        front["portrait"] = {"text": seen["text"], "cache_key": seen["cache_key"]}
    if old:
        note = vault.edit(old, front, by=MACHINE, now=now)
    else:
        identity = f"rpt_{span.name.lower().replace('-', '_')}"
        named = {"id": identity, "title": title(span.name, vault.words), **front}
        body = f"[{vault.words('reports.open')}](index.html)"
        note = vault.create("report", named, body, by=MACHINE, now=now, path=path)
    return Report(
        note,
        html,
        public if level == "public" else None,
        None if level == "private" else f"board/reports/{span.name}",
        [f"{fields['portrait']['remark']} {seen['failed']}"] if "failed" in seen else [],
    )


def take_back(vault: Vault, now: datetime) -> Iterator[str]:
    """Remove each public page that is no longer allowed, and rewrite any that may say too much."""
    for file in sorted(vault.root.glob("50-Output/*ly/*/public.html")):
        path, fields = file.relative_to(vault.root), {}
        with suppress(FoldError):  # whatever is in doubt is private
            fields = vault.read(path.with_name("report.md")).fields
        allowed = (
            fields.get("visibility") == "public" and vault.config.section(ReportSettings).public
        )
        if allowed and fields.get("public_key") == _public_key(vault):
            continue
        vault.remove(path, by=MACHINE)
        if allowed and (first := day_in(fields.get("range", ""))) and "period" in fields:
            write_report(vault, fields["period"], first, now)
            yield vault.words("days.did.report", path=path.as_posix())
        else:
            yield vault.words("days.did.took_back", path=path.as_posix())


def _public_key(vault: Vault) -> str:
    """It changes when the listed fields do, or when a note is made private."""
    basis = [vault.config.section(ReportSettings).public, sorted(private_paths(vault))]
    return sha256(repr(basis).encode()).hexdigest()[:16]
