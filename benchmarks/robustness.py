"""The pretrained segmenter under other lighting, on clean concrete, on small rust in large frames, and in float."""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from functools import cache
from pathlib import Path
from typing import cast
from unittest.mock import patch

import numpy as np
from PIL import Image
from shapely.affinity import affine_transform

from annotations.formats.image_io import decode_image
from annotations.geometry.regions import union_regions
from annotations.schemes import STEEL_CORROSION
from benchmarks.common import create_parser, print_metrics
from ml_worker.evaluation.metrics import MetricAccumulator
from ml_worker.evaluation.scores import score_photo
from ml_worker.features import extraction
from ml_worker.features.engines import BatchedTorchEngine
from ml_worker.features.image_sources import MemoryImageSource
from ml_worker.inference.standalone import create_example
from ml_worker.models.cam_k_od.on_pixels import sample_tile_window
from ml_worker.models.postprocessing import rasterize_example
from ml_worker.models.segmenter.model import Segmenter
from ml_worker.models.segmenter.tiled_inference import TilingMode
from ml_worker.parallel import parallel_map
from ml_worker.pretrained.experiments import iterate_labeled_photos, load_model
from ml_worker.types import Example

CHANNEL_GAINS = {
    "as taken": (1, 1, 1),
    "dim": (0.45, 0.45, 0.45),
    "bright": (1.5, 1.5, 1.5),
    "warm": (1.15, 1, 0.75),
    "cold": (0.8, 1, 1.2),
}
FRAME_SIZE = (5280, 3956)
INSET_SIZE = (400, 300)
INSETS_PER_FRAME = 4
MAX_INSET_OFFSET = 800
FRAME_COUNT = 8
PARTS = ("lighting", "float", "concrete", "frames")


def compute_metrics(segmenter: Segmenter, examples: Iterable[Example]) -> dict[str, float]:
    results = parallel_map(lambda example: segmenter.predict(example.image_source), examples)
    scores = [score_photo(example, prediction, STEEL_CORROSION) for example, prediction in results]
    accumulator = MetricAccumulator(scores, STEEL_CORROSION)
    return {key: accumulator.compute_metric(key) for key in ("miou", "corrosion_iou")}


def apply_gains(example: Example, gains: Sequence[float]) -> Example:
    lookup_table = np.outer(gains, range(256)).clip(0, 255).round().astype(int).ravel().tolist()
    source = example.image_source
    image_source = MemoryImageSource(source.size, lambda max_size: source.get_image(max_size).point(lookup_table))
    return replace(example, image_source=image_source)


def create_large_frame(examples: Sequence[Example], generator: np.random.Generator) -> Example:
    """Paste photos, each under 1% of a 21-megapixel frame, onto an enlarged clean part of another photo."""
    shuffled = generator.permutation(np.array(examples))
    windows = ((example, sample_tile_window(rasterize_example(example), False, generator)) for example in shuffled)
    background_example, window = next(pair for pair in windows if pair[1] is not None)
    background = background_example.image_source.get_image()
    frame = background.resize(FRAME_SIZE, box=tuple((window * background.size).ravel()))
    regions = []
    for index, example in enumerate(generator.choice(np.array(examples), INSETS_PER_FRAME, replace=False)):
        left = index * FRAME_SIZE[0] // INSETS_PER_FRAME + int(generator.integers(MAX_INSET_OFFSET))
        top = int(generator.integers(FRAME_SIZE[1] - INSET_SIZE[1]))
        frame.paste(example.image_source.get_image().resize(INSET_SIZE), (left, top))
        x_scale, y_scale = np.divide(INSET_SIZE, example.image_source.size)
        matrix = (x_scale, 0, 0, y_scale, left, top)
        regions += [replace(region, shape=affine_transform(region.shape, matrix)) for region in example.regions]

    def decode_frame(max_size: int) -> Image.Image:
        width = min(max_size, FRAME_SIZE[0])
        return frame.resize((width, width * FRAME_SIZE[1] // FRAME_SIZE[0]), reducing_gap=2)

    return Example(MemoryImageSource(FRAME_SIZE, decode_frame), regions)


def measure_concrete(segmenter: Segmenter, directory: Path, class_names: Sequence[str]) -> None:
    paths = [path for name in class_names for path in sorted((directory / name).iterdir())]
    image_sources = (MemoryImageSource.from_image(decode_image(path.read_bytes())) for path in paths)
    fractions = [
        union_regions(prediction.regions).area / np.prod(image_source.size)
        for image_source, prediction in parallel_map(segmenter.predict, image_sources)
    ]
    print_metrics(
        f"concrete: {' and '.join(class_names)}",
        photos=len(fractions),
        with_any_region=int(np.count_nonzero(fractions)),
        mean_percent=100 * float(np.mean(fractions)),
    )


def main() -> None:
    parser = create_parser(__doc__)
    parser.add_argument("--concrete", type=Path, required=True, help="class directories, in train/ and val/")
    parser.add_argument("--only", nargs="+", choices=PARTS, default=PARTS, dest="parts")
    arguments = parser.parse_args()
    segmenter = cast(Segmenter, load_model("segmenter"))
    examples = [create_example(photo) for photo in iterate_labeled_photos(arguments.data / "val")]
    if "lighting" in arguments.parts:
        for name, gains in CHANNEL_GAINS.items():
            print_metrics(name, **compute_metrics(segmenter, (apply_gains(example, gains) for example in examples)))
    if "float" in arguments.parts:
        uncached_examples = (apply_gains(example, CHANNEL_GAINS["as taken"]) for example in examples)
        with patch.object(extraction, "load_engine", cache(BatchedTorchEngine)):
            print_metrics("as taken, without int8", **compute_metrics(segmenter, uncached_examples))
    if "concrete" in arguments.parts:
        measure_concrete(segmenter, arguments.concrete / "val", ("Healthy", "Crack"))
        measure_concrete(segmenter, arguments.concrete / "val", ("Rust",))
    if "frames" in arguments.parts:
        frames = [create_large_frame(examples, np.random.default_rng(seed)) for seed in range(FRAME_COUNT)]
        for mode in TilingMode:
            metrics = compute_metrics(replace(segmenter, tiling_mode=mode), frames)
            print_metrics(f"small rust in large frames, tiles={mode:d}", **metrics)


if __name__ == "__main__":
    main()
