from dataclasses import dataclass
from typing import Any

from django import forms
from django.core.paginator import Paginator
from django.http import HttpRequest, HttpResponse, JsonResponse
from django.utils import timezone

from annotations.accounts.services import get_request_user
from annotations.formats.registry import get_writers
from annotations.labelling.models import Annotation
from annotations.learning.versions import get_published_versions
from annotations.photos.files import THUMBNAIL_SIZE
from annotations.photos.models import BulkOperation, Photo
from annotations.photos.overlays import OverlayPath, build_overlay_paths
from annotations.projects.access import get_authorized_object_or_404, get_contributors, get_project_or_404
from annotations.projects.models import Project, Role
from annotations.schemes import Label, Scheme
from annotations.web.rendering import render_project_page
from annotations.workflows.photo_filter import MAX_ID, PhotoFilter, Photos, get_photos
from annotations.workflows.statistics_cache import get_statistic

PAGE_SIZE = 60
HISTORY_IMAGE_SIZE = 800
# Up to this many matches, the page embeds the ids that "All" selects. Above it, ticking "All" fetches them.
MAX_EMBEDDED_ID_COUNT = 3000
PRIMARY_FILTERS = ("name", "state", "worst", "structure", "sort")
URL_ONLY_FILTERS = ("like", "removed_since")
AREA_FILTERS = ("min_worst_percent", "min_share")


@dataclass(frozen=True)
class PhotoCard:
    photo: Photo
    paths: list[OverlayPath]
    worst_label: Label | None
    is_proposal: bool


@dataclass(frozen=True)
class Revision:
    number: int
    annotation: Annotation
    paths: list[OverlayPath]
    area_fractions: list[tuple[Label, float]]
    tag: Label | None


def list_photos(request: HttpRequest, pk: int) -> HttpResponse:
    displayed_at = timezone.now()
    project = get_project_or_404(request, pk)
    filterset = PhotoFilter(request.GET, get_photos(project))
    photos = _get_matching_photos(filterset)
    related_names = ("item__latest_annotation", "item__proposal", "item__assignee")
    paginator = Paginator(photos.prefetch_related(*related_names), PAGE_SIZE)
    if (count := filterset.get_cached_count(project)) is not None:
        paginator.count = count
    page = paginator.get_page(request.GET.get("page"))
    _configure_widgets(filterset.form, project)
    hidden_names = (*PRIMARY_FILTERS, *URL_ONLY_FILTERS, *(AREA_FILTERS if project.scheme.has_tags else ()))
    secondary_fields = [field for field in filterset.form if field.name not in hidden_names]
    return render_project_page(
        request,
        project,
        "photos/browser.html",
        page=page,
        cards=[_build_card(photo, project.scheme) for photo in page],
        primary_fields=[filterset.form[name] for name in PRIMARY_FILTERS],
        secondary_fields=secondary_fields,
        has_secondary_filter=any(field.data for field in secondary_fields),
        is_filtered=any(field.data for field in filterset.form),
        matching_ids=photos.values_list("pk", flat=True) if paginator.count <= MAX_EMBEDDED_ID_COUNT else None,
        contributors=get_contributors(project).select_related("user"),
        writers=get_writers(project.scheme),
        displayed_at=displayed_at.isoformat(),
        operation=_find_operation(request, project),
    )


def list_photo_ids(request: HttpRequest, pk: int) -> HttpResponse:
    filterset = PhotoFilter(request.GET, get_photos(get_project_or_404(request, pk, Role.ENGINEER)))
    return JsonResponse({"ids": list(_get_matching_photos(filterset).values_list("pk", flat=True))})


def show_photo(request: HttpRequest, pk: int) -> HttpResponse:
    photo = get_authorized_object_or_404(request, Photo, pk)
    annotations = photo.annotations.select_related("author", "review__reviewer", "proposal__version").order_by("id")
    revisions = {str(number): _build_revision(number, annotation) for number, annotation in enumerate(annotations, 1)}
    latest_numbers = {"a": len(revisions) - 1, "b": len(revisions)}
    compared_numbers = [request.GET.get(name, str(default)) for name, default in latest_numbers.items()]
    proposed_regions = photo.item.proposal.regions if photo.item.proposal else []
    versions = get_published_versions(photo.project).values()
    return render_project_page(
        request,
        photo.project,
        "photos/history.html",
        photo=photo,
        revisions=revisions.values(),
        compared_revisions=[revisions[number] for number in compared_numbers if number in revisions],
        proposal_paths=build_overlay_paths(proposed_regions, photo, photo.project.scheme, HISTORY_IMAGE_SIZE),
        explainable_versions=[version for version in versions if version.model_spec.is_explainable],
    )


def _get_matching_photos(filterset: PhotoFilter) -> Photos:
    return filterset.qs if filterset.is_valid() else filterset.queryset.none()


def _find_operation(request: HttpRequest, project: Project) -> BulkOperation | None:
    """Return the user's bulk operation whose outcome the page shows."""
    pk = request.GET.get("operation", "")
    if not pk.isdecimal() or len(pk) > len(str(MAX_ID)):
        return None
    return project.bulk_operations.filter(pk=pk, created_by=get_request_user(request)).first()


def _configure_widgets(form: forms.Form, project: Project) -> None:
    memberships = project.memberships.select_related("user")
    choices_by_name: dict[str, dict[Any, str]] = {
        "worst": {str(label_id): label.name for label_id, label in project.scheme.outcomes.items()},
        "person": {membership.user.username: str(membership.user) for membership in memberships},
    }
    for name, values in get_statistic(project, "places").items():
        choices_by_name[name] = {value: value for value in values}
    for name, choices in choices_by_name.items():
        # The active value is always an option: the control must not show "Any" while it filters.
        if active_value := form.data.get(name):
            choices.setdefault(active_value, active_value)
        form.fields[name].widget = forms.Select(choices=[("", "Any"), *choices.items()])
    for name in ("taken_from", "taken_to"):
        form.fields[name].widget = forms.DateInput({"type": "date"})
    if project.scheme.has_tags:
        form.fields["worst"].label = "Tag"


def _build_card(photo: Photo, scheme: Scheme) -> PhotoCard:
    item = photo.item
    source = item.latest_annotation or item.proposal
    return PhotoCard(
        photo=photo,
        paths=build_overlay_paths(source.regions, photo, scheme, THUMBNAIL_SIZE) if source else [],
        worst_label=scheme.label(item.max_severity) if item.max_severity else None,
        is_proposal=item.latest_annotation is None,
    )


def _build_revision(number: int, annotation: Annotation) -> Revision:
    scheme = annotation.project.scheme
    fractions = annotation.area_fractions
    return Revision(
        number=number,
        annotation=annotation,
        paths=build_overlay_paths(annotation.regions, annotation.photo, scheme, HISTORY_IMAGE_SIZE),
        area_fractions=[(scheme.label(label_id), fractions.get(str(label_id), 0)) for label_id in scheme.ids],
        tag=scheme.label(annotation.tag) if annotation.tag else None,
    )
