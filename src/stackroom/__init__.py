"""Search over your own files, for any AI assistant.

Each name is imported when it is first used, which keeps the command line quick to start.
"""

from importlib import import_module
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from stackroom.backends.supervisor import BackendServer
    from stackroom.document import Block, Document, Heading, Page, Passage
    from stackroom.errors import (
        PartError,
        RequestError,
        SettingsError,
        StackroomError,
        StorageError,
        UnreadableError,
    )
    from stackroom.library import Library
    from stackroom.parts import Backend, Chunker, Embedder, FileFilter, Reader, Reranker, Tokenizer
    from stackroom.results import (
        Check,
        Correction,
        Hit,
        HitPassage,
        Overview,
        OverviewEntry,
        PageImage,
        Report,
        Results,
        Status,
    )
    from stackroom.server.persona import LIBRARIAN
    from stackroom.server.tools import create_server
    from stackroom.settings import Settings

__version__ = "0.3.0"
__all__ = [
    "LIBRARIAN",
    "Backend",
    "BackendServer",
    "Block",
    "Check",
    "Chunker",
    "Correction",
    "Document",
    "Embedder",
    "FileFilter",
    "Heading",
    "Hit",
    "HitPassage",
    "Library",
    "Overview",
    "OverviewEntry",
    "Page",
    "PageImage",
    "PartError",
    "Passage",
    "Reader",
    "Report",
    "RequestError",
    "Reranker",
    "Results",
    "Settings",
    "SettingsError",
    "StackroomError",
    "Status",
    "StorageError",
    "Tokenizer",
    "UnreadableError",
    "create_server",
]
_MODULES = """errors document parts results settings library backends.supervisor server.persona
    server.tools""".split()


def __getattr__(name: str) -> object:
    if name not in __all__:
        raise AttributeError(f"module 'stackroom' has no attribute {name!r}")
    modules = (import_module(f"stackroom.{module}") for module in _MODULES)
    return next(getattr(module, name) for module in modules if hasattr(module, name))
