"""Loose declarations, as a script writes them, made strict with the help of the state."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from datetime import datetime

from fold.kernel import checks
from fold.kernel.declarations import FIELDS, Declaration, item_id, parse_declaration
from fold.kernel.errors import Json, excerpt, invalid
from fold.kernel.expiry import awaited
from fold.kernel.model import WEIGHTS, Item, heavier
from fold.kernel.reasons import reason, recognise
from fold.kernel.state import State, family
from fold.kernel.times import A_LENGTH, A_TIME, Localize, parse_span

Shorten = Callable[[str, int], str]
"""Cuts text to so many code points. Finding graphemes takes more than the standard library."""

LOOSE_FIELDS = (*FIELDS, "under")
WHOLE_TEXT = "place"  # the channel of a source that keeps the whole of a shortened field
_LIMITS = {"title": checks.MAX_TITLE, "summary": checks.MAX_SUMMARY}


def resolve(
    state: State, entries: list[object], now: datetime, localize: Localize, shorten: Shorten
) -> list[Declaration]:
    found = []
    for target, raw, under in _flat(entries, "declarations", None):
        strict = _strict(raw, state.item(raw["id"]), now, shorten) | _lengths(raw, target, now)
        declaration = parse_declaration(strict, target, localize, now)
        found.append(replace(declaration, within=under))  # another parent is a move, and refused
    return _with_parents(state, found, now)


def _flat(
    entries: list[object], path: str, parent: str | None
) -> Iterator[tuple[str, Json, str | None]]:
    """Children are placed one by one, so those that are left out stay."""
    for index, entry in enumerate(entries):
        target = f"{path}[{index}]"
        raw = dict(checks.fields(entry, target, LOOSE_FIELDS))
        item_id(raw.get("id"), f"{target}.id")
        parents = {parent}
        if (under := raw.pop("under", None)) is not None:
            parents.add(item_id(under, f"{target}.under"))
        if str(raw.get("relation")).startswith("detail-of:"):
            parents.add(item_id(raw.pop("relation").partition(":")[2], f"{target}.relation"))
        if len(parents := parents - {None}) > 1:
            raise invalid(target, "names two parents; keep one.")
        children, inner = raw.pop("children", None), f"{target}.children"
        yield target, raw, next(iter(parents), None)
        if children is not None:
            yield from _flat(checks.array(children, inner), inner, raw["id"])


def _strict(raw: Json, before: Item | None, now: datetime, shorten: Shorten) -> Json:
    relation = raw.get("relation", "new")
    if relation == "withdraw":
        return {**raw, "reason": raw.get("reason") or reason("withdrawn")}
    strict: Json
    raw = {"kind": "needs-you", **raw} if raw.get("choices") else raw
    if before:
        strict = {"weight": before.weight, "kind": before.kind, **_bygones(before, now), **raw}
        if before.kind == "done" != strict["kind"]:
            strict.setdefault("expires", None)  # it was set to clear away a finished item
        strict["relation"] = f"supersedes:{before.id}" if relation == "new" else relation
    else:
        title = shorten(raw["id"], checks.MAX_TITLE)
        strict = {"title": title, "weight": "normal", "kind": "fyi", **raw}
    _fit_text(strict, raw, before, shorten)
    if not strict.get("reason"):
        weight = strict["weight"]
        if raw.get("share") or (before and before.share_override and "share" in raw):
            strict["reason"] = reason("share")
        elif before and weight in WEIGHTS and heavier(before.weight, weight):
            strict["reason"] = reason("lowered")
        elif before and weight != before.weight and recognise(before.reason or ""):
            strict["reason"] = None  # ours, for a fall that is now undone
    return strict


def _lengths(raw: Json, target: str, now: datetime) -> Json:
    """The times that are given as lengths from now."""
    times = {}
    for name in ("due_at", "stale_after"):
        if isinstance(value := raw.get(name), str):
            form, _, rest = value.partition(":")
            if form == "in" and (length := parse_span(rest)):
                times[name] = (now + length).isoformat()
            elif not form.strip()[:4].isdigit():
                problem = f"must be {A_TIME}, or {A_LENGTH}."
                raise invalid(f"{target}.{name}", problem, actual=excerpt(value))
    return times


def _bygones(item: Item, now: datetime) -> Json:
    """What ended an item must not end it again, or explain it, once it is back."""
    return ({"expires": None} if item.expired(now) else {}) | (
        {} if item.active else {"reason": None}
    )


def _leaving(state: State, parent: Item, now: datetime) -> bool:
    """One that only waits for a descendant keeps its expiry, to leave when that is dealt with."""
    return parent.expired(now) and not awaited(family(state, parent), now)


def _fit_text(strict: Json, raw: Json, before: Item | None, shorten: Shorten) -> None:
    had = list(before.sources) if before else []
    kept = {s["ref"]: s for s in had if s["channel"] == WHOLE_TEXT and s["ref"] in _LIMITS}
    wholes = dict(kept)
    for name, limit in _LIMITS.items():
        if name not in raw:
            continue
        wholes.pop(name, None)
        if isinstance(text := raw[name], str) and len(text) > limit:
            strict[name] = shorten(" ".join(text.split()), limit)
            wholes[name] = {"channel": WHOLE_TEXT, "ref": name, "quote": text}
    sources = raw.get("sources", had)
    if (wholes != kept or (wholes and "sources" in raw)) and isinstance(sources, list | None):
        ours = [*kept.values(), *wholes.values()]
        others = [source for source in sources or () if source not in ours]
        strict["sources"] = [*others, *(wholes[name] for name in _LIMITS if name in wholes)]


def _with_parents(state: State, found: list[Declaration], now: datetime) -> list[Declaration]:
    """Bring back a withdrawn parent, and let one that has no summary repeat its title."""
    declared = list(found)
    places = {declaration.id: index for index, declaration in enumerate(declared)}
    for child in declared:  # which grows, so grandparents get their turn
        item = state.item(child.id)
        parent_id = item.parent if item else child.within
        if child.verb == "withdraw" or parent_id is None:
            continue
        parent = state.item(parent_id)
        if parent_id not in places:
            if parent is None or parent.merged_into:
                continue  # for the kernel to refuse
            if parent.active and parent.summary and not _leaving(state, parent, now):
                continue
            values = {"weight": parent.weight, "kind": parent.kind, **_bygones(parent, now)}
            places[parent_id] = len(declared)
            declared.append(
                Declaration(parent_id, child.target, "supersedes", (), values, None, None)
            )
        values = declared[places[parent_id]].values
        if not values.get("summary", parent and parent.summary):
            values["summary"] = values.get("title", parent and parent.title)
    return declared
