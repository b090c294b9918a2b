"""Puts the document or passage that a correction names first, whatever the scores say."""

from collections.abc import Sequence
from functools import partial

from stackroom.corrections.rules import Rule
from stackroom.corrections.spots import passages_at
from stackroom.parts import FileFilter
from stackroom.search.retrieve.candidates import Candidate, Match, Pin
from stackroom.search.score.scorer import Ranking
from stackroom.search.select.opening import opening_of
from stackroom.search.select.passages import PassageChooser
from stackroom.search.select.rewordings import RuleChooser


def with_pin(
    ranking: Ranking, rules: Sequence[Rule], where: FileFilter | None, passages: PassageChooser
) -> Ranking:
    """The same ranking, unless one of the rules is for this question."""
    rules = [rule for rule in rules if _applies(rule, where)]
    if not rules:
        return ranking
    index, (question, query_vector) = passages.index, ranking.wordings[0]
    best = next(iter(ranking.candidates), None)
    cosine_to = partial(passages.parser.cosine, query_vector)
    rule = RuleChooser(index, question, best, cosine_to).choose(rules)
    if not rule or not rule.document:
        return ranking

    document, spot = rule.document, rule.correction.spot
    others = [each for each in ranking.candidates if each.document.id != document.id]
    own = [each for each in ranking.candidates if each.document.id == document.id]
    own = own or passages.rank_within(document, ranking.wordings)
    unmatched = [Match()] * len(ranking.wordings)
    at_spot = passages_at(spot, index, document) if spot else {}
    if spot and at_spot:
        ranked = {each.id: each for each in own}
        named = [
            ranked.get(id) or Candidate(id, document, at_spot[id], unmatched) for id in at_spot
        ]
        if not spot.first_line:  # on a whole page, those that match best come first
            named.sort(key=lambda each: -question.coverage(each.passage))
        best_score = max((each.score for each in own), default=0)
        pinned = [each._replace(score=best_score, pin=Pin.PASSAGE) for each in named]
    else:
        own = own or list(filter(None, [opening_of(index, document)]))
        pinned = [each._replace(pin=Pin.DOCUMENT) for each in own]
    return ranking._replace(candidates=pinned + others)


def _applies(rule: Rule, where: FileFilter | None) -> bool:
    if rule.first_segment is None:
        return False
    return where is None or where.allows(rule.first_segment)
