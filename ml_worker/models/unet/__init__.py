from dataclasses import dataclass
from typing import Literal

from annotations.hyperparameters import Hyperparameters
from annotations.model_specs import ModelCapabilities, ModelSpec

PRETRAINED_WEIGHTS = {
    "resnet18": "timm/resnet18.a1_in1k",
    "resnet50": "timm/resnet50.a1_in1k",
    "vgg13": "timm/vgg13.tv_in1k",  # Pairs of 3 × 3 convolutions between poolings: the paper's encoder.
}


@dataclass(frozen=True, kw_only=True)
class UNetHyperparameters(Hyperparameters):
    backbone: Literal["resnet18", "resnet50", "vgg13"] = "resnet18"
    output: Literal["graded", "binary"] = "graded"
    image_size: int = 224
    epochs: int = 15
    learning_rate: float = 0.001


def get_capabilities(hyperparameters: UNetHyperparameters) -> ModelCapabilities:
    weights = PRETRAINED_WEIGHTS[hyperparameters.backbone]
    if hyperparameters.output == "binary":
        return ModelCapabilities("corrosion_iou", weights, grader_family="segmenter")
    return ModelCapabilities("miou", weights)


SPEC = ModelSpec(
    key="unet",
    title="U-Net",
    summary="The classic network for masks: graded, or binary as in the CAM-K-OD paper.",
    supports_scheme=lambda scheme: scheme.has_regions,
    hyperparameters_class=UNetHyperparameters,
    capabilities_factory=get_capabilities,
    presets={
        "gpu": {"backbone": "resnet50", "side": 512, "epochs": 100, "batch": 16, "rate": 0.0005},
        "paper": {"backbone": "vgg13", "output": "binary", "side": 128, "epochs": 100, "rate": 1e-4, "weights": "none"},
    },
    order=40,
)
