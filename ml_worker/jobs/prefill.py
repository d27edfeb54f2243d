"""The pre-fill job: scores and orders the queue, and stores proposals and click maps."""

import math
import time
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
from django.db.models import QuerySet
from django.db.models.functions import Mod
from django.utils import timezone
from PIL import Image

from annotations.core import storage
from annotations.formats.image_io import encode_png
from annotations.geometry.regions import serialize_regions
from annotations.jobs.base import JobPayload, JobRunner
from annotations.jobs.runner import JobContext, RequeueJob
from annotations.jobs.workers import count_workers
from annotations.labelling.models import Proposal, State, WorkItem
from annotations.labelling.proposals import store_proposals
from annotations.labelling.queue import get_queue_ordering
from annotations.labelling.selectors import get_items_to_prefill, get_items_to_score, get_prefill_signature
from annotations.learning.models import ModelVersion
from annotations.learning.versions import get_prefill_versions
from annotations.photos import files
from annotations.photos.models import Photo
from annotations.projects.models import Project
from ml_worker.active_learning.image_quality import detect_quality_issue
from ml_worker.active_learning.uncertainty import compute_uncertainty, compute_uncertainty_map
from ml_worker.features.encoding import select_encoder
from ml_worker.inference.predictor import Predictor
from ml_worker.interactive.click_maps import create_click_maps, serialize_click_maps
from ml_worker.jobs.image_sources import StoredImageSource, catch_file_errors
from ml_worker.jobs.predictors import load_predictor
from ml_worker.jobs.ranking import compute_model_scores, rank_queue, rescore_items
from ml_worker.parallel import get_worker_count, parallel_map
from ml_worker.types import Prediction

TIME_SLICE_SECONDS = 30
SCORE_BATCH_SIZE = 128
REQUESTS_PER_THREAD = 2
MAX_EXCLUDED_ID_COUNT = 500  # Bounds the size of the query that excludes photos in progress.
TAG_DECIMALS = 4


class PrefillPayload(JobPayload):
    part: int = 0  # The partition of the photos that this job starts with.
    unseen_only: bool = False


@dataclass(frozen=True)
class PrefillRequest:
    photo: Photo
    project: Project
    predictors: dict[ModelVersion, Predictor]  # The first one's proposal is the pre-fill.
    signature: str


class PrefillTimeSlice:
    """One attempt of the job. A worker's attempt expires, so that other projects' jobs can run."""

    def __init__(self, context: JobContext, payload: PrefillPayload) -> None:
        self.context = context
        self.payload = payload
        self.deadline = math.inf if context.job.inline else time.monotonic() + TIME_SLICE_SECONDS
        self.photo_count: int = context.job.result.get("photos", 0)

    @property
    def is_expired(self) -> bool:
        return time.monotonic() > self.deadline

    def load_project(self) -> Project:
        """Query the project again, because its versions and its pre-fill family can change during the job."""
        return Project.objects.get(pk=self.context.job.project_id)

    def get_pending_items(self) -> QuerySet[WorkItem]:
        return get_items_to_prefill(self.load_project(), self.payload.unseen_only)

    def score_items(self) -> bool:
        """Return whether there were photos to score and all of them were scored."""
        total_count = get_items_to_score(self.load_project()).count()
        scored_count = 0
        while not self.is_expired:
            project = self.load_project()
            if not (batch := self._select_batch(get_items_to_score(project), SCORE_BATCH_SIZE)):
                break
            self.prefill_items(leased_only=True)
            message = f"Scoring: {max(total_count - scored_count, len(batch)):,} photos to go"
            self.context.report_progress(min(scored_count / max(total_count, 1), 1), message)
            rescore_items(batch, get_prefill_versions(project)[0])
            scored_count += len(batch)
        return scored_count > 0 and not self.is_expired

    def prefill_items(self, leased_only: bool = False) -> None:
        total_count = 0 if leased_only else self.photo_count + self.get_pending_items().count()
        for request, result in parallel_map(_predict_photo, self._iterate_requests(leased_only)):
            if isinstance(result, Exception):
                self.context.log(f"{request.photo.name} could not be pre-filled: {result}")
                result = [], {}
            store_proposals(request.photo, request.signature, *result)
            self.photo_count += 1
            if total_count:
                message = f"{self.photo_count:,} of {max(total_count, self.photo_count):,} photos"
                self.context.report_progress(min(self.photo_count / total_count, 1), message)

    def _select_batch(self, items: QuerySet[WorkItem], count: int) -> list[WorkItem]:
        """Take from this job's partition and, once that is empty, from the end of the other partitions."""
        items = (items if items.ordered else items.order_by("pk")).select_related("photo")
        partition = items.alias(part=Mod("pk", max(count_workers("prefill"), 1))).filter(part=self.payload.part)
        return list(partition[:count]) or list(items.reverse()[:count])

    def _iterate_requests(self, leased_only: bool) -> Iterator[PrefillRequest]:
        """Yield leased photos first, then the front of the queue, then the rest."""
        requested_ids: set[int] = set()
        batch_size = REQUESTS_PER_THREAD * get_worker_count()
        while not self.is_expired and len(requested_ids) < MAX_EXCLUDED_ID_COUNT:
            project = self.load_project()
            pending = self.get_pending_items().exclude(pk__in=sorted(requested_ids))
            signature = get_prefill_signature(project)
            leased = pending.filter(lease_owner__isnull=False, lease_expires_at__gt=timezone.now())
            batch = list(leased.select_related("photo")[:batch_size])
            if not (batch or leased_only):
                queue = pending.filter(state=State.UNLABELLED).order_by(*get_queue_ordering(project))
                batch = self._select_batch(queue, batch_size) or self._select_batch(pending, batch_size)
            if not batch:
                return
            predictors = {version: load_predictor(version) for version in get_prefill_versions(project)}
            for item in batch:
                requested_ids.add(item.pk)
                yield PrefillRequest(item.photo, project, predictors, signature)


class PrefillJob(JobRunner[PrefillPayload]):
    payload_class = PrefillPayload

    def run(self) -> dict[str, Any]:
        time_slice = PrefillTimeSlice(self.context, self.payload)
        # Scoring before polygonization is worthwhile only for models that read stored features.
        versions = get_prefill_versions(time_slice.load_project())
        is_scoring_cheap = all(version.capabilities.uses_shared_features for version in versions)
        if is_scoring_cheap and time_slice.score_items() and time_slice.get_pending_items().exists():
            rank_queue(time_slice.load_project())
        has_new_photos = time_slice.get_pending_items().filter(prefill_signature="").exists()
        while not time_slice.is_expired and time_slice.get_pending_items().exists():
            time_slice.prefill_items()
        time_slice.score_items()
        if has_new_photos or not time_slice.is_expired:
            rank_queue(time_slice.load_project())
        photo_count = time_slice.photo_count
        if time_slice.is_expired:
            self.context.update(result={"photos": photo_count})
            raise RequeueJob
        summary = f"{photo_count:,} photos pre-filled." if photo_count else "The queue is ranked."
        return {"photos": photo_count, "summary": summary}


@catch_file_errors
def _predict_photo(request: PrefillRequest) -> tuple[list[Proposal], dict[str, Any]]:
    """Return the photo's proposals and the new field values of its work item, and store its click maps."""
    image_source = StoredImageSource(request.photo)
    scheme = request.project.scheme
    predictions: dict[str, Prediction] = {}
    for version in sorted(request.predictors, key=lambda version: version.capabilities.grader_family is not None):
        grades = predictions.get(version.capabilities.grader_family or "")
        predictions[version.family] = request.predictors[version].predict(image_source, grades)
    # The segmenter is first in this order. The click decoder was trained on its tokens and probabilities.
    versions = sorted(request.predictors, key=lambda version: version.model_spec.order)
    features = image_source.get_features(select_encoder(request.predictors[version].model for version in versions))
    if scheme.has_regions:
        candidates = (predictions[version.family].probabilities for version in versions)
        probabilities = next((candidate for candidate in candidates if candidate is not None), None)
        click_maps = serialize_click_maps(create_click_maps(features, probabilities))
        storage.write_file(files.get_click_maps_path(request.photo), click_maps)
        files.ensure_preview(request.photo)
    primary_version = next(iter(request.predictors), None)
    primary_prediction = predictions[primary_version.family] if primary_version else None
    item_fields = {
        **compute_model_scores(primary_prediction, primary_version, scheme),
        "quality_issue": detect_quality_issue(features.thumbnail),
        "embedding": features.compute_embedding().tobytes(),
    }
    proposals = [_build_proposal(request.photo, version, predictions[version.family]) for version in request.predictors]
    return proposals, item_fields


def _build_proposal(photo: Photo, version: ModelVersion, prediction: Prediction) -> Proposal:
    return Proposal(
        photo=photo,
        version=version,
        regions=serialize_regions(prediction.regions),
        tags=None if prediction.tags is None else prediction.tags.astype(float).round(TAG_DECIMALS).tolist(),
        uncertainty=compute_uncertainty(prediction),
        heat_map=_encode_map(prediction.heatmap),
        uncertainty_map=_encode_map(compute_uncertainty_map(prediction)),
    )


def _encode_map(values: np.ndarray | None) -> bytes | None:
    """Encode values in [0, 1] as a grayscale PNG."""
    return None if values is None else encode_png(Image.fromarray((values * 255).round().astype(np.uint8)))
