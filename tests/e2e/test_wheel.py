import shutil
import site
import subprocess
import urllib.request
import zipfile
from pathlib import Path

import pytest

from tests.support.server import Server
from tests.support.synthetic import write_scenes

ROOT = Path(__file__).parents[2]
UV = shutil.which("uv") or ROOT / ".tools/uv/bin/uv"
MAX_WHEEL_BYTES = 60 * 2**20


def run_program(*arguments):
    subprocess.run(list(map(str, arguments)), check=True)


@pytest.mark.slow
def test_wheel_of_committed_files_runs_outside_the_checkout(tmp_path):
    run_program("git", "clone", "--quiet", ROOT, tmp_path / "clone")
    run_program(UV, "build", "--wheel", "--out-dir", tmp_path, tmp_path / "clone")
    shutil.rmtree(tmp_path / "clone")
    (wheel,) = tmp_path.glob("gusset_annotate-*.whl")
    assert wheel.stat().st_size < MAX_WHEEL_BYTES
    assert any(name.endswith("licenses/LICENSE") for name in zipfile.ZipFile(wheel).namelist())

    # A .pth entry shares this environment's dependencies, but not its editable install of the checkout.
    environment = tmp_path / "environment"
    run_program(UV, "venv", "--python", "3.14", environment)
    run_program(UV, "pip", "install", "--python", environment, "--no-deps", wheel)
    next(environment.rglob("site-packages")).joinpath("dependencies.pth").write_text(site.getsitepackages()[0])
    server = Server(tmp_path / "home", [environment / "bin/gusset"])
    assert server.run_json_command("predict", write_scenes(tmp_path / "photos", [0]), "--out", "masks")["photos"] == 1
    try:
        for url in (server.start().setup_link, f"{server.url}/static/built/editor.js"):
            assert len(urllib.request.urlopen(url).read()) > 1000
    finally:
        server.stop()
