"""A mail's headers, words and files. A wrong or missing label spoils none of them."""

import binascii
import re
from collections.abc import Iterator
from functools import cached_property

from fold.channels.mime.charsets import choose, decode
from fold.channels.mime.markup import html_text
from fold.channels.mime.parts import Part
from fold.kernel.document import File

_SIGNATURES = ("pgp-signature", "pkcs7-signature", "x-pkcs7-signature")
_WORD = re.compile(rb"=\?([^?\s*]+)(?:\*[^?\s]*)?\?([bq])\?([^?]*)\?=", re.I)
_WORDS = re.compile(rb"%s(?:\s*%s)*" % (_WORD.pattern, _WORD.pattern), re.I)
# A file in the text, as `uuencode log.gz log.gz | mail` sends it.
_UUENCODED = re.compile(r"^begin [0-7]{3,4} (.+)\n((?:[!-M][ -`]+\n)+)[` ]?\nend$", re.M)
_NOT_PLAIN = re.compile(rb"[\x1b\x80-\xff]|~\{|\+[\w/]+-")  # also ISO-2022, HZ and UTF-7
_MAILS = ("message/rfc822", "message/global", "message/news")
_SEALED = ("multipart/encrypted", "application/pkcs7-mime", "application/x-pkcs7-mime")
_OUTLOOK = ("application/ms-tnef", "application/vnd.ms-tnef")
_CALENDARS = ("text/calendar", "application/ics", "text/x-vcalendar")
# Those that a client shows in place, unless they are marked as attachments.
_SHOWN = re.compile(
    r"multipart/.*|text/(plain|html|enriched|richtext|markdown|rfc822-headers)"
    r"|message/((global-)?(delivery-status|disposition-notification|headers)|feedback-report|partial)"
)


class Mail:
    cites = False  # whether a quote in HTML is marked with `>`

    def __init__(self, top: Part, most: int | None = None) -> None:
        """With `most`, about that many code points of each text are read, and no file is kept."""
        self.top, self._most = top, most
        self.unknowns: list[str] = []
        self.files: list[File] = []
        self._invitations: set[str] = set()  # mailers send one both in place and as a file

    @cached_property
    def _label(self) -> str | None:
        """A header of raw bytes has no label, and is most likely written as the body is."""
        return next(filter(None, _charsets(self.top)), None)

    def header(self, name: str, part: Part | None = None) -> str:
        return self._words((part or self.top).headers.get(name, ""))

    def headers(self, names: tuple[str, ...], part: Part | None = None) -> str:
        found = ((name, self.header(name, part)) for name in names)
        return "; ".join(f"{name}: {value}" for name, value in found if value)

    def text(self, message: Part) -> str:
        return "\n\n".join(filter(None, (self.header("Subject", message), self.body(message))))

    def body(self, part: Part) -> str:
        kind, name = part.kind, self._file_name(part)
        if kind in _SEALED:
            if signed := _signed_content(part):
                return self.body(part.enclosed(signed))
            self.unknowns.append("What it says: it is encrypted.")
            return ""
        if kind in _MAILS or (kind == "message/partial" and part.parameter("number") == "1"):
            inner = part.enclosed()
            about = f"Forwarded. {self.headers(('From', 'Date'), inner)}".strip()
            return f"[{about}]\n{self.text(inner)}"
        if parts := list(part.parts()):
            if kind == "multipart/alternative":
                return self.alternatives(parts)
            texts = [self.body(inner) for inner in parts]
            if self._is_wrapped(parts[-1]) and _words_of(texts[-1]) <= _words_of(texts[0]):
                texts = texts[:-1] or texts  # Outlook sends the words in plain text as well
            return "\n\n".join(filter(None, texts))
        data, attached = part.content(), part.headers.get_content_disposition() == "attachment"
        if self._is_wrapped(part) and (text := self._unwrapped(data)) is not None:
            return text
        invites = kind in _CALENDARS or name.lower().endswith(".ics")
        invitation = self._invitation(part, data) if invites else None
        if invitation is not None and not (name or attached):
            return invitation
        # A multipart whose boundary never comes is text, which is better read raw than lost.
        shown = _SHOWN.fullmatch(kind) or (part is self.top and kind.startswith("text/"))
        if shown and not attached and invitation is None:
            return self._shown(part, data)
        if kind.partition("/")[2] not in _SIGNATURES:
            self._attach(File(name, kind, data))
        return invitation or ""

    def _attach(self, file: File) -> None:
        self.files += [file] if self._most is None else []
        about = f"{file.name or 'with no name'} ({file.media_type}, {len(file.data)} bytes)"
        self.unknowns.append(f"What is in the attachment {about}.")

    def _is_wrapped(self, part: Part) -> bool:
        return part.kind in _OUTLOOK or self._file_name(part).lower() == "winmail.dat"

    def _unwrapped(self, data: bytes) -> str | None:
        from fold.channels.mime.outlook import unwrap

        if (inner := unwrap(data)) is None:
            return None
        for file in inner.files:
            self._attach(file)
        text = (
            inner.text if isinstance(inner.text, str) else self._decode(inner.text, inner.charset)
        )
        return self._as_shown(text, is_html=inner.is_html).strip()

    def _as_shown(self, text: str, *, is_html: bool) -> str:
        text = text.replace("\0", "").replace("\r\n", "\n").replace("\r", "\n")
        return html_text(text, self._most, cites=self.cites) if is_html else text

    def _shown(self, part: Part, data: bytes) -> str:
        is_html = part.kind == "text/html"
        text = self._as_shown(self._decode(data, _charset(part, data)), is_html=is_html)
        if is_html:
            return text
        text = _UUENCODED.sub(self._uudecoded, text)
        if part.kind in ("text/enriched", "text/richtext"):
            marks = r"(?i)<(<)|<param>[^<]*</param>|</?[a-z0-9-]{1,60}>"
            text = re.sub(marks, r"\1", re.sub(r"\n(\n*)", lambda found: found[1] or " ", text))
        elif part.parameter("format").lower() == "flowed":
            joint = "" if part.parameter("delsp").lower() == "yes" else " "
            text = re.sub(r"(?<!\n--) \n(?![>\n])", joint, text.replace("\n ", "\n"))
        return text.strip()

    def _uudecoded(self, block: re.Match[str]) -> str:
        try:
            data = b"".join(binascii.a2b_uu(row) for row in block[2].splitlines())
        except binascii.Error:
            return block[0]
        self._attach(File(block[1].strip(), "application/octet-stream", data))
        return ""

    def _invitation(self, part: Part, data: bytes) -> str | None:
        """Empty if the mail has shown it already."""
        from fold.channels.mime.invitations import invitation_text

        # A long line may have been folded in the middle of a character.
        source = self._decode(re.sub(rb"\r?\n[ \t]", b"", data), _charset(part, data))
        if (text := invitation_text(source)) in self._invitations:
            return ""
        self._invitations |= {text} if text else set()
        return text

    def alternatives(self, parts: list[Part]) -> str:
        """A client shows the last form that it can, and an invitation beside it.

        The first is the plainest, so it is taken wherever it has all the words of the last.
        """
        cards = [self.body(part) for part in parts if part.kind in _CALENDARS]
        texts = [text for p in parts if p.kind not in _CALENDARS and (text := self.body(p))] or [""]
        plain, rich = _words_of(texts[0]), _words_of(texts[-1])
        if rich <= plain:
            chosen = [texts[0]]
        else:  # one that is mostly pictures has its words in the plain form
            chosen = [texts[-1], texts[0] if len(plain - rich) > len(rich) else ""]
        return "\n\n".join(filter(None, (*chosen, *cards)))

    def _file_name(self, part: Part) -> str:
        name = part.headers.get_param("filename", header="content-disposition")
        name = name or part.headers.get_param("name")
        if isinstance(name, tuple):  # percent-encoded, with a label; each character is one byte
            return self._decode(name[2].encode("latin-1", "replace"), name[0])
        return self._words(name or "")

    def _words(self, value: str) -> str:
        raw = re.sub(rb"[\r\n]+", b"", value.encode("utf-8", "surrogateescape"))
        label = self._label if _NOT_PLAIN.search(_WORDS.sub(b"", raw)) else None
        pieces, at = [], 0
        for run in _WORDS.finditer(raw):
            pieces += [self._decode(raw[at : run.start()], label), self._run(run[0])]
            at = run.end()
        pieces.append(self._decode(raw[at:], label))
        return " ".join("".join(pieces).split())

    def _run(self, run: bytes) -> str:
        """Adjacent encoded words. Mailers split a character between two, so bytes join first."""
        joined: list[tuple[str, bytes]] = []
        for name, how, text in _WORD.findall(run):
            label = name.decode("latin-1").lower()
            try:
                quoted = how.lower() == b"q"
                data = binascii.a2b_qp(text, True) if quoted else binascii.a2b_base64(text + b"==")
            except binascii.Error:
                data = text
            before = joined.pop()[1] if joined and joined[-1][0] == label else b""
            joined.append((label, before + data))
        return "".join(self._decode(data, label) for label, data in joined)

    def _decode(self, data: bytes, label: str | None) -> str:
        text, doubt = decode(data, label)
        if doubt:
            self.unknowns.append(doubt)
        return text


def _signed_content(part: Part) -> bytes | None:
    """What an S/MIME part holds, if it is only signed. The signature is not checked."""
    from asn1crypto.cms import ContentInfo  # type: ignore[import-untyped]

    try:
        content = ContentInfo.load(part.content())["content"]["encap_content_info"]["content"]
        return content.native if isinstance(content.native, bytes) else None
    except (ValueError, TypeError, KeyError):
        return None


def _charsets(part: Part) -> Iterator[str | None]:
    """Each part's label or, where its text belies that, the charset that it is read in."""
    is_body = (
        part.kind.startswith("text/") and part.headers.get_content_disposition() != "attachment"
    )
    data = part.content() if is_body else b""
    label = _charset(part, data)
    codec, doubt = choose(data, label)
    yield codec if doubt else label
    for inner in part.parts():
        yield from _charsets(inner)


def _charset(part: Part, data: bytes) -> str | None:
    if not (label := part.parameter("charset")) and part.kind == "text/html":
        meta = re.search(rb"<meta[^>]{0,200}charset=[\"']?([\w-]+)", data[:4096], re.I)
        return meta[1].decode() if meta else None
    return label or None


def _words_of(text: str) -> set[str]:
    """In Chinese each pair of characters counts as one, since a line may break anywhere."""
    text = re.sub(r"https?://\S+", "", text.casefold())
    pairs = re.findall("(?=([\u3040-\u9fff]{2}))", "".join(text.split()))
    return {*re.findall(r"[^\W_\u3040-\u9fff]+|[\u3040-\u9fff]", text), *pairs}
