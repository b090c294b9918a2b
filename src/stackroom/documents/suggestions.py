"""Says what would have worked, when a name or a filter fits nothing."""

import posixpath
from collections import Counter
from collections.abc import Iterable, Mapping
from difflib import get_close_matches

from stackroom.caveats import Caveat, NoFileFits, Suggestion, Topic
from stackroom.documents.filters import PATH_EXAMPLES
from stackroom.documents.inventory import Inventory
from stackroom.documents.links import link_in
from stackroom.documents.properties import refuse_faulty_range
from stackroom.documents.selection import Selector
from stackroom.errors import RequestError
from stackroom.printable import one_line
from stackroom.request import Filters
from stackroom.sources.globs import fixed_part, is_glob
from stackroom.storage.catalog.details import comparable, comparable_link
from stackroom.storage.index import Index

_SUGGESTED = 5
_ALIKE = 0.75
_LONGEST_NAME = 200


def nearest_sources(inventory: Inventory, given: str) -> list[str]:
    """The files and folders whose names are most like the one given. A folder ends in a slash."""
    by_name = dict(inventory.by_name)
    for folder in inventory.folders:
        name = comparable_link(folder.rpartition("/")[2])
        by_name[name] = [f"{folder}/", *by_name.get(name, [])]
    path = link_in(given).rstrip("/")[-_LONGEST_NAME:]
    sources = [
        source for name in _nearest(path.rpartition("/")[2], by_name) for source in by_name[name]
    ]
    folders = set(path.split("/")[:-1])
    sources.sort(key=lambda source: -len(folders.intersection(source.lower().split("/"))))
    return sources[:_SUGGESTED]


def _nearest(name: str, names: Mapping[str, object]) -> list[str]:
    """Those that hold the name, shortest first, and then those that are spelt much like it."""
    stem = posixpath.splitext(name)[0]
    holding = sorted((each for each in names if len(stem) > 2 and stem in each), key=len)
    same = [name] if name in names else []
    alike = [] if same else get_close_matches(name, names, _SUGGESTED, _ALIKE)
    return list(dict.fromkeys([*same, *holding[:_SUGGESTED], *alike]))


def when_no_file_fits(selector: Selector, index: Index, filters: Filters) -> list[Caveat]:
    """For filters that let no document through. Raises `RequestError` for a broken glob."""
    if not any(filters):
        return []
    inventory = selector.inventory(index)
    given = filters.given()
    in_vain = {name for name in given if not selector.chosen(index, Filters(**{name: given[name]}))}
    suggestions = []
    if "path" in in_vain:
        topic, examples, _ = _for_path(inventory, given["path"])
        working = [each for each in examples if selector.chosen(index, Filters(path=each))]
        suggestions.append(Suggestion(topic, working))
    if "tag" in in_vain:
        tags = (tag for each in inventory.documents for tag in each.tags.casefold().splitlines())
        suggestions.append(Suggestion(Topic.TAGS, _likeliest(given["tag"], tags)))
    if "property" in in_vain:
        for condition in given["property"]:
            refuse_faulty_range(condition)
        suggestions += (
            _for_property(inventory, each.name, each.value) for each in given["property"]
        )
    if "links_to" in in_vain and not selector.links(index).sources_named(given["links_to"]):
        suggestions.append(Suggestion(Topic.NAMES, nearest_sources(inventory, given["links_to"])))
    if "date" in in_vain and inventory.documents:
        dates = [document.date for document in inventory.documents]
        suggestions.append(Suggestion(Topic.DATES, [min(dates), max(dates)]))
    return [NoFileFits(filters), *(each for each in suggestions if each.examples)]


def _for_path(inventory: Inventory, path: str) -> Suggestion:
    if path.count("{") != path.count("}") or path.count("[") > path.count("]"):
        raise RequestError(
            f"path {one_line(path, 60)!r} has a bracket that is not closed; "
            f"use the likes of {PATH_EXAMPLES}"
        )
    fixed = fixed_part(path)
    if fixed and fixed not in inventory.folders:
        nearest = nearest_sources(inventory, fixed)
        rest = path.removeprefix(fixed)
        paths = [source.rstrip("/") + rest for source in nearest if not rest or source[-1] == "/"]
        top = [folder for folder in inventory.folders if "/" not in folder]
        return (
            Suggestion(Topic.PATHS, paths) if paths else Suggestion(Topic.FOLDERS, top[:_SUGGESTED])
        )
    name = path.rpartition("/")[2]
    there = [each.source for each in inventory.documents if each.source.startswith(fixed)]
    if fixed and is_glob(name) and "**" not in path:
        deeper = (source for source in there if source.count("/") > path.count("/"))
        if any(source.endswith(name.rpartition("*")[2]) for source in deeper):
            return Suggestion(Topic.SUBFOLDERS, [f"{fixed}/**/{name}"])
    kinds = (f"*{posixpath.splitext(source)[1].lower()}" for source in there)
    return Suggestion(Topic.KINDS, _likeliest("", kinds))


def _for_property(inventory: Inventory, name: str, value: str) -> Suggestion:
    lines = (line for lines in inventory.properties.values() for line in lines.splitlines())
    pairs = [line.partition("=")[::2] for line in lines]
    name = comparable(name)
    values = [own_value for own_name, own_value in pairs if own_name == name]
    if values:
        return Suggestion(Topic.VALUES, _likeliest(value, values), name)
    return Suggestion(Topic.PROPERTIES, _likeliest(name, (own_name for own_name, _ in pairs)))


def _likeliest(given: str, occurrences: Iterable[str]) -> list[str]:
    """Those most like what was given, and then the commonest."""
    counts = Counter(occurrences)
    commonest = [each for each, _ in counts.most_common(_SUGGESTED)]
    likely = list(dict.fromkeys([*_nearest(comparable(given), counts), *commonest]))
    return [one_line(each, 60) for each in likely[:_SUGGESTED]]
