"""A double click, a reload or Back never repeats a POST form."""

from concurrent.futures import ThreadPoolExecutor

import pytest
from django.db import connection
from django.test import Client
from knox.models import AuthToken

from annotations.projects.models import Project, Role
from tests.support.forms import get_csrf_token, post_form


@pytest.fixture
def owner(member):
    return member(Role.OWNER)


def test_duplicate_redirects_to_first_result(owner):
    data = {"csrfmiddlewaretoken": get_csrf_token(owner, "/projects/new/"), "name": "New", "scheme": "corrosion-tags"}
    first_response = post_form(owner, "/projects/new/", data)
    assert post_form(owner, "/projects/new/", data).url == first_response.url
    assert Project.objects.filter(name="New").count() == 1


def test_reload_creates_no_second_token(owner):
    data = {"csrfmiddlewaretoken": get_csrf_token(owner, "/account/"), "new_token": ""}
    post_form(owner, "/account/", data)
    assert post_form(owner, "/account/", data).url == "/account/"
    assert AuthToken.objects.count() == 1


def test_newly_rendered_form_is_processed(owner):
    for _ in range(2):
        post_form(owner, "/account/", {"csrfmiddlewaretoken": get_csrf_token(owner, "/account/"), "new_token": ""})
    assert AuthToken.objects.count() == 2


def test_rejected_form_can_be_resubmitted(project, owner, member):
    page_url = f"/projects/{project.pk}/settings/"
    action_url = f"/members/{owner.user.memberships.get().pk}/"
    data = {"csrfmiddlewaretoken": get_csrf_token(owner, page_url), "role": Role.VIEWER}
    assert "needs an owner" in post_form(owner, action_url, data, HTTP_REFERER=page_url, follow=True).text
    member(Role.OWNER)
    post_form(owner, action_url, data, HTTP_REFERER=page_url)
    assert owner.user.memberships.get().role == Role.VIEWER


@pytest.mark.django_db(transaction=True)
def test_concurrent_duplicates_are_processed_once(owner):
    data = {"csrfmiddlewaretoken": get_csrf_token(owner, "/account/"), "new_token": ""}

    def submit_form(_):
        client = Client()
        client.cookies.update(owner.cookies)
        try:
            return client.post("/account/", data).status_code
        finally:
            connection.close()

    with ThreadPoolExecutor(4) as executor:
        assert sorted(executor.map(submit_form, range(4))) == [201, 302, 302, 302]
    assert AuthToken.objects.count() == 1
