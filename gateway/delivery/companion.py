"""The push that goes with a spoken broadcast, and asks whether it was useful."""

import json

from fold.channels.api import Button
from fold.gateway.delivery.buttons import Signer
from fold.gateway.plan.actions import (
    FeedAction,
)
from fold.gateway.store.index import Index
from fold.gateway.store.journal import Journal
from fold.gateway.store.ledger_rows import PendingResponse
from fold.kernel.document import Block, Document
from fold.kernel.model import Item
from fold.renderers.phrases import one_line
from fold.renderers.words import Words

VERDICTS = {"u": "useful", "n": "not_useful"}  # by the letter in a button's payload


def companion_response(action: FeedAction, event_seq: int) -> PendingResponse:
    assert action.play
    played = {"event_seq": event_seq, "items": [pick.item for pick in action.play.picks]}
    return PendingResponse(action.key, "companion", None, json.dumps(played), action.play.at)


def companion(
    response: PendingResponse, journal: Journal, signer: Signer, words: Words
) -> tuple[Document, tuple[Button, ...]]:
    played = json.loads(response.text)

    def spoken(index: Index) -> list[Item]:
        state = index.at(played["event_seq"]) or index.now
        return [item for name in played["items"] if (item := state.item(name))]

    items = journal.read(spoken)
    name = f"r1:{played['event_seq']}:{response.id[:4]}:{'.'.join(item.number for item in items)}"
    buttons = tuple(
        Button(words(f"replies.{label}"), f"{name}:{verdict}:{signer.sign(f'{name}:{verdict}')}")
        for verdict, label in VERDICTS.items()
    )
    blocks = tuple(Block((one_line(item),), (item.id,)) for item in items)
    return Document(words("replies.companion_title"), blocks), buttons
