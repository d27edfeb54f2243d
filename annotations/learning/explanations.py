"""The stored visualization of one version's prediction for one photo. `ml_worker.jobs.explain` renders it."""

import json
from typing import Any, TypedDict

from django.core.files.storage import default_storage

from annotations.accounts.models import User
from annotations.core import storage
from annotations.exceptions import GussetError
from annotations.jobs.models import Job, JobState
from annotations.jobs.services import enqueue_job
from annotations.learning.models import ModelVersion
from annotations.learning.payloads import ExplainPayload
from annotations.learning.versions import require_weights
from annotations.photos import files
from annotations.photos.models import Photo


class ExplanationDocument(TypedDict):
    stages: list[dict[str, str]]  # A "title" and a "picture", which is a data URL.
    elbow: list[tuple[int, float]]  # Cluster count and inertia.
    clusters: int | None
    regions: list[dict[str, Any]]
    tags: list[float] | None


def get_explanation_path(version: ModelVersion, photo: Photo) -> str:
    return files.get_derived_path(photo.sha256, f"explanation-{version.pk}.json")


def get_or_request_explanation(version: ModelVersion, photo: Photo, user: User) -> ExplanationDocument | Job:
    """Return the stored explanation, or else its active or failed job."""
    if not version.model_spec.is_explainable:
        raise GussetError(f"{version.name} has no stages to show.")
    if default_storage.exists(path := get_explanation_path(version, photo)):
        return json.loads(storage.read_file(path))
    key = f"explain:{version.pk}:{photo.pk}"
    payload = ExplainPayload(version_id=require_weights(version).pk, photo_id=photo.pk)
    job = version.project.jobs.filter(deduplication_key=key).first()
    if job and job.state not in (JobState.DONE, JobState.CANCELLED):
        return job
    return enqueue_job("explain", version.project, payload.to_json(), key, user)
