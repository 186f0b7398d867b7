"""An error's root cause, and what the error does to the mastery of the points it names."""

from collections.abc import Iterator, Mapping
from datetime import date, datetime, timedelta
from itertools import takewhile
from typing import Any, get_args

from pydantic import BaseModel, Field

from fold.gateway.apps.vault.learning import mastery
from fold.gateway.apps.vault.learning.points import Points
from fold.gateway.apps.vault.model import Model
from fold.gateway.apps.vault.privacy import private_paths, without_links
from fold.gateway.apps.vault.schemas import Category
from fold.gateway.apps.vault.vault import MACHINE, PERSON, Note, Vault

CATEGORIES: tuple[str, ...] = get_args(Category)
BLAMELESS = ("external", "luck")  # there is no lesson in these
_OWN_WORDS_FIRST = timedelta(days=2)
_DRAFTS = 3  # a day
_STORY = ("situation", "trigger", "judgment_then", "actual_result", "cost")
_TASK = (
    "A person recorded something that went wrong. Suggest its root cause in one short sentence, "
    "for them to confirm. Judge the decision by what they knew then, not by the result. The "
    "category is avoidable, insufficient_info (they could not have known), external or luck."
)


class _Draft(BaseModel):
    text: str = Field(min_length=1, max_length=200)
    category: Category
    confidence: float = Field(ge=0, le=1)


def cause(error: Note) -> dict[str, Any]:
    """Its root cause. Empty if it has none, or the person rejected the one proposed."""
    found: dict[str, Any] = error.fields.get("root_cause", {})
    stated = found.get("text") or found.get("category")
    return found if stated and found["status"] != "rejected" else {}


def instructive(error: Note) -> bool:
    return cause(error).get("category") not in BLAMELESS


def day_of(vault: Vault, error: Note) -> date | None:
    return error.day(vault.config.zone)


def name_of(error: Note) -> str:
    return str(error.fields.get("title") or error.fields.get("situation") or error.title)


def propose(vault: Vault, error: Note, now: datetime, **said: str) -> Note:
    """Record the person's own root cause. It still needs confirming: a reply may be hasty."""
    kept = cause(error)
    if "text" in said:  # these were of the model's words
        kept = {key: kept[key] for key in kept if key not in ("drafted_by", "confidence")}
    proposed = kept | said | {"status": "proposed"}
    return vault.edit(error, {"root_cause": proposed}, by=PERSON, now=now)


def draft(vault: Vault, now: datetime) -> Iterator[str]:
    """The model's suggestions, for errors that the person has had time to explain and has not."""
    if (model := Model.of(vault)) is None:
        return
    latest = vault.today(now) - _OWN_WORDS_FIRST
    private = private_paths(vault)
    errors = [error for error in vault.notes("error") if error.path not in private]
    bare = [e for e in errors if not cause(e) and (day_of(vault, e) or latest) <= latest]
    untried = [e for e in bare if e.fields.get("root_cause", {}).get("status") != "rejected"]
    for error in untried[-_DRAFTS:]:
        story = {key: error.fields[key] for key in _STORY if key in error.fields}
        story["notes"] = without_links(error.body, private)[:2000]
        answer = model.ask(_TASK, story, _Draft)
        proposed = answer.model_dump() | {"status": "proposed", "drafted_by": model.name}
        vault.edit(error, {"root_cause": proposed}, by=MACHINE, now=now)
        yield vault.words("errors.drafted", title=name_of(error))


def lower_mastery(vault: Vault, now: datetime) -> Iterator[str]:
    """Each error costs its points one level, unless it was blameless or they were passed since."""
    named = Points(vault, vault.today(now)).named
    for error in filter(instructive, vault.notes("error")):
        day = day_of(vault, error) or vault.today(now)
        for path in {named[name].path for name in error.fields["related_kp"] if name in named}:
            point = vault.read(path)
            if day > vault.today(now) or _settled(point, error, day):
                continue
            changes = mastery.moved(point, -1, "error", day, **_evidence(vault, error))
            vault.edit(point, changes, by=MACHINE, now=now)
            if changes["mastery"] != point.fields["mastery"]:
                yield vault.words("errors.lowered", title=point.title, level=changes["mastery"])
    yield from _excuse(vault, named, now)


def _excuse(vault: Vault, named: Mapping[str, Note], now: datetime) -> Iterator[str]:
    """Undo the fall for an error confirmed as blameless, unless other evidence has come since."""
    errors = vault.notes("error")
    excused = [e for e in errors if not instructive(e) and cause(e)["status"] == "confirmed"]
    ids = [error.id for error in excused]
    for error in excused:
        for path in {named[name].path for name in error.fields["related_kp"] if name in named}:
            point = vault.read(path)
            evidence = reversed(point.fields["mastery_evidence"])
            latest = takewhile(lambda entry: entry.get("ref") in ids, evidence)
            its = [entry for entry in latest if entry.get("ref") == error.id]
            if its and its[0]["kind"] == "error" and "from" in its[0]:
                why = _evidence(vault, error)
                changes = mastery.moved(point, 1, "blameless", vault.today(now), **why)
                vault.edit(point, changes, by=MACHINE, now=now)
                yield vault.words("errors.restored", title=point.title, level=changes["mastery"])


def _evidence(vault: Vault, error: Note) -> dict[str, str]:
    """What a point keeps of an error. The point may be open where the error is private."""
    told = {} if error.path in private_paths(vault) else {"detail": name_of(error)}
    return {**told, "ref": error.id}


def count_blocked(vault: Vault, error: Note, now: datetime) -> None:
    """A warning stopped a repeat: that validates the error's principles, once a day."""
    day = vault.today(now)
    for principle in vault.notes("principle", status="active"):
        fields, days = principle.fields, _days(principle, "validated_on")
        its = error.id in fields["derived_from"] or any(
            principle.id in (name, f"pri_{name}") for name in error.fields["related_principles"]
        )
        if its and day not in days:
            counted = {"validated_count": fields["validated_count"] + 1}
            vault.edit(principle, counted | {"validated_on": [*days, day]}, by=PERSON, now=now)
    if day not in (days := _days(error, "blocked")):
        vault.edit(error, {"blocked": [*days, day]}, by=PERSON, now=now)


def _days(note: Note, key: str) -> list[object]:
    found = note.fields.get(key, [])
    return found if isinstance(found, list) else [found]


def _settled(point: Note, error: Note, day: date) -> bool:
    return any(
        entry.get("ref") == error.id
        or (
            entry["kind"] in mastery.KINDS
            and entry.get("score", mastery.PASS) >= mastery.PASS
            and entry.get("at", date.min) > day
        )
        for entry in point.fields["mastery_evidence"]
    )
