from django.http import HttpResponse
from drf_spectacular.types import OpenApiTypes
from drf_spectacular.utils import extend_schema
from rest_framework import status
from rest_framework.decorators import action
from rest_framework.request import Request
from rest_framework.response import Response

from annotations.api.serializers.jobs import JobSerializer
from annotations.api.serializers.reports import QuantitySerializer, ReportScopeSerializer, parse_report
from annotations.api.viewsets.base import ProjectResourceViewSet
from annotations.core.serialization import validate_request
from annotations.projects.models import Project, Role
from annotations.reports.csv_export import render_report_csv
from annotations.reports.quantities import save_quantity
from annotations.reports.report_job import request_pdf


class ReportViewSet(ProjectResourceViewSet):
    """The project's inspection report and its element quantities."""

    queryset = Project.objects.none()
    pagination_class = None

    @extend_schema(parameters=[ReportScopeSerializer], responses={(200, "text/csv"): OpenApiTypes.STR})
    @action(detail=True, url_path="report", url_name="csv", write_role=Role.VIEWER)
    def download_csv(self, request: Request, pk: int) -> HttpResponse:
        """The report as CSV, with one row per photo."""
        content = render_report_csv(parse_report(self.get_project(), request.query_params))
        headers = {"Content-Disposition": 'attachment; filename="inspection-report.csv"'}
        return HttpResponse(content, "text/csv; charset=utf-8", headers=headers)

    @extend_schema(request=ReportScopeSerializer, responses={202: JobSerializer})
    @download_csv.mapping.post
    def create_pdf(self, request: Request, pk: int) -> Response:
        """Start rendering the PDF. When the job is done, the file is at `jobs/{id}/file/`."""
        job = request_pdf(parse_report(self.get_project(), request.data), self.user)
        return Response(JobSerializer(job).data, status=status.HTTP_202_ACCEPTED)

    @extend_schema(responses=QuantitySerializer(many=True))
    @action(detail=True, url_path="quantities")
    def list_quantities(self, request: Request, pk: int) -> Response:
        return Response(QuantitySerializer(self.get_project().quantities.select_related("entered_by"), many=True).data)

    @extend_schema(request=QuantitySerializer, responses=QuantitySerializer)
    @list_quantities.mapping.put
    def replace_quantity(self, request: Request, pk: int) -> Response:
        """Create or replace the quantities of one element in one inspection."""
        quantity = save_quantity(self.get_project(), self.user, **validate_request(QuantitySerializer, request))
        return Response(QuantitySerializer(quantity).data)
