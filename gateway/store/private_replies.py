"""Replies that only one actor may read. Every agent can read the log, so their words stay out.

An actor asks for this with `private_replies` in a batch. The log then holds that text in place of
what the person writes or attaches for it. The real words wait in a file, which only that actor's
feedback opens, until it acknowledges them.
"""

from collections.abc import Sequence
from datetime import datetime
from hashlib import sha256
from typing import Any, NamedTuple

from fold.gateway.base import plugins
from fold.gateway.store.home import Home
from fold.gateway.store.index import Index
from fold.kernel.annotations import Annotation
from fold.kernel.errors import FoldError, Json
from fold.kernel.ownership import addressee
from fold.kernel.requests import PRIVATE_REPLIES
from fold.kernel.snapshot import take_snapshot
from fold.kernel.values import replace

FORMAT = 1


class Reader(NamedTuple):
    name: str
    stand_in: str  # what everyone else reads


def readers(index: Index, now: datetime) -> dict[str, Reader]:
    asked = (entry for entry in index.standing(now) if entry["kind"] == PRIVATE_REPLIES)
    return {entry["name"]: Reader(entry["name"], entry["text"]) for entry in asked}


def reader_of_loose(
    index: Index, now: datetime, text: str, *, files: bool, refers_to: str | None
) -> Reader | None:
    """The private reader, if any, whom a note on no item is for. `text` is the person's own."""
    known, state = readers(index, now), index.now
    if not known or addressee(state, text):
        return reader_named(index, now, text)
    if (edited := state.annotation(refers_to) if refers_to else None) and edited.private:
        return known[edited.private["for"]]
    last = state.annotation(f"ann-{state.head.annotations_saved}")
    snapshot, age = take_snapshot(state), now - last.saved_at if last else None
    for name, reader in known.items():
        waiting = [item.id for item in snapshot.walk() if item.owner == name and item.open]
        bare, kept = bool(last and _is_bare(last.text, name)), (last and last.private) or {}
        leads = bare or (kept.get("for") == name and kept.get("files"))
        after = {"since_lead": age, "announced": bare} if leads else {}
        if _claims(name, text=text, files=files, waiting=waiting, **after):
            return reader
    return None


def reader_named(index: Index, now: datetime, text: str) -> Reader | None:
    """The private reader, if any, whom these words name."""
    known = readers(index, now)
    if known and (named := addressee(index.now, text)):
        return known.get(named[0])
    return next(
        (reader for name, reader in known.items() if _claims(name, text=text, quoting=True)), None
    )


def withhold(index: Index, home: Home, record: Json) -> Json:
    """An annotation's record as the log may keep it. Private words are on disk first."""
    note, request = record["annotation"], record["request"]
    now, text = datetime.fromisoformat(record["now"]), note.get("text", request["text"])
    files, picked = note.get("attachments"), note.get("picked", [])
    if owner := note.get("to") or (note["seen"] or {}).get("owner"):
        reader = readers(index, now).get(owner)
    elif reader := reader_of_loose(
        index, now, text, files=bool(files), refers_to=note.get("refers_to")
    ):
        note = note | {"to": reader.name}
    if reader is None or not (files or has_words(text, picked, note["via"]["how"], reader)):
        return record | {"annotation": note}

    name = f"{home.attachments.name}/{sha256(record['batch_id'].encode()).hexdigest()[:16]}.json"
    words = {"text": text, "raw": note["raw"], "attachments": files}
    home.small_files.write_json(name, FORMAT, sent=request["text"], words=words)
    text = shown(picked, reader)
    note = {key: value for key, value in note.items() if key not in words}
    note |= {"raw": text, "private": {"for": reader.name, "file": name, "files": len(files or ())}}
    return record | {"request": request | {"text": text}, "annotation": note}


def has_words(text: str, picked: Sequence[str], how: str, reader: Reader) -> bool:
    """Buttons and choices are on the board already, and the reader's bare name says nothing."""
    if picked:
        return text != "\n".join(picked)
    return how != "tap" and not _is_bare(text, reader.name)


def shown(picked: Sequence[str], reader: Reader) -> str:
    return "\n".join((*picked, reader.stand_in))


def revealed(home: Home, note: Annotation, actor: str | None) -> Annotation:
    """The note as that actor may read it."""
    return as_written(home, note) if note.private and note.private["for"] == actor else note


def as_written(home: Home, note: Annotation) -> Annotation:
    kept = note.private and _kept(home, note.private)
    return replace(note, **kept["words"]) if kept else note


def as_sent(home: Home, record: Json, again: str) -> Json:
    """The record, for a retry to be compared with. Once the words are gone, any will match."""
    kept = _kept(home, record["annotation"]["private"])
    return record | {"request": record["request"] | {"text": kept["sent"] if kept else again}}


def forget(home: Home, note: Annotation) -> None:
    """Delete the words and files of a reply that its reader has acknowledged."""
    if note.private and (kept := _kept(home, note.private)):
        # A reader on another machine may have noted only where a file is.
        for file in () if home.served else kept["words"]["attachments"] or ():
            home.small_files.remove(file["path"])
        home.small_files.remove(note.private["file"])


def _kept(home: Home, private: Json) -> Json | None:
    def parse(stored: Json) -> Json:
        return {"sent": stored["sent"], "words": stored["words"]}

    return home.small_files.read_json(private["file"], FORMAT, parse, "mend it or delete it")


def _is_bare(text: str, name: str) -> bool:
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
