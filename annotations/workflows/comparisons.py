"""Requests comparisons of versions, and orders their results. `ml_worker.jobs.compare` scores them."""

from collections import defaultdict
from collections.abc import Collection, Sequence

from django.db.models import QuerySet

from annotations.accounts.models import User
from annotations.exceptions import GussetError
from annotations.jobs.models import Job
from annotations.jobs.services import enqueue_job
from annotations.labelling.models import PhotoResult
from annotations.labelling.snapshots import create_snapshot
from annotations.learning.models import ModelVersion
from annotations.learning.payloads import ComparePayload
from annotations.learning.versions import require_weights
from annotations.projects.models import Project

MAX_COMPARED_VERSIONS = 8


def build_comparison_payload(project: Project, version_ids: Collection[int]) -> ComparePayload:
    versions = [require_weights(version) for version in project.versions.filter(pk__in=version_ids).order_by("id")]
    if len(versions) != len(set(version_ids)) or not 1 <= len(versions) <= MAX_COMPARED_VERSIONS:
        raise GussetError(f"Choose between 1 and {MAX_COMPARED_VERSIONS} of this project's versions.")
    snapshot = create_snapshot(project)
    if not snapshot.splits["val"]:
        raise GussetError("No val photo is approved yet, so there is nothing to compare them on.")
    return ComparePayload(version_ids=[version.pk for version in versions], snapshot_id=snapshot.pk)


def request_comparison(project: Project, version_ids: Collection[int], user: User) -> Job:
    return enqueue_job("compare", project, build_comparison_payload(project, version_ids).to_json(), user=user)


def get_results_by_quality(version: ModelVersion) -> QuerySet[PhotoResult]:
    """Return the version's per-photo results, worst first."""
    return version.results.select_related("annotation__photo").order_by("quality", "annotation_id")


def sort_annotations_by_quality(job: Job, versions: Sequence[ModelVersion]) -> list[int]:
    """Return the ids of the annotations that `job` compared, by ascending mean quality over `versions`."""
    compared_ids = set(job.result.get("annotations", ()))
    totals = defaultdict[int, float](float)
    for annotation_id, quality in PhotoResult.objects.filter(version__in=versions).values_list("annotation", "quality"):
        if annotation_id in compared_ids:
            totals[annotation_id] += quality
    return sorted(totals, key=lambda annotation_id: (totals[annotation_id], annotation_id))
