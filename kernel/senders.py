"""Which items a route is for, by who wrote them and what they are about."""

from collections.abc import Sequence
from fnmatch import fnmatchcase

from fold.kernel.model import Item
from fold.kernel.preferences import topic_of
from fold.kernel.snapshot import Snapshot
from fold.kernel.values import dataclass, replace


@dataclass(frozen=True, slots=True)
class Senders:
    """Patterns may hold `*` and `?`, and one that begins with `!` leaves out what it matches."""

    actors: tuple[str, ...] = ()
    topics: tuple[str, ...] = ()

    def __bool__(self) -> bool:
        return bool(self.actors or self.topics)

    def __str__(self) -> str:
        """Tells one route from another in the ledger. It is empty for a route that takes all."""
        return f" {sorted(self.actors)} {sorted(self.topics)}" if self else ""

    def admits(self, item: Item) -> bool:
        return _matches(self.actors, item.owner) and _matches(self.topics, topic_of(item))

    def narrow(self, snapshot: Snapshot, earlier: Snapshot | None = None) -> Snapshot:
        """The snapshot with only the families that have an admitted item.

        Given an `earlier` snapshot, returns that one with the same families.
        """
        if not self:
            return earlier or snapshot
        roots = {name: _root(snapshot, item) for name, item in snapshot.items.items()}
        wanted = {roots[name] for name, item in snapshot.items.items() if self.admits(item)}
        whole = earlier or snapshot
        items = {name: item for name, item in whole.items.items() if roots.get(name) in wanted}
        return replace(
            whole,
            head=replace(whole.head, roots=tuple(r for r in whole.head.roots if r in items)),
            items=items,
            annotations=tuple(note for note in whole.annotations if note.item in items),
            left_out=whole.left_out and whole.left_out._replace(awaited=0),  # whose is not known
        )


def _matches(patterns: Sequence[str], name: str) -> bool:
    def among(some: list[str]) -> bool:
        """`ci` also stands for `ci/anything`."""
        return any(fnmatchcase(f"{name.lower()}/", f"{pattern.lower()}/*") for pattern in some)

    taken = [pattern for pattern in patterns if not pattern.startswith("!")]
    left_out = [pattern[1:] for pattern in patterns if pattern.startswith("!")]
    return (not taken or among(taken)) and not among(left_out)


def _root(snapshot: Snapshot, item: Item) -> str:
    """A merged item belongs with its successor."""
    while above := snapshot.items.get(item.merged_into or item.parent or ""):
        item = above
    return item.id
