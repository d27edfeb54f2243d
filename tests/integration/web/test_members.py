from importlib import import_module

import pytest
from django.apps import apps
from django.test import Client

from annotations.projects.access import NO_ROLE, get_role
from annotations.projects.models import Role
from annotations.workflows.membership import set_account_active
from tests.support.factories import PhotoFactory
from tests.support.forms import get_sign_up_data, post_form


@pytest.fixture
def owner(member):
    return member(Role.OWNER)


def create_invitation_link(client, project, role):
    return post_form(client, f"/projects/{project.pk}/settings/", {"role": role}).context["link"]


def change_member(client, user, **data):
    return post_form(client, f"/members/{user.memberships.get().pk}/", data)


def test_invitation_works_once(project, owner):
    link = create_invitation_link(owner, project, Role.ENGINEER)
    Client().post(link, get_sign_up_data("first"))
    assert project.memberships.get(user__username="first").role == Role.ENGINEER
    assert Client().post(link, get_sign_up_data("second")).status_code == 403


def test_removed_owner_cannot_rejoin(project, owner, member):
    link = create_invitation_link(owner, project, Role.OWNER)
    change_member(member(Role.OWNER), owner.user, remove="")
    assert owner.post(link).status_code == 403
    assert get_role(project, owner.user) == NO_ROLE


def test_demotion_ends_invitations(project, owner, member):
    link = create_invitation_link(owner, project, Role.OWNER)
    other_owner = member(Role.OWNER)
    change_member(other_owner, owner.user, role=Role.ENGINEER)
    change_member(other_owner, owner.user, role=Role.OWNER)
    assert Client().get(link).status_code == 403


def test_closing_account_ends_invitations(project, owner, member):
    link = create_invitation_link(owner, project, Role.OWNER)
    set_account_active(owner.user, False, member(Role.OWNER).user)
    assert Client().get(link).status_code == 403


def test_migrated_invitation_of_removed_owner_is_invalid(project, owner, member):
    link = create_invitation_link(owner, project, Role.OWNER)
    member(Role.OWNER)
    project.invitations.update(created_by=None)
    project.events.update(text="Made an invitation to join as owner.")
    owner.user.memberships.all().delete()
    import_module("annotations.activity.migrations.0002_more_actions").set_invitation_creators(apps, None)
    assert project.invitations.get().created_by == owner.user
    assert owner.post(link).status_code == 403


def test_revoking_affects_one_invitation(project, owner):
    links = [create_invitation_link(owner, project, role) for role in (Role.VIEWER, Role.ENGINEER)]
    revoke_url = f"/invitations/{project.invitations.get(role=Role.VIEWER).pk}/revoke/"
    assert revoke_url in owner.get(f"/projects/{project.pk}/settings/").text
    owner.post(revoke_url)
    assert [Client().get(link).status_code for link in links] == [403, 200]


def test_invitation_raises_role(project, owner, member):
    viewer = member(Role.VIEWER)
    viewer.post(create_invitation_link(owner, project, Role.ENGINEER))
    assert get_role(project, viewer.user) == Role.ENGINEER


def test_invitation_never_lowers_role(project, owner):
    link = create_invitation_link(owner, project, Role.VIEWER)
    owner.post(link)
    assert get_role(project, owner.user) == Role.OWNER
    assert Client().get(link).status_code == 200


def test_last_owner_cannot_leave(owner):
    assert "needs an owner" in change_member(owner, owner.user, remove="").text


@pytest.mark.parametrize("data", [{"remove": ""}, {"role": Role.VIEWER}])
def test_former_annotator_loses_assignments(project, owner, member, data):
    annotator = member(Role.ANNOTATOR).user
    PhotoFactory(project=project)
    project.items.update(assignee=annotator)
    change_member(owner, annotator, **data)
    assert project.items.get().assignee is None
