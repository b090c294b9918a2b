"""Path patterns: `*`, `?` and `[...]` stay within one name, and `**` spans folders."""

import re
from collections.abc import Callable
from fnmatch import translate
from itertools import takewhile


def is_glob(pattern: str) -> bool:
    return any(character in pattern for character in "*?[")


def fixed_part(pattern: str) -> str:
    """The folders before the first wildcard."""
    return "/".join(takewhile(lambda part: not is_glob(part), pattern.split("/")))


def matcher(pattern: str) -> Callable[[str], bool]:
    """A pattern that matches a folder matches all that it holds. No pattern takes more than quadratic time."""
    parts = pattern.rstrip("/").split("/")
    # A name always matches itself, so that `notes [old]` need not be escaped.
    steps = [
        None if part == "**" else re.compile(f"{re.escape(part)}\\Z|{translate(part)}").match
        for part in parts
    ]
    fixed = fixed_part(pattern.rstrip("/"))

    def matches(path: str) -> bool:
        if not path.startswith(fixed):
            return False
        names, reached = path.split("/"), [0]
        for step in steps:
            if step is None:
                reached = list(range(reached[0], len(names) + 1))
            elif not (reached := [at + 1 for at in reached if at < len(names) and step(names[at])]):
                return False
        return True

    return matches
