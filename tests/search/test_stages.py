"""Each stage of a search by itself, on the value that the stage before it gives."""

import pytest
from support import index_of, write

from stackroom.caveats import NotSearched, Omission, Verdict
from stackroom.document import Place
from stackroom.readers.mail.history import QUOTED_HISTORY
from stackroom.request import SearchRequest
from stackroom.search.parse.query import Wording
from stackroom.search.parse.question import Question
from stackroom.search.retrieve.candidates import Candidate, Match, count_contents
from stackroom.search.retrieve.retriever import Pool
from stackroom.search.score.scorer import Ranking, Scorer
from stackroom.search.score.signals import SIGNALS, Signal
from stackroom.search.select.findings import HitChooser
from stackroom.search.select.freshness import Checked
from stackroom.search.select.passages import PassageChooser
from stackroom.storage.catalog.records import DocumentRecord, PassageRecord


class Stages:
    def __init__(self, library, *texts):
        self.search, self.index = library._pipeline.search, index_of(library)
        self.query = self.search.parser.parse(self.index, texts, None)

    def pool(self, documents=5, **options):
        return self.search.retriever.retrieve(self.index, self.query, None, documents, **options)

    def chooser(self, may_be_shown=lambda document: True):
        search = self.search
        passages = PassageChooser(
            self.index, self.query, search.parser, search.retriever, search.scorer
        )
        return HitChooser(self.index, passages, search.freshness, may_be_shown, Checked())


def sources_of(candidates):
    return [candidate.document.source for candidate in candidates]


def test_parsing_gives_terms_and_a_vector_for_each_wording(notes, open_library):
    query = Stages(open_library(notes), 'the "unpaid invoice"', "watering").query
    assert [[word.terms for word in each.words] for each in query.questions] == [
        [("unpaid",), ("invoic",)],
        [("water",)],
    ]
    assert all(each.result().vector.any() for each in query.vectors) and query.quoted


def test_parsing_tells_a_quote_that_nothing_holds(notes, open_library):
    query = Stages(open_library(notes), '"invoice unpaid"').query
    assert query.has_quotes and not query.quoted


def test_retrieving_measures_and_does_not_score(notes, open_library):
    pool = Stages(open_library(notes), "OPS-0417").pool()
    (holder,) = (each for each in pool.candidates if each.matches[0].holds_identifier)
    assert holder.document.source == "ops/incident.md" and holder.matches[0].passage_bm25 > 0
    assert all(each.cosine is not None and not each.score for each in pool.candidates)
    assert len(pool.candidates) == 4 and pool.is_whole


def test_retrieving_looks_past_a_long_document_and_past_an_earlier_pool(folder, open_library):
    write(folder, {"book.md": "".join(f"# {n}\n\nwalrus walrus {n}\n\n" for n in range(99))})
    write(folder, {f"{n}.md": f"One walrus among the other words of note {n}." for n in range(99)})
    stages = Stages(open_library(folder), "walrus")
    assert set(sources_of(stages.pool(1).candidates)) == {"book.md"}
    first = stages.pool(5)
    more = stages.pool(count_contents(first.candidates) + 1, earlier=first)
    assert 5 <= count_contents(first.candidates) < count_contents(more.candidates)
    assert len({each.id for each in more.candidates}) == len(more.candidates)


def candidate(source, *matches, trail="", dated=""):
    document = DocumentRecord(*[None] * len(DocumentRecord._fields))
    document = document._replace(source=source, dated=dated, modified=0, passages=1)
    return Candidate(0, document, PassageRecord(Place(1, 1), trail, "", b""), matches)


def scored(*candidates, signals=SIGNALS["sum"], texts=("fee",)):
    pool = Pool([Wording(Question(text)) for text in texts], candidates)
    return Scorer(signals).score(pool).candidates


def test_a_score_is_the_sum_of_its_named_signals():
    best, second = scored(
        candidate("a.md", Match(passage_bm25=1, context_bm25=3, nearness=1)),
        candidate("b.md", Match(passage_bm25=6, context_bm25=2)),
    )
    assert sources_of([best, second]) == ["b.md", "a.md"]
    added = {name: value for name, value in second.signals.items() if value}
    assert added == pytest.approx(
        {"passage words": 0.125, "context words": 0.375, "nearness": 0.075}
    )
    assert (best.score, second.score) == pytest.approx((1, 0.575))


@pytest.mark.parametrize(
    ("name", "higher", "lower"),
    [
        ("identifier", candidate("z.md", Match(holds_identifier=True)), candidate("a.md", Match())),
        ("name", candidate("z.md", Match(is_named=True)), candidate("a.md", Match())),
        ("definition", candidate("z.py", Match(is_definition=True)), candidate("a.py", Match())),
        ("date", candidate("z.md", Match(), dated="2023-03-06"), candidate("a.md", Match())),
        ("test", candidate("z.py", Match()), candidate("a_test.py", Match())),
        (
            "quotation",
            candidate("z.eml", Match()),
            candidate("a.eml", Match(), trail=QUOTED_HISTORY),
        ),
        ("identity", candidate("z.md", Match(identity=1)), candidate("a.md", Match())),
        ("nearness", candidate("z.md", Match(nearness=1)), candidate("a.md", Match())),
    ],
)
def test_a_signal_decides_until_it_is_switched_off(name, higher, lower):
    texts = ["fee on 6 March 2023"]
    others = [signal for signal in SIGNALS["sum"] if signal.name != name]
    assert scored(lower, higher, texts=texts)[0].document is higher.document
    assert scored(lower, higher, texts=texts, signals=others)[0].document is lower.document


def test_several_wordings_give_their_mean():
    words = Signal("words", 2, lambda seen: seen.match.passage_bm25)
    (only,) = scored(candidate("a.md", Match(1), Match(4)), signals=[words], texts=["x", "y"])
    assert only.score == 5


def test_fusing_by_rank_ignores_how_far_ahead_a_match_is():
    ranked = scored(
        candidate("a.md", Match(100, 100, cosine=0.1)),
        candidate("b.md", Match(2, 2, cosine=0.3)),
        candidate("c.md", Match(1, 1, cosine=0.2)),
        signals=SIGNALS["rrf"],
    )
    assert sources_of(ranked) == ["b.md", "a.md", "c.md"]
    assert ranked[0].score == pytest.approx(61 / 62 + 1)


def test_selecting_joins_copies_and_drops_what_is_gone_or_hidden(folder, open_library):
    texts = {name: f"The walrus of {name}." for name in ("a.md", "gone.md", "hidden.md", "z.md")}
    write(folder, texts | {"copy.md": texts["a.md"]})
    stages = Stages(open_library(folder), "walrus")
    pool = stages.pool()
    by_name = sorted(pool.candidates, key=lambda each: each.document.source)
    ranking = Ranking(pool.wordings, by_name)
    (folder / "gone.md").unlink()
    chooser = stages.chooser(lambda document: document.source != "hidden.md")
    (first,) = chooser.choose(ranking, [], 1)
    assert (first.ranked.document.source, first.same_in) == ("a.md", ("copy.md",))
    findings = chooser.choose(ranking, [first], 5)
    assert sources_of(each.ranked for each in findings) == ["a.md", "z.md"]
    assert len(chooser.checked.dropped) == 2


def test_a_search_gives_its_caveats_as_data(notes, open_library):
    library = open_library(write(notes, {"moons.pdf": b"%PDF-1.4 junk"}))
    answer = library._pipeline.search.run(index_of(library), SearchRequest("planet moons", 5))
    verdict, omission = answer.caveats
    assert verdict is Verdict.WEAK_MATCH and isinstance(omission, NotSearched)
    assert (omission.why, list(omission.named)) == (Omission.NAMESAKE, ["moons.pdf"])


def test_why_prints_the_signals_even_of_a_file_that_was_not_found(folder, open_library):
    write(folder, {f"{n}.md": f"walrus walrus tusk {n}" for n in range(80)})
    write(folder, {"far.md": "Many other words, on ships and on ice, and at last one walrus."})
    library = open_library(folder)
    assert "far.md" not in str(library.search("walrus tusk", 20))
    own, first = library.why("walrus tusk", "far.md").split("\n")[-2:]
    assert own.startswith("score ") and "passage words +" in own and "nearness" not in own
    assert first.startswith("first's score ") and "nearness +" in first
