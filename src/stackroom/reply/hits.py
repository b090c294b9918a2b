"""Makes the hits of a search or a list from its findings, within the size of a reply."""

import datetime
import math
from collections.abc import Sequence
from dataclasses import replace
from itertools import accumulate

from stackroom.browse.listing import Listing
from stackroom.printable import counted
from stackroom.readers.formats import is_mail
from stackroom.reply import budget
from stackroom.reply.budget import Excerpt
from stackroom.reply.text import label_of
from stackroom.reply.wording import notes_on, way_on
from stackroom.request import MOST_HITS, SearchRequest
from stackroom.results import Hit, HitPassage, Results
from stackroom.search.retrieve.candidates import Candidate, is_nearly_as_good
from stackroom.search.score.evidence import chances_of, evidence, standings
from stackroom.search.search import Answer
from stackroom.search.select.passages import Finding
from stackroom.storage.catalog.records import DocumentRecord, day_of

# In characters.
_USUAL_REPLY = 3000
_USUAL_HITS = 5
_FOR_EACH_FURTHER_HIT = 350
_FOR_A_LISTED_FILE = 250
_LEAST_MARGIN = 20
_MOST_NAMED = 2


def ranked_results(answer: Answer, offset: int, health_notes: list[str]) -> Results:
    notes = notes_on(answer.caveats) + health_notes
    page = answer.findings[offset:]
    if not page:
        return Results([], notes)
    hits = _hits(page, _scores(answer)[offset:], notes, offset, is_ranked=True)
    return Results(hits, notes, offset=offset)


def listed_results(listing: Listing, request: SearchRequest, health_notes: list[str]) -> Results:
    findings, total, next_offset, caveats = listing
    notes = notes_on(caveats) + health_notes
    if total is None:
        return Results([], notes, total=0)
    notes.append(f"{counted(total, 'file')} in all, newest first.{way_on(request, next_offset)}")
    if not findings or min(request.limit, total) > MOST_HITS:
        hits = [bare_hit(finding.ranked.document) for finding in findings]
    else:
        hits = _hits(findings, [1.0] * len(findings), notes, request.offset, is_ranked=False)
    return Results(hits, notes, offset=request.offset, total=total, next_offset=next_offset)


def _hits(
    findings: Sequence[Finding],
    scores: Sequence[float],
    notes: list[str],
    offset: int,
    is_ranked: bool,
    margin: int = 0,
) -> list[Hit]:
    """One for each finding. The notes count against the reply's size."""
    excerpts = [
        budget.excerpts_of(finding, chance, lambda candidate: label_of(_passage(candidate)))
        for finding, chance in zip(findings, chances_of([f.ranked for f in findings]), strict=True)
    ]
    without_text = Results(map(_hit, findings, scores, excerpts), notes, offset=offset)
    room = reply_size(len(findings)) - len(str(without_text)) - margin
    if not is_ranked:
        room = min(room, _FOR_A_LISTED_FILE * len(findings))
    budget.spend(excerpts, room, is_ranked)
    hits = list(map(_hit, findings, scores, excerpts))
    # What a hit's first line names depends on what is shown below it, so that line may have grown.
    excess = len(str(Results(hits, notes, offset=offset))) - reply_size(len(findings))
    if excess > 0 and room > 0:
        return _hits(
            findings, scores, notes, offset, is_ranked, margin + max(excess, _LEAST_MARGIN)
        )
    return hits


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


def _scores(answer: Answer) -> list[float]:
    """The best hit's score is the evidence for it, and the others fall off from there."""
    leaders = [finding.ranked for finding in answer.findings]
    standing = standings(leaders)
    best = next((at for at, leader in enumerate(leaders) if not leader.pin), 0)
    top = evidence(leaders[best], answer.ranking.wordings)
    scores = [
        1.0 if leader.pin else top * math.exp(min(own - standing[best], 0))
        for leader, own in zip(leaders, standing, strict=True)
    ]
    return list(accumulate(scores, min))  # a refill may have shifted the scale a little


def _hit(finding: Finding, score: float, excerpts: Sequence[Excerpt]) -> Hit:
    best = finding.passages[0]
    further = [each for each in excerpts[1:] if each.shown]
    strong = (each for each in finding.passages if is_nearly_as_good(each, best))
    unshown = dict.fromkeys(str(each.passage.place) for each in strong)
    for candidate in (best, *(each.candidate for each in further)):
        unshown.pop(str(candidate.passage.place), None)
    own = _passage(best)
    shown = [best, *(each.candidate for each in further)]
    return Hit(
        source=best.document.source,
        score=round(score, 3),
        place=own.place,
        headings=own.headings,
        date=datetime.date.fromisoformat(day_of(best.document.modified)),
        dated=best.document.dated,
        same_in=finding.same_in,
        recognised=any(each.passage.is_recognised for each in shown),
        snippet=excerpts[0].text,
        text=own.text,
        line=own.line,
        page=own.page,
        also=tuple(unshown)[:_MOST_NAMED],
        pinned=bool(finding.ranked.pin),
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
