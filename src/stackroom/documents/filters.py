"""What each filter of a request lets through. `FILTERS`, at the end, has a row for each."""

import datetime
import re
import unicodedata
from collections.abc import Callable, Sequence
from functools import cache, lru_cache
from typing import Any, NamedTuple

from stackroom.documents.links import Links
from stackroom.errors import RequestError
from stackroom.request import Filters, Period, Property
from stackroom.sources.globs import brace_readings, is_glob, matcher
from stackroom.storage.catalog.details import comparable, comparable_value
from stackroom.storage.catalog.records import DocumentRecord

PATH_EXAMPLES = "notes/2026, *.pdf, {work,home}/*.md or !archive"
_extension = re.compile(r"(?<=\.)[A-Za-z\d]{1,10}$")
# The mail headers that name people. They match by an address, a name, or a word of either.
_PEOPLE = ("from", "to", "cc", "bcc", "reply-to", "sender")


DocumentTest = Callable[[DocumentRecord], bool]


def path_test(path: str, links: Links) -> Callable[[str], bool]:
    """A test of sources. A leading `!` turns it round, unless a file or folder has that name."""
    as_written = _pattern_test(path)
    if not path.startswith("!"):
        return as_written
    sources = (document.source for document in links.inventory.documents)
    if any(as_written(source) for source in sources if "!" in source):
        return as_written
    is_left_out = _pattern_test(path[1:])
    return lambda source: not is_left_out(source)


@lru_cache(maxsize=4)
def _pattern_test(path: str) -> Callable[[str], bool]:
    """Braces give alternatives, but a name that has braces matches too."""
    try:
        patterns = brace_readings(composed(path))
    except ValueError as error:
        raise RequestError(f"path has {error}; use the likes of {PATH_EXAMPLES}") from None
    with_lower = [_with_lower_extension(each) for each in patterns if _extension.search(each)]
    matches, matches_lower = _any_of(patterns + with_lower), _any_of(with_lower)

    @cache  # the next page of a list asks the same, also after an edit
    def test(source: str) -> bool:
        source = composed(source)
        if matches(source):
            return True
        has_capitals = not source.rpartition(".")[2].islower()
        return has_capitals and matches_lower(_with_lower_extension(source))

    return test


def _any_of(patterns: Sequence[str]) -> Callable[[str], bool]:
    """A glob without a slash matches a name at any depth, as in `find -name`.

    It is tried on single names, since that is many times as quick as on a whole source.
    """
    names, paths = [], []
    for pattern in dict.fromkeys(patterns):
        name = pattern.removeprefix("**/")
        if is_glob(pattern) and name and "/" not in name:
            names.append(name)
        else:
            paths.append(pattern)
    matches_name, matches_path = matcher(*names), matcher(*paths)

    @cache
    def matches_folder(folder: str) -> bool:
        return bool(folder) and (matches_path(folder) or any(map(matches_name, folder.split("/"))))

    def test(source: str) -> bool:
        folder, _, name = source.removesuffix("/").rpartition("/")
        if matches_folder(folder) or (names and matches_name(name)):
            return True
        return bool(paths) and matches_path(source)

    return test


def _with_lower_extension(path: str) -> str:
    stem, dot, extension = path.rpartition(".")
    return path if "/" in extension or not dot else f"{stem}.{extension.lower()}"


def _by_path(path: str, links: Links) -> DocumentTest:
    is_in_path = path_test(path, links)
    return lambda document: is_in_path(document.source)


def _by_tag(tag: str, _: Links) -> DocumentTest:
    """A tag also finds those nested under it, as `project` does `project/alpha`."""
    wanted = f"{composed(tag).casefold()}/"

    def test(document: DocumentRecord) -> bool:
        own_tags = composed(document.tags).casefold().splitlines()
        return any(f"{own}/".startswith(wanted) for own in own_tags)

    return lambda document: bool(document.tags) and test(document)


def _by_change(since: datetime.datetime, _: Links) -> DocumentTest:
    moment = since.timestamp()
    return lambda document: document.modified >= moment


def _by_date(period: Period, _: Links) -> DocumentTest:
    return lambda document: period.overlaps(document.date)


def _by_link(target: str, links: Links) -> DocumentTest:
    linking = {each.id for each in links.linking_to(target)}
    return lambda document: document.id in linking


def _by_likeness(source: str, _: Links) -> DocumentTest:
    return lambda document: document.source != source


def _by_property(property: Property, links: Links) -> DocumentTest:
    name, value = comparable(property.name), comparable_value(property.value)
    wanted = f"{re.escape(value)}$"
    if name in _PEOPLE:
        wanted = rf".*?(?<![\w.+-]){re.escape(value.removeprefix('@'))}(?![\w-]|\.\w)"
    line = re.compile(f"^{re.escape(name)}={wanted}", re.MULTILINE)
    properties = links.inventory.properties
    return lambda document: line.search(properties.get(document.id, "")) is not None


def composed(text: str) -> str:
    """macOS stores an accent apart from its letter, and keyboards type the two as one."""
    return unicodedata.normalize("NFC", text)


class Filter(NamedTuple):
    make_test: Callable[[Any, Links], DocumentTest]  # of its value, and all visible documents
    needs_text: bool  # so that nothing can be said of a file that was not read


# The quickest comes first.
FILTERS = {
    "links_to": Filter(_by_link, needs_text=True),
    "like": Filter(_by_likeness, needs_text=False),
    "property": Filter(_by_property, needs_text=True),
    "since": Filter(_by_change, needs_text=False),
    "tag": Filter(_by_tag, needs_text=True),
    "date": Filter(_by_date, needs_text=False),
    "path": Filter(_by_path, needs_text=False),
}


def tests_for(filters: Filters, links: Links) -> list[DocumentTest]:
    given = filters.given()
    return [each.make_test(given[name], links) for name, each in FILTERS.items() if name in given]


def for_unread_files(filters: Filters) -> Filters:
    """Just those that can be applied without a file's text."""
    given = filters.given()
    return Filters(**{name: given[name] for name in given if not FILTERS[name].needs_text})
