"""The reply page's HTML. The template escapes all text from an agent or the person."""

from base64 import b64encode
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime, tzinfo
from hashlib import sha256
from pathlib import Path
from urllib.parse import urlencode

from markupsafe import Markup
from starlette.responses import HTMLResponse, Response

from fold.gateway.delivery.links import file_link
from fold.gateway.web.answering import Form
from fold.kernel.annotations import Annotation
from fold.kernel.model import Item
from fold.kernel.snapshot import Snapshot
from fold.renderers import phrases
from fold.renderers.changes import Difference
from fold.renderers.html import question
from fold.renderers.words import Words

_LATEST_NOTES = 5
_TIDIED = ("aged", "evicted", "silent")


@dataclass(frozen=True, slots=True)
class Entered:
    """What the person had put in the form, to be handed back."""

    text: str = ""
    ticked: tuple[str, ...] = ()
    draft: str | None = None


@dataclass(frozen=True, slots=True)
class Sight:
    """All that one reply page shows."""

    snapshot: Snapshot
    item: Item  # the one to show
    top: Item  # the highest that the link opens
    asked: Item  # `item`, or one that was merged into it
    seal: str
    outcome: str = ""  # of the reply that was just sent: saved, stale or late
    unseen: bool = False  # it is stale because there is no telling what its page showed
    changes: Sequence[Difference] = ()  # since the person last read it
    entered: Entered | None = None


@dataclass(frozen=True, slots=True)
class _Notice:
    tone: str  # good, warn or plain
    title: str
    text: str = ""
    html: str = ""
    links: Sequence[Item] = ()


class Pages:
    def __init__(self, words: Words, zone: tzinfo) -> None:
        self._words, self._zone = words, zone
        style = _read("page.css") + question.style()
        digest = b64encode(sha256(style.encode()).digest()).decode()
        self._policy = (
            f"default-src 'none'; style-src 'sha256-{digest}'; "
            "img-src 'self' data:; form-action 'self'; base-uri 'none'; frame-ancestors 'none'"
        )
        shared = {"style": Markup(style), "words": words, "href": _href, "why": phrases.why}
        self._template = question.environment().from_string(_read("page.html"), shared)

    def closed(self, cause: str, status: int, typed: Form | None = None) -> Response:
        """A page that shows no item. What the person had typed is handed back."""
        unsent = list(filter(None, (typed.draft, typed.text))) if typed else []
        return self._response(status, item=None, cause=cause, unsent=unsent)

    def item(self, sight: Sight, token: str, now: datetime, fault: str) -> Response:
        snapshot, item = sight.snapshot, sight.item
        # The token alone is the page's address, relative to itself.
        setting = question.Setting(
            self._words, self._zone, 2, _href, lambda of, file: file_link(token, of.id, file)
        )
        whole = {part.id for part in question.parts_read_with(snapshot, item)}
        answer = snapshot.answer(item)
        picked = tuple(answer.labels) if answer else ()
        return self._response(
            400 if fault else 200,
            snapshot=snapshot,
            item=item,
            parent=snapshot.items[item.parent] if item.parent else None,
            may_go_up=item.id != sight.top.id,
            question=question.question_html(snapshot, item, setting),
            children=[child for child in snapshot.layer(item) if child.id not in whole]
            if item.active
            else [],
            notes=said_on(snapshot, item)[-_LATEST_NOTES:],
            picked=picked,
            entered=sight.entered or Entered(ticked=picked),
            notices=self._notices(sight, fault),
            action=f"{_href(item)}&seal={sight.seal}",
            now=now,
            zone=self._zone,
        )

    def _notices(self, sight: Sight, fault: str) -> list[_Notice]:
        words, item, notices = self._words, sight.item, []
        if sight.outcome == "late":
            return [_Notice("plain", words("page.late_title"), words("page.late"))]
        changes = question.changes_html(sight.changes, words)
        if fault:
            notices.append(_Notice("warn", fault, html=changes if sight.changes else ""))
        elif sight.outcome == "stale":
            html = changes if sight.changes or not sight.unseen else ""
            notices.append(_Notice("warn", words("page.stale_title"), words("page.stale"), html))
        elif sight.outcome:
            notices.append(self._saved(sight))
        if sight.asked.id != item.id:
            notices.append(_Notice("plain", words("page.merged", label=phrases.label(sight.asked))))
        if item.active:
            if sight.changes and item.kind != "done" and not notices:
                notices.append(_Notice("warn", words("page.changed"), html=changes))
        elif item.dismissed:
            title = phrases.why(item.reason or "", words)
            notices.append(_Notice("plain", title, words("page.dismissed")))
        elif not phrases.answered(item, None):
            reason = phrases.why(item.reason or "", words)
            why = words("details.reason", reason=reason) if reason else ""
            title = words("page.left" if item.left in _TIDIED else "page.withdrawn")
            notices.append(_Notice("plain", title, why))
        elif not notices:
            notices.append(_Notice("good", words("page.answered_title"), words("page.answered")))
        return notices

    def _saved(self, sight: Sight) -> _Notice:
        """It says whether anything in the family still waits for the person."""
        words, snapshot, item = self._words, sight.snapshot, sight.item
        title = words("page.saved_title")
        above = list(snapshot.ancestors(item))
        waiting = [
            other
            for other in snapshot.family(above[-1] if above else item)
            if other.open and not snapshot.answer(other)
            # One with nothing to pick has its answer in words, or in those of its parts.
            if other.asks or not (other in above or said_on(snapshot, other))
        ]
        opened = {other.id for other in snapshot.family(sight.top)}
        links = [other for other in waiting if other.id in opened and other.id != item.id]
        if links:
            return _Notice("good", title, words("page.waiting", n=len(links)), links=links)
        if item in waiting:
            return _Notice("good", title, words("page.undecided"))
        if waiting:
            return _Notice("good", title, words("page.waiting_elsewhere", n=len(waiting)))
        return _Notice("good", title, words("page.saved"))

    def _response(self, status: int, **values: object) -> Response:
        headers = {"Content-Security-Policy": self._policy}
        return HTMLResponse(self._template.render(values), status, headers)


def said_on(snapshot: Snapshot, item: Item) -> list[Annotation]:
    """The person's replies, without the notes that only tell an agent of a dismissal or an undo."""
    return [note for note in snapshot.notes_on(item) if not note.act]


def _href(item: Item) -> str:
    return "?" + urlencode({"item": item.id})


def _read(name: str) -> str:
    return Path(__file__).with_name(name).read_text(encoding="utf-8")
