"""The one dialect of path patterns, which is git's, as wcmatch reads it.

`*`, `?` and `[...]` stay within one name, `**` spans folders, and a backslash escapes.
"""

import re
from collections.abc import Callable, Iterable
from functools import lru_cache
from itertools import product, takewhile

import bracex
from wcmatch import glob

MOST_ALTERNATIVES = 64
# Wildcards match a leading dot, and paths have forward slashes and exact case on every system.
# With EXTGLOB, or without NODOTDIR, a pattern that a model sends could take exponential time.
_FLAGS = glob.GLOBSTAR | glob.DOTGLOB | glob.NODOTDIR | glob.FORCEUNIX | glob.CASE
_MOST_MIXED_READINGS = 32
_NOTHING = "(?!)"
_opening_bracket = re.compile(r"(\\.)|\[")


def is_glob(pattern: str) -> bool:
    return any(character in pattern for character in "*?[")


def fixed_part(pattern: str) -> str:
    """The folders before the first wildcard."""
    plain_names = takewhile(lambda name: not is_glob(name), pattern.split("/"))
    return "/".join(plain_names)


def escaped(path: str) -> str:
    """The pattern that matches just this path."""
    return re.sub(r"[\\*?\[]", r"\\\g<0>", path)


def expression_for(patterns: Iterable[str]) -> re.Pattern[str]:
    """An expression whose `match` says whether a whole path fits any of the patterns."""
    return re.compile("|".join(map(_translated, dict.fromkeys(patterns))) or _NOTHING)


@lru_cache(maxsize=10_000)
def _translated(pattern: str) -> str:
    expressions, _ = glob.translate(pattern, flags=_FLAGS)
    return "|".join(expressions) or _NOTHING


def matcher(*patterns: str) -> Callable[[str], bool]:
    """A test of sources, for a filter. A pattern that matches a folder matches all within it.

    A source may have backslashes, so here they are no escapes.
    """
    unescaped = (pattern.rstrip("/").replace("\\", "\\\\") for pattern in patterns)
    match = expression_for(
        f"{reading}/**" for pattern in unescaped for reading in bracket_readings(pattern)
    ).match
    # With the added slash, "name/**" matches the file or folder of that name too.
    return lambda path: match(f"{path}/") is not None


def brace_readings(pattern: str) -> list[str]:
    """The pattern, since a name may have braces, and each alternative that its braces give.

    Raises `ValueError` if there are too many.
    """
    if "{" not in pattern:
        return [pattern]
    try:
        # Doubled, a backslash is no escape to bracex.
        alternatives = bracex.expand(pattern.replace("\\", "\\\\"), limit=MOST_ALTERNATIVES)
    except (bracex.ExpansionLimitException, RecursionError, ValueError, OverflowError):
        raise ValueError(f"over {MOST_ALTERNATIVES} alternatives") from None
    return list(dict.fromkeys([pattern, *alternatives]))


def bracket_readings(pattern: str) -> list[str]:
    """The pattern with the brackets in each name read as a wildcard, and read as themselves.

    So `notes [old]` matches that folder with no escape. Where every mixture of the two readings
    would be too many, all names are read the same way.
    """
    names = pattern.split("/")
    plain_names = [_opening_bracket.sub(lambda found: found[1] or r"\[", name) for name in names]
    choices = [dict.fromkeys(pair) for pair in zip(names, plain_names, strict=True)]
    if 2 ** sum(len(each) > 1 for each in choices) > _MOST_MIXED_READINGS:
        return [pattern, "/".join(plain_names)]
    return ["/".join(mixture) for mixture in product(*choices)]
