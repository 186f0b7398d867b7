"""What a file says, by its kind."""

import email
import email.policy
import io
import logging
import re
import warnings
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path

from fold.gateway.apps.vault import notes
from fold.gateway.apps.vault.faults import Unreadable
from fold.gateway.apps.vault.inbox.engines import Engines, NotRead
from fold.gateway.apps.vault.text import decode, inert, unix_lines

_PICTURES = {".png", ".jpg", ".jpeg", ".webp", ".gif", ".bmp", ".tif", ".tiff", ".heic", ".avif"}
_SOUNDS = {".wav", ".mp3", ".m4a", ".aac", ".ogg", ".oga", ".opus", ".flac", ".amr", ".wma"}
_FILMS = {".mp4", ".mov", ".mkv", ".webm", ".avi"}
_PAGES = {".html", ".htm", ".xhtml", ".mhtml", ".mht"}
_AS_BROWSERS_DO = {
    **dict.fromkeys(("gb2312", "gb_2312", "gb_2312-80", "gbk"), "gb18030"),
    **dict.fromkeys(("iso-8859-1", "latin1"), "cp1252"),
}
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
    origins = ((_PICTURES, "screenshot"), (_SOUNDS, "voice"), (_PAGES, "bookmark"))
    reading = Reading(next((name for kinds, name in origins if suffix in kinds), "file"))
    try:
        if suffix in _PICTURES:
            reading = replace(reading, text=engines.read_picture(path))
        elif suffix in _SOUNDS | _FILMS:
            reading = replace(reading, text=engines.read_sound(path))
        elif suffix == ".pdf":
            reading = _pdf(path, engines)
        elif path.stat().st_size > (_LARGEST_PAGE if suffix in _PAGES else _LARGEST_TEXT):
            raise NotRead("kind")
        elif suffix in _PAGES:
            reading = _page(path.read_bytes(), archive=suffix.startswith(".mh"))
        else:
            return _text(path)
    except NotRead as unread:
        return replace(reading, unread=unread)
    return replace(reading, text=inert(unix_lines(reading.text).replace("\0", "")))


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
    html = _markup(data, charset)
    if saved_from := re.search(r"(?:saved from url=\(\d+\)|\n url: )(\S+)", html[:2000]):
        url = url or saved_from[1]
    # An article of under 250 characters, which in Chinese is no rarity, comes with the whole page.
    text = trafilatura.extract(
        html, output_format="markdown", include_comments=False, prune_xpath="//nav"
    )
    about = trafilatura.extract_metadata(html, extensive=False)
    address = web_address(url) or web_address(about.url)
    return Reading("bookmark", text or trafilatura.html2txt(html), about.title, address)


def _markup(data: bytes, charset: str | None) -> str:
    """UTF-8 if it nearly all is, since a page that was saved again keeps its old label."""
    html = data.decode(errors="replace")
    stray, wide = html.count("\ufffd"), len(html) - len(html.encode("ascii", "ignore"))
    if stray <= wide / 4 and "\0" not in html:
        return html
    label = re.search(rb"charset=[\"']?([\w-]+)", data[:4000])
    name = charset or (label[1].decode().lower() if label else "unlabelled")
    with suppress(LookupError, ValueError):
        return data.decode(_AS_BROWSERS_DO.get(name, name))
    with suppress(ValueError):
        return decode(data).text
    return html


def _pdf(path: Path, engines: Engines) -> Reading:
    from pypdf import PdfReader

    logging.getLogger("pypdf").setLevel(logging.CRITICAL)
    pages, unread = [], None
    try:
        with path.open("rb") as file:
            document = PdfReader(file)
            for page in document.pages:
                text = page.extract_text().strip()
                try:  # a scan is a picture of a page
                    scans = [] if text else [io.BytesIO(s.data or b"") for s in page.images]
                    text += "\n".join(map(engines.read_picture, scans))
                except NotRead as error:
                    unread = error
                pages.append(text)
            title = str(document.metadata.title or "") if document.metadata else ""
    except Exception as error:  # a damaged file raises nearly anything
        raise NotRead("damaged", error) from None
    return Reading("file", "\n\n".join(filter(None, pages)), title or None, unread=unread)
