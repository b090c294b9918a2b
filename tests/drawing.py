"""PDFs that are drawn stroke by stroke, and pictures with words in them. Places are in points."""

import io

import pypdf
from PIL import Image, ImageDraw, ImageFont
from pypdf.generic import (
    ArrayObject,
    ContentStream,
    DecodedStreamObject,
    DictionaryObject,
    NameObject,
    NumberObject,
    TextStringObject,
)


def as_pdf_object(value):
    if isinstance(value, dict):
        return DictionaryObject({NameObject(k): as_pdf_object(v) for k, v in value.items()})
    if isinstance(value, list):
        return ArrayObject(map(as_pdf_object, value))
    if isinstance(value, str):
        return NameObject(value) if value.startswith("/") else TextStringObject(value)
    return NumberObject(value) if type(value) is int else value


def stream(writer, data, entries=None):
    made = DecodedStreamObject()
    made.set_data(data)
    made.update(as_pdf_object(entries or {}))
    return writer._add_object(made)


def text(x, y, words, size=10, font="Plain"):
    escaped = words.replace("(", r"\(").replace(")", r"\)")
    return f"BT /{font} {size} Tf {x} {y} Td ({escaped}) Tj ET "


def line(x, y, to_x, to_y):
    return f"{x} {y} m {to_x} {to_y} l S "


def grid(xs, ys):
    across = (line(xs[0], y, xs[-1], y) for y in ys)
    return "".join([*across, *(line(x, ys[0], x, ys[-1]) for x in xs)])


def cells(rows, xs, top=700, pitch=16):
    """The drawing of each filled cell, row by row."""
    return [
        text(x, top - pitch * at, cell)
        for at, row in enumerate(rows)
        for x, cell in zip(xs, row, strict=True)
        if cell
    ]


def placed_picture(x, y, width, height):
    return f"q {width} 0 0 {height} {x} {y} cm /Picture Do Q "


def drawn_pdf(*pages, picture=None, annotations=(), size=(612, 792), finish=lambda writer: None):
    """Each page is its drawing, or a list of parts of that. The annotations are on the first."""
    writer = pypdf.PdfWriter()
    fonts = {
        f"/{name}": {"/Type": "/Font", "/Subtype": "/Type1", "/BaseFont": f"/Helvetica{ending}"}
        for name, ending in {"Plain": "", "Bold": "-Bold"}.items()
    }
    resources = {"/Font": fonts}
    if picture:
        facts = {"/Subtype": "/Image", "/ColorSpace": "/DeviceRGB", "/BitsPerComponent": 8}
        facts |= {"/Width": picture.width, "/Height": picture.height}
        resources["/XObject"] = {"/Picture": stream(writer, picture.tobytes(), facts)}
    for drawing in pages:
        page = writer.add_blank_page(*size)
        page[NameObject("/Resources")] = as_pdf_object(resources)
        content = ContentStream(None, writer)
        content.set_data("".join(drawing).encode("latin-1"))
        page.replace_contents(content)
    for annotation in annotations:
        writer.add_annotation(0, as_pdf_object(annotation))
    finish(writer)
    writer.write(data := io.BytesIO())
    return data.getvalue()


def drawn(*columns, size=(1200, 700), step=580):
    picture = Image.new("RGB", size, "white")
    for number, words in enumerate(columns):
        corner = 50 + number * step, 80
        font = ImageFont.load_default(26)
        ImageDraw.Draw(picture).multiline_text(corner, words, "black", font, spacing=16)
    return picture


def saved(picture, kind, **options):
    picture.save(data := io.BytesIO(), kind, **options)
    return data.getvalue()
