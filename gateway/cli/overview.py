"""`state --overview`, and `render overview` into a folder."""

import os
from argparse import Namespace
from pathlib import Path

from fold.gateway.cli.jsonfile import read_json
from fold.gateway.cli.output import print_json, warn
from fold.gateway.rendering.overview_folder import Folder, fresh_folder
from fold.gateway.sdk.opening import open_backend
from fold.gateway.sdk.renderings import Overview, RenderBackend, RenderOptions, open_render_backend
from fold.gateway.store.home import Home
from fold.kernel.errors import FoldError, Json, invalid
from fold.renderers.overview.view import View, invalid_view, parse_view


def state_with_overview(home: Home, args: Namespace) -> int:
    """If only the picture fails, the state is still printed, with the refusal's keys added."""
    state: Json = {}
    try:
        with fresh_folder(_apart(home, args.overview, "--overview"), "--overview") as folder:
            options, view = RenderOptions(args.now, diff_from=args.diff_from), _view(args.view)
            made = _backend(home).overview(options, args.at, view)
            state = made.state
            _publish(made, folder)
    except FoldError as error:
        warn(f"{error.code}: {error.message}")
        return print_json(state | error.refusal())
    return print_json(state)


def render_overview(home: Home, options: RenderOptions, out: str | None) -> int:
    """With no `--out`, the folder is in the home's cache, and the pictures' paths are printed."""
    path = home.folder(home.cache) / "overview" if out is None else out
    with fresh_folder(_apart(home, path, "--out"), "--out") as folder:
        made = _backend(home).overview(options)
        _publish(made, folder)
    if out is None:
        print(*(folder.path / name for name in made.facts["images"]), sep="\n")
    return 0


def _backend(home: Home) -> RenderBackend:
    if home.cache.is_dir():  # Playwright's driver starts sooner from its compiled code
        os.environ.setdefault("NODE_COMPILE_CACHE", str(home.cache / "node"))
    return open_render_backend(open_backend(home, warn))


def _view(file: str | None) -> View | FoldError:
    try:
        return View() if file is None else parse_view(read_json(file))
    except FoldError as error:
        return invalid_view(error)


def _apart(home: Home, given: str | Path, flag: str) -> Path:
    if not given or Path(given).resolve() == home.path.resolve():
        raise invalid(flag, "must name a folder other than the home itself.")
    return Path(given)


def _publish(made: Overview, folder: Folder) -> None:
    """Write what there is, and overview.json last."""
    # A failure's overview.json lists no picture, so those facts wait until the files are there.
    folder.facts |= {name: fact for name, fact in made.facts.items() if not isinstance(fact, list)}
    folder.write_json("state.json", made.state)
    if made.diff:
        folder.write_json("diff.json", made.diff)
    if made.failure:
        raise made.failure
    for name, data in made.files.items():
        folder.write(name, data)
    folder.ready(**made.facts)
    for warning in made.warnings:
        warn(warning)
