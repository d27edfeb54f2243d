"""The Virginia Tech photos, scored by the independent scorer that comes with them."""

import csv
import importlib.util
import sys

import numpy as np
import pytest

from tests.support.server import Server

pytestmark = pytest.mark.slow


@pytest.fixture(scope="module")
def scorer(shared):
    spec = importlib.util.spec_from_file_location("score", shared / "baseline" / "score.py")
    module, sys.dont_write_bytecode = importlib.util.module_from_spec(spec), True
    spec.loader.exec_module(module)
    return module


@pytest.fixture(scope="module")
def data(shared):
    return shared / "data" / "vt-corrosion"


@pytest.fixture(scope="module")
def server(tmp_path_factory, data):
    server = Server(tmp_path_factory.mktemp("real"))
    server.imported = server.run_json_command("import", data, "--project", "VT", "--approve")
    return server


def test_all_photos_import_with_labels(server):
    result = server.imported
    assert result["photos"] == result["labelled"] == 396
    assert result["problems"] == 0
    assert result["splits"] == {"train": 332, "val": 64}
    assert sum("image embedded" in notice["message"] for notice in result["notices"]) == 8


@pytest.mark.parametrize("key", ["coco", "yolo"])
def test_round_trip_keeps_labels(server, scorer, data, key):
    server.run_json_command("export", "--project", "VT", "--format", key, "--out", key)
    assert server.run_json_command("import", key, "--project", key, "--approve")["labelled"] == 396
    server.run_json_command("export", "--project", key, "--format", "coco", "--out", f"{key}-again")
    score = scorer.score_folder(data / "val", server.directory / f"{key}-again/annotations/instances_val.json")
    print(key, score)
    assert score["graded_iou"] >= 0.97


@pytest.mark.parametrize(
    ("family", "metric", "minimum"), [("segmenter", "miou", 0.52), ("cam-k-od", "corrosion_iou", 0.65)]
)
def test_pretrained_model_accuracy(server, scorer, data, family, metric, minimum):
    server.run_json_command("predict", data / "val", "--model", family, "--format", "coco", "--out", family)
    score = scorer.score_folder(data / "val", server.directory / family / "predictions.json")
    print(family, score)
    assert score[metric] >= minimum


def test_report_fractions_match_scorer_masks(server, scorer, data):
    server.run_json_command("report", "--project", "VT", "--format", "csv", "--out", "report.csv")
    errors = [
        abs(float(row[f"{name}_percent"]) - 100 * np.mean(mask == grade))
        for row in csv.DictReader((server.directory / "report.csv").read_text("utf-8-sig").splitlines())
        for mask in [scorer.truth_mask((data / row["folder"] / row["photo"]).with_suffix(".json"))]
        for grade, name in enumerate(scorer.GRADES, 1)
    ]
    print("largest errors", sorted(errors)[-4:])
    # The report has exact areas. The scorer also paints each outline, which matters on a small photo.
    assert len(errors) == 3 * 396
    assert np.mean(np.array(errors) <= 0.5) > 0.995
    assert max(errors) < 0.7
