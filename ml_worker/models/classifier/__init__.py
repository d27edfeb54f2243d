from dataclasses import dataclass
from typing import Literal

from annotations.hyperparameters import FeatureHyperparameters
from annotations.model_specs import ModelCapabilities, ModelSpec

PRETRAINED_WEIGHTS = {
    "efficientnet_b1": "timm/efficientnet_b1.ft_in1k",
    "efficientnet_b0": "timm/efficientnet_b0.ra_in1k",
    "resnet50": "timm/resnet50.a1_in1k",
}


@dataclass(frozen=True, kw_only=True)
class ClassifierHyperparameters(FeatureHyperparameters):
    backbone: Literal["dinov2", "efficientnet_b1", "efficientnet_b0", "resnet50", "small_cnn"] = "dinov2"
    freeze_backbone: int = 1
    image_size: int = 224
    epochs: int = 20
    early_stopping_patience: int = 0
    batch_size: int = 16
    weights: str = "pretrained"


def get_capabilities(hyperparameters: ClassifierHyperparameters) -> ModelCapabilities:
    backbone = hyperparameters.backbone
    return ModelCapabilities("macro_f1", PRETRAINED_WEIGHTS.get(backbone), uses_shared_features=backbone == "dinov2")


SPEC = ModelSpec(
    key="classifier",
    title="Classifier",
    summary="One tag per photo, with a Grad-CAM heatmap that shows why.",
    supports_scheme=lambda scheme: scheme.has_tags,
    hyperparameters_class=ClassifierHyperparameters,
    capabilities_factory=get_capabilities,
    presets={
        "gpu": {"copies": 4, "epochs": 8},
        "paper": {"backbone": "efficientnet_b1", "epochs": 30, "patience": 6, "batch": 32, "rate": 0.0001},
    },
    order=60,
    is_explainable=True,
)
