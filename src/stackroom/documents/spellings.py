"""The ways to take a source that a person has typed or pasted, and the anchor at its end."""

import re
from collections.abc import Iterator
from urllib.parse import unquote

from stackroom.sources.folders import Folders

_QUOTES = " \t\r\n\"'`<>“”‘’"
_FILE_ADDRESS = re.compile(r"^file://(?:localhost)?(?:/(?=[A-Za-z]:))?", re.IGNORECASE)
_PLACE = re.compile(r"(?::\d+(?:[-:]\d+)?| \(?(?:score=|lines? \d|page \d).*)$")
_MARKDOWN_LINK = re.compile(r"\[[^\]]*\]\((.+)\)")
_WIKI_LINK = re.compile(r"!?\[\[(.*?)(?:\\?\|.*)?\]\]")


def other_spellings(given: str, folders: Folders) -> Iterator[str]:
    """The sources that a person may mean by this text.

    They are the text without quotation marks, `file://`, a line number or the served folder's name.
    """
    text = given.strip(_QUOTES).removeprefix("@")
    link = _MARKDOWN_LINK.fullmatch(text)
    text = _FILE_ADDRESS.sub("", link[1].strip(_QUOTES) if link else text)
    slashed = text.replace("\\ ", " ").replace("\\", "/")  # as a shell and as Windows write it
    for spelling in dict.fromkeys([text, unquote(text), slashed, _PLACE.sub("", slashed)]):
        source = folders.as_source(spelling)
        yield source
        for root in folders.roots:
            _, is_named, below = f"/{source}".partition(f"/{root.path.name}/")
            if is_named and not spelling.startswith(("/", "~")):
                yield root.prefix + below


def anchored(given: str) -> Iterator[tuple[str, str]]:
    """Each way to part it into a name and an anchor, since either may have a `#` of its own."""
    text = given.strip(_QUOTES)
    link = _WIKI_LINK.fullmatch(text) or _MARKDOWN_LINK.fullmatch(text)
    text = link[1] if link else text
    for sign in re.finditer("#", text[:1000]):
        if text[: sign.start()].strip() and text[sign.end() :].strip():
            yield text[: sign.start()].strip(), text[sign.end() :].strip()
