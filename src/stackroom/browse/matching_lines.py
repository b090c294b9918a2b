"""Finds the lines of a document that hold a text, that bear a date, or that link somewhere."""

from bisect import bisect_right
from collections.abc import Callable, Iterable, Iterator
from typing import NamedTuple

from stackroom.browse.literal import Literal
from stackroom.document import PLACE_LABEL, Block, Document, Place
from stackroom.documents.documents import Documents
from stackroom.errors import UnreadableError
from stackroom.readers.formats import is_table
from stackroom.readers.markdown.inline import find_links
from stackroom.readers.named_days import named_days
from stackroom.readers.segments import table_of_large_csv, whole_lines
from stackroom.request import Period
from stackroom.storage.catalog.details import comparable_link
from stackroom.storage.catalog.records import DocumentRecord

# It is given a source and its text, and yields each line's number with what to show of it.
Finder = Callable[[str, Document, list[str]], Iterable[tuple[int, str]]]


class MatchingLine(NamedTuple):
    place: Place
    text: str  # as it is shown
    header: str = ""  # of the table that it is a row of
    is_recognised: bool = False


def holding(literal: Literal, period: Period | None = None) -> Finder:
    """With a `period`, a row or an event that is of another time is left out."""

    def find(source: str, document: Document, lines: list[str]) -> Iterator[tuple[int, str]]:
        numbers = literal.line_numbers(document.text)
        if period and numbers:
            days = list(named_days(source, document))
            elsewhen = {day.line for day in days} - {d.line for d in days if period.holds(d.date)}
            events = [0, *(event.line for event in document.events)]
            owners = (events[bisect_right(events, number) - 1] or number for number in numbers)
            numbers = [n for n, owner in zip(numbers, owners, strict=True) if owner not in elsewhen]
        return ((number, literal.shown(lines[number - 1])) for number in numbers)

    return find


def dated_in(period: Period) -> Finder:
    """An event is given by its time, its title and its place, the earliest first."""

    def find(source: str, document: Document, lines: list[str]) -> Iterator[tuple[int, str]]:
        days = (day for day in named_days(source, document) if period.holds(day.date))
        places = {each.line: each.place_line for each in document.events}
        years = {(day.when, day.line): day.date[:4] for day in days}
        for (when, number), year in sorted(years.items()):
            line = lines[number - 1]
            if when:
                place = lines[places[number] - 1].partition(PLACE_LABEL)[2]
                line = " · ".join(filter(None, [when, line.removeprefix("## "), place]))
            yield number, Literal(year).shown(line)

    return find


def linking(leads_there: Callable[[str, str], bool]) -> Finder:
    """`leads_there` is asked about a link, and the source that has it."""

    def find(source: str, document: Document, lines: list[str]) -> Iterator[tuple[int, str]]:
        for number, line in enumerate(lines, 1):
            links = map(comparable_link, find_links(line))
            names = [link.rpartition("/")[2] for link in links if leads_there(link, source)]
            if names:
                marked = (f"{start}{name}" for name in names for start in ("[[", "/", "("))
                yield number, Literal(*marked).shown(line)

    return find


def matching_lines(
    documents: Documents, document: DocumentRecord, find: Finder
) -> Iterator[MatchingLine]:
    """Raises `OSError` or `UnreadableError`."""
    source = document.source
    with documents.open(document) as (stream, status):
        if not documents.is_streamed(document, status.st_size):
            yield from _in_document(source, documents.current(document, stream, status), find)
            return
        table = Block(0, 0)
        if is_table(source):
            table = table_of_large_csv(stream, source, status.st_size)
        for lines_before, text in whole_lines(stream, source, status.st_size):
            for number, shown in find(source, Document(text), text.split("\n")):
                line = lines_before + number
                yield MatchingLine(
                    Place(line, line), shown, table.header * (line > table.first_line)
                )


def count_matching_lines(documents: Documents, document: DocumentRecord, literal: Literal) -> int:
    """Raises `OSError` or `UnreadableError`."""
    texts: Iterable[str]
    with documents.open(document) as (stream, status):
        if documents.is_streamed(document, status.st_size):
            texts = (text for _, text in whole_lines(stream, document.source, status.st_size))
        else:
            parsed = documents.current(document, stream, status)
            if document.is_recognised and not parsed.recognised:
                raise UnreadableError("its recognised text is no longer cached")
            texts = [parsed.text]
        return sum(literal.count_lines(text.encode(errors="replace")) for text in texts)


def _in_document(source: str, document: Document, find: Finder) -> Iterator[MatchingLine]:
    tables = [block for block in document.blocks if block.header]
    for number, text in find(source, document, document.text.split("\n")):
        above = bisect_right(tables, number - 1, key=lambda table: table.first_line)
        header = tables[above - 1].header if above and number <= tables[above - 1].last_line else ""
        is_recognised = document.is_recognised(number, number)
        yield MatchingLine(document.place_of(number), text, header, is_recognised)
