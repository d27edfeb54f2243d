from importlib import import_module
from types import SimpleNamespace

import pytest
from django.apps import apps
from django.db import connection

from annotations.labelling.models import Proposal, WorkItem
from annotations.labelling.proposals import store_proposals
from annotations.labelling.statistics import get_annotation_time_by_source
from annotations.projects.models import Role
from tests.support.factories import PhotoFactory
from tests.support.labelling import create_proposal, submit_annotation
from tests.support.synthetic import build_square_region

PHOTO_AREA = 640 * 480


def test_annotation_time_is_median_by_source(project, member):
    owner = member(Role.OWNER)
    photos = PhotoFactory.create_batch(3, project=project)
    submit_annotation(owner, photos[0], proposal=create_proposal(photos[0]), seconds=20)
    submit_annotation(owner, photos[1], [], proposal=create_proposal(photos[1]), seconds=40)
    submit_annotation(owner, photos[2], seconds=300)
    seconds_by_source = {row["source"]: row["seconds"] for row in get_annotation_time_by_source(project)}
    assert seconds_by_source == {"Segmenter": 30, "No pre-fill": 300}


@pytest.fixture(params=["annotation", "proposal"])
def item(request, project, member):
    """A work item with a large Fair region and a small Severe one."""
    photo = PhotoFactory(project=project)
    regions = [build_square_region(1, 0, 0, 400), build_square_region(3, 500, 0, 50)]
    if request.param == "annotation":
        submit_annotation(member(Role.ANNOTATOR), photo, regions)
    else:
        store_proposals(photo, "signature", [Proposal(photo=photo, regions=regions)], {})
    return WorkItem.objects.get()


def test_item_summary_separates_max_severity_from_total(item):
    assert item.max_severity == 3
    assert item.max_severity_fraction == pytest.approx(50**2 / PHOTO_AREA)
    assert item.area_fraction == pytest.approx((400**2 + 50**2) / PHOTO_AREA)


def test_migration_fills_max_severity_fraction(item):
    WorkItem.objects.update(max_severity_fraction=None)
    migration = import_module("annotations.labelling.migrations.0006_fill_max_severity_fraction")
    migration.fill_max_severity_fraction(apps, SimpleNamespace(connection=connection))
    assert WorkItem.objects.get().max_severity_fraction == pytest.approx(50**2 / PHOTO_AREA, abs=1e-6)
