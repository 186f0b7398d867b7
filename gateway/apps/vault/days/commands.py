"""`fold vault run`, `status`, `questions` and `report`."""

import sys
from argparse import Namespace
from collections.abc import Iterable
from contextlib import nullcontext, redirect_stderr, suppress
from datetime import date
from io import StringIO
from typing import TYPE_CHECKING, TextIO

from fold import FoldError
from fold.gateway.apps.vault.days import ledger, private_page, slips
from fold.gateway.apps.vault.days.ledger import Ask
from fold.gateway.apps.vault.days.questions import pool
from fold.gateway.apps.vault.days.today import Today
from fold.gateway.apps.vault.output import tell
from fold.gateway.apps.vault.vault import Vault
from fold.gateway.base.paths import HomePaths

if TYPE_CHECKING:
    from fold.gateway.apps.vault.days.run import Outcome


def _say(lines: Iterable[str], stream: TextIO) -> None:
    """Replies and notes are quoted in these, and must not steer the terminal."""
    for line in lines:
        print("".join(c if c.isprintable() else " " for c in line), file=stream)


def run_run(vault: Vault, args: Namespace) -> int:
    from fold import FoldStore
    from fold.gateway.apps.vault.days.run import describe, run

    home = HomePaths(args.home).path
    with redirect_stderr(StringIO()) if args.terse else nullcontext() as notices:
        outcome = run(vault, FoldStore(args.home), args.now, home, args.address)
    if notices:
        return _say_tersely(vault, outcome, noticed=bool(notices.getvalue()), day=args.now.date())
    quiet = [vault.words("days.nothing")] if sys.stdout.isatty() and not outcome.failures else []
    _say(outcome.lines or quiet, sys.stdout)
    _say(describe(vault, outcome.failures), sys.stderr)
    return int(bool(outcome.failures))


def _say_tersely(vault: Vault, outcome: "Outcome", *, noticed: bool, day: date) -> int:
    from fold.gateway.apps.vault.days.run import LOG, failing

    done = [vault.words("days.terse.did", n=len(outcome.lines), path=LOG.format(day))]
    _say(done * bool(outcome.lines), sys.stdout)
    _say([vault.words("days.terse.skipped")] * noticed, sys.stderr)
    if outcome.failures:
        _say([vault.words("days.terse.failed", steps=failing(vault, outcome.failures))], sys.stderr)
    return int(bool(outcome.failures))


def run_status(vault: Vault, args: Namespace) -> int:
    from fold.gateway.apps.vault.days.run import describe

    today = Today.of(vault, args.now)
    last, waiting = today.ledger.last_run, today.open()
    head = vault.words("days.status" if last else "days.never_run", day=last, n=len(waiting))
    _say([head, *(line for ask in waiting for line in _told(today, ask))], sys.stdout)
    _say(describe(vault, today.ledger.failing), sys.stderr)
    return int(bool(today.ledger.failing))


def _told(today: Today, ask: Ask) -> list[str]:
    """In full if it is private, since the board does not have it."""
    line = f"  {ask.title} · {ask.summary}"
    if not ask.private:
        return [line]
    more = [*ask.detail.splitlines(), private_page.choices(ask.kind, ask.choices)]
    return [
        f"  {private_page.title(ask.item, today.words)}",
        *(f"    {each.strip()}" for each in (line, *more) if each),
    ]


def run_questions(vault: Vault, args: Namespace) -> None:
    with vault.steady():
        ranked = pool(Today.of(vault, args.now))
    lines = [
        f"{each.score:3.0f}  {each.candidate.title} {each.candidate.summary}"
        f" [{vault.words(f'days.held.{each.held}' if each.held else 'days.held.not')}]"
        for each in ranked
    ]
    _say(lines or [vault.words("days.no_questions")], sys.stdout)


def run_report(vault: Vault, args: Namespace) -> None:
    from fold.gateway.apps.vault.reports.report import write_report

    # The mistakes that no run has taken yet count too. One that is under way takes them itself.
    with suppress(FoldError), vault.locked("run", wait=False), vault.steady():
        today = Today.of(vault, args.now)
        if list(slips.take(today)):
            ledger.save(vault, today.ledger)
    day = args.day or vault.today(args.now)
    report = write_report(vault, args.period, day, args.now, args.visibility)
    print(vault.root / report.html)
    if report.public_html:
        print(vault.root / report.public_html)
    served = [vault.words("reports.served", address=report.address)] if report.address else []
    tell(report.notices + served)
