"""The segmenter: an ensemble of heads on an encoder's features."""

from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
import torch
from torch import nn

from annotations.exceptions import GussetError
from annotations.schemes import Scheme
from ml_worker.device import get_device
from ml_worker.features.batches import stack_images, stack_tokens
from ml_worker.features.encoding import Encoder, find_encoder
from ml_worker.features.weights import save_backbone
from ml_worker.models.postprocessing import build_graded_prediction
from ml_worker.models.segmenter import SegmenterHyperparameters
from ml_worker.models.segmenter.network import combine_ensemble_logits, convert_legacy_keys, create_heads
from ml_worker.models.segmenter.objectives import FineTuningObjective, HeadObjective
from ml_worker.models.segmenter.tiled_inference import TilingMode, find_small_regions, should_use_tiling
from ml_worker.training.checkpoint import read_state_dict, save_weights
from ml_worker.training.trainer import Trainer
from ml_worker.training.validation import create_validation_callback, get_mask_examples, split_validation_set
from ml_worker.types import ImageSource, Model, Prediction, TrainingConfig

MIN_SAMPLES_PER_EPOCH = 64
WARM_START_LEARNING_RATE_SCALE = 0.2


@dataclass(frozen=True)
class Segmenter:
    encoder: Encoder
    heads: nn.ModuleList
    critical_label: int | None
    tiling_mode: TilingMode = TilingMode.OFF

    @torch.inference_mode()
    def predict_probabilities(self, image_source: ImageSource) -> np.ndarray:
        """Return class probabilities, (labels + 1, OUTPUT_GRID_SIZE, OUTPUT_GRID_SIZE)."""
        batch = [image_source.get_features(self.encoder)]
        tokens = stack_tokens(batch)
        thumbnails = stack_images(batch)
        logits = torch.stack([head(tokens, thumbnails) for head in self.heads])
        return combine_ensemble_logits(logits, self.critical_label)[0].cpu().numpy()

    def predict_maps(self, image_source: ImageSource) -> Prediction:
        return Prediction(probabilities=self.predict_probabilities(image_source))

    def predict(self, image_source: ImageSource, grades: Prediction | None = None) -> Prediction:
        prediction = self._predict_untiled(image_source)
        if self.tiling_mode is TilingMode.OFF or not should_use_tiling(image_source.size, prediction.regions):
            return prediction
        regions = find_small_regions(image_source, prediction.regions, self._predict_untiled, self.tiling_mode)
        return replace(prediction, regions=regions)

    def _predict_untiled(self, image_source: ImageSource) -> Prediction:
        return build_graded_prediction(self.predict_probabilities(image_source), image_source.size)


def load_model(weights_directory: Path, scheme: Scheme, hyperparameters: SegmenterHyperparameters) -> Segmenter:
    heads = _load_heads(weights_directory, scheme, hyperparameters.ensemble_size)
    return Segmenter(
        find_encoder(weights_directory), heads, scheme.critical_id, TilingMode(hyperparameters.tiled_inference)
    )


def train_model(config: TrainingConfig[SegmenterHyperparameters]) -> None:
    """Train the heads and, unless the encoder is frozen, its adapters. The encoder is that of the initial weights."""
    hyperparameters = config.hyperparameters
    examples = get_mask_examples(config.examples)
    encoder = find_encoder(config.initial_weights_path)
    heads = _load_heads(config.initial_weights_path, config.scheme, hyperparameters.ensemble_size)
    if config.initial_weights_path:
        config = config.scale_learning_rate(WARM_START_LEARNING_RATE_SCALE)
    validation_examples, _ = split_validation_set(examples, hyperparameters.seed)
    samples_per_epoch = max(len(examples), MIN_SAMPLES_PER_EPOCH)

    def run_trainer(network: nn.Module, objective: HeadObjective | FineTuningObjective, model: Model) -> None:
        callback = create_validation_callback(model, validation_examples, config.scheme, "miou")
        Trainer(network, objective.compute_loss, samples_per_epoch, config, callback).fit()
        save_weights(heads, config.output_directory)

    if hyperparameters.freeze_backbone:
        objective = HeadObjective(encoder, heads, examples, config.scheme, hyperparameters.seed)
        run_trainer(heads, objective, Segmenter(encoder, heads, config.scheme.critical_id))
        encoder.copy_to(config.output_directory)
    else:
        fine_tuning = FineTuningObjective(encoder, heads, examples, config.scheme, hyperparameters.seed)
        run_trainer(fine_tuning.network, fine_tuning, fine_tuning)
        save_backbone(fine_tuning.network.encoder.backbone, config.output_directory)


def _load_heads(weights_path: Path | None, scheme: Scheme, ensemble_size: int) -> nn.ModuleList:
    heads = create_heads(len(scheme.labels) + 1, ensemble_size)
    if weights_path:
        try:
            heads.load_state_dict(convert_legacy_keys(read_state_dict(weights_path)))
        except RuntimeError as error:
            raise GussetError(f"{weights_path.name} doesn't hold weights for this model and these labels.") from error
    return heads.to(get_device()).eval()
