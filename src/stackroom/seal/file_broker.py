"""The file broker is a helper process that opens files which Landlock cannot allow by name.

Landlock ties a rule to a file or folder, not to its name. A searched folder that is deleted and
made again, or mounted again, is a new folder, which the sealed process may not read. So is a
settings file that an editor has saved. Allowing the folder above would expose their siblings, so
the broker opens them in its place. It also gives the rules that git has for a searched folder.

The broker starts under the seccomp filter, so it has no network, and it can write nothing.
"""

import errno
import json
import os
import sys
from functools import partial
from pathlib import Path
from typing import Any

from stackroom.seal import rule_files
from stackroom.seal.channel import Reply, answer_requests
from stackroom.seal.denying import landlock
from stackroom.seal.opening import open_below


def _answer(roots: list[str], settings_files: list[str], request: Any) -> Reply:
    """The request comes from the sealed process, and is not trusted."""
    try:
        match request:
            case ["settings", file] if file in settings_files:
                return Reply(handle=rule_files.open_for_reading(Path(file)))
            case ["open", root, names] if root in roots and all(map(_is_plain_name, names)):
                return Reply(handle=open_below(Path(root), names))
            case ["ignore", root, [*folder, name]] if name in rule_files.IGNORE_FILES:
                # The folder is checked as any other. The file itself may be a link.
                checked = _answer(roots, settings_files, ["open", root, folder])
                if checked.handle is None:
                    return checked
                os.close(checked.handle)
                return Reply(handle=rule_files.open_for_reading(Path(root, *folder, name)))
            case ["git", root, names] if root in roots and all(map(_is_plain_name, names)):
                os.close(open_below(Path(root), names))  # which refuses a way through a link
                rules = rule_files.find_git_rules(Path(root, *names))
                return Reply(handle=_file_in_memory(rules.to_json()))
    except OSError as error:
        return Reply(fault=error.errno or errno.EIO)
    return Reply(fault=errno.EACCES)


def _file_in_memory(text: str) -> int:
    if sys.platform != "linux":
        raise OSError(errno.ENOSYS, "the file broker needs Linux")
    handle = os.memfd_create("answer")
    os.pwrite(handle, text.encode(), 0)
    return handle


def _is_plain_name(name: str) -> bool:
    """Whether the name leads exactly one step down."""
    return name not in ("", ".", "..") and "/" not in name


def _main() -> None:
    roots, settings_files = json.loads(sys.argv[1])
    landlock.apply(read=[Path("/")], write=[])
    answer_requests(partial(_answer, roots, settings_files))


if __name__ == "__main__":
    _main()
