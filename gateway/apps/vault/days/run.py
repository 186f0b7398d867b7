"""One run: take the replies, bring the day up to now, and do the chores whose time has come."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field
from datetime import date, datetime, timedelta
from functools import partial
from pathlib import Path
from typing import TypeVarTuple

from fold import FoldError, FoldStore
from fold.gateway.apps.vault import disk
from fold.gateway.apps.vault.compile.pipeline import compile_due
from fold.gateway.apps.vault.days import (
    board,
    broadcast,
    evening,
    ledger,
    messages,
    offers,
    private_asks,
    questions,
    replies,
    slips,
)
from fold.gateway.apps.vault.days.addressing import ask_for_privacy
from fold.gateway.apps.vault.days.listening import listen
from fold.gateway.apps.vault.days.today import DAY, Today
from fold.gateway.apps.vault.errors import causes, patterns
from fold.gateway.apps.vault.privacy import private_paths
from fold.gateway.apps.vault.search.index import Index
from fold.gateway.apps.vault.vault import MACHINE, Vault
from fold.gateway.base.text import storable

Given = TypeVarTuple("Given")
LOG = "90-System/logs/{}.log"  # of a day
_KEPT = timedelta(days=14)  # a reply to an older item still reaches the inbox
_FOR_MEDIA = 45  # seconds of each run; a reply waits meanwhile
_SMALL_HOURS = timedelta(hours=3)  # when the nightly, weekly and monthly chores fall due


@dataclass(slots=True)
class Outcome:
    lines: list[str] = field(default_factory=list)
    failures: dict[str, str] = field(default_factory=dict)  # by step


def run(
    vault: Vault,
    store: FoldStore,
    now: datetime,
    home: Path | None = None,
    address: str | None = None,
) -> Outcome:
    """Runs that meet take turns. Each does what `now` calls for, and nothing that was missed.

    `home` is where Fold keeps the files that the person sends, and `address` where it serves pages.
    """
    outcome = Outcome()

    def step(name: str, work: Callable[[*Given], Iterable[str]], *given: *Given) -> None:
        """Keep the lines that the work yields. If it fails, the steps after it still run."""
        try:
            for line in work(*given):
                outcome.lines.append(line)
        except Exception as error:
            known = isinstance(error, FoldError)
            why = str(error) if known else f"{type(error).__name__}: {error}"
            outcome.failures.setdefault(name, why)

    with vault.locked("run"):
        today = Today(vault, _ledger(vault, outcome), now, home, address)
        book, save = today.ledger, partial(ledger.save, vault, today.ledger)
        # One far ahead came of a wrong clock or a trial of --now, and would stay on show till then.
        book.asks = [ask for ask in book.asks if -DAY < now - ask.at < _KEPT]

        def ask() -> list[str]:
            ask_for_privacy(store, vault.words, today.now)
            return []

        def hear() -> list[str]:
            waiting, loose = replies.pending(today, store)
            step("replies", messages.take, today, store, loose)
            for n, reply in enumerate(waiting, 1):
                step("replies", replies.take, today, store, reply, waiting[n:])
            return []

        def place() -> Iterator[str]:
            ask()  # if either of these fails, nothing is shown
            private_asks.mark(today)
            save()  # first, so that Fold shows nothing whose reply could not be understood
            yield from board.show(today, store)

        def show() -> None:
            step("fold", place)
            save()

        with vault.steady():
            step("fold", ask)
            step("public", _take_back, today)
            step("fold", listen, today, store)
            step("replies", hear)
            step("errors", slips.take, today)
            step("errors", causes.lower_mastery, vault, now)
            step("errors", patterns.keep, vault, now)
            step("broadcast", broadcast.prepare, today)
            step("reviews", offers.reviews, today)
            step("questions", questions.ask, today)
            step("evening", evening.draft, today)
            step("confirmations", offers.confirmations, today)
            step("reports", offers.reports, today)
        show()
        # These may wait on a model, so they come after all that the person is waiting for.
        shown, said = today.open(), len(outcome.lines)
        step("insights", evening.think, today)
        if outcome.lines[said:]:
            step("confirmations", offers.confirmations, today)
        step("compile", _compile, today)
        day = (today.now - _SMALL_HOURS).date()
        step("causes", _once, today, "causes", day, causes.draft(vault, today.now))
        last_days = {"week": day - (day.weekday() + 1) * DAY, "month": day.replace(day=1) - DAY}
        for period, end in last_days.items():
            step(period, _once, today, period, end, _report(today, period, end))
        step("index", _index, vault)
        _tell_of_faults(today, outcome.failures)
        book.last_run = str(today.day)
        _log(today, outcome)
        book.failing = dict(outcome.failures)
        if today.open() != shown:
            show()
        save()
    return outcome


def describe(vault: Vault, failures: dict[str, str]) -> list[str]:
    steps = vault.words.entry("days.step")
    return [
        vault.words("days.failed", step=steps.get(n, n), why=why) for n, why in failures.items()
    ]


def failing(vault: Vault, steps: Iterable[str]) -> str:
    names = vault.words.entry("days.step")
    return vault.words("days.comma").join(names.get(step, step) for step in steps)


def _ledger(vault: Vault, outcome: Outcome) -> ledger.Ledger:
    try:
        return ledger.load(vault)
    except ValueError:
        aside = f"{ledger.PATH}.damaged"
        vault.write_file(aside, (vault.root / ledger.PATH).read_bytes(), by=MACHINE)
        outcome.failures["ledger"] = vault.words("days.damaged", path=aside)
        return ledger.Ledger()


def _compile(today: Today) -> Iterator[str]:
    compiled = compile_due(today.vault, today.now)
    if compiled.failed:
        raise FoldError("compile_failed", " ".join(compiled.lines))
    yield from compiled.lines


def _index(vault: Vault) -> list[str]:
    with Index(vault) as index:
        index.refresh(seconds=_FOR_MEDIA)
        if index.lacks_its_model:
            raise FoldError("model_unusable", " ".join(index.notices()))
    return []


def _once(today: Today, chore: str, period: date, work: Iterator[str]) -> Iterator[str]:
    """A chore is done once for its latest period, and tried again until it succeeds."""
    if not today.is_done(chore, period):
        yield from work
        today.mark_done(chore, period)


def _take_back(today: Today) -> Iterator[str]:
    from fold.gateway.apps.vault.reports.report import take_back

    private_paths(today.vault)  # to note which have gone, before another takes the same path
    return take_back(today.vault, today.now)


def _report(today: Today, period: str, end: date) -> Iterator[str]:
    from fold.gateway.apps.vault.reports.report import write_report

    written = write_report(today.vault, period, end, today.now)
    yield today.words("days.did.report", path=written.html)
    yield from written.notices


def _tell_of_faults(today: Today, failures: dict[str, str]) -> None:
    """Once a day, show an item for the steps that have failed twice running. It never rings.

    It does not say why they failed, since that may name or quote a private note.
    """
    lasting = {name: why for name, why in failures.items() if name in today.ledger.failing}
    for ask in today.open("fault"):
        ask.closed = not lasting
    if lasting and today.offering and not today.asked("fault"):
        words, steps = today.words, failing(today.vault, lasting)
        today.ask("fault", words("days.fault"), words("days.failing", steps=steps))


def _log(today: Today, outcome: Outcome) -> None:
    new = {n: why for n, why in outcome.failures.items() if today.ledger.failing.get(n) != why}
    if lines := outcome.lines + describe(today.vault, new):
        path = LOG.format(today.day)
        added = "".join(f"{today.now:%H:%M:%S} {line}\n" for line in lines)
        before = disk.content(today.vault.root / path) or b""
        today.vault.write_file(path, before + storable(added).encode(), by=MACHINE)
