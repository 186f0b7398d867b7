"""The order in which a handoff gives things up when its budget is too small for all of it.

An item is kept if it waits for an answer, has a pending reply, or is the one that was asked for.
Each step goes from the least important item up, and `omitted` lists what went under these names:

1. `body`, `draft`, `files`, `sources`, `change_values` and `reason`, of the items that are not kept
2. their `summary`
3. those `items` and their `changes`, except for the ancestors of a kept item
4. what step 1 takes, of the kept items
5. all but a few ids of each list in `omitted`, which `unnamed` then counts
6. `annotations` that ask for nothing
7. the kept items: light questions, high ones, replies, critical items, and the one asked for
8. the person's `preferences`, and the last ids
"""

from collections.abc import Collection, Sequence
from itertools import groupby
from typing import NamedTuple

from fold.kernel.annotations import Annotation
from fold.kernel.errors import Json
from fold.kernel.model import WEIGHTS, Item
from fold.kernel.snapshot import Snapshot

_DETAILS = ("body", "draft", "files", "sources", "change_values", "reason")
# The stages at which the items that are kept longest go, first to last.
_ORDINARY, _HIGH, _REPLIED, _CRITICAL, _ASKED_FOR = range(5)


class Cut(NamedTuple):
    """`part` is a field of the item, `items` for the item itself, or a part of the diff.

    With `annotations`, `item` names a `thread`. The three cuts below concern no item.
    """

    part: str
    item: str


FEW_IDS = Cut("ids", "few")  # `omitted` names only the first few of each list, and counts them
NO_IDS = Cut("ids", "none")
PREFERENCES = Cut("user", "preferences")


def thread(snapshot: Snapshot, note: Annotation) -> str:
    """Replies that go or stay together, so that none is read without its correction."""
    if note.only_seen:
        return f"note:{note.id}"
    holder = snapshot.holder(note)
    return holder.id if holder else "note:"


def cuts_in_order(
    snapshot: Snapshot,
    entries: dict[str, Json],
    notes: Sequence[Annotation],
    changed: Collection[str],
    with_values: Collection[str],
    focus: Item | None,
) -> list[Cut]:
    """All that may go, first to last.

    `entries` has the items in rank order. `changed` are those in the diff, of which `with_values`
    have a before and an after.
    """
    replies = dict.fromkeys(thread(snapshot, note) for note in notes if not note.only_seen)
    stages = _stages(snapshot, entries, replies, focus)
    kept = {name for name in entries if name in replies or snapshot.waits(snapshot.items[name])}
    kept |= {focus.id} if focus else set()
    gone = [name for name in changed if name not in entries]
    minor = [*gone, *(name for name in reversed(entries) if name not in kept)]

    def fields(ids: list[str], parts: tuple[str, ...]) -> list[Cut]:
        return [
            Cut(part, name)
            for name in ids
            for part in parts
            if part in entries.get(name, ()) or (part == "change_values" and name in with_values)
        ]

    cuts = [
        *fields(minor, _DETAILS),
        *fields(minor, ("summary",)),
        *(Cut("items", name) for name in minor if name not in stages),
        *fields([name for name in reversed(entries) if name in kept], _DETAILS),
        FEW_IDS,
        *(Cut("annotations", thread(snapshot, note)) for note in notes if note.only_seen),
    ]
    # Replies on no item, or on one that has left, have no entry to go with.
    stages |= {name: (_REPLIED, 0) for name in replies if name not in entries}
    upward = [*(name for name in replies if name not in entries), *reversed(entries)]
    leaving = sorted((name for name in upward if name in stages), key=stages.__getitem__)
    for _, group in groupby(leaving, key=lambda name: stages[name][0]):
        names = list(group)
        cuts += fields([name for name in names if name in kept], ("summary",))
        for name in names:
            cuts += [Cut("annotations", name)] if name in replies else []
            cuts += [Cut("items", name)] if name in entries else []
    return [*cuts, PREFERENCES, NO_IDS]


def _stages(
    snapshot: Snapshot, entries: Collection[str], replies: Collection[str], focus: Item | None
) -> dict[str, tuple[int, int]]:
    """For each kept item and its ancestors: when it goes, and its place by weight at that stage."""
    stages: dict[str, tuple[int, int]] = {}
    for item in map(snapshot.items.__getitem__, entries):
        if focus and item.id == focus.id:
            stage = _ASKED_FOR
        elif item.id in replies:
            stage = _CRITICAL if item.weight == "critical" else _REPLIED
        elif snapshot.waits(item):
            stage = {"critical": _CRITICAL, "high": _HIGH}.get(item.weight, _ORDINARY)
        else:
            continue
        own = stage, -WEIGHTS.index(item.weight)
        # A kept item needs its ancestors, if only to stand under.
        for name in (item.id, *(above.id for above in snapshot.ancestors(item))):
            stages[name] = max(stages.get(name, own), own)
    return stages
