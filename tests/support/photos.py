"""The photo list and bulk actions, through the API."""

from django.core.files.uploadedfile import SimpleUploadedFile


def list_photo_names(client, project, query=""):
    return [photo["name"] for photo in client.get(f"/api/v1/projects/{project.pk}/photos/?{query}").data["results"]]


def apply_bulk_action(client, project, action, photos=None, **fields):
    selection = {} if photos is None else {"photos": [photo.pk for photo in photos]}
    return client.post(f"/api/v1/projects/{project.pk}/photos/bulk/", {"action": action, **selection, **fields}).data


def undo_bulk_action(client, outcome):
    return client.post(f"/api/v1/bulk-operations/{outcome['operation']}/undo/").data


def upload_metadata_csv(client, project, content):
    file = SimpleUploadedFile("tags.csv", content if isinstance(content, bytes) else content.encode())
    return client.post(f"/api/v1/projects/{project.pk}/photos/tag-sheet/", {"sheet": file}, "multipart").data
