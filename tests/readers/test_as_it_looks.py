"""A read says what a person sees in the file, and marks in place what it could not read."""

import base64
import io
import json
import random
import re
import shutil
import subprocess
import sys
from email.message import EmailMessage

import openpyxl
import pypdf
import pytest
from hypothesis import given
from hypothesis import strategies as st
from openpyxl.chart import BarChart, Reference
from openpyxl.styles import Font
from pypdf.generic import ContentStream
from samples import LIMITS, docx, links, run, unzipped, zipped
from support import PROJECT, SHARED, pdf, sources, write

from stackroom.readers import formats
from stackroom.readers.pdf.mending import Mender
from stackroom.readers.workbooks.number_formats import formatted


def read(suffix, data):
    return formats.read(suffix, data if isinstance(data, bytes) else data.encode(), LIMITS).text


def styled(style, text):
    return f"<w:r><w:rPr>{style}</w:rPr><w:t>{text}</w:t></w:r>"


def field(kind):
    return f"<w:r><w:fldChar><w:ffData>{kind}</w:ffData></w:fldChar></w:r>"


@pytest.mark.parametrize(
    ("runs", "shown"),
    [
        (
            styled("<w:strike/>", "nine") + styled("<w:dstrike/>", "ty ") + styled("", "30"),
            "~~ninety~~ 30",
        ),
        (styled('<w:strike w:val="0"/>', "kept") + styled("<w:vanish/>", " hidden"), "kept"),
        (styled('<w:rStyle w:val="Gone"/>', "by its style"), "~~by its style~~"),
        (
            styled("", "50 ") + styled('<w:rFonts w:ascii="Symbol"/>', "m") + styled("", "g"),
            "50 μg",
        ),
        (
            '<w:r><w:sym w:font="Wingdings" w:char="F0FC"/><w:sym w:font="X" w:char="F021"/></w:r>',
            "✓[symbol]",
        ),
        (field('<w:checkBox><w:default w:val="1"/></w:checkBox>') + field("<w:checkBox/>"), "☒☐"),
        (field('<w:ddList><w:listEntry w:val="A"/><w:listEntry w:val="B"/></w:ddList>'), "A"),
        (
            f"<w:ruby><w:rt>{styled('', 'とう')}</w:rt>{styled('', '東京')}</w:ruby>",
            "東京",
        ),
        (
            '<w:r><w:object><w:OLEObject r:id="x"/></w:object></w:r>',
            "[Not read: a linked file, which lies elsewhere]",
        ),
    ],
)
def test_word(runs, shown):
    parts = unzipped(docx(f"<w:p>{runs}</w:p>"))
    parts["word/s.xml"] = '<styles><style styleId="Gone"><rPr><strike/></rPr></style></styles>'
    assert read(".docx", zipped(parts)).strip() == shown


def test_words_tables_and_inserted_documents():
    def cell(text, properties=""):
        return f"<w:tc><w:tcPr>{properties}</w:tcPr>{run(text)}</w:tc>"

    rows = [
        cell("North", '<w:vMerge w:val="restart"/>') + cell("1"),
        cell("", "<w:vMerge/>") + cell("2"),
        '<w:trPr><w:gridBefore w:val="1"/></w:trPr>' + cell("3"),
    ]
    table = "".join(f"<w:tr>{row}</w:tr>" for row in rows)
    insertions = '<w:altChunk r:id="chunk1"/><w:altChunk r:id="chunk2"/>'
    parts = unzipped(docx(f"<w:tbl>{table}</w:tbl>{insertions}"))
    parts["word/_rels/document.xml.rels"] = re.sub(
        r'(Type="[^"]*)chunk', r"\1aFChunk", links(chunk1="a.rtf", chunk2="b.xyz")
    )
    text = read(".docx", zipped(parts | {"word/a.rtf": r"{\rtf1 Inserted}", "word/b.xyz": "x"}))
    assert text.startswith("| North | 1 |\n| North | 2 |\n|  | 3 |\n\nInserted\n")
    assert "[Not read: an inserted document" in text


def test_an_old_word_file_marks_deleted_text_and_says_what_it_misreads():
    """The fixture was saved by LibreOffice, from a page of our own."""
    *warnings, _, text = read(
        ".doc", (PROJECT / "tests/fixtures/fee.doc").read_bytes()
    ).splitlines()
    assert "Fee ~~forty~~ fifty" in text
    assert [line.startswith("[Not read: ") for line in warnings] == [True, True]
    assert "symbol font" in warnings[0] and "raising of numbers" in warnings[1]


def opendocument(body):
    style = '<style name="S"><text-properties text-line-through-style="solid"/></style>'
    style += '<style name="G"><text-properties font-name="Symbol"/></style>'
    form = '<form><checkbox id="c" current-state="checked" label="Smoker"/></form>'
    return zipped({"content.xml": f"<content>{style}<body>{form}{body}</body></content>"})


TABLE = """<table name="Costs"><table-row number-rows-repeated="2"><table-cell/></table-row>
<table-row><table-cell number-rows-spanned="2"><p>North</p></table-cell>
<table-cell number-columns-repeated="2"><p>€ 9</p></table-cell></table-row>
<table-row><covered-table-cell/><table-cell number-columns-repeated="2"/>
<table-cell><p>1</p></table-cell><table-cell number-columns-repeated="16000"/></table-row>
<table-row number-rows-repeated="1000000"><table-cell/></table-row></table>"""


def test_opendocument():
    prose = '<p><span style-name="S">9<span>0</span></span> <span style-name="G">m</span>g'
    prose += '<control control="c"/>'
    prose += "<ruby><ruby-base>東</ruby-base><ruby-text>とう</ruby-text></ruby></p>"
    rows = "| North | € 9 | € 9 |  |\n| North |  |  | 1 |"
    assert read(".odt", opendocument(prose + TABLE)) == f"~~90~~ μg ☒ Smoker 東\n\n{rows}\n"
    assert read(".ods", opendocument(TABLE)) == "\n\n| North | € 9 | € 9 |\n| North |  |  | 1 |"


@pytest.mark.parametrize(
    ("html", "shown"),
    [
        ("<del>40</del><ins>55</ins> <s>a <b>b</b></s>", "~~40~~55 ~~a b~~"),
        ('<p style="text-decoration: line-through">x</p>y', "~~x~~\n\ny"),
        ("<style>.x{text-decoration:line-through}</style><b class='y x'>a</b>", "~~a~~"),
        ("<pre>a <del>b</del></pre>", "a ~~b~~"),
        ('5 <span style="font-family:Symbol">m</span>g', "5 μg"),
        ("<input type=checkbox checked>A <input type=radio>B <input value=Ann>", "☒ A ☐ B Ann"),
        ("<select><option>Bronze<option selected>Gold</select><input type=hidden value=x>", "Gold"),
        ("<ruby>東<rp>(</rp><rt>とう</rt><rp>)</rp></ruby>京", "東京"),
        (
            '<iframe srcdoc="<b>In</b>"></iframe><iframe src=a></iframe>',
            "In [Not read: an embedded page]",
        ),
        ("<table><tr><td>a<td rowspan=2>b<tr><td>c</table>", "| a | b |\n| c | b |"),
    ],
)
def test_html(html, shown):
    assert read(".html", html).strip() == shown


@pytest.mark.parametrize(
    ("number", "number_format", "shown"),
    [
        (1250, "#,##0_%_);(#,##0)_%", "1,250"),
        (-1250, "#,##0_);(#,##0)", "-1,250"),
        (-5, "0.00;[Red]0.00", "-5.00"),
        (0, '_("$"* #,##0_);_("$"* (#,##0);_("$"* "-"??_);_(@_)', "$-"),
        (-99.5, "[$€-407] #,##0.00", "-€ 99.50"),
        (-5, '"$"#,##0.00;[Red]0.0', "-5.0"),
        (-5, '0;0" owed"', "5 owed"),
        (1500, '0,.0"k"', "1.5k"),
        (83.45 / 86_400, "mm:ss.00", "00:01:23.45"),
        (2.675, '0.00" kg"', "2.68 kg"),
        (0.1234, "0.0%", "12.3%"),
        (7, '0"%"', "7%"),
        (1_250_000, '0.0,,"M"', "1.3M"),
        (12345678, r"000\-00\-0000", "012-34-5678"),
        (5551234, "[<=9999999]###-####;(###) ###-####", "555-1234"),
        (2125551234, "[<=9999999]###-####;(###) ###-####", "(212) 555-1234"),
        (1.5, "# ?/?", "1 1/2"),
        (12345, "0.00E+00", "1.23E+04"),
        (0.5, "#.##", "0.5"),
        (0.1 + 0.2, "General", "0.3"),
        (3, 'General" days"', "3 days"),
        (1.5625, "[h]:mm", "37:30"),
        (0.75, "h:mm AM/PM", "18:00"),
        (46095.5, "dd/mm/yy", "2026-03-14"),
        (46095.5, "[$-409]m/d/yy h:mm:ss", "2026-03-14 12:00:00"),
        (46095, "mmm-yy", "2026-03"),
    ],
)
def test_number_formats(number, number_format, shown):
    assert formatted(number, number_format) == shown


FORMAT_PIECES = '0 # ? . , % ; / " \\ _ * @ E+ [h] mm ss yy d [>5] [$€] General x'.split()


@given(st.floats(-1e300, 1e300), st.lists(st.sampled_from(FORMAT_PIECES), max_size=9))
def test_no_number_format_is_an_error(number, pieces):
    assert isinstance(formatted(number, "".join(pieces)), str)


def test_a_sheet_shows_merged_values_charts_and_what_is_struck_hidden_or_uncomputed():
    workbook = openpyxl.Workbook()
    sheet = workbook.active
    for row in (["Region", "Sales"], ["North", 1], [None, 2], ["South", "=B2+B3"]):
        sheet.append(row)
    sheet.merge_cells("A2:A3")
    sheet["A4"].font = Font(strike=True)
    chart = BarChart()
    chart.title = "Sales by region"
    chart.add_data(Reference(sheet, 2, 2, 2, 3))
    sheet.add_chart(chart)
    workbook.create_sheet("Old").sheet_state = "hidden"
    workbook.save(data := io.BytesIO())
    strict = {
        name: part.replace(b"schemas.openxmlformats.org/spreadsheetml/2006", b"purl.oclc.org/ooxml")
        for name, part in unzipped(data.getvalue()).items()
    }
    document = formats.read(".xlsx", zipped(strict), LIMITS)
    assert document.text.split("\n")[1:] == [
        "| North | 1 |",
        "| North | 2 |",
        "| ~~South~~ | [Not read: the formula =B2+B3 has no saved result] |",
        "",
        "[Chart: Sales by region]",
    ]
    assert document.pages[1].label == "Old, hidden"


def placed(*pieces):
    """A PDF of one page, with each text drawn at its place, in this order."""
    writer = pypdf.PdfWriter(io.BytesIO(pdf("x")))
    content = ContentStream(None, writer)
    drawing = "".join(f"BT /F1 11 Tf {x} {y} Td {text} TJ ET " for x, y, text in pieces)
    content.set_data(drawing.encode("latin-1"))
    writer.pages[0].replace_contents(content)
    writer.write(data := io.BytesIO())
    return data.getvalue()


def by_columns(*columns):
    return placed(
        *(
            (50 + 260 * x, 700 - 14 * y, f"[({text})]")
            for x, column in enumerate(columns)
            for y, text in enumerate(column)
        )
    )


def test_a_pdfs_table_is_read_by_rows_and_its_prose_by_columns():
    table = by_columns(["Oak", "Ash", "Elm", "Yew"], ["10.50", "7.25", "3.00", "9.99"])
    assert (
        read(".pdf", table) == "| Oak | 10.50 |\n| Ash | 7.25 |\n| Elm | 3.00 |\n| Yew | 9.99 |\n"
    )
    left, right = ([f"The {side} side has a line of prose {n}" for n in range(5)] for side in "AB")
    assert read(".pdf", by_columns(left, right)).split("\n") == left + right
    left, right = ([f"{side} entry, {n}" for n in range(20)] for side in ("First", "Later"))
    assert read(".pdf", by_columns(left, right)).split("\n") == left + right


def test_a_pdfs_spaced_letters_and_loose_accents_are_joined():
    def spaced(word, gap):
        return f" -{gap} ".join(f"({letter})" for letter in word)

    heading = f"[{spaced('TERMS', 400)} -1100 {spaced('APPLY', 400)}]"
    accent = r"[(caf) -110 (\302) 443 (e)]"
    page = placed((50, 700, heading), (50, 650, f"[{spaced('ABCD', 4000)}]"), (50, 600, accent))
    assert read(".pdf", page) == "TERMS APPLY\nA B C D\ncafé"
    assert (
        Mender(["e\ufb03 cient \x1cnal acƟon"]).text("e\ufb03 cient \x1cnal acƟon")
        == "efficient final action"
    )


def mail(*parts, kind="mixed"):
    body = "".join(f"--b\n{part}\n" for part in parts)
    return f"Subject: S\nContent-Type: multipart/{kind}; boundary=b\n\n{body}--b--\n"


EVENT = """BEGIN:VCALENDAR\nBEGIN:VEVENT\nSUMMARY:Dentist\\, again\nUID:1
DTSTART;TZID=Europe/Oslo:20260312T140000\nLOCATION:Room Kep\n ler
BEGIN:VALARM\nDESCRIPTION:Ring\nEND:VALARM\nEND:VEVENT\nEND:VCALENDAR"""
IN_BASE64 = "Content-Transfer-Encoding: base64\n\nCklubmVy"
SHOWN_EVENT = "## Dentist, again\n\nStart: 2026-03-12 14:00 (Europe/Oslo)\nLocation: Room Kepler"


@pytest.mark.parametrize(
    ("written", "shown"),
    [
        (
            "Bcc: b@x\nSender: =?utf-8?q?J=C3=BCrg?=\nReply-To: Zoë\n\nHi",
            "Sender: Jürg\nReply-To: Zoë\nBcc: b@x\n\nHi",
        ),
        (
            "Content-Type: text/plain; format=flowed; delsp=yes\n\nVer \nsion\n> a  \n> b",
            "Version\n> a b",
        ),
        (mail("\nReal", "Content-Type: text/html\n\n<p> </p>", kind="alternative"), "Real"),
        (
            mail("\nHi", f"Content-Type: text/calendar\n\n{EVENT}", kind="alternative"),
            f"Hi\n\n{SHOWN_EVENT}",
        ),
        (mail("\nReal", "Content-Type: text/html\n\n<img alt=logo>", kind="alternative"), "Real"),
        (mail("Content-Type: text/plain; name=café.txt\n\nx"), "## Attachment: café.txt\n\nx"),
        (mail(f"Content-Type: message/rfc822\n{IN_BASE64}"), "Inner"),
        ("Subject: =?utf-7?Q?+2D0-?=\n\nHi", "Subject: +2D0-\n\nHi"),
        (mail("Content-Type: application/json\n\n[1]"), "## Attachment: unnamed.json\n\n[1]"),
        (
            mail("Content-Type: x/y\n\n1"),
            "## Attachment: unnamed.bin\n\n[Not read: unsupported file type]",
        ),
        (mail("\nVersion: 1", "\nhQEM", kind="encrypted"), "[Not read: the message is encrypted]"),
        (
            "\n-----BEGIN PGP MESSAGE-----\nhQEM\n-----END PGP MESSAGE-----",
            "[Not read: the message is encrypted]",
        ),
    ],
)
def test_mail(written, shown):
    assert read(".eml", written).strip().removeprefix("Subject: S\n\n") == shown


def test_calendars_contacts_subtitles_and_canvases():
    assert read(".ics", EVENT).strip() == SHOWN_EVENT
    card = "BEGIN:VCARD\nFN;CHARSET=UTF-8;ENCODING=QUOTED-PRINTABLE:J=C3=\n=BCrg\n"
    card += "item1.TEL;CELL:555 01\nPHOTO;ENCODING=b:AAAA\n BBBB\nADR:;;1 High St;Leeds\nEND:VCARD"
    assert read(".vcf", card) == "## Jürg\n\nPhone: 555 01 (CELL)\nAddress: 1 High St, Leeds\n"
    odd = (
        "BEGIN:VCARD\nFN:Al\nTEL;X-At home:555\nNOTE;QUOTED-PRINTABLE:un caf=E9 cr=E8me\nEND:VCARD"
    )
    assert read(".vcf", odd) == "## Al\n\nPhone: 555\nNote: un café crème\n"
    cues = "WEBVTT\n\n1\n00:01:02.500 --> 00:01:04.000\n<v Ann>Good <i>morning</i>,\nall\n"
    assert read(".vtt", cues) == "[00:01:02] Ann: Good morning, all"
    nodes = [{"id": "b", "file": "Van.md", "y": 9}, {"id": "a", "text": "Move", "y": 1}]
    edges = [{"fromNode": "a", "toNode": "b", "label": "needs"}]
    canvas = json.dumps({"nodes": nodes, "edges": edges})
    assert read(".canvas", canvas) == "Move\n\n[[Van.md]]\n\n- Move → [[Van.md]] (needs)"
    cancelled = EVENT.replace("BEGIN:VEVENT", "METHOD:CANCEL\nBEGIN:VEVENT\nDTEND:20260313")
    assert "Ends before: 2026-03-13" in read(".ics", cancelled)
    assert "Method: CANCEL" in read(".ics", cancelled)


def test_rtf_and_what_only_goes_by_an_old_name():
    fonts = r"{\fonttbl{\f0 Arial;}{\f1\fcharset2 Symbol;}}"
    body = r"\f0 50 {\f1 m}g, {\f1\fs20 \'b3} 10{\super 6} {\deleted gone} and {\strike nine}"
    assert read(".doc", rf"{{\rtf1{fonts}{body}}}") == "50 μg, ≥ 10^6 ~~gone~~ and ~~nine~~\n"
    box = r"{\field{\*\fldinst FORMCHECKBOX {\*\formfield{\ffres25\ffdefres1}}}{\fldrslt}}"
    assert read(".rtf", rf"{{\rtf1 Smoker {box}}}").strip() == "Smoker ☒"
    assert read(".xls", "<html><table><tr><td>a<td>1</table>") == "| a | 1 |\n"


@pytest.mark.parametrize("size", [300, 1_500_000])
def test_encoded_data_is_neither_indexed_nor_shown(folder, open_library, size):
    data = base64.b64encode(random.Random(0).randbytes(size)).decode()
    drawing = f"```compressed-json\n{data[:256]}\n\n{data[:40]}\n```"
    note = f"Before.\n\n![](data:image/png;base64,{data})\n\n{drawing}\n\nThe valve turns left."
    library = open_library(write(folder, {"a.md": note}))
    assert library.status().chunks < 5
    assert len(library.read("a.md").partition("\n")[2]) < 100
    assert "11: The valve" in str(library.search("valve", exact=True))
    assert not library.search(data[-60:-30], exact=True)


NAMES = ["a", "b", "ab", "a.md", "b.md", "c d", "#e"]
PATTERN_PIECES = [*NAMES, "*", "*", "**", "*.md", "a*", "?", "[ab]", "[!a]*", r"\#e", "[a"]


@pytest.mark.skipif(not shutil.which("git"), reason="needs git")
@pytest.mark.parametrize("seed", range(3))
def test_ignore_files_decide_as_git_does(folder, open_library, seed):
    rng = random.Random(seed)

    def pattern():
        path = "/".join(rng.choices(PATTERN_PIECES, k=rng.choice([1, 1, 1, 2, 2, 3])))
        return rng.choice(["", "", "!", "!", "/", "!/"]) + path + rng.choice(["", "", "/", " "])

    paths = set()
    for case in range(40):
        folders = ["/".join([f"t{case}", *rng.choices("ab", k=depth)]) for depth in (0, 1, 1, 2, 3)]
        paths |= {f"{each}/{name}" for each in folders for name in NAMES[2:]}
        for each in folders[:2]:
            write(folder, {f"{each}/.gitignore": "\n".join(pattern() for _ in range(5))})
    write(folder, dict.fromkeys(paths, "text"))
    git = ["git", "-c", "core.excludesFile=", "-c", "core.ignoreCase=false", "-C", folder]
    subprocess.run([*git, "init", "--quiet"], check=True)
    asked = {"input": "\n".join(paths).encode(), "capture_output": True}
    ignored = (
        subprocess.run([*git, "check-ignore", "--stdin"], **asked).stdout.decode().splitlines()
    )

    library = open_library(folder)
    offsets = range(0, library.status().files, 200)
    listed = {hit.source for at in offsets for hit in library.search("", 200, path="**", offset=at)}
    assert listed == paths - set(ignored) and 100 < len(ignored) < len(paths) - 100


def test_public_samples_of_older_formats(open_library):
    samples = SHARED / "samples/older"
    if not samples.exists():
        pytest.skip("needs the public sample files")
    library = open_library(samples)
    for name, phrases in json.loads((samples / "expected.json").read_bytes()).items():
        documents = sources(library.search(path=name, limit=200))
        text = " ".join(" ".join(map(library.read, documents)).split())
        assert [phrase for phrase in phrases if phrase not in text] == [], name


def test_an_arabic_ligature_keeps_its_order():
    sample = SHARED / "samples/docling/right_to_left_01.pdf"
    if not sample.exists():
        pytest.skip("needs the public sample files")
    assert "الإنتاجية" in read(".pdf", sample.read_bytes())


@pytest.mark.parametrize(("number", "number_format"), [(0.3, "# ?/10"), (0.37, "# ??/100")])
def test_a_fixed_denominator_with_zeros_keeps_the_value(number, number_format):
    assert formatted(number, number_format) == str(number)


def test_an_attachment_is_read_by_its_declared_type_and_encoding():
    message = EmailMessage()
    message.set_content("See these.")
    message.add_attachment("Да", charset="koi8-r", filename="Mr. Smith")
    message.add_attachment(pdf("Twelve crates"), "application", "pdf", filename="Invoice No. 12")
    text = formats.read(".eml", message.as_bytes(), LIMITS).text
    assert "Да" in text
    assert "Twelve crates" in text


def test_a_forwarded_mail_may_say_base64_in_capitals():
    inner = base64.b64encode(b"Subject: Inner\n\nThe ferry is late.")
    outer = b"Content-Type: message/rfc822\nContent-Transfer-Encoding: BASE64\n\n" + inner
    assert "The ferry is late." in formats.read(".eml", outer, LIMITS).text


def test_a_calendar_keeps_a_folded_character_and_an_address_whole():
    title = "Встреча".encode()
    event = b"BEGIN:VEVENT\r\nSUMMARY:%s\r\n %s\r\nURL:http://x/a;b\r\nEND:VEVENT\r\n"
    text = formats.read(".ics", event % (title[:5], title[5:]), LIMITS).text
    assert "Встреча" in text
    assert "http://x/a;b" in text


def test_a_library_that_does_not_load_is_not_blamed_on_the_file(monkeypatch):
    monkeypatch.setitem(sys.modules, "pypdfium2", None)
    with pytest.raises(ImportError):
        formats.read(".pdf", pdf("Whole."), LIMITS)
