"""Recognises the text in a picture, with RapidOCR's models. It needs the extra `ocr`.

Finding where text is costs little, so that is done first and on a small copy. Most photos end
there. Reading costs far more, so the page is set upright before each line is read, once.
"""

from collections.abc import Sequence
from functools import cache
from pathlib import Path
from statistics import fmean
from typing import Any

import cv2
import numpy as np
import rapidocr
from numpy.typing import NDArray
from PIL import Image
from rapidocr.utils.process_img import get_rotate_crop_image

from stackroom.readers.builder import DocumentBuilder
from stackroom.readers.layout.pieces import Box, Level, Piece, Rules, is_prose, levels_of, text_of
from stackroom.readers.layout.regions import Table, in_order, tables_among
from stackroom.readers.ocr.line import LineReader, Pixels

_Boxes = NDArray[np.float32]  # for each line, its four corners from the top left, clockwise

# The number of pixels at which text is looked for: whether there is any, and then where.
_GLANCE_PIXELS = 220_000
_SEARCH_PIXELS = 900_000
_LEAST_CONFIDENCE = 0.6
_SURE = 0.9
_FLAT_SHARE = 0.93
_TRIAL_LINES = 3
_SLANTS = [tenths / 10 for tenths in range(-40, 41)]  # degrees
_MARGIN = 0.2  # that the box of a line has at each end, as a share of its height
# A page whose lines add up to more than this many of their heights is dense, and is narrowed.
_USUAL_PAGE = 1100
_NARROWEST = 0.72
_MODELS = Path(rapidocr.__file__).parent / "models"
_FEWEST_LINES_IN_A_COLUMN = 4


@cache
def _line_finder() -> Any:
    """Given the path of its model, RapidOCR does not try to download one."""
    cv2.setNumThreads(1)
    settings = {
        "Global.log_level": "critical",
        "Global.use_preprocess_img": False,
        "Global.use_vertical_padding": False,
        "EngineConfig.onnxruntime.intra_op_num_threads": 1,
        "EngineConfig.onnxruntime.inter_op_num_threads": 1,
        "EngineConfig.onnxruntime.enable_cpu_mem_arena": True,  # a quarter quicker
        "Det.limit_type": "max",
        "Det.limit_side_len": 100_000,
        "Det.model_path": str(_MODELS / "PP-OCRv6_det_small.onnx"),
    }
    return rapidocr.RapidOCR(params=settings)


@cache
def _line_reader() -> LineReader:
    return LineReader(_MODELS / "PP-OCRv6_rec_small.onnx")


def add_recognised(builder: DocumentBuilder, picture: Image.Image) -> None:
    lines = _in_reading_order(_pieces_in(picture))
    pieces = [piece._replace(line=number) for number, line in enumerate(lines) for piece in line]
    for part in in_order(pieces, tables_among(pieces, Rules())):
        if isinstance(part, Table):
            builder.add_table(part.cells)
        else:
            builder.add_line(text_of(part))


def _pieces_in(picture: Image.Image) -> list[Piece]:
    pixels: Pixels = np.asarray(cv2.cvtColor(np.asarray(picture), cv2.COLOR_RGB2BGR), np.uint8)
    boxes = _find_lines(pixels, _SEARCH_PIXELS if _is_flat(pixels) else _GLANCE_PIXELS)
    if len(boxes):
        is_on_its_side = _heights(boxes).sum() > _widths(boxes).sum()
        pixels = np.ascontiguousarray(np.rot90(_around(boxes, pixels), int(is_on_its_side)))
        boxes = _find_lines(pixels, _SEARCH_PIXELS)
    if not len(boxes):
        return []
    if _is_upside_down(pixels, boxes):
        pixels = np.ascontiguousarray(np.rot90(pixels, 2))
        size = np.array(pixels.shape[1::-1], np.float32)
        boxes = np.roll(size - boxes, 2, axis=1)

    pieces = []
    heights = np.maximum(_heights(boxes), 1)
    share = float(np.clip(_USUAL_PAGE / (_widths(boxes) / heights).sum(), _NARROWEST, 1))
    for box, level_box, height in zip(boxes, _levelled(boxes), heights, strict=True):
        text, confidence = _read(get_rotate_crop_image(pixels, box), share)
        if confidence >= _LEAST_CONFIDENCE and text.strip():
            (left, _), (right, _) = level_box.min(axis=0), level_box.max(axis=0)
            middle, margin = level_box[:, 1].mean(), _MARGIN * height
            box = left + margin, middle - height / 2, right - margin, middle + height / 2
            pieces.append(Piece(*Box(*map(float, box)), text.strip()))
    # The pattern of a photo can pass for a letter or two.
    has_a_word = any(sum(map(str.isalnum, each.text)) > 2 for each in pieces)
    return pieces if has_a_word else []


def _is_flat(pixels: Pixels) -> bool:
    """Mostly of one colour, as a screenshot is. A few small words in it would escape a glance."""
    sample = pixels[::16, ::16, 1].ravel()
    return bool(np.bincount(sample).max() > _FLAT_SHARE * len(sample))


def _around(boxes: _Boxes, pixels: Pixels) -> Pixels:
    """Where much text fills a small part of a photo, as a page on a table does, just that part."""
    height, width = pixels.shape[:2]
    margin = np.array([width, height]) / 12
    left, top = np.maximum(boxes.min(axis=(0, 1)) - margin, 0).astype(int)
    right, bottom = (boxes.max(axis=(0, 1)) + margin).astype(int)
    part = pixels[top:bottom, left:right]
    return part if len(boxes) > _TRIAL_LINES and part.size < pixels.size / 2 else pixels


def _find_lines(pixels: Pixels, most_pixels: int) -> _Boxes:
    height, width = pixels.shape[:2]
    scale = min((most_pixels / (width * height)) ** 0.5, 2)
    # The model takes sides that are multiples of 32.
    size = [max(round(side * scale / 32), 1) * 32 for side in (width, height)]
    smaller = cv2.resize(pixels, size, interpolation=cv2.INTER_AREA)
    found = _line_finder()(smaller, use_det=True, use_cls=False, use_rec=False).boxes
    if found is None:
        return np.zeros((0, 4, 2), np.float32)
    return np.asarray(found * [width / size[0], height / size[1]], np.float32)


def _read(line: Pixels, narrowed_to: float) -> tuple[str, float]:
    """The model reads most print as well when it is narrowed. What it does not is read again."""
    text, confidence = _line_reader().read(line, narrowed_to)
    return (
        _line_reader().read(line) if narrowed_to < 1 and confidence < _SURE else (text, confidence)
    )


def _widths(boxes: _Boxes) -> NDArray[np.float32]:
    return np.asarray(np.linalg.norm(boxes[:, 1] - boxes[:, 0], axis=1))


def _heights(boxes: _Boxes) -> NDArray[np.float32]:
    return np.asarray(np.linalg.norm(boxes[:, 3] - boxes[:, 0], axis=1))


def _is_upside_down(pixels: Pixels, boxes: _Boxes) -> bool:
    """Told by reading the start of its longest lines, and if that goes badly, the other way up."""
    longest = boxes[np.argsort(-_widths(boxes))[:_TRIAL_LINES]]
    lines = [get_rotate_crop_image(pixels, box) for box in longest]
    starts = [line[:, : 8 * len(line)] for line in lines]

    def confidence(samples: Sequence[Pixels]) -> float:
        return fmean(_line_reader().read(np.ascontiguousarray(sample))[1] for sample in samples)

    upright = confidence(starts)
    return upright < _SURE and confidence([np.rot90(each, 2) for each in starts]) > upright


def _levelled(boxes: _Boxes) -> _Boxes:
    """The boxes as they would lie if the page had been photographed straight.

    The box of a short word does not show a small slant. So of the angles near that of the boxes,
    the one is taken at which the most of them stand in rows and columns.
    """
    across, down = (boxes[:, 1] - boxes[:, 0]).sum(axis=0)
    starts, apart = (boxes[:, 0] + boxes[:, 3]) / 2, np.median(_heights(boxes)) / 2

    def turn(angle: float) -> NDArray[np.float64]:
        return np.array([[np.cos(angle), -np.sin(angle)], [np.sin(angle), np.cos(angle)]])

    def disorder(angle: float) -> float:
        steps = np.diff(np.sort(starts @ turn(angle), axis=0), axis=0)
        return float(np.sqrt(np.minimum(steps, apart)).sum())

    angles = np.arctan2(down, across) + np.radians(sorted(_SLANTS, key=abs))
    return np.asarray(boxes @ turn(min(angles, key=disorder)), np.float32)


def _in_reading_order(pieces: Sequence[Piece]) -> list[Level]:
    gutter = _gutter(pieces)
    if gutter is None:
        return levels_of(pieces)

    # A line that crosses the gutter, such as a title, ends the columns above it.
    lines: list[Level] = []
    left: list[Piece] = []
    right: list[Piece] = []
    for piece in sorted(pieces, key=lambda each: each.middle):
        if _crosses(piece, gutter):
            lines += [*_in_reading_order(left), *_in_reading_order(right), [piece]]
            left, right = [], []
        else:
            (left if piece.left + piece.right < 2 * gutter else right).append(piece)
    return [*lines, *_in_reading_order(left), *_in_reading_order(right)]


def _gutter(pieces: Sequence[Piece]) -> float | None:
    """Where a column of prose starts that has another on its left, if there is one."""
    prose = [each for each in pieces if is_prose(each.text)]
    best, fewest_crossing = None, len(pieces) / 3
    for start in sorted({each.left for each in prose}):
        clear = [each for each in pieces if not _crosses(each, start)]
        left = [each for each in clear if each.left + each.right < 2 * start]
        right = [each for each in clear if each.left + each.right >= 2 * start]
        crossing = len(pieces) - len(clear)
        if crossing < fewest_crossing and _is_column(left) and _is_column(right):
            best, fewest_crossing = start, crossing
    return best


def _crosses(piece: Piece, gutter: float) -> bool:
    """The boxes are drawn with a margin, so those of two columns may overlap a little."""
    return piece.left + piece.height < gutter < piece.right - piece.height


def _is_column(pieces: Sequence[Piece]) -> bool:
    prose = sum(is_prose(each.text) for each in pieces)
    return prose >= max(_FEWEST_LINES_IN_A_COLUMN, len(pieces) / 2)
