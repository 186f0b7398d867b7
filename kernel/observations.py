"""Observations: what a source said, and when. They take no share and ring nothing."""

import re
from datetime import datetime

from fold.kernel import checks
from fold.kernel.declarations import Declaration
from fold.kernel.errors import Json, excerpt, invalid
from fold.kernel.state import State
from fold.kernel.times import Localize, parse_time

FIELDS = (
    *("id", "source", "subject_ref", "observed_at", "occurred_at", "content", "interpretation"),
)
_SOURCE_FIELDS = ("channel", "author", "ref")
_READING_FIELDS = ("basis", "meaning", "unknowns")
_MAX_ID = 256


def observation_id(value: object) -> str:
    name = checks.text(value, "observation.id", _MAX_ID)
    if re.fullmatch("ann-[0-9]+", name):
        problem = "has the form of an annotation's id; pick another, such as 'obs-mail-17'."
        raise invalid("observation.id", problem, actual=excerpt(name))
    return name


def parse_observation(raw: Json, now: datetime, localize: Localize) -> Json:
    """With every field present: what is unknown is null."""
    source = checks.fields(raw.get("source"), "observation.source", _SOURCE_FIELDS)
    checks.text(source.get("channel"), "observation.source.channel")

    def time(name: str) -> str | None:
        value = raw.get(name)
        target = f"observation.{name}"
        return None if value is None else parse_time(value, target, localize).isoformat()

    return {
        "id": raw["id"],
        "source": {name: _optional(source, name, "observation.source") for name in _SOURCE_FIELDS},
        "subject_ref": _optional(raw, "subject_ref", "observation"),
        "observed_at": time("observed_at") or now.isoformat(),
        "occurred_at": time("occurred_at"),
        "content": checks.text(raw.get("content"), "observation.content", blank=True),
        "interpretation": _reading(raw.get("interpretation")),
    }


def cited(state: State, declarations: list[Declaration]) -> list[str]:
    """The unhandled observations that these declarations' sources name."""
    found = []
    for declaration in declarations:
        sources = declaration.values.get("sources", ()) if declaration.verb != "withdraw" else ()
        before = state.item(declaration.id) if sources else None
        had = {(source["channel"], source["ref"]) for source in (before.sources if before else ())}
        for source in sources:
            by_id = state.observation(source["ref"])
            found += [by_id.id] if by_id and not by_id.handled else []
            # Later observations may share a ref, and restating an old source does not read them.
            if (origin := (source["channel"], source["ref"])) not in had:
                found += [observation.id for observation in state.unhandled(origin)]
    return found


def _optional(holder: Json, name: str, path: str) -> str | None:
    value = holder.get(name)
    return None if value is None else checks.text(value, f"{path}.{name}", blank=True)


def _reading(value: object) -> Json | None:
    if value is None:
        return None
    path = "observation.interpretation"
    raw = checks.fields(value, path, _READING_FIELDS)
    unknowns = raw.get("unknowns")
    listed = [] if unknowns is None else checks.array(unknowns, f"{path}.unknowns")
    return {
        "basis": _optional(raw, "basis", path),
        "meaning": _optional(raw, "meaning", path),
        "unknowns": [checks.text(text, f"{path}.unknowns[{n}]") for n, text in enumerate(listed)],
    }
