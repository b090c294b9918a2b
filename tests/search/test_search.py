import datetime
import os
import re
import shutil

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st
from support import CountingEmbedder, pdf, sources, write

from stackroom import RequestError
from stackroom.chunking.structure import StructureChunker

FILLER = "Nothing of note happened on this ordinary day. "


def test_a_reply_has_the_documented_form(notes, open_library):
    first, snippet = str(open_library(notes).search("late fee", 1)).split("\n")
    today = datetime.date.today().isoformat()
    assert re.fullmatch(
        rf"1\. billing/late\.md \(score=0\.\d\d\) lines 3-5 · Invoices > Late fees · {today}", first
    )
    assert snippet == "   An unpaid invoice gains a fee of 2% a month."


@pytest.mark.parametrize(
    ("query", "holder"),
    [
        ("OPS-0417", "Ticket OPS-0417 is open."),
        ('"OPS-0417"', "Ticket (ops-0417), open."),
        ("0417", "Ticket OPS-0417 is open."),
        ("load_user_prefs", "Call app.load_user_prefs() at the start."),
        ("3.2.14", "Shipped in v3.2.14."),
        ("widget", "Call drawWidgetFrame once."),
        ("c++", "Written in C++."),
        ("CAFE", "Meet at the café."),
        ("Häuser", "Das Haus ist alt und hat einen Garten, der nicht groß ist."),
        ("informacoes", "As informações não estão com o cliente."),
        ("chevaux", "Le cheval est dans la cour avec les autres."),
        ("книгами", "Книга лежит на столе."),
        ("running", "He runs to the shop."),
        ("租约", "我们明年续签租约的时候再谈价格。"),
        ("猫", "昨日は黒い猫を見ました。"),
        ("계약", "임대 계약서를 확인하세요."),
        ("किराया", "इस महीने का किराया बाकी है।"),
        ("well-known", "A well-known trick."),
        ("to be or not to be", "To be, or not to be."),
    ],
)
def test_the_note_that_holds_a_term_comes_first(folder, open_library, query, holder):
    decoys = [
        "The ops team met. Ops, ops: OPS-0418.",
        "Load the user list. User prefs load later.",
        "3 or 2 of 14",
        "c",
    ]
    write(folder, {"holder.md": holder, **{f"decoy{n}.md": text for n, text in enumerate(decoys)}})
    library = open_library(
        folder, index=False, embedder="no/such-model", offline=True
    )  # keywords alone
    library.reindex()
    assert sources(library.search(query))[0] == "holder.md"


def test_no_query_is_a_syntax_error(notes, open_library):
    library = open_library(notes)

    @settings(suppress_health_check=list(HealthCheck))
    @given(
        st.text(st.sampled_from("\"'()[]{}*:^~-+!\\/%_ aOR\0\ud800") | st.characters(), max_size=30)
    )
    def check(noise):
        assert "billing/late.md" in sources(library.search(f"unpaid invoice {noise}"))

    check()


def test_filters_apply_before_the_cut(notes, open_library):
    write(notes, {f"many/{n}.md": "water water water" for n in range(120)})
    os.utime(notes / "home/garden.txt", (0, datetime.datetime(2020, 5, 1).timestamp()))
    library = open_library(notes)
    for path in ("home", "home/", "./home/*", str(notes / "home")):
        assert set(sources(library.search("water", path=path))) == {
            "home/bread.md",
            "home/garden.txt",
        }
    assert sources(library.search("water", path="*.txt")) == ["home/garden.txt"]
    assert sources(library.search("water", tag="#Recipe")) == ["home/bread.md"]
    assert sources(library.search("water", path="home", since="2020-05-02")) == ["home/bread.md"]
    assert sources(library.search(path="home", since="2020-05")) == [
        "home/bread.md",
        "home/garden.txt",
    ]
    assert str(library.search("water", path="hom")) == (
        "Note: No indexed file matches path hom.\nNote: Nearest paths: home."
    )


def test_hits_come_from_different_files_unless_one_is_named(folder, open_library):
    book = "".join(f"# Part {n}\n\nThe walrus walrus walrus, take {n}.\n\n" for n in range(150))
    library = open_library(
        write(
            folder,
            {"book.md": book, "b.md": FILLER * 9 + "walrus", "c.md": FILLER * 9 + "A walrus"},
        )
    )
    hits = library.search("walrus")
    assert sorted(sources(hits)) == ["b.md", "book.md", "c.md"]
    assert " · also lines " in str(hits).split("\n")[0]
    within = library.search("walrus", 4, path="book.md")
    assert sources(within) == ["book.md"] * 4 and len({hit.place for hit in within}) == 4


def test_five_hits_are_short_and_show_the_answer(folder, open_library):
    text = f"# {'A long heading ' * 20}\n\n{FILLER * 14}The vault code is 4471. {FILLER * 8}"
    library = open_library(
        write(
            folder,
            {f"{'deep folder/' * 6}note {n}.md": text.replace("71", f"7{n}") for n in range(6)},
        )
    )
    hits = library.search("vault code")
    assert len(hits) == 5 and len(str(hits)) <= 3000
    assert all(f"The vault code is 447{hit.source[-4]}." in hit.snippet for hit in hits)


def test_the_best_of_bad_hits_scores_low(notes, open_library):
    library = open_library(notes)
    assert (
        library.search("unpaid invoice fee")[0].score
        > 0.7
        > 0.3
        > library.search("quantum chromodynamics")[0].score
    )


def test_a_pdf_is_cited_by_page(folder, open_library):
    write(folder, {"lease.pdf": pdf("Rent is due monthly.", "", "Termination takes three months.")})
    for engine in ("pdfium", "pypdf"):
        library = open_library(folder, pdf_engine=engine)
        assert library.search("termination")[0].place == "page 3"
        assert library.read("lease.pdf", page=3).split("\n")[1:] == [
            "--- page 3 ---",
            "Termination takes three months.",
        ]


def test_one_bad_file_stops_nothing(notes, open_library):
    status = open_library(
        write(notes, {"junk.pdf": b"%PDF-1.4 junk", "blob.txt": bytes(range(256)) * 9})
    ).status()
    assert status.files == 4
    assert status.skipped["junk.pdf"].startswith("damaged") and status.skipped[
        "blob.txt"
    ].startswith("binary")


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"query": " \u200b"}, "blank"),
        ({"query": "a", "limit": 21}, "1 to 20"),
        ({"since": "May"}, "such as 2026"),
    ],
)
def test_bad_requests_say_what_would_work(notes, open_library, arguments, message):
    with pytest.raises(RequestError, match=message):
        open_library(notes).search(**arguments)


def test_only_new_text_is_embedded(notes, open_library, embedder, home):
    write(notes, {"long.md": "# A\n\nFirst part.\n\n# B\n\nSecond part.\n"})
    library = open_library(notes, parts={"embedder": embedder})
    embedder.texts.clear()
    (notes / "home/garden.txt").rename(notes / "garden.txt")
    (notes / "ops/incident.md").rename(notes / "outage.md")
    os.utime(notes / "billing/late.md")
    write(notes, {"long.md": "# A\n\nFirst part.\n\nMore.\n\n# B\n\nSecond part.\n"})
    status = library.reindex()
    assert (status.updated, status.removed, status.embedded) == (3, 2, status.chunks)
    assert embedder.texts == ["A\nFirst part.\n\nMore."]

    assert library.reindex(full=True).updated == 5
    library.close()
    shutil.rmtree(home / "indexes")
    assert open_library(notes, parts={"embedder": embedder}).status().embedded == status.chunks
    added = open_library(
        notes, write(notes.parent / "more", {"a.md": "# C\n\nThird."}), parts={"embedder": embedder}
    )
    assert sources(added.search("tomatoes"))[0] == "notes/garden.txt"
    assert embedder.texts[1:] == ["C\nThird."]


def test_a_note_with_no_title_gets_no_vector_that_was_made_under_another_name(
    folder, open_library, embedder
):
    write(folder, {"divorce lawyer.txt": "Call on Monday."})
    library = open_library(folder, parts={"embedder": embedder})
    write(folder, {"plumber.txt": "Call on Monday."})
    library.reindex()
    assert embedder.texts[-2:] == ["divorce lawyer\nCall on Monday.", "plumber\nCall on Monday."]


def test_a_chunker_that_fails_on_one_file_costs_only_that_file(notes, open_library):
    class Picky(StructureChunker):
        def chunk(self, document):
            if "Tomatoes" in document.text:
                raise KeyError("tomatoes")
            return super().chunk(document)

    status = open_library(notes, parts={"chunker": Picky()}).status()
    assert status.files == 3 and "chunker failed" in status.skipped["home/garden.txt"]


def test_index_if_empty_indexes_only_once(notes, open_library):
    library = open_library(notes, index=False)
    assert "unfinished" in str(library.search("fee"))
    assert library.index_if_empty().files == 4
    write(notes, {"new.md": "new"})
    assert library.index_if_empty().files == 4


def test_without_the_model_keywords_answer_and_the_reply_says_so(notes, open_library):
    hits = open_library(notes, embedder="no/such-model", offline=True).search("invoice")
    assert sources(hits) == ["billing/late.md"]
    assert "stackroom models fetch no/such-model" in hits.notes[0]


def test_a_note_comes_first_for_its_title_alias_and_name_even_with_a_slip(folder, open_library):
    write(
        folder,
        {
            f"{n}.md": "Harbour plans, harbour plans: see Project Kestrel and the ferry log."
            for n in range(9)
        },
    )
    write(
        folder,
        {
            "a.md": "---\naliases: [Project Kestrel]\n---\n# Harbour plans\n\nDredge in May.",
            "ferry_log.md": "Ice.",
        },
    )
    library = open_library(folder)
    for query in (
        "harbour plans",
        "Project Kestrel",
        "harbuor plans",
        "harbour planz",
        "barbour plans",
        "projct kestrel",
    ):
        assert library.search(query)[0].source == "a.md", query
    assert library.search("Ferry log")[0].source == "ferry_log.md"


def test_a_misspelt_word_is_found_but_a_number_is_never_guessed_at(folder, open_library):
    write(
        folder,
        {
            "a.md": "# Week 12\n\nThe dishwasher leaks.",
            "b.md": "In week 13 it rained on parcel 44710238.",
            "c.md": "Other things.",
        },
    )
    library = open_library(folder)
    assert (
        library.search("dishwsaher")[0].source == "a.md" and not library.search("dishwsaher").notes
    )
    assert library.search("week 13")[0].source == "b.md"

    by_words = open_library(folder, embedder="no/such-model", offline=True)
    assert sources(by_words.search("dishwsaher")) == ["a.md"]
    assert sources(by_words.search("44710238")) == ["b.md"]
    assert sources(by_words.search("44710283")) == []


def test_words_that_stand_together_rank_higher(folder, open_library):
    words = "one two three four five six seven eight nine ten"
    write(folder, {"a.md": f"interest {words} rate", "b.md": f"{words} interest rate"})
    assert sources(open_library(folder).search("interest rate")) == ["b.md", "a.md"]


@pytest.mark.parametrize("model", ["default", "hashing"])
def test_a_search_admits_that_nothing_matches_well(notes, open_library, default_model, model):
    library = open_library(notes, embedder=default_model if model == "default" else model)
    for query in ("which planet has the most moons", "symptoms of a vitamin deficiency in winter"):
        assert (found := library.search(query)) and "Nothing matches well" in found.notes[0]
    for query in (
        "OPS-0417",
        "starter",
        "what is the fee on an unpaid invoice",
        "how often do I water tomatoes",
    ):
        assert not library.search(query).notes, query


def test_a_code_of_letters_and_digits_beats_vectors_that_point_elsewhere(folder, open_library):
    class Misleading(CountingEmbedder):
        def embed_query(self, text):
            return super().embed_query("alpha beta gamma delta" if text == "kq199x24" else text)

    write(folder, {"holder.md": "Order kq199x24 was shipped on Monday.", "other.md": "alpha beta"})
    assert (
        open_library(folder, parts={"embedder": Misleading()}).search("kq199x24")[0].source
        == "holder.md"
    )
