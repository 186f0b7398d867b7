"""A canvas as JSON Canvas 1.0, which Obsidian opens."""

import itertools
import json
import os
import re
from pathlib import Path

from fold.gateway.apps.canvas.document import GUESSED_HEIGHT, Canvas, Card
from fold.gateway.apps.canvas.storage import writing
from fold.gateway.apps.canvas.words import Json, Words
from fold.gateway.base.swapping import replace_unchanged

_COLOURS = {"note": "3", "passage": "5", "block": "6"}


def exported(canvas: Canvas, folder: Path, words: Words) -> bytes:
    # Obsidian reads a path from the top of its vault, wherever the canvas lies.
    vault = next((f for f in (folder, *folder.parents) if os.path.isdir(f / ".obsidian")), folder)
    nodes = [_node(card, folder.relative_to(vault), words) for card in canvas.cards]
    edges = []
    for card in canvas.cards:
        for source in card.sources:
            edges.append(_edge(source, card.id, "asked", fromSide="bottom", toSide="top"))
        for source in card.cites:
            edges.append(_edge(source, card.id, "cited", label=words("label.source"), color="6"))
    for link in canvas.links:
        label = words("label.my_link")
        edges.append(_edge(link.source, link.target, "link", label=label, toEnd="none", color="2"))
    ids = {card.id for card in canvas.cards}
    whole = [edge for edge in edges if {edge["fromNode"], edge["toNode"]} <= ids]
    return json.dumps({"nodes": nodes, "edges": whole}, ensure_ascii=False, indent=1).encode()


def file_stem(canvas: Canvas, words: Words) -> str:
    safe = re.sub(r'[\x00-\x1f/\\:*?"<>|#^\[\]]+', " ", canvas.name)
    return " ".join(safe.split())[:50].strip(". ") or words("label.untitled")


def write_export(canvas: Canvas, folder: Path, words: Words) -> Path:
    """Never over another file: an earlier export may have been edited since."""
    data, stem = exported(canvas, folder, words), file_stem(canvas, words)
    for count in itertools.count(1):
        path = folder / (f"{stem} {count}.canvas" if count > 1 else f"{stem}.canvas")
        with writing(path):
            if not os.path.lexists(path) and replace_unchanged(path, data, None):
                break
            if path.is_file() and path.read_bytes() == data:
                break
    return path


def _node(card: Card, prefix: Path, words: Words) -> Json:
    node: Json = {
        "id": card.id,
        "x": round(card.x),
        "y": round(card.y),
        "width": round(card.width),
        "height": round(card.height or GUESSED_HEIGHT),
    }
    path = (prefix / (card.path or "")).as_posix()
    if card.kind == "file":
        return {**node, "type": "file", "file": path}
    text = card.text
    if card.kind == "question":
        text = _turn(card, words)
    elif card.kind == "passage":
        text = "".join(f"> {line}\n" for line in text.splitlines()) + f"\n[[{path}]]"
    colour = {"color": _COLOURS[card.kind]} if card.kind in _COLOURS else {}
    return {**node, "type": "text", "text": f"`{card.number}`\n\n{text}", **colour}


def _turn(card: Card, words: Words) -> str:
    """A question and its answer, under whatever a reader must know before trusting that."""
    marks = [*card.warnings]
    if card.status != "done":
        why = card.error.message if card.error else ""
        marks.insert(0, words(f"label.export_{card.status or 'failed'}", detail=why))
    if card.shown is not None:
        marks.append(words("label.export_edited"))
    parts = [card.text, "---", *(f"> **{' '.join(mark.split())}**" for mark in marks)]
    if card.purpose == "distill":  # its text is an instruction to the agent, and not the person's
        parts[0] = words("label.export_distill")
    if card.purpose != "distill" or card.status != "done" or card.shown is not None:
        parts.append(card.displayed)
    return "\n\n".join(filter(None, parts)).removesuffix("\n\n---")


def _edge(source: str, target: str, kind: str, **look: str) -> Json:
    return {"id": f"{kind}-{source}-{target}", "fromNode": source, "toNode": target, **look}
