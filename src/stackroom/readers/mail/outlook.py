"""Reads a message that Outlook has saved, into the same form as any other mail."""

import email.utils
from encodings.aliases import aliases

from oxmsg import Message

from stackroom.document import Document
from stackroom.readers.builder import DocumentBuilder
from stackroom.readers.inline import collapse_spaces, not_read
from stackroom.readers.limits import Limits
from stackroom.readers.mail.headers import Headers, header_text, shown_headers
from stackroom.readers.mail.mail import add_attachment, finish_mail
from stackroom.readers.web.content import add_html
from stackroom.text.decoding import decode

# The numbers of Outlook's properties.
_RECIPIENT_KIND = 0x0C15
_CODE_PAGE = 0x3FFD
_SUBMIT_TIME = 0x0039
_RECIPIENT_HEADERS = {1: "to", 2: "cc", 3: "bcc"}

# oxmsg asks for these code pages by names that Python does not know.
aliases.update({f"windows_{number}": f"cp{number}" for number in (874, 932, 936, 949, 950)})


def read_msg(data: bytes, limits: Limits) -> Document:
    message = Message.load(data)
    headers = _headers(message)
    builder = DocumentBuilder(limits)
    builder.add_paragraph(shown_headers(headers))
    body = (message.body or "").replace("\0", "")
    if body.strip():
        builder.add_paragraph(body)
    elif message.html_body:
        add_html(builder, message.html_body, marks_quotations=True)
    else:
        builder.add_paragraph(not_read("the body is encrypted, empty, or only in Outlook's RTF"))
    for attachment in message.attachments:
        if attachment.attached_by_value:
            name = _text(message, attachment.file_name) or "unnamed.bin"
            add_attachment(builder, name, attachment.file_bytes or b"")
        else:
            builder.add_paragraph(not_read("an attached Outlook item"))
    return finish_mail(builder, headers)


def _text(message: Message, value: str | None) -> str:
    """An old message may name no code page. oxmsg then takes a Western one; we take the body's."""
    text, properties = (value or "").replace("\0", ""), message.properties
    if properties.string_props_are_unicode or properties.int_prop_value(_CODE_PAGE):
        return text
    return decode(text.encode("iso-8859-15", "replace"), properties.body_encoding)


def _headers(message: Message) -> Headers:
    """A message that was never sent has no headers, so they are made from its properties."""
    sent = message.sent_date or message.properties.date_prop_value(_SUBMIT_TIME)
    headers = {
        "subject": _text(message, message.subject),
        "from": header_text(_text(message, message.sender)),
        "date": email.utils.format_datetime(sent) if sent else "",
    }
    for recipient in message.recipients:
        kind = recipient.properties.int_prop_value(_RECIPIENT_KIND)
        header = _RECIPIENT_HEADERS.get(kind or 0, "to")
        name, address = _text(message, recipient.name), recipient.email_address
        person = f"{name} <{address}>" if address not in ("", name) else name
        headers[header] = ", ".join(filter(None, [headers.get(header), person]))
    cleaned = {name: collapse_spaces(value) for name, value in headers.items()}
    return {name: value for name, value in cleaned.items() if value}
