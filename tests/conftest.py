from pathlib import Path

import pytest
from hypothesis import HealthCheck, settings
from rest_framework.test import APIClient

from annotations.accounts.models import User
from annotations.projects.models import Role
from annotations.schemes import STEEL_CORROSION
from annotations.workflows.create_project import create_project
from tests.support.jobs import import_dataset
from tests.support.synthetic import write_scenes

settings.register_profile(
    "seeded", derandomize=True, deadline=None, max_examples=60, suppress_health_check=list(HealthCheck)
)
settings.load_profile("seeded")

SHARED = Path(__file__).parents[2] / "shared"


@pytest.fixture(scope="session")
def shared():
    if not (SHARED / "data" / "vt-corrosion").is_dir():
        pytest.skip("the Virginia Tech photos are not in ../shared")
    return SHARED


@pytest.fixture
def project(db):
    return create_project("Bridge", STEEL_CORROSION)


@pytest.fixture
def member(project):
    """A factory that creates a project member and returns an API client authenticated as that user."""

    def create_member(role, name=None, of=project):
        user = User.objects.create_user(name or f"{Role(role).name.lower()}{User.objects.count()}")
        of.memberships.create(user=user, role=role)
        client = APIClient()
        client.default_format = "json"
        client.force_login(user)
        client.user = user
        return client

    return create_member


@pytest.fixture
def photos(project, tmp_path):
    import_dataset(project, write_scenes(tmp_path / "unlabelled", range(4), labelled=False), split="train")
    return list(project.photos.order_by("id"))
