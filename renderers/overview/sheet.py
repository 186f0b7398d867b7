"""Everything that the pages say, in the reader's language, as plain data for the template.

Values come from the state view, so the picture can say nothing that the JSON does not.
"""

from datetime import datetime, tzinfo
from typing import Any

from fold.kernel.document import inert, inert_lines
from fold.kernel.errors import Json
from fold.kernel.model import KINDS, Item
from fold.kernel.snapshot import Snapshot
from fold.kernel.views import item_view
from fold.renderers.overview.layout import Layout, arrange, arrange_pair
from fold.renderers.overview.selection import Selection
from fold.renderers.overview.view import ALWAYS
from fold.renderers.parked import parked_in, parked_questions
from fold.renderers.phrases import DOT, dotted, expiry, file_name, why
from fold.renderers.question import few_and_short
from fold.renderers.words import Words

# Pixels, as page.css has them. The browser may lower a board to save a page.
_WIDTH, _PAIR_WIDTH = 1216, 596
_ROOT_HEIGHT, _PAIR_HEIGHT, _CHILD_HEIGHT = 560, 470, 330
_LONG = ("summary", "sources", "choices", "draft", "body")
_PARKED_NAMED = 6  # the browser may name fewer, to keep a board on its page


def make_sheet(selection: Selection, words: Words, now: datetime, zone: tzinfo) -> Json:
    sheet: Json = _inert(_Writer(selection, words, now).sheet(zone))
    return sheet


def _inert(value: Any, key: str = "") -> Any:
    if isinstance(value, dict):
        return {name: _inert(entry, name) for name, entry in value.items()}
    if isinstance(value, list | tuple):
        return [_inert(entry) for entry in value]
    if not isinstance(value, str):
        return value
    return inert_lines(value) if key in ("value", "was") else inert(value)  # a field has lines


class _Writer:
    def __init__(self, selection: Selection, words: Words, now: datetime) -> None:
        self.selection, self.words, self.now = selection, words, now
        self.current, self.base = selection.current, selection.base
        self.fields = [name for name in selection.view.fields if name not in ALWAYS]

    def say(self, key: str, **values: object) -> str:
        return self.words(f"overview.{key}", **values)

    def sheet(self, zone: tzinfo) -> Json:
        shown = self.selection.shown
        parents = dict.fromkeys(item.parent for item in shown.values() if item.parent)
        position = self.position(self.current)
        sides = (self.current, self.base) if self.base else (self.current,)
        drawn = (_kind(side, i) for side in sides for i in side.walk() if i.id in shown)
        kinds = dict.fromkeys((*KINDS, *drawn))
        return {
            "lang": self.say("lang"),
            "title": self.say("title_diff" if self.base else "title"),
            "position": f"{self.position(self.base)} → {position}" if self.base else position,
            "now": self.now.astimezone(zone).isoformat(" ", "seconds"),
            "layers": [self.layer(None), *(self.layer(self.current.items[p]) for p in parents)],
            "kinds": [(k, self.say(k)) for k in kinds if "kind" in self.fields],
            "is_diff": self.base is not None,
            "omissions": self.omissions(),
            "scope": self.scope(),
            "say": self.words.entry("overview.page"),
        }

    def position(self, side: Snapshot) -> str:
        return self.say("position", revision=side.head.revision, seq=side.head.event_seq)

    def scope(self) -> str:
        view = self.selection.view
        items = self.say("chosen", n=len(view.items)) if view.items is not None else ""
        return dotted(
            items or self.say("all_roots"),
            self.say("changes_only") if view.changes_only else "",
            self.say("depth", n=view.depth),
            self.say("fields", names=", ".join(view.fields) or self.say("none")),
        )

    def omissions(self) -> list[str]:
        earlier = self.selection.current.awaited_earlier
        counts = {
            "omitted": len(self.selection.omitted),
            "hidden_changes": len(self.selection.hidden_changes),
            "hidden_pending": len(self.selection.hidden_pending) + earlier,
        }
        found = [self.say(key, n=n) for key, n in counts.items() if n]
        unchanged = self.base and not self.selection.changes
        return [self.say("no_changes"), *found] if unchanged else found

    def layer(self, parent: Item | None) -> Json:
        """The whole layer gets its areas first; the view only decides what is written on them."""
        budget, shares = self.current.head.budget, _shares(self.current, parent)
        height = _CHILD_HEIGHT if parent else _PAIR_HEIGHT if self.base else _ROOT_HEIGHT
        if self.base:
            before = _shares(self.base, parent)
            old, new = arrange_pair(before, shares, budget, _PAIR_WIDTH / height)
            boards = [self.board(self.base, parent, old), self.board(self.current, parent, new)]
        else:
            boards = [self.board(self.current, parent, arrange(shares, budget, _WIDTH / height))]
        key = parent.id if parent else None
        members = [item for item in self.selection.shown.values() if item.parent == key]
        members.sort(key=lambda item: (item.id not in self.selection.changes, _age_order(item)))
        name = self.say("root")
        if parent:
            name = self.say("inside", number=parent.number, title=parent.title)
        return {
            "id": key or "root",
            "name": name,
            "parent": key,
            "budget": budget,
            "height": height,
            "boards": boards,
            "parked": self.parked(parent),
            "entries": [self.entry(item) for item in members],
        }

    def parked(self, parent: Item | None) -> Json | None:
        """The line under a board: a count, and the titles of those that need the person."""
        if not (count := _parked_count(self.current, parent)):
            return None
        waiting = parked_questions(self.current, parent)
        named = [item for item in waiting if self.selection.takes_in(item)][:_PARKED_NAMED]
        needing = self.say("parked_waiting", n=len(waiting)) if waiting else ""
        return {
            "count": dotted(self.say("parked_line", n=count), needing),
            "named": [{"number": item.number, "title": item.title} for item in named],
            "more": len(waiting) > len(named) > 0,
        }

    def board(self, side: Snapshot, parent: Item | None, layout: Layout) -> Json:
        items = [side.items[name] for name in layout.tiles]
        budget, used = side.head.budget, sum(item.share for item in items)
        name = "base" if side is self.base else "current"
        usage = self.say("usage", n=len(items), used=used, budget=budget)
        parked = _parked_count(side, parent)
        return {
            "side": name,
            "name": self.say(name) if self.base else "",
            "usage": dotted(usage, self.say("parked", n=parked) if parked else ""),
            "tiles": [self.tile(side, item) | {"box": layout.tiles[item.id]} for item in items],
            "free": sorted(layout.free, key=lambda rect: -min(2 * rect.width, rect.height)),
            "free_label": self.say("free", share=budget - used),
        }

    def tile(self, side: Snapshot, item: Item) -> Json:
        if item.id not in self.selection.shown:
            return {"id": item.id, "number": item.number, "share": item.share, "hidden": True}
        now = self.current.items[item.id]
        # The earlier board marks what has since left it, and the present one marks the rest.
        marks = self.marks(now) if side is self.current or not now.active else []
        values = self.values(side, item)
        in_place = ("summary", "kind", "weight")
        return {
            **self.heading(side, item),
            "marks": marks,
            "kind_word": self.say(_kind(side, item)) if "kind" in values else "",
            "tags": ([values["weight"]] if "weight" in values else [])
            + (self.expiring(item) if side is self.current else []),
            "summary": values.get("summary"),
            "lines": [self.line(k, v) for k, v in values.items() if v and k not in in_place],
        }

    def entry(self, item: Item) -> Json:
        """The item in full, outside the board: kept if its tile is too small or it has changed."""
        changes = self.selection.changes.get(item.id, [])
        earlier = self.base.items.get(item.id) if self.base else None
        values = {"share": str(item.share), **self.values(self.current, item)}
        old: Json = {}
        if self.base and earlier:
            changed = {name for change in changes for name in change.fields}
            was = {"share": str(earlier.share), **self.values(self.base, earlier)}
            was["title"], was["status"] = earlier.title, self.say(earlier.status)
            values |= {"title": item.title} if "title" in changed else {}
            if "status" in changed and item.active:
                values["status"] = self.say(item.status)
            old = {k: was[k] or self.say("none") for k in values if k in changed}
        short_first = sorted(old, key=lambda name: name in _LONG)
        lines = [self.line(k, values[k] or self.say("none"), old[k]) for k in short_first]
        rest = {k: v for k, v in values.items() if v and k not in old}
        tags = [rest.pop(name) for name in ("kind", "weight") if name in rest]
        tags += self.expiring(item)
        share = rest.pop("share", None)
        note = ""
        if not item.active:
            note = self.say("not_counted", share=(earlier or item).share)
            if item.merged_into:
                heir = self.current.items[item.merged_into]
                lines.append(self.line("merged_into", f"#{heir.number} {heir.id}"))
            elif item.left not in ("withdrawn", "dismissed") and "reason" not in rest:
                lines.append(self.line("reason", why(item.reason or "", self.words)))
        elif item.parked:
            note = self.say("parked_note")
        elif share:
            tags.append(self.say("share", share=share))
        return {
            **self.heading(self.current, item),
            "gone": not item.active,
            "keep": bool(old),
            "marks": self.marks(item),
            "tags": tags,
            "note": note,
            "summary": rest.pop("summary", None),
            "changed": lines,
            "lines": [self.line(name, value) for name, value in rest.items()],
        }

    def expiring(self, item: Item) -> list[str]:
        return [expiry(item, self.words, self.now)] if item.expiring(self.now) else []

    def heading(self, side: Snapshot, item: Item) -> Json:
        return {
            "id": item.id,
            "number": item.number,
            "title": item.title,
            "share": item.share,
            "status": self.say(item.status),
            "kind": _kind(side, item) if "kind" in self.fields else "plain",
            "hidden": False,
        }

    def marks(self, item: Item) -> list[tuple[str, str]]:
        changes = self.selection.changes.get(item.id, [])
        names = {"withdrawn": "dismissed"} if item.dismissed else {}
        return [(c.type, self.say(f"mark_{names.get(c.type, c.type)}")) for c in changes]

    def line(self, field: str, value: str, was: str | None = None) -> Json:
        return {"label": self.say(f"labels.{field}"), "value": value, "was": was}

    def values(self, side: Snapshot, item: Item) -> dict[str, str]:
        """The selected fields as text, empty where the item has none, and its children's count."""
        view = item_view(side, item, self.now)
        found = {name: "" if view[name] is None else str(view[name]) for name in self.fields}
        special = {
            "kind": DOT.join(map(self.say, dict.fromkeys((item.kind, _kind(side, item))))),
            "weight": self.say(item.weight),
            "choices": " / ".join(item.choices) if few_and_short(item) else _numbered(item.choices),
            "multiple": self.say("yes") * item.multiple,
            "files": "\n".join(file_name(file, self.words) for file in item.files),
            "reason": why(item.reason or "", self.words),
            "annotations": self.words.listing(
                [
                    f"{note.id} {self.say(note.status)}"
                    for note in side.notes_on(item)
                    if not note.act
                ]
            ),
            "sources": "; ".join(map(_source, item.sources)),
            "last_seen_at": view["last_seen_at"] or self.say("not_collected"),
            "since_seen": view["since_seen"] or self.say("not_collected"),
        }
        found |= {name: text for name, text in special.items() if name in found}
        unshown = sum(child not in self.selection.shown for child in item.children)
        key = "children_hidden" if unshown else "children"
        children = self.say(key, n=len(item.children), hidden=unshown) if item.children else ""
        return found | {"children": children}


def _kind(side: Snapshot, item: Item) -> str:
    """The item's kind, but a question that has its answer must not look as if it waits."""
    return "answered" if item.needs_you and not side.waits(item) else item.kind


def _numbered(labels: tuple[str, ...]) -> str:
    return "".join(f"\n{n}. {inert(label)}" for n, label in enumerate(labels, 1))


def _shares(side: Snapshot, parent: Item | None) -> dict[str, int]:
    then = side.items.get(parent.id) if parent else None
    if parent and not (then and then.active):
        return {}
    # By number, not rank: a tile must not move because another was touched.
    return {item.id: item.share for item in sorted(side.on_board(then), key=_age_order)}


def _parked_count(side: Snapshot, parent: Item | None) -> int:
    then = side.items.get(parent.id) if parent else None
    return 0 if parent and not (then and then.active) else len(parked_in(side, then))


def _age_order(item: Item) -> int:
    return int(item.number.rpartition(".")[2])


def _source(source: Json) -> str:
    return DOT.join(f"“{v}”" if k == "quote" else str(v) for k, v in source.items() if v)
