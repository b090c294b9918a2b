"""An exact search: every line that holds a literal text, with true totals.

The matches are counted in the cached text of the documents whose signatures allow one. The lines
that are shown are then read from those documents as they are on the disk.
"""

import os
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import islice

from stackroom.browsing.literal import Literal
from stackroom.browsing.matching_lines import MatchingLine, count_matching_lines, matching_lines
from stackroom.browsing.paging import check_offset, newest_first, way_on
from stackroom.document import page_name
from stackroom.documents.documents import Documents
from stackroom.documents.selection import Selector
from stackroom.documents.suggestions import no_match_notes
from stackroom.documents.unsearched import Unsearched
from stackroom.printable import counted, one_line, some_of
from stackroom.query.freshness import Checked
from stackroom.query.hits import bare_hit, reply_size
from stackroom.request import LONGEST_LIST, SearchRequest
from stackroom.results import Hit, Results
from stackroom.sources.stamps import is_stamp_of, stamp
from stackroom.storage.catalog.queue import Cause
from stackroom.storage.catalog.records import DocumentRecord
from stackroom.storage.index import Index

_LARGEST_REPLY = 36_000
_ROOM_FOR_LAST_NOTES = 350
_ROOM_FOR_THE_PLACE = 50
_INDENT = 4  # with the line break

_Counts = dict[DocumentRecord, int]  # of the matching lines in each document that has any


@dataclass
class ExactSearch:
    selector: Selector
    documents: Documents

    def __post_init__(self) -> None:
        # What the last search asked of which version of the catalog, and its counts.
        self._counted: tuple[object, _Counts] = (None, {})

    def run(
        self, index: Index, request: SearchRequest, health_notes: list[str], is_watched: bool
    ) -> Results:
        """Unless the folders are watched, every file in its range is checked for changes."""
        filters, literal, checked = request.filters, Literal(request.query), Checked()
        chosen = self.selector.chosen(index, filters)
        unsearched = Unsearched(self.selector, index, filters)
        notes = (
            unsearched.notes_on_matching_names([request.query]) + unsearched.notes_on_all_skipped()
        )
        if request.also:
            notes.append("An exact search does not use also; search for each text by itself.")
        if not chosen:
            return Results(
                [], no_match_notes(self.selector, index, filters) + notes + health_notes, total=0
            )

        if filters.date:
            chosen = newest_first(chosen, filters)
        if is_watched:
            changed = set(index.queue.sources(Cause.CHANGED))
        else:
            changed = self._changed(index, chosen)
            containers = sorted(changed - {each.source for each in chosen}) if changed else []
            if containers:  # they may be too large to go through now
                notes.append(
                    f"Changed since the last indexing, so matches may be missing: "
                    f"{some_of(containers, 3)}. Run vectordb_reindex or `stackroom index`."
                )
        counts = self._count_once(index, request, chosen, changed, checked)
        notes += health_notes
        room = min(reply_size(request.limit), _LARGEST_REPLY) - _ROOM_FOR_LAST_NOTES
        page = _Page(self.documents, literal, request, counts, checked, room - len("".join(notes)))
        if counts and self.selector.names_one_document(index, filters):
            page.fill_with_lines()
        else:
            page.fill_with_files()

        totals = f"{_matches(sum(counts.values()))} in {counted(len(counts), 'file')}."
        notes = [*checked.notes(), *notes, *page.notes, totals + way_on(request, page.next_offset)]
        total = page.total
        return Results(
            page.hits, notes, offset=request.offset, total=total, next_offset=page.next_offset
        )

    def _changed(self, index: Index, documents: Iterable[DocumentRecord]) -> set[str]:
        """The files whose stamps differ from the catalog's. A member goes by its container's."""
        changed = set()
        for document in {each.file: each for each in documents}.values():
            container = index.catalog.file(document.file) if document.is_member else None
            known = container.stamp if container else document.stamp
            try:
                now = stamp(os.lstat(self.documents.folders.path(document.file)))
            except OSError:
                now = "gone"
            if not is_stamp_of(known, now):
                changed.add(document.file)
        return changed

    def _count_once(
        self,
        index: Index,
        request: SearchRequest,
        chosen: Sequence[DocumentRecord],
        changed: set[str],
        checked: Checked,
    ) -> _Counts:
        """While nothing changes, the next page of a search takes the counts of the last."""
        asked = self.selector.version(index), request.query, request.filters
        last_asked, counts = self._counted
        if changed or asked != last_asked:
            counts = self._count(index, chosen, changed, Literal(request.query), checked)
            is_lasting = not changed and not checked.left_out
            self._counted = asked if is_lasting else None, counts
        return counts.copy()

    def _count(
        self,
        index: Index,
        chosen: Sequence[DocumentRecord],
        changed: set[str],
        literal: Literal,
        checked: Checked,
    ) -> _Counts:
        possible = index.catalog.documents_that_may_hold(literal.text)
        candidates = [each for each in chosen if each.id in possible or each.source in changed]
        # The cached text of these is not what may be shown, so they are read.
        to_read = changed | {
            each.source for each in candidates if self.documents.has_hidden_attachment(each)
        }
        keys = [
            each.text_key for each in candidates if each.text_key and each.source not in to_read
        ]
        by_key = {key: literal.count_lines(text) for key, text in self.documents.texts.utf8(keys)}
        counts = {}
        for document in candidates:
            count = None if document.source in to_read else by_key.get(document.text_key or b"")
            if count is None:
                with checked.noting_faults(document):
                    count = count_matching_lines(self.documents, document, literal)
            if count:
                counts[document] = count
        return counts


class _Page:
    """The hits of one reply. Where the disk differs from the index, it corrects the counts."""

    def __init__(
        self,
        documents: Documents,
        literal: Literal,
        request: SearchRequest,
        counts: _Counts,
        checked: Checked,
        room: int,
    ) -> None:
        self.hits: list[Hit] = []
        self.notes: list[str] = []
        self.next_offset: int | None = None
        self.total = 0  # of what `offset` counts
        self._documents = documents
        self._literal = literal
        self._request = request
        self._counts = counts
        self._checked = checked
        self._room = room

    def fill_with_files(self) -> None:
        """A file that does not fit opens the next page. Only one that fits no page is cut."""
        request = self._request
        check_offset(request, len(self._counts), "file")
        for position, document in list(enumerate(self._counts))[request.offset :]:
            is_full = len(self.hits) == request.limit
            hit, shown, is_whole = (None, 0, False) if is_full else self._hit(document, 0)
            if not is_whole and self.hits:
                self.next_offset = position
                break
            if is_whole:
                self._counts[document] = shown
            if hit:
                self.hits.append(hit)
                self._room -= len(str(Results([hit]))) + _INDENT
            else:
                del self._counts[document]
            if not is_whole:
                self.notes.append(
                    f"That file has {_matches(self._counts[document])}. For the rest, give it as "
                    f"path, with offset={shown} and limit={LONGEST_LIST}."
                )
        self.total = len(self._counts)

    def fill_with_lines(self) -> None:
        """For a `path` that names one file. Here `offset` counts its matches."""
        ((document, self.total),) = self._counts.items()
        check_offset(self._request, self.total, "line")
        hit, shown, is_whole = self._hit(document, self._request.offset)
        self.hits += filter(None, [hit])
        self.next_offset = None if is_whole else self._request.offset + shown

    def _hit(self, document: DocumentRecord, skipped: int) -> tuple[Hit | None, int, bool]:
        """The hit, how many matches it shows, and whether those are all that are left."""
        bare = bare_hit(document)
        room = self._room - len(str(Results([bare]))) - _ROOM_FOR_THE_PLACE
        lines: list[MatchingLine] = []
        shown: list[str] = []
        is_whole = True
        with self._checked.noting_faults(document):
            for line in islice(
                matching_lines(self._documents, document, self._literal), skipped, None
            ):
                new = list(_laid_out(line, lines[-1] if lines else None))
                room -= sum(len(each) + _INDENT for each in new)
                if room < 0 and (lines or self.hits):
                    is_whole = False
                    break
                lines.append(line)
                shown += new
        if not lines:
            return None, 0, is_whole
        first, last = lines[0].place, lines[-1].place
        place = first._replace(last_line=last.last_line) if first.page == last.page else first
        text = "\n".join(shown)
        hit = replace(
            bare, place=str(place), snippet=text, text=text, line=first.first_line, page=first.page
        )
        is_recognised = any(document.is_recognised(line.place.page) for line in lines)
        return replace(hit, recognised=is_recognised), len(lines), is_whole


def _laid_out(line: MatchingLine, previous: MatchingLine | None) -> Iterator[str]:
    """The line with its number. Its page and its table's header go above it when they change."""
    place = line.place
    is_new_page = previous is None or previous.place.page != place.page
    if place.page and is_new_page:
        yield f"{page_name(place.page_kind, place.page, one_line(place.label, 60))}:"
    if line.header and (is_new_page or (previous and previous.header != line.header)):
        yield f"header: {one_line(line.header, 300)}"
    yield f"{place.first_line}: {line.text}"


def _matches(count: int) -> str:
    return "1 match" if count == 1 else f"{count:,} matches"
