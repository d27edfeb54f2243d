"""Resolves a run's settings and the weights that it starts from."""

import hashlib
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from annotations.hyperparameters import Settings
from annotations.learning import weights
from annotations.learning.models import ModelVersion
from annotations.learning.pretrained import load_pretrained_manifest
from annotations.model_specs import HUB_WEIGHTS_PATTERN, ModelSpec
from annotations.projects.models import Project
from annotations.workflows.training import resolve_parent_version
from ml_worker.device import get_device
from ml_worker.models.environments import supports_cuda
from ml_worker.pretrained.download import download_pretrained_weights, get_weights_name


@dataclass(frozen=True)
class InitialWeights:
    settings: dict[str, Any]
    name: str
    path: Path | None = None
    parent: ModelVersion | None = None
    training_hashes: dict[str, int] = field(default_factory=dict)


def resolve_initial_weights(project: Project, spec: ModelSpec, overrides: Settings) -> InitialWeights:
    settings = spec.resolve_settings(overrides, has_gpu=get_device().type == "cuda" and supports_cuda(spec))
    weights_setting = settings["weights"]
    if (path := Path(weights_setting)).is_absolute():
        return _describe_weights_file(settings, path)
    if parent := resolve_parent_version(project, spec, overrides):
        directory = weights.extract_weights(parent)
        settings |= spec.get_architecture(parent.settings)
        return InitialWeights(settings, parent.name, directory, parent, weights.read_training_hashes(directory))
    capabilities = spec.get_capabilities(settings)
    source = weights_setting if HUB_WEIGHTS_PATTERN.fullmatch(weights_setting) else capabilities.pretrained_weights
    if weights_setting == "none" or source is None:
        name = "a new head on DINOv2-small" if capabilities.uses_shared_features else "random weights"
        return InitialWeights(settings, name)
    return InitialWeights(settings, get_weights_name(source), download_pretrained_weights(source))


def _describe_weights_file(settings: dict[str, Any], path: Path) -> InitialWeights:
    name = path.name
    if path.is_file():
        with path.open("rb") as file:
            name += f" (SHA-256 {hashlib.file_digest(file, 'sha256').hexdigest()[:12]})"
    # Weights that don't list their training photos may descend from a pretrained model, so assume its photos.
    training_hashes = weights.read_training_hashes(path if path.is_dir() else path.parent)
    return InitialWeights(settings, name, path, None, training_hashes or load_pretrained_manifest()["trained_on"])
