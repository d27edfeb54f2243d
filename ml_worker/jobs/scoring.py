"""Evaluates versions on the same held-out photos of a snapshot."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field

from annotations.geometry.regions import serialize_regions
from annotations.labelling.models import Annotation, Origin, PhotoResult, Proposal
from annotations.labelling.snapshots import iterate_annotations
from annotations.learning.models import ModelVersion, Snapshot
from annotations.metrics import Metrics
from ml_worker.evaluation.metrics import summarize_scores
from ml_worker.evaluation.scores import PhotoScore, score_photo
from ml_worker.inference.predictor import TIMED_PHOTO_COUNT, Predictor
from ml_worker.jobs.image_sources import StoredImageSource, load_example
from ml_worker.jobs.predictors import load_predictor
from ml_worker.parallel import parallel_map
from ml_worker.types import ProgressCallback

INSERT_BATCH_SIZE = 200


@dataclass
class VersionEvaluation:
    version: ModelVersion
    predictor: Predictor
    scores: list[PhotoScore] = field(default_factory=list)
    # Excludes labels accepted unchanged from a pre-fill: they favor the model that drew them, and its descendants.
    independent_scores: list[PhotoScore] = field(default_factory=list)
    results: list[PhotoResult] = field(default_factory=list)
    timed_sources: list[StoredImageSource] = field(default_factory=list)

    def compute_metrics(self, with_timing: bool = True) -> Metrics:
        if not self.scores:
            return {"photos": 0}
        metrics = summarize_scores(self.scores, self.predictor.scheme)
        metrics["accepted_unchanged"] = len(self.scores) - len(self.independent_scores)
        if with_timing:
            metrics["seconds_per_photo"] = self.predictor.measure_seconds_per_photo(self.timed_sources)
        return metrics

    def store_results(self) -> None:
        for result in self.results:
            result.version = self.version
        PhotoResult.objects.bulk_create(
            self.results,
            batch_size=INSERT_BATCH_SIZE,
            update_conflicts=True,
            update_fields=["regions", "tag", "quality"],
            unique_fields=["version", "annotation"],
        )


def evaluate_versions(
    versions: Sequence[ModelVersion], snapshot: Snapshot, split: str, report_progress: ProgressCallback
) -> list[VersionEvaluation]:
    """Score every version on the photos of `split` that none of them trained on."""
    evaluations = [VersionEvaluation(version, load_predictor(version)) for version in versions]
    predictors = [evaluation.predictor for evaluation in evaluations]
    total = len(snapshot.splits[split])

    def iterate_held_out() -> Iterator[Annotation]:
        for index, annotation in enumerate(iterate_annotations(snapshot, split)):
            report_progress(index / total, f"Evaluating {split} photo {index + 1:,} of {total:,}")
            photo = annotation.photo
            example = load_example(annotation)
            if annotation.origin != Origin.BULK and all(
                predictor.can_evaluate(example) and not predictor.has_trained_on(photo.sha256, photo.perceptual_hash)
                for predictor in predictors
            ):
                yield annotation

    def score_annotation(annotation: Annotation) -> list[tuple[PhotoScore, PhotoResult]]:
        example = load_example(annotation)
        pairs = []
        for predictor in predictors:
            prediction = predictor.predict(example.image_source)
            score = score_photo(example, prediction, predictor.scheme)
            result = PhotoResult(
                annotation_id=annotation.pk,
                regions=serialize_regions(prediction.regions),
                tag=prediction.tag,
                quality=score.quality,
            )
            pairs.append((score, result))
        return pairs

    for annotation, pairs in parallel_map(score_annotation, iterate_held_out()):
        is_independent = not is_unchanged_prefill(annotation)
        for evaluation, (score, result) in zip(evaluations, pairs, strict=True):
            evaluation.scores.append(score)
            evaluation.results.append(result)
            if is_independent:
                evaluation.independent_scores.append(score)
            if len(evaluation.timed_sources) < TIMED_PHOTO_COUNT:
                evaluation.timed_sources.append(StoredImageSource(annotation.photo))
    return evaluations


def is_unchanged_prefill(annotation: Annotation) -> bool:
    """An imported suggestion has no version, so accepting it favors no model."""
    return (
        annotation.unchanged and Proposal.objects.filter(pk=annotation.proposal_id or 0, version__isnull=False).exists()
    )
