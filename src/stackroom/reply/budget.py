"""Spends the characters of a reply where the answer is likeliest to be.

Every piece of every passage gets a chance of holding the answer: its document's chance, times its
passage's within the document, times its own within the passage. The best passage is shown whole.
Then whatever adds the most chance for each character is added, until the reply is full.
"""

import math
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from itertools import accumulate
from typing import NamedTuple

from stackroom.reply.snippets import Piece, pieces_of, text_of, with_matching_rows
from stackroom.search.parse.question import Question
from stackroom.search.retrieve.candidates import Candidate
from stackroom.search.score.evidence import chances_of
from stackroom.search.select.passages import Finding

_WEIGHT_OF_WORDS = 3.0  # a piece with all the query's words is e to this power likelier
_LENGTH_POWER = 0.7
_LEAST_CHANCE = 0.015  # for a passage to be shown at all
_LEAST_SHOWN = 200  # characters, below which a piece makes little sense alone
_MOST_PASSAGES = 6  # of one hit
_PAGES = 5
_LEAST_CHANCE_OF_A_PAGE = 0.000001
_FOR_A_PAGE, _MOST_FOR_A_GLIMPSE = 400, 480  # characters
_LONGEST_WHOLE = 1500
INDENT = 4  # for each line, with its line break
_ELLIPSES = 3


@dataclass
class Excerpt:
    """One passage, and how much of it is shown."""

    candidate: Candidate
    chance: float
    questions: Sequence[Question]
    cost_to_open: int  # of the line that names it, unless that is the hit's own
    pieces: list[Piece] = field(default_factory=list)
    chances: list[float] = field(default_factory=list)  # one for each piece
    shown: range = range(0)

    @property
    def text(self) -> str:
        return text_of(self.pieces, self.shown)

    @property
    def cost(self) -> int:
        text = self.text
        return self.cost_to_open + len(text) + INDENT * (text.count("\n") + 1) if text else 0

    def lay_out(self) -> None:
        self.pieces = pieces_of(self.candidate.shown or self.candidate.passage)
        if self.questions:
            self.pieces = with_matching_rows(self.pieces, self.questions)

    def weigh_pieces(self) -> None:
        if self.shown:  # as a whole, so there is nothing to choose
            weights = [1.0] * len(self.pieces)
        elif self.questions:
            matcher = self.questions[0].for_parts_of(self.candidate.passage.text)
            weights = [self._weight(piece, matcher) for piece in self.pieces]
        else:  # with nothing to go by, the start says most
            weights = [len(piece.text) / (at + 1) for at, piece in enumerate(self.pieces)]
        total = sum(weights)
        self.chances = [self.chance * weight / total for weight in weights]

    def _weight(self, piece: Piece, matcher: Question) -> float:
        terms = set(matcher.terms_in(piece.text))
        shares = [question.share_of(terms) for question in self.questions]
        by_words = math.exp(_WEIGHT_OF_WORDS * sum(shares) / len(shares))
        return math.pow(len(piece.text), _LENGTH_POWER) * by_words


class _Step(NamedTuple):
    worth: float  # the chance that it adds, for each character
    shown: range
    cost: int = 0  # as estimated


def excerpts_of(
    finding: Finding, chance: float, label_of: Callable[[Candidate], str]
) -> list[Excerpt]:
    """One for each of the hit's likeliest passages. Nothing is shown of them yet."""
    passages = _likeliest(finding.passages)
    questions = [wording.question for wording in finding.wordings]
    return [
        Excerpt(passage, chance * share, questions, len(label_of(passage)) + INDENT if at else 0)
        for at, (passage, share) in enumerate(zip(passages, chances_of(passages), strict=True))
    ]


def _likeliest(passages: Sequence[Candidate]) -> list[Candidate]:
    """The best few, and the best of each further page until there are enough pages."""
    chosen = []
    pages: set[int | None] = set()
    for at, each in enumerate(passages):
        page = each.passage.place.page
        if at < _MOST_PASSAGES or (page not in pages and len(pages) < _PAGES):
            chosen.append(each)
            pages.add(page)
    return chosen


def _first_on_their_pages(excerpts: Sequence[Excerpt]) -> list[Excerpt]:
    """The best of each of the likeliest pages."""
    by_page: dict[object, Excerpt] = {}
    for excerpt in sorted(excerpts, key=lambda each: -each.chance):
        place = excerpt.candidate.passage.place
        if place.is_on_a_page and excerpt.chance >= _LEAST_CHANCE_OF_A_PAGE:
            by_page.setdefault((excerpt.candidate.document.id, place.page), excerpt)
    return list(by_page.values())[:_PAGES]


def spend(hits: Sequence[Sequence[Excerpt]], room: int, is_ranked: bool) -> None:
    """Sets what is shown. In a list, which is not ranked, all hits are treated alike."""
    best, everything = hits[0][0], [each for hit in hits for each in hit]
    on_pages = _first_on_their_pages(everything) if is_ranked else []
    sure = {id(each) for each in (best, *on_pages)}
    open_to_choice = [
        each for each in everything if each.chance >= _LEAST_CHANCE or id(each) in sure
    ]
    for excerpt in open_to_choice:
        excerpt.lay_out()
    if is_ranked:
        best.shown = range(len(best.pieces))
        if best.cost > min(room - _FOR_A_PAGE * len(on_pages[1:]), _LONGEST_WHOLE):
            best.shown = range(0)
    for excerpt in open_to_choice:
        excerpt.weigh_pieces()
    _discount(best, open_to_choice)
    room -= best.cost
    # A glimpse of a page tells whether to read it, so each of the likeliest gets one.
    for excerpt in on_pages:
        if not excerpt.shown:
            excerpt.shown = _best_step(excerpt, min(room, _MOST_FOR_A_GLIMPSE)).shown
            excerpt.shown = excerpt.shown if excerpt.cost <= room else range(0)
            room -= excerpt.cost

    first_of = {id(each): hit[0] for hit in hits for each in hit}
    steps = {id(each): _best_step(each, room) for each in open_to_choice}
    while True:
        # A hit's own passage must be shown before its further ones.
        ready = [
            each
            for each in open_to_choice
            if first_of[id(each)] is each or first_of[id(each)].shown
        ]
        excerpt = max(ready, key=lambda each: steps[id(each)].worth)
        step, earlier = steps[id(excerpt)], excerpt.shown
        if not step.worth:
            return
        room += excerpt.cost
        excerpt.shown = step.shown
        if excerpt.cost > room:  # there is less room by now, or the estimate was too low
            excerpt.shown = earlier
            room -= excerpt.cost
            steps[id(excerpt)] = _best_step(excerpt, min(room, step.cost - 1))
            continue
        room -= excerpt.cost
        for changed in [excerpt, *_discount(excerpt, open_to_choice)]:
            steps[id(changed)] = _best_step(changed, room)


def _discount(shown: Excerpt, others: Sequence[Excerpt]) -> list[Excerpt]:
    """Neighbouring passages overlap, and a sentence is shown once. Returns those changed."""
    texts = {shown.pieces[at].text for at in shown.shown}
    changed = []
    for other in others:
        if abs(other.candidate.id - shown.candidate.id) == 1:
            pairs = zip(other.pieces, other.chances, strict=True)
            other.chances = [0 if piece.text in texts else chance for piece, chance in pairs]
            changed.append(other)
    return changed


def _best_step(excerpt: Excerpt, room: int) -> _Step:
    """The best way to show more of it, as one unbroken stretch."""
    sizes = (len(piece.text) + (INDENT if piece.before == "\n" else 1) for piece in excerpt.pieces)
    length_to = list(accumulate(sizes, initial=0))
    chance_to = list(accumulate(excerpt.chances, initial=0))
    now = excerpt.shown
    best = _Step(0, now)
    for start, stop in _wider_stretches(now, length_to):
        cost = length_to[stop] - length_to[start] - (length_to[now.stop] - length_to[now.start])
        gain = chance_to[stop] - chance_to[start] - (chance_to[now.stop] - chance_to[now.start])
        header = excerpt.pieces[start].header
        if header and header.start < start and not (now and now.start <= start):
            cost += length_to[min(header.stop, start)] - length_to[header.start]
        if not now:
            cost += excerpt.cost_to_open + INDENT + _ELLIPSES
        if 0 < cost <= room and gain > best.worth * cost + 1e-12:
            best = _Step(gain / cost, range(start, stop), cost)
    return best


def _wider_stretches(now: range, length_to: Sequence[int]) -> Iterator[tuple[int, int]]:
    count = len(length_to) - 1
    if now:
        yield from ((start, now.stop) for start in range(now.start))
        yield from ((now.start, stop) for stop in range(now.stop + 1, count + 1))
        return
    least = min(_LEAST_SHOWN, length_to[-1])
    for start in range(count):
        for stop in range(start + 1, count + 1):
            length = length_to[stop] - length_to[start]
            if length >= least:
                yield start, stop
            if length > 3 * _LEAST_SHOWN:
                break
