"""Shared by the detectors: targets, training, threshold selection, and conversion of detections to regions."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Literal

import cv2
import numpy as np
import shapely
import torch
from torch import nn

from annotations.geometry.masks import rasterize_regions
from annotations.geometry.regions import Region, Size
from annotations.geometry.repair import clip_to_image
from annotations.hyperparameters import DetectorHyperparameters
from annotations.schemes import Scheme
from ml_worker.data.loading import BatchLoader, augment_example, resize_to_batch
from ml_worker.device import get_device
from ml_worker.evaluation.scores import compute_confusion_matrix, compute_graded_iou, rasterize_to_grid
from ml_worker.features.encoding import INPUT_SIZE, OUTPUT_GRID_SIZE
from ml_worker.models.postprocessing import extract_scored_regions
from ml_worker.training.checkpoint import save_weights
from ml_worker.training.trainer import Trainer
from ml_worker.training.validation import create_validation_callback, get_mask_examples, split_validation_set
from ml_worker.types import Detections, Example, ImageSource, Prediction, TrainingConfig

MAX_DETECTIONS = 100
MIN_SCORE = 0.005
MIN_BOX_SIZE = 3  # Input pixels. Cropping leaves slivers.
CANDIDATE_THRESHOLDS = np.geomspace(0.02, 0.8, 17)
GRID_STRIDE = INPUT_SIZE // OUTPUT_GRID_SIZE
BATCH_NORM_MOMENTUM = 0.1  # The libraries' lower defaults assume many thousands of steps.

RawDetections = tuple[torch.Tensor, torch.Tensor, torch.Tensor, torch.Tensor | None]


@dataclass(frozen=True)
class Target:
    pixels: torch.Tensor  # uint8, (3, H, W).
    labels: torch.Tensor  # (N,), starting at 1.
    boxes: torch.Tensor  # (N, 4): left, top, right, bottom, in pixels.
    masks: torch.Tensor  # bool, (N, H, W).

    def to_device(self, device: torch.device) -> "Target":
        return Target(self.pixels.to(device), self.labels.to(device), self.boxes.to(device), self.masks.to(device))


class Detector(nn.Module):
    confidence: torch.Tensor  # The score threshold. It is a buffer, so its name is a stored key.
    has_masks = True

    def __init__(self) -> None:
        super().__init__()
        self.register_buffer("confidence", torch.tensor(0.25))

    def compute_loss(self, targets: Sequence[Target]) -> torch.Tensor:
        raise NotImplementedError

    def run_inference(self, pixels: torch.Tensor) -> RawDetections:
        """Map uint8 pixels (1, 3, H, W) to labels, scores, boxes in pixels, and masks (N, INPUT_SIZE, INPUT_SIZE)."""
        raise NotImplementedError

    @torch.no_grad()
    def detect_objects(self, pixels: torch.Tensor) -> Detections:
        labels, scores, boxes, masks = self.run_inference(pixels.to(get_device()))
        order = scores.argsort(descending=True, stable=True)
        return Detections(
            labels=labels[order].long().cpu().numpy(),
            scores=scores[order].float().cpu().numpy(),
            boxes=(boxes[order].float() / pixels.shape[-1]).clamp(0, 1).cpu().numpy(),
            masks=None if masks is None else masks[order].bool().cpu().numpy(),
            confidence=self.confidence.item(),
        )


@dataclass(frozen=True)
class DetectorModel:
    detect_objects: Callable[[torch.Tensor], Detections]
    image_size: int

    def predict(self, image_source: ImageSource, grades: Prediction | None = None) -> Prediction:
        detections = self.detect_objects(resize_to_batch(image_source, self.image_size))
        label_mask, score_map = _rasterize_detections(detections)
        heatmap = cv2.resize(score_map, (OUTPUT_GRID_SIZE, OUTPUT_GRID_SIZE), interpolation=cv2.INTER_AREA)
        if detections.masks is None:
            regions = _convert_boxes_to_regions(detections, image_source.size)
        else:
            regions = extract_scored_regions(
                label_mask * (score_map >= detections.confidence), heatmap, image_source.size
            )
        return Prediction(regions, heatmap=heatmap, detections=detections)


def _rasterize_detections(detections: Detections) -> tuple[np.ndarray, np.ndarray]:
    """Return the label and the score of the highest-scoring detection at each pixel."""
    label_mask = np.zeros((INPUT_SIZE, INPUT_SIZE), np.uint8)
    score_map = np.zeros((INPUT_SIZE, INPUT_SIZE), np.float32)
    for index in reversed(range(len(detections.scores))):
        left, top, right, bottom = (detections.boxes[index] * INPUT_SIZE).round().astype(int)
        box = np.s_[top:bottom, left:right]
        inside = ... if detections.masks is None else detections.masks[index][box]
        label_mask[box][inside] = detections.labels[index]
        score_map[box][inside] = detections.scores[index]
    return label_mask, score_map


def _convert_boxes_to_regions(detections: Detections, photo_size: Size) -> list[Region]:
    scale = (*photo_size, *photo_size)
    regions = [
        Region(int(label), clip_to_image(shapely.box(*(box * scale)), photo_size), is_box=True, score=float(score))
        for label, score, box in zip(detections.labels, detections.scores, detections.boxes, strict=True)
        if score >= detections.confidence
    ]
    return [region for region in regions if not region.shape.is_empty]


def _build_target(example: Example, rng: np.random.Generator, image_size: int) -> Target:
    pixels, regions = augment_example(example, rng, image_size)
    size = (image_size, image_size)
    boxes = shapely.bounds([region.shape for region in regions]).reshape(-1, 4)
    indices = np.flatnonzero((boxes[:, 2:] - boxes[:, :2]).min(1) >= MIN_BOX_SIZE)
    masks = np.array([rasterize_regions([regions[index]], size) > 0 for index in indices], bool).reshape(-1, *size)
    labels = torch.tensor([regions[index].label for index in indices], dtype=torch.long)
    return Target(pixels, labels, torch.from_numpy(boxes[indices]).float(), torch.from_numpy(masks))


def train_detector(
    detector: Detector,
    config: TrainingConfig[DetectorHyperparameters],
    optimizer_name: Literal["adamw", "sgd"] = "adamw",
) -> None:
    """Train `detector`, select its confidence threshold, and save it to `config.output_directory`."""
    hyperparameters = config.hyperparameters
    usable_examples = get_mask_examples(config.examples) if detector.has_masks else config.examples
    validation_examples, examples = split_validation_set(usable_examples, hyperparameters.seed)
    model = DetectorModel(detector.detect_objects, hyperparameters.image_size)
    loader = BatchLoader(examples, partial(_build_target, image_size=hyperparameters.image_size))
    for module in detector.modules():
        if isinstance(module, nn.BatchNorm2d):
            module.momentum = BATCH_NORM_MOMENTUM

    def compute_loss(batch_size: int) -> torch.Tensor:
        return detector.compute_loss([target.to_device(get_device()) for target in loader.load_batch(batch_size)])

    metric = "mask_map50" if detector.has_masks else "box_map50"
    validate = create_validation_callback(model, validation_examples, config.scheme, metric)
    Trainer(detector, compute_loss, len(examples), config, validate, optimizer_name=optimizer_name).fit()
    detector.confidence.fill_(
        hyperparameters.confidence_threshold or _select_threshold(model, validation_examples, config.scheme)
    )
    save_weights(detector, config.output_directory)


def _select_threshold(model: DetectorModel, examples: Sequence[Example], scheme: Scheme) -> float:
    """Return the confidence threshold that maximizes graded IoU on `examples`."""
    cells = np.s_[::GRID_STRIDE, ::GRID_STRIDE]
    confusions = []
    for example in examples:
        photo_size = example.image_source.size
        detections = model.detect_objects(resize_to_batch(example.image_source, model.image_size))
        regions = example.regions
        if detections.masks is None:
            regions = [replace(region, shape=clip_to_image(region.shape.envelope, photo_size)) for region in regions]
        ground_truth = rasterize_to_grid(regions, photo_size, scheme)[cells]
        labels, scores = (values[cells] for values in _rasterize_detections(detections))
        masks = (labels * (scores >= threshold) for threshold in CANDIDATE_THRESHOLDS)
        confusions.append([compute_confusion_matrix(ground_truth, mask, scheme) for mask in masks])
    graded_ious = [compute_graded_iou(confusion) for confusion in np.sum(confusions, 0)]
    return float(CANDIDATE_THRESHOLDS[np.argmax(graded_ious)])
