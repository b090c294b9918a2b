"""The parts that can be swapped. The built-in ones use nothing beyond these protocols.

If an embedder, reranker or backend raises anything, a search goes on without it and says so.
"""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from typing import TYPE_CHECKING, Protocol

from stackroom.document import Document, Passage
from stackroom.errors import PartError, StackroomError
from stackroom.printable import one_line

if TYPE_CHECKING:
    import numpy as np
    from numpy.typing import NDArray

    Vectors = NDArray[np.float32]


class Reader(Protocol):
    """It may have an attribute `version`. When that changes, its files are read again."""

    @property
    def suffixes(self) -> Sequence[str]:
        """The file name endings that it reads, in lower case and with the dot."""

    def read(self, data: bytes) -> Document:
        """Raises `UnreadableError` with the reason when the file yields no text."""


class Tokenizer(Protocol):
    @property
    def name(self) -> str:
        """Part of the index's key, so it must change whenever the counts would."""

    def count(self, text: str) -> int: ...


class Chunker(Protocol):
    @property
    def name(self) -> str:
        """Part of the index's key, so it must change whenever the passages would."""

    def chunk(self, document: Document) -> Iterable[Passage]: ...


class Embedder(Protocol):
    @property
    def name(self) -> str:
        """The key of its vector store, so it must change whenever the vectors would."""

    def embed_passages(self, texts: Sequence[str]) -> Vectors:
        """One row for each text, of any length but zero."""

    def embed_query(self, text: str) -> Vectors: ...


class Reranker(Protocol):
    def rerank(self, query: str, texts: Sequence[str]) -> Sequence[float]:
        """A logit for each text, in order: about 10 for an answer, and -10 for an unrelated one."""


@dataclass(frozen=True)
class FileFilter:
    """Only these files or, with `exclude`, all but these.

    To a backend, a "file" is a number for some passages that are added and deleted together. A
    large file has several.
    """

    files: frozenset[int]
    exclude: bool = False

    def allows(self, file: int) -> bool:
        return (file in self.files) != self.exclude


class Backend(Protocol):
    """Finds the passages nearest to a vector. It sees numbers only, never text or names."""

    def upsert(self, passages: Sequence[int], files: Sequence[int], vectors: Vectors) -> None:
        """Stores a unit vector for each passage, with the file that it belongs to."""

    def query(
        self, vector: Vectors, limit: int, where: FileFilter | None = None
    ) -> list[tuple[int, float]]:
        """Passages and their cosines, best first. The filter applies before the limit."""

    def delete(self, files: Sequence[int]) -> None:
        """Removes every passage of these files."""

    def delete_all(self) -> None: ...

    def count(self) -> int: ...


@contextmanager
def part_errors(part: str) -> Iterator[None]:
    """Turns whatever a part raises into a `PartError` that names the part."""
    try:
        yield
    except PartError as error:
        raise PartError(f"the {part} is unavailable: {error}") from error
    except StackroomError:
        raise
    except Exception as error:  # a part is someone else's code
        raise PartError(
            f"the {part} failed: {type(error).__name__}: {one_line(str(error))}"
        ) from error
