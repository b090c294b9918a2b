"""Chooses the reader for a file, and runs it. No secret is in what comes out."""

import threading
from collections.abc import Callable, Sequence
from contextlib import suppress
from typing import IO, NamedTuple

from stackroom.document import Document, Scan, from_bytes
from stackroom.errors import ClosedError, PartError, RequestError, UnreadableError
from stackroom.parts import Reader
from stackroom.printable import one_line
from stackroom.readers import formats, segments
from stackroom.readers.limits import LimitError, Limits
from stackroom.readers.plain.grammars import CODE_SUFFIXES, grammar_of
from stackroom.readers.screening import fit_to_store
from stackroom.readers.worker import jobs
from stackroom.readers.worker.worker import Workers, broken_library
from stackroom.sources.skips import UNKNOWN_TYPE, Skip, SkipKind
from stackroom.withholding.shapes import withhold

# Parsed text is cached under this. Raise it with any change to what a built-in reader gives.
READERS_VERSION = 7
VERSION_OF_LAST_RELEASE = 6
_OPENING_BYTES = 4096
_CODE_SECONDS = 3
_MAIL_SECONDS = 3
_RENDER_SECONDS = 20
_REQUEST_SECONDS = 8


class Refusal(NamedTuple):
    """Why a file gives no text."""

    reason: str
    exceeded_limit: str | None = None


Parsed = Document | Refusal


class CustomReader:
    """A reader from a plugin or a program. It may not be safe to share between threads."""

    def __init__(self, reader: Reader, origin: str = "") -> None:
        """`origin` is a plugin's distribution and version."""
        kind = type(reader)
        own_version = getattr(reader, "version", "")
        self.version = f"{kind.__module__}.{kind.__qualname__} {origin} {own_version}"
        self.suffixes = reader.suffixes
        self._reader = reader
        self._lock = threading.Lock()

    def read(self, data: bytes, seconds: float | None) -> Document:
        if not self._lock.acquire(timeout=-1 if seconds is None else seconds):
            raise LimitError("its reader is busy with another file", "max_file_seconds")
        try:
            return self._reader.read(data)
        except SystemExit as error:  # as a reader that wraps a script may raise
            raise UnreadableError(f"its reader gave up: {error}") from error
        finally:
            self._lock.release()


class Parser:
    def __init__(self, readers: Sequence[CustomReader], limits: Limits, pdf_engine: str) -> None:
        """`readers` go before the built-in ones, and a later one before an earlier."""
        self.limits = limits
        self.workers = Workers()
        self.ocr_workers = Workers(is_low_priority=True)
        self._custom = {suffix: reader for reader in readers for suffix in reader.suffixes}
        self._pdf_engine = pdf_engine

    def reason_to_skip(self, name: str, size: int) -> Skip | None:
        """Why a file of this name and size is not even opened."""
        suffix = formats.suffix_of(name)
        if suffix in self._custom or suffix in formats.READERS:
            if size > self.limits.max_file_mb * 1e6:
                return Skip(SkipKind.UNREADABLE, str(self.limits.refusal("max_file_mb")))
            return None
        if suffix in formats.CONVERTIBLE:
            advice = "save it as DOCX, XLSX, PPTX, PDF, mbox or zip"
            return Skip(SkipKind.UNREADABLE, f"unsupported file type; {advice}")
        if suffix in formats.WITHOUT_WORDS or size > self.limits.max_file_mb * 1e6:
            return Skip(SkipKind.UNSUPPORTED, UNKNOWN_TYPE.reason)
        return UNKNOWN_TYPE

    def reason_to_skip_opened(self, name: str, size: int, stream: IO[bytes]) -> Skip | None:
        """A file of an unknown type that the scan has let through is read, unless it is binary."""
        skip = self.reason_to_skip(name, size)
        if skip is UNKNOWN_TYPE:
            opening = stream.read(_OPENING_BYTES)
            stream.seek(0)
            return skip if b"\0" in opening else None
        return skip

    def has_custom_reader(self, source: str) -> bool:
        return formats.suffix_of(source) in self._custom

    def is_picture(self, source: str) -> bool:
        """Whether only OCR can read it."""
        return formats.is_picture(source) and not self.has_custom_reader(source)

    def is_quick_to_read(self, source: str) -> bool:
        """Whether it is sure to be read quickly, in a time that follows from its size."""
        suffix = formats.suffix_of(source)
        return suffix not in self._custom and not formats.is_isolated(suffix)

    def is_streamed(self, source: str, size: int) -> bool:
        """Whether it is read in segments, and never as a whole."""
        suffix = formats.suffix_of(source)
        return suffix not in self._custom and segments.is_streamed(suffix, size)

    def reader_version(self, source: str, version: int = READERS_VERSION) -> str:
        """Two files of the same content and the same reader version give the same document."""
        suffix = formats.suffix_of(source)
        if suffix in self._custom:
            return self._custom[suffix].version
        variant = self._pdf_engine if suffix == ".pdf" else ""
        if suffix in CODE_SUFFIXES:
            variant = grammar_of(suffix).language
        return f"{formats.reader_name(suffix)} {variant} {version}"

    def parse(self, source: str, data: bytes, seconds: float | None = None) -> Parsed:
        """`seconds` shortens the time limit. Raises `PartError` if no worker can be started."""
        if self.is_picture(source):
            return Refusal("a picture, not yet read by OCR")
        parsed = self._read(formats.suffix_of(source), data, seconds)
        return parsed if isinstance(parsed, Refusal) else fit_to_store(parsed)

    def _read(self, suffix: str, data: bytes, seconds: float | None) -> Parsed:
        limits = self.limits
        if seconds is not None and seconds < limits.max_file_seconds:
            limits = limits._replace(max_file_seconds=seconds)
        try:
            if suffix in self._custom:
                return self._custom[suffix].read(data, seconds)
            if formats.is_isolated(suffix):
                return self._read_in_worker(suffix, data, limits)
            if suffix in CODE_SUFFIXES:
                # Code that its parser cannot manage is still text.
                with suppress(UnreadableError, PartError):
                    hurried = limits._replace(max_file_seconds=_CODE_SECONDS)
                    return self._read_in_worker(suffix, data, hurried)
            return formats.read(suffix, data, limits, self._pdf_engine)
        except (PartError, ClosedError):
            raise
        except ImportError as error:
            raise broken_library(str(error)) from error
        except Exception as error:
            return refusal_for(formats.refusal(error, limits))

    def _read_in_worker(self, suffix: str, data: bytes, limits: Limits) -> Document:
        reply = self.workers.run(jobs.read, suffix, data, limits, self._pdf_engine, limits=limits)
        return from_bytes(reply)

    def parse_mails(self, mails: list[bytes]) -> list[Document]:
        """Parses several mails in one exchange. The list is empty if any of them is refused."""
        if ".eml" not in self._custom:
            limits = self.limits._replace(max_file_seconds=_MAIL_SECONDS)
            with suppress(UnreadableError, ValueError, TypeError):
                arguments = mails, limits, self._pdf_engine
                reply = self.workers.run(jobs.read_mails, *arguments, limits=limits)
                return list(map(fit_to_store, jobs.documents_in(reply, len(mails))))
        return []

    def parse_with_pictures(self, source: str, data: bytes) -> Parsed:
        """As `parse`, but a picture is opened too, to count its pages."""
        if not self.is_picture(source):
            return self.parse(source, data)
        try:
            return self._read_in_worker(formats.suffix_of(source), data, self.limits)
        except UnreadableError as error:
            return refusal_for(error)

    def recognise(self, source: str, data: bytes, scan: Scan) -> Document | Refusal:
        """What one scan says. Raises `PartError` if OCR does not work at all."""
        arguments = formats.suffix_of(source), data, scan, self.limits
        try:
            reply = self.ocr_workers.run(
                jobs.recognise, *arguments, limits=self.limits, time_limit="max_ocr_seconds"
            )
        except UnreadableError as error:
            return refusal_for(error)
        return from_bytes(reply)

    def render(self, source: str, data: bytes, page: int) -> bytes:
        """A PDF's page, or a picture, as a JPEG. Raises `UnreadableError`."""
        seconds = min(self.limits.max_file_seconds, _RENDER_SECONDS)
        limits = self.limits._replace(max_file_seconds=seconds)
        suffix = formats.suffix_of(source)
        return self.workers.run(formats.render, suffix, data, page, limits, limits=limits)

    def within_limits(self, what: str, job: Callable[..., bytes], *arguments: object) -> bytes:
        """Has a worker do a part of a request that could take without end."""
        limits = self.limits._replace(max_file_seconds=_REQUEST_SECONDS)
        try:
            return self.workers.run(job, *arguments, limits=limits)
        except LimitError as error:
            needs = "more memory than max_parser_mb allows"
            if error.limit == "max_file_seconds":
                needs = f"over {_REQUEST_SECONDS} s"
            raise RequestError(f"{what} needs {needs}, and was stopped; ask for less") from None


def refusal_for(error: UnreadableError) -> Refusal:
    limit = error.limit if isinstance(error, LimitError) else None
    return Refusal(one_line(withhold(str(error))), limit)
