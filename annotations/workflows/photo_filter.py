"""The filter of the photo browser, the API's list, bulk actions and filtered exports."""

import unicodedata
from collections.abc import Mapping
from datetime import UTC, date, datetime, time
from decimal import Decimal
from typing import Any

import django_filters as filters
from django.db.models import F, Q, QuerySet

from annotations.exceptions import GussetError
from annotations.formats.records import SPLITS
from annotations.labelling.models import State
from annotations.labelling.similarity import find_similar_photos
from annotations.photos.models import Photo
from annotations.projects.models import Project
from annotations.workflows.statistics_cache import get_statistic

REMOVED = "removed"
MAX_ID = 2**31
MAX_LABEL_ID = 99
# The title and the columns of each value of `sort`.
SORT_ORDERS = {
    "name": ("Name", ["name"]),
    "state": ("State", ["item__state"]),
    "worst": ("Worst grade", ["item__max_severity", "item__max_severity_fraction"]),
    "share": ("Labeled area", ["item__area_fraction"]),
    "uncertainty": ("Uncertainty", ["item__uncertainty"]),
    "person": ("Person", ["item__latest_annotation__author__username"]),
    "split": ("Split", ["split"]),
    "structure": ("Structure", ["structure"]),
    "inspection": ("Inspection", ["inspection"]),
    "element": ("Element", ["element"]),
    "taken": ("Date taken", ["taken_at"]),
}
SORT_CHOICES = [
    (prefix + key, f"{title} {arrow}")
    for key, (title, _) in SORT_ORDERS.items()
    for prefix, arrow in (("", "↑"), ("-", "↓"))
]

type Photos = QuerySet[Photo]


def get_photos(project: Project) -> Photos:
    return project.photos.select_related("item").order_by("id")


def _build_percent_filter(field_name: str, label: str) -> filters.NumberFilter:
    return filters.NumberFilter(field_name, method="filter_by_percent", label=label, min_value=0, max_value=100)


class PhotoFilter(filters.FilterSet):
    name = filters.CharFilter(method="filter_by_name", label="Name")
    state = filters.ChoiceFilter(
        choices=[*State.choices, (REMOVED, "Removed")], method="filter_by_state", label="State"
    )
    worst = filters.NumberFilter("item__max_severity", label="Worst grade", min_value=0, max_value=MAX_LABEL_ID)
    min_worst_percent = _build_percent_filter("item__max_severity_fraction", "Worst grade, min. %")
    min_share = _build_percent_filter("item__area_fraction", "Labeled area, min. %")
    min_uncertainty = filters.NumberFilter(
        "item__uncertainty", "gte", label="Uncertainty at least", min_value=0, max_value=1
    )
    person = filters.CharFilter(method="filter_by_person", label="Person")
    split = filters.ChoiceFilter(choices=[(split, split) for split in SPLITS], label="Split")
    structure = filters.CharFilter(label="Structure")
    inspection = filters.DateFilter(label="Inspection")
    element = filters.CharFilter(label="Element")
    taken_from = filters.DateFilter(method="filter_by_start_date", label="Taken from")
    taken_to = filters.DateFilter(method="filter_by_end_date", label="Taken to")
    sort = filters.ChoiceFilter(choices=SORT_CHOICES, method="sort_photos", label="Sort by", empty_label="Import order")
    removed_since = filters.IsoDateTimeFilter("item__removed_at", "gte", label="Removed since")
    like = filters.NumberFilter(
        method="filter_by_similarity", label="Most like the photo with this id", min_value=0, max_value=MAX_ID
    )

    def filter_queryset(self, photos: Photos) -> Photos:
        is_active = self.form.cleaned_data.get("state") != REMOVED
        return super().filter_queryset(photos.filter(item__removed_at__isnull=is_active))

    def get_cached_count(self, project: Project) -> int | None:
        """Return the number of matches if the statistics cache has it, which saves a COUNT over a large project."""
        active_filters = {name for name in self.filters if self.data.get(name)} - {"sort", "state"}
        if active_filters or self.errors:
            return None
        return get_statistic(project, "states").get(self.data.get("state") or "total")

    def filter_by_name(self, photos: Photos, field_name: str, text: str) -> Photos:
        condition = Q()
        for spelling in {unicodedata.normalize(form, text) for form in ("NFC", "NFD")}:  # macOS decomposes names.
            condition |= Q(name__icontains=spelling) | Q(caption__icontains=spelling)
        return photos.filter(condition)

    def filter_by_state(self, photos: Photos, field_name: str, state: str) -> Photos:
        return photos if state == REMOVED else photos.filter(item__state=state)

    def filter_by_percent(self, photos: Photos, field_name: str, percent: Decimal) -> Photos:
        return photos.filter(**{f"{field_name}__gte": float(percent) / 100})

    def filter_by_person(self, photos: Photos, field_name: str, username: str) -> Photos:
        return photos.filter(
            Q(item__latest_annotation__author__username=username) | Q(item__assignee__username=username)
        )

    def filter_by_start_date(self, photos: Photos, field_name: str, start_date: date) -> Photos:
        return photos.filter(taken_at__gte=datetime.combine(start_date, time.min, UTC))

    def filter_by_end_date(self, photos: Photos, field_name: str, end_date: date) -> Photos:
        return photos.filter(taken_at__lte=datetime.combine(end_date, time.max, UTC))

    def filter_by_similarity(self, photos: Photos, field_name: str, photo_id: Decimal) -> Photos:
        return find_similar_photos(photos, int(photo_id))

    def sort_photos(self, photos: Photos, field_name: str, sort: str) -> Photos:
        _, columns = SORT_ORDERS[sort.removeprefix("-")]
        direction = F.desc if sort.startswith("-") else F.asc
        return photos.order_by(*(direction(F(column), nulls_last=True) for column in columns), "id")


def filter_photos(project: Project, query: Mapping[str, Any]) -> Photos:
    """Return the photos that match `query`. An unknown or invalid filter raises, so a typo never selects all photos."""
    filterset = PhotoFilter(query, get_photos(project))
    if unknown_names := query.keys() - filterset.filters.keys():
        raise GussetError(f'There is no filter "{min(unknown_names)}". There are: {", ".join(filterset.filters)}.')
    if not filterset.is_valid():
        raise GussetError(" ".join(f"{name}: {errors[0]}" for name, errors in filterset.errors.items()))
    return filterset.qs
