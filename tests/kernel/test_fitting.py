"""Random batches on small boards: what the planner may and may not do."""

from dataclasses import replace
from datetime import timedelta

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from fold.kernel.diff import diff
from fold.kernel.model import KINDS, WEIGHTS, heavier, share_of
from fold.kernel.snapshot import take_pair
from tests.support.batches import new, patch, withdraw
from tests.support.homes import START
from tests.support.memory import MemoryStore

pytestmark = pytest.mark.both_stores

FIELDS = st.fixed_dictionaries(
    {"weight": st.sampled_from(WEIGHTS), "kind": st.sampled_from(KINDS)},
    optional={
        "share": st.none() | st.integers(1, 30),
        "evict_policy": st.sampled_from(["yield", "hold"]),
        "expires": st.sampled_from([None, "in:2m", "in:1h"]),
    },
)
MOVE = st.tuples(
    st.sampled_from(["new", "new", "new", "detail", "detail", "patch", "withdraw"]),
    st.integers(0, 50),
    FIELDS,
)
BATCHES = st.lists(
    st.tuples(st.sampled_from(["fit", "fit", "refuse"]), st.lists(MOVE, min_size=1, max_size=3)),
    min_size=6,
    max_size=20,
)
UNTOUCHED = ("weight", "kind", "share_override", "reason", "updated_at", "version")


def declarations(snapshot, step, moves):
    ids, found = [item.id for item in snapshot.walk()], {}
    for n, (move, pick, fields) in enumerate(moves):
        name, other = f"i{step}-{n}", ids[pick % len(ids)] if ids else None
        fields = {**fields, "summary": name, "reason": "mine"}
        if move == "new" or other is None:
            found[name] = new(name, **fields)
        elif move == "detail":
            found[name] = new(name, relation=f"detail-of:{other}", **fields)
        else:
            found[other] = patch(other, **fields) if move == "patch" else withdraw(other)
    return list(found.values())


def protected(snapshot, item):
    return any(i.needs_you or i.evict_policy == "hold" for i in snapshot.family(item))


def check_layers(snapshot, budget):
    for parent in (None, *snapshot.walk()):
        layer = snapshot.layer(parent)
        own = [item.share_override or share_of(item.weight, budget) for item in layer]
        assert [item.own_share for item in layer] == own
        assert all(1 <= item.share <= item.own_share for item in layer)
        # Within the budget, and nothing is squeezed while there is room.
        assert sum(item.share for item in layer) == min(budget, sum(own))


def check_who_gave_way(before, after, receipt, written):
    changed = {change["item"] for change in receipt["changes"]}
    for entry in receipt.get("fitted", ()):
        item = after.items[entry["item"]]
        assert entry["reason"] and entry["share"] == (item.share if item.active else 0)
        layer = after.layer(after.items.get(item.parent))
        if entry["action"] in ("expired", "evicted"):
            assert not item.active and item.id not in written
            assert not protected(before, before.items[item.id])
        if entry["action"] == "evicted":
            assert len(layer) == after.head.budget
        if entry["action"] == "squeezed":
            assert all(i.share == 1 for i in layer if heavier(item.weight, i.weight))
        if item.id not in changed:
            was = before.items[item.id]
            assert item.to_json(UNTOUCHED) == was.to_json(UNTOUCHED)
    for item in before.walk():
        now = after.items[item.id]
        assert item.id in written or (now.weight, now.kind) == (item.weight, item.kind)
    assert {change.item for change in diff(before, after)} <= changed


def immovable(store, batch, now, target):
    """How many items must stay in a layer, found on a board with room for everything."""
    roomy = store.replay(len(store.records))
    roomy.head = replace(roomy.head, budget=10**6)
    trial = MemoryStore()
    trial.now = roomy
    assert trial.commit(batch | {"overflow": "refuse"}, "agent", now)["accepted"]
    snapshot, written = trial.snapshot(), {d["id"] for d in batch["declarations"]}
    return sum(
        protected(snapshot, item) or any(i.id in written for i in snapshot.family(item))
        for item in snapshot.layer(snapshot.items.get(target))
    )


@settings(max_examples=120, deadline=None, derandomize=True, database=None)
@given(st.sampled_from([2, 4, 16, 64]), BATCHES)
def test_a_fitted_batch_is_valid_and_is_refused_only_when_no_room_can_be_made(budget, batches):
    store = MemoryStore(budget)
    for step, (overflow, moves) in enumerate(batches):
        now, seq = START + timedelta(minutes=step), len(store.records)
        listed = declarations(store.snapshot(), step, moves)
        batch = {"batch_id": f"b{step}", "declarations": listed, "overflow": overflow}
        receipt = store.commit(batch, "agent", now)
        if receipt["accepted"]:
            before, after = take_pair(store.replay(seq), store.now)
            check_layers(after, budget)
            check_who_gave_way(before, after, receipt, {d["id"] for d in listed})
            actions = {entry["action"] for entry in receipt.get("fitted", ())}
            assert overflow == "fit" or actions <= {"released"}
            again = store.commit(batch, "agent", now + timedelta(days=1))
            assert again == receipt | {"batch_status": "already_committed", "events_appended": 0}
        elif overflow == "fit" and receipt["error"]["code"] == "budget_exceeded":
            assert immovable(store, batch, now, receipt["error"]["target"]) > budget
