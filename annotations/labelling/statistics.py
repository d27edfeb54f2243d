"""Project statistics, as JSON values. Pages read them through `workflows.statistics_cache`."""

from collections import defaultdict
from statistics import median
from typing import TypedDict

from django.db.models import Count

from annotations.labelling.models import Annotation, Origin, State
from annotations.labelling.selectors import get_work_items
from annotations.learning.registry import get_model_specs
from annotations.photos.asset_metadata import ASSET_FIELDS
from annotations.projects.models import Project

MAX_TIMED_ANNOTATIONS = 2000
MAX_ASSET_VALUES = 2000


class ClassFrequency(TypedDict):
    name: str
    color: str
    photos: int
    share: float


class AnnotationTime(TypedDict):
    """`seconds` and `actions` are medians per photo."""

    source: str
    photos: int
    seconds: float
    actions: float


def count_items_by_state(project: Project) -> dict[str, int]:
    """Return the photo count of each `State`, and their sum as "total"."""
    counts = dict(get_work_items(project).values_list("state").annotate(Count("pk")))
    return {"total": sum(counts.values()), **{state: counts.get(state, 0) for state in State.values}}


def get_class_distribution(project: Project) -> list[ClassFrequency]:
    """Count approved photos by their tag or their most severe label. Empty if none is approved."""
    approved_items = get_work_items(project).filter(state=State.APPROVED)
    counts = dict(approved_items.values_list("max_severity").annotate(Count("pk")))
    total = sum(counts.values())
    if not total:
        return []
    return [
        {
            "name": label.name,
            "color": label.color,
            "photos": counts.get(label_id, 0),
            "share": counts.get(label_id, 0) / total,
        }
        for label_id, label in project.scheme.outcomes.items()
    ]


def get_annotation_time_by_source(project: Project) -> list[AnnotationTime]:
    """Summarize recent first annotations by the source of their pre-fill. Later revisions would bias the medians."""
    first_annotations = Annotation.objects.filter(
        photo__project=project, origin=Origin.EDITOR, previous=None, duration_seconds__isnull=False
    )
    rows = first_annotations.order_by("-id").values_list(
        "proposal", "proposal__version__family", "duration_seconds", "action_count"
    )
    samples_by_source: dict[str, list[tuple[float, int]]] = defaultdict(list)
    for proposal_id, family, duration_seconds, action_count in rows[:MAX_TIMED_ANNOTATIONS]:
        source = get_model_specs()[family].title if family else "Imported suggestions" if proposal_id else "No pre-fill"
        samples_by_source[source].append((duration_seconds or 0, action_count or 0))
    return [
        {
            "source": source,
            "photos": len(samples),
            "seconds": median(duration_seconds for duration_seconds, _ in samples),
            "actions": median(action_count for _, action_count in samples),
        }
        for source, samples in samples_by_source.items()
    ]


def get_asset_values(project: Project) -> dict[str, list[str]]:
    """Return the distinct structures, inspections and elements of the project's photos, by field name."""
    querysets = {name: project.photos.order_by(name).values_list(name, flat=True).distinct() for name in ASSET_FIELDS}
    return {name: [str(value) for value in values[:MAX_ASSET_VALUES] if value] for name, values in querysets.items()}
