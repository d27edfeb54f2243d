"""Rebuilds every pretrained model: the segmenter, CAM-K-OD and the click decoder."""

import argparse
import hashlib
import json
import tempfile
from collections.abc import Sequence
from functools import cached_property
from pathlib import Path
from typing import Any, cast

import torch

from annotations.schemes import STEEL_CORROSION
from ml_worker.device import get_device
from ml_worker.evaluation.metrics import summarize_scores
from ml_worker.evaluation.scores import score_photo
from ml_worker.features.encoding import BASE_ENCODER
from ml_worker.inference.standalone import create_example
from ml_worker.interactive.evaluation import DECODER_PATH
from ml_worker.interactive.export import export_click_decoder
from ml_worker.models.registry import get_model_spec
from ml_worker.models.segmenter.finetuning import IMAGE_SIZE
from ml_worker.models.segmenter.model import Segmenter
from ml_worker.pretrained.click_training import ClickRecipe, prefill_views, train_click_decoder
from ml_worker.pretrained.experiments import (
    PRETRAINED_DIRECTORY,
    iterate_labeled_photos,
    load_model,
    print_progress,
    read_examples,
    train_model,
    train_new_segmenter,
)
from ml_worker.pretrained.views import create_views
from ml_worker.training.offline_augmentation import add_augmented_examples
from ml_worker.types import Example

STEPS = ("segmenter", "cam-k-od", "folds", "clicks", "scores")
FOLD_COUNT = 3
SEGMENTER_SETTINGS: dict[str, Any] = {"epochs": 9, "copies": 5}
FOLD_SETTINGS: dict[str, Any] = {"members": 1, "epochs": 4}
CAM_K_OD_SETTINGS: dict[str, Any] = {"epochs": 4, "copies": 5}
REVISION_LENGTH = 10


def get_fold_directory(cache_directory: Path, fold: int) -> Path:
    """Return the weights directory of the segmenter that was trained without `fold`."""
    return cache_directory / f"fold-{fold}-of-{FOLD_COUNT}"


class PretrainedModelBuilder:
    def __init__(self, data_directory: Path, cache_directory: Path, scratch_directory: Path) -> None:
        self.data_directory = data_directory
        self.cache_directory = cache_directory
        self.scratch_directory = scratch_directory
        self.examples = read_examples(data_directory / "train", cache_directory)

    @cached_property
    def views_by_fold(self) -> list[list[Example]]:
        return [
            create_views(self.examples[fold::FOLD_COUNT], self.scratch_directory / f"views-{fold}")
            for fold in range(FOLD_COUNT)
        ]

    def get_views(self, excluded_fold: int) -> list[Example]:
        return [view for fold, views in enumerate(self.views_by_fold) if fold != excluded_fold for view in views]

    def build_model(self, family: str, settings: dict[str, Any]) -> None:
        """Train new heads on the base encoder's features of the photos and their augmented copies."""
        examples = add_augmented_examples(
            self.examples, settings["copies"], BASE_ENCODER, self.cache_directory, print_progress
        )
        train_model(family, examples, None, PRETRAINED_DIRECTORY / family, print_progress, **settings)

    def cross_validate(self) -> dict[str, Any]:
        """Return the metrics of out-of-fold polygons on the training photos."""
        scores = []
        for fold in range(FOLD_COUNT):
            segmenter = self._get_fold_segmenter(fold)
            for example in self.examples[fold::FOLD_COUNT]:
                scores.append(score_photo(example, segmenter.predict(example.image_source), STEEL_CORROSION))
        return {key: value for key, value in summarize_scores(scores, STEEL_CORROSION).items() if key != "curves"}

    def build_click_decoder(self) -> None:
        batches = [
            batch
            for fold, views in enumerate(self.views_by_fold)
            for batch in prefill_views(views, self._get_fold_segmenter(fold))
        ]
        export_click_decoder(train_click_decoder(batches, ClickRecipe(), print_progress), DECODER_PATH)

    def write_manifest(self) -> None:
        """Record each model's settings and val metrics, the training photos, and a hash of the weights."""
        examples = [create_example(photo) for photo in iterate_labeled_photos(self.data_directory / "val")]
        families = {
            "segmenter": _describe_model("segmenter", SEGMENTER_SETTINGS, examples),
            "cam-k-od": _describe_model("cam-k-od", CAM_K_OD_SETTINGS, examples),
        }
        weights = b"".join(path.read_bytes() for path in sorted(PRETRAINED_DIRECTORY.glob("*/*.safetensors")))
        photos = iterate_labeled_photos(self.data_directory / "train")
        manifest = {
            "revision": hashlib.sha256(weights).hexdigest()[:REVISION_LENGTH],
            "families": families,
            "trained_on": {photo.sha256: photo.perceptual_hash for photo in photos},
        }
        lines = (f"{json.dumps(key)}: {json.dumps(value)}" for key, value in manifest.items())
        (PRETRAINED_DIRECTORY / "manifest.json").write_text("{" + ",\n".join(lines) + "}\n")

    def _get_fold_segmenter(self, fold: int) -> Segmenter:
        directory = get_fold_directory(self.cache_directory, fold)
        if not directory.exists():
            train_new_segmenter(self.get_views(fold), IMAGE_SIZE, directory, print_progress, **FOLD_SETTINGS)
        return cast(Segmenter, load_model("segmenter", directory, tiles=0, **FOLD_SETTINGS))


def _describe_model(family: str, overrides: dict[str, Any], examples: Sequence[Example]) -> dict[str, Any]:
    model = load_model(family, PRETRAINED_DIRECTORY / family, **overrides)
    grader = load_model("segmenter", PRETRAINED_DIRECTORY / "segmenter", **SEGMENTER_SETTINGS | {"tiles": 0})
    scores = [
        score_photo(example, model.predict(example.image_source, grader.predict(example.image_source)), STEEL_CORROSION)
        for example in examples
    ]
    settings = get_model_spec(family).resolve_settings(overrides | {"weights": "none"})
    return {"settings": settings, "metrics": summarize_scores(scores, STEEL_CORROSION)}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="a directory with train/ and val/; val is only scored")
    parser.add_argument("--cache", type=Path, required=True, help="keeps features and fold models between runs")
    parser.add_argument("--steps", nargs="+", choices=STEPS, default=STEPS)
    arguments = parser.parse_args()
    torch.manual_seed(0)
    with tempfile.TemporaryDirectory() as scratch_directory:
        builder = PretrainedModelBuilder(arguments.data, arguments.cache, Path(scratch_directory))
        step_functions = {
            "segmenter": lambda: builder.build_model("segmenter", SEGMENTER_SETTINGS),
            "cam-k-od": lambda: builder.build_model("cam-k-od", CAM_K_OD_SETTINGS),
            "folds": lambda: print(json.dumps(builder.cross_validate()), flush=True),
            "clicks": builder.build_click_decoder,
            "scores": builder.write_manifest,
        }
        steps = [step for step in STEPS if step in arguments.steps]
        for index, step in enumerate(steps):
            print_progress(index / len(steps), f"Step {step}, on {get_device()}")
            step_functions[step]()


if __name__ == "__main__":
    main()
