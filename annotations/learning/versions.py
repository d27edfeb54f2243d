"""Selects and publishes model versions."""

from collections.abc import Mapping

from django.db import transaction

from annotations.accounts.models import User
from annotations.activity.models import Action
from annotations.activity.services import log_event
from annotations.exceptions import ConflictError, GussetError
from annotations.jobs.services import enqueue_job
from annotations.jobs.workers import count_workers
from annotations.learning.models import ModelVersion, Stage
from annotations.learning.registry import resolve_model_spec
from annotations.projects.models import Project
from annotations.projects.services import lock_project


def get_published_versions(project: Project) -> dict[str, ModelVersion]:
    """Return the published version of each family that has one."""
    return {version.family: version for version in project.versions.filter(stage=Stage.PUBLISHED).order_by("id")}


def resolve_version(project: Project, name: str | None) -> ModelVersion:
    """Return the version with the id `name`, or else the family's published version, or else its newest."""
    if name and name.isdecimal():
        if version := project.versions.filter(pk=int(name)).first():
            return version
        raise GussetError(f'"{project}" has no version {name}. `gusset models` lists them.')
    spec = resolve_model_spec(project.scheme, name or project.prefill_family)
    if version := get_published_versions(project).get(spec.key) or project.versions.filter(family=spec.key).first():
        return version
    raise GussetError(f'"{project}" has no {spec.title} version yet. Train one first.')


def require_weights(version: ModelVersion) -> ModelVersion:
    if version.pruned:
        raise GussetError(f"The weights of {version.name} have been pruned. Train it again from its settings.")
    return version


def get_prefill_versions(project: Project) -> list[ModelVersion]:
    """Return the version that pre-fills, followed by the alternatives that are cheap to run as well."""
    return _select_prefill_versions(get_published_versions(project), project.prefill_family)


def _select_prefill_versions(published: Mapping[str, ModelVersion], prefill_family: str) -> list[ModelVersion]:
    others = [version for family, version in published.items() if family != prefill_family]
    others.sort(key=lambda version: version.model_spec.order)
    alternatives = [version for version in others if version.capabilities.uses_shared_features]
    if prefill_family in published:
        return [published[prefill_family], *alternatives]
    return alternatives or others[:1]


def get_baseline_version(candidate: ModelVersion) -> ModelVersion | None:
    """Return the version that `candidate` must beat to be published automatically.

    That is the version that pre-fills now if the candidate would take over from it, and else the published version
    of the candidate's family.
    """
    project = candidate.project
    published = get_published_versions(project)
    next_versions = _select_prefill_versions(published | {candidate.family: candidate}, project.prefill_family)
    if published and next_versions[0] is candidate:
        return _select_prefill_versions(published, project.prefill_family)[0]
    return published.get(candidate.family)


def request_prefill(project: Project) -> None:
    """Enqueue one pre-fill job per active pre-fill worker, and at least one."""
    enqueue_job("prefill", project, {}, key=f"prefill:{project.pk}")
    for part in range(1, count_workers("prefill")):
        enqueue_job("prefill", project, {"part": part}, key=f"prefill:{project.pk}:{part}")


@transaction.atomic
def publish_version(version: ModelVersion, user: User | None, reason: str) -> ModelVersion:
    """Replace the family's published version, and end its pin. `Project.prefill_family` doesn't change."""
    project = lock_project(version.project_id)
    version.refresh_from_db(fields=["stage", "pruned"])
    if require_weights(version).stage != Stage.PUBLISHED:
        project.versions.filter(family=version.family, stage=Stage.PUBLISHED).update(stage=Stage.RETIRED, pinned=False)
        version.stage = Stage.PUBLISHED
        version.save(update_fields=["stage"])
        _log_publication(version, user, reason)
        request_prefill(project)
    return version


def publish_manually(version: ModelVersion, user: User | None) -> ModelVersion:
    """`user` is None for a command."""
    verb = "Rolled back to" if version.stage == Stage.RETIRED else "Published"
    return publish_version(version, user, f"{verb} by hand{'' if user else ', from the command line'}.")


@transaction.atomic
def set_pinned(version: ModelVersion, pinned: bool, user: User | None) -> ModelVersion:
    """Pin or unpin a version. Pinning one that is not published raises ConflictError."""
    lock_project(version.project_id)
    version.refresh_from_db(fields=["stage", "pinned"])
    if pinned and version.stage != Stage.PUBLISHED:
        raise ConflictError(f"{version.name} is no longer published, so it was not pinned. Roll back to it first.")
    if version.pinned != pinned:
        version.pinned = pinned
        version.save(update_fields=["pinned"])
        _log_publication(version, user, "Pinned: no retraining replaces it." if pinned else "Unpinned.")
    return version


def _log_publication(version: ModelVersion, user: User | None, reason: str) -> None:
    version.publications.create(published_by=user, reason=reason)
    log_event(version.project, user, Action.PUBLISHING, f"{version.name}, {version.stage}. {reason}")
