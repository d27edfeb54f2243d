"""Photos as they are exported: JPEG or PNG, upright, without metadata, under unique names."""

import re
from collections import Counter
from collections.abc import Sequence
from pathlib import PurePosixPath

from annotations.formats.containers import strip_jpeg_metadata, strip_png_metadata
from annotations.formats.directories import normalize_path
from annotations.formats.image_io import (
    decode_image,
    encode_jpeg,
    encode_png,
    get_non_srgb_profile,
    get_orientation,
    open_image,
)

FORMATS_BY_SUFFIX = {".jpg": "JPEG", ".jpeg": "JPEG", ".png": "PNG"}
MAX_STEM_BYTES = 200
DIGEST_SUFFIX_LENGTH = 10
EXPORT_JPEG_QUALITY = 95


def create_export_names(names: Sequence[str], digests: Sequence[str]) -> list[str]:
    """Return each photo's name, with part of its digest if another has the same stem: labels are matched by stem."""
    paths = [PurePosixPath(re.sub(r"[\\/\x00-\x1f]", "_", name)) for name in names]
    stems = [path.stem.encode()[:MAX_STEM_BYTES].decode(errors="ignore") for path in paths]
    stem_counts = Counter(map(normalize_path, stems))
    return [
        stem
        + (f"_{digest[:DIGEST_SUFFIX_LENGTH]}" if stem_counts[normalize_path(stem)] > 1 else "")
        + (path.suffix if path.suffix.lower() in FORMATS_BY_SUFFIX else ".jpg")
        for path, stem, digest in zip(paths, stems, digests, strict=True)
    ]


def encode_export_image(data: bytes, name: str) -> bytes:
    """Return the photo in the format of `name`, encoded again only if readers could disagree about its pixels.

    Metadata is removed by allowlist, because a position can be in EXIF, XMP, a comment or a trailing image.
    """
    is_png = FORMATS_BY_SUFFIX.get(PurePosixPath(name).suffix.lower()) == "PNG"
    with open_image(data) as image:
        is_portable = (
            image.format in (("PNG",) if is_png else ("JPEG", "MPO"))
            and image.mode == "RGB"
            and get_orientation(image) == 1
            and get_non_srgb_profile(image) is None
        )
    if is_portable and (stripped_data := strip_png_metadata(data) if is_png else strip_jpeg_metadata(data)):
        return stripped_data
    pixels = decode_image(data)
    return encode_png(pixels) if is_png else encode_jpeg(pixels, EXPORT_JPEG_QUALITY)
