"""A small summary of a text, which can rule out that the text holds some string.

It is a Bloom filter: each run of four bytes of the text, in lower case, sets one bit. An exact
search reads only the documents that have all of its own bits set.
"""

import unicodedata

import numpy as np
from numpy.typing import NDArray

from stackroom.text.typography import as_typed

_RUN = 4
_MULTIPLIER = np.uint32(2654435761)  # Knuth's, for hashing by multiplication
_HASH_BITS = 22
_FEWEST_BYTES = 16
_MOST_BITS_TESTED = 24
# For each bit of a byte, all the bytes that have it set. SQLite cannot test the bits of a blob.
_BYTES_WITH_BIT = [bytes(byte for byte in range(256) if byte >> bit & 1) for bit in range(8)]


def caseless(text: str) -> str:
    return unicodedata.normalize("NFC", as_typed(text)).casefold()


def signature_of(text: str) -> bytes:
    """It has about one bit for each character, so about a third of its bits are set."""
    size = min(max(len(text) // 8, _FEWEST_BYTES), 2**_HASH_BITS // 8)
    bits = np.zeros(size * 8, bool)
    hashes, count = _hashes(text), np.uint32(size * 8)
    remainders = hashes - hashes // count * count  # numpy divides far faster than `%` does
    bits[remainders.astype(np.intp)] = True
    return np.packbits(bits, bitorder="little").tobytes()


def may_hold(column: str, text: str) -> tuple[str, list[object]]:
    """An SQL condition with its values: the signature in this column does not rule out the text."""
    hashes = np.unique(_hashes(text))[:_MOST_BITS_TESTED].tolist()
    has_bit = f"instr(?, substr({column}, ? % length({column}) + 1, 1))"
    values = [value for hash in hashes for value in (_BYTES_WITH_BIT[hash % 8], hash // 8)]
    return " AND ".join([has_bit] * len(hashes)) or "1", values


def _hashes(text: str) -> NDArray[np.uint32]:
    data = caseless(text).encode(errors="replace")
    # The runs overlap, since each starts one byte after the last.
    runs = np.ndarray(max(len(data) - _RUN + 1, 0), "<u4", data, strides=1)
    hashes: NDArray[np.uint32] = runs * _MULTIPLIER >> np.uint32(32 - _HASH_BITS)
    return hashes
