"""The words of what is asked about private notes, for the person alone: `/board/private/`.

The gateway loads this into its own process, so it reads the ledger as plain JSON.
"""

import json
from collections.abc import Collection
from html import escape
from pathlib import Path
from typing import Any
from urllib.parse import quote

from fold.gateway.apps.vault import layout
from fold.gateway.apps.vault.words import Words
from fold.gateway.base.apps import Listing

NAME = "private"
_STYLE = """
body { max-width: 30rem; margin: 2rem auto; padding: 0 1rem;
  font: 1.05rem/1.5 system-ui, sans-serif }
section { margin: 1rem 0; padding: 0 1rem; border: 1px solid #8886; border-radius: .9rem }
section:target { border-color: #2563c9 }
h2 { font-size: 1.15rem }
p, h2 { white-space: pre-wrap; overflow-wrap: anywhere }
"""


def title(item: str, words: Words) -> str:
    """With a mark, by which the person tells one from another."""
    return words("days.private.title", mark=item[-4:].upper())


def buttons(kind: str, labels: Collection[str]) -> list[str]:
    """Every review has the same choices. Others would hint at the note, so they are numbers."""
    return [label if kind == "review" else str(n) for n, label in enumerate(labels, 1)]


def choices(kind: str, labels: Collection[str]) -> str:
    """What each button stands for."""
    pairs = zip(buttons(kind, labels), labels, strict=True)
    return " · ".join(f"{button}: {label}" for button, label in pairs if button != label)


def page(root: Path | None, words: Words) -> Listing | bytes:
    try:
        asks = json.loads((root / layout.LEDGER).read_bytes())["asks"] if root else []
        shown = [_section(a, words) for a in asks if a.get("private") and not a.get("closed")]
    except (OSError, ValueError, LookupError, TypeError, AttributeError):
        shown = []  # a run mends a damaged ledger, and tells of it
    if not shown:
        return Listing(words("days.private.none"))
    head, how = (escape(words(f"days.private.{key}")) for key in ("page", "how"))
    return (
        f'<!doctype html><html lang="{words.lang}"><meta charset="utf-8">'
        '<meta name="viewport" content="width=device-width, initial-scale=1">'
        f'<meta name="color-scheme" content="light dark"><title>{head}</title>'
        f"<style>{_STYLE}</style><main><h1>{head}</h1><p>{how}</p>{''.join(shown)}</main></html>"
    ).encode(errors="replace")


def _section(ask: dict[str, Any], words: Words) -> str:
    told = (ask["summary"], ask.get("detail"), choices(ask["kind"], ask.get("choices", {})))
    return (
        f'<section id="{escape(ask["item"])}"><p>{escape(title(ask["item"], words))}</p>'
        f"<h2>{escape(ask['title'])}</h2>"
        f"{''.join(f'<p>{escape(text)}</p>' for text in told if text)}"
        f'<p><a href="../#/pin={quote(ask["item"])}">{escape(words("days.private.answer"))}</a></p>'
        "</section>"
    )
