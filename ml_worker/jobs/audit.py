"""The label audit: scores each approved photo against a model that trained on the other folds."""

import shutil
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from annotations.formats.image_io import find_near_duplicates
from annotations.formats.records import SPLITS
from annotations.geometry.regions import serialize_regions
from annotations.jobs.base import JobPayload, JobRunner
from annotations.labelling.models import Annotation
from annotations.labelling.snapshots import create_snapshot, iterate_annotations
from annotations.learning.registry import resolve_model_spec
from annotations.review.label_issues import store_label_issues, validate_training_set_size
from annotations.review.models import LabelIssue
from annotations.schemes import Scheme
from ml_worker.active_learning.label_quality import compute_label_issue_score
from ml_worker.features.encoding import find_encoder
from ml_worker.jobs.image_sources import load_example
from ml_worker.jobs.run_directory import open_run_directory, write_training_dataset
from ml_worker.models.launcher import train_in_subprocess
from ml_worker.models.registry import load_trained_model
from ml_worker.parallel import parallel_map
from ml_worker.training.messages import OUTPUT_DIRECTORY, ExampleRecord, TrainingRequest
from ml_worker.training.trainer import CHECKPOINT_FILE
from ml_worker.types import Model

FOLD_COUNT = 3
PREPARATION_END = 0.1
# A small model, trained briefly from random weights: a longer run would memorize the wrong labels too.
OVERRIDES = {"weights": "none", "preset": "cpu", "members": 1, "epochs": 16, "tiles": 0}


class AuditJob(JobRunner[JobPayload]):
    payload_class = JobPayload

    def run(self) -> dict[str, Any]:
        project = self.project
        snapshot = create_snapshot(project)
        validate_training_set_size(len(snapshot.splits["train"]))
        spec = resolve_model_spec(project.scheme, "segmenter" if project.scheme.has_regions else "classifier")
        settings = spec.resolve_settings(
            {key: value for key, value in OVERRIDES.items() if key in (*spec.defaults, "preset")}
        )
        photo_count = 0
        with open_run_directory(f"{project.pk}-audit", {"snapshot": snapshot.sha256}) as directory:
            report_progress = self.context.create_stage_reporter(0, PREPARATION_END)
            records = write_training_dataset(
                snapshot, directory, report_progress, encoder=find_encoder(None), with_images=False
            )
            folds = _assign_folds(records)
            for fold in range(FOLD_COUNT):
                training_records = [record for record in records if folds[record.sha256] != fold]
                request = TrainingRequest(spec.key, settings, project.scheme_data, training_records)
                weights_directory = self._train_fold(fold, request, directory)
                model = load_trained_model(spec, weights_directory, project.scheme, settings)
                # No fold trains on val or test, so the first model scores those photos.
                held_out = (
                    annotation
                    for split in SPLITS
                    for annotation in iterate_annotations(snapshot, split)
                    if folds.get(annotation.photo.sha256, 0) == fold
                )
                issues = _score_annotations(held_out, model, project.scheme)
                store_label_issues(issues)
                photo_count += len(issues)
        return {"photos": photo_count, "summary": f"{photo_count:,} approved photos checked."}

    def _train_fold(self, fold: int, request: TrainingRequest, directory: Path) -> Path:
        (directory / CHECKPOINT_FILE).unlink(missing_ok=True)
        shutil.rmtree(directory / OUTPUT_DIRECTORY, ignore_errors=True)
        span = (1 - PREPARATION_END) / FOLD_COUNT
        start = PREPARATION_END + fold * span
        report_progress = self.context.create_stage_reporter(start, start + span)
        prefix = f"Fold {fold + 1} of {FOLD_COUNT}"
        return train_in_subprocess(
            request, directory, lambda event: report_progress(event.fraction, f"{prefix}: {event.message}")
        )


def _assign_folds(records: Sequence[ExampleRecord]) -> dict[str, int]:
    """Return the fold by SHA-256. Near-duplicates share one, so that a wrong label can't confirm its duplicate."""
    hashes = np.array([record.perceptual_hash for record in records], np.int64)
    folds: list[int] = []
    for index, perceptual_hash in enumerate(hashes.tolist()):
        duplicates = np.flatnonzero(find_near_duplicates(perceptual_hash, hashes[:index]))
        folds.append(folds[duplicates[0]] if len(duplicates) else index % FOLD_COUNT)
    return {record.sha256: fold for record, fold in zip(records, folds, strict=True)}


def _score_annotations(annotations: Iterable[Annotation], model: Model, scheme: Scheme) -> list[LabelIssue]:
    def score_annotation(annotation: Annotation) -> LabelIssue | None:
        example = load_example(annotation)
        if example.has_boxes:
            return None
        prediction = model.predict(example.image_source)
        score, reason = compute_label_issue_score(example, prediction, scheme)
        regions = serialize_regions(prediction.regions)
        return LabelIssue(annotation_id=annotation.pk, score=score, reason=reason, regions=regions, tag=prediction.tag)

    return [issue for _, issue in parallel_map(score_annotation, annotations) if issue]
