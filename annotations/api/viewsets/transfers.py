from collections import Counter
from functools import partial
from typing import Any

from django.shortcuts import get_object_or_404
from drf_spectacular.types import OpenApiTypes
from drf_spectacular.utils import OpenApiParameter, extend_schema
from rest_framework import status
from rest_framework.decorators import action
from rest_framework.parsers import MultiPartParser
from rest_framework.request import Request
from rest_framework.response import Response

from annotations.accounts.models import User
from annotations.api.serializers.jobs import JobSerializer
from annotations.api.serializers.transfers import (
    AssetCorrectionSerializer,
    ChunkSerializer,
    ExportSerializer,
    FileBatchSerializer,
    ImportFilesSerializer,
    ImportOptionsSerializer,
    PathPatternSerializer,
    SplitReassignmentSerializer,
    UploadSerializer,
)
from annotations.api.viewsets.base import ObjectViewSet, ProjectResourceViewSet
from annotations.core.serialization import validate_request
from annotations.jobs.models import Job
from annotations.labelling.snapshots import create_snapshot
from annotations.learning import splits
from annotations.projects.models import Role
from annotations.transfers import uploads
from annotations.transfers.export_job import request_export
from annotations.transfers.models import Upload
from annotations.transfers.payloads import ImportOptions
from annotations.transfers.staging import BLOCK_BYTES, get_staging
from annotations.workflows.correct_asset_levels import correct_asset_levels
from annotations.workflows.photo_filter import filter_photos


def _start_import(upload: Upload, data: dict[str, Any], user: User) -> Response:
    job = uploads.start_import(upload, ImportOptions.model_validate(data), user, data["is_preview"])
    return Response(JobSerializer(job).data, status=status.HTTP_202_ACCEPTED)


class ProjectImportViewSet(ProjectResourceViewSet):
    parser_classes = [MultiPartParser]

    @extend_schema(request=ImportFilesSerializer, responses={202: JobSerializer})
    def create(self, request: Request, pk: int) -> Response:
        """Photos, videos, PDFs, label files or a zip, in one request of up to 1 GB. Use `uploads` for more."""
        project = self.get_project()
        data = validate_request(ImportFilesSerializer, request)
        upload = project.uploads.create(created_by=self.user)
        name_counts: Counter[str] = Counter()
        for file in data["files"]:
            # A form sends no directories, so a repeated name gets one of its own.
            directory = f"{name_counts[file.name]}/" if name_counts[file.name] else ""
            name_counts[file.name] += 1
            uploads.receive_chunk(upload, directory + file.name, 0, file.chunks(), file.size)
        return _start_import(upload, data, self.user)


class ImportViewSet(ObjectViewSet):
    queryset = Job.objects.filter(kind="import")

    @extend_schema(request=PathPatternSerializer, responses=AssetCorrectionSerializer)
    @action(["post"], detail=True, url_path="directory-levels")
    def correct_levels(self, request: Request, pk: int) -> Response:
        """Derives structure, inspection and element again for the photos of an import job. Manual values are kept."""
        job = self.get_object()
        data = validate_request(PathPatternSerializer, request)
        changed_count, assets = correct_asset_levels(job, data["path_pattern"], self.user, data["is_preview"])
        return Response({"changed": changed_count, "assets": assets})


class ProjectUploadViewSet(ProjectResourceViewSet):
    @extend_schema(request=UploadSerializer, responses={201: UploadSerializer})
    def create(self, request: Request, pk: int) -> Response:
        upload = Upload(project=self.get_project(), created_by=self.user)
        uploads.check_free_space(upload, validate_request(UploadSerializer, request)["size"])
        upload.save()
        return Response({"id": upload.pk, "size": 0, "files": {}}, status=status.HTTP_201_CREATED)


class UploadViewSet(ObjectViewSet):
    queryset = Upload.objects.all()
    read_role = Role.ENGINEER

    @extend_schema(responses=UploadSerializer)
    def retrieve(self, request: Request, pk: int) -> Response:
        """The bytes that have arrived of each file."""
        upload = self.get_object()
        return Response({"id": upload.pk, "size": upload.size, "files": get_staging(upload).get_file_sizes()})

    @extend_schema(
        parameters=[OpenApiParameter("path", str, required=True), OpenApiParameter("offset", int)],
        request={"application/octet-stream": OpenApiTypes.BINARY},
        responses={204: None},
    )
    def update(self, request: Request, pk: int) -> Response:
        """Writes the body into the file at `path`, from `offset` on."""
        upload = self.get_object()
        chunk = ChunkSerializer().run_validation(request.query_params)
        blocks = iter(partial(request.stream.read, BLOCK_BYTES), b"") if request.stream else ()
        byte_count = int(request.headers.get("Content-Length") or 0)
        uploads.receive_chunk(upload, chunk["path"], chunk["offset"], blocks, byte_count)
        return Response(status=status.HTTP_204_NO_CONTENT)

    @extend_schema(request=FileBatchSerializer, responses={204: None})
    @action(["post"], detail=True, url_path="files", parser_classes=[MultiPartParser])
    def upload_files(self, request: Request, pk: int) -> Response:
        """Many small files at once, each of them whole."""
        upload = self.get_object()
        batch = validate_request(FileBatchSerializer, request)
        for path, file in zip(batch["paths"], batch["files"], strict=True):
            uploads.receive_chunk(upload, path, 0, file.chunks(), file.size)
        return Response(status=status.HTTP_204_NO_CONTENT)

    @extend_schema(request=ImportOptionsSerializer, responses={202: JobSerializer})
    @action(["post"], detail=True, url_path="import")
    def start_import(self, request: Request, pk: int) -> Response:
        upload = self.get_object()
        return _start_import(upload, validate_request(ImportOptionsSerializer, request), self.user)


class ProjectExportViewSet(ProjectResourceViewSet):
    @extend_schema(request=ExportSerializer, responses={202: JobSerializer})
    def create(self, request: Request, pk: int) -> Response:
        """When the job is done, its zip is at `jobs/{id}/file/`."""
        project = self.get_project()
        data = validate_request(ExportSerializer, request)
        if data["snapshot"]:
            snapshot = get_object_or_404(project.snapshots, pk=data["snapshot"])
        else:
            snapshot = create_snapshot(project, filter_photos(project, data["filter"]))
        job = request_export(snapshot, data["format"], self.user, data["positions"])
        return Response(JobSerializer(job).data, status=status.HTTP_202_ACCEPTED)


class ProjectSplitViewSet(ProjectResourceViewSet):
    write_role = Role.OWNER

    @extend_schema(request=None, responses=SplitReassignmentSerializer)
    @action(["post"], detail=False, url_path="reassign")
    def reassign_splits(self, request: Request, pk: int) -> Response:
        """Assigns every photo's split again from its current structure, including splits that an import declared."""
        project = self.get_project()
        changed_count = splits.reassign_splits(project, self.user)
        return Response(
            {
                "changed": changed_count,
                "splits": splits.count_photos_by_split(project),
                "caveat": splits.describe_split_caveat(project),
            }
        )
