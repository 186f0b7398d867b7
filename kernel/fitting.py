"""Making room in a full layer, and giving it back.

The planner decides nothing for good: it only proposes more declarations, each with a reason, and
the batch is then judged as any other is.
"""

from collections.abc import Iterator
from itertools import groupby

from fold.kernel.declarations import Declaration
from fold.kernel.errors import Json
from fold.kernel.model import WEIGHTS, Item
from fold.kernel.reasons import reason
from fold.kernel.transaction import Draft

_NAMED = 3  # of the items that room is made for; the rest are counted


def plan(draft: Draft, *, fit: bool) -> list[Declaration]:
    """What to add to the batch behind `draft`. Without `fit`, squeezes are only ever eased."""
    added: list[Declaration] = []
    for parent, changed in draft.changed_layers().items():
        layer = [draft.get(item_id) for item_id in draft.layer(parent)]
        spare = draft.budget - sum(item.share for item in layer)
        if spare >= 0:
            added += _resized(layer, _eased(layer, spare), "")
        elif fit:
            added += _make_room(draft, layer, _listing(changed))
    return added


def account(draft: Draft, added: list[Declaration]) -> list[Json]:
    """Who gave way and why, for the record and the receipt. `draft` has `added` applied."""
    entries = []
    for declaration in added:
        item, before = draft.get(declaration.id), draft.state.item(declaration.id)
        why = declaration.values["reason"]
        if declaration.verb == "withdraw":
            action = "expired" if item.expired(draft.now) else "evicted"
        elif not item.active:
            continue  # it left with an ancestor that gave way
        elif before and (before.share, before.squeezed_from) == (item.share, item.squeezed_from):
            continue  # written again, and squeezed just as it was
        else:
            action = "released" if why == reason("released") else "squeezed"
        entries.append(
            {
                "item": item.id,
                "number": item.number,
                "owner": item.owner,
                "action": action,
                "share": item.share if item.active else 0,
                "squeezed_from": item.squeezed_from,
                "reason": why,
            }
        )
    return entries


def _make_room(draft: Draft, layer: list[Item], newcomers: str) -> list[Declaration]:
    yielding = sorted((item for item in layer if _yields(draft, item)), key=_first_to_go)
    leaving = {item.id: reason("expired") for item in yielding if item.expired(draft.now)}
    # No share goes below 1, so a layer holds as many items as its budget.
    excess = len(layer) - len(leaving) - draft.budget
    if excess > 0:
        fresh = [item for item in yielding if item.id not in leaving]
        leaving |= {item.id: reason("evicted", newcomers) for item in fresh[:excess]}
    staying = [item for item in layer if item.id not in leaving]
    shares = {item.id: 1 for item in staying}
    shares = _grown(staying, shares, max(0, draft.budget - len(staying)))
    withdrawals = [_added(item_id, "withdraw", why) for item_id, why in leaving.items()]
    return [*withdrawals, *_resized(staying, shares, newcomers)]


def _yields(draft: Draft, item: Item) -> bool:
    """Withdrawing an item takes its descendants too, so each of them must yield as well."""
    if item.needs_you or item.evict_policy == "hold" or item.id in draft.declared:
        return False
    return all(_yields(draft, draft.get(child)) for child in item.children)


def _first_to_go(item: Item) -> tuple[object, ...]:
    return -WEIGHTS.index(item.weight), item.kind != "done", item.updated_at, item.id


def _eased(layer: list[Item], spare: int) -> dict[str, int]:
    return _grown(layer, {item.id: item.share for item in layer}, spare)


def _grown(layer: list[Item], shares: dict[str, int], spare: int) -> dict[str, int]:
    """Hand out `spare`, heaviest weight first and evenly within one, up to each own share."""
    short = [item for item in layer if shares[item.id] < item.own_share]
    # By number, not by `updated_at`: an odd unit should not change hands with every update.
    short.sort(key=lambda item: (WEIGHTS.index(item.weight), not item.needs_you, -_serial(item)))
    for _, group in groupby(short, key=lambda item: item.weight):
        tier = list(group)
        level = _level(tier, shares, spare)
        for step in (level, level + 1):
            for item in tier:
                gain = min(spare, max(0, min(step, item.own_share) - shares[item.id]))
                shares[item.id] += gain
                spare -= gain
    return shares


def _level(tier: list[Item], shares: dict[str, int], spare: int) -> int:
    """The highest share that the whole tier can be raised to."""
    low, high = 0, max(item.own_share for item in tier)
    while low < high:
        level = (low + high + 1) // 2
        cost = sum(max(0, min(level, item.own_share) - shares[item.id]) for item in tier)
        low, high = (level, high) if cost <= spare else (low, level - 1)
    return low


def _serial(item: Item) -> int:
    return int(item.number.rpartition(".")[2])


def _resized(layer: list[Item], shares: dict[str, int], newcomers: str) -> Iterator[Declaration]:
    for item in sorted(layer, key=_first_to_go):
        if (share := shares[item.id]) != item.share:
            why = reason("squeezed", newcomers) if share < item.share else reason("released")
            yield _added(item.id, "squeeze", why, share=share)


def _added(item_id: str, verb: str, why: str, **values: object) -> Declaration:
    return Declaration(item_id, "overflow", verb, (), {"reason": why, **values}, None, None)


def _listing(changed: list[Item]) -> str:
    ids = [item.id for item in changed if item.active]
    return ", ".join(ids[:_NAMED]) + (f" +{len(ids) - _NAMED}" if len(ids) > _NAMED else "")
