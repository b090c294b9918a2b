"""A page or a picture can be looked at, unless its text would not be shown."""

import base64
import io
import random
import subprocess
from importlib.util import find_spec

import pytest
from drawing import drawn, drawn_pdf, saved, text
from invented import TOKEN, key_block
from PIL import Image
from support import HASHING, STACKROOM, eventually, pdf, served, write

from stackroom import RequestError

RED_PAGE = "1 0 0 rg 0 0 612 792 re f " + text(50, 700, "Second")


def opened(data):
    return Image.open(io.BytesIO(data), formats=["JPEG"])


def test_a_sealed_server_and_the_command_show_the_wanted_page(folder):
    write(folder, {"a.pdf": drawn_pdf(text(50, 700, "First"), RED_PAGE), "b.md": "Words."})
    with served(folder, *HASHING) as session:
        eventually(lambda: "2 files searchable" in session.call("reindex"))
        caption, image = session.result("vectordb_read", source="a.pdf", page=2, image=True).content
        assert "has 2 pages" in session.call("read", fails=True, source="a.pdf", page=3, image=True)
        assert "no PDF or picture" in session.call("read", fails=True, source="b.md", image=True)
    page = opened(base64.b64decode(image.data))
    assert caption.text == "a.pdf page 2 of 2, as an image" and image.mime_type == "image/jpeg"
    assert page.height == 1568 and page.getpixel((600, 900)) == pytest.approx((255, 0, 0), abs=4)
    command = [*STACKROOM, "read", "a.pdf", folder, *HASHING, "--page=2", "--image"]
    written = subprocess.run(command, capture_output=True, check=True).stdout
    assert written == base64.b64decode(image.data)


def test_a_picture_is_shown_without_ocr_upright_small_and_without_its_comment(folder, open_library):
    noise = Image.frombytes("RGB", (2000, 1600), random.Random(0).randbytes(2000 * 1600 * 3))
    turned = Image.Exif()
    turned[0x0112] = 6
    write(folder, {"a.jpg": saved(noise, "JPEG", exif=turned, comment="at home", quality=95)})
    library = open_library(folder, ocr=False)
    data = library.read("a.jpg", image=True).data
    assert len(base64.b64encode(data)) < 10**6 and b"at home" not in data
    assert opened(data).width < opened(data).height
    with pytest.raises(RequestError, match="pass image"):
        library.read("a.jpg")


def test_no_page_with_any_part_of_a_secret_is_shown(folder, open_library):
    key = key_block(lines=4).splitlines()
    pages = ["Harmless", f"Use {TOKEN}", "\n".join(key[:3]), "\n".join([*key[3:], "Bye"]), "Fine"]
    library = open_library(write(folder, {"a.pdf": pdf(*pages)}))
    assert all(library.read("a.pdf", page=page, image=True).data for page in (1, 5))
    for page in (2, 3, 4):
        with pytest.raises(RequestError, match="a secret was withheld"):
            library.read("a.pdf", page=page, image=True)
    write(folder, {"a.pdf": pdf(f"Now {TOKEN}")})
    with pytest.raises(RequestError, match="a secret was withheld"):
        library.read("a.pdf", image=True)


@pytest.mark.skipif(not find_spec("rapidocr"), reason="needs the extra ocr")
def test_a_picture_that_ocr_has_not_come_to_is_checked_for_secrets_first(folder, open_library):
    files = {"a.png": drawn("mysql://ann:hunter77@db"), "b.png": drawn("A ferry ticket")}
    write(folder, {name: saved(picture, "PNG") for name, picture in files.items()})
    library = open_library(folder, index=False)
    library.catch_up()
    assert library.read("b.png", image=True).data
    with pytest.raises(RequestError, match="is not shown"):
        library.read("a.png", image=True)


@pytest.mark.parametrize("way", ["exclude", "team", "ignore file"])
def test_a_hidden_picture_is_as_missing_as_a_hidden_file(folder, open_library, way):
    write(folder, {"hr/a.png": saved(drawn(), "PNG"), "hr/b.pdf": pdf("Pay"), "c.md": "Words."})
    open_library(folder, ocr=False)
    write(folder, {".stackroomignore": "hr" * (way == "ignore file")})
    settings = {"exclude": {"exclude": ["hr"]}, "team": {"teams": {"hr": [f"{folder}/hr"]}}}
    library = open_library(folder, ocr=False, **settings.get(way, {}))
    for source in ("hr/a.png", "hr/b.pdf", "a.png"):
        with pytest.raises(RequestError, match=f"^'{source}' is not in the index"):
            library.read(source, image=True)


def test_absurd_sizes_cost_little(folder, open_library):
    files = {
        "a.png": saved(Image.new("1", (20_000, 20_000)), "PNG"),
        "b.pdf": drawn_pdf(text(50, 700, "Vast"), size=(10**7, 10**7)),
    }
    library = open_library(write(folder, files), ocr=False)
    with pytest.raises(RequestError, match="max_megapixels"):
        library.read("a.png", image=True)
    assert opened(library.read("b.pdf", image=True).data).size == (1568, 1568)
