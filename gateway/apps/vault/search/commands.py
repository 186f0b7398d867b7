"""`fold vault index`, `search`, `serve`, `links` and `models`."""

import os
import re
import signal
import sys
import time
from argparse import Namespace
from contextlib import nullcontext, redirect_stderr, suppress
from io import StringIO
from pathlib import Path

from fold import FoldError
from fold.gateway.apps.vault import layout, resident
from fold.gateway.apps.vault.output import show, show_json, tell
from fold.gateway.apps.vault.search.answers import links, search
from fold.gateway.apps.vault.search.index import Index
from fold.gateway.apps.vault.search.model_files import EMBEDDING, fetch, fetch_pair
from fold.gateway.apps.vault.search.warm import WarmIndex
from fold.gateway.apps.vault.settings import SearchSettings
from fold.gateway.apps.vault.text import shorten
from fold.gateway.apps.vault.vault import Vault

_ROLES = ("embedding", "reranker", "pictures")
_LINE_ENDS = r"\s*\n\s*"
_TELL_EVERY = 5  # seconds


def run_index(vault: Vault, args: Namespace) -> int:
    told_at, terminal = time.monotonic(), sys.stderr.isatty()

    def progress(what: str, done: int, total: int) -> None:
        """In place on a terminal; elsewhere, a line now and then."""
        nonlocal told_at
        if terminal or time.monotonic() - told_at >= _TELL_EVERY:
            told_at, line = (
                time.monotonic(),
                vault.words(f"search.progress.{what}", done=done, total=total),
            )
            print(line, end="\r" if terminal and done < total else "\n", file=sys.stderr)

    with Index(vault) as index:
        if args.rebuild:
            index.discard()
        done = index.refresh(progress=progress)
        tell(index.notices())
        counts = {"read": done.read, "removed": done.removed, "embedded": done.embedded}
        print(vault.words("search.refreshed", notes=index.count(), **counts))
        return int(index.lacks_its_model)


def run_search(vault: Vault, args: Namespace) -> None:
    with nullcontext(args.index) if args.index else Index(vault) as index:
        found = search(index, " ".join(args.query), args.limit, args.type, args.now)
    if args.json:
        show_json(found)
        return
    tell(found["notices"])
    for hit in found["hits"]:
        show(f"{hit['path']}\n    {shorten(re.sub(_LINE_ENDS, ' · ', hit['passage']), 160)}")
    if not found["hits"]:
        print(vault.words("search.nothing"))


def run_serve(vault: Vault, args: Namespace) -> None:
    warm = WarmIndex(vault)
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    with suppress(KeyboardInterrupt), vault.locked("serve"):
        # So that the first search need not load the models. What it says of notes is not for the
        # gateway's log.
        with redirect_stderr(StringIO()):
            warm.latest().search("fold")
        resident.serve(vault.root, lambda argv: args.execute(argv, warm.latest()))


def run_links(vault: Vault, args: Namespace) -> None:
    with Index(vault) as index:
        found = links(index, args.note)
    if args.json:
        show_json(found)
        return
    lines = []
    for way in ("outgoing", "files", "incoming", "unresolved"):
        if found[way]:
            lines += [vault.words(f"search.{way}"), *(f"    {name}" for name in found[way])]
    show("\n".join(lines) or vault.words("search.no_links"))


def run_models(vault: Vault, args: Namespace) -> None:
    settings = vault.config.section(SearchSettings)
    chosen = {role: _named(getattr(args, role)) or getattr(settings, role) for role in _ROLES}
    if args.embedding or not args.pictures:
        chosen["embedding"] = chosen["embedding"] or EMBEDDING
    for role, name in chosen.items():
        if name and name != "none":
            _try_model(role, name, vault.root)
            print(vault.words("search.ready", name=name))
    section = {**(vault.config.values.get("search") or {}), **chosen}
    section = {key: value for key, value in section.items() if value not in (None, "none")}
    vault.edit_data(layout.CONFIG, {"search": section}, by="person")
    print(vault.words("search.models_set", config=layout.CONFIG))


def _try_model(role: str, name: str, root: Path) -> None:
    """Each is run once, so that one that cannot work is never saved."""
    from PIL import Image

    from fold.gateway.apps.vault.search.models import CAPTION, Embedder, PictureEmbedder, Reranker

    if role == "embedding":
        Embedder(fetch(name, root))(["fold"])
    elif role == "reranker":
        Reranker(fetch(name, root))("fold", ["fold"])
    else:
        sees, reads = fetch_pair(name, root)
        if (
            len(PictureEmbedder(sees)(Image.new("RGB", (8, 8))))
            != Embedder(reads, CAPTION)(["fold"]).size
        ):
            raise FoldError("model_unusable", f"The two halves of {name} do not belong together.")


def _named(given: str | None) -> str | None:
    """The config is read from other working folders than this one."""
    return os.path.abspath(given) if given and os.path.isdir(given) else given
