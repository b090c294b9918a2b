"""Quicker ways to call PDFium, for what is asked of every character or object on a page."""

import ctypes
from typing import Any

_MOST_OUTPUTS = 6  # as a matrix has


def quick(function: Any) -> Any:
    """The same function of PDFium, taking and giving plain numbers in place of pointers.

    Making and checking the pointers takes several times as long as the call itself.
    """

    def plain(kind: Any) -> Any:
        return ctypes.c_void_p if issubclass(kind, ctypes._Pointer) else kind

    prototype = ctypes.PYFUNCTYPE(plain(function.restype), *map(plain, function.argtypes))
    return prototype(ctypes.cast(function, ctypes.c_void_p).value or 0)


class Outputs:
    """Room for the numbers that a function gives by writing to the places that it is passed."""

    def __init__(self, kind: Any) -> None:
        self.values = (kind * _MOST_OUTPUTS)()
        start, size = ctypes.addressof(self.values), ctypes.sizeof(kind)
        self.first_four = [start + at * size for at in range(4)]  # the places
