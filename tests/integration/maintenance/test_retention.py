from datetime import timedelta

import pytest
from django.core.files.storage import default_storage
from django.utils import timezone

from annotations.core import storage
from annotations.exceptions import GussetError
from annotations.labelling.models import Proposal
from annotations.learning.versions import publish_version
from annotations.learning.weights import get_weights_path
from annotations.maintenance.retention import prune_expired_data
from annotations.photos.files import get_derived_path, get_original_path
from tests.support.factories import AnnotationFactory, ModelVersionFactory, PhotoFactory

EXPIRED_TIME = timezone.now() - timedelta(days=40)


def test_oldest_candidates_are_pruned(project):
    versions = [ModelVersionFactory(project=project, stage=stage) for stage in ["published"] + ["candidate"] * 5]
    for index, version in enumerate(versions):
        storage.write_file(get_weights_path(version.weights_sha256), b"weights")
        project.versions.filter(pk=version.pk).update(created_at=EXPIRED_TIME + timedelta(hours=index))
    assert prune_expired_data()["weights"] == 2
    pruned = [version for version in versions if not default_storage.exists(get_weights_path(version.weights_sha256))]
    assert pruned == versions[1:3]
    with pytest.raises(GussetError, match="pruned"):
        publish_version(versions[1], None, "")


def test_only_unused_superseded_proposals_are_pruned(project):
    photo = PhotoFactory(project=project)
    used, _, newest = (Proposal.objects.create(photo=photo, version=project.versions.first()) for _ in range(3))
    AnnotationFactory(photo=photo, proposal=used)
    Proposal.objects.update(created_at=EXPIRED_TIME)
    prune_expired_data()
    assert set(Proposal.objects.all()) == {used, newest}


def test_removed_photo_loses_only_derived_files(project):
    retained, removed = PhotoFactory.create_batch(2, project=project)
    for photo in (retained, removed):
        storage.write_file(get_original_path(photo.sha256), b"original")
        storage.write_file(get_derived_path(photo.sha256, "preview.jpg"), b"preview")
    project.items.filter(photo=removed).update(removed_at=EXPIRED_TIME, prefill_signature="segmenter:1")
    assert prune_expired_data()["features"] == 1
    assert default_storage.exists(get_derived_path(retained.sha256, "preview.jpg"))
    assert not default_storage.exists(get_derived_path(removed.sha256, "preview.jpg"))
    assert default_storage.exists(get_original_path(removed.sha256))
