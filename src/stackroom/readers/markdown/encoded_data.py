"""Takes encoded pictures and packed drawings out of a note. Its lines keep their numbers."""

import re

_MARK = "[encoded data]"
_PICTURE = re.compile(
    r"data:[\w/+.-]*(?:;[\w=-]+)*;base64,[\w+/=%-]{100,}(?:\n[A-Za-z\d+/=]{60,})*"
    r"|data:image/svg\+xml[;,][^\s)>\"]{100,}",
    re.ASCII,
)
# Excalidraw keeps a drawing's words above this block, as ordinary text.
_DRAWING = re.compile(
    r"""(?:(?<=^```compressed-json\n)|(?<=^```json\n)(?=\s*\{\s*"type":\s*"excalidraw"))
    .*?(?=^```|\Z)""",
    re.VERBOSE | re.MULTILINE | re.DOTALL,
)
_REST_OF_DATA = re.compile(r"\A(?:\n*[A-Za-z\d+/=]{200,})+")


def without_encoded_data(text: str) -> str:
    if "data:" in text:
        text = _PICTURE.sub(_mark, text)
    if "compressed-json" in text or '"excalidraw"' in text:
        text = _DRAWING.sub(_mark, text)
    return text


def without_rest_of_data(text: str) -> str:
    """For a later segment of a large note, which may start in the middle of such data."""
    return _REST_OF_DATA.sub(lambda rest: "\n" * rest[0].count("\n"), text)


def _mark(data: re.Match[str]) -> str:
    return _MARK + "\n" * data[0].count("\n")
