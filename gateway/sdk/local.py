"""A home whose log this process can reach by itself.

`fold commit` loads this module, so each method imports what only it needs.
"""

from __future__ import annotations

import time
from contextlib import ExitStack, suppress
from datetime import datetime, tzinfo
from functools import partial
from typing import TYPE_CHECKING, BinaryIO

from fold.gateway.base.wake import gateway_running
from fold.gateway.sdk.paging import LONGEST_PAGE, NEXT, whole
from fold.gateway.sdk.preparing import Preparer
from fold.gateway.store.journal import check_event, position
from fold.gateway.store.log import GIVE_WAY
from fold.kernel.errors import FoldError, Json, excerpt
from fold.kernel.ownership import NOTES_LINGER, covers, forbidden
from fold.kernel.requests import Request, annotate_request, observe_request
from fold.kernel.snapshot import take_snapshot
from fold.kernel.values import replace

if TYPE_CHECKING:
    from collections.abc import Callable, Iterator, Sequence
    from pathlib import Path

    from fold.gateway.base.masking import Secrets
    from fold.gateway.sdk.attaching import LocalFile
    from fold.gateway.sdk.backend import When
    from fold.gateway.sdk.items_view import ItemQuery, ItemsView
    from fold.gateway.sdk.preparing import Paths
    from fold.gateway.store.index import Index
    from fold.gateway.store.journal import Journal
    from fold.kernel.annotations import Annotation
    from fold.kernel.model import Item

    Entries = tuple[list[tuple[int, Json]], int | None]  # each with its event; the window's end

_LOOK_EVERY = 0.05  # seconds
_TOGETHER = 100  # observations in one hold of the lock


class LocalBackend:
    """The `StoreBackend` that reads and writes the log directly."""

    def __init__(self, journal: Journal) -> None:
        self.journal, self._home = journal, journal.home
        self._preparer = Preparer(self._home)

    def write(self, request: Request, now: When = None) -> Json:
        try:
            moment, request = self._home.moment(now), self._prepared(request)
        except FoldError as error:
            return error.refusal()
        tidy = _expired if request.command == "place" else None
        receipt = self._preparer.supply(
            lambda: self.journal.write(request, moment, tidy), self._copy_in
        )
        if read := receipt.get("acknowledged"):
            self._forget_private(read)
        return receipt

    def observe_each(self, observations: Sequence[Json], actor: str, now: datetime) -> list[Json]:
        """A receipt or a refusal for each. They share a lock and a sync, a few at a time."""
        receipts, secrets = list[Json](), self._home.secrets()

        def prepared(observation: Json) -> Request | Json:
            try:
                return self._prepared(observe_request(observation, actor), secrets)
            except FoldError as error:
                return error.refusal()

        for start in range(0, len(observations), _TOGETHER):
            some = [*map(prepared, observations[start : start + _TOGETHER])]
            sound = [each for each in some if isinstance(each, Request)]
            written = iter(self.journal.write_all(sound, now))
            receipts += (next(written) if isinstance(each, Request) else each for each in some)
        return receipts

    def attach(self, paths: Paths) -> list[Json]:
        return self._preparer.attach(paths)

    def open_file(self, entry: Json) -> BinaryIO:
        return self._home.blobs.open(entry["sha256"])

    def place_if(
        self, wanted: ItemQuery, build: Callable[[ItemsView], Request | None], patience: float = 0
    ) -> Json | None:
        now = self._home.moment(None)

        def built(index: Index) -> Request | None:
            request = build(_read_items(index, wanted))
            return request and self._prepared(request)

        return self._preparer.supply(lambda: self.journal.write_if(built, now), self._copy_in)

    def place_unless_changed(
        self, request: Request, wanted: ItemQuery, since: int, now: datetime
    ) -> Json:
        """The gateway's half of a remote `place_if`, whose caller looked after event `since`."""
        from fold.gateway.sdk.items_view import take_items_view

        request = self._prepared(request)

        def check(index: Index) -> Request:
            then = position(index, since)
            saw, sees = take_items_view(then, then.named, wanted), _read_items(index, wanted)
            same = (saw.items, saw.notes) == (sees.items, sees.notes)
            if not same and not index.recorded(request.batch_id):  # a retry gets its receipt
                message = f"What was read has changed since event {since}; read it again."
                raise FoldError("changed", message, last_event_seq=sees.event_seq)
            return request

        receipt = self.journal.write_if(check, now)
        assert receipt is not None
        return receipt

    def annotate(
        self, batch_id: str, item: str | None, text: str, now: When, *, as_shown: bool = False
    ) -> Json:
        def find(index: Index) -> Item | None:
            return index.now.named(item) if item and isinstance(item, str) else None

        found, seen = self.journal.read(find), None
        if found and as_shown:
            from fold.gateway.delivery.shown import version_seen
            from fold.gateway.store.ledger import Ledger

            shown = Ledger(self._home, self.journal.warn).shown(found.id)
            seen = self.journal.read(lambda index: version_seen(index, found, shown, None))
        try:  # an item that is not found goes on by its name, for the kernel to refuse
            request = annotate_request(batch_id, found.id if found else item, text, seen=seen)
        except FoldError as error:
            return error.refusal()
        return self.write(request, now)

    def act(self, verb: str, body: Json, now: When) -> Json:
        from fold.gateway.base.config_file import read_source
        from fold.gateway.config.reader import preferences
        from fold.gateway.sdk.acting import carry_out

        try:
            moment = self._home.moment(now)
        except FoldError as error:
            return error.refusal()
        return carry_out(self.journal, verb, body, moment, preferences(read_source(self._home)))

    def state(self, now: When, at: int | None) -> Json:
        view = self._state(now, at, lazy=False)
        assert isinstance(view, dict)
        return view

    def state_to_send(self, now: When, at: int | None) -> Json | Iterator[str]:
        """The same; or, if it is long, the pieces of its JSON."""
        return self._state(now, at, lazy=True)

    def _state(self, now: When, at: int | None, *, lazy: bool) -> Json | Iterator[str]:
        from fold.kernel.views import state_view

        moment = self._home.moment(now)

        def view(index: Index) -> Json | Iterator[str]:
            # The person's wishes are kept only as they now stand.
            state = index.now if at is None else position(index, at)
            wishes = index.preferences(moment) if at is None else None
            snapshot = take_snapshot(state)
            if not (lazy and (snapshot.left_out or len(snapshot.items) > LONGEST_PAGE)):
                return state_view(state, snapshot, moment, wishes)
            from fold.gateway.sdk.spooling import drained, spooled

            return drained(spooled(state_view(state, snapshot, moment, wishes, lazy=True)))

        return self.journal.read(view)

    def feedback(
        self,
        actor: str | None,
        item: str | None,
        now: When = None,
        after: int = 0,
        limit: int | None = None,
    ) -> Json:
        from fold.kernel.views import feedback_view

        moment, scope = self._home.moment(now), self._home.scope
        if scope is not None and actor is not None and not covers(scope, actor):
            raise forbidden(scope, f"The feedback of {excerpt(actor)!r}", "owner")
        lately = moment - NOTES_LINGER if (actor or scope) and item is None else None
        only: Item | None = None
        wishes: Json = {}

        def pending(index: Index, after: int) -> Entries:
            nonlocal only, wishes
            only = None if item is None else index.now.find(item)
            wishes, name = index.preferences(moment).view(), only.id if only else None
            notes, end = index.now.notes_after(after, lately)
            if any(note.private for note in notes):
                from fold.gateway.store.private_replies import revealed

                notes = [revealed(self._home, note, actor or scope) for note in notes]
            view = feedback_view(
                index.now, moment, actor=actor, item=name, scope=scope, among=notes
            )
            return [(note["event_seq"], note) for note in view["annotations"]], end

        view = self._listed("annotations", pending, after, limit)
        # An id that has changed hands may still hold replies for its earlier owner.
        if scope and only and not covers(scope, only.owner) and not (view["annotations"] or after):
            raise forbidden(scope, f"The item {only.id!r}", only.id)
        return view | ({"user": wishes} if any(wishes.values()) else {})

    def items(self, actor: str | None, now: When) -> Json:
        from fold.gateway.sdk.listing import board_rows

        moment, zone = self._home.moment(now), self._zone()
        return self.journal.read(lambda index: board_rows(index, moment, zone, actor))

    def search(
        self, words: str, since: str | None, actor: str | None, limit: int, now: When
    ) -> Json:
        from fold.gateway.sdk.listing import found_rows, parse_since

        moment, zone = self._home.moment(now), self._zone()
        start = None if since is None else parse_since(since, moment, zone, self._home.localize)
        return self.journal.read(
            lambda index: found_rows(
                index, moment, zone, words, since=start, actor=actor, limit=limit
            )
        )

    def history(
        self, batch: str | None, item: str | None, after: int, limit: int | None = None
    ) -> Json:
        def find(index: Index, after: int) -> Entries:
            if batch is not None:
                records, end = [record] if (record := index.recorded(batch)) else [], None
            else:
                records, end = index.window(
                    after, None if item is None else index.now.find(item).id, limit
                )
            return [(r["event_seq"], r) for r in records if r["event_seq"] > after], end

        return self._listed("records", find, after, limit)

    def observations(self, after: int = 0, limit: int | None = None) -> Json:
        def unhandled(index: Index, after: int) -> Entries:
            found, end = index.now.unhandled_after(after)
            return [(seen.event_seq, seen.body) for seen in found], end

        return self._listed("observations", unhandled, after, limit)

    def _listed(
        self, name: str, find: Callable[[Index, int], Entries], after: int, limit: int | None
    ) -> Json:
        """A page of a list, or with no `limit` all of it. The log is let go after each window."""

        def checked(after: int, index: Index) -> Entries:
            check_event(index, after)  # a reader that is ahead of the log has another log in mind
            return find(index, after)

        def window(after: int) -> Entries:
            found, end = self.journal.read(partial(checked, after))
            if end is not None:
                time.sleep(GIVE_WAY)
            return found, end

        def page(after: int) -> Json:
            found, end = window(after)
            while not found and end is not None:  # that window had nothing for this reader
                found, end = window(end)
            if limit is not None and len(found) > limit:
                found, end = found[:limit], found[limit - 1][0]
            return {name: [entry for _, entry in found], NEXT: end}

        return whole(name, page, after) if limit is None else page(after)

    def read_items(self, wanted: ItemQuery) -> ItemsView:
        def read(index: Index) -> ItemsView:
            view, now = _read_items(index, wanted), self._home.moment(None)
            if not wanted.pending or view.notes:
                return view
            notes, _ = index.now.notes_after(0, now - NOTES_LINGER)
            wishes = index.preferences(now).view()
            return view._replace(no_feedback=not notes and not any(wishes.values()))

        return self.journal.read(read)

    def watch(
        self,
        done: Callable[[], bool],
        deadline: float,
        cancelled: Callable[[], bool],
        item: str | None = None,
    ) -> bool:
        stamp = object()
        while not cancelled():
            if stamp != (stamp := self.journal.stamp()) and done():
                return True
            if not time.monotonic() < deadline:
                return True
            time.sleep(_LOOK_EVERY)
        return False

    def moment(self, now: When) -> datetime:
        moment = self._home.moment(now)
        return moment.astimezone(self._zone()) if now is None else moment

    def language(self) -> str:
        from fold.gateway.base.config_file import locale_language, read_setting
        from fold.renderers.words import LANGUAGES

        with suppress(FoldError):  # a broken config is no reason to lose a report
            if (lang := read_setting(self._home, "lang")) in LANGUAGES:
                return str(lang)
        return locale_language()

    def actor(self, name: str) -> str:
        return name

    def delivering(self) -> bool:
        return self._home.served or gateway_running(self._home)

    def check_approver(self, channel: str) -> None:
        from fold.gateway.base.config_file import read_source
        from fold.gateway.config.channels import check_approver

        check_approver(read_source(self._home), channel)

    def files_of(self, note: Annotation) -> list[Path]:
        return [self._home.path / file["path"] for file in note.attachments or ()]

    def scratch(self, *, make: bool = False) -> Path:
        folder = self._home.run / "hooks"
        if make:
            self._home.folder(self._home.run)
            self._home.folder(folder)
        return folder

    def _forget_private(self, acknowledged: list[str]) -> None:
        for note in self.journal.read(lambda index: [*map(index.now.annotation, acknowledged)]):
            if note and note.private:
                from fold.gateway.store.private_replies import forget

                forget(self._home, note)

    def _zone(self) -> tzinfo | None:
        with suppress(FoldError):  # the config may be broken, and the instant is right anyway
            return self._home.zone()
        return None

    def _prepared(self, request: Request, secrets: Secrets | None = None) -> Request:
        return replace(self._preparer.prepare(request, secrets), scope=self._home.scope)

    def _copy_in(self, files: list[LocalFile]) -> None:
        """Copy files into the home. If one cannot be read, none is kept."""
        blobs = self._home.blobs
        with ExitStack() as stack:
            uploads = [stack.enter_context(blobs.receiving()) for _ in files]
            for file, upload in zip(files, uploads, strict=True):
                for piece in file.pieces():
                    upload.write(piece)
            for upload in uploads:
                blobs.keep(upload)


def _read_items(index: Index, wanted: ItemQuery) -> ItemsView:
    from fold.gateway.sdk.items_view import take_items_view

    return take_items_view(index.now, index.now.named, wanted)


def _expired(index: Index, now: datetime) -> Request | None:
    """The batch that withdraws expired items, in case no gateway has run to do so."""
    from fold.gateway.store.sweeping import tidy_batch

    return tidy_batch(index, now, None)
