"""Takes secrets and attachments out of a parsed document. Every line keeps its number."""

import re
from collections.abc import Callable
from dataclasses import replace

from stackroom.document import Attachment, Document
from stackroom.withholding.shapes import WITHHELD, secrets_in, withhold

_DELETED = re.compile(r"\[Tracked deletion: [^\]\n]*\]|~~[^~\n]+~~")
_INSERTED = re.compile(r"\[Tracked insertion: [^\]\n]*\]")
_MARK = re.compile(r"\[Tracked \w+: |~~|(?<=[:=] )[|\[](?!Secret withheld) ?|(?<!withheld)\]")
_SIGNS_OF_MARKS = ("~~", "[Tracked ", ": |", "= |", ": [", "= [")
_ANY_CHANGE = r"\[Tracked \w+: [^\]\n]*\]|~~[^~\n]+~~|\[Tracked \w+: |~~|\]"


def without_secrets(document: Document) -> Document:
    """The document with a mark in place of each secret, in its text and in all that names it."""
    behind_marks = _secrets_behind_marks(document.text)
    everything = "\n".join([document.text, *_names_in(document)])
    if not behind_marks and withhold(everything) is everything:
        return document

    def cleaned(text: str, before: str = "") -> str:
        return _without(behind_marks, withhold(text, before))

    text = _marked_on_each_page(document, cleaned(document.text))
    plain = document.plain and _with_changed_lines(document.plain, document.text, text)
    return _with_names_withheld(replace(document, text=text, plain=plain), cleaned)


def without_attachment(document: Document, attachment: Attachment, mark: str | None) -> Document:
    """Empties its lines. Its heading stays above the `mark`; without one, nothing of it stays."""
    first = attachment.first_line + 1 if mark else attachment.first_line
    emptied = range(first, attachment.last_line + 1)

    def blanked(text: str) -> str:
        lines = text.split("\n")
        lines[first - 1 : attachment.last_line] = [mark or "", *[""] * (len(emptied) - 1)]
        return "\n".join(lines) if document.pages else "\n".join(lines).rstrip("\n") + "\n"

    return replace(
        document,
        text=blanked(document.text),
        plain=None if document.plain is None else blanked(document.plain),
        headings=[each for each in document.headings if each.line not in emptied],
        blocks=[each for each in document.blocks if each.first_line not in emptied],
        gaps=[each for each in document.gaps if each.line not in emptied],
        events=[each for each in document.events if each.line not in emptied],
        scans=[each for each in document.scans if each.line not in emptied],
    )


def _secrets_behind_marks(text: str) -> set[str]:
    """Those that are known by their label, and that a reader's marks have parted from it.

    The text is read without the marks: as if all changes were accepted, and as if none were.
    """
    text = "\n".join(_lines_with_marks(text))
    if not text:
        return set()
    readings = {_MARK.sub("", left_out.sub("", text)) for left_out in (_DELETED, _INSERTED)}
    found = {secret for reading in readings for secret in secrets_in(reading)}
    return {each for each in found - set(secrets_in(text)) if "\n" not in each}


def _lines_with_marks(text: str) -> list[str]:
    spans = set()
    for sign in _SIGNS_OF_MARKS:
        at = text.find(sign)
        while at >= 0:
            end = text.find("\n", at)
            end = end if end >= 0 else len(text)
            spans.add((text.rfind("\n", 0, at) + 1, end))
            at = text.find(sign, end)
    return [text[start:end] for start, end in sorted(spans)]


def _without(secrets: set[str], text: str) -> str:
    """All are found before any is replaced, since the old and the new one may overlap."""
    found = (each for secret in secrets for each in _with_any_marks(secret).finditer(text))
    pieces, position = [], 0
    for start, end in sorted(each.span() for each in found):
        if start >= position:
            pieces += [text[position:start], WITHHELD]
        position = max(position, end)
    return "".join([*pieces, text[position:]])


def _with_any_marks(secret: str) -> re.Pattern[str]:
    """Matches it also where a change begins or ends within it."""
    return re.compile(rf"(?:{_ANY_CHANGE})*".join(map(re.escape, secret)))


def _marked_on_each_page(document: Document, withheld: str) -> str:
    """A secret that runs on over a page is marked there too, so that neither page is shown."""
    before, after = document.text.split("\n"), withheld.split("\n")
    for at in (page.line - 1 for page in document.pages if page.line <= len(before)):
        if before[at] != after[at] and WITHHELD not in after[at]:
            after[at] = WITHHELD + after[at]
    return "\n".join(after)


def _with_changed_lines(plain: str, text: str, withheld: str) -> str:
    """Removing markup can break a secret's shape, so a line that had one is taken as it reads."""
    lines = plain.split("\n")
    pairs = zip(text.split("\n"), withheld.split("\n"), strict=True)
    for index, (before, after) in enumerate(pairs):
        if before != after:
            lines[index : index + 1] = [after]
    return "\n".join(lines)


def _names_in(document: Document) -> list[str]:
    """All of a document's words that are stored beside its text."""
    return [
        document.title,
        *(heading.text for heading in document.headings),
        *(block.header for block in document.blocks),
        *(page.label for page in document.pages),
        *(f"{name}: {value}" for name, value in document.properties),
        *document.tags,
        *document.aliases,
        *document.links,
    ]


def _with_names_withheld(document: Document, cleaned: Callable[..., str]) -> Document:
    return replace(
        document,
        title=cleaned(document.title),
        headings=[each._replace(text=cleaned(each.text)) for each in document.headings],
        blocks=[each._replace(header=cleaned(each.header)) for each in document.blocks],
        gaps=[each._replace(what=cleaned(each.what)) for each in document.gaps],
        pages=[each._replace(label=cleaned(each.label)) for each in document.pages],
        properties=[
            (cleaned(name), cleaned(value, before=f"{name}: "))
            for name, value in document.properties
        ],
        tags=list(map(cleaned, document.tags)),
        aliases=list(map(cleaned, document.aliases)),
        links=list(map(cleaned, document.links)),
    )
