"""Renderings for a command or a tool, made here or by the gateway at a URL."""

import json
import re
from base64 import b64decode, b64encode
from collections.abc import Callable, Iterable
from contextlib import AbstractContextManager, closing
from typing import TYPE_CHECKING, NamedTuple, Protocol

from fold.gateway.base.config_file import read_source
from fold.gateway.config.reader import preferences
from fold.gateway.config.renderers import renderer_traits
from fold.gateway.rendering.codec import error_json, read_artifact, read_error
from fold.gateway.rendering.job import RenderJob
from fold.gateway.rendering.runner import RenderRunner
from fold.gateway.sdk.backend import StoreBackend, When
from fold.gateway.sdk.local import LocalBackend
from fold.gateway.store.index import Index
from fold.gateway.store.journal import Journal, position
from fold.gateway.store.ledger import Ledger
from fold.gateway.store.ledger_entries import Entries
from fold.gateway.store.ledger_rows import TERMINAL, LastReading
from fold.kernel.diff import diff_view
from fold.kernel.document import Marks, write
from fold.kernel.errors import FoldError, Json
from fold.kernel.snapshot import Snapshot, take_pair, take_snapshot
from fold.kernel.values import dataclass, field, replace
from fold.kernel.views import state_view
from fold.renderers.api import Artifact
from fold.renderers.overview.view import View

if TYPE_CHECKING:
    from fold.gateway.sdk.remote import RemoteBackend

OpenRunner = Callable[[], AbstractContextManager[RenderRunner]]


class RenderOptions(NamedTuple):
    now: When = None
    lang: str | None = None
    budget: int | None = None
    item: str | None = None  # an id or a number
    diff_from: int | None = None
    whole: bool = False  # for `brief`: the whole board, and not only what is new
    rest: bool = False  # for `brief`: what the last brief had no room for


@dataclass(slots=True)
class Overview:
    """The state, its diff and its pictures. After a `failure`, only what was made before it."""

    state: Json
    facts: Json  # for overview.json
    diff: Json | None = None
    files: dict[str, bytes] = field(default_factory=dict)  # each page, as HTML and as PNG
    warnings: tuple[str, ...] = ()
    failure: FoldError | None = None

    def to_json(self) -> Json:
        files = {name: b64encode(data).decode() for name, data in self.files.items()}
        views = {"state": self.state, "facts": self.facts, "diff": self.diff, "files": files}
        return views | {"warnings": list(self.warnings), "failure": error_json(self.failure)}


class RenderBackend(Protocol):
    def artifact(
        self, name: str, options: RenderOptions, accepts: tuple[str, ...] = ()
    ) -> Artifact: ...

    def brief(self, options: RenderOptions) -> Artifact:
        """The news since the last brief in a terminal. It counts as read."""

    def overview(
        self, options: RenderOptions, at: int | None = None, view: View | FoldError | None = None
    ) -> Overview:
        """With no `view`, the options imply one. One that could not be read is the `failure`."""


def open_render_backend(
    backend: StoreBackend, open_runner: OpenRunner | None = None
) -> RenderBackend:
    if isinstance(backend, LocalBackend):
        return LocalRenderBackend(backend.journal, open_runner)
    from fold.gateway.sdk.remote import RemoteBackend

    assert isinstance(backend, RemoteBackend)
    return RemoteRenderBackend(backend)


class LocalRenderBackend:
    def __init__(self, journal: Journal, open_runner: OpenRunner | None = None) -> None:
        self._journal, self._home, self._open_runner = journal, journal.home, open_runner

    def artifact(
        self, name: str, options: RenderOptions, accepts: tuple[str, ...] = ()
    ) -> Artifact:
        job = replace(self._job(name, options), accepts=accepts)
        with self._renders(browser=renderer_traits(name).browser) as renders:
            return renders.render(job).artifact

    def brief(self, options: RenderOptions, *, by_person: bool = True) -> Artifact:
        reader = None if options.item or options.whole else TERMINAL
        job = replace(
            self._job("brief", options), reader=reader, rest="*" if options.rest else None
        )
        with self._renders(browser=False) as renders:
            made = renders.render(job)
        seq, items = made.snapshot.head.event_seq, made.artifact.document.items

        def note(entries: Entries) -> None:
            entries.show(TERMINAL, items, seq, noticed=True)
            if job.reader:
                entries.read(job.reader, "brief", LastReading(seq, job.now, items))
            for name, bookmark in made.bookmarks:
                entries.read(TERMINAL, name, bookmark)

        try:
            if seq and by_person:
                Ledger(self._home, self._journal.warn).write(note)
        except FoldError as error:
            why = "" if self._home.served else error.message  # which names a path
            warning = f"The next brief will repeat this one. {why}".strip()
            return replace(made.artifact, warnings=(*made.artifact.warnings, warning))
        return made.artifact

    def overview(
        self, options: RenderOptions, at: int | None = None, view: View | FoldError | None = None
    ) -> Overview:
        from fold.renderers.overview.render import draw, implied_view

        now = self._home.moment(options.now)

        def read(index: Index) -> tuple[str | None, Snapshot, Snapshot | FoldError | None, Json]:
            item, snapshot, base = _both_ends(index, at, options)
            source = index.now if at is None else position(index, at)
            return item, snapshot, base, state_view(source, snapshot, now)

        item, snapshot, base, state = self._journal.read(read)
        made = Overview(state, {**_position("source", snapshot), "now": state["now"]})
        try:
            if isinstance(base, FoldError):
                raise base
            if base:
                made.facts |= _position("base", base)
                made.diff = diff_view(base, snapshot, now)
            with self._renders(browser=True) as renders:
                request = renders.request(RenderJob("overview", now, options.lang, options.budget))
                request = replace(request, snapshot=snapshot, base=base, item=item)
                if isinstance(view, FoldError):
                    raise view
                view = view or implied_view(request)
                made.facts["view"] = view.to_json()
                drawing = draw(request, view)
        except FoldError as error:
            made.failure = error
            return made
        for name, page in drawing.pages.items():
            made.files |= {f"{name}.html": page.html.encode(), f"{name}.png": page.png}
        made.warnings, selection = drawing.warnings, drawing.selection
        made.facts |= {
            "shown_ids": list(selection.shown),
            "omitted_ids": selection.omitted,
            "hidden_change_ids": selection.hidden_changes,
            "hidden_pending_ids": selection.hidden_pending,
            "images": [f"{name}.png" for name in drawing.pages],
            "missing_glyphs": drawing.missing_glyphs,
        }
        return made

    def _job(self, name: str, options: RenderOptions) -> RenderJob:
        now = self._home.moment(options.now)
        return RenderJob(name, now, options.lang, options.budget, options.item, options.diff_from)

    def _renders(self, *, browser: bool) -> AbstractContextManager[RenderRunner]:
        if self._open_runner:
            return self._open_runner()
        reader = preferences(read_source(self._home))
        renders = RenderRunner(self._journal, Ledger(self._home, self._journal.warn), reader)
        if browser:
            from fold.gateway.rendering.warm_browser import borrow_camera

            borrow_camera(self._home, renders.resources)
        return closing(renders)


class RemoteRenderBackend:
    """The gateway has the browser, the voice and the person's settings."""

    def __init__(self, remote: "RemoteBackend") -> None:
        self._remote = remote

    def artifact(
        self, name: str, options: RenderOptions, accepts: tuple[str, ...] = ()
    ) -> Artifact:
        more = {"renderer": name, "accept": ",".join(accepts) or None}
        return _received(self._remote.read("artifact", slow=True, **_query(options), **more))

    def brief(self, options: RenderOptions) -> Artifact:
        more: Json = {"all": options.whole or None, "rest": options.rest or None}
        return _received(self._remote.read("show", {}, **_query(options), **more))

    def overview(
        self, options: RenderOptions, at: int | None = None, view: View | FoldError | None = None
    ) -> Overview:
        # For a view that could not be read, null fails at the same step, and the state still comes.
        text = view and json.dumps(view.to_json() if isinstance(view, View) else None)
        sent = self._remote.read("overview", slow=True, **_query(options), at=at, view=text)
        failure = read_error(sent["failure"])
        if failure and failure.code == "invalid_view" and isinstance(view, FoldError):
            failure = view
        _check_names(sent["files"])
        files = {name: b64decode(data) for name, data in sent["files"].items()}
        warnings = tuple(sent["warnings"])
        return Overview(sent["state"], sent["facts"], sent["diff"], files, warnings, failure)


def as_text(artifact: Artifact, marks: Marks) -> str:
    if artifact.text is not None:
        return artifact.text
    return write(artifact.document.title_inline(), marks)


def _query(options: RenderOptions) -> Json:
    from fold.gateway.sdk.remote import sendable

    given = {name: getattr(options, name) for name in ("lang", "budget", "item", "diff_from")}
    return given | {"now": sendable(options.now)}


def _received(sent: Json) -> Artifact:
    _check_names(file["name"] for file in sent["files"])
    return read_artifact(sent)


def _check_names(names: Iterable[str]) -> None:
    """The files are written on this machine, and must stay in the folder that the caller chose."""
    if not all(re.fullmatch(r"\w[\w .-]*", name) for name in names):
        raise FoldError("render_failed", "The gateway named a file that cannot be written here.")


def _position(which: str, snapshot: Snapshot) -> Json:
    head = snapshot.head
    return {f"{which}_event_seq": head.event_seq, f"{which}_revision": head.revision}


def _both_ends(
    index: Index, at: int | None, options: RenderOptions
) -> tuple[str | None, Snapshot, Snapshot | FoldError | None]:
    """The item's id, the snapshot, and the diff's baseline or else the error about it."""
    source, since = index.now if at is None else position(index, at), options.diff_from
    item = None if options.item is None else source.find(options.item).id
    if since is None:
        return item, take_snapshot(source), None
    last = source.head.event_seq
    earlier = index.at(since) if 0 <= since <= last else None
    if earlier is None:
        message = f"There is no baseline {since}; give an event_seq from 0 (empty) to {last}."
        error = FoldError("invalid_diff_base", message, actual=since, last_event_seq=last)
        return item, take_snapshot(source), error
    base, snapshot = take_pair(earlier, source)
    return item, snapshot, base
