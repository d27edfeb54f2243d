import re

from django.core.files.storage import default_storage
from django.db.models import QuerySet
from django.http import FileResponse, Http404
from drf_spectacular.types import OpenApiTypes
from drf_spectacular.utils import extend_schema
from rest_framework import status
from rest_framework.decorators import action
from rest_framework.mixins import ListModelMixin, RetrieveModelMixin
from rest_framework.request import Request
from rest_framework.response import Response

from annotations.api.serializers.jobs import JobSerializer
from annotations.api.viewsets.base import ObjectViewSet, ProjectResourceViewSet
from annotations.core import storage
from annotations.jobs import services
from annotations.jobs.models import Job
from annotations.projects.access import require_role
from annotations.projects.models import Role


class ProjectJobViewSet(ListModelMixin, ProjectResourceViewSet):
    """The project's jobs, newest first."""

    queryset = Job.objects.none()
    serializer_class = JobSerializer
    filterset_fields = ("kind", "state")

    def get_queryset(self) -> QuerySet[Job]:
        return self.get_project().jobs.all()


class JobViewSet(RetrieveModelMixin, ObjectViewSet):
    """A background job."""

    queryset = Job.objects.all()
    serializer_class = JobSerializer

    @extend_schema(request=None, responses={204: None})
    @action(["post"], detail=True, url_path="cancel")
    def cancel_job(self, request: Request, pk: int) -> Response:
        services.cancel_job(self.get_object())
        return Response(status=status.HTTP_204_NO_CONTENT)

    @extend_schema(request=None, responses={202: JobSerializer})
    @action(["post"], detail=True, url_path="retry")
    def retry_job(self, request: Request, pk: int) -> Response:
        job = services.retry_job(self.get_object(), self.user)
        return Response(JobSerializer(job).data, status=status.HTTP_202_ACCEPTED)

    @extend_schema(responses={(200, "application/octet-stream"): OpenApiTypes.BINARY})
    @action(detail=True, url_path="file", url_name="file")
    def download_file(self, request: Request, pk: int) -> FileResponse:
        """The file that a finished export or report produced."""
        job = self.get_object()
        if job.kind == "export":
            require_role(job.project, self.user, Role.ENGINEER)
        if "file" not in job.result or not default_storage.exists(job.result["file"]):
            raise Http404
        filename = re.sub(r"[\\/\x00-\x1f]", "_", job.result["download"])
        return storage.create_download_response(job.result["file"], filename)
