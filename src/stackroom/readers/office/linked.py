"""Accounts for the parts that a document, a slide or a sheet shows, but does not itself hold.

Each is either read or marked as not read, so even a part of an unknown kind is never just lost.
"""

import posixpath
from collections.abc import Iterator, Sequence
from contextlib import suppress
from functools import cache
from xml.etree.ElementTree import Element

import olefile

from stackroom.readers import formats, inner
from stackroom.readers.builder import DocumentBuilder
from stackroom.readers.inline import collapse_spaces, not_read
from stackroom.readers.office.charts import add_chart
from stackroom.readers.office.office import office_text
from stackroom.readers.office.package import COMPOUND_FILE_SIGNATURE, Link, Package

# The kinds of link that only give a look or lead elsewhere, or whose part is read another way.
_NO_CONTENT = """header footer slide hyperlink tags printerSettings hdphoto media
    diagramLayout diagramQuickStyle diagramColors""".split()
_WHAT_IT_IS = {
    "chartEx": "a chart",
    "customXml": "handwriting or a sketch",
    "control": "a control of a form",
    "video": "a film",
    "audio": "a sound",
}
_SHOW_ANOTHER_FILE = ("OLEObject", "oleObj", "blip", "altChunk", "subDoc")
_EMBEDDED = ("package", "oleObject")
# The stream by which an old embedded object is told, and the type of file that it then is.
_OLD_OBJECTS = {"Workbook": ".xls", "WordDocument": ".doc", "PowerPoint Document": ".ppt"}


class LinkedParts:
    """A part that is shown several times, as a logo is, is added once."""

    def __init__(self, builder: DocumentBuilder, package: Package) -> None:
        self._builder = builder
        self._package = package
        self._links_of = cache(package.typed_links)
        self._added: set[str] = set()

    def add_within(self, element: Element, part: str) -> None:
        """Adds those that an element of this part refers to."""
        links = [(tag, self._links_of(part).get(link_id)) for tag, link_id in _references(element)]
        has_an_object = any(link and link.kind in _EMBEDDED for _, link in links)
        for tag, link in links:
            if link is None and tag in _SHOW_ANOTHER_FILE:
                self._builder.add_paragraph(not_read("a linked file, which lies elsewhere"))
            elif link and not (has_an_object and link.kind == "image"):  # that is its preview
                self._add(link)

    def add_all_of(self, part: str, kinds: Sequence[str]) -> None:
        for link in self._links_of(part).values():
            if link.kind in kinds:
                self._add(link)

    def _add(self, link: Link) -> None:
        if link.kind in _NO_CONTENT or link.part in self._added:
            return
        self._added.add(link.part)
        try:
            self._read(link)
        except ImportError:
            raise
        except Exception as error:  # one bad part must not cost the file
            reason = formats.refusal(error, self._builder.limits)
            self._builder.add_paragraph(not_read(f"an embedded object; {reason}"))

    def _read(self, link: Link) -> None:
        builder, package, name = self._builder, self._package, posixpath.basename(link.part)
        if link.kind == "chart":
            add_chart(builder, package.xml(link.part))
        elif link.kind == "diagramData":
            labels = (collapse_spaces(office_text(p)) for p in package.xml(link.part).iter("p"))
            builder.add_paragraph("\n".join(filter(None, labels)))
        elif link.kind == "image":
            inner.add_picture(builder, package.file(link.part))
        elif link.kind == "aFChunk":
            inner.add_content(builder, name, package.file(link.part), "an inserted document; ")
        elif link.kind in _EMBEDDED:
            inner.add_embedded(builder, *_unwrapped(name, package.file(link.part)))
        else:
            builder.add_paragraph(not_read(_WHAT_IT_IS.get(link.kind, "an embedded object")))


def _references(element: Element) -> Iterator[tuple[str, str]]:
    """The tag of each element within it that has a link, and the id of that link."""
    if element.tag not in ("Fallback", "svgBlip"):  # each is a second copy
        yield from (
            (element.tag, value) for name, value in element.items() if name.startswith("r:")
        )
        for child in element:
            yield from _references(child)


def _unwrapped(name: str, data: bytes) -> tuple[str, bytes]:
    """The name and the content of the file that an object in the old format holds."""
    if data.startswith(COMPOUND_FILE_SIGNATURE):
        with suppress(OSError), olefile.OleFileIO(data) as streams:
            stem = posixpath.splitext(name)[0]
            if streams.exists("CONTENTS") and b"%PDF" in data:
                return f"{stem}.pdf", streams.openstream("CONTENTS").read()
            for stream, suffix in _OLD_OBJECTS.items():
                if streams.exists(stream):
                    return stem + suffix, data
    return name, data
