"""Words that were taken for a command, and that the person may have meant for the agents.

A search's result and a correction offer to pass them on. The log keeps each offer as a standing
entry, which holds the words until a tap or a typed "send to agents" takes it up.
"""

import re
from datetime import timedelta
from hmac import compare_digest

from fold.gateway.delivery.buttons import offer_name
from fold.gateway.replies.context import ReplyContext
from fold.gateway.replies.grammar import whole
from fold.gateway.replies.notes import Heard
from fold.kernel.errors import Json

_OFFER_LASTS = timedelta(days=2)
_TYPED = re.compile(
    r"(?:send (?:it )?)?to (?:the |my )?agents?|[转轉发發交][给給] ?(?:agents?|智能[体體])"
)


def with_offer(context: ReplyContext, kind: str, said: str) -> Heard:
    offer = {
        "kind": "offer",
        "name": offer_name(context.batch_id),
        "until": (context.now + _OFFER_LASTS).isoformat(),
        "channel": context.channel,
        "after": context.index.now.head.event_seq,
        "text": context.raw,
        "written_at": context.written_at.isoformat(),
        "quotes": context.quoted and context.quoted.message_id,
    }
    return Heard(kind, said=said, standing=offer)


def has_offer(heard: Heard) -> bool:
    return (heard.standing or {}).get("kind") == "offer"


def asks_to_pass_on(text: str) -> bool:
    return bool(_TYPED.fullmatch(whole(text)))


def latest_offer(context: ReplyContext) -> Json | None:
    offers = (offer for offer in _offers(context) if offer["channel"] == context.channel)
    return max(offers, key=lambda offer: offer["after"], default=None)


def tapped_offer(context: ReplyContext, payload: str) -> Json | None:
    for offer in _offers(context):
        if compare_digest(payload.encode(), context.signer.offer_payload(offer["name"]).encode()):
            return offer
    return None


def _offers(context: ReplyContext) -> list[Json]:
    return [entry for entry in context.index.standing(context.now) if entry["kind"] == "offer"]
