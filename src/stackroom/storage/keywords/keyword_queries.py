"""The fields of the keyword indexes, and the queries that can be made of them."""

from collections.abc import Sequence
from functools import lru_cache
from typing import NamedTuple

import tantivy
from tantivy import Occur, Query

from stackroom.parts import FileFilter


def _schema(text_has: str) -> tantivy.Schema:
    builder = tantivy.SchemaBuilder()
    builder.add_unsigned_field("id", indexed=True, fast=True)
    builder.add_unsigned_field("segment", indexed=True)
    # The terms arrive analysed.
    builder.add_text_field("text", tokenizer_name="whitespace", index_option=text_has)
    builder.add_unsigned_field("length", fast=True)  # how many those are
    builder.add_text_field("name", tokenizer_name="raw", index_option="basic")  # a whole title
    # What identifies a document: the terms of its names, and those of a long one's first lines.
    builder.add_text_field("identity", tokenizer_name="whitespace", index_option="basic")
    builder.add_text_field("opening", tokenizer_name="whitespace", index_option="basic")
    builder.add_text_field("language", tokenizer_name="raw", index_option="basic")
    # The terms that may be compounds, kept apart so that they can be listed quickly.
    builder.add_text_field("long", tokenizer_name="whitespace", index_option="basic")
    return builder.build()


SCHEMA = _schema("position")
SCHEMA_OF_SEGMENTS = _schema("freq")  # in which no phrase is looked for
VERSION = 3  # of the fields and the terms; an index is kept under it
_MOST_LOOKED_UP_SINGLY = 64


class Sought(NamedTuple):
    term: str
    boost: float


# What to score by. An entry's score is a sum over the groups, of its best score within each.
Ranking = Sequence[Sequence[Sought]]


def term(text: str) -> Query:
    return Query.term_query(SCHEMA, "text", text, index_option="freq")


def phrase(terms: Sequence[str], slop: int = 0) -> Query:
    """These terms in order, with at most `slop` others among them."""
    return Query.phrase_query(SCHEMA, "text", list(terms), slop)


def named(name: str) -> Query:
    """Documents with this title, alias or file name, or passages of code that define it."""
    return Query.term_query(SCHEMA, "name", name, "basic")


def worth(field: str, text: str, weight: float) -> Query:
    """Gives this score to the entries that have the term in the field."""
    return Query.const_score_query(Query.term_query(SCHEMA, field, text, "basic"), weight)


def best_of(queries: Sequence[Query]) -> Query:
    return queries[0] if len(queries) == 1 else Query.disjunction_max_query(list(queries))


def nearly_named(name: str) -> Query:
    """As `named`, allowing one slip of the keyboard."""
    return Query.fuzzy_term_query(SCHEMA, "name", name, 1)


def any_of(queries: Sequence[Query]) -> Query:
    return Query.boolean_query([(Occur.Should, query) for query in queries])


def all_of(queries: Sequence[Query]) -> Query:
    return Query.boolean_query([(Occur.Must, query) for query in queries])


def restricted(query: Query, restriction: Query, occur: Occur = Occur.Must) -> Query:
    """The restriction decides what matches, and adds nothing to the score."""
    return Query.boolean_query([(Occur.Must, query), (occur, unscored(restriction))])


def unscored(query: Query) -> Query:
    return Query.const_score_query(query, 0)


def filtered(query: Query, where: FileFilter | None) -> Query:
    if where is None:
        return query
    occur = Occur.MustNot if where.exclude else Occur.Must
    return restricted(query, _filter_query(where.files), occur)


def in_segments(segments: Sequence[int]) -> Query:
    return _among("segment", segments)


def with_ids(ids: Sequence[int]) -> Query:
    return _among("id", ids)


def _among(field: str, numbers: Sequence[int]) -> Query:
    """Tantivy's query for a set has a fixed cost that is far above that of a few terms."""
    if not 0 < len(numbers) <= _MOST_LOOKED_UP_SINGLY:
        return Query.term_set_query(SCHEMA, field, numbers)
    each = [Query.term_query(SCHEMA, field, number, "basic") for number in numbers]
    return Query.const_score_query(any_of(each), 1)


@lru_cache(maxsize=8)
def _filter_query(segments: frozenset[int]) -> Query:
    return in_segments(list(segments))
