"""Finds where a note's prose begins, for a hit that no passage in particular has earned."""

import re

from stackroom.document import LineKind
from stackroom.readers.formats import is_markdown
from stackroom.search.retrieve.candidates import Candidate
from stackroom.storage.catalog.records import DocumentRecord, PassageRecord
from stackroom.storage.index import Index

_PASSAGES_LOOKED_AT = 6
_SHORTEST_PROSE = 15  # letters
_comment = re.compile(r"^%%.*?%%", re.MULTILINE | re.DOTALL)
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
        prose = _prose_in(candidate.passage, is_first=candidate.id == candidates[0].id)
        if prose.text.strip():
            candidate = candidate._replace(shown=prose)
            if sum(map(str.isalpha, prose.text)) >= _SHORTEST_PROSE:
                return candidate
            short_ones.append(candidate)
    return next(iter(short_ones or candidates), None)


def _prose_in(passage: PassageRecord, is_first: bool) -> PassageRecord:
    """The passage without its code, comments, properties and embedded files."""
    lines = [(kind, line) for kind, line in passage.lines() if kind is not LineKind.CODE]
    text = "\n".join(line for _, line in lines)
    if is_first and 1 < passage.place.first_line <= _LAST_LINE_OF_FRONT_MATTER:
        text = _front_matter.sub("", text)
    kept = set(_comment.sub("", text).split("\n"))
    lines = [
        (k, line)
        for k, line in lines
        if not line or (line in kept and not _not_prose.fullmatch(line))
    ]
    return passage._replace(
        text="\n".join(line for _, line in lines), layout="".join(kind for kind, _ in lines)
    )
