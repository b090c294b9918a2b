"""Tells the words of a question that only say which document is meant.

In "who may terminate the Acme agreement?", Acme picks the document. Left in, it would pick that
document's title page too.
"""

import re
from collections.abc import Sequence
from dataclasses import replace
from enum import IntEnum
from itertools import product

from stackroom.search.parse.query import Wording
from stackroom.search.parse.question import Question
from stackroom.search.parse.words import tokens_of
from stackroom.storage.catalog.records import DocumentRecord
from stackroom.storage.index import Index
from stackroom.text.identity import identity_terms, spellings_in
from stackroom.text.language import FRAMING_WORDS

_TITLE_LENGTH = 150  # characters at the top, which stand in for a missing title
_FEW = 3  # documents
_FEW_SHARE, _MANY_SHARE = 0.2, 0.4  # of all documents


class _Part(IntEnum):
    """What a word of the question has to do with the document, from least to most."""

    NOTHING = 0
    FILLER = 1  # such as "of" and "the"
    OPENING = 2  # it stands in the document's first lines
    TITLE = 3  # it is among its names, and those of many others
    NAME = 4  # it tells the document from most others


def is_just_the_name(question: Question, document: DocumentRecord) -> bool:
    own_names = question.matched("\n".join(document.names()))
    return bool(own_names) and own_names == set(question.words)


def without_naming_words(
    index: Index, wording: Wording, document: DocumentRecord, opening: str
) -> Question:
    """The question as it is, if nothing would be left that words or meaning could find."""
    question = wording.question
    parts = _parts_of_words(index, question, document, opening)
    pieces = question.text.split()
    kinds = [
        max((parts.get(word, _Part.FILLER) for word, _ in tokens_of(piece)), default=_Part.FILLER)
        for piece in pieces
    ]
    naming = _stretches_around_names(kinds)
    text = " ".join(piece for at, piece in enumerate(pieces) if at not in naming)
    left = question.words_in(text) if naming else frozenset()
    if not any(word.terms or wording.vector for word in left):
        return question
    return replace(question, text=text, words=[word for word in question.words if word in left])


def _stretches_around_names(kinds: Sequence[_Part]) -> set[int]:
    """The places of the names, and of the words that cling to them.

    "The lease of the Mill House" names a document as a whole, though just two words are rare.
    """
    naming = {at for at, kind in enumerate(kinds) if kind is _Part.NAME}
    for start, step in product(list(naming), (-1, 1)):
        at, least = start + step, _Part.OPENING
        while 0 <= at < len(kinds) and (kinds[at] is _Part.FILLER or kinds[at] >= least):
            naming.add(at)
            least = _Part.TITLE if kinds[at] is _Part.FILLER else least
            at += step
    return naming


def _parts_of_words(
    index: Index, question: Question, document: DocumentRecord, opening: str
) -> dict[str, _Part]:
    """By the word as it was typed. Stop words are not in it."""
    parts = dict.fromkeys((word.text for word in question.words), _Part.NOTHING)
    parts |= {word: _Part.FILLER for word in parts if word.lower() in FRAMING_WORDS}
    found: list[tuple[_Part, Sequence[str]]] = [
        (_Part.OPENING, [word.text for word in question.matched(opening)]),
        (_Part.TITLE, [word.text for word in question.matched(opening[:_TITLE_LENGTH])]),
        (_Part.NAME, _proper_names(index, question, document, opening)),
    ]
    segments, terms = index.keywords.snapshot().segments, identity_terms(document.identity())
    few_documents = max(_FEW, _FEW_SHARE * segments.entries)
    for spelling in (each for group in spellings_in(question.text) for each in group):
        if spelling.term in terms:
            is_rare = segments.frequency(spelling.term, "identity") <= few_documents
            found.append((_Part.NAME if is_rare else _Part.TITLE, spelling.words))
    for word in question.words:  # such as the kind of document that the whole folder holds
        openings = max((segments.frequency(term, "opening") for term in word.terms), default=0)
        if openings > _MANY_SHARE * segments.entries:
            found.append((_Part.OPENING, [word.text]))
    for part, words in found:
        parts |= {word: max(part, parts[word]) for word in words if word in parts}
    return parts


def _proper_names(
    index: Index, question: Question, document: DocumentRecord, opening: str
) -> list[str]:
    """Those in the opening that few documents have, as the parties to a contract."""
    capitalised = re.findall(r"\b[^\W\da-z]\w*", opening)
    others = re.findall(r"\b[a-z]\w*", opening)
    proper = question.matched(" ".join(capitalised)) - question.matched(" ".join(others))
    segments = index.keywords.snapshot().segments
    few_documents = _FEW_SHARE * segments.entries
    as_typed = (word for word in proper if question.text.islower() or not word.text.islower())
    return [
        word.text for word in as_typed if max(map(segments.frequency, word.terms)) <= few_documents
    ]
