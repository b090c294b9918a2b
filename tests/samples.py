"""Small files of each format, written out part by part."""

import datetime
import io
import json
import zipfile
from email.message import EmailMessage

import openpyxl
from openpyxl.comments import Comment
from support import pdf

from stackroom import Settings
from stackroom.readers.limits import Limits

RELATIONS = "http://schemas.openxmlformats.org/officeDocument/2006/relationships"
NAMESPACES = f'xmlns:w="w" xmlns:a="a" xmlns:r="{RELATIONS}"'


def zipped(parts):
    data = io.BytesIO()
    with zipfile.ZipFile(data, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in parts.items():
            archive.writestr(name, content)
    return data.getvalue()


def links(**targets):
    """An Office part's links. Each keyword is a link's id and, without its digit, its type."""
    rows = ""
    for link_id, target in targets.items():
        kind = link_id.rstrip("12")
        rows += f'<Relationship Id="{link_id}" Type="{RELATIONS}/{kind}" Target="{target}"/>'
    return f"<Relationships>{rows}</Relationships>"


def run(text, prefix="w"):
    """A paragraph of one run of text: Word's, or with the prefix "a" PowerPoint's."""
    return f"<{prefix}:p><{prefix}:r><{prefix}:t>{text}</{prefix}:t></{prefix}:r></{prefix}:p>"


# The style's id is the one that a German Word gives to "heading 1".
LEASE = (
    '<w:p><w:pPr><w:pStyle w:val="berschrift1"/></w:pPr><w:r><w:t>Lease</w:t></w:r></w:p>'
    "<w:p>"
    "<w:r><w:t>Pay</w:t></w:r>"
    "<w:r><w:rPr><w:vanish/></w:rPr><w:t>struck</w:t></w:r>"
    '<w:r><w:t>ment</w:t><w:footnoteReference w:id="2"/><w:commentReference w:id="2"/></w:r>'
    "</w:p>"
    "<w:tbl>"
    f"<w:tr><w:tc>{run('Room')}</w:tc><w:tc>{run('Rent')}</w:tc></w:tr>"
    f"<w:tr><w:tc>{run('okapi')}</w:tc><w:tc>{run('9')}</w:tc></w:tr>"
    "</w:tbl>"
)


def docx(body=LEASE):
    numbering = (
        '<abstractNum abstractNumId="0">'
        '<lvl ilvl="0"><start val="7"/><lvlText val="%1."/></lvl>'
        '<lvl ilvl="1"><numFmt val="lowerRoman"/><lvlText val="%1(%2)"/></lvl>'
        "</abstractNum>"
        "<num numId='1'><abstractNumId val='0'/></num>"
    )
    style = '<w:style w:styleId="berschrift1"><w:name w:val="heading 1"/></w:style>'
    footnote = f'<w:footnote w:id="2">{run("By transfer.")}</w:footnote>'
    comment = f'<w:comment w:id="2">{run("Too high?")}</w:comment>'
    parts = {
        "_rels/.rels": links(officeDocument="word/document.xml"),
        "word/_rels/document.xml.rels": links(
            styles="s.xml", footnotes="f.xml", comments="/word/c.xml", numbering="n.xml"
        ),
        "word/document.xml": f"<w:document {NAMESPACES}><w:body>{body}</w:body></w:document>",
        "word/n.xml": f"<numbering>{numbering}</numbering>",
        "word/s.xml": f"<w:styles {NAMESPACES}>{style}</w:styles>",
        "word/f.xml": f"<w:footnotes {NAMESPACES}>{footnote}</w:footnotes>",
        "word/c.xml": f"<w:comments {NAMESPACES}>{comment}</w:comments>",
    }
    return zipped(parts)


def pptx():
    def slide(role, text):
        return f'<sld {NAMESPACES}><sp><ph type="{role}"/>{run(text, "a")}</sp></sld>'

    # The slides are shown in another order than that of their names.
    order = '<sldIdLst><sldId id="1" r:id="slide2"/><sldId id="2" r:id="slide1"/></sldIdLst>'
    parts = {
        "_rels/.rels": links(officeDocument="deck.xml"),
        "deck.xml": f"<presentation {NAMESPACES}>{order}</presentation>",
        "_rels/deck.xml.rels": links(slide1="a.xml", slide2="b.xml"),
        "a.xml": slide("title", "Plans"),
        "b.xml": slide("ctrTitle", "Welcome"),
        "_rels/a.xml.rels": links(notesSlide="n.xml"),
        "n.xml": slide("body", "Mention the okapi."),
    }
    return zipped(parts)


def xlsx():
    book = openpyxl.Workbook()
    book.active.append(["nothing much"])

    sheet = book.create_sheet("Costs")
    sheet.append(["Zoo budget"])
    sheet.append([])
    sheet.append(["Animal", "Share", "Due", "Code"])
    for number in range(200):
        sheet.append([f"goat {number}", number, None, 1])
    sheet.append(["okapi", 0.15, datetime.date(2026, 3, 14), 417])
    sheet["A204"].comment = Comment("On loan.", "Author")
    sheet["B204"].number_format = "0%"
    sheet["D204"].number_format = "00000"

    data = io.BytesIO()
    book.save(data)
    return data.getvalue()


def odt():
    note = (
        '<note note-class="footnote">'
        "<note-citation>1</note-citation><note-body><p>Shy.</p></note-body>"
        "</note>"
    )
    comment = "<annotation><creator>Author</creator><p>Sure?</p></annotation>"
    body = (
        '<h outline-level="2">Zoo</h>'
        f"<p>One<s/><span>okapi</span>{note}{comment} on <date>1 May</date></p>"
        "<table><table-row>"
        "<table-cell><p>a</p></table-cell><table-cell><p>b</p></table-cell>"
        "</table-row></table>"
    )
    content = f"<document-content><body><text>{body}</text></body></document-content>"
    return zipped({"content.xml": content})


def epub():
    book = (
        "<metadata><title>Beasts</title></metadata>"
        '<item id="a" href="one.xhtml"/><item id="b" href="t%20wo.xhtml"/>'
        '<spine><itemref idref="a"/><itemref idref="b"/></spine>'
    )
    second_chapter = "<head><title/></head><body><h1>Forest</h1><p>The okapi hides.</p></body>"
    parts = {
        "META-INF/container.xml": '<container><rootfile full-path="b/book.opf"/></container>',
        "b/book.opf": f"<package>{book}</package>",
        "b/one.xhtml": "<html><body><h1>Goats</h1><p>They climb.</p></body></html>",
        "b/t wo.xhtml": f"<html>{second_chapter}</html>",
    }
    return zipped(parts)


def mail():
    message = EmailMessage()
    message["Subject"] = "Grüße"
    message["From"] = "keeper@example.org"
    message.set_content("See the HTML part.")
    html = "<p>Das <b>okapi</b> ist müde.</p>"
    message.add_alternative(html, subtype="html", charset="iso-8859-1")
    message.add_attachment(pdf("Feeding plan"), "application", "pdf", filename="plan.pdf")
    message.add_attachment(b"junk", "application", "pdf", filename="bad.pdf")
    return bytes(message)


HTML = (
    '<html><head><meta charset="iso-8859-1"><title>Zoo</title><script>var struck</script></head>'
    "<body>\n"
    '<nav>struck</nav><div class="top-menu"><a href="/">struck</a></div>'
    "<main><h2>Café</h2><p>An ok<b>api</b> &amp;\na goat.</p>"
    "<table><tr><th>Name<th>Age<tr><td>Bo<td>3</table></main>"
    "<footer>struck</footer></body></html>"
)
CELLS = [
    {"cell_type": "markdown", "source": ["# Counts"]},
    {
        "cell_type": "code",
        "source": "# okapi",
        "outputs": [{"data": {"text/plain": ["42"], "image/png": "struck"}}],
    },
]
CSV = "Zoo budget\r\n\r\nAnimal;Share\r\n" + "goat;1,5\r\n" * 300 + "okapi;2\r\n"
MARKDOWN = """\
---
tags: [a]
---
# Zoo

|a|b|
|-|-|
|[[okapi]]|`c`|

```
code
```
> [!note] [x](y)
"""
# Each holds the word okapi once, and the word struck only where a reader must not look.
SHEET = '<table name="Pens"><table-row><table-cell><p>okapi</p></table-cell></table-row></table>'
SLIDES = (
    '<presentation><page/><page><frame><p>An okapi</p></frame><frame class="title"><p>Zoo</p>'
    "</frame><notes><p>Smile</p></notes></page></presentation>"
)
SAMPLES = {
    "a.DOCX": docx(),
    "a.pptx": pptx(),
    "a.xlsx": xlsx(),
    "a.odt": odt(),
    "a.epub": epub(),
    "a.eml": mail(),
    "a.html": HTML.encode("latin-1"),
    "a.ipynb": json.dumps({"cells": CELLS}).encode(),
    "a.csv": CSV.encode("utf-16"),
    "a.pdf": pdf("Cover", "The okapi page"),
    "a.md": MARKDOWN.encode(),
    "a.rs": b"fn okapi() {}\n",
    "a.rtf": rb"{\rtf1 One okapi.\par}",
    "a.ods": zipped({"content.xml": f"<content>{SHEET}</content>"}),
    "a.odp": zipped({"content.xml": f"<content><body>{SLIDES}</body></content>"}),
    "a.ics": b"BEGIN:VEVENT\r\nSUMMARY:Zoo\r\nLOCATION:The okapi house\r\nEND:VEVENT\r\n",
    "a.srt": b"1\n00:00:01,000 --> 00:00:02,000\nAn okapi!\n",
    "a.canvas": json.dumps({"nodes": [{"id": "1", "text": "Feed the okapi"}]}).encode(),
}


LIMITS = Limits(*(getattr(Settings(), name) for name in Limits._fields))


def mutated(data, rng):
    """The data with a few short stretches removed or replaced."""
    data = bytearray(data)
    for _ in range(rng.randrange(1, 6)):
        start = rng.randrange(len(data) + 1)
        elsewhere = rng.randrange(len(data) + 1)
        repeated = data[elsewhere : elsewhere + 40] * 3
        replacement = rng.choice([b"", rng.randbytes(2), b"-1", repeated])
        data[start : start + rng.randrange(12)] = replacement
    return bytes(data)


def unzipped(data):
    """The parts of a zip file by name; any other file has none."""
    if not data.startswith(b"PK"):
        return {}
    with zipfile.ZipFile(io.BytesIO(data)) as archive:
        return {name: archive.read(name) for name in archive.namelist()}
