"""The cost of a request does not grow with the project."""

import pytest
from django.db import connection
from django.test.utils import CaptureQueriesContext

from annotations.projects.models import Role
from annotations.workflows import statistics_cache
from tests.support.seed_database import seed_project
from tests.support.synthetic import build_square_region

EXPECTED_QUERY_COUNTS = {"next": 14, "save": 10, "submit": 14, "browse": 10, "dashboard": 18}


def build_requests(client, project):
    photo = project.items.filter(state="unlabelled").last().pk
    draft = {"work": {"regions": []}, "revision": 0, "writer": "tab", "sequence": 1}
    return {
        "next": lambda: client.post(f"/api/v1/projects/{project.pk}/queue/next/"),
        "save": lambda: client.put(f"/api/v1/photos/{photo}/draft/", draft),
        "submit": lambda: client.post(
            f"/api/v1/photos/{photo}/annotations/", {"regions": [build_square_region(1, 0, 0, 9)], "revision": 1}
        ),
        "browse": lambda: client.get(f"/projects/{project.pk}/photos/?state=approved"),
        "dashboard": lambda: client.get(f"/projects/{project.pk}/"),
    }


@pytest.mark.parametrize("photo_count", [10, 200])
def test_query_count_is_constant(project, member, photo_count, monkeypatch):
    monkeypatch.setattr(statistics_cache, "MIN_CACHED_PHOTO_COUNT", 5)
    seed_project(project, photo_count)
    statistics_cache.refresh_statistics_cache()
    counts = {}
    for name, request in build_requests(member(Role.ANNOTATOR), project).items():
        with CaptureQueriesContext(connection) as queries:
            assert request().status_code < 300
        counts[name] = len(queries)
        assert not [query["sql"] for query in queries if "COUNT(" in query["sql"]]
    assert counts == EXPECTED_QUERY_COUNTS


def test_expired_cache_is_ignored(project, monkeypatch):
    monkeypatch.setattr(statistics_cache, "MIN_CACHED_PHOTO_COUNT", 5)
    seed_project(project, 10)
    statistics_cache.refresh_statistics_cache()
    project.items.filter(state="unlabelled").update(removed_at=project.created_at)
    assert statistics_cache.get_statistic(project, "states")["total"] == 10
    project.cached_statistics.update(updated_at=project.created_at - statistics_cache.MAX_CACHE_AGE)
    assert statistics_cache.get_statistic(project, "states")["total"] == 5
