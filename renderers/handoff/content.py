"""What a handoff holds, with any cuts made, and what it says of those cuts."""

from collections.abc import Collection, Sequence

from fold.kernel.annotations import Annotation
from fold.kernel.diff import Change, diff
from fold.kernel.errors import Json
from fold.kernel.looks import user_view
from fold.kernel.model import FACE, Item
from fold.kernel.ownership import recipient
from fold.kernel.views import annotation_view, item_view
from fold.renderers.api import RenderRequest
from fold.renderers.handoff.cuts import FEW_IDS, NO_IDS, PREFERENCES, Cut, cuts_in_order, thread

FORMAT = "fold-handoff"
VERSION = 1

_ITEM = (
    *("id", "number", "untrusted", *FACE, "messages"),
    *("kind", "answered", "answer", "weight", "share", "share_override"),
    *("rank", "owner", "age", "since_update", "until_due", "until_stale"),
    *("expires", "until_expires", "expiring", "evict_policy", "squeezed_from", "reason", "sources"),
    *("since_seen", "looks", "parked"),
)
_ANNOTATION = (
    *("id", "item", "owner", "text", "picked", "draft", "via", "stale", "stale_reason"),
    *("saved_at", "refers_to", "part", "attachments", "act"),
)
_DOCUMENTS = ("body", "draft")  # given whole or not at all, and either may outweigh all the rest
_LONG = 500  # code points; replies or preferences of this length count as a document
_FEW = 10  # ids in a list of `omitted`, once the whole lists have no room


class Content:
    def __init__(self, request: RenderRequest) -> None:
        self._request, snapshot = request, request.snapshot
        self._snapshot = snapshot
        self._focus = focus = snapshot.items[request.item] if request.item else None
        self.items = snapshot.family(focus) if focus else list(snapshot.walk())
        pending = (note for note in snapshot.pending() if not note.lapsed(request.now))
        self.notes = [note for note in pending if self._concerns(note)]
        self.earlier = snapshot.left_out.pending if snapshot.left_out else 0  # on any item
        self._threads: dict[str, list[Annotation]] = {}
        for note in self.notes:
            self._threads.setdefault(thread(snapshot, note), []).append(note)
        self._preferences = {k: v for k, v in request.preferences.view().items() if v}
        layers = [snapshot.layer(), *(snapshot.layer(i) for i in snapshot.walk() if i.children)]
        self._ranks = {item.id: rank for layer in layers for rank, item in enumerate(layer, 1)}
        self._entries = {item.id: self._entry(item) for item in self.items}
        changes = diff(request.base, snapshot) if request.base else []
        self._changes = [c for c in changes if self._in_scope(snapshot.items[c.item])]

    def cuts(self) -> list[Cut]:
        changed = dict.fromkeys(change.item for change in self._changes)
        valued = {change.item for change in self._changes if change.before is not None}
        return cuts_in_order(
            self._snapshot, self._entries, self.notes, changed, valued, self._focus
        )

    def notes_left(self, cuts: Collection[Cut]) -> list[Annotation]:
        snapshot, made = self._snapshot, set(cuts)
        return [n for n in self.notes if Cut("annotations", thread(snapshot, n)) not in made]

    def is_document(self, cut: Cut) -> bool:
        """Whether it takes a body or a draft, of the item or of its changes, or text as long."""
        if cut == PREFERENCES:
            return len(str(self._preferences)) > _LONG
        if cut.part == "annotations":
            return sum(len(n.text) + len(n.draft or "") for n in self._threads[cut.item]) > _LONG
        if cut.part == "change_values":
            changed = (name for c in self._changes if c.item == cut.item for name in c.fields)
            return any(name in _DOCUMENTS for name in changed)
        return cut.part in _DOCUMENTS

    def without(self, cuts: Sequence[Cut]) -> Json:
        request, head, made = self._request, self._snapshot.head, set(cuts)
        result: Json = {
            "format": FORMAT,
            "version": VERSION,
            "revision": head.revision,
            "last_event_seq": head.event_seq,
            "now": request.now.isoformat(timespec="seconds"),
            "budget": head.budget,
        }
        habits = ("last_seen", "typical_return", "expected_return_in")
        user = _given(user_view(self._snapshot.views, request.now), habits)
        if user := user | ({} if PREFERENCES in made else self._preferences):
            result["user"] = user
        if focus := self._focus:
            path = [*reversed([above.id for above in self._snapshot.ancestors(focus)]), focus.id]
            used = focus.share if focus.active else 0
            items = [] if Cut("items", focus.id) in made else [self._tree(focus, made)]
            result |= {"path": path, "used": used, "items": items}
        else:
            result |= self._layer(None, made, "items")
        result["annotations"] = [self._annotation(note) for note in self.notes_left(made)]
        changes = [change for change in self._changes if Cut("items", change.item) not in made]
        if request.base:
            result["diff"] = {
                "base_event_seq": request.base.head.event_seq,
                "changes": [self._change(change, made) for change in changes],
            }
        if cuts:
            result["omitted"] = self._omitted(cuts, made, len(self._changes) - len(changes))
        if self.earlier:
            omitted = result.setdefault("omitted", {"read": "fold feedback"})
            omitted["earlier_annotations"] = self.earlier
        return result

    def _in_scope(self, item: Item) -> bool:
        line = (item, *self._snapshot.ancestors(item))
        return self._focus is None or any(found.id == self._focus.id for found in line)

    def _concerns(self, note: Annotation) -> bool:
        if self._focus is None or note in self._snapshot.notes_on(self._focus):
            return True
        holder = self._snapshot.holder(note)
        return holder is not None and self._in_scope(holder)

    def _entry(self, item: Item) -> Json:
        view = item_view(self._snapshot, item, self._request.now)
        view |= {name: None for name, value in view.items() if value is False}
        view["evict_policy"] = item.evict_policy
        if answer := self._snapshot.answer(item):
            # A draft that is still pending is among the annotations.
            said: Json = {"id": answer.id, "picked": answer.labels}
            said |= {"draft": answer.draft} if answer.bound_to else {}
            view["answer"] = _given(said, tuple(said))
        if not item.active:
            off_show = {"status": item.status, "merged_into": item.merged_into}
            return _given(view | {"share": 0}, _ITEM) | _given(off_show, tuple(off_show))
        if item.parked:
            view |= {"parked": True, "squeezed_from": None}
        return _given(view | {"rank": self._ranks[item.id]}, _ITEM)

    def _layer(self, parent: Item | None, made: set[Cut], key: str) -> Json:
        layer = self._snapshot.layer(parent)
        shown = [self._tree(item, made) for item in layer if Cut("items", item.id) not in made]
        return {"used": sum(item.share for item in layer), key: shown}

    def _tree(self, item: Item, made: set[Cut]) -> Json:
        fields = self._entries[item.id].items()
        entry = {name: value for name, value in fields if (name, item.id) not in made}
        return entry | (self._layer(item, made, "children") if item.children else {})

    def _annotation(self, note: Annotation) -> Json:
        holder = self._snapshot.holder(note)
        owner = recipient(note, self._snapshot.items[note.item]) if note.item else None
        view = annotation_view(note, holder, owner)
        # Whole, but with nothing said twice.
        telling = {
            "raw": note.raw != note.text,
            "choice": note.choice,
            "seen": view["stale"],
            "written_on": note.item != view["item"],
            "item_status": holder and not holder.active,
        }
        return _given(view, _ANNOTATION) | {name: view[name] for name in telling if telling[name]}

    def _change(self, change: Change, made: set[Cut]) -> Json:
        entry: Json = {"item": change.item, "type": change.type}
        item = self._snapshot.items[change.item]
        if not item.active:  # the tree cannot say what it was
            entry["title"] = item.title
        if item.untrusted:
            entry["untrusted"] = True
        if change.before is not None:  # all of a new item is in the tree
            entry["fields"] = list(change.fields)
            if Cut("change_values", change.item) not in made:
                entry |= {"before": change.before, "after": change.after}
                if change.type == "withdrawn":
                    entry["reason"] = item.reason
        return entry

    def _omitted(self, cuts: Sequence[Cut], made: set[Cut], changes: int) -> Json:
        lists = self._omitted_ids(cuts, made)
        most = 0 if NO_IDS in made else _FEW if FEW_IDS in made else None
        omitted: Json = {part: ids[:most] for part, ids in lists.items() if ids[:most]}
        if unnamed := {
            p: len(ids) - most for p, ids in lists.items() if most is not None and ids[most:]
        }:
            omitted["unnamed"] = unnamed
        dropped = (item for item in self.items if item.active and Cut("items", item.id) in made)
        if waiting := sum(map(self._snapshot.waits, dropped)):
            omitted["needing_the_person"] = waiting
        if changes:
            omitted["changes"] = changes
        if PREFERENCES in made and self._preferences:
            omitted["preferences"] = True
        by_item = not (changes or omitted.keys() & {"unnamed", "preferences", "annotations"})
        scope = f" --item {self._focus.id}" if self._focus else ""
        since = f" --diff-from {self._request.base.head.event_seq}" if self._request.base else ""
        return omitted | {"read": f"fold render handoff{' --item ID' if by_item else scope}{since}"}

    def _omitted_ids(self, cuts: Sequence[Cut], made: set[Cut]) -> dict[str, list[str]]:
        """An item that is left out stands for its own details and for its descendants."""
        lists: dict[str, list[str]] = {}
        place = {item_id: n for n, item_id in enumerate(self._entries)}
        # Where a list is cut short, it should name what would have been shown next.
        ordered = (
            reversed(cuts)
            if FEW_IDS in made
            else sorted(cuts, key=lambda cut: place.get(cut.item, len(place)))
        )
        for part, name in ordered:
            if part == "annotations":
                lists.setdefault(part, []).extend(note.id for note in self._threads[name])
            elif part not in (FEW_IDS.part, PREFERENCES.part):
                within = self._snapshot.items[name].parent if part == "items" else name
                if ("items", within) not in made and (part != "items" or name in self._entries):
                    lists.setdefault(part, []).append(name)
        return lists


def _given(view: Json, names: tuple[str, ...]) -> Json:
    return {name: view[name] for name in names if view.get(name) not in (None, [])}
