import json
import shutil
import sys
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest

from tests.support.client import Client
from tests.support.releases import export_release_projects, extract_release, read_files
from tests.support.server import Server, wait_until
from tests.support.synthetic import write_scenes

pytestmark = pytest.mark.slow
# Writes the database as release 0.1.0 left it: without migrating it, and so without listing its files.
OLD_SCHEMA_SCRIPT = """
import django, zipfile
django.setup()
from annotations.maintenance import tables
with zipfile.ZipFile("old.zip", "w") as archive:
    tables.dump_tables(archive)
    archive.writestr("files.json", "{}")
"""


@pytest.fixture(scope="module")
def original(tmp_path_factory):
    server = extract_release(tmp_path_factory.mktemp("original"), "0.2.0")
    server.run_json_command("backup", "backup")
    return server


@pytest.fixture
def backup_directory(original, tmp_path):
    return shutil.copytree(original.directory / "backup", tmp_path / "backup")


@pytest.fixture
def empty_server(tmp_path):
    server = Server(tmp_path / "empty")
    yield server
    server.stop()


def damage_first_photo(files_directory):
    path = next(path for path in (files_directory / "photos").rglob("*") if path.is_file())
    path.write_bytes(path.read_bytes()[:-1])
    return path


def test_backup_during_saves_restores(tmp_path, empty_server):
    live = extract_release(tmp_path / "live")
    recorded = json.loads((live.directory / "data/then.json").read_text())
    photo_path = f"photos/{recorded['draft']['photo']}"
    stop = threading.Event()
    revisions = []

    def save_until_stopped():
        while not stop.wait(0.02):
            draft = {"work": {"regions": []}, "revision": 1, "writer": "tab", "sequence": len(revisions) + 1}
            revisions.append(client("PUT", f"{photo_path}/draft/", draft)["revision"])

    with ThreadPoolExecutor() as pool:
        try:
            client = Client(live.start("--web-only").url, token=recorded["token"])
            saving = pool.submit(save_until_stopped)
            saved_revision = wait_until(lambda: revisions and revisions[-1])
            result = live.run_json_command("backup", tmp_path / "backup")
            assert not saving.done()
        finally:
            stop.set()
            live.stop()
    assert result["copied"] == result["files"] > 0
    empty_server.run_json_command("restore", tmp_path / "backup")
    assert export_release_projects(empty_server) == export_release_projects(live)
    client = Client(empty_server.start().url, token=recorded["token"])
    assert client("GET", f"{photo_path}/workspace/")["draft"]["revision"] >= saved_revision
    wait_until(lambda: client.request("GET", f"{photo_path}/click-maps/").ok, description="the regenerated click maps")


def test_backup_of_earlier_schema_restores(tmp_path, empty_server):
    old = extract_release(tmp_path / "old")
    old.command = [sys.executable, "-c", OLD_SCHEMA_SCRIPT]
    old.environment["DJANGO_SETTINGS_MODULE"] = "gusset.settings"
    assert old.run().stderr == ""
    empty_server.run_json_command("restore", old.directory / "old.zip")
    shutil.copytree(old.directory / "data/files", empty_server.directory / "data/files", dirs_exist_ok=True)
    assert export_release_projects(empty_server) == read_files(old.directory / "data/exports-then")


def test_backup_of_empty_installation_is_rejected(empty_server, backup_directory):
    assert "nothing to back up" in empty_server.run("backup", backup_directory).stderr
    assert len(list(backup_directory.glob("*.zip"))) == 1


def test_backup_of_another_installation_is_rejected(empty_server, backup_directory, tmp_path):
    empty_server.run_json_command("import", write_scenes(tmp_path / "photos", [0]), "--project", "Other")
    assert "another installation" in empty_server.run("backup", backup_directory).stderr


def test_backup_recopies_only_damaged_files(original, backup_directory):
    path = damage_first_photo(backup_directory / "files")
    assert original.run_json_command("backup", backup_directory)["copied"] == 1
    assert path.read_bytes() == (original.directory / "data" / path.relative_to(backup_directory)).read_bytes()


@pytest.mark.parametrize("command", [["doctor"], ["backup", "backup"]], ids=["doctor", "backup"])
def test_damaged_original_is_reported(tmp_path, command):
    server = extract_release(tmp_path, "0.2.0")
    path = damage_first_photo(tmp_path / "data/files")
    result = server.run(*command)
    assert result.returncode == 1
    assert path.name in result.stderr


def test_backup_removes_files_of_killed_run(original, backup_directory):
    original.run_until_killed("annotations.maintenance.backup.compute_checksum", 1, "backup", backup_directory)
    assert list(backup_directory.glob("*.partial"))
    original.run_json_command("backup", backup_directory)
    assert not list(backup_directory.rglob("*.partial"))


def test_killed_restore_can_be_repeated(original, empty_server, backup_directory):
    empty_server.run_until_killed("annotations.maintenance.backup.request_prefill", 1, "restore", backup_directory)
    assert "restore was interrupted" in empty_server.run("doctor").stderr
    empty_server.run_json_command("restore", backup_directory)
    assert "isn't empty" in empty_server.run("restore", backup_directory).stderr
    # The restored installation may continue the same backup.
    assert empty_server.run_json_command("backup", backup_directory)["copied"] == 0
