"""Finds how the files write a long number, such as that of an account or a telephone.

One file has `020 7946 0958`, another `02079460958`, and people type either. The index holds each
group of digits as a word, so it is asked for ever longer phrases until they spell the number.
"""

import re
from collections.abc import Iterator

from stackroom.storage.keywords.keyword_queries import phrase, term
from stackroom.storage.keywords.keywords import Snapshot
from stackroom.text.terms import Role, forms

# Groups that hold a digit, with perhaps a bank's code between two of them.
_number = re.compile(
    r"\b[A-Z]{0,4}\d[A-Z\d]*(?:(?:\s[A-Z]{4})?[\s./()-]{1,2}\d[A-Z\d]*)*(?!\w)", re.IGNORECASE
)
_years_or_a_date = re.compile(
    r"([A-Z]{0,2}(19|20)\d\d\D*)+|\d{4}(\W\d\d?){2}|(\d\d?\W){2}\d{4}", re.IGNORECASE
)
_FEWEST_DIGITS = 7
_LONGEST_NUMBER = 34  # that of an international bank account
_LONGEST_GROUP = 10
_MOST_NUMBERS = 3
_MOST_LOOKS = 300  # for one number


def is_a_long_number(text: str) -> bool:
    return _long_numbers_in(text) == [text.strip("+( ")]


def groupings_in_files(text: str, snapshot: Snapshot) -> dict[str, list[str]]:
    """For each long number in the text that some file holds, the ways in which files write it."""
    found = {
        number: list(_groupings(re.sub(r"\W", "", number), snapshot))
        for number in _long_numbers_in(text)[:_MOST_NUMBERS]
    }
    return {number: groupings for number, groupings in found.items() if groupings}


def _long_numbers_in(text: str) -> list[str]:
    return [
        number
        for number in _number.findall(text)
        if _FEWEST_DIGITS <= sum(map(str.isdigit, number)) <= _LONGEST_NUMBER
        and not _years_or_a_date.fullmatch(number)
    ]


def _groupings(number: str, snapshot: Snapshot) -> Iterator[str]:
    if _is_held([number], snapshot):
        yield number
    beginnings: list[list[str]] = [[]]
    for _ in range(_MOST_LOOKS // _LONGEST_GROUP):
        if not beginnings:
            return
        groups = beginnings.pop()
        rest = number[sum(map(len, groups)) :]
        if not rest and len(groups) > 1:
            yield " ".join(groups)
        sizes = range(1, min(len(rest), _LONGEST_GROUP) + 1)
        longer = ([*groups, rest[:size]] for size in sizes)
        beginnings += [each for each in longer if _is_held(each, snapshot)]


def _is_held(groups: list[str], snapshot: Snapshot) -> bool:
    terms = [forms(group, Role.WORD, snapshot.languages[0])[0] for group in groups]
    if not snapshot.passages.frequency(terms[-1]):
        return False
    return bool(snapshot.passages.matching(phrase(terms) if groups[1:] else term(terms[0]), 1))
