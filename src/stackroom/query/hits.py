"""Makes a reply's hits of the passages that were chosen, within the size of a reply."""

import datetime
import math
from collections.abc import Sequence
from dataclasses import replace

from stackroom.query import spending
from stackroom.query.candidates import Candidate, is_nearly_as_good
from stackroom.query.passage_choice import Finding
from stackroom.query.ranking import evidence
from stackroom.query.retrieval import Retrieved
from stackroom.query.spending import Showing
from stackroom.readers.formats import is_mail
from stackroom.results import Hit, HitPassage, Results
from stackroom.storage.catalog.records import DocumentRecord, day_of

# In characters.
_USUAL_REPLY = 3000
_USUAL_HITS = 5
_FOR_EACH_FURTHER_HIT = 350
_FOR_A_LISTED_FILE = 250
_MOST_NAMED = 2


def results_of(
    findings: Sequence[Finding], found: Retrieved, notes: list[str], offset: int = 0
) -> Results:
    """Each finding becomes a hit. The notes count against the reply's size."""
    if not findings:
        return Results([], notes)
    scores = _scores(findings, found)
    showings = [
        spending.showings_of(
            finding,
            chance,
            [len(_passage(each).label()) for each in finding.passages[: spending.MOST_PASSAGES]],
        )
        for finding, chance in zip(findings, document_chances(findings), strict=True)
    ]

    def results() -> Results:
        return Results(map(_hit, findings, scores, showings), notes, offset=offset)

    room = reply_size(len(findings)) - len(str(results()))
    is_ranked = bool(found.question.text)
    if not is_ranked:
        room = min(room, _FOR_A_LISTED_FILE * len(findings))
    spending.spend(showings, room, is_ranked)
    return results()


def reply_size(hits: int) -> int:
    return _USUAL_REPLY + _FOR_EACH_FURTHER_HIT * max(hits - _USUAL_HITS, 0)


def bare_hit(document: DocumentRecord) -> Hit:
    """Just its name and dates and, since a mail's name says little, its subject."""
    changed = datetime.date.fromisoformat(day_of(document.modified))
    return Hit(
        source=document.source,
        score=1.0,
        place="",
        headings=document.title if is_mail(document.source) else "",
        date=changed,
        dated=document.dated,
        snippet="",
        text="",
        line=1,
    )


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
    strong = (each for each in finding.passages if is_nearly_as_good(each, best))
    unshown = dict.fromkeys(str(each.passage.place) for each in strong)
    for candidate in (best, *(each.candidate for each in further)):
        unshown.pop(str(candidate.passage.place), None)
    own = _passage(best)
    pages = [own.page, *(each.candidate.passage.place.page for each in further)]
    return Hit(
        source=best.document.source,
        score=round(score, 3),
        place=own.place,
        headings=own.headings,
        date=datetime.date.fromisoformat(day_of(best.document.modified)),
        dated=best.document.dated,
        same_in=finding.same_in,
        recognised=any(map(best.document.is_recognised, pages)),
        snippet=showings[0].text,
        text=own.text,
        line=own.line,
        page=own.page,
        also=tuple(unshown)[:_MOST_NAMED],
        pinned=finding.ranked.pinned,
        passages=tuple(replace(_passage(each.candidate), snippet=each.text) for each in further),
        has_more=len(unshown) > _MOST_NAMED,
    )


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
