"""`fold vault index`, `search`, `links` and `models`."""

import argparse
import json
import os
import re
import sys
from collections.abc import Callable, Iterable
from typing import TYPE_CHECKING, Any

from fold import FoldError
from fold.gateway.apps.vault import layout
from fold.gateway.apps.vault.search.model_files import EMBEDDING, RERANKER, fetch
from fold.gateway.apps.vault.text import shorten

if TYPE_CHECKING:
    from fold.gateway.apps.vault.vault import Vault

TYPES = (*layout.HOMES, "note")


def add_commands(commands: Any) -> None:
    parser = commands.add_parser("index", help="bring the search index up to date")
    parser.add_argument("--rebuild", action="store_true", help="make it again from nothing")
    parser.set_defaults(run=_index)

    parser = commands.add_parser("search", help="find notes")
    parser.add_argument("query", nargs="+", metavar="QUERY", help="plain text")
    parser.add_argument("--limit", type=between(1, 100), default=10, metavar="N", help="default 10")
    parser.add_argument(
        "--type", action="append", choices=TYPES, metavar="TYPE", help="only these; repeatable"
    )
    parser.add_argument("--json", action="store_true", help="print JSON")
    parser.set_defaults(run=_search)

    parser = commands.add_parser("links", help="list a note's links and backlinks")
    parser.add_argument("note", metavar="NOTE", help="its path, id or title")
    parser.add_argument("--json", action="store_true", help="print JSON")
    parser.set_defaults(run=_links)

    parser = commands.add_parser("models", help="fetch the search models, and set them")
    parser.add_argument("--embedding", metavar="MODEL", help="a hub name or a folder")
    parser.add_argument("--reranker", metavar="MODEL", help="a hub name, a folder, or `none`")
    parser.set_defaults(run=_models)


def between(least: int, most: int) -> Callable[[str], int]:
    def number(text: str) -> int:
        if not least <= int(text) <= most:
            raise argparse.ArgumentTypeError(f"give a number from {least} to {most}")
        return int(text)

    return number


def show(text: str) -> None:
    """A clipped page may hold escape sequences, which a terminal would obey."""
    print(re.sub("[\0-\b\x0b-\x1f\x7f-\x9f\ud800-\udfff]", "\ufffd", text))


def show_json(value: object) -> None:
    show(json.dumps(value, ensure_ascii=False, indent=2))


def tell(notices: Iterable[str]) -> None:
    for notice in notices:
        print(notice, file=sys.stderr)


def _index(vault: "Vault", args: argparse.Namespace) -> int:
    from fold.gateway.apps.vault.search.index import Index

    def progress(done: int) -> None:
        if sys.stderr.isatty():
            print(vault.words("search.embedding", n=done), end="\r", file=sys.stderr)

    with Index(vault) as index:
        if args.rebuild:
            index.discard()
        done = index.refresh(progress=progress)
        tell(index.notices())
        counts = {"read": done.read, "removed": done.removed, "embedded": done.embedded}
        print(vault.words("search.refreshed", notes=index.count(), **counts))
        return int(index.lacks_its_model)


def _search(vault: "Vault", args: argparse.Namespace) -> int:
    from fold.gateway.apps.vault.search.answers import search
    from fold.gateway.apps.vault.search.index import Index

    with Index(vault) as index:
        found = search(index, " ".join(args.query), args.limit, args.type)
    if args.json:
        show_json(found)
        return 0
    tell(found["notices"])
    for hit in found["hits"]:
        show(f"{hit['path']}\n    {shorten(hit['passage'].replace(chr(10), ' · '), 160)}")
    if not found["hits"]:
        print(vault.words("search.nothing"))
    return 0


def _links(vault: "Vault", args: argparse.Namespace) -> int:
    from fold.gateway.apps.vault.search.answers import links
    from fold.gateway.apps.vault.search.index import Index

    with Index(vault) as index:
        found = links(index, args.note)
    if args.json:
        show_json(found)
        return 0
    lines = []
    for way in ("outgoing", "incoming", "unresolved"):
        if found[way]:
            lines += [vault.words(f"search.{way}"), *(f"    {name}" for name in found[way])]
    show("\n".join(lines) or vault.words("search.no_links"))
    return 0


def _models(vault: "Vault", args: argparse.Namespace) -> int:
    from fold.gateway.apps.vault.search.models import Embedder, Reranker
    from fold.gateway.apps.vault.search.settings import SearchSettings

    settings = vault.config.section(SearchSettings)
    chosen = {
        "embedding": _named(args.embedding) or settings.embedding or EMBEDDING,
        "reranker": _named(args.reranker) or settings.reranker or RERANKER,
    }
    if chosen["embedding"] == "none":
        problem = f"To go without, remove `embedding` from {layout.CONFIG}."
        raise FoldError("model_missing", problem)
    # Each is run once, so that one that cannot work is never saved.
    Embedder(fetch(chosen["embedding"], vault.root))(["fold"])
    print(vault.words("search.ready", name=chosen["embedding"]))
    if chosen["reranker"] != "none":
        Reranker(fetch(chosen["reranker"], vault.root))("fold", ["fold"])
        print(vault.words("search.ready", name=chosen["reranker"]))
    section = {**(vault.config.values.get("search") or {}), **chosen}
    if chosen["reranker"] == "none":
        del section["reranker"]
    vault.edit_data(layout.CONFIG, {"search": section}, by="person")
    print(vault.words("search.models_set", config=layout.CONFIG))
    return 0


def _named(given: str | None) -> str | None:
    """The config is read from other working folders than this one."""
    return os.path.abspath(given) if given and os.path.isdir(given) else given
