"""Gets the pixels of a picture, or of a PDF's page, for OCR. It needs the extra `ocr`."""

import io

from PIL import Image, ImageFile, ImageOps, UnidentifiedImageError

from stackroom.document import Document
from stackroom.readers.limits import Limits
from stackroom.readers.ocr.scans import picture_document

# A page at 200 dots an inch. More pixels cost time, and give no better text.
_LONGEST_SIDE = 2400
_FORMATS = ("PNG", "JPEG", "TIFF", "WEBP")  # Pillow is kept from trying its many others

Image.MAX_IMAGE_PIXELS = None  # `max_megapixels` takes the place of Pillow's own limit


def read_picture(data: bytes, limits: Limits) -> Document:
    """A TIFF may be a fax or a scan of many pages. Other pictures count as one."""
    picture = _open(data)
    frames = getattr(picture, "n_frames", 1) if picture.format == "TIFF" else 1
    limits.check("max_pages", frames)
    return picture_document(frames)


def pixels_of(suffix: str, data: bytes, page: int, limits: Limits) -> Image.Image:
    return _of_pdf(data, page) if suffix == ".pdf" else _of_picture(data, page, limits)


def _open(data: bytes) -> ImageFile.ImageFile:
    try:
        return Image.open(io.BytesIO(data), formats=_FORMATS)
    except UnidentifiedImageError:
        raise ValueError("it is no PNG, JPEG, TIFF or WebP") from None


def _of_pdf(data: bytes, number: int) -> Image.Image:
    import pypdfium2

    with pypdfium2.PdfDocument(data) as pdf:
        page = pdf[number - 1]
        picture: Image.Image = page.render(scale=_LONGEST_SIDE / max(page.get_size())).to_pil()
        return picture.convert("RGB")


def _of_picture(data: bytes, frame: int, limits: Limits) -> Image.Image:
    opened = _open(data)
    opened.seek(frame - 1)
    limits.check("max_megapixels", opened.width * opened.height / 1e6)
    # A long receipt or screenshot may be longer than a page, as long as it is narrower.
    scale = min(_LONGEST_SIDE / (1.4 * opened.width * opened.height) ** 0.5, 1)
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
