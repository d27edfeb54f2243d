"""Batches of augmented photos, for families that train on pixels."""

import os
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Generic, TypeVar

import numpy as np
import torch
from PIL import Image
from torch.utils.data import DataLoader, IterableDataset, get_worker_info

from annotations.geometry.regions import Region
from ml_worker.data.augmentation import Augmentation
from ml_worker.device import get_device
from ml_worker.types import Example, ImageSource

MAX_LOADER_WORKERS = 8

Sample = TypeVar("Sample")
Transform = Callable[[Example, np.random.Generator], Sample]


def convert_to_tensor(image: Image.Image) -> torch.Tensor:
    """Return the pixels as uint8, (3, H, W)."""
    return torch.from_numpy(np.array(image)).permute(2, 0, 1)


def resize_to_batch(image_source: ImageSource, image_size: int) -> torch.Tensor:
    """Return the photo on the device as uint8, (1, 3, image_size, image_size)."""
    image = image_source.get_image().resize((image_size, image_size), Image.Resampling.BICUBIC)
    return convert_to_tensor(image)[None].to(get_device())


def augment_example(example: Example, rng: np.random.Generator, image_size: int) -> tuple[torch.Tensor, list[Region]]:
    """Return a random crop as uint8, (3, image_size, image_size), and the regions in its pixels."""
    photo_size = example.image_source.size
    augmentation = replace(Augmentation.sample(example.regions, photo_size, rng, crop=True), image_size=image_size)
    pixels = convert_to_tensor(augmentation.apply_to_image(example.image_source.get_image()))
    return pixels, augmentation.apply_to_regions(example.regions, photo_size)


def compute_balanced_weights(tags: np.ndarray) -> np.ndarray:
    """Return a sampling probability per example, such that every tag is drawn equally often."""
    weights = 1 / np.bincount(tags)[tags]
    return weights / weights.sum()


def get_loader_worker_count() -> int:
    """Return `GUSSET_LOADER_WORKERS`. The default is 0 on a CPU, where the network needs the cores."""
    default = min(os.cpu_count() or 1, MAX_LOADER_WORKERS) if get_device().type == "cuda" else 0
    return int(os.environ.get("GUSSET_LOADER_WORKERS") or default)


@dataclass
class InfiniteDataset(IterableDataset[Sample]):
    examples: Sequence[Example]
    transform: Transform[Sample]
    sampling_weights: np.ndarray | None

    def __iter__(self) -> Iterator[Sample]:
        worker = get_worker_info()
        rng = np.random.default_rng(worker.seed if worker else int(torch.randint(2**31, ())))
        count = len(self.examples)
        weights = self.sampling_weights
        while True:
            indices = rng.permutation(count) if weights is None else rng.choice(count, count, p=weights)
            for index in indices.tolist():
                yield self.transform(self.examples[index], rng)


class BatchLoader(Generic[Sample]):
    """An endless data loader whose batch size can change between steps.

    With `use_workers`, `transform` runs in forked processes, and must not use the GPU.
    """

    def __init__(
        self,
        examples: Sequence[Example],
        transform: Transform[Sample],
        sampling_weights: np.ndarray | None = None,
        use_workers: bool = True,
    ) -> None:
        self.dataset = InfiniteDataset(examples, transform, sampling_weights)
        self.worker_count = get_loader_worker_count() if use_workers else 0
        self.batch_size = 0

    def load_batch(self, batch_size: int) -> list[Sample]:
        if batch_size != self.batch_size:
            self.batch_size = batch_size
            # Python 3.14's default, forkserver, would pickle the transform and every example for each worker.
            context = "fork" if self.worker_count else None
            loader = DataLoader(
                self.dataset,
                batch_size,
                num_workers=self.worker_count,
                collate_fn=list,
                multiprocessing_context=context,
            )
            self.iterator = iter(loader)
        return next(self.iterator)
