"""Tells what a query asks from what only says where to look.

In "in the Acme agreement, who may terminate?", the first clause picks the document. Left in, it
would pick that document's title page too.
"""

import re
from collections.abc import Collection
from dataclasses import dataclass, replace
from functools import cached_property

from stackroom.search.parse.question import Question
from stackroom.search.parse.words import Word
from stackroom.storage.catalog.records import DocumentRecord, PassageRecord

# The ends of sentences and the like are tried first, and then the weaker breaks too.
_STRONG_BREAK = r"[;\n；。]|(?<=[?!？])\s|(?<=\w{4})\.\s"
_BREAKS = re.compile(_STRONG_BREAK), re.compile(rf"{_STRONG_BREAK}|[,:]\s|[，、：]|\s[-–—]\s")
_LONGEST_QUERY = 600  # a pasted text names no document
_TITLE_LINE = 120  # characters of the first line, which stands in for a missing title
_LEAST_NAMING_SHARE = 0.2
_MOST_OTHER_WORDS = 1  # in a clause that only points, such as the "consider" of "consider X"


@dataclass
class Focus:
    """One question, as it bears on the passages of one document."""

    question: Question
    document: DocumentRecord
    opening: PassageRecord

    def is_just_the_name(self) -> bool:
        own_names = self.question.matched("\n".join(self.document.names()))
        return bool(own_names) and own_names == set(self.question.words)

    def without_pointers(self) -> str | None:
        """The text without the clauses that point to the document; None if there are none."""
        if len(self.question.text) > _LONGEST_QUERY:
            return None
        for separator in _BREAKS:
            parts = list(filter(None, map(str.strip, separator.split(self.question.text))))
            if len(parts) < 2:
                continue
            clauses = {part: self.question.words_in(part) for part in parts}
            shares = {part: self._naming_share(words) for part, words in clauses.items() if words}
            least = max(_LEAST_NAMING_SHARE, 2 * min(shares.values(), default=1))
            kept = [
                clause
                for clause, words in clauses.items()
                if shares.get(clause, 0) < least or not self._only_points(words)
            ]
            if len(kept) < len(clauses):
                return " ".join(kept)
        return None

    def without_names(self) -> Question | None:
        """The question without the words of the document's names; None if that changes nothing.

        Its text loses them too, but may then make little sense.
        """
        words = [word for word in self.question.words if word not in self._in_names]
        if len(words) == len(self.question.words) or not any(word.terms for word in words):
            return None
        pieces = self.question.text.split()
        text = " ".join(piece for piece in pieces if not self._is_all_names(piece))
        return replace(self.question, text=text, words=words)

    @cached_property
    def _in_names(self) -> frozenset[Word]:
        document = self.document
        title = document.title or self.opening.text.partition("\n")[0]
        names = [document.source, document.aliases, document.tags]
        if document.title or len(title) <= _TITLE_LINE:
            names.append(title)
        return self.question.matched("\n".join(names))

    @cached_property
    def _in_opening(self) -> frozenset[Word]:
        return self.question.matched(self.opening.text)

    def _is_all_names(self, piece: str) -> bool:
        words = self.question.words_in(piece)
        return bool(words) and words <= self._in_names

    def _is_proper(self, word: Word) -> bool:
        return not word.text.islower() and not self.question.text.startswith(word.text)

    def _naming_share(self, words: Collection[Word]) -> float:
        """The parties to a contract are seldom in its name, but they are in its opening."""
        naming = (
            word
            for word in words
            if word in self._in_names or (word in self._in_opening and self._is_proper(word))
        )
        return sum(word.weight for word in naming) / sum(word.weight for word in words)

    def _only_points(self, words: Collection[Word]) -> bool:
        known = self._in_names | self._in_opening
        others = [word for word in words if word not in known and not self._is_proper(word)]
        return len(others) <= _MOST_OTHER_WORDS
