"""The characters that symbol fonts show. In the font Symbol, for one, an `m` looks like `μ`."""

# Programs store a symbol font's characters either as they are or from this code point on.
_PRIVATE_AREA = 0xF000
_UNKNOWN = "[symbol]"

_SYMBOL_LOW = (
    " !∀#∃%&∋()∗+,−./0123456789:;<=>?≅ΑΒΧΔΕΦΓΗΙϑΚΛΜΝΟΠΘΡΣΤΥςΩΞΨΖ[∴]⊥_"
    "‾αβχδεφγηιϕκλμνοπθρστυϖωξψζ{|}∼"
)
_SYMBOL_HIGH = "€ϒ′≤⁄∞ƒ♣♦♥♠↔←↑→↓°±″≥×∝∂•÷≠≡≈…⏐⎯↵ℵℑℜ℘⊗⊕∅∩∪⊃⊇⊄⊂⊆∈∉∠∇®©™∏√⋅¬∧∨⇔⇐⇑⇒⇓◊⟨®©™∑"
# Of the fonts of pictures, only the ticks, boxes, bullets, arrows and faces.
_FONTS = {
    "symbol": dict(enumerate(_SYMBOL_LOW, 0x20)) | dict(enumerate(_SYMBOL_HIGH, 0xA0)),
    "wingdings": dict(
        zip(
            b"\x28\x2a\x4a\x4b\x4c\x6c\x6d\x6e\x6f\x70\x71\x72\x76\x78\x9f\xa1\xa4\xa7\xa8\xd8"
            b"\xdf\xe0\xe1\xe2\xe7\xe8\xfb\xfc\xfd\xfe",
            "☎✉☺😐☹●○■☐☐☐☐❖☒•○◉▪☐➢←→↑↓←→✗✓☒☑",
            strict=True,
        )
    ),
    "wingdings 2": dict(zip(b"\x4f\x50\x51\x52\x53\x54\x97\xa3", "✗✓☒☑☒☒•☐", strict=True)),
    "wingdings 3": {},
    "webdings": {0x61: "✓", 0x63: "☐", 0x72: "✗"},
}


def as_shown(text: str, font: str) -> str:
    """The text as it looks in this font. In any ordinary font, that is the text itself."""
    characters = _FONTS.get(font.strip("'\" ").lower())
    if characters is None:
        return text
    return "".join(_character(each, characters) for each in text)


def is_private(character: str) -> bool:
    """Whether it means nothing except in a symbol font."""
    return 0 <= ord(character) - _PRIVATE_AREA <= 0xFF


def symbol(code: int, font: str) -> str:
    """For a character that is given by its number."""
    shown = as_shown(chr(code), font)
    return _UNKNOWN if is_private(shown[0]) else shown


def _character(character: str, characters: dict[int, str]) -> str:
    code = ord(character) - _PRIVATE_AREA if is_private(character) else ord(character)
    if code > 0xFF or character.isspace():
        return character
    return " " if code == 0x20 else characters.get(code, _UNKNOWN)
