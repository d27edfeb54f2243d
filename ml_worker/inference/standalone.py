"""Prediction and evaluation on a directory of files, outside any project."""

import hashlib
from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial
from pathlib import PurePosixPath
from typing import Any

import numpy as np

from annotations.exceptions import GussetError
from annotations.formats.dataset import Dataset, LoadedPhoto
from annotations.formats.export_images import create_export_names, encode_export_image
from annotations.formats.image_io import decode_image
from annotations.formats.records import Diagnostic, ExportItem
from ml_worker.evaluation.metrics import summarize_scores
from ml_worker.evaluation.scores import PhotoScore, score_photo
from ml_worker.features.encoding import select_encoder
from ml_worker.features.image_sources import MemoryImageSource
from ml_worker.inference.predictor import TIMED_PHOTO_COUNT, Predictor
from ml_worker.interactive.evaluation import compute_click_curve
from ml_worker.interactive.simulator import summarize_click_curves
from ml_worker.parallel import parallel_map
from ml_worker.types import Example

Progress = Callable[[float, str], None]


def _iterate_photos(dataset: Dataset, report_progress: Progress) -> Iterator[LoadedPhoto]:
    for index, photo in enumerate(dataset):
        report_progress(index / len(dataset), f"{index:,} of {len(dataset):,} photos")
        yield photo


def create_image_source(photo: LoadedPhoto) -> MemoryImageSource:
    return MemoryImageSource(photo.metadata.size, partial(decode_image, photo.data))


def create_example(photo: LoadedPhoto) -> Example:
    return Example(create_image_source(photo), photo.regions or (), photo.tag, photo.sha256)


def predict_dataset(
    dataset: Dataset, predictor: Predictor, fill_boxes: bool, report_progress: Progress
) -> Iterator[ExportItem]:
    paths = [entry.path for entry in dataset.entries]
    path_hashes = [hashlib.sha256(path.encode()).hexdigest() for path in paths]
    names = dict(
        zip(paths, create_export_names([PurePosixPath(path).name for path in paths], path_hashes), strict=True)
    )
    if fill_boxes and predictor.is_box_only:
        dataset.notices.append(Diagnostic(predictor.name, "it finds only boxes, so the masks show them filled"))
    for photo, prediction in parallel_map(
        lambda photo: predictor.predict(create_image_source(photo)), _iterate_photos(dataset, report_progress)
    ):
        name = names[photo.path]
        if PurePosixPath(name).stem != PurePosixPath(photo.name).stem:
            dataset.notices.append(Diagnostic(photo.path, f"another photo has its name, so its result is under {name}"))
        regions = [replace(region, is_box=False) for region in prediction.regions] if fill_boxes else prediction.regions
        yield ExportItem(
            name, photo.metadata.size, "", regions, prediction.tag, partial(encode_export_image, photo.data, name)
        )


def evaluate_dataset(
    dataset: Dataset, predictor: Predictor, simulate_clicks: bool, report_progress: Progress
) -> dict[str, Any]:
    if simulate_clicks and (predictor.scheme.has_tags or predictor.is_box_only):
        raise GussetError("Clicks correct masks, and this model gives none.")
    excluded_count = 0
    scores = []
    curves = []
    timed_sources: list[MemoryImageSource] = []

    def iterate_held_out() -> Iterator[LoadedPhoto]:
        nonlocal excluded_count
        for photo in _iterate_photos(dataset, report_progress):
            if photo.is_labeled and predictor.can_evaluate(create_example(photo)):
                if predictor.has_trained_on(photo.sha256, photo.perceptual_hash):
                    excluded_count += 1
                else:
                    yield photo

    def score_prediction(photo: LoadedPhoto) -> tuple[PhotoScore, list[float]]:
        example, scheme = create_example(photo), predictor.scheme
        prediction = predictor.predict(example.image_source)
        grades = predictor.grader.predict(example.image_source) if simulate_clicks and predictor.grader else prediction
        encoder = select_encoder([(predictor.grader or predictor).model])
        curve = (
            compute_click_curve(example, prediction.regions, grades.probabilities, encoder, scheme)
            if simulate_clicks
            else []
        )
        return score_photo(example, prediction, scheme), curve

    for photo, (score, curve) in parallel_map(score_prediction, iterate_held_out()):
        scores.append(score)
        curves.append(curve)
        if len(timed_sources) < TIMED_PHOTO_COUNT:
            timed_sources.append(create_image_source(photo))
    if not scores:
        cause = (
            f"{predictor.name} trained on all {excluded_count} labeled photos there"
            if excluded_count
            else "no photo there has masks or tags"
        )
        raise GussetError(f"There is nothing to score: {cause}.")
    return {
        **summarize_scores(scores, predictor.scheme),
        **(summarize_click_curves(np.array(curves)) if simulate_clicks else {}),
        "seconds_per_photo": predictor.measure_seconds_per_photo(timed_sources),
        "left_out_as_trained_on": excluded_count,
    }
