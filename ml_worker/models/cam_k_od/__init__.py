from dataclasses import dataclass
from typing import Literal

from annotations.hyperparameters import FeatureHyperparameters
from annotations.model_specs import ModelCapabilities, ModelSpec


@dataclass(frozen=True, kw_only=True)
class CamHyperparameters(FeatureHyperparameters):
    backbone: Literal["dinov2", "resnet50"] = "dinov2"


def get_capabilities(hyperparameters: CamHyperparameters) -> ModelCapabilities:
    if hyperparameters.backbone == "dinov2":
        return ModelCapabilities("corrosion_iou", uses_shared_features=True, grader_family="segmenter")
    return ModelCapabilities("corrosion_iou", "timm/resnet50.a1_in1k", grader_family="segmenter")


SPEC = ModelSpec(
    key="cam-k-od",
    title="CAM-K-OD",
    summary="A classifier's Grad-CAM heatmap, clustered into regions by K-means. It learns from photo-level tags.",
    supports_scheme=lambda scheme: scheme.has_regions or (scheme.clean_id is not None and len(scheme.labels) == 2),
    hyperparameters_class=CamHyperparameters,
    capabilities_factory=get_capabilities,
    presets={
        "gpu": {"copies": 4, "epochs": 4},
        "paper": {"backbone": "resnet50", "epochs": 30, "batch": 32, "rate": 0.0001, "weights": "pretrained"},
    },
    order=10,
    is_explainable=True,
)
