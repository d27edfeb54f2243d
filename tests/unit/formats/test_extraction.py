"""Photos from drone videos and PDF reports."""

import itertools

import numpy as np
import pytest
from PIL import Image

from annotations.formats import limits
from annotations.formats.dataset import LoadedPhoto
from annotations.formats.dji_subtitles import SubtitleTrack
from annotations.formats.extraction import extract_photos
from annotations.formats.file_index import FileIndex
from annotations.formats.image_io import decode_image
from tests.support.image_files import is_similar_image
from tests.support.media_files import FRAME_RATE, FRAME_WIDTH, encode_pdf, encode_video, render_drawing, render_frame
from tests.support.synthetic import encode_image, generate_scene, write_files

SCENES = [generate_scene(seed, (400, 300))[0] for seed in range(3)]
PHOTOS = [encode_image(scene, quality=92) for scene in SCENES]


def extract_file(directory, name, data, frame_interval=None):
    """Return the photos, and the error messages."""
    with FileIndex(write_files(directory, {name: data})) as file_index:
        results = list(extract_photos(file_index, name, frame_interval, lambda _: None))
    photos = [result for result in results if isinstance(result, LoadedPhoto)]
    return photos, [result.message for result in results if result not in photos and result.level == "error"]


def get_frame_indices(photos):
    return [round(photo.source.time_seconds * FRAME_RATE) for photo in photos]


@pytest.mark.parametrize("codec", ["libx264", "libx265"])
def test_hover_gives_sharpest_frame(tmp_path, codec):
    frames = (render_frame(20 + index % 7, is_blurred=index != 23) for index in range(40))
    photos, errors = extract_file(tmp_path, "hover.MOV", encode_video(frames, codec))
    assert get_frame_indices(photos) == [23]
    assert errors == []


@pytest.mark.parametrize("pixels_per_frame", [8, 25])
def test_pass_gives_overlapping_frames(tmp_path, pixels_per_frame):
    offsets = range(0, 5 * FRAME_WIDTH, pixels_per_frame)
    frames = (render_frame(offset, is_blurred=index % 3 > 0) for index, offset in enumerate(offsets))
    indices = get_frame_indices(extract_file(tmp_path, "pass.mp4", encode_video(frames))[0])
    overlaps = 1 - np.diff(indices) * pixels_per_frame / FRAME_WIDTH
    assert {index % 3 for index in indices[:-1]} == {0}
    assert overlaps.min() > 0.1
    assert overlaps[:-1].max() < 0.45
    assert offsets[-1] - offsets[indices[-1]] < FRAME_WIDTH / 2


def test_cut_starts_new_view(tmp_path):
    frames = (render_frame(0, seed=index // 20) for index in range(60))
    indices = get_frame_indices(extract_file(tmp_path, "cuts.mp4", encode_video(frames))[0])
    assert [index // 20 for index in indices] == [0, 1, 2]


def test_frame_interval_samples_evenly(tmp_path):
    photos, _ = extract_file(tmp_path, "a.mp4", encode_video(map(render_frame, range(30))), frame_interval=0.3)
    assert get_frame_indices(photos) == [0, 6, 12, 18, 24]


@pytest.mark.parametrize("rotation", [90, 180, -90])
def test_video_rotation_is_applied(tmp_path, rotation):
    (photo,), _ = extract_file(tmp_path, "a.mp4", encode_video([render_frame(0)] * 3, rotation=rotation, crf="5"))
    assert is_similar_image(decode_image(photo.data), Image.fromarray(render_frame(0)).rotate(rotation, expand=True))


@pytest.mark.parametrize(
    "cue",
    [
        "2024-05-13 10:00:01.500\n[iso: 100] [latitude: 37.25] [longitude: -80.5]",
        "2024-05-13 10:00:01,500,123\n[latitude : 37.25] [longtitude : -80.5]",
        "HOME(-80.1,37.1) 2024.05.13 10:00:01\nGPS(-80.5,37.25,17) BAROMETER:20.1",
        "2024.5.13 10:00:01\nGPS(37.25,-80.5,12.0M)",
    ],
)
def test_dji_subtitle_gives_telemetry(cue):
    text = f"1\r\n00:00:00,000 --> 00:00:01,000\r\nGPS(0,0,0)\r\n\r\n2\r\n00:00:01,000 --> 00:00:02,000\r\n{cue}"
    telemetry = SubtitleTrack(text).find_telemetry(1.5)
    assert telemetry.position == (37.25, -80.5)
    assert telemetry.taken_at.isoformat() == "2024-05-13T10:00:01"
    assert SubtitleTrack(text).find_telemetry(0.5).position is None


def test_damaged_video_keeps_earlier_frames(tmp_path):
    data = bytearray(encode_video(render_frame(10 * index) for index in range(100)))
    data[len(data) // 2 : len(data) * 3 // 4] = bytes(len(data) * 3 // 4 - len(data) // 2)
    photos, errors = extract_file(tmp_path, "a.mp4", bytes(data))
    assert photos
    assert max(get_frame_indices(photos)) < 60
    assert "damaged or truncated" in errors[0]


@pytest.mark.parametrize(
    ("name", "data", "expected_message"),
    [
        ("cut.mp4", encode_video([render_frame(0)] * 3)[:2000], "damaged"),
        ("empty.mov", b"", "damaged"),
        ("cut.pdf", encode_pdf([[]])[:300], "damaged"),
        ("locked.pdf", encode_pdf([[]], password="secret"), "encrypted"),
        ("text.pdf", encode_pdf([[(72, 700, "No photos")]]), "no photo"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_unusable_file_is_reported(tmp_path, name, data, expected_message):
    photos, (error,) = extract_file(tmp_path, name, data)
    assert photos == []
    assert expected_message in error


@pytest.mark.parametrize(
    ("limit", "name"), [("MAX_VIDEO_SECONDS", "a.mp4"), ("MAX_VIDEO_PIXELS", "a.mp4"), ("MAX_PDF_PAGES", "a.pdf")]
)
def test_file_past_limit_is_rejected(tmp_path, monkeypatch, limit, name):
    monkeypatch.setattr(limits, limit, 1)
    data = encode_pdf([[], []]) if name == "a.pdf" else encode_video([render_frame(0)] * 30)
    photos, (error,) = extract_file(tmp_path, name, data)
    assert photos == []
    assert "limit" in error


def test_pdf_jpeg_keeps_its_bytes(tmp_path):
    (photo,), _ = extract_file(tmp_path, "report.pdf", encode_pdf([[], [(72, 400, 200, 150, PHOTOS[0])]]))
    assert photo.data == PHOTOS[0]
    assert photo.source.page_number == 2
    assert photo.name == "report_p002_1.jpg"


def test_pdf_lossless_image_keeps_its_pixels(tmp_path):
    (photo,), _ = extract_file(tmp_path, "a.pdf", encode_pdf([[(72, 400, 200, 150, encode_image(SCENES[0], "PNG"))]]))
    assert decode_image(photo.data).tobytes() == SCENES[0].tobytes()


def test_pdf_rotation_is_applied(tmp_path):
    stored = encode_image(SCENES[0].rotate(-90, expand=True), quality=95)
    page = [lambda canvas: canvas.rotate(90), (300, -400, 150, 200, stored)]
    (photo,), _ = extract_file(tmp_path, "a.pdf", encode_pdf([page]))
    assert is_similar_image(decode_image(photo.data), SCENES[0])


def test_pdf_logos_are_left_out(tmp_path):
    letterhead = (400, 650, 120, 90, PHOTOS[1])
    pages = [[letterhead, (72, 400, 200, 150, PHOTOS[0])], [letterhead], [letterhead, (72, 72, 40, 30, PHOTOS[2])]]
    assert [photo.data for photo in extract_file(tmp_path, "a.pdf", encode_pdf(pages))[0]] == [PHOTOS[0]]


def test_pdf_drawing_is_left_out(tmp_path):
    page = [(72, 400, 300, 200, render_drawing()), (72, 100, 200, 150, PHOTOS[0])]
    assert [photo.data for photo in extract_file(tmp_path, "a.pdf", encode_pdf([page]))[0]] == [PHOTOS[0]]


@pytest.mark.parametrize(
    ("photo_positions", "caption_offset"),
    [
        pytest.param([(72, 500), (320, 500)], (0, -16), id="below-in-row"),
        pytest.param([(72, 500), (72, 300)], (0, -16), id="below-in-column"),
        pytest.param([(72, 500), (72, 280)], (0, 170), id="above"),
        pytest.param([(72, 500), (72, 330)], (215, 100), id="right"),
    ],
)
def test_pdf_caption_goes_to_its_photo(tmp_path, photo_positions, caption_offset):
    page = [(72, 750, "Routine inspection")]
    for number, (x, y), data in zip(itertools.count(1), photo_positions, PHOTOS, strict=False):
        text_x, text_y = np.add((x, y), caption_offset).tolist()
        page += [
            (x, y, 200, 150, data),
            (text_x, text_y, f"Photo {number}: Girder {number},"),
            (text_x, text_y - 14, "pack rust."),
        ]
    photos, _ = extract_file(tmp_path, "a.pdf", encode_pdf([page]))
    assert [photo.source.caption for photo in photos] == [f"Photo {n}: Girder {n}, pack rust." for n in (1, 2)]
