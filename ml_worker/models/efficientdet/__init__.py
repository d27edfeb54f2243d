from dataclasses import dataclass
from typing import Literal

from annotations.hyperparameters import DetectorHyperparameters
from annotations.model_specs import ModelCapabilities, ModelSpec

PRETRAINED_WEIGHTS = {
    "efficientnet_b0": "timm/efficientnet_b0.ra_in1k",
    "efficientnet_b1": "timm/efficientnet_b1.ft_in1k",
}


@dataclass(frozen=True, kw_only=True)
class EfficientDetHyperparameters(DetectorHyperparameters):
    backbone: Literal["efficientnet_b0", "efficientnet_b1"] = "efficientnet_b0"
    image_size: int = 256
    epochs: int = 20
    learning_rate: float = 0.001


def get_capabilities(hyperparameters: EfficientDetHyperparameters) -> ModelCapabilities:
    return ModelCapabilities("box_map50", PRETRAINED_WEIGHTS[hyperparameters.backbone])


SPEC = ModelSpec(
    key="efficientdet",
    title="EfficientDet",
    summary="A graded box around each region. It also learns from photos that have only boxes.",
    supports_scheme=lambda scheme: scheme.has_regions,
    hyperparameters_class=EfficientDetHyperparameters,
    capabilities_factory=get_capabilities,
    presets={
        "gpu": {"side": 512, "epochs": 100, "batch": 16},
        # The paper states only its 5,800 steps. The other values are D0's defaults.
        "paper": {"side": 512, "epochs": 140, "weights": "pretrained"},
    },
    order=50,
)
