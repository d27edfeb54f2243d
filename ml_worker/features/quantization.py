"""Exports a backbone as an ONNX graph with dynamic int8 quantization."""

import logging
import tempfile
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import cv2
import numpy as np
import torch

from ml_worker.features.network import AdaptedLinear, Backbone

INPUT_NAME = "images"
NOISE_GRID_SIZES = (3, 8, 24, 80, 224)


@contextmanager
def suppress_exporter_output() -> Iterator[None]:
    """Hide the warnings and progress messages of the ONNX exporter and quantizer."""
    logging.disable(logging.WARNING)
    try:
        with warnings.catch_warnings(action="ignore"):
            yield
    finally:
        logging.disable(logging.NOTSET)


def export_quantized_graph(backbone: Backbone, output_path: Path) -> None:
    """Write the graph atomically. Merges the adapters into `backbone` and rescales its weights in place."""
    from onnxruntime.quantization import quantize_dynamic

    sample = _create_calibration_image(backbone.image_size)
    _apply_activation_smoothing(backbone.eval(), sample)
    with tempfile.TemporaryDirectory(dir=output_path.parent) as directory, suppress_exporter_output():
        float_path = Path(directory, "float.onnx")
        quantized_path = Path(directory, "int8.onnx")
        torch.onnx.export(backbone, (sample,), float_path, input_names=[INPUT_NAME], external_data=False, verbose=False)
        # Seven-bit weights: sums of eight-bit products overflow on processors without VNNI.
        quantize_dynamic(float_path, quantized_path, ["MatMul"], per_channel=True, reduce_range=True)
        quantized_path.replace(output_path)


def _create_calibration_image(image_size: int) -> torch.Tensor:
    """Return multi-scale noise, (1, 3, image_size, image_size), whose activations resemble a photo's."""
    generator = np.random.default_rng(0)
    layers = (cv2.resize(generator.normal(0, 32, (size, size, 3)), (image_size,) * 2) for size in NOISE_GRID_SIZES)
    pixels = np.clip(sum(layers) + 120, 0, 255).astype(np.uint8)
    return torch.from_numpy(pixels).permute(2, 0, 1)[None].float().contiguous()


@torch.no_grad()
def _apply_activation_smoothing(backbone: Backbone, sample: torch.Tensor) -> None:
    """Move part of each outlier input channel's magnitude into the weights, as in SmoothQuant."""
    layers = [module for module in backbone.modules() if isinstance(module, AdaptedLinear)]
    maxima: dict[torch.nn.Module, torch.Tensor] = {}
    hooks = [
        layer.register_forward_pre_hook(lambda layer, inputs: maxima.update({layer: inputs[0].abs().amax((0, 1))}))
        for layer in layers
    ]
    backbone(sample)
    for layer, hook in zip(layers, hooks, strict=True):
        hook.remove()
        scale = maxima[layer].clamp(min=maxima[layer].median()).sqrt()
        layer.weight = layer.compute_weight() * scale
        layer.adapter = None
        layer.register_forward_pre_hook(lambda _, inputs, inverse=1 / scale: (inputs[0] * inverse,))
