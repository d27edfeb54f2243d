"""Queries over work items and proposals."""

from dataclasses import dataclass

from django.db.models import Q, QuerySet

from annotations.jobs.models import Job, JobState
from annotations.jobs.workers import count_workers
from annotations.labelling.models import IMPORTED, Proposal, State, WorkItem
from annotations.learning.versions import get_prefill_versions, get_published_versions
from annotations.photos.models import Photo
from annotations.projects.models import Project

# Change this with the format of click maps or with the pretrained encoder: every photo is then pre-filled again.
PREFILL_FORMAT_PREFIX = "2/"


def get_work_items(project: Project) -> QuerySet[WorkItem]:
    """Return the work items of the photos that have not been removed."""
    return WorkItem.objects.filter(project=project, removed_at=None)


def lock_work_item(photo: Photo, *field_names: str) -> WorkItem:
    """Lock and return the photo's work item, loading only `field_names` if given. Every write of labels does this."""
    return WorkItem.objects.select_for_update().only(*field_names).get(pk=photo.pk)


def get_prefill_signature(project: Project) -> str:
    """Return a string that changes whenever the versions that pre-fill do."""
    version_ids = sorted(version.pk for version in get_prefill_versions(project))
    return f"{PREFILL_FORMAT_PREFIX}{project.prefill_family}:{','.join(map(str, version_ids))}"


def get_items_to_prefill(project: Project, unseen_only: bool = False) -> QuerySet[WorkItem]:
    """Return the items that lack a pre-fill in the current format, and unlabeled ones whose pre-fill is outdated.

    With `unseen_only`, return only unlabeled items that were never pre-filled.
    """
    is_new = Q(prefill_signature="")
    has_current_format = Q(prefill_signature__startswith=PREFILL_FORMAT_PREFIX)
    is_outdated = Q(state=State.UNLABELLED) & ~Q(prefill_signature=get_prefill_signature(project))
    return get_work_items(project).filter(is_outdated & is_new if unseen_only else is_outdated | ~has_current_format)


def get_items_to_score(project: Project) -> QuerySet[WorkItem]:
    """Return the unlabeled items that have an embedding, and that the pre-fill version has not scored."""
    versions = get_prefill_versions(project)
    embedded_items = get_work_items(project).filter(state=State.UNLABELLED, embedding__isnull=False)
    return embedded_items.exclude(scored_version_id=versions[0].pk) if versions else embedded_items.none()


def get_current_proposals(photo: Photo) -> list[Proposal]:
    """Return the newest proposal of each model family, the pre-fill first."""
    proposals = photo.proposals.select_related("version").defer("version__metrics", "version__test_metrics")
    newest_by_family = {proposal.family: proposal for proposal in proposals.order_by("id")}
    return sorted(
        newest_by_family.values(),
        key=lambda proposal: (proposal.family != IMPORTED, proposal.family != photo.project.prefill_family),
    )


@dataclass(frozen=True)
class PrefillStatus:
    waiting: int
    job: Job | None
    explanation: str


def get_prefill_status(project: Project, waiting: int) -> PrefillStatus:
    jobs = project.jobs.filter(kind="prefill")
    job = jobs.filter(state=JobState.RUNNING).first() or jobs.first()
    return PrefillStatus(waiting, job, get_prefill_status_message(project, job))


def get_prefill_status_message(project: Project, job: Job | None) -> str:
    if not get_published_versions(project):
        return "This project has no published model yet. Label some photos, then train one."
    if job and job.state == JobState.FAILED:
        return f"Pre-filling failed. {job.error}"
    if not (job and job.inline and job.is_active) and not count_workers("prefill"):
        return "Pre-filling is waiting for a worker, and none is running. You can draw by hand meanwhile."
    if job and job.state == JobState.RUNNING:
        return "The worker is pre-filling photos."
    if job and job.state == JobState.QUEUED:
        return "Pre-filling is waiting for a worker to finish another job."
    return "Pre-filling was stopped. An engineer can start it again from the Jobs page."


def count_training_photos(project: Project) -> int:
    return get_work_items(project).filter(approved_annotation__isnull=False, photo__split="train").count()
