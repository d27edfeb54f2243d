"""Review and statistics behave the same under every kind of label scheme."""

import pytest

from annotations.labelling.models import WorkItem
from annotations.labelling.statistics import count_items_by_state, get_annotation_time_by_source, get_class_distribution
from annotations.schemes import BUILT_IN_SCHEMES, create_custom_scheme
from annotations.workflows.create_project import create_project
from tests.support.labelling import get_state, get_workspace, lease_photos, review_annotation, submit_annotation
from tests.support.synthetic import build_square_region

SCHEMES = {
    **BUILT_IN_SCHEMES,
    "one-region-label": create_custom_scheme("regions", ["Stain"]),
    "nine-region-labels": create_custom_scheme("regions", list("ABCDEFGHI")),
    "custom-tags": create_custom_scheme("tags", ["None", "Leak"]),
}


@pytest.fixture(params=SCHEMES)
def project(request, db):
    return create_project("Bridge", SCHEMES[request.param])


def submit_last_label(client, photo, **fields):
    scheme = photo.project.scheme
    label_id = scheme.ids[-1]
    labels = (
        {"regions": [], "tag": label_id} if scheme.has_tags else {"regions": [build_square_region(label_id, 0, 0, 99)]}
    )
    return submit_annotation(client, photo, **labels, **fields).data["id"]


def test_review_cycle(project, annotator, engineer, photo):
    first_id = submit_last_label(annotator, photo)
    assert lease_photos(engineer, project, "review") == [photo.pk]
    review_annotation(engineer, first_id, "returned", note="Redo")
    assert lease_photos(annotator, project) == [photo.pk]
    repair_id = submit_last_label(annotator, photo, base=first_id)
    assert get_workspace(engineer, photo)["previous_review"]["note"] == "Redo"
    review_annotation(engineer, repair_id, "approved")
    assert WorkItem.objects.get().approved_annotation_id == repair_id
    submit_last_label(engineer, photo, base=repair_id, review={"verdict": "returned", "note": "Mistake"})
    assert get_state(photo) == "returned"
    assert WorkItem.objects.get().approved_annotation is None


def test_statistics_count_approved_photo(project, annotator, engineer, photo):
    review_annotation(engineer, submit_last_label(annotator, photo, seconds=30), "approved")
    counts = {row["name"]: row["photos"] for row in get_class_distribution(project) if row["photos"]}
    assert counts == {project.scheme.names[-1]: 1}
    assert count_items_by_state(project)["approved"] == 1
    assert [row["seconds"] for row in get_annotation_time_by_source(project)] == [30]
    for path in ("", "review/", "annotate/", "queue/", "label-audit/"):
        assert engineer.get(f"/projects/{project.pk}/{path}").status_code == 200
