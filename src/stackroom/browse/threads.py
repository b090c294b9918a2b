"""A mail's thread: its messages from every mailbox, in order, without what they repeat."""

import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from itertools import groupby, islice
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
    shown.sort(key=lambda each: _order_of(inventory, each))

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
    neighbours: dict[int, list[int]] = {}
    for reply, answered in _by_subject(inventory, thread_of(mail.title)):
        neighbours.setdefault(reply, []).append(answered)
        neighbours.setdefault(answered, []).append(reply)
    found, waiting, known_ids = {mail.id}, [mail.id], set[str]()
    while waiting:
        current = waiting.pop()
        new_ids = set(message_ids_in(inventory.properties.get(current, ""))) - known_ids
        known_ids |= new_ids
        others = {other for id in new_ids for other in inventory.by_message_id[id]}
        others = others.union(neighbours.get(current, ())) - found
        found |= others
        waiting += others
    return [inventory.by_id.get(id, mail) for id in found]


def _by_subject(inventory: Inventory, subject: str) -> Iterator[tuple[int, int]]:
    """Some programs send replies that name no message. Each is paired with the one it answers.

    That is the last before it with this subject that its sender had a part in.
    """
    mails = [each for each in inventory.shown if subject and subject in each.title.casefold()]
    mails = [each for each in mails if is_mail(each.source) and thread_of(each.title) == subject]
    mails.sort(key=lambda each: _order_of(inventory, each))

    def people(mail: DocumentRecord, *headers: str) -> set[str]:
        values = [value for header in headers for value in inventory.values(mail, header)]
        return set(_address.findall(" ".join(values)) or values)

    last_with: dict[str, int] = {}  # by person; under "" is the last that names no recipient
    for mail in mails:
        names_one = inventory.values(mail, "in-reply-to") or inventory.values(mail, "references")
        if is_reply(mail.title) and not names_one:
            earlier = (last_with[each] for each in (*people(mail, "from"), "") if each in last_with)
            yield from ((mail.id, answered) for answered in islice(earlier, 1))
        everyone = people(mail, "from") | (people(mail, "to", "cc") or {""})
        last_with |= dict.fromkeys(everyone, mail.id)


def _order_of(inventory: Inventory, mail: DocumentRecord) -> tuple[str, bool]:
    return inventory.time_of(mail) or mail.date, is_reply(mail.title)


def _message(source: str, mail: Document, seen: set[tuple[str, ...]]) -> Message:
    """Adds its lines, and its runs of words, to those that have been `seen`."""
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
    seen.update(_runs(_words_of("\n".join(body))), map(_words_of, body))
    text = re.sub(r"\n{3,}", "\n\n", "\n".join(body)).strip("\n")
    return Message(source, lines[:end_of_headers], text.splitlines(), attachments)


def _not_yet_seen(quotation: Sequence[str], seen: set[tuple[str, ...]]) -> list[str]:
    """A quotation may be all that is left of a message, so only what it repeats is dropped."""
    new = []
    above: tuple[str, ...] = ()
    for line in quotation:
        words = _words_of(line)
        # A line that is shorter than a run may be the end of the one above it.
        runs = set(_runs((above + words)[-max(len(words), _RUN) :]))
        if words and words not in seen and not (runs and runs <= seen):
            new.append(line)
        above = words
    return [] if all(map(_INTRODUCTION.fullmatch, new)) else new


def _words_of(text: str) -> tuple[str, ...]:
    return tuple(_word.findall(text.casefold()))


def _runs(words: Sequence[str]) -> Iterator[tuple[str, ...]]:
    return zip(*(words[start:] for start in range(_RUN)), strict=False)
