"""The lines by which a document has passed a `date` or a `links_to` filter, for its hit to show."""

from collections.abc import Iterable, Sequence
from contextlib import suppress
from itertools import islice
from typing import NamedTuple

from stackroom.browse.matching_lines import MatchingLine, dated_in, linking, matching_lines
from stackroom.documents.documents import Documents
from stackroom.errors import UnreadableError
from stackroom.readers.formats import suffix_of
from stackroom.request import Filters
from stackroom.search.parse.question import Question
from stackroom.search.select.passages import Finding
from stackroom.storage.index import Index
from stackroom.text.dates import dates_in
from stackroom.text.values import with_full_years

_MOST_LISTED = 100
_MOST_WEIGHED = 5000


class Reason(NamedTuple):
    lines: Sequence[MatchingLine]
    stands_alone: bool  # in the place of the hit's passage, which may be about another time


def reasons_for(
    index: Index, documents: Documents, filters: Filters, findings: Iterable[Finding]
) -> dict[str, Reason]:
    """By source."""
    reasons: dict[str, Reason] = {}
    if not filters.date and not filters.links_to:
        return reasons
    links = documents.selector.links(index)
    for document, finding in {each.ranked.document: each for each in findings}.items():
        questions = [wording.question for wording in finding.wordings]
        if filters.links_to and not questions:
            find = linking(links.test_of_links_to(filters.links_to))
        elif filters.date and links.inventory.names_a_day_in(document, filters.date):
            find = dated_in(filters.date)
        else:
            continue
        with suppress(OSError, UnreadableError):
            most = _MOST_WEIGHED if questions else _MOST_LISTED
            lines = list(islice(matching_lines(documents, document, find), most))
            if lines and questions:
                reasons[document.source] = _for_questions(lines, questions, finding)
            elif lines:
                reasons[document.source] = Reason(lines, stands_alone=True)
    return reasons


def _for_questions(
    lines: Sequence[MatchingLine], questions: Sequence[Question], finding: Finding
) -> Reason:
    """Of rows and events, those that fit best. Of any other text, one line beside its passage."""
    shares = [
        max(each.share_of(set(each.terms_in(line.text))) for each in questions) for line in lines
    ]
    best = max(shares)
    fitting = [line for line, share in zip(lines, shares, strict=True) if share == best]
    is_a_calendar = suffix_of(finding.ranked.document.source) == ".ics"
    has_many_dates = len(list(dates_in(with_full_years(finding.passages[0].passage.text)))) > 1
    if is_a_calendar or (fitting[0].header and (best or has_many_dates)):
        return Reason(fitting, stands_alone=True)
    return Reason(fitting[:1], stands_alone=False)
