"""Finds the links and the `name:: value` properties in Markdown prose."""

import re
from urllib.parse import unquote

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
