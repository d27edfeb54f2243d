"""EfficientDet-D0 and D1, from effdet."""

from collections.abc import Sequence
from pathlib import Path
from unittest.mock import patch

import torch
import torch.nn.functional as F

from annotations.schemes import Scheme
from ml_worker.device import get_device
from ml_worker.features.network import normalize_pixels
from ml_worker.models.detector import (
    MAX_DETECTIONS,
    MIN_SCORE,
    Detector,
    DetectorModel,
    RawDetections,
    Target,
    train_detector,
)
from ml_worker.models.efficientdet import EfficientDetHyperparameters
from ml_worker.training.checkpoint import load_matching_weights, load_weights, read_initial_state_dict
from ml_worker.types import TrainingConfig

# effdet 0.4.1 applies `torch.jit.script` on import. PyTorch 2.16 removed it; the functions run unchanged without it.
with patch.object(torch.jit, "script", lambda function: function, create=True):
    from effdet import DetBenchPredict, DetBenchTrain, EfficientDet, get_efficientdet_config

MAX_STRIDE = 128  # The input size must be a multiple of the coarsest pyramid level's stride.
ANCHOR_ASPECT_RATIOS = [(1.0, 1.0), (1.4, 0.7), (0.7, 1.4), (2.2, 0.45), (0.45, 2.2)]  # Rust follows edges.


class BoxDetector(Detector):
    has_masks = False

    def __init__(self, scheme: Scheme, hyperparameters: EfficientDetHyperparameters) -> None:
        super().__init__()
        self.padding = -hyperparameters.image_size % MAX_STRIDE
        config = get_efficientdet_config(f"efficientdet_d{hyperparameters.backbone[-1]}")
        config.update(
            num_classes=len(scheme.labels),
            image_size=(hyperparameters.image_size + self.padding,) * 2,
            aspect_ratios=ANCHOR_ASPECT_RATIOS,
            anchor_scale=3.0,
            max_det_per_image=MAX_DETECTIONS,
        )
        self.network = EfficientDet(config, pretrained_backbone=False).to(memory_format=torch.channels_last)
        # A plain dict keeps their anchors, which depend on image_size, out of the state dict.
        self.benches = {
            "train": DetBenchTrain(self.network).to(get_device()),
            "predict": DetBenchPredict(self.network).to(get_device()),
        }

    def _preprocess_images(self, pixels: torch.Tensor) -> torch.Tensor:
        return F.pad(normalize_pixels(pixels), (0, self.padding, 0, self.padding))

    def compute_loss(self, targets: Sequence[Target]) -> torch.Tensor:
        images = self._preprocess_images(torch.stack([target.pixels for target in targets]))
        yxyx_boxes = [target.boxes[:, [1, 0, 3, 2]] for target in targets]
        return self.benches["train"](images, {"bbox": yxyx_boxes, "cls": [target.labels for target in targets]})["loss"]

    def run_inference(self, pixels: torch.Tensor) -> RawDetections:
        (rows,) = self.benches["predict"](self._preprocess_images(pixels))  # Box, score, label.
        rows = rows[rows[:, 4] >= MIN_SCORE]
        return rows[:, 5], rows[:, 4], rows[:, :4], None


def train_model(config: TrainingConfig[EfficientDetHyperparameters]) -> None:
    detector = BoxDetector(config.scheme, config.hyperparameters)
    train_detector(load_matching_weights(detector, read_initial_state_dict(config.initial_weights_path)), config)


def load_model(directory: Path, scheme: Scheme, hyperparameters: EfficientDetHyperparameters) -> DetectorModel:
    detector = load_weights(BoxDetector(scheme, hyperparameters), directory)
    return DetectorModel(detector.detect_objects, hyperparameters.image_size)
