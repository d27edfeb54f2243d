import pytest

from annotations.activity.models import Action
from annotations.review.models import LabelIssue
from tests.support.labelling import review_annotation, submit_annotation


@pytest.fixture
def issue(annotator, engineer, photo):
    annotation_id = submit_annotation(annotator, photo).data["id"]
    review_annotation(engineer, annotation_id, "approved")
    return LabelIssue.objects.create(annotation_id=annotation_id, score=0.9, reason="Disagrees")


def test_dismissed_issue_is_not_listed(project, engineer, issue):
    url = f"/api/v1/projects/{project.pk}/suspects/"
    assert engineer.get(url).data["count"] == 1
    engineer.post(f"/api/v1/annotations/{issue.pk}/clear/")
    assert engineer.get(url).data["count"] == 0


@pytest.mark.parametrize("prefix", ["/api/v1", ""])
def test_dismissal_is_logged_once(project, engineer, photo, issue, prefix):
    for _ in range(2):
        engineer.post(f"{prefix}/annotations/{issue.pk}/clear/")
    event = project.events.get(action=Action.LABEL_AUDIT)
    assert event.user == engineer.user
    assert photo.name in event.text
