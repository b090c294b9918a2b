"""Scores by BM25 as if the index held only the entries that may be seen.

BM25 needs three statistics: how many entries there are, their mean length, and how many hold each
term. Tantivy counts hidden and deleted entries too, so their words would show in the order of the
hits. Where its statistics are not ours, its score for each term is converted to ours.
"""

import json
import math
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import AbstractContextManager
from functools import cached_property
from typing import Any, NamedTuple

import tantivy
from tantivy import Query

from stackroom.parts import FileFilter
from stackroom.storage.keywords import keyword_queries as queries
from stackroom.storage.keywords.keyword_queries import Ranking, Sought

_K1, _B = 1.2, 0.75  # tantivy's, and the usual ones
_LONGEST_EXACT_LENGTH = 24
_MOST_RESCORED = 2000
_LARGE_INDEX = 10_000  # entries
_NEARLY = 0.005


def rarity_among(entries: int, holders: int) -> float:
    """BM25's inverse document frequency."""
    return math.log(1 + (max(entries - holders, 0) + 0.5) / (holders + 0.5))


class _Statistics(NamedTuple):
    entries: int
    mean_length: float

    def rarity(self, frequency: int) -> float:
        return rarity_among(self.entries, frequency)

    def damping(self, length: int) -> float:
        """A term that occurs `n` times in an entry earns `n / (n + damping)` of its most."""
        return _K1 * (1 - _B + _B * _as_tantivy_stores(length) / self.mean_length)


class _Entry(NamedTuple):
    id: int
    length: int
    score: float


class Bm25:
    """One of the two indexes, as of one commit.

    `seen` filters its statistics. To filter what is found, give each call a `where`.
    """

    def __init__(
        self,
        searcher: tantivy.Searcher,
        seen: FileFilter | None,
        own_errors: Callable[[], AbstractContextManager[None]],
    ) -> None:
        self._searcher = searcher
        self._seen = seen
        self._own_errors = own_errors
        self._tantivys: _Statistics | None = None
        self._frequencies: dict[tuple[str, str], int] = {}  # only of terms that the index has

    def best(
        self,
        ranking: Ranking,
        limit: int,
        where: FileFilter | None = None,
        required: Query | None = None,
    ) -> dict[int, float]:
        """The ids that score highest, best first, with their scores.

        Given what is `required`, those that match it count, even with a score of 0.
        """
        query = queries.filtered(self._query(ranking, required), where)
        tantivys = self._other_statistics(ranking)
        if not tantivys or self._has_nearly_our_length(tantivys):
            return {entry.id: entry.score for entry in self._search(query, limit)}
        # The query has our rarities, but tantivy's mean length. Ours adds no more than this factor.
        most_gain = max(self._ours.mean_length / tantivys.mean_length, 1)
        depth = 2 * limit
        while True:
            entries = self._search(query, depth)
            scores = self._converted(ranking, [entry.id for entry in entries])
            best = sorted(scores.items(), key=lambda pair: -pair[1])[:limit]
            is_sure = len(entries) < depth or entries[-1].score * most_gain <= best[-1][1]
            if is_sure or depth >= _MOST_RESCORED:
                return dict(best)
            depth *= 4

    def scores(self, ranking: Ranking, ids: Sequence[int]) -> dict[int, float]:
        """The scores of these ids. One that does not match may be left out."""
        if not ids or not ranking:
            return {}
        tantivys = self._other_statistics(ranking)
        if tantivys and not self._has_nearly_our_length(tantivys):
            return self._converted(ranking, ids)
        query = queries.restricted(self._query(ranking), queries.with_ids(ids))
        return {entry.id: entry.score for entry in self._search(query, len(ids))}

    def nearness(
        self, pairs: Sequence[tuple[str, str]], slop: int, ids: Sequence[int]
    ) -> dict[int, float]:
        """Scores these ids for each pair of terms that they hold with at most `slop` between.

        A pair counts once, since tantivy's count of it depends on which of its terms is rarer.
        """
        weighted = [
            Query.const_score_query(queries.phrase(pair, slop), sum(map(self._our_rarity, pair)))
            for pair in pairs
        ]
        query = queries.restricted(queries.any_of(weighted), queries.with_ids(ids))
        entries = self._search(query, len(ids)) if pairs and ids else []
        return {id: (_K1 + 1) * score / (1 + self._ours.damping(n)) for id, n, score in entries}

    def shares(self, term: str, among: Query, limit: int) -> dict[int, float]:
        """The entries that hold the term, each with its score for a rarity of 1."""
        self._other_statistics([[Sought(term, 1)]])
        tantivys = self._tantivys or self._ours
        their_most = (_K1 + 1) * self._tantivys_rarity(term, tantivys)
        shares = {}
        for id, length, score in self._search(queries.restricted(queries.term(term), among), limit):
            share = min(score / their_most, 1)
            change = self._ours.damping(length) / tantivys.damping(length)
            shares[id] = (_K1 + 1) * share / (share + (1 - share) * change)
        return shares

    def fixed_scores(self, query: Query, limit: int, where: FileFilter | None) -> dict[int, float]:
        """For a query whose scores need no statistics. The best come first."""
        entries = self._search(queries.filtered(query, where), limit)
        return {entry.id: entry.score for entry in entries}

    def matching(
        self, required: Query, limit: int, where: FileFilter | None = None, ranking: Ranking = ()
    ) -> list[int]:
        """Some ids that match, roughly in the order of the ranking. It is quicker than `best`."""
        query = queries.filtered(self._query(ranking, required), where)
        return [entry.id for entry in self._search(query, limit)]

    def matching_among(self, required: Query, ids: Sequence[int]) -> set[int]:
        among = queries.all_of([required, queries.with_ids(ids)])
        return set(self.matching(among, len(ids))) if ids else set()

    def frequency(self, text: str, field: str = "text") -> int:
        """How many entries hold a term."""
        if (text, field) not in self._frequencies:
            with self._own_errors():
                if self._searcher.doc_freq(field, text):
                    self._frequencies[text, field] = self._count_holders(text, field)
        return self._frequencies.get((text, field), 0)

    @property
    def entries(self) -> int:
        return self._ours.entries

    def rarity(self, frequency: int) -> float:
        return self._ours.rarity(frequency)

    def terms(self, field: str) -> list[str]:
        """The commonest first."""
        with self._own_errors():
            counted = self._searcher.terms_with_prefix(field, "", self._all_seen)
        return [term for term, count in counted if count]

    @cached_property
    def _all_seen(self) -> Query:
        return queries.filtered(Query.all_query(), self._seen)

    @cached_property
    def _ours(self) -> _Statistics:
        with self._own_errors():
            lengths = self._searcher.aggregate(
                self._all_seen, {"it": {"stats": {"field": "length"}}}
            )
        return _Statistics(lengths["it"]["count"], lengths["it"]["avg"] or 1)

    def _count_holders(self, text: str, field: str) -> int:
        is_different = field != "text" or self._other_statistics([[Sought(text, 1)]])
        if self._tantivys and not is_different:  # they are known, and nothing is hidden or deleted
            return self._searcher.doc_freq(field, text)
        holders = Query.term_query(queries.SCHEMA, field, text, "basic")
        result: Any = self._searcher.search(queries.filtered(holders, self._seen), 1, count=True)
        return int(result.count)

    def _other_statistics(self, ranking: Ranking) -> _Statistics | None:
        """Tantivy's, unless they are ours."""
        terms = (sought.term for group in ranking for sought in group)
        self._tantivys = self._tantivys or self._explained(terms)
        theirs, ours = self._tantivys, self._ours
        if theirs and theirs.entries == ours.entries:
            return (
                None if math.isclose(theirs.mean_length, ours.mean_length, rel_tol=1e-6) else theirs
            )
        return theirs

    def _explained(self, terms: Iterable[str]) -> _Statistics | None:
        """Tantivy tells its statistics only when it explains a score, which needs a match."""
        with self._own_errors():
            for query in map(queries.term, terms):
                for _, address in self._searcher.search(query, 1, count=False).hits:
                    explanation = json.loads(query.explain(self._searcher, address).to_json())
                    facts = dict(_facts_in(explanation))
                    return _Statistics(round(facts["N"]), facts["avgdl"])
        return None

    def _has_nearly_our_length(self, tantivys: _Statistics) -> bool:
        """Converting is slow in a large index, where a few edits hardly move the mean length."""
        is_close = math.isclose(tantivys.mean_length, self._ours.mean_length, rel_tol=_NEARLY)
        return is_close and self._seen is None and self._ours.entries > _LARGE_INDEX

    def _query(self, ranking: Ranking, required: Query | None = None) -> Query:
        tantivys = self._other_statistics(ranking)

        def boosted(sought: Sought) -> Query:
            boost = sought.boost
            if tantivys:
                boost *= self._our_rarity(sought.term) / self._tantivys_rarity(
                    sought.term, tantivys
                )
            return Query.boost_query(queries.term(sought.term), boost)

        groups = [list(map(boosted, group)) for group in ranking]
        query = queries.any_of(list(map(queries.best_of, groups)))
        if required is None:
            return query
        return queries.restricted(queries.any_of([query, queries.unscored(required)]), required)

    def _converted(self, ranking: Ranking, ids: Sequence[int]) -> dict[int, float]:
        """The scores of these ids by our statistics, in the order of the ids."""
        scores = dict.fromkeys(ids, 0.0)
        among = queries.with_ids(ids)
        for group in ranking if ids else ():
            best_in_group: dict[int, float] = {}
            for term, boost in group:
                weight = self._our_rarity(term) * boost
                for id, share in self.shares(term, among, len(ids)).items():
                    best_in_group[id] = max(best_in_group.get(id, 0), weight * share)
            for id, score in best_in_group.items():
                scores[id] += score
        return scores

    def _our_rarity(self, term: str) -> float:
        return self.rarity(self.frequency(term))

    def _tantivys_rarity(self, term: str, tantivys: _Statistics) -> float:
        with self._own_errors():
            return tantivys.rarity(self._searcher.doc_freq("text", term))

    def _search(self, query: Query, limit: int) -> list[_Entry]:
        with self._own_errors():
            hits = self._searcher.search(query, limit, count=False).hits
            addresses = [address for _, address in hits]
            ids = self._searcher.fast_field_values("id", addresses)
            lengths = self._searcher.fast_field_values("length", addresses)
        rows = zip(ids, lengths, hits, strict=True)
        return [_Entry(int(id or 0), int(length or 0), score) for id, length, (score, _) in rows]


def _as_tantivy_stores(length: int) -> int:
    """It has one byte for a length, so of what lies above the exact ones it keeps four bits."""
    excess = max(length - _LONGEST_EXACT_LENGTH, 0)
    dropped_bits = max(excess.bit_length() - 4, 0)
    return length - excess % (1 << dropped_bits)


def _facts_in(explanation: dict[str, Any]) -> Iterator[tuple[str, float]]:
    """Each number in it, under the symbol that its description starts with."""
    yield explanation["description"].partition(",")[0], explanation["value"]
    for detail in explanation.get("details", ()):
        yield from _facts_in(detail)
