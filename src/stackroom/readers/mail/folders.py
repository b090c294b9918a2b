"""Where a message's owner has put it: under labels, in spam or trash, or among the deleted."""

import csv
import re
from collections.abc import Sequence

from stackroom.readers.formats import is_mail
from stackroom.text.terms import fold

# As Gmail, Outlook, Apple Mail and Thunderbird call them. The first of each becomes the tag.
_DISCARDING_NAMES = (
    """Spam, Junk, Junk Email, Junk E-mail, Junk-E-Mail, Bulk Mail, Courrier indésirable,
    Indésirables, Correo no deseado, Posta indesiderata, Lixo Eletrônico, Ongewenste e-mail,
    Skräppost, Søppelpost, Roskaposti, Спам, 迷惑メール, 垃圾邮件, 垃圾郵件, 스팸함""",
    """Trash, Bin, Deleted Items, Deleted Messages, Papierkorb, Gelöschte Elemente, Corbeille,
    Éléments supprimés, Papelera, Elementos eliminados, Cestino, Posta eliminata, Lixeira, Lixo,
    Itens Excluídos, Prullenbak, Verwijderde items, Papperskorgen, Papirkurv, Roskakori, Kosz,
    Koš, Çöp Kutusu, Корзина, Кошик, ゴミ箱, 已删除邮件, 垃圾桶, 휴지통, Deleted,
    Gelöschte Objekte""",
)
_TAG_BY_NAME = {
    fold(name.strip()): names.partition(",")[0]
    for names in _DISCARDING_NAMES
    for name in names.split(",")
}
DISCARDING_TAGS = tuple(dict.fromkeys(_TAG_BY_NAME.values()))
# Mail programs only flag a deleted message, until its mailbox is compacted.
_flagged_as_deleted = re.compile(
    rb"""^( X-Status:[ \t]*[A-Z]*D
    | X-Mozilla-Status:[ \t]*\w{3}[89a-f]
    | X-Mozilla-Status2:[ \t]*\w\w[2367abef]\w{5}
    | X-Evolution:[ \t]*\w+-\w{3}[2367abef]\b )""",
    re.IGNORECASE | re.MULTILINE | re.VERBOSE,
)
_end_of_headers = re.compile(rb"\n\r?\n|\Z")


def is_flagged_as_deleted(message: bytes) -> bool:
    end = _end_of_headers.search(message)
    return _flagged_as_deleted.search(message, 0, end.start() if end else 0) is not None


def gmail_labels(header: str) -> list[str]:
    """A label that has a comma stands in quotation marks."""
    labels = next(csv.reader([header.replace("\0", "")], skipinitialspace=True), [])
    return list(filter(None, map(str.strip, labels)))


def with_discarding_tags(source: str, tags: Sequence[str]) -> Sequence[str]:
    """A mail's tags, with Spam or Trash if a label or a mailbox above it has such a name."""
    if not is_mail(source):
        return tags
    # A Maildir has dots between the names of mailboxes within each other.
    names = [*tags, *re.split(r"[/.]", source.rpartition("/")[0])]
    return [*filter(None, map(discarding_tag, names)), *tags]


def discarding_tag(name: str) -> str | None:
    return _TAG_BY_NAME.get(fold(name))


def is_discarded(source: str, tags: str) -> bool:
    """Whether it is a mail in spam or trash. `tags` are as stored, one to a line."""
    return tags.partition("\n")[0] in DISCARDING_TAGS and is_mail(source)
