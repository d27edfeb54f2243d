from dataclasses import dataclass
from typing import Literal

from annotations.hyperparameters import DetectorHyperparameters
from annotations.model_specs import ModelCapabilities, ModelSpec

ASSETS_URL = "https://github.com/ultralytics/assets/releases/download/v8.3.0"


@dataclass(frozen=True, kw_only=True)
class YoloHyperparameters(DetectorHyperparameters):
    model_size: Literal["n", "s", "m", "l", "x"] = "n"
    epochs: int = 30


def get_capabilities(hyperparameters: YoloHyperparameters) -> ModelCapabilities:
    return ModelCapabilities("miou", f"{ASSETS_URL}/yolov8{hyperparameters.model_size}-seg.pt")


SPEC = ModelSpec(
    key="yolov8",
    title="YOLOv8-seg",
    summary="Ultralytics' one-stage detector, with a mask for each region.",
    supports_scheme=lambda scheme: scheme.has_regions,
    hyperparameters_class=YoloHyperparameters,
    capabilities_factory=get_capabilities,
    presets={
        "gpu": {"size": "m", "side": 640, "epochs": 150, "batch": 16, "rate": 0.0005},
        "paper": {"size": "m", "side": 640, "epochs": 250, "rate": 0.0001, "confidence": 0.35, "weights": "pretrained"},
    },
    order=20,
    extra=("ultralytics", "yolo"),
    license="Ultralytics is licensed under the AGPL-3.0, and holds that models trained with it are too.",
)
