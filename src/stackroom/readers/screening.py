"""Passes a parsed document through the gate, which knows files only by their names.

Here its content is judged, and each of its attachments is treated as a file in its place.
"""

from collections.abc import Callable

from stackroom.document import Document
from stackroom.errors import UnreadableError
from stackroom.printable import escape_name
from stackroom.readers import formats
from stackroom.readers.inline import not_read
from stackroom.sources.gate.gate import Gate
from stackroom.sources.skips import KEY_FILE, Skip, SkipKind
from stackroom.withholding.documents import without_attachment, without_secrets
from stackroom.withholding.key_files import is_key_file_content, is_key_file_name


def fit_to_store(document: Document) -> Document:
    """What a reader gave, without its secrets and without the key files attached to it."""
    document = without_secrets(document)
    for attachment in document.attachments:  # one within another comes first
        lines = document.text.split("\n", attachment.last_line)
        name = attachment.name.rpartition("/")[2]
        text = "\n".join(lines[attachment.first_line : attachment.last_line]).strip()
        if is_key_file_name(name) or _is_key_file(name, text):
            document = without_attachment(document, attachment, not_read(KEY_FILE.reason))
    return document


def refuse_key_file(source: str, text: str, gate: Gate) -> None:
    """Raises `UnreadableError` if the text, with its secrets withheld, is that of a key file."""
    if _is_key_file(source, text) and not gate.brings_in(source):
        raise UnreadableError(KEY_FILE.reason)


def without_hidden_attachments(
    source: str, document: Document, skip_for: Callable[[str], Skip | None]
) -> Document:
    """`skip_for` is a gate's answer for a source. What is private leaves not even its name."""
    for attachment in document.attachments:
        skip = skip_for(attachment_source(source, attachment.name))
        if skip:
            mark = None if skip.kind is SkipKind.PRIVATE else not_read(skip.reason)
            document = without_attachment(document, attachment, mark)
    return document


def attachment_source(mail: str, name: str) -> str:
    """The name by which the gate knows an attachment. No request can use it."""
    return f"{mail}/{escape_name(name)}"


def _is_key_file(source: str, text: str) -> bool:
    return is_key_file_content(source.rpartition("/")[2], text, formats.may_be_data(source))
