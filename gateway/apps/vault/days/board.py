"""Making Fold show what the ledger says is open, in at most four of the person's shares.

All that waits for an answer is under one root item, where it has a budget of its own. The
broadcast's pieces are root items, since only those are spoken.
"""

from collections import Counter
from collections.abc import Iterator
from datetime import datetime, timedelta
from typing import Any

from fold import FoldError, FoldStore
from fold.gateway.apps.vault.days import private_asks
from fold.gateway.apps.vault.days.addressing import ACTOR
from fold.gateway.apps.vault.days.ledger import Ask
from fold.gateway.apps.vault.days.today import Today

ROOT = "vault"
TOPIC = "vault-"  # and a piece's kind: what Fold counts "useful or not" under
# Should the vault stop running, Fold clears its items. Any sooner, it would call them expiring.
_LINGER = timedelta(hours=12)
_AT_ONCE = 3  # alerts that Fold sends apart
_COMPARED = ("title", "summary", "weight", "kind")

Item = dict[str, Any]


def show(today: Today, store: FoldStore) -> Iterator[str]:
    layer = store.state(now=today.now)["root"]
    roots = {item["id"]: item for item in _active(layer)}
    if ROOT in roots and roots[ROOT]["owner"] != ACTOR:
        raise FoldError("duplicate_id", today.words("days.taken", owner=roots[ROOT]["owner"]))
    inside = _active(roots.get(ROOT, {}).get("children"))
    shown = {i["id"]: i for i in (*roots.values(), *inside) if i["owner"] == ACTOR}
    _follow_the_person(today, shown)
    # On a board this full, Fold would make room by parking another agent's item.
    others = (item for item in roots.values() if item["owner"] != ACTOR)
    room = layer["budget"] - sum(_least_share(item, layer["budget"]) for item in others)
    waiting = [ask for ask in today.open() if ask.kind != "piece"]
    waiting = sorted(waiting, key=lambda ask: ask.kind == "review")[: layer["budget"]]
    ringing = _ringing(waiting, shown)
    children = (_child(today, ask, rings=ask.item in ringing) for ask in waiting)
    wanted = [_root(today, waiting), *children] if waiting and room > 0 else []
    pieces = today.open("piece")[: max(0, room - bool(wanted))]
    wanted += (_piece(today, ask) for ask in pieces)

    names = {item["id"] for item in wanted}
    changes = [item for item in wanted if _differs(item, shown.get(item["id"]))]
    # Withdrawing an item would make stale the replies on it that are still to be taken.
    unread = {note["item"] for note in store.feedback(actor=ACTOR)["annotations"]}
    staying = names | unread | {ROOT for child in inside if child["id"] in unread}
    leaving = [name for name in shown if name not in staying]
    if ROOT in leaving:  # its children go with it
        leaving = [name for name in leaving if name in roots]
    reason = today.words("days.over")
    changes += ({"id": name, "relation": "withdraw", "reason": reason} for name in leaving)
    if changes:
        accepted(store.place(changes, ACTOR, today.now))
    for ask in today.open():
        ask.placed = ask.item in names
    if held := sum(not ask.placed for ask in today.open()):
        yield today.words("days.did.no_room", n=held)


def accepted(receipt: Item) -> None:
    if not receipt["accepted"]:
        raise FoldError(receipt["error"]["code"], receipt["error"]["message"])


def _active(layer: Item | None) -> list[Item]:
    """A parked item is off the board, but it is still the person's to answer."""
    return [*layer["items"], *layer["parked"]] if layer else []


def _least_share(item: Item, budget: int) -> int:
    """Fold parks other items before it takes a critical one under half of its 24 sixty-fourths."""
    kept = min(item["share"], budget * 12 // 64) if item["weight"] == "critical" else 0
    return max(1, int(kept))


def _follow_the_person(today: Today, shown: dict[str, Item]) -> None:
    """What they took off the board is closed, and opens again if they bring it back."""
    for ask in today.ledger.asks:
        if ask.taken_off and ask.item in shown:
            ask.closed = ask.taken_off = False
        elif ask.open(today.now) and ask.placed and ask.item not in shown:
            ask.closed = ask.taken_off = True


def _root(today: Today, waiting: list[Ask]) -> Item:
    words, counts = today.words, Counter(ask.kind for ask in waiting)
    parts = [words(f"days.count.{kind}", n=n) for kind, n in counts.items()]
    summary = words("days.comma").join(parts)
    hinted = words("days.hint", counts=summary)
    quiet = any(ask.choices and not ask.rings for ask in waiting)
    return {
        "id": ROOT,
        "title": words("days.title"),
        "summary": hinted if quiet else summary,
        "weight": "normal",
        "kind": "fyi",
        "share": 1,
        "reason": words("days.modest"),
        "expires": (max(ask.until for ask in waiting) + _LINGER).isoformat(),
    }


def _ringing(waiting: list[Ask], shown: dict[str, Item]) -> set[str]:
    """A few at a time, the next when one is answered. More would come as one, with no buttons."""
    asks = [ask for ask in waiting if ask.rings]
    rung = {ask.item for ask in asks if shown.get(ask.item, {}).get("weight") == "high"}
    timely = {ask.item for ask in asks if ask.kind in ("question", "evening", "report")}
    later = [ask.item for ask in asks if ask.item not in rung | timely]
    return rung | timely | set(later[: max(0, _AT_ONCE - len(rung | timely))])


def _child(today: Today, ask: Ask, *, rings: bool) -> Item:
    asks = {"kind": "needs-you", "choices": list(ask.choices) or None, "under": ROOT}
    hidden = private_asks.face(today, ask) if ask.private else {}
    return _face(ask) | asks | hidden | {"weight": "high" if rings else "normal"}


def _piece(today: Today, ask: Ask) -> Item:
    """At one share it ranks, and so is spoken, after any other agent's news of the same weight."""
    modest = {"weight": "normal", "share": 1, "reason": today.words("days.modest")}
    spoken = {"kind": "fyi", "topic": TOPIC + ask.topic, "stale_after": ask.until.isoformat()}
    # A busy morning would otherwise push it off the board before it is played.
    return _face(ask) | modest | spoken | {"evict_policy": "hold"}


def _face(ask: Ask) -> Item:
    return {
        "id": ask.item,
        "title": ask.title,
        "summary": ask.summary,
        "body": ask.detail or None,
        "link": ask.link or None,
        "sources": [{"channel": ACTOR, "ref": ask.path or ask.kind}],
        "expires": (ask.until + _LINGER).isoformat(),
    }


def _differs(wanted: Item, shown: Item | None) -> bool:
    if shown is None or any(wanted[key] != shown[key] for key in _COMPARED):
        return True
    ends = [item["expires"] and datetime.fromisoformat(item["expires"]) for item in (wanted, shown)]
    return ends[0] != ends[1] or (wanted.get("choices") or []) != (shown["choices"] or [])
