from concurrent.futures import ThreadPoolExecutor
from datetime import timedelta

import pytest
from django.db import connection
from django.utils import timezone

from annotations.labelling.models import WorkItem
from annotations.labelling.queue import lease_next_photos
from annotations.projects.models import Role
from tests.support.factories import PhotoFactory
from tests.support.labelling import get_workspace, lease_photos, review_annotation, submit_annotation


@pytest.fixture
def photos(project):
    return PhotoFactory.create_batch(3, project=project)


def test_users_lease_different_photos(project, member, photos):
    assert lease_photos(member(Role.ANNOTATOR), project) == [photos[0].pk]
    assert lease_photos(member(Role.ANNOTATOR), project) == [photos[1].pk]


def test_expired_lease_is_available(project, member, photos):
    lease_photos(member(Role.ANNOTATOR), project)
    WorkItem.objects.update(lease_expires_at=timezone.now() - timedelta(seconds=1))
    assert lease_photos(member(Role.ANNOTATOR), project) == [photos[0].pk]


def test_released_lease_is_available(project, member, photos):
    client = member(Role.ANNOTATOR)
    client.delete(f"/api/v1/photos/{lease_photos(client, project)[0]}/hold/")
    assert lease_photos(member(Role.ANNOTATOR), project) == [photos[0].pk]


@pytest.mark.django_db(transaction=True)
def test_concurrent_leases_are_disjoint(project, member):
    PhotoFactory.create_batch(24, project=project)
    users = [member(Role.ANNOTATOR).user for _ in range(8)]

    def lease_three(user):
        try:
            return [photo.pk for photo in lease_next_photos(project, user, count=3)]
        finally:
            connection.close()

    with ThreadPoolExecutor(8) as pool:
        assert len({pk for photo_ids in pool.map(lease_three, users) for pk in photo_ids}) == 24


def test_skip_applies_to_one_user(project, member, photos):
    client = member(Role.ANNOTATOR)
    client.post(f"/api/v1/photos/{lease_photos(client, project)[0]}/skip/")
    assert lease_photos(client, project) == [photos[1].pk]
    assert lease_photos(member(Role.ANNOTATOR), project) == [photos[0].pk]


def test_skips_can_be_deleted(project, member, photos):
    client = member(Role.ANNOTATOR)
    client.post(f"/api/v1/photos/{photos[0].pk}/skip/")
    client.delete(f"/api/v1/projects/{project.pk}/skips/")
    assert lease_photos(client, project) == [photos[0].pk]


def test_returned_photo_goes_to_its_author_only(project, member, photos):
    author = member(Role.ANNOTATOR)
    author.post(f"/api/v1/photos/{photos[2].pk}/skip/")
    review_annotation(member(Role.ENGINEER), submit_annotation(author, photos[2]).data["id"], "returned", note="Redo")
    assert photos[2].pk not in lease_photos(member(Role.ANNOTATOR), project, count=9)
    assert lease_photos(author, project) == [photos[2].pk]


def close_account(user):
    user.is_active = False
    user.save()


def remove_membership(user):
    user.memberships.all().delete()


def demote_to_viewer(user):
    user.memberships.update(role=Role.VIEWER)


@pytest.mark.parametrize("revoke_access", [close_account, remove_membership, demote_to_viewer])
def test_photos_of_former_assignee_go_to_others(project, member, photos, revoke_access):
    author = member(Role.ANNOTATOR)
    review_annotation(member(Role.ENGINEER), submit_annotation(author, photos[2]).data["id"], "returned", note="Redo")
    WorkItem.objects.filter(photo=photos[0]).update(assignee=author.user)
    revoke_access(author.user)
    assert lease_photos(member(Role.ANNOTATOR), project, count=2) == [photos[2].pk, photos[0].pk]


def test_empty_page_counts_unavailable_photos(project, member, photos):
    client = member(Role.ANNOTATOR)
    colleague = member(Role.ANNOTATOR)
    lease_photos(colleague, project, count=3)
    client.post(f"/api/v1/photos/{photos[0].pk}/skip/")
    WorkItem.objects.filter(photo=photos[1]).update(assignee=colleague.user)
    page = client.post(f"/api/v1/projects/{project.pk}/queue/next/").data
    assert page == {"workspaces": [], "left": 3, "skipped": 1, "reserved": 1, "leased": 1}


def test_queue_listing_respects_limit(project, member, photos):
    entries = member(Role.VIEWER).get(f"/api/v1/projects/{project.pk}/queue/?limit=2").data
    assert [entry["id"] for entry in entries] == [photos[0].pk, photos[1].pk]


@pytest.mark.parametrize(("probability", "max_severity", "expected"), [(0.3, 2, "Severe"), (0.01, 2, ""), (0.9, 3, "")])
def test_critical_hint(member, photos, probability, max_severity, expected):
    WorkItem.objects.update(critical_probability=probability, max_severity=max_severity)
    assert get_workspace(member(Role.ANNOTATOR), photos[0])["look_for"] == expected
