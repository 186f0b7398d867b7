"""What the index takes from a note: its text, its passages, its day and its links."""

import html
import json
import re
from collections.abc import Collection, Iterator
from dataclasses import dataclass
from datetime import date, tzinfo

from fold.gateway.apps.vault.layout import LAYERS
from fold.gateway.apps.vault.links import links_of, prose
from fold.gateway.apps.vault.names import link_name, names_of
from fold.gateway.apps.vault.notes import Note, tagged, untagged
from fold.gateway.apps.vault.text import unlinked

PASSAGE = 420  # bytes of UTF-8, which is about 100 tokens in either language
# A note's first passage stands for the whole, so its headings follow this, for the model alone.
UNSHOWN = "\n\n"

# What a note of each type is about. This is its first passage, and what `similar` compares.
_GIST = {
    "error": ("situation",),
    "kp": ("title", "symptom_tags"),
    "stage": ("title", "goal"),
    "quote": ("text",),
    "principle": ("text",),
}
_RECORDS = ("daily", "raw", "review", "error")
_ENCODED = re.compile(r"(?<![\w+/=])[A-Za-z0-9+/=]{120,}")  # such as a picture, in base64
_EMBED = re.compile(r"!\[\[[^]\n]*\]\]")
_OUR_LINK = re.compile(rf"\[\[(?:{'|'.join(LAYERS)})/[^]\n]*\]\]")
_MARKUP = re.compile(r"^[> \t]*```.*|^(?:> ?)+|\[![\w-]+\][+-]?|\*\*|^[-|: ]{3,}$| \^[\w-]+$", re.M)
# By name, since `List<User>` and `<path>` are text. The first kind parts the words around it.
_BLOCKS = (
    "blockquote|br|center|details|div|figure|h[1-6]|hr|li|[ou]l|p|summary|t(?:able|body|head|[dhr])"
)
_SPANS = "a|audio|[bisu]|code|del|em|font|iframe|img|kbd|mark|small|source|span|strong|su[bp]|video"
_HTML = re.compile(
    r"(?P<code>^[> \t]*```[^`\n]*$.*?(?:^[> \t]*```|\Z)|`[^`\n]+`)|(?P<entity>&#?\w{2,8};)"
    r"|<!--(?:(?!<!--).)*?-->|<(?P<whole>svg|style|script)\b(?:(?!<(?P=whole)).)*?</(?P=whole)>"
    rf"|</?(?:(?P<block>{_BLOCKS})|{_SPANS})(?:\s+[\w-]+=[^<>]*|\s+open)?\s*/?>",
    re.S | re.M,
)
_STAMP = re.compile(r"https?://\S+|\d{4}[-/]\d\d[-/]\d\d[ T]\d\d:[\d:.+Z-]+")  # as a whole property
_HEADING = re.compile(r"^#{2,6} (.+)", re.M)
_BLANK_LINES = re.compile(r"\n\s*\n")
_SENTENCE_END = re.compile(r"(?<=[。！？；\n])|(?<=[.!?;] )")


@dataclass(frozen=True, slots=True)
class Entry:
    path: str
    type: str
    title: str
    day: str | None  # for a record of what the person did
    digest: str
    kept: str  # enough to give the note back without parsing its file
    text: str
    passages: list[str]
    wanted: int  # how much its passages want vectors; 0 is not at all
    names: set[str]  # what a link may call it
    links: set[str]


def entry(note: Note, embedded: Collection[str], zone: tzinfo) -> Entry:
    title = _title(note)
    leading = _GIST.get(note.type, ())
    fields = {**note.fields, "title": note.title}
    gist = ", ".join(text for name in leading for text in prose(fields.get(name)))
    rest = {name: value for name, value in note.fields.items() if name not in leading}
    body = _ENCODED.sub(" ", note.body).lstrip().removeprefix(f"# {title}\n")
    if note.type in ("daily", "health"):  # Fold lists notes there, and one of them may be private
        body = _OUR_LINK.sub("", body)
    text = "\n".join([*prose(rest), body]).strip()
    shown = prose({name: value for name, value in rest.items() if not _past_address(note, name)})
    told = _as_read("\n".join([*(each for each in shown if not _STAMP.fullmatch(each)), body]))
    passages = [f"{title[:100]}\n{part}".strip() for part in _parts(told)]
    if len(passages) > 1 and not gist:
        passages[0] = f"{passages[0]}{UNSHOWN}{'; '.join(_HEADING.findall(told))[:1000]}".strip()
    day = _day(note, zone)
    return Entry(
        note.path,
        note.type,
        title or gist,
        day.isoformat() if day else None,
        note.digest,
        json.dumps([getattr(note, name) for name in Note.__slots__], default=tagged),
        f"{gist}\n{text}",
        [_BLANK_LINES.sub("\n", gist[:1000]), *passages]
        if gist
        else passages or [title or note.title],
        0 if note.type not in embedded else 2 if leading else 1,  # the warnings go by gists
        {link_name(name) for name in names_of(note)},
        links_of(note),
    )


def restore(kept: str) -> Note:
    return Note(*json.loads(kept, object_hook=untagged))


def _past_address(note: Note, field: str) -> bool:
    """Whether the field says where a file once was. Only its pointer follows it when it moves."""
    if note.type == "pointer":
        dead = note.fields.get("index_status") == "dead"
        return field == "moved_from" or (field == "uri" and dead)
    return field == "source_uri" and str(note.fields[field]).startswith("file:")


def _day(note: Note, zone: tzinfo) -> date | None:
    return note.day(zone) if note.type in _RECORDS else None


def _title(note: Note) -> str:
    """Its title, or nothing if that is only a made-up file name such as `err_20261012_002`."""
    return "" if re.fullmatch(r"[a-z]+_\d{8}\w*", note.title) else note.title


def _as_read(text: str) -> str:
    """Without addresses and markup, which would take up a passage and say nothing."""
    text = _HTML.sub(_shown, text)
    text = _MARKUP.sub(
        "", re.sub(r"!?\[([^][\n]*)\]\([^()\n]*\)", r"\1", unlinked(_EMBED.sub("", text)))
    )
    return _BLANK_LINES.sub("\n", re.sub(r"[ \t]{2,}", " ", text))


def _shown(found: re.Match[str]) -> str:
    return found["code"] or html.unescape(found["entity"] or "") or " " * bool(found["block"])


def sentences(text: str) -> list[str]:
    return _SENTENCE_END.split(text)


def _parts(text: str) -> Iterator[str]:
    part, size = "", 0
    for sentence in sentences(text):
        step = PASSAGE if sentence.isascii() else PASSAGE // 2
        for start in range(0, len(sentence), step):
            piece = sentence[start : start + step]
            more = len(piece.encode())
            if part.strip() and (size + more > PASSAGE or (piece[0] == "#" and size > 100)):
                yield part.strip()
                part, size = "", 0
            part, size = part + piece, size + more
    if part.strip():
        yield part.strip()
