"""A folder, an archive or a mailbox as tables: its files, their properties and their links."""

import sqlite3
from collections.abc import Iterator, Sequence

from stackroom.documents.links import Links
from stackroom.storage.catalog.records import DocumentRecord, day_of
from stackroom.tables.table import Table, load_plain
from stackroom.text.values import day_in, is_identifier, number_in


def load_folder(
    database: sqlite3.Connection, documents: Sequence[DocumentRecord], links: Links
) -> list[Table]:
    """`documents` are the visible ones in it. A link that leads nowhere keeps its own words."""
    catalog = links.inventory.catalog
    sizes, properties, targets = (
        catalog.sizes(),
        catalog.details("properties"),
        catalog.details("links"),
    )
    files = (
        (
            each.source,
            each.title or None,
            each.dated or None,
            day_of(each.modified),
            sizes.get(each.id),
        )
        for each in documents
    )
    values = (row for each in documents for row in _properties(each, properties.get(each.id, "")))
    linked = (
        (each.source, links.resolve(link, each.source) or link)
        for each in documents
        for link in targets.get(each.id, "").splitlines()
    )
    return [
        load_plain(database, "files", "source title dated modified size", files),
        load_plain(database, "properties", "source name value", values),
        load_plain(database, "links", "source target", dict.fromkeys(linked)),
    ]


def _properties(document: DocumentRecord, lines: str) -> Iterator[tuple[str, str, object]]:
    pairs = [line.partition("=")[::2] for line in lines.splitlines()]
    pairs += [("tags", tag) for tag in document.tags.splitlines()]
    for name, value in dict.fromkeys(pairs):
        yield document.source, name, _typed(value)


def _typed(value: str) -> object:
    """A number, or a date in ISO form, if it can be read in just one way."""
    number = None if is_identifier(value) else number_in(value)
    if number and len(number.readings) == 1:
        (reading,) = number.readings
        return int(reading) if reading.is_integer() and abs(reading) < 2**53 else reading
    days = set(filter(None, day_in(value) or ()))
    return days.pop() if len(days) == 1 else value
