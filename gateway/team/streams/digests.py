"""Names for logins and addresses that give none of them away."""

import hmac
import json
import os
from dataclasses import dataclass, field

from fold.channels.sharing import Subscription
from fold.gateway.team.team import Team
from fold.gateway.team.wire import Connection, run_pipeline

KEY_CONTEXT = "the key of reply addresses"


def name_context(person: int) -> str:
    return f"person {person}: reply address"


def settings_context(person: int) -> str:
    return f"person {person}: reply settings"


def kept_context(person: int) -> str:
    return f"person {person}: kept reply"


@dataclass(frozen=True, slots=True)
class Digests:
    """The key is not the team's, so that changing that one interrupts no stream."""

    key: bytes = field(repr=False)
    enrolled_under: str | None  # the shared channels that the tables reflect

    def of(self, *parts: object) -> str:
        text = json.dumps(parts, sort_keys=True, default=str)
        return hmac.digest(self.key, text.encode(), "sha256")[:16].hex()

    def address(self, place: str, name: str) -> str:
        return self.of("address", place, name)

    def login(self, subscription: Subscription) -> str:
        return self.of("line", subscription.place, subscription.login)

    def settings(self, team: Team) -> str:
        return self.of(
            "settings", {name: dict(s.table) for name, s in team.settings.shared.items()}
        )

    def stale(self, team: Team) -> bool:
        return self.enrolled_under != self.settings(team)


def read_digests(team: Team) -> Digests | None:
    """None until someone has been enrolled."""
    rows = team.database.run("SELECT sealed, settings FROM fold.reply_key WHERE one")
    return Digests(team.sealer.open(rows[0][0], KEY_CONTEXT), rows[0][1]) if rows else None


def lock_digests(team: Team, db: Connection) -> Digests:
    """Until the transaction ends, nobody else is enrolled. No stream waits for this lock."""
    first = Digests(os.urandom(32), None)
    values = (team.sealer.seal(first.key, KEY_CONTEXT), first.settings(team))
    make = "INSERT INTO fold.reply_key (sealed, settings) VALUES ($1, $2) ON CONFLICT DO NOTHING"
    take = "SELECT sealed, settings FROM fold.reply_key WHERE one FOR UPDATE"
    ((sealed, settings),) = run_pipeline(db, [(make, values), (take, ())])[1]
    return Digests(team.sealer.open(sealed, KEY_CONTEXT), settings)
