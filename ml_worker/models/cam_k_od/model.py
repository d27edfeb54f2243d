"""CAM-K-OD: classifier, Grad-CAM, K-means, filter, binarization, regions."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import cv2
import numpy as np

from annotations.schemes import Scheme
from ml_worker.features.encoding import Encoder, find_encoder
from ml_worker.models.cam_k_od import SPEC, CamHyperparameters
from ml_worker.models.cam_k_od.network import TileClassifier
from ml_worker.models.cam_k_od.on_features import FeatureTileClassifier
from ml_worker.models.cam_k_od.stages import Clustering, cluster_heatmap
from ml_worker.models.grad_cam import apply_color_map, build_heatmap_stages, resize_like
from ml_worker.models.postprocessing import build_binary_prediction, rasterize_example, upsample_maps
from ml_worker.training.checkpoint import load_matching_weights, load_weights, read_initial_state_dict, save_weights
from ml_worker.training.trainer import Trainer
from ml_worker.training.validation import create_validation_callback, split_validation_set
from ml_worker.types import Example, Explanation, ImageSource, Prediction, TrainingConfig

MIN_SAMPLES_PER_EPOCH = 96
MIN_FINDING_FRACTION = 0.01  # The part of a photo that must be positive for the photo to get the tag.
CANDIDATE_THRESHOLDS = 1 / (1 + np.exp(-np.linspace(-3, 9, 49)))
DEFAULT_THRESHOLD = 0.5


@dataclass(frozen=True)
class CamKOd:
    network: TileClassifier
    scheme: Scheme

    @property
    def encoder(self) -> Encoder | None:
        return self.network.encoder if isinstance(self.network, FeatureTileClassifier) else None

    def compute_heatmap(self, image_source: ImageSource) -> tuple[np.ndarray, Clustering]:
        inputs, image = self.network.preprocess_image(image_source)
        heatmap = self.network.compute_heatmap(inputs)
        return heatmap, cluster_heatmap(heatmap, image)

    def predict(self, image_source: ImageSource, grades: Prediction | None = None) -> Prediction:
        if self.scheme.has_tags:
            heatmap = self.network.compute_heatmap(self.network.preprocess_image(image_source)[0])
            probability = np.quantile(heatmap, 1 - MIN_FINDING_FRACTION)
            tags = np.array([1 - probability if label.clean else probability for label in self.scheme.labels])
            return Prediction(heatmap=heatmap, tags=tags)
        heatmap, clustering = self.compute_heatmap(image_source)
        foreground = upsample_maps(clustering.smoothed_heatmap[None])[0] > self.network.threshold.item()
        return build_binary_prediction(foreground, heatmap, grades, image_source.size, self.scheme)

    def explain_prediction(self, image_source: ImageSource) -> Explanation:
        image = np.asarray(image_source.get_image())
        heatmap, clustering = self.compute_heatmap(image_source)
        threshold = self.network.threshold.item()
        gray = resize_like(clustering.smoothed_heatmap, image)[..., None].repeat(3, axis=2)
        foreground = gray > threshold
        stages = build_heatmap_stages(image, heatmap) | {
            "K-means": apply_color_map(resize_like(clustering.heatmap, image, cv2.INTER_NEAREST)),
            "Gray and filtered": (gray * 255).astype(np.uint8),
            f"Binary, above {threshold:.2f}": foreground * np.uint8(255),
            "Segmented": image * foreground,
        }
        return Explanation(stages, clustering.inertias, clustering.cluster_count)


def _create_network(hyperparameters: CamHyperparameters, weights_path: Path | None) -> TileClassifier:
    if hyperparameters.backbone == "dinov2":
        return FeatureTileClassifier(find_encoder(weights_path))
    from ml_worker.models.cam_k_od.on_pixels import PixelTileClassifier  # timm takes seconds to import.

    return PixelTileClassifier(freeze_backbone=weights_path is not None)


def train_model(config: TrainingConfig[CamHyperparameters]) -> None:
    hyperparameters = config.hyperparameters
    network = _create_network(hyperparameters, config.initial_weights_path)
    load_matching_weights(network, read_initial_state_dict(config.initial_weights_path))
    model = CamKOd(network, config.scheme)
    validation_examples, examples = split_validation_set(config.examples, hyperparameters.seed)
    validate = create_validation_callback(
        model,
        [example for example in validation_examples if not example.has_boxes],
        config.scheme,
        SPEC.get_primary_metric(hyperparameters.to_settings(), config.scheme),
    )
    compute_loss = network.create_loss_function(examples, config.scheme, hyperparameters.seed)
    Trainer(network, compute_loss, max(len(examples), MIN_SAMPLES_PER_EPOCH), config, validate).fit()
    if mask_examples := [example for example in validation_examples if example.has_masks]:
        network.threshold.fill_(_select_threshold(model, mask_examples))
    save_weights(network, config.output_directory)
    if model.encoder:
        model.encoder.copy_to(config.output_directory)


def _select_threshold(model: CamKOd, examples: Sequence[Example]) -> float:
    """Return the threshold that maximizes foreground IoU on `examples`."""
    heatmaps = np.stack([model.compute_heatmap(example.image_source)[1].smoothed_heatmap for example in examples])
    ground_truth = np.stack([rasterize_example(example) > 0 for example in examples])
    if not ground_truth.any():
        return DEFAULT_THRESHOLD
    masks = (heatmaps > threshold for threshold in CANDIDATE_THRESHOLDS)
    ious = [(mask & ground_truth).sum() / (mask | ground_truth).sum() for mask in masks]
    return float(CANDIDATE_THRESHOLDS[np.argmax(ious)])


def load_model(directory: Path, scheme: Scheme, hyperparameters: CamHyperparameters) -> CamKOd:
    return CamKOd(load_weights(_create_network(hyperparameters, directory), directory), scheme)
