"""What a file says, by its kind."""

import email
import email.policy
import io
import logging
import re
import warnings
from collections import defaultdict
from contextlib import closing, suppress
from dataclasses import dataclass, replace
from datetime import date, datetime
from difflib import get_close_matches
from html import unescape
from itertools import filterfalse
from pathlib import Path
from typing import TYPE_CHECKING

from fold.gateway.apps.vault import notes
from fold.gateway.apps.vault.faults import Unreadable
from fold.gateway.apps.vault.inbox.engines import Engines, NotRead
from fold.gateway.apps.vault.inbox.kinds import FILMS, PICTURES, SOUNDS
from fold.gateway.apps.vault.text import decode, inert, inert_title, shorten, unix_lines
from fold.gateway.apps.vault.times import day_in
from fold.gateway.base.charsets import labelled_text

if TYPE_CHECKING:
    from pypdfium2 import PdfPage

_PAGES = {".html", ".htm", ".xhtml", ".mhtml", ".mht"}
_FEW_LETTERS = 20  # a page with fewer is also read as a picture
_SOME_LETTERS = 400  # and so is one with fewer than this, if it is mostly picture or outlines
_LETTER_SEGMENTS = 12  # in a letter's outline; a box, even with round corners, has no more
_PAGE_PIXELS = 2800  # along its longer side
_EXIF, _TAKEN = 0x8769, 0x9003
_LARGEST_TEXT = 5 << 20
_LARGEST_PAGE = 50 << 20


@dataclass(frozen=True, slots=True)
class Reading:
    origin: str
    text: str = ""
    title: str | None = None
    url: str | None = None
    whole: bool = False  # the text is all there is to the file, which so needs no pointer
    unread: NotRead | None = None


def read(path: Path, engines: Engines) -> Reading:
    suffix = path.suffix.lower()
    origins = ((PICTURES, "screenshot"), (SOUNDS, "voice"), (_PAGES, "bookmark"))
    reading = Reading(next((name for kinds, name in origins if suffix in kinds), "file"))
    try:
        if suffix in PICTURES:
            reading = replace(reading, text=engines.read_picture(path))
        elif suffix in SOUNDS | FILMS:
            reading = replace(reading, text=engines.read_sound(path))
        elif suffix == ".pdf":
            reading = _pdf(path, engines)
        elif path.stat().st_size > (_LARGEST_PAGE if suffix in _PAGES else _LARGEST_TEXT):
            raise NotRead("kind")
        elif suffix == ".svg":
            labels = re.findall(r">([^<>{}]+)<", path.read_bytes().decode(errors="replace"))
            reading = replace(reading, text=" ".join(unescape(" ".join(labels)).split()))
        elif suffix in _PAGES:
            reading = _page(path.read_bytes(), archive=suffix.startswith(".mh"))
        else:
            return _text(path)
    except NotRead as unread:
        return replace(reading, unread=unread)
    title = reading.title and inert_title(shorten(reading.title, 200))
    return replace(reading, title=title, text=inert(unix_lines(reading.text).replace("\0", "")))


def _text(path: Path) -> Reading:
    data = path.read_bytes()
    try:
        text = unix_lines(decode(data).text)
    except ValueError:
        raise NotRead("kind") from None
    if len(re.findall("[\0-\x08\x0e-\x1a\ue000-\uf8ff]", text)) > len(text) / 100:
        raise NotRead("kind")
    stated = {}
    if path.suffix.lower() == ".md":  # as a web clipper saves a page
        with suppress(Unreadable):
            stated = notes.stated(path.name, notes.split(path.name, data))
    shortcut = re.search(r"(?m)^URL=(\S+)", text) if path.suffix.lower() == ".url" else None
    url = shortcut[1] if shortcut else web_address(stated.get("source") or stated.get("url"))
    title = str(stated.get("title") or "") or None
    return Reading("bookmark" if url else "file", text, title, url, whole=True)


def web_address(value: object) -> str | None:
    return value if isinstance(value, str) and re.fullmatch(r"https?://\S+", value) else None


def _page(data: bytes, *, archive: bool) -> Reading:
    with warnings.catch_warnings(action="ignore"):  # of proxies, and nothing is fetched
        import trafilatura

    logging.getLogger("trafilatura").disabled = True
    url = charset = None
    if archive:
        message = email.message_from_bytes(data, policy=email.policy.default)
        part = next((p for p in message.walk() if p.get_content_type() == "text/html"), None)
        if part is None or not isinstance(inner := part.get_payload(decode=True), bytes):
            raise NotRead("damaged", "it holds no page")
        data, url, charset = inner, str(part["Content-Location"] or ""), part.get_content_charset()
    label = re.search(rb"charset=[\"']?([\w-]+)", data[:4000])
    html = labelled_text(data, charset or (label[1].decode() if label else None))
    if saved_from := re.search(r"(?:saved from url=\(\d+\)|\n url: )(\S+)", html[:2000]):
        url = url or saved_from[1]
    # An article of under 250 characters, which in Chinese is no rarity, comes with the whole page.
    text = trafilatura.extract(
        html, output_format="markdown", include_comments=False, prune_xpath="//nav"
    )
    about = trafilatura.extract_metadata(html, extensive=False)
    address = web_address(url) or web_address(about.url)
    return Reading("bookmark", text or trafilatura.html2txt(html), about.title, address)


def _pdf(path: Path, engines: Engines) -> Reading:
    from pypdfium2 import PdfDocument, PdfiumError

    pages, unread = [], None
    try:
        with closing(PdfDocument(path)) as document:
            for page in document:
                text = page.get_textpage().get_text_bounded().strip()
                pictured = _letters(text) < _SOME_LETTERS and _mostly_drawn(page, _letters(text))
                try:
                    # A scan has no text, and a page whose letters are outlines has only bullets.
                    if pictured or (
                        _letters(text) < _FEW_LETTERS and next(page.get_objects(), None)
                    ):
                        scale = _PAGE_PIXELS / max(page.get_size())
                        page.render(min(scale, 4)).to_pil().save(drawn := io.BytesIO(), "BMP")
                        text = _together(engines.read_picture(drawn), text)
                except NotRead as error:
                    unread = error if pictured or not _letters(text) else unread
                pages.append(text * bool(_letters(text)))
            title = document.get_metadata_value("Title")
    except (PdfiumError, UnicodeError) as error:
        raise NotRead("damaged", error) from None
    text = "\n\n".join(filter(None, pages))
    return Reading(
        "file", text, title or None, unread=unread or (None if text else NotRead("blank"))
    )


def _mostly_drawn(page: "PdfPage", letters: int) -> bool:
    """Whether its pictures take more room than its text, or its outlines could say more."""
    from pypdfium2 import raw

    areas, segments = defaultdict[int, float](float), 0
    for each in page.get_objects():
        if each.type == raw.FPDF_PAGEOBJ_PATH:
            count = raw.FPDFPath_CountSegments(each)
            segments += count * (count > _LETTER_SEGMENTS)
        elif each.type in (raw.FPDF_PAGEOBJ_IMAGE, raw.FPDF_PAGEOBJ_TEXT):
            left, bottom, right, top = each.get_bounds()
            area, inner = (right - left) * (top - bottom), each
            while inner := inner.container:  # a form scales what is in it
                matrix = inner.get_matrix()
                area *= abs(matrix.a * matrix.d - matrix.b * matrix.c)
            areas[each.type] += area
    pictured = areas[raw.FPDF_PAGEOBJ_IMAGE] > areas[raw.FPDF_PAGEOBJ_TEXT]
    return pictured or segments > letters * _LETTER_SEGMENTS


def _together(seen: str, typed: str) -> str:
    """The typed text, which is exact, after whatever else was seen on the page."""
    lines = ["".join(line.split()) for line in typed.splitlines() if _letters(line)]
    if not lines:
        return seen

    def is_typed(line: str) -> bool:
        run_on = "".join(line.split())
        return run_on in "".join(lines) or bool(get_close_matches(run_on, lines, cutoff=0.8))

    worded = (line for line in typed.splitlines() if re.search(r"\w", line))  # not a lone bullet
    return "\n".join([*filterfalse(is_typed, seen.splitlines()), *worded])


def _letters(text: str) -> int:
    return sum(map(str.isalpha, text))


def file_date(path: Path) -> date:
    """When a file was made: by its camera, else by its name, else by its last change."""
    if path.suffix.lower() in PICTURES:
        from PIL import Image

        with (
            suppress(OSError, ValueError, SyntaxError, Image.DecompressionBombError),
            Image.open(path) as picture,
        ):
            taken = picture.getexif().get_ifd(_EXIF).get(_TAKEN, "")
            if day := day_in(str(taken).replace(":", "-", 2)):
                return day
    named = re.sub(r"(?<=\d{8})\d{6}\b", "", path.stem)  # as in `Pasted image 20261101091200`
    return day_in(named) or datetime.fromtimestamp(path.stat().st_mtime).astimezone().date()
