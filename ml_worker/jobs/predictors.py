"""Loads a project's model versions, or the pretrained models."""

import json
from functools import lru_cache
from pathlib import Path

from annotations.exceptions import GussetError
from annotations.hyperparameters import Settings
from annotations.learning import weights
from annotations.learning.models import ModelVersion
from annotations.learning.pretrained import get_pretrained_directory, load_pretrained_manifest
from annotations.learning.registry import get_model_specs, resolve_model_spec
from annotations.learning.versions import get_published_versions, resolve_version
from annotations.model_specs import ModelSpec
from annotations.projects.models import Project
from annotations.schemes import STEEL_CORROSION, Scheme
from ml_worker.inference.predictor import Predictor
from ml_worker.models.environments import require_installed
from ml_worker.models.registry import load_trained_model
from ml_worker.types import Model

MAX_CACHED_MODELS = 8


@lru_cache(maxsize=MAX_CACHED_MODELS)
def _load_model(family: str, directory: Path, scheme: Scheme, settings_json: str) -> Model:
    """Weights directories are content-addressed, so the cache never returns stale weights."""
    spec = get_model_specs()[family]
    require_installed(spec)
    return load_trained_model(spec, directory, scheme, json.loads(settings_json))


def _create_predictor(name: str, spec: ModelSpec, directory: Path, scheme: Scheme, settings: Settings) -> Predictor:
    return Predictor(
        name=name,
        scheme=scheme,
        model=_load_model(spec.key, directory, scheme, json.dumps(settings)),
        training_hashes=weights.read_training_hashes(directory),
        metric=spec.get_primary_metric(settings, scheme),
    )


def load_predictor(version: ModelVersion) -> Predictor:
    """Load the version, with the project's published grader if its family needs one."""
    project = version.project
    directory = weights.extract_weights(version)
    predictor = _create_predictor(version.name, version.model_spec, directory, project.scheme, version.settings)
    if grader := get_published_versions(project).get(version.capabilities.grader_family or ""):
        predictor.grader = load_predictor(grader)
    return predictor


def load_pretrained_predictor(family: str | None) -> Predictor:
    spec = resolve_model_spec(STEEL_CORROSION, family)
    manifest = load_pretrained_manifest()
    if spec.key not in manifest["families"]:
        raise GussetError(f"{spec.title} has no pretrained model. Train it in a project, and name that with --project.")
    settings = manifest["families"][spec.key]["settings"]
    directory = get_pretrained_directory() / spec.key
    predictor = _create_predictor(f"{spec.title} starter", spec, directory, STEEL_CORROSION, settings)
    predictor.training_hashes = manifest["trained_on"]
    if grader_family := spec.get_capabilities(settings).grader_family:
        predictor.grader = load_pretrained_predictor(grader_family)
    return predictor


def resolve_predictor(project: Project | None, model: str | None) -> Predictor:
    """Load the model that `--model` names: a family or a version id."""
    return load_predictor(resolve_version(project, model)) if project else load_pretrained_predictor(model)
