"""Lays out the lines that an exact search has found, as many as fit in a reply."""

from itertools import islice

from stackroom.browse.exact import Occurrences
from stackroom.caveats import Queryable
from stackroom.printable import counted
from stackroom.reply.budget import INDENT
from stackroom.reply.hits import bare_hit, has_stated_cells, reply_size
from stackroom.reply.lines import fitted
from stackroom.reply.wording import notes_on, way_on
from stackroom.request import LONGEST_LIST, SearchRequest
from stackroom.results import Hit, Results
from stackroom.storage.catalog.records import DocumentRecord

_LARGEST_REPLY = 36_000
_ROOM_FOR_LAST_NOTES = 350
_ROOM_FOR_THE_PLACE = 50
_ROWS_WORTH_A_QUERY = 10


def exact_results(found: Occurrences, request: SearchRequest, health_notes: list[str]) -> Results:
    notes = notes_on(found.caveats) + health_notes
    if found.counts is None:
        return Results([], notes, total=0)
    room = min(reply_size(request.limit), _LARGEST_REPLY) - _ROOM_FOR_LAST_NOTES
    page = _Page(found, request, room - len("".join(notes)))
    total = page.fill_with_lines() if found.is_one_file else page.fill_with_files()
    totals = f"{_matches(sum(page.counts.values()))} in {counted(len(page.counts), 'file')}."
    ending = totals + way_on(request, page.next_offset)
    notes = [*notes_on(found.checked.caveats()), *notes, *page.notes]
    notes += [*notes_on(page.queryable), ending]
    return Results(
        page.hits, notes, offset=request.offset, total=total, next_offset=page.next_offset
    )


class _Page:
    """The hits of one reply. Where the disk differs from the index, it corrects the counts."""

    def __init__(self, found: Occurrences, request: SearchRequest, room: int) -> None:
        self.hits: list[Hit] = []
        self.notes: list[str] = []
        self.queryable: list[Queryable] = []
        self.counts = dict(found.counts or {})
        self.next_offset: int | None = None
        self._lines_in = found.lines_in
        self._request = request
        self._room = room

    def fill_with_files(self) -> int:
        """Returns how many files there are in all.

        A file that does not fit opens the next page. Only one that fits no page is cut.
        """
        request = self._request
        for position, document in list(enumerate(self.counts))[request.offset :]:
            is_full = len(self.hits) == request.limit
            hit, shown, is_whole = (None, 0, False) if is_full else self._hit(document, 0)
            if not is_whole and self.hits:
                self.next_offset = position
                break
            if is_whole:
                self.counts[document] = shown
            if hit:
                self.hits.append(hit)
                self._room -= len(str(Results([hit]))) + INDENT
            else:
                del self.counts[document]
            if not is_whole:
                self.notes.append(
                    f"That file has {_matches(self.counts[document])}. For the rest, give it as "
                    f"path, with offset={shown} and limit={LONGEST_LIST}."
                )
        return len(self.counts)

    def fill_with_lines(self) -> int:
        """For a `path` that names one file. Returns how many lines there are in all."""
        ((document, total),) = self.counts.items()
        hit, shown, is_whole = self._hit(document, self._request.offset)
        self.hits += filter(None, [hit])
        self.next_offset = None if is_whole else self._request.offset + shown
        return total

    def _hit(self, document: DocumentRecord, skipped: int) -> tuple[Hit | None, int, bool]:
        """The hit, how many matches it shows, and whether those are all that are left."""
        bare = bare_hit(document)
        room = self._room - len(str(Results([bare]))) - _ROOM_FOR_THE_PLACE
        lines = islice(self._lines_in(document), skipped, None)
        shown = fitted(lines, room, at_least_one=not self.hits)
        if not shown.lines:
            return None, 0, shown.is_whole
        hit = shown.shown_in(bare)
        is_many = self.counts[document] > _ROWS_WORTH_A_QUERY
        if is_many and shown.lines[0].header and has_stated_cells(hit) and not self.queryable:
            self.queryable = [Queryable(document.source)]
        return hit, len(shown.lines), shown.is_whole


def _matches(count: int) -> str:
    return "1 match" if count == 1 else f"{count:,} matches"
