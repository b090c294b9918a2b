"""Changes, numbers, charts and embedded files in Office files, and exports under their names."""

import io

import pytest
import xlwt
from drawing import drawn, saved
from samples import LIMITS, NAMESPACES, RELATIONS, docx, links, pptx, run, unzipped, xlsx, zipped
from support import SHARED, pdf

from stackroom.errors import UnreadableError
from stackroom.readers import formats


def read(suffix, data):
    return formats.read(suffix, data if isinstance(data, bytes) else data.encode(), LIMITS).text


def changed(tag, text):
    inner = "delText" if tag == "del" else "t"
    return f"<w:{tag}><w:r><w:{inner}>{text}</w:{inner}></w:r></w:{tag}>"


def test_tracked_changes_are_marked_in_each_format():
    expected = "[Tracked deletion: 14][Tracked insertion: 90]"
    runs = changed("del", "14") + changed("ins", "9") + changed("ins", "0")
    assert read(".docx", docx(f"<w:p>{runs}</w:p>")).strip() == expected
    regions = (
        '<changed-region id="a"><deletion><change-info>Al</change-info><p>14</p></deletion>'
        '</changed-region><changed-region id="b"><insertion/></changed-region>'
    )
    points = '<change change-id="a"/><change-start change-id="b"/>90<change-end change-id="b"/>'
    content = f"<text><tracked-changes>{regions}</tracked-changes><p>{points}</p></text>"
    assert read(".odt", zipped({"content.xml": content})).strip() == expected
    rtf = r"{\rtf1{\header Draft\par}{\deleted 14}{\revised 90}{\*\annotation Why {\b so}?}}"
    assert read(".rtf", rtf).strip() == (
        "[Header or footer: Draft ]\n\n~~14~~[Tracked insertion: 90][Comment: Why so?]"
    )


def level(number, template, extra=""):
    return f'<lvl ilvl="{number}">{extra}<lvlText val="{template}"/></lvl>'


ROMAN = '<numFmt val="upperRoman"/>'


@pytest.mark.parametrize(
    ("levels", "override", "depths", "labels"),
    [
        (level(0, "%1.") + level(1, "%1.%2"), "", [1, 1, 0, 1], "1.1 1.2 2. 2.1"),
        (level(0, "%1", ROMAN) + level(1, "%1.%2", "<isLgl/>"), "", [0, 0, 1], "I II 2.1"),
        (
            level(0, "%1") + level(1, "(%2)", '<lvlRestart val="0"/>'),
            "",
            [0, 1, 0, 1],
            "1 (1) 2 (2)",
        ),
        (level(0, "%1."), level(0, "%1)", ROMAN), [0, 0], "I) II)"),
        (level(0, "%1", '<numFmt val="decimalZero"/>'), "", [0], "01"),
    ],
)
def test_clauses_have_the_numbers_that_word_shows(levels, override, depths, labels):
    def item(depth):
        place = f'<w:numPr><w:ilvl w:val="{depth}"/><w:numId w:val="1"/></w:numPr>'
        return f"<w:p><w:pPr>{place}</w:pPr><w:r><w:t>x</w:t></w:r></w:p>"

    parts = unzipped(docx("".join(map(item, depths))))
    parts["word/n.xml"] = (
        f'<numbering><abstractNum abstractNumId="0">{levels}</abstractNum><num numId="1">'
        f'<abstractNumId val="0"/><lvlOverride ilvl="0">{override}</lvlOverride></num></numbering>'
    )
    assert read(".docx", zipped(parts)).split()[::2] == labels.split()


def points(tag, values, code=""):
    filled = (f'<pt idx="{at}"><v>{value}</v></pt>' for at, value in enumerate(values) if value)
    return f"<{tag}>{code and f'<formatCode>{code}</formatCode>'}{''.join(filled)}</{tag}>"


MONTHS = points("cat", ["Jan", "Feb", "Mar"])
CHART = (
    f"<chart><ser><tx><v>North</v></tx>{MONTHS}{points('val', ['0.1', '', '0.3'], '0%')}</ser>"
    f"<ser><tx><v>South</v></tx>{MONTHS}{points('val', ['', '20', ''])}</ser></chart>"
)
LINKED = [
    ("chart", "c1.xml", CHART, "| Jan | 10% |  |\n| Feb |  | 20 |\n| Mar | 30% |  |"),
    ("package", "e.xlsx", xlsx(), "| okapi | 15% |"),
    ("oleObject", "e.bin", b"?", "[Not read: an embedded object"),
    ("image", "p.png", saved(drawn(), "PNG"), "[Not read: a scan or picture"),
    ("image", "p.emf", b"?", "[Not read: a picture]"),
    ("hologram", "h.xml", "<new/>", "[Not read: an embedded object]"),
]


@pytest.mark.parametrize(("kind", "name", "content", "shown"), LINKED, ids=[x[1] for x in LINKED])
def test_a_linked_part_is_read_or_marked_in_its_place(kind, name, content, shown):
    link = f'<Relationships><Relationship Id="x" Type="{RELATIONS}/{kind}" Target="{name}"/>'
    link += "</Relationships>"
    parts = unzipped(docx(f'{run("Before")}<w:p><w:any r:id="x"/></w:p>{run("After")}'))
    text = read(
        ".docx", zipped(parts | {"word/_rels/document.xml.rels": link, f"word/{name}": content})
    )
    assert text.index("Before") < text.index(shown) < text.index("After")
    slide = f'<sld {NAMESPACES}><cSld><spTree><any r:id="x"/></spTree></cSld></sld>'
    parts = unzipped(pptx()) | {"b.xml": slide, "_rels/b.xml.rels": link, name: content}
    text = read(".pptx", zipped(parts))
    assert text.index(shown) < text.index("Plans")


def test_a_logo_is_not_marked():
    parts = unzipped(docx(f'{run("Dear Al")}<w:p><a:blip r:embed="image"/></w:p>'))
    parts["word/_rels/document.xml.rels"] = links(image="logo.png")
    parts["word/logo.png"] = saved(drawn(size=(120, 40)), "PNG")
    assert read(".docx", zipped(parts)) == "Dear Al\n"


def xls():
    book = xlwt.Workbook()
    sheet = book.add_sheet("Pay")
    for row, (name, share) in enumerate(
        [("Name", "Share"), ("Al", 0.1), ("Bo", 0.25), ("Cy", None)]
    ):
        sheet.write(row, 0, name)
        if share:
            sheet.write(row, 1, share, xlwt.easyxf(num_format_str="0.0%"))
    sheet.row(1).hidden = True
    sheet.row(3).set_cell_error(1, "#DIV/0!")
    book.save(data := io.BytesIO())
    return data.getvalue()


def test_an_xls_keeps_each_value_in_its_place_past_hidden_rows_and_errors():
    assert (
        read(".xls", xls()) == "| Name | Share |\n| Al | 10.0% |\n| Bo | 25.0% |\n| Cy | #DIV/0! |"
    )


ROW = "| Fare |  | 9 |"
TABLE = "<table><tr><td>Fare<td><td>9</table>"
XML_WORKBOOK = """<?xml version="1.0"?>
<Workbook xmlns="urn:schemas-microsoft-com:office:spreadsheet">
<Worksheet><Table><Row><Cell><Data>Fare</Data></Cell><Cell Index="3"><Data>9</Data></Cell></Row>
</Table></Worksheet></Workbook>"""


@pytest.mark.parametrize(
    ("suffix", "data", "shown"),
    [
        (".xls", f"\n<!-- export -->\n{TABLE}".encode("utf-16"), ROW),
        (".xls", XML_WORKBOOK, ROW),
        (".xls", "What\tIn\tOut\r\nFare\t\t9\r\n".encode("utf-16"), ROW),
        (".doc", f"MIME-Version: 1.0\nContent-Type: text/html\n\n{TABLE}", ROW),
        (
            ".doc",
            f"<w:wordDocument {NAMESPACES}><w:body>{run('Fare')}</w:body></w:wordDocument>",
            "Fare",
        ),
        (".doc", docx(), "[Comment: Too high?]"),
        (".doc", pdf("Fare"), "Fare"),
        (".xls", xlsx(), "[Comment on A204"),
        (".xlsx", xls(), "25.0%"),
    ],
    ids=range(9),
)
def test_the_content_decides_how_an_office_file_is_read(suffix, data, shown):
    assert shown in read(suffix, data)


def test_what_is_none_of_those_is_still_refused():
    with pytest.raises(UnreadableError, match="damaged"):
        read(".xls", bytes(range(256)))


@pytest.mark.parametrize(
    ("name", "shown"),
    [
        ("samples/older/testWORD_various.doc", "[Text box: Here is a text box]"),
        ("samples/older/testWORD_various.doc", "[Header or footer: This is the footer text.]"),
        ("samples/older/sample.xlsb", "| "),
    ],
)
def test_public_files_in_old_formats(name, shown):
    file = SHARED / name
    if not file.exists():
        pytest.skip("needs the public sample files")
    text = read(file.suffix, file.read_bytes())
    assert shown in text and "number formats" not in text
