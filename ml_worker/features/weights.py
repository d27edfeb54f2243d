"""Reads and writes encoder weights: the DINOv2 download, the shared projection and a version's adapters."""

import os
from pathlib import Path

import torch
from safetensors import SafetensorError
from safetensors.torch import load_file, save_file

from annotations.exceptions import GussetError
from ml_worker.features.encoding import ENCODER_FILE, INPUT_SIZE, Encoder
from ml_worker.features.network import Backbone, StateDict

BACKBONE_REPOSITORY = "facebook/dinov2-small"
BACKBONE_FILE = "model.safetensors"
# Every version and all stored features depend on this file, so it must never change.
PROJECTION_PATH = Path(__file__).with_name("projection.safetensors")
IMAGE_SIZE_KEY = "image_size"


def get_backbone_path() -> Path:
    """Return the weights file in GUSSET_BACKBONE, or the cached download. Only the first use needs the network."""
    if not (directory := os.environ.get("GUSSET_BACKBONE")):
        return download_backbone(BACKBONE_REPOSITORY)
    if not (path := Path(directory, BACKBONE_FILE)).is_file():
        raise GussetError(f"GUSSET_BACKBONE names {directory}, which lacks {BACKBONE_FILE} of {BACKBONE_REPOSITORY}.")
    return path


def download_backbone(repository: str) -> Path:
    """Return the weights file of a Hugging Face repository, without a request if it is cached."""
    from huggingface_hub import hf_hub_download, try_to_load_from_cache

    if isinstance(cached_path := try_to_load_from_cache(repository, BACKBONE_FILE), str):
        return Path(cached_path)
    try:
        return Path(hf_hub_download(repository, BACKBONE_FILE))
    except Exception as error:  # The hub client also raises the errors of its HTTP library.
        raise GussetError(
            f"The backbone {repository} could not be downloaded ({type(error).__name__}). Connect once, or put its "
            f"{BACKBONE_FILE} in a directory and name that directory in GUSSET_BACKBONE."
        ) from error


def load_projection() -> StateDict:
    """Return the whitening PCA: `mean`, (1152,), and `matrix`, (1152, FEATURE_CHANNELS)."""
    return {name: tensor.float() for name, tensor in load_file(PROJECTION_PATH).items()}


def load_backbone(encoder: Encoder, default_image_size: int = INPUT_SIZE) -> Backbone:
    """Return the encoder's backbone on the CPU. `default_image_size` applies to the base encoder."""
    backbone_state = load_file(get_backbone_path())
    if encoder.path is None:
        return Backbone(backbone_state, default_image_size).eval()
    try:
        adapters = load_file(encoder.path)
        backbone = Backbone(backbone_state, int(adapters.pop(IMAGE_SIZE_KEY)))
        if adapters:
            rank = next(len(tensor) for name, tensor in adapters.items() if name.endswith(".down"))
            backbone.add_adapters(rank, min(int(name.split(".")[1]) for name in adapters))
        backbone.load_state_dict(adapters)
    except (SafetensorError, KeyError, ValueError, IndexError, RuntimeError, StopIteration) as error:
        raise GussetError(f"{ENCODER_FILE} is damaged or does not fit {BACKBONE_REPOSITORY}.") from error
    return backbone.eval()


def save_backbone(backbone: Backbone, weights_directory: Path) -> None:
    """Write the backbone's input size and adapters as the encoder of `weights_directory`."""
    adapters = {name: tensor.half().contiguous().cpu() for name, tensor in backbone.state_dict().items()}
    save_file(adapters | {IMAGE_SIZE_KEY: torch.tensor(backbone.image_size)}, weights_directory / ENCODER_FILE)
