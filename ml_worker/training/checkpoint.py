"""Reads and writes weights files. Only tensors are deserialized: no code from a file is executed."""

import pickle
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any, TypeVar

import torch
from safetensors import SafetensorError
from safetensors.torch import load_file, save_file
from torch import nn

from annotations.exceptions import GussetError
from ml_worker.device import get_device

WEIGHTS_FILE = "model.safetensors"
NUMPY_MODULES = {"numpy", "numpy.core.multiarray", "numpy.core.numeric"}
NUMPY_GLOBALS = {"_reconstruct", "ndarray", "dtype", "scalar", "_frombuffer"}
OTHER_GLOBALS = {("collections", "OrderedDict"), ("_codecs", "encode")}
READ_ERRORS = (OSError, EOFError, SafetensorError, pickle.UnpicklingError, RuntimeError, TypeError, AttributeError)
MAX_PREFIX_DEPTH = 3
MIN_MATCHING_FRACTION = 0.7

Network = TypeVar("Network", bound=nn.Module)
StateDict = dict[str, torch.Tensor]


class ArrayUnpickler(pickle.Unpickler):
    """Reads the pickles of NumPy arrays in Detectron2's model zoo."""

    def find_class(self, module: str, name: str) -> Any:
        is_numpy_global = module.replace("._core", ".core") in NUMPY_MODULES and name in NUMPY_GLOBALS
        if is_numpy_global or (module, name) in OTHER_GLOBALS:
            return super().find_class(module, name)
        raise pickle.UnpicklingError(f"The global {module}.{name} is not allowed")


def _read_torch_file(path: Path) -> Any:
    return torch.load(path, "cpu", weights_only=True)


def read_state_dict(source: Path, read_pt_file: Callable[[Path], Any] = _read_torch_file) -> StateDict:
    """Read a version's directory, or a .safetensors, .pth, .pt or .pkl file."""
    path = source / WEIGHTS_FILE if source.is_dir() else source
    try:
        if path.suffix == ".pkl":
            with path.open("rb") as file:
                content = ArrayUnpickler(file, encoding="latin1").load()
        else:
            content = {".pt": read_pt_file, ".pth": _read_torch_file}.get(path.suffix, load_file)(path)
        if not (state_dict := content.get("model") or content.get("state_dict") or content):
            raise GussetError(f"{source.name} holds no weights. To start from random weights, set weights=none.")
        return {name: torch.as_tensor(value) for name, value in state_dict.items()}
    except READ_ERRORS as error:
        raise GussetError(
            f"{source.name} is damaged, or holds more than tensors, so it was not loaded. Use a safetensors file."
        ) from error


def read_initial_state_dict(source: Path | None) -> StateDict:
    return read_state_dict(source) if source else {}


def save_weights(network: nn.Module, directory: Path) -> None:
    """Write WEIGHTS_FILE. Only matrices are float16, because running variances can overflow it."""
    state_dict = {
        name: (value.half() if value.ndim > 1 else value.clone()).contiguous().cpu()
        for name, value in network.state_dict().items()
    }
    directory.mkdir(parents=True, exist_ok=True)
    save_file(state_dict, directory / WEIGHTS_FILE)


def load_weights(network: Network, source: Path | None) -> Network:
    """Load every tensor from `source`, if given, and return the network on the device in eval mode."""
    if source:
        try:
            network.load_state_dict(read_state_dict(source))
        except RuntimeError as error:
            raise GussetError(f"{source.name} doesn't hold weights for this model and these labels.") from error
    return network.to(get_device()).eval()


def load_matching_weights(network: Network, state_dict: Mapping[str, torch.Tensor]) -> Network:
    """Load `state_dict` into the submodule that it matches best, skipping tensors of another shape."""
    own_state_dict = network.state_dict()

    def select_matching(prefix: str) -> StateDict:
        return {
            prefix + name: value
            for name, value in state_dict.items()
            if prefix + name in own_state_dict and own_state_dict[prefix + name].shape == value.shape
        }

    prefixes = ["", *(f"{name}." for name, _ in network.named_modules() if name.count(".") < MAX_PREFIX_DEPTH)]
    matching = max(map(select_matching, prefixes), key=len)
    if len(matching) < MIN_MATCHING_FRACTION * len(state_dict):
        raise GussetError(
            f"Only {len(matching)} of the {len(state_dict)} tensors in the initial weights fit this model. "
            "Check that its size and backbone settings match them."
        )
    network.load_state_dict(matching, strict=False)
    return network.to(get_device()).eval()
