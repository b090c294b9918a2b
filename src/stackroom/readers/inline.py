"""Small changes to a run of text, which several readers make."""

_MINUS_SIGNS = ("-", "−")


def collapse_spaces(text: str) -> str:
    """The text on one line, with single spaces between its words and none around them."""
    return " ".join(text.split())


def starts_like_a_number(text: str) -> bool:
    return text[:1].isdigit() or text.startswith(_MINUS_SIGNS)


def as_superscript(text: str) -> str:
    """Puts `^` before a raised number, so that ten to the sixth does not read as 106.

    Raised letters, as in "1st", need no sign.
    """
    return f"^{text}" if starts_like_a_number(text) else text
