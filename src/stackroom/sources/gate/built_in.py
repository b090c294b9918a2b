"""The rules that need no setting. Each goes by a name, or by the last few names of a path."""

import os
import re

from stackroom.sources.skips import DELETED_MAIL, KEY_FILE, Skip, SkipKind
from stackroom.withholding.key_files import is_key_file_name

VIRTUAL_ENVIRONMENT_FILE = "pyvenv.cfg"
HIDDEN = Skip(SkipKind.IGNORED, "hidden")
DEPENDENCIES = Skip(SkipKind.IGNORED, "dependency folder")
TEMPORARY = Skip(SkipKind.IGNORED, "temporary file")
GENERATED = Skip(SkipKind.IGNORED, "generated file")
_THROWN_AWAY = Skip(SkipKind.IGNORED, "a bin or a folder of backups")

_DEPENDENCY_FOLDERS = set(
    "node_modules bower_components __pycache__ site-packages venv Pods __MACOSX".split()
)
_bin_or_backups = re.compile(
    r"""/(
      \$recycle\.bin | recycler | network\ trash\ folder | lost\+found  # of drives
    | [\#@]recycle | [\#~]snapshot | @recently-snapshot | @eadir | trashbox  # of a NAS
    | takeout/drive/(trash|bin) | onenote_recyclebin | _gsdata_  # of clouds
    | files_(trashbin|versions)  # of Nextcloud
    | logseq/(bak|version-files) | [^/]+\.scriv/snapshots | __(history|recovery)  # of editors
    | nppbackup | twbackups | joplinbackup | autorecover
    )$""",
    re.IGNORECASE | re.VERBOSE,
)
# These have a dot by custom, and are shared with everyone who has the repository.
_set_up_of_a_project = re.compile(
    r"""\.(
      github | gitlab | gitea | forgejo | circleci | buildkite | ci | devcontainer | husky
    | (gitlab-ci|travis|drone|readthedocs|golangci|goreleaser|rubocop|pre-commit-config)\.ya?ml
    | (eslint|prettier|babel|stylelint|pylint|coverage|nvm|browserslist|bazel)rc(\.\w+)?
    | editorconfig | gitattributes | dockerignore | flake8 | clang-(format|tidy) | changeset
    | (python|ruby|node|go)-version | tool-versions | (ruff|rustfmt)\.toml
    )""",
    re.VERBOSE,
)
_generated_file = re.compile(
    r"package-lock\.json|pnpm-lock\.yaml|go\.sum|.*\.(lock|map|min\.js|min\.css)", re.S
)
_temporary_file = re.compile(r"~\$.*|.*~|#.*#|.*\.(swp|tmp|crdownload|part)", re.I | re.S)
# A Maildir ends a message's name with its flags, and T stands for trashed.
_trashed_message = re.compile(r".+[:;!]2,[A-Z]*T[A-Za-z]*")


def skip_for_file(name: str) -> Skip | None:
    if is_key_file_name(name):
        return KEY_FILE
    if _temporary_file.fullmatch(name):
        return TEMPORARY
    if name.startswith(".") and not _set_up_of_a_project.fullmatch(name):
        return HIDDEN
    if "2," in name and _trashed_message.fullmatch(name):
        return DELETED_MAIL
    return GENERATED if _generated_file.fullmatch(name) else None


def skip_for_folder(path: str) -> Skip | None:
    name = path.rpartition("/")[2]
    if _bin_or_backups.search(path):
        return _THROWN_AWAY
    if name in _DEPENDENCY_FOLDERS:
        return DEPENDENCIES
    # Windows hides this one by an attribute, which other systems may not see.
    if _set_up_of_a_project.fullmatch(name):
        return None
    is_hidden = name.startswith(".") or name.upper() == "SYSTEM VOLUME INFORMATION"
    return HIDDEN if is_hidden and not _is_folder_of_a_maildir(path) else None


def _is_folder_of_a_maildir(path: str) -> bool:
    """Such as `.Sent`. Its dot does not mean that it is hidden."""
    return all(os.path.isdir(f"{path}/{name}") for name in ("cur", "new"))
