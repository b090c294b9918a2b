"""Opens a zip file of XML parts, which is what Office, OpenDocument and EPUB files are."""

import io
import posixpath
import zipfile
from collections.abc import Iterator
from typing import NamedTuple
from urllib.parse import unquote
from xml.etree.ElementTree import Element, iterparse

from stackroom.errors import UnreadableError
from stackroom.readers.limits import Limits

NEEDS_PASSWORD = "needs a password; save a copy without one"

# The first bytes of an old Office file, and of a new one that has a password.
COMPOUND_FILE_SIGNATURE = b"\xd0\xcf\x11\xe0"
# The name of the stream that only the one with a password has.
ENCRYPTED_STREAM = "EncryptedPackage".encode("utf-16-le")
# The bit of a zip entry's flags that says it is encrypted.
_ENCRYPTED_FLAG = 0x1
_MARKUP_ENDINGS = ("xml", "html", "rels")
_BYTES_PER_MB = 1e6


class Link(NamedTuple):
    kind: str  # such as "chart"
    part: str


class Package:
    """The parts of such a file, by name in any case. Unpacking is held within the limits."""

    def __init__(self, data: bytes, limits: Limits) -> None:
        if data.startswith(COMPOUND_FILE_SIGNATURE) and ENCRYPTED_STREAM in data:
            raise UnreadableError(NEEDS_PASSWORD)

        self._zip = zipfile.ZipFile(io.BytesIO(data))
        self._limits = limits
        self._unpacked_bytes = 0
        self._parts: dict[str, zipfile.ZipInfo] = {}
        for part in self._zip.infolist():
            name = part.filename.replace("\\", "/").lower()
            self._parts[name] = part

        if any(part.flag_bits & _ENCRYPTED_FLAG for part in self._parts.values()):
            raise UnreadableError(NEEDS_PASSWORD)
        limits.check("max_unpacked_mb", self._markup_bytes() / _BYTES_PER_MB)

    def _markup_bytes(self) -> int:
        """The unpacked size of the markup. Pictures and films do not count.

        The declared sizes can be trusted, since zipfile unpacks no more than a part declares.
        """
        return sum(
            part.file_size for name, part in self._parts.items() if name.endswith(_MARKUP_ENDINGS)
        )

    def __contains__(self, name: str) -> bool:
        return name.lower() in self._parts

    def read(self, name: str) -> bytes:
        """Unpacks a part. It counts towards the limit each time, as many links may lead to it."""
        if name not in self:
            raise ValueError(f"it has no {name}")
        part = self._parts[name.lower()]
        self._unpacked_bytes += part.file_size
        self._limits.check("max_unpacked_mb", self._unpacked_bytes / _BYTES_PER_MB)
        return self._zip.read(part)

    def file(self, name: str) -> bytes:
        """Unpacks a picture or an embedded file, which is limited as a member of an archive is."""
        part = self._parts[name.lower()]
        self._limits.check("max_member_mb", part.file_size / _BYTES_PER_MB)
        return self._zip.read(part)

    def xml(self, name: str) -> Element:
        """Parses a part and drops its namespaces, which differ between versions of each format."""
        return parse_xml(self.read(name), self._limits)

    def elements(self, name: str, *tags: str) -> Iterator[Element]:
        """As `xml`, for a large part: its elements of these tags, each emptied after its turn."""
        for element in _ended_elements(self.read(name), tags, self._limits):
            yield element
            element.clear()

    def links(self, name: str, kind: str | None = None) -> dict[str, str]:
        """The names of the parts that an Office part refers to, by the id of the link.

        With a `kind`, such as "comments", only the links of that type are given.
        """
        links = self.typed_links(name).items()
        return {link_id: link.part for link_id, link in links if kind in (None, link.kind)}

    def typed_links(self, name: str) -> dict[str, Link]:
        folder, file_name = posixpath.split(name)
        links_part = posixpath.join(folder, "_rels", f"{file_name}.rels")
        if links_part not in self:
            return {}
        targets = {}
        for link in self.xml(links_part):
            kind, target = link.get("Type", "").rpartition("/")[2], link.get("Target", "")
            targets[link.get("Id", "")] = Link(kind, resolve_link(name, target))
        return {link_id: link for link_id, link in targets.items() if link.part in self}

    def linked_xml(self, name: str, kind: str) -> list[Element]:
        """Parses the parts of one kind that an Office part refers to."""
        return [self.xml(target) for target in self.links(name, kind).values()]

    def main_part(self, root_tag: str) -> tuple[str, Element]:
        """The name and the XML of an Office file's main part, whose root must have this tag."""
        for name in self.links("", "officeDocument").values():
            root = self.xml(name)
            if root.tag == root_tag:
                return name, root
        raise ValueError(f"it holds no {root_tag}")


def parse_xml(data: bytes, limits: Limits) -> Element:
    """Without namespaces."""
    (root,) = _ended_elements(data, (), limits)
    return root


def _ended_elements(data: bytes, tags: tuple[str, ...], limits: Limits) -> Iterator[Element]:
    """Those with these tags or, without any, just the root."""
    depth = 0
    for event, element in iterparse(io.BytesIO(data), ("start", "end")):
        if event == "start":
            depth += 1
            limits.check("max_nesting", depth)
            continue
        depth -= 1
        element.tag = _without_namespace(element.tag)
        element.attrib = {_attribute_name(key): value for key, value in element.items()}
        if element.tag in tags or not (tags or depth):
            yield element


def resolve_link(part: str, target: str) -> str:
    """The name of the part that a link leads to. The link is a URL, relative to its own part."""
    path = unquote(target.partition("#")[0])
    joined = posixpath.join(posixpath.dirname(part), path)
    return posixpath.normpath(joined).lstrip("/")


def _without_namespace(name: str) -> str:
    """Turns `{namespace}name` into `name`."""
    return name.rpartition("}")[2]


def _attribute_name(name: str) -> str:
    """The name without its namespace.

    A link to another part gets the prefix `r:`, since one element can have both `id` and `r:id`.
    """
    if "relationships}" in name:
        return "r:" + _without_namespace(name)
    return _without_namespace(name)
