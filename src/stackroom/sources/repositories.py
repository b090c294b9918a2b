"""Tells whether a folder is part of a repository of source code.

Every text file in one is searched, whatever its type. Elsewhere, an unknown type is left alone.
"""

import os
import re
from pathlib import Path

# A copy that was downloaded has no folder of version control, but it has the others.
_SIGNS = """.git .hg .svn .jj .github go.mod package.json pyproject.toml Cargo.toml
    pom.xml build.gradle Gemfile composer.json CMakeLists.txt""".split()
_WORDS_FOR_KEYS = set(
    """env key keys priv private psk rsa ed25519 pass passwd password passwords pw pwd secret
    secrets token tokens cred creds credentials auth vault publishsettings""".split()
)


def may_hold_keys(name: str) -> bool:
    """For a file of an unknown type, any such word in its name is reason enough to leave it."""
    return not _WORDS_FOR_KEYS.isdisjoint(re.split(r"[\W_]", name.lower()))


def is_in_a_repository(folder: Path) -> bool:
    """A repository in the home folder itself only keeps settings, and does not count."""
    home = Path(os.path.expanduser("~"))
    above = (each for each in (folder, *folder.parents) if not home.is_relative_to(each))
    return any(os.path.lexists(each / sign) for each in above for sign in _SIGNS)
