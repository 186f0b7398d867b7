"""Which question is asked, if any: one in each of the day's two windows, by score."""

from collections.abc import Iterator
from dataclasses import dataclass
from datetime import timedelta

from fold.gateway.apps.vault.days import feedback
from fold.gateway.apps.vault.days.candidates import MILESTONE, REFLECTION, Candidate, candidates
from fold.gateway.apps.vault.days.today import Today
from fold.gateway.apps.vault.privacy import private_names
from fold.gateway.apps.vault.settings import MOST_QUESTIONS

PRESSING = MILESTONE  # from this score, a question may ring
_OFFERED = 3  # to a conversation
_SAME_KIND = timedelta(hours=48)
_SAME_SUBJECT = timedelta(days=7)
_WINDOW_OF = {"capture": 1, "reflection": 2, "learning": 2}  # other kinds take either


@dataclass(frozen=True, slots=True)
class Ranked:
    candidate: Candidate
    score: float
    held: str | None  # why it cannot be asked now


def window(today: Today) -> int | None:
    """The number, from 1, of the open and unused window. One that was missed is gone."""
    begun = sum(today.at(clock) <= today.now for clock in today.settings.questions)
    over = today.at(today.settings.evening) <= today.now
    return begun if begun and not over and not today.is_done(f"q{begun}") else None


def pool(today: Today) -> list[Ranked]:
    found = candidates(today)
    kinds = {candidate.kind for candidate in found}
    weights = {kind: feedback.question_weight(today.vault, kind, today.now) for kind in kinds}
    scored = sorted(((c, c.points * weights[c.kind]) for c in found), key=lambda pair: -pair[1])
    return [Ranked(candidate, score, _held(today, candidate, score)) for candidate, score in scored]


def unasked(today: Today) -> list[Candidate]:
    """The best of those that only the day's cap or its windows hold back."""
    held = (each for each in pool(today) if each.held in (None, "enough", "window"))
    return [] if today.muted else [each.candidate for each in held][:_OFFERED]


def ask(today: Today) -> Iterator[str]:
    if (number := window(today)) is None or today.muted:
        return
    if best := next((each for each in pool(today) if each.held is None), None):
        chosen, ring = best.candidate, today.settings.ring
        with today.vault.hiding(names := private_names(today.vault)):
            # Even its cause may be a private note.
            private = chosen not in candidates(today) or not names.isdisjoint(chosen.drawn_from)
        asked = today.ask(
            "question",
            chosen.title,
            chosen.summary,
            tag=f"q{number}",
            topic=chosen.kind,
            subject=chosen.subject,
            path=chosen.path,
            drawn_from=list(filter(None, chosen.drawn_from)),
            detail=chosen.detail,
            private=private,
            choices=today.labels(*chosen.meanings, "useless"),
            rings="questions" in ring or ("pressing" in ring and best.score >= PRESSING),
        )
        today.mark_done(f"q{number}")
        if private:  # cron may mail these lines
            yield today.words("days.did.asked_privately")
        else:
            yield today.words("days.did.asked", title=asked.title, summary=asked.summary)


def _held(today: Today, candidate: Candidate, score: float) -> str | None:
    number, recent = window(today), today.asked("question", _SAME_SUBJECT)
    own = _WINDOW_OF.get(candidate.kind) if len(today.settings.questions) > 1 else None
    same = [ask for ask in recent if ask.topic == candidate.kind]
    reasons = {
        "too_low": score < REFLECTION,
        "same_subject": any(ask.subject == candidate.subject for ask in same),
        "same_kind": any(today.now - ask.at < _SAME_KIND for ask in same),
        "enough": len(today.asked("question")) >= MOST_QUESTIONS,
        "muted": today.muted,
        "window": number is None or own not in (None, number),
    }
    return next((reason for reason, applies in reasons.items() if applies), None)
