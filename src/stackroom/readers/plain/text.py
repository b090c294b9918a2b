"""Reads plain text, JSON, CSV and TSV, which are kept line for line, and subtitles."""

import csv
import html
import json
import re

from stackroom.document import Block, Document
from stackroom.readers.deleted_notes import refuse_deleted_json
from stackroom.readers.inline import collapse_spaces
from stackroom.readers.limits import Limits
from stackroom.readers.tables import HEADER_SEARCH_ROWS, find_header_row
from stackroom.text.decoding import decode
from stackroom.withholding.shapes import withhold

_DELIMITERS = "\t;,|"
# The header is looked for within this many characters, which is below the csv module's limit
# on the length of a cell.
_HEADER_SEARCH_LENGTH = 100_000
# The sniffer sees this many characters. Hostile text of four times the length takes it 10 s.
_SNIFFED_LENGTH = 2000
# The line above the times holds just the cue's number or name.
_CUE = re.compile(r"(?:.*\n)?(?P<start>[\d:]+)[.,]\d+ *--> *[\d:].*\n?(?P<text>(?s:.*))")
# An escaped backslash is matched so that what follows it is not taken for an escape.
_ESCAPES = re.compile(r"\\\\|(?:\\u[\da-fA-F]{4}|\\[nrt/])+")
_UNPRINTABLE = re.compile("[\0-\x1f\x85\u2028\u2029]+")
_SPEAKER = re.compile(r"<v(?:\.[\w.]+)? ([^<>]+)>")
_MARKUP = re.compile(r"</?(?:[ibucv]|font|lang|ruby|rt)(?:[ .][^<>]*)?>|<[\d:.]+>|\{\\[^{}]*\}")


def read_text(data: bytes, limits: Limits) -> Document:
    return Document(decode(data))


def read_json(data: bytes, limits: Limits) -> Document:
    text = decode(data)
    refuse_deleted_json(text)
    return Document(without_escapes(withhold(text)))


def without_escapes(json_text: str) -> str:
    """The text with the characters that its escapes stand for, and with as many lines.

    So a line break becomes a space. Withhold secrets first, since some are known by their escapes.
    """

    def character(escapes: re.Match[str]) -> str:
        if escapes[0] == "\\\\":
            return escapes[0]
        text: str = json.loads(f'"{escapes[0]}"').encode(errors="replace").decode()
        return _UNPRINTABLE.sub(" ", text)

    return _ESCAPES.sub(character, json_text)


def read_csv(data: bytes, limits: Limits) -> Document:
    return parse_csv(decode(data))


def parse_csv(text: str) -> Document:
    """Reads a table as text, and finds its header so that every passage can repeat it.

    No value is parsed, so none can be misread.
    """
    top_lines = text[:_HEADER_SEARCH_LENGTH].split("\n")[:HEADER_SEARCH_ROWS]
    delimiter = _find_delimiter(top_lines)
    # Each line is split alone, so that a row's index is also that of its line.
    top_rows = [next(csv.reader([line], delimiter=delimiter), []) for line in top_lines]
    header_index = find_header_row(top_rows)
    last_line = text.count("\n") + 1
    table = Block(header_index + 1, last_line, top_lines[header_index], delimiter, header_index)
    return Document(text, blocks=[table])


def _find_delimiter(lines: list[str]) -> str:
    """The character between cells, or a comma if there is just one column.

    CleverCSV finds it below title rows and in ragged tables, where `csv.Sniffer` gives up.
    """
    import clevercsv  # slow to import, and plain text does not need it

    sample = "\n".join(lines)[:_SNIFFED_LENGTH].replace("\0", "")  # it refuses a zero byte
    dialect = clevercsv.Sniffer().sniff(sample, delimiters=_DELIMITERS)
    if dialect is None or not dialect.delimiter:
        return ","
    return dialect.delimiter


def read_subtitles(data: bytes, limits: Limits) -> Document:
    lines = []
    for block in re.split(r"\n[ \t]*\n", decode(data)):
        block = block.strip()
        cue = _CUE.fullmatch(block)
        if cue:
            text = _MARKUP.sub("", _SPEAKER.sub(r"\1: ", cue["text"]))
            lines.append(f"[{cue['start']}] {collapse_spaces(html.unescape(text))}")
        elif block and not block.startswith(("WEBVTT", "STYLE", "REGION")):
            lines.append(block)
    return Document("\n".join(lines))
