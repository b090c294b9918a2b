"""What the fields of a web page's forms show."""

from selectolax.lexbor import LexborNode

from stackroom.readers.inline import collapse_spaces, tick

FIELD_TAGS = ("input", "select")
_WITHOUT_CONTENT = ("hidden", "password", "submit", "button", "reset", "image", "file", "search")


def field_text(field: LexborNode) -> str:
    """Its tick, its choice, or what is filled in. A list with no choice made is likely a menu."""
    if field.tag == "select":
        chosen = (collapse_spaces(option.text()) for option in field.css("option[selected]"))
        return ", ".join(chosen)
    attributes = field.attributes
    kind = (attributes.get("type") or "").lower()
    if kind in ("checkbox", "radio"):
        is_a_switch = attributes.get("role") == "button"  # as opens a menu
        return "" if is_a_switch else tick("checked" in attributes)
    return "" if kind in _WITHOUT_CONTENT else attributes.get("value") or ""
