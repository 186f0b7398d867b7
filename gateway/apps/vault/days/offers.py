"""Offering a bounded number of reviews and confirmations, and closing those no longer due."""

from collections.abc import Iterator
from datetime import datetime, time, timedelta

from fold.gateway.apps.vault.compile import review as compiled
from fold.gateway.apps.vault.days import evening
from fold.gateway.apps.vault.days.today import Today
from fold.gateway.apps.vault.errors import review as errors
from fold.gateway.apps.vault.learning.points import Points
from fold.gateway.apps.vault.learning.reviews import assessment
from fold.gateway.apps.vault.settings import LearningSettings
from fold.gateway.apps.vault.vault import PERSON, Note, Vault

_REST = timedelta(days=2)  # whole days, before one that got no answer is offered again
_NEWS = timedelta(days=3)  # for which a report is new, from the end of its period


def reviews(today: Today) -> Iterator[str]:
    points = Points(today.vault, today.day)
    queue, due = points.queue(), {each.point.id for each in points.due()}
    for ask in today.open("review"):
        ask.closed = ask.subject not in due
    for ask in today.open("review")[len(queue) :]:  # some were done in the terminal meanwhile
        ask.closed = True
    if not today.offering:
        return
    dealt = {ask.subject for ask in today.asked("review")}
    most = today.vault.config.section(LearningSettings).reviews_a_day
    room = min(most - len(dealt), len(queue) - len(today.open("review")))
    new = [each.point for each in queue if each.point.id not in dealt][: max(0, room)]
    for n, point in enumerate(new, len(dealt) + 1):
        today.ask(
            "review",
            point.title,
            assessment(points, point).get("q") or today.words("days.ask.recall"),
            tag=f"review{n:02}",  # Fold lists equals by id
            subject=point.id,
            path=point.path,
            choices=today.labels("again", "hard", "good"),
            rings="reviews" in today.settings.ring,
        )
    if new:
        yield today.words("days.did.reviews", n=len(new))


def confirmations(today: Today) -> Iterator[str]:
    vault = today.vault
    found = [*evening.waiting(vault, today.day), *errors.waiting(vault), *compiled.waiting(vault)]
    for ask in today.open("confirmation"):
        ask.closed = all(each.id != ask.subject for each in found)
    if not today.offering:
        return
    since = today.at(time(), today.day - _REST)
    resting = {ask.subject for ask in today.asked("confirmation", today.now - since)}
    last = {a.subject: n for n, a in enumerate(today.ledger.asks) if a.kind == "confirmation"}
    # Those that are never answered must not keep the others waiting for ever.
    fresh = sorted((c for c in found if c.id not in resting), key=lambda c: last.get(c.id, -1))
    # The evening's insights have a bound of their own, and are of no use a day later.
    spent = sum(ask.topic != "insight" for ask in today.asked("confirmation"))
    others = [each for each in fresh if each.kind != "insight"]
    new = [each for each in fresh if each.kind == "insight"][: evening.MOST_INSIGHTS]
    new += others[: max(0, today.settings.confirmations - spent)]
    for each in new:
        today.ask(
            "confirmation",
            each.title,
            each.summary,
            topic=each.kind,
            subject=each.id,
            path=each.path,
            detail=each.detail if each.detail.split() != each.summary.split() else "",
            choices={label: label for label in each.choices},
            rings="confirmations" in today.settings.ring and each.kind != "insight",
        )
    if new:
        yield today.words("days.did.confirmations", n=len(new))


def reports(today: Today) -> Iterator[str]:
    """Announce each new report once, if its period has a daily note."""
    if not today.offering:
        return
    told = {ask.subject for ask in today.ledger.asks if ask.kind == "report"}
    for report in today.vault.notes("report"):
        first, _, last = report.fields.get("range", "").partition("/")
        new = str(today.day - _NEWS) <= last < str(today.day) and report.id not in told
        if new and any(first <= str(day) <= last for day in today.dailies()):
            _announce(today, report)
            yield today.words("days.did.announced", title=report.title)


def share(today: Today, report: Note, at: datetime) -> None:
    """The person asked to open a private report on their own devices."""
    if report.fields["visibility"] == "private":
        report = today.vault.edit(report, {"visibility": "shared"}, by=PERSON, now=at)
    _announce(today, report, rings=True)


def _announce(today: Today, report: Note, *, rings: bool = False) -> None:
    """With a link if the gateway serves it. A private one is a tap away from that."""
    private, name = report.fields["visibility"] == "private", report.path.split("/")[-2]
    link = f"{today.address}/board/reports/{name}" if today.address and not private else ""
    where = "private" if private else "linked" if link else "on_board"
    today.ask(
        "report",
        today.words("days.ask.report"),
        today.words(f"days.report.{where}", title=report.title),
        subject=report.id,
        path=report.path,
        link=link,
        choices=today.labels("useful", "useless", *["share"] * private),
        rings=rings,
    )


def settle(vault: Vault, kind: str, id: str, choice: str, at: datetime) -> bool:
    """False if what the person saw no longer waits as it was."""
    owner = evening if kind == "insight" else errors if kind in ("cause", "principle") else compiled
    return bool(owner.settle(vault, id, choice, at))
