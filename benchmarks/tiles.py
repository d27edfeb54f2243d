"""Cuts tiles that are clean, or over a quarter corroded, from labeled photos into class directories."""

from pathlib import Path

import numpy as np

from annotations.schemes import CORROSION_TAGS
from ml_worker.inference.standalone import create_example
from ml_worker.models.cam_k_od.on_pixels import TILE_SIZE, sample_tile_window
from ml_worker.models.postprocessing import rasterize_example
from ml_worker.pretrained.experiments import iterate_labeled_photos

TILES_PER_PHOTO = 4
JPEG_QUALITY = 92


def write_tiles(data_directory: Path, output_directory: Path) -> None:
    """Write each tile to the split of its photo."""
    generator = np.random.default_rng(0)
    for split in ("train", "val"):
        for photo_index, photo in enumerate(iterate_labeled_photos(data_directory / split)):
            example = create_example(photo)
            image = example.image_source.get_image()
            mask = rasterize_example(example)
            for tile_index in range(TILES_PER_PHOTO):
                is_corroded = bool((photo_index + tile_index) % 2)
                if (window := sample_tile_window(mask, is_corroded, generator)) is not None:
                    class_directory = output_directory / split / CORROSION_TAGS.names[is_corroded]
                    class_directory.mkdir(parents=True, exist_ok=True)
                    tile = image.resize((TILE_SIZE, TILE_SIZE), box=tuple((window * image.size).ravel()))
                    tile.save(class_directory / f"{photo_index}-{tile_index}.jpg", quality=JPEG_QUALITY)
