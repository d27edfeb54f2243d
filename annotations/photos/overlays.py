"""Regions as vector paths, to draw over a photo on a page or in a PDF."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import cv2
import numpy as np

from annotations.photos.models import Photo
from annotations.schemes import Scheme

UNGRADED_COLOR = "#e2e8f0"


@dataclass(frozen=True)
class OverlayPath:
    label: int
    color: str
    rings: list[np.ndarray]  # Each of shape (N, 2), in photo pixels.
    is_box: bool

    @property
    def svg_path(self) -> str:
        return "".join(f"M{' '.join(map(str, ring.ravel().tolist()))}Z" for ring in self.rings)


def build_overlay_paths(
    regions: Sequence[Mapping[str, Any]], photo: Photo, scheme: Scheme, image_size: int
) -> list[OverlayPath]:
    """Merge serialized `regions` into one path per label, simplified to half a pixel of the displayed image.

    Args:
        image_size: The longer side of the displayed image, in pixels.
    """
    tolerance = max(photo.size) / image_size / 2
    rings_by_style = defaultdict(list)
    for region in regions:
        for ring in (ring for polygon in region["polygons"] for ring in polygon):
            points = cv2.approxPolyDP(np.array(ring, np.float32), tolerance, True).round().astype(int)
            rings_by_style[region["label"], region.get("box", False)].append(points.reshape(-1, 2))
    return [
        OverlayPath(label_id, scheme.label(label_id).color if label_id else UNGRADED_COLOR, rings, is_box)
        for (label_id, is_box), rings in sorted(rings_by_style.items())
    ]
