"""Tells whether a folder is part of a repository of source code.

Every text file in one is searched, whatever its type. Elsewhere, an unknown type is left alone.
"""

import os
from pathlib import Path

# A copy that was downloaded has no folder of version control, but it has the others.
_SIGNS = """.git .hg .svn .jj .github .gitignore go.mod package.json pyproject.toml Cargo.toml
    pom.xml build.gradle Gemfile composer.json CMakeLists.txt Makefile""".split()


def is_in_a_repository(folder: Path) -> bool:
    """A repository in the home folder itself only keeps settings, and does not count."""
    home = Path(os.path.expanduser("~"))
    above = (each for each in (folder, *folder.parents) if not home.is_relative_to(each))
    return any(os.path.lexists(each / sign) for each in above for sign in _SIGNS)
