"""What the person has told Fold itself that bears on the vault: mutes, and broadcast ratings."""

import re
from collections.abc import Iterator
from datetime import date, datetime
from typing import Any

from fold import FoldError, FoldStore
from fold.gateway.apps.vault.days import feedback
from fold.gateway.apps.vault.days.addressing import ACTOR
from fold.gateway.apps.vault.days.board import TOPIC
from fold.gateway.apps.vault.days.broadcast import KINDS
from fold.gateway.apps.vault.days.today import Today

_PAGE = 500  # records
_QUESTION = re.compile(rf"{ACTOR}-(\d{{8}})-(q\d)-\w+")


def listen(today: Today, store: FoldStore) -> Iterator[str]:
    ledger = today.ledger
    if ledger.read_to and not _reaches(store, ledger.read_to):  # another home, or an older backup
        ledger.read_to, ledger.muted_until = 0, None
    for record in _records(store, ledger.read_to):
        preference = record.get("standing", {})
        if preference.get("kind") == "mute" and not preference["name"]:  # not of one sender
            ledger.muted_until = datetime.fromisoformat(preference["until"])
        elif preference.get("kind") == "rating":
            yield from _rated(today, preference, datetime.fromisoformat(record["now"]))
        # So that the cap holds even on the day that the ledger is lost.
        for change in record.get("changes", []):
            asked = _QUESTION.fullmatch(change["item"])
            if asked and record["actor"] == ACTOR and date.fromisoformat(asked[1]) == today.day:
                today.mark_done(asked[2])
        ledger.read_to = record["event_seq"]


def _reaches(store: FoldStore, event: int) -> bool:
    try:
        return bool(store.history(after=event - 1, limit=1)["records"])
    except FoldError as error:
        if "last_event_seq" in error.details:
            return False
        raise


def _records(store: FoldStore, after: int | None) -> Iterator[dict[str, Any]]:
    """A page at a time, since a first reading has the whole history before it."""
    while after is not None:
        page = store.history(after=after, limit=_PAGE)
        yield from page["records"]
        after = page["next_after"]


def _rated(today: Today, preference: dict[str, Any], at: datetime) -> Iterator[str]:
    verdict = "useful" if preference["useful"] else "useless"
    kinds = [kind for kind in KINDS if TOPIC + kind in preference["topics"]]
    for kind in kinds:
        id = f"fb_{preference['name'].replace(':', '_')}_{kind}"
        about = f"bc_{today.vault.today(at):%Y%m%d}"
        feedback.record(today.vault, id, "broadcast", about, kind, verdict, at)
    if kinds:
        yield today.words("days.did.rated", verdict=today.words(f"days.choice.{verdict}"))
