"""What is read as it stands, line for line: plain text, and tables in CSV or TSV."""

import csv
from contextlib import suppress

from stackroom.document import Block, Document
from stackroom.readers.decoding import decode
from stackroom.readers.draft import header_row
from stackroom.readers.limits import Limits


def read_text(data: bytes, limits: Limits) -> Document:
    return Document(decode(data))


def read_csv(data: bytes, limits: Limits) -> Document:
    """No value is parsed, so none can be misread. The header is found so that every passage can repeat it."""
    top = (text := decode(data))[:100_000].split("\n")[:30]
    rows = [[line] for line in top]
    with suppress(csv.Error):
        splits = (
            [next(csv.reader([line], delimiter=sign), []) for line in top] for sign in "\t;,|"
        )
        rows = max(splits, key=lambda rows: sum(len(row) > 1 for row in rows))
    header = header_row(rows)
    return Document(text, blocks=[Block(header + 1, text.count("\n") + 1, top[header])])
