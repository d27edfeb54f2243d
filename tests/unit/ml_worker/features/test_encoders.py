import time
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
import torch

from annotations.exceptions import GussetError
from ml_worker.features.encoding import BASE_ENCODER, ENCODER_FILE, find_encoder
from ml_worker.features.engines import BatchedTorchEngine, QuantizedOnnxEngine
from ml_worker.features.network import OUTPUT_BLOCK_NUMBERS, normalize_pixels
from ml_worker.features.weights import get_backbone_path, load_backbone, save_backbone
from tests.support.synthetic import generate_scene

IMAGE_SIZE = 56


@torch.no_grad()
def test_saved_adapters_round_trip(tmp_path):
    backbone = load_backbone(BASE_ENCODER, IMAGE_SIZE)
    images = torch.rand(1, 3, IMAGE_SIZE, IMAGE_SIZE) * 255
    base_tokens = backbone(images)
    backbone.add_adapters(rank=2, first_block_index=10)
    for parameter in backbone.parameters():
        parameter.copy_(torch.randn_like(parameter).half())
    save_backbone(backbone, tmp_path)
    tokens = load_backbone(find_encoder(tmp_path))(images)
    torch.testing.assert_close(tokens, backbone(images))
    assert not torch.allclose(tokens, base_tokens, atol=0.01)


def test_weights_without_encoder_file_use_base_encoder(tmp_path):
    assert find_encoder(tmp_path) == BASE_ENCODER


def test_damaged_encoder_file_is_reported(tmp_path):
    (tmp_path / ENCODER_FILE).write_bytes(b"truncated")
    with pytest.raises(GussetError, match="is damaged"):
        load_backbone(find_encoder(tmp_path))


@pytest.mark.slow
@torch.no_grad()
def test_backbone_matches_transformers():
    from huggingface_hub import hf_hub_download
    from transformers import Dinov2Config, Dinov2Model

    config = Dinov2Config.from_json_file(hf_hub_download("facebook/dinov2-small", "config.json"))
    reference = Dinov2Model.from_pretrained(get_backbone_path().parent, config=config)
    images = torch.rand(1, 3, IMAGE_SIZE, IMAGE_SIZE) * 255
    hidden_states = reference(normalize_pixels(images), output_hidden_states=True).hidden_states
    expected = torch.cat([reference.layernorm(hidden_states[number][:, 1:]) for number in OUTPUT_BLOCK_NUMBERS], 2)
    torch.testing.assert_close(load_backbone(BASE_ENCODER, IMAGE_SIZE)(images), expected, atol=1e-3, rtol=0)


@pytest.mark.slow
def test_batched_engine_matches_quantized_engine():
    images = [np.array(generate_scene(seed, (448, 448))[0]) for seed in range(3)]
    engine = BatchedTorchEngine(BASE_ENCODER)
    batch_sizes = []
    engine.backbone.register_forward_pre_hook(lambda _, inputs: batch_sizes.append(len(inputs[0])) or time.sleep(0.3))
    with ThreadPoolExecutor(3) as pool:
        float_outputs = list(pool.map(engine.compute_tokens, images))
    int8_outputs = list(map(QuantizedOnnxEngine(BASE_ENCODER).compute_tokens, images))
    similarities = np.array(
        [[torch.cosine_similarity(first.cpu(), second).mean() for second in int8_outputs] for first in float_outputs]
    )
    assert sum(batch_sizes) == 3
    assert max(batch_sizes) > 1
    assert similarities.diagonal().min() > 0.97 > similarities[~np.eye(3, dtype=bool)].max()


def test_batched_engine_splits_batch_when_out_of_memory(tmp_path):
    def limit_batch_size(_, inputs):
        if len(inputs[0]) > 1:
            raise torch.OutOfMemoryError

    save_backbone(load_backbone(BASE_ENCODER, IMAGE_SIZE), tmp_path)
    engine = BatchedTorchEngine(find_encoder(tmp_path))
    images = np.random.default_rng(0).integers(256, size=(3, IMAGE_SIZE, IMAGE_SIZE, 3), dtype=np.uint8)
    expected = engine._run_batch(images)
    engine.backbone.register_forward_pre_hook(limit_batch_size)
    torch.testing.assert_close(engine._run_batch(images), expected, atol=0.05, rtol=0)
