"""From ranked passages to what becomes hits. This is the last step that decides what a reply holds.

The selection names segments, and a hidden file that is edited meanwhile gets new ones. So
the gate is asked again here, on the document, before anything is said about it.
"""

from collections.abc import Sequence
from dataclasses import dataclass, field

from stackroom.documents.filters import DocumentTest
from stackroom.request import LONGEST_LIST
from stackroom.search.retrieve.candidates import Candidate, by_document
from stackroom.search.score.evidence import chances_of
from stackroom.search.score.scorer import Ranking
from stackroom.search.select import copies
from stackroom.search.select.freshness import Checked, Freshness
from stackroom.search.select.passages import Finding, PassageChooser
from stackroom.storage.catalog.records import DocumentRecord
from stackroom.storage.index import Index

_CHANCE_WORTH_A_SECOND_LOOK = 0.2
_MOST_COPIES = 200  # of one hit


@dataclass
class HitChooser:
    """Chooses the hits of one search."""

    index: Index
    passages: PassageChooser
    freshness: Freshness
    may_be_shown: DocumentTest
    checked: Checked
    _looked_into: dict[int, Finding] = field(default_factory=dict)  # by document

    def choose(self, ranking: Ranking, settled: Sequence[Finding], count: int) -> list[Finding]:
        """Adds the best other documents to the settled findings, up to `count` in all.

        A copy, or a version with nothing else to show, is named by the finding that it repeats.
        """
        findings = list(settled)
        named = {name for each in settled for name in each.sources}
        texts = {each.ranked.passage.text for each in settled}
        question = ranking.wordings[0].question
        groups = by_document(self.checked.still_valid(ranking.candidates))
        for group in copies.with_originals_first(groups, question):
            best, is_full = group[0], len(findings) == count
            if best.document.source in named or (is_full and best.passage.text not in texts):
                continue
            only_quotes = any(copies.only_quotes(best, each.ranked, question) for each in findings)
            fresh = [] if only_quotes else self._fresh(group, self.checked)
            if not fresh:
                self.checked.dropped.add(best.document.id)
                continue
            finding = Finding(fresh[0], fresh, ranking.wordings, self._twins(fresh[0].document))
            named.update(finding.same_in)
            at = next(
                (at for at, each in enumerate(findings) if self._repeats(finding, each)), None
            )
            if at is not None:
                versions = *findings[at].versions, *finding.sources
                findings[at] = findings[at]._replace(versions=versions)
            elif not is_full:
                findings.append(finding)
                texts.add(finding.ranked.passage.text)
        return findings

    def with_best_passages(self, findings: Sequence[Finding]) -> list[Finding]:
        """Chooses the passages anew in the documents that are likely to hold the answer."""
        chances = chances_of([each.ranked for each in findings]) if findings else []
        return [
            self._look_into(finding)._replace(same_in=finding.same_in, versions=finding.versions)
            if chance >= _CHANCE_WORTH_A_SECOND_LOOK or finding is findings[0]
            else finding
            for finding, chance in zip(findings, chances, strict=True)
        ]

    def one_for_each_place(self, finding: Finding, wanted: int) -> list[Finding]:
        """For a search within one document. Its further passages follow those already found."""
        passages, document = list(finding.passages), finding.ranked.document
        has_more = len(passages) < document.passages
        if finding.wordings and has_more and len(_by_place(passages)) < wanted:
            ranked = self.passages.rank_within(document, finding.wordings, LONGEST_LIST)
            ids = {each.id for each in passages}
            further = [each for each in self.passages.scorer.similar(ranked) if each.id not in ids]
            fresh = self._fresh(further, Checked()) if further else []
            # In a file that has been edited, two passages may have the same successor.
            places = {each.passage.place for each in passages}
            passages += [each for each in fresh if each.passage.place not in places]
        pin = finding.ranked.pin
        return [
            Finding(group[0]._replace(pin=pin), group, finding.wordings)
            for group in _by_place(passages)[:wanted]
        ]

    def _fresh(self, group: Sequence[Candidate], checked: Checked) -> list[Candidate]:
        """One document's candidates as they are on the disk; none if it may not be shown."""
        if not self.may_be_shown(group[0].document):
            return []
        fresh = self.freshness.of(self.index, group, self.passages.query.questions[0], checked)
        return fresh if fresh and self.may_be_shown(fresh[0].document) else []

    def _twins(self, document: DocumentRecord) -> tuple[str, ...]:
        """The sources of the other files with the same content."""
        twins = self.index.catalog.with_digest(document.digest) if document.digest else []
        visible = [twin for twin in twins if twin.id != document.id and self.may_be_shown(twin)]
        visible.sort(key=lambda twin: twin.source)
        # Past so many, they are taken on the word of the index.
        checked = filter(self.freshness.is_unchanged, visible[:_MOST_COPIES])
        return tuple(twin.source for twin in (*checked, *visible[_MOST_COPIES:]))

    def _repeats(self, later: Finding, earlier: Finding) -> bool:
        return copies.is_repeat(self.index, later.ranked, earlier.ranked) and (
            copies.adds_nothing(self._look_into(later).passages, self._look_into(earlier).passages)
        )

    def _look_into(self, finding: Finding) -> Finding:
        """The finding with its passages chosen anew."""
        id = finding.ranked.document.id
        if id not in self._looked_into:
            chosen = self.passages.choose(finding)
            if chosen is not finding:
                chosen = chosen._replace(passages=self._fresh(chosen.passages, Checked()))
            self._looked_into[id] = chosen if chosen.passages else finding
        return self._looked_into[id]


def _by_place(passages: Sequence[Candidate]) -> list[list[Candidate]]:
    """Those of one page or slide go together. Any other stands alone, since a sheet has no end."""
    groups: dict[object, list[Candidate]] = {}
    for each in passages:
        place = each.passage.place
        groups.setdefault(("page", place.page) if place.is_on_a_page else each.id, []).append(each)
    return list(groups.values())
