import pytest

from annotations.projects.models import Role
from tests.support.factories import PhotoFactory


@pytest.fixture
def photo(project):
    return PhotoFactory(project=project)


@pytest.fixture
def annotator(member):
    return member(Role.ANNOTATOR)


@pytest.fixture
def engineer(member, annotator):
    """An engineer who is not the sole contributor."""
    return member(Role.ENGINEER)
