"""Scores unlabeled photos from their stored features, and orders the queue."""

from collections.abc import Iterable
from typing import Any, TypedDict

import numpy as np
from django.db.models import QuerySet

from annotations.labelling.models import Annotation, State, WorkItem
from annotations.labelling.proposals import update_unlabeled_items
from annotations.labelling.selectors import get_work_items
from annotations.learning.models import ModelVersion
from annotations.projects.models import Project, QueueOrder
from annotations.schemes import Scheme
from ml_worker.active_learning.ranking import LabeledPool, UnlabeledPool, rank_by_informativeness, rank_by_uncertainty
from ml_worker.active_learning.uncertainty import compute_critical_probability, compute_uncertainty
from ml_worker.features.encoding import EMBEDDING_SIZE
from ml_worker.jobs.image_sources import StoredImageSource, catch_file_errors
from ml_worker.jobs.predictors import load_predictor
from ml_worker.parallel import parallel_map
from ml_worker.types import Prediction

MAX_HISTORY_LENGTH = 500
POOL_FIELDS = (
    "pk",
    "photo__name",
    "embedding",
    "uncertainty",
    "critical_probability",
    "quality_issue",
    "photo__split",
    "random_key",
)


class ModelScores(TypedDict):
    """The fields of a `WorkItem` that depend on the version that scored it."""

    uncertainty: float | None
    critical_probability: float
    scored_version_id: int


def compute_model_scores(prediction: Prediction | None, version: ModelVersion | None, scheme: Scheme) -> ModelScores:
    return ModelScores(
        uncertainty=compute_uncertainty(prediction) if prediction else None,
        critical_probability=compute_critical_probability(prediction, scheme) if prediction else 0.0,
        scored_version_id=version.pk if version else 0,
    )


def rescore_items(items: Iterable[WorkItem], version: ModelVersion) -> None:
    """Store `version`'s scores for unlabeled `items`. An unreadable photo counts as scored, with no uncertainty."""
    predictor = load_predictor(version)

    @catch_file_errors
    def predict_maps(item: WorkItem) -> Prediction:
        return predictor.predict_maps(StoredImageSource(item.photo))

    rows = []
    for item, result in parallel_map(predict_maps, items):
        scores = compute_model_scores(None if isinstance(result, Exception) else result, version, predictor.scheme)
        rows.append((item.pk, *scores.values()))
    update_unlabeled_items(("uncertainty", "critical_probability", "scored_version_id"), rows)


def rank_queue(project: Project) -> None:
    """Store the priority and the reason of every unlabeled photo that has an embedding."""
    items = get_work_items(project).exclude(embedding=None).order_by("pk")
    if not (rows := list(items.filter(state=State.UNLABELLED).values_list(*POOL_FIELDS))):
        return
    columns = dict(zip(POOL_FIELDS, zip(*rows, strict=True), strict=True))
    pool = UnlabeledPool(
        names=columns["photo__name"],
        embeddings=_stack_embeddings(columns["embedding"]),
        uncertainties=np.array(columns["uncertainty"], float),
        critical_probabilities=np.array(columns["critical_probability"]),
        quality_issues=np.array(columns["quality_issue"]),
        is_held_out=np.array(columns["photo__split"]) != "train",
        random_keys=np.array(columns["random_key"]),
    )
    rank_pool = rank_by_uncertainty if project.queue_order == QueueOrder.UNCERTAINTY else rank_by_informativeness
    priorities, reasons = rank_pool(pool, _load_labeled_pool(project, items.exclude(state=State.UNLABELLED)))
    update_unlabeled_items(("priority", "reason"), zip(columns["pk"], priorities.tolist(), reasons, strict=True))


def _stack_embeddings(buffers: Iterable[Any]) -> np.ndarray:
    return np.frombuffer(b"".join(buffers), np.float16).reshape(-1, EMBEDDING_SIZE).astype(np.float32)


def _load_labeled_pool(project: Project, items: QuerySet[WorkItem]) -> LabeledPool:
    rows = list(items.values_list("embedding", "photo__split"))
    corrections = Annotation.objects.filter(
        photo__project=project,
        photo__split="train",
        proposal__version__family=project.prefill_family,
        corrected_fraction__isnull=False,
    ).order_by("-id")
    history = corrections.values_list("proposal__uncertainty", "corrected_fraction")[:MAX_HISTORY_LENGTH]
    return LabeledPool(
        embeddings=_stack_embeddings(embedding for embedding, _ in rows),
        is_training=np.array([split == "train" for _, split in rows], bool),
        correction_history=list(history),  # type: ignore[arg-type]
        critical_name=project.scheme.critical_name,
        correction_subject="the photo" if project.scheme.has_regions else "photos like this",
    )
