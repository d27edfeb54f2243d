"""Computes a photo's features with an encoder."""

import math
import threading
from functools import cache, lru_cache

import numpy as np
import torch
from PIL import Image

from ml_worker.device import get_device
from ml_worker.features.encoding import STEPS_PER_UNIT, THUMBNAIL_SIZE, Encoder, Features
from ml_worker.features.engines import BatchedTorchEngine, Engine, QuantizedOnnxEngine
from ml_worker.features.network import StateDict
from ml_worker.features.weights import load_projection

MAX_LOADED_ENGINE_COUNT = 4
MAX_INT8 = 127
_engine_lock = threading.Lock()


@lru_cache(maxsize=MAX_LOADED_ENGINE_COUNT)
def load_engine(encoder: Encoder) -> Engine:
    return BatchedTorchEngine(encoder) if get_device().type == "cuda" else QuantizedOnnxEngine(encoder)


@cache
def _get_projection() -> StateDict:
    return {name: tensor.to(get_device()) for name, tensor in load_projection().items()}


def encode_image(image: Image.Image, encoder: Encoder) -> bytes:
    """Return serialized `Features`. Uncached features use this form too, so a prediction never depends on a cache."""
    with _engine_lock:
        engine = load_engine(encoder)
    square = image.resize((engine.image_size, engine.image_size), Image.Resampling.BICUBIC)
    projection = _get_projection()
    whitened = (engine.compute_tokens(np.array(square)) - projection["mean"]) @ projection["matrix"]
    tokens = (whitened * STEPS_PER_UNIT).round().clamp(-MAX_INT8, MAX_INT8).to(torch.int8)
    grid_size = math.isqrt(len(tokens))
    factor, remainder = divmod(engine.image_size, THUMBNAIL_SIZE)
    thumbnail = square.resize((THUMBNAIL_SIZE,) * 2, Image.Resampling.BILINEAR) if remainder else square.reduce(factor)
    return Features(
        tokens.T.reshape(-1, grid_size, grid_size).contiguous().cpu().numpy(), np.asarray(thumbnail)
    ).to_bytes()
