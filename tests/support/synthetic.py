"""Synthetic photos of painted steel with rust on it, and label files for them."""

import io
import json
from pathlib import Path

import cv2
import numpy as np
from PIL import Image

NAMES = {1: "Fair", 2: "Poor", 3: "Severe"}
RUST = {1: (140, 92, 62), 2: (98, 56, 40), 3: (40, 28, 26)}
STAIN = (178, 122, 72)
PAINTS = [(150, 170, 158), (176, 182, 186), (146, 164, 178), (186, 186, 172)]


def generate_noise(rng, size, cell_size):
    coarse = rng.standard_normal((size[1] // cell_size + 2, size[0] // cell_size + 2)).astype(np.float32)
    return cv2.resize(coarse, size, interpolation=cv2.INTER_CUBIC)


def generate_blob(rng, center, radius, points=14):
    angles = np.linspace(0, 2 * np.pi, points, endpoint=False)
    radii = radius * rng.uniform(0.75, 1.15, points)
    return (center + np.stack([np.cos(angles), np.sin(angles)], 1) * radii[:, None]).round(1)


def generate_roughness(rng, size, max_cell_size):
    """Noise at every scale, as in weathered surfaces."""
    cell_sizes = [max(1, max_cell_size >> octave) for octave in range(6)]
    return sum(generate_noise(rng, size, cell_size) * 0.72**octave for octave, cell_size in enumerate(cell_sizes)) / 1.3


def render_painted_steel(rng, size, paint):
    width, height = size
    light = 1 + 0.06 * generate_noise(rng, size, width // 3) + 0.02 * generate_roughness(rng, size, width // 16)
    for y in rng.integers(height // 10, height - height // 6, 2):
        light[y : y + height // 14] *= np.linspace(0.45, 1, height // 14)[:, None]
        light[y - height // 80 : y] *= 1.15
        for x in range(width // 24, width, width // 9):
            for shade, radius, offset in ((0.5, 52, 3), (0.95, 56, 0), (1.15, 130, -3)):
                center = (x + offset * width // 640, int(y) + height // 9 + offset * width // 640)
                cv2.circle(light, center, width // radius, shade, -1)
    return cv2.GaussianBlur(light, (0, 0), width / 500)[..., None] * paint


def generate_scene(seed, size=(640, 480), grades=(1, 2, 3)):
    """Return an image and its non-overlapping patches as (grade, points)."""
    rng = np.random.default_rng(seed)
    width, height = size
    patches = []
    pixels = render_painted_steel(rng, size, PAINTS[seed % len(PAINTS)])
    for grade, cell in zip(grades, rng.permutation(6), strict=False):
        center = np.array([(cell % 3 + 0.5) / 3 * width, (cell // 3 + 0.5) / 2 * height])
        points = generate_blob(rng, center, min(width / 3, height / 2) * rng.uniform(0.36, 0.42))
        inside = cv2.fillPoly(np.zeros((height, width), np.float32), [points.astype(np.int32)], 1)
        inside = cv2.GaussianBlur(inside, (0, 0), width / 60)
        ragged = generate_roughness(rng, size, width // 30)
        streaks = cv2.resize(generate_noise(rng, (width, 4), max(1, width // 130)), size).clip(-1, 1) * 0.25 + 0.4
        stain = (np.roll(inside, height // 40, axis=0) * streaks)[..., None]
        pixels += stain * (np.array(STAIN) - pixels)
        cover = ((inside * (1 + ragged * (0.5, 0.25, 0.2)[grade - 1]) - (0.7, 0.5, 0.5)[grade - 1]) * 8).clip(0, 1)
        flakes = generate_roughness(rng, size, width // 25)
        relief = 1 + 0.12 * flakes + 0.14 * grade * (flakes - np.roll(flakes, max(1, width // 320), axis=0))
        rust = RUST[grade] + (0.25 + 0.3 * ragged).clip(0, 1)[..., None] * np.subtract(STAIN, RUST[grade]) * 0.5
        pixels += cover[..., None] * (relief[..., None] * rust - pixels)
        patches.append((grade, points.tolist()))
    return Image.fromarray(pixels.clip(0, 255).astype(np.uint8)), patches


def encode_image(image, image_format="JPEG", **options):
    buffer = io.BytesIO()
    image.save(buffer, image_format, **options)
    return buffer.getvalue()


def build_labelme_document(name, size, shapes, **fields):
    """`shapes` are (label, points) or whole LabelMe shapes."""
    shapes = [shape if isinstance(shape, dict) else {"label": shape[0], "points": shape[1]} for shape in shapes]
    document = {"shapes": shapes, "imagePath": name, "imageWidth": size[0], "imageHeight": size[1], "imageData": None}
    return json.dumps(document | fields).encode()


def write_files(directory, files):
    for name, content in files.items():
        path = Path(directory, name)
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
    return Path(directory)


def write_scenes(directory, seeds, labelled=True, names=NAMES, size=(640, 480)):
    for seed in seeds:
        image, patches = generate_scene(seed, size)
        files = {f"{seed}.jpg": encode_image(image, quality=90)}
        if labelled:
            files[f"{seed}.json"] = build_labelme_document(
                f"{seed}.jpg", size, [(names[grade], points) for grade, points in patches]
            )
        write_files(directory, files)
    return Path(directory)


def build_square_region(label, left, top, size):
    ring = [[left, top], [left + size, top], [left + size, top + size], [left, top + size]]
    return {"label": label, "polygons": [[ring]]}
