"""Reads an Obsidian canvas as Markdown: its cards from top to bottom, and then its arrows."""

import json
from typing import Any

from stackroom.document import Document
from stackroom.printable import one_line
from stackroom.readers.limits import Limits
from stackroom.readers.markdown.markdown import parse_markdown
from stackroom.text.decoding import decode, with_line_feeds


def read_canvas(data: bytes, limits: Limits) -> Document:
    canvas = json.loads(decode(data))
    cards = sorted(canvas.get("nodes", ()), key=lambda card: (card.get("y", 0), card.get("x", 0)))
    texts = {card.get("id"): _as_markdown(card) for card in cards}
    arrows = []
    for edge in canvas.get("edges", ()):
        start, end = (one_line(texts.get(edge.get(key), ""), 60) for key in ("fromNode", "toNode"))
        label = f" ({one_line(edge['label'])})" if edge.get("label") else ""
        arrows.append(f"- {start.lstrip('# ')} → {end.lstrip('# ')}{label}")
    pieces = filter(None, [*texts.values(), "\n".join(arrows)])
    return parse_markdown(with_line_feeds("\n\n".join(pieces)))


def _as_markdown(card: dict[str, Any]) -> str:
    if card.get("file"):
        return f"[[{card['file']}]]"
    if card.get("label"):  # of a group
        return f"## {one_line(card['label'])}"
    return str(card.get("text") or card.get("url") or "")
