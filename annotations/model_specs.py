"""The torch-free description of a model family. Each package in `ml_worker.models` declares one as `SPEC`."""

import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Any, Literal, get_args, get_origin

from annotations.exceptions import GussetError
from annotations.hyperparameters import Hyperparameters, Option, Settings, SettingValue
from annotations.schemes import Scheme

METRIC_TITLES = {
    "miou": "mIoU",
    "corrosion_iou": "area IoU",
    "mask_map50": "mask mAP50",
    "box_map50": "box mAP50",
    "macro_f1": "macro F1",
}
HUB_WEIGHTS_PATTERN = re.compile(r"timm/(\w+)(\.\w+)?")
PRESET_OPTION = Option("preset")


@dataclass(frozen=True)
class ModelCapabilities:
    """The properties of a family that depend on its hyperparameters."""

    primary_metric: str  # Decides promotion in a project of regions.
    pretrained_weights: str | None = None  # A Hugging Face repository or a URL.
    uses_shared_features: bool = False  # It reads the stored encoder features, so inference is cheap.
    grader_family: str | None = None  # Grades this model's regions, if it predicts only their extent.


@dataclass(frozen=True)
class ModelSpec:
    key: str
    title: str
    summary: str
    supports_scheme: Callable[[Scheme], bool]
    hyperparameters_class: type[Hyperparameters]
    capabilities_factory: Callable[[Any], ModelCapabilities]  # Takes an instance of `hyperparameters_class`.
    presets: Mapping[str, Settings] = field(default_factory=dict)  # Overrides of the defaults: "gpu" and "paper".
    order: int = 100  # The first family that supports a project's scheme is its default.
    is_explainable: bool = False
    has_fixed_tensor_shapes: bool = True  # cuDNN's autotuner helps only then.
    extra: tuple[str, str] | None = None  # A required module, and the pip extra that installs it.
    conda_packages: tuple[str, ...] = ()  # If any, the family runs in a conda environment of its own.
    license: str = ""  # The terms that apply to its trained weights.

    @property
    def package(self) -> str:
        return self.key.replace("-", "_")

    @property
    def defaults(self) -> dict[str, Any]:
        return self.hyperparameters_class().to_settings()

    @property
    def choices(self) -> dict[str, tuple[str, ...]]:
        options = self.hyperparameters_class.get_options()
        return {option.key: get_args(hint) for option, hint in options.items() if get_origin(hint) is Literal}

    @property
    def preset_names(self) -> list[str]:
        return list(dict.fromkeys(["auto", "cpu", "gpu", *self.presets]))

    def get_capabilities(self, settings: Settings) -> ModelCapabilities:
        return self.capabilities_factory(self.hyperparameters_class.from_settings(settings))

    def get_primary_metric(self, settings: Settings, scheme: Scheme) -> str:
        return "macro_f1" if scheme.has_tags else self.get_capabilities(settings).primary_metric

    def get_architecture(self, settings: Settings) -> dict[str, Any]:
        """Return the settings on which a network and its weights must agree."""
        values = {**self.defaults, **settings}
        options = self.hyperparameters_class.get_options()
        return {option.key: values[option.key] for option in options if option.defines_architecture}

    def validate_overrides(self, overrides: Settings) -> dict[str, Any]:
        """Parse a user's settings, and add the architecture that named weights imply."""
        settings: dict[str, Any] = {key: self._parse_setting(key, str(value)) for key, value in overrides.items()}
        if match := HUB_WEIGHTS_PATTERN.fullmatch(settings.get("weights", "")):
            backbone = match[1]
            if backbone not in self.choices.get("backbone", ()) or settings.get("backbone", backbone) != backbone:
                raise GussetError(f"{match[0]} doesn't fit this {self.title}'s backbone.")
            settings["backbone"] = backbone
        return self.infer_architecture(settings.get("weights", "")) | settings

    def infer_architecture(self, weights: str) -> dict[str, str]:
        """Return the setting whose pretrained weights have this file name: size=m for yolov8m-seg.pt."""
        filename = weights.rpartition("/")[2]
        for key in ("size", "backbone"):
            for choice in self.choices.get(key, ()):
                source = self.get_capabilities({key: choice}).pretrained_weights
                if source and filename == source.rpartition("/")[2]:
                    return {key: choice}
        return {}

    def resolve_settings(self, overrides: Settings, has_gpu: bool = False) -> dict[str, Any]:
        """Return every setting of a run: the defaults, then the preset, then `overrides`."""
        settings = self.validate_overrides(overrides)
        preset = settings.get("preset", "auto")
        if preset == "auto":
            preset = "gpu" if has_gpu else "cpu"
        return {**self.defaults, **self.presets.get(preset, {}), **settings, "preset": preset}

    def _parse_setting(self, key: str, text: str) -> SettingValue:
        options = {PRESET_OPTION: Literal[*self.preset_names], **self.hyperparameters_class.get_options()}
        for option, annotation in options.items():
            if option.key == key:
                return option.parse_value(text, annotation)
        known_keys = ", ".join(option.key for option in options)
        raise GussetError(f'{self.title} has no setting "{key}". It has: {known_keys}.')
