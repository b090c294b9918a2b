"""Gets the pixels of a picture or of a PDF's page: for OCR, and to be looked at."""

import io
from collections.abc import Sequence

from PIL import Image, ImageFile, ImageOps, UnidentifiedImageError

from stackroom.document import Document
from stackroom.readers.limits import Limits
from stackroom.readers.ocr.scans import picture_document

# A page at 200 dots an inch. More pixels cost time, and give no better text.
_LONGEST_SIDE_FOR_OCR = 2400
_MOST_PIXELS_A_POINT = 4
_LONGEST_SIDE_SHOWN = 1568  # models scale down what is larger
_MOST_BYTES_SHOWN = 740_000  # just under 1 MB in base64
_QUALITY = 80
# What is smaller is taken for an icon or a logo.
_LEAST_SIDE, _FEWEST_PIXELS = 50, 40_000
_FORMATS = ("PNG", "JPEG", "TIFF", "WEBP", "GIF", "BMP")  # Pillow is kept from its many others

Image.MAX_IMAGE_PIXELS = None  # `max_megapixels` takes the place of Pillow's own limit


def read_picture(data: bytes, limits: Limits) -> Document:
    """A TIFF may be a fax or a scan of many pages. Other pictures count as one."""
    picture = _open(data)
    frames = getattr(picture, "n_frames", 1) if picture.format == "TIFF" else 1
    limits.check("max_pages", frames)
    return picture_document(frames)


def is_small(data: bytes) -> bool:
    width, height = _open(data).size
    return min(width, height) < _LEAST_SIDE or width * height < _FEWEST_PIXELS


def for_ocr(
    suffix: str, data: bytes, page: int, region: Sequence[float], limits: Limits
) -> Image.Image:
    if suffix == ".pdf":
        return _of_pdf(data, page, region, _LONGEST_SIDE_FOR_OCR)
    return _of_picture(data, page, _LONGEST_SIDE_FOR_OCR, limits)


def as_jpeg(suffix: str, data: bytes, page: int, limits: Limits) -> bytes:
    """Small enough for a reply."""
    if suffix == ".pdf":
        picture = _of_pdf(data, page, (), _LONGEST_SIDE_SHOWN)
    else:
        picture = _of_picture(data, page, _LONGEST_SIDE_SHOWN * 1.2, limits)
    longest_side = _LONGEST_SIDE_SHOWN
    while True:
        picture.thumbnail((longest_side, longest_side))
        saved = io.BytesIO()
        # A copy without the file's own comments, which may say more than the picture shows.
        Image.frombytes("RGB", picture.size, picture.tobytes()).save(
            saved, "JPEG", quality=_QUALITY
        )
        if saved.tell() <= _MOST_BYTES_SHOWN:
            return saved.getvalue()
        longest_side = longest_side * 3 // 4


def _open(data: bytes) -> ImageFile.ImageFile:
    try:
        return Image.open(io.BytesIO(data), formats=_FORMATS)
    except UnidentifiedImageError:
        raise ValueError("it is no PNG, JPEG, TIFF, WebP, GIF or BMP") from None


def _of_pdf(data: bytes, number: int, region: Sequence[float], longest_side: int) -> Image.Image:
    """Whatever size the page claims, it is drawn with no more pixels than are wanted."""
    import pypdfium2

    with pypdfium2.PdfDocument(data) as pdf:
        pdf.init_forms()
        page = pdf[number - 1]
        if region:
            page.set_cropbox(*region)
            page = pdf[number - 1]
        scale = longest_side / max(page.get_size())
        bitmap = page.render(scale=min(scale, _MOST_PIXELS_A_POINT) if region else scale)
        picture: Image.Image = bitmap.to_pil()
        return picture.convert("RGB")


def _of_picture(data: bytes, frame: int, side_of_a_page: float, limits: Limits) -> Image.Image:
    opened = _open(data)
    opened.seek(frame - 1)
    limits.check("max_megapixels", opened.width * opened.height / 1e6)
    # A long receipt or screenshot may be longer than a page, as long as it is narrower.
    scale = min(side_of_a_page / (1.4 * opened.width * opened.height) ** 0.5, 1)
    size = max(round(opened.width * scale), 1), max(round(opened.height * scale), 1)
    opened.draft("RGB", (1 + size[0] * 3 // 4, 1 + size[1] * 3 // 4))  # quicker, for a JPEG
    picture: Image.Image = opened
    if picture.mode.startswith("I"):  # 16 bits of grey
        picture = picture.point(lambda level: level / 256)
    if picture.mode not in ("RGB", "L"):
        picture = picture.convert("RGBA" if picture.has_transparency_data else "RGB")
    picture.thumbnail(size)
    ImageOps.exif_transpose(picture, in_place=True)
    if picture.mode == "RGBA":
        picture = Image.alpha_composite(Image.new("RGBA", picture.size, "white"), picture)
    return picture if picture.mode == "RGB" else picture.convert("RGB")
