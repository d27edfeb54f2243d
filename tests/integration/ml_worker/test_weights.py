"""Presets, initial weights, and untrusted weights files."""

import pickle
import threading
from dataclasses import replace
from functools import partial
from http.server import HTTPServer, SimpleHTTPRequestHandler
from pathlib import Path

import numpy as np
import pytest
import torch
from safetensors.torch import save_file

from annotations.exceptions import GussetError
from annotations.learning.registry import get_model_specs
from annotations.schemes import STEEL_CORROSION
from ml_worker.jobs.initial_weights import resolve_initial_weights
from ml_worker.models.environments import require_installed
from ml_worker.models.yolov8 import YoloHyperparameters, library
from ml_worker.models.yolov8.model import Yolo, read_ultralytics_checkpoint
from ml_worker.pretrained.download import download_pretrained_weights
from ml_worker.training.checkpoint import load_matching_weights, read_state_dict


class FileCreatingPickle:
    def __init__(self, file):
        self.file = file

    def __reduce__(self):
        return Path.touch, (self.file,)


@pytest.mark.parametrize(
    "reader", [read_state_dict, partial(read_state_dict, read_pt_file=read_ultralytics_checkpoint)]
)
@pytest.mark.parametrize("name", ["unsafe.pt", "unsafe.pth", "unsafe.pkl", "unsafe.safetensors"])
def test_pickle_that_runs_code_is_rejected(tmp_path, name, reader):
    content = {"model": FileCreatingPickle(tmp_path / "executed")}
    file = tmp_path / name
    file.write_bytes(pickle.dumps(content)) if name.endswith("pkl") else torch.save(content, file)
    with pytest.raises(GussetError, match="was not loaded"):
        reader(file)
    assert not (tmp_path / "executed").exists()


def test_empty_weights_file_is_rejected(tmp_path):
    save_file({}, tmp_path / "empty.safetensors")
    with pytest.raises(GussetError, match="holds no weights"):
        read_state_dict(tmp_path / "empty.safetensors")


def test_detectron_zoo_pickle_is_read(tmp_path):
    (tmp_path / "zoo.pkl").write_bytes(pickle.dumps({"model": {"w": np.eye(2, dtype="f")}, "__author__": "x"}, 2))
    assert read_state_dict(tmp_path / "zoo.pkl")["w"].tolist() == [[1, 0], [0, 1]]


def test_ultralytics_checkpoint_loads_without_class_head(tmp_path):
    coco_network = library.SegmentationModel("yolov8n-seg.yaml", nc=80, verbose=False).half()
    torch.save({"model": coco_network, "train_args": {}}, tmp_path / "yolov8n-seg.pt")
    state = read_state_dict(tmp_path / "yolov8n-seg.pt", read_ultralytics_checkpoint)
    detector = load_matching_weights(Yolo(STEEL_CORROSION, YoloHyperparameters()), state)
    assert torch.equal(detector.network.model[0].conv.weight.cpu(), coco_network.model[0].conv.weight.float())
    with pytest.raises(GussetError, match="fit this model"):
        load_matching_weights(Yolo(STEEL_CORROSION, YoloHyperparameters(model_size="s")), state)


def test_download_is_cached(tmp_path, monkeypatch):
    monkeypatch.setenv("GUSSET_CACHE", str(tmp_path / "cache"))
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    (tmp_path / "there.pt").write_bytes(b"weights")
    with HTTPServer(("127.0.0.1", 0), partial(SimpleHTTPRequestHandler, directory=tmp_path)) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        url = f"http://127.0.0.1:{server.server_port}"
        download_pretrained_weights(f"{url}/there.pt")
        with pytest.raises(GussetError, match=r"save it as \S+/pretrained/gone.pt; .*weights=none"):
            download_pretrained_weights(f"{url}/gone.pt")
        server.shutdown()
    assert download_pretrained_weights(f"{url}/there.pt").read_bytes() == b"weights"


def test_missing_requirement_names_the_install_command(tmp_path, monkeypatch):
    monkeypatch.setenv("GUSSET_CACHE", str(tmp_path))
    with pytest.raises(GussetError, match=r"uv pip install '.\[yolo\]'"):
        require_installed(replace(get_model_specs()["yolov8"], extra=("not_installed", "yolo")))
    with pytest.raises(GussetError, match="gusset setup mask-rcnn"):
        require_installed(get_model_specs()["mask-rcnn"])


def test_overrides_take_precedence_over_presets():
    yolo = get_model_specs()["yolov8"]
    assert [yolo.resolve_settings({}, has_gpu)["size"] for has_gpu in (False, True)] == ["n", "m"]
    paper = yolo.resolve_settings({"preset": "paper", "epochs": "3"})
    assert [paper[key] for key in ("size", "side", "rate", "batch", "confidence", "epochs")] == [
        "m",
        640,
        1e-4,
        8,
        0.35,
        3,
    ]
    assert yolo.resolve_settings({"weights": "/models/yolov8l-seg.pt"})["size"] == "l"
    for spec in get_model_specs().values():
        assert "paper" in spec.presets or spec.key == "segmenter"
        assert all(spec.validate_overrides(preset) == preset for preset in (spec.defaults, *spec.presets.values()))


def test_initial_weights_match_the_architecture(project, tmp_path, monkeypatch):
    monkeypatch.setenv("GUSSET_CACHE", str(tmp_path))
    (tmp_path / "pretrained").mkdir()
    save_file({}, file := tmp_path / "pretrained/resnet50.a1_in1k.safetensors")

    def resolve_weights(**overrides):
        return resolve_initial_weights(
            project, get_model_specs()["cam-k-od"], get_model_specs()["cam-k-od"].validate_overrides(overrides)
        )

    assert (resolve_weights().name, len(resolve_weights().training_hashes)) == ("CAM-K-OD starter", 332)
    for other in (
        resolve_weights(backbone="resnet50"),
        resolve_weights(preset="paper"),
        resolve_weights(weights="timm/resnet50.a1_in1k"),
    ):
        assert (other.name, other.settings["backbone"], other.training_hashes) == (
            "timm/resnet50.a1_in1k",
            "resnet50",
            {},
        )
    assert resolve_weights(weights=str(file)).name.startswith("resnet50.a1_in1k.safetensors (SHA-256 ")
    with pytest.raises(GussetError, match="backbone=dinov2"):
        resolve_weights(weights="starter", backbone="resnet50")
