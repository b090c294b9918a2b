"""What each filter of a request lets through. `FILTERS`, at the end, has a row for each."""

import datetime
import re
import unicodedata
from collections.abc import Callable, Sequence
from functools import cache, lru_cache
from typing import Any, NamedTuple

from stackroom.documents.links import Links
from stackroom.documents.properties import properties_test
from stackroom.errors import RequestError
from stackroom.request import Conditions, Filters, Period
from stackroom.sources.globs import brace_readings, is_glob, matcher
from stackroom.storage.catalog.records import DocumentRecord

PATH_EXAMPLES = "notes/2026, *.pdf, {work,home}/*.md or !archive"
_extension = re.compile(r"(?<=\.)[A-Za-z\d]{1,10}$")
_exclusion = re.compile(r"(^|/)!")
_between_tags = re.compile(r"\s*,[\s,]*|\s+(?=[!#])")


DocumentTest = Callable[[DocumentRecord], bool]


def path_test(path: str, links: Links) -> Callable[[str], bool]:
    """A test of sources. Commas part patterns, and one with a leading `!` takes files away.

    Neither sign has that meaning if some file or folder has it in just this name.
    """
    if "!" not in path and "," not in path:
        return _pattern_test(path)
    sources = [each.source for each in links.inventory.documents]
    with_signs = [source for source in sources if "!" in source or "," in source]
    if "{" not in path and any(map(_pattern_test(path), with_signs)):
        return _pattern_test(path)
    patterns = [each.strip() for each in _readings(f"{{{path},}}")[1:] if each.strip()]
    taking_away = [
        each
        for each in patterns
        if _exclusion.search(each) and not any(map(_pattern_test(each), with_signs))
    ]
    adding = [each for each in patterns if each not in taking_away]
    is_added = _any_pattern([path, *adding] if adding else ["**"])
    is_taken = _any_pattern([_exclusion.sub(r"\1", each) for each in taking_away])
    return lambda source: is_added(source) and not is_taken(source)


def _readings(path: str) -> list[str]:
    try:
        return brace_readings(composed(path))
    except ValueError as error:
        raise RequestError(f"path has {error}; use the likes of {PATH_EXAMPLES}") from None


def _any_pattern(patterns: Sequence[str]) -> Callable[[str], bool]:
    tests = list(map(_pattern_test, patterns))
    return lambda source: any(test(source) for test in tests)


@lru_cache(maxsize=4)
def _pattern_test(path: str) -> Callable[[str], bool]:
    """Braces give alternatives, but a name that has braces matches too."""
    patterns = _readings(path)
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


def tags_in(given: str) -> tuple[list[str], list[str]]:
    """The tags that are required, and those that are ruled out."""
    tags = _between_tags.split(composed(given).casefold())
    required = (tag.lstrip("#") for tag in tags if not tag.startswith("!"))
    ruled_out = (tag.lstrip("!# ") for tag in tags if tag.startswith("!"))
    return list(filter(None, required)), list(filter(None, ruled_out))


def _by_tags(given: str, _: Links) -> DocumentTest:
    """A tag also finds those nested under it, as `project` does `project/alpha`."""
    required, ruled_out = tags_in(given)
    as_one_tag = composed(given).casefold()  # since a mail's label may have a comma

    def test(document: DocumentRecord) -> bool:
        own_tags = composed(document.tags).casefold().splitlines()

        def has(tag: str) -> bool:
            return any(f"{own}/".startswith(f"{tag}/") for own in own_tags)

        return has(as_one_tag) or (all(map(has, required)) and not any(map(has, ruled_out)))

    return lambda document: test(document) if document.tags else not required


def _by_change(since: datetime.datetime, _: Links) -> DocumentTest:
    moment = since.timestamp()
    return lambda document: document.modified >= moment


def _by_date(period: Period, links: Links) -> DocumentTest:
    names_a_day_in = links.inventory.names_a_day_in
    return lambda document: period.overlaps(document.date) or names_a_day_in(document, period)


def _by_link(target: str, links: Links) -> DocumentTest:
    linking = {each.id for each in links.linking_to(target)}
    return lambda document: document.id in linking


def _by_likeness(source: str, _: Links) -> DocumentTest:
    return lambda document: document.source != source


def _by_properties(conditions: Conditions, links: Links) -> DocumentTest:
    tests, properties = list(map(properties_test, conditions)), links.inventory.properties
    return lambda document: all(test(properties.get(document.id, "")) for test in tests)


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
    "property": Filter(_by_properties, needs_text=True),
    "since": Filter(_by_change, needs_text=False),
    "tag": Filter(_by_tags, needs_text=True),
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
