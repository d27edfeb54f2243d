import cv2
import numpy as np
import shapely
from hypothesis import strategies as st

from annotations.geometry.regions import Region, resolve_overlaps
from annotations.geometry.repair import repair_polygons

SIZE = (120, 90)
seeds = st.integers(0, 2**32 - 1)


def generate_regions(seed, size=SIZE):
    """Return valid, non-overlapping regions with holes and several parts."""
    rng = np.random.default_rng(seed)

    def generate_disk(max_radius_fraction):
        center = shapely.Point(rng.random(2) * size)
        return center.buffer(rng.uniform(0.3, 1) * max_radius_fraction * size[1], quad_segs=3)

    regions = []
    for label in rng.integers(1, 4, rng.integers(1, 5)):
        shape = shapely.union(generate_disk(0.4), generate_disk(0.2))
        shape = shape.difference(shapely.union_all([generate_disk(0.09) for _ in range(8)]))
        regions.append(Region(int(label), repair_polygons(list(shapely.get_parts(shape)), size)[0]))
    return resolve_overlaps(regions)


def generate_label_mask(seed, size, cell_size):
    noise = np.random.default_rng(seed).random((size[1] // cell_size + 2, size[0] // cell_size + 2, 4))
    return cv2.resize(noise.astype(np.float32), size, interpolation=cv2.INTER_CUBIC).argmax(2).astype(np.uint8)


def generate_random_points(point_count, size=SIZE, seed=0):
    return np.random.default_rng(seed).uniform(0, size, (point_count, 2)).round(2).tolist()


def generate_looping_points(point_count=1200, loop_count=50):
    """Return a freehand scribble: overlapping loops that drift across an image of SIZE."""
    progress = np.linspace(0, 1, point_count)
    loops = 30 * np.exp(2j * np.pi * loop_count * progress) + (35 + 50 * progress + 45j)
    jitter = np.random.default_rng(1).uniform(-0.7, 0.7, (point_count, 2))
    return (np.column_stack([loops.real, loops.imag]) + jitter).round(2).tolist()
