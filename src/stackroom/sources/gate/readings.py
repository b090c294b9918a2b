"""Turns a pattern as it is written into patterns for the engine.

A line of git's has one reading. A pattern that a person wrote for Stackroom gets every reading
that they may have meant, since one that silently hides nothing is a leak.
"""

import os
import posixpath
import re
import sys
from collections.abc import Iterator
from pathlib import Path
from urllib.parse import unquote

from stackroom.printable import unescape_name
from stackroom.sources import globs
from stackroom.sources.gate.patterns import Pattern, comparable

# A line without the spaces at its end, unless they are escaped. Git never matches one that ends
# within a bracket or an escape.
_WELL_FORMED = re.compile(r"((?:\\.|\[[!^]?+\]?+(?:\[:\w+:\]|\\.|[^\]\\])*+\]|[^\\\[])*?) *")
_DRIVE = re.compile(r"[A-Za-z]:/")
# The end of a pattern that may well match nothing yet: from a `**`, or a last name with wildcards.
_OPEN_END = re.compile(r"(/\*)*/(\*\*.*|\*/|[^/]*[*?][^/]*)$", re.DOTALL)
_TRAILING_COMMENT = re.compile(r"\s#\s.*")
_FILE_URL = re.compile(r"^file://(/(?=[A-Za-z]:/))?")
_DISKS_IGNORE_CASE = sys.platform != "linux"


def as_git_reads(line: str, base: str, ignores_case: bool) -> list[Pattern]:
    """One pattern, or none for a comment or a malformed line. `base` is the file's folder."""
    well_formed = None if line.startswith("#") else _WELL_FORMED.fullmatch(line)
    written = well_formed[1].removeprefix("!") if well_formed else ""
    path = written.removesuffix("/")
    if not all(path.removeprefix("/").split("/")):
        return []
    glob = _below(base, path) if "/" in path else path
    return [Pattern(_tidied(glob), written.endswith("/"), ignores_case, line.startswith("!"))]


def as_meant(text: str, base: str, printed_base: str = "", shows: bool = False) -> list[Pattern]:
    """Every reading of a pattern. Raises `ValueError` if its braces give too many.

    A relative one starts from the folder `base`, which replies print as `printed_base`. A pattern
    that hides matches in any case. One that `shows`, or has a `!`, does so only where disks do.
    """
    is_negated = text.lstrip().startswith("!")
    ignores_case = _DISKS_IGNORE_CASE or shows == is_negated
    may_be_a_name = is_negated and not shows and not globs.is_glob(text)  # as `!Important` is
    patterns = as_meant(f"\\{text.lstrip()}", base, printed_base) if may_be_a_name else []
    for spelling in _spellings(text.lstrip().removeprefix("!")):
        for glob in _anchored(spelling.rstrip("/"), base, printed_base):
            for reading in globs.bracket_readings(_tidied(glob)):
                patterns.append(Pattern(reading, spelling.endswith("/"), ignores_case, is_negated))
    return list(dict.fromkeys(patterns))


def fixed_paths(text: str) -> list[str]:
    """For each reading of an absolute pattern, the file or folder before its first `*` or `?`."""
    return list(map(fixed_start, named_paths(text)))


def named_paths(text: str) -> list[str]:
    """For each reading of an absolute pattern, what it takes to exist: `/a*/b` for `/a*/b/*.md`."""
    paths = (_unescaped(_expanded(spelling)) for spelling in _spellings(text))
    return [_OPEN_END.sub("", path) for path in paths if _is_absolute(path)]


def fixed_start(path: str) -> str:
    return re.sub(r"/[^/]*[*?].*", "", path, flags=re.S)


def _spellings(text: str) -> list[str]:
    """A backslash may escape, part the names of Windows, or stand in a name as replies print it."""
    trimmed = _TRAILING_COMMENT.sub("", text).strip().strip("\"'")
    if _FILE_URL.match(trimmed):
        trimmed = unquote(_FILE_URL.sub("", trimmed))
    texts = [
        text,
        text.strip().strip("\"'"),
        trimmed,
        trimmed.replace("\\", "/"),
        unescape_name(trimmed).replace("\\", "\\\\"),
    ]
    spellings = (each for text in dict.fromkeys(texts) for each in globs.brace_readings(text))
    return list(dict.fromkeys(filter(None, spellings)))


def _anchored(path: str, base: str, printed_base: str) -> Iterator[str]:
    """The globs that a path may stand for. A bare name stays one, and matches at any depth."""
    is_a_name = "/" not in path and path not in ("", ".", "..")
    if is_a_name:
        yield path
    else:
        yield from _with_links_followed(_below(base, path))
    expanded = _expanded(path)
    if _is_absolute(expanded):
        yield from _with_links_followed(posixpath.normpath(expanded))
    names, depth = path.removeprefix("./").split("/"), printed_base.count("/")
    start, rest = "/".join(names[:depth]), "/".join(names[depth:])
    if comparable(f"{start}/", True) == comparable(unescape_name(printed_base), True):
        yield from _with_links_followed(_below(base, rest))
    for rest in _rests_after(base, path):
        yield from _with_links_followed(_below(base, rest))


def _rests_after(base: str, path: str) -> Iterator[str]:
    """What is left of a path that was written from a folder above the base, as `notes/diary` is.

    It must name something within the base, or `**/build/**` would empty a folder of that name.
    """
    names = re.sub(r"^(\.|\*\*)/", "", path).split("/")
    for depth in range(1, len(names)):
        start, rest = "/".join(names[:depth]), "/".join(names[depth:])
        if comparable(base, True).endswith(comparable(f"/{start}", True)) and rest.strip("*/"):
            yield rest


def _below(base: str, path: str) -> str:
    return posixpath.normpath(f"{globs.escaped(base)}/{path.lstrip('/')}")


def _expanded(path: str) -> str:
    """With a leading `~` or variable, such as `$HOME`, replaced."""
    first, slash, rest = path.partition("/")
    folder = os.path.expanduser(os.path.expandvars(first))
    return path if folder == first else globs.escaped(Path(folder).as_posix()) + slash + rest


def _is_absolute(path: str) -> bool:
    return path.startswith("/") or _DRIVE.match(path) is not None


def _with_links_followed(glob: str) -> Iterator[str]:
    """The glob, and the same with its fixed part resolved, since files go by their real paths."""
    yield glob
    fixed = globs.fixed_part(glob)
    if fixed and "\0" not in fixed:
        real = Path(os.path.realpath(f"{_unescaped(fixed)}/")).as_posix().rstrip("/")
        yield globs.escaped(real) + glob.removeprefix(fixed)


def _unescaped(glob: str) -> str:
    return re.sub(r"\\(.)", r"\1", glob)


def _tidied(glob: str) -> str:
    """As in git, a last `**` is all that is within a folder, but not the folder itself."""
    names = ["**" if re.fullmatch(r"\*{2,}", name) else name for name in glob.split("/")]
    if names == ["**"]:
        return "*"
    return "/".join([*names, "*"] if names[-1] == "**" else names)
