"""Runs simulated clicks through the shipped decoder, for `gusset evaluate --clicks`."""

from collections.abc import Sequence
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np
from PIL import Image

from annotations.geometry.masks import rasterize_regions
from annotations.geometry.outlines import convert_mask_to_regions
from annotations.geometry.regions import Region
from annotations.schemes import Scheme
from ml_worker.evaluation.scores import GRID, compute_confusion_matrix, compute_graded_iou, rasterize_to_grid
from ml_worker.features.encoding import INPUT_SIZE, OUTPUT_GRID_SIZE, Encoder
from ml_worker.interactive.click_maps import create_click_maps
from ml_worker.interactive.simulator import MAX_CLICKS, choose_next_click
from ml_worker.types import Example

DECODER_PATH = Path(__file__).parents[1] / "pretrained" / "click-decoder" / "model.onnx"


@cache
def _load_session() -> Any:
    import onnxruntime

    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1  # Photos are evaluated in parallel.
    return onnxruntime.InferenceSession(DECODER_PATH, options, ["CPUExecutionProvider"])


def create_decoder_image(image: Image.Image) -> np.ndarray:
    """Return the `image` input of `ClickGraph` for a whole photo."""
    return np.asarray(image.resize((OUTPUT_GRID_SIZE, OUTPUT_GRID_SIZE), Image.Resampling.BILINEAR).convert("RGBA"))


class ClickSession:
    """A sequence of clicks on a whole photo, at the default influence radius."""

    def __init__(self, click_maps: dict[str, np.ndarray], image: Image.Image, class_count: int) -> None:
        self.clicks: list[tuple[float, float, int]] = []
        self.constant_inputs = {
            "probabilities": np.zeros((class_count, OUTPUT_GRID_SIZE, OUTPUT_GRID_SIZE), np.uint8),
            **click_maps,
            "window": np.array([0, 0, 1, 1], np.float32),
            "image": create_decoder_image(image),
            "radius": np.ones(1, np.float32),
        }

    def apply_click(self, labels: np.ndarray, row: int, column: int, label: int) -> np.ndarray:
        """Return `labels`, uint8 of shape (INPUT_SIZE, INPUT_SIZE), after one more click."""
        self.clicks.insert(0, ((column + 0.5) / INPUT_SIZE, (row + 0.5) / INPUT_SIZE, label))
        inputs = self.constant_inputs | {"labels": labels, "clicks": np.array(self.clicks, np.float32)}
        (logits,) = _load_session().run(None, inputs)
        return np.where(logits > 0, np.uint8(label), labels)


def compute_click_curve(
    example: Example, regions: Sequence[Region], probabilities: np.ndarray | None, encoder: Encoder, scheme: Scheme
) -> list[float]:
    """Return the graded IoU of the polygons after 0 to MAX_CLICKS simulated clicks, starting from `regions`."""
    size = example.image_source.size
    target = rasterize_to_grid(example.regions, size, scheme)
    labels = rasterize_regions(regions, size, GRID)
    click_maps = create_click_maps(example.image_source.get_features(encoder), probabilities)
    session = ClickSession(click_maps, example.image_source.get_image(), len(scheme.labels) + 1)
    displayed = labels
    curve = [compute_graded_iou(compute_confusion_matrix(target, displayed, scheme))]
    for _ in range(MAX_CLICKS):
        if click := choose_next_click(target, displayed):
            # The editor polygonizes only what a click changes, so simplification errors must not accumulate here.
            labels = session.apply_click(labels, *click)
            displayed = rasterize_regions(convert_mask_to_regions(labels, size), size, GRID)
        curve.append(compute_graded_iou(compute_confusion_matrix(target, displayed, scheme)))
    return curve
