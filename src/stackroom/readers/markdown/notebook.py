"""Reads a Jupyter notebook as Markdown: its prose, its code, and the output that is text."""

import json
import re
from collections.abc import Iterator
from typing import Any

from stackroom.document import Document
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
