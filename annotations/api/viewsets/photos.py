from django.core.files.storage import default_storage
from django.db.models import QuerySet
from django.http import FileResponse, Http404
from drf_spectacular.types import OpenApiTypes
from drf_spectacular.utils import extend_schema
from rest_framework.decorators import action
from rest_framework.mixins import ListModelMixin, RetrieveModelMixin, UpdateModelMixin
from rest_framework.parsers import MultiPartParser
from rest_framework.request import Request
from rest_framework.response import Response
from rest_framework.serializers import BaseSerializer

from annotations.api.serializers.photos import (
    BulkOutcomeSerializer,
    BulkRequestSerializer,
    MetadataCsvSerializer,
    PhotoSerializer,
)
from annotations.api.viewsets.base import ObjectViewSet, ProjectResourceViewSet
from annotations.core import storage
from annotations.core.serialization import validate_request
from annotations.photos import files
from annotations.photos.models import BulkOperation, Photo
from annotations.workflows import bulk_operations
from annotations.workflows.bulk_actions import BulkOptions
from annotations.workflows.photo_filter import PhotoFilter, get_photos

jpeg_schema = extend_schema(responses={(200, "image/jpeg"): OpenApiTypes.BINARY})
binary_schema = extend_schema(responses={(200, "application/octet-stream"): OpenApiTypes.BINARY})


class ProjectPhotoViewSet(ListModelMixin, ProjectResourceViewSet):
    """The project's photos."""

    queryset = Photo.objects.none()
    serializer_class = PhotoSerializer
    filterset_class = PhotoFilter

    def get_queryset(self) -> QuerySet[Photo]:
        return get_photos(self.get_project())

    @extend_schema(request=BulkRequestSerializer, responses=BulkOutcomeSerializer)
    @action(["post"], detail=False, url_path="bulk")
    def apply_bulk_action(self, request: Request, pk: int) -> Response:
        """Act on a list of photos, or on those that match a filter. A large selection runs as the returned `job`."""
        project = self.get_project()
        data = validate_request(BulkRequestSerializer, request)
        return Response(BulkOutcomeSerializer(bulk_operations.apply_bulk_request(project, self.user, data)).data)

    @extend_schema(request=MetadataCsvSerializer, responses=BulkOutcomeSerializer)
    @action(["post"], detail=False, url_path="tag-sheet", parser_classes=[MultiPartParser])
    def apply_metadata_csv(self, request: Request, pk: int) -> Response:
        """Set the structure, inspection and element from a CSV file with one row per photo."""
        project = self.get_project()
        file = validate_request(MetadataCsvSerializer, request)["sheet"]
        return Response(BulkOutcomeSerializer(bulk_operations.apply_metadata_csv(project, self.user, file)).data)


class BulkOperationViewSet(ObjectViewSet):
    queryset = BulkOperation.objects.all()

    @extend_schema(request=None, responses=BulkOutcomeSerializer)
    @action(["post"], detail=True, url_path="undo")
    def undo_operation(self, request: Request, pk: int) -> Response:
        """Revert a bulk action, except for photos that have changed again."""
        return Response(BulkOutcomeSerializer(bulk_operations.undo_operation(self.get_object(), self.user)).data)


class PhotoViewSet(RetrieveModelMixin, UpdateModelMixin, ObjectViewSet):
    """A photo and its renditions."""

    queryset = Photo.objects.all()
    serializer_class = PhotoSerializer
    http_method_names = ["get", "patch", "head", "options"]

    def perform_update(self, serializer: BaseSerializer) -> None:
        photo = serializer.instance
        assert photo is not None
        if serializer.validated_data:
            options = BulkOptions(asset_values=serializer.validated_data)
            bulk_operations.start_operation(photo.project, self.user, "tag", [photo.pk], options)
            photo.refresh_from_db()

    @jpeg_schema
    @action(detail=True, url_path="thumbnail", url_name="thumbnail")
    def get_thumbnail(self, request: Request, pk: int) -> FileResponse:
        return _build_jpeg_response(files.ensure_thumbnail(self.get_object()))

    @jpeg_schema
    @action(detail=True, url_path="preview", url_name="preview")
    def get_preview(self, request: Request, pk: int) -> FileResponse:
        return _build_jpeg_response(files.ensure_preview(self.get_object()))

    @jpeg_schema
    @action(detail=True, url_path="tiles/<int:level>/<int:column>/<int:row>")
    def get_tile(self, request: Request, pk: int, level: int, column: int, row: int) -> FileResponse:
        if path := files.ensure_tile(self.get_object(), level, column, row):
            return _build_jpeg_response(path)
        raise Http404

    @binary_schema
    @action(detail=True, url_path="original", url_name="original")
    def download_original(self, request: Request, pk: int) -> FileResponse:
        photo = self.get_object()
        file = storage.open_file(files.get_original_path(photo.sha256))
        return FileResponse(file, as_attachment=True, filename=photo.name, content_type="application/octet-stream")

    @binary_schema
    @action(detail=True, url_path="click-maps")
    def get_click_maps(self, request: Request, pk: int) -> FileResponse:
        """The input of smart correction, as safetensors. It exists once the photo has been pre-filled."""
        path = files.get_click_maps_path(self.get_object())
        if not default_storage.exists(path):
            raise Http404
        headers = {"Content-Encoding": "gzip", "Cache-Control": "private, no-cache"}
        return FileResponse(storage.open_file(path), content_type="application/octet-stream", headers=headers)


def _build_jpeg_response(path: str) -> FileResponse:
    # Pages add the photo's hash to these URLs, so a cached response is never another installation's photo.
    headers = {"Cache-Control": "private, max-age=86400, immutable"}
    return FileResponse(storage.open_file(path), content_type="image/jpeg", headers=headers)
