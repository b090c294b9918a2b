"""Works out where links lead, as Obsidian does, among the visible files only."""

import posixpath
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from itertools import product

from stackroom.documents.inventory import Inventory, Skipped
from stackroom.readers.markdown.inline import wiki_target
from stackroom.sources.folders import Folders
from stackroom.storage.catalog.details import comparable_link
from stackroom.storage.catalog.records import DocumentRecord


@dataclass
class Links:
    inventory: Inventory
    skipped: Skipped  # a link may lead to a picture, say
    folders: Folders

    def __post_init__(self) -> None:
        # By the last name of a link, and then by where it leads: the documents that have it.
        self._linking_by_name: dict[str, dict[str | None, dict[int, DocumentRecord]]] = {}
        self._namesakes: dict[str, _Namesakes] = {}

    def sources_named(self, given: str) -> list[str]:
        """The files that a source, a file's name, an alias or a `[[wiki link]]` may stand for."""
        path = link_in(given).removeprefix("/")
        named = self._with_name_of(path)
        as_given = [source for source in named if source == given]
        whole = [source for source in named if comparable_link(source) == path]
        ending = [source for source in named if comparable_link(source).endswith(f"/{path}")]
        fitting = as_given or (whole if "/" in path else whole + ending) or ending
        return fitting or self._by_alias.get(path, [])

    def linking_to(self, given: str) -> list[DocumentRecord]:
        """A name that no file has gives the notes with a loose link of that name."""
        targets = self.sources_named(given)
        if not targets:
            return self._linking(link_in(given).rpartition("/")[2], None)
        linking = {each.id: each for target in targets for each in self.backlinks(target)}
        return list(linking.values())

    def test_of_links_to(self, given: str) -> Callable[[str, str], bool]:
        """Tells whether a link, in the note of some source, is one that `linking_to` goes by."""
        targets, name = self.sources_named(given), link_in(given).rpartition("/")[2]
        if not targets:
            return lambda link, _: f"/{link}".endswith(f"/{name}")
        return lambda link, origin: self.resolve(link, origin) in targets

    def backlinks(self, source: str) -> list[DocumentRecord]:
        """The other documents that link to this one, in the order of their sources."""
        document = self.inventory.catalog.document(source)
        aliases = document.aliases.splitlines() if document else []
        names = set(map(comparable_link, [source.rpartition("/")[2], *aliases]))
        linking = {each.source: each for name in names for each in self._linking(name, source)}
        return [linking[other] for other in sorted(linking) if other != source]

    def resolve(self, link: str, origin: str) -> str | None:
        """The source that a link in the note `origin` leads to."""
        name = link.rpartition("/")[2]
        if name not in self._namesakes:
            self._namesakes[name] = _Namesakes(self._with_name_of(name))
        named = self._namesakes[name]
        if not named.by_path:
            return next(iter(self._by_alias.get(link, [])), None)
        folder = posixpath.dirname(comparable_link(origin))
        top = comparable_link(self.folders.locate(origin)[0].prefix)
        if link.startswith(("./", "../")):
            beside = posixpath.normpath(posixpath.join(folder, link))
            if beside in named.by_path or "../" in link:
                return named.by_path.get(beside)
        link = link.removeprefix(".").removeprefix("/") if link.startswith(("./", "/")) else link
        return (
            named.by_path.get(top + link)
            or named.shortest.get((f"{folder}/", link))
            or named.shortest.get((top, link))
            or named.shortest.get(("", link))
        )

    def _linking(self, name: str, target: str | None) -> list[DocumentRecord]:
        """The documents with a link that ends in this name, and that leads to the target."""
        if name not in self._linking_by_name:
            by_target = self._linking_by_name[name] = {}
            for id, lines in self.inventory.catalog.links_ending_in(name):
                origin = self.inventory.by_id.get(id)
                for link in lines.splitlines():
                    if origin and f"/{link}".endswith(f"/{name}"):
                        by_target.setdefault(self.resolve(link, origin.source), {})[id] = origin
        return list(self._linking_by_name[name].get(target, {}).values())

    def _with_name_of(self, link: str) -> list[str]:
        name = link.rpartition("/")[2]
        return self.inventory.by_name.get(name, []) + self.skipped.by_name.get(name, [])

    @cached_property
    def _by_alias(self) -> dict[str, list[str]]:
        """An alias counts only where no file has that name."""
        by_alias: dict[str, list[str]] = {}
        for document in self.inventory.documents:
            for alias in document.aliases.splitlines():
                by_alias.setdefault(comparable_link(alias), []).append(document.source)
        return by_alias


class _Namesakes:
    """The files of one name. Thousands may share one, so no link may cost a pass over them."""

    def __init__(self, sources: list[str]) -> None:
        self.by_path = {comparable_link(source): source for source in sources}
        # By a folder with its slash, and the last names of a path: the shortest that has both.
        self.shortest: dict[tuple[str, str], str] = {}
        for path in sorted(self.by_path, key=len):
            cuts = [0, *(at + 1 for at, sign in enumerate(path) if sign == "/")]
            for folder_end, ending_start in product(cuts, cuts):
                key = path[:folder_end], path[ending_start:]
                self.shortest.setdefault(key, self.by_path[path])


def link_in(given: str) -> str:
    """What was given, as a link's path is stored."""
    given = given.strip().removeprefix("!")
    is_wiki_link = given.startswith("[[") and given.endswith("]]")
    return comparable_link(wiki_target(given[2:-2]) if is_wiki_link else given)
