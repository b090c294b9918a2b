"""Finds the earlier messages that a reply quotes, and tells which messages are of one thread."""

import re
from dataclasses import replace

from stackroom.document import Document, Heading

# It is only a heading of passages, and no line of the text. Ranking knows those passages by it.
QUOTED_HISTORY = "Quoted history"

_REPLY_PREFIX = re.compile(
    r"(\s*(\[[^\]]*\]\s*)*(re|aw|sv|antw|odp|res|rif|vs|回复|答复)(\[\d+\])?\s*[:：])+", re.I
)
_TAGS = re.compile(r"^(\s*\[[^\]]*\])+")  # as a mailing list or a firm's server adds
_QUOTATION = re.compile(
    r"""
      (?: ^[^>\n].{0,200}:\n\n? )?  # "On Monday, Ann wrote:"
      (?: ^>.*\n+ )+
    """,
    re.VERBOSE | re.MULTILINE,
)
# Outlook marks no lines. It puts the earlier message below a rule, or below some of its headers.
_START_OF_THE_REST = re.compile(
    r"^-{3,} ?(Original|Ursprüngliche|Message d'origine|Mensaje original|Oorspronkelijk).*\n"
    r"|^(From|Von|De|Van|Da|Från) ?: .*\n+(Sent|Gesendet|Envoyé|Enviad[oa]|Verzonden|Date)\b.*:",
    re.MULTILINE,
)
_START_OF_ATTACHMENTS = re.compile(r"^## Attachment: ", re.MULTILINE)
# A shorter quotation with an answer below it stays with that answer, which needs it.
_LONGEST_CONTEXT = 300


def thread_of(subject: str) -> str:
    prefix = _REPLY_PREFIX.match(subject)
    return _TAGS.sub("", subject[prefix.end() if prefix else 0 :]).strip().casefold()


def is_reply(subject: str) -> bool:
    return _REPLY_PREFIX.match(subject) is not None


def with_history_marked(document: Document) -> Document:
    """Puts each quoted stretch of a reply's body under a heading of its own."""
    text = f"{document.text}\n"
    attachments = _START_OF_ATTACHMENTS.search(text)
    start, end = text.find("\n\n") + 1, attachments.start() if attachments else len(text)
    rest = _START_OF_THE_REST.search(text, start, end)
    own_end = rest.start() if rest else end
    stretches = [
        found.span()
        for found in _QUOTATION.finditer(text, start, own_end)
        if len(found[0]) > _LONGEST_CONTEXT or found.end() == own_end
    ]
    if rest:
        stretches.append((own_end, end))

    headings = {}
    line, counted_to = 1, 0
    for stretch in stretches:
        for offset, name in zip(stretch, (QUOTED_HISTORY, ""), strict=True):
            line += text.count("\n", counted_to, offset)
            counted_to = offset
            if offset < end:
                headings[line] = Heading(line, 2, name)
    headings |= {heading.line: heading for heading in document.headings}
    return replace(document, headings=sorted(headings.values()))
