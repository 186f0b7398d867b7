"""What the SDK and the commands ask of a home, be it on this machine or behind a URL."""

from __future__ import annotations

import os
from datetime import datetime
from typing import TYPE_CHECKING, BinaryIO, Protocol

from fold.kernel.errors import FoldError, Json
from fold.kernel.requests import Request, place_request

if TYPE_CHECKING:
    from collections.abc import Callable, Sequence
    from pathlib import Path

    from fold.gateway.sdk.items_view import ItemQuery, ItemsView
    from fold.gateway.sdk.preparing import Paths
    from fold.kernel.annotations import Annotation

When = datetime | str | None  # None: by the home's own clock
ASKING_FIELDS = ("choices", "multiple", "draft")  # which an item that is done has no use for
ASK_PREFIX, PERMIT_PREFIX = "ask-", "permit-"  # of the items that someone is blocked on
USUAL_RESULTS, MOST_RESULTS = 20, 1000  # of a search
MOST_DISMISSED = 500  # items at once
LONGEST_TIME = 100  # code points, for the words that say when a snooze or a mute ends


class StoreBackend(Protocol):
    """A write returns its receipt or its refusal. Every other failure is a `FoldError`."""

    def write(self, request: Request, now: When = None) -> Json:
        """A commit, a placement, a signal or an observation.

        Its secrets are masked, and any path among its `files` is attached.
        """

    def attach(self, paths: Paths) -> list[Json]:
        """The entries for an item's `files`. Raises the refusal of a path.

        Nothing is written yet: a file is copied in when a write through this backend names it.
        """

    def open_file(self, entry: Json) -> BinaryIO:
        """The content of one of an item's `files`, to be read in pieces."""

    def place_if(
        self,
        item_query: ItemQuery,
        build: Callable[[ItemsView], Request | None],
        patience: float = 0,
    ) -> Json | None:
        """Write the placement that `build` makes, unless what it saw has changed meanwhile.

        Then `build` is run again. An outage of up to `patience` seconds is waited out.
        """

    def annotate(
        self, batch_id: str, item: str | None, text: str, now: When, *, as_shown: bool = False
    ) -> Json:
        """Save a note. With `as_shown`, it answers the item as it last rang or was briefed."""

    def act(self, verb: str, body: Json, now: When) -> Json:
        """One of the person's own acts, such as `dismiss`. `body` is that of its HTTP route."""

    def state(self, now: When, at: int | None) -> Json: ...

    def feedback(
        self,
        actor: str | None,
        item: str | None,
        now: When = None,
        after: int = 0,
        limit: int | None = None,
    ) -> Json:
        """For `after` and `limit`, here and in the other lists, see `paging`."""

    def items(self, actor: str | None, now: When) -> Json: ...

    def search(
        self, words: str, since: str | None, actor: str | None, limit: int, now: When
    ) -> Json: ...

    def history(
        self, batch: str | None, item: str | None, after: int, limit: int | None = None
    ) -> Json: ...

    def observations(self, after: int = 0, limit: int | None = None) -> Json: ...

    def read_items(self, item_query: ItemQuery) -> ItemsView: ...

    def watch(
        self,
        done: Callable[[], bool],
        deadline: float,
        cancelled: Callable[[], bool],
        item: str | None = None,
    ) -> bool:
        """Run `done` now and after each write, until it is true or the monotonic `deadline`.

        Returns False if it was cancelled. With `item`, writes about other items may be passed over.
        """

    def moment(self, now: When) -> datetime:
        """The time that a caller gave, or the present in the person's time zone."""

    def language(self) -> str: ...

    def actor(self, name: str) -> str:
        """The actor under which one of this caller's sessions, called `name`, may write."""

    def delivering(self) -> bool:
        """Whether a gateway is running, so that what is urgent rings."""

    def check_approver(self, channel: str) -> None:
        """Raises unless the channel has signed buttons, and knows who pressed them."""

    def files_of(self, note: Annotation) -> Sequence[Path]:
        """The paths of the files that came with a reply, fetched to this machine if need be."""

    def scratch(self, *, make: bool = False) -> Path:
        """The folder in which the hooks of this machine leave marks for each other."""


def accepted(result: Json) -> Json:
    """The result of a call, unless it is a refusal: that is raised."""
    if result.get("accepted") is False:
        raise FoldError(**result["error"])
    return result


def new_batch_id(kind: str = "note", given: str | None = None) -> str:
    """The id that the caller has `given`, or else a random one."""
    return f"{kind}-{os.urandom(8).hex()}" if given is None else given


def placement(
    declarations: object, actor: str, acknowledges: Sequence[str] = (), batch_id: str | None = None
) -> Request:
    name = new_batch_id("place", batch_id)
    return place_request(name, declarations, actor, acknowledges, shorten)


def shorten(text: str, limit: int) -> str:
    """Cut text to `limit` code points, the ellipsis included."""
    if len(text) <= limit:
        return text
    from fold.renderers.cutting import shorten as cut

    return cut(text, lambda start: len(start) <= limit)
