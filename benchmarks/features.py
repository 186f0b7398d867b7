"""What the table times: each feature, as it is asked for through each interface.

In these texts ITEM is a new open question, NEW is a name that nothing has yet, SEQ is an event of
a few hours ago, and OUT is a folder.
"""

import json
from collections.abc import Callable
from typing import NamedTuple

from fold import FoldStore


class Probe(NamedTuple):
    ITEM: str
    NEW: str
    SEQ: int
    OUT: str


class Feature(NamedTuple):
    command: str = ""  # its arguments; after a `<`, its standard input
    sdk: Callable[[FoldStore, Probe], object] | None = None
    http: str = ""  # a path, then a body if it is posted
    mcp: str = ""  # a tool, then its arguments
    board: str = ""  # as for `http`


def _search(words: str, on_board: str = "") -> Feature:
    """Both homes give as many results. The board shows 50, so it may need commoner words."""

    def query(words: str) -> str:
        return f"search?words={words.replace(' ', '+')}"

    return Feature(
        f"search {words} --limit 5",
        lambda s, p: s.search(words, limit=5),
        f"/v1/{query(words)}&limit=5",
        board=query(on_board or words),
    )


def _render(name: str, mcp: str = "") -> Feature:
    return Feature(f"render {name}", http=f"/v1/render/{name}", mcp=mcp)


def _act(verb: str) -> str:
    return f'act {{"id": "NEW", "verb": "{verb}", "name": "ITEM"}}'


_CHANGE = '{"id": "ITEM", "summary": "The quote is now 3,400 with tax."}'
_BATCH = (
    '{"batch_id": "NEW", "declarations": [{"id": "ITEM", "relation": "supersedes:ITEM", '
    '"weight": "high", "kind": "needs-you", "summary": "It is now 3,400."}], "overflow": "fit"}'
)
_SEEN = '{"id": "NEW", "source": {"channel": "mail"}, "content": "The parcel is at the locker."}'

FEATURES = {
    "Place": Feature(
        "place ITEM --summary NEW",
        lambda s, p: s.place({"id": p.ITEM, "summary": p.NEW}),
        f"/v1/place {_CHANGE}",
        f'fold_place {{"declarations": [{_CHANGE}]}}',
    ),
    "Commit": Feature(
        f"commit - <{_BATCH}",
        lambda s, p: s.commit(json.loads(filled(_BATCH, p))),
        f"/v1/commit {_BATCH}",
    ),
    "Finish": Feature("done ITEM", lambda s, p: s.done(p.ITEM), '/v1/done {"id": "ITEM"}'),
    "Withdraw": Feature(
        "withdraw ITEM", lambda s, p: s.withdraw(p.ITEM), '/v1/withdraw {"id": "ITEM"}'
    ),
    "Signal": Feature("signal NEW", lambda s, p: s.signal(p.NEW), '/v1/signal {"event": "NEW"}'),
    "Observe": Feature(
        f"observe - <{_SEEN}",
        lambda s, p: s.observe(json.loads(filled(_SEEN, p))),
        f"/v1/observe {_SEEN}",
    ),
    "A message to an inlet": Feature(http="/photos Copied 412 files to the NAS."),
    "A coding agent's hook": Feature(
        'hook claude <{"hook_event_name": "UserPromptSubmit", "session_id": "s1", '
        '"cwd": "/srv/shop", "prompt": "Fix the build."}'
    ),
    "Reply": Feature(
        "annotate ITEM Approved",
        lambda s, p: s.annotate(p.ITEM, "Approved"),
        '/v1/annotate {"item": "ITEM", "text": "Approved"}',
        board='note {"id": "NEW", "shown": SEQ, "text": "Call me first."}',
    ),
    "Dismiss": Feature(
        "dismiss ITEM",
        lambda s, p: s.dismiss(p.ITEM),
        '/v1/dismiss {"items": ["ITEM"]}',
        board=_act("dismiss"),
    ),
    "Snooze": Feature(
        "snooze ITEM",
        lambda s, p: s.snooze(p.ITEM),
        '/v1/snooze {"item": "ITEM"}',
        board=_act("snooze"),
    ),
    "Mute": Feature("mute cron", lambda s, p: s.mute("cron"), '/v1/mute {"owner": "cron"}'),
    "Feedback": Feature("feedback", lambda s, p: s.feedback(), "/v1/feedback", "fold_feedback {}"),
    "Observations": Feature(
        "observations", lambda s, p: s.observations(), "/v1/observations", "fold_observations {}"
    ),
    "The state": Feature("state", lambda s, p: s.state(), "/v1/state", "fold_state {}", "state"),
    "An earlier state": Feature(
        "state --at SEQ",
        lambda s, p: s.state(at=p.SEQ),
        "/v1/state?at=SEQ",
        'fold_state {"diff_from": SEQ}',
        "state?at=SEQ",
    ),
    "List": Feature("list", lambda s, p: s.items(), "/v1/list"),
    "One item": Feature(
        "show --item ITEM",
        http="/v1/items?names=ITEM&notes=true",
        mcp='fold_state {"item": "ITEM"}',
        board="reading?pin=ITEM",
    ),
    "A page of history": Feature(
        "history --after SEQ --limit 20",
        lambda s, p: s.history(after=p.SEQ, limit=20),
        "/v1/history?after=SEQ&limit=20",
        board="step?from=SEQ",
    ),
    "A standing job's history": Feature(
        "history --item backup --limit 20",
        lambda s, p: s.history(item="backup", limit=20),
        "/v1/history?item=backup&limit=20",
        board="trail?pin=backup",
    ),
    "Search, a common word": _search("the"),
    "Search, two words": _search("order shipped", "is the"),
    "Search, a standing job": _search("copied"),
    # No Chinese word has 50 results in one week.
    "Search, Chinese": _search("发票")._replace(board=""),
    "Search, finding nothing": _search("zeppelin"),
    "The brief": _render("brief"),
    "What is new": Feature("show", http="/v1/show {}"),
    "The watch": _render("watch"),
    "The handoff": _render("handoff", 'fold_state {"budget": 4000}'),
    "The spoken script": _render("voice"),
    "The overview": Feature(
        "state --overview OUT", http="/v1/render/overview", mcp="fold_overview {}"
    ),
    "The day": Feature(board="day"),
    "Deliveries": Feature("deliveries"),
    "An item's deliveries": Feature("deliveries --item ITEM"),
    "Senders": Feature("senders"),
    "Status": Feature("status", board="status"),
    "Send a brief": Feature("send brief --to phone"),
    "A pass that rings": Feature("deliver"),
}


def filled(text: str, probe: Probe) -> str:
    for name, value in probe._asdict().items():
        text = text.replace(name, str(value))
    return text
