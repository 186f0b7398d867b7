"""Which of the person's replies are for one session of a coding agent, and how it is told."""

import json
import re
from collections.abc import Callable, Iterator, Sequence
from datetime import datetime
from pathlib import Path

from fold.gateway.agents.cautions import ACTS, WISHES
from fold.gateway.agents.hooks.state import State
from fold.gateway.base.files import content, replace_file
from fold.gateway.sdk.backend import (
    ASK_PREFIX,
    PERMIT_PREFIX,
    StoreBackend,
    accepted,
    new_batch_id,
    placement,
)
from fold.gateway.sdk.items_view import ItemQuery, ItemsView
from fold.gateway.sdk.paging import LONGEST_PAGE, pages
from fold.kernel.annotations import Annotation
from fold.kernel.errors import FoldError, Json
from fold.kernel.model import Item
from fold.kernel.ownership import covers, recipient
from fold.kernel.state import declared_in

_ROOM = 8500  # of the 10,000 units that an agent passes on; see `Dialect.size`
_PIECE = 7000  # of that, for a piece of a long reply
_WISHES_ROOM = 500  # of what is left
_AWAITED = f"({ASK_PREFIX}|{PERMIT_PREFIX})[0-9a-f]{{12}}"
_HEADING = (
    "The user replied through Fold. Each line below is one reply, as JSON; they are already "
    "acknowledged. `answering` is what the user was looking at."
)
_MORE = "This reply is long, and goes on at your next step. Do not act on it before its last piece."


class Replies:
    """One session's replies. `shared` is the MCP server's actor, which all sessions use."""

    def __init__(
        self,
        backend: StoreBackend,
        state: State,
        size: Callable[[str], int],
        session: str,
        actor: str,
        shared: str,
    ) -> None:
        self._backend, self._state, self._size = backend, state, size
        self._session, self._actor, self._shared = session, actor, shared

    def take(self, view: ItemsView, *, idle: bool = False) -> str:
        """New replies, now acknowledged, and any change in the person's wishes, as text.

        `view` has the pending notes on items. If `idle`, whatever is no reason to wake an agent is
        left for its next step: notes to all agents, dismissals and wishes.
        """
        if untold := self._state.untold:  # by itself, since it may take all the room
            first, *rest = self._cut(untold)
            self._state.untold = "".join(rest)
            return first
        if cut_off := self._acknowledge():
            return cut_off
        nothing: Json = {"annotations": []}  # as at most steps, which then need no second read
        feedback = nothing if view.no_feedback else self._feedback(idle)
        replies = self._replies([*self._on_items(view, idle), *_on_no_item(feedback, idle)])
        wishes = "" if idle else self._new_wishes(feedback.get("user"))
        return "\n".join(filter(None, (replies, wishes)))

    def _feedback(self, idle: bool) -> Json:
        """The first page with a note for this step. One step has no room for more."""

        def read(after: int) -> Json:
            return self._backend.feedback(self._actor, None, None, after, LONGEST_PAGE)

        for page in pages(first := read(0), read):
            if _on_no_item(page, idle):
                return page
        return first

    def _replies(self, notes: list[tuple[Annotation, Item | None]]) -> str:
        """A reply that is too long for one step comes in pieces, and the last acknowledges it."""
        lines: dict[str, str] = {}
        room, heard = _ROOM, self._state.pieces
        for note, item in notes:
            pieces = self._lines(note, item) if self._is_news(note) else [""]
            line, *rest = pieces[min(heard.get(note.id, 0), len(pieces) - 1) :]
            if ((room := room - self._size(line) - 1) < 0 or rest) and any(lines.values()):
                break  # the others come at the next step
            if rest:
                heard[note.id] = heard.get(note.id, 0) + 1
                return f"{_HEADING}\n{line}"
            lines[note.id] = line
        self._state.taking = (new_batch_id("place"), lines) if lines else None
        return self._acknowledge()

    def _acknowledge(self) -> str:
        """If no answer comes, it may be saved all the same; so the next step repeats this batch."""
        if not (state := self._state).taking:
            return ""
        batch_id, lines = state.taking
        answer = self._backend.write(placement([], self._actor, list(lines), batch_id))
        state.taking = None
        receipt = accepted(answer)
        state.pieces = {name: count for name, count in state.pieces.items() if name not in lines}
        # A receipt lists only what this reader was first to take.
        ours = [lines[name] for name in receipt["acknowledged"] if lines[name]]
        return "\n".join([_HEADING, *ours]) if ours else ""

    def _lines(self, note: Annotation, item: Item | None) -> list[str]:
        # An edit that came with no other words has the draft as its text.
        texts = {"text": note.text} if note.text != note.draft and not note.act else {}
        texts |= {} if note.draft is None else {"draft": note.draft}
        about = _about(note, item, self._files(note))
        if self._size(line := _json({"id": note.id, **texts, **about})) < _ROOM:
            return [line]
        cuts: list[Json] = [{name: cut} for name, text in texts.items() for cut in self._cut(text)]
        ends = [*({**cut, "note": _MORE} for cut in cuts), about]
        if cuts and self._size(_json(cuts[-1] | about)) < _ROOM:
            ends[-2:] = [cuts[-1] | about]
        return [_json({"id": note.id, "piece": [n, len(ends)], **e}) for n, e in enumerate(ends, 1)]

    def _cut(self, text: str) -> Iterator[str]:
        while text:
            end = min(len(text), _PIECE)
            while self._size(_json(text[:end])) > _PIECE:
                end = end * 9 // 10
            yield text[:end]
            text = text[end:]

    def claim(self, arguments: object) -> None:
        """Mark the items of an MCP call as this session's. The server cannot tell who called."""
        names = re.findall(r'"id": "([a-z0-9-]{1,64})"', json.dumps(arguments))
        for item in self._backend.read_items(ItemQuery(tuple(names))).items.values():
            if item.id in names and covers(self._shared, item.owner):
                replace_file(self._backend.scratch(make=True) / item.id, self._session.encode())

    def _on_items(self, view: ItemsView, idle: bool) -> list[tuple[Annotation, Item | None]]:
        return [
            (note, item)
            for note, item in view.pending()
            # The asker is waiting, or is about to hear of the dismissal.
            if not ((item.active or item.dismissed) and re.fullmatch(_AWAITED, item.id))
            and not (idle and note.act)
            and self._asked_here(note, item, view)
        ]

    def _asked_here(self, note: Annotation, item: Item, view: ItemsView) -> bool:
        written_on = view.items[note.item or item.id]
        asker, folder = recipient(note, written_on), self._backend.scratch()
        claimed = content(folder / written_on.id) or content(folder / item.id)
        if claimed and covers(self._shared, asker):
            asker = self._last_to_place(written_on, note) or asker
        return claimed == self._session.encode() if asker == self._shared else asker == self._actor

    def _last_to_place(self, item: Item, note: Annotation) -> str | None:
        """An item of the shared actor may be placed again by any session, by MCP or by command."""
        since = max(0, (note.seen or {}).get("version", 0) - 1)
        actors = [
            record["actor"]
            for record in self._backend.history(None, item.id, since)["records"]
            if record["event_seq"] < note.event_seq
            and covers(self._shared, record["actor"])
            and any(declaration["id"] == item.id for declaration in declared_in(record))
        ]
        return actors[-1] if actors else None

    def _is_news(self, note: Annotation) -> bool:
        """A dismissal is news only if it is of the agent's own report, and not of a hook's item."""
        if note.act and note.item:
            return note.item != self._session and not re.fullmatch(_AWAITED, note.item)
        return not note.only_seen

    def _new_wishes(self, wishes: Json | None) -> str:
        """The person's mutes and topics, if they are not as this session last heard."""
        told = json.dumps(wishes, ensure_ascii=False) if wishes else ""
        if self._state.wishes == told:
            return ""
        self._state.wishes = told
        if not told:
            return "The user no longer has any mute or wish about topics in Fold."
        fits = self._size(told) <= _WISHES_ROOM
        listed = told if fits else "see `user` in `fold feedback`"
        return f"The user's standing wishes in Fold: {listed}. {WISHES}"

    def _files(self, note: Annotation) -> Sequence[Path | str]:
        try:
            return self._backend.files_of(note)
        except FoldError as error:  # the words must not wait on a file for ever
            return [f"(not fetched: {error.message})"]


def _on_no_item(feedback: Json, idle: bool) -> list[tuple[Annotation, Item | None]]:
    views = feedback["annotations"]
    notes = [_note(view) for view in views if not view["item"] and (view["owner"] or not idle)]
    return [(note, None) for note in notes if not note.only_seen]


def _note(view: Json) -> Annotation:
    same = ("id", "event_seq", "item", "text", "raw", "via", "refers_to", "part", "attachments")
    saved_at = datetime.fromisoformat(view["saved_at"])
    return Annotation(**{name: view[name] for name in same}, saved_at=saved_at, to=view["owner"])


def _about(note: Annotation, item: Item | None, files: Sequence[Path | str]) -> Json:
    reply: Json = {"item": item and item.id}
    if item:
        seen = note.seen or item.to_json(("title", "summary"))
        reply["answering"] = [seen["title"], seen["summary"]]
        if note.act:
            reply |= {"act": note.act, "note": ACTS.get(note.act, "")}
        elif item.id.startswith(PERMIT_PREFIX):
            reply["note"] = "That permission request is over. This reply grants nothing."
        elif why := note.stale_reason(item):
            reply |= {"stale": True, "stale_reason": why}
    elif not note.to:
        reply["note"] = "This went to all of the user's agents, and may be meant for another."
    more = {"picked": note.labels, "part": note.part, "refers_to": note.refers_to}
    reply |= {name: value for name, value in more.items() if value}
    if files:
        reply["files"] = list(map(str, files))
    return reply


def _json(value: object) -> str:
    return json.dumps(value, ensure_ascii=False)
