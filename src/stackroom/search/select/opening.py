"""Finds where a note's prose begins, for a hit that no passage in particular has earned."""

import re

from stackroom.readers.formats import is_markdown
from stackroom.search.retrieve.candidates import Candidate
from stackroom.storage.catalog.records import DocumentRecord
from stackroom.storage.index import Index

_PASSAGES_LOOKED_AT = 6
_SHORTEST_PROSE = 15  # letters
_fenced = re.compile(r"^ *(```|~~~).*?(^ *\1.*?$|\Z)|^%%.*?%%", re.MULTILINE | re.DOTALL)
_not_prose = re.compile(
    r"""[\s\-=*_#>+]*  # a rule, or a bare marker
    | [\s\-]*[\w-]+::\s.*  # a property, as Logseq and Dataview write it
    | .{0,120}\.(png|jpe?g|gif|svg|webp|excalidraw|canvas|base|pdf|mp[34])(\s\S*|\))?\s*  # embedded
    """,
    re.VERBOSE | re.IGNORECASE,
)
# At the very top of a note, what is left of its front matter.
_front_matter = re.compile(r"\A([\w -]+:( .*)?(\n|\Z)([ \t-].*(\n|\Z))*\n*)+")
_LAST_LINE_OF_FRONT_MATTER = 12  # at which a passage may begin, after a title, tags and aliases


def opening_of(index: Index, document: DocumentRecord) -> Candidate | None:
    """Its first passage with prose, or else its very first. `shown` holds just that prose."""
    segments = index.shown_segments(document.id)
    if not segments:
        return None
    count = _PASSAGES_LOOKED_AT if is_markdown(document.source) else 1
    passages = index.catalog.passages_of(segments[0], limit=count)
    candidates = [Candidate(id, document, passage) for id, passage in passages.items()]
    short_ones = []
    for candidate in candidates if is_markdown(document.source) else ():
        text = _prose_in(candidate, is_first=candidate.id == candidates[0].id)
        if text:
            candidate = candidate._replace(shown=candidate.passage._replace(text=text))
            if sum(map(str.isalpha, text)) >= _SHORTEST_PROSE:
                return candidate
            short_ones.append(candidate)
    return next(iter(short_ones or candidates), None)


def _prose_in(candidate: Candidate, is_first: bool) -> str:
    text = candidate.passage.text
    if is_first and 1 < candidate.passage.place.first_line <= _LAST_LINE_OF_FRONT_MATTER:
        text = _front_matter.sub("", text)
    lines = _fenced.sub("", text).split("\n")
    return "\n".join(line for line in lines if not line or not _not_prose.fullmatch(line)).strip()
