"""Converts between the models' output grid and regions in photo pixels."""

from dataclasses import replace

import cv2
import numpy as np

from annotations.geometry.masks import rasterize_regions
from annotations.geometry.outlines import convert_mask_to_regions
from annotations.geometry.regions import Region, Size
from annotations.schemes import NO_LABEL, Scheme
from ml_worker.features.encoding import INPUT_SIZE, OUTPUT_GRID_SIZE
from ml_worker.types import Example, Prediction


def rasterize_example(example: Example) -> np.ndarray:
    """Return the label of each cell as uint8, (OUTPUT_GRID_SIZE, OUTPUT_GRID_SIZE)."""
    return rasterize_regions(example.regions, example.image_source.size, (OUTPUT_GRID_SIZE, OUTPUT_GRID_SIZE))


def upsample_maps(maps: np.ndarray) -> np.ndarray:
    """Resize (C, H, W) to (C, INPUT_SIZE, INPUT_SIZE)."""
    return np.stack([cv2.resize(channel, (INPUT_SIZE, INPUT_SIZE), interpolation=cv2.INTER_LINEAR) for channel in maps])


def extract_scored_regions(label_mask: np.ndarray, confidence_map: np.ndarray, photo_size: Size) -> list[Region]:
    """Polygonize `label_mask`. Each region's score is the mean of `confidence_map` inside it."""
    scored_regions = []
    for region in convert_mask_to_regions(label_mask, photo_size):
        inside = rasterize_regions([region], photo_size, confidence_map.shape[::-1]) > 0
        scored_regions.append(replace(region, score=float(confidence_map[inside].mean()) if inside.any() else 0.0))
    return scored_regions


def build_graded_prediction(probabilities: np.ndarray, photo_size: Size) -> Prediction:
    """Build a prediction from class probabilities, (label_count + 1, H, W)."""
    label_mask = upsample_maps(probabilities).argmax(0).astype(np.uint8)
    return Prediction(extract_scored_regions(label_mask, probabilities.max(0), photo_size), probabilities)


def build_binary_prediction(
    foreground: np.ndarray, heatmap: np.ndarray, grades: Prediction | None, photo_size: Size, scheme: Scheme
) -> Prediction:
    """Build a prediction from a bool mask, (INPUT_SIZE, INPUT_SIZE), taking its labels from `grades`."""
    if grades is not None and grades.probabilities is not None:
        label_mask = foreground * (upsample_maps(grades.probabilities[1:]).argmax(0) + 1).astype(np.uint8)
        return Prediction(extract_scored_regions(label_mask, heatmap, photo_size), heatmap=heatmap)
    # Defaulting to the mildest label would hide the most severe one, so the regions stay ungraded.
    label = 1 if len(scheme.labels) == 1 else NO_LABEL
    regions = extract_scored_regions(foreground.astype(np.uint8), heatmap, photo_size)
    return Prediction([replace(region, label=label) for region in regions], heatmap=heatmap)
