"""Applies other directory levels to the photos of an earlier import. Their element quantities follow them."""

from django.db import transaction

from annotations.accounts.models import User
from annotations.jobs.models import Job
from annotations.projects.services import lock_project
from annotations.reports.quantities import AssetKey, AssetMove, move_quantities, plan_quantity_moves
from annotations.transfers.asset_levels import (
    AssetCollector,
    AssetSummary,
    log_corrections,
    replace_derived_metadata,
    save_corrections,
)
from annotations.transfers.models import ImportedPhoto


@transaction.atomic
def correct_asset_levels(job: Job, path_pattern: str, user: User, is_preview: bool) -> tuple[int, AssetSummary]:
    """Apply `path_pattern` to the photos that `job` imported. Return the number that change, and the summary."""
    lock_project(job.project_id)
    imported_photos = ImportedPhoto.objects.filter(job=job)
    collector = AssetCollector(path_pattern, imported_photos.values_list("directory", flat=True).distinct())
    changed_photos = []
    photo_moves = []
    for imported_photo in imported_photos.select_related("photo").order_by("pk").iterator():
        photo = imported_photo.photo
        previous_key = AssetKey.from_instance(photo)
        if replace_derived_metadata(imported_photo, collector.add_photo(imported_photo.directory, photo.name)):
            changed_photos.append(imported_photo)
            photo_moves.append(AssetMove(photo.pk, previous_key, AssetKey.from_instance(photo)))
    if changed_photos and not is_preview:
        move_quantities(plan_quantity_moves(job.project, photo_moves))
        save_corrections(changed_photos)
        log_corrections(job, user, len(changed_photos))
    return len(changed_photos), collector.build_summary()
