from dataclasses import dataclass

from annotations.hyperparameters import FeatureHyperparameters
from annotations.model_specs import ModelCapabilities, ModelSpec


@dataclass(frozen=True, kw_only=True)
class SegmenterHyperparameters(FeatureHyperparameters):
    ensemble_size: int = 3
    learning_rate: float = 0.006
    tiled_inference: int = 1  # Applies to stored versions without this setting. The presets override it.
    freeze_backbone: int = 1


SPEC = ModelSpec(
    key="segmenter",
    title="Segmenter",
    summary="Graded polygons from a small network on DINOv2 features.",
    supports_scheme=lambda scheme: scheme.has_regions,
    hyperparameters_class=SegmenterHyperparameters,
    capabilities_factory=lambda hyperparameters: ModelCapabilities("miou", uses_shared_features=True),
    presets={"cpu": {"tiles": 2}, "gpu": {"tiles": 2, "copies": 5}},
    order=0,
)
