"""The data that each release stored opens in this one."""

import json
import sqlite3
from contextlib import closing

import pytest

from tests.support.client import Client
from tests.support.releases import RELEASES, export_release_projects, extract_release, read_files
from tests.support.server import Server

RELEASE_NAMES = sorted(path.stem for path in RELEASES.glob("*.zip"))
RECORD_APPLIED = "django.db.migrations.recorder.MigrationRecorder.record_applied"


@pytest.fixture(scope="module", params=RELEASE_NAMES)
def server(request, tmp_path_factory):
    server = extract_release(tmp_path_factory.mktemp("release"), request.param)
    yield server
    server.stop()


@pytest.fixture
def recorded(server):
    return json.loads((server.directory / "data/then.json").read_text())


def dump_database(server):
    with closing(sqlite3.connect(server.directory / "data/db/gusset.sqlite3")) as connection:
        return list(connection.iterdump())


@pytest.mark.slow
def test_exports_are_unchanged(server):
    assert export_release_projects(server) == read_files(server.directory / "data/exports-then")


@pytest.mark.slow
def test_stored_files_are_intact(server):
    checks = server.run_json_command("doctor")
    assert {check["status"] for check in checks if check["check"] in ("files", "weights")} == {"ok"}


@pytest.mark.slow
def test_versions_score_the_same(server, recorded):
    for version in recorded["versions"]:
        (current,) = server.run_json_command("compare", version["id"], "--project", version["project"])
        assert current["metrics"][version["metric"]] == pytest.approx(version["value"], abs=0.02)


@pytest.mark.slow
def test_pages_open_with_stored_draft(server, recorded):
    client = Client(server.start("--web-only").url, token=recorded["token"])
    workspace = client("GET", f"photos/{recorded['draft']['photo']}/workspace/")
    assert workspace["draft"]["work"] == recorded["draft"]["work"]
    assert len(workspace["proposals"]) == 2
    client.sign_in("owner")
    version_paths = [f"versions/{version['id']}/" for version in recorded["versions"]]
    for path in ("projects/1/", "projects/1/models/", "projects/1/queue/", *version_paths):
        assert client.fetch_page(f"/{path}").status_code == 200
    assert all(version["started_from"] for version in client("GET", "projects/1/versions/")["results"])


def test_killed_first_start_can_be_repeated(tmp_path):
    server = Server(tmp_path)
    server.run_until_killed(RECORD_APPLIED, 20, "prune")
    assert server.run_json_command("prune")["weights"] == 0


@pytest.mark.slow
def test_killed_upgrade_changes_nothing(tmp_path):
    server = extract_release(tmp_path, "0.2.0")
    original_dump = dump_database(server)
    server.run_until_killed(RECORD_APPLIED, 8, "prune")
    assert dump_database(server) == original_dump
    assert server.run_json_command("models", "--project", "Bridges")
