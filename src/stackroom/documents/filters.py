"""What each filter of a request lets through."""

import re
import unicodedata
from collections.abc import Callable, Sequence
from functools import cache, lru_cache

from stackroom.errors import RequestError
from stackroom.sources.globs import brace_readings, is_glob, matcher
from stackroom.storage.catalog.details import comparable, comparable_value
from stackroom.storage.catalog.records import DocumentRecord

PATH_EXAMPLES = "notes/2026, *.pdf, {work,home}/*.md or !archive"
_extension = re.compile(r"(?<=\.)[A-Za-z\d]{1,10}$")
# The mail headers that name people. They match by an address, a name, or a word of either.
_PEOPLE = ("from", "to", "cc", "bcc", "reply-to", "sender")


@lru_cache(maxsize=4)
def path_test(path: str) -> Callable[[str], bool]:
    """A test of sources. Braces give alternatives, but a name that has braces matches too."""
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


def tag_test(tag: str) -> Callable[[DocumentRecord], bool]:
    """A tag also finds those nested under it, as `project` does `project/alpha`."""
    wanted = f"{composed(tag).casefold()}/"

    def test(document: DocumentRecord) -> bool:
        own_tags = composed(document.tags).casefold().splitlines()
        return any(f"{own}/".startswith(wanted) for own in own_tags)

    return lambda document: bool(document.tags) and test(document)


def property_test(name: str, value: str) -> Callable[[str], bool]:
    """A test of a document's properties, as they are stored."""
    name, value = comparable(name), comparable_value(value)
    wanted = f"{re.escape(value)}$"
    if name in _PEOPLE:
        wanted = rf".*?(?<![\w.+-]){re.escape(value.removeprefix('@'))}(?![\w-]|\.\w)"
    line = re.compile(f"^{re.escape(name)}={wanted}", re.MULTILINE)
    return lambda lines: line.search(lines) is not None


def composed(text: str) -> str:
    """macOS stores an accent apart from its letter, and keyboards type the two as one."""
    return unicodedata.normalize("NFC", text)
