"""What the vault adds to the gateway: `[vault]`, its processes, a check, captures and reports.

The gateway loads this into its own process, so it needs nothing from the extra `[vault]`.
"""

import subprocess
import sys
from collections.abc import Iterator
from datetime import timedelta
from pathlib import Path
from tempfile import TemporaryDirectory

import yaml  # type: ignore[import-untyped]
from pydantic import Field

from fold import FoldError, FoldStore
from fold.gateway.apps.vault import layout
from fold.gateway.apps.vault.days import addressing, private_page
from fold.gateway.apps.vault.files import set_down
from fold.gateway.apps.vault.reports import shared
from fold.gateway.apps.vault.words import Words
from fold.gateway.base.apps import App, Context, Duration, Job, Listing, Options, Pages, Shared
from fold.gateway.base.findings import Finding, failure
from fold.gateway.base.paths import HomePaths

_PATIENCE, _READING = 120, 1800  # seconds; a long recording is slow to transcribe


class VaultTable(Options):
    """`[vault]`."""

    path: str = Field(
        min_length=1, description="Its folder; `fold serve` then runs `fold vault run` on it."
    )
    every: Duration = Field(
        default=timedelta(minutes=5),
        description="How often; 5m. A reply to the vault starts a run at once.",
    )

    def folder(self, home: Path) -> Path:
        """A relative path counts from the home, which a service and a shell agree on."""
        return home / Path(self.path).expanduser()


def _job(context: Context[VaultTable]) -> Job:
    folder = context.table.folder(context.home)
    address = ["--address", context.address] if context.address else []
    command = context.command("vault", "run", "--vault", str(folder), "--terse", *address)
    return Job(command, context.table.every)


def _start(context: Context[VaultTable]) -> None:
    """Replies may be waiting on a channel, and would be read before the first run could ask."""
    addressing.ask_for_privacy(FoldStore(context.home), Words(context.lang))


def _helper(context: Context[VaultTable]) -> Job:
    folder = context.table.folder(context.home)
    return Job(context.command("vault", "serve", "--vault", str(folder)), timedelta(minutes=1))


def _folders(context: Context[VaultTable]) -> list[Path]:
    return [context.table.folder(context.home)]


def _receive(context: Context[VaultTable], shared: Shared) -> str:
    """Captured by the vault's own command, so the answer comes only once the note is written."""
    folder = context.table.folder(context.home)
    labels = [f"--title={shared.title[:200]}", f"--url={shared.url[:4000]}"]
    with TemporaryDirectory() as scratch:
        files = [str(set_down(Path(scratch), *file)) for file in shared.files]
        command = context.command(
            "vault", "capture", "--vault", str(folder), "--sent", *labels, *files
        )
        try:
            done = subprocess.run(
                command, input=shared.text.encode(), capture_output=True, timeout=_READING
            )
        except subprocess.TimeoutExpired:
            raise FoldError(
                "app_failed", f"The vault took over {_READING} seconds to read it."
            ) from None
    if done.returncode:
        why = (done.stderr or done.stdout).decode(errors="replace").strip()[-500:]
        raise FoldError("app_failed", f"The vault could not keep it: {why}")
    return done.stdout.decode(errors="replace").strip()


def _variables(context: Context[VaultTable]) -> dict[str, str]:
    """The variable that holds the model's key. A run reports a config that cannot be read."""
    try:
        config = (context.table.folder(context.home) / layout.CONFIG).read_bytes()
        name = yaml.safe_load(config)["model"]["key_env"]
    except (OSError, ValueError, yaml.YAMLError, LookupError, TypeError):
        return {}
    return {name: "key for the vault's model"} if name and isinstance(name, str) else {}


def _checks(context: Context[VaultTable]) -> Iterator[Finding]:
    """The vault is asked through its own command, as the gateway would run it."""
    folder = context.table.folder(context.home)
    if not folder.is_dir():
        config = HomePaths(context.home).config
        cure = f"Correct vault.path in {config}, or run `fold vault init {folder}`."
        yield Finding("vault", "fail", f"There is no folder {folder}.", cure)
        return
    cure = f"Run `fold vault run --vault {folder}` to see it happen."
    try:
        asked = subprocess.run(
            context.command("vault", "status", "--vault", str(folder)),
            stdin=subprocess.DEVNULL,
            capture_output=True,
            encoding="utf-8",
            errors="replace",
            timeout=_PATIENCE,
        )
    except subprocess.TimeoutExpired:
        yield Finding("vault", "fail", f"It gave no answer in {_PATIENCE} seconds.", cure)
        return
    if asked.returncode:
        lines = asked.stderr.splitlines() or [f"It ended with status {asked.returncode}."]
        yield from (failure("vault", line, cure) for line in lines[-5:])
        return
    yield Finding("vault", "ok", f"{folder}: {asked.stdout.partition(chr(10))[0]}")
    if "voice" not in context.sends:
        text = "No route sends `voice`, so its morning material is shown but never spoken."
        yield Finding("vault", "note", text, 'Add a route with send = "voice" and at = ["06:50"].')


def _report(context: Context[VaultTable | None], name: str) -> Listing | bytes:
    root = context.table.folder(context.home) if context.table else None
    return shared.page(root, name, Words(context.lang))


def _private(context: Context[VaultTable | None], _: str) -> Listing | bytes:
    root = context.table.folder(context.home) if context.table else None
    return private_page.page(root, Words(context.lang))


_PAGES: dict[str, Pages[VaultTable]] = {
    "reports": Pages(lambda lang: Words(lang)("reports.shared.title"), _report),
    private_page.NAME: Pages(lambda lang: Words(lang)("days.private.page"), _private),
}
_HELPER = None if sys.platform == "win32" else _helper  # it needs a Unix socket
APP = App(
    VaultTable,
    _job,
    _checks,
    _variables,
    _PAGES,
    _receive,
    _HELPER,
    _folders,
    addressing.claims,
    _start,
)
