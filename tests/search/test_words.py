"""Words as people write them. The embedder is switched off, so only the words can find a file."""

import pytest
import Stemmer
from hypothesis import given
from hypothesis import strategies as st
from support import sources, write

from stackroom.search.parse import quotes
from stackroom.text import language
from stackroom.text.amounts import amounts_in
from stackroom.text.dates import MONTHS, Date, dates_in
from stackroom.text.language import LANGUAGES


class NoEmbedder:
    @property
    def name(self):
        raise LookupError


@pytest.fixture
def by_words(folder, open_library):
    return lambda files: open_library(write(folder, files), parts={"embedder": NoEmbedder()})


@pytest.mark.parametrize(
    ("written", "near_miss", "typed"),
    [
        ("The roof cost 48,300.50 in all.", "The roof cost 48.30 or 300.", "48300.5"),
        ("The roof cost 48300 in all.", "The roof cost 48 or 300.", "48.300"),
        ("The roof cost 1 248 300,75 in all.", "The roof cost 248,300.", "1'248'300.75"),
        ("We met on 2024-07-09.", "We met on 2024-09-07, in July.", "9 July 2024"),
        ("We met on July 9th, 2024.", "We met on 7 September 2024.", "2024-07-09"),
        ("It is written for .NET now.", "The net is mended, net of tax.", ".NET"),
        (
            "Die Fahrradversicherung ist für das Jahr bezahlt und sie wird nicht teurer.",
            "Die Miete ist für das Jahr bezahlt und sie wird nicht teurer.",
            "Versicherung",
        ),
        ("كتاب علي روی میز است", "دفتر مریم روی میز است", "کتاب علی"),
        ("شماره ۴۵۶۷ است", "شماره ۱۲ است", "4567"),
        ("ذَهَبَ إلى المَدْرَسَة", "رجع من السوق", "المدرسة"),
        ("שָׁלוֹם לכולם", "בוקר טוב לכולם", "שלום"),
        (
            "Talossa on kolme huonetta ja se on hyvin vanha, mutta ei ole kylmä.",
            "Autossa on neljä ovea ja se on hyvin uusi, mutta ei ole nopea.",
            "talosta",
        ),
    ],
)
def test_another_spelling_finds_the_file(by_words, written, near_miss, typed):
    library = by_words({"a.txt": near_miss, "b.txt": written})
    assert sources(library.search(typed))[0] == "b.txt"


def test_quoted_signs_must_really_be_there(by_words):
    library = by_words({"a.txt": "Set retries = limit here.", "b.txt": "Test retries >= limit."})
    assert sources(library.search('"retries >= limit"')) == ["b.txt"]
    assert "No passage holds the quoted words" in str(library.search('"retries != limit"'))


def test_every_language_of_snowball_is_stemmed():
    older_algorithms = {"porter", "dutch_porter"}
    by_script = {name for script in language._SCRIPTS for name in script.languages}
    assert {*LANGUAGES, *by_script} == set(Stemmer.algorithms()) - older_algorithms


@given(
    whole=st.integers(1000, 10**10),
    cents=st.integers(1, 99),
    signs=st.sampled_from([",.", ".,", " ,", "'.", "\u202f,"]),
)
def test_an_amount_reads_the_same_with_any_separators(whole, cents, signs):
    written = f"{whole:,}.{cents:02}".translate(str.maketrans(",.", signs))
    (amount,) = amounts_in(f"It came to {written}, or so.")
    assert amount.readings == (f"{whole}.{cents:02}".rstrip("0"),)


@given(
    year=st.integers(1900, 2099),
    day=st.integers(1, 28),
    name=st.sampled_from(sorted(MONTHS)),
    form=st.sampled_from(["{d} {m} {y}", "{m} {d}, {y}", "{d}. {m} {y}", "{d} de {m} de {y}"]),
)
def test_a_date_in_words_is_read_in_any_language(year, day, name, form):
    (mention,) = dates_in(f"On {form.format(d=day, m=name, y=year)} it rained.")
    assert mention.readings == (Date(year, MONTHS[name], day),)


def test_day_and_month_are_not_guessed_where_they_could_be_swapped():
    unclear, clear = dates_in("03/06/2023 and 23/06/2023")
    assert set(unclear.readings) == {Date(2023, 3, 6), Date(2023, 6, 3)}
    assert clear.readings == (Date(2023, 6, 23),)


def test_quoted_signs_are_found_under_a_filter_however_many_files_hold_them(
    folder, open_library, monkeypatch
):
    monkeypatch.setattr(quotes, "_MOST_CHECKED", 2)
    library = open_library(write(folder, {f"{n}.txt": f"x{n} => y" for n in range(6)}))
    for n in range(6):
        hits = library.search('"=>"', path=f"{n}.txt")
        assert sources(hits) == [f"{n}.txt"]
        assert "No passage holds" not in str(hits)


def test_a_title_with_a_sharp_s_can_be_read(folder, open_library):
    library = open_library(write(folder, {"a.md": "# Straße\n\nGesperrt."}))
    assert "Gesperrt." in library.read("Straße")
