import pytest

from annotations.labelling.models import State
from annotations.labelling.selectors import get_items_to_prefill, get_prefill_signature
from annotations.learning.pretrained import upgrade_pretrained_versions
from tests.support.factories import ModelVersionFactory, PhotoFactory

OUTDATED_SHA256 = "0" * 64


def get_weights_hashes(project):
    return set(project.versions.filter(number=0).values_list("weights_sha256", flat=True))


@pytest.fixture
def current_hashes(project):
    """Make the project's pretrained versions look like those of 0.2.0, and return their real hashes."""
    hashes = get_weights_hashes(project)
    project.versions.update(code_version="0.2.0", weights_sha256=OUTDATED_SHA256)
    return hashes


def test_untrained_project_is_upgraded(project, current_hashes):
    upgrade_pretrained_versions()
    assert get_weights_hashes(project) == current_hashes


def test_upgrade_is_idempotent(project, current_hashes):
    upgrade_pretrained_versions()
    upgrade_pretrained_versions()
    assert project.versions.get(family="segmenter").publications.count() == 1


def test_retrained_project_is_not_upgraded(project, current_hashes):
    ModelVersionFactory(project=project, family="segmenter", number=1)
    upgrade_pretrained_versions()
    assert get_weights_hashes(project) == {OUTDATED_SHA256}


def test_pinned_project_is_not_upgraded(project, current_hashes):
    project.versions.filter(family="segmenter").update(pinned=True)
    upgrade_pretrained_versions()
    assert get_weights_hashes(project) == {OUTDATED_SHA256}


def test_labeled_photo_with_outdated_click_maps_is_prefilled_again(project):
    PhotoFactory(project=project)
    project.items.update(state=State.SUBMITTED, prefill_signature=get_prefill_signature(project))
    assert not get_items_to_prefill(project).exists()
    project.items.update(prefill_signature="segmenter:1,2")
    assert get_items_to_prefill(project).exists()
