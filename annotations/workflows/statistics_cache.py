"""Statistics that scan all of a project's photos. The scheduler caches them for large projects."""

from collections.abc import Callable
from datetime import timedelta
from typing import Any

from django.utils import timezone

from annotations.labelling import statistics
from annotations.labelling.models import CachedStatistic
from annotations.labelling.selectors import get_items_to_prefill
from annotations.projects.models import Project
from annotations.workflows.retraining import count_new_approvals

MIN_CACHED_PHOTO_COUNT = 3000
REFRESH_INTERVAL = timedelta(seconds=10)
MAX_CACHE_AGE = timedelta(seconds=60)
STATISTICS: dict[str, Callable[[Project], Any]] = {
    "states": statistics.count_items_by_state,
    "balance": statistics.get_class_distribution,
    "pace": statistics.get_annotation_time_by_source,
    "places": statistics.get_asset_values,
    "to_prefill": lambda project: get_items_to_prefill(project).count(),
    "new_approvals": count_new_approvals,
}


def get_statistic(project: Project, name: str) -> Any:
    """Return the value of `STATISTICS[name]`, from the cache if it is newer than `MAX_CACHE_AGE`."""
    fresh_rows = CachedStatistic.objects.filter(
        project=project, name=name, updated_at__gt=timezone.now() - MAX_CACHE_AGE
    )
    cached_value = fresh_rows.values_list("value", flat=True).first()
    return STATISTICS[name](project) if cached_value is None else cached_value


def refresh_statistics_cache() -> None:
    for project in Project.objects.exclude(cached_statistics__updated_at__gt=timezone.now() - REFRESH_INTERVAL):
        if project.items.all()[MIN_CACHED_PHOTO_COUNT:].exists():
            rows = [
                CachedStatistic(project=project, name=name, value=compute(project))
                for name, compute in STATISTICS.items()
            ]
            CachedStatistic.objects.bulk_create(
                rows, update_conflicts=True, update_fields=["value", "updated_at"], unique_fields=["project", "name"]
            )
