import io
import json
import os
import random
import re
import zipfile
from types import SimpleNamespace

import pytest
from hypothesis import given
from hypothesis import strategies as st
from pypdf.annotations import Text
from samples import SAMPLES, docx, run, zipped
from support import HASHING, SHARED, pdf, posix_only, served, sources, status, write

from stackroom import Settings, UnreadableError
from stackroom.chunking.structure import StructureChunker
from stackroom.index.records import records
from stackroom.readers import formats
from stackroom.readers.decoding import decode
from stackroom.readers.limits import Limits
from stackroom.readers.pdf_text import RawPage, assemble
from stackroom.sources import walk

LIMITS = Limits(*(getattr(Settings(), name) for name in Limits._fields))
EXPECTED = {  # the place of the word okapi, the headings above it, and what a read shows
    "a.DOCX": (
        "lines 1-6",
        "Lease",
        "Payment [Footnote: By transfer.] [Comment: Too high?]\n\n| Room | Rent |",
    ),
    "a.pptx": (
        "slide 2",
        "Plans",
        "--- slide 2 ---\n# Plans\n\n[Speaker notes: Mention the okapi.]",
    ),
    "a.xlsx": (
        r"sheet 2 \(Costs\) rows \d+-204",
        "Costs",
        "| 15% | 2026-03-14 | 00417 | [Comment on A204: On loan.]",
    ),
    "a.odt": (
        "lines 1-5",
        "Zoo",
        "One okapi [Footnote: Shy.]  [Comment: Sure?]  on 1 May\n\n| a | b |",
    ),
    "a.epub": ("chapter 2 lines 1-3", "Beasts > Forest", "The okapi hides."),
    "a.eml": (
        "lines 1-4",
        "Grüße",
        "Das okapi ist müde.\n\n## Attachment: plan.pdf\n\nFeeding plan",
    ),
    "a.html": ("lines 1-6", "Zoo > Café", "An okapi & a goat.\n\n| Name | Age |\n| Bo | 3 |"),
    "a.ipynb": ("lines 1-9", "Counts", "```python\n# okapi\n```\n\n```output\n42\n```"),
    "a.csv": (r"lines \d+-304", "", "goat;1,5\nokapi;2"),
    "a.pdf": ("page 2", "", "--- page 2 ---\nThe okapi page"),
    "a.rs": ("lines 1-1", "", "fn okapi"),
}


@pytest.mark.parametrize("name", EXPECTED)
def test_search_and_read_agree_on_the_place(name, folder, open_library):
    library, (place, headings, shown) = (
        open_library(write(folder, {name: SAMPLES[name]})),
        EXPECTED[name],
    )
    hit = library.search("okapi")[0]
    assert re.fullmatch(place, hit.place) and hit.headings == headings and "okapi" in hit.snippet
    assert "okapi" in library.read(name, hit.line, page=hit.page)
    assert shown in library.read(name) and "struck" not in library.read(name)
    header = {"a.xlsx": "| Animal | Share | Due | Code |\n", "a.csv": "Animal;Share\n"}.get(
        name, ""
    )
    assert hit.text.startswith(header)


def test_a_sealed_server_reads_every_format(folder):
    with served(write(folder, SAMPLES), *HASHING) as session:
        assert "0 skipped" in session.call("reindex") and set(
            sources(session.search("okapi", limit=20))
        ) == set(SAMPLES)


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
    library = open_library(
        write(folder, {"a.pdf": pdf(*pages, "", finish=finish)}), pdf_engine=engine
    )
    hit = library.search("cancellation")[0]
    assert (hit.place, hit.headings) == (
        "page 4 (printed iv)",
        "Terms > Termination",
    ) and "Ask about this" in hit.text
    assert (
        sum("Harbour" in hit.text for hit in library.search("Harbour Lettings", 20, path="a.pdf"))
        == 1
    )
    assert "Harbour Lettings 4" in library.read("a.pdf", page=4) and "No text" in library.read(
        "a.pdf", page=6
    )


def test_broken_words_are_mended_and_compounds_kept():
    text = "The e\ufb03cient multi-\nagent sys\ufffetem of M\xa8uller is multi-agent, as OPS-\n0417 says"
    assert assemble([RawPage(text, "", [])], []).text == (
        "The efficient multi-agent system of Müller is multi-agent, as OPS-0417 says"
    )


TEXTS = {
    "cp1252": [
        "Café",
        "Müller zahlt 5 € für die Straße.",
        "It’s “fine” — naïve résumé",
        "A ação não é fácil, señor.",
    ],
    "cp932": ["名前,年齢,住所\n佐藤太郎,30,東京", "来週の会議は火曜日の午後に変更されました。"],
    "gbk": ["下周的会议改到星期二下午，请大家准时参加。"],
    "big5": ["下週的會議改到星期二下午，請大家準時參加。"],
    "euc_kr": ["다음 주 회의는 화요일 오후로 변경되었습니다."],
    "cp1251": ["Встреча на следующей неделе перенесена на вторник."],
    "cp866": ["Встреча на следующей неделе перенесена на вторник."],
    "cp1250": ["Spotkanie zostało przełożone na środę, proszę przyjść wcześniej."],
    **{
        name: ["Größe 3\nok", "会议 notes"]
        for name in ("utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32")
    },
}


@pytest.mark.parametrize(
    ("encoding", "text"), [(name, text) for name, texts in TEXTS.items() for text in texts]
)
def test_encodings(encoding, text):
    for ending in ("\n", "\r\n", "\r"):
        assert decode(f"{text}\n".replace("\n", ending).encode(encoding)) == f"{text}\n"


def test_a_stray_byte_costs_only_itself_and_binary_data_is_named():
    assert decode("Größe".encode() + b" \xff " + "für".encode()) == "Größe \ufffd für"
    assert decode("café ".encode() + b"\x92 ok").startswith("café")
    assert decode(b"one\0 stray zero in a long log line").endswith("line")
    for data in (
        random.Random(0).randbytes(3000),
        b"\0" * 100,
        b"\x7fELF\x02\x01\x01" + b"\0" * 9 + b"\x03\0>\0\x01",
    ):
        with pytest.raises(UnreadableError, match="binary"):
            decode(data)


def test_colour_codes_and_hard_spaces_do_not_spoil_words_or_headings():
    document = formats.read(".md", "\x1b[32m#\xa0Build log\x1b[0m".encode(), LIMITS)
    assert document.title == "Build log"


def test_front_matter_and_html_that_is_easy_to_lose(folder, open_library):
    files = {
        "stub.md": "---\ntitle: Invoice #4711 dispute\ntags: #money #late\n---\n",
        "faq.html": "<h2><button>Refunds?</button></h2><button>struck</button><pre>alpha<br>beta</pre>",
    }
    library = open_library(write(folder, files))
    assert library.search("4711", tag="late")[0].headings == "Invoice #4711 dispute"
    assert library.read("faq.html").endswith("## Refunds?\n\nalpha\nbeta")


@posix_only
def test_a_source_may_be_given_through_a_link_or_as_raw_bytes(folder, tmp_path, open_library):
    (tmp_path / "link").symlink_to(write(folder, {"d\udcff.md": "okapi"}))
    library = open_library(tmp_path / "link")
    assert "okapi" in library.read(f"{tmp_path}/link/d\udcff.md") and "okapi" in library.read(
        "d\udcff.md"
    )


def test_numbers_keep_their_meaning_and_cells_their_columns():
    html = """<ol start=7><li><p>10<sup>6</sup> on the 1<sup>st</sup><li>Next</ol><table><tr><td rowspan=2>a<td>b<td>c
        <tr><td>d<td>e<tr><td colspan=2>Total<td>f</table>"""
    table = "| a | b | c |\n|  | d | e |\n| Total |  | f |\n"
    assert (
        formats.read(".html", html.encode(), LIMITS).text
        == f"7. 10^6 on the 1st\n\n8. Next\n\n{table}"
    )

    item = '<w:p><w:pPr><w:numPr><w:ilvl w:val="{}"/><w:numId w:val="1"/></w:numPr></w:pPr><w:r><w:t>x</w:t></w:r></w:p>'
    power = '<w:p><w:r><w:t>10</w:t></w:r><w:r><w:rPr><w:vertAlign w:val="superscript"/></w:rPr><w:t>6</w:t></w:r></w:p>'
    text = formats.read(".docx", docx("".join(map(item.format, "01101")) + power), LIMITS).text
    assert text.split("\n\n") == ["7. x", "7(i) x", "7(ii) x", "8. x", "8(i) x", "10^6\n"]

    style = '<list-style name="L"><list-level-style-number level="1" num-format="a" num-suffix=")"/></list-style>'
    items = "<list-item><p>x</p></list-item>" * 2
    odt = zipped({"content.xml": f'<content>{style}<list style-name="L">{items}</list></content>'})
    assert formats.read(".odt", odt, LIMITS).text == "a) x\n\nb) x\n"


def test_each_refusal_names_its_cause_and_a_miss_mentions_it(folder, tmp_path):
    causes = {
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
        "old.doc": (b"x", "save it as DOCX"),
        ".lease.pdf.icloud": (b"x", "cloud placeholder"),
        "photo.jpg": (b"x", "unsupported"),
    }
    write(folder, {"fine.md": "Fine.", **{name: data for name, (data, _) in causes.items()}})
    write(
        tmp_path,
        {"s.toml": "max_file_mb = 1\nmax_unpacked_mb = 2\nmax_pages = 2\nmax_nesting = 100"},
    )
    with served(folder, *(flags := [*HASHING, "--config", tmp_path / "s.toml"])) as session:
        session.call("reindex")
        assert "11 files could not be read" in session.search(
            "okapi"
        ) and "Note" not in session.search("fine")
        assert "1 file could not be read, and so not searched: scan.pdf (a scan" in session.search(
            "x", path="scan.pdf"
        )
    skipped = {row["source"]: row["reason"] for row in status(folder, *flags)["skipped"]}
    assert {name: cause in skipped[name] for name, (_, cause) in causes.items()} == dict.fromkeys(
        skipped, True
    )


def test_placeholders_are_known_by_their_flags():
    flags = [
        {"st_flags": 0x40000000},
        {"st_file_attributes": 0x400000},
        {"st_file_attributes": 0x20},
        {},
    ]
    assert [walk._is_placeholder(SimpleNamespace(**facts)) for facts in flags] == [
        True,
        True,
        False,
        False,
    ]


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
    ]
    names += ["Mr. K", "l.2024"]
    write(folder, {name: f"okapi{number}" for number, name in enumerate(names)})
    library = open_library(folder)
    for number in range(len(names)):
        source = sources(library.search(f"okapi{number}"))[0]
        assert f"okapi{number}" in library.read(source) and sources(
            library.search(path=source)
        ) == [source]


def mutated(data, rng):
    data = bytearray(data)
    for _ in range(rng.randrange(1, 6)):
        at, other = rng.randrange(len(data) + 1), rng.randrange(len(data) + 1)
        data[at : at + rng.randrange(12)] = rng.choice(
            [b"", rng.randbytes(2), b"-1", data[other : other + 40] * 3]
        )
    return bytes(data)


def is_read_soundly(suffix, data):
    try:
        document = formats.read(suffix, data, LIMITS)
    except UnreadableError:
        return False
    lines = document.text.count("\n") + 1
    assert document.searchable.count("\n") + 1 == lines
    assert all(
        1 <= record.place.first_line <= lines for record in records(document, StructureChunker())
    )
    return True


@pytest.mark.parametrize("name", SAMPLES)
def test_fuzzed_files_are_read_or_refused(name):
    """STACKROOM_TEST_ROUNDS makes it a longer run."""
    rng, data, read = random.Random(name), SAMPLES[name], 0
    is_zip = data.startswith(b"PK")
    parts = (
        {
            part: zipfile.Path(io.BytesIO(data), part).read_bytes()
            for part in zipfile.ZipFile(io.BytesIO(data)).namelist()
        }
        if is_zip
        else {}
    )
    for _ in range(int(os.environ.get("STACKROOM_TEST_ROUNDS", 150))):
        part = rng.choice([None, *parts])
        changed = zipped(parts | {part: mutated(parts[part], rng)}) if part else mutated(data, rng)
        read += is_read_soundly(os.path.splitext(name)[1].lower(), changed)
    assert read


@given(
    st.lists(
        st.sampled_from(
            [*"<p> </p> <table> <td> <h1> <pre> <li> <br> <b> & \r \x85".split(" "), "word"]
        )
    )
)
def test_no_html_loses_a_word(pieces):
    html = " ".join(pieces).encode()
    assert formats.read(".html", html, LIMITS).text.count("word") == pieces.count(
        "word"
    ) and is_read_soundly(".html", html)


@pytest.mark.skipif(not (SHARED / "formats").exists(), reason="needs the public sample files")
def test_public_samples(open_library):
    def words(text):
        return re.findall(r"\w+", text.lower())

    library = open_library(samples := SHARED / "formats")
    causes = {
        name.rpartition("/")[2]: reason.split()[1:3]
        for name, reason in library.status().skipped.items()
    }
    assert causes.pop("libreoffice-writer-password.pdf") == ["a", "password;"] and len(causes) == 6
    assert all(cause == ["scan", "or"] for name, cause in causes.items() if name.endswith(".pdf"))
    for name, expected in json.loads((samples / "markitdown/expected.json").read_bytes()).items():
        if (samples / "markitdown" / name).exists():
            text = library.read(f"markitdown/{name}")
            wanted = re.sub(
                r"\]\(.*?\)|data:image\S*", "", " ".join(expected["must_include"])
            )  # link targets
            assert set(words(wanted)) <= set(words(text)) and not any(
                map(text.count, expected["must_not_include"])
            )
    assert "[First Name: Alice]" in library.read(
        "pdf-sample-files/012-libreoffice-form/libreoffice-form.pdf"
    )
