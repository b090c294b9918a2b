"""From ranked passages to what becomes hits. This is the last step that decides what a reply holds.

The selection names segments, and a hidden file that is edited meanwhile gets new ones. So
the gate is asked again here, on the document, before anything is said about it.
"""

from dataclasses import dataclass, replace

from stackroom.documents.selection import DocumentTest
from stackroom.query import copies
from stackroom.query.candidates import Candidate, by_document
from stackroom.query.freshness import Checked, Freshness
from stackroom.query.hits import document_chances
from stackroom.query.passage_choice import Finding, PassageChooser
from stackroom.query.retrieval import Retrieved, Retriever
from stackroom.storage.catalog.records import DocumentRecord
from stackroom.storage.index import Index

_CHANCE_WORTH_A_SECOND_LOOK = 0.2
_MOST_COPIES = 200  # of one hit


@dataclass
class HitChooser:
    """Chooses the hits of one search."""

    index: Index
    retriever: Retriever
    freshness: Freshness
    found: Retrieved
    may_be_shown: DocumentTest
    checked: Checked

    def __post_init__(self) -> None:
        self._chooser = PassageChooser(self.index, self.retriever, self.found)
        self._chosen: dict[int, Finding] = {}  # by document

    def best(self, count: int) -> list[Finding]:
        """The passages are chosen anew only in the documents that are likely to hold the answer."""
        findings = self._distinct(count)
        chances = document_chances(findings) if findings else []
        return [
            replace(self._looked_into(finding), same_in=finding.same_in)
            if chance >= _CHANCE_WORTH_A_SECOND_LOOK or finding is findings[0]
            else finding
            for finding, chance in zip(findings, chances, strict=True)
        ]

    def _distinct(self, count: int) -> list[Finding]:
        """A copy, or a version with nothing else to show, is named by the hit that it repeats."""
        findings: list[Finding] = []
        named: set[str] = set()
        question = self.found.question
        for group in copies.with_originals_first(by_document(self.found.candidates), question):
            is_full = len(findings) == count
            if is_full and not any(copies.is_same_text(group[0], each.ranked) for each in findings):
                continue
            if any(copies.only_quotes(group[0], each.ranked, question) for each in findings):
                self.checked.pass_over(group[0].document)
                continue
            fresh = [] if group[0].document.source in named else self._fresh(group)
            if not fresh:
                continue
            document = fresh[0].document
            finding = self._chooser.as_ranked(fresh)
            finding.same_in = self._twins(document)
            named.update(finding.same_in)
            repeated = next((each for each in findings if self._repeats(finding, each)), None)
            if repeated:
                repeated.same_in += (document.source, *finding.same_in)
            elif not is_full:
                findings.append(finding)
        return findings

    def _fresh(self, group: list[Candidate]) -> list[Candidate]:
        document = group[0].document
        if self.may_be_shown(document):
            fresh = self.freshness.of(self.index, group, self.found.question, self.checked)
            if fresh and self.may_be_shown(fresh[0].document):
                return fresh
        self.checked.outdated.add(document.id)
        return []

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
            copies.adds_nothing(
                self._looked_into(later).passages, self._looked_into(earlier).passages
            )
        )

    def _looked_into(self, finding: Finding) -> Finding:
        """With its passages chosen anew, unless a correction has chosen them."""
        id = finding.ranked.document.id
        if finding.ranked.pinned and self.found.is_passage_pinned:
            return finding
        if id not in self._chosen:
            chosen = self._chooser.choose(finding.passages)
            if chosen.passages is not finding.passages:
                question = self.found.question
                chosen.passages = self.freshness.of(
                    self.index, chosen.passages, question, Checked()
                )
            self._chosen[id] = chosen if chosen.passages else finding
        return self._chosen[id]
