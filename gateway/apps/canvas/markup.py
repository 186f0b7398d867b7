"""Markdown as HTML in which nothing runs and nothing is fetched from outside the folder."""

import re
from html import escape
from pathlib import PurePosixPath
from urllib.parse import quote, unquote

from markdown_it import MarkdownIt
from markdown_it.rules_inline import StateInline
from markdown_it.token import Token

from fold.gateway.apps.canvas.folder import MOST_READ, Folder, picture_type
from fold.gateway.apps.canvas.words import Json
from fold.gateway.apps.emphasis import wide_emphasis

_WIKILINK = re.compile(r"(!?)\[\[([^\[\]|\n]+?)\\?(?:\|([^\[\]\n]*))?\]\](?!\()")
_WEB = re.compile(r"https?://|mailto:", re.I)
_FRONT_MATTER = re.compile(r"\A---\r?\n(.*?)\r?\n---\r?\n", re.S)
_PLACE = re.compile(r"(#.*|:\d+(:\d+)?)$")  # agents link to `notes.md:12`


def _wikilink(state: StateInline, silent: bool) -> bool:
    """Obsidian's `[[Note#Heading|label]]` and `![[picture.png|300]]`. Other embeds are links."""
    match = _WIKILINK.match(state.src, state.pos, state.posMax)
    if not match:
        return False
    target = match[2].strip()
    if silent:
        pass
    elif match[1] and picture_type(target):
        state.push("image", "img", 0).attrSet("src", quote(target))
    else:
        state.push("link_open", "a", 1).meta["note"] = target.partition("#")[0].strip()
        state.push("text", "", 0).content = match[3] or target.strip("#").replace("#", " › ")
        state.push("link_close", "a", -1)
    state.pos = match.end()
    return True


def _parser() -> MarkdownIt:
    parser = MarkdownIt("js-default", {"html": False, "breaks": True})
    parser.inline.ruler.before("link", "wikilink", _wikilink)
    parser.inline.ruler.at("emphasis", wide_emphasis)
    return parser


def plain(markdown: str) -> str:
    """The words alone, on one line."""
    blocks = (
        "".join(" " if c.type.endswith("break") else c.content for c in token.children)
        if token.children
        else token.content
        for token in _parser().parse(markdown)
    )
    return " ".join(" ".join(blocks).split())


class Markup:
    def __init__(self, folder: Folder, canvas_id: str) -> None:
        self._folder, self._id = folder, canvas_id
        self._parser = _parser()

    def html(self, markdown: str, base: str = "") -> str:
        tokens = self._parser.parse(markdown)
        for token in tokens:
            if style := token.attrs.pop("style", None):  # the page's policy bars inline styles
                token.attrSet("class", str(style).partition(":")[2])
            for child in token.children or ():
                if child.type == "image":
                    source = unquote(str(child.attrs["src"]))
                    child.type = "html_inline"
                    child.content = self.picture(source, base, child.content)
                elif child.type == "link_open":
                    self._aim(child, base)
        return str(self._parser.renderer.render(tokens, self._parser.options, {}))

    def picture(self, reference: str, base: str = "", alt: str = "") -> str:
        if path := self._folder.find_picture(reference, base):
            url = f"/image/{self._id}?path={quote(path, errors='replace')}"
            return f'<img src="{escape(url)}" alt="{escape(alt or path)}">'
        label = f"{alt} ({reference[:200]})" if alt else reference[:200]
        return f'<span class="no-image">{escape(label)}</span>'

    def _aim(self, link: Token, base: str) -> None:
        target = str(link.attrs.pop("href", ""))
        if note := link.meta.get("note"):
            find, target = self._folder.find_named, quote(note)
            path = find(f"{note}.md", base) or find(note, base)
        else:
            path = self._folder.find(unquote(_PLACE.sub("", target)), base)
        if not note and _WEB.match(target):
            link.attrs |= {"href": target, "target": "_blank", "rel": "noopener noreferrer"}
        elif path:
            link.attrs |= {"href": "#", "data-path": path}
        else:
            link.attrs["title"] = unquote(target)

    def reading(self, path: str) -> Json:
        """A file, for the reading pane."""
        real = self._folder.file(path)
        size, inside = real.stat().st_size, self._folder.relative(real)
        if picture_type(real):
            kind, html = "image", self.picture(inside)
        elif (text := self._folder.text(real)) is None:
            kind, html = "binary", ""
        elif real.suffix.lower() in (".md", ".markdown", ".mdx"):
            head = _FRONT_MATTER.match(text)
            body = self.html(text[head.end() if head else 0 :], str(PurePosixPath(inside).parent))
            kind, html = "markdown", (_verbatim(head[1]) if head else "") + body
        else:
            kind, html = "text", _verbatim(text)
        truncated = size > MOST_READ and kind in ("markdown", "text")
        return {"path": path, "kind": kind, "html": html, "truncated": truncated, "size": size}


def _verbatim(text: str) -> str:
    return f"<pre><code>{escape(text)}</code></pre>"
