"""`fold serve --database`: each person's routes under `/p/NAME/`. It keeps nothing of its own."""

import asyncio
import logging
import math
import threading
import time
from collections.abc import Callable
from functools import cached_property, partial
from urllib.parse import unquote, urlsplit

from anyio.to_thread import current_default_thread_limiter
from starlette.concurrency import run_in_threadpool
from starlette.datastructures import Headers
from starlette.requests import Request
from starlette.responses import PlainTextResponse, Response
from starlette.routing import BaseRoute, Route
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from fold.gateway.runtime.health import Health
from fold.gateway.runtime.logs import account_of, log
from fold.gateway.runtime.metrics import MEDIA_TYPE
from fold.gateway.team import streams
from fold.gateway.team.database import UNAVAILABLE
from fold.gateway.team.gateway import PersonGateway, Recent
from fold.gateway.team.metrics import exposition
from fold.gateway.team.person import Person
from fold.gateway.team.proofs.page import prove_route
from fold.gateway.team.team import RECENT, Team
from fold.gateway.team.vitals import verdict
from fold.gateway.team.watch import Watch
from fold.gateway.web.answers import answer
from fold.gateway.web.api import ARRIVED, api_route, widget_route
from fold.gateway.web.app import guarded, routed
from fold.gateway.web.board import board_route
from fold.gateway.web.doors import Door, Visitor, unknown_token
from fold.gateway.web.hooks import hooks_route
from fold.gateway.web.inlets import InletRoute
from fold.gateway.web.mcp import mcp_route
from fold.gateway.web.page import page_route
from fold.gateway.web.sign_in import may_read_metrics
from fold.gateway.web.site import Rate, Site, slow_down
from fold.gateway.web.tokens import Tokens, log_id_in
from fold.kernel.errors import FoldError

# By the first segment of the path. Each is built when that person first needs it.
PERSON_ROUTES: dict[str, Callable[[Site], BaseRoute]] = {
    "v1": api_route,
    "w": widget_route,
    "mcp": mcp_route,
    "board": board_route,
    "r": page_route,
    "hooks": hooks_route,
    "prove": prove_route,
}
_THREADS = 512  # a tool call over MCP keeps one while it waits for the person


class _CountingSite(Site):
    gateway: PersonGateway

    def count_replies(self, channel: str, taken: int) -> None:
        self.gateway.count_replies(self.gateway.pipelines[channel], taken)


class _PersonSite:
    """One person's routes, kept between requests."""

    def __init__(self, team: Team, watch: Watch, person: Person) -> None:
        self.home = team.home(person)
        self.home.storage.watched = partial(watch.stamp, person.id)
        wake = partial(_wake, team, person.id)
        self._site = _CountingSite(PersonGateway(self.home), wake, Health())
        self._apps: dict[str, ASGIApp] = {}
        self._asked_at, self._lock = -math.inf, threading.Lock()

    def follow(self, person: Person, asked_at: float) -> None:
        """Takes their tokens as they are now. A slow look-up must not bring a revoked one back."""
        with self._lock:
            if asked_at >= self._asked_at:
                self.home.person, self._asked_at = person, asked_at

    @cached_property
    def door(self) -> Door:
        return Door(self._site.gateway)

    def app(self, segment: str) -> ASGIApp:
        if segment not in self._apps:
            self._apps[segment] = routed(self._site, [PERSON_ROUTES[segment](self._site)])
        return self._apps[segment]


class TeamServer:
    def __init__(self, team: Team) -> None:
        self._team, self._watch = team, Watch(team.database)
        self._sites = Recent(partial(_PersonSite, team, self._watch), RECENT)
        self._prefix = unquote(urlsplit(team.settings.public_url or "").path).rstrip("/")
        self._complaints, self._refusals = Rate(10, 1 / 10), Rate(30, 1)
        self.routes = [
            Route("/health", self._health),
            Route("/metrics", self._metrics),
            streams.hooks_route(team),
        ]
        self._inlets = InletRoute(self.admit)
        self.app = guarded(self._respond)

    def close(self) -> None:
        self._watch.close()

    def admit(self, token: str) -> Visitor:
        """A send-only token names its person, so the inlets need no /p/NAME/."""
        log_id, asked_at = log_id_in(token), time.perf_counter()
        for person in self._team.with_log(log_id) if log_id.isalnum() else ():
            site = self._site_for(person, asked_at)
            if Tokens(site.home).find(token):
                return site.door.admit(token)
        raise unknown_token(token)

    async def _respond(self, scope: Scope, receive: Receive, send: Send) -> None:
        current_default_thread_limiter().total_tokens = _THREADS
        scope, receive = await _with_short_body(scope, receive)
        try:
            app, scope = await self._find(scope)
        except Exception as error:
            app = self._refusal(error)
        await app(scope, receive, send)

    async def _find(self, scope: Scope) -> tuple[ASGIApp, Scope]:
        # Some proxies take a sub-path off, and some pass it on.
        root = self._prefix if scope["path"].startswith(f"{self._prefix}/") else ""
        match scope["path"].removeprefix(root).split("/"):
            case ["", "p", name, segment, *_] if segment in PERSON_ROUTES:
                site = await run_in_threadpool(self._site_of, name)
                grown = partial(self._watch.grown, site.home.person.id)
                return site.app(segment), {
                    **scope,
                    "root_path": f"{root}/p/{name}",
                    "grown": grown,
                }
            case ["", "p", name, *_]:
                root = f"{root}/p/{name}"
                routes: list[BaseRoute] = [self._inlets]
            case _:
                routes = [*self.routes, self._inlets]
        for route in routes:
            fit, found = route.matches(inner := {**scope, "root_path": root})
            if fit.value:
                return route.handle, {**inner, **found}
        raise FoldError("not_found", "A person's routes are under /p/NAME/.")

    def _site_of(self, name: str) -> _PersonSite:
        asked_at = time.perf_counter()
        return self._site_for(self._team.person(name), asked_at)

    def _site_for(self, person: Person, asked_at: float) -> _PersonSite:
        site = self._sites.get(person)
        site.follow(person, asked_at)
        return site

    def _refusal(self, error: Exception) -> Response:
        """The caller has proved nothing yet, so the reason goes only to the log."""
        code = error.code if isinstance(error, FoldError) else "internal_error"
        if code in ("not_found", "unknown_person"):
            message = "This address is wrong. A person's routes are under /p/NAME/."
            return answer(FoldError("not_found", message).refusal())
        if self._complaints.allows():
            log(logging.ERROR, "trouble", account_of(error), code=code)
        why = "try again" if code == UNAVAILABLE else "the server's log says why"
        return answer(FoldError(code, f"That cannot be done now; {why}.").refusal(), 503)

    async def _health(self, _: Request) -> Response:
        """503 only for what another server might do better; a slow queue is no such thing."""
        try:
            return PlainTextResponse(await run_in_threadpool(verdict, self._team))
        except FoldError:
            return PlainTextResponse("failing: the database does not answer", 503)

    async def _metrics(self, request: Request) -> Response:
        if not may_read_metrics(request, (self._team.settings.metrics_token or "").encode()):
            cure = "Send the team's FOLD_METRICS_TOKEN as a bearer token."
            refusal = PlainTextResponse(cure, 401, {"WWW-Authenticate": "Bearer"})
            return refusal if self._refusals.allows() else slow_down()
        text = await run_in_threadpool(exposition, self._team)
        return Response(text, headers={"Content-Type": MEDIA_TYPE})


async def _with_short_body(scope: Scope, receive: Receive) -> tuple[Scope, Receive]:
    """Waits for a body of under 10,000 bytes, so that the tokens need not be read again after."""
    length = Headers(scope=scope).get("content-length", "")
    if not (scope["path"].split("/")[-2:-1] == ["v1"] and 0 < len(length) < 5):
        return scope, receive
    unread = [await receive()]

    async def again() -> Message:
        return unread.pop() if unread else await receive()

    return {**scope, ARRIVED: not unread[0].get("more_body")}, again


def _wake(team: Team, person: int) -> None:
    """For what a route put in the ledger alone. A record in the log has asked already."""
    try:
        asyncio.get_running_loop()
    except RuntimeError:
        team.jobs.wake(None, person)
