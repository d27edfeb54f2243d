from annotations.projects.models import Role
from tests.support.factories import PhotoFactory
from tests.support.labelling import FAIR, create_proposal, lease_photos, submit_annotation
from tests.support.synthetic import build_square_region


def test_queue_orders_by_critical_label_then_disagreement(project, annotator, engineer):
    photos = PhotoFactory.create_batch(3, project=project)
    poor_regions = [build_square_region(2, 10, 10, 100)]
    severe_regions = [build_square_region(3, 0, 0, 9)]
    submit_annotation(annotator, photos[0], FAIR, proposal=create_proposal(photos[0]))
    submit_annotation(annotator, photos[1], poor_regions, proposal=create_proposal(photos[1]))
    submit_annotation(annotator, photos[2], severe_regions, proposal=create_proposal(photos[2], severe_regions))
    assert lease_photos(engineer, project, "review", count=3) == [photo.pk for photo in reversed(photos)]


def test_annotator_viewing_submission_does_not_block_review(project, annotator, engineer, photo):
    submit_annotation(annotator, photo)
    annotator.put(f"/api/v1/photos/{photo.pk}/hold/")
    assert lease_photos(engineer, project, "review") == [photo.pk]


def test_empty_page_counts_unavailable_photos(project, member, annotator, engineer, photo):
    submit_annotation(annotator, photo)
    member(Role.ENGINEER).put(f"/api/v1/photos/{photo.pk}/hold/")
    submit_annotation(engineer, PhotoFactory(project=project))
    page = engineer.post(f"/api/v1/projects/{project.pk}/review/next/").data
    assert page == {"workspaces": [], "left": 2, "skipped": 0, "reserved": 1, "leased": 1}
