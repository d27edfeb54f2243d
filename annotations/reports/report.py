"""The content of a report, which the page, the PDF and the CSV all render."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from datetime import date, datetime
from functools import cached_property
from itertools import batched
from typing import Any

from django.db.models import Case, Count, F, Prefetch, Q, QuerySet, When, prefetch_related_objects
from django.db.models.functions import Coalesce
from django.utils import timezone

from annotations.geometry.regions import compute_area_fractions, deserialize_regions
from annotations.labelling.models import Annotation, WorkItem
from annotations.labelling.selectors import get_work_items
from annotations.photos.asset_metadata import ASSET_FIELDS
from annotations.photos.models import Photo
from annotations.projects.models import Project
from annotations.reports.models import Quantity
from annotations.schemes import NO_LABEL, Label

AREA_DISCLAIMER = (
    "Percentages are shares of a photo's pixels. They are not element quantities, and what was not photographed "
    "is not known to be in good condition."
)
QUERY_BATCH_SIZE = 200
REPORTED_SEVERITY = Coalesce("approved_annotation__max_severity", "max_severity")


@dataclass(frozen=True)
class ReportEntry:
    """One photo of a report."""

    photo: Photo
    regions: Sequence[Mapping[str, Any]]
    worst_label: Label | None
    area_fractions: list[tuple[Label, float]]  # Empty for tags, and for boxes, which have no area.
    drawn_by: str
    drawn_at: datetime
    approved_by: str
    approved_at: datetime | None
    warning: str  # Empty if an engineer has approved it.

    @property
    def is_critical(self) -> bool:
        return self.worst_label is not None and self.worst_label.critical

    @property
    def location_parts(self) -> list[str]:
        return [str(value) for name in ASSET_FIELDS if (value := getattr(self.photo, name))]

    @property
    def has_boxes(self) -> bool:
        return any(region.get("box") for region in self.regions)


@dataclass(frozen=True)
class ReportSummary:
    photo_count: int
    approved_count: int
    omitted_count: int
    critical_count: int
    label_counts: list[tuple[str, str, int]]  # Name, color and photo count, worst label first.
    created_at: datetime

    @property
    def unreviewed_count(self) -> int:
        return self.photo_count - self.approved_count

    def __str__(self) -> str:
        text = f"Approved photos: {self.approved_count:,}."
        if self.unreviewed_count:
            text += f" Not reviewed, and marked so: {self.unreviewed_count:,}."
        if self.omitted_count:
            text += f" Left out, as nobody has approved them: {self.omitted_count:,}."
        return text


@dataclass(frozen=True)
class Report:
    """An empty `structure`, `inspection` or `element` matches every photo."""

    project: Project
    structure: str = ""
    inspection: date | None = None
    element: str = ""
    include_unreviewed: bool = False

    @property
    def scope(self) -> dict[str, Any]:
        return {name: value for name in ASSET_FIELDS if (value := getattr(self, name))}

    @property
    def title_parts(self) -> list[str]:
        return [self.project.name, *map(str, self.scope.values())]

    @property
    def title(self) -> str:
        return " · ".join(self.title_parts)

    @property
    def items_in_scope(self) -> QuerySet[WorkItem]:
        return get_work_items(self.project).filter(**{f"photo__{name}": value for name, value in self.scope.items()})

    @property
    def quantities(self) -> QuerySet[Quantity]:
        return self.project.quantities.filter(**self.scope).select_related("entered_by")

    @cached_property
    def items(self) -> QuerySet[WorkItem]:
        """The reported items: critical ones first, then by location."""
        is_reported = Q(approved_annotation__isnull=False)
        if self.include_unreviewed:
            is_reported |= Q(latest_annotation__isnull=False) | Q(proposal__isnull=False)
        ordering: list[Any] = ["photo__structure", F("photo__inspection").asc(nulls_last=True), "photo__element"]
        if critical_id := self.project.scheme.critical_id:
            ordering.insert(0, Case(When(severity=critical_id, then=0), default=1))
        items = self.items_in_scope.filter(is_reported).alias(severity=REPORTED_SEVERITY)
        return items.order_by(*ordering, "photo__name", "pk")

    @cached_property
    def summary(self) -> ReportSummary:
        scheme = self.project.scheme
        counts = dict(self.items.order_by().values_list(REPORTED_SEVERITY).annotate(Count("pk")))
        label_counts = []
        for label_id, label in reversed(scheme.outcomes.items()):
            name = f"{label.name}, or ungraded" if self.include_unreviewed and label_id == NO_LABEL else label.name
            label_counts.append((name, label.color, counts.get(label_id, 0)))
        photo_count = sum(counts.values())
        return ReportSummary(
            photo_count=photo_count,
            approved_count=self.items_in_scope.filter(approved_annotation__isnull=False).count(),
            omitted_count=self.items_in_scope.count() - photo_count,
            critical_count=counts.get(scheme.critical_id, 0) if scheme.critical_id else 0,
            label_counts=label_counts,
            created_at=timezone.localtime(),
        )

    def list_values(self, field_name: str) -> list[Any]:
        """Return the distinct values of one of `ASSET_FIELDS` among the photos and the quantities in scope."""
        photo_values = self.items_in_scope.values_list(f"photo__{field_name}", flat=True).distinct()
        return sorted(filter(None, {*photo_values, *self.quantities.values_list(field_name, flat=True)}))

    def iterate_entries(self, items: QuerySet[WorkItem] | None = None) -> Iterator[ReportEntry]:
        """Yield an entry for each of `items`, a slice of `self.items`, or else for all of them."""
        ids = list((self.items if items is None else items).values_list("pk", flat=True))
        for batch_ids in batched(ids, QUERY_BATCH_SIZE, strict=False):
            yield from map(self._build_entry, _load_items(batch_ids))

    def _build_entry(self, item: WorkItem) -> ReportEntry:
        scheme = self.project.scheme
        # The approved revision is reported even while a later one awaits review.
        if annotation := item.approved_annotation or item.latest_annotation:
            regions = annotation.regions
            severity: int | None = annotation.max_severity
            fractions = {int(label_id): fraction for label_id, fraction in annotation.area_fractions.items()}
            drawn_by = _list_authors(item.photo, annotation)
            drawn_at = annotation.created_at
            warning = "" if item.approved_annotation else "Not approved"
        else:
            assert item.proposal is not None
            regions = item.proposal.regions
            severity = item.max_severity
            fractions = compute_area_fractions(deserialize_regions(regions), item.photo.size)
            drawn_by = item.proposal.name
            drawn_at = item.proposal.created_at
            warning = "Model output, not reviewed"
        has_areas = scheme.has_regions and (fractions or not regions)
        label_ids = scheme.ids if has_areas else ()
        review = item.approved_annotation.review if item.approved_annotation else None
        return ReportEntry(
            photo=item.photo,
            regions=regions,
            worst_label=scheme.label(severity) if severity else None,
            area_fractions=[(scheme.label(label_id), fractions.get(label_id, 0.0)) for label_id in label_ids],
            drawn_by=drawn_by,
            drawn_at=drawn_at,
            approved_by=review.reviewer_name if review else "",
            approved_at=review.created_at if review else None,
            warning=warning,
        )


def _load_items(ids: Sequence[int]) -> list[WorkItem]:
    # By id alone: with the report's filters, SQLite would scan the whole project for each batch.
    related_names = ("photo", "approved_annotation__author", "approved_annotation__review__reviewer")
    items_by_id = WorkItem.objects.select_related(*related_names).in_bulk(ids)
    items = [items_by_id[pk] for pk in ids]
    unapproved_items = [item for item in items if not item.approved_annotation]
    prefetch_related_objects(unapproved_items, "latest_annotation__author", "proposal__version")
    revised_items = [
        item
        for item in items
        if (annotation := item.approved_annotation or item.latest_annotation) and annotation.previous_id
    ]
    revisions = Annotation.objects.select_related("author").only("photo", "origin", "author").order_by("id")
    prefetch_related_objects(revised_items, Prefetch("photo__annotations", revisions))
    return items


def _list_authors(photo: Photo, annotation: Annotation) -> str:
    """Name the author of each revision up to `annotation`, so that a reviewer's edit does not replace the credit."""
    revisions = photo.annotations.all() if annotation.previous_id else [annotation]
    return "; ".join(dict.fromkeys(revision.author_name for revision in revisions if revision.pk <= annotation.pk))
