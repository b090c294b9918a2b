"""Works within the lines of Markdown: removes markup and encoded data; finds tags and links."""

import html
import re
from urllib.parse import unquote

# Every branch starts with a literal character, which lets the engine skip ahead to the next such
# one. No branch spans lines. `_replacement` goes by the name of the group that matched.
_MARKUP = re.compile(
    r"""
    # inline code, matched so that nothing within it is taken for markup
      ` (?P<code> [^`\n]+ ) `
    # punctuation escaped with a backslash
    | \\ (?P<escaped> [!-/:-@\[-`{-~] )
    # the sign that makes a link into a picture
    | ! (?= \[ [^\[\]\n]* (?:\[|\]\() )
    # [[note#heading|shown words]]
    | \[\[ (?P<wiki> [^\[\]\n]+ ) \]\]
    # [words](address); either part may hold one level of its own brackets
    | \[ (?P<link> (?:[^\[\]\n]++|\[[^\[\]\n]*\])*+ ) \] \( (?:[^()\n]++|\([^()\n]*\))*+ \)
    # HTML tags that part words
    | < (?P<space> /?(?:br|p|div|li|ul|ol|t[rdh]|table|details|summary)(?:[ /][^<>\n]*)?> )
    # HTML tags that do not
    | </?(?:a|img|span|font|b|i|em|strong|sub|sup|kbd|code|center)(?:[ /][^<>\n]*)?>
    # the stars that open or close bold text, but not those of 2 ** 3 or src/**/x
    | \* (?: (?<!\w\*) \*{1,2}(?![ /]) | (?<![ /]\*) \*{1,2}(?![\w/]) )
    # the commonest HTML entities
    | & (?P<entity> amp|lt|gt|quot|nbsp|[mn]dash );
    # an Obsidian callout: > [!warning]
    | > [ ]?\[! (?P<callout> \w+ ) \][+-]?
    # four dashes or more, as under a table's header
    | - (?P<rule> -{3,} )
    """,
    re.VERBOSE,
)
# Three spaces or more after a word, as between a table's columns. Indentation is not matched.
_PADDING = re.compile(r" (?<=\S ) {2,}")
# A quick test for text that might hold a tag.
_POSSIBLE_TAG = re.compile(r"#(?<!\S#)[^\s#]")
# A #tag ends at white space or at punctuation, Chinese included; marks and emoji are part of it.
# Inline code is matched too, so that it is passed over.
_TAG_OR_CODE = re.compile(
    r"`[^`\n]+`|(?<!\S)#((?:[\w/\u200c\u200d-]"
    r"|[^\0-\xbf\s\u060c\u061f\u0964\u2000-\u206f\u3001-\u3003\u3008-\u301f\uff01-\uff20])+)"
)
_MARK = "[encoded data]"
_PICTURE = re.compile(
    r"data:[\w/+.-]*(?:;[\w=-]+)*;base64,[\w+/=%-]{100,}(?:\n[A-Za-z\d+/=]{60,})*"
    r"|data:image/svg\+xml[;,][^\s)>\"]{100,}",
    re.ASCII,
)
# Excalidraw keeps a drawing's words above this block, as ordinary text.
_DRAWING = re.compile(
    r"""(?:(?<=^```compressed-json\n)|(?<=^```json\n)(?=\s*\{\s*"type":\s*"excalidraw"))
    .*?(?=^```|\Z)""",
    re.VERBOSE | re.MULTILINE | re.DOTALL,
)
_REST_OF_DATA = re.compile(r"\A(?:\n*[A-Za-z\d+/=]{200,})+")
# Inline code is matched too, so that it is passed over.
_LINK = re.compile(
    r"""
      `[^`\n]+`
    | \[\[ (?P<wiki> [^\[\]\n]+ ) \]\]
    | \]\( [ ]* (?: <(?P<bracketed>[^<>\n]+)> | (?P<inline> (?:[^()\s]++|\([^()\s]*\))++ ) )
    | \]: [ ]+ (?P<defined> [^\s<>]+\.\w+ (?:\#\S*)? ) (?= [ ]*$ | [ ]+["'(] )
    """,
    re.VERBOSE | re.MULTILINE,
)
_has_a_scheme = re.compile(r"[A-Za-z][\w+.-]*:|//")
_PROPERTY = re.compile(
    r"""
      ^[ \t>]*(?:[-*+][ ])? \**(?P<name>\w[\w /-]{0,60}?)\** ::[ ] (?P<value>.*)
    | [\[(] (?P<inline_name>\w[\w /-]{0,60}) ::[ ]
      (?P<inline_value>(?:\[\[.{0,200}?\]\]|[^\[\]()\n])*+)
    | `[^`\n]+`
    """,
    re.VERBOSE | re.MULTILINE,
)
_item = re.compile(r"\[\[([^\[\]]+)\]\]|#([^\s,\[]+)|([^,\[\]#]+)")


def find_tags(text: str) -> list[str]:
    """The `#tags` in the text, without their sign. A bare number is none."""
    if not _POSSIBLE_TAG.search(text):
        return []
    return [tag for tag in _TAG_OR_CODE.findall(text) if tag.strip("-/") and not tag.isdecimal()]


def without_markup(text: str) -> str:
    """The same lines, with just the words that a person sees when the Markdown is displayed."""
    if "   " in text:
        text = _PADDING.sub(" ", text)
    return _MARKUP.sub(_replacement, text)


def _replacement(markup: re.Match[str]) -> str:
    match markup.lastgroup:
        case "escaped":
            return markup["escaped"]
        case "code":
            return markup[0]
        case "link":
            return _MARKUP.sub(_replacement, markup["link"])
        case "wiki":
            return _wiki_link_words(markup["wiki"])
        case "entity":
            return html.unescape(markup[0])
        case "callout":
            return f"> {markup['callout'].capitalize()}:"
        case "space":
            return " "
        case "rule":
            return "---"
        case _:
            return ""


def _wiki_link_words(link: str) -> str:
    """Turns `Trip#Day 1|the plan` into `the plan (Trip Day 1)`."""
    link = link.replace("\\|", "|")  # within a table the bar is escaped
    target, _, shown = link.partition("|")
    target = target.replace("#", " ").strip()
    return f"{shown} ({target})" if shown else target


def without_encoded_data(text: str) -> str:
    if "data:" in text:
        text = _PICTURE.sub(_mark, text)
    if "compressed-json" in text or '"excalidraw"' in text:
        text = _DRAWING.sub(_mark, text)
    return text


def without_rest_of_data(text: str) -> str:
    """For a later segment of a large note, which may start in the middle of such data."""
    return _REST_OF_DATA.sub(lambda rest: "\n" * rest[0].count("\n"), text)


def _mark(data: re.Match[str]) -> str:
    return _MARK + "\n" * data[0].count("\n")


def find_links(text: str) -> list[str]:
    """The paths that links lead to, without their headings. Web addresses are left out.

    A Markdown link is relative to its note, so unless it starts with a slash it is given `./`.
    """
    if "]" not in text:
        return []
    links = []
    for wiki, *addresses in _LINK.findall(text):
        address = "".join(addresses)
        if wiki:
            links.append(wiki_target(wiki))
        elif address and address[0] != "#" and not _has_a_scheme.match(address):
            path = unquote(address.partition("#")[0].replace("\\", ""))
            links.append(path if path.startswith(("/", "./")) else f"./{path}")
    return list(filter(None, links))


def wiki_target(link: str) -> str:
    """Turns `Trip#Day 1|the plan` into `Trip`."""
    return re.split(r"\\?\||#", link, maxsplit=1)[0].strip()


def find_properties(text: str) -> list[tuple[str, str]]:
    """As Logseq and Dataview write them. A list gives its whole value, and then each item."""
    if ":: " not in text:
        return []
    properties = []
    for name, value, inline_name, inline_value in _PROPERTY.findall(text):
        name, value = (name or inline_name).strip().lower(), (value or inline_value).strip()
        if name and value:
            whole = [] if name in ("tags", "alias") else [value]
            items = ("".join(groups).strip() for groups in _item.findall(value))
            properties += [(name, each) for each in dict.fromkeys([*whole, *items]) if each]
    return properties
