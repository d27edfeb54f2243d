"""Synthetic drone videos and PDF reports."""

import io
from functools import cache

import av
import cv2
import numpy as np
from PIL import Image, ImageDraw
from reportlab.lib.utils import ImageReader
from reportlab.pdfgen.canvas import Canvas

from tests.support.synthetic import encode_image, generate_roughness

FRAME_WIDTH = 320
FRAME_HEIGHT = 180
FRAME_RATE = 20


@cache
def generate_girder(seed=0):
    """Return a textured strip, eight frames long, as an RGB array."""
    texture = generate_roughness(np.random.default_rng(seed), (8 * FRAME_WIDTH, FRAME_HEIGHT), 40)
    return (128 + 40 * texture[..., None] * [1, 0.8, 0.6]).clip(0, 255).astype(np.uint8)


def render_frame(offset, is_blurred=False, seed=0):
    frame = np.ascontiguousarray(generate_girder(seed)[:, offset : offset + FRAME_WIDTH])
    return cv2.blur(frame, (7, 7)) if is_blurred else frame


def encode_video(frames, codec="libx264", rotation=0, frame_rate=FRAME_RATE, **stream_options):
    buffer = io.BytesIO()
    with av.open(buffer, "w", format="mp4") as container:
        options = {"preset": "ultrafast", "crf": "20", **stream_options}
        stream = container.add_stream(codec, rate=frame_rate, options=options)
        stream.set_display_rotation(rotation)
        for index, frame in enumerate(frames):
            if index == 0:
                stream.cctx.height, stream.cctx.width = frame.shape[:2]
            container.mux(stream.encode(av.VideoFrame.from_ndarray(frame, format="rgb24")))
        container.mux(stream.encode())
    return buffer.getvalue()


def render_drawing():
    drawing = Image.new("RGB", (600, 400), "white")
    for x in range(50, 550, 50):
        ImageDraw.Draw(drawing).polygon([(x, 300), (x + 25, 100), (x + 50, 300)], outline="black", width=3)
    return encode_image(drawing)


def encode_pdf(pages, password=None):
    """Each page is a list of (x, y, text), (x, y, width, height, image file) or functions of the canvas."""
    buffer = io.BytesIO()
    canvas = Canvas(buffer, pagesize=(612, 792), encrypt=password)
    for page in pages:
        for element in page:
            match element:
                case (x, y, text):
                    canvas.drawString(x, y, text)
                case (x, y, width, height, data):
                    canvas.drawImage(ImageReader(io.BytesIO(data)), x, y, width, height)
                case draw:
                    draw(canvas)
        canvas.showPage()
    canvas.save()
    return buffer.getvalue()
