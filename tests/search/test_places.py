"""The right document, then the right place in it, however the question is put."""

import itertools
from calendar import month_name

import pytest
from hypothesis import given
from hypothesis import strategies as st
from support import pdf, served, sources, write

from stackroom.errors import NotIndexedError, RequestError
from stackroom.text.identity import identity_terms

FILLER = "The members met at the harbour and talked about the weather for most of the day."
OTHERS = {
    "home/bread.md": "# Bread\n\nFeed the sourdough starter with flour twice a day.\n",
    "home/garage.md": "# Garage\n\nThe car needs new tyres before winter.\n",
    "home/books.md": "# Books\n\nReturn the atlas to the library on Friday.\n",
}


def yearbook(club, year, boats, gossip=""):
    pages = [
        f"{club} yearbook {year}",
        *(f"In {month}: {FILLER} {gossip}" for month in month_name[1:]),
    ]
    pages[7] = f"{FILLER}\nThe fleet has {boats} dinghies."
    return pdf(*pages)


@pytest.fixture
def yearbooks(folder, open_library, default_model):
    gossip = "Grey Heron had more dinghies in 2022, and Grey Heron will in 2023."
    books = {
        "GREYHERON_FY22.pdf": yearbook("GHSC", "", 41),
        "GREYHERON_FY23.pdf": yearbook("GHSC", "", 52),
        "SaltMarsh-2022.pdf": yearbook("Salt Marsh", 2022, 63, gossip),
        "north-quay/2021.pdf": yearbook("NQ", 2021, 74),
    }
    return open_library(write(folder, books | OTHERS), embedder=default_model)


@pytest.mark.parametrize(
    ("question", "source", "answer"),
    [
        ("how many dinghies had the fleet of Grey Heron in 2022", "GREYHERON_FY22.pdf", "41"),
        ("in 2023 grey heron had a fleet of how many dinghies", "GREYHERON_FY23.pdf", "52"),
        ("Greyheron, FY2023: fleet, dinghies?", "GREYHERON_FY23.pdf", "52"),
        ("dinghies in the SALTMARSH fleet", "SaltMarsh-2022.pdf", "63"),
        ("dinghies in the fleet according to North Quay", "north-quay/2021.pdf", "74"),
    ],
)
def test_a_document_is_found_as_people_name_it(yearbooks, question, source, answer):
    first = yearbooks.search(question)[0]
    assert (first.source, first.page) == (source, 8) and answer in first.snippet


def test_naming_two_documents_gives_both(yearbooks):
    hits = yearbooks.search("dinghies in the fleet of North Quay and of Salt Marsh")
    assert {hit.source for hit in hits[:2]} == {"north-quay/2021.pdf", "SaltMarsh-2022.pdf"}


def test_neither_order_nor_punctuation_changes_the_page(yearbooks):
    for parts, sign in itertools.product(
        itertools.permutations(["Salt Marsh", "yearbook 2022", "fleet"]), [" ", "; "]
    ):
        first = yearbooks.search(sign.join(parts))[0]
        assert (first.source, first.page) == ("SaltMarsh-2022.pdf", 8), parts


@given(st.lists(st.text("abcdefgh", min_size=2, max_size=6), min_size=2, max_size=3))
def test_a_name_has_a_term_in_common_with_itself_run_together(words):
    joined = identity_terms("".join(words).upper())
    for spelling in " ".join(words), "".join(map(str.title, words)), "_".join(words):
        assert joined <= identity_terms(spelling)


def test_a_reply_shows_several_pages_of_the_document_that_holds_the_answer(folder, open_library):
    pages = ["\n".join([FILLER] * 9) for _ in range(20)]
    for page in (3, 6, 11, 17):
        pages[page - 1] += f"\nThe mooring fee of pontoon {page} is due in spring."
    reply = open_library(write(folder, {"rules.pdf": pdf(*pages)} | OTHERS)).search("mooring fee")
    assert all(f"pontoon {page} " in str(reply) for page in (3, 6, 11, 17))
    assert len(str(reply)) <= 3000


def test_a_label_finds_the_page_that_has_it(folder, open_library):
    pages = [f"In {month}, 7 of the boats cut a fine figure." for month in month_name[1:]]
    pages[9] = f"{FILLER}\nFigure 7. Wind by month, as the members of the club wrote it down"
    library = open_library(write(folder, {"log.pdf": pdf(*pages)} | OTHERS))
    assert library.search("what does figure 7 show")[0].page == 10


def test_within_one_file_each_hit_is_another_page(folder, open_library):
    long_page = "\n".join(
        f"Mooring {n} has a fee, which the board sets each year." for n in range(50)
    )
    pages = [long_page, "A mooring is a place to tie up.", "No fee is due in winter."]
    hits = open_library(write(folder, {"a.pdf": pdf(*pages)})).search("mooring fee", path="a.pdf")
    assert sorted(hit.page for hit in hits) == [1, 2, 3]


def test_a_table_of_contents_is_not_the_best_passage(folder, open_library):
    titles = ["Slipway", "Winter storage of masts", "Crane", "Showers", "Bar", "Parking"]
    contents = "\n".join(f"{title} ..... {page}" for page, title in enumerate(titles, 3))
    pages = ["Handbook", contents, *(["\n".join([FILLER] * 5)] * 10)]
    pages[3] += "\nIn winter, masts go into storage on the racks behind the shed."
    library = open_library(write(folder, {"handbook.pdf": pdf(*pages)} | OTHERS))
    assert library.search("winter storage of masts")[0].page == 4


def test_imports_are_not_the_best_passage(folder, open_library):
    code = 'package kiln\n\nimport (\n\t"glaze/colour"\n\t"glaze/mixing"\n)\n\n'
    code += "func Blend() int {\n\treturn mixing(1) + 2\n}\n"
    library = open_library(write(folder, {"kiln.go": code} | OTHERS))
    assert "func Blend" in library.search("glaze mixing")[0].snippet


def test_a_hit_in_a_table_is_its_header_and_the_rows_that_match(folder, open_library):
    rows = "".join(f"| Boat {n} | berth {n} |\n" for n in range(12))
    table = f"| Name | Place |\n|---|---|\n{rows}| Kittiwake | the far pontoon |\n{rows}"
    snippet = open_library(write(folder, {"boats.md": table})).search("kittiwake")[0].snippet
    assert "| Name | Place |" in snippet and "far pontoon" in snippet and "Boat 5" not in snippet


def test_the_very_words_go_before_a_guess_at_a_typing_error(folder, open_library):
    notes = {"Ann Marsh.md": "# Ann Marsh\n\nRigger.", "log.md": "Ian Marsh, and Anne Marsh too."}
    library = open_library(write(folder, notes | OTHERS))
    assert library.search("Anne Marsh")[0].source == "log.md"
    assert library.search("Ann Marhs")[0].source == "Ann Marsh.md"


def test_a_note_that_is_called_after_a_topic_does_not_crush_the_others(folder, open_library):
    notes = {
        "Antifouling.md": "Paint for the hull.",
        "spring.md": "We put on two coats of antifouling in April.",
        "shop.md": "The chandler sells antifouling in red and blue.",
    }
    first, *others = open_library(write(folder, notes | OTHERS)).search("antifouling", 3)
    assert first.source == "Antifouling.md"
    assert all(hit.score > first.score / 3 and "antifouling" in hit.snippet for hit in others)


@pytest.mark.parametrize(
    "spellings",
    [
        ["020 7946 0958", "02079460958", "(020) 7946-0958", "0207 946 0958"],
        ["GB29 NWBK 6016 1331 9268 19", "GB29NWBK60161331926819", "gb29 nwbk 6016 1331 9268 19"],
    ],
)
def test_a_long_number_is_found_however_it_is_grouped(
    folder, open_library, default_model, spellings
):
    notes = {f"{at}.md": f"Use {each} for that." for at, each in enumerate(spellings)}
    near_miss = {"other.md": "Ring 020 7946 0111 or 0958, or pay GB29 NWBK 6016 9268 1331 19."}
    library = open_library(write(folder, notes | near_miss | OTHERS), embedder=default_model)
    for typed in [*spellings, f"whose is {spellings[1]}?"]:
        reply = library.search(typed, len(spellings))
        assert {hit.source for hit in reply} == set(notes) and not reply.notes, typed


def test_a_long_number_in_a_hidden_file_does_not_show(folder, open_library):
    write(folder, {"secret/a.md": "Ring 020 7946 0958.", "b.md": "Room 7946."} | OTHERS)
    open_library(folder).close()
    library = open_library(folder, index=False, exclude=["secret"])
    hidden, unknown = (library.search(each) for each in ("02079460958", "02079460959"))
    assert hidden.notes == unknown.notes and "secret" not in str(hidden)


def test_like_gives_the_most_alike_files_without_the_file_itself(folder, open_library):
    notes = {"rye.md": "# Rye\n\nMix the flour with the starter.", "tax.md": "File by Friday."}
    library = open_library(write(folder, notes | OTHERS))
    for name in "home/bread.md", "bread", str(folder / "home/bread.md"):
        reply = library.search(like=name)
        assert reply[0].source == "rye.md" and not reply.notes
        assert "home/bread.md" not in [hit.source for hit in reply]
    assert {hit.source[:5] for hit in library.search(like="rye", path="home")} == {"home/"}
    assert library.search("tyres", like="rye")[0].source in ("home/garage.md", "home/bread.md")
    with pytest.raises(NotIndexedError, match="not in the index"):
        library.search(like="rie.md")
    with pytest.raises(RequestError, match="just one"):
        library.search("flour", like="rye", exact=True)


def test_like_over_mcp_obeys_excludes(folder):
    write(folder, {"rye.md": "Mix flour and starter.", "diary.md": "Flour everywhere."} | OTHERS)
    with served(folder, "--embedder", "hashing", "--exclude", "diary.md") as session:
        session.call("reindex")
        found = sources(session.call("search", like="rye.md"))
        assert found[0] == "home/bread.md" and "diary.md" not in found
        assert "not in the index" in session.call("search", fails=True, like="diary.md")
