"""Extracts the photos embedded in PDF reports, at their stored resolution."""

import hashlib
import math
import sys
from collections import defaultdict
from collections.abc import Callable, Iterator
from contextlib import closing, suppress
from pathlib import PurePosixPath

import numpy as np
import pypdfium2 as pdfium
from PIL import Image
from pypdfium2 import raw as pdfium_raw

from annotations.exceptions import InvalidFileError
from annotations.formats import limits
from annotations.formats.dataset import LoadedPhoto, PhotoSource
from annotations.formats.file_index import FileIndex
from annotations.formats.image_io import (
    decode_image,
    encode_jpeg,
    encode_png,
    get_orientation,
    open_image,
    read_metadata,
    validate_pixel_count,
)
from annotations.formats.pdf_captions import Box, TextBlock, find_captions
from annotations.formats.records import Diagnostic

MIN_PHOTO_PIXELS = 150  # On the shorter axis.
MIN_PHOTO_POINTS = 72  # As displayed, on the shorter axis.
MAX_ASPECT_RATIO = 6
MIN_LOGO_PAGE_COUNT = 3  # An image at one position on this many pages is part of the page template.
# Line art has few gray levels, and a scanned drawing or page is mostly paper.
ANALYSIS_SIZE = 512
MIN_PHOTO_ENTROPY_BITS = 3.8
MIN_PAPER_LEVEL = 215
MAX_PAPER_FRACTION = 0.75
REENCODED_JPEG_QUALITY = 95
MAX_FORM_DEPTH = 15
ENCRYPTION_ERROR_CODES = (pdfium_raw.FPDF_ERR_PASSWORD, pdfium_raw.FPDF_ERR_SECURITY)


def extract_photos(
    file_index: FileIndex, path: str, on_progress: Callable[[float], None]
) -> Iterator[LoadedPhoto | Diagnostic]:
    """Yield each photo with its page number and caption, and a diagnostic for what is left out.

    Args:
        on_progress: Called with the fraction of the pages that have been read.

    Raises:
        InvalidFileError: The file exceeds a limit, needs a password or is damaged.
    """
    with file_index.open(path, limits.MAX_PDF_BYTES) as file:
        try:
            document = pdfium.PdfDocument(file)
        except pdfium.PdfiumError as error:
            if error.err_code in ENCRYPTION_ERROR_CODES:
                raise InvalidFileError("the PDF is encrypted; save a copy without its password") from None
            raise InvalidFileError("the PDF is damaged or truncated") from None
        with closing(document):
            if len(document) > limits.MAX_PDF_PAGES:
                raise InvalidFileError(f"{len(document):,} pages exceed the limit of {limits.MAX_PDF_PAGES:,}")
            extractor = _PhotoExtractor(PurePosixPath(path), document)
            for page_index in range(len(document)):
                on_progress(page_index / len(document))
                yield from extractor.extract_page(page_index)
    if extractor.skipped_count:
        yield Diagnostic(path, f"{extractor.skipped_count:,} logos, drawings or scanned pages were left out")


class _PhotoExtractor:
    def __init__(self, path: PurePosixPath, document: pdfium.PdfDocument) -> None:
        self.skipped_count = 0
        self._path = path
        self._document = document
        self._page_indices: dict[tuple[object, ...], set[int]] = defaultdict(set)
        for page_index in range(len(document)):
            with suppress(pdfium.PdfiumError), closing(document[page_index]) as page:
                for image in _find_images(page):
                    self._page_indices[_get_placement_key(image)].add(page_index)

    def extract_page(self, page_index: int) -> Iterator[LoadedPhoto | Diagnostic]:
        try:
            with closing(self._document[page_index]) as page:
                yield from self._extract_images(page, page_index + 1)
        except pdfium.PdfiumError:
            yield Diagnostic(str(self._path), f"page {page_index + 1} is damaged", "error")

    def _extract_images(self, page: pdfium.PdfPage, page_number: int) -> Iterator[LoadedPhoto | Diagnostic]:
        page_matrix = pdfium.PdfMatrix().rotate(page.get_rotation())
        placements = []
        for image in _find_images(page):
            matrix = _get_page_matrix(image).multiply(page_matrix)
            box = Box(*matrix.on_rect(0, 0, 1, 1))
            if _has_photo_size(image, box) and len(self._page_indices[_get_placement_key(image)]) < MIN_LOGO_PAGE_COUNT:
                placements.append((image, matrix, box))
            else:
                self.skipped_count += 1
        placements.sort(key=lambda placement: (-round(placement[2].top / MIN_PHOTO_POINTS * 2), placement[2].left))
        captions = find_captions(
            [box for *_, box in placements], _read_text_runs(page, page_matrix) if placements else []
        )
        photo_count = 0
        for (image, matrix, _), caption in zip(placements, captions, strict=True):
            try:
                data, suffix = _encode_image(image, matrix)
                if _is_drawing(decode_image(data, ANALYSIS_SIZE)):
                    self.skipped_count += 1
                    continue
                photo_count += 1
                name = f"{self._path.stem}_p{page_number:03}_{photo_count}{suffix}"
                source = PhotoSource(self._path.name, page_number=page_number, caption=caption)
                yield LoadedPhoto(str(self._path.with_name(name)), None, data, read_metadata(data), source)
            except (InvalidFileError, pdfium.PdfiumError) as error:
                yield Diagnostic(str(self._path), f"an image on page {page_number} can't be read: {error}", "error")


def _find_images(page: pdfium.PdfPage) -> Iterator[pdfium.PdfImage]:
    return page.get_objects([pdfium_raw.FPDF_PAGEOBJ_IMAGE], max_depth=MAX_FORM_DEPTH)


def _get_page_matrix(page_object: pdfium.PdfObject) -> pdfium.PdfMatrix:
    matrix = page_object.get_matrix()
    return matrix.multiply(_get_page_matrix(page_object.container)) if page_object.container else matrix


def _get_placement_key(image: pdfium.PdfImage) -> tuple[object, ...]:
    return hashlib.sha256(image.get_data()).digest(), *map(round, _get_page_matrix(image).get())


def _has_photo_size(image: pdfium.PdfImage, box: Box) -> bool:
    shorter, longer = sorted(image.get_px_size())
    is_displayed_large = min(box.height, box.right - box.left) >= MIN_PHOTO_POINTS
    return is_displayed_large and shorter >= MIN_PHOTO_PIXELS and longer <= MAX_ASPECT_RATIO * shorter


def _is_drawing(image: Image.Image) -> bool:
    gray_image = image.convert("L")
    paper_fraction = np.mean(np.asarray(gray_image) >= MIN_PAPER_LEVEL)
    return bool(gray_image.entropy() < MIN_PHOTO_ENTROPY_BITS or paper_fraction > MAX_PAPER_FRACTION)


def _encode_image(image: pdfium.PdfImage, matrix: pdfium.PdfMatrix) -> tuple[bytes, str]:
    """Return the image, oriented as the page displays it, and its file suffix. An upright JPEG keeps its bytes."""
    validate_pixel_count(image.get_px_size())
    is_mirrored = matrix.a * matrix.d - matrix.b * matrix.c < 0
    angle = round(math.degrees(math.atan2(matrix.b, matrix.a)) / 90) * 90
    is_jpeg = image.get_filters(skip_simple=True) == ["DCTDecode"]
    if is_jpeg:
        data = bytes(image.get_data(decode_simple=True))
        with open_image(data) as jpeg:  # PDF viewers ignore EXIF, and take a CMYK image's polarity from the PDF.
            if not (angle or is_mirrored or get_orientation(jpeg) != 1 or jpeg.mode == "CMYK"):
                return data, ".jpg"
    pixels = image.get_bitmap().to_pil().convert("RGB")
    if is_mirrored:
        pixels = pixels.transpose(Image.Transpose.FLIP_TOP_BOTTOM)
    pixels = pixels.rotate(angle, expand=True)
    return (encode_jpeg(pixels, REENCODED_JPEG_QUALITY), ".jpg") if is_jpeg else (encode_png(pixels), ".png")


def _read_text_runs(page: pdfium.PdfPage, page_matrix: pdfium.PdfMatrix) -> list[TextBlock]:
    """Return one run per visible character, with any whitespace before it."""
    runs = []
    whitespace = ""
    with closing(page.get_textpage()) as text_page:
        for index in range(text_page.count_chars()):
            character = chr(min(pdfium_raw.FPDFText_GetUnicode(text_page, index), sys.maxunicode))
            if character.isspace():
                whitespace = " "
            elif character.isprintable():
                box = Box(*page_matrix.on_rect(*text_page.get_charbox(index, loose=True)))
                runs.append(TextBlock(box, whitespace + character, box.height))
                whitespace = ""
    return runs
