"""Rows for `learning/comparison_row.html`: a photo, its approved labels, and models' predictions."""

from collections.abc import Sequence
from dataclasses import dataclass

from annotations.labelling.models import Annotation, PhotoResult
from annotations.learning.models import ModelVersion
from annotations.photos.models import Photo
from annotations.photos.overlays import OverlayPath, build_overlay_paths
from annotations.review.models import LabelIssue
from annotations.schemes import Label, Scheme

PANEL_SIZE = 480


@dataclass(frozen=True)
class Panel:
    title: str
    paths: Sequence[OverlayPath] = ()
    tag: Label | None = None
    version: ModelVersion | None = None
    quality: float | None = None


@dataclass(frozen=True)
class ComparisonRow:
    photo: Photo
    panels: list[Panel]


def build_panel(
    title: str, annotation: Annotation, labels: Annotation | PhotoResult | LabelIssue, scheme: Scheme
) -> Panel:
    """Return a panel that shows `labels` on the annotation's photo."""
    paths = build_overlay_paths(labels.regions, annotation.photo, scheme, PANEL_SIZE)
    return Panel(title, paths, scheme.label(labels.tag) if labels.tag else None)


def build_comparison_row(annotation: Annotation, prediction_panels: Sequence[Panel], scheme: Scheme) -> ComparisonRow:
    unmarked_panels = [Panel("Photo")] if scheme.has_regions else []
    approved_panel = build_panel("Approved", annotation, annotation, scheme)
    return ComparisonRow(annotation.photo, [*unmarked_panels, approved_panel, *prediction_panels])
