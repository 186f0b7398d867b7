"""What is asked about a private note. Agents can read the board, so it gets only a reminder."""

import secrets
from typing import Any

from fold.gateway.apps.vault.days import private_page
from fold.gateway.apps.vault.days.addressing import ACTOR
from fold.gateway.apps.vault.days.ledger import Ask
from fold.gateway.apps.vault.days.today import Today
from fold.gateway.apps.vault.privacy import private_names


def mark(today: Today) -> None:
    """Find those that tell of a private note. A piece that does is withdrawn."""
    private = private_names(today.vault) if today.open() else frozenset()
    for ask in today.open():
        # Of a report, the board is told only the period.
        if ask.kind != "report" and not private.isdisjoint((ask.path, *ask.drawn_from)):
            ask.private, ask.closed = True, ask.kind == "piece"
        if ask.private and ask.at == today.now and not ask.placed:
            # An id is a hash of the words, against which a guess could be checked.
            ask.item = f"{ask.item.rpartition('-')[0]}-{secrets.token_hex(3)}"
    for ask in today.ledger.asks:  # the page has no clock
        ask.closed |= ask.private and ask.until <= today.now


def face(today: Today, ask: Ask) -> dict[str, Any]:
    """What the item has in place of the ask's words, its note's path and its choices."""
    page = f"{today.address}/board/{private_page.NAME}/#{ask.item}"
    return {
        "title": private_page.title(ask.item, today.words),
        "summary": today.words("days.private.where"),
        "body": None,
        "link": page if today.address else None,
        "sources": [{"channel": ACTOR, "ref": ask.kind}],
        "choices": private_page.buttons(ask.kind, ask.choices) or None,
    }
