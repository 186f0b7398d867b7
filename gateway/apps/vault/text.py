"""Bytes to text, remembering how to write them back."""

import re
from dataclasses import dataclass

from fold.gateway.apps.vault.wikilinks import WIKILINK, label_of
from fold.gateway.base.charsets import charset_of

_UNSEEN = "\u200b"  # a space of no width
_LANGUAGE = re.compile(r"(?<=```|~~~)(?=[^\S\r\n]*[^\s`~\u200b])")
# A plugin may claim a fence of any other language, as Dataview and Tasks do.
_LANGUAGES = re.findall(
    r"\S+",
    "bash c c# c++ cpp cs csharp css csv dart diff dockerfile elixir go graphql haskell html ini "
    "java javascript js json jsx julia kotlin latex lua makefile markdown md nginx perl php "
    "plaintext powershell py python r rb rs ruby rust scala scss sh shell sql swift text toml ts "
    "tsx txt typescript vue xml yaml yml zig zsh console",
)
# Dataview runs a span or a block that begins with `=` or `$=`.
_QUERY = re.compile(r"(?:(?=.*[\r\n])[\s>]*+)?[\s\ufeff]*+(?=\$?=)")  # a block may be in a quote
_BEFORE_A_QUERY = re.compile(
    r"`(?=(?:[\r\n][\s>]*+|[\s\ufeff])*+\$?=)"
    r"|(?<![^\r\n])[>*+.)\d \t-]*+(?:```|~~~)[^\r\n]*+[\s>\ufeff]*+(?=\$?=)"  # a fence's first line
    r"|(?<![^\r\n])(?=[>*+.)\d -]*?(?:    |\t))(?:[>*+.)\d\ufeff-]|[^\S\r\n])*+(?=\$?=)"  # indented
)


@dataclass(frozen=True, slots=True)
class Decoded:
    text: str  # with its own line ends
    encoding: str = "utf-8"
    mark: str = ""  # of the byte order

    def encode(self, text: str) -> bytes:
        """`text` as the original was saved, or in UTF-8 if that charset cannot hold it."""
        try:
            return (self.mark + text).encode(self.encoding)
        except UnicodeEncodeError:
            return text.encode()


def decode(data: bytes) -> Decoded:
    """Raises ValueError if it is not text."""
    if not (encoding := charset_of(data)) or "\0" in (text := data.decode(encoding)):
        raise ValueError("it is not text")
    if b"\0" in data and not re.match("\ufeff|[\t-~]{3}", text):  # most bytes pass as UTF-16
        raise ValueError("it is not text")
    return Decoded(text.removeprefix("\ufeff"), encoding, "\ufeff" * text.startswith("\ufeff"))


def unix_lines(text: str) -> str:
    return text.replace("\r\n", "\n").replace("\r", "\n")


def shorten(text: str, limit: int) -> str:
    """One line of at most `limit` code points."""
    line = " ".join(text.split())
    return line if len(line) <= limit else line[: limit - 1].rstrip() + "…"


def clause(text: str) -> str:
    """Short enough to quote in a sentence, and with no full stop of its own."""
    return shorten(text, 160).rstrip(".。")


def unlinked(text: str) -> str:
    """The text with each `[[link]]` as the words that Obsidian shows for it."""
    return WIKILINK.sub(label_of, text)


def unmarked(text: str) -> str:
    """A line as Obsidian shows it: without comments, embedded files, addresses or emphasis."""
    from fold.gateway.apps.vault.inline import words_of  # markdown-it is slow to import

    text = re.sub(r"(?sm) ?(?:%%.*?%%|!\[\[[^][]*+\]\])| \^[A-Za-z0-9-]++$", "", text)
    closed, end, rest = text.rpartition("-->")  # so that no search for a comment's end can fail
    return words_of(re.sub(r"(?s) ?<!(?=--).*?-->", "", closed + end) + rest)


def inert(text: str) -> str:
    """Someone else's words, as Markdown that loads nothing and that no Obsidian plugin runs.

    Code stays as written, but for an unseen space in what a plugin would run even there. What is
    code depends on its surroundings, so give this a note's whole body, after putting it together.
    """
    from fold.gateway.apps.vault.code_spans import code_in  # markdown-it is slow to import

    pieces, at, found = [], 0, code_in(text)
    for start, inside, stop in found:
        pieces += [_inert_prose(text[at:start]), _inert_code(text[start:inside], text[inside:stop])]
        at = stop
    made = "".join([*pieces, _inert_prose(text[at:])])
    if found and made != text and len(code_in(made)) != len(found):  # an escape has undone some
        made = _inert_prose(text)
    return re.sub("(?:(?<=<)|(?<=&lt;))(?=%)", _UNSEEN, made)  # Templater's


def inert_title(title: str) -> str:
    """As `inert`, for a line that is mostly shown as plain text, where an escape would be seen."""
    escaped = inert(title.replace("&", "&amp;"))
    return (
        escaped.replace("&lt;", f"<{_UNSEEN}").replace("!\\[", f"!{_UNSEEN}[").replace("&amp;", "&")
    )


def _inert_code(opening: str, code: str) -> str:
    if opening.lstrip(">*+.)0123456789- \t").lstrip("`~").strip().lower() not in _LANGUAGES:
        opening = _inert_prose(opening)
    if query := _QUERY.match(code):
        return opening + code[: query.end()] + _UNSEEN + code[query.end() :]
    flattened = opening.endswith("```") and code.startswith("dataview")  # a block on one line
    return opening + _UNSEEN * flattened + code


def _inert_prose(text: str) -> str:
    text = re.sub(r"(?<=!)(?=\[)", "\\\\", text)
    text = re.sub(r"<(?=[%a-zA-Z/!?])", "&lt;", text)
    text = _LANGUAGE.sub(_UNSEEN, text)
    return _BEFORE_A_QUERY.sub(rf"\g<0>{_UNSEEN}", text)
