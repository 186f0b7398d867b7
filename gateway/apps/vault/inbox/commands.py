"""`capture` and `pointers`."""

import os
import re
import sys
import time
from argparse import Namespace
from collections.abc import Iterable, Iterator
from pathlib import Path

from fold import FoldError
from fold.gateway.apps.vault.inbox import pointers
from fold.gateway.apps.vault.inbox.capture import (
    Captured,
    Collector,
    Labels,
    add_to_stream,
    capture_text,
)
from fold.gateway.apps.vault.output import show
from fold.gateway.apps.vault.privacy import says_private
from fold.gateway.apps.vault.text import decode
from fold.gateway.apps.vault.vault import Vault


def run_capture(vault: Vault, args: Namespace) -> int:
    collector, given = Collector(vault), args.things or args.text is not None
    if args.sent:
        text, labels = (
            sys.stdin.buffer.read().decode(),
            Labels(args.title or None, url=args.url or None),
        )
        with vault.steady():
            return _show(
                vault, collector.sent(text, list(map(Path, args.things)), args.now, labels), set()
            )
    if given and not args.watch:
        with vault.steady():
            return _show(vault, _given(collector, args), set())
    if args.watch and (args.text is not None or args.title or args.url):
        raise FoldError("invalid_request", "--watch takes folders, not --text, --title or --url.")
    if given:
        folders = [Path(thing) for thing in args.things]
    elif not (folders := [pointers.folder_named(vault, name) for name in collector.settings.watch]):
        raise FoldError("nothing_to_capture", "Give some text or a file, or set inbox.watch.")
    labels, told = Labels(origin=args.origin, copy=args.copy), set[str]()
    try:
        while True:
            found = (collector.folder(f, args.clock(), labels, watched=True) for f in folders)
            status = _show(vault, (each for results in found for each in results), told)
            if not args.watch:
                return status
            time.sleep(2)
    except KeyboardInterrupt:
        return 0


def _given(collector: Collector, args: Namespace) -> Iterator[Captured | FoldError]:
    vault, title = collector.vault, args.title and _typed(args.title)
    paths, words = list[Path](), [] if args.text is None else [args.text]
    # Among words typed without quotes, one may happen to be the name of a folder.
    spoken = args.daily or not all(os.path.exists(t) or _like_path(t) for t in args.things)
    quoted = any(re.search(r"\s", t) or os.path.isfile(t) for t in args.things)
    for thing in args.things:
        try:
            if thing == "-":
                words.append(decode(sys.stdin.buffer.read()).text)
            elif spoken and (args.daily or not _names_file(thing, quoted)):
                words.append(thing)
            else:
                paths.append(Path(thing))
        except ValueError:
            yield FoldError("unreadable_file", "Standard input is not text; give the file's name.")
    text = " ".join(map(_typed, words))
    labels = Labels(title, args.origin, args.url, args.copy, private=says_private(text))
    for path in paths:
        try:
            if os.path.isdir(path):
                yield from collector.folder(path, args.now, labels)
            else:
                yield collector.file(path, args.now, labels)
        except FoldError as error:
            yield error
    if args.daily:
        yield Captured(add_to_stream(vault, text, args.now), new=True)
    elif words:
        yield capture_text(vault, text, args.now, title, args.origin, args.url)


def _typed(words: str) -> str:
    """Decode an argument that the locale could not, as under cron, or it would be stored as `?`."""
    if not re.search("[\udc80-\udcff]", words):
        return words
    try:
        return decode(os.fsencode(words)).text
    except ValueError:
        raise FoldError("nothing_to_capture", "That is not text in any known charset.") from None


def _names_file(thing: str, quoted: bool) -> bool:
    """Whether an argument beside text is a file. Among unquoted words, `node.js` is a word."""
    if os.path.isdir(thing):
        return quoted or bool(re.search(r"\w[/\\]", thing))
    return os.path.isfile(thing) or (quoted and _like_path(thing) and not re.search(r"\s", thing))


def _like_path(thing: str) -> bool:
    pattern = r"-|(~|\.{0,2}|[A-Za-z]:)[/\\].*|[^\n]{1,200}\w\.[A-Za-z][A-Za-z0-9]{1,4}"
    return "://" not in thing and bool(re.fullmatch(pattern, thing))


def _show(vault: Vault, results: Iterable[Captured | FoldError], told: set[str]) -> int:
    for result in results:
        if not isinstance(result, FoldError):
            show(result.line(vault))
        elif result.message not in told:
            told.add(result.message)
            print(result.message, file=sys.stderr)
    return 1 if told else 0


def run_pointers(vault: Vault, args: Namespace) -> int:
    findings = pointers.check(vault, args.now, deep=args.deep)
    for each in findings:
        if each.state != "ok":
            place = each.path or each.pointer.fields["uri"]
            show(f"{each.pointer.path}: {vault.words(f'inbox.state.{each.state}')}: {place}")
    show(pointers.tally(vault, findings))
    return int(any(each.dead for each in findings))
