"""The only module that decodes photos: upright and in sRGB, as a photo viewer shows them."""

import io
import math
import re
import struct
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from datetime import datetime

import cv2
import numpy as np
from PIL import ExifTags, Image, ImageCms, ImageOps, UnidentifiedImageError
from PIL.JpegImagePlugin import JpegImageFile
from pillow_heif import register_heif_opener

from annotations.exceptions import InvalidFileError
from annotations.formats.containers import END_OF_IMAGE, find_baseline_scan_end
from annotations.formats.limits import MAX_PHOTO_PIXELS
from annotations.geometry.orientation import get_oriented_size
from annotations.geometry.regions import Size

register_heif_opener()
Image.MAX_IMAGE_PIXELS = None  # `open_image` enforces MAX_PHOTO_PIXELS instead.

IMAGE_SUFFIXES = {".jpg", ".jpeg", ".jpe", ".jfif", ".mpo", ".png", ".webp", ".tif", ".tiff", ".bmp", ".heic", ".heif"}
DECODERS = ("JPEG", "PNG", "WEBP", "TIFF", "BMP", "HEIF")
EXIF_ORIENTATIONS = range(1, 9)
SAMPLE_BIT_DEPTHS = (8, 10, 12)  # Of sensors whose samples are stored unscaled in 16 bits.
SRGB_PROFILE = ImageCms.createProfile("sRGB")
SCAN_PADDINGS = (b"", b"\x5a" * 256)
# Some DJI firmware spells it "Longtitude".
DJI_COORDINATES = [
    re.compile(rb"drone-dji:Gps%s(?:=[\"']|>)\s*([-+]?\d+\.?\d*)" % name) for name in (b"Latitude", b"Longt?itude")
]

HASH_DECODE_SIZE = 400
HASH_LUMA_SIZE = 128
HASH_INPUT_SIZE = 32
HASH_FREQUENCY_COUNT = 8
NEAR_DUPLICATE_BITS = 6


@dataclass(frozen=True)
class PhotoMetadata:
    size: Size  # Upright.
    orientation: int
    taken_at: datetime | None  # The camera's clock, with no time zone.
    position: tuple[float, float] | None  # Latitude and longitude, in degrees.


@contextmanager
def open_image(data: bytes) -> Iterator[Image.Image]:
    """Yield the image as stored. Decoding errors in the block become InvalidFileError."""
    if not data:
        raise InvalidFileError("the file is empty")
    try:
        with Image.open(io.BytesIO(data), formats=DECODERS) as image:
            validate_pixel_count(image.size)
            yield image
    except UnidentifiedImageError:
        raise InvalidFileError("not a readable JPEG, PNG, HEIC, WebP, TIFF or BMP image") from None
    except (OSError, ValueError, SyntaxError, EOFError, RuntimeError, struct.error) as error:
        raise InvalidFileError(f"the image is damaged or truncated ({error})") from None


def validate_pixel_count(size: Size, max_pixels: int = MAX_PHOTO_PIXELS) -> None:
    if size[0] * size[1] > max_pixels:
        raise InvalidFileError(f"{size[0]} × {size[1]} pixels exceed the limit of {max_pixels // 10**6} megapixels")


def read_metadata(data: bytes) -> PhotoMetadata:
    with open_image(data) as image:
        exif = image.getexif()
        orientation = get_orientation(image)
        # Pillow's TIFF reader already reports the upright size.
        size = image.size if image.format == "TIFF" else get_oriented_size(image.size, orientation)
        position = _read_exif_position(exif) or _read_dji_position(image.info.get("xmp"))
        return PhotoMetadata(size, orientation, _read_capture_time(exif), position)


def get_orientation(image: Image.Image) -> int:
    orientation = image.getexif().get(ExifTags.Base.Orientation, 1)
    return int(orientation) if orientation in EXIF_ORIENTATIONS else 1


def decode_image(data: bytes, max_size: int | None = None) -> Image.Image:
    """Return the upright photo in sRGB.

    Args:
        data: The contents of an image file.
        max_size: The maximum width and height in pixels. A JPEG decodes faster when it is reduced.

    Raises:
        InvalidFileError: The file is not an image, is damaged, or exceeds MAX_PHOTO_PIXELS.
    """
    try:
        return _decode_image(data, max_size)
    except InvalidFileError:
        # Some cameras replace the end marker with a trailer. The scan is complete if padding it changes no pixel.
        if (scan_end := find_baseline_scan_end(data)) is not None:
            with suppress(InvalidFileError):
                first, second = (
                    _decode_image(data[:scan_end] + padding + END_OF_IMAGE, max_size) for padding in SCAN_PADDINGS
                )
                if first == second:
                    return first
        raise


def _decode_image(data: bytes, max_size: int | None) -> Image.Image:
    with open_image(data) as stored_image:
        if max_size and max(stored_image.size) > max_size:
            scale = max_size / max(stored_image.size)
            stored_image.draft(None, (math.ceil(stored_image.width * scale), math.ceil(stored_image.height * scale)))
        stored_image.load()
        ImageOps.exif_transpose(stored_image, in_place=True)
        image = _convert_to_srgb(stored_image)
    if max_size:
        image.thumbnail((max_size, max_size), Image.Resampling.BICUBIC)
    image.info = {}
    return image


def _convert_to_srgb(image: Image.Image) -> Image.Image:
    profile = get_non_srgb_profile(image)
    image = _reduce_to_8_bits(image)
    if image.has_transparency_data:
        image = Image.alpha_composite(Image.new("RGBA", image.size, "white"), image.convert("RGBA"))
    if image.mode not in ("RGB", "CMYK", "L"):
        image = image.convert("RGB")
    if profile:
        with suppress(ImageCms.PyCMSError):  # Viewers also ignore a profile that does not fit the pixels.
            image = ImageCms.profileToProfile(image, profile, SRGB_PROFILE, outputMode="RGB") or image
    return image.convert("RGB")


def _reduce_to_8_bits(image: Image.Image) -> Image.Image:
    """Scale deep samples by the smallest of SAMPLE_BIT_DEPTHS that holds them, or else as 16 bits."""
    is_deep_gray = image.mode.startswith("I") or image.mode == "F"
    is_deep_color = image.mode == "RGB" and 16 in getattr(image, "tag_v2", {}).get(ExifTags.Base.BitsPerSample, ())
    if not (is_deep_gray or is_deep_color):
        return image
    # Pillow keeps only the high byte of a 16-bit color sample.
    samples = np.asarray(image) * np.float32(256 if is_deep_color else 1)
    bit_depth = next((depth for depth in SAMPLE_BIT_DEPTHS if samples.max() < 2**depth), 16)
    max_value = 1 if image.mode == "F" and samples.max() < 2 else 2**bit_depth - 1
    return Image.fromarray((samples * (255 / max_value)).round().clip(0, 255).astype(np.uint8))


def get_non_srgb_profile(image: Image.Image) -> ImageCms.ImageCmsProfile | None:
    with suppress(KeyError, TypeError, OSError, ImageCms.PyCMSError):
        profile = ImageCms.ImageCmsProfile(io.BytesIO(image.info["icc_profile"]))
        if "srgb" not in (profile.profile.profile_description or "").lower():
            return profile
    return None


def encode_jpeg(image: Image.Image, quality: int = 88) -> bytes:
    buffer = io.BytesIO()
    image.save(buffer, "JPEG", quality=quality)
    return buffer.getvalue()


def encode_png(image: Image.Image) -> bytes:
    buffer = io.BytesIO()
    image.save(buffer, "PNG", compress_level=3)
    return buffer.getvalue()


def hash_image_file(data: bytes) -> int:
    """Return a file's perceptual hash. This decodes all of its data, so it raises InvalidFileError for damage."""
    # Decoding only a JPEG's reduced luma halves the time, and changes the hash less than compressing again does.
    with suppress(InvalidFileError), open_image(data) as image:
        if isinstance(image, JpegImageFile) and (draft := image.draft("L", (HASH_LUMA_SIZE, HASH_LUMA_SIZE))):
            luma = image.resize((HASH_LUMA_SIZE, HASH_LUMA_SIZE), Image.Resampling.BILINEAR, box=draft[1])
            ImageOps.exif_transpose(luma, in_place=True)
            return compute_perceptual_hash(luma)
    return compute_perceptual_hash(decode_image(data, HASH_DECODE_SIZE))


def compute_perceptual_hash(image: Image.Image) -> int:
    """Return a DCT hash, as a signed 64-bit integer, that survives resizing and compression."""
    pixels = np.asarray(image.convert("L").resize((HASH_INPUT_SIZE,) * 2, Image.Resampling.BOX), np.float32)
    coefficients = cv2.dct(pixels)[:HASH_FREQUENCY_COUNT, :HASH_FREQUENCY_COUNT].ravel()
    return int(np.packbits(coefficients > np.median(coefficients)).view(">i8")[0])


def find_near_duplicates(perceptual_hash: int, other_hashes: np.ndarray) -> np.ndarray:
    """Return an (n,) boolean array that is true where one of the (n,) `other_hashes` is of the same image."""
    return np.bitwise_count((other_hashes.astype(np.int64) ^ perceptual_hash).view(np.uint64)) <= NEAR_DUPLICATE_BITS


def validate_position(latitude: float, longitude: float) -> tuple[float, float] | None:
    """Return the position, or None if it is out of range or the 0, 0 that a receiver without a fix reports."""
    is_valid = abs(latitude) <= 90 and abs(longitude) <= 180 and (latitude, longitude) != (0, 0)
    return (latitude, longitude) if is_valid else None


def _read_capture_time(exif: Image.Exif) -> datetime | None:
    with suppress(KeyError, ValueError, TypeError, AttributeError):
        timestamp = exif.get_ifd(ExifTags.IFD.Exif)[ExifTags.Base.DateTimeOriginal]
        return datetime.strptime(timestamp.strip("\0 "), "%Y:%m:%d %H:%M:%S")
    return None


def _read_exif_position(exif: Image.Exif) -> tuple[float, float] | None:
    with suppress(KeyError, ValueError, TypeError, ZeroDivisionError):
        gps = exif.get_ifd(ExifTags.IFD.GPSInfo)
        # Each coordinate is degrees, minutes and seconds. The tag before it names the hemisphere.
        latitude, longitude = (
            sum(float(part) / 60**index for index, part in enumerate(gps[tag])) * (-1 if gps[tag - 1] in "SW" else 1)
            for tag in (ExifTags.GPS.GPSLatitude, ExifTags.GPS.GPSLongitude)
        )
        return validate_position(latitude, longitude)
    return None


def _read_dji_position(xmp: object) -> tuple[float, float] | None:
    if not isinstance(xmp, bytes):
        return None
    latitude, longitude = (pattern.search(xmp) for pattern in DJI_COORDINATES)
    return validate_position(float(latitude[1]), float(longitude[1])) if latitude and longitude else None
