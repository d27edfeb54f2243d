import io
import zipfile

from tests.support.jobs import run_queued_jobs


def run_requested_job(client, response):
    """Run the job that `response` queued, and return it as the API shows it."""
    assert response.status_code == 202, response.data
    run_queued_jobs("import", "export")
    return client.get(f"/api/v1/jobs/{response.data['id']}/").data


def download_export(client, project, **data):
    job = run_requested_job(client, client.post(f"/api/v1/projects/{project.pk}/exports/", data))
    return b"".join(client.get(f"/api/v1/jobs/{job['id']}/file/").streaming_content)


def read_zip(data):
    with zipfile.ZipFile(io.BytesIO(data)) as archive:
        return {name: archive.read(name) for name in archive.namelist()}
