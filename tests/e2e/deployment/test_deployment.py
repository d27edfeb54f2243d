"""The compose file's own commands, on PostgreSQL, Redis and S3. No image is built."""

import io
import re
import subprocess
import sys
import zipfile

import pytest

from tests.support.image_files import build_zip
from tests.support.releases import export_release_projects, extract_release
from tests.support.server import Server, create_database, wait_until
from tests.support.stack import DOCKER, ON_CPU
from tests.support.synthetic import write_scenes

pytestmark = pytest.mark.slow


def test_services_run_healthy_without_root(stack):
    stages = {
        stage.split("\n")[0].split()[-1]: stage for stage in (DOCKER / "Dockerfile").read_text().split("\nFROM ")[1:]
    }
    for name, service in stack.services.items():
        user = (
            service.get("user") or re.findall(r"^USER (.*)", stages[service["image"].removeprefix("gusset:")], re.M)[-1]
        )
        assert user not in ("root", "0"), name
        assert service["healthcheck"]["test"], name
    assert [name for name, service in stack.services.items() if service.get("ports")] == ["proxy"]
    assert all(wait_until(lambda name=name: stack.is_healthy(name), description=name) for name in ON_CPU)


def test_django_deployment_checks_pass(stack):
    command = [sys.executable, DOCKER.parent / "manage.py", "check", "--deploy", "--fail-level", "WARNING"]
    result = subprocess.run(command, env=stack.servers["web"].environment, capture_output=True, text=True)
    assert result.returncode == 0, result.stderr


def test_services_share_no_local_files(stack, owner, project, tmp_path):
    data = build_zip({file.name: file.read_bytes() for file in write_scenes(tmp_path, range(3)).iterdir()})
    upload = owner("POST", f"projects/{project}/uploads/", {"size": len(data)})["id"]
    for start, end in ((0, 5000), (3000, len(data))):
        owner("PUT", f"uploads/{upload}/", data[start:end], params={"path": "in.zip", "offset": start})
    assert owner("GET", f"uploads/{upload}/")["files"] == {"in.zip": len(data)}
    assert (
        owner.wait_for_job(owner("POST", f"uploads/{upload}/import/", {"labels": "approved"}))["result"]["labelled"]
        == 3
    )
    wait_until(lambda: owner.is_idle(project))
    photo = owner("GET", f"projects/{project}/photos/")["results"][0]
    assert owner.request("GET", f"photos/{photo['id']}/original/").content == (tmp_path / photo["name"]).read_bytes()
    assert len(owner.request("GET", f"photos/{photo['id']}/click-maps/").content) > 10_000
    job = owner.wait_for_job(owner("POST", f"projects/{project}/exports/", {"format": "yolo"}))
    assert (
        "data.yaml" in zipfile.ZipFile(io.BytesIO(owner.request("GET", f"jobs/{job['id']}/file/").content)).namelist()
    )
    assert not [file for name in ON_CPU for file in (stack.directory / name / "data/files").rglob("*")]
    checks = stack.servers["worker"].run_json_command("doctor")
    assert {row["status"] for row in checks if row["check"] in ("files", "broker", "workers", "weights")} == {"ok"}
    assert "only-for-tests" not in str(checks)


def test_backup_round_trips_through_postgresql(postgres, tmp_path):
    original = extract_release(tmp_path / "small")
    team, round_trip = (
        Server(tmp_path / "team", GUSSET_DATABASE_URL=create_database(postgres.url)),
        Server(tmp_path / "again"),
    )
    for source, target in ((original, team), (team, round_trip)):
        source.run_json_command("backup", source.directory / "backup")
        target.run_json_command("restore", source.directory / "backup")
    assert export_release_projects(original) == export_release_projects(team) == export_release_projects(round_trip)
    assert team.run_json_command("import", write_scenes(tmp_path / "more", [50]), "--project", "Bridges")["photos"] == 1


def test_each_image_is_built_by_one_service(stack):
    built_images = [service["image"] for service in stack.services.values() if "build" in service]
    assert sorted(built_images) == ["gusset:cpu", "gusset:gpu"]
