"""The file broker is a helper process that opens files below the searched folders, and no others.

Landlock ties a rule to a folder, not to its name. A searched folder that is deleted and made
again, or mounted again, is a new folder, which the sealed process may not read. Allowing the
folder above would expose its siblings, so the broker opens such files in its place.

The broker starts under the seccomp filter, so it has no network, and it can write nothing.
"""

import errno
import json
import sys
from functools import partial
from pathlib import Path
from typing import Any

from stackroom.seal import landlock
from stackroom.seal.channel import Reply, answer_requests
from stackroom.seal.opening import open_below


def _answer(roots: list[str], request: Any) -> Reply:
    """Opens a file or folder. The request comes from the sealed process, and is not trusted."""
    root, names = request
    if root not in roots or not all(map(_is_plain_name, names)):
        return Reply(fault=errno.EACCES)
    try:
        return Reply(handle=open_below(Path(root), names))
    except OSError as error:
        return Reply(fault=error.errno or errno.EIO)


def _is_plain_name(name: str) -> bool:
    """Whether the name leads exactly one step down."""
    return name not in ("", ".", "..") and "/" not in name


def _main() -> None:
    roots = json.loads(sys.argv[1])
    landlock.apply(read=[Path("/")], write=[])
    answer_requests(partial(_answer, roots))


if __name__ == "__main__":
    _main()
