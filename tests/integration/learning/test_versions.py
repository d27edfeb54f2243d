import pytest

from annotations.learning.versions import get_baseline_version, get_prefill_versions, publish_manually, set_pinned
from annotations.projects.models import Role
from tests.support.factories import ModelVersionFactory, ProjectFactory


@pytest.fixture
def retired_version(project):
    version = project.versions.get(family="segmenter")
    publish_manually(ModelVersionFactory(project=project, family="segmenter"), None)
    return version


def test_pin_from_stale_page_does_not_roll_back(project, member, retired_version):
    response = member(Role.ENGINEER).post(f"/versions/{retired_version.pk}/publish/", {"pinned": "yes"}, "multipart")
    retired_version.refresh_from_db()
    assert response.status_code == 409
    assert retired_version.stage == "retired"
    assert not retired_version.pinned


def test_pin_through_api_publishes(member, retired_version):
    data = member(Role.ENGINEER).put(f"/api/v1/versions/{retired_version.pk}/pin/").data
    assert (data["stage"], data["pinned"]) == ("published", True)


def test_publishing_another_version_ends_the_pin(project):
    pinned_version = set_pinned(project.versions.get(family="segmenter"), True, None)
    publish_manually(ModelVersionFactory(project=project, family="segmenter"), None)
    pinned_version.refresh_from_db()
    assert not pinned_version.pinned


@pytest.mark.parametrize(
    ("prefill_family", "published_families", "candidate_family", "expected_family"),
    [
        ("segmenter", [], "unet", None),
        ("segmenter", ["segmenter"], "unet", None),
        ("segmenter", ["segmenter", "unet"], "unet", "unet"),
        ("unet", ["segmenter", "cam-k-od"], "unet", "segmenter"),
        ("segmenter", ["unet"], "cam-k-od", "unet"),
    ],
)
def test_baseline_is_the_version_that_would_be_displaced(
    db, prefill_family, published_families, candidate_family, expected_family
):
    project = ProjectFactory(prefill_family=prefill_family)
    versions = {
        family: ModelVersionFactory(project=project, family=family, stage="published") for family in published_families
    }
    candidate = ModelVersionFactory.build(project=project, family=candidate_family)
    assert get_baseline_version(candidate) == versions.get(expected_family)


def test_publishing_does_not_change_the_fallback_family(project):
    project.prefill_family = "unet"
    version = publish_manually(ModelVersionFactory(project=project, family="segmenter"), None)
    assert get_prefill_versions(project)[0] == version
