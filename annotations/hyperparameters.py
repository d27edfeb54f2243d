"""Typed hyperparameters, and their public form: the `--set` keys stored in `ModelVersion.settings`.

These are dataclasses, not pydantic models, because Detectron2's conda environment imports them.
"""

from collections.abc import Mapping
from dataclasses import dataclass, fields
from typing import Any, Literal, Self, get_args, get_origin, get_type_hints

from annotations.exceptions import GussetError

Settings = Mapping[str, Any]  # Hyperparameter values by public key.
SettingValue = int | float | str


@dataclass(frozen=True)
class Option:
    """The public key, description and valid range of one hyperparameter."""

    key: str
    description: str = ""
    minimum: float = 0
    maximum: float = 100_000
    multiple_of: int | None = None
    defines_architecture: bool = False  # Weights load only into a network with the same value.

    def parse_value(self, text: str, annotation: Any) -> SettingValue:
        if get_origin(annotation) is Literal:
            if text not in get_args(annotation):
                raise GussetError(f'{self.key} must be one of {", ".join(get_args(annotation))}, not "{text}".')
            return text
        if annotation is str:
            return text
        try:
            value = float(text) if annotation is float else int(text)
        except ValueError:
            expected = "a number" if annotation is float else "a whole number"
            raise GussetError(f'{self.key} must be {expected}, not "{text}".') from None
        if not self.minimum <= value <= self.maximum:
            raise GussetError(f"{self.key} must be between {self.minimum} and {self.maximum:,}.")
        if self.multiple_of and value % self.multiple_of:
            raise GussetError(f"{self.key} must be a multiple of {self.multiple_of}.")
        return value


OPTIONS = {
    "epochs": Option("epochs", "Passes over the training photos", minimum=1),
    "batch_size": Option("batch", "Photos per step", 1, 1024),
    "learning_rate": Option("rate", "Peak learning rate"),
    "weights": Option("weights"),
    "seed": Option("seed"),
    "image_size": Option("side", "Input size in pixels", 64, 1024, multiple_of=32),
    "backbone": Option("backbone", defines_architecture=True),
    "model_size": Option("size", defines_architecture=True),
    "fpn_channels": Option("width", "Feature pyramid channels", 32, 512, multiple_of=32, defines_architecture=True),
    "output": Option("output", defines_architecture=True),
    "ensemble_size": Option("members", "Heads in the ensemble", 1, 9, defines_architecture=True),
    "augmentations_per_image": Option("copies", "Augmented copies of each photo", maximum=50),
    "tiled_inference": Option("tiles", "Tiled inference on large photos; 0 turns it off", maximum=2),
    "confidence_threshold": Option("confidence", "Confidence threshold; 0 selects it automatically", maximum=1),
    "early_stopping_patience": Option("patience", "Stop after this many epochs without improvement"),
    "freeze_backbone": Option("frozen", "1 freezes the backbone", maximum=1),
    "optimizer": Option("optimiser"),
}


@dataclass(frozen=True, kw_only=True)
class Hyperparameters:
    """Each family subclasses this. A field's default suits a CPU, and its name is a key of `OPTIONS`."""

    epochs: int = 8
    batch_size: int = 8
    learning_rate: float = 0.002
    weights: str = "published"
    seed: int = 0

    @classmethod
    def get_options(cls) -> dict[Option, Any]:
        """Return each field's option and type annotation."""
        annotations = get_type_hints(cls)
        return {OPTIONS[field.name]: annotations[field.name] for field in fields(cls)}

    @classmethod
    def from_settings(cls, settings: Settings) -> Self:
        """Read validated settings. A key that an older version didn't store takes its default."""
        keys = {field.name: OPTIONS[field.name].key for field in fields(cls)}
        return cls(**{name: settings[key] for name, key in keys.items() if key in settings})

    def to_settings(self) -> dict[str, Any]:
        return {OPTIONS[field.name].key: getattr(self, field.name) for field in fields(self)}


@dataclass(frozen=True, kw_only=True)
class FeatureHyperparameters(Hyperparameters):
    """For families that can train on the shared encoder's stored features."""

    augmentations_per_image: int = 0


@dataclass(frozen=True, kw_only=True)
class DetectorHyperparameters(Hyperparameters):
    image_size: int = 320
    confidence_threshold: float = 0.0
