"""Small files of each format, written out part by part."""

import datetime
import io
import json
import zipfile
from email.message import EmailMessage

import openpyxl
from openpyxl.comments import Comment
from support import pdf

RELATIONS = "http://schemas.openxmlformats.org/officeDocument/2006/relationships"
NAMES = f'xmlns:w="w" xmlns:a="a" xmlns:r="{RELATIONS}"'


def zipped(parts):
    with zipfile.ZipFile(data := io.BytesIO(), "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in parts.items():
            archive.writestr(name, content)
    return data.getvalue()


def links(**targets):
    rows = (
        f'<Relationship Id="{id}" Type="{RELATIONS}/{id.rstrip("12")}" Target="{to}"/>'
        for id, to in targets.items()
    )
    return f"<Relationships>{''.join(rows)}</Relationships>"


def run(text, prefix="w"):
    return f"<{prefix}:p><{prefix}:r><{prefix}:t>{text}</{prefix}:t></{prefix}:r></{prefix}:p>"


def docx(body=None):
    rows = "".join(
        f"<w:tr><w:tc>{run(a)}</w:tc><w:tc>{run(b)}</w:tc></w:tr>"
        for a, b in [("Room", "Rent"), ("okapi", 9)]
    )
    body = body or (
        '<w:p><w:pPr><w:pStyle w:val="berschrift1"/></w:pPr><w:r><w:t>Lease</w:t></w:r></w:p>'
        "<w:p><w:r><w:t>Pay</w:t></w:r><w:del><w:r><w:delText>struck</w:delText></w:r></w:del><w:r><w:t>ment</w:t>"
        f'<w:footnoteReference w:id="2"/><w:commentReference w:id="2"/></w:r></w:p><w:tbl>{rows}</w:tbl>'
    )
    levels = '<lvl ilvl="0"><start val="7"/><lvlText val="%1."/></lvl>'
    levels += '<lvl ilvl="1"><numFmt val="lowerRoman"/><lvlText val="%1(%2)"/></lvl>'
    kind = f'<abstractNum abstractNumId="0">{levels}</abstractNum>'
    style = '<w:style w:styleId="berschrift1"><w:name w:val="heading 1"/></w:style>'
    return zipped(
        {
            "_rels/.rels": links(officeDocument="word/document.xml"),
            "word/_rels/document.xml.rels": links(
                styles="s.xml", footnotes="f.xml", comments="/word/c.xml", numbering="n.xml"
            ),
            "word/document.xml": f"<w:document {NAMES}><w:body>{body}</w:body></w:document>",
            "word/n.xml": f"<numbering>{kind}<num numId='1'><abstractNumId val='0'/></num></numbering>",
            "word/s.xml": f"<w:styles {NAMES}>{style}</w:styles>",
            "word/f.xml": f'<w:footnotes {NAMES}><w:footnote w:id="2">{run("By transfer.")}</w:footnote></w:footnotes>',
            "word/c.xml": f'<w:comments {NAMES}><w:comment w:id="2">{run("Too high?")}</w:comment></w:comments>',
        }
    )


def pptx():
    def slide(role, text):
        return f'<sld {NAMES}><sp><ph type="{role}"/>{run(text, "a")}</sp></sld>'

    order = '<sldIdLst><sldId id="1" r:id="slide2"/><sldId id="2" r:id="slide1"/></sldIdLst>'
    return zipped(
        {
            "_rels/.rels": links(officeDocument="deck.xml"),
            "deck.xml": f"<presentation {NAMES}>{order}</presentation>",
            "_rels/deck.xml.rels": links(slide1="a.xml", slide2="b.xml"),
            "a.xml": slide("title", "Plans"),
            "b.xml": slide("ctrTitle", "Welcome"),
            "_rels/a.xml.rels": links(notesSlide="n.xml"),
            "n.xml": slide("body", "Mention the okapi."),
        }
    )


def xlsx():
    book = openpyxl.Workbook()
    book.active.append(["nothing much"])
    (sheet := book.create_sheet("Costs")).append(["Zoo budget"])
    for row in [
        [],
        ["Animal", "Share", "Due", "Code"],
        *([f"goat {n}", n, None, 1] for n in range(200)),
    ]:
        sheet.append(row)
    sheet.append(["okapi", 0.15, datetime.date(2026, 3, 14), 417])
    sheet["B204"].number_format, sheet["D204"].number_format = "0%", "00000"
    sheet["A204"].comment = Comment("On loan.", "Author")
    book.save(data := io.BytesIO())
    return data.getvalue()


def odt():
    note = '<note note-class="footnote"><note-citation>1</note-citation><note-body><p>Shy.</p></note-body></note>'
    comment = "<annotation><creator>Author</creator><p>Sure?</p></annotation>"
    table = "<table><table-row><table-cell><p>a</p></table-cell><table-cell><p>b</p></table-cell></table-row></table>"
    body = f'<h outline-level="2">Zoo</h><p>One<s/><span>okapi</span>{note}{comment} on <date>1 May</date></p>{table}'
    return zipped(
        {"content.xml": f"<document-content><body><text>{body}</text></body></document-content>"}
    )


def epub():
    items = '<item id="a" href="one.xhtml"/><item id="b" href="t%20wo.xhtml"/>'
    spine = '<spine><itemref idref="a"/><itemref idref="b"/></spine>'
    return zipped(
        {
            "META-INF/container.xml": '<container><rootfile full-path="b/book.opf"/></container>',
            "b/book.opf": f"<package><metadata><title>Beasts</title></metadata>{items}{spine}</package>",
            "b/one.xhtml": "<html><body><h1>Goats</h1><p>They climb.</p></body></html>",
            "b/t wo.xhtml": "<html><head><title/></head><body><h1>Forest</h1><p>The okapi hides.</p></body></html>",
        }
    )


def mail():
    message = EmailMessage()
    message["Subject"], message["From"] = "Grüße", "keeper@example.org"
    message.set_content("See the HTML part.")
    message.add_alternative(
        "<p>Das <b>okapi</b> ist müde.</p>", subtype="html", charset="iso-8859-1"
    )
    message.add_attachment(pdf("Feeding plan"), "application", "pdf", filename="plan.pdf")
    message.add_attachment(b"junk", "application", "pdf", filename="bad.pdf")
    return bytes(message)


HTML = """<html><head><meta charset="iso-8859-1"><title>Zoo</title><script>var struck</script></head><body>
<nav>struck</nav><div class="top-menu"><a href="/">struck</a></div><main><h2>Café</h2><p>An ok<b>api</b> &amp;
a goat.</p><table><tr><th>Name<th>Age<tr><td>Bo<td>3</table></main><footer>struck</footer></body></html>"""
CELLS = [
    {"cell_type": "markdown", "source": ["# Counts"]},
    {
        "cell_type": "code",
        "source": "# okapi",
        "outputs": [{"data": {"text/plain": ["42"], "image/png": "struck"}}],
    },
]
# Each holds the word okapi once, and the word struck only where a reader must not look.
SAMPLES = {
    "a.DOCX": docx(),
    "a.pptx": pptx(),
    "a.xlsx": xlsx(),
    "a.odt": odt(),
    "a.epub": epub(),
    "a.eml": mail(),
    "a.html": HTML.encode("latin-1"),
    "a.ipynb": json.dumps({"cells": CELLS}).encode(),
    "a.csv": ("Zoo budget\r\n\r\nAnimal;Share\r\n" + "goat;1,5\r\n" * 300 + "okapi;2\r\n").encode(
        "utf-16"
    ),
    "a.pdf": pdf("Cover", "The okapi page"),
    "a.md": b"---\ntags: [a]\n---\n# Zoo\n\n|a|b|\n|-|-|\n|[[okapi]]|`c`|\n\n```\ncode\n```\n> [!note] [x](y)\n",
    "a.rs": b"fn okapi() {}\n",
}
