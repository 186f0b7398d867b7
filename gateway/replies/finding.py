"""`search lease`: the matching items, as text that fits one message."""

import re

from fold.gateway.replies.context import ReplyContext
from fold.gateway.replies.notes import Heard
from fold.gateway.replies.passing_on import with_offer
from fold.gateway.store.searching import Found, matching_line, search, search_words
from fold.kernel.document import inert
from fold.kernel.errors import FoldError
from fold.renderers.cutting import shorten_to
from fold.renderers.phrases import dotted, label

_MOST = 6  # items
_LINE = 120  # code points of a title, or of the line below it
_BEFORE = 40  # of those, how many may come before the word that matched


def find(context: ReplyContext, match: re.Match[str]) -> Heard | None:
    if context.quoted_alone:  # "search the logs" is then for that item's agent
        return None
    text, words = match["rest"].strip('"“”「」 '), context.words
    try:
        sought = search_words(text)
    except FoldError:  # too long for a search, so it is a sentence
        return None
    found, total = search(context.index, text, most=_MOST)
    entries = [_entry(context, each, sought) for each in found]

    def listing(count: int) -> str:
        if total is None:
            head = words("replies.found_latest", text=inert(text))
            return "\n".join((head, *entries[:count], words("replies.found_older")))
        head = words("replies.found" if total else "replies.found_none", n=total, text=inert(text))
        rest = [words("replies.found_more", n=total - count)] * (total > count)
        return "\n".join((head, *entries[:count], *rest))

    texts = map(listing, range(len(entries), 1, -1))
    fitting = (said for said in texts if len(said.encode()) <= (context.room or len(said) * 4))
    return with_offer(context, "search", next(fitting, listing(1)))


def _entry(context: ReplyContext, found: Found, sought: list[str]) -> str:
    item, words = found.item, context.words
    if found.earlier:
        state = words("replies.found_earlier")
    elif item.active:
        state = words("common.answered" if item.closed else f"common.{item.kind}")
    else:
        state = words("replies.found_dismissed" if item.dismissed else "replies.found_gone")
    who = words("common.reported", who=item.sender, ago=words.ago(found.at, context.now))
    text, place = matching_line(item, sought) or (item.own_summary or "", 0)
    if place > _LINE - _BEFORE:
        start = text.find(" ", place - _BEFORE, place) + 1 or place - _BEFORE
        text = f"…{text[start:]}"
    lines = (dotted(shorten_to(label(item), _LINE), state, who), shorten_to(text.strip(), _LINE))
    return "\n".join(inert(line) for line in lines if line)
