import pytest

from annotations.labelling.models import Annotation
from annotations.projects.models import Role
from tests.support.factories import PhotoFactory
from tests.support.labelling import FAIR, create_proposal, get_state, submit_annotation
from tests.support.synthetic import build_square_region


@pytest.fixture
def photo(project):
    return PhotoFactory(project=project)


@pytest.fixture
def annotator(member):
    return member(Role.ANNOTATOR)


@pytest.mark.parametrize("fields", [{}, {"approve": True}, {"review": {"verdict": "returned", "note": "Redo"}}])
def test_repeated_submission_is_stored_once(member, photo, fields):
    engineer = member(Role.ENGINEER)
    regions = [build_square_region(1, 10.123456, 10, 100)]
    responses = [submit_annotation(engineer, photo, regions, key="k", **fields) for _ in range(2)]
    assert [response.data["id"] for response in responses] == [Annotation.objects.get().pk] * 2


@pytest.mark.parametrize("fields", [{"regions": []}, {"approve": True}, {"handmade": FAIR[0]["polygons"]}])
def test_key_reused_with_other_content_is_rejected(annotator, member, photo, fields):
    engineer = member(Role.ENGINEER)
    submit_annotation(engineer, photo, key="k")
    response = submit_annotation(engineer, photo, key="k", **fields)
    assert response.status_code == 409
    assert response.data["code"] == "key_reused"


def test_key_reused_by_other_user_is_rejected(annotator, member, photo):
    submit_annotation(annotator, photo, key="k")
    assert submit_annotation(member(Role.ANNOTATOR), photo, key="k").data["code"] == "key_reused"


def test_submission_must_be_based_on_latest_annotation(annotator, member, photo):
    latest_id = submit_annotation(member(Role.ANNOTATOR), photo).data["id"]
    assert submit_annotation(annotator, photo).data["code"] == "newer_annotation"
    assert submit_annotation(annotator, photo, base=latest_id).data["previous"] == latest_id


def test_regions_are_repaired(annotator, photo):
    self_intersecting = {"label": 1, "polygons": [[[[-50, 0], [100, 100], [100, 0], [-50, 100]]]]}
    regions = [self_intersecting, build_square_region(3, 50, 0, 100)]
    fractions = submit_annotation(annotator, photo, regions).data["shares"]
    assert [fractions[label] * 640 * 480 for label in "13"] == pytest.approx([2500 / 3, 10_000], abs=1)


@pytest.mark.parametrize(
    "regions",
    [
        None,
        "x",
        [{"label": 1}],
        [build_square_region(0, 0, 0, 9)],
        [build_square_region(4, 0, 0, 9)],
        [build_square_region(1, 9000, 0, 9)],
        [build_square_region(1, 1e300, 0, 9)],
    ],
)
def test_invalid_regions_are_rejected(annotator, photo, regions):
    response = submit_annotation(annotator, photo, regions)
    assert response.status_code == 400
    assert "region" in response.data["detail"].lower()
    assert get_state(photo) == "unlabelled"


@pytest.mark.parametrize(("regions", "expected"), [(FAIR, True), ([], False)])
def test_unchanged_flag(annotator, photo, regions, expected):
    assert submit_annotation(annotator, photo, regions, proposal=create_proposal(photo)).data["unchanged"] is expected


def test_sole_contributor_submission_is_approved(member, photo):
    submit_annotation(member(Role.OWNER), photo)
    assert get_state(photo) == "approved"


def test_annotator_cannot_attach_review(annotator, photo):
    assert submit_annotation(annotator, photo, review={"verdict": "approved"}).status_code == 403


def test_approve_with_returning_review_is_rejected(member, photo):
    review = {"verdict": "returned", "note": "Redo"}
    assert submit_annotation(member(Role.ENGINEER), photo, approve=True, review=review).status_code == 400
