"""The `gusset` command in a subprocess, with no server, no account and a new data directory."""

import csv
import json
import signal
import subprocess
import sys

import numpy as np
import psutil
import pytest
from PIL import Image

from tests.support.image_files import apply_exif_orientation
from tests.support.server import Server, wait_until
from tests.support.synthetic import write_files, write_scenes

PROJECT = ("--project", "Bridge")
SYSTEM_CHECK_SCRIPT = """
import django, sys
django.setup()
from django.core.management import call_command
call_command("spectacular", "--fail-on-warn", "--validate")
call_command("makemigrations", "--check")
assert "gusset.urls" in sys.modules and "torch" not in sys.modules
"""


@pytest.fixture
def server(tmp_path):
    server = Server(tmp_path)
    yield server
    server.stop()


@pytest.fixture(scope="module")
def imported_server(tmp_path_factory):
    """A project with three approved photos, shared by the tests that only read it."""
    server = Server(tmp_path_factory.mktemp("imported"))
    source = write_scenes(server.directory / "photos", range(3), names={1: "rust", 2: "CS3", 3: "severe"})
    result = server.run_json_command("import", source, *PROJECT, "--approve", "--map", "rust=Fair", "--split", "val")
    assert result["regions"] == 9
    return server


@pytest.fixture
def unlabeled_directory(tmp_path):
    rotated_photo = apply_exif_orientation(Image.new("RGB", (300, 200), "gray"), 6)
    write_files(tmp_path / "unlabeled", {"rotated.jpg": rotated_photo, "empty.jpg": b""})
    return tmp_path / "unlabeled"


def is_alive(process):
    return process.is_running() and process.status() != psutil.STATUS_ZOMBIE


def test_import_of_unknown_class_suggests_map_option(server, tmp_path):
    source = write_scenes(tmp_path / "photos", range(1), names={1: "rust", 2: "CS3", 3: "severe"})

    result = server.run("import", source, *PROJECT)

    assert result.returncode == 1
    assert result.stdout == ""
    assert '--map "rust=LABEL"' in result.stderr


def test_export_writes_masks(imported_server, tmp_path):
    result = imported_server.run_json_command("export", *PROJECT, "--format", "masks", "--out", tmp_path)

    assert result["splits"]["val"] == 3
    assert set(np.unique(Image.open(tmp_path / "masks/0.png"))) == {0, 1, 2, 3}


def test_export_rejects_nonempty_output_directory(imported_server, tmp_path):
    (tmp_path / "notes.txt").touch()

    result = imported_server.run("export", *PROJECT, "--format", "coco", "--out", tmp_path)

    assert "isn't empty" in result.stderr


def test_export_applies_filter(imported_server, tmp_path):
    options = ("--format", "yolo", "--out", tmp_path, "--filter", "name=1.jpg")

    assert imported_server.run_json_command("export", *PROJECT, *options)["photos"] == 1


def test_export_rejects_snapshot_of_pretrained_model(imported_server, tmp_path):
    result = imported_server.run("export", *PROJECT, "--format", "yolo", "--out", tmp_path, "--model", "segmenter")

    assert "is a pretrained version" in result.stderr


def test_report_has_one_row_per_photo(imported_server, tmp_path):
    imported_server.run_json_command("report", *PROJECT, "--format", "csv", "--out", tmp_path / "report.csv")

    rows = list(csv.DictReader((tmp_path / "report.csv").read_text("utf-8-sig").splitlines()))
    assert len(rows) == 3


def test_models_lists_pretrained_versions(imported_server):
    versions = imported_server.run_json_command("models", *PROJECT)

    assert [version["family"] for version in versions] == ["segmenter", "cam-k-od"]
    assert all(version["starter"] and version["stage"] == "published" for version in versions)


def test_unknown_project_is_reported_without_traceback(imported_server):
    result = imported_server.run("models", "--project", "Other")

    assert result.returncode == 1
    assert 'no project "Other"' in result.stderr
    assert "Traceback" not in result.stderr


@pytest.mark.slow
def test_predict_writes_upright_mask_for_each_readable_photo(server, unlabeled_directory, tmp_path):
    result = server.run_json_command("predict", unlabeled_directory, "--out", "masks")

    assert result["photos"] == 1
    assert Image.open(tmp_path / "masks/rotated.png").size == (300, 200)


@pytest.mark.slow
def test_predict_writes_coco(server, unlabeled_directory, tmp_path):
    server.run_json_command("predict", unlabeled_directory, "--out", "coco", "--format", "coco", "--model", "cam-k-od")

    document = json.loads((tmp_path / "coco/predictions.json").read_text())
    assert [image["file_name"] for image in document["images"]] == ["rotated.jpg"]


@pytest.mark.slow
def test_evaluate_simulates_clicks(server, tmp_path):
    metrics = server.run_json_command("evaluate", write_scenes(tmp_path / "val", range(100, 106)), "--clicks")

    assert metrics["graded_iou_after_clicks"]["10"] > metrics["graded_iou"]


@pytest.mark.slow
def test_queue_scores_unlabeled_photos(server, unlabeled_directory):
    server.run_json_command("import", unlabeled_directory, *PROJECT)

    [item] = server.run_json_command("queue", *PROJECT)

    assert item["name"] == "rotated.jpg"
    assert item["score"] > 0


@pytest.mark.slow
def test_trained_version_lifecycle(server, tmp_path):
    write_scenes(tmp_path / "dataset/train", range(16))
    write_scenes(tmp_path / "dataset/val", range(100, 106))
    server.run_json_command("import", "dataset", *PROJECT, "--approve")

    version = server.run_json_command("train", *PROJECT, "--set", "epochs=4", "--set", "copies=1")
    assert version["stage"] == "candidate"
    assert version["metrics"]["photos"] == 6

    export = server.run_json_command("export", *PROJECT, "--format", "coco", "--out", "out", "--model", version["id"])
    assert export["snapshot"] == version["snapshot"]

    assert server.run_json_command("publish", version["id"], *PROJECT)["stage"] == "published"
    assert server.run_json_command("evaluate", "dataset", *PROJECT)["left_out_as_trained_on"] == 16


@pytest.mark.slow
@pytest.mark.parametrize("signal_number", [signal.SIGTERM, signal.SIGINT, signal.SIGKILL])
def test_workers_exit_with_server(server, signal_number):
    # If pytest is a shell's background job, it ignores SIGINT, and the server would inherit that.
    signal.signal(signal.SIGINT, signal.default_int_handler)
    process = psutil.Process(server.start().process.pid)
    workers = process.children(recursive=True)
    assert len(workers) == 3

    process.send_signal(signal_number)
    server.process.wait(20)

    wait_until(lambda: not any(map(is_alive, workers)), 30, "the workers to exit")


def test_web_process_passes_system_checks_without_importing_torch(server):
    environment = server.environment | {"DJANGO_SETTINGS_MODULE": "gusset.settings"}

    result = subprocess.run(
        [sys.executable, "-c", SYSTEM_CHECK_SCRIPT], env=environment, capture_output=True, text=True
    )

    assert result.returncode == 0, result.stderr
    assert "/api/v1/projects/" in result.stdout
