from drf_spectacular.utils import extend_schema
from rest_framework import status
from rest_framework.decorators import action
from rest_framework.request import Request
from rest_framework.response import Response

from annotations.api.serializers.labelling import (
    AnnotationSerializer,
    DraftRevisionSerializer,
    SaveDraftSerializer,
    SubmissionSerializer,
)
from annotations.api.serializers.workspace import WorkspaceSerializer
from annotations.api.viewsets.base import ObjectViewSet
from annotations.core.serialization import serialize_instance, validate_request
from annotations.labelling import drafts, queue
from annotations.photos.models import Photo
from annotations.projects.models import Role
from annotations.workflows.submit_annotation import Submission, submit_annotation
from annotations.workflows.workspace import build_workspace

PHOTOS = Photo.objects.select_related("project")


class PhotoLabelingViewSet(ObjectViewSet):
    """The editor's operations on one photo."""

    queryset = PHOTOS
    write_role = Role.ANNOTATOR
    pagination_class = None

    @extend_schema(responses=WorkspaceSerializer)
    @action(detail=True, url_path="workspace", queryset=PHOTOS.select_related("item"))
    def get_workspace(self, request: Request, pk: int) -> Response:
        """Everything that the editor needs to open the photo."""
        return Response(serialize_instance(WorkspaceSerializer, build_workspace(self.get_object(), self.user)))

    @extend_schema(request=None, responses={204: None})
    @action(["put"], detail=True, url_path="hold")
    def lease_photo(self, request: Request, pk: int) -> Response:
        """Keeps the photo out of other users' queues for 15 more minutes."""
        queue.lease_photo(self.get_object(), self.user)
        return Response(status=status.HTTP_204_NO_CONTENT)

    @extend_schema(request=None, responses={204: None})
    @lease_photo.mapping.delete
    def release_lease(self, request: Request, pk: int) -> Response:
        """Makes the photo available to other users."""
        queue.release_lease(self.get_object(), self.user)
        return Response(status=status.HTTP_204_NO_CONTENT)

    @extend_schema(request=None, responses={204: None})
    @action(["post"], detail=True, url_path="skip")
    def skip_photo(self, request: Request, pk: int) -> Response:
        """Removes the photo from your queue only."""
        queue.skip_photo(self.get_object(), self.user)
        return Response(status=status.HTTP_204_NO_CONTENT)

    @extend_schema(request=SaveDraftSerializer, responses=DraftRevisionSerializer)
    @action(["put"], detail=True, url_path="draft", queryset=PHOTOS.only("project__id"))
    def save_draft(self, request: Request, pk: int) -> Response:
        """Saves your draft. The status is 409 if another `writer` has changed it since `revision`."""
        draft = drafts.save_draft(self.get_object(), self.user, **validate_request(SaveDraftSerializer, request))
        return Response({"revision": draft.revision})

    @extend_schema(request=None, responses={204: None})
    @save_draft.mapping.delete
    def delete_draft(self, request: Request, pk: int) -> Response:
        """Discards your draft."""
        self.get_object().drafts.filter(author=self.user).delete()
        return Response(status=status.HTTP_204_NO_CONTENT)

    @extend_schema(responses=AnnotationSerializer(many=True))
    @action(detail=True, url_path="annotations")
    def list_annotations(self, request: Request, pk: int) -> Response:
        """The photo's revisions, oldest first."""
        revisions = self.get_object().annotations.select_related("author", "review__reviewer").order_by("id")
        return Response(AnnotationSerializer(revisions, many=True).data)

    @extend_schema(request=SubmissionSerializer, responses={201: AnnotationSerializer})
    @list_annotations.mapping.post
    def create_annotation(self, request: Request, pk: int) -> Response:
        """Submits a new revision."""
        photo = self.get_object()
        annotation = submit_annotation(photo, self.user, Submission(**validate_request(SubmissionSerializer, request)))
        return Response(serialize_instance(AnnotationSerializer, annotation), status=status.HTTP_201_CREATED)
