"""Makes the hits of a search or a list from its findings, within the size of a reply."""

import datetime
import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from itertools import accumulate

from stackroom.browse.listing import Listing
from stackroom.browse.reasons import Reason
from stackroom.caveats import Caveat, HasVersions, Queryable
from stackroom.document import LineKind
from stackroom.printable import counted
from stackroom.readers.formats import can_be_rendered, is_mail
from stackroom.reply import budget
from stackroom.reply.budget import Excerpt
from stackroom.reply.lines import fitted
from stackroom.reply.text import label_of
from stackroom.reply.wording import notes_on, way_on
from stackroom.request import SearchRequest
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
_HINTED_AT = 2  # hits
_ROWS_OF_A_LONG_TABLE = 10  # within one passage
_MORE_LINES = "\n… and more lines"


def ranked_results(
    answer: Answer, offset: int, health_notes: list[str], reasons: Mapping[str, Reason]
) -> Results:
    page = answer.findings[offset:]
    notes = notes_on([*answer.caveats, *_hints(page)]) + health_notes
    if not page:
        return Results([], notes)
    hits = _hits(page, _scores(answer)[offset:], reasons, notes, offset, is_ranked=True)
    return Results(hits, notes, offset=offset)


def listed_results(
    listing: Listing, request: SearchRequest, health_notes: list[str], reasons: Mapping[str, Reason]
) -> Results:
    findings, total, next_offset, caveats = listing
    notes = notes_on(caveats) + health_notes
    if total is None:
        return Results([], notes, total=0)
    notes.append(f"{counted(total, 'file')} in all, newest first.{way_on(request, next_offset)}")
    if listing.is_bare(request):
        hits = [bare_hit(finding.ranked.document) for finding in findings]
    else:
        scores = [1.0] * len(findings)
        hits = _hits(findings, scores, reasons, notes, request.offset, is_ranked=False)
    return Results(hits, notes, offset=request.offset, total=total, next_offset=next_offset)


def _hints(findings: Sequence[Finding]) -> Iterator[Caveat]:
    """What a read can do for the first hits, where searching on would not help."""
    for finding in findings[:_HINTED_AT]:
        best = finding.passages[0]
        is_long = best.passage.layout.count(LineKind.TABLE) > _ROWS_OF_A_LONG_TABLE
        if is_long and has_stated_cells(_hit(finding, 1, [])):
            yield Queryable(best.document.source)
            break
    for finding in findings[:_HINTED_AT]:
        if finding.versions:
            yield HasVersions(finding.sources[0], finding.versions[0])
            break


def has_stated_cells(hit: Hit) -> bool:
    return not hit.recognised and not can_be_rendered(hit.source)


def _hits(
    findings: Sequence[Finding],
    scores: Sequence[float],
    reasons: Mapping[str, Reason],
    notes: list[str],
    offset: int,
    is_ranked: bool,
    margin: int = 0,
) -> list[Hit]:
    """One for each finding. The notes count against the reply's size."""
    size = reply_size(len(findings))
    unshown = dict(reasons)  # in a search within one file, only its first hit has the reason
    own_reasons = [unshown.pop(each.sources[0], None) for each in findings]
    chances = chances_of([each.ranked for each in findings])
    excerpts = [
        [] if reason and reason.stands_alone else budget.excerpts_of(finding, chance, _label)
        for finding, chance, reason in zip(findings, chances, own_reasons, strict=True)
    ]
    bare = Results(map(_hit, findings, scores, excerpts), notes, offset=offset)
    for_each_reason = (size - len(str(bare)) - margin) // len(findings) - len(_MORE_LINES)

    def made() -> list[Hit]:
        hits = map(_hit, findings, scores, excerpts)
        return [_with(*pair, for_each_reason) for pair in zip(hits, own_reasons, strict=True)]

    with_reasons = Results(made(), notes, offset=offset) if any(own_reasons) else bare
    room = size - len(str(with_reasons)) - margin
    if not is_ranked:
        room = min(room, _FOR_A_LISTED_FILE * len(findings))
    if any(excerpts):
        budget.spend(list(filter(None, excerpts)), room, is_ranked)
    hits = made()
    # What a hit's first line names depends on what is shown below it, so that line may have grown.
    excess = len(str(Results(hits, notes, offset=offset))) - size
    if excess > 0 and room > 0:
        margin += max(excess, _LEAST_MARGIN)
        return _hits(findings, scores, reasons, notes, offset, is_ranked, margin)
    return hits


def _with(hit: Hit, reason: Reason | None, room: int) -> Hit:
    if not reason or (not reason.stands_alone and reason.lines[0].text in hit.snippet):
        return hit
    shown = fitted(reason.lines, room)
    if not reason.stands_alone:
        return replace(hit, snippet=f"{shown.text}\n{hit.snippet}".strip())
    hit = replace(shown.shown_in(hit), also=(), has_more=False, headings="")
    return hit if shown.is_whole else replace(hit, snippet=hit.snippet + _MORE_LINES)


def _label(candidate: Candidate) -> str:
    return label_of(_passage(candidate))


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
        versions=finding.versions,
        recognised=any(each.passage.is_recognised for each in shown),
        snippet=excerpts[0].text if excerpts else "",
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
