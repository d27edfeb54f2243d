"""Every URL, requested anonymously, by a member of another project, and with each role."""

import re

import pytest
from django.test import Client
from django.urls import get_resolver
from django.urls.resolvers import URLResolver

from annotations.core import storage
from annotations.labelling.models import Annotation
from annotations.projects.models import Role
from tests.support.factories import InvitationFactory, JobFactory, ProjectFactory
from tests.support.jobs import import_dataset
from tests.support.synthetic import write_scenes

PUBLIC_ROUTES = {
    "/healthz",
    "/api/schema/",
    "/sign-in/",
    "/setup/<token>/",
    "/join/<token>/",
    "/reset/<uidb64>/<token>/",
}
METHODS = ("get", "post", "put", "patch", "delete")
# The first pattern that matches "<method> <url>" gives the minimum role. The default is ENGINEER.
MIN_ROLES = [
    (r"/splits/reassign/$", Role.OWNER),
    (r"settings/$|members/|invitations/|patch /api/v1/projects/\d+/$|post /projects/\d+/models/$", Role.OWNER),
    (r"annotate/$|queue/next/$|skips?/$|hold/$|draft/$|post .*/annotations/$", Role.ANNOTATOR),
    (r"/(review|import|export|reports/quantities|weights|file|label-audit|suspects|activity)/$", Role.ENGINEER),
    (r"/uploads/|/bulk|/photos/ids/", Role.ENGINEER),
    (r"^get |/reports?/$", Role.VIEWER),
]


def iterate_routes(resolver, prefix="/"):
    for entry in resolver.url_patterns:
        route = prefix + str(entry.pattern)
        yield from iterate_routes(entry, route) if isinstance(entry, URLResolver) else [route]


def get_min_role(method, url):
    return next((role for pattern, role in MIN_ROLES if re.search(pattern, f"{method} {url}")), Role.ENGINEER)


@pytest.fixture
def urls(project, member, tmp_path):
    """Each route that needs authentication, with the ids of rows that exist."""
    import_dataset(project, write_scenes(tmp_path, [0], size=(2000, 100)))
    owner = member(Role.OWNER).user
    ids_by_resource = {
        "projects": project.pk,
        "photos": project.photos.get().pk,
        "jobs": project.jobs.last().pk,
        "imports": project.jobs.get(kind="import").pk,
        "versions": project.versions.first().pk,
        "annotations": Annotation.objects.get().pk,
        "members": project.memberships.get().pk,
        "invitations": InvitationFactory(project=project).pk,
        "bulk-operations": project.bulk_operations.create(created_by=owner, action="tag", photo_ids=[]).pk,
        "uploads": project.uploads.create(created_by=owner).pk,
    }
    storage.write_file("export.zip", b"zip")
    jobs_by_action = {
        "file": JobFactory(project=project, state="done", result={"file": "export.zip", "download": "export.zip"}),
        "comparison": JobFactory(project=project, kind="compare", state="failed", payload={"versions": []}),
    }

    def build_url(route):
        url = re.sub(r"<int:pk>/(file|comparison)/", lambda match: f"{jobs_by_action[match[1]].pk}/{match[1]}/", route)
        url = re.sub(r"([\w-]+)/<int:pk>", lambda match: f"{match[1]}/{ids_by_resource[match[1]]}", url)
        return re.sub(r"<.*?>", "0", url)

    return [build_url(route) for route in iterate_routes(get_resolver()) if route not in PUBLIC_ROUTES]


@pytest.fixture
def project_urls(urls):
    return [url for url in urls if re.search(r"/[1-9]\d*/", url)]


def test_url_names_are_unique():
    reverse_dict = get_resolver().reverse_dict
    assert [name for name in reverse_dict if isinstance(name, str) and len(reverse_dict.getlist(name)) > 1] == []


def test_anonymous_request_is_rejected(urls):
    for url in urls:
        for method in METHODS:
            response = getattr(Client(), method)(url)
            assert response.status_code == 401 if url.startswith("/api/") else response.url.startswith("/sign-in/"), url


def test_non_member_gets_not_found(project_urls, member):
    client = member(Role.OWNER, None, ProjectFactory())
    for url in project_urls:
        assert {getattr(client, method)(url).status_code for method in METHODS} <= {404, 405}, url


def test_options_request_succeeds(project_urls, member):
    client = member(Role.OWNER)
    assert [url for url in project_urls if url.startswith("/api/") and client.options(url).status_code != 200] == []


def test_project_list_has_own_projects_only(member):
    client = member(Role.OWNER, None, ProjectFactory(name="Another"))
    assert [project["name"] for project in client.get("/api/v1/projects/").data["results"]] == ["Another"]


@pytest.mark.parametrize("role", Role)
def test_role_below_minimum_is_forbidden(project_urls, member, role):
    client = member(role)
    for url in project_urls:
        is_api = url.startswith("/api/")
        for method in METHODS if is_api else ("get", "post"):
            status_code = getattr(client, method)(url).status_code
            is_below_minimum = role < get_min_role(method, url)
            # A read-only page renders the same for a POST.
            if is_below_minimum and not is_api and status_code == 200 and role >= get_min_role("get", url):
                continue
            if status_code != 405:
                assert (status_code == 403) == is_below_minimum, f"{method} {url}: {status_code}"


def test_tab_of_previous_user_is_rejected(member):
    previous_user = member(Role.ANNOTATOR).user
    response = member(Role.ANNOTATOR).get("/api/v1/projects/", HTTP_X_GUSSET_USER=previous_user.browser_key)
    assert response.status_code == 401
