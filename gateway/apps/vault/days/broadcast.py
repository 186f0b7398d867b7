"""Choosing the morning's one to three pieces. Fold's own spoken summary then says them.

A piece scores for how much it says, for the words that it shares with the stage's goal, for never
having been said, and for the warmth of its kind. The person's ratings of that kind multiply the
sum. Each slot holds one piece, and no kind is chosen three days running.
"""

import re
from collections.abc import Iterator
from dataclasses import replace
from datetime import date, timedelta

from fold.gateway.apps.vault.days import feedback
from fold.gateway.apps.vault.days.material import LONGEST, Piece, material, says
from fold.gateway.apps.vault.days.today import DAY, Today
from fold.gateway.apps.vault.learning.points import goals
from fold.gateway.apps.vault.terms import wordings
from fold.gateway.apps.vault.text import unmarked
from fold.gateway.apps.vault.vault import MACHINE

MOST_PIECES = 3
# kind: its slot in the quota, which holds one piece, and its warmth.
KINDS = {
    "insight": ("insight", 0.6),
    "stage": ("insight", 0.4),
    "todo": ("todo", 0.3),
    "review": ("todo", 0.3),
    "warning": ("todo", 0.3),
    "moment": ("moment", 1.0),
    "memory": ("moment", 1.0),
    "quote": ("quote", 0.7),
}
_AHEAD = timedelta(minutes=30)  # the gateway makes the audio before its time
_LATE = timedelta(minutes=15)  # after this it has played, and would be noted as said in vain
_LASTS = timedelta(hours=2)  # Fold plays nothing later than this
_SAID_LATELY = timedelta(days=7)
_FULL = 6  # content words in a piece of the greatest density
_SHORTEST = 20  # code points of a piece that is cut
_LEAST = 0.3
_SENTENCE_END = re.compile(r"[.!?;](?=\s)|[。！？；]")
_CLAUSE_END = re.compile(r"[,:](?=\s)|[，：]")


def prepare(today: Today) -> Iterator[str]:
    plays = today.at(today.settings.broadcast)
    if not plays - _AHEAD <= today.now < plays + _LATE or today.is_done("broadcast") or today.muted:
        return
    if chosen := choose(today):
        listed = [
            {"kind": p.kind, "text": p.text, "source": p.source, "score": round(score, 2)}
            for p, score in chosen
        ]
        fields = {"id": f"bc_{today.day:%Y%m%d}", "date": today.day, "pieces": listed}
        script = "".join(f"- {piece.title}: {piece.text}\n" for piece, _ in chosen)
        today.vault.create("broadcast", fields, script, by=MACHINE, now=today.now, replace=True)
        for n, (piece, _) in enumerate(chosen, 1):
            about = {"topic": piece.kind, "path": piece.source, "until": plays + _LASTS}
            others = [piece.drawn_from] if piece.drawn_from else []
            today.ask("piece", piece.title, piece.text, tag=f"piece{n}", drawn_from=others, **about)
        yield today.words("days.did.broadcast", n=len(chosen))
    today.mark_done("broadcast")


def choose(today: Today) -> list[tuple[Piece, float]]:
    past = _past(today)
    kinds_on = [{kind for day, kind, _ in past if day == today.day - n * DAY} for n in (1, 2)]
    last_said = {text: day for day, _, text in sorted(past)}
    pieces = [
        replace(piece, text=text)
        for piece in material(today)
        if (text := speakable(piece.text, whole=piece.kind == "quote"))
        and not says("blame", piece.text)
        and piece.kind not in kinds_on[0] & kinds_on[1]
        and (piece.kind == "warning" or today.day - last_said.get(text, date.min) > _SAID_LATELY)
    ]
    aim = goals(today.vault.notes("stage"), today.day)
    weights = {kind: feedback.broadcast_weight(today.vault, kind, today.now) for kind in KINDS}
    scored = []
    for piece, wording in zip(pieces, wordings([piece.text for piece in pieces]), strict=True):
        # A warning comes of what the person plans now, whatever the stage is called.
        relevance = 1 if piece.kind in ("stage", "warning") else min(1, wording.found_in(aim) / 2)
        score = 0.35 * min(1, wording.size / _FULL) + 0.25 * relevance
        score += 0.20 * (piece.text not in last_said) + 0.20 * KINDS[piece.kind][1]
        scored.append((piece, score * weights[piece.kind]))
    slots: dict[str, tuple[Piece, float]] = {}
    for piece, score in sorted(scored, key=lambda pair: -pair[1]):
        if score >= _LEAST:
            slots.setdefault(KINDS[piece.kind][0], (piece, score))
    # The day's insight and its task have a place each; a memory or a quote takes what is left.
    ordered = sorted(slots, key=lambda slot: slot not in ("insight", "todo"))
    return sorted((slots[slot] for slot in ordered[:MOST_PIECES]), key=lambda pair: -pair[1])


def speakable(text: str, *, whole: bool = False) -> str:
    """Without markup, in up to two short sentences; empty if it cannot be cut well."""
    text = " ".join(re.sub(r"https?://\S+|[*`~]|==|(?m:^\s*[#>-]+ )", "", unmarked(text)).split())
    ends = [match.end() for match in _SENTENCE_END.finditer(f"{text} ")]
    if len(text) <= LONGEST and sum(end < len(text) for end in ends) < 2:
        return text
    cuts = [end for end in ends[:2] if end <= LONGEST]
    clauses = [m.start() for m in _CLAUSE_END.finditer(text) if _SHORTEST < m.start() <= LONGEST]
    return "" if whole else text[: max(cuts or clauses, default=0)]


def _past(today: Today) -> list[tuple[date, str, str]]:
    found = []
    for note in today.vault.notes("broadcast"):
        day, pieces = note.fields.get("date"), note.fields.get("pieces")
        if type(day) is date and day < today.day and isinstance(pieces, list):
            tables = (piece for piece in pieces if isinstance(piece, dict))
            found += [(day, str(piece.get("kind")), str(piece.get("text"))) for piece in tables]
    asks = (ask for ask in today.ledger.asks if ask.kind == "piece")
    no_room = {(today.vault.today(ask.at), ask.topic) for ask in asks if not ask.placed}
    return [each for each in found if each[:2] not in no_room]
