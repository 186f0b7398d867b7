"""Bytes to text, remembering how to write them back."""

import re
from dataclasses import dataclass

from fold.gateway.base.charsets import charset_of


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
    return re.sub(r"\[\[(?:[^]|]*\|)?([^]]*)\]\]", r"\1", text)


def unmarked(text: str) -> str:
    """A line as Obsidian shows it: without comments, embedded files, addresses or emphasis."""
    text = unlinked(re.sub(r"(?s) ?(?:%%.*?%%|!\[\[[^][]*\]\])", "", text))
    text = re.sub(r"!?\[([^][]*)\]\([^()]*\)", r"\1", text)
    return re.sub(r"(\*\*|==|`)(?=\S)(.{1,500}?)(?<=\S)\1", r"\2", text)


def inert(text: str) -> str:
    """Someone else's words, as Markdown that loads nothing and that no Obsidian plugin runs."""
    text = re.sub(r"(?<=!)(?=\[)", "\\\\", text)
    text = re.sub(r"<(?=[%a-zA-Z/!?])", "&lt;", text)
    text = re.sub(r"(?<=```|~~~)(?=[ \t]*[^\s`~\u200b])", "\u200b", text)  # a block's language
    return re.sub(r"`(?=\s*\$?=)", "`\u200b", text)
