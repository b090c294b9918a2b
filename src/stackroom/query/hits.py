"""Makes a reply's hits of the passages that were chosen, within the size of a reply."""

import datetime
import math
from dataclasses import replace

from stackroom.query.candidates import Candidate
from stackroom.query.ranking import evidence
from stackroom.query.retrieval import Retrieved
from stackroom.query.snippets import snippet
from stackroom.results import Hit, Results

# In characters.
_LONGEST_SNIPPET = 400
_SHORTEST_SNIPPET = 120
_ROOM_FOR_A_HIT = 498
_NEARLY_AS_GOOD = 0.15  # of the score, for a passage to be named beside its document's best
_MOST_NAMED = 2


def results_of(groups: list[list[Candidate]], found: Retrieved, notes: list[str]) -> Results:
    """Each group becomes a hit. The notes count against the reply's size."""
    if not groups:
        return Results([], notes)
    hits = [_hit(group, score) for group, score in zip(groups, _scores(groups, found), strict=True)]
    room = _ROOM_FOR_A_HIT * max(len(hits), 5) - len(str(Results(hits, notes)))
    size = max(min(room // len(hits), _LONGEST_SNIPPET), _SHORTEST_SNIPPET)
    shown = (replace(hit, snippet=snippet(hit.text, found.question, size)) for hit in hits)
    return Results(shown, notes)


def _scores(groups: list[list[Candidate]], found: Retrieved) -> list[float]:
    """The best hit's score is the evidence for it, and the others fall off from there."""
    leaders = [group[0] for group in groups]
    best = next((leader for leader in leaders if not leader.pinned), leaders[0])
    top = evidence(best, found.question, found.query_vector) if found.question.text else 1.0
    return [
        1.0 if leader.pinned else top * math.exp(min(leader.score - best.score, 0))
        for leader in leaders
    ]


def _hit(group: list[Candidate], score: float) -> Hit:
    best = group[0]
    place = best.passage.place
    strong = (other for other in group[1:] if other.score > best.score - _NEARLY_AS_GOOD)
    other_places = dict.fromkeys(str(other.passage.place) for other in strong)
    other_places.pop(str(place), None)
    return Hit(
        source=best.document.source,
        score=round(score, 3),
        place=str(place),
        headings=best.passage.trail,
        date=_date(best.document.modified),
        snippet="",
        text=best.passage.text,
        line=place.first_line,
        page=place.page,
        also=tuple(other_places)[:_MOST_NAMED],
        pinned=best.pinned,
    )


def _date(modified: float) -> datetime.date:
    try:
        return datetime.date.fromtimestamp(modified)
    except (OverflowError, OSError, ValueError):
        return datetime.date(1970, 1, 1)
