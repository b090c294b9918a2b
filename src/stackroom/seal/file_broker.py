"""Opens files below the searched folders, and nothing else, for a sealed process that can no longer do so.

Landlock ties a rule to a folder, not to its name. A root that is deleted and made again, or mounted again, is a new
folder, and allowing the folder above would expose its siblings. The doorman has no network and can write nothing.
"""

import errno
import json
import sys
from pathlib import Path
from typing import Any

from stackroom.seal import landlock
from stackroom.seal.channel import answer_requests
from stackroom.seal.opening import open_below


def _open(roots: list[str], request: Any) -> tuple[int, int | None]:
    root, names = request
    if root not in roots or any(name in ("", ".", "..") or "/" in name for name in names):
        return errno.EACCES, None
    try:
        return 0, open_below(Path(root), names)
    except OSError as error:
        return error.errno or errno.EIO, None


if __name__ == "__main__":
    landlock.apply(read=[Path("/")], write=[])
    answer_requests(lambda request: _open(json.loads(sys.argv[1]), request))
