from dataclasses import dataclass

from django.contrib import messages
from django.core.paginator import Paginator
from django.db import transaction
from django.db.models import QuerySet
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect
from django.urls import reverse

from annotations.accounts.services import get_request_user
from annotations.api.serializers.reports import parse_report
from annotations.exceptions import GussetError
from annotations.labelling.models import WorkItem
from annotations.photos.overlays import OverlayPath, build_overlay_paths
from annotations.projects.access import get_project_or_404
from annotations.projects.models import Role
from annotations.projects.services import lock_project
from annotations.reports.report import AREA_DISCLAIMER, Report, ReportEntry
from annotations.reports.report_job import request_pdf
from annotations.web.forms.quantities import QuantityFormSet
from annotations.web.rendering import render_project_page

PAGE_SIZE = 48
IMAGE_SIZE = 800


@dataclass(frozen=True)
class EntryCard:
    entry: ReportEntry
    paths: list[OverlayPath]


@dataclass(frozen=True)
class ComparisonColumn:
    parameter_name: str
    report: Report
    cards: list[EntryCard]


def show_report(request: HttpRequest, pk: int) -> HttpResponse:
    project = get_project_or_404(request, pk)
    report = parse_report(project, request.GET)
    if request.method == "POST":
        return redirect("job", request_pdf(report, get_request_user(request)).pk)
    inspections = Report(project, report.structure).list_values("inspection")
    if report.inspection and report.inspection not in inspections:
        # The form resubmits the previous structure's date when the structure changes.
        query = request.GET.copy()
        del query["inspection"]
        return redirect(reverse("reports", args=[pk], query=query))
    structures = Report(project).list_values("structure")
    if report.structure and report.structure not in structures:
        structures.append(report.structure)
    page = Paginator(report.items, PAGE_SIZE).get_page(request.GET.get("page"))
    return render_project_page(
        request,
        project,
        "reports/report.html",
        report=report,
        page=page,
        cards=_build_cards(report, page.object_list),  # type: ignore[arg-type]
        structures=structures,
        inspections=inspections,
        elements=report.list_values("element") if report.structure else [],
        disclaimer=AREA_DISCLAIMER,
    )


def edit_quantities(request: HttpRequest, pk: int) -> HttpResponse:
    project = get_project_or_404(request, pk, Role.ENGINEER)
    report = parse_report(project, request.GET)
    if not (report.structure and report.inspection):
        raise GussetError("Quantities belong to one inspection of one structure. Choose both on the report's page.")
    formset = QuantityFormSet(report, request.POST or None)
    if formset.is_bound:
        with transaction.atomic():
            lock_project(pk)
            if not (report.items_in_scope.exists() or report.quantities.exists()):
                raise GussetError(f"No photo belongs to {report.title} any more. Choose the inspection again.")
            if formset.is_valid():
                formset.save(get_request_user(request))
                messages.success(request, "Quantities saved.")
                return redirect(request.get_full_path())
    return render_project_page(request, project, "reports/quantities.html", report=report, formset=formset)


def compare_inspections(request: HttpRequest, pk: int) -> HttpResponse:
    """Show one element in two inspections: those in the parameters `a` and `b`, or else the last two."""
    project = get_project_or_404(request, pk)
    structure = request.GET.get("structure", "")
    element = request.GET.get("element", "")
    inspections = Report(project, structure, element=element).list_values("inspection") if structure else []
    inspections_by_text = {str(inspection): inspection for inspection in inspections}
    columns = []
    for name, default_inspection in zip("ab", inspections[-2:], strict=False):
        inspection = inspections_by_text.get(request.GET.get(name, ""), default_inspection)
        report = Report(project, structure, inspection, element)
        columns.append(ComparisonColumn(name, report, _build_cards(report, report.items[:PAGE_SIZE])))
    return render_project_page(
        request,
        project,
        "reports/compare.html",
        structure=structure,
        element=element,
        inspections=inspections,
        columns=columns,
        disclaimer=AREA_DISCLAIMER,
    )


def _build_cards(report: Report, items: QuerySet[WorkItem]) -> list[EntryCard]:
    return [
        EntryCard(entry, build_overlay_paths(entry.regions, entry.photo, report.project.scheme, IMAGE_SIZE))
        for entry in report.iterate_entries(items)
    ]
