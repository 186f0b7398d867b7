"""What an app may add to the gateway. An entry point in `fold.apps` names one `App`."""

import sys
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from datetime import timedelta
from pathlib import Path
from typing import Generic, TypeVar

from fold.gateway.base.findings import Finding
from fold.gateway.base.settings import Duration, Options

__all__ = [
    "App",
    "Context",
    "Duration",
    "Finding",
    "Job",
    "Listing",
    "Loose",
    "Options",
    "Pages",
    "Shared",
]

Table = TypeVar("Table", bound=Options)
Given = TypeVar("Given", covariant=True)


@dataclass(frozen=True, slots=True)
class Context(Generic[Given]):
    """What the gateway tells an app whenever it calls it."""

    home: Path
    table: Given  # the app's own table of `fold.toml`, checked
    lang: str
    sends: frozenset[str]  # what the routes send: `alert`, and renderers' names
    address: str | None = None  # the gateway's `public_url`, with no final slash

    def command(self, *arguments: str) -> list[str]:
        """The command line that runs `fold ARGUMENTS` on this home."""
        python = [sys.executable, "-P", "-X", "utf8"]
        return [*python, "-m", "fold.gateway.cli", "--home", str(self.home), *arguments]


@dataclass(frozen=True, slots=True)
class Job:
    """A process that `fold serve` runs on the clock, and when the person replies to the app."""

    command: list[str]
    every: timedelta


@dataclass(frozen=True, slots=True)
class Listing:
    """A plain page: a sentence, and links as relative addresses with their labels."""

    text: str = ""
    links: Mapping[str, str] = field(default_factory=dict)
    status: int = 200


@dataclass(frozen=True, slots=True)
class Pages(Generic[Table]):
    """What is served under `/board/NAME/`, to devices that are signed in to the board."""

    title: Callable[[str], str]  # of a language
    # Of the rest of the path: a listing, or an HTML document. The table is None if there is none.
    get: Callable[[Context[Table | None], str], Listing | bytes]


@dataclass(frozen=True, slots=True)
class Shared:
    """What a share sheet or a browser's clipper posted. Some of it is not empty."""

    text: str = ""
    title: str = ""
    url: str = ""
    files: Sequence[tuple[str, bytes]] = ()  # each with the name that its sender gave


@dataclass(frozen=True, slots=True)
class Loose:
    """A message from the person that names no item and no agent."""

    text: str  # empty for files with no caption
    quoting: bool = False  # some message; then the rest is left out, and only a name should count
    files: bool = False
    waiting: Sequence[str] = ()  # the ids of the app's items that wait for an answer
    lately: bool = False  # they have written to the app in the last five hours
    # The age of their previous message, if that was a file for the app or else only its name.
    since_lead: timedelta | None = None
    announced: bool = False  # it was only the name


@dataclass(frozen=True, slots=True)
class App(Generic[Table]):
    """All but `pages` and `claims` count only while `fold.toml` has a table of its name."""

    table: type[Table]
    job: Callable[[Context[Table]], Job] | None = None
    checks: Callable[[Context[Table]], Iterable[Finding]] = lambda context: ()
    # The environment variables that a service needs, each with what it holds.
    variables: Callable[[Context[Table]], Mapping[str, str]] = lambda context: {}
    pages: Mapping[str, Pages[Table]] = field(default_factory=dict)
    # Takes what is posted to `/apps/NAME`, and says what became of it. It may raise `FoldError`.
    receive: Callable[[Context[Table], Shared], str] | None = None
    # A process that is kept running beside `fold serve`. If it ends, it starts again in `every`.
    helper: Callable[[Context[Table]], Job] | None = None
    # Where it keeps the person's files. `fold backup` names those that it does not hold.
    folders: Callable[[Context[Table]], Iterable[Path]] = lambda context: ()
    # Whether a message is for the app alone. Only an app that has `private_replies` is asked.
    claims: Callable[[Loose], bool] = lambda message: False
    # Called before the gateway reads any reply under a config. It should be quick.
    start: Callable[[Context[Table]], None] = lambda context: None
