"""Creating annotations and updating their work items."""

from collections.abc import Sequence
from typing import Any

from annotations.geometry.regions import Region, compute_area_fractions, serialize_regions
from annotations.labelling.models import Annotation, State, WorkItem
from annotations.labelling.proposals import get_max_severity, update_item_summary
from annotations.photos.models import Photo

CRITICAL_REVIEW_PRIORITY = 2  # Exceeds any disagreement, which is at most 1.


def build_annotation(photo: Photo, regions: Sequence[Region], tag: int | None, **fields: Any) -> Annotation:
    """Return an unsaved annotation with its derived fields. `fields` sets the others."""
    area_fractions = compute_area_fractions(regions, photo.size)
    return Annotation(
        photo=photo,
        regions=serialize_regions(regions),
        tag=tag,
        max_severity=get_max_severity(regions, tag),
        area_fractions={str(label): round(fraction, 6) for label, fraction in area_fractions.items()},
        **fields,
    )


def set_latest_annotation(
    item: WorkItem, annotation: Annotation, regions: Sequence[Region], disagreement: float = 0
) -> None:
    """Put `item` in the review queue with `annotation` as its latest. The caller locks and saves `item`.

    Args:
        regions: The annotation's regions, parsed.
        disagreement: With its proposal, from 0 to 1. Orders the review queue, after photos with a critical label.
    """
    proposed_regions = annotation.proposal.regions if annotation.proposal else ()
    labels = {region["label"] for region in (*annotation.regions, *proposed_regions)}
    has_critical_label = annotation.photo.project.scheme.critical_id in labels
    item.latest_annotation = annotation
    item.state = State.SUBMITTED
    item.priority = CRITICAL_REVIEW_PRIORITY * has_critical_label + disagreement
    item.lease_owner = item.lease_expires_at = item.assignee = None
    update_item_summary(item, regions, annotation.tag, annotation.photo.size)
