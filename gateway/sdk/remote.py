"""`FoldStore`'s backend for a gateway's URL. The gateway judges each request and answers it."""

from __future__ import annotations

import math
import re
import time
import zlib
from datetime import datetime, timedelta
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any, BinaryIO, cast

from fold.gateway.sdk.backend import When, accepted
from fold.gateway.sdk.client import AbandonedError, Client, OutageError
from fold.gateway.sdk.paging import LONGEST_PAGE, whole
from fold.gateway.sdk.preparing import Preparer
from fold.kernel.checks import MAX_INTEGER
from fold.kernel.errors import FoldError, Json
from fold.kernel.requests import Request, annotate_request
from fold.kernel.times import parse_time

if TYPE_CHECKING:
    from collections.abc import Callable

    from fold.gateway.sdk.attaching import LocalFile
    from fold.gateway.sdk.items_view import ItemQuery, ItemsView
    from fold.gateway.sdk.preparing import Paths
    from fold.gateway.store.home import Home
    from fold.kernel.annotations import Annotation

_LONG_POLL = 50  # seconds; many proxies give up after a minute
_RETRY_EVERY = 0.5  # seconds, while a wait outlasts an outage
_ASK_EVERY = 2.0  # seconds, while the gateway has no room for another long poll
_NOTICE = 0.05  # seconds
_SLOW = 6  # times the timeout, for a picture or speech
_MOST_NAMES = 100  # in one URL


class RemoteBackend:
    """The `StoreBackend` that calls a gateway's HTTP API."""

    def __init__(
        self, home: Home, warn: Callable[[str], None], token: str | None, timeout: float | None
    ) -> None:
        self._home, self.warn = home, warn
        self._client = Client(home.url or "", token, timeout)
        self.url, self._preparer = self._client.url, Preparer(home)

    def write(self, request: Request, now: When = None) -> Json:
        return self._write(request, now, {})

    def attach(self, paths: Paths) -> list[Json]:
        return self._preparer.attach(paths)

    def open_file(self, entry: Json) -> BinaryIO:
        from tempfile import TemporaryFile

        file = cast(BinaryIO, TemporaryFile())  # noqa: SIM115 (on Windows, it is a wrapper)
        try:
            accepted(self._client.download(f"files/{entry['sha256']}", file))
        except BaseException:
            file.close()
            raise
        file.seek(0)
        return file

    def place_if(
        self,
        item_query: ItemQuery,
        build: Callable[[ItemsView], Request | None],
        patience: float = 0,
    ) -> Json | None:
        patience = max(patience, self._client.timeout / 10)
        while True:
            view = self._read_items(item_query, patience)
            if (request := build(view)) is None:
                return None
            condition = {"unchanged_since": view.event_seq, **_asking(item_query)}
            result = self._write(request, None, condition, patience)
            if result["accepted"] or result["error"]["code"] != "changed":
                return result

    def annotate(
        self, batch_id: str, item: str | None, text: str, now: When, *, as_shown: bool = False
    ) -> Json:
        try:
            request = annotate_request(batch_id, item, text)
        except FoldError as error:
            return error.refusal()
        return self._write(request, now, {"as_shown": as_shown or None})

    def act(self, verb: str, body: Json, now: When) -> Json:
        try:
            query = {"now": sendable(now)}
        except FoldError as error:
            return error.refusal()
        return self._call_to_write(verb, query, body, body["batch_id"], None)

    def state(self, now: When, at: int | None) -> Json:
        return self.read("state", now=sendable(now), at=None if at is None else self._event(at))

    def feedback(
        self,
        actor: str | None,
        item: str | None,
        now: When = None,
        after: int = 0,
        limit: int | None = None,
    ) -> Json:
        query: Json = {"owner": actor, "item": item, "all": actor is None, "now": sendable(now)}
        return self._listed("feedback", "annotations", after, limit, **query)

    def items(self, actor: str | None, now: When) -> Json:
        return self.read("list", owner=actor, now=sendable(now))

    def search(
        self, words: str, since: str | None, actor: str | None, limit: int, now: When
    ) -> Json:
        narrowed = {"since": since, "owner": actor, "limit": limit}
        return self.read("search", None, False, words=words, now=sendable(now), **narrowed)

    def history(
        self, batch: str | None, item: str | None, after: int, limit: int | None = None
    ) -> Json:
        return self._listed("history", "records", after, limit, batch=batch, item=item)

    def observations(self, after: int = 0, limit: int | None = None) -> Json:
        return self._listed("observations", "observations", after, limit)

    def read_items(self, item_query: ItemQuery) -> ItemsView:
        return self._read_items(item_query, None)

    def watch(
        self,
        done: Callable[[], bool],
        deadline: float,
        cancelled: Callable[[], bool],
        item: str | None = None,
    ) -> bool:
        """An outage is raised if it lasts to the deadline, since silence then proves nothing."""

        def over() -> bool:
            return cancelled() or not time.monotonic() < deadline

        seq, told = None, False
        while not cancelled():
            try:
                if seq is None:
                    seq = self._next_event(item, None, 0, cancelled)
                if done() or not time.monotonic() < deadline:
                    return True
                while (latest := self._next_event(item, seq, deadline, over)) == seq:
                    _pause(_NOTICE, over)  # a gateway that is stopping answers at once
                seq, told = latest, False
            except AbandonedError:
                return not cancelled()
            except OutageError as error:
                if cancelled():
                    return False
                if not time.monotonic() < deadline:
                    raise
                if not told:
                    self.warn(f"{error.message} Still waiting.")
                seq, told = None, True
                _pause(_RETRY_EVERY, over)
        return False

    def moment(self, now: When) -> datetime:
        if now is not None:
            return datetime.fromisoformat(self.read("me", now=sendable(now))["now"])
        me, asked = self._me
        return datetime.fromisoformat(me["now"]) + timedelta(seconds=time.monotonic() - asked)

    def language(self) -> str:
        from fold.renderers.words import LANGUAGES

        lang = self._me[0]["lang"]
        return str(lang) if lang in LANGUAGES else "en"

    def actor(self, name: str) -> str:
        me = self._me[0]
        return name if me["person"] or name == me["actor"] else f"{me['actor']}/{name}"

    def is_person(self) -> bool:
        return bool(self._me[0]["person"])

    def delivering(self) -> bool:
        return True

    def check_approver(self, channel: str) -> None:
        if unfit := self.read("approver", channel=channel)["unfit"]:
            raise FoldError(**unfit)

    def files_of(self, note: Annotation) -> list[Path]:
        from base64 import b64decode

        from fold.gateway.base.files import replace_file

        paths = []
        for number, file in enumerate(note.attachments or (), 1):
            self._home.folder(self._home.cache)
            folder = self._home.folder(self._home.cache / self._key)
            path = folder / re.sub(r"[^\w.-]", "_", f"file-{Path(file['path']).name}")
            if not path.exists():
                sent = self.read("attachment", annotation=note.id, number=number)
                replace_file(path, b64decode(sent["data"]))
            paths.append(path)
        return paths

    def scratch(self, *, make: bool = False) -> Path:
        folder = self._home.run / self._key
        if make:
            self._home.folder(self._home.run)
            self._home.folder(folder)
        return folder

    def read(self, route: str, body: object = None, /, slow: bool = False, **query: object) -> Json:
        """The answer to a call whose refusal is an error."""
        timeout = self._client.timeout * (_SLOW if slow else 1)
        return accepted(self._client.call(route, query, body, timeout=timeout))

    @cached_property
    def _me(self) -> tuple[Json, float]:
        return self.read("me"), time.monotonic()

    @property
    def _key(self) -> str:
        return f"remote-{zlib.crc32(self.url.encode()):08x}"

    def _write(
        self, request: Request, now: When, query: Json, patience: float | None = None
    ) -> Json:
        try:
            query, request = query | {"now": sendable(now)}, self._preparer.prepare(request)
        except FoldError as error:
            return error.refusal()
        return self._preparer.supply(lambda: self._send(request, query, patience), self._upload)

    def _upload(self, files: list[LocalFile]) -> None:
        for file in files:
            accepted(self._client.upload("files", file.size, file.pieces))

    def _send(self, request: Request, query: Json, patience: float | None) -> Json:
        body = {"batch_id": request.batch_id, **request.content}
        if request.command == "observe":
            body = request.origin
        elif request.command == "signal":
            del body["overflow"]
        elif request.command == "commit":  # as it was given, so that its size is the same
            body = {name: value for name, value in body.items() if value}
        if request.command != "annotate":
            query["actor"] = request.actor
        return self._call_to_write(request.command, query, body, request.batch_id, patience)

    def _call_to_write(
        self, route: str, query: Json, body: Json, batch_id: str, patience: float | None
    ) -> Json:
        try:
            return self._client.call(route, query, body, patience=patience)
        except OutageError as error:
            cure = f"It may have been saved; a retry with batch id {batch_id!r} is safe."
            details = error.details | {"batch_id": batch_id}
            raise OutageError(error.code, f"{error.message} {cure}", **details) from None

    def _listed(self, route: str, name: str, after: int, limit: int | None, **query: Any) -> Json:
        """A whole list is asked for by pages, so that the timeout is each page's."""

        def page(after: int) -> Json:
            return self.read(route, after=self._event(after), limit=limit or LONGEST_PAGE, **query)

        return whole(name, page, after) if limit is None else page(after)

    def _read_items(self, item_query: ItemQuery, patience: float | None) -> ItemsView:
        from fold.gateway.sdk.items_view import items_view_from

        sent = self._client.call("items", _asking(item_query), patience=patience)
        return items_view_from(accepted(sent))

    def _next_event(
        self, item: str | None, after: int | None, deadline: float, over: Callable[[], bool]
    ) -> int:
        if over():
            raise AbandonedError
        wait = max(0, math.ceil(min(_LONG_POLL, deadline - time.monotonic())))
        query, timeout = {"item": item, "after": after, "wait": wait}, wait + self._client.timeout
        try:
            found = self._client.call("changes", query, timeout=timeout, patience=0, cancelled=over)
        except OutageError as error:
            if error.code != "too_many_requests" or not wait:
                raise
            _pause(_ASK_EVERY, over)
            return self._next_event(item, None, 0, over)
        return int(accepted(found)["event_seq"])

    def _event(self, seq: object) -> int:
        """What a URL cannot carry as a position is refused here, as the log would refuse it."""
        if type(seq) is int and 0 <= seq <= MAX_INTEGER:
            return seq
        last = self.read("changes")["event_seq"]
        message = f"There is no event {seq}; give an event_seq from 0 (empty) to {last}."
        raise FoldError("invalid_request", message, actual=seq, last_event_seq=last)


def sendable(now: When) -> str | None:
    """A time with no offset keeps none, for the gateway to read in the person's zone."""
    return None if now is None else parse_time(now, "now", lambda naive: naive).isoformat()


def _asking(item_query: ItemQuery) -> Json:
    """The query as URL parameters, less any name that no item could have."""
    names = [name for name in item_query.names if re.fullmatch("#?[a-z0-9.-]{1,99}", name)]
    listed = ",".join(list(dict.fromkeys(names))[:_MOST_NAMES])
    return {"names": listed or None, "notes": item_query.notes, "pending": item_query.pending}


def _pause(seconds: float, over: Callable[[], bool]) -> None:
    end = time.monotonic() + seconds
    while time.monotonic() < end and not over():
        time.sleep(_NOTICE)
