"""Recognises the errors that Windows gives while another program has a file open, and retries.

A virus scanner or the search indexer opens each new file for a moment. Replacing or deleting the
file fails meanwhile, and works again soon after.
"""

import re
import time
from collections.abc import Callable
from typing import TypeVar

_Result = TypeVar("_Result")
_BUSY = (5, 32, 33, 1224)  # access denied, sharing violation, lock violation, file is mapped
_PAUSES = (0.01, 0.05, 0.2, 0.5)
# Tantivy's errors are text. The system's part of it is translated, but holds the error's number.
_number_in_text = re.compile(r"(?:os error |Os \{ code: )(\d+)")
# Tantivy's error when a thread of its own has failed. It hides the cause, which may be a busy file.
_HIDDEN_CAUSE = "A worker thread encountered an error"


def system_error_number(error: BaseException) -> int | None:
    """The number that the system gave to an error of tantivy's, if it gave one."""
    match = _number_in_text.search(str(error))
    return int(match[1]) if match else None


def is_busy(error: BaseException) -> bool:
    number = getattr(error, "winerror", None) or system_error_number(error)
    return number in _BUSY or _HIDDEN_CAUSE in str(error)


def retrying(call: Callable[[], _Result]) -> _Result:
    """Makes the call, and makes it again for up to a second while it meets a busy file."""
    for seconds in _PAUSES:
        try:
            return call()
        except Exception as error:
            if not is_busy(error):
                raise
        time.sleep(seconds)
    return call()
