"""Why an exact search may have found nothing, so that its zero is not taken for more than it is."""

import re
from collections.abc import Callable

from stackroom.browse.literal import Literal
from stackroom.caveats import Caveat, InOtherCase, NotSearched, Omission, Verdict
from stackroom.documents.selection import Selector
from stackroom.request import SearchRequest
from stackroom.search.parse.quotes import words_in_order
from stackroom.storage.catalog.records import segment_of
from stackroom.storage.index import Index

_QUOTED_OR_A_PATTERN = re.compile(r"""^\s*["'“‘`/^]|[|*?]|\\|\[.+\]|\.\+|\$$|\s(OR|AND)\s""")
_PASSAGES_LOOKED_AT = 20


def near_misses(
    index: Index, selector: Selector, request: SearchRequest, count: Callable[[Literal], int]
) -> list[Caveat]:
    """`count` gives the matches that another text would have."""
    texts = request.wordings
    caveats: list[Caveat] = []
    if any(map(_QUOTED_OR_A_PATTERN.search, texts)):
        caveats.append(Verdict.TAKEN_LITERALLY)
    in_any_case = [text.lower() for text in texts]
    matches = count(Literal(*in_any_case)) if in_any_case != list(texts) else 0
    if matches:
        return [*caveats, InOtherCase(matches)]

    snapshot, where = index.keywords.snapshot(), selector.select(index, request.filters).where
    phrases = (words_in_order(text, snapshot) for text in texts if len(text.split()) > 1)
    ids = [
        id
        for phrase in filter(None, phrases)
        for id in snapshot.passages.matching(phrase, _PASSAGES_LOOKED_AT, where)
    ]
    found = index.catalog.documents_by_segment(list(set(map(segment_of, ids)))).values()
    sources = {each.source for each in filter(selector.test_for(index, request.filters), found)}
    return caveats + (
        [NotSearched.of(Omission.WRITTEN_OTHERWISE, sorted(sources))] if sources else []
    )
