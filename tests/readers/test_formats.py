"""What each format's reader makes of a file, and how bad files are refused."""

import json
import os
import random
import re
from types import SimpleNamespace
from typing import NamedTuple

import pytest
from hypothesis import given
from hypothesis import strategies as st
from pypdf.annotations import Text
from samples import LIMITS, SAMPLES, docx, mutated, run, unzipped, zipped
from support import HASHING, SHARED, pdf, posix_only, served, sources, status, write

from stackroom import UnreadableError
from stackroom.chunking.structure import StructureChunker
from stackroom.readers import formats
from stackroom.readers.markdown.front_matter import find_front_matter
from stackroom.readers.markdown.markdown import parse_markdown
from stackroom.readers.pdf.mending import Mender
from stackroom.sources import walk
from stackroom.storage.catalog.records import passage_records
from stackroom.text.decoding import decode


class Expected(NamedTuple):
    """What a search for the word okapi finds in a sample."""

    place: str  # a regular expression
    headings: str
    shown: str  # part of what a read gives
    table_header: str = ""


EXPECTED = {
    "a.DOCX": Expected(
        place="lines 1-6",
        headings="Lease",
        shown="Payment [Footnote: By transfer.] [Comment: Too high?]\n\n| Room | Rent |",
    ),
    "a.pptx": Expected(
        place="slide 2",
        headings="Plans",
        shown="--- slide 2 ---\n# Plans\n\n[Speaker notes: Mention the okapi.]",
    ),
    "a.xlsx": Expected(
        place=r"sheet 2 \(Costs\) rows \d+-204",
        headings="Costs",
        shown="| 15% | 2026-03-14 | 00417 | [Comment on A204: On loan.]",
        table_header="| Animal | Share | Due | Code |\n",
    ),
    "a.odt": Expected(
        place="lines 1-5",
        headings="Zoo",
        shown="One okapi [Footnote: Shy.]  [Comment: Sure?]  on 1 May\n\n| a | b |",
    ),
    "a.epub": Expected(
        place="chapter 2 lines 1-3",
        headings="Beasts > Forest",
        shown="The okapi hides.",
    ),
    "a.eml": Expected(
        place="lines 1-4",
        headings="Grüße",
        shown="Das okapi ist müde.\n\n## Attachment: plan.pdf\n\nFeeding plan",
    ),
    "a.html": Expected(
        place="lines 1-6",
        headings="Zoo > Café",
        shown="An okapi & a goat.\n\n| Name | Age |\n| Bo | 3 |",
    ),
    "a.ipynb": Expected(
        place="lines 1-9",
        headings="Counts",
        shown="```python\n# okapi\n```\n\n```output\n42\n```",
    ),
    "a.csv": Expected(
        place=r"lines \d+-304",
        headings="Zoo budget",
        shown="goat;1,5\nokapi;2",
        table_header="Animal;Share\n",
    ),
    "a.rtf": Expected(place="lines 1-1", headings="", shown="One okapi."),
    "a.ods": Expected(place=r"sheet 1 \(Pens\) rows 1-1", headings="Pens", shown="| okapi |"),
    "a.odp": Expected(place="slide 2", headings="Zoo", shown="okapi\n\n[Speaker notes: Smile]"),
    "a.ics": Expected(place="lines 1-3", headings="Zoo", shown="Location: The okapi house"),
    "a.srt": Expected(place="lines 1-1", headings="", shown="[00:00:01] An okapi!"),
    "a.canvas": Expected(place="lines 1-1", headings="", shown="Feed the okapi"),
    "a.pdf": Expected(place="page 2", headings="", shown="--- page 2 ---\nThe okapi page"),
    "a.rs": Expected(place="lines 1-1", headings="okapi", shown="fn okapi"),
}


@pytest.mark.parametrize("name", EXPECTED)
def test_search_and_read_agree_on_the_place(name, folder, open_library):
    expected = EXPECTED[name]
    library = open_library(write(folder, {name: SAMPLES[name]}))

    hit = library.search("okapi")[0]
    assert re.fullmatch(expected.place, hit.place)
    assert hit.headings == expected.headings
    assert "okapi" in hit.snippet
    assert hit.text.startswith(expected.table_header)

    assert "okapi" in library.read(name, hit.line, page=hit.page)
    assert expected.shown in library.read(name)
    assert "struck" not in library.read(name)


def test_a_sealed_server_reads_every_format(folder):
    with served(write(folder, SAMPLES), *HASHING) as session:
        assert "0 skipped" in session.call("reindex")
        assert set(sources(session.search("okapi", limit=20))) == set(SAMPLES)


@pytest.mark.parametrize("engine", ["pdfium", "pypdf"])
def test_a_pdf_gives_its_outline_labels_and_comments_without_running_headers(
    engine, folder, open_library
):
    def finish(writer):
        terms = writer.add_outline_item(title="Terms", page_number=1)
        writer.add_outline_item(title="Termination", page_number=3, parent=terms)
        writer.set_page_label(0, 4, "/r")
        writer.add_annotation(3, Text(rect=(0, 0, 9, 9), text="Ask about this"))
        writer.encrypt("", "owner")

    bodies = [
        "Cover",
        "Terms\nBase",
        "Rent\nDue",
        "Before\nTermination\nGive notice of can-\ncellation",
        "End\nNames",
    ]
    pages = [f"Harbour Lettings {number}\n{body}" for number, body in enumerate(bodies, 1)]
    write(folder, {"a.pdf": pdf(*pages, "", finish=finish)})
    library = open_library(folder, pdf_engine=engine)

    hit = library.search("cancellation")[0]
    assert hit.place == "page 4 (printed iv)"
    assert hit.headings == "Terms > Termination"
    assert "Ask about this" in hit.text

    header_hits = library.search("Harbour Lettings", 20, path="a.pdf")
    assert sum("Harbour" in hit.text for hit in header_hits) == 1
    assert "Harbour Lettings 4" in library.read("a.pdf", page=4)
    assert "No text" in library.read("a.pdf", page=6)


def test_broken_words_are_mended_and_compounds_kept():
    typeset = (
        "The e\ufb03cient multi-\nagent sys\ufffetem of M\xa8uller is multi-agent, "
        "as OPS-\n0417 says"
    )
    mended = "The efficient multi-agent system of Müller is multi-agent, as OPS-0417 says"
    assert list(Mender([typeset]).lines(typeset.split("\n"))) == [(0, mended)]


UNICODE_TEXTS = ["Größe 3\nok", "会议 notes"]
UNICODE_ENCODINGS = ["utf-8", "utf-8-sig", "utf-16", "utf-32"]
ENCODED_TEXTS = [
    ("cp1252", "Café"),
    ("cp1252", "Müller zahlt 5 € für die Straße."),
    ("cp1252", "It’s “fine” — naïve résumé"),
    ("cp1252", "A ação não é fácil, señor."),
    ("cp1252", "We don’t ship on Sundays."),
    ("cp932", "名前,年齢,住所\n佐藤太郎,30,東京"),
    ("cp932", "来週の会議は火曜日の午後に変更されました。"),
    ("cp1252", "The rent is £950 a month."),
    ("cp1252", "Item;Cost\nHotel;120 €\nTaxi;35 €"),
    ("gbk", "下周的会议改到星期二下午，请大家准时参加。"),
    ("big5", "下週的會議改到星期二下午，請大家準時參加。"),
    ("euc_kr", "다음 주 회의는 화요일 오후로 변경되었습니다."),
    ("cp1251", "Встреча на следующей неделе перенесена на вторник."),
    ("cp866", "Встреча на следующей неделе перенесена на вторник."),
    ("cp1250", "Spotkanie zostało przełożone na środę, proszę przyjść wcześniej."),
    *[(encoding, text) for encoding in UNICODE_ENCODINGS for text in UNICODE_TEXTS],
]
LINE_ENDS = ["\n", "\r\n", "\r"]


@pytest.mark.parametrize(("encoding", "text"), ENCODED_TEXTS)
def test_encodings(encoding, text):
    for line_end in LINE_ENDS:
        data = f"{text}\n".replace("\n", line_end).encode(encoding)
        assert decode(data) == f"{text}\n"


@pytest.mark.parametrize("encoding", ["utf-16-le", "utf-16-be"])
@pytest.mark.parametrize("text", UNICODE_TEXTS)
def test_utf_16_with_no_mark_is_refused_with_the_next_step(encoding, text):
    for line_end in LINE_ENDS:
        data = f"{text}\n".replace("\n", line_end).encode(encoding)
        with pytest.raises(UnreadableError, match="UTF-16 with no byte order mark, save it as"):
            decode(data)


@given(st.text(st.characters(categories=["L", "M", "N", "P", "S", "Zs"]), max_size=8))
def test_valid_utf_8_is_never_misread_however_short_or_labelled(text):
    assert decode(text.encode()) == text
    assert decode(text.encode(), declared="koi8-r") == text


def test_a_declared_encoding_counts_unless_it_is_unknown_or_a_mark_says_otherwise():
    assert decode("don’t".encode("cp1252"), declared="iso-8859-1") == "don’t"
    assert decode("Café".encode("cp1252"), declared="no-such-encoding") == "Café"
    assert decode("Café".encode("utf-16"), declared="iso-8859-1") == "Café"
    assert decode("来週の会議".encode("iso2022_jp"), declared="ISO-2022-JP") == "来週の会議"


def test_an_encoding_is_found_below_a_long_stretch_of_ascii():
    text = "plain line\n" * 20_000 + "Встреча на следующей неделе перенесена на вторник."
    assert decode(text.encode("cp1251")) == text


def test_a_stray_byte_does_not_cost_the_file_and_binary_data_is_named():
    assert decode("Größe".encode() + b" \xff still readable").endswith(" still readable")
    assert decode(b"one\0 stray zero in a long log line").endswith("line")

    noise = random.Random(0).randbytes(3000)
    zeros = b"\0" * 100
    program = b"\x7fELF\x02\x01\x01" + b"\0" * 9 + b"\x03\0>\0\x01"
    for data in (noise, zeros, program):
        with pytest.raises(UnreadableError, match="binary"):
            decode(data)


def test_colour_codes_and_hard_spaces_do_not_spoil_words_or_headings():
    document = formats.read(".md", "\x1b[32m#\xa0Build log\x1b[0m".encode(), LIMITS)
    assert document.title == "Build log"


@pytest.mark.parametrize(
    ("text", "header"),
    [
        ("Budget, 2024\nBy Ann\n\nItem;Cost;Due\nhay;1,5;May\nsalt;2,5;June\n", "Item;Cost;Due"),
        ("Budget\n\nItem\tCost\tDue\nhay\t1\tMay\nsalt\t2\n", "Item\tCost\tDue"),
        ('Item,Note\nhay,"dry; sweet; cheap"\nsalt,x\0\n', "Item,Note"),
        ("Item\nhay\nsalt\n", "Item"),
    ],
)
def test_a_csv_header_is_found_below_titles_whatever_the_delimiter(text, header):
    (table,) = formats.read(".csv", text.encode(), LIMITS).blocks
    assert table.header == header
    assert text.split("\n")[table.first_line - 1] == header


def test_front_matter_and_html_that_is_easy_to_lose(folder, open_library):
    files = {
        "stub.md": "---\ntitle: Invoice #4711 dispute\ntags: #money #late\n---\n",
        "faq.html": (
            "<h2><button>Refunds?</button></h2><button>struck</button><pre>alpha<br>beta</pre>"
        ),
    }
    library = open_library(write(folder, files))
    assert library.search("4711", tag="late")[0].headings == "Invoice #4711 dispute"
    assert library.read("faq.html").endswith("## Refunds?\n\nalpha\nbeta")


@pytest.mark.parametrize(
    ("written", "fields"),
    [
        ("Paid: no\ncode: 007", {"paid": ["no"], "code": ["007"]}),
        ("due: 2024-03-01\nempty:", {"due": ["2024-03-01"], "empty": []}),
        ("author: Lee, Ann\ncolour: #ff0000", {"author": ["Lee, Ann"], "colour": ["#ff0000"]}),
        ("with: [Ann, 'Bo B']\nat:\n- home", {"with": ["Ann", "Bo B"], "at": ["home"]}),
        ("see: [[Lease]]\nup:\n  - [[Home]]", {"see": ["[[Lease]]"], "up": ["[[Home]]"]}),
        ("note: |\n  one\n\n  two", {"note": ["one\n\ntwo"]}),
        ("tag: #a #b\nalias: x y, z", {"tags": ["a", "b"], "aliases": ["x y", "z"]}),
        ("broken: [a\ntitle: Re: rent", {"broken": ["[a"], "title": ["Re: rent"]}),
    ],
)
def test_every_field_of_front_matter_is_a_list_of_texts(written, fields):
    assert find_front_matter(f"---\n{written}\n---\n").fields() == fields


@pytest.mark.parametrize("opening", ["---\n", "--- \n\n"])
@pytest.mark.parametrize("closing", ["---", "...", "---\t"])
def test_front_matter_leaves_line_numbers_true(opening, closing):
    text = f"{opening}title: Größe\nstatus: open\n{closing}\n## Terms\n"
    document = parse_markdown(text)
    assert document.title == "Größe"
    assert document.plain.split() == ["status:", "open", "##", "Terms"]
    assert [heading.line for heading in document.headings] == [text.count("\n")]


@pytest.mark.parametrize("text", ["---\nJust prose\n---\n", "---\ntitle: never closed\n"])
def test_a_horizontal_rule_opens_no_front_matter(text):
    assert find_front_matter(text) is None


@posix_only
def test_a_source_may_be_given_through_a_link_or_as_raw_bytes(folder, tmp_path, open_library):
    write(folder, {"d\udcff.md": "okapi"})
    link = tmp_path / "link"
    link.symlink_to(folder)
    library = open_library(link)
    assert "okapi" in library.read(f"{link}/d\udcff.md")
    assert "okapi" in library.read("d\udcff.md")


def test_html_numbers_keep_their_meaning_and_cells_their_columns():
    html = """
        <ol start=7><li><p>10<sup>6</sup> on the 1<sup>st</sup><li>Next</ol>
        <table>
        <tr><td rowspan=2>a<td>b<td>c
        <tr><td>d<td>e
        <tr><td colspan=2>Total<td>f
        </table>"""
    items = "7. 10^6 on the 1st\n\n8. Next\n\n"
    table = "| a | b | c |\n| a | d | e |\n| Total |  | f |\n"
    assert formats.read(".html", html.encode(), LIMITS).text == items + table


def test_word_numbers_keep_their_meaning():
    def item(depth):
        numbering = f'<w:numPr><w:ilvl w:val="{depth}"/><w:numId w:val="1"/></w:numPr>'
        return f"<w:p><w:pPr>{numbering}</w:pPr><w:r><w:t>x</w:t></w:r></w:p>"

    items = "".join(item(depth) for depth in (0, 1, 1, 0, 1))
    raised = '<w:rPr><w:vertAlign w:val="superscript"/></w:rPr>'
    power = f"<w:p><w:r><w:t>10</w:t></w:r><w:r>{raised}<w:t>6</w:t></w:r></w:p>"
    text = formats.read(".docx", docx(items + power), LIMITS).text
    assert text.split("\n\n") == ["7. x", "7(i) x", "7(ii) x", "8. x", "8(i) x", "10^6\n"]


def test_opendocument_list_items_get_their_labels():
    level = '<list-level-style-number level="1" num-format="a" num-suffix=")"/>'
    style = f'<list-style name="L">{level}</list-style>'
    items = "<list-item><p>x</p></list-item>" * 2
    odt = zipped({"content.xml": f'<content>{style}<list style-name="L">{items}</list></content>'})
    assert formats.read(".odt", odt, LIMITS).text == "a) x\n\nb) x\n"


def test_each_refusal_names_its_cause_and_a_miss_mentions_it(folder, tmp_path):
    bad_files = {  # each one's content, and words of the reason for refusing it
        "big.txt": (b"x " * 600_000, "max_file_mb"),
        "bomb.docx": (docx(run("x" * 3_000_000)), "max_unpacked_mb"),
        "long.pdf": (pdf("a", "b", "c"), "max_pages"),
        "deep.html": (b"<div>" * 200 + b"x", "max_nesting"),
        "deep.docx": (docx("<w:sdt>" * 200 + "</w:sdt>" * 200), "max_nesting"),
        "deep.ipynb": (b"[" * 100_000, "nested too deeply"),
        "scan.pdf": (pdf(""), "scan"),
        "locked.pdf": (pdf("a", finish=lambda writer: writer.encrypt("secret")), "password"),
        "locked.xlsx": (b"\xd0\xcf\x11\xe0" + "EncryptedPackage".encode("utf-16-le"), "password"),
        "slides.docx": (SAMPLES["a.pptx"], "not what its name says"),
        "old.pages": (b"x", "save it as DOCX"),
        ".lease.pdf.icloud": (b"x", "cloud placeholder"),
        "film.mp4": (b"x", "unsupported"),
    }
    write(folder, {name: data for name, (data, _) in bad_files.items()})
    write(folder, {"fine.md": "Fine."})
    low_limits = "max_file_mb = 1\nmax_unpacked_mb = 2\nmax_pages = 2\nmax_nesting = 100"
    write(tmp_path, {"s.toml": low_limits})
    flags = [*HASHING, "--config", tmp_path / "s.toml"]

    with served(folder, *flags) as session:
        session.call("reindex")
        assert "12 files could not be read" in session.search("okapi")
        assert "Note" not in session.search("fine")
        reply = session.search("x", path="scan.pdf")
        assert "1 file could not be read, and so not searched: scan.pdf (blank, or a scan" in reply

    reasons = {row["source"]: row["reason"] for row in status(folder, *flags)["skipped"]}
    assert reasons.keys() == bad_files.keys()
    for name, (_, cause) in bad_files.items():
        assert cause in reasons[name]


@pytest.mark.parametrize(
    ("file_status", "is_placeholder"),
    [
        ({"st_flags": 0x40000000}, True),  # macOS: has no data
        ({"st_file_attributes": 0x400000}, True),  # Windows: fetched when it is read
        ({"st_file_attributes": 0x20}, False),  # Windows: an ordinary file
        ({}, False),
    ],
)
def test_placeholders_are_known_by_their_flags(file_status, is_placeholder):
    assert walk.is_placeholder(SimpleNamespace(**file_status)) == is_placeholder


@posix_only
def test_any_name_can_be_searched_cited_and_read_back(folder, open_library):
    names = [
        " a .md",
        "b\n1. c.md",
        "d\udcff.md",
        "e\u0301.md",
        "-f.md",
        "*[g].md",
        "h\\x41.md",
        "i%20#?.md",
        "~/j.md",
        "Mr. K",
        "l.2024",
    ]
    files = {name: f"okapi{number}" for number, name in enumerate(names)}
    library = open_library(write(folder, files))
    for word in files.values():
        source = sources(library.search(word))[0]
        assert word in library.read(source)
        assert sources(library.search(path=source)) == [source]


def is_read_soundly(suffix, data):
    """Whether the data is read and not refused. If it is read, its line numbers must hold."""
    try:
        document = formats.read(suffix, data, LIMITS)
    except UnreadableError:
        return False
    line_count = document.text.count("\n") + 1
    assert document.searchable.count("\n") + 1 == line_count
    for record in passage_records("a", document, StructureChunker().chunk(document)):
        assert 1 <= record.place.first_line <= line_count
    return True


@pytest.mark.parametrize("name", SAMPLES)
def test_fuzzed_files_are_read_or_refused(name):
    """STACKROOM_TEST_ROUNDS makes it a longer run."""
    rounds = int(os.environ.get("STACKROOM_TEST_ROUNDS", 150))
    rng = random.Random(name)
    suffix = os.path.splitext(name)[1].lower()
    parts = unzipped(SAMPLES[name])
    read_count = 0
    for _ in range(rounds):
        part = rng.choice([None, *parts])
        if part is None:
            damaged = mutated(SAMPLES[name], rng)
        else:
            damaged = zipped(parts | {part: mutated(parts[part], rng)})
        if is_read_soundly(suffix, damaged):
            read_count += 1
    assert read_count > 0


HTML_PIECES = "<p> </p> <table> <td> <h1> <pre> <li> <br> <b> & \r \x85 word".split(" ")


@given(st.lists(st.sampled_from(HTML_PIECES)))
def test_no_html_loses_a_word(pieces):
    html = " ".join(pieces).encode()
    assert formats.read(".html", html, LIMITS).text.count("word") == pieces.count("word")
    assert is_read_soundly(".html", html)


# The address of a Markdown link or picture, which is not part of the text.
LINK_TARGET = re.compile(r"\]\(.*?\)|data:image\S*")


def words(text):
    return set(re.findall(r"\w+", text.lower()))


@pytest.mark.skipif(not (SHARED / "formats").exists(), reason="needs the public sample files")
def test_public_samples(open_library):
    samples = SHARED / "formats"
    library = open_library(samples, ocr=False)

    skipped = library.status().skipped
    reasons = {source.rpartition("/")[2]: reason for source, reason in skipped.items()}
    assert reasons.pop("libreoffice-writer-password.pdf").startswith("needs a password;")
    assert len(reasons) == 6
    for name, reason in reasons.items():
        if name.endswith(".pdf"):
            assert "a scan " in reason

    expectations = json.loads((samples / "markitdown/expected.json").read_bytes())
    for name, expected in expectations.items():
        if not (samples / "markitdown" / name).exists():
            continue
        text = library.read(f"markitdown/{name}")
        wanted = LINK_TARGET.sub("", " ".join(expected["must_include"]))
        assert words(wanted) <= words(text)
        for unwanted in expected["must_not_include"]:
            assert unwanted not in text

    form = library.read("pdf-sample-files/012-libreoffice-form/libreoffice-form.pdf")
    assert "[First Name: Alice]" in form


@pytest.mark.parametrize(
    ("suffix", "data"),
    [
        (".md", b"Costs\n\n| Item | Cost |\n|---|--:|\n| hay \\| straw | |\n| salt | 2,5 |\n"),
        (".csv", b'Costs\n\nItem;Cost\n"hay | straw";\nsalt;2,5\n'),
        (
            ".html",
            b"<p>Costs<table><tr><th>Item<th>Cost<tr><td>hay | straw<td><tr><td>salt<td>2,5",
        ),
    ],
)
def test_a_table_has_the_same_cells_in_any_format(suffix, data):
    document = formats.read(suffix, data, LIMITS)
    (table,) = document.blocks
    rows = [[cell.replace("¦", "|") for cell in row if cell] for row in document.rows(table)]
    assert rows == [["Item", "Cost"], ["hay | straw"], ["salt", "2,5"]]
    assert document.layout()[0] != "t" == document.layout()[table.first_line - 1]


def test_a_gap_is_what_a_reader_left_out_and_not_what_a_note_says():
    page = formats.read(".html", b"<p>Above<p><iframe src='a.html'></iframe>", LIMITS)
    assert page.gaps == [(3, "an embedded page")]
    assert not formats.read(".md", page.text.encode(), LIMITS).gaps
