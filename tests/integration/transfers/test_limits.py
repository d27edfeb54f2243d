"""Past each stated limit the refusal is clear, and comes within a cap on memory and processor time."""

import json
import resource
import subprocess
import zipfile

import pytest

from annotations.formats import limits
from annotations.geometry import repair
from tests.support.image_files import build_huge_png, build_zip
from tests.support.label_files import PHOTO, SIZE, SQUARE, build_coco_document
from tests.support.server import Server
from tests.support.synthetic import build_labelme_document, write_files

pytestmark = pytest.mark.slow
MAX_MEMORY_BYTES = 700 * 2**20
MAX_CPU_SECONDS = 20
YAML_ALIAS_BOMB = "a: &a [x, x]\n" + "".join(
    f"{b}: &{b} [{', '.join([f'*{a}'] * 9)}]\n" for a, b in zip("abcdefghijk", "bcdefghijkl", strict=True)
)


def set_resource_limits():
    resource.setrlimit(resource.RLIMIT_DATA, (MAX_MEMORY_BYTES, MAX_MEMORY_BYTES))
    resource.setrlimit(resource.RLIMIT_CPU, (MAX_CPU_SECONDS, MAX_CPU_SECONDS))


def test_files_past_limits_are_rejected_by_name(tmp_path):
    many_points = [[n % 160, n % 119] for n in range(repair.MAX_RING_VERTICES + 1)]
    labels = {
        "regions": build_labelme_document("regions.jpg", SIZE, [("Fair", SQUARE)] * (limits.MAX_REGIONS + 1)),
        "vertices": build_labelme_document("vertices.jpg", SIZE, [("Fair", many_points)]),
        "runs": build_coco_document(
            [{"segmentation": {"size": [10**6, 10**6], "counts": [0, 10**12]}}], name="runs.jpg"
        ),
        "deep": "[" * 200_000,
    }
    files = {f"{stem}.json": text for stem, text in labels.items()} | {
        f"{stem}.jpg": PHOTO + stem.encode() for stem in labels
    }
    files |= {
        "good.jpg": PHOTO,
        "pixels.png": build_huge_png(),
        "heavy.jpg": b"",
        "heavy-labels.json": b"",
        "data.yaml": YAML_ALIAS_BOMB + "names: *l",
    }
    files["bomb.zip"] = build_zip({"bomb.jpg": bytes(limits.MAX_UNCHECKED_ENTRY_BYTES + 1)}, zipfile.ZIP_DEFLATED)
    directory = write_files(tmp_path / "in", files)
    for name, size in (("heavy.jpg", limits.MAX_PHOTO_BYTES), ("heavy-labels.json", limits.MAX_LABEL_BYTES)):
        with (directory / name).open("wb") as sparse:
            sparse.truncate(size + 1)
    server = Server(tmp_path, OMP_NUM_THREADS="1")
    command = [*server.command, "import", directory, "--project", "Limits", "--json"]
    process = subprocess.run(
        command, env=server.environment, capture_output=True, text=True, preexec_fn=set_resource_limits
    )
    assert process.returncode == 0, process.stderr
    result = json.loads(process.stdout)
    errors = {notice["file"]: notice["message"] for notice in result["notices"] if notice["level"] == "error"}
    assert (result["photos"], result["labelled"]) == (5, 0)
    assert all(
        "limit" in errors[name]
        for name in ("regions.json", "vertices.json", "pixels.png", "heavy.jpg", "heavy-labels.json")
    )
    assert errors.keys() >= {"runs.json", "deep.json", "data.yaml", "bomb.zip/bomb.jpg"}
