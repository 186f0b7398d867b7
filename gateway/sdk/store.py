"""`FoldStore`: a home, from Python. It answers with the same JSON as the command line."""

import os
import time
from collections.abc import Callable, Mapping, Sequence
from datetime import date
from typing import Any, BinaryIO

from fold.gateway.sdk.backend import ASKING_FIELDS, MOST_RESULTS, USUAL_RESULTS, StoreBackend, When
from fold.gateway.sdk.backend import new_batch_id as new_batch_id
from fold.gateway.sdk.backend import placement as placement
from fold.gateway.sdk.backend import shorten as shorten
from fold.gateway.sdk.items_view import ItemQuery
from fold.gateway.sdk.opening import open_backend
from fold.gateway.sdk.paging import check_limit
from fold.gateway.store.home import Home
from fold.gateway.store.journal import log_warning
from fold.gateway.store.waiting import tickets, wait_for
from fold.kernel import checks
from fold.kernel.checks import MAX_DEPTH
from fold.kernel.errors import FoldError, Json, invalid
from fold.kernel.model import Item
from fold.kernel.requests import (
    Request,
    commit_request,
    observe_request,
    signal_request,
)

# With no vowels or digits, a made-up id holds nothing that a person would search for.
_ID_LETTERS = "bcdfghjklmnpqrstvwxz"


class FoldStore:
    """One person's state, in a folder or behind a gateway's `url`.

    Any number of threads and processes may use the same one. A write returns its receipt or its
    refusal. `FoldError` is raised for a bad argument to a read, and when the home itself cannot
    be used or reached.
    """

    def __init__(
        self,
        path: str | os.PathLike[str] | Home | None = None,
        *,
        url: str | None = None,
        token: str | None = None,
        timeout: float | None = None,
        warn: Callable[[str], None] = log_warning,
    ) -> None:
        """With neither `path` nor `url`: FOLD_URL, else FOLD_HOME, else the platform's folder."""
        if url is not None and (path or not url):
            raise invalid("url", "must name a gateway, in place of a path.")
        if isinstance(path, Home):
            home = path
        else:
            home = Home(path, url=None if path else url or os.environ.get("FOLD_URL") or None)
        if token is not None and home.url is None:
            raise invalid("token", "is for a gateway; give its `url`, or set FOLD_URL.")
        # For Fold's own commands and tools. Unlike the methods, it may change in any release.
        self.backend = open_backend(home, warn, token, timeout)
        self._home = home

    def commit(self, batch: Mapping[str, object], actor: str = "agent", now: When = None) -> Json:
        return self._write(lambda: commit_request(_plain(batch), actor), now)

    def place(
        self,
        declarations: Mapping[str, object] | Sequence[Mapping[str, object]],
        actor: str = "agent",
        now: When = None,
        batch_id: str | None = None,
        acknowledges: Sequence[str] = (),
    ) -> Json:
        """Create, update or restore items, making room for them. Only `id` is required.

        `files` may hold paths, which are copied in.
        """
        plain = _plain(declarations)
        return self._write(lambda: placement(plain, actor, acknowledges, batch_id), now)

    def notify(
        self,
        text: str,
        actor: str = "agent",
        now: When = None,
        batch_id: str | None = None,
        acknowledges: Sequence[str] = (),
        **fields: object,
    ) -> Json:
        """Report something as a new item, with a made-up id. `fields` are placed too.

        The text is the title, or the summary if a title is given.
        """

        def build() -> Request:
            if own := {"id", "relation"}.intersection(fields):
                raise invalid(min(own), "cannot be given: each report is a new item. Use `place`.")
            if fields.get("title") and fields.get("summary"):
                raise invalid("text", "has no place beside a title and a summary; leave one out.")
            checks.text(text, "text", checks.MAX_BODY)
            name = "summary" if fields.get("title") else "title"
            declaration = _plain({**fields, name: text, "id": _report_id(batch_id)})
            return placement(declaration, actor, acknowledges, batch_id)

        return self._write(build, now)

    def done(
        self,
        id: str,
        summary: str | None = None,
        actor: str = "agent",
        now: When = None,
        batch_id: str | None = None,
        acknowledges: Sequence[str] = (),
        **fields: object,
    ) -> Json:
        """Mark an item (by id or number) done, and drop what it asked. `fields` are placed too."""
        item = self._id_of(id)
        given = fields if summary is None else {"summary": summary, **fields}
        finished = {"id": item, "relation": f"supersedes:{item}", "kind": "done"}
        return self.place(
            {**given, **finished, **dict.fromkeys(ASKING_FIELDS)},
            actor,
            now,
            batch_id,
            acknowledges,
        )

    def withdraw(
        self,
        id: str | Sequence[str],
        reason: str | None = None,
        actor: str = "agent",
        now: When = None,
        batch_id: str | None = None,
    ) -> Json:
        """Take an item (by id or number) and its descendants off show; or several, all or none."""
        ids = [self._id_of(name) for name in _one_or_more(id)]
        distinct = [name for place, name in enumerate(ids) if name not in ids[:place]]
        gone = [{"id": name, "relation": "withdraw", "reason": reason} for name in distinct]
        return self.place(gone, actor, now, batch_id)

    def ask(
        self,
        question: str,
        *,
        weight: str = "high",
        actor: str = "agent",
        timeout: float = 600.0,
        cancelled: Callable[[], bool] = lambda: False,
        placed: Callable[[Json], None] = lambda receipt: None,
        **fields: object,
    ) -> Json:
        """Block until the person answers, and take the question off show however this ends.

        `fields` are the item's: `summary`, `body`, `link`, `files`, `choices`, `multiple`, `draft`.
        `placed` is given the receipt before the wait begins. A refusal is raised.

        `status` is answered, timeout, cancelled or withdrawn. `answer` is the person's text or
        None, `picked` lists their choices, and `choice` says whether the answer is just those.
        `draft` is the draft as they left it, and `item` is the question's id. If the person took
        the question away, `status` is withdrawn, and `act` is dismissed or done.
        """
        from fold.gateway.sdk import asking

        return asking.ask(self.backend, question, fields, weight, actor, timeout, cancelled, placed)

    def review(
        self,
        tool: str,
        arguments: Mapping[str, object],
        *,
        key: str | None = None,
        description: str | None = None,
        editable: bool = True,
        actor: str = "agent",
        timeout: float = 3600.0,
        channels: Sequence[str] = (),
        weight: str = "high",
        cancelled: Callable[[], bool] = lambda: False,
    ) -> Json:
        """Show a tool call whole, and block until the person has decided on it.

        `decision` is approve or edit, with the `arguments` to use; or reject, with a `reason`.
        Whatever is no answer rejects it, and `status` says which. With a `key`, the question
        outlives this process, and the same call after a restart gets its answer, once.
        With `channels`, only a tap on one of those approves.
        """
        from fold.gateway.sdk.reviewing import Call, review_all

        call = Call(tool, arguments, key, description, editable)
        return review_all(self.backend, [call], actor, timeout, channels, weight, cancelled)[0]

    def signal(
        self, event: str, actor: str = "agent", now: When = None, batch_id: str | None = None
    ) -> Json:
        """Withdraw every item that expires `on:` this event."""
        name = new_batch_id("signal", batch_id)
        return self._write(lambda: signal_request(name, event, actor), now)

    def observe(
        self, observation: Mapping[str, object], actor: str = "agent", now: When = None
    ) -> Json:
        """Store what a source said, once for each id."""
        plain = dict(observation) if isinstance(observation, Mapping) else observation
        return self._write(lambda: observe_request(plain, actor), now)

    def observations(self, after: int = 0, limit: int | None = None) -> Json:
        """Those that no declaration has cited and no batch has acknowledged, oldest first.

        `after` and `limit` are as for `history`.
        """
        check_limit(limit)
        return self.backend.observations(after, limit)

    def annotate(
        self, item: str | None, text: str, batch_id: str | None = None, now: When = None
    ) -> Json:
        """Save the person's words on an item (by id or number) as it now reads, or on no item."""
        return self.backend.annotate(new_batch_id("note", batch_id), item, text, now)

    def append(self, text: str, batch_id: str | None = None, now: When = None) -> Json:
        return self.annotate(None, text, batch_id, now)

    def dismiss(
        self,
        items: str | Sequence[str],
        done: bool = False,
        now: When = None,
        batch_id: str | None = None,
    ) -> Json:
        """As the person: take items (by id or number) off the board, and tell their owners.

        This and the person's other acts return `items`, `kept`, `until`, and what Fold `said`.
        """
        return self._act("dismiss", now, batch_id, items=_one_or_more(items), done=done)

    def clear(self, now: When = None, batch_id: str | None = None) -> Json:
        """As the person: dismiss all that is done or FYI, and that they have been shown."""
        return self._act("clear", now, batch_id)

    def undo(self, now: When = None, batch_id: str | None = None) -> Json:
        """As the person: take back their latest act, on whichever channel they made it."""
        return self._act("undo", now, batch_id)

    def snooze(
        self, item: str, until: str | None = None, now: When = None, batch_id: str | None = None
    ) -> Json:
        """As the person: put an item off. `until` is like `2h` or `friday 9am`; else an hour."""
        return self._act("snooze", now, batch_id, item=item, until=until)

    def mute(
        self,
        actor: str | None = None,
        until: str | None = None,
        now: When = None,
        batch_id: str | None = None,
    ) -> Json:
        """As the person: hold a sender's rings until unmuted, or everyone's for an hour."""
        return self._act("mute", now, batch_id, owner=actor, until=until)

    def unmute(
        self, actor: str | None = None, now: When = None, batch_id: str | None = None
    ) -> Json:
        return self._act("unmute", now, batch_id, owner=actor)

    def state(self, now: When = None, at: int | None = None) -> Json:
        """The state view, now or as it was after event `at`."""
        return self.backend.state(now, at)

    def items(self, actor: str | None = None, now: When = None) -> Json:
        """A short row for each active item, or each of one actor's, as `fold list --json` has."""
        _check_names(actor=actor)
        return self.backend.items(actor, now)

    def search(
        self,
        words: str,
        since: str | date | None = None,
        actor: str | None = None,
        limit: int = USUAL_RESULTS,
        now: When = None,
    ) -> Json:
        """The latest items that hold all the words, past ones too, and the `total` of them.

        `since` is a date, a time, or a length such as `3d`. In a long log, `total` is None if
        there are more than `limit` and the search stopped before it had counted them.
        """
        checks.text(words, "words", checks.MAX_TITLE)
        _check_names(actor=actor)
        if type(limit) is not int or not 1 <= limit <= MOST_RESULTS:
            raise invalid("limit", f"must be a whole number from 1 to {MOST_RESULTS}.")
        return self.backend.search(words, None if since is None else str(since), actor, limit, now)

    def open_file(self, entry: Mapping[str, object]) -> BinaryIO:
        """The content of one of an item's `files`, as the state lists them."""
        digest = entry.get("sha256") if isinstance(entry, Mapping) else None
        if not isinstance(digest, str) or len(digest) != 64 or digest.strip("0123456789abcdef"):
            raise invalid("entry", "must be one of an item's `files`, with its sha256.")
        return self.backend.open_file(dict(entry))

    def feedback(
        self,
        actor: str | None = None,
        item: str | None = None,
        wait: float = 0,
        now: When = None,
        after: int = 0,
        limit: int | None = None,
    ) -> Json:
        """Annotations not yet acknowledged. If there are none, wait up to `wait` seconds.

        `after` and `limit` are as for `history`.
        """
        check_limit(limit)
        _check_names(actor=actor, item=item)
        return await_feedback(self.backend, actor, item, wait, lambda: False, now, after, limit)

    def history(
        self,
        batch: str | None = None,
        item: str | None = None,
        after: int = 0,
        limit: int | None = None,
    ) -> Json:
        """Accepted records, oldest first: all, the one with a batch id, or an item's.

        With `after`, only those that follow that event. With `limit`, one page of at most so many:
        its `next_after` is the `after` of the next page, or None if nothing was left out.
        """
        check_limit(limit)
        _check_names(batch=batch, item=item)
        if batch is not None and item is not None:
            raise invalid("history", "takes a batch id or an item, not both.")
        return self.backend.history(batch, item, after, limit)

    def _id_of(self, name: str) -> str:
        """An item that is not found goes on by its name, for the kernel to refuse."""
        if not isinstance(name, str) or name.strip("#0123456789. "):
            return name  # it is no number
        found = find_item(self.backend, name)
        return found.id if found else name

    def _act(self, verb: str, now: When, batch_id: str | None, **fields: object) -> Json:
        try:
            body: Any = checks.plain_json({**fields, "batch_id": new_batch_id("act", batch_id)})
        except FoldError as error:
            return error.refusal()
        return self.backend.act(verb, body, now)

    def _write(self, build: Callable[[], Request], now: When) -> Json:
        try:
            request = build()
        except FoldError as error:
            return error.refusal()
        if self._home.url is None and not self._home.stands_in_line:
            wait_for(tickets(self._home))  # or an earlier command could undo this write
        return self.backend.write(request, now)


def ask(store: FoldStore, question: str, **how: Any) -> Json:
    """The same as `store.ask`."""
    return store.ask(question, **how)


def find_item(backend: StoreBackend, name: str) -> Item | None:
    """The item with this id or number, whatever its status."""
    return backend.read_items(ItemQuery((name,))).named(name)


def await_feedback(
    backend: StoreBackend,
    actor: str | None,
    item: str | None,
    wait: float,
    cancelled: Callable[[], bool],
    now: When = None,
    after: int = 0,
    limit: int | None = None,
) -> Json:
    deadline, view = time.monotonic() + wait, backend.feedback(actor, item, now, after, limit)

    def found() -> bool:
        nonlocal view
        view = backend.feedback(actor, item, now, after, limit)
        return bool(view["annotations"])

    if wait > 0 and not view["annotations"]:
        backend.watch(found, deadline, cancelled)
    return view


def _one_or_more(names: Any) -> list[Any]:
    """Anything else goes on as one name, for the kernel to refuse."""
    return list(names) if isinstance(names, list | tuple) and names else [names]


def _report_id(batch_id: str | None) -> str:
    """A new one each time, but the same for a retry."""
    seed = os.urandom(12)
    if batch_id is not None:
        from hashlib import sha256  # slow to load, and most reports need none

        seed = sha256(checks.text(batch_id, "batch_id", checks.MAX_NAME).encode()).digest()[:12]
    return "n-" + "".join(_ID_LETTERS[byte % len(_ID_LETTERS)] for byte in seed)


def _plain(value: Any, depth: int = 0) -> Any:
    """A batch, a declaration or a list of them, with each path among its `files` as text."""
    if depth > 3 * MAX_DEPTH:
        return value  # for the kernel to refuse
    if isinstance(value, list | tuple):
        return [os.fspath(v) if isinstance(v, os.PathLike) else _plain(v, depth + 1) for v in value]
    if not isinstance(value, Mapping):
        return value
    holders = (key for key in ("declarations", "children", "files") if key in value)
    return {**value, **{key: _plain(value[key], depth + 1) for key in holders}}


def _check_names(**names: object) -> None:
    for target, name in names.items():
        if not isinstance(name, str | None):
            raise invalid(target, "must be a string.")
