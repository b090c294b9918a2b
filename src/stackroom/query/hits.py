"""Makes a reply's hits of the passages that were chosen, within the size of a reply."""

import datetime
import math
from collections.abc import Sequence
from dataclasses import replace

from stackroom.query import spending
from stackroom.query.candidates import Candidate
from stackroom.query.passage_choice import Finding
from stackroom.query.ranking import evidence
from stackroom.query.retrieval import Retrieved
from stackroom.query.spending import Showing
from stackroom.results import Hit, HitPassage, Results

# In characters.
_USUAL_REPLY = 3000
_USUAL_HITS = 5
_FOR_EACH_FURTHER_HIT = 350
_FOR_A_LISTED_FILE = 250
_NEARLY_AS_GOOD = 0.15  # of the score, for a passage to be named beside its document's best
_MOST_NAMED = 2


def results_of(findings: Sequence[Finding], found: Retrieved, notes: list[str]) -> Results:
    """Each finding becomes a hit. The notes count against the reply's size."""
    if not findings:
        return Results([], notes)
    scores = _scores(findings, found)
    showings = [
        spending.showings_of(
            finding, chance, [len(_passage(each).label()) for each in finding.passages[:6]]
        )
        for finding, chance in zip(findings, document_chances(findings), strict=True)
    ]

    def results() -> Results:
        return Results(map(_hit, findings, scores, showings), notes)

    size = _USUAL_REPLY + _FOR_EACH_FURTHER_HIT * max(len(findings) - _USUAL_HITS, 0)
    room = size - len(str(results()))
    is_ranked = bool(found.question.text)
    spending.spend(showings, room if is_ranked else _FOR_A_LISTED_FILE * len(findings), is_ranked)
    return results()


def document_chances(findings: Sequence[Finding]) -> list[float]:
    """For each, the chance that it holds the answer. A pinned one counts as the best by far."""
    scores = [finding.ranked.score for finding in findings]
    if findings[0].ranked.pinned and not findings[-1].ranked.pinned:
        scores[0] = max(scores) + spending.DOCUMENT_SCALE
    is_one_document = len({finding.ranked.document.id for finding in findings}) == 1
    return spending.chances_of(
        scores, spending.PASSAGE_SCALE if is_one_document else spending.DOCUMENT_SCALE
    )


def _scores(findings: Sequence[Finding], found: Retrieved) -> list[float]:
    """The best hit's score is the evidence for it, and the others fall off from there."""
    leaders = [finding.ranked for finding in findings]
    best = next((leader for leader in leaders if not leader.pinned), leaders[0])
    top = evidence(best, found.wordings) if found.question.text else 1.0
    return [
        1.0 if leader.pinned else top * math.exp(min(leader.score - best.score, 0))
        for leader in leaders
    ]


def _hit(finding: Finding, score: float, showings: Sequence[Showing]) -> Hit:
    best = finding.passages[0]
    further = [each for each in showings[1:] if each.shown]
    strong = (each for each in finding.passages if _is_nearly_as_good(each, best))
    unshown = dict.fromkeys(str(each.passage.place) for each in strong)
    for candidate in (best, *(each.candidate for each in further)):
        unshown.pop(str(candidate.passage.place), None)
    own = _passage(best)
    return Hit(
        source=best.document.source,
        score=round(score, 3),
        place=own.place,
        headings=own.headings,
        date=_date(best.document.modified),
        snippet=showings[0].text,
        text=own.text,
        line=own.line,
        page=own.page,
        also=tuple(unshown)[:_MOST_NAMED],
        pinned=finding.ranked.pinned,
        passages=tuple(replace(_passage(each.candidate), snippet=each.text) for each in further),
        has_more=len(unshown) > _MOST_NAMED,
    )


def _is_nearly_as_good(other: Candidate, best: Candidate) -> bool:
    """In all, or by its words alone."""
    words, best_words = other.matches[0].passage_bm25, best.matches[0].passage_bm25
    return other.score > best.score - _NEARLY_AS_GOOD or words > best_words * (1 - _NEARLY_AS_GOOD)


def _passage(candidate: Candidate) -> HitPassage:
    place = candidate.passage.place
    return HitPassage(
        place=str(place),
        headings=candidate.passage.trail,
        snippet="",
        text=candidate.passage.text,
        line=place.first_line,
        page=place.page,
    )


def _date(modified: float) -> datetime.date:
    try:
        return datetime.date.fromtimestamp(modified)
    except (OverflowError, OSError, ValueError):
        return datetime.date(1970, 1, 1)
