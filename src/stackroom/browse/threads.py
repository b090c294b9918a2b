"""A mail's thread: its messages from every mailbox, in order, without what they repeat."""

import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from itertools import groupby
from typing import NamedTuple

from stackroom.browse.reading import whole
from stackroom.browse.sections import sections_of
from stackroom.document import Attachment, Document
from stackroom.documents.documents import Documents
from stackroom.documents.inventory import Inventory, message_ids_in
from stackroom.errors import RequestError
from stackroom.readers.formats import is_mail
from stackroom.readers.mail.history import QUOTED_HISTORY, is_reply, thread_of
from stackroom.storage.catalog.records import DocumentRecord

MOST_MESSAGES = 500
_word = re.compile(r"[^\W_]+")
_address = re.compile(r"[\w.+-]+@[\w.-]+")
# What a mail program writes above a quotation: "Ann wrote:", a header or a rule.
_HEADERS = "From|Sent|Date|To|Cc|Subject|Von|Gesendet|An|Betreff|De|Envoyé|À|Objet"
_INTRODUCTION = re.compile(rf"[>\s]*(.*:|[-_]{{3}}.*|({_HEADERS}) ?: .*)\s*")
_RUN = 3  # of words, by which a line is known again however it is wrapped


class Message(NamedTuple):
    source: str
    headers: Sequence[str]  # as lines
    body: Sequence[str]
    attachments: Sequence[Attachment]


class Thread(NamedTuple):
    messages: Sequence[Message]  # the oldest first
    unread: Sequence[str]  # the sources of those that cannot be read now, or are too many
    discarded: int  # messages that are left out for being in spam or trash


def thread_of_mail(documents: Documents, inventory: Inventory, mail: DocumentRecord) -> Thread:
    if not is_mail(mail.source):
        raise RequestError(f"{mail.source} is no mail, so it has no thread; name one message")
    members = _connected(inventory, mail)
    discarded = {each.id for each in inventory.discarded} - {mail.id}
    members.sort(key=lambda each: (each.id in discarded, each.id != mail.id, each.source))
    distinct: dict[object, DocumentRecord] = {}  # a mail may lie in several mailboxes
    for each in members:
        identity = *inventory.values(each, "message-id"), inventory.time_of(each)
        distinct.setdefault(identity if len(identity) > 1 else each.digest, each)
    shown = [each for each in distinct.values() if each.id not in discarded]
    shown.sort(key=lambda each: (inventory.time_of(each) or each.date, is_reply(each.title)))

    messages = []
    seen: set[tuple[str, ...]] = set()
    for each in shown[:MOST_MESSAGES]:
        with suppress(RequestError):
            messages.append(_message(each.source, whole(documents, each), seen))
    read = {each.source for each in messages}
    unread = [each.source for each in shown if each.source not in read]
    return Thread(messages, unread, len(distinct) - len(shown))


def _connected(inventory: Inventory, mail: DocumentRecord) -> list[DocumentRecord]:
    """All that answer it or that it answers, and so on, among those that may be seen."""
    subject = thread_of(mail.title)
    namesakes = [
        each
        for each in inventory.shown
        if subject and subject in each.title.casefold() and is_mail(each.source)
    ]
    namesakes = [each for each in namesakes if thread_of(each.title) == subject]
    found, waiting, known_ids = {mail.id: mail}, [mail], set[str]()
    with_id = inventory.by_message_id
    while waiting:
        current = waiting.pop()
        own_ids = set(message_ids_in(inventory.properties.get(current.id, "")))
        others = [
            inventory.by_id[each] for id in own_ids - known_ids for each in with_id.get(id, ())
        ]
        known_ids |= own_ids
        others += (
            each
            for each in namesakes
            if each.id not in found and _seem_to_answer(inventory, current, each)
        )
        for other in others:
            if other.id not in found:
                found[other.id] = other
                waiting.append(other)
    return list(found.values())


def _seem_to_answer(inventory: Inventory, one: DocumentRecord, other: DocumentRecord) -> bool:
    """For a reply that names no message, as some programs send: it is between the same people."""

    def names_nothing(mail: DocumentRecord) -> bool:
        answered = inventory.values(mail, "in-reply-to") + inventory.values(mail, "references")
        return is_reply(mail.title) and not answered

    def people(mail: DocumentRecord, *headers: str) -> set[str]:
        values = [value for header in headers for value in inventory.values(mail, header)]
        return set(_address.findall(" ".join(values)) or values)

    def has_part_in(sender: DocumentRecord, mail: DocumentRecord) -> bool:
        has_no_recipients = not people(mail, "to", "cc")
        return has_no_recipients or people(sender, "from") <= people(mail, "from", "to", "cc")

    if not names_nothing(one) and not names_nothing(other):
        return False
    shared = people(one, "from", "to", "cc") & people(other, "from", "to", "cc")
    is_between_the_same = len(shared) > 1 or not people(one, "to") or not people(other, "to")
    return is_between_the_same and has_part_in(one, other) and has_part_in(other, one)


def _message(source: str, mail: Document, seen: set[tuple[str, ...]]) -> Message:
    """Adds its words to those that have been `seen`."""
    lines = mail.text.split("\n")
    end_of_headers = lines.index("") if "" in lines else len(lines)
    attachments = [
        each
        for each in mail.attachments
        if "/" not in each.name and lines[each.first_line - 1 :][:1] not in ([], [""])
    ]
    attached = {line for _, first, last in mail.attachments for line in range(first, last + 1)}
    history = {
        line
        for section in sections_of(mail)
        if section.trail[-1] == QUOTED_HISTORY
        for line in range(section.first_line, section.last_line + 1)
    }
    numbered = [
        (number in history or line.startswith(">"), line)
        for number, line in enumerate(lines, 1)
        if number > end_of_headers and number not in attached
    ]
    body: list[str] = []
    for is_quoted, run in groupby(numbered, key=lambda each: each[0]):
        stretch = [line for _, line in run]
        body += _not_yet_seen(stretch, seen) if is_quoted else stretch
    seen.update(_runs(_word.findall("\n".join(body).casefold()), shortest=1))
    text = re.sub(r"\n{3,}", "\n\n", "\n".join(body)).strip("\n")
    return Message(source, lines[:end_of_headers], text.splitlines(), attachments)


def _not_yet_seen(quotation: Sequence[str], seen: set[tuple[str, ...]]) -> list[str]:
    """A quotation may be all that is left of a message, so only what it repeats is dropped."""
    new = []
    for line in quotation:
        words = _word.findall(line.casefold())
        if not seen.issuperset(_runs(words, shortest=min(len(words), _RUN) or 1)):
            new.append(line)
    return [] if all(map(_INTRODUCTION.fullmatch, new)) else new


def _runs(words: Sequence[str], shortest: int) -> Iterator[tuple[str, ...]]:
    for length in range(shortest, _RUN + 1):
        yield from zip(*(words[start:] for start in range(length)), strict=False)
