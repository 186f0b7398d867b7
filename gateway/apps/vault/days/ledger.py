"""What the vault has put to the person lately, and which of its chores are done.

It is written before Fold is told, and Fold is then made to match it. Whatever the person answers
goes in notes, so losing this file loses no knowledge.
"""

import json
from datetime import datetime
from typing import Final, Literal

from pydantic import AwareDatetime, BaseModel

from fold import FoldError
from fold.gateway.apps.vault import disk, layout
from fold.gateway.apps.vault.vault import MACHINE, Vault
from fold.gateway.base.text import storable

PATH = layout.LEDGER
FORMAT: Final = "fold-vault-days"
VERSION = 2  # a release that knows only 1 would drop `slips`, and bring deleted errors back

Kind = Literal["review", "question", "confirmation", "evening", "piece", "report", "fault"]


class Ask(BaseModel):
    item: str  # its id in Fold
    kind: Kind
    topic: str = ""  # which sort of question, confirmation or piece
    subject: str = ""  # an id that names what it is about
    path: str = ""  # the note that an answer lands in
    drawn_from: list[str] = []  # the paths or ids of other notes that it tells of
    title: str
    summary: str
    detail: str = ""
    link: str = ""
    choices: dict[str, str] = {}  # each label, and what it means
    rings: bool = False
    private: bool = False  # it tells of a private note, so the board is given none of its words
    at: AwareDatetime
    until: AwareDatetime
    placed: bool = False
    closed: bool = False
    taken_off: bool = False  # it is closed only because the person took it off the board
    answer: str | None = None
    heard: list[str] = []  # the replies that have had their effect

    def open(self, now: datetime) -> bool:
        return not self.closed and now < self.until


class Ledger(BaseModel):
    format: Literal["fold-vault-days"] = FORMAT
    version: int = VERSION
    read_to: int = 0  # in Fold's log
    muted_until: AwareDatetime | None = None
    private_at: AwareDatetime | None = None  # of the last message, if it was tagged private
    last_run: str | None = None  # the day
    done: dict[str, str] = {}  # each chore's latest period
    failing: dict[str, str] = {}
    asks: list[Ask] = []
    slips: list[str] = []  # the ids of the errors that were taken from daily notes


def load(vault: Vault) -> Ledger:
    """Raises ValueError if the file is damaged."""
    try:
        found = json.loads((vault.root / PATH).read_bytes())
    except FileNotFoundError:
        return Ledger()
    version = found.get("version") if isinstance(found, dict) else None
    if isinstance(version, int) and version > VERSION:
        problem = vault.words("days.newer", path=PATH, format=FORMAT, version=version)
        raise FoldError("newer_format", problem, format=version)
    # Version 2 only adds fields, and their defaults are right for version 1.
    return Ledger.model_validate(found).model_copy(update={"version": VERSION})


def save(vault: Vault, ledger: Ledger) -> None:
    head = {"format": FORMAT, "version": VERSION}
    body = ledger.model_dump(mode="json", exclude_defaults=True)
    data = storable(json.dumps(head | body, ensure_ascii=False) + "\n").encode()
    if data != disk.content(vault.root / PATH):
        vault.write_file(PATH, data, by=MACHINE)
