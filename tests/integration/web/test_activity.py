from annotations.projects.models import Role
from tests.support.factories import PhotoFactory
from tests.support.forms import post_form
from tests.support.labelling import review_annotation, submit_annotation


def test_each_kind_of_change_is_logged(project, member):
    owner = member(Role.OWNER, "owner")
    annotator = member(Role.ANNOTATOR)
    photo = PhotoFactory(project=project)
    project_url = f"/api/v1/projects/{project.pk}/"
    review_annotation(owner, submit_annotation(annotator, photo).data["id"], "approved")
    owner.put(f"/api/v1/versions/{project.versions.first().pk}/pin/")
    owner.post(f"{project_url}exports/", {"format": "coco"})
    owner.post(f"{project_url}photos/bulk/", {"action": "remove", "photos": [photo.pk]})
    post_form(owner, f"/members/{annotator.user.memberships.get().pk}/", {"remove": ""})
    events = owner.get(f"{project_url}activity/").data["results"]
    assert [event["action"] for event in events] == ["membership", "deletion", "export", "publishing", "review"]
    assert {event["user"] for event in events} == {"owner"}


def test_page_filters_by_action(project, member):
    project.events.create(action="deletion", text="Removed 1.jpg.")
    project.events.create(action="export", text="Exported as COCO.")
    page = member(Role.ENGINEER).get(f"/projects/{project.pk}/activity/?action=deletion").text
    assert "Removed 1.jpg." in page
    assert "Exported as COCO." not in page
