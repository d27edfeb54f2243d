"""The pages that show a version's metrics, comparisons and explanations."""

from dataclasses import replace
from typing import Any

import numpy as np
from django.core.paginator import Paginator
from django.http import Http404, HttpRequest, HttpResponse
from django.shortcuts import redirect
from django.views.decorators.http import require_POST

from annotations.accounts.services import get_request_user
from annotations.jobs.models import Job
from annotations.labelling.models import Annotation, PhotoResult
from annotations.labelling.selectors import get_work_items
from annotations.learning.explanations import ExplanationDocument, get_or_request_explanation
from annotations.learning.metric_tables import (
    build_compared_label_rows,
    build_confusion_table,
    build_label_rows,
    build_overall_rows,
)
from annotations.learning.models import ModelVersion
from annotations.learning.splits import describe_split_caveat
from annotations.photos.models import Photo
from annotations.photos.overlays import build_overlay_paths
from annotations.projects.access import get_authorized_object_or_404, get_project_or_404
from annotations.projects.models import Role
from annotations.web.charts import Chart, Line
from annotations.web.comparison_rows import PANEL_SIZE, Panel, build_comparison_row, build_panel
from annotations.web.rendering import render_project_page
from annotations.web.training_charts import build_curve_charts, build_training_charts
from annotations.workflows.comparisons import get_results_by_quality, request_comparison, sort_annotations_by_quality

PAGE_SIZE = 12
MAX_PHOTO_CHOICES = 24
MAX_ID_DIGITS = 18


def _build_result_panel(version: ModelVersion, result: PhotoResult, annotation: Annotation) -> Panel:
    panel = build_panel(version.name, annotation, result, version.project.scheme)
    return replace(panel, version=version, quality=result.quality)


def show_version(request: HttpRequest, pk: int) -> HttpResponse:
    version = get_authorized_object_or_404(request, ModelVersion, pk)
    scheme = version.project.scheme
    page = Paginator(get_results_by_quality(version), PAGE_SIZE).get_page(request.GET.get("page"))
    metrics_by_split = {"Val": version.metrics, "Test": version.test_metrics}
    metrics_by_split = {split: metrics for split, metrics in metrics_by_split.items() if metrics.get("photos")}
    return render_project_page(
        request,
        version.project,
        "learning/version.html",
        version=version,
        splits=list(metrics_by_split),
        split_caveat=describe_split_caveat(version.project) if version.snapshot else "",
        overall_rows=build_overall_rows(list(metrics_by_split.values()), scheme),
        label_rows=build_label_rows(version.metrics, scheme),
        confusion=build_confusion_table(version.metrics, scheme),
        charts=build_curve_charts(version.metrics, scheme) + build_training_charts(version.job),
        page=page,
        comparison_rows=[
            build_comparison_row(result.annotation, [_build_result_panel(version, result, result.annotation)], scheme)
            for result in page
        ],
    )


@require_POST
def compare_versions(request: HttpRequest, pk: int) -> HttpResponse:
    project = get_project_or_404(request, pk, Role.ENGINEER)
    version_ids = [int(value) for value in request.POST.getlist("version") if value.isdecimal()]
    return redirect("comparison", request_comparison(project, version_ids, get_request_user(request)).pk)


def show_comparison(request: HttpRequest, pk: int) -> HttpResponse:
    job = get_authorized_object_or_404(request, Job, pk)
    if job.kind != "compare":
        raise Http404
    project = job.project
    versions = list(project.versions.filter(pk__in=job.payload["versions"]).order_by("id"))
    columns = [job.result.get("metrics", {}).get(str(version.pk), {}) for version in versions]
    sort_versions = [version for version in versions if str(version.pk) == request.GET.get("by")] or versions
    page = Paginator(sort_annotations_by_quality(job, sort_versions), PAGE_SIZE).get_page(request.GET.get("page"))
    annotations = Annotation.objects.select_related("photo").in_bulk(list(page))
    results = {
        (result.annotation_id, result.version_id): result
        for result in PhotoResult.objects.filter(annotation__in=annotations, version__in=versions)
    }
    comparison_rows = []
    for annotation in map(annotations.__getitem__, page):
        panels = [
            _build_result_panel(version, result, annotation)
            for version in versions
            if (result := results.get((annotation.pk, version.pk)))
        ]
        comparison_rows.append(build_comparison_row(annotation, panels, project.scheme))
    return render_project_page(
        request,
        project,
        "learning/comparison.html",
        job=job,
        versions=versions,
        split_caveat=describe_split_caveat(project),
        overall_rows=build_overall_rows(columns, project.scheme, mark_best=True),
        label_rows=build_compared_label_rows(columns, project.scheme),
        page=page,
        comparison_rows=comparison_rows,
    )


def show_explanation(request: HttpRequest, pk: int) -> HttpResponse:
    version = get_authorized_object_or_404(request, ModelVersion, pk)
    project = version.project
    photo_id = request.GET.get("photo", "")
    photo = project.photos.filter(pk=photo_id[:MAX_ID_DIGITS]).first() if photo_id.isdecimal() else None
    context: dict[str, Any]
    if photo is None:
        items = get_work_items(project).filter(photo__name__icontains=request.GET.get("name", "").replace("\0", ""))
        context = {"choices": [item.photo for item in items.select_related("photo").order_by("pk")[:MAX_PHOTO_CHOICES]]}
    else:
        result = get_or_request_explanation(version, photo, get_request_user(request))
        context = {"job": result} if isinstance(result, Job) else _build_explanation_context(result, photo)
    return render_project_page(request, project, "learning/explanation.html", version=version, photo=photo, **context)


def _build_explanation_context(document: ExplanationDocument, photo: Photo) -> dict[str, Any]:
    scheme = photo.project.scheme
    approved = photo.item.approved_annotation
    regions_by_title = {"Predicted boxes": document["regions"]} if scheme.has_regions else {}
    if approved and scheme.has_regions:
        regions_by_title["Approved boxes"] = approved.regions
    elbow_lines = [Line("", document["elbow"])]
    elbow_chart = Chart("Within-cluster sum of squares", "Clusters", elbow_lines, x_marker=document["clusters"])
    return {
        "stages": document["stages"],
        "cluster_count": document["clusters"],
        "elbow_chart": elbow_chart if document["elbow"] else None,
        "boxes": {
            title: build_overlay_paths(list(map(_get_bounding_box, regions)), photo, scheme, PANEL_SIZE)
            for title, regions in regions_by_title.items()
        },
        "tag_probabilities": list(zip(scheme.labels, document["tags"] or (), strict=False)),
        "true_tag": scheme.label(approved.tag) if approved and approved.tag else None,
    }


def _get_bounding_box(region: dict[str, Any]) -> dict[str, Any]:
    points = np.concatenate([polygon[0] for polygon in region["polygons"]])
    left, top = points.min(0)
    right, bottom = points.max(0)
    return {**region, "box": True, "polygons": [[[(left, top), (right, top), (right, bottom), (left, bottom)]]]}
