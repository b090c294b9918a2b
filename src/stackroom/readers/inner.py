"""Adds a file that lies within another: an attachment, an embedded workbook or a picture."""

from contextlib import suppress

from stackroom.errors import UnreadableError
from stackroom.readers import formats
from stackroom.readers.builder import DocumentBuilder
from stackroom.readers.inline import not_read


def add_attachment(builder: DocumentBuilder, name: str, content: bytes, suffix: str = "") -> None:
    """As a section of its own. `suffix` is the file type, for a name that lacks one."""
    with builder.attachment(name):
        builder.add_heading(2, f"Attachment: {name}{suffix}")
        add_content(builder, name + suffix, content)


def add_embedded(builder: DocumentBuilder, name: str, content: bytes) -> None:
    """In the middle of the text around it."""
    with builder.attachment(name):
        builder.add_paragraph("[Embedded file:]")
        add_content(builder, name, content, "an embedded object; ")


def add_content(builder: DocumentBuilder, name: str, content: bytes, what: str = "") -> None:
    """One that cannot be read is marked, and does not cost the file around it."""
    try:
        builder.add_document(formats.read_inner(name, content, builder.limits))
    except UnreadableError as error:
        builder.add_paragraph(not_read(f"{what}{error}"))


def add_picture(builder: DocumentBuilder, content: bytes) -> None:
    """One that is as small as an icon or a logo is passed over."""
    try:
        with suppress(formats.SmallPictureError):
            builder.add_document(formats.read_inner("picture.png", content, builder.limits))
    except UnreadableError:
        builder.add_paragraph(not_read("a picture"))
