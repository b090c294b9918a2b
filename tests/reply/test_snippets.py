"""What a reply shows of the files that it finds."""

import re

import pytest
from code_samples import SAMPLES
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st
from support import HASHING, index_of, message, run, served, sources, write

from stackroom import RequestError

CLAUSES = {
    "Payment": "Invoices fall due thirty days after delivery, and late sums bear interest.",
    "Termination": "Either side may terminate by giving ninety days of written warning.",
    "Liability": "Neither side answers for lost profit or for any indirect damage.",
    "Disputes": "Quarrels go to an arbitrator in Leeds, whose award is final.",
}


def filler(seed, sentences=8):
    return " ".join(
        f"Provision {seed}{n} concerns matter {seed}x{n} and little else." for n in range(sentences)
    )


def contract(party, **changed):
    opening = f"# {party} Supply Agreement\n\nThis agreement is between {party} Ltd and the buyer."
    sections = (
        f"## {title}\n\n{filler(title[:3])} {text}" for title, text in (CLAUSES | changed).items()
    )
    return "\n\n".join([opening, *sections]) + "\n"


@pytest.fixture
def contracts(folder):
    return write(folder, {f"{party}.md": contract(party) for party in ("Acme", "Birch", "Corvo")})


def test_words_that_name_the_document_do_not_choose_its_passage(contracts, open_library):
    hit = open_library(contracts).search("In the Birch Supply Agreement, who may terminate?")[0]
    assert hit.source == "Birch.md"
    assert hit.headings.endswith("Termination")
    assert hit.snippet == hit.text
    assert CLAUSES["Termination"] in hit.snippet


def test_a_second_passage_is_shown_under_its_own_place(folder, open_library):
    text = contract("Acme", Payment="The deposit is 900 pounds.", Disputes="The deposit is repaid.")
    reply = open_library(write(folder, {"a.md": text, "b.md": "Buy milk."})).search("deposit")
    hit = reply[0]
    assert "900 pounds" in hit.body()
    assert "is repaid" in hit.body()
    (further,) = hit.passages
    assert further.line != hit.line
    assert f"\n   {further.place} · {further.headings.split(' > ')[-1]}:\n" in str(reply)


def test_a_weak_hit_keeps_its_line_and_gets_no_text(folder, open_library):
    files = {f"{n}.md": f"The ferry. {filler(n)}" for n in range(6)}
    files["best.md"] = "The ferry to Harris leaves Uig at half past nine."
    reply = open_library(write(folder, files)).search("when does the ferry to Harris leave Uig")
    assert [bool(hit.snippet) for hit in reply] == [True, False, False, False, False]
    assert all(hit.text for hit in reply)


def test_a_file_with_many_matches_says_that_there_are_more(folder, open_library):
    sections = (f"## Part {n}\n\n{filler(n, 14)} The walrus sleeps." for n in range(14))
    reply = open_library(write(folder, {"a.md": "\n\n".join(sections)})).search("walrus")
    assert reply[0].has_more
    assert " and more" in str(reply).splitlines()[0]


def test_a_row_is_shown_under_its_own_tables_header(folder, open_library):
    def table(caption, header, word):
        rows = (f"| {word}{n} | {n} |" for n in range(150))
        return "\n".join([f"{caption}:\n", header, "|---|---|", *rows])

    fruit = table("Fruit", "| Kind | Kilos |", "pear")
    text = f"{fruit}\n\n{table('Tools', '| Tool | Price |', 'saw')}"
    shown = open_library(write(folder, {"stock.md": text})).search("saw97")[0].snippet
    assert re.search(r"Tool \| Price.*\n(.*\n)*.*saw97 \| 97", shown)
    assert "Kilos" not in shown


def test_a_hit_by_title_shows_the_notes_prose(folder, open_library):
    note = "---\nstatus: draft\n---\n![[hive.png]]\n\n---\n\nSwarms leave in May, mostly at noon.\n"
    hit = open_library(write(folder, {"Bee keeping.md": note})).search("bee keeping")[0]
    assert hit.snippet == "Swarms leave in May, mostly at noon."


_words = st.sampled_from("tide rope mast keel harbour anchor gull\n1. fog".split(" "))
_sentence = st.lists(_words, min_size=3, max_size=60).map(lambda words: f"The {' '.join(words)}.")
_note = st.lists(st.lists(_sentence, min_size=1, max_size=9).map(" ".join), min_size=1, max_size=6)


@settings(max_examples=25, suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(notes=st.lists(_note, min_size=1, max_size=7), query=_sentence)
def test_a_reply_fits_its_size_and_shows_only_what_the_files_say(
    tmp_path_factory, open_library, notes, query
):
    files = {f"{n}.md": "\n\n".join(note) for n, note in enumerate(notes)}
    with open_library(write(tmp_path_factory.mktemp("notes"), files), backend="memory") as library:
        reply = library.search(query)
    assert len(str(reply)) <= 3000
    assert reply[0].snippet
    assert sources(reply) == list(dict.fromkeys(hit.source for hit in reply))
    for passage in (each for hit in reply for each in (hit, *hit.passages)):
        assert " ".join(passage.snippet.strip("… ").split()) in " ".join(passage.text.split())


# Other wordings.


def test_other_wordings_find_what_the_question_alone_does_not(notes):
    question, also = "what do I owe if I am slow", ["late fee on an unpaid invoice"]
    write(notes, {"slow.md": "The slow train is what I take."})
    with served(notes, *HASHING) as session:
        schema = session.tools()["vectordb_search"].input_schema["properties"]["also"]
        assert (schema["type"], schema["items"]) == ("array", {"type": "string"})
        session.call("reindex")
        assert sources(session.search(question))[0] == "slow.md"
        for given_as in (also, also[0]):
            assert sources(session.search(question, also=given_as))[0] == "billing/late.md"
        assert session.search(question, also=None) == session.search(question)
    printed = run("search", question, notes, "--also", also[0], *HASHING).stdout
    assert sources(printed)[0] == "billing/late.md"


def test_corrections_quotes_and_doubt_work_with_other_wordings(notes, open_library):
    library = open_library(notes)
    assert sources(library.search('"deep watering"', also="late fee")) == ["home/garden.txt"]
    assert "Nothing matches well" in str(library.search("zebra", also=["okapi", "giraffe"]))
    assert "Nothing matches well" not in str(library.search("zebra", also="sourdough starter"))
    library.correct("what do I owe", "home/bread.md")
    assert library.search("what do I owe", also="late fee")[0].pinned
    with pytest.raises(RequestError, match="at most 3"):
        library.search("fee", also=["a", "b", "c", "d"])


def test_a_repeated_word_counts_for_more(folder, open_library):
    library = open_library(write(folder, {"a.md": "About otters.", "b.md": "About herons."}))
    assert sources(library.search("otters herons herons"))[0] == "b.md"
    assert sources(library.search("otters otters herons"))[0] == "a.md"


def test_a_pasted_page_is_a_query(notes, open_library):
    query = f"{filler('p', 350)} An unpaid invoice gains a fee."
    assert 15_000 < len(query) < 20_000
    assert sources(open_library(notes).search(query))[0] == "billing/late.md"


# Code.


@pytest.mark.parametrize("name", SAMPLES)
def test_code_is_cut_at_its_definitions(name, folder, open_library):
    code, trails = SAMPLES[name]
    index = index_of(open_library(write(folder, {name: code})))
    passages = [passage for _, passage in index.shown_passages(index.catalog.document(name).id)]
    assert [passage.trail for passage in passages] == trails
    assert "".join("".join(passage.text.split()) for passage in passages) == "".join(code.split())


def test_a_definition_comes_before_its_tests_and_uses_and_keeps_its_lines(folder, open_library):
    definition = "def parse_ticket(line):\n    if line:\n        return line.split()"
    files = {
        "src/tickets.py": f"import os\n\n\n{definition}\n",
        "src/main.py": "def main():\n    parse_ticket(a)\n    parse_ticket(b)\n",
        "tests/test_tickets.py": "def test_parse_ticket():\n    assert parse_ticket('a ticket')\n",
    }
    library = open_library(write(folder, files))
    for query in ("parse_ticket", "where is parse_ticket defined"):
        hit = library.search(query)[0]
        assert (hit.source, hit.headings) == ("src/tickets.py", "parse_ticket")
        assert hit.snippet == definition
    assert sources(library.search("test of parse ticket"))[0] == "tests/test_tickets.py"


def test_code_keeps_its_lines_in_a_passage_that_begins_within_its_fence(folder, open_library):
    lines = [f"run the step called number{n} and then go on to the next one" for n in range(90)]
    write(folder, {"steps.md": "# Steps\n\n```\n" + "\n".join(lines) + "\n```\n"})
    (hit,) = open_library(folder).search("number45")
    assert "```" not in hit.text and lines[45] in hit.snippet.split("\n")


def test_a_row_of_an_attached_table_is_shown_under_its_header(folder, open_library):
    rows = "".join(f"payee{n},{n}.50,a remark that fills the row\n" for n in range(300))
    write(folder, {"a.eml": message(attachments={"bank.csv": f"Payee,Paid,Remark\n{rows}"})})
    (hit,) = open_library(folder).search("payee200")
    assert hit.snippet.startswith("Payee,Paid,Remark\n") and "payee200,200.50" in hit.snippet
