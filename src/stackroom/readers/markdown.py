"""Markdown, with the additions of Obsidian: front matter, tags, wiki links and callouts."""

import html
import re
from collections.abc import Iterator
from typing import Any

import pyromark
import yaml

from stackroom.document import Block, Document, Heading
from stackroom.readers.decoding import decode
from stackroom.readers.limits import Limits

_parser = pyromark.Markdown(options=pyromark.Options.ENABLE_TABLES)
_PARSED_AT_ONCE = 2_000_000  # bytes; the parser's tree is many times the size of its input
_front_matter = re.compile(
    r"---[ \t]*\n(?=\s*[#\"'\w][^\n]*:|\s*#[^\n]*\n\w+:)(.{0,50000}?\n)(?:---|\.\.\.)[ \t]*$",
    re.S | re.M,
)
_naming_field = re.compile(r"^(title|tags?|alias(?:es)?)[ \t]*:(.*(?:\n[ \t-].*)*)", re.M | re.I)
# Every branch starts with a literal character, which lets the engine skip ahead to the next such one.
_markup = re.compile(
    r"""` (?P<code> [^`\n]+ ) `
    | \\ (?P<escaped> [!-/:-@\[-`{-~] )
    | ! (?= \[ [^\[\]\n]* (?:\[|\]\() )
    | \[\[ (?P<wiki> [^\[\]\n]+ ) \]\]
    | \[ (?P<link> (?:[^\[\]\n]++|\[[^\[\]\n]*\])*+ ) \] \( (?:[^()\n]++|\([^()\n]*\))*+ \)
    | < (?P<space> /?(?:br|p|div|li|ul|ol|t[rdh]|table|details|summary)(?:[ /][^<>\n]*)?> )
    | </?(?:a|img|span|font|b|i|em|strong|sub|sup|kbd|code|center)(?:[ /][^<>\n]*)?>
    | \* (?: (?<!\w\*) \*{1,2}(?![ /]) | (?<![ /]\*) \*{1,2}(?![\w/]) )
    | & (?P<entity> amp|lt|gt|quot|nbsp|[mn]dash );
    | > [ ]?\[! (?P<callout> \w+ ) \][+-]?
    | - (?P<rule> -{3,} )""",
    re.X,
)
_padding = re.compile(r" (?<=\S ) {2,}")
# The parser is asked only for blocks. With these signs blanked it reports a fraction of the events, at equal offsets.
_WITHOUT_INLINE = bytes.maketrans(b"\\[]&", b"xxxx")
_maybe_tag = re.compile(r"#(?<!\S#)\w")
_inline_tag = re.compile(r"`[^`\n]+`|(?<!\S)#((?=[\w/-]{0,100}?[^\W\d])[\w/-]+)")
_heading_marks = re.compile(r"^[ >]*#{1,6}(?: +|$)|(?<=[^ ]) +#+ *$|\{#[\w-]+\} *$|\n *[=-]+ *$")


def read_markdown(data: bytes, limits: Limits) -> Document:
    return parse_markdown(decode(data))


def parse_markdown(text: str) -> Document:
    fields: dict[str, list[str]] = {}
    front, body = "", text
    if found := _front_matter.match(text):
        fields = {
            field[1].lower()[:3]: _values(field[1].lower(), field[2])
            for field in _naming_field.finditer(found[1])
        }
        # Title, tags and aliases are searched as names. The other fields stay, as text.
        front = "\n" + _naming_field.sub(lambda field: "\n" * field[0].count("\n"), found[1])
        body = text[found.end() :]
        front = front if body.strip() else f"\n{found[1]}"  # a stub has nothing else to be found by
    body = body.replace(
        "\xa0", " "
    )  # typed by accident after a heading's signs, it would undo the heading
    plain, headings, blocks, tags = [front], [], [], fields.get("tag", [])
    line = front.count("\n") + 1
    for level, piece in _pieces(body.encode(errors="replace")):
        last_line = line + piece.rstrip("\n").count("\n")
        if level == _CODE:
            blocks.append(Block(line, last_line))
        else:
            if _maybe_tag.search(piece):
                tags += filter(None, _inline_tag.findall(piece))
            piece = _markup.sub(
                _without_markup, _padding.sub(" ", piece) if "   " in piece else piece
            )
            if level == _TABLE:
                blocks.append(Block(line, last_line, piece.partition("\n")[0]))
            elif level > 0 and (name := " ".join(_heading_marks.sub("", piece.strip()).split())):
                headings.append(Heading(line, level, name))
        plain.append(piece)
        line += piece.count("\n")
    title = next(iter(fields.get("tit", ())), "") or (
        headings[0].text if headings and headings[0].level == 1 else ""
    )
    return Document(
        text, "".join(plain), title, headings, blocks, tags=tags, aliases=fields.get("ali", ())
    )


_PROSE, _CODE, _TABLE = 0, -1, -2


def _pieces(data: bytes) -> Iterator[tuple[int, str]]:
    """All of the text, cut into prose, code, tables and headings (which come with their level)."""
    while data:
        cut = len(data)
        if cut > _PARSED_AT_ONCE:
            cut = (
                (data.find(b"\n\n#", _PARSED_AT_ONCE // 2) + 1)
                or (data.find(b"\n", _PARSED_AT_ONCE) + 1)
                or cut
            )
        part, data, done = data[:cut], data[cut:], 0
        skeleton = part.replace(b"\\|", b"xx").translate(_WITHOUT_INLINE)
        events: Any = (
            _parser.events_with_range(skeleton.decode()) if cut < 4 * _PARSED_AT_ONCE else ()
        )
        for event, span in events:
            if (
                type(event) is dict
                and type(start := event.get("Start")) is dict
                and span["start"] >= done
            ):
                if "Heading" in start:
                    kind = int(start["Heading"]["level"][1])
                elif "CodeBlock" in start or "Table" in start:
                    kind = _TABLE if "Table" in start else _CODE
                else:
                    continue
                yield _PROSE, part[done : span["start"]].decode()
                yield kind, part[span["start"] : span["end"]].decode()
                done = span["end"]
        yield _PROSE, part[done:].decode()


def _without_markup(found: re.Match[str]) -> str:
    match kind := found.lastgroup:
        case "escaped":
            return found[kind]
        case "code":
            return found[0]
        case "link":
            return _markup.sub(_without_markup, found[kind])
        case "wiki":
            target, _, shown = found[kind].replace("\\|", "|").partition("|")
            target = target.replace("#", " ").strip()
            return f"{shown} ({target})" if shown else target
        case "entity":
            return html.unescape(found[0])
        case "callout":
            return f"> {found[kind].capitalize()}:"
    return {"space": " ", "rule": "---"}.get(kind or "", "")


def _values(field: str, written: str) -> list[str]:
    """Each field is parsed alone, so a fault elsewhere costs nothing. What follows a `#` is no comment here."""
    try:
        value = yaml.load(f"field:{written[:5000]}", yaml.BaseLoader)["field"]
    except (yaml.YAMLError, TypeError, KeyError, RecursionError):
        value = None
    if not isinstance(value, list | str) or re.search(
        r"(?:^|\s)#", re.sub("\".*\"|'.*'", "", written)
    ):
        value = re.sub(r"^\s*- ", ",", written, flags=re.M).strip(" []\"'")
    if isinstance(value, str):
        value = (
            [value]
            if field == "title"
            else re.split(r"[,\s]+" if field.startswith("tag") else ",", value)
        )
    return [name for item in value if isinstance(item, str) and (name := item.strip().lstrip("#"))]
