"""How the reply page reads. Every word of an agent's or the person's is escaped by the template."""

import re
from base64 import b64encode
from dataclasses import dataclass
from datetime import datetime, tzinfo
from hashlib import sha256
from pathlib import Path
from urllib.parse import urlencode

from jinja2 import Environment, StrictUndefined
from markupsafe import Markup
from starlette.responses import HTMLResponse, Response

from fold.kernel.checks import MAX_ANNOTATION
from fold.kernel.document import inert
from fold.kernel.model import FACE, Item
from fold.kernel.snapshot import Snapshot
from fold.renderers import phrases
from fold.renderers.phrases import DOT, choices, label
from fold.renderers.words import Words

_LATEST_NOTES = 5
_WEB_ADDRESS = re.compile(r"https?://[^\s]+", re.I)


@dataclass(frozen=True, slots=True)
class Sight:
    snapshot: Snapshot
    item: Item  # the one to show
    top: Item  # the highest that the link opens
    asked: Item  # `item`, or one that was merged into it
    rung: Item  # `asked`, as it last rang


@dataclass(frozen=True, slots=True)
class _Notice:
    tone: str  # good, warn or plain
    title: str
    text: str = ""


class Pages:
    def __init__(self, words: Words, zone: tzinfo) -> None:
        self._words, self._zone = words, zone
        style = Path(__file__).with_name("page.css").read_text(encoding="utf-8")
        digest = b64encode(sha256(style.encode()).digest()).decode()
        self._policy = (
            f"default-src 'none'; style-src 'sha256-{digest}'; "
            "img-src data:; form-action 'self'; base-uri 'none'; frame-ancestors 'none'"
        )
        jinja = Environment(
            autoescape=True, undefined=StrictUndefined, trim_blocks=True, lstrip_blocks=True
        )
        jinja.filters |= {"line": inert, "lines": _lines}
        jinja.tests["web_address"] = _WEB_ADDRESS.fullmatch
        self._template = jinja.from_string(
            Path(__file__).with_name("page.html").read_text(encoding="utf-8"),
            {"style": Markup(style), "words": words, "label": label, "href": _href},
        )

    def closed(self, why: str, status: int, draft: str = "") -> Response:
        """A page that shows no item. What the person had typed is handed back."""
        return self._response(status, item=None, why=why, draft=draft)

    def item(self, sight: Sight, now: datetime, *, saved: bool, fault: str, draft: str) -> Response:
        snapshot, item = sight.snapshot, sight.item
        notes = snapshot.notes_on(item)
        picks = [note.text for note in notes if note.choice and not note.is_stale(item)]
        return self._response(
            400 if fault else 200,
            item=item,
            parent=snapshot.items[item.parent] if item.parent else None,
            may_go_up=item.id != sight.top.id,
            children=snapshot.layer(item) if item.active else [],
            notes=notes[-_LATEST_NOTES:],
            picked=picks[-1] if picks else None,
            notices=self._notices(sight, saved, fault),
            shown=snapshot.head.event_seq,
            draft=draft,
            now=now,
            zone=self._zone,
        )

    def _notices(self, sight: Sight, saved: bool, fault: str) -> list[_Notice]:
        words, item, notices = self._words, sight.item, []
        notes = sight.snapshot.notes_on(item)
        just = notes[-1] if saved and notes and notes[-1].event_seq > item.version else None
        if fault:
            notices.append(_Notice("warn", words(f"page.{fault}", most=MAX_ANNOTATION)))
        elif just and just.is_stale(item):
            notices.append(_Notice("warn", words("page.stale_title"), words("page.stale")))
        elif just:
            notices.append(_Notice("good", words("page.saved_title"), words("page.saved")))
        if sight.asked.id != item.id:
            notices.append(_Notice("plain", words("page.merged", label=label(sight.asked))))
        if not item.active:
            reason = phrases.why(item.reason or "", words)
            why = words("details.reason", reason=reason) if reason else ""
            notices.append(_Notice("plain", words("page.withdrawn"), why))
        answered = any(note.seen and not note.is_stale(item) for note in notes)
        if not notices and not answered and (before := self._before(sight.rung, item)):
            notices.append(_Notice("warn", words("page.changed"), words("page.was", text=before)))
        return notices

    def _before(self, old: Item, item: Item) -> str:
        """What `old` said, where `item` now differs."""
        words = self._words
        due = words("alert.due", clock=words.clock(old.due_at, self._zone)) if old.due_at else ""
        said = {"title": old.title, "summary": old.summary, "due_at": due}
        said["choices"] = choices(old, words)
        changed = (said[name] for name in FACE if getattr(old, name) != getattr(item, name))
        return DOT.join(filter(None, changed))

    def _response(self, status: int, **values: object) -> Response:
        headers = {"Content-Security-Policy": self._policy}
        return HTMLResponse(self._template.render(values), status, headers)


def _href(item: Item) -> str:
    return "?" + urlencode({"item": item.id})


def _lines(text: str) -> str:
    return "\n".join(map(inert, text.splitlines()))
