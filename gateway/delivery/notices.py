"""The gateway's own short messages: confirmations, help, history and the test."""

import json
import re
from collections.abc import Sequence
from datetime import datetime, tzinfo

from fold.gateway.plan.actions import LimitAction, OutageAction
from fold.gateway.plan.limiting import DAY
from fold.gateway.plan.taps import TAP_AGAIN
from fold.gateway.store.index import Index
from fold.gateway.store.journal import Journal
from fold.gateway.store.ledger_rows import PendingResponse
from fold.kernel.document import Block, Document, line
from fold.kernel.errors import Json
from fold.kernel.model import Item
from fold.kernel.snapshot import Snapshot
from fold.renderers.details import history
from fold.renderers.phrases import DOT, label
from fold.renderers.words import Words

# The quiet notes on a reply's progress.
RECEIPTS = ("confirmation", "acknowledgement", "notice", "late", TAP_AGAIN)
_CONFIRMED = 5  # replies that one confirmation repeats, and rings that an outage names
_HISTORY = 15  # items
_LOOK_BACK = 300  # records


def notice_document(
    kind: str, responses: Sequence[PendingResponse], journal: Journal, words: Words, now: datetime
) -> Document:
    if kind == "history":
        return history(journal.read(_recent_changes), words.lang, now)
    if kind in RECEIPTS:
        title, texts = (
            words(f"replies.{kind}_title", n=len(responses)),
            [response.text for response in responses],
        )
        if kind == "acknowledgement" and any(response.item is None for response in responses):
            title, texts = journal.read(lambda index: _readings(index, responses, title, words))
        if (earlier := len(texts) - _CONFIRMED) > 0:
            texts = [words("replies.saved_earlier", n=earlier), *texts[earlier:]]
    else:
        title = words(f"replies.{kind}_title")
        texts = [words(f"replies.{kind}", text=responses[-1].text if responses else "")]
    return Document(title, tuple(Block((line(row),)) for text in texts for row in text.split("\n")))


def _readings(
    index: Index, responses: Sequence[PendingResponse], title: str, words: Words
) -> tuple[str, list[str]]:
    """A note on no item is for every agent, so the notice says which of them have read it."""
    texts = []
    for response in responses:
        who = words.listing(list(index.now.readers(response.id)))
        if who and len(responses) == 1:
            return words("replies.read_by_title", who=who), [response.text]
        texts.append(
            words("replies.read_by", text=response.text, who=who) if who else response.text
        )
    return title, texts


def outage_document(
    outage: OutageAction, snapshot: Snapshot, words: Words, zone: tzinfo
) -> Document:
    since = words("alert.outage_since", clock=words.clock(outage.since, zone))
    title = words(f"alert.outage_{outage.way}", channel=outage.channel)
    why = Block((line(outage.detail or words("alert.outage_allowance")), line(since)))
    return Document(title, (why, *_named("alert.outage_rings", outage.items, snapshot, words)))


def limit_document(limit: LimitAction, snapshot: Snapshot, words: Words, zone: tzinfo) -> Document:
    who = limit.sender
    if limit.rings:
        title = words(f"senders.rung_out{'_critical' * limit.critical}", who=who, n=limit.rings)
        why = [words("senders.rung_out_until", clock=words.clock(limit.since + DAY, zone))]
        why += [] if limit.critical else [words("senders.critical_apart")]
    else:
        title = words("senders.capped", who=who)
        why = [words("senders.capped_why", weight=limit.weight)]
    table = who if re.fullmatch("[A-Za-z0-9_-]+", who) else json.dumps(who, ensure_ascii=False)
    cure = words("senders.cure", key="rings_per_day" if limit.rings else "max_weight", table=table)
    waiting = _named("senders.waiting", limit.items, snapshot, words)
    blocks = (Block(tuple(map(line, why))), *waiting, Block((line(cure),), apart=True))
    return Document(title, blocks)


def _named(heading: str, ids: Sequence[str], snapshot: Snapshot, words: Words) -> list[Block]:
    items = [snapshot.items[name] for name in ids if name in snapshot.items]
    rows = [words(heading), *map(label, items[:_CONFIRMED])]
    rows += [words("alert.group_more", n=len(items) - _CONFIRMED)] * (len(items) > _CONFIRMED)
    return [Block(tuple(map(line, rows)), apart=True)] * bool(items)


def outage_line(outage: OutageAction, snapshot: Snapshot, words: Words) -> str:
    """For a closed window: the channel, and the first ring that could not go."""
    items = [snapshot.items[name] for name in outage.items if name in snapshot.items]
    more = [words("alert.group_more", n=len(items) - 1)] * (len(items) > 1)
    title = words(f"alert.outage_{outage.way}", channel=outage.channel)
    return DOT.join([title, *map(label, items[:1]), *more])


def _recent_changes(index: Index) -> list[tuple[Json, Json, Item]]:
    """The last change of each item that changed lately, newest first."""
    found: dict[str, tuple[Json, Json, Item]] = {}
    for record in reversed(index.after(max(0, index.now.head.event_seq - _LOOK_BACK))):
        for change in record.get("changes", ()):
            if change["item"] in found or change["fields"] == ["children"]:
                continue
            state = index.at(record["event_seq"])
            if state and (item := state.item(change["item"])):
                found[item.id] = (record, change, item)
            if len(found) == _HISTORY:
                return list(found.values())
    return list(found.values())
