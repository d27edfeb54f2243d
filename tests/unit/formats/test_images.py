"""Photos as cameras, phones and editors save them."""

import io

import cv2
import numpy as np
import pytest
from PIL import ExifTags, Image, ImageOps
from PIL.PngImagePlugin import PngInfo

from annotations.exceptions import InvalidFileError
from annotations.formats.export_images import create_export_names, encode_export_image
from annotations.formats.image_io import compute_perceptual_hash, decode_image, hash_image_file, read_metadata
from tests.support.image_files import (
    ENCODED_PHOTOS,
    GRAY,
    UPRIGHT,
    apply_exif_orientation,
    build_geotagged_photo,
    encode_with_swapped_profile,
    is_similar_image,
)
from tests.support.synthetic import encode_image

SECRET = b"37.2300N80.4200W"


def export_image(data, name="a.jpg"):
    return Image.open(io.BytesIO(encode_export_image(data, name)))


def build_png_with_text():
    info = PngInfo()
    info.add_text("Location", SECRET.decode())
    info.add_itxt("XML:com.adobe.xmp", SECRET.decode())
    info.add(b"prVt", SECRET, after_idat=True)
    return encode_image(UPRIGHT, "PNG", pnginfo=info) + SECRET


@pytest.mark.parametrize("image_format", ["JPEG", "TIFF", "PNG", "WEBP"])
@pytest.mark.parametrize("orientation", range(1, 9))
def test_exif_orientation_is_applied(orientation, image_format):
    data = apply_exif_orientation(UPRIGHT, orientation, image_format)
    assert read_metadata(data).size == UPRIGHT.size
    assert is_similar_image(decode_image(data))
    assert is_similar_image(export_image(data))
    assert is_similar_image(ImageOps.exif_transpose(export_image(data)))


@pytest.mark.parametrize("name", ENCODED_PHOTOS)
def test_colors_match_photo_viewer(name):
    data, expected = ENCODED_PHOTOS[name]
    assert is_similar_image(decode_image(data), expected)


@pytest.mark.parametrize("name", ENCODED_PHOTOS)
def test_export_is_jpeg_or_png(name):
    data, expected = ENCODED_PHOTOS[name]
    (export_name,) = create_export_names([name], ["0" * 64])
    exported = export_image(data, export_name)
    assert exported.format == ("PNG" if export_name.endswith(".png") else "JPEG")
    assert is_similar_image(exported, expected)


@pytest.mark.parametrize("orientation", range(1, 9))
def test_file_hash_matches_upright_pixels(orientation):
    file_hash = hash_image_file(apply_exif_orientation(UPRIGHT.resize((1203, 905)), orientation))
    assert ((file_hash ^ compute_perceptual_hash(UPRIGHT)) % 2**64).bit_count() <= 4


def test_color_profile_is_applied():
    assert is_similar_image(decode_image(encode_with_swapped_profile()))
    assert is_similar_image(export_image(encode_with_swapped_profile()))


@pytest.mark.parametrize(("source", "bit_depth"), [(GRAY, 10), (GRAY, 12), (GRAY, 16), (UPRIGHT, 12)])
def test_deep_samples_keep_contrast(source, bit_depth):
    samples = np.asarray(source, np.uint16) << (bit_depth - 8)
    data = cv2.imencode(".tif", samples[..., ::-1] if samples.ndim == 3 else samples)[1].tobytes()
    assert np.abs(np.asarray(decode_image(data), float) - np.asarray(source.convert("RGB"))).mean() < 10


def test_jpeg_with_trailer_instead_of_end_marker_decodes():
    data = encode_image(UPRIGHT)
    assert decode_image(data[:-2] + b"\0\0vendor\xff\xc4\xff\xff" * 50) == decode_image(data)


@pytest.mark.parametrize("trailer", [b"", b"\0\0vendor\xff\xc4\xff\xff" * 50])
@pytest.mark.parametrize("max_size", [None, 20])
def test_truncated_jpeg_is_rejected(trailer, max_size):
    with pytest.raises(InvalidFileError, match="truncated"):
        decode_image(encode_image(UPRIGHT)[:-200] + trailer, max_size)


def test_exif_metadata_is_read():
    metadata = read_metadata(build_geotagged_photo())
    assert metadata.taken_at.isoformat() == "2024-05-12T09:30:00"
    assert metadata.position == pytest.approx((37.23, -80.42))


@pytest.mark.parametrize(
    "xmp",
    [
        b'<rdf:Description drone-dji:GpsLatitude="+46.5" drone-dji:GpsLongtitude="-7.25"/>',
        b"<drone-dji:GpsLatitude>46.5</drone-dji:GpsLatitude><drone-dji:GpsLongitude>-7.25</drone-dji:GpsLongitude>",
    ],
)
def test_dji_position_is_read_from_xmp(xmp):
    assert read_metadata(encode_image(UPRIGHT, xmp=xmp)).position == (46.5, -7.25)


def build_exif_with_secret():
    exif = Image.Exif()
    exif.get_ifd(ExifTags.IFD.GPSInfo)[ExifTags.GPS.GPSAreaInformation] = SECRET
    return exif


@pytest.mark.parametrize(
    ("name", "data"),
    [
        pytest.param("a.jpg", encode_image(UPRIGHT, exif=build_exif_with_secret()), id="exif"),
        pytest.param("a.jpg", encode_image(UPRIGHT, xmp=SECRET, comment=SECRET, progressive=True), id="comment"),
        pytest.param("a.jpg", encode_image(UPRIGHT) + encode_image(GRAY, exif=build_exif_with_secret()), id="trailer"),
        pytest.param("a.png", build_png_with_text(), id="png"),
    ],
)
def test_export_strips_metadata_losslessly(name, data):
    exported = encode_export_image(data, name)
    assert SECRET in data
    assert SECRET not in exported
    assert decode_image(exported) == decode_image(data)


def test_encoding_again_strips_metadata():
    assert SECRET not in encode_export_image(encode_image(GRAY, comment=SECRET, xmp=SECRET), "a.jpg")


def test_export_names_have_unique_stems():
    names = create_export_names(["IMG_1.JPG", "img_1.png", "b.jpeg", "c.heic"], [letter * 64 for letter in "abcd"])
    assert names == ["IMG_1_aaaaaaaaaa.JPG", "img_1_bbbbbbbbbb.png", "b.jpeg", "c.jpg"]
