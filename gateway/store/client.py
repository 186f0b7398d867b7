"""Calling a gateway's `/v1/`, with the standard library alone: start-up is a command's cost.

No redirect is followed, and nothing that a stranger answers is quoted.
"""

import json
import os
import re
import socket
import ssl
import threading
import time
import weakref
from collections.abc import Callable
from contextlib import suppress
from http.client import HTTPConnection, HTTPException, HTTPResponse, HTTPSConnection
from typing import NamedTuple
from urllib.parse import SplitResult, quote, unquote, urlencode, urlsplit

from fold import __version__
from fold.gateway.files import decode
from fold.kernel.errors import FoldError, Json, invalid

API_HEADER = "Fold-Api"  # on each answer of a gateway
TOKEN_PATTERN = "fold_[A-Za-z0-9_-]{43}"
TIMEOUT = 30.0  # seconds

_NOTICE = 0.05  # seconds between looks at whether the caller still waits
_IDLE = 4.0  # seconds for which a connection is used again; the gateway closes it after 5
_MOST_FOREIGN = 1 << 16  # bytes read of an answer that may not be a gateway's
_ABOUT_THE_REQUEST = (400, 403, 404, 409, 413)
_ABOUT_THE_CALLER = ("unauthorized", "not_found")
_PASSING = ("too_many_requests", "internal_error", "home_unusable", "database_unavailable")


class OutageError(FoldError):
    """The same call may work later."""


class AbandonedError(Exception):
    """The caller stopped waiting."""


class _Answer(NamedTuple):
    status: int
    ours: bool
    location: str
    body: bytes


class Client:
    """Any number of threads may share one."""

    def __init__(self, url: str, token: str | None, timeout: float | None) -> None:
        self._address = _address(url)
        self.url = self._address.geturl()
        self._token = read_token() if token is None else _checked(token, "token")
        self.timeout = read_timeout(TIMEOUT) if timeout is None else _seconds(timeout, "timeout")
        self._idle: list[tuple[int, float, HTTPConnection]] = []
        weakref.finalize(self, _close_all, self._idle)

    def call(
        self,
        route: str,
        query: Json,
        body: object = None,
        *,
        timeout: float | None = None,
        patience: float | None = None,
        cancelled: Callable[[], bool] = lambda: False,
    ) -> Json:
        """The answer, or the refusal of this request. With a body, it is a POST.

        Every call can be repeated, since a write has its batch id, and so it is for `patience`
        seconds while the gateway is away.
        """
        given = {k: str(v).lower() if isinstance(v, bool) else v for k, v in query.items()}
        words = urlencode({k: v for k, v in given.items() if v is not None}, errors="replace")
        target = f"{self._address.path}/v1/{route}{'?' * bool(words)}{words}"
        data = None if body is None else json.dumps(body, separators=(",", ":")).encode()
        until = time.monotonic() + (self.timeout / 10 if patience is None else patience)
        pause = _NOTICE
        while True:
            try:
                return self._understood(self._try(target, data, timeout or self.timeout, cancelled))
            except OutageError:
                if time.monotonic() + pause > until:
                    raise
            time.sleep(pause)
            pause = min(2 * pause, 1.0)

    def _try(
        self, target: str, data: bytes | None, timeout: float, cancelled: Callable[[], bool]
    ) -> _Answer:
        try:
            if used := self._used():
                with suppress(ConnectionError, ssl.SSLEOFError):  # the other end had closed it
                    return self._within(used, target, data, timeout, cancelled)
            return self._within(self._connection(), target, data, timeout, cancelled)
        except TimeoutError:
            problem = f"gave no answer within {timeout:g} seconds. FOLD_TIMEOUT sets how long"
            raise self._away(f"{problem} to wait") from None
        except ssl.SSLCertVerificationError as error:
            problem = f"has a certificate that is not trusted: {error.verify_message.rstrip('.')}."
            message = f"{self.url} {problem} SSL_CERT_FILE can name your own authority."
            raise FoldError("gateway_untrusted", message, target=self.url) from None
        except OSError as error:
            if isinstance(error, ssl.SSLError) and not isinstance(error, ssl.SSLEOFError):
                raise self._stranger("does not speak TLS as https:// needs") from None
            why = error.strerror or "the connection was closed"
            problem = f"cannot be reached: {why}. Check the URL, and that `fold serve` runs there"
            raise self._away(problem) from None
        except HTTPException as error:
            if hasattr(error, "partial"):
                raise self._away("broke its answer off") from None
            raise self._stranger("does not answer in HTTP") from None

    def _within(
        self,
        line: HTTPConnection,
        target: str,
        data: bytes | None,
        timeout: float,
        cancelled: Callable[[], bool],
    ) -> _Answer:
        """On a thread, since a socket's timeout bounds neither a name's look-up nor a trickle."""
        outcome: list[_Answer | Exception] = []
        over, deadline = threading.Event(), time.monotonic() + timeout

        def work() -> None:
            try:
                line.timeout = timeout
                if line.sock is None:
                    line.connect()
                if over.is_set():  # a write that was given up must not set out now
                    return line.close()
                line.sock.settimeout(timeout)
                outcome.append(self._exchange(line, target, data))
            except Exception as error:
                line.close()
                outcome.append(error)
            return over.set()

        try:
            threading.Thread(target=work, name="fold-call", daemon=True).start()
        except RuntimeError:  # the interpreter is exiting, and starts no more threads
            work()
        try:
            while not over.wait(_NOTICE):
                if cancelled():
                    raise AbandonedError
                if time.monotonic() > deadline:
                    raise TimeoutError
        except BaseException:
            over.set()
            with suppress(OSError, AttributeError):
                line.sock.shutdown(socket.SHUT_RDWR)
            raise
        if isinstance(outcome[0], Exception):
            raise outcome[0]
        if line.sock:
            self._idle.append((os.getpid(), time.monotonic(), line))
        return outcome[0]

    def _exchange(self, line: HTTPConnection, target: str, data: bytes | None) -> _Answer:
        headers = {
            "Authorization": f"Bearer {self._token}",
            "User-Agent": f"fold/{__version__}",
            **({} if data is None else {"Content-Type": "application/json"}),
        }
        line.request("GET" if data is None else "POST", target, data, headers)
        response: HTTPResponse = line.getresponse()
        with response:
            ours = response.getheader(API_HEADER) is not None
            body = response.read() if ours else response.read(_MOST_FOREIGN)
        if not ours:
            line.close()
        return _Answer(response.status, ours, response.getheader("Location", ""), body)

    def _understood(self, answer: _Answer) -> Json:
        status = answer.status
        try:
            result = json.loads(answer.body)
        except (ValueError, RecursionError):
            result = None
        match result:
            case dict() if status == 200 and answer.ours:
                return result
            case {"accepted": False, "error": {"code": str(code), "message": str(message)}} if (
                status >= 400
            ):
                if status in _ABOUT_THE_REQUEST and answer.ours and code not in _ABOUT_THE_CALLER:
                    return dict(result)
                if code == "unauthorized":
                    message = "The token is unknown or revoked; get another, and set FOLD_TOKEN."
                details = {k: v for k, v in result["error"].items() if answer.ours}
                details |= {"code": code, "message": f"{self.url}: {message}"}
                details = json.loads(json.dumps(details).replace(self._token, "***"))
                raise (OutageError if code in _PASSING else FoldError)(**details)
        if status in (408, 429) or status >= 500:
            raise self._away(f"is not available: HTTP {status}")
        if 300 <= status < 400:
            found = re.match(r"https?://[A-Za-z0-9.:-]{1,100}(?=/|$)", answer.location)
            where = found[0] if found and self._token not in found[0] else "another address"
            raise self._stranger(f"redirects to {where}, and the token is not sent on")
        raise self._stranger(f"does not answer as a Fold gateway does: HTTP {status}")

    def _away(self, problem: str) -> OutageError:
        return OutageError("gateway_unreachable", f"{self.url} {problem}.", target=self.url)

    def _stranger(self, problem: str) -> FoldError:
        cure = (
            "Give the gateway's own URL, such as https://HOST or, in a team, https://HOST/p/NAME."
        )
        return FoldError("not_a_gateway", f"{self.url} {problem}. {cure}", target=self.url)

    def _used(self) -> HTTPConnection | None:
        with suppress(IndexError):
            while True:
                process, since, line = self._idle.pop()
                if process == os.getpid() and time.monotonic() - since < _IDLE:
                    return line
                line.close()
        return None

    def _connection(self) -> HTTPConnection:
        host, port = self._address.hostname or "", self._address.port
        if self._address.scheme == "http":  # never by a proxy, which could read the token
            return HTTPConnection(host, port or 80)
        if (proxy := _proxy(host)) is None:
            return HTTPSConnection(host, port or 443)
        line, login = HTTPSConnection(proxy.hostname or "", proxy.port or 80), {}
        if proxy.username:
            from base64 import b64encode

            pair = f"{unquote(proxy.username)}:{unquote(proxy.password or '')}"
            login["Proxy-Authorization"] = f"Basic {b64encode(pair.encode()).decode()}"
        line.set_tunnel(host, port or 443, login)
        return line


def read_token(file: str | None = None) -> str:
    """From this file, else FOLD_TOKEN, else the file that FOLD_TOKEN_FILE names."""
    if file is None and os.environ.get("FOLD_TOKEN"):
        return _checked(os.environ["FOLD_TOKEN"], "FOLD_TOKEN")
    target = "--token-file" if file else "FOLD_TOKEN_FILE"
    if not (path := file or os.environ.get(target)):
        cure = "Set FOLD_TOKEN to one from `fold token add NAME`, or FOLD_TOKEN_FILE to its file."
        raise FoldError("unauthorized", f"A gateway's URL needs a token. {cure}")
    try:  # the name is not quoted: it may be the token, put in the wrong place
        with open(os.path.expanduser(path), "rb") as kept:
            return _checked(decode(kept.read(4096)), target)
    except (OSError, ValueError) as error:
        why = error.strerror if isinstance(error, OSError) else "it is not text"
        raise invalid(target, f"must name a file that holds the token: {why}.") from None


def read_timeout(default: float) -> float:
    given: object = os.environ.get("FOLD_TIMEOUT") or default
    with suppress(ValueError):
        given = float(str(given))
    return _seconds(given, "FOLD_TIMEOUT")


def _seconds(given: object, target: str) -> float:
    if isinstance(given, bool) or not isinstance(given, int | float) or not 0 < given <= 3600:
        raise invalid(target, "must be a number of seconds, over 0 and at most 3600.")
    return given


def _checked(token: object, target: str) -> str:
    if not isinstance(token, str) or not re.fullmatch(r"[\w.~+/=-]{8,}", token.strip(), re.ASCII):
        raise invalid(target, "must hold one token as `fold token add` printed it, and no more.")
    return token.strip()


def _address(url: object) -> SplitResult:
    """A URL that is refused is not quoted, since its fault may be a secret in it."""
    shape = "must be like https://HOST or https://HOST/p/NAME"
    try:
        parts = urlsplit(url.strip() if isinstance(url, str) else "")
        host, _ = (parts.hostname or "").encode("idna"), parts.port
        path = quote(parts.path.rstrip("/").removesuffix("/v1"), safe="/%:@+,=")
    except ValueError:
        raise invalid("the gateway's URL", f"{shape}.") from None
    if "@" in parts.netloc or parts.query or parts.fragment or re.search(TOKEN_PATTERN, str(url)):
        problem = f"{shape}, with no login, query or token. The token goes in FOLD_TOKEN."
        raise invalid("the gateway's URL", problem)
    if parts.scheme not in ("http", "https") or not re.fullmatch(rb"[\w.:%-]+", host):
        raise invalid("the gateway's URL", f"{shape}.")
    return parts._replace(path=path)


def _proxy(host: str) -> SplitResult | None:
    named = os.environ.get("https_proxy") or os.environ.get("HTTPS_PROXY")
    if not named or re.fullmatch(r"localhost|127(\.\d+){3}|::1", host):
        return None
    from urllib.request import proxy_bypass

    if proxy_bypass(host):
        return None
    with suppress(ValueError):
        proxy = urlsplit(named if "://" in named else f"http://{named}")
        if proxy.scheme == "http" and proxy.hostname and proxy.port != 0:
            return proxy
    raise invalid("HTTPS_PROXY", "must be like http://HOST:PORT; or add the gateway to NO_PROXY.")


def _close_all(idle: list[tuple[int, float, HTTPConnection]]) -> None:
    for *_, line in idle:
        line.close()
