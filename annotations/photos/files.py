"""The storage paths of a photo's files, and its renditions for the browser: upright, sRGB, and without metadata."""

import math

from django.conf import settings
from django.core.files.storage import default_storage
from filelock import FileLock
from PIL import Image

from annotations.core import storage
from annotations.formats.image_io import decode_image, encode_jpeg
from annotations.photos.models import Photo

THUMBNAIL_SIZE = 400
PREVIEW_SIZE = 1600
TILE_SIZE = 1024


def get_original_path(sha256: str) -> str:
    return f"photos/{sha256[:2]}/{sha256}"


def get_derived_path(sha256: str, name: str) -> str:
    return f"{storage.DERIVED_DIRECTORY}/{sha256[:2]}/{sha256}/{name}"


def get_click_maps_path(photo: Photo) -> str:
    """The maps depend on the project's model, so the path includes the project's id."""
    return get_derived_path(photo.sha256, f"clicks-{photo.project_id}.safetensors.gz")


def read_original(photo: Photo) -> bytes:
    return storage.read_file(get_original_path(photo.sha256))


def ensure_thumbnail(photo: Photo) -> str:
    """Return the storage path of a JPEG of at most `THUMBNAIL_SIZE` pixels a side, rendering it if necessary."""
    return _ensure_resized(photo, "thumbnail.jpg", THUMBNAIL_SIZE)


def ensure_preview(photo: Photo) -> str:
    """Return the storage path of a JPEG of at most `PREVIEW_SIZE` pixels a side, rendering it if necessary."""
    return _ensure_resized(photo, "preview.jpg", PREVIEW_SIZE)


def _ensure_resized(photo: Photo, name: str, image_size: int) -> str:
    return storage.create_file_if_missing(
        get_derived_path(photo.sha256, name), lambda: encode_jpeg(decode_image(read_original(photo), image_size))
    )


def count_tile_levels(photo: Photo) -> int:
    """Return the number of levels with a higher resolution than the preview. Level n is downscaled by 2ⁿ."""
    return max(0, math.ceil(math.log2(max(photo.size) / PREVIEW_SIZE)))


def ensure_tile(photo: Photo, level: int, column: int, row: int) -> str | None:
    """Return the storage path of a JPEG tile, rendering it if necessary, or None if the photo has no such tile."""
    if level >= count_tile_levels(photo):
        return None
    span = TILE_SIZE * 2**level
    if column * span >= photo.width or row * span >= photo.height:
        return None
    name = _get_tile_path(photo, level, column, row)
    if not default_storage.exists(name):
        # Decoding is most of the cost, so a whole level is written at once. One global lock bounds the memory.
        with FileLock(settings.GUSSET_SCRATCH / "tiles.lock"):
            if not default_storage.exists(name):
                _write_tile_level(photo, level)
    return name


def _get_tile_path(photo: Photo, level: int, column: int, row: int) -> str:
    return get_derived_path(photo.sha256, f"tile-{level}-{column}-{row}.jpg")


def _write_tile_level(photo: Photo, level: int) -> None:
    width, height = (math.ceil(length / 2**level) for length in photo.size)
    image = decode_image(read_original(photo), max(width, height))
    if image.size != (width, height):
        image = image.resize((width, height), Image.Resampling.BICUBIC)
    for top in range(0, height, TILE_SIZE):
        for left in range(0, width, TILE_SIZE):
            tile = image.crop((left, top, left + TILE_SIZE, top + TILE_SIZE))
            storage.write_file(_get_tile_path(photo, level, left // TILE_SIZE, top // TILE_SIZE), encode_jpeg(tile))
