"""A Jupyter notebook, as Markdown: its prose, its code, and the output that is text."""

import json
import re
from typing import Any

from stackroom.document import Document
from stackroom.readers.decoding import decode, without_colours
from stackroom.readers.limits import Limits
from stackroom.readers.markdown import parse_markdown

_picture = re.compile(r"data:[\w/+-]+;base64,[\w+/=]+")


def read_notebook(data: bytes, limits: Limits) -> Document:
    notebook = json.loads(decode(data))
    language = notebook.get("metadata", {}).get("language_info", {}).get("name", "python")
    pieces = []
    for cell in notebook["cells"] if "cells" in notebook else notebook["worksheets"][0]["cells"]:
        source = _joined(cell.get("source") or cell.get("input"))
        pieces.append(_fenced(source, language) if cell.get("cell_type") == "code" else source)
        for output in cell.get("outputs", ()):
            shown = output.get("text") or output.get("data", {}).get("text/plain")
            error = f"{output['ename']}: {output.get('evalue')}" if "ename" in output else ""
            pieces.append(_fenced(_joined(shown) or error, "output"))
    return parse_markdown("\n\n".join(filter(None, pieces)))


def _joined(lines: Any) -> str:
    return (
        _picture.sub("", without_colours("".join(lines or ())))
        .replace("\r\n", "\n")
        .replace("\r", "\n")
        .strip("\n")
    )


def _fenced(text: str, label: str) -> str:
    fence = "`" * max([3, *(len(run) + 1 for run in re.findall("`{3,}", text))])
    return f"{fence}{label}\n{text}\n{fence}" if text else ""
