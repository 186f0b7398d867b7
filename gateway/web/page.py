"""`/r/TOKEN`: the reply page. A GET only reads; a POST saves an answer to what the page showed."""

from dataclasses import dataclass, replace
from functools import lru_cache
from urllib.parse import parse_qs, urlencode

from starlette.concurrency import run_in_threadpool
from starlette.requests import Request
from starlette.responses import RedirectResponse, Response
from starlette.routing import BaseRoute, Mount, Route, Router

from fold.channels.api import Incoming
from fold.gateway.delivery.links import Link, read_link
from fold.gateway.delivery.shown import version_seen
from fold.gateway.replies.notes import Note, batch_id_for
from fold.gateway.store.index import Index
from fold.gateway.web import answering
from fold.gateway.web.answering import LARGEST_FORM, Form, Refused
from fold.gateway.web.downloads import Download, file_of
from fold.gateway.web.site import Rate, Site, read_body
from fold.gateway.web.view import Entered, Pages, Sight, said_on
from fold.kernel.annotations import Annotation
from fold.kernel.document import inert_lines
from fold.kernel.errors import FoldError
from fold.kernel.model import Item, digest_of
from fold.kernel.snapshot import take_snapshot
from fold.kernel.state import State, successor


@dataclass(frozen=True, slots=True)
class _Address:
    token: str
    link: Link
    item: str  # the link's item, or one below it


def page_route(site: Site) -> BaseRoute:
    page = _ReplyPage(site)
    routes = [
        Route("/{token}", page.answer, methods=["GET", "POST"]),
        Route("/{token}/{item}/{digest}/{name:path}", page.file),
    ]
    return Mount("/r", Router(routes, redirect_slashes=False))


class _ReplyPage:
    def __init__(self, site: Site) -> None:
        self._site, self._gateway = site, site.gateway
        self._pages = Pages(site.gateway.words, site.gateway.config.reader.zone)
        self._page_rate = lru_cache(256)(lambda link: Rate(60, 1))
        self._file_rate = lru_cache(256)(lambda link: Rate(300, 5))  # a page has many pictures

    async def answer(self, request: Request) -> Response:
        token, query = request.path_params["token"], request.query_params
        link = read_link(token, self._gateway.signer)
        if link is None:
            return self._site.refuse(self._pages.closed("invalid", 404))
        posted = await read_body(request, LARGEST_FORM) if request.method == "POST" else None
        fields = parse_qs((posted or b"").decode(errors="replace"), keep_blank_values=True)
        form = _form(fields, query.get("seal", ""))
        if closed := self._closed(link, self._page_rate(link), form):
            return closed
        address = _Address(token, link, query.get("item", link.item))
        try:
            if posted is not None:
                return await run_in_threadpool(self._submit, address, form, "alone" in fields)
            return await run_in_threadpool(self._show, address, query.get("saved", ""))
        except FoldError as error:
            self._site.trouble(error)
            return self._pages.closed("trouble", 503, form)

    async def file(self, request: Request) -> Response:
        named, gateway = request.path_params, self._gateway
        link = read_link(named["token"], gateway.signer)
        if link is None:
            return self._site.refuse(self._pages.closed("invalid", 404))
        if closed := self._closed(link, self._file_rate(link)):
            return closed

        def download() -> Response:
            found = gateway.journal.read(lambda index: _within(index.now, link, named["item"]))
            entry = found and file_of(found[1], named["digest"], named["name"])
            return Download(gateway.home, entry) if entry else self._pages.closed("no_file", 404)

        try:
            return await run_in_threadpool(download)
        except FoldError as error:
            self._site.trouble(error)
            return self._pages.closed("trouble", 503)

    def _closed(self, link: Link, rate: Rate, typed: Form | None = None) -> Response | None:
        if not rate.allows():
            return self._pages.closed("busy", 429, typed)
        if link.expires <= self._gateway.clock() or link.channel not in self._gateway.pipelines:
            return self._pages.closed("expired", 410, typed)
        return None

    def _show(
        self, address: _Address, saved: str = "", form: Form | None = None, fault: str = ""
    ) -> Response:
        """`saved` is the id of the annotation that was just sent; `form` is to be filled in."""
        gateway = self._gateway
        rung = gateway.ledger.shown(address.item)
        sight = gateway.journal.read(lambda index: self._sight(index, address, rung, saved, form))
        if sight is None:
            return self._pages.closed("invalid", 404, form)
        return self._pages.item(sight, address.token, gateway.clock(), fault)

    def _sight(
        self, index: Index, address: _Address, rung: dict[str, int], saved: str, form: Form | None
    ) -> Sight | None:
        gateway, found = self._gateway, _within(index.now, address.link, address.item)
        if found is None:
            return None
        top, asked = found
        item = successor(index.now, asked)
        snapshot = take_snapshot(index.now, (top.id, item.id))
        sight = Sight(snapshot, item, top, asked, answering.seal(gateway.signer, item))
        # What the person last read: the alert, or the page on which they last replied.
        read = [version_seen(index, asked, rung, address.link.channel).edition]
        read += [note.seen_at for note in said_on(snapshot, item)]
        since = max(read)

        note = index.now.annotation(saved) if saved else None
        if note and note.item in (item.id, *item.merged_from) and _is_news(index, note, item):
            sight = replace(sight, outcome=answering.outcome(index, note))
            if sight.outcome == "stale":
                since = note.seen_at
                seen = (index.at(since) or index.now).item(asked.id)
                words = _words_of(note)
                entered = Entered(words, tuple(note.labels), _edited(note.draft, seen))
                sight = replace(sight, entered=entered, unseen=note.void == "unseen")
        if form:
            seen = answering.shown_in(index, asked.id, form)
            seen = seen if seen and answering.is_sealed(gateway.signer, seen, form) else None
            offered = enumerate(seen.choices if seen else ())
            ticked = tuple(label for place, label in offered if place in form.choices)
            text = "" if sight.outcome == "saved" else form.text
            sight = replace(sight, entered=Entered(text, ticked, _edited(form.draft, seen)))
            since = seen.edition if seen else since
        if since >= item.edition:
            return sight
        zone = gateway.config.reader.zone
        changes = answering.changes_since(index, since, asked.id, gateway.words, zone)
        return replace(sight, changes=changes)

    def _submit(self, address: _Address, form: Form, alone: bool) -> Response:
        """With `alone`, only the words are sent, and the rest of the form stays as it is."""
        try:
            saved = self._save(address, replace(form, choices=(), draft=None) if alone else form)
        except Refused as refused:
            return self._show(address, form=form, fault=refused.message)
        if alone and (form.choices or form.draft):
            return self._show(address, saved, form)
        # Relative, so that it holds under any host and sub-path.
        query = urlencode({"item": address.item, "saved": saved})
        return RedirectResponse(f"{address.token}?{query}", 303)

    def _save(self, address: _Address, form: Form) -> str:
        """The id of the annotation that holds the form."""
        gateway, channel = self._gateway, address.link.channel

        def interpret(index: Index) -> tuple[Note, Annotation | None]:
            if _within(index.now, address.link, address.item) is None:
                raise Refused("bad_form", gateway.words)
            note = answering.note_from(index, gateway.signer, gateway.words, address.item, form)
            return note, answering.latest_note(index, note)

        note, last = gateway.journal.read(interpret)
        if last and answering.repeats(gateway.home, note, last, form):
            return last.id
        # Two copies that arrive together get one id, and the log takes one.
        name = digest_of(
            address.item, last and last.id, form.seal, note.picked, note.text, note.draft
        )
        incoming = Incoming(f"page:{name}", note.text, "page")
        gateway.pipelines[channel].intake.save(incoming, note)
        self._site.count_replies(channel, 1)
        self._site.wake()
        record = gateway.journal.read(lambda index: index.recorded(batch_id_for(incoming.id)))
        return str(record["annotation"]["id"]) if record else ""


def _form(fields: dict[str, list[str]], seal: str) -> Form:
    def number(text: str) -> int:
        return int(text) if text.isdecimal() and len(text) < 13 else -1

    last = {name: values[-1].replace("\r\n", "\n") for name, values in fields.items()}
    shown = number(last.get("shown", ""))
    choices = tuple(map(number, filter(None, fields.get("choice", ()))))
    text = last.get("text", "").strip()
    return Form(shown if shown >= 0 else None, seal, choices, text, last.get("draft"))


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


def _is_news(index: Index, note: Annotation, item: Item) -> bool:
    """Whether a page that is loaded again should still say what came of this reply."""
    if index.now.annotations_on((item.id, *item.merged_from))[-1].id != note.id:
        return False
    if answering.outcome(index, note) == "stale":
        return item.active and item.kind != "done"
    return note.event_seq > item.edition or not item.open


def _words_of(note: Annotation) -> str:
    """What the person typed beside their picks and their draft."""
    if note.text == note.draft:
        return ""
    return note.text.removeprefix("\n".join(note.labels)).strip()


def _edited(draft: str | None, seen: Item | None) -> str | None:
    """None if the person left it alone or emptied it, so that the item's own is shown."""
    original = inert_lines(seen.draft or "") if seen else ""
    return draft if draft and draft.strip() and inert_lines(draft) != original else None
