import errno

import pytest
from django.core.files.uploadedfile import SimpleUploadedFile

from annotations.jobs.models import Job
from annotations.labelling.models import Annotation
from annotations.projects.models import Role
from annotations.transfers.models import Upload
from annotations.transfers.staging import ChunkedStaging, get_staging
from tests.support.image_files import build_zip
from tests.support.label_files import PHOTO, build_labelme_square
from tests.support.transfers import run_requested_job

ARCHIVE = build_zip({"a.jpg": PHOTO, "a.json": build_labelme_square("a.jpg", "rust")})
MAPPING = {"mapping": {"rust": "Poor"}}


@pytest.fixture
def client(member):
    return member(Role.ENGINEER)


@pytest.fixture
def upload_url(client, project):
    return f"/api/v1/uploads/{client.post(f'/api/v1/projects/{project.pk}/uploads/', {}).data['id']}/"


@pytest.fixture
def put_chunk(client, upload_url):
    def send_chunk(path, data, offset=0):
        return client.put(f"{upload_url}?path={path}&offset={offset}", data, content_type="application/octet-stream")

    return send_chunk


@pytest.fixture
def import_archive(client, upload_url, put_chunk):
    put_chunk("in.zip", ARCHIVE)
    return lambda options: run_requested_job(client, client.post(f"{upload_url}import/", options))["result"]


def test_upload_resumes_from_earlier_offset(client, upload_url, put_chunk):
    put_chunk("in.zip", ARCHIVE[:999])
    assert client.get(upload_url).data["files"] == {"in.zip": 999}
    put_chunk("in.zip", ARCHIVE[500:], offset=500)
    assert run_requested_job(client, client.post(f"{upload_url}import/", MAPPING))["result"]["labelled"] == 1


def test_chunked_staging_assembles_file(upload_url):
    staging = ChunkedStaging(Upload.objects.get())
    staging.write("a/b", 0, [b"12345"])
    staging.write("a/b", 2, [b"x", b"y"])
    assert staging.get_file_size("a/b") == 4
    with staging.materialize() as directory:
        assert (directory / "a/b").read_bytes() == b"12xy"


def test_chunk_after_gap_is_rejected(put_chunk):
    assert put_chunk("a", b"x", offset=1).status_code == 409


def test_path_outside_upload_is_rejected(put_chunk):
    assert put_chunk("../out", b"x").status_code == 400


def test_unknown_classes_are_returned(import_archive):
    assert import_archive({})["names"] == ["rust"]


def test_preview_stores_nothing(project, import_archive):
    assert import_archive(MAPPING | {"preview": True})["regions"] == 1
    assert not project.photos.exists()


def test_import_requests_prefill(import_archive):
    import_archive(MAPPING | {"labels": "proposals"})
    assert Job.objects.filter(kind="prefill", state="queued").count() == 1


def test_import_replaces_labels_approved_on_import(client, project):
    for label in ("Fair", "Severe"):
        files = [SimpleUploadedFile("a.jpg", PHOTO), SimpleUploadedFile("a.json", build_labelme_square("a.jpg", label))]
        data = {"files": files, "labels": "approved"}
        run_requested_job(client, client.post(f"/api/v1/projects/{project.pk}/imports/", data, "multipart"))
    assert project.items.get().approved_annotation == Annotation.objects.get(max_severity=3)


def test_file_batch_is_idempotent(client, upload_url):
    for _ in range(2):
        files = [SimpleUploadedFile("file", content) for content in (b"photo", b"")]
        client.post(f"{upload_url}files/", {"paths": ['é/ "a".jpg', "labels/a.txt"], "files": files}, "multipart")
    upload = client.get(upload_url).data
    assert upload["files"] == {'é/ "a".jpg': 5, "labels/a.txt": 0}
    assert upload["size"] == 5


def test_file_batch_needs_one_path_per_file(client, upload_url):
    data = {"paths": ["a", "b"], "files": [SimpleUploadedFile("file", b"1")]}
    assert client.post(f"{upload_url}files/", data, "multipart").status_code == 400


def test_oversized_upload_is_rejected(client, project):
    response = client.post(f"/api/v1/projects/{project.pk}/uploads/", {"size": 2**50})
    assert response.status_code == 400
    assert "200 GB" in response.data["detail"]


def test_too_many_files_are_rejected(client, project):
    files = [SimpleUploadedFile(f"{index}.txt", b"") for index in range(1001)]
    response = client.post(f"/api/v1/projects/{project.pk}/imports/", {"files": files}, "multipart")
    assert response.status_code == 400
    assert "1,000 files at most" in response.json()["detail"]


def raise_no_space(*_):
    raise OSError(errno.ENOSPC, "No space left on device")


@pytest.mark.parametrize(("method", "replacement"), [("get_free_bytes", lambda _: 0), ("write", raise_no_space)])
def test_full_disk_gives_503(put_chunk, monkeypatch, method, replacement):
    monkeypatch.setattr(type(get_staging(Upload.objects.get())), method, replacement)
    response = put_chunk("a.jpg", PHOTO)
    assert response.status_code == 503
    assert "disk is full" in response.data["detail"]
