"""Deletes expired derived data. docs/operating.md states the retention rules."""

import shutil
from collections import Counter
from collections.abc import Iterator
from datetime import datetime, timedelta
from itertools import batched

from django.conf import settings
from django.contrib.sessions.models import Session
from django.core.files.storage import default_storage
from django.db import transaction
from django.db.models import Exists, OuterRef, Q
from django.utils import timezone

from annotations.activity.services import log_event
from annotations.core import storage
from annotations.jobs.models import Job, Worker
from annotations.labelling.models import Annotation, Draft, Proposal, WorkItem
from annotations.learning.models import ModelVersion, Stage
from annotations.learning.weights import get_weights_path
from annotations.photos import files
from annotations.photos.models import Photo
from annotations.projects.models import Project
from annotations.projects.services import lock_project

RETENTION_PERIOD = timedelta(days=30)
RETAINED_VERSION_COUNT = 3  # Of each family's retired versions, and of its candidates.
DELETE_BATCH_SIZE = 500


def prune_expired_data() -> dict[str, int]:
    cutoff = timezone.now() - RETENTION_PERIOD
    Worker.objects.filter(last_heartbeat_at__lt=cutoff).delete()
    Session.objects.filter(expire_date__lt=timezone.now()).delete()
    _clear_scratch(cutoff)
    return {
        "weights": sum(_prune_weights(project, cutoff) for project in Project.objects.all()),
        "features": _prune_features(cutoff),
        "proposals": _prune_proposals(cutoff),
        "exports": _prune_exports(cutoff),
    }


def _get_prunable_versions(project: Project, cutoff: datetime) -> Iterator[ModelVersion]:
    def get_last_use_time(version: ModelVersion) -> datetime:
        return max([version.created_at, *(entry.created_at for entry in version.publications.all())])

    versions = project.versions.filter(pruned=False).exclude(Q(stage=Stage.PUBLISHED) | Q(number=0))
    version_counts: Counter[tuple[str, str]] = Counter()
    for version in sorted(versions.prefetch_related("publications"), key=get_last_use_time, reverse=True):
        version_counts[version.family, version.stage] += 1
        if (
            version_counts[version.family, version.stage] > RETAINED_VERSION_COUNT
            and get_last_use_time(version) < cutoff
        ):
            yield version


def _prune_weights(project: Project, cutoff: datetime) -> int:
    with transaction.atomic():
        lock_project(project.pk)  # Publishing takes this lock too.
        prunable = list(_get_prunable_versions(project, cutoff))
        for version in prunable:
            project.versions.filter(pk=version.pk).update(pruned=True)
            version.results.all().delete()
            log_event(project, None, "deletion", f"Pruned the weights of {version.name}.")
    for version in prunable:
        if not ModelVersion.objects.filter(weights_sha256=version.weights_sha256, pruned=False).exists():
            default_storage.delete(get_weights_path(version.weights_sha256))
    return len(prunable)


def _prune_features(cutoff: datetime) -> int:
    """Delete the derived files of photos that every project has removed. Restoring a photo regenerates them."""
    retained_photos = Photo.objects.filter(
        Q(item__removed_at=None) | Q(item__removed_at__gte=cutoff), sha256=OuterRef("photo__sha256")
    )
    expired_items = WorkItem.objects.filter(~Exists(retained_photos), removed_at__lt=cutoff).exclude(
        prefill_signature=""
    )
    expired_photos = list(expired_items.values_list("pk", "photo__sha256"))
    for pk, sha256 in expired_photos:
        WorkItem.objects.filter(pk=pk).update(prefill_signature="")
        storage.delete_directory(files.get_derived_path(sha256, ""))
    return len(expired_photos)


def _prune_proposals(cutoff: datetime) -> int:
    """Delete superseded proposals that no annotation, draft or work item refers to."""
    newer_proposals = Proposal.objects.filter(
        photo=OuterRef("photo"),
        version__family=OuterRef("version__family"),
        pk__gt=OuterRef("pk"),
        created_at__lt=cutoff,
    )
    prunable = Proposal.objects.filter(
        Exists(newer_proposals),
        ~Exists(Annotation.objects.filter(proposal=OuterRef("pk"))),
        ~Exists(Draft.objects.filter(photo=OuterRef("photo"))),
        ~Exists(WorkItem.objects.filter(proposal=OuterRef("pk"))),
    )
    ids = list(prunable.values_list("pk", flat=True))
    for batch in batched(ids, DELETE_BATCH_SIZE, strict=False):
        Proposal.objects.filter(pk__in=batch).only("pk").delete()
    return len(ids)


def _prune_exports(cutoff: datetime) -> int:
    """Delete export archives. Exporting the same snapshot again reproduces them."""
    jobs = list(Job.objects.filter(kind="export", finished_at__lt=cutoff, result__has_key="file"))
    for job in jobs:
        name = job.result.pop("file")
        Job.objects.filter(pk=job.pk).update(result=job.result, message=f"{job.message} Its zip has been pruned.")
        if not Job.objects.filter(
            Q(result__has_key="file") | Q(state__in=Job.ACTIVE), deduplication_key=job.deduplication_key
        ).exists():
            default_storage.delete(name)
    return len(jobs)


def _clear_scratch(cutoff: datetime) -> None:
    in_use = {
        f"weights-{sha256}"
        for sha256 in ModelVersion.objects.filter(stage=Stage.PUBLISHED).values_list("weights_sha256", flat=True)
    }
    for directory in (*settings.GUSSET_SCRATCH.glob("weights-*"), *settings.GUSSET_SCRATCH.glob("training-*")):
        if directory.is_dir() and directory.name not in in_use and directory.stat().st_mtime < cutoff.timestamp():
            shutil.rmtree(directory, ignore_errors=True)
