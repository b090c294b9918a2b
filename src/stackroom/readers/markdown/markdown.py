"""Reads Markdown, with the additions of Obsidian: front matter, tags, wiki links and callouts.

The document keeps the text as written, for reading, and a plain copy without markup, for
searching. The two have the same lines, so a line number holds in both.
"""

import re
from collections.abc import Iterator
from enum import Enum, auto
from typing import Any, NamedTuple

import pyromark

from stackroom.document import Block, Document, Heading
from stackroom.readers.inline import collapse_spaces
from stackroom.readers.limits import Limits
from stackroom.readers.markdown.front_matter import FrontMatter, find_front_matter
from stackroom.readers.markdown.inline import (
    find_links,
    find_properties,
    find_tags,
    without_encoded_data,
    without_markup,
)
from stackroom.text.decoding import decode

_PARSER = pyromark.Markdown(options=pyromark.Options.ENABLE_TABLES)
# The parser's tree is many times the size of its input, so a long text is parsed in batches of
# about this many bytes.
_BATCH_BYTES = 2_000_000
# A batch that a very long line has stretched to this size is taken as prose, unparsed.
_MAX_BATCH_BYTES = 4 * _BATCH_BYTES
# Only blocks are wanted of the parser. With the signs of escapes, links and entities replaced by
# letters, it reports a fraction of the events, at the same offsets.
_HIDE_INLINE_SIGNS = bytes.maketrans(b"\\[]&", b"xxxx")
_HEADING_MARKS = re.compile(
    r"^[ >]*#{1,6}(?: +|$)"  # the signs before a heading
    r"|(?<=[^ ]) +#+ *$"  # those after it
    r"|\{#[\w-]+\} *$"  # an {#anchor}
    r"|\n *[=-]+ *$"  # an underline
)


class _Kind(Enum):
    PROSE = auto()
    HEADING = auto()
    CODE = auto()
    TABLE = auto()


class _Piece(NamedTuple):
    """A stretch of the text. In order, the pieces make up all of it."""

    kind: _Kind
    text: str
    heading_level: int | None = None


class _Body(NamedTuple):
    """What is found in the text below the front matter."""

    plain: str
    headings: list[Heading]
    blocks: list[Block]
    tags: list[str]
    properties: list[tuple[str, str]]
    links: list[str]


def read_markdown(data: bytes, limits: Limits) -> Document:
    return parse_markdown(decode(data))


def parse_markdown(text: str) -> Document:
    text = without_encoded_data(text)
    front_matter = find_front_matter(text)
    if front_matter is None:
        fields = {}
        plain_front = ""
        body_text = text
    else:
        fields = front_matter.fields()
        body_text = text[front_matter.end :]
        plain_front = _plain_front_matter(front_matter, body_text)

    body = _parse_body(body_text, first_line=plain_front.count("\n") + 1)
    properties = [(name, value) for name, values in fields.items() for value in values]
    return Document(
        text=text,
        plain=plain_front + body.plain,
        title=_choose_title(fields.get("title", []), body.headings),
        headings=body.headings,
        blocks=body.blocks,
        tags=fields.get("tags", []) + body.tags + _values_of("tags", body.properties),
        aliases=fields.get("aliases", []) + _values_of("alias", body.properties),
        properties=properties + body.properties,
        links=find_links(front_matter.source if front_matter else "") + body.links,
    )


def _values_of(wanted: str, properties: list[tuple[str, str]]) -> list[str]:
    return [value for name, value in properties if name == wanted]


def _plain_front_matter(front_matter: FrontMatter, body_text: str) -> str:
    """The front matter as it is searched, starting with a blank line in place of its dashes.

    The title, tags and aliases are searched as names, so they are left out here, unless the note
    has no other text to be found by.
    """
    if body_text.strip():
        return "\n" + front_matter.without_naming_fields()
    return "\n" + front_matter.source


def _choose_title(given_titles: list[str], headings: list[Heading]) -> str:
    if given_titles:
        return given_titles[0]
    if headings and headings[0].level == 1:
        return headings[0].text
    return ""


def _parse_body(text: str, first_line: int) -> _Body:
    # A no-break space, typed by accident after a heading's signs, would undo the heading.
    text = text.replace("\xa0", " ")
    plain_pieces = []
    headings = []
    blocks = []
    outside_code = []
    line = first_line
    for kind, written, heading_level in _split_into_pieces(text):
        if kind is _Kind.CODE:
            plain = written
            blocks.append(Block(line, _last_line(written, line)))
        else:
            plain = without_markup(written)
            outside_code.append(written)

        if heading_level is not None:
            name = collapse_spaces(_HEADING_MARKS.sub("", plain.strip()))
            if name:
                headings.append(Heading(line, heading_level, name))
        elif kind is _Kind.TABLE:
            header = plain.partition("\n")[0]
            blocks.append(Block(line, _last_line(written, line), header))

        plain_pieces.append(plain)
        line += plain.count("\n")
    prose = "\n".join(outside_code)
    found = find_tags(prose), find_properties(prose), find_links(prose)
    return _Body("".join(plain_pieces), headings, blocks, *found)


def _last_line(text: str, first_line: int) -> int:
    return first_line + text.rstrip("\n").count("\n")


def _split_into_pieces(text: str) -> Iterator[_Piece]:
    remaining = text.encode(errors="replace")  # the parser's offsets count bytes
    while remaining:
        end = _batch_end(remaining)
        batch = remaining[:end]
        remaining = remaining[end:]
        if len(batch) < _MAX_BATCH_BYTES:
            yield from _parse_batch(batch)
        else:
            yield _Piece(_Kind.PROSE, batch.decode())


def _batch_end(data: bytes) -> int:
    """Where the first batch ends: before a heading if there is one, or else after a line."""
    if len(data) <= _BATCH_BYTES:
        return len(data)
    line_end = data.find(b"\n\n#", _BATCH_BYTES // 2)
    if line_end == -1:
        line_end = data.find(b"\n", _BATCH_BYTES)
    if line_end == -1:
        return len(data)
    return line_end + 1


def _parse_batch(batch: bytes) -> Iterator[_Piece]:
    """The headings, code and tables that the parser finds, and the prose between them."""
    # An escaped bar goes too: without its backslash it would start another column of a table.
    skeleton = batch.replace(b"\\|", b"xx").translate(_HIDE_INLINE_SIGNS)
    events: Any = _PARSER.events_with_range(skeleton.decode())
    position = 0
    for event, span in events:
        # The events wanted look like {"Start": {"Heading": {"level": "H2", ...}}}.
        if type(event) is not dict:
            continue
        element = event.get("Start")
        if type(element) is not dict or span["start"] < position:
            continue

        heading_level = None
        if "Heading" in element:
            kind = _Kind.HEADING
            heading_level = int(element["Heading"]["level"].removeprefix("H"))
        elif "CodeBlock" in element:
            kind = _Kind.CODE
        elif "Table" in element:
            kind = _Kind.TABLE
        else:
            continue

        yield _Piece(_Kind.PROSE, batch[position : span["start"]].decode())
        yield _Piece(kind, batch[span["start"] : span["end"]].decode(), heading_level)
        position = span["end"]
    yield _Piece(_Kind.PROSE, batch[position:].decode())
