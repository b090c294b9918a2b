"""Tells the passages that name many topics and answer none: imports, title pages and contents."""

import re
from functools import lru_cache
from itertools import pairwise

from stackroom.readers.formats import is_code
from stackroom.search.retrieve.candidates import Candidate

_import = re.compile(
    r"""\s*( (import|from|package|using|use|require|namespace|\#\s*include|\#\s*pragma)\b.*
    | (const|let|var)\b.*\brequire\(.*
    | (\w+\ )?"[\w./@-]+" | [\w.]+, | \W* | \}\ from\ .* )""",
    re.VERBOSE,
)
_page_number = re.compile(r"[^\W\d]\D*?[ .|](\d{1,3})[ |]*$")
_sentence = re.compile(r"(\S+ ){7}\S+[.?!](\s|$)")
_TITLE_PAGE = 0.1
_FEWEST_ENTRIES = 5
_PASSAGES_OF_A_LONG_DOCUMENT = 10


def as_front_matter(candidate: Candidate) -> float:
    """From 0 to 1. A title page counts for little, since it does say who wrote what and when."""
    document, passage = candidate.document, candidate.passage
    if is_code(document.source):
        return document.passages > 1 and _is_just_imports(passage.text)
    if document.passages < _PASSAGES_OF_A_LONG_DOCUMENT:
        return 0
    if _is_a_table_of_contents(passage.text):
        return 1
    is_on_top = passage.place.page == 1 and passage.place.is_on_a_page
    is_a_title_page = is_on_top and not passage.layout and not _sentence.search(passage.text)
    return _TITLE_PAGE if is_a_title_page else 0


def _is_just_imports(code: str) -> bool:
    return all(map(_import.fullmatch, code.split("\n")))


@lru_cache(maxsize=500)
def _is_a_table_of_contents(text: str) -> bool:
    """Most of its lines end in words and a number, and those numbers never fall."""
    lines = text.split("\n")
    ends = (_page_number.search(line[-80:]) for line in lines if line.rstrip(" |")[-1:].isdigit())
    pages = [int(end[1]) for end in ends if end]
    is_rising = all(before <= after for before, after in pairwise(pages))
    return len(pages) >= max(_FEWEST_ENTRIES, len(lines) / 2) and is_rising
