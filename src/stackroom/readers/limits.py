"""What one file may cost. Past a limit it is refused, and the reason names the setting to raise."""

from typing import NamedTuple

from stackroom.errors import UnreadableError

_FAULTS = {
    "max_file_mb": "too large: over {:g} MB",
    "max_unpacked_mb": "too large when unpacked: over {:g} MB",
    "max_pages": "too many pages: over {:g}",
    "max_nesting": "nested too deeply: over {:g} levels",
    "max_file_seconds": "too slow to read: over {:g} s",
    "max_parser_mb": "needs too much memory to read: over {:g} MB",
    "max_members": "too many members: over {:g}",
    "max_member_mb": "too large for a member of an archive or mailbox: over {:g} MB",
    "max_container_depth": "within too many archives: over {:g} levels",
    "max_megapixels": "too many pixels: over {:g} million",
    "max_ocr_seconds": "too slow to recognise: over {:g} s for a page",
}


class LimitError(UnreadableError):
    """A file was refused for a limit, so a higher one may let it be read."""

    def __init__(self, message: str, limit: str) -> None:
        super().__init__(message)
        self.limit = limit


class Limits(NamedTuple):
    """Each field is the setting of the same name."""

    max_file_mb: float
    max_unpacked_mb: float
    max_pages: int
    max_nesting: int
    max_file_seconds: float
    max_parser_mb: int
    max_members: int
    max_member_mb: float
    max_container_depth: int
    max_megapixels: float
    max_ocr_seconds: float

    def check(self, name: str, amount: float) -> None:
        if amount > getattr(self, name):
            raise self.refusal(name)

    def refusal(self, name: str) -> LimitError:
        fault = _FAULTS[name].format(getattr(self, name))
        return LimitError(f"{fault}; raise the setting {name}", name)
