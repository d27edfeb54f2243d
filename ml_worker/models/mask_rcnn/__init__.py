from dataclasses import dataclass
from typing import Literal

from annotations.hyperparameters import DetectorHyperparameters
from annotations.model_specs import ModelCapabilities, ModelSpec

MODEL_ZOO_URL = "https://dl.fbaipublicfiles.com/detectron2/COCO-InstanceSegmentation"
PRETRAINED_WEIGHTS = {
    "resnet50": f"{MODEL_ZOO_URL}/mask_rcnn_R_50_FPN_3x/137849600/model_final_f10217.pkl",
    "resnet101": f"{MODEL_ZOO_URL}/mask_rcnn_R_101_FPN_3x/138205316/model_final_a3ec72.pkl",
}
FULL_SIZE = {"backbone": "resnet101", "width": 256, "side": 640, "batch": 8}


@dataclass(frozen=True, kw_only=True)
class MaskRcnnHyperparameters(DetectorHyperparameters):
    backbone: Literal["resnet50", "resnet101"] = "resnet50"
    fpn_channels: int = 96
    batch_size: int = 2
    learning_rate: float = 0.0003
    optimizer: Literal["adamw", "sgd"] = "adamw"


def get_capabilities(hyperparameters: MaskRcnnHyperparameters) -> ModelCapabilities:
    return ModelCapabilities("miou", PRETRAINED_WEIGHTS[hyperparameters.backbone])


SPEC = ModelSpec(
    key="mask-rcnn",
    title="Mask R-CNN",
    summary="Detectron2's two-stage detector, with a mask for each region.",
    supports_scheme=lambda scheme: scheme.has_regions,
    hyperparameters_class=MaskRcnnHyperparameters,
    capabilities_factory=get_capabilities,
    presets={
        "gpu": {**FULL_SIZE, "epochs": 60, "rate": 0.0001},
        "paper": {
            **FULL_SIZE,
            "epochs": 200,
            "rate": 0.00025,
            "optimiser": "sgd",
            "confidence": 0.5,
            "weights": "pretrained",
        },
    },
    has_fixed_tensor_shapes=False,
    order=30,
    conda_packages=("detectron2=0.6={build}*", "setuptools<81"),
)
