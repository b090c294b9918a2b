"""What a query has in quotation marks must stand in the passage.

Its words may differ in case, accents and endings. If it has signs, they must be there too.
"""

import re
import unicodedata
from collections.abc import Sequence

from tantivy import Query

from stackroom.parts import FileFilter
from stackroom.search.parse.words import tokens_of
from stackroom.storage.catalog.records import segment_of
from stackroom.storage.index import Index
from stackroom.storage.keywords.keyword_queries import (
    Ranking,
    all_of,
    any_of,
    phrase,
    term,
    with_ids,
)
from stackroom.storage.keywords.keywords import Snapshot
from stackroom.text.terms import Role, as_name, fold, forms

_quoted = re.compile(r'(?<![^\s(])["“„]([^"“”„]+)["”“](?!\w)')
_sign = re.compile(r"[^\w\s]|_")
# What ends a sentence may be put inside the quotation marks without being meant.
_final_stop = re.compile(r"(?<=\w)[.,?!]$")
_AS_TYPED = str.maketrans("‘’‐‑–—−“”", "''-----\"\"", "`")
_MOST_QUOTES = 10
_MOST_WORDS = 100
_MOST_HOLDERS = 200
_MOST_CHECKED = 5000


def quotes_in(text: str) -> list[str]:
    return [_final_stop.sub("", quote) for quote in _quoted.findall(text)[:_MOST_QUOTES]]


def holders(
    index: Index, quotes: Sequence[str], ranking: Ranking, where: FileFilter | None
) -> Query | None:
    """Matches the passages that hold all the quotes; None if there is none.

    Signs are not in the keywords, so they are looked for in the text of the best by `ranking`.
    """
    snapshot = index.keywords.snapshot()
    with_signs = [quote for quote in quotes if _sign.search(fold(quote))]
    phrases = [words_in_order(quote, snapshot) for quote in quotes]
    required = all_of(list(filter(None, phrases)))
    if not any(phrases):
        ids = index.catalog.passages_holding(quotes[0].strip())
        ids = [id for id in ids if not where or where.allows(segment_of(id))][:_MOST_CHECKED]
    elif with_signs:
        ids = snapshot.passages.matching(required, _MOST_CHECKED, where, ranking)
    else:
        return required if snapshot.passages.matching(required, 1, where) else None

    found: list[int] = []
    for start in range(0, len(ids), _MOST_HOLDERS):
        if len(found) < _MOST_HOLDERS:
            found += _really_holding(index, with_signs, ids[start : start + _MOST_HOLDERS])
    return with_ids(found) if found else None


def _really_holding(index: Index, quotes: Sequence[str], ids: Sequence[int]) -> list[int]:
    """A quote may also be the document's name, or part of it, where signs are often replaced."""
    passages = index.catalog.passages(ids)
    documents = index.catalog.documents_by_segment(list({segment_of(id) for id in passages}))
    found = []
    for id, passage in passages.items():
        document = documents.get(segment_of(id))
        if document:
            text = _squeezed(f"{document.source}\0{passage.with_trail()}")
            names = list(map(as_name, document.names()))
            if all(_squeezed(quote) in text or _is_among(quote, names) for quote in quotes):
                found.append(id)
    return found


def _is_among(quote: str, names: Sequence[str]) -> bool:
    return len(quote.split()) > 2 and as_name(quote) in names


def _squeezed(text: str) -> str:
    """Without case, accents and white space, so that `a=1` is found in `a = 1`."""
    return "".join(fold(unicodedata.normalize("NFKC", text)).translate(_AS_TYPED).split())


def verbatim(text: str, snapshot: Snapshot) -> Query | None:
    """Matches an identifier whole if some file has it so, and else by its words in order."""
    wholes = [fold(word) for word, role in tokens_of(text) if role is Role.WHOLE]
    if wholes and snapshot.passages.frequency(wholes[0]):
        return term(wholes[0])
    return words_in_order(text, snapshot)


def words_in_order(text: str, snapshot: Snapshot) -> Query | None:
    """Matches these words in this order, whatever their case, accents and endings."""
    words = [word for word, role in tokens_of(text) if role is Role.WORD and fold(word)]
    if not words:
        return None
    languages = snapshot.languages
    if len(words) == 1:
        terms = [form for language in languages for form in forms(words[0], Role.WORD, language)]
        return any_of(list(map(term, terms)))
    phrases = {
        tuple(forms(word, Role.WORD, language)[0] for word in words[:_MOST_WORDS])
        for language in languages
    }
    return any_of([phrase(terms) for terms in phrases])
