"""A few items and their annotations, read at one moment: all that a question or a hook needs."""

from collections.abc import Callable, Iterable
from datetime import datetime
from typing import NamedTuple

from fold.kernel.annotations import Annotation
from fold.kernel.declarations import typed_id
from fold.kernel.errors import Json
from fold.kernel.model import ITEM_FIELDS, Item, item_values
from fold.kernel.ownership import recipient
from fold.kernel.recent_notes import PENDING, notes_on
from fold.kernel.state import State, require_item
from fold.kernel.values import declared

_NOTE_FIELDS = tuple(declared(Annotation))


class ItemsView(NamedTuple):
    event_seq: int
    items: dict[str, Item]  # by id, whatever their status
    notes: list[Annotation]  # oldest first
    no_feedback: bool = False  # if `pending` was asked for: it is known that no agent has any

    def named(self, name: str) -> Item | None:
        """The item with this id, or else this number, as in `3` or `#3.2`."""
        name = typed_id(name)
        numbered = (item for item in self.items.values() if item.number == name.removeprefix("#"))
        return self.items.get(name) or next(numbered, None)

    def written_on(self, item_id: str) -> list[Annotation]:
        return [note for note in self.notes if note.item == item_id]

    def pending(self) -> list[tuple[Annotation, Item]]:
        """The unacknowledged notes on items, each with the item that holds it after any merges."""
        return [(n, self._heir(n.item)) for n in self.notes if n.item and not n.bound_to]

    def _heir(self, item_id: str) -> Item:
        item = self.items[item_id]
        return self._heir(item.merged_into) if item.merged_into else item

    def to_json(self) -> Json:
        notes = [
            {name: getattr(note, name) for name in _NOTE_FIELDS}
            | {"saved_at": note.saved_at.isoformat()}
            for note in self.notes
        ]
        items = [item.to_json() for item in self.items.values()]
        return {"event_seq": self.event_seq, "items": items, "annotations": notes}


class ItemQuery(NamedTuple):
    names: tuple[str, ...] = ()  # ids or numbers
    notes: bool = False  # with the annotations on those items; see `recent_notes`
    pending: bool = False  # with each unacknowledged annotation on any item, and that item
    askers: str = ""  # of those, any for an actor whose name begins otherwise may be left out


def take_items_view(
    state: State, named: Callable[[str], Item | None], item_query: ItemQuery
) -> ItemsView:
    items = {item.id: item for item in map(named, item_query.names) if item}
    found = notes_on(state, list(items)).notes if item_query.notes else []
    if item_query.pending:
        on_items = (note for note in state.notes(PENDING) if note.item)
        found += (note for note in on_items if _asker(state, note).startswith(item_query.askers))
    notes = sorted({note.id: note for note in found}.values(), key=lambda note: note.event_seq)
    for item_id in [note.item for note in notes]:
        while item_id:
            items[item_id] = require_item(state, item_id)
            item_id = items[item_id].merged_into
    return ItemsView(state.head.event_seq, items, notes)


def _asker(state: State, note: Annotation) -> str:
    return (note.seen or {}).get("owner") or recipient(note, require_item(state, note.item or ""))


def items_view_from(sent: Json) -> ItemsView:
    """A later release may send more fields than this one knows."""

    def known(values: Json, names: Iterable[str]) -> Json:
        return {name: values[name] for name in names if name in values}

    items = (Item(**item_values(known(values, ITEM_FIELDS))) for values in sent["items"])
    notes: list[Json] = [
        known(values, _NOTE_FIELDS) | {"saved_at": datetime.fromisoformat(values["saved_at"])}
        for values in sent["annotations"]
    ]
    by_id = {item.id: item for item in items}
    return ItemsView(sent["event_seq"], by_id, [Annotation(**values) for values in notes])
