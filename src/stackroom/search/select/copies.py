"""Tells which hits only repeat an earlier one."""

import re
from collections.abc import Iterator, Sequence
from itertools import islice

from stackroom.readers.mail.history import thread_of
from stackroom.search.parse.question import Question
from stackroom.search.retrieve.candidates import Candidate, is_nearly_as_good
from stackroom.storage.catalog.records import DocumentRecord, name_words
from stackroom.storage.index import Index

_version_word = re.compile(
    r"\b(v|ver|version|rev|r)?\d+\b|\b(copy|of|final|draft|old|new|backup|bak|signed|kopie|copie)\b"
)
_PASSAGES_COMPARED = 200
_SHORTEST_PASSAGE = 40  # characters; a shorter one may be the same by chance


def is_repeat(index: Index, later: Candidate, earlier: Candidate) -> bool:
    """Whether they are the same passage, in two versions of one file."""
    if later.passage.text != earlier.passage.text or len(later.passage.text) < _SHORTEST_PASSAGE:
        return False
    name = _plain_name(later.document)
    if name and name == _plain_name(earlier.document):
        return True
    one, other = _texts(index, later.document), _texts(index, earlier.document)
    return len(one & other) > max(len(one), len(other)) / 2


def only_quotes(later: Candidate, earlier: Candidate, question: Question) -> bool:
    """Whether the later is a reply that matches only by quoting what its thread has shown."""
    if not later.is_quoted_history or later.pin:
        return False
    if thread_of(later.document.title) != thread_of(earlier.document.title):
        return False
    return question.matched(later.passage.text) <= question.matched(earlier.passage.with_trail())


def with_originals_first(
    groups: list[list[Candidate]], question: Question
) -> Iterator[list[Candidate]]:
    """Each document's candidates in order, but a mail takes the place of a reply that quotes it."""
    waiting = groups[::-1]
    while waiting:
        group = waiting.pop()
        for other in reversed(waiting) if group[0].is_quoted_history else ():
            if not other[0].is_quoted_history and only_quotes(group[0], other[0], question):
                waiting.remove(other)
                yield [other[0]._replace(score=group[0].score), *other[1:]]
                break
        yield group


def adds_nothing(later: Sequence[Candidate], earlier: Sequence[Candidate]) -> bool:
    """Whether all the good passages of the later hit are good passages of the earlier one too."""
    return _words(later[0]) == _words(earlier[0]) and _good_ones(later) <= set(map(_words, earlier))


def _good_ones(passages: Sequence[Candidate]) -> set[str]:
    return {_words(each) for each in passages if is_nearly_as_good(each, passages[0])}


def _words(candidate: Candidate) -> str:
    return " ".join(candidate.passage.text.split())


def _plain_name(document: DocumentRecord) -> list[str]:
    """The words of its name, without those that tell versions apart."""
    return re.findall(r"\w+", _version_word.sub(" ", name_words(document.source).lower()))


def _texts(index: Index, document: DocumentRecord) -> set[str]:
    passages = islice(index.shown_passages(document.id), _PASSAGES_COMPARED)
    return {passage.text for _, passage in passages}
