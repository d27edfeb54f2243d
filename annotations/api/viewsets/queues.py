from collections.abc import Callable, Collection, Sequence

from drf_spectacular.utils import extend_schema
from rest_framework import status
from rest_framework.decorators import action
from rest_framework.request import Request
from rest_framework.response import Response

from annotations.accounts.models import User
from annotations.api.serializers.labelling import QueueEntrySerializer, QueueQuerySerializer
from annotations.api.serializers.workspace import LeaseRequestSerializer, QueuePageSerializer
from annotations.api.viewsets.base import ProjectResourceViewSet
from annotations.core.serialization import serialize_instance, validate_request
from annotations.labelling import queue
from annotations.labelling.models import State
from annotations.photos.models import Photo
from annotations.projects.models import Project, Role
from annotations.review.queue import count_unavailable_reviews, lease_next_for_review
from annotations.workflows.statistics_cache import get_statistic
from annotations.workflows.workspace import build_workspace


class QueueViewSet(ProjectResourceViewSet):
    """A project's labeling queue and review queue."""

    queryset = Project.objects.none()
    write_role = Role.ANNOTATOR
    pagination_class = None

    @extend_schema(parameters=[QueueQuerySerializer], responses=QueueEntrySerializer(many=True))
    @action(detail=True, url_path="queue")
    def list_queue(self, request: Request, pk: int) -> Response:
        """The unlabeled photos, in queue order."""
        project = self.get_project()
        return Response(queue.list_queue(project, **QueueQuerySerializer().run_validation(request.query_params)))

    @extend_schema(request=LeaseRequestSerializer, responses=QueuePageSerializer)
    @action(["post"], detail=True, url_path="queue/next")
    def lease_for_labeling(self, request: Request, pk: int) -> Response:
        """Leases photos from the head of your labeling queue."""
        return self._lease_page(queue.QUEUED_STATES, queue.lease_next_photos, queue.count_unavailable_photos)

    @extend_schema(request=LeaseRequestSerializer, responses=QueuePageSerializer)
    @action(["post"], detail=True, url_path="review/next", write_role=Role.ENGINEER)
    def lease_for_review(self, request: Request, pk: int) -> Response:
        """Leases submitted photos from the head of your review queue."""
        return self._lease_page([State.SUBMITTED], lease_next_for_review, count_unavailable_reviews)

    @extend_schema(request=None, responses={204: None})
    @action(["delete"], detail=True, url_path="skips")
    def delete_skips(self, request: Request, pk: int) -> Response:
        """Puts the photos that you skipped back in your queue."""
        queue.restore_skipped_photos(self.get_project(), self.user)
        return Response(status=status.HTTP_204_NO_CONTENT)

    def _lease_page(
        self,
        states: Sequence[State],
        lease_photos: Callable[[Project, User, Collection[int], int], list[Photo]],
        count_unavailable: Callable[[Project, User], queue.UnavailableCounts],
    ) -> Response:
        project = self.get_project()
        options = validate_request(LeaseRequestSerializer, self.request)
        photos = lease_photos(project, self.user, options["excluded_ids"], options["count"])
        counts_by_state = get_statistic(project, "states")
        page = {
            "workspaces": [build_workspace(photo, self.user) for photo in photos],
            "queue_size": sum(counts_by_state[state] for state in states),
            "unavailable": queue.UnavailableCounts() if photos else count_unavailable(project, self.user),
        }
        return Response(serialize_instance(QueuePageSerializer, page))
