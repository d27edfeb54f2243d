"""EXIF orientation, applied to shapes."""

from shapely import MultiPolygon
from shapely.affinity import affine_transform

from annotations.geometry.regions import Size

TRANSPOSED_ORIENTATIONS = (5, 6, 7, 8)


def get_oriented_size(size: Size, orientation: int) -> Size:
    return (size[1], size[0]) if orientation in TRANSPOSED_ORIENTATIONS else size


def apply_orientation(shape: MultiPolygon, stored_size: Size, orientation: int) -> MultiPolygon:
    """Transform a shape from the stored pixel grid to the upright one."""
    width, height = stored_size
    matrix = {
        1: (1, 0, 0, 1, 0, 0),
        2: (-1, 0, 0, 1, width, 0),
        3: (-1, 0, 0, -1, width, height),
        4: (1, 0, 0, -1, 0, height),
        5: (0, 1, 1, 0, 0, 0),
        6: (0, -1, 1, 0, height, 0),
        7: (0, -1, -1, 0, height, width),
        8: (0, 1, -1, 0, 0, width),
    }[orientation]
    return affine_transform(shape, matrix)
