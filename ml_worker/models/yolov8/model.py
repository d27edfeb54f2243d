"""Ultralytics' network and loss in Gusset's training loop, which writes no pickles and preserves holes."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import torch
import torch.nn.functional as F
from torch import nn
from torchvision.ops import box_convert

from annotations.schemes import Scheme
from ml_worker.features.encoding import INPUT_SIZE
from ml_worker.models.detector import (
    MAX_DETECTIONS,
    MIN_SCORE,
    Detector,
    DetectorModel,
    RawDetections,
    Target,
    train_detector,
)
from ml_worker.models.yolov8 import YoloHyperparameters, library
from ml_worker.training.checkpoint import load_matching_weights, load_weights, read_state_dict
from ml_worker.types import TrainingConfig

MASK_STRIDE = 4
NMS_IOU_THRESHOLD = 0.5


class Yolo(Detector):
    def __init__(self, scheme: Scheme, hyperparameters: YoloHyperparameters) -> None:
        super().__init__()
        self.class_count = len(scheme.labels)
        architecture = f"yolov8{hyperparameters.model_size}-seg.yaml"
        self.network = library.SegmentationModel(architecture, nc=self.class_count, verbose=False)
        self.network.args = library.get_cfg(overrides={"overlap_mask": False})
        self.to(memory_format=torch.channels_last)

    def compute_loss(self, targets: Sequence[Target]) -> torch.Tensor:
        pixels = torch.stack([target.pixels for target in targets]) / 255
        masks = torch.cat([target.masks for target in targets])[:, None].float()
        image_indices = [torch.full_like(target.labels, index) for index, target in enumerate(targets)]
        batch = {
            "img": pixels,
            "batch_idx": torch.cat(image_indices).float(),
            "cls": torch.cat([target.labels - 1 for target in targets])[:, None].float(),
            "bboxes": box_convert(torch.cat([target.boxes for target in targets]), "xyxy", "cxcywh") / pixels.shape[-1],
            "masks": F.avg_pool2d(masks, MASK_STRIDE)[:, 0],
        }
        return self.network.loss(batch)[0].sum() / len(targets)

    def run_inference(self, pixels: torch.Tensor) -> RawDetections:
        (candidates, prototypes), _ = self.network(pixels / 255)
        (rows,) = library.non_max_suppression(
            candidates, MIN_SCORE, NMS_IOU_THRESHOLD, max_det=MAX_DETECTIONS, nc=self.class_count
        )  # Box, score, class, mask coefficients.
        boxes = rows[:, :4]
        mask_boxes = boxes * INPUT_SIZE / pixels.shape[-1]
        masks = library.process_mask(
            prototypes[0].contiguous(), rows[:, 6:], mask_boxes, (INPUT_SIZE, INPUT_SIZE), upsample=True
        )
        return rows[:, 5] + 1, rows[:, 4], boxes, masks


def read_ultralytics_checkpoint(path: Path) -> Any:
    """A .pt file pickles a whole network. Ultralytics' safe loader allows only its layer classes."""
    checkpoint, _ = library.torch_safe_load(path, safe_only=True)
    network = checkpoint.get("ema") or checkpoint.get("model")
    return network.state_dict() if isinstance(network, nn.Module) else checkpoint


def train_model(config: TrainingConfig[YoloHyperparameters]) -> None:
    weights_path = config.initial_weights_path
    state_dict = read_state_dict(weights_path, read_ultralytics_checkpoint) if weights_path else {}
    train_detector(load_matching_weights(Yolo(config.scheme, config.hyperparameters), state_dict), config)


def load_model(directory: Path, scheme: Scheme, hyperparameters: YoloHyperparameters) -> DetectorModel:
    detector = load_weights(Yolo(scheme, hyperparameters), directory)
    return DetectorModel(detector.detect_objects, hyperparameters.image_size)
