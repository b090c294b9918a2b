"""Reads the JSON files that hold Markdown: Jupyter notebooks and Obsidian canvases."""

import json
import re
from collections.abc import Iterator
from typing import Any

from stackroom.document import Document
from stackroom.printable import one_line
from stackroom.readers.limits import Limits
from stackroom.readers.markdown.markdown import parse_markdown
from stackroom.text.decoding import decode, with_line_feeds, without_colours

# A run of backticks that could close a block of code.
_FENCE = re.compile("`{3,}")

_Json = dict[str, Any]


def read_notebook(data: bytes, limits: Limits) -> Document:
    notebook = json.loads(decode(data))
    language_info = notebook.get("metadata", {}).get("language_info", {})
    language = language_info.get("name", "python")
    pieces = []
    for cell in _cells(notebook):
        pieces += [piece for piece in _cell_as_markdown(cell, language) if piece]
    return parse_markdown("\n\n".join(pieces))


def _cells(notebook: _Json) -> list[_Json]:
    # Before version 4 of the format, the cells lay within a worksheet.
    holder = notebook if "cells" in notebook else notebook["worksheets"][0]
    cells: list[_Json] = holder["cells"]
    return cells


def _cell_as_markdown(cell: _Json, language: str) -> Iterator[str]:
    """A cell's own text, and then that of each of its outputs."""
    source = _clean_text(cell.get("source") or cell.get("input"))
    if cell.get("cell_type") == "code":
        yield _fenced(source, language)
    else:
        yield source
    for output in cell.get("outputs", ()):
        yield _fenced(_output_text(output), "output")


def _output_text(output: _Json) -> str:
    """What a cell printed or returned, or else the error that it raised."""
    stored = output.get("text") or output.get("data", {}).get("text/plain")
    text = _clean_text(stored)
    if not text and "ename" in output:
        return f"{output['ename']}: {output.get('evalue')}"
    return text


def _clean_text(stored: str | list[str] | None) -> str:
    """Text without colour codes. A notebook stores it whole or as a list of lines."""
    text = without_colours("".join(stored or ()))
    return with_line_feeds(text).strip("\n")


def _fenced(text: str, label: str) -> str:
    """The text as a block of code, in a fence longer than any within it."""
    if not text:
        return ""
    longest_within = max(_FENCE.findall(text), key=len, default="``")
    fence = longest_within + "`"
    return f"{fence}{label}\n{text}\n{fence}"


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
