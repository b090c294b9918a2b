"""Path patterns: `*`, `?` and `[...]` stay within one name, and `**` spans folders."""

import re
from collections.abc import Callable
from itertools import product, takewhile

from wcmatch import glob

# Wildcards match a leading dot, and paths have forward slashes and exact case on every system.
# With EXTGLOB, or without NODOTDIR, a pattern that a model sends could take exponential time.
_FLAGS = glob.GLOBSTAR | glob.DOTGLOB | glob.NODOTDIR | glob.FORCEUNIX
_MOST_MIXED_SPELLINGS = 32


def is_glob(pattern: str) -> bool:
    return any(character in pattern for character in "*?[")


def fixed_part(pattern: str) -> str:
    """The folders before the first wildcard."""
    plain_names = takewhile(lambda name: not is_glob(name), pattern.split("/"))
    return "/".join(plain_names)


def matcher(*patterns: str) -> Callable[[str], bool]:
    """A test of whether a path matches any. One that matches a folder matches all within it."""
    if not patterns:
        return lambda path: False
    spellings = (
        each for pattern in patterns for each in _spellings(pattern.rstrip("/").split("/"))
    )
    expressions, _ = glob.translate([f"{each}/**" for each in spellings], flags=_FLAGS, limit=0)
    match = re.compile("|".join(expressions)).match
    # With the added slash, "name/**" matches the file or folder of that name too.
    return lambda path: match(f"{path}/") is not None


def _spellings(names: list[str]) -> list[str]:
    """The patterns for wcmatch that together mean what ours does.

    Our patterns have no escapes. Instead a name always matches itself, so that a scope can hide
    `notes [old]`. A name with brackets therefore has two readings, and wcmatch is given every
    mixture of readings. Where those would be too many, all such names are read the same way.
    """
    readings = [_readings(name) for name in names]
    mixed_count = 2 ** sum("[" in name for name in names)
    if mixed_count <= _MOST_MIXED_SPELLINGS:
        return ["/".join(mixture) for mixture in product(*readings)]
    all_as_wildcards = "/".join(choices[0] for choices in readings)
    all_as_themselves = "/".join(choices[-1] for choices in readings)
    return [all_as_wildcards, all_as_themselves]


def _readings(name: str) -> list[str]:
    """The name read as a pattern and, if it has a bracket, read as itself."""
    # These are ordinary characters to us. To wcmatch they escape, negate, and open `[:alpha:]`.
    as_wildcard = re.sub(r"[\\^:]", r"\\\g<0>", name)
    if "[" in name:
        return [as_wildcard, glob.escape(name, unix=True)]
    return [as_wildcard]
