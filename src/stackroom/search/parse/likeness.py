"""Turns a request for the files like a given one into a search for that file's telling words."""

import math
from collections import Counter
from itertools import islice

from stackroom.request import SearchRequest
from stackroom.search.parse.words import tokens_of
from stackroom.storage.catalog.records import DocumentRecord
from stackroom.storage.index import Index
from stackroom.text.language import detect, stop_word_in
from stackroom.text.terms import Role, forms

_PASSAGES_READ = 40  # spread evenly over the file
_WORDS_WEIGHED = 1500
_WORDS_KEPT = 40


def with_words_of(index: Index, model: DocumentRecord, request: SearchRequest) -> SearchRequest:
    """They become the query, or else one more wording of it."""
    words = _telling_words(index, model) or model.source
    query, *also = *request.wordings, words
    filters = request.filters._replace(like=model.source)
    return request._replace(query=query, also=tuple(also), filters=filters)


def _telling_words(index: Index, model: DocumentRecord) -> str:
    """Those that it uses often and few files use, in the order in which it first does."""
    step = math.ceil(model.passages / _PASSAGES_READ) or 1
    passages = islice(index.shown_passages(model.id), 0, None, step)
    text = "\n".join([model.title, *(passage.text for _, passage in passages)])
    language, segments = detect(text), index.keywords.snapshot().segments
    counts = Counter(
        word.lower()
        for word, role in tokens_of(text)
        if role is Role.WORD
        and len(word) > 1
        and not word[0].isdigit()
        and language not in stop_word_in(word.lower())
    )

    def weight(word: str, count: int) -> float:
        holders = max(map(segments.frequency, forms(word, Role.WORD, language)), default=0)
        # A word that no other file has still counts towards the meaning.
        rarity = segments.rarity(holders if holders > 1 else segments.entries // 2)
        return (1 + math.log(count)) * rarity

    weighed = sorted(counts.most_common(_WORDS_WEIGHED), key=lambda each: -weight(*each))
    kept = {word for word, _ in weighed[:_WORDS_KEPT]}
    return " ".join(word for word in counts if word in kept)
