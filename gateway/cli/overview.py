"""`state --overview`, and `render overview` into a folder."""

from argparse import Namespace
from collections.abc import Callable
from contextlib import closing
from pathlib import Path

from fold.gateway.cli.jsonfile import read_json
from fold.gateway.cli.output import print_json, warn
from fold.gateway.config.reader import preferences
from fold.gateway.config.source import read_source
from fold.gateway.home import Home
from fold.gateway.overview.folder import Folder, fresh_folder
from fold.gateway.overview.warm import borrow_camera
from fold.gateway.store.index import Index
from fold.gateway.store.journal import Journal, position
from fold.kernel.diff import diff_view
from fold.kernel.errors import FoldError, Json, invalid
from fold.kernel.snapshot import Snapshot, take_pair, take_snapshot
from fold.kernel.views import state_view
from fold.renderers.api import RenderRequest, Resources
from fold.renderers.overview.render import draw, implied_view
from fold.renderers.overview.view import View, invalid_view, parse_view


def state_with_overview(home: Home, args: Namespace) -> int:
    """If only the picture fails, the state is still printed, with the refusal's keys added."""
    state: Json = {}

    def choose(_: RenderRequest) -> View:
        try:
            return View() if args.view is None else parse_view(read_json(args.view))
        except FoldError as error:
            raise invalid_view(error) from None

    try:
        with fresh_folder(_apart(home, args.overview, "--overview"), "--overview") as folder:
            _publish(home, args, folder, choose, state.update)
    except FoldError as error:
        warn(f"{error.code}: {error.message}")
        return print_json(state | error.refusal())
    return print_json(state)


def render_overview(home: Home, args: Namespace) -> int:
    """With no `--out`, the folder is in the home's cache, and the pictures' paths are printed."""
    path = home.folder(home.cache) / "overview" if args.out is None else args.out
    with fresh_folder(_apart(home, path, "--out"), "--out") as folder:
        images = _publish(home, args, folder, implied_view, lambda _: None)
    if args.out is None:
        print(*(folder.path / name for name in images), sep="\n")
    return 0


def _apart(home: Home, given: str | Path, flag: str) -> Path:
    if not given or Path(given).resolve() == home.path.resolve():
        raise invalid(flag, "must name a folder other than the home itself.")
    return Path(given)


def _publish(
    home: Home,
    args: Namespace,
    folder: Folder,
    choose: Callable[[RenderRequest], View],
    got_state: Callable[[Json], None],
) -> list[str]:
    """Write each file as soon as it is known, and overview.json last. Returns the images."""
    given = vars(args)  # the two commands share only some flags
    now = home.moment(args.now)
    item, snapshot, base = Journal(home, warn).read(
        lambda index: _read(index, given.get("at"), args.diff_from, given.get("item"))
    )
    got_state(state := state_view(snapshot, now))
    head = snapshot.head
    folder.facts |= {"source_event_seq": head.event_seq, "source_revision": head.revision}
    folder.facts["now"] = state["now"]
    folder.write_json("state.json", state)
    if isinstance(base, FoldError):
        raise base
    if base:
        folder.facts |= {"base_event_seq": base.head.event_seq, "base_revision": base.head.revision}
        folder.write_json("diff.json", diff_view(base, snapshot, now))

    reader = preferences(read_source(home))
    with closing(Resources(home.cache)) as resources:
        borrow_camera(home, resources)
        request = RenderRequest(
            snapshot,
            now,
            given.get("lang") or reader.lang,
            reader.zone,
            given.get("budget"),
            item,
            base,
            options=reader.options("overview"),
            resources=resources,
        )
        view = choose(request)
        folder.facts["view"] = view.to_json()
        drawing = draw(request, view)

    for name, page in drawing.pages.items():
        folder.write(f"{name}.html", page.html.encode())
        folder.write(f"{name}.png", page.png)
    images, selection = [f"{name}.png" for name in drawing.pages], drawing.selection
    folder.ready(
        shown_ids=list(selection.shown),
        omitted_ids=selection.omitted,
        hidden_change_ids=selection.hidden_changes,
        hidden_pending_ids=selection.hidden_pending,
        images=images,
        missing_glyphs=drawing.missing_glyphs,
    )
    for warning in drawing.warnings:
        warn(warning)
    return images


def _read(
    index: Index, at: int | None, diff_from: int | None, item: str | None
) -> tuple[str | None, Snapshot, Snapshot | FoldError | None]:
    """Both ends from one reading. A bad baseline is returned, because the state is still good."""
    source = index.now if at is None else position(index, at)
    item = None if item is None else source.find(item).id
    if diff_from is None:
        return item, take_snapshot(source), None
    last = source.head.event_seq
    earlier = index.at(diff_from) if 0 <= diff_from <= last else None
    if earlier is None:
        message = f"There is no baseline {diff_from}; give an event_seq from 0 (empty) to {last}."
        error = FoldError("invalid_diff_base", message, actual=diff_from, last_event_seq=last)
        return item, take_snapshot(source), error
    base, snapshot = take_pair(earlier, source)
    return item, snapshot, base
