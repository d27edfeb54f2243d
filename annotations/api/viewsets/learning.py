from django.db import transaction
from django.db.models import QuerySet
from django.http import FileResponse, HttpResponse
from django.utils.http import content_disposition_header
from drf_spectacular.types import OpenApiTypes
from drf_spectacular.utils import extend_schema
from rest_framework import status
from rest_framework.decorators import action
from rest_framework.mixins import ListModelMixin, RetrieveModelMixin
from rest_framework.request import Request
from rest_framework.response import Response

from annotations.activity.models import Action
from annotations.activity.services import log_event
from annotations.api.serializers.jobs import JobSerializer
from annotations.api.serializers.learning import (
    ComparisonSerializer,
    FamilySerializer,
    ResultSerializer,
    TrainingSerializer,
    VersionSerializer,
)
from annotations.api.viewsets.base import ObjectViewSet, ProjectResourceViewSet
from annotations.core import storage
from annotations.core.serialization import validate_request
from annotations.learning import versions
from annotations.learning.model_card import render_model_card
from annotations.learning.models import ModelVersion
from annotations.learning.registry import get_supported_model_specs
from annotations.learning.weights import get_weights_path
from annotations.projects.models import Role
from annotations.workflows.comparisons import get_results_by_quality, request_comparison
from annotations.workflows.training import request_training


class ProjectModelViewSet(ProjectResourceViewSet):
    """The project's model families, and the jobs that train and compare versions."""

    @extend_schema(responses=FamilySerializer(many=True))
    @action(detail=False, url_path="families", pagination_class=None, filter_backends=[])
    def list_families(self, request: Request, pk: int) -> Response:
        return Response(FamilySerializer(get_supported_model_specs(self.get_project().scheme), many=True).data)

    @extend_schema(request=TrainingSerializer, responses={202: JobSerializer})
    @action(["post"], detail=False, url_path="trainings")
    def start_training(self, request: Request, pk: int) -> Response:
        project = self.get_project()
        data = validate_request(TrainingSerializer, request)
        job = request_training(project, data["family"], data["settings"], self.user)
        return Response(JobSerializer(job).data, status=status.HTTP_202_ACCEPTED)

    @extend_schema(request=ComparisonSerializer, responses={202: JobSerializer})
    @action(["post"], detail=False, url_path="comparisons")
    def start_comparison(self, request: Request, pk: int) -> Response:
        """Scores versions on the same val photos. The job's result has the metrics of each."""
        project = self.get_project()
        job = request_comparison(project, validate_request(ComparisonSerializer, request)["versions"], self.user)
        return Response(JobSerializer(job).data, status=status.HTTP_202_ACCEPTED)


class ProjectVersionViewSet(ListModelMixin, ProjectResourceViewSet):
    """The project's model versions, newest first."""

    queryset = ModelVersion.objects.none()
    serializer_class = VersionSerializer
    filterset_fields = ("family", "stage")

    def get_queryset(self) -> QuerySet[ModelVersion]:
        return self.get_project().versions.all()


class VersionViewSet(RetrieveModelMixin, ObjectViewSet):
    """A trained model."""

    queryset = ModelVersion.objects.all()
    serializer_class = VersionSerializer

    @extend_schema(responses=ResultSerializer(many=True))
    @action(detail=True, url_path="results")
    def list_results(self, request: Request, pk: int) -> Response:
        """The version's prediction for each val photo, worst first."""
        page = self.paginate_queryset(get_results_by_quality(self.get_object()))
        return self.get_paginated_response(ResultSerializer(page, many=True).data)

    @extend_schema(request=None)
    @action(["post"], detail=True, url_path="publish")
    def publish_version(self, request: Request, pk: int) -> Response:
        return Response(VersionSerializer(versions.publish_manually(self.get_object(), self.user)).data)

    @extend_schema(request=None)
    @action(["put"], detail=True, url_path="pin")
    def pin_version(self, request: Request, pk: int) -> Response:
        """Publishes the version, and keeps retraining from replacing it."""
        with transaction.atomic():
            version = versions.publish_manually(self.get_object(), self.user)
            return Response(VersionSerializer(versions.set_pinned(version, True, self.user)).data)

    @extend_schema(responses=VersionSerializer)
    @pin_version.mapping.delete
    def unpin_version(self, request: Request, pk: int) -> Response:
        return Response(VersionSerializer(versions.set_pinned(self.get_object(), False, self.user)).data)

    @extend_schema(responses={(200, "text/markdown"): OpenApiTypes.STR})
    @action(detail=True, url_path="card", url_name="card")
    def download_card(self, request: Request, pk: int) -> HttpResponse:
        version = self.get_object()
        headers = {"Content-Disposition": content_disposition_header(True, f"{version.family}-{version.number}.md")}
        return HttpResponse(render_model_card(version), "text/markdown; charset=utf-8", headers=headers)

    @extend_schema(responses={(200, "application/zip"): OpenApiTypes.BINARY})
    @action(detail=True, url_path="weights", url_name="weights", read_role=Role.ENGINEER)
    def download_weights(self, request: Request, pk: int) -> FileResponse:
        version = versions.require_weights(self.get_object())
        log_event(version.project, self.user, Action.EXPORT, f"Downloaded the weights of {version.name}.")
        filename = f"{version.family}-{version.number}.zip"
        return storage.create_download_response(get_weights_path(version.weights_sha256), filename)
