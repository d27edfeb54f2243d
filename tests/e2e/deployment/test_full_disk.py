"""A single-machine installation on a full tmpfs."""

import subprocess
from contextlib import suppress

import pytest

from tests.support.client import Client
from tests.support.drafts import get_saved_draft, save_draft
from tests.support.server import Server, wait_until
from tests.support.synthetic import write_scenes

pytestmark = pytest.mark.slow


@pytest.fixture
def server(tmp_path):
    (disk := tmp_path / "data").mkdir()
    if subprocess.run(["mount", "-t", "tmpfs", "-o", "size=40m", "tmpfs", disk], capture_output=True).returncode:
        pytest.skip("needs the right to mount a small disk")
    server = Server(tmp_path)
    try:
        yield server.start()
    finally:
        server.stop()
        subprocess.run(["umount", "--lazy", disk], check=True)


def fill_disk(path, free_bytes=0):
    with suppress(OSError), path.open("wb", buffering=0) as filler:
        while filler.write(bytes(4096)):
            pass
    with path.open("r+b") as filler:
        filler.truncate(path.stat().st_size - free_bytes)


def test_full_disk_loses_no_save(server, tmp_path):
    owner = Client(server.url, server.setup_link)
    filler = tmp_path / "data/filler"
    project = owner("POST", "projects/", {"name": "Full"})["id"]
    owner.import_dataset(project, write_scenes(tmp_path / "photos", range(3), size=(2400, 1800)), labels="approved")
    wait_until(lambda: owner.is_idle(project))
    photo = owner("GET", "photos/1/")
    fill_disk(filler, free_bytes=300_000)
    job = owner("POST", f"projects/{project}/exports/", {"format": "coco"})
    assert "No space left" in wait_until(lambda: owner("GET", f"jobs/{job['id']}/")["error"])
    assert save_draft(owner, photo, 1) == 200
    fill_disk(tmp_path / "data/more")
    rejected_sequence = next(sequence for sequence in range(2, 3000) if save_draft(owner, photo, sequence) != 200)
    assert "disk is full" in owner.request("PUT", "photos/2/hold/").json()["detail"]
    filler.unlink()
    assert (get_saved_draft(owner, photo), save_draft(owner, photo, rejected_sequence)) == (rejected_sequence - 1, 200)
    assert owner.wait_for_job(owner("POST", f"jobs/{job['id']}/retry/"))["result"]["photos"] == 3
    assert not list((tmp_path / "data/files").rglob("*.partial"))
