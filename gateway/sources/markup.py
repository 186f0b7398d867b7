"""The words of an HTML mail, as its reader would see them. Nothing is fetched."""

import re
from html.parser import HTMLParser

_UNSEEN = frozenset({"script", "style", "title", "template"})
_LINES = frozenset({"div", "tr", "li", "dt", "dd", "section", "article", "header", "footer"})
_PARAGRAPHS = frozenset(
    {"p", "table", "ul", "ol", "blockquote", "pre", "hr", *(f"h{n}" for n in range(1, 7))}
)
_EMPTY = frozenset({"br", "hr", "img", "input", "meta", "link", "col", "area", "base", "wbr"})
_HIDDEN = re.compile(r"display\s*:\s*none", re.I)


def html_text(html: str) -> str:
    reader = _Reader()
    # Outlook's `<![if …]>` marks are no HTML, and some of their kind stop the parser.
    reader.feed(re.sub(r"<!\[", "<!-[", html))
    reader.close()
    rows = (re.sub(" +", " ", row).strip(" |") for row in "".join(reader.parts).split("\n"))
    return re.sub(r"\n{3,}", "\n\n", "\n".join(rows)).strip()


class _Reader(HTMLParser):
    def __init__(self) -> None:
        super().__init__()
        self.parts: list[str] = []
        self._hidden_by, self._depth = "", 0
        self._link, self._link_at = "", 0
        self._verbatim = False

    def handle_starttag(self, tag: str, attrs: list[tuple[str, str | None]]) -> None:
        given = {name: value or "" for name, value in attrs}
        if self._depth:
            self._depth += tag == self._hidden_by
        elif tag in _UNSEEN or "hidden" in given or _HIDDEN.search(given.get("style", "")):
            self._hidden_by, self._depth = tag, int(tag not in _EMPTY)
        elif tag == "a":
            self._link, self._link_at = given.get("href", "").strip(), len(self.parts)
        else:
            self._verbatim |= tag == "pre"
            self._break(tag)
            marks = {"br": "\n", "li": "- ", "td": " | ", "th": " | ", "img": given.get("alt")}
            if mark := marks.get(tag):
                self.parts.append(mark)

    def handle_endtag(self, tag: str) -> None:
        if self._depth:
            self._depth -= tag == self._hidden_by
        elif tag == "a":
            link, self._link = self._link, ""
            if re.match("https?://", link) and link not in "".join(self.parts[self._link_at :]):
                self.parts.append(f" <{link}>")
        else:
            self._verbatim &= tag != "pre"
            self._break(tag)

    def handle_data(self, data: str) -> None:
        text = data if self._verbatim else re.sub(r"\s+", " ", data)
        after_break = not self.parts or self.parts[-1].endswith("\n")
        if not self._depth and (text.strip() or self._verbatim or not after_break):
            self.parts.append(text)

    def _break(self, tag: str) -> None:
        if tag in _PARAGRAPHS:
            self.parts.append("\n\n")
        elif tag in _LINES and self.parts and not self.parts[-1].endswith("\n"):
            self.parts.append("\n")
