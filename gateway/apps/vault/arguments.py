"""The arguments of every `fold vault` command.

`_search` declares the commands of the sub-package `search`, and so on. Its `links` is run by
`run_links` in `search/commands.py`, which is imported only then.
"""

from argparse import SUPPRESS, ArgumentParser, ArgumentTypeError
from collections.abc import Callable
from dataclasses import dataclass
from datetime import date
from pathlib import Path
from typing import Any

from fold.gateway.apps.vault.context.intents import PLANS
from fold.gateway.apps.vault.layout import TYPES
from fold.gateway.apps.vault.search.model_files import PICTURES
from fold.gateway.apps.vault.times import read_day
from fold.gateway.base.phrases import LANGUAGES

_COMMON = (
    ("--vault", "DIR", Path, "the vault; else FOLD_VAULT, else the one around this folder"),
    ("--home", "DIR", Path, "Fold's home"),
    ("--now", "TIME", str, "act as at this time"),
)
STEPS = (
    "pointers",
    "summaries",
    "links",
    "verdicts",
    "quotes",
    "clusters",
    "wiki",
    "additions",
    "spec",
    "stages",
    "pages",
)
_CATEGORIES = ("avoidable", "insufficient_info", "external", "luck")
_ORIGINS = ("bookmark", "file", "voice", "screenshot", "chat_export", "manual")
_POINT = "a knowledge point, or any note: its id, path or title"


@dataclass(frozen=True, slots=True)
class _Commands:
    """Where one sub-package adds its commands, or the actions of one of them."""

    part: str
    choices: Any  # what `add_subparsers` gave
    parsers: list[ArgumentParser]  # all that have been made

    def add(self, name: str, summary: str) -> ArgumentParser:
        description = summary if self.choices.dest == "action" else None
        parser: ArgumentParser = self.choices.add_parser(
            name, help=summary, description=description
        )
        parser.set_defaults(part=self.part, function=f"run_{name}")
        self.parsers.append(parser)
        return parser

    def with_actions(self, name: str, summary: str) -> "_Commands":
        parser = self.choices.add_parser(name, help=summary, description=summary)
        self.parsers.append(parser)
        actions = parser.add_subparsers(dest="action", metavar="ACTION", required=True)
        return _Commands(self.part, actions, self.parsers)


def vault_parser() -> ArgumentParser:
    parser = ArgumentParser(prog="fold vault", description="A personal vault of Markdown notes.")
    choices = parser.add_subparsers(dest="command", metavar="COMMAND", required=True)
    parsers = [parser]
    for add in (_compile, _context, _days, _errors, _inbox, _learning, _reports, _search, _upkeep):
        add(_Commands(add.__name__.removeprefix("_"), choices, parsers))
    for each in parsers:
        for flag, name, kind, text in _COMMON:
            each.add_argument(flag, metavar=name, type=kind, default=SUPPRESS, help=text)
    return parser


def _compile(commands: _Commands) -> None:
    build = commands.add("compile", "make summaries, verdicts, clusters and drafts")
    build.add_argument("--step", action="append", choices=STEPS, help="only this; may be repeated")
    modes = build.add_mutually_exclusive_group()
    for mode, text in (
        ("again", "make everything afresh, asking the model again"),
        ("replay", "use only the model's recorded answers"),
    ):
        modes.add_argument(f"--{mode}", dest="mode", action="store_const", const=mode, help=text)
    build.set_defaults(mode="asked")
    gate = commands.add("gate", "list what was compiled and waits for you, or answer")
    gate.add_argument("id", nargs="?", help="from the list")
    gate.add_argument("choice", nargs="?", help="one of its choices")
    gate.add_argument("--agree", action="store_true", help="agree with every verdict that waits")


def _context(commands: _Commands) -> None:
    parser = commands.add("context", "assemble what a model should know for a query")
    parser.add_argument("query", nargs="+", metavar="QUERY", help="plain text")
    parser.add_argument(
        "--budget", type=_between(1, 1_000_000), metavar="N", help="tokens; default 2500"
    )
    parser.add_argument("--intent", choices=list(PLANS), help="default: told from the query")
    parser.add_argument("--json", action="store_true", help="print JSON")

    commands.add("mcp", "serve the vault's tools to an MCP client, on stdio")


def _days(commands: _Commands) -> None:
    run = commands.add("run", "take your replies, and do what the time of day calls for")
    run.add_argument(
        "--address", metavar="URL", help="the gateway's public_url, for links to reports"
    )
    run.add_argument(
        "--terse", action="store_true", help="name and quote no note, as for a log that others read"
    )
    commands.add("status", "say what waits for you, and whether the last run failed")
    commands.add("questions", "list the questions that could be asked, and what holds each")


def _errors(commands: _Commands) -> None:
    about = "Record errors, and confirm their root causes and the principles drawn from them."
    actions = commands.with_actions("error", about)

    def action(name: str, summary: str, subject: str) -> ArgumentParser:
        parser = actions.add(name, summary)
        parser.add_argument("name", metavar=subject, help="its id, path or title")
        return parser

    add = actions.add("add", "Record an error. Its root cause then waits for confirmation.")
    add.add_argument("situation", nargs="?", metavar="SITUATION", help="what you were doing")
    add.add_argument("--note", metavar="NOTE", help="a note of yours that tells of it")
    add.add_argument("--judged", metavar="TEXT", help="what you thought at the time")
    add.add_argument("--result", metavar="TEXT", help="what happened")
    add.add_argument("--next-time", metavar="TEXT", help="how to notice and stop it")
    add.add_argument("--cause", metavar="TEXT", help="the root cause, as you now see it")
    add.add_argument("--severity", type=int, choices=range(1, 6), help="5 is the worst")
    add.add_argument(
        "--point", action="append", default=[], metavar="POINT", help="a related knowledge point"
    )
    actions.add("list", "List the root causes and principles that wait, and the patterns.")
    confirm = action("confirm", "Confirm an error's root cause.", "ERROR")
    confirm.add_argument("--cause", metavar="TEXT", help="default: the one proposed")
    confirm.add_argument("--category", choices=_CATEGORIES, help="default: the one proposed")
    action("blocked", "Record that you stopped a repeat of this error.", "ERROR")
    action("adopt", "Adopt a proposed principle.", "PRINCIPLE")


def _inbox(commands: _Commands) -> None:
    capture = commands.add("capture", "put text, files or folders in the inbox")
    capture.add_argument(
        "things", nargs="*", metavar="THING", help="a file, a folder, text, or - for standard input"
    )
    capture.add_argument("--text", help="text, even if it looks like a file's name")
    capture.add_argument("--title", help="instead of the first line or the file's own")
    capture.add_argument("--origin", choices=_ORIGINS, help="instead of going by the file's kind")
    capture.add_argument("--url", help="where it came from")
    capture.add_argument("--copy", action="store_true", help="keep a copy of a file in the vault")
    capture.add_argument("--daily", action="store_true", help="add the text to today's stream")
    capture.add_argument(
        "--watch", action="store_true", help="keep capturing from these folders, or inbox.watch"
    )
    capture.add_argument("--sent", action="store_true", help=SUPPRESS)  # by the gateway
    pointers = commands.add("pointers", "check that captured files are still there")
    pointers.add_argument("--deep", action="store_true", help="hash even files that look unchanged")


def _learning(commands: _Commands) -> None:
    about = "Review knowledge points, and keep their mastery and dependencies."
    actions = commands.with_actions("learn", about)

    def action(name: str, summary: str) -> ArgumentParser:
        parser = actions.add(name, summary)
        parser.add_argument("point", metavar="POINT", help=_POINT)
        return parser

    action("add", "Make a note, or a new title, a knowledge point, and put it among the reviews.")
    actions.add("queue", "List today's reviews, most pressing first.")
    review = action("review", "Record a review.")
    review.add_argument(
        "grade", type=str.lower, choices=("again", "hard", "good", "easy"), help="how it went"
    )
    review.add_argument("--note", default="", metavar="TEXT", help="kept with the review")
    shown = action("evidence", "Record evidence; a pass raises mastery by one level.")
    kinds = ("self_test", "recite", "practice", "ai_eval")
    shown.add_argument("kind", choices=kinds, help="how it was shown")
    shown.add_argument("detail", metavar="TEXT", help="what you did")
    shown.add_argument(
        "--score", type=int, choices=range(6), default=3, help="3, the default, is a pass"
    )
    action("path", "List what to learn before a point, in order.")
    needs = action("needs", "Add a dependency, unless it would close a cycle.")
    needs.add_argument("prerequisite", metavar="PREREQUISITE", help=_POINT)
    needs.add_argument(
        "--kind", choices=("hard", "soft", "related"), default="hard", help="default: hard"
    )


def _reports(commands: _Commands) -> None:
    parser = commands.add("report", "write a week's or a month's report, as HTML")
    parser.set_defaults(part="days")
    parser.add_argument("period", choices=("week", "month"))
    parser.add_argument("--day", type=_day, metavar="DATE", help="any day in it; default today")
    parser.add_argument(
        "--visibility",
        choices=("private", "shared", "public"),
        help="default: what the report has, else the config's",
    )


def _search(commands: _Commands) -> None:
    parser = commands.add("index", "bring the search index up to date")
    parser.add_argument("--rebuild", action="store_true", help="make it again from nothing")

    parser = commands.add("search", "find notes, pictures, PDFs and recordings")
    parser.add_argument("query", nargs="+", metavar="QUERY", help="plain text")
    parser.add_argument(
        "--limit", type=_between(1, 100), default=10, metavar="N", help="default 10"
    )
    parser.add_argument(
        "--type",
        action="append",
        choices=TYPES,
        metavar="TYPE",
        help="only these; repeatable",
    )
    parser.add_argument("--json", action="store_true", help="print JSON")

    commands.add("serve", "keep the index and models loaded, so that searches are quick")

    parser = commands.add("links", "list a note's links and backlinks")
    parser.add_argument("note", metavar="NOTE", help="its path, id or title")
    parser.add_argument("--json", action="store_true", help="print JSON")

    parser = commands.add("models", "fetch the search models, and set them")
    parser.add_argument("--embedding", metavar="MODEL", help="a hub name, a folder, or `none`")
    parser.add_argument("--reranker", metavar="MODEL", help="likewise; by default there is none")
    parser.add_argument(
        "--pictures",
        metavar="MODEL",
        nargs="?",
        const=PICTURES,
        help="likewise; alone, it sets CLIP",
    )


def _upkeep(commands: _Commands) -> None:
    init = commands.add("init", "make a folder a vault, or add what it lacks")
    init.add_argument("folder", metavar="DIR", type=Path, nargs="?", help="new, or Obsidian's")
    init.add_argument("--lang", choices=LANGUAGES, help="of a new vault; else from the locale")
    init.add_argument("--timezone", metavar="NAME", help="of a new vault; else the system's")
    init.set_defaults(opens_vault=False)
    check = commands.add("check", "name the file and line of every fault")
    check.add_argument("--json", action="store_true", help="for programs")
    spec = commands.add("spec", "list, compare or restore earlier versions of the spec")
    spec.add_argument("name", nargs="?", default="core", help="core, state or appendix")
    which = spec.add_mutually_exclusive_group()
    which.add_argument("--diff", metavar="N", type=int, help="what has changed since version N")
    which.add_argument("--restore", metavar="N", type=int, help="go back to version N")


def _between(least: int, most: int) -> Callable[[str], int]:
    def number(text: str) -> int:
        if not least <= int(text) <= most:
            raise ArgumentTypeError(f"give a number from {least} to {most}")
        return int(text)

    return number


def _day(text: str) -> date:
    try:
        return read_day(text)
    except ValueError as error:
        raise ArgumentTypeError(str(error)) from None
