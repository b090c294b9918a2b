"""Which function reads which kind of file. Each is imported only when such a file turns up."""

import hashlib
import os
import posixpath
import re
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import replace
from functools import lru_cache
from importlib import import_module

from stackroom.document import Document, Scan
from stackroom.errors import UnreadableError
from stackroom.printable import one_line
from stackroom.readers import disguises
from stackroom.readers.limits import Limits
from stackroom.readers.plain.grammars import CODE_SUFFIXES
from stackroom.withholding.key_files import is_key_file_name

_PLAIN = """txt text log yaml yml toml ini cfg conf properties xml rst org tex bib
    adoc asciidoc py pyi js mjs cjs jsx ts tsx vue svelte java kt kts scala groovy
    gradle c h cc cpp cxx hh hpp cu cs fs go rs rb php swift m mm r jl lua pl pm sh bash zsh fish
    ps1 bat sql css scss less dart ex exs erl hs ml clj el lisp zig nim f90 asm vb proto graphql tf
    nix cmake mk diff patch"""
_DATA_ENDINGS = """txt text json jsonl ndjson yaml yml toml ini cfg conf properties xml csv tsv xlsx
    xlsm xls xlsb ods"""
_PICTURE_READER = "pictures.read_picture"
# Native code, or formats that unpack to more than their size: these are read in the worker.
_ISOLATED = {
    "pdf.pdf.read_pdf": "pdf",
    "office.word.read_docx": "docx docm dotx",
    "office.slides.read_pptx": "pptx pptm ppsx",
    "workbooks.spreadsheet.read_xlsx": "xlsx xlsm",
    "office.opendocument.read_odt": "odt",
    "office.opendocument.read_ods": "ods",
    "office.opendocument.read_odp": "odp",
    "office.old_office.read_old_office": "doc ppt pps rtf",
    "workbooks.old_spreadsheet.read_binary_workbook": "xls xlsb",
    "web.web.read_html": "html htm xhtml",
    "web.web.read_epub": "epub",
    "mail.mail.read_mail": "eml mht mhtml",
    "mail.mail.read_apple_mail": "emlx",
    "mail.outlook.read_msg": "msg",
    "markdown.in_json.read_notebook": "ipynb",
    "plain.cards.read_cards": "ics vcf",
    "plain.text.read_subtitles": "srt vtt",
    _PICTURE_READER: "png jpg jpeg tif tiff webp",
}
_IN_PROCESS = {
    "plain.text.read_text": _PLAIN,
    "plain.text.read_json": "json jsonl ndjson",
    "plain.text.read_csv": "csv tsv",
    "markdown.markdown.read_markdown": "md markdown mdx mdown qmd rmd",
    "markdown.in_json.read_canvas": "canvas",
}
READERS = {
    f".{ending}": reader
    for reader, endings in (_ISOLATED | _IN_PROCESS).items()
    for ending in endings.split()
}
READERS[""] = "plain.text.read_text"
_PROSE = ("", ".txt", ".text", ".rst", ".org", ".tex", ".adoc", ".asciidoc")
_SUBTITLES = (".srt", ".vtt")
_DATA = ("", *(f".{ending}" for ending in _DATA_ENDINGS.split()))
# Documents that people would expect to find, unlike films and programs.
_CONVERTIBLE = "pages numbers mobi one gdoc gsheet gslides pst ost rar 7z"
CONVERTIBLE = {f".{ending}" for ending in _CONVERTIBLE.split()}
# Not worth opening even in a repository: media, programs, drawings and earlier copies.
_WITHOUT_WORDS = """mp3 mp4 m4a mov mkv avi wav flac heic gif psd ico ttf woff2 exe dll so o jar
    class pyc bin iso gz svg eps ps bak old orig"""
WITHOUT_WORDS = {f".{ending}" for ending in _WITHOUT_WORDS.split()}
# A Maildir names a message by the time, a number, the host and, once it has been seen, its flags.
_in_a_maildir = re.compile(r"(^|/)(cur|new)/(\d{9,}[._][^/.]+\.[^/]+|[^/]+[:;!]2,[A-Za-z]*)$")
# What follows the last dot in `Mr. Smith`, `notes.2024` or `README.v2`.
_no_file_type = re.compile(r"\.(v?\d*|.* .*)")

# While it is set, it collects the suffix and content of each inner file that has scans, by digest.
_inner_files = ContextVar[dict[str, tuple[str, bytes]]]("inner_files")


@lru_cache(maxsize=256)  # each file is asked about many times in a row
def suffix_of(name: str) -> str:
    """The file type in lower case, with its dot. Empty if the name, or source, shows none."""
    suffix = os.path.splitext(name)[1].lower()
    may_be_mail = ("cur/" in name or "new/" in name) and READERS.get(suffix) not in _ISOLATED
    if may_be_mail and _in_a_maildir.search(name):
        return ".eml"
    if suffix in READERS:
        return suffix
    # Of key files, only those that `include` brings in are read, and those are text.
    return (
        ""
        if _no_file_type.fullmatch(suffix) or is_key_file_name(posixpath.basename(name))
        else suffix
    )


def reader_of(suffix: str) -> str:
    """A file of an unknown type is opened only within a repository, and is tried as text."""
    return READERS.get(suffix, READERS[""])


def reader_name(suffix: str) -> str:
    """Text is cached under it, so it leaves out the folder. A new name would lose the OCR."""
    return ".".join(reader_of(suffix).split(".")[-2:])


def is_markdown(name: str) -> bool:
    return READERS.get(suffix_of(name)) == "markdown.markdown.read_markdown"


def is_table(name: str) -> bool:
    return READERS.get(suffix_of(name)) == "plain.text.read_csv"


def is_mail(name: str) -> bool:
    return suffix_of(name) in (".eml", ".emlx", ".msg")


def is_web_page(name: str) -> bool:
    return name.endswith((".html", ".htm", ".xhtml", ".HTML", ".HTM"))


def is_picture(name: str) -> bool:
    return READERS.get(suffix_of(name)) == _PICTURE_READER


def can_be_rendered(name: str) -> bool:
    return suffix_of(name) == ".pdf" or is_picture(name)


def is_code(name: str) -> bool:
    return suffix_of(name) in CODE_SUFFIXES


def is_line_based(name: str) -> bool:
    """Whether each line stands for itself, as in code, settings, logs and tables."""
    suffix = suffix_of(name)
    return reader_of(suffix).startswith("plain.text.") and suffix not in _PROSE + _SUBTITLES


def may_be_data(name: str) -> bool:
    """Whether it is of a kind in which programs keep or export data, unlike notes and code."""
    suffix = suffix_of(name)
    return suffix in _DATA or suffix not in READERS


def is_isolated(suffix: str) -> bool:
    return READERS.get(suffix) in _ISOLATED


def read(suffix: str, data: bytes, limits: Limits, pdf_engine: str = "pdfium") -> Document:
    """Parses in this process. Every fault of the file becomes an `UnreadableError`."""
    name = reader_of(suffix)
    with _refusing(limits):
        if name.startswith(("office.", "workbooks.")):
            name = disguises.true_reader(data, name) or name
        if suffix == ".pdf" and pdf_engine == "pypdf":
            name = "pdf.pdf.read_with_pypdf"
        module, function = name.rsplit(".", 1)
        reader = getattr(import_module(f"stackroom.readers.{module}"), function)
        document: Document = reader(data, limits)
    return document


class SmallPictureError(UnreadableError):
    """It is as small as an icon or a logo, so OCR is not spent on it."""


def read_inner(name: str, data: bytes, limits: Limits) -> Document:
    """Reads a file within another, such as an attachment. Raises `UnreadableError`."""
    suffix = suffix_of(name)
    if suffix not in READERS:
        raise UnreadableError("unsupported file type")
    if is_picture(name):
        from stackroom.readers import pictures

        with _refusing(limits):
            if pictures.is_small(data):
                raise SmallPictureError("a small picture")
    document = read(suffix, data, limits)
    if not document.scans:
        return document
    digest = hashlib.blake2b(data, digest_size=16).hexdigest()
    _inner_files.get({})[digest] = suffix, data
    scans = [scan._replace(within=scan.within or digest) for scan in document.scans]
    return replace(document, scans=scans)


def read_isolated(suffix: str, data: bytes, limits: Limits, pdf_engine: str) -> Document:
    """As `read`, for the worker, where source code is given its structure too."""
    if suffix not in CODE_SUFFIXES:
        return read(suffix, data, limits, pdf_engine)
    from stackroom.readers.plain.code import read_code

    with _refusing(limits):
        return read_code(data, suffix)


def recognise(suffix: str, data: bytes, scan: Scan, limits: Limits) -> Document:
    """The text that OCR finds in one scan. Raises `ImportError` without the extra."""
    from stackroom.system import onnx_runtime

    onnx_runtime.load()
    from stackroom.readers import pictures
    from stackroom.readers.builder import DocumentBuilder
    from stackroom.readers.ocr import ocr

    with _refusing(limits):
        if scan.within:
            suffix, data = _files_within(suffix, data, limits)[scan.within]
        builder = DocumentBuilder(limits)
        ocr.add_recognised(builder, pictures.for_ocr(suffix, data, scan.page, scan.region, limits))
        return builder.build()


def _files_within(suffix: str, data: bytes, limits: Limits) -> dict[str, tuple[str, bytes]]:
    """Reads the file again, since only its reader knows how to get at them."""
    token = _inner_files.set({})
    try:
        read(suffix, data, limits)
        return _inner_files.get()
    finally:
        _inner_files.reset(token)


def render(suffix: str, data: bytes, page: int, limits: Limits) -> bytes:
    """A PDF's page, or a picture, as a JPEG."""
    from stackroom.readers import pictures

    with _refusing(limits):
        return pictures.as_jpeg(suffix, data, page, limits)


@contextmanager
def _refusing(limits: Limits) -> Iterator[None]:
    try:
        yield
    except ImportError:  # a broken installation, which must not be cached as a damaged file
        raise
    except Exception as error:
        raise refusal(error, limits) from error


def refusal(error: Exception, limits: Limits) -> UnreadableError:
    """Parsers raise all sorts of errors on bad input, and one file must not stop the rest."""
    if isinstance(error, UnreadableError):
        return error
    if isinstance(error, MemoryError):
        return limits.refusal("max_parser_mb")
    return damage(error)


def damage(error: Exception) -> UnreadableError:
    if isinstance(error, RecursionError):
        return UnreadableError("nested too deeply for its parser")
    cause = one_line(str(error) or type(error).__name__, 80)
    return UnreadableError(f"damaged or not what its name says ({cause})")
