from annotations.labelling.models import Proposal, WorkItem
from tests.support.synthetic import build_square_region

FAIR = [build_square_region(1, 10, 10, 100)]


def lease_photos(client, project, queue="queue", **options):
    page = client.post(f"/api/v1/projects/{project.pk}/{queue}/next/", options).data
    return [workspace["photo"]["id"] for workspace in page["workspaces"]]


def submit_annotation(client, photo, regions=FAIR, **fields):
    return client.post(f"/api/v1/photos/{photo.pk}/annotations/", {"regions": regions, **fields})


def review_annotation(client, annotation, verdict, **fields):
    return client.post(f"/api/v1/annotations/{annotation}/review/", {"verdict": verdict, **fields})


def create_proposal(photo, regions=FAIR):
    version = photo.project.versions.get(family="segmenter")
    proposal = Proposal.objects.create(photo=photo, version=version, regions=regions, uncertainty=0.5)
    WorkItem.objects.filter(photo=photo).update(proposal=proposal)
    return proposal.pk


def save_draft(client, photo, writer="tab", revision=0, sequence=1, regions=FAIR, **work):
    body = {"work": {"regions": regions, **work}, "writer": writer, "revision": revision, "sequence": sequence}
    return client.put(f"/api/v1/photos/{photo.pk}/draft/", body)


def get_workspace(client, photo):
    return client.get(f"/api/v1/photos/{photo.pk}/workspace/").data


def get_state(photo):
    return WorkItem.objects.get(photo=photo).state
