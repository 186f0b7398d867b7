"""What nobody is attending to: work whose agent has gone silent, and replies left unread."""

from collections.abc import Mapping
from datetime import datetime, timedelta

from fold.kernel.annotations import Annotation
from fold.kernel.errors import FoldError
from fold.kernel.model import Item
from fold.kernel.snapshot import Snapshot
from fold.kernel.values import dataclass
from fold.kernel.when import length as length_of

SETTINGS = ("silent_after", "unread_after")


@dataclass(frozen=True, slots=True)
class Patience:
    silent_after: timedelta = timedelta(hours=4)
    unread_after: timedelta = timedelta(minutes=30)


def read_patience(options: Mapping[str, object]) -> Patience:
    given = {}
    for name in (name for name in SETTINGS if name in options):
        if not (length := length_of(options[name])):
            message = f'fold.toml: brief.{name} should be a length of time, such as "4h".'
            raise FoldError("invalid_config", message, target=f"brief.{name}")
        given[name] = length
    return Patience(**given)


def silent_agents(snapshot: Snapshot, now: datetime, patience: Patience) -> dict[str, list[Item]]:
    """Each agent that has written nothing lately, with its topmost items in progress."""
    found: dict[str, list[Item]] = {}
    for item in snapshot.walk():
        if item.kind != "in-progress":
            continue
        # Another agent may have taken the work over, which shows in the item's own time.
        last = max(snapshot.heard.get(item.owner, item.updated_at), item.updated_at)
        named = found.get(item.owner, [])
        if now - last >= patience.silent_after and not any(
            parent in named for parent in snapshot.ancestors(item)
        ):
            found[item.owner] = [*named, item]
    return found


def unread_replies(snapshot: Snapshot, now: datetime, patience: Patience) -> list[Annotation]:
    """Replies that no agent has read in time, less those that ask for nothing or came late."""
    awaited = (note for note in snapshot.pending() if note.void != "over" and not note.lapses_at)
    return [note for note in awaited if now - note.saved_at >= patience.unread_after]
