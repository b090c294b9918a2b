"""When a reply says that it may not hold the answer. These need a model that knows meanings."""

import pytest
from support import write

NOTES = {
    "insurance.md": "The house insurance has the policy number 55821, and it renews in May.",
    "bicycle.md": "The rear brake pads are worn, and the chain needs oil before spring.",
    "trip.md": "The night train to Orvel leaves at ten from platform two.",
    "lease.md": "The tenant may end the lease with two months of notice.",
    "pills.md": "The physician said to take the pills twice a day with food.",
    "log.go": "// Logging is middleware that prints each path.\nfunc Logging(next Handler) {}\n",
}


@pytest.fixture
def library(folder, open_library, default_model):
    return open_library(write(folder, NOTES), embedder=default_model)


def test_a_telling_word_that_is_in_no_file_is_named(library):
    for question, word in [
        ("what is the policy number of my boat insurance", "boat"),
        ("when does the night train to Vienna leave", "Vienna"),
    ]:
        (note,) = library.search(question).notes
        assert f'No indexed text holds "{word}"' in note


def test_a_right_answer_in_other_words_or_another_language_is_not_doubted(library):
    for question, source in [
        ("are the bike brake pads worn", "bicycle.md"),
        ("how often did the doctor say to take the pills", "pills.md"),
        ("how do I fix the brakes", "bicycle.md"),
        ("Wann fährt der Nachtzug ab?", "trip.md"),
        ("¿Con cuánto aviso puede el inquilino terminar el contrato?", "lease.md"),
    ]:
        reply = library.search(question)
        assert (reply[0].source, reply.notes) == (source, []), question


def test_a_stray_word_in_another_wording_does_not_remove_the_doubt(library):
    reply = library.search("where are photos cropped", also=["thumbnail handler middleware"])
    assert reply.notes[0].startswith("Nothing matches well")
    assert not library.search("zzyzx", also=["rear brake pads worn"]).notes


def test_a_named_document_is_searched_by_meaning_if_it_lacks_the_other_words(
    folder, open_library, default_model
):
    filler = "".join(
        f"## Part {n}\n\n" + "Each side bears its own costs. " * 25 + "\n\n" for n in range(5)
    )
    ending = "## Ending\n\nThe tenant may end this by a letter sent forty days ahead.\n"
    lease = f"# Lease of the Bath mill\n\nThis lease of the Bath mill is made.\n\n{filler}{ending}"
    library = open_library(write(folder, NOTES | {"b.md": lease}), embedder=default_model)
    assert "forty days" in library.search("terminate cancellation, Bath mill lease")[0].snippet
