"""Augmented copies of training examples, for models that train on stored features."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np

from ml_worker.data.augmentation import Augmentation
from ml_worker.features.encoding import INPUT_SIZE, Encoder
from ml_worker.features.image_sources import FileImageSource
from ml_worker.parallel import parallel_map
from ml_worker.types import Example, ProgressCallback


def add_augmented_examples(
    examples: Sequence[Example],
    augmentations_per_image: int,
    encoder: Encoder,
    cache_directory: Path,
    report_progress: ProgressCallback,
) -> list[Example]:
    """Return `examples` followed by their copies, each of which costs one run of `encoder`.

    A copy depends only on its photo and its index, so `cache_directory` can be reused.
    """
    copies = [
        _create_copy(example, index, cache_directory)
        for example in examples
        for index in range(augmentations_per_image)
    ]
    for count, _ in enumerate(parallel_map(lambda copy: copy.image_source.get_features(encoder), copies), 1):
        report_progress(count / len(copies), f"Making copy {count:,} of {len(copies):,}")
    return [*examples, *copies]


def _create_copy(example: Example, index: int, cache_directory: Path) -> Example:
    generator = np.random.default_rng([index, *example.source.encode()])
    size = example.image_source.size
    # A tag applies to the whole photo, and may be wrong for a crop.
    augmentation = Augmentation.sample(example.regions, size, generator, crop=example.tag is None)
    image_source = FileImageSource(
        (INPUT_SIZE, INPUT_SIZE),
        lambda: augmentation.apply_to_image(example.image_source.get_image()),
        cache_directory / f"{example.source}-{index}",
    )
    return Example(image_source, augmentation.apply_to_regions(example.regions, size), example.tag, example.source)
