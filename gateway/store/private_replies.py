"""Replies that only one actor may read. Every agent can read the log, so their words stay out.

An actor asks for this with `private_replies` in a batch. The log then holds that text in place of
what the person writes or attaches for it. The real words wait in a file, which only that actor's
feedback opens, until it acknowledges them.
"""

from collections.abc import Sequence
from datetime import datetime
from hashlib import sha256

from fold.gateway.store.home import Home
from fold.gateway.store.index import Index
from fold.gateway.store.private_readers import Reader, is_bare, reader_of
from fold.kernel.annotations import Annotation
from fold.kernel.errors import Json
from fold.kernel.values import replace

FORMAT = 1


def withhold(index: Index, home: Home, record: Json) -> Json:
    """An annotation's record as the log may keep it. Private words are on disk first."""
    note, request = record["annotation"], record["request"]
    now, text = datetime.fromisoformat(record["now"]), note.get("text", request["text"])
    files, picked = note.get("attachments"), note.get("picked", [])
    owner = note.get("to") or (note["seen"] or {}).get("owner")
    reader = reader_of(index, now, owner, text, files=bool(files), refers_to=note.get("refers_to"))
    if reader and not owner:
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
    return how != "tap" and not is_bare(text, reader.name)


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
