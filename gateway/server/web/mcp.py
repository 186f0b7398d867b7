"""`/mcp`, with a token in a header, and `/mcp/TOKEN`, for a connector that takes only a URL."""

import logging
import threading
from contextlib import nullcontext
from functools import lru_cache
from importlib import import_module

from starlette.concurrency import run_in_threadpool
from starlette.requests import Request
from starlette.routing import BaseRoute, Route
from starlette.types import Receive, Scope, Send

from fold.gateway.server.web.answers import answer
from fold.gateway.server.web.site import Rate, Site
from fold.gateway.server.web.tokens import Grant, Tokens
from fold.gateway.store.api import FoldStore
from fold.kernel.errors import FoldError

logger = logging.getLogger("fold")

MOST_WAITING = 12  # with the API's long polls, this still leaves connections free


def mcp_route(site: Site) -> BaseRoute:
    return Route("/mcp{rest:path}", _Endpoint(site))


class _Endpoint:
    def __init__(self, site: Site) -> None:
        self._site, self._tokens = site, Tokens(site.gateway.home)
        self._store = FoldStore(site.gateway.home.path, warn=site.gateway.journal.warn)
        self._seats = threading.Semaphore(MOST_WAITING)
        self._rate = lru_cache(256)(lambda _: Rate(1000, 100))
        self._complaints = Rate(1, 1 / 600)

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        try:
            token, grant = self._admit(Request(scope))
        except FoldError as error:
            if self._complaints.allows():
                logger.warning("mcp: refused a call. %s", error.message)
            return await answer(error.refusal())(scope, receive, send)

        # On first use, and off the loop: the import is slow and large.
        await run_in_threadpool(import_module, "fold.gateway.agents.mcp")
        from fold.gateway.agents.mcp import mcp_server, serve_request
        from fold.gateway.agents.tools import Desk

        gateway = self._site.gateway
        desk = Desk(
            self._store,
            grant.name,
            clock=gateway.clock,
            studio=lambda: nullcontext(gateway.studio),
            cancelled=lambda: scope["stopping"]() or not self._tokens.find(token),
        )
        return await serve_request(mcp_server(desk, self._seats), scope, receive, send)

    def _admit(self, request: Request) -> tuple[str, Grant]:
        in_url = request.path_params["rest"].strip("/")
        scheme, _, bearer = request.headers.get("authorization", "").partition(" ")
        token = in_url or (bearer.strip() if scheme.lower() == "bearer" else "")
        try:
            grant = self._tokens.find(token)
        except FoldError as error:  # it names paths, and the caller has proved nothing yet
            self._site.trouble(error)
            raise FoldError(error.code, "No token can be read; the log says why.") from None
        if grant is None and in_url:  # a 401 would send a connector off to look for OAuth
            raise FoldError("not_found", "This address is wrong, or its token was revoked.")
        if grant is None:
            cure = "Send one from `fold token add NAME`, as a bearer token or in /mcp/TOKEN."
            raise FoldError("unauthorized", f"There is no valid token. {cure}")
        if grant.read_only:
            raise FoldError("forbidden", "MCP needs a token that was made without --read-only.")
        if not self._rate(grant).allows():
            raise FoldError("too_many_requests", "This token calls too often; wait a few seconds.")
        return token, grant
