"""Mask R-CNN trains and detects in its conda environment. The worker converts its detections to regions."""

from pathlib import Path

from annotations.schemes import Scheme
from ml_worker.models.detector import Detector, DetectorModel, train_detector
from ml_worker.models.mask_rcnn import SPEC, MaskRcnnHyperparameters
from ml_worker.models.remote import RemoteDetector
from ml_worker.training.checkpoint import load_matching_weights, read_initial_state_dict
from ml_worker.types import TrainingConfig


def create_detector(weights_path: Path | None, scheme: Scheme, hyperparameters: MaskRcnnHyperparameters) -> Detector:
    from ml_worker.models.mask_rcnn.network import MaskRcnn, convert_state_dict

    state_dict = convert_state_dict(read_initial_state_dict(weights_path))
    return load_matching_weights(MaskRcnn(scheme, hyperparameters, state_dict), state_dict)


def train_model(config: TrainingConfig[MaskRcnnHyperparameters]) -> None:
    detector = create_detector(config.initial_weights_path, config.scheme, config.hyperparameters)
    train_detector(detector, config, config.hyperparameters.optimizer)


def load_model(directory: Path, scheme: Scheme, hyperparameters: MaskRcnnHyperparameters) -> DetectorModel:
    return DetectorModel(RemoteDetector(SPEC, directory, scheme, hyperparameters), hyperparameters.image_size)
