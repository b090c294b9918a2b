"""A search from end to end: what to look in, what was found, and how it is shown."""

import datetime
import math
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, replace
from functools import partial

from stackroom.corrections.rules import Corrections, Rule
from stackroom.document import Place
from stackroom.errors import PartError, StorageError, UnreadableError
from stackroom.index.catalog import File
from stackroom.index.database import DamagedError
from stackroom.index.store import Store
from stackroom.parts import FileFilter
from stackroom.printable import counted, one_line
from stackroom.query.filters import Filters, Selection, Selector
from stackroom.query.freshness import Freshness
from stackroom.query.pinning import pinning_rule
from stackroom.query.question import Question
from stackroom.query.ranking import Candidate, by_file, evidence, is_doubtful
from stackroom.query.retrieval import Retrieved, Retriever
from stackroom.query.snippets import snippet
from stackroom.results import Hit, Results

_SNIPPET, _SHORTEST_SNIPPET, _PER_HIT = 400, 120, 498  # characters
_NEARLY_AS_GOOD = 0.15  # of the fused score, for a passage to be named beside its file's best


@dataclass
class Search:
    selector: Selector
    retriever: Retriever
    freshness: Freshness
    min_similarity: float | None
    corrections: Corrections

    def run(
        self,
        store: Store,
        query: str,
        limit: int,
        filters: Filters,
        notes: Callable[[], list[str]],
        with_rules: bool = True,
    ) -> tuple[Results, Retrieved]:
        """`notes` are those on the state of the index; they come last, and count against the size of the reply."""
        selection = self.selector.select(store, filters)
        if not selection.files:
            nothing = [f"No indexed file matches {filters.describe()}."] if any(filters) else []
            return Results([], nothing + self._unreadable(store, filters) + notes()), Retrieved(
                Question(query, [], [])
            )
        found = (
            self.retrieve(store, query, limit, selection, with_rules)
            if query
            else _listing(store, selection)
        )
        own = [
            *found.notes,
            *(
                f"Degraded search: {fault}. These hits were found without it."
                for fault in found.faults
            ),
        ]
        one_file = bool(query) and selection.files == 1 and filters.names_file(selection.newest)
        groups = list(self._fresh_groups(found, limit, filters, own, one_file))
        if not groups:
            own += [
                "Nothing matches. Try other words, or fewer filters.",
                *self._unreadable(store, filters),
            ]
        elif query and is_doubtful(_in_order(groups), found.question, found.sense):
            own.append(
                "Nothing matches well; the files may not hold the answer. These are only the nearest."
            )
            own += self._unreadable(store, filters)
        elif not query and selection.files > limit:
            own.append(f"These are the newest {len(groups)} of {counted(selection.files, 'file')}.")
        return _results(groups, found, own + notes()), found

    def _unreadable(self, store: Store, filters: Filters) -> list[str]:
        if not (files := self.selector.unreadable(store, filters)):
            return []
        named = "; ".join(
            f"{file.source} ({one_line((file.reason or '').partition(';')[0], 50)})"
            for file in files[:3]
        )
        return [
            f"{counted(len(files), 'file')} could not be read, and so not searched: {named}{'; …' * bool(files[3:])}"
        ]

    def retrieve(
        self, store: Store, query: str, limit: int, selection: Selection, with_rules: bool = True
    ) -> Retrieved:
        found = self.retriever.retrieve(store, query, selection.where, min(limit, selection.files))
        if (least := self.min_similarity) is not None:
            found.candidates = [
                c for c in found.candidates if c.cosine is None or c.cosine >= least
            ]
        try:
            if with_rules and (rules := self.corrections.current(store)):
                self._pin(store, found, rules, selection.where)
        except DamagedError:
            raise
        except StorageError as error:
            found.notes.append(f"Corrections are not applied: {error}.")
        return found

    def _pin(
        self, store: Store, found: Retrieved, rules: list[Rule], where: FileFilter | None
    ) -> None:
        """It comes last, so that no reranker can undo it."""
        rules = [rule for rule in rules if rule.file and (not where or where.allows(rule.file.id))]
        best, cosine = (
            next(iter(found.candidates), None),
            partial(self.retriever.cosine, found.sense),
        )
        with store.keywords.translating():
            rule = pinning_rule(rules, found.question, best, store.keywords.snapshot(), cosine)
        if rule and (file := rule.file):
            own = [candidate for candidate in found.candidates if candidate.file.id == file.id]
            own = (
                own
                or self.retriever.retrieve(
                    store, found.question.text, FileFilter(frozenset([file.id])), 1
                ).candidates
            )
            own = own or _openings(store, [file])
            others = [candidate for candidate in found.candidates if candidate.file.id != file.id]
            found.candidates = [replace(candidate, pinned=True) for candidate in own] + others

    def _fresh_groups(
        self, found: Retrieved, limit: int, filters: Filters, notes: list[str], one_file: bool
    ) -> Iterator[list[Candidate]]:
        """The passages of each hit, best first, checked against the disk."""
        changed: list[str] = []
        for passages in by_file(found.candidates):
            try:
                fresh = self.freshness.check(passages, found.question)
            except (FileNotFoundError, NotADirectoryError):
                continue
            except (OSError, UnreadableError, PartError):
                changed.append(passages[0].file.source)
                continue
            if fresh and filters.holds_tag(fresh[0].file):
                yield from ([passage] for passage in fresh[:limit]) if one_file else [fresh]
                if not (limit := limit - 1):
                    break
        if changed:
            others = f" and {counted(len(changed) - 1, 'other file')}" if changed[1:] else ""
            notes.append(
                f"Left out {changed[0]}{others}: changed or unreadable since the last indexing."
            )


def _listing(store: Store, selection: Selection) -> Retrieved:
    return Retrieved(Question("", [], []), _openings(store, selection.newest))


def _openings(store: Store, files: Iterable[File]) -> list[Candidate]:
    return [
        Candidate(id, f, record)
        for f in files
        for id, record in store.catalog.passages_of(f.id, 0, 1).items()
    ]


def _in_order(groups: list[list[Candidate]]) -> list[Candidate]:
    return sorted(
        (candidate for group in groups for candidate in group),
        key=lambda c: (not c.pinned, -c.score),
    )


def _results(groups: list[list[Candidate]], found: Retrieved, notes: list[str]) -> Results:
    if not groups:
        return Results([], notes)
    best = next((group[0] for group in groups if not group[0].pinned), groups[0][0])
    top = evidence(best, found.question, found.sense) if found.question.text else 1.0
    hits = [
        _hit(group, 1.0 if group[0].pinned else top * math.exp(min(group[0].score - best.score, 0)))
        for group in groups
    ]
    room = _PER_HIT * max(len(hits), 5) - len(str(Results(hits, notes)))
    size = max(min(room // len(hits), _SNIPPET), _SHORTEST_SNIPPET)
    return Results(
        (replace(hit, snippet=snippet(hit.text, found.question, size)) for hit in hits), notes
    )


def _hit(passages: list[Candidate], score: float) -> Hit:
    best, place = passages[0], passages[0].record.place
    strong = (
        other.record.place for other in passages[1:] if other.score > best.score - _NEARLY_AS_GOOD
    )
    return Hit(
        source=best.file.source,
        score=round(score, 3),
        place=str(place),
        headings=best.record.trail,
        date=_date(best.file.modified),
        snippet="",
        text=best.record.text,
        line=place.first_line,
        page=place.page or None,
        also=_others(place, strong),
        pinned=best.pinned,
    )


def _others(shown: Place, places: Iterable[Place]) -> tuple[str, ...]:
    return tuple(place for place in dict.fromkeys(map(str, places)) if place != str(shown))[:2]


def _date(modified: float) -> datetime.date:
    try:
        return datetime.date.fromtimestamp(modified)
    except (OverflowError, OSError, ValueError):
        return datetime.date(1970, 1, 1)
