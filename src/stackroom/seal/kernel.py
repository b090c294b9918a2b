"""Makes the Linux system calls for which Python has no function."""

import ctypes

Argument = int | bytes | ctypes.Array[ctypes.c_char] | None


def syscall(number: int, *arguments: Argument) -> int:
    """Returns the call's result, or raises `OSError`."""
    # Left to itself, ctypes would pass a number as a 32-bit int.
    values = [
        ctypes.c_long(value) if isinstance(value, int) else value for value in (number, *arguments)
    ]
    libc = ctypes.CDLL(None, use_errno=True)
    result: int = libc.syscall(*values)
    if result < 0:
        raise OSError(ctypes.get_errno(), f"system call {number} failed")
    return result
