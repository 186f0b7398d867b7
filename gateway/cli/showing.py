"""`render` and `show`."""

import sys
from argparse import Namespace
from contextlib import closing
from pathlib import Path

from fold.gateway.cli.output import warn
from fold.gateway.config.reader import preferences
from fold.gateway.config.source import read_source
from fold.gateway.delivery.ledger import TERMINAL, Entries, LastReading, Ledger
from fold.gateway.files import replace_file
from fold.gateway.home import Home
from fold.gateway.rendering import Order, Rendering, Studio
from fold.gateway.store.journal import Journal
from fold.kernel.document import Marks, ansi, markdown, plain, write
from fold.kernel.errors import FoldError, invalid
from fold.renderers.api import Artifact


def run_render(home: Home, args: Namespace) -> int:
    now = home.moment(args.now)
    order = Order(args.name, now, args.lang, args.budget, args.item, args.diff_from)
    artifact = render(home, order).artifact
    if args.out is None:
        print(as_text(artifact, markdown))
    else:
        _save(artifact, Path(args.out))
    return 0


def run_show(home: Home, args: Namespace) -> int:
    now, reader = home.moment(args.now), None if args.item else TERMINAL
    rendering = render(home, Order("brief", now, args.lang, args.budget, args.item, reader=reader))
    print(as_text(rendering.artifact, terminal_marks()))
    seq, items = rendering.snapshot.head.event_seq, rendering.artifact.document.items

    def note(entries: Entries) -> None:
        entries.show(TERMINAL, items, seq, noticed=True)
        if reader:
            entries.read(reader, "brief", LastReading(seq, now, items))

    if seq:
        try:
            Ledger(home, warn).write(note)
        except FoldError as error:
            warn(f"The next brief cannot say what changed since this one. {error.message}")
    return 0


def render(home: Home, order: Order) -> Rendering:
    reader = preferences(read_source(home))
    with closing(Studio(Journal(home, warn), Ledger(home, warn), reader)) as studio:
        rendering = studio.render(order)
    for warning in rendering.artifact.warnings:
        warn(warning)
    return rendering


def as_text(artifact: Artifact, marks: Marks) -> str:
    if artifact.text is not None:
        return artifact.text
    return write(artifact.document.title_inline(), marks)


def terminal_marks() -> Marks:
    return ansi if sys.stdout.isatty() else plain


def _save(artifact: Artifact, out: Path) -> None:
    """Text goes to `out`. So does a first file, unless `out` is a folder, which gets them all."""
    if not artifact.files:
        written = {out: f"{as_text(artifact, markdown)}\n".encode()}
    elif out.is_dir() or not out.suffix:
        written = {out / file.name: file.data for file in artifact.files}
    else:
        first, *rest = artifact.files
        written = {out: first.data} | {out.with_name(f"{out.stem}-{f.name}"): f.data for f in rest}
    for path, data in written.items():
        try:
            path.parent.mkdir(parents=True, exist_ok=True)
            if path.exists() and not path.is_file():  # such as /dev/stdout
                path.write_bytes(data)
            else:
                replace_file(path.resolve(), data, mode=0o666)
        except OSError as error:
            raise invalid("--out", f"cannot be written: {path}: {error.strerror}.") from None
