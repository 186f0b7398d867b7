"""The actors that have asked for private replies, and which of them a reply is for."""

from collections.abc import Iterable
from datetime import datetime, timedelta
from itertools import takewhile
from typing import Any, NamedTuple

from fold.gateway.base import plugins
from fold.gateway.store.index import Index
from fold.kernel.errors import FoldError
from fold.kernel.ownership import addressee
from fold.kernel.requests import PRIVATE_REPLIES
from fold.kernel.snapshot import take_snapshot

_LATELY, _RECENT = timedelta(hours=5), 200  # and how many replies are looked through


class Reader(NamedTuple):
    name: str
    stand_in: str  # what everyone else reads


def readers(index: Index, now: datetime) -> dict[str, Reader]:
    asked = (entry for entry in index.standing(now) if entry["kind"] == PRIVATE_REPLIES)
    return {entry["name"]: Reader(entry["name"], entry["text"]) for entry in asked}


def reader_of(
    index: Index, now: datetime, owner: str | None, text: str, *, files: bool, refers_to: str | None
) -> Reader | None:
    """The private reader, if any, whom a reply is for. `text` is the person's own.

    `owner` is that of its item, or the one that it is known to be for; else the words decide.
    """
    known, state = readers(index, now), index.now
    if owner or not known:
        return known.get(owner or "")
    if named := addressee(state, text):
        return known.get(named[0])
    if (edited := state.annotation(refers_to) if refers_to else None) and edited.private:
        return known[edited.private["for"]]
    numbers = range(state.head.annotations_saved, 0, -1)[:_RECENT]
    notes = filter(None, (state.annotation(f"ann-{number}") for number in numbers))
    recent = list(takewhile(lambda note: now - note.saved_at < _LATELY, notes))
    last = recent[0] if recent else None
    snapshot, age = take_snapshot(state), now - last.saved_at if last else None
    for name, reader in known.items():
        waiting = [item.id for item in snapshot.walk() if item.owner == name and item.open]
        bare, kept = bool(last and is_bare(last.text, name)), (last and last.private) or {}
        leads = bare or (kept.get("for") == name and kept.get("files"))
        after = {"since_lead": age, "announced": bare} if leads else {}
        lately = any(note.private and note.private["for"] == name for note in recent)
        if _claims(name, text=text, files=files, waiting=waiting, lately=lately, **after):
            return reader
    return None


def claimed_by_name(known: Iterable[str], text: str) -> str | None:
    """The reader whose app finds its own name in these words."""
    return next((name for name in known if _claims(name, text=text, quoting=True)), None)


def is_bare(text: str, name: str) -> bool:
    return text.strip("@＠:：,， \n").lower() == name


def _claims(name: str, **message: Any) -> bool:
    """An app knows the ways in which the person writes to it without `@name`."""
    try:
        app = plugins.load(plugins.APPS, name)
    except FoldError:  # a broken app must not hold up every reply; `fold doctor` names it
        app = None
    if app is None:
        return False
    from fold.gateway.base.apps import Loose

    return bool(app.claims(Loose(**message)))
