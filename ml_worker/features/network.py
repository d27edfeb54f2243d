"""The encoder network: DINOv2 with optional LoRA adapters, followed by a whitening PCA projection."""

import math
from collections.abc import Mapping
from typing import cast

import torch
import torch.nn.functional as F
from torch import nn

from ml_worker.features.encoding import STEPS_PER_UNIT

StateDict = Mapping[str, torch.Tensor]

PATCH_SIZE = 14
BLOCK_COUNT = 12
ATTENTION_HEAD_WIDTH = 64
OUTPUT_BLOCK_NUMBERS = (6, 9, 12)  # One-based.
LAYER_NORM_EPSILON = 1e-6
MEAN = torch.tensor([0.485, 0.456, 0.406]).view(3, 1, 1)  # Of ImageNet.
STD = torch.tensor([0.229, 0.224, 0.225]).view(3, 1, 1)
MAX_TOKEN_VALUE = 127 / STEPS_PER_UNIT  # The range of stored int8 tokens, in standard deviations.
MAX_DROP_PATH_RATE = 0.1
# Scales both LoRA factors, so that the adapters and a head train well at the same learning rate.
ADAPTER_GAIN = 0.15


class AdaptedLinear(nn.Module):
    """A frozen linear layer. After `add_adapter`, a trainable low-rank product is added to its weight."""

    weight: torch.Tensor
    bias: torch.Tensor

    def __init__(self, weight: torch.Tensor, bias: torch.Tensor) -> None:
        super().__init__()
        self.register_buffer("weight", weight.clone(), persistent=False)
        self.register_buffer("bias", bias.clone(), persistent=False)
        self.adapter: nn.ParameterDict | None = None

    def add_adapter(self, rank: int) -> None:
        output_width, input_width = self.weight.shape
        down = torch.randn(rank, input_width) / math.sqrt(3 * input_width) / ADAPTER_GAIN
        self.adapter = nn.ParameterDict({"down": down, "up": torch.zeros(output_width, rank)})

    def compute_weight(self) -> torch.Tensor:
        if self.adapter is None:
            return self.weight
        return self.weight.add(self.adapter["up"] @ self.adapter["down"], alpha=ADAPTER_GAIN**2)

    def forward(self, inputs: torch.Tensor) -> torch.Tensor:
        return F.linear(inputs, self.compute_weight(), self.bias)


class TransformerBlock(nn.Module):
    """One DINOv2 block, with the query, key and value projections fused."""

    layer_scales: torch.Tensor

    def __init__(self, backbone_state: StateDict, index: int) -> None:
        super().__init__()

        def get_tensor(name: str) -> torch.Tensor:
            return backbone_state[f"encoder.layer.{index}.{name}"]

        def create_linear(*layer_names: str) -> AdaptedLinear:
            weight = torch.cat([get_tensor(f"{name}.weight") for name in layer_names])
            bias = torch.cat([get_tensor(f"{name}.bias") for name in layer_names])
            return AdaptedLinear(weight, bias)

        def create_norm(name: str) -> nn.LayerNorm:
            norm = nn.LayerNorm(len(get_tensor(f"{name}.weight")), LAYER_NORM_EPSILON)
            del norm.weight, norm.bias  # Frozen, and excluded from the state dict.
            for part in ("weight", "bias"):
                norm.register_buffer(part, get_tensor(f"{name}.{part}"), persistent=False)
            return norm

        self.attention_norm = create_norm("norm1")
        self.qkv = create_linear(*(f"attention.attention.{name}" for name in ("query", "key", "value")))
        self.attention_output = create_linear("attention.output.dense")
        self.mlp_norm = create_norm("norm2")
        self.mlp_input = create_linear("mlp.fc1")
        self.mlp_output = create_linear("mlp.fc2")
        layer_scales = torch.stack([get_tensor(f"layer_scale{number}.lambda1") for number in (1, 2)])
        self.register_buffer("layer_scales", layer_scales, persistent=False)
        self.drop_path_rate = 0.0

    def forward(self, tokens: torch.Tensor) -> torch.Tensor:
        qkv = self.qkv(self.attention_norm(tokens)).unflatten(2, (3, -1, ATTENTION_HEAD_WIDTH))
        attended = F.scaled_dot_product_attention(*qkv.permute(2, 0, 3, 1, 4)).transpose(1, 2).flatten(2)
        tokens = self._add_residual(tokens, self.attention_output(attended), self.layer_scales[0])
        hidden = F.gelu(self.mlp_input(self.mlp_norm(tokens)))
        return self._add_residual(tokens, self.mlp_output(hidden), self.layer_scales[1])

    def _add_residual(self, tokens: torch.Tensor, residual: torch.Tensor, scale: torch.Tensor) -> torch.Tensor:
        if self.training and self.drop_path_rate:
            scale = scale * F.dropout(tokens.new_ones(len(tokens), 1, 1), self.drop_path_rate)
        return tokens + residual * scale.to(residual.dtype)


class Backbone(nn.Module):
    """DINOv2 at a fixed `image_size`. Its state dict holds only the adapters."""

    mean: torch.Tensor
    std: torch.Tensor
    patch_weight: torch.Tensor
    patch_bias: torch.Tensor
    positions: torch.Tensor
    class_token: torch.Tensor
    norm_weight: torch.Tensor
    norm_bias: torch.Tensor

    def __init__(self, backbone_state: StateDict, image_size: int) -> None:
        super().__init__()
        self.image_size = image_size
        self.grid_size = image_size // PATCH_SIZE
        positions = backbone_state["embeddings.position_embeddings"]
        source_size = math.isqrt(positions.shape[1] - 1)
        patch_positions = positions[:, 1:].mT.unflatten(2, (source_size, source_size))
        constants = {
            "mean": MEAN * 255,
            "std": STD * 255,
            "patch_weight": backbone_state["embeddings.patch_embeddings.projection.weight"],
            "patch_bias": backbone_state["embeddings.patch_embeddings.projection.bias"],
            "positions": F.interpolate(patch_positions, self.grid_size, mode="bicubic").flatten(2).mT,
            "class_token": backbone_state["embeddings.cls_token"] + positions[:, :1],
            "norm_weight": backbone_state["layernorm.weight"],
            "norm_bias": backbone_state["layernorm.bias"],
        }
        for name, tensor in constants.items():
            self.register_buffer(name, tensor.contiguous(), persistent=False)
        self.blocks = nn.ModuleList(TransformerBlock(backbone_state, index) for index in range(BLOCK_COUNT))

    def add_adapters(self, rank: int, first_block_index: int) -> None:
        for index in range(first_block_index, BLOCK_COUNT):
            block = cast(TransformerBlock, self.blocks[index])
            block.drop_path_rate = MAX_DROP_PATH_RATE * (index + 1) / BLOCK_COUNT
            for layer in block.children():
                if isinstance(layer, AdaptedLinear):
                    layer.add_adapter(rank)

    def forward(self, images: torch.Tensor) -> torch.Tensor:
        """Map RGB images in [0, 255], (batch, 3, image_size, image_size), to (batch, patches, 3 * width)."""
        patches = F.conv2d((images - self.mean) / self.std, self.patch_weight, self.patch_bias, PATCH_SIZE)
        tokens = torch.cat([self.class_token.expand(len(images), -1, -1), patches.flatten(2).mT + self.positions], 1)
        outputs = []
        for number, block in enumerate(self.blocks, 1):
            tokens = block(tokens)
            if number in OUTPUT_BLOCK_NUMBERS:
                outputs.append(
                    F.layer_norm(tokens[:, 1:], tokens.shape[2:], self.norm_weight, self.norm_bias, LAYER_NORM_EPSILON)
                )
        return torch.cat(outputs, 2)


class EncoderNetwork(nn.Module):
    """A backbone and its projection: the differentiable equivalent of a photo's stored tokens."""

    mean: torch.Tensor
    matrix: torch.Tensor

    def __init__(self, backbone: Backbone, projection: StateDict) -> None:
        super().__init__()
        self.backbone = backbone
        for name in ("mean", "matrix"):
            self.register_buffer(name, projection[name].float(), persistent=False)

    def forward(self, images: torch.Tensor) -> torch.Tensor:
        """Map RGB images in [0, 255] to whitened tokens, (batch, channels, grid_size, grid_size)."""
        tokens = ((self.backbone(images) - self.mean) @ self.matrix).clamp(-MAX_TOKEN_VALUE, MAX_TOKEN_VALUE)
        return tokens.mT.unflatten(2, (self.backbone.grid_size, self.backbone.grid_size))


def fit_projection(tokens: torch.Tensor, channel_count: int) -> dict[str, torch.Tensor]:
    """Fit a whitening PCA to backbone outputs, (samples, width). Components are sorted by descending variance."""
    variances, axes = torch.linalg.eigh(tokens.double().T.cov())
    matrix = (axes / variances.sqrt()).flip(1)[:, :channel_count]
    return {"mean": tokens.mean(0).float(), "matrix": matrix.half().contiguous()}


def scale_by_component_rank(tokens: torch.Tensor) -> torch.Tensor:
    """Attenuate the low-variance PCA components of (batch, channels, height, width), which whitening amplified."""
    ranks = torch.arange(tokens.shape[1], device=tokens.device)
    return tokens * (2 * (1 + ranks / 16).rsqrt()).view(-1, 1, 1)


def normalize_pixels(pixels: torch.Tensor) -> torch.Tensor:
    """Map channels-first RGB in [0, 255] to the input range of networks that were trained on ImageNet."""
    return (pixels / 255 - MEAN.to(pixels.device)) / STD.to(pixels.device)


def normalize_thumbnails(thumbnails: torch.Tensor) -> torch.Tensor:
    """Map RGB values in [0, 255] to approximately zero mean and unit variance."""
    return (thumbnails - 115.0) / 58
