"""What the person sends to the vault by name, on no item: `@vault` with text, a link or a file."""

from collections.abc import Iterator
from datetime import datetime
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from fold import FoldStore
from fold.gateway.apps.vault.days import ledger
from fold.gateway.apps.vault.days.addressing import ACTOR, NAMED, TO_FOLLOW
from fold.gateway.apps.vault.days.board import accepted
from fold.gateway.apps.vault.days.today import Today
from fold.gateway.apps.vault.files import set_down
from fold.gateway.apps.vault.inbox.capture import Collector, Labels
from fold.gateway.apps.vault.privacy import says_private
from fold.gateway.apps.vault.words import Words
from fold.gateway.base.phrases import LANGUAGES

Annotation = dict[str, Any]


def lost(text: str) -> bool:
    """Whether Fold has only its stand-in to give, as for a message that was taken back."""
    return any(
        text.removesuffix(end).endswith(Words(lang)("days.sent_privately"))
        for lang in LANGUAGES
        for end in ("", ")", "）")
    )


def addressed(note: Annotation) -> str | None:
    """The words of a note on no item, if it names the vault."""
    named = NAMED.match(note["text"])
    if note["item"] or not (named or note["owner"] == ACTOR):
        return None
    return str(note["text"][named.end() if named else 0 :])


def take(today: Today, store: FoldStore, notes: list[Annotation]) -> Iterator[str]:
    """Capture those of these notes that are for the vault. The rest are other agents' to read."""
    for at, note in enumerate(notes):
        text, parts = addressed(note), [note]
        if text is None:
            continue
        if note["part"]:  # a long message is saved in parts
            later = (each for each in notes[at:] if each["part"] and each["via"] == note["via"])
            if len(parts := list(later)[: note["part"][1]]) < note["part"][1]:
                continue
        text = "".join([text, *(p["text"] for p in parts[1:])])
        if (text.strip() and not lost(text)) or note["attachments"]:
            yield from keep(today, note, text)
        acknowledge(today, store, parts)


def keep(
    today: Today, note: Annotation, text: str, remark: str = "", day: str | None = None
) -> list[str]:
    """Put a message and its files in the inbox. Doing so twice makes no second note.

    `day` is the one whose review they belong to.
    """
    listed, files = note["attachments"], []
    if text == " ".join(f"[{file['name']}]" for file in listed):  # Fold's words for no caption
        text = ""
    with TemporaryDirectory() as scratch:
        for file in listed:
            if today.home and (path := today.home / file["path"]).is_file() and path.stat().st_size:
                files.append(set_down(Path(scratch), file["name"], path.read_bytes()))
            else:
                text += f"\n\n`{file['path']}`"
        text = f"{text.strip()}\n\n{remark}".strip()
        saved = datetime.fromisoformat(note["saved_at"]).astimezone(today.vault.config.zone)
        last = today.ledger.private_at  # the rest of an album has no caption, and so no tag
        private = says_private(text) or bool(not text and last and saved - last <= TO_FOLLOW)
        today.ledger.private_at = saved if private else None
        ledger.save(today.vault, today.ledger)
        found = Collector(today.vault).sent(text, files, saved, Labels(private=private, day=day))
    return [each.line(today.vault) for each in found]


def acknowledge(today: Today, store: FoldStore, notes: list[Annotation]) -> None:
    names = [note["id"] for note in notes]
    batch = {"batch_id": f"{ACTOR}-read-{names[0]}", "acknowledges": names}
    accepted(store.commit(batch, ACTOR, today.now))
