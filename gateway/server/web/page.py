"""`/r/TOKEN`: the reply page. A GET only reads; a POST saves an answer to what the page showed."""

from dataclasses import dataclass, replace
from functools import lru_cache, partial
from hashlib import sha256
from urllib.parse import parse_qsl, urlencode

from starlette.concurrency import run_in_threadpool
from starlette.requests import Request
from starlette.responses import RedirectResponse, Response
from starlette.routing import BaseRoute, Route

from fold.channels.api import Incoming
from fold.gateway.replies.links import Link, read_link
from fold.gateway.replies.meaning import Note
from fold.gateway.replies.seen import version_seen
from fold.gateway.server.web.site import Rate, Site, read_body
from fold.gateway.server.web.view import Pages, Sight
from fold.gateway.store.index import Index
from fold.kernel.checks import MAX_ANNOTATION
from fold.kernel.errors import FoldError
from fold.kernel.model import Annotation, Item
from fold.kernel.snapshot import take_snapshot
from fold.kernel.state import State, successor

LARGEST_FORM = 256 << 10  # bytes; the longest annotation, percent-encoded, fits


@dataclass(frozen=True, slots=True)
class _Form:
    shown: str = ""  # the position in the log that the page showed
    choice: str = ""  # a choice's place, from 0
    text: str = ""


def page_route(site: Site) -> BaseRoute:
    page = _ReplyPage(site)
    return Route("/r/{token}", page.answer, methods=["GET", "POST"])


class _ReplyPage:
    def __init__(self, site: Site) -> None:
        self._site, self._gateway = site, site.gateway
        self._pages = Pages(site.gateway.words, site.gateway.config.reader.zone)
        self._rate = lru_cache(256)(lambda link: Rate(60, 1))

    async def answer(self, request: Request) -> Response:
        token, query = request.path_params["token"], request.query_params
        link = read_link(token, self._gateway.signer)
        if link is None:
            return self._site.refuse(self._pages.closed("invalid", 404))
        form = _parse(await read_body(request, LARGEST_FORM)) if request.method == "POST" else None
        draft = form.text if form else ""
        if not self._rate(link).allows():
            return self._pages.closed("busy", 429, draft)
        if link.expires <= self._gateway.clock() or link.channel not in self._gateway.lanes:
            return self._pages.closed("expired", 410, draft)
        wanted = query.get("item", link.item)
        try:
            if form:
                return await run_in_threadpool(self._submit, token, link, wanted, form)
            return await run_in_threadpool(self._show, link, wanted, "saved" in query)
        except FoldError as error:
            self._site.trouble(error)
            return self._pages.closed("trouble", 503, draft)

    def _show(
        self, link: Link, wanted: str, saved: bool = False, fault: str = "", draft: str = ""
    ) -> Response:
        gateway = self._gateway
        rung = gateway.ledger.shown(wanted)

        def look(index: Index) -> Sight | None:
            found = _within(index.now, link, wanted)
            if found is None:
                return None
            top, asked = found
            item = successor(index.now, asked)
            snapshot = take_snapshot(index.now, (top.id, item.id))
            return Sight(snapshot, item, top, asked, version_seen(index, asked, rung, link.channel))

        sight = gateway.journal.read(look)
        if sight is None:
            return self._pages.closed("invalid", 404, draft)
        return self._pages.item(sight, gateway.clock(), saved=saved, fault=fault, draft=draft)

    def _submit(self, token: str, link: Link, wanted: str, form: _Form) -> Response:
        gateway = self._gateway
        replies = gateway.journal.read(partial(_replies, link=link, wanted=wanted, form=form))
        if isinstance(replies, str):
            return self._show(link, wanted, fault=replies, draft=form.text)
        for incoming, note in replies:
            gateway.lanes[link.channel].intake.save(incoming, note)
            self._site.vitals.count("replies_total", channel=link.channel)
        self._site.wake()
        query = urlencode({"item": wanted, "saved": 1})
        # Relative, so that it holds under any host and sub-path.
        return RedirectResponse(f"{token}?{query}", 303)


def _parse(body: bytes) -> _Form:
    fields = dict(parse_qsl(body.decode(errors="replace")))
    form = _Form(*(fields.get(name, "") for name in ("shown", "choice", "text")))
    return replace(form, text=form.text.replace("\r\n", "\n").strip())


def _within(state: State, link: Link, wanted: str) -> tuple[Item, Item] | None:
    """The link's item after any merges, and the wanted one, if that is the same or below it."""
    linked, asked = state.item(link.item), state.item(wanted)
    if linked is None or asked is None:
        return None
    top = successor(state, linked)
    above: Item | None = asked
    while above:
        above = successor(state, above)
        if above.id == top.id:
            return top, asked
        above = state.item(above.parent) if above.parent else None
    return None


def _replies(
    index: Index, link: Link, wanted: str, form: _Form
) -> list[tuple[Incoming, Note]] | str:
    """What to save, or the name of the form's fault."""
    found = _within(index.now, link, wanted)
    position = form.shown.isdecimal() and len(form.shown) < 13 and index.at(int(form.shown))
    seen = position.item(wanted) if position else None
    if found is None or seen is None:
        return "bad_form"
    choices = {str(place): label for place, label in enumerate(seen.choices)}
    if form.choice and form.choice not in choices:
        return "bad_form"
    if len(form.text) > MAX_ANNOTATION:
        return "too_long"
    item = successor(index.now, found[1])
    # The words go first: an agent that acts on the choice at once has then read its conditions.
    notes = [Note(form.text, item, seen)] if form.text else []
    notes += [Note(choices[form.choice], item, seen, choice=True)] if form.choice else []
    if not notes:
        return "empty"
    # Saying it again is a new answer only if something else was said in between, as in yes, no,
    # yes; or, for words, if the page already showed them.
    texts, shown = [note.text for note in notes], int(form.shown)
    said = index.now.annotations_on((item.id, *item.merged_from))
    between = max((old.event_seq for old in said if old.text not in texts), default=0)
    replies = []
    for note in notes:
        since = max(between, seen.version if note.choice else shown)
        if not any(old.event_seq > since and _same(old, note, seen) for old in said):
            # Two copies that arrive together get one id, and the log takes one.
            name = sha256(repr((seen.id, since, note.choice, note.text)).encode()).hexdigest()
            replies.append((Incoming(f"page:{name[:32]}", note.text, "page"), note))
    return replies


def _same(old: Annotation, note: Note, seen: Item) -> bool:
    return (old.text, old.choice) == (note.text, note.choice) and not old.is_stale(seen)
