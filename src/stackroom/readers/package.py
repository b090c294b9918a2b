"""A zip file of XML parts, as Office, OpenDocument and EPUB files are."""

import io
import posixpath
import zipfile
from urllib.parse import unquote
from xml.etree.ElementTree import Element, iterparse

from stackroom.errors import UnreadableError
from stackroom.readers.limits import Limits

NEEDS_PASSWORD = "needs a password; save a copy without one"


class Package:
    def __init__(self, data: bytes, limits: Limits) -> None:
        if data.startswith(b"\xd0\xcf\x11\xe0"):
            is_locked = "EncryptedPackage".encode("utf-16-le") in data
            raise UnreadableError(
                NEEDS_PASSWORD
                if is_locked
                else "an old Office format under a new name; save it again"
            )
        self._zip, self._limits, self._unpacked = zipfile.ZipFile(io.BytesIO(data)), limits, 0
        self._parts = {
            part.filename.replace("\\", "/").lower(): part for part in self._zip.infolist()
        }
        if any(part.flag_bits & 1 for part in self._parts.values()):
            raise UnreadableError(NEEDS_PASSWORD)
        # Pictures and films are never unpacked, so they do not count. A part yields no more than it declares.
        markup = sum(
            part.file_size
            for name, part in self._parts.items()
            if name.endswith(("xml", "html", "rels"))
        )
        limits.check("max_unpacked_mb", markup / 1e6)

    def __contains__(self, name: str) -> bool:
        return name.lower() in self._parts

    def read(self, name: str) -> bytes:
        if name not in self:
            raise ValueError(f"it has no {name}")
        self._unpacked += (part := self._parts[name.lower()]).file_size
        self._limits.check("max_unpacked_mb", self._unpacked / 1e6)
        return self._zip.read(part)

    def xml(self, name: str) -> Element:
        """Without namespaces, which differ between versions of each format. A reference to a part keeps an `r:`."""
        depth = 0
        for event, element in iterparse(io.BytesIO(self.read(name)), ("start", "end")):
            depth += 1 if event == "start" else -1
            self._limits.check("max_nesting", depth)
            if event == "end":
                element.tag = element.tag.rpartition("}")[2]
                element.attrib = {
                    "r:" * ("relationships}" in key) + key.rpartition("}")[2]: value
                    for key, value in element.items()
                }
        root: Element = element
        return root

    def links(self, name: str, kind: str = "") -> dict[str, str]:
        """The parts that an Office part refers to, by id; with `kind`, only those of that type."""
        folder, file = posixpath.split(name)
        if (rels := posixpath.join(folder, "_rels", f"{file}.rels")) not in self:
            return {}
        wanted = (
            link
            for link in self.xml(rels)
            if link.get("Type", "").endswith(f"/{kind}" if kind else "")
        )
        targets = {link.get("Id", ""): beside(name, link.get("Target", "")) for link in wanted}
        return {id: target for id, target in targets.items() if target in self}

    def linked(self, name: str, kind: str) -> list[Element]:
        return [self.xml(target) for target in self.links(name, kind).values()]

    def main_part(self, root: str) -> tuple[str, Element]:
        for name in self.links("", "officeDocument").values():
            if (element := self.xml(name)).tag == root:
                return name, element
        raise ValueError(f"it holds no {root}")


def beside(part: str, target: str) -> str:
    return posixpath.normpath(
        posixpath.join(posixpath.dirname(part), unquote(target.partition("#")[0]))
    ).lstrip("/")
