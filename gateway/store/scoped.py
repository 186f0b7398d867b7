"""A log as one agent's token may read it: every item, but only the replies to that agent.

Whatever is made from this index, be it a view, a record or a rendering, can quote no other.
"""

from collections.abc import Iterator

from fold.gateway.store.index import Gap, Index
from fold.gateway.store.position import Position
from fold.kernel.annotations import Annotation, NoteQuery
from fold.kernel.errors import Json
from fold.kernel.model import Item
from fold.kernel.ownership import covers, may_read
from fold.kernel.state import annotation_in


class _ScopedPosition(Position):
    def __init__(self, whole: Position, scope: str) -> None:
        super().__init__(whole._db, whole.head)
        self._whole, self._scope = whole, scope

    def item(self, item_id: str) -> Item | None:
        return self._whole.item(item_id)

    def notes(self, query: NoteQuery, *, newest_first: bool = False) -> Iterator[Annotation]:
        notes = self._whole.notes(query, newest_first=newest_first)
        return (note for note in notes if may_read(self, note, self._scope))

    def count_notes(self, query: NoteQuery) -> int:
        return sum(1 for _ in self.notes(query))

    def _annotations(self, condition: str, *values: object) -> list[Annotation]:
        notes = self._whole._annotations(condition, *values)
        return [note for note in notes if may_read(self, note, self._scope)]


class ScopedIndex(Index):
    def __init__(self, whole: Index, scope: str) -> None:
        super().__init__(whole._db, whole.log_id, whole._budget)
        self._whole, self._scope = whole, scope
        self._record_size = whole._record_size
        self.now = _ScopedPosition(whole.now, scope)

    def gap(self) -> Gap | None:
        return self._whole.gap()

    def append(self, record: Json) -> None:
        raise TypeError("a request is decided on the whole log")

    def _position(self, saved: str) -> Position:
        return _ScopedPosition(self._whole._position(saved), self._scope)

    def _records(self, condition: str, *values: object) -> list[Json]:
        records = self._whole._records(condition, *values)
        return [self._own_answers(record) for record in records if self._may_read(record)]

    def _may_read(self, record: Json) -> bool:
        if record["type"] == "annotation":
            return may_read(self.now, annotation_in(record), self._scope)
        return bool(record["type"] != "heard")  # the person said that to Fold, and to no agent

    def _own_answers(self, record: Json) -> Json:
        if "annotation" in record and not may_read(self.now, annotation_in(record), self._scope):
            del record["annotation"]  # of a dismissal, whose change is anyone's to read
        own = [note for note in record.pop("answers", ()) if covers(self._scope, note["owner"])]
        return record | ({"answers": own} if own else {})
