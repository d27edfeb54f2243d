"""Downloads and caches the pretrained weights that a family starts from."""

import shutil
import urllib.request
from pathlib import Path

from annotations.atomic import create_atomically
from annotations.exceptions import GussetError
from annotations.model_specs import HUB_WEIGHTS_PATTERN
from ml_worker.cache import get_cache_directory

TIMEOUT_SECONDS = 20


def get_weights_name(source: str) -> str:
    return source if HUB_WEIGHTS_PATTERN.fullmatch(source) else source.rpartition("/")[2]


def download_pretrained_weights(source: str) -> Path:
    """Return the cached file of a Hugging Face repository or a URL. Users may also copy a file into the cache."""
    is_hub_source = HUB_WEIGHTS_PATTERN.fullmatch(source)
    path = get_cache_directory("pretrained") / (source.rpartition("/")[2] + (".safetensors" if is_hub_source else ""))
    if path.exists():
        return path
    try:
        with create_atomically(path) as partial_path:
            (_download_from_hub if is_hub_source else _download_from_url)(source, partial_path)
    except Exception as error:  # The hub client also raises its HTTP library's exceptions.
        origin = f"model.safetensors of {source} on Hugging Face" if is_hub_source else source
        raise GussetError(
            f"The pretrained weights {get_weights_name(source)} could not be downloaded ({type(error).__name__}). "
            f"Fetch {origin} elsewhere and save it as {path}; or name other weights; or set weights=none."
        ) from error
    return path


def _download_from_hub(repository: str, target_path: Path) -> None:
    from huggingface_hub import hf_hub_download

    shutil.copyfile(hf_hub_download(repository, "model.safetensors"), target_path)


def _download_from_url(url: str, target_path: Path) -> None:
    with urllib.request.urlopen(url, timeout=TIMEOUT_SECONDS) as response, target_path.open("wb") as file:
        shutil.copyfileobj(response, file)
        if response.length:
            raise ConnectionError(f"The response ended {response.length} bytes early")
