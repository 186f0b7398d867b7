"""Whose an item is, and whom a reply is for."""

import re
from datetime import datetime, timedelta

from fold.kernel.annotations import Annotation
from fold.kernel.declarations import Declaration
from fold.kernel.errors import FoldError
from fold.kernel.model import Item
from fold.kernel.state import State, family, require_item, successor

UNNAMED = "agent"  # the actor of a call that names none
NOTES_LINGER = timedelta(days=1)  # a note on no item, for the others, once one agent has read it


def covers(name: str, actor: str) -> bool:
    """`NAME/anything` is one of NAME's sessions."""
    return actor == name or actor.startswith(f"{name}/")


def one_owner(one: str, other: str) -> bool:
    return covers(one, other) or covers(other, one)


def recipient(note: Annotation, written_on: Item, holder: Item | None = None) -> str:
    """Whoever asked. Words on an item that asked nothing follow it into `holder`, by a merge."""
    seen = note.seen or {}
    if note.private:
        return str(note.private["for"])
    if holder and holder.id != written_on.id and not seen.get("open", seen.get("choices")):
        return holder.first_owner or holder.owner
    # A record of log format 1 names no owner, but no item changed hands then.
    return seen.get("owner") or written_on.first_owner or written_on.owner


def unread_by(state: State, note: Annotation, actor: str, now: datetime) -> bool:
    """Whether a note on no item has yet to reach this agent."""
    if note.to and not one_owner(note.to, actor):
        return False
    if not note.bound_to:
        return True
    readers = state.readers(note.id)
    fresh = bool(readers) and now - min(readers.values()) < NOTES_LINGER
    return fresh and actor not in readers


def addressee(state: State, text: str) -> tuple[str, str] | None:
    """The agent that `@travel text` names, and the text. An unknown name is only text."""
    match = re.match(r"[@＠]([^\s,:，：]{1,128})[\s,:，：]{1,128}(?=\S)", text)
    if match is None:
        return None
    roots = (require_item(state, root) for root in state.head.roots)
    owners = {item.owner for root in roots for item in family(state, root)}
    for name in (match[1], match[1].lower()):
        if state.last_heard(name) or any(covers(name, owner) for owner in owners):
            return name, text[match.end() :]
    return None


def check_writes(
    state: State, declarations: list[Declaration], actor: str, scope: str | None
) -> None:
    """Refuses a write outside `scope`, and an id that two named actors have both picked."""
    for declaration in declarations:
        before = state.item(declaration.id)
        if before and not before.active and declaration.claims and "owner" in declaration.values:
            touched = [before.parent]
        else:
            touched = [declaration.id, *declaration.merges, None if before else declaration.within]
        for item in filter(None, map(state.item, filter(None, touched))):
            if scope and not covers(scope, item.owner):
                raise forbidden(scope, f"The item {item.id!r}", item.id)
        taken = before and before.active and not one_owner(actor, before.owner)
        if before and taken and declaration.claims and UNNAMED not in (actor, before.owner):
            raise FoldError(
                "owned_by_another",
                f"{before.id!r} is {before.owner}'s, who would get the answer. Pick another id; "
                f"or, to change that item on purpose, give relation 'supersedes:{before.id}'.",
                target=before.id,
                owner=before.owner,
            )


def may_read(state: State, note: Annotation, scope: str | None) -> bool:
    if scope is None:
        return True
    if note.item is None:
        return note.to is None or one_owner(scope, note.to)
    written_on = require_item(state, note.item)
    return covers(scope, recipient(note, written_on, successor(state, written_on)))


def check_acknowledges(state: State, note: Annotation, scope: str | None) -> None:
    if scope is not None and not may_read(state, note, scope):
        raise forbidden(scope, f"The reply {note.id}", note.id)


def forbidden(scope: str, what: str, target: str) -> FoldError:
    message = (
        f"{what} is another agent's, and this token reaches only those of {scope} and {scope}/*. "
        "A token from `fold token add NAME --all` reaches every agent's."
    )
    return FoldError("forbidden", message, target=target)
