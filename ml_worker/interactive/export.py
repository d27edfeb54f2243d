"""Exports the click decoder as the ONNX file that both the browser and `gusset evaluate --clicks` run."""

from pathlib import Path

import torch
import torch.nn.functional as F
from torch import nn

from ml_worker.features.encoding import FEATURE_CHANNELS, STEPS_PER_UNIT
from ml_worker.features.quantization import suppress_exporter_output
from ml_worker.interactive.network import (
    GRID_SIZE,
    MAX_CLICK_COUNT,
    ClickDecoder,
    DecoderInputs,
    get_cell_centers,
)

MASK_SIZE = 4 * GRID_SIZE
RADIUS_LOGIT_GAIN = 1.0  # The logit offset per e-fold change of the influence radius.
RADIUS_DISTANCE_PENALTY = 30.0  # Logits per window width, at an influence radius of 0.5.
FADE_WIDTH = 0.12  # Fraction of the window.
FADE_PENALTY = 20.0
CLICK_DISK_RADIUS = 1.42  # In cells. It includes the four cells from which the clicked pixel is interpolated.
CLICK_DISK_MIN_LOGIT = 2.0


class ClickGraph(nn.Module):
    """The decoder with its pre- and post-processing, so that neither is duplicated in Python and TypeScript."""

    def __init__(self, decoder: ClickDecoder) -> None:
        super().__init__()
        self.decoder = decoder

    def forward(
        self,
        tokens: torch.Tensor,
        probabilities: torch.Tensor,
        window: torch.Tensor,
        image: torch.Tensor,
        labels: torch.Tensor,
        clicks: torch.Tensor,
        radius: torch.Tensor,
    ) -> torch.Tensor:
        """Return logits, (MASK_SIZE, MASK_SIZE), that are positive where the pixel takes the newest click's label.

        Args:
            tokens: int8, (channels, grid, grid), over the photo. Zeros if the photo has not been encoded.
            probabilities: uint8 square roots of the pre-fill's probabilities, (classes, GRID_SIZE, GRID_SIZE), over
                the photo. Zeros without a pre-fill.
            window: Left, top, right and bottom, as fractions of the photo. The remaining arguments span it.
            image: uint8 RGBA, (GRID_SIZE, GRID_SIZE, 4).
            labels: uint8 current labels, (MASK_SIZE, MASK_SIZE).
            clicks: (count, 3): x and y in [0, 1] and the label, newest first.
            radius: (1,): the influence radius; 1 leaves the prediction unchanged.
        """
        inputs = DecoderInputs(
            tokens[None].float() / STEPS_PER_UNIT,
            (probabilities[None].float() / 255).square(),
            window[None],
            image[None].float().permute(0, 3, 1, 2)[:, :3],
            labels[None, ::2, ::2].float(),
            clicks[None, :MAX_CLICK_COUNT],
        )
        axis = get_cell_centers(GRID_SIZE, window.device)
        distance = ((axis - clicks[0, 0]).square() + (axis[:, None] - clicks[0, 1]).square()).sqrt()
        logits = self.decoder(inputs) + RADIUS_LOGIT_GAIN * radius.log()
        logits = logits - RADIUS_DISTANCE_PENALTY * (1 / radius - 1).relu() * distance - _compute_edge_penalty(window)
        is_near_click = distance * GRID_SIZE < CLICK_DISK_RADIUS
        logits = torch.where(is_near_click, logits.clamp(min=CLICK_DISK_MIN_LOGIT), logits)
        return F.interpolate(logits, MASK_SIZE, mode="bilinear")[0, 0]


def _compute_edge_penalty(window: torch.Tensor) -> torch.Tensor:
    """Fade a click out where the window cuts through the photo, so that it leaves no straight edge."""
    axis = get_cell_centers(GRID_SIZE, window.device)
    start_fade = (window[:2, None] > 0).float() * (1 - axis / FADE_WIDTH).relu()
    end_fade = (window[2:, None] < 1).float() * (1 - (1 - axis) / FADE_WIDTH).relu()
    fade = (start_fade + end_fade).square() * FADE_PENALTY
    return fade[0] + fade[1, :, None]


def export_click_decoder(decoder: ClickDecoder, output_path: Path) -> None:
    """Write `ClickGraph` with dynamic token grid size, class count and click count."""
    import onnx

    samples = {
        "tokens": torch.zeros(FEATURE_CHANNELS, 24, 24, dtype=torch.int8),
        "probabilities": torch.zeros(4, GRID_SIZE, GRID_SIZE, dtype=torch.uint8),
        "window": torch.tensor([0.0, 0.0, 1.0, 1.0]),
        "image": torch.zeros(GRID_SIZE, GRID_SIZE, 4, dtype=torch.uint8),
        "labels": torch.zeros(MASK_SIZE, MASK_SIZE, dtype=torch.uint8),
        "clicks": torch.zeros(5, 3),
        "radius": torch.ones(1),
    }
    dynamic = torch.export.Dim.DYNAMIC
    shapes = {"tokens": {1: dynamic, 2: dynamic}, "probabilities": {0: dynamic}, "clicks": {0: dynamic}}
    graph = ClickGraph(decoder).cpu().to(memory_format=torch.contiguous_format).eval()
    with suppress_exporter_output():
        program = torch.onnx.export(
            graph,
            kwargs=samples,
            dynamic_shapes=dict.fromkeys(samples) | shapes,
            output_names=["logits"],
            verbose=False,
        )
    assert program is not None
    model = program.model_proto
    for node in model.graph.node:
        del node.metadata_props[:]  # Stack traces, with the paths of the machine that exported the model.
    del model.graph.metadata_props[:]
    onnx.save(model, output_path)
