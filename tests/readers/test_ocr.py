"""Scans and pictures, with the real models. Most of these need the extra `ocr`."""

import io
import os
import re
from importlib.util import find_spec

import pypdf
import pytest
from drawing import drawn, drawn_pdf, placed_picture, saved, text
from samples import docx, links, unzipped, zipped
from samples import run as paragraph
from support import HASHING, SHARED, eventually, found, message, pdf, run, served, sources, write

from stackroom.containers.unpacking import Unpacking
from stackroom.readers.ocr import scans

needs_ocr = pytest.mark.skipif(not find_spec("rapidocr"), reason="needs the extra ocr")
BOILER = "The boiler warranty ends in October"


def mixed_pdf():
    writer = pypdf.PdfWriter()
    for part in (pdf("Typed cover"), saved(drawn(BOILER), "PDF"), pdf("Typed ending")):
        writer.append(io.BytesIO(part))
    writer.add_outline_item(title="Typed ending", page_number=2)
    writer.write(data := io.BytesIO())
    return data.getvalue()


def count_pages(library, monkeypatch):
    parser, pages = library._pipeline.parser, []
    recognise = parser.recognise
    monkeypatch.setattr(
        parser, "recognise", lambda *given: pages.append(given[0]) or recognise(*given)
    )
    return pages


@needs_ocr
def test_a_sealed_server_reads_every_kind_of_scan(folder):
    files = {
        "a.png": saved(drawn("Ticket for the ferry").rotate(90, expand=True), "PNG"),
        "b.jpg": saved(drawn("Receipt for a kettle").rotate(186, fillcolor="white"), "JPEG"),
        "c.zip": zipped({"c.webp": saved(drawn("Passport renewal form"), "WEBP")}),
        "d.tiff": saved(
            drawn("Fax cover"), "TIFF", save_all=True, append_images=[drawn("Order tiles")]
        ),
        "e.pdf": mixed_pdf(),
        "photo.jpg": saved(drawn(), "JPEG"),
        "broken.png": "junk",
    }
    with served(write(folder, files), *HASHING) as session:
        eventually(lambda: "5 files searchable" in session.call("reindex"), 200)
        eventually(lambda: "OCR, and so not" not in session.call("reindex"), 200)
        for query, line in [
            ("ferry ticket", "a.png .* lines 2-2"),
            ("kettle", "b.jpg"),
            ("passport", "c.zip/c.webp"),
            ("tiles", "d.tiff .* page 2"),
            ("boiler warranty", "e.pdf .* page 2"),
        ]:
            assert re.match(f"1. {line}.*text recognised by OCR", session.search(query))
        typed = session.search("typed ending", limit=1, path="e.pdf")
        assert "page 3 · Typed ending" in typed and "OCR" not in typed
        assert BOILER in session.call("read", source="e.pdf", page=2)
        assert sources(session.search("warranty ends", exact=True)) == ["e.pdf"]
        overview = session.call("read", source="/")
        assert "photo.jpg (not searched: a scan or picture in which OCR found no" in overview
        assert "broken.png (not searched: damaged" in overview


@needs_ocr
def test_each_content_is_recognised_once_and_no_search_waits(folder, open_library, monkeypatch):
    picture = saved(drawn(BOILER), "PNG")
    write(folder, {"a.png": picture, "copy.png": picture, "b.pdf": mixed_pdf()})
    library = open_library(folder, index=False)
    pages = count_pages(library, monkeypatch)
    library.catch_up()
    reply = str(library.search("typed cover"))
    assert not pages and "Still to be read by OCR, and so not searched: 3 pages." in reply
    assert "3 pages" in str(library.status())

    library.reindex()
    os.rename(folder / "a.png", folder / "moved.png")
    library.reindex()
    library.reindex(full=True)
    assert len(pages) == 2 and not library.status().notes
    assert found(library, "boiler") == ["b.pdf", "copy.png", "moved.png"]
    other = open_library(folder, exclude=["x"], index=False)
    pages = count_pages(other, monkeypatch)
    assert other.reindex().files == 3 and not pages


@needs_ocr
def test_replacing_a_scan_keeps_the_text_of_its_copy_in_another_index(
    tmp_path, open_library, monkeypatch
):
    scan = {"scan.png": saved(drawn(BOILER), "PNG")}
    one, other = (open_library(write(tmp_path / name, scan)) for name in ("one", "other"))
    write(tmp_path / "one", {"scan.png": saved(drawn("Ticket for the ferry"), "PNG")})
    one.reindex()
    pages = count_pages(other, monkeypatch)
    assert "boiler warranty" in other.read("scan.png")
    other.reindex(full=True)
    assert not pages and found(other, "boiler")


@needs_ocr
def test_columns_are_read_in_order_and_rows_are_kept(folder, open_library):
    left = "\n".join(f"The left column has its line number {n}" for n in range(1, 7))
    right = left.replace("left", "right")
    files = {
        "a.png": saved(drawn(left, right), "PNG"),
        "b.png": saved(drawn("Bread\nCheese\nApples\nButter", "2.10\n5.40\n3.25\n1.95"), "PNG"),
    }
    library = open_library(write(folder, files))
    assert re.findall("left|right", library.read("a.png")) == ["left"] * 6 + ["right"] * 6
    assert "| Cheese | 5.40 |\n| Apples | 3.25 |" in library.read("b.png")


@needs_ocr
@pytest.mark.parametrize("limit", [{"max_megapixels": 0.1}, {"max_ocr_seconds": 0.01}])
def test_past_a_limit_a_picture_is_refused_by_name(folder, open_library, limit):
    write(folder, {"a.png": saved(drawn(BOILER), "PNG")})
    assert (
        f"raise the setting {min(limit)}" in open_library(folder, **limit).status().skipped["a.png"]
    )
    assert found(open_library(folder), "boiler") == ["a.png"]


@needs_ocr
def test_attachments_and_pictures_among_text_are_recognised_in_their_place(folder, open_library):
    picture = drawn(BOILER, size=(600, 200))
    page = [
        text(50, 700, "Typed cover"),
        placed_picture(50, 400, 300, 100),
        text(50, 90, "Typed ending"),
    ]
    typed = docx(
        f'{paragraph("Typed cover")}<w:p><a:blip r:embed="image"/></w:p>{paragraph("Typed ending")}'
    )
    parts = {
        "word/_rels/document.xml.rels": links(image="a.png"),
        "word/a.png": saved(picture, "PNG"),
    }
    inner = {"a.pdf": drawn_pdf(page, picture=picture), "b.docx": zipped(unzipped(typed) | parts)}
    files = inner | {"c.eml": message(attachments={"scan.pdf": mixed_pdf(), **inner})}
    library = open_library(write(folder, files))
    for name, times in {"a.pdf": 1, "b.docx": 1, "c.eml": 3}.items():
        assert (
            re.findall("cover|boiler|ending", library.read(name))
            == ["cover", "boiler", "ending"] * times
        )
    assert library.search("boiler", exact=True, path="c.eml")[0].recognised
    assert not library.search("Typed", exact=True, path="c.eml")[0].recognised


@needs_ocr
def test_a_table_that_lies_askew_keeps_its_empty_cells(folder, open_library):
    columns = "Details\nBaker\nWages\nFerry", "Paid out\n4.20\n \n31.00", "Paid in\n \n900.00\n "
    scan = drawn(*columns, step=350).rotate(2.5, fillcolor="white", resample=2)
    shown = open_library(write(folder, {"a.png": saved(scan, "PNG")})).read("a.png")
    assert "| Baker | 4.20 |  |\n| Wages |  | 900.00 |\n| Ferry | 31.00 |  |" in shown


@needs_ocr
def test_the_pictures_in_an_archive_are_found_in_one_pass(folder, open_library, monkeypatch):
    passes, run_pass = [], Unpacking.run
    monkeypatch.setattr(Unpacking, "run", lambda *given: passes.append(1) or run_pass(*given))
    files = {
        f"{n}/a.png": saved(drawn(f"Number {n} okapi", size=(400, 200)), "PNG") for n in range(4)
    }
    write(folder, {"a.zip": zipped(files)})
    os.utime(folder / "a.zip", (1e9, 1e9))  # a file saved just now is read again for each hit
    assert len(found(open_library(folder), "okapi")) == 4
    assert len(passes) == 2  # one to list them, and one for OCR


@needs_ocr
def test_hidden_scans_are_in_no_count(folder, open_library):
    write(folder, {"secret/a.png": "x", "b.md": "Hello."})
    library = open_library(folder, index=False, teams={"hr": [f"{folder}/secret"]})
    assert "OCR" not in str(library.catch_up()) + str(library.search("walrus"))


def test_without_the_extra_the_command_that_adds_it_is_given(folder, open_library, monkeypatch):
    monkeypatch.setattr(scans, "find_spec", lambda name: None)
    library = open_library(write(folder, {"boiler receipt.jpg": "x", "a.md": "Some words."}))
    (check,) = [each for each in library.check() if each.name == "ocr"]
    for said in (library.status(), library.search("boiler receipt"), check.finding):
        assert re.search(r'`uv pip install .* "stackroom\[ocr\]"`', str(said))
    assert not library.search("some words").notes


@needs_ocr
def test_with_ocr_switched_off_a_scanned_page_is_said_to_be_unread(folder):
    write(folder, {"a.pdf": mixed_pdf()})
    off = {"STACKROOM_OCR": "false"}
    reply = run("search", "boiler", folder, *HASHING, "--exact", env=off).stdout
    assert "Scans and pictures are not searched until OCR has read them: a.pdf" in reply
    assert "setting ocr" in reply
    assert "[Not read: a scan" in run("read", "a.pdf", folder, *HASHING, env=off).stdout


@needs_ocr
@pytest.mark.parametrize("name", ["page-rot90.png", "page-twocol.png", "sroie-150.jpg"])
def test_public_scans(folder, open_library, name):
    scan = SHARED / "samples/scans" / name
    if not scan.exists():
        pytest.skip("needs the public sample files")
    shown = open_library(write(folder, {name: scan.read_bytes()})).read(name)
    expected = re.findall(r"\w+", scan.with_suffix(".txt").read_text("utf-8").lower())
    words = set(re.findall(r"\w+", shown.lower()))
    assert sum(word in words for word in expected) > 0.9 * len(expected)
