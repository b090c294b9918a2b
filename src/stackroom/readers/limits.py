"""What one file may cost. Past a limit the file is refused, and the reason names the setting that lifts it."""

from typing import NamedTuple

from stackroom.errors import UnreadableError


class Limits(NamedTuple):
    max_file_mb: float
    max_unpacked_mb: float
    max_pages: int
    max_nesting: int
    max_file_seconds: float
    max_parser_mb: int

    def check(self, name: str, amount: float) -> None:
        if amount > getattr(self, name):
            raise self.refusal(name)

    def refusal(self, name: str) -> UnreadableError:
        fault = {
            "max_file_mb": "too large: over {:g} MB",
            "max_unpacked_mb": "too large when unpacked: over {:g} MB",
            "max_pages": "too many pages: over {:g}",
            "max_nesting": "nested too deeply: over {:g} levels",
            "max_file_seconds": "too slow to read: over {:g} s",
            "max_parser_mb": "needs too much memory to read: over {:g} MB",
        }[name]
        return UnreadableError(f"{fault.format(getattr(self, name))}; raise the setting {name}")
