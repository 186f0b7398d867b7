"""What every route works with: the gateway, and limits on bodies and rates."""

import time
from collections.abc import Awaitable, Callable

from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.responses import PlainTextResponse, Response

from fold.gateway.runtime.gateway import Gateway
from fold.gateway.runtime.health import Health
from fold.gateway.runtime.logs import account_of, logger

Endpoint = Callable[[Request], Awaitable[Response]]


class Rate:
    """A token bucket. It belongs to the event loop's thread."""

    def __init__(self, burst: int, per_second: float) -> None:
        self._burst, self._per_second = burst, per_second
        self._left, self._at = float(burst), time.monotonic()

    def allows(self) -> bool:
        now = time.monotonic()
        self._left = min(self._burst, self._left + (now - self._at) * self._per_second)
        self._at, allowed = now, self._left >= 1
        self._left -= allowed
        return allowed


class Site:
    def __init__(self, gateway: Gateway, wake: Callable[[], None], health: Health) -> None:
        self.gateway, self.wake, self.health = gateway, wake, health
        # One for all callers: behind a proxy they share an address, and may forge any header.
        self._refusals = Rate(30, 1)

    def count_replies(self, channel: str, taken: int) -> None:
        self.health.count("replies_total", taken, channel=channel)

    def refuse(self, response: Response) -> Response:
        """The answer to a call that proved nothing. These never use up a genuine call's rate."""
        return response if self._refusals.allows() else slow_down()

    def trouble(self, error: Exception) -> None:
        for text in account_of(error).splitlines():
            for pipeline in self.gateway.pipelines.values():
                text = pipeline.configured.mask(text)
            logger.error("http: %s", text)


def slow_down() -> Response:
    headers = {"Retry-After": "5", "Connection": "close"}
    return PlainTextResponse("Too many requests.", 429, headers)


async def read_body(request: Request, most: int) -> bytes:
    too_large = HTTPException(413, f"The body may have {most} bytes.", {"Connection": "close"})
    if int(request.headers.get("content-length", 0)) > most:
        raise too_large
    body = bytearray()
    async for chunk in request.stream():
        body += chunk
        if len(body) > most:
            raise too_large
    return bytes(body)
