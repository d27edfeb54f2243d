from django.db.models import QuerySet
from drf_spectacular.utils import extend_schema
from rest_framework import status
from rest_framework.decorators import action
from rest_framework.mixins import ListModelMixin
from rest_framework.request import Request
from rest_framework.response import Response

from annotations.api.serializers.jobs import JobSerializer
from annotations.api.serializers.review import LabelIssueSerializer, ReviewSerializer
from annotations.api.viewsets.base import ObjectViewSet, ProjectResourceViewSet
from annotations.core.serialization import validate_request
from annotations.labelling.models import Annotation
from annotations.projects.models import Project, Role
from annotations.review.label_issues import dismiss_label_issue, get_label_issues, request_audit
from annotations.review.models import LabelIssue
from annotations.review.services import review_annotation


class AnnotationViewSet(ObjectViewSet):
    """An engineer's decisions about one annotation."""

    queryset = Annotation.objects.all()

    @extend_schema(request=ReviewSerializer, responses={201: ReviewSerializer})
    @action(["post"], detail=True, url_path="review")
    def create_review(self, request: Request, pk: int) -> Response:
        """Approves or returns this exact annotation. The status is 409 if the photo has a newer one."""
        review = review_annotation(self.get_object(), self.user, **validate_request(ReviewSerializer, request))
        return Response(ReviewSerializer(review).data, status=status.HTTP_201_CREATED)

    @extend_schema(request=None, responses={204: None})
    @action(["post"], detail=True, url_path="clear")
    def dismiss_issue(self, request: Request, pk: int) -> Response:
        """Dismisses the label audit's finding about this annotation."""
        dismiss_label_issue(self.get_object(), self.user)
        return Response(status=status.HTTP_204_NO_CONTENT)


class LabelAuditViewSet(ProjectResourceViewSet):
    """Starts a job that finds approved annotations that are probably wrong."""

    queryset = Project.objects.none()

    @extend_schema(request=None, responses={202: JobSerializer})
    def create(self, request: Request, pk: int) -> Response:
        job = request_audit(self.get_project(), self.user)
        return Response(JobSerializer(job).data, status=status.HTTP_202_ACCEPTED)


class LabelIssueViewSet(ListModelMixin, ProjectResourceViewSet):
    """The findings of the last label audit, highest score first."""

    queryset = LabelIssue.objects.none()
    serializer_class = LabelIssueSerializer
    read_role = Role.ENGINEER

    def get_queryset(self) -> QuerySet[LabelIssue]:
        return get_label_issues(self.get_project())
