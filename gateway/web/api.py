"""`/v1/`, for agents with a token, and `/w/TOKEN/NAME`, for a widget that has only a URL."""

import asyncio
from collections.abc import Callable, Iterator
from contextlib import nullcontext
from functools import lru_cache, partial
from typing import Any

from starlette.applications import Starlette
from starlette.concurrency import run_in_threadpool
from starlette.exceptions import HTTPException
from starlette.requests import ClientDisconnect, Request
from starlette.responses import Response, StreamingResponse
from starlette.routing import BaseRoute, Mount, Route

from fold.gateway.base.jsontext import MOST_READ, parse_json
from fold.gateway.config.rules import check_sources
from fold.gateway.runtime.logs import logger
from fold.gateway.sdk.connection import API_HEADER
from fold.gateway.sdk.paging import LONGEST_PAGE, NEXT, streamed, unpaged
from fold.gateway.sources.intake import take
from fold.gateway.web import renderings, transfers
from fold.gateway.web.answers import answer, encoded, status_of
from fold.gateway.web.calls import Access, Call, Operation, writer, written_at
from fold.gateway.web.openapi import document
from fold.gateway.web.operations import OPERATIONS
from fold.gateway.web.queries import read_query
from fold.gateway.web.sign_in import TokenSignIn, bearer
from fold.gateway.web.site import Endpoint, Rate, Site, read_body
from fold.gateway.web.tokens import Grant
from fold.gateway.web.waiting import WaitingRoom
from fold.kernel.checks import too_large
from fold.kernel.errors import FoldError, Json, invalid

LARGEST_SOURCE = 36 << 20  # bytes; a mail with 25 MB of attachments fits
ARRIVED = "arrived"  # in a request's scope: all of it had come before its tokens were read
_RENDERINGS_AT_ONCE = 4


def api_route(site: Site) -> BaseRoute:
    api = _Endpoints(site)
    routes = [
        Route(
            f"/{name}",
            api.guarded(partial(api.operate, operation)),
            methods=["POST" if operation.body else "GET"],
        )
        for name, operation in OPERATIONS.items()
    ]
    routes += [
        Route("/observe/{source}", api.guarded(api.observe), methods=["POST"]),
        Route("/files", api.guarded(api.upload), methods=["POST"]),
        Route("/files/{sha256}", api.guarded(api.download)),
        Route("/render/{name}", api.guarded(api.render)),
        Route("/openapi.json", api.guarded(api.describe)),
    ]
    return _mount("/v1", routes)


def widget_route(site: Site) -> BaseRoute:
    api = _Endpoints(site)
    return _mount("/w", [Route("/{token}/{name}", api.guarded(api.render))])


def _mount(path: str, routes: list[Route]) -> BaseRoute:
    async def astray(_: Request, error: Exception) -> Response:
        assert isinstance(error, HTTPException)
        code = "method_not_allowed" if error.status_code == 405 else "not_found"
        message = f"{error.detail}; /v1/openapi.json lists the routes."
        response = answer(FoldError(code, message).refusal())
        response.headers.update(error.headers or {})
        return response

    app = Starlette(routes=routes, exception_handlers={HTTPException: astray})
    app.router.redirect_slashes = False
    return Mount(path, app)


class _Endpoints:
    def __init__(self, site: Site) -> None:
        self._site, self._gateway = site, site.gateway
        journal = site.gateway.journal
        self._access = lru_cache(256)(partial(Access, site.gateway))
        self._sign_in = TokenSignIn(journal.home)
        self._rules = check_sources(site.gateway.config.file.sources)
        self._room = WaitingRoom(journal)
        self._complaints = Rate(1, 1 / 600)
        self._rendering = asyncio.Semaphore(_RENDERINGS_AT_ONCE)
        self._taking = asyncio.Lock()  # a rule reads an alert's item, then writes it

    def guarded(self, endpoint: Endpoint) -> Endpoint:
        async def respond(request: Request) -> Response:
            try:
                response = await endpoint(request)
            except ClientDisconnect:
                response = Response(status_code=400)
            except FoldError as error:
                response = self._refusal(error)
            except Exception as error:
                self._site.trouble(error)
                message = "That could not be done; the gateway's log says why."
                response = answer(FoldError("internal_error", message).refusal())
            response.headers[API_HEADER] = "1"
            return response

        return respond

    async def describe(self, request: Request) -> Response:
        return answer(await run_in_threadpool(document))

    async def operate(self, operation: Operation, request: Request) -> Response:
        grant, query = self._admit(request), read_query(request.query_params, operation.query)
        data = await _body(request, MOST_READ, too_large()) if operation.body else None
        whole_list = None if "limit" in query else operation.streams
        if whole_list:
            query = query | {"limit": LONGEST_PAGE}

        def run(**page: int) -> Any:
            # A token may be revoked while its call waits, or while its body arrives.
            if not (operation.writes and "wait" not in query and request.scope.get(ARRIVED)):
                self._grant(request)
            body = None if data is None else parse_json(data, "the body")
            actor = writer(grant, query.get("actor"), self._sign_in.tokens.grants)
            now = clock = self._gateway.clock()
            if "now" in query:
                asked = self._gateway.home.moment(query["now"])
                now = written_at(grant, asked, clock) if operation.writes else asked
            access = self._access(grant.scope)
            return operation.run(Call(self._gateway, access, grant, actor, now, query | page, body))

        async def look() -> Any:
            async with self._rendering if operation.renders else nullcontext():
                return await run_in_threadpool(run)

        try:
            wait, ready = query.get("wait"), partial(operation.ready, query)
            result = await (self._room.wait(request, wait, look, ready) if wait else look())
        except FoldError as error:
            # The query fits its schema by now, so only a body can be malformed.
            target = error.details.get("target")
            written = operation.writes and target not in operation.query
            malformed = target == "the body" or (written and "last_event_seq" not in error.details)
            return self._refusal(error, well_formed=not malformed)
        if isinstance(result, Iterator):
            return StreamingResponse(map(encoded, result), media_type="application/json")
        return self._whole(whole_list, result, run) if whole_list else answer(result)

    def _whole(self, name: str, first: Json, read: Callable[..., Json]) -> Response:
        if first[NEXT] is None:
            return answer(unpaged(first))

        def pieces() -> Iterator[bytes]:
            try:
                yield from map(encoded, streamed(name, first, lambda after: read(after=after)))
            except Exception as error:
                self._site.trouble(error)
                raise  # the connection is cut, so the caller cannot take a part for the whole

        return StreamingResponse(pieces(), media_type="application/json")

    async def observe(self, request: Request) -> Response:
        grant, name = self._admit(request), request.path_params["source"]
        read_query(request.query_params, {})
        problem = f"is over {LARGEST_SOURCE >> 20} MiB; send it without its attachments."
        excess = invalid("the body", problem, limit=LARGEST_SOURCE)
        data = await _body(request, LARGEST_SOURCE, excess)
        async with self._taking:
            self._grant(request)
            journal, now = self._access(grant.scope).journal, self._gateway.clock()
            result = await run_in_threadpool(
                take, journal, self._rules.get(name, ()), name, data, grant.name, now
            )
        if not result["accepted"]:  # a monitor shows no one what it was answered
            logger.warning("http: %s: %s", name, result["error"]["message"])
        return answer(result)

    async def upload(self, request: Request) -> Response:
        self._admit(request)
        name = read_query(request.query_params, transfers.QUERY).get("name", "")
        blobs, admit = self._gateway.home.blobs, partial(self._grant, request)
        return answer(await transfers.upload(request, blobs, name, admit))

    async def download(self, request: Request) -> Response:
        self._admit(request)
        read_query(request.query_params, {})
        blobs, digest = self._gateway.home.blobs, request.path_params["sha256"]
        return await run_in_threadpool(transfers.download, blobs, digest)

    async def render(self, request: Request) -> Response:
        renders = self._access(self._admit(request, rendering=True).scope).renders
        name = request.path_params["name"]
        query = read_query(request.query_params, renderings.QUERY)
        try:
            async with self._rendering:
                now = self._gateway.clock()
                return await run_in_threadpool(renderings.rendering, renders, name, query, now)
        except FoldError as error:
            return self._refusal(error, well_formed=True)

    def _admit(self, request: Request, *, rendering: bool = False) -> Grant:
        grant = self._grant(request)
        if grant.read_only and not rendering:
            message = "This token is for widgets; make an agent's with `fold token add NAME`."
            raise FoldError("forbidden", message)
        if not grant.read_only and "token" in request.path_params:
            message = "A URL takes only a token from `fold token add NAME --read-only`."
            raise FoldError("forbidden", message)
        self._sign_in.count_call(grant)
        return grant

    def _grant(self, request: Request) -> Grant:
        fault = "This token is unknown or revoked." if bearer(request) else "There is no token."
        cure = "Send `Authorization: Bearer TOKEN`, with one from `fold token add NAME`."
        return self._sign_in.grant(request, request.path_params.get("token"), f"{fault} {cure}")

    def _refusal(self, error: FoldError, *, well_formed: bool = False) -> Response:
        status = status_of(error.refusal(), well_formed=well_formed)
        if status >= 500:
            self._site.trouble(error)
        elif error.code in ("unauthorized", "not_found") and self._complaints.allows():
            logger.warning("http: refused a call. %s", error.message)
        if error.code in ("tokens_damaged", "home_unusable", "ledger_unusable", "format_too_new"):
            # These can come before any token is known, and they name paths.
            error = FoldError(error.code, "The home cannot be used; the gateway's log says why.")
        return answer(error.refusal(), status)


async def _body(request: Request, most: int, excess: FoldError) -> bytes:
    try:
        return await read_body(request, most)
    except HTTPException:
        raise excess from None
