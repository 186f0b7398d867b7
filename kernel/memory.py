"""A state held in memory: the plainest reading of `State`, for replays and for tests."""

from collections.abc import Iterator
from datetime import datetime

from fold.kernel.annotations import Annotation, NoteQuery
from fold.kernel.errors import Json
from fold.kernel.model import DEFAULT_BUDGET, Head, Item, Look, Observation
from fold.kernel.state import apply, looks_after


class MemoryState:
    def __init__(self, budget: int = DEFAULT_BUDGET) -> None:
        self.head = Head(budget)
        self._items: dict[str, Item] = {}
        self._annotations: dict[str, Annotation] = {}
        self._heard: dict[str, str] = {}
        self._observations: dict[str, Observation] = {}
        self._looks: dict[str, Look] = {}
        self._views: list[datetime] = []
        self._readers: dict[str, dict[str, datetime]] = {}
        self._offered: dict[str, datetime] = {}

    def advance(self, record: Json) -> None:
        effects = apply(self, record)
        self.head = effects.head
        self._heard[record["actor"]] = record["now"]
        self._items.update((item.id, item) for item in effects.items)
        self._annotations.update((note.id, note) for note in effects.annotations)
        self._observations.update((seen.id, seen) for seen in effects.observations)
        at = datetime.fromisoformat(record["now"])
        self._offered.update(dict.fromkeys(effects.offered, at))
        for annotation_id in effects.read:
            self._readers.setdefault(annotation_id, {})[record["actor"]] = at
        if record["type"] == "view":
            self._views.append(at)
            self._looks.update(looks_after(self, record))

    def item(self, item_id: str) -> Item | None:
        return self._items.get(item_id)

    def annotation(self, annotation_id: str) -> Annotation | None:
        return self._annotations.get(annotation_id)

    def notes(self, query: NoteQuery, *, newest_first: bool = False) -> Iterator[Annotation]:
        notes, on = self._annotations.values(), None if query.on is None else set(query.on)
        return (
            note
            for note in (reversed(notes) if newest_first else notes)
            if (on is None or note.item in on)
            and query.pending in (None, not note.bound_to)
            and note.marks & (query.marked | query.without) == query.marked
        )

    def count_notes(self, query: NoteQuery) -> int:
        return sum(1 for _ in self.notes(query))

    def readers(self, annotation_id: str) -> dict[str, datetime]:
        return self._readers.get(annotation_id, {})

    def read_since(self, moment: datetime) -> list[Annotation]:
        notes = self._annotations.values()
        return [n for n in notes if any(at > moment for at in self.readers(n.id).values())]

    def last_offered(self, item_id: str) -> datetime | None:
        return self._offered.get(item_id)

    def last_heard(self, actor: str) -> datetime | None:
        return datetime.fromisoformat(self._heard[actor]) if actor in self._heard else None

    def look(self, item_id: str) -> Look | None:
        return self._looks.get(item_id)

    def views(self, most: int) -> list[datetime]:
        return self._views[-most:]

    def observation(self, observation_id: str) -> Observation | None:
        return self._observations.get(observation_id)

    def unhandled(self, origin: tuple[str, str] | None = None) -> list[Observation]:
        found = self._observations.values()
        return [seen for seen in found if not seen.handled and origin in (None, seen.origin)]
