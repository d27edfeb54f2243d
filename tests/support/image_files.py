import io
import struct
import zipfile
import zlib

import cv2
import numpy as np
from PIL import ExifTags, Image, ImageCms
from pillow_heif import register_heif_opener

from tests.support.synthetic import encode_image, generate_scene

register_heif_opener()

UPRIGHT = generate_scene(1, (160, 120))[0]
# The transposition from the upright image to the stored pixels, by EXIF orientation.
STORED_TRANSPOSITIONS = {
    2: Image.Transpose.FLIP_LEFT_RIGHT,
    3: Image.Transpose.ROTATE_180,
    4: Image.Transpose.FLIP_TOP_BOTTOM,
    5: Image.Transpose.TRANSPOSE,
    6: Image.Transpose.ROTATE_90,
    7: Image.Transpose.TRANSVERSE,
    8: Image.Transpose.ROTATE_270,
}
GRAY = UPRIGHT.convert("L")


def get_stored_pixels(image, orientation):
    return image.transpose(STORED_TRANSPOSITIONS[orientation]) if orientation > 1 else image


def apply_exif_orientation(image, orientation, image_format="JPEG"):
    exif = Image.Exif()
    exif[ExifTags.Base.Orientation] = orientation
    return encode_image(
        get_stored_pixels(image, orientation),
        image_format,
        exif=exif,
        **({"quality": 95} if image_format == "JPEG" else {}),
    )


def is_similar_image(image, expected=UPRIGHT):
    return image.size == expected.size and np.abs(np.asarray(image, float) - np.asarray(expected, float)).mean() < 4


ENCODED_PHOTOS = {
    "drone.jpg": (
        encode_image(UPRIGHT, "MPO", save_all=True, append_images=[generate_scene(2, (160, 120))[0]], quality=95),
        UPRIGHT,
    ),
    "phone.HEIC": (encode_image(UPRIGHT, "HEIF", quality=95), UPRIGHT),
    "web.webp": (encode_image(UPRIGHT, "WEBP", quality=95), UPRIGHT),
    "scan.tif": (encode_image(UPRIGHT, "TIFF"), UPRIGHT),
    "old.BMP": (encode_image(UPRIGHT, "BMP"), UPRIGHT),
    "deep.png": (cv2.imencode(".png", np.asarray(UPRIGHT)[..., ::-1].astype(np.uint16) * 257)[1].tobytes(), UPRIGHT),
    "deep-gray.png": (
        encode_image(Image.fromarray(np.asarray(GRAY).astype(np.uint16) * 257), "PNG"),
        GRAY.convert("RGB"),
    ),
    "gray.jpg": (encode_image(GRAY, quality=95), GRAY.convert("RGB")),
    "print.jpg": (encode_image(UPRIGHT.convert("CMYK"), quality=95), UPRIGHT),
    "palette.png": (encode_image(UPRIGHT.quantize(), "PNG"), UPRIGHT),
    "clear.png": (encode_image(Image.new("RGBA", (160, 120)), "PNG"), Image.new("RGB", (160, 120), "white")),
    "really-a-png.jpg": (encode_image(UPRIGHT, "PNG"), UPRIGHT),
}


def encode_with_swapped_profile():
    """The profile is sRGB's with its red and blue primaries swapped."""
    srgb = ImageCms.ImageCmsProfile(ImageCms.createProfile("sRGB")).tobytes()
    swapped = srgb.replace(b"rXYZ", b"____").replace(b"bXYZ", b"rXYZ").replace(b"____", b"bXYZ")
    swapped = swapped.replace("sRGB".encode("utf-16-be"), "Swap".encode("utf-16-be"))
    return encode_image(Image.merge("RGB", UPRIGHT.split()[::-1]), icc_profile=swapped, quality=95)


def build_geotagged_photo():
    exif = Image.Exif()
    exif.get_ifd(ExifTags.IFD.GPSInfo).update({1: "N", 2: (37.0, 13.0, 48.0), 3: "W", 4: (80.0, 25.0, 12.0)})
    exif.get_ifd(ExifTags.IFD.Exif)[ExifTags.Base.DateTimeOriginal] = "2024:05:12 09:30:00"
    return encode_image(UPRIGHT, exif=exif)


def build_zip(entries, method=zipfile.ZIP_STORED):
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w", method) as archive:
        for name, content in entries.items():
            archive.writestr(name, content)
    return buffer.getvalue()


def build_huge_png():
    png = encode_image(Image.new("L", (1, 1)), "PNG")
    header = b"IHDR" + struct.pack(">II", 60_000, 60_000) + png[24:29]
    return png[:12] + header + struct.pack(">I", zlib.crc32(header)) + png[33:]
