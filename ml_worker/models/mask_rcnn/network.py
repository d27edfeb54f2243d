"""Detectron2's Mask R-CNN. Only the family's conda environment can import this module."""

import re
from collections.abc import Sequence

import torch
from detectron2 import model_zoo
from detectron2.modeling import build_model
from detectron2.structures import BitMasks, Boxes, Instances
from detectron2.utils.events import EventStorage

from annotations.schemes import Scheme
from ml_worker.device import get_device
from ml_worker.features.encoding import INPUT_SIZE
from ml_worker.features.network import MEAN, STD
from ml_worker.models.detector import MAX_DETECTIONS, MIN_SCORE, Detector, RawDetections, Target
from ml_worker.models.mask_rcnn import MaskRcnnHyperparameters
from ml_worker.training.checkpoint import StateDict

ZOO_FPN_CHANNELS = 256
ZOO_IMAGE_SIZE = 640
ZOO_ANCHOR_SIZES = (32, 64, 128, 256, 512)
BACKBONE_PREFIX = "backbone.bottom_up."
IMAGENET_KEY_REPLACEMENTS = (
    (r"^conv1", "stem.conv1"),
    (r"^bn1", "stem.conv1.norm"),
    (r"^layer(\d)", lambda match: f"res{int(match[1]) + 1}"),
    (r"bn(\d)", r"conv\1.norm"),
    (r"downsample\.0", "shortcut"),
    (r"downsample\.1", "shortcut.norm"),
)


def convert_state_dict(state_dict: StateDict) -> StateDict:
    """Rename the keys of a model zoo checkpoint, or of a timm or torchvision ResNet, to those of `MaskRcnn`."""
    if f"{BACKBONE_PREFIX}stem.conv1.weight" in state_dict:
        return {f"network.{name}": value for name, value in state_dict.items()} | {"bgr": torch.tensor(1)}
    if "layer1.0.conv1.weight" not in state_dict:
        return state_dict
    converted = {}
    for name, value in state_dict.items():
        for pattern, replacement in IMAGENET_KEY_REPLACEMENTS:
            name = re.sub(pattern, replacement, name)
        if "num_batches" not in name:
            converted[f"network.{BACKBONE_PREFIX}{name}"] = value
    return converted


class MaskRcnn(Detector):
    bgr: torch.Tensor  # 1 for weights derived from the model zoo, which expect BGR input.

    def __init__(self, scheme: Scheme, hyperparameters: MaskRcnnHyperparameters, state_dict: StateDict) -> None:
        """`state_dict` is not loaded here. It determines the input format and the normalization layers."""
        super().__init__()
        self.register_buffer("bgr", torch.tensor(int(state_dict.get("bgr", 0))))
        depth = hyperparameters.backbone.removeprefix("resnet")
        channels = hyperparameters.fpn_channels
        is_narrow = channels < ZOO_FPN_CHANNELS
        config = model_zoo.get_config(f"COCO-InstanceSegmentation/mask_rcnn_R_{depth}_FPN_3x.yaml")
        config.TEST.DETECTIONS_PER_IMAGE = MAX_DETECTIONS
        model = config.MODEL
        model.DEVICE = str(get_device())
        if not self.bgr:
            model.RESNETS.STRIDE_IN_1X1 = False
            model.PIXEL_MEAN = (MEAN * 255).flatten().tolist()
            model.PIXEL_STD = (STD * 255).flatten().tolist()
        # A randomly initialized backbone has no useful layers or statistics to freeze.
        model.RESNETS.NORM = "FrozenBN" if state_dict else "BN"
        model.BACKBONE.FREEZE_AT = (3 if is_narrow else 2) if state_dict else 0
        model.FPN.OUT_CHANNELS = model.ROI_MASK_HEAD.CONV_DIM = channels
        model.ROI_BOX_HEAD.FC_DIM = 4 * channels
        model.ROI_HEADS.NUM_CLASSES = len(scheme.labels)
        model.ROI_HEADS.SCORE_THRESH_TEST = MIN_SCORE
        image_size = hyperparameters.image_size
        model.ANCHOR_GENERATOR.SIZES = [[size * image_size / ZOO_IMAGE_SIZE] for size in ZOO_ANCHOR_SIZES]
        if is_narrow:
            model.FPN.NORM = "GN"
            model.ROI_HEADS.BATCH_SIZE_PER_IMAGE = 96
            model.RPN.POST_NMS_TOPK_TRAIN = model.RPN.POST_NMS_TOPK_TEST = 300
            model.RPN.PRE_NMS_TOPK_TRAIN = model.RPN.PRE_NMS_TOPK_TEST = 500
        self.network = build_model(config)

    def _preprocess_image(self, pixels: torch.Tensor) -> torch.Tensor:
        return (pixels.flip(0) if self.bgr else pixels).float()

    def compute_loss(self, targets: Sequence[Target]) -> torch.Tensor:
        inputs = []
        for target in targets:
            instances = Instances(
                target.pixels.shape[1:],
                gt_boxes=Boxes(target.boxes),
                gt_classes=target.labels - 1,
                gt_masks=BitMasks(target.masks),
            )
            inputs.append({"image": self._preprocess_image(target.pixels), "instances": instances})
        with EventStorage():
            return torch.stack(list(self.network(inputs).values())).sum()

    def run_inference(self, pixels: torch.Tensor) -> RawDetections:
        inputs = {"image": self._preprocess_image(pixels[0]), "height": INPUT_SIZE, "width": INPUT_SIZE}
        instances = self.network([inputs])[0]["instances"]
        boxes = instances.pred_boxes.tensor * pixels.shape[-1] / INPUT_SIZE
        return instances.pred_classes + 1, instances.scores, boxes, instances.pred_masks
