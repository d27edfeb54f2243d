"""Storing proposals. Drafts and annotations are never modified here."""

from collections.abc import Iterable, Mapping, Sequence
from itertools import batched
from typing import Any

from django.db import connection, transaction

from annotations.geometry.regions import Region, Size, compute_area_fractions, deserialize_regions
from annotations.labelling.models import IMPORTED, Proposal, State, WorkItem
from annotations.labelling.selectors import get_current_proposals, lock_work_item
from annotations.photos.models import Photo

UPDATE_BATCH_SIZE = 500  # Short transactions let users' saves acquire SQLite's write lock.


def get_max_severity(regions: Sequence[Region], tag: int | None) -> int:
    return tag or max((region.label for region in regions), default=0)


def update_item_summary(item: WorkItem, regions: Sequence[Region], tag: int | None, size: Size) -> None:
    """Set the fields by which the photo browser describes, filters and sorts `item`."""
    area_fractions = compute_area_fractions(regions, size)
    item.max_severity = get_max_severity(regions, tag)
    item.max_severity_fraction = area_fractions.get(item.max_severity, 0)
    item.area_fraction = sum(area_fractions.values())


def set_item_proposal(item: WorkItem, proposal: Proposal) -> None:
    """Make `proposal` the pre-fill of `item`. The caller saves `item`."""
    item.proposal = proposal
    if item.state == State.UNLABELLED:
        update_item_summary(item, deserialize_regions(proposal.regions), proposal.tag, proposal.photo.size)


@transaction.atomic
def store_proposals(
    photo: Photo, signature: str, proposals: Sequence[Proposal], item_fields: Mapping[str, Any]
) -> None:
    """Store `proposals`, the first as the pre-fill, unless the photo already has `signature`.

    `item_fields` are set on the work item.
    """
    item = lock_work_item(photo)
    if item.prefill_signature == signature:
        return
    item.prefill_signature = signature
    for name, value in item_fields.items():
        setattr(item, name, value)
    newest_by_family = {proposal.family: proposal for proposal in get_current_proposals(photo)}
    stored_proposals = [
        _save_unless_duplicate(proposal, newest_by_family.get(proposal.family)) for proposal in proposals
    ]
    if stored_proposals:
        if not (item.proposal and item.proposal.family == IMPORTED):
            set_item_proposal(item, stored_proposals[0])
        if item.state == State.UNLABELLED:
            item.priority = max(item.priority, 0)  # Ahead of photos with no pre-fill, until all are ranked.
    item.save()


def _save_unless_duplicate(proposal: Proposal, newest: Proposal | None) -> Proposal:
    if newest and (newest.version_id, newest.regions) == (proposal.version_id, proposal.regions):
        return newest
    proposal.save()
    return proposal


def update_unlabeled_items(fields: Sequence[str], rows: Iterable[Sequence[Any]]) -> None:
    """Update `fields` of the items that are still unlabeled. Each row is a photo id followed by its values.

    Uses raw SQL, because `bulk_update` takes minutes for 100,000 rows.
    """
    assignments = ", ".join(f"{field} = %s" for field in fields)
    statement = f"UPDATE {WorkItem._meta.db_table} SET {assignments} WHERE photo_id = %s AND state = %s"
    parameters = [(*values, pk, State.UNLABELLED.value) for pk, *values in sorted(map(tuple, rows))]
    for batch in batched(parameters, UPDATE_BATCH_SIZE, strict=False):
        with transaction.atomic(), connection.cursor() as cursor:
            cursor.executemany(statement, batch)
