"""One call of the HTTP API: who makes it, and what that token may do."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from datetime import datetime
from typing import Any

from fold.gateway.rendering.runner import RenderRunner
from fold.gateway.runtime.gateway import Gateway
from fold.gateway.sdk.local import LocalBackend
from fold.gateway.sdk.store import FoldStore
from fold.gateway.store.journal import Journal
from fold.gateway.web.tokens import Grant
from fold.kernel import checks
from fold.kernel.errors import FoldError, Json
from fold.kernel.ownership import UNNAMED


class Access:
    """A gateway's log as the tokens of one scope may use it. Every route and tool goes by this."""

    def __init__(self, gateway: Gateway, scope: str | None) -> None:
        home, warn = gateway.home.serving(scope), gateway.journal.warn
        self.journal, self.store = Journal(home, warn), FoldStore(home, warn=warn)
        resources = gateway.renders.resources
        self.renders = RenderRunner(self.journal, gateway.ledger, gateway.config.reader, resources)


@dataclass(frozen=True, slots=True)
class Call:
    gateway: Gateway
    access: Access
    grant: Grant
    actor: str
    now: datetime
    query: Json
    body: object  # anything that JSON can hold; the store refuses what is not its shape

    @property
    def store(self) -> FoldStore:
        return self.access.store

    @property
    def backend(self) -> LocalBackend:
        return LocalBackend(self.access.journal)


@dataclass(frozen=True, slots=True)
class Operation:
    summary: str
    run: Callable[[Call], Any]  # the answer, or an iterator with the pieces of its JSON
    result: str = "Receipt"
    body: tuple[str, ...] = ()  # the schemas that it may have; with none, the method is GET
    query: Json = field(default_factory=dict)
    # For one that takes `wait`: whether, for this query, this result ends the waiting.
    ready: Callable[[Json, Json], object] = lambda query, result: True
    renders: bool = False  # it waits its turn with the other renderings
    streams: str | None = None  # the list that, with no `limit`, is sent page by page

    @property
    def writes(self) -> bool:
        return bool(self.body) and not self.renders


def meant(grant: Grant, actor: str | None) -> str:
    return grant.name if actor is None or (actor == UNNAMED and not grant.person) else actor


def writer(grant: Grant, asked: str | None, grants: Callable[[], Iterable[Grant]]) -> str:
    """An agent's token writes as its own name, or as NAME/ANYTHING for one of its sessions."""
    actor = checks.text(meant(grant, asked), "actor", checks.MAX_NAME)
    if grant.person or actor == grant.name:
        return actor
    owners = [g.name for g in grants() if f"{actor}/".startswith(f"{g.name}/")]
    if max(owners, key=len, default=None) != grant.name:
        message = (
            f"This token writes as {grant.name!r}, and not as {actor!r}. Leave the actor out, or "
            f"name a session of its own, as in {grant.name + '/nightly'!r}."
        )
        raise FoldError("forbidden", message, target="actor", actual=actor)
    return actor


def written_at(grant: Grant, asked: datetime, clock: datetime) -> datetime:
    """An agent cannot write in the future, where other agents' items would have expired."""
    return asked if grant.person or asked <= clock else clock.astimezone(asked.tzinfo)


def require_person(grant: Grant) -> None:
    if not grant.person:
        message = (
            "An agent's token cannot speak as the person. For their own use, make one with "
            "`fold token add NAME --person`."
        )
        raise FoldError("forbidden", message)
