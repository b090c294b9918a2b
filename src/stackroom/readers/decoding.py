"""Turns the bytes of a text file into text."""

from stackroom.errors import UnreadableError


def decode(data: bytes) -> str:
    if b"\0" in data[:8192]:
        raise UnreadableError("binary data, not text")
    return data.decode("utf-8-sig", "replace").replace("\r\n", "\n").replace("\r", "\n")
