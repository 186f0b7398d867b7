"""What one declaration may say, checked without looking at any state."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from datetime import datetime
from typing import Any

from fold.kernel import checks
from fold.kernel.errors import Json, excerpt, invalid
from fold.kernel.model import EVICT_POLICIES, KINDS, WEIGHTS
from fold.kernel.times import A_LENGTH, A_TIME, Localize, parse_span, parse_time

ID_PATTERN = "[a-z0-9-]{1,64}"
FIELDS = (
    *("id", "relation", "title", "summary", "weight", "kind", "due_at", "stale_after"),
    *("share", "reason", "sources", "choices", "topic", "expires", "evict_policy", "children"),
)
SOURCE_FIELDS = ("channel", "ref", "quote", "observed_at")
_NOT_NULL = ("title", "weight", "kind")


@dataclass(frozen=True, slots=True)
class Declaration:
    id: str
    target: str  # where it stands in the batch, for errors
    verb: str  # new, detail-of, supersedes, merges or withdraw; from the planner also squeeze
    merges: tuple[str, ...]
    values: dict[str, Any]  # only the item fields that it names; `share` is `share_override`
    within: str | None  # the declaration whose `children` holds it, or what it is a detail of
    children: tuple[str, ...] | None  # None: it says nothing of its children


def parse_declarations(
    raw: object, localize: Localize, now: datetime, target: str = "declarations"
) -> list[Declaration]:
    """Every declaration of a batch, each parent before its children."""
    return list(_layer(checks.array(raw, target), target, None, 1, localize, now))


def parse_declaration(raw: Json, target: str, localize: Localize, now: datetime) -> Declaration:
    """One declaration, less its children."""
    own_id = item_id(raw.get("id"), f"{target}.id")
    verb, named = _relation(raw.get("relation", "new"), own_id, f"{target}.relation")
    _require(raw, verb, target)
    merges, within = ((), named[0]) if verb == "detail-of" else (named, None)
    values = _values(raw, target, localize, now)
    return Declaration(own_id, target, verb, merges, values, within, None)


def _layer(
    layer: list[object],
    path: str,
    within: str | None,
    depth: int,
    localize: Localize,
    now: datetime,
) -> Iterator[Declaration]:
    if layer and depth > checks.MAX_DEPTH:
        raise checks.too_deep(path)
    for index, entry in enumerate(layer):
        target = f"{path}[{index}]"
        raw = checks.fields(entry, target, FIELDS)
        own = parse_declaration(raw, target, localize, now)
        if within and own.within not in (None, within):
            problem = f"names {own.within!r}, but stands among the children of {within!r}."
            raise invalid(f"{target}.relation", problem, actual=raw["relation"])
        inner = f"{target}.children"
        listed = _optional_array(raw.get("children"), inner)
        below = list(_layer(listed, inner, own.id, depth + 1, localize, now))
        children = tuple(child.id for child in below if child.within == own.id)
        yield Declaration(
            own.id,
            target,
            own.verb,
            own.merges,
            own.values,
            within or own.within,
            children if "children" in raw else None,
        )
        yield from below


def event_name(value: object, target: str) -> str:
    name = checks.text(value, target, checks.MAX_EVENT)
    if not name.isprintable() or " " in name:
        problem = "must name an event in one word, such as 'deploy-finished'."
        raise invalid(target, problem, actual=excerpt(name))
    return name


def item_id(value: object, target: str) -> str:
    if not isinstance(value, str) or not re.fullmatch(ID_PATTERN, value):
        problem = "must be 1 to 64 of a-z, 0-9 and '-', such as 'visa-papers'."
        raise invalid(target, problem, actual=excerpt(value))
    return value


def _relation(value: object, own_id: str, target: str) -> tuple[str, tuple[str, ...]]:
    relation = checks.text(value, target)
    verb, _, rest = relation.partition(":")
    if relation in ("new", "withdraw", f"supersedes:{own_id}"):
        return verb, ()
    if verb == "merges" and rest.strip().startswith("[") and rest.endswith("]"):
        ids = tuple(part.strip() for part in rest.strip()[1:-1].split(","))
        if not all(re.fullmatch(ID_PATTERN, part) for part in ids):
            problem = "must list item ids with no quotes, as in merges:[a,b]."
            raise invalid(target, problem, actual=excerpt(value))
        if len(ids) < 2 or len(set(ids)) < len(ids):
            raise invalid(target, "must name two or more different items.", actual=excerpt(value))
        return verb, ids
    if verb == "detail-of":
        if not re.fullmatch(ID_PATTERN, rest) or rest == own_id:
            problem = "must name another item's id, as in detail-of:visa-papers."
            raise invalid(target, problem, actual=excerpt(value))
        return verb, (rest,)
    problem = (
        f"must be new, supersedes:{own_id} (its own id), merges:[a,b], detail-of:ID or withdraw."
    )
    raise invalid(target, problem, actual=excerpt(value))


def _require(raw: Json, verb: str, target: str) -> None:
    needed = {"withdraw": (), "supersedes": ("weight", "kind")}.get(verb, _NOT_NULL)
    for name in _NOT_NULL:
        if name in raw and raw[name] is None:
            raise invalid(f"{target}.{name}", "cannot be null.", actual=None)
        if name in needed and name not in raw:
            hint = f" To change an item, add relation 'supersedes:{raw['id']}'."
            raise invalid(f"{target}.{name}", "is required." + (hint if name == "title" else ""))


def _values(raw: Json, path: str, localize: Localize, now: datetime) -> dict[str, Any]:
    return {
        "share_override" if name == "share" else name: _value(name, value, path, localize, now)
        for name, value in raw.items()
        if name not in ("id", "relation", "children")
    }


def _value(name: str, value: object, path: str, localize: Localize, now: datetime) -> object:
    target = f"{path}.{name}"
    match name:
        case "choices":
            return _choices(_optional_array(value, target), target)
        case "sources":
            entries = enumerate(_optional_array(value, target))
            return tuple(_source(entry, f"{target}[{n}]", localize) for n, entry in entries)
        case _ if value is None:
            return None
        case "title":
            return checks.text(value, target, checks.MAX_TITLE)
        case "topic":
            return checks.text(value, target, checks.MAX_TOPIC)
        case "summary":
            summary = checks.text(value, target, checks.MAX_SUMMARY, blank=True)
            return summary if summary.strip() else None
        case "reason":  # a blank one is judged later, when it is known whether one is required
            return checks.text(value, target, blank=True)
        case "weight" | "kind":
            return checks.one_of(value, target, WEIGHTS if name == "weight" else KINDS)
        case "share":
            if type(value) is not int or not 1 <= value <= checks.MAX_INTEGER:
                raise invalid(target, "must be a positive integer or null.", actual=excerpt(value))
            return value
        case "evict_policy":
            return "hold" if checks.one_of(value, target, EVICT_POLICIES) == "hold" else None
        case "expires":
            return _expires(value, target, localize, now)
        case _:
            return parse_time(value, target, localize)


def _expires(value: object, target: str, localize: Localize, now: datetime) -> datetime | str:
    form, _, rest = checks.text(value, target).partition(":")
    if form == "on":
        return f"on:{event_name(rest, target)}"
    if form == "in" and (length := parse_span(rest)):
        return parse_time(now + length, target, localize)
    if not re.match("[0-9]{4}", form.strip()):
        problem = f"must be {A_TIME}; {A_LENGTH}; or on:EVENT."
        raise invalid(target, problem, actual=excerpt(value))
    return parse_time(value, target, localize)


def _optional_array(value: object, target: str) -> list[object]:
    return [] if value is None else checks.array(value, target)


def _choices(entries: list[object], target: str) -> tuple[str, ...]:
    if len(entries) > checks.MAX_CHOICES:
        problem = f"has {len(entries)} labels; keep {checks.MAX_CHOICES} at most."
        raise invalid(target, problem, limit=checks.MAX_CHOICES, length=len(entries))
    labels = tuple(
        checks.text(entry, f"{target}[{n}]", checks.MAX_CHOICE) for n, entry in enumerate(entries)
    )
    if len({label.strip() for label in labels}) < len(labels):
        raise invalid(target, "repeats a label; make each one different.", actual=list(labels))
    return labels


def _source(entry: object, target: str, localize: Localize) -> Json:
    raw = checks.fields(entry, target, SOURCE_FIELDS)
    source = {name: checks.text(raw.get(name), f"{target}.{name}") for name in ("channel", "ref")}
    if raw.get("quote") is not None:
        source["quote"] = checks.text(raw["quote"], f"{target}.quote", blank=True)
    if raw.get("observed_at") is not None:
        observed = parse_time(raw["observed_at"], f"{target}.observed_at", localize)
        source["observed_at"] = observed.isoformat()
    return source
