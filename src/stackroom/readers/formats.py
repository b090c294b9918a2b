"""Which function reads which kind of file. Each is imported only when such a file turns up."""

import os
import posixpath
import re
from collections.abc import Iterator
from contextlib import contextmanager
from functools import lru_cache
from importlib import import_module

from stackroom.document import Document
from stackroom.errors import UnreadableError
from stackroom.printable import one_line
from stackroom.readers.limits import Limits
from stackroom.readers.plain.grammars import CODE_SUFFIXES
from stackroom.withholding.key_files import is_key_file_name

_PLAIN = """txt text log json jsonl ndjson yaml yml toml ini cfg conf properties xml rst org tex bib
    adoc asciidoc py pyi js mjs cjs jsx ts tsx vue svelte java kt kts scala groovy
    gradle c h cc cpp cxx hh hpp cu cs fs go rs rb php swift m mm r jl lua pl pm sh bash zsh fish
    ps1 bat sql css scss less dart ex exs erl hs ml clj el lisp zig nim f90 asm vb proto graphql tf
    nix cmake mk diff patch"""
_DATA_ENDINGS = """txt text json jsonl ndjson yaml yml toml ini cfg conf properties xml csv tsv xlsx
    xlsm xls xlsb ods"""
_PICTURE_READER = "ocr.pictures.read_picture"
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
    "mail.outlook.read_msg": "msg",
    "markdown.in_json.read_notebook": "ipynb",
    "plain.cards.read_cards": "ics vcf",
    "plain.text.read_subtitles": "srt vtt",
    _PICTURE_READER: "png jpg jpeg tif tiff webp",
}
_IN_PROCESS = {
    "plain.text.read_text": _PLAIN,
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
_DATA = ("", *(f".{ending}" for ending in _DATA_ENDINGS.split()))
# Documents that people would expect to find, unlike films and programs.
_CONVERTIBLE = "pages numbers mobi one gdoc gsheet gslides pst ost rar 7z"
CONVERTIBLE = {f".{ending}" for ending in _CONVERTIBLE.split()}
# A Maildir names a message by the time, a number, the host and, once it has been seen, its flags.
_in_a_maildir = re.compile(r"(^|/)(cur|new)/(\d{9,}[._][^/.]+\.[^/]+|[^/]+[:;!]2,[A-Za-z]*)$")
_opens_as_html = re.compile(
    rb"(\xef\xbb\xbf)?\s*<(!doctype html|html|head|meta|table)", re.IGNORECASE
)
# What follows the last dot in `Mr. Smith`, `notes.2024` or `README.v2`.
_no_file_type = re.compile(r"\.(v?\d*|.* .*)")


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


def reader_name(suffix: str) -> str:
    """Text is cached under it, so it leaves out the folder. A new name would lose the OCR."""
    return READERS[suffix].partition(".")[2]


def is_markdown(name: str) -> bool:
    return READERS.get(suffix_of(name)) == "markdown.markdown.read_markdown"


def is_table(name: str) -> bool:
    return READERS.get(suffix_of(name)) == "plain.text.read_csv"


def is_mail(name: str) -> bool:
    return suffix_of(name) in (".eml", ".msg")


def is_picture(name: str) -> bool:
    return READERS.get(suffix_of(name)) == _PICTURE_READER


def is_code(name: str) -> bool:
    return suffix_of(name) in CODE_SUFFIXES


def is_line_based(name: str) -> bool:
    """Whether each line stands for itself, as in code, settings, logs and tables."""
    suffix = suffix_of(name)
    return is_table(name) or (
        READERS.get(suffix) == "plain.text.read_text" and suffix not in _PROSE
    )


def may_be_data(name: str) -> bool:
    """Whether it is of a kind in which programs keep or export data, unlike notes and code."""
    suffix = suffix_of(name)
    return suffix in _DATA or suffix not in READERS


def is_isolated(suffix: str) -> bool:
    return READERS.get(suffix) in _ISOLATED


def read(suffix: str, data: bytes, limits: Limits, pdf_engine: str = "pdfium") -> Document:
    """Parses in this process. Every fault of the file becomes an `UnreadableError`."""
    if suffix in (".doc", ".xls") and _opens_as_html.match(data):  # as many programs export
        suffix = ".html"
    module, function = READERS[suffix].rsplit(".", 1)
    if suffix == ".pdf" and pdf_engine == "pypdf":
        function = "read_with_pypdf"
    reader = getattr(import_module(f"stackroom.readers.{module}"), function)
    with _refusing(limits):
        document: Document = reader(data, limits)
    return document


def read_inner(name: str, data: bytes, limits: Limits) -> Document:
    """Reads a file within another, such as an attachment. Raises `UnreadableError`."""
    suffix = suffix_of(name)
    if is_picture(name):
        raise UnreadableError("a picture")
    if suffix not in READERS:
        raise UnreadableError("unsupported file type")
    return read(suffix, data, limits)


def read_isolated(suffix: str, data: bytes, limits: Limits, pdf_engine: str) -> Document:
    """As `read`, for the worker, where source code is given its structure too."""
    if suffix not in CODE_SUFFIXES:
        return read(suffix, data, limits, pdf_engine)
    from stackroom.readers.plain.code import read_code

    with _refusing(limits):
        return read_code(data, suffix)


def recognise(suffix: str, data: bytes, page: int, limits: Limits) -> Document:
    """The text that OCR finds on one page. Raises `ImportError` without the extra."""
    from stackroom.system import onnx_runtime

    onnx_runtime.load()
    from stackroom.readers.ocr import ocr, pictures

    with _refusing(limits):
        return Document("\n".join(ocr.recognise(pictures.pixels_of(suffix, data, page, limits))))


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
