"""Imports a model family's specification and implementation by key."""

from importlib import import_module
from pathlib import Path
from typing import Any, Protocol, cast

from annotations.hyperparameters import Settings
from annotations.model_specs import ModelSpec
from annotations.schemes import Scheme
from ml_worker.types import Model, TrainingConfig


class ModelModule(Protocol):
    """The `model` module of a family's package."""

    def train_model(self, config: TrainingConfig[Any]) -> None:
        """Train, and write the weights to `config.output_directory`."""

    def load_model(self, directory: Path, scheme: Scheme, hyperparameters: Any) -> Model:
        """Load the weights that `train_model` wrote, on the device."""


def get_model_spec(key: str) -> ModelSpec:
    return import_module(f"ml_worker.models.{key.replace('-', '_')}").SPEC


def import_model_module(spec: ModelSpec) -> ModelModule:
    return cast(ModelModule, import_module(f"ml_worker.models.{spec.package}.model"))


def load_trained_model(spec: ModelSpec, directory: Path, scheme: Scheme, settings: Settings) -> Model:
    """Load the weights in `directory`, which were trained with `settings`."""
    return import_model_module(spec).load_model(directory, scheme, spec.hyperparameters_class.from_settings(settings))
