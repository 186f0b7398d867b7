"""One run's view of the day, shared by its steps."""

from datetime import date, datetime, time, timedelta
from hashlib import sha256
from pathlib import Path
from typing import Any, Self

from fold import FoldError
from fold.gateway.apps.vault import diary
from fold.gateway.apps.vault.days.addressing import ACTOR
from fold.gateway.apps.vault.days.ledger import PATH, Ask, Kind, Ledger, load
from fold.gateway.apps.vault.settings import DaySettings
from fold.gateway.apps.vault.text import shorten
from fold.gateway.apps.vault.vault import Note, Vault

TITLE, SUMMARY, BODY = 200, 1000, 100_000  # code points, as Fold allows
DAY = timedelta(days=1)
_NIGHT = time(2)  # what was not answered by then is let go


class Today:
    def __init__(
        self,
        vault: Vault,
        ledger: Ledger,
        now: datetime,
        home: Path | None = None,
        address: str | None = None,
    ) -> None:
        self.home, self.address = home, address
        self.vault, self.ledger, self.words = vault, ledger, vault.words
        self.now = now.astimezone(vault.config.zone)
        self.day = self.now.date()
        self.settings = vault.config.section(DaySettings)
        self.night = self.at(_NIGHT, self.day + DAY)

    @classmethod
    def of(cls, vault: Vault, now: datetime) -> Self:
        """For commands that only read. A damaged ledger raises, since only a run mends it."""
        try:
            return cls(vault, load(vault), now)
        except ValueError:
            raise FoldError("bad_ledger", vault.words("days.unreadable", path=PATH)) from None

    def at(self, clock: time, day: date | None = None) -> datetime:
        return datetime.combine(day or self.day, clock, self.vault.config.zone)

    @property
    def muted(self) -> bool:
        return bool(self.ledger.muted_until and self.now < self.ledger.muted_until)

    @property
    def offering(self) -> bool:
        """Whether new reviews and confirmations may be put out."""
        return not self.muted and self.at(self.settings.morning) <= self.now

    def open(self, kind: Kind | None = None) -> list[Ask]:
        return [a for a in self.ledger.asks if a.open(self.now) and kind in (None, a.kind)]

    def asked(self, kind: Kind, within: timedelta | None = None) -> list[Ask]:
        """The asks of that kind made today or, if given, `within` that long before now."""
        return [
            ask
            for ask in self.ledger.asks
            if ask.kind == kind
            and (self.now - ask.at < within if within else self.vault.today(ask.at) == self.day)
        ]

    def ask(self, kind: Kind, title: str, summary: str, *, tag: str = "", **more: Any) -> Ask:
        """Add an ask. Its id depends on its words, so an old button cannot answer a new one."""
        seed = repr((title, summary, more.get("subject"), len(self.asked(kind))))
        item = f"{ACTOR}-{self.day:%Y%m%d}-{tag or kind}-{sha256(seed.encode()).hexdigest()[:6]}"
        cut = len(summary) > SUMMARY or len(title) > TITLE
        detail = more.get("detail") or (f"{title}: {summary}" if cut else "")
        more = {"until": self.night, **more}
        more["detail"] = detail if len(detail) <= BODY else detail[: BODY - 1] + "…"
        more |= {"title": shorten(title, TITLE), "summary": shorten(summary, SUMMARY)}
        self.ledger.asks.append(Ask(item=item, kind=kind, at=self.now, **more))
        return self.ledger.asks[-1]

    def labels(self, *meanings: str) -> dict[str, str]:
        return {self.words(f"days.choice.{meaning}"): meaning for meaning in meanings}

    def is_done(self, chore: str, period: object = None) -> bool:
        return self.ledger.done.get(chore) == str(period or self.day)

    def mark_done(self, chore: str, period: object = None) -> None:
        self.ledger.done[chore] = str(period or self.day)

    def dailies(self) -> dict[date, Note]:
        return diary.days(self.vault.notes("daily"))

    def stages(self) -> list[Note]:
        return [stage for stage in self.vault.notes("stage") if stage.spans(self.day)]

    def captured(self, since: datetime) -> list[Note]:
        raw = self.vault.notes("raw")
        times = ((n, n.fields.get("captured_at") or n.fields.get("created")) for n in raw)
        return [note for note, at in times if at and since <= at <= self.now]


def scores(daily: Note | None) -> dict[str, float]:
    """The cells of its grid that are filled in."""
    grid = daily.fields["grid"] if daily else {}
    return {area: cell["score"] for area, cell in grid.items() if "score" in cell}


def milestones(stage: Note) -> list[tuple[date, str, str]]:
    """Its dated events and its end, in order, each with the note that it came from, if any."""
    marks = [
        (mark["date"], mark.get("event", stage.title), str(mark.get("source_ref", "")))
        for mark in stage.fields["timeline"]
        if "date" in mark
    ]
    end = [(stage.fields["end"], stage.title, "")] if "end" in stage.fields else []
    return sorted(marks + end)
