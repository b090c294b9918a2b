"""Lists what a zip or tar archive holds. Nothing is ever unpacked to disk."""

import bz2
import datetime
import gzip
import lzma
import re
import stat
import tarfile
import zipfile
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from functools import partial
from typing import IO, Any, cast

from stackroom.containers.members import Member
from stackroom.errors import UnreadableError
from stackroom.readers.limits import Limits
from stackroom.readers.office.package import NEEDS_PASSWORD

_ENCRYPTED_FLAG = 0x1
_UTF8_FLAG = 0x800
# macOS writes names in UTF-8, and Windows in the code page of DOS for its language.
_LATIN_CODE_PAGES = ["cp850", "cp852", "cp857"]
_OTHER_CODE_PAGES = ["cp866", "cp932", "gbk", "cp949", "cp950", "cp874", "cp862"]
_WORD_WITH_OTHER_LETTERS = re.compile(rb"(?<![A-Za-z])[A-Za-z]*+[\x80-\xff][A-Za-z\x80-\xff]*")
_LEAST_SAMPLE_BYTES = 200  # a shorter one is repeated, since the detector does not judge it
# zipfile unpacks its other methods with no bound on the memory that one read takes.
_BOUNDED_METHODS = (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED)
_DECOMPRESSORS: dict[bytes, Callable[[IO[bytes]], Any]] = {
    b"\x1f\x8b": gzip.open,
    b"BZh": bz2.open,
    b"\xfd7zXZ": lzma.open,
}
_BYTES_FOR_EACH_MEMBER = 500  # allowed in a zip's directory, which is read in one piece
_LARGEST_TAR_HEADER = 1_000_000
_LONGEST_NAME = 200
_MOST_NAMES = 40
_LINK = "a link, which is not followed"


def zip_members(stream: IO[bytes], limits: Limits) -> Iterator[Member]:
    largest = max(_BYTES_FOR_EACH_MEMBER * limits.max_members, _LARGEST_TAR_HEADER)
    guarded = _Guarded(stream, largest, limits.refusal("max_members"))
    with zipfile.ZipFile(cast(IO[bytes], guarded)) as archive:
        true_names = _zip_names(archive.infolist())
        for entry in archive.infolist():
            name = true_names.get(entry.filename, entry.filename)
            if not name.endswith(("/", "\\")):
                opener = partial(_open_in_zip, archive, entry)
                yield Member(_names(name), entry.file_size, _zip_time(entry), opener)


def _open_in_zip(archive: zipfile.ZipFile, entry: zipfile.ZipInfo) -> IO[bytes]:
    if entry.flag_bits & _ENCRYPTED_FLAG:
        raise UnreadableError(NEEDS_PASSWORD)
    if stat.S_ISLNK(entry.external_attr >> 16):
        raise UnreadableError(_LINK)
    if entry.compress_type not in _BOUNDED_METHODS:
        raise UnreadableError("packed by an unusual method; unpack it, or pack it as a plain zip")
    return archive.open(entry)


def _zip_names(entries: Sequence[zipfile.ZipInfo]) -> dict[str, str]:
    """The true names of those that do not say which encoding they are in, by zipfile's guess.

    One name is too short to tell the encoding by, so they are all looked at together.
    """
    unflagged = (each.filename for each in entries if not each.flag_bits & _UTF8_FLAG)
    names = [name for name in unflagged if not name.isascii()]
    if not names:
        return {}
    written = "\0".join(names).encode("cp437", "replace")
    text = written.decode(_encoding_of(written), "replace")
    return dict(zip(names, text.split("\0"), strict=False))


def _encoding_of(names: bytes) -> str:
    """In a Latin script, the words that have other letters still have more that are ASCII."""
    import charset_normalizer

    with suppress(UnicodeError):
        names.decode()
        return "utf-8"
    words = b"".join(_WORD_WITH_OTHER_LETTERS.findall(names))
    is_latin = 2 * sum(byte < 0x80 for byte in words) > len(words)
    sample = (names.replace(b"\0", b"\n") + b"\n") * (_LEAST_SAMPLE_BYTES // len(names) + 1)
    code_pages = _LATIN_CODE_PAGES if is_latin else _OTHER_CODE_PAGES
    best = charset_normalizer.from_bytes(sample, cp_isolation=code_pages).best()
    return best.encoding if best else _LATIN_CODE_PAGES[0]


def _zip_time(entry: zipfile.ZipInfo) -> float | None:
    with suppress(ValueError, OverflowError, OSError):
        return datetime.datetime(*entry.date_time).timestamp()
    return None


def tar_members(stream: IO[bytes], on_unpacked: Callable[[int, bool], None]) -> Iterator[Member]:
    """Even what is passed over must be unpacked, so each entry is announced.

    `on_unpacked` is given its size, and whether it is a folder.
    """
    opening = stream.read(6)
    stream.seek(0)
    for signature, decompressor in _DECOMPRESSORS.items():
        if opening.startswith(signature):
            stream = decompressor(stream)
    guarded = _Guarded(stream, _LARGEST_TAR_HEADER, UnreadableError("damaged: a header is huge"))
    with tarfile.open(fileobj=cast(IO[bytes], guarded), mode="r:", errors="replace") as archive:
        for entry in iter(archive.next, None):
            if not entry.isdir():
                opener = partial(_open_in_tar, archive, entry)
                yield Member(_names(entry.name), entry.size, entry.mtime, opener)
            on_unpacked(entry.offset_data - entry.offset + entry.size, entry.isdir())


def _open_in_tar(archive: tarfile.TarFile, entry: tarfile.TarInfo) -> IO[bytes]:
    content = archive.extractfile(entry) if entry.isfile() else None
    if content is None:
        raise UnreadableError(_LINK)
    return content


def _names(path: str) -> tuple[str, ...]:
    """Splits a member's path into names. `..` becomes `__`, so none leads out of the container."""
    names = (name for name in re.split(r"[/\\]", path) if name not in ("", "."))
    safe = ["__" if name == ".." else name[-_LONGEST_NAME:] for name in names]
    return tuple(safe[-_MOST_NAMES:]) or ("unnamed",)


class _Guarded:
    """A stream that refuses a read of a size that only a forged header would ask for."""

    def __init__(self, stream: IO[bytes], largest: int, refusal: UnreadableError) -> None:
        self.seek, self.tell, self.seekable = stream.seek, stream.tell, stream.seekable
        self._stream = stream
        self._largest = largest
        self._refusal = refusal

    def read(self, size: int = -1) -> bytes:
        if size > self._largest:
            raise self._refusal
        return self._stream.read(size if size >= 0 else self._largest)
