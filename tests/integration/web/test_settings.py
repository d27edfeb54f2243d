import re

import pytest

from annotations.projects.models import Role
from tests.support.forms import post_form


@pytest.fixture
def owner(member):
    return member(Role.OWNER)


def post_settings(client, project, **values):
    data = {"name": project.name, "prefill_family": project.prefill_family, "queue_order": project.queue_order}
    return post_form(client, f"/projects/{project.pk}/settings/", data | values)


def get_events(project):
    return list(project.events.order_by("id").values_list("action", "text"))


def test_settings_page_logs_each_change(project, owner):
    post_settings(owner, project, name="Viaduct", archived="on")
    assert get_events(project) == [
        ("settings", 'Name: changed from "Bridge" to "Viaduct".'),
        ("archiving", "Archived the project."),
    ]


def test_api_logs_schedule_change(project, owner):
    owner.patch(f"/api/v1/projects/{project.pk}/", {"retrain_at": "02:30", "retrain_days": [0, 4]})
    assert get_events(project) == [
        ("settings", "Daily retraining time: changed from off to 02:30."),
        ("settings", "Retraining days: changed from every day to Mon, Fri."),
    ]


def test_unchanged_settings_log_nothing(project, owner):
    assert post_settings(owner, project).status_code == 302
    assert get_events(project) == []


def test_page_rejects_family_without_version(project, owner):
    response = post_settings(owner, project, name="Viaduct", prefill_family="unet")
    assert "no published version to pre-fill from" in response.text
    assert 'value="Viaduct"' in response.text
    assert get_events(project) == []


def test_api_rejects_family_without_version(project, owner):
    response = owner.patch(f"/api/v1/projects/{project.pk}/", {"prefill_family": "unet"})
    assert "no published version" in response.data["detail"]


def test_stale_form_keeps_other_changes(project, owner):
    page = owner.get(f"/projects/{project.pk}/settings/").text
    initial_values = dict(re.findall(r'name="(initial-\w+)" value="([^"]*)"', page))
    owner.patch(f"/api/v1/projects/{project.pk}/", {"name": "Viaduct"})
    post_settings(owner, project, archived="on", **initial_values)
    project.refresh_from_db()
    assert project.name == "Viaduct"
    assert project.archived
